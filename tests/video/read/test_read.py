"""The same footage gives the same frames and times, however it was saved."""

import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest

from tests.video.videos import (
    distance,
    number_of,
    numbered,
    numbers_of,
    scene,
    write_sound,
    write_video,
)
from vidcap.errors import InputError, UsageError
from vidcap.video.read import pyav as video_pyav
from vidcap.video.read.frames import VideoInfo, every_frame, probe, sample_frames

FORMATS = {
    "h264.mp4": {},
    "h264.mov": {},
    "h264.mkv": {},
    "h264.avi": {},
    "h264.ts": {},
    "h264.flv": {},
    "raw.h264": {},
    "open-gop.mp4": {"options": {"x264-params": "open-gop=1:scenecut=0:b-adapt=0"}},
    "open-gop.ts": {"options": {"x264-params": "open-gop=1:scenecut=0:b-adapt=0"}},
    "fragmented.mp4": {"muxer": {"movflags": "frag_keyframe+empty_moov"}},
    "live.mkv": {"muxer": {"live": "1"}},
    "ten-bit.mkv": {"pix_fmt": "yuv420p10le"},
    "full-range.mp4": {"pix_fmt": "yuvj420p"},
    "hevc.mp4": {"codec": "libx265"},
    "vp8.webm": {"codec": "libvpx"},
    "vp9.webm": {"codec": "libvpx-vp9"},
    "av1.mp4": {"codec": "libsvtav1"},
    "mpeg2.mpg": {"codec": "mpeg2video", "max_b_frames": 2},
    "mpeg4.avi": {"codec": "mpeg4", "max_b_frames": 2},
    "mpeg4.3gp": {"codec": "mpeg4"},
    "mjpeg.avi": {"codec": "mjpeg", "pix_fmt": "yuvj420p"},
    "prores.mov": {"codec": "prores", "pix_fmt": "yuv422p10le"},
    "wmv2.wmv": {"codec": "wmv2"},
    "gif.gif": {"codec": "gif", "pix_fmt": "rgb8"},
}


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("video") / "clip.mp4")


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_gives_the_same_frames_at_the_same_times(name, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(video_pyav, "_SEEK_BEYOND_PACKETS", 2)  # seek as in a long file
    path = write_video(tmp_path / name, **FORMATS[name])

    for count, expected in (1, [25]), (3, [8, 25, 41]), (7, [3, 10, 17, 25, 32, 39, 46]):
        frames = sample_frames(path, count)
        assert numbers_of(frames) == expected
        assert frames.times == pytest.approx([number / 25 for number in expected])
        assert frames.duration == pytest.approx(2)
    assert distance(frames.images[0], numbered(3)) < (25 if "gif" in name else 4)
    for number in 11, 12, 23, 35, 49:  # alone, at the edges of their groups of pictures
        span = number / 25, (number + 1) / 25
        assert numbers_of(sample_frames(path, 1, span=span)) == [number]
    assert [number_of(image) for _, image in every_frame(path, short_side=48)] == list(range(50))
    assert not caplog.records


def test_probe_tells_what_the_file_holds(clip):
    assert probe(clip) == VideoInfo(pytest.approx(2), frame_count=50)


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts"])
def test_variable_rate_and_a_late_start(suffix, tmp_path):
    stamps = [250 + stamp for stamp in [*range(25), *range(25, 100, 5), *range(100, 125)]]
    frames = sample_frames(write_video(tmp_path / f"a.{suffix}", 65, stamps=stamps), 5)
    assert frames.duration == pytest.approx(5, abs=0.05)
    assert numbers_of(frames) == [12, 27, 32, 37, 52]
    assert frames.times == pytest.approx([0.48, 1.4, 2.4, 3.4, 4.48])


def test_frames_trimmed_by_an_edit_list_are_not_shown(tmp_path):
    path = write_video(tmp_path / "trimmed.mp4", stamps=range(-10, 40))
    frames = sample_frames(path, 4)
    assert numbers_of(frames) == [15, 25, 35, 45]
    assert frames.times == pytest.approx([0.2, 0.6, 1.0, 1.4])


def test_a_false_frame_count_changes_nothing(tmp_path):
    content = bytearray(write_video(tmp_path / "true.avi", codec="mpeg4").read_bytes())
    length = content.index(b"strh") + 40
    content[length : length + 4] = (7).to_bytes(4, "little")
    (tmp_path / "false.avi").write_bytes(content)
    assert numbers_of(sample_frames(tmp_path / "false.avi", 3)) == [8, 25, 41]


def test_sound_that_outlasts_the_picture_is_no_fault(tmp_path, caplog):
    path = write_sound(tmp_path / "long-sound.mkv", "aac", seconds=4, frames=50)
    assert numbers_of(sample_frames(path, 3)) == [8, 25, 41]
    assert not caplog.records


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "avi", "ts"])
@pytest.mark.parametrize(("length", "expected"), [(1, [0] * 6), (3, [0, 0, 1, 1, 2, 2])])
def test_very_short_clips_repeat_their_frames(suffix, length, expected, tmp_path):
    frames = sample_frames(write_video(tmp_path / f"short.{suffix}", length), 6)
    assert numbers_of(frames) == expected
    assert frames.duration == pytest.approx(length / 25)


