"""Bad files give their real frames with a warning, or an error that names the cause."""

import errno
import os

import pytest
from PIL import Image

from tests.video.videos import numbered, numbers_of, write_sound, write_video
from vidcap.errors import InputError, StorageError
from vidcap.video.read import file as video_file
from vidcap.video.read import frames as read
from vidcap.video.read.frames import probe, sample_frames


def refusal(path):
    with pytest.raises(InputError) as caught:
        sample_frames(path, 4)
    assert caught.value.path == str(path)
    return caught.value.cause


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("empty.mp4", b"", "is empty"),
        ("notes.mp4", b"to do: film the cat\n" * 200, "is text"),
        ("notes.txt", b"to do: film the cat\n" * 200, "is text"),
        ("notes.h264", "à faire\r\n".encode("utf-16") * 200, "is text"),
        ("page.webm", b"<!doctype html><title>404</title>", "is text"),
        ("pointer.mp4", b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        ("zeros.mp4", bytes(50_000), "damaged or unfinished"),
    ],
)
def test_files_that_are_no_video(name, content, cause, tmp_path):
    (tmp_path / name).write_bytes(content)
    assert cause in refusal(tmp_path / name)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("list.m3u8", "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\nreal.ts\n#EXT-X-ENDLIST\n"),
        ("list.mp4", "ffconcat version 1.0\nfile real.ts\n"),
    ],
)
def test_playlists_are_not_followed(name, text, tmp_path):
    write_video(tmp_path / "real.ts")
    (tmp_path / name).write_text(text)
    assert "is a playlist" in refusal(tmp_path / name)


@pytest.mark.parametrize(("name", "codec"), [("song.mp3", "mp3"), ("song.mp4", "aac")])
@pytest.mark.parametrize("cover", [False, True])
def test_sound_is_refused_with_or_without_cover_art(name, codec, cover, tmp_path):
    assert "sound but no video" in refusal(write_sound(tmp_path / name, codec, cover=cover))


@pytest.mark.parametrize("format", ["png", "jpeg"])
def test_a_picture_is_named_as_one(format, tmp_path):
    Image.fromarray(numbered(1)).save(tmp_path / "still.mp4", format)
    assert "is a picture" in refusal(tmp_path / "still.mp4")


def test_only_regular_files_are_opened(tmp_path):
    assert "no such file" in refusal(tmp_path / "missing.mp4")
    assert "folder without pictures" in refusal(tmp_path)
    if hasattr(os, "mkfifo"):
        os.mkfifo(tmp_path / "pipe.mp4")
        assert "not a regular file" in refusal(tmp_path / "pipe.mp4")


@pytest.mark.parametrize("side", [8200, 16000])
def test_oversized_frames_are_refused_from_the_header(side, tmp_path):
    path = tmp_path / "huge.y4m"
    path.write_bytes(f"YUV4MPEG2 W{side} H{side} F25:1 C420\nFRAME\n".encode() + bytes(1000))
    assert f"{side}x{side}, and the limit is {video_file.MAX_PIXELS:,}" in refusal(path)


def test_a_sliver_is_refused(tmp_path):
    path = write_video(tmp_path / "sliver.mp4", [numbered(1, (1024, 16))])
    assert "at most 50 times" in refusal(path)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi", "a.webm"])
def test_a_truncated_file_gives_its_real_frames_and_one_warning(name, tmp_path, caplog):
    path = tmp_path / name
    codec = "libvpx" if name == "a.webm" else "mpeg4"
    write_video(path, 200, codec=codec, muxer={"moov_size": "4000"} if name == "a.mp4" else None)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])

    frames = sample_frames(path, 8)
    assert 2 < frames.duration == probe(path).duration < 5
    assert numbers_of(frames) == [round(time * 25) for time in frames.times]
    assert len(set(frames.times)) == 8
    assert [name in message and "cut short" in message for message in caplog.messages] == [True]


def test_a_recording_without_its_index_is_refused(tmp_path):
    path = write_video(tmp_path / "a.mp4")
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert "damaged or unfinished" in refusal(path)


def test_an_unfinished_download_holds_its_last_good_frame(tmp_path, caplog):
    path = write_video(tmp_path / "a.mp4", 200, muxer={"moov_size": "4000"})
    content = path.read_bytes()
    path.write_bytes(content[: len(content) * 2 // 3].ljust(len(content), b"\0"))

    frames = sample_frames(path, 8)
    assert numbers_of(frames)[:3] == [12, 37, 62]
    assert numbers_of(frames) == [round(time * 25) for time in frames.times]
    assert frames.times[-1] < 6
    assert "damaged in places" in caplog.text


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts", "a.avi", "a.flv"])
def test_a_file_cut_anywhere_gives_frames_or_an_input_error(name, tmp_path):
    muxer = {"movflags": "frag_keyframe+empty_moov"} if name == "a.mp4" else None
    content = write_video(tmp_path / name, muxer=muxer).read_bytes()
    outcomes = set()
    for length in range(20, len(content), len(content) // 25):
        path = tmp_path / f"{length}{name}"
        path.write_bytes(content[:length])
        try:
            outcomes.add(len(sample_frames(path, 4).images))
        except InputError:
            outcomes.add("refused")
    assert outcomes == {4, "refused"}


def test_streams_that_appear_late_in_a_broadcast_are_ignored(tmp_path):
    path = write_video(tmp_path / "a.ts", 250)
    for channel in range(8):
        muxer = {"mpegts_start_pid": str(0x200 + channel)}
        other = write_video(tmp_path / "other.ts", 3, muxer=muxer)
        path.write_bytes(path.read_bytes() + other.read_bytes())
    assert numbers_of(sample_frames(path, 2)) == [62, 187]


@pytest.mark.parametrize(("error", "cause"), [(MemoryError, "memory"), (KeyError, "KeyError")])
def test_any_error_is_blamed_on_its_file(error, cause, tmp_path, monkeypatch):
    def fail(*_):
        raise error

    path = write_video(tmp_path / "clip.mp4", 4)
    monkeypatch.setattr(read.Painter, "__call__", fail)
    assert cause in refusal(path)
    with pytest.raises(InputError, match=cause):
        probe(path)


def test_a_file_replaced_while_it_is_read_is_refused(tmp_path):
    path = write_video(tmp_path / "clip.mp4", 4)
    frames = read.every_frame(path, short_side=16)
    next(frames)
    write_video(tmp_path / "new.mp4", 8).replace(path)
    with pytest.raises(InputError, match="changed while it was read"):
        list(frames)


def test_more_frames_than_memory_should_hold_are_refused(tmp_path, monkeypatch):
    path = write_video(tmp_path / "clip.mp4", 4)
    monkeypatch.setattr(read, "MAX_HELD_BYTES", 3 * 160 * 96 * 3)
    assert len(sample_frames(path, 3).images) == 3
    assert "4 frames of 160x96 are over the limit" in refusal(path)


def test_a_full_disk_is_not_blamed_on_the_video(tmp_path):
    def convert(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.raises(StorageError, match="disk is full"):
        read.sample_converted(write_video(tmp_path / "clip.mp4", 4), 1, convert)
