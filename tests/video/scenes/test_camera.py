import cv2
import numpy as np
import pytest

from tests.video.videos import write_video
from vidcap.video.scenes.camera import track_camera

FPS, COUNT = 8, 16
WIDTH, HEIGHT = 192, 144


def texture(seed, width, height):
    coarse = np.random.default_rng(seed).integers(0, 255, (height // 8, width // 8, 3), np.uint8)
    return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)


def filmed(right=0.0, down=0.0, closer=0.0, tremor=0.0, seed=0):
    """What a camera sees that moves by these shares of its frame."""
    world, rng = texture(seed, 2 * WIDTH, 2 * HEIGHT), np.random.default_rng(seed)
    pictures = []
    for done in np.linspace(0, 1, COUNT):
        x, y = np.array([right, down]) * done + rng.normal(0, tremor, 2)
        scale = 1 + closer * done
        left, top = (0.5 - scale * (1 + x)) * WIDTH, (0.5 - scale * (1 + y)) * HEIGHT
        matrix = np.array([[scale, 0, left], [0, scale, top]])
        pictures.append(cv2.warpAffine(world, matrix, (WIDTH, HEIGHT)))
    return pictures


@pytest.fixture
def track(tmp_path):
    return lambda pictures: track_camera(write_video(tmp_path / "a.mp4", pictures, fps=FPS))


@pytest.mark.parametrize(
    ("motion", "name"),
    [
        ({}, "static"),
        ({"right": 0.2}, "pan right"),
        ({"right": -0.2, "tremor": 0.002}, "pan left"),
        ({"down": 0.2}, "tilt down"),
        ({"down": -0.2}, "tilt up"),
        ({"closer": 0.2}, "zoom in"),
        ({"closer": -0.2}, "zoom out"),
        ({"tremor": 0.015}, "shaky"),
    ],
)
def test_a_move_is_named_for_the_camera(track, motion, name):
    assert track(filmed(**motion)).move() == name


@pytest.mark.parametrize("is_wall_blank", [False, True])
def test_someone_crossing_a_still_frame_is_no_pan(track, is_wall_blank):
    pictures = [picture * 0 + 200 if is_wall_blank else picture for picture in filmed()]
    for number, picture in enumerate(pictures):
        picture[32:, 6 * number : 6 * number + 48] = texture(1, 48, 112)
    assert track(pictures).move() == "static"


@pytest.mark.parametrize(
    ("plain", "level"), [(np.s_[:, np.r_[:66, 126:WIDTH]], 0), (np.s_[: HEIGHT * 4 // 5], 200)]
)
def test_a_pan_shows_between_black_bars_and_under_a_plain_sky(track, plain, level):
    pictures = filmed(right=0.2)
    for picture in pictures:
        picture[plain] = level
    assert track(pictures).move() == "pan right"


def test_a_pan_there_and_back_is_named_for_its_longer_way(track):
    assert track(filmed(right=0.3) + filmed(right=0.3)[::-2]).move() == "pan right"


def test_footage_too_wild_to_follow_is_shaky(track):
    assert track([texture(seed, WIDTH, HEIGHT) for seed in range(COUNT)]).move() == "shaky"


def test_each_shot_has_its_own_move(track):
    found = track(filmed(right=0.2) + filmed(seed=1) + filmed(closer=0.2, seed=2))
    moves = [found.move((start, start + 2)) for start in (0, 2, 4)]
    assert moves == ["pan right", "static", "zoom in"]


def test_text_that_scrolls_by_a_line_is_no_tilt(track):
    first, *_, last = filmed(down=0.06)
    assert track([first] * 8 + [last] * 8).move() == "static"


def test_a_single_frame_is_static(track):
    assert track(filmed()[:1]).move() == "static"
