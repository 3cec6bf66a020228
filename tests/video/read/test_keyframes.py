from pathlib import Path

import numpy as np
import pytest

from tests.video.videos import scene, write_video
from vidcap.video.read.frames import sample_frames
from vidcap.video.read.keyframes import distinct_frames, representative_frames

BLACK = np.zeros_like(scene(0, 1)[0])


@pytest.fixture
def shown(tmp_path):
    """The numbers of the frames that are chosen from these pictures."""

    def choose(pictures, **options):
        frames = representative_frames(write_video(tmp_path / "a.mp4", pictures), **options)
        assert len(frames.images) == len(frames.times)
        return [round(time * 25) for time in frames.times]

    return choose


def test_one_scene_gives_exactly_its_middle_frame():
    path = Path(__file__).parents[3] / "examples/video.mp4"
    ours, middle = representative_frames(path), sample_frames(path, 1)
    assert (ours.times, ours.duration) == (middle.times, middle.duration)
    assert np.array_equal(ours.images, middle.images)


@pytest.mark.parametrize("cut", [12, 30, 48])
def test_neither_of_two_scenes_is_lost(cut, shown):
    first, second = shown(scene(1, cut) + scene(2, 60 - cut))
    assert first < cut <= second


def test_two_scenes_in_the_same_colours_are_told_apart_by_the_cut(shown):
    still = scene(1, 1)[0]
    first, second = shown([still] * 40 + [np.roll(still, 28, axis=1)] * 20)
    assert first < 40 <= second


def test_black_frames_are_never_chosen(shown):
    (number,) = shown([BLACK] * 40 + scene(1, 20))
    assert number >= 40


def test_a_flash_in_the_middle_does_not_stand_for_the_clip(shown):
    pictures = scene(1, 60)
    pictures[29:32] = scene(2, 3)
    (number,) = shown(pictures)
    assert number not in range(29, 32)


def test_a_blank_clip_still_gives_a_frame(shown):
    assert shown([BLACK] * 20) == [10]


def test_most_count_and_span(shown):
    pictures = [picture for seed in range(5) for picture in scene(seed, 12)]
    assert len({number // 12 for number in shown(pictures)}) == 4
    assert len(shown(pictures, most=2)) == 2
    assert shown(pictures, count=3) == [10, 30, 50]
    assert shown(pictures, count=1) == [30]
    assert shown(pictures, span=(12 / 25, 24 / 25)) == [18]


@pytest.fixture
def cover(tmp_path):
    return lambda pictures: distinct_frames(write_video(tmp_path / "a.mp4", pictures), 4)


def test_a_still_costs_one_frame_and_a_moving_scene_more(cover):
    assert len(cover([scene(1, 1)[0]] * 30).frames.images) == 1
    assert len(cover(scene(1, 30)).frames.images) >= 2


def test_distinct_frames_weigh_as_their_scenes_last_and_black_does_not_count(cover):
    found = cover([BLACK] * 20 + [scene(1, 1)[0]] * 32 + [scene(2, 1)[0]] * 8)
    first, second = (time * 25 for time in found.frames.times)
    assert 20 <= first < 52 <= second and found.shares == [0.8, 0.2] and not found.is_blank


def test_a_dark_screen_with_a_little_text_is_not_blank(cover):
    prompt = BLACK.copy()
    prompt[2:4, 2:6] = 255
    assert cover([BLACK] * 10).is_blank and not cover([prompt] * 10).is_blank
