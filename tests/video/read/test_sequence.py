"""Clips that are not ordinary video files: pictures, animations, bytes and arrays."""

import io

import numpy as np
import pytest
from PIL import Image, ImageDraw

from tests.video.videos import distance, numbered, numbers_of, write_video
from vidcap.errors import InputError
from vidcap.video.read.frames import probe, sample_frames
from vidcap.video.read.spool import as_file

PICTURES = [Image.fromarray(numbered(number)) for number in range(12)]


@pytest.mark.parametrize("suffix", ["webp", "avif", "png"])
def test_an_animation_plays_at_its_own_pace(suffix, tmp_path):
    path = tmp_path / f"anim.{suffix}"
    PICTURES[0].save(path, save_all=True, append_images=PICTURES[1:3], duration=[100, 600, 300])
    frames = sample_frames(path, 10)
    assert numbers_of(frames) == [0] + [1] * 6 + [2] * 3
    assert frames.duration == pytest.approx(1)


@pytest.mark.parametrize("suffix", ["webp", "avif", "png"])
def test_a_black_thing_on_a_transparent_ground_shows(suffix, tmp_path):
    pictures = [Image.new("RGBA", (64, 64)) for _ in range(2)]
    for number, picture in enumerate(pictures):
        ImageDraw.Draw(picture).ellipse((32 * number, 0, 32 * number + 32, 64), "black")
    pictures[0].save(
        tmp_path / f"a.{suffix}", save_all=True, append_images=pictures[1:], duration=200
    )
    frames = sample_frames(tmp_path / f"a.{suffix}", 2)
    levels = np.array(frames.images)[:, 32, [8, 56], 0]
    assert levels == pytest.approx(np.array([[0, 128], [128, 0]]), abs=4)
    assert frames.duration == pytest.approx(0.4)


def test_a_folder_plays_in_the_order_of_its_numbers(tmp_path):
    for number, picture in enumerate(PICTURES):
        picture.save(tmp_path / f"shot_{number}.PNG")
    (tmp_path / "._shot_0.PNG").write_text("left by macOS")
    frames = sample_frames(tmp_path, 12)
    assert (numbers_of(frames), frames.duration) == (list(range(12)), 12 / 25)

    PICTURES[7].resize((320, 192)).save(tmp_path / "shot_12.jpg")
    assert numbers_of(sample_frames(tmp_path, 13))[-1] == 7
    (tmp_path / "shot_3.PNG").write_text("cut short")
    with pytest.raises(InputError, match=r"shot_3\.PNG cannot be read"):
        sample_frames(tmp_path, 13)


def test_16_bit_grey_is_not_white(tmp_path):
    Image.fromarray(np.full((32, 32), 100 * 256, np.uint16)).save(tmp_path / "1.png")
    assert distance(sample_frames(tmp_path, 1).images[0], 100) == 0


def test_bytes_and_open_files_read_as_the_file_does(tmp_path):
    content = write_video(tmp_path / "clip.mp4", 8).read_bytes()
    for video in (content, io.BytesIO(content)):
        with as_file(video) as path:
            assert numbers_of(sample_frames(path, 4)) == [1, 3, 5, 7]
        assert not path.exists()


@pytest.mark.parametrize("count", [1, 5])
def test_frames_come_back_exactly(count):
    frames = np.random.default_rng(0).integers(0, 256, (count, 33, 47, 3), np.uint8)
    for video in (frames, map(Image.fromarray, frames)):
        with as_file(video, fps=10) as path:
            assert np.array_equal(sample_frames(path, count).images, frames)
            assert probe(path).duration == pytest.approx(count / 10)


@pytest.mark.parametrize(
    ("video", "cause"),
    [
        (np.zeros((2, 8, 8, 3)), "float64"),
        (np.zeros((2, 3, 8, 8), np.uint8), r"shape \(3, 8, 8\)"),
        ([], "no frames"),
        (io.StringIO("text"), "'rb'"),
    ],
)
def test_wrong_frames_are_refused_by_cause(video, cause):
    with pytest.raises(InputError, match=cause), as_file(video):
        pass