def test_a_recording_that_starts_in_mid_stream_begins_at_its_first_keyframe(tmp_path):
    whole = write_video(tmp_path / "whole.ts")
    with av.open(str(whole)) as container:
        start = [packet.pos for packet in container.demux()][5]
    (tmp_path / "late.ts").write_bytes(whole.read_bytes()[start:])
    frames = sample_frames(tmp_path / "late.ts", 2)
    assert numbers_of(frames) == [21, 40]
    assert frames.duration == pytest.approx(38 / 25)


@pytest.mark.parametrize("size", [(320, 192), (96, 96)])
def test_appended_recordings_restart_the_clock_and_change_size(size, tmp_path):
    second = write_video(tmp_path / "b.ts", [numbered(n, size) for n in range(150, 300)])
    joined = tmp_path / "joined.ts"
    joined.write_bytes(write_video(tmp_path / "a.ts", 150).read_bytes() + second.read_bytes())

    frames = sample_frames(joined, 2)
    assert frames.times == pytest.approx([3, 9])
    assert [image.shape for image in frames.images] == [(96, 160, 3)] * 2
    bar = (160 - 96 * size[0] // size[1]) // 2
    assert number_of(frames.images[0]) == 75
    assert number_of(frames.images[1][:, bar : 160 - bar]) == 225
    assert not frames.images[1][:, :bar].any()


def test_joined_mp4_files_change_their_codec_settings(tmp_path):
    parts = [
        write_video(tmp_path / "a.mp4", 24),
        write_video(tmp_path / "b.mp4", [numbered(n, (320, 192)) for n in range(24, 72)]),
    ]
    with av.open(str(tmp_path / "joined.mp4"), "w") as joined:
        for place, part in enumerate(parts):
            with av.open(str(part)) as source:
                video = source.streams.video[0]
                stream = joined.streams[0] if place else joined.add_stream_from_template(video)
                packets = [packet for packet in source.demux() if packet.size]
                if place:
                    settings = video.codec_context.extradata
                    kind = av.packet.packet_sidedata_type_from_literal("new_extradata")
                    news = av.packet.PacketSideData(kind, len(settings))
                    news.update(settings)
                    packets[0].set_sidedata(news)
                for packet in packets:
                    shift = int(place * Fraction(24, 25) / packet.time_base)
                    packet.pts, packet.dts = packet.pts + shift, packet.dts + shift
                    packet.stream = stream
                    joined.mux(packet)
    assert numbers_of(sample_frames(tmp_path / "joined.mp4", 2)) == [18, 54]


def test_a_span_is_sampled_in_the_whole_videos_time(clip):
    frames = sample_frames(clip, 2, span=(0.4, 1.2))
    assert numbers_of(frames) == [15, 25]
    assert frames.times == pytest.approx([0.6, 1.0])
    assert frames.duration == pytest.approx(0.8)


def test_a_span_stops_at_the_end_and_warns_only_if_far_beyond(clip, caplog):
    assert numbers_of(sample_frames(clip, 1, span=(1, 2.5))) == [37]
    assert not caplog.records
    assert sample_frames(clip, 1, span=(1, 9)).duration == pytest.approx(1)
    assert "ends at 2.0 s" in caplog.text


@pytest.mark.parametrize("span", [(2, 3), (1, 1), (1, 0.5), (-1, 1), (0, float("nan"))])
def test_a_span_outside_the_video_is_refused(clip, span):
    with pytest.raises(InputError, match=r"lasts 2\.00 s and has no segment"):
        sample_frames(clip, 1, span=span)


def test_wrong_calls(clip):
    with pytest.raises(UsageError, match="Did you mean 'decord'"):
        sample_frames(clip, 1, decoder="decrod")
    with pytest.raises(UsageError, match="at least 1"):
        sample_frames(clip, 0)


@pytest.mark.parametrize("name", ["take:1.mp4", "-i é [final] (2).MP4", "100%d.mp4", "no-suffix"])
def test_any_name_is_a_name(name, clip, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(clip, name)
    assert numbers_of(sample_frames(Path(name), 1)) == [25]


def test_a_title_in_latin_1(tmp_path):
    path = write_video(
        tmp_path / "a.avi", prepare=lambda stream: stream.container.metadata.update(title="cafX")
    )
    path.write_bytes(path.read_bytes().replace(b"cafX", b"caf\xe9"))
    assert numbers_of(sample_frames(path, 1)) == [25]


def test_a_changed_file_is_read_anew(tmp_path):
    assert probe(write_video(tmp_path / "a.mp4", 10)).frame_count == 10
    assert probe(write_video(tmp_path / "a.mp4", 30)).frame_count == 30


def test_threads_share_a_file(clip):
    def read(number):
        return numbers_of(sample_frames(clip, 1, span=(number / 25, (number + 1) / 25)))[0]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(read, range(50))) == list(range(50))


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts", "avi"])
def test_little_of_a_long_file_is_read_twice(suffix, tmp_path, monkeypatch):
    path = write_video(tmp_path / f"long.{suffix}", [numbered(n, (80, 32)) for n in range(1000)])
    taken, take = [], video_pyav.FrameDecoder._take
    monkeypatch.setattr(
        video_pyav.FrameDecoder, "_take", lambda self: taken.append(1) or take(self)
    )
    assert numbers_of(sample_frames(path, 2)) == [250, 750]
    assert len(taken) < 120


def test_real_clips_match_plain_decoding_exactly(real_data):
    paths = sorted((real_data / "msrvtt-900/clips").iterdir())[::150]
    for path in paths + sorted((real_data / "msvd-clips").iterdir())[3:5]:
        with av.open(str(path)) as container:
            decoded = list(container.decode(video=0))
            width = round(decoded[0].width * (container.streams.video[0].sample_aspect_ratio or 1))
        for count in 1, 16:
            frames = sample_frames(path, count)
            for part, image in enumerate(frames.images):
                frame = decoded[(2 * part + 1) * len(decoded) // (2 * count)]
                assert np.array_equal(image, frame.to_ndarray(format="rgb24", width=width))
                assert frames.times[part] == pytest.approx(frame.time - decoded[0].time)


def test_a_poster_track_is_passed_over(tmp_path):
    with av.open(str(tmp_path / "poster.mkv"), "w") as container:
        poster = container.add_stream("mpeg4", 25, width=320, height=192)
        film = container.add_stream("mpeg4", 25, width=160, height=96)
        for stream, numbers in ((poster, [99]), (film, range(4))):
            for number in numbers:
                container.mux(stream.encode(av.VideoFrame.from_ndarray(numbered(number))))
            container.mux(stream.encode())
    assert numbers_of(sample_frames(tmp_path / "poster.mkv", 4)) == [0, 1, 2, 3]


def test_a_rate_thins_out_the_frames_and_the_start_is_told(tmp_path):
    path = write_video(tmp_path / "late.mkv", 25, stamps=range(50, 75))
    seconds = [second for second, _ in every_frame(path, short_side=16, rate=5)]
    assert seconds == pytest.approx([0, 0.2, 0.4, 0.6, 0.8])
    assert probe(path).start == pytest.approx(2)


def test_an_old_x264_is_decoded_alike_after_a_seek(tmp_path):
    """Its note is in the first packet alone. Old builds predict lossless pixels in another way."""
    path = write_video(tmp_path / "a.mp4", scene(0, 36), options={"qp": "0", "preset": "medium"})
    path.write_bytes(re.sub(rb"x264 - core \d{3}", b"x264 - core 142", path.read_bytes()))
    played = [picture for _, picture in every_frame(path, short_side=64)]
    (sought,) = sample_frames(path, 1, span=(24 / 25, 25 / 25)).images
    assert np.array_equal(sought, played[24])
