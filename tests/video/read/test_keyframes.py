import numpy as np
import pytest

from tests.video.videos import scene
from vidcap.video.read.frames import Frames
from vidcap.video.read.keyframes import blank_colour, telling_frames

STILL = scene(0, 1)[0]
BLACK = np.zeros_like(STILL)


def chosen(pictures):
    return telling_frames(Frames(pictures, [*range(len(pictures))], len(pictures)), 4).times


def moving(count):
    return [np.roll(STILL, 9 * (step + 1), axis=1) for step in range(count)]


def test_steady_motion_is_shown_evenly_and_a_still_once():
    assert np.allclose(chosen(moving(17)), [2, 6, 10, 14], atol=1)
    assert len(chosen([STILL] * 15)) == 1


def test_a_short_action_in_a_long_still_gets_most_frames():
    assert sum(time > 10 for time in chosen([STILL] * 11 + moving(4))) >= 2


def test_black_is_not_shown_unless_there_is_nothing_else():
    assert min(chosen([BLACK] * 10 + moving(5))) >= 10
    assert chosen([BLACK] * 15) == [7]


@pytest.mark.parametrize(
    ("colour", "name"), [(0, "black"), (250, "white"), ((20, 30, 230), "blue")]
)
def test_a_blank_is_named_by_its_colour(colour, name):
    assert blank_colour([BLACK + np.uint8(colour)] * 3) == name


def test_one_line_of_small_text_is_not_a_blank():
    terminal = np.zeros((720, 1280, 3), np.uint8)
    terminal[10:22, 10:200:3] = 200
    assert blank_colour([BLACK, terminal]) is None
