"""A clip holds exactly its frames and its sound, however the footage was saved."""

from fractions import Fraction

import av
import numpy as np
import pytest

from tests.video.videos import distance, number_of, numbered, scene, write_video
from vidcap.video.read.frames import every_frame, sample_frames, steady_rate
from vidcap.video.split.encode import SOUND_RATE, Tape, write_clip
from vidcap.video.split.plan import divide, free_stem

NTSC = Fraction(30000, 1001)


def cut(source, first, after, blocks=()):
    times = [second for second, _ in every_frame(source, short_side=16)]
    target = source.with_name("clip.mp4")
    write_clip(
        source, (times[first], times[after]), steady_rate(source), Tape(iter(blocks)), target
    )
    return target


def numbers(path):
    return [number_of(picture) for _, picture in every_frame(path, short_side=96)]


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("ntsc.mkv", {"fps": NTSC}),  # whose stamps are rounded to milliseconds
        ("open-gop.mp4", {"options": {"x264-params": "open-gop=1:scenecut=0:b-adapt=0"}}),
        ("b-frames.avi", {}),
        ("broadcast.ts", {"stamps": range(250, 300)}),
        ("deep.mkv", {"pix_fmt": "yuv444p10le"}),
        ("full-range.avi", {"codec": "mjpeg", "pix_fmt": "yuvj420p"}),
        ("rgb.mov", {"codec": "png", "pix_fmt": "rgb24"}),
    ],
)
def test_a_clip_is_exact_to_the_frame_and_keeps_its_colours(name, settings, tmp_path):
    clip = cut(write_video(tmp_path / name, **settings), 22, 39)
    assert numbers(clip) == list(range(22, 39))
    assert distance(sample_frames(clip, 17).images[0], numbered(22)) < 4
    with av.open(str(clip)) as file:
        (stream,) = file.streams
        assert (stream.codec_context.name, stream.format.name) == ("h264", "yuv420p")
        assert (stream.average_rate, stream.frames) == (settings.get("fps", 25), 17)


def test_the_same_span_always_gives_the_same_bytes(tmp_path):
    source = write_video(tmp_path / "a.mp4", scene(2, 48), fps=8)
    assert len({cut(source, 23, 47).read_bytes() for _ in range(40)}) == 1


def test_a_variable_rate_becomes_steady_and_takes_no_frame_from_outside(tmp_path):
    source = write_video(tmp_path / "a.mp4", 12, stamps=[*range(6), *range(9, 15)])
    assert numbers(cut(source, 3, 8)) == [3, 4, 5, 5, 5, 5, 6, 7]


def test_a_turned_video_of_odd_size_comes_out_upright_and_even(tmp_path):
    pictures = [np.ascontiguousarray(np.rot90(numbered(n, (161, 97)), -1)) for n in range(6)]
    source = write_video(
        tmp_path / "a.mp4",
        pictures,
        pix_fmt="yuv444p",
        prepare=lambda s: s.set_display_rotation(90),
    )
    clip = cut(source, 1, 4)
    assert (numbers(clip), sample_frames(clip, 1).images[0].shape) == ([1, 2, 3], (96, 160, 3))


def test_the_sound_is_that_of_the_clips_frames(tmp_path):
    seconds = np.arange(2 * SOUND_RATE) / SOUND_RATE
    beep = 0.5 * np.sin(2 * np.pi * 1000 * seconds) * ((seconds >= 1) & (seconds < 1.2))
    blocks = np.array_split(np.float32([beep, 0 * beep]), 70, axis=1)
    with av.open(str(cut(write_video(tmp_path / "a.mp4"), 20, 40, blocks))) as file:
        left, right = np.hstack([frame.to_ndarray() for frame in file.decode(audio=0)])
        assert file.duration / av.time_base == pytest.approx(0.8, abs=0.03)
    loud = np.flatnonzero(np.abs(left) > 0.25) / SOUND_RATE
    assert (loud[0], loud[-1]) == pytest.approx((0.2, 0.4), abs=0.003)
    assert np.abs(right).max() < 0.05


@pytest.mark.parametrize(
    ("seconds", "limits", "lengths"),
    [(1.96, (2, 10), []), (2, (2, 10), [50]), (21, (2, 10), [175] * 3), (11, (5, 5), [125] * 2)],
)
def test_a_long_shot_is_divided_within_both_limits(seconds, limits, lengths):
    spans = divide((3, 3 + seconds), Fraction(25), *limits)
    assert [round((end - start) * 25) for start, end in spans] == lengths


def test_names_are_safe_and_distinct_and_name_no_split():
    assert free_stem("-day 1/a:b?", ()) == "day_1_a_b_"
    assert free_stem("Take", {"take", "take-2"}) == "Take-3"
    assert free_stem("train station/test2_contest", ()) == "Train_station_Test2_contest"
