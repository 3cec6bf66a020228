import cv2
import numpy as np
import pytest

from tests.video.scenes.street import Street
from tests.video.videos import write_video
from vidcap.video.scenes.camera import in_words, track_camera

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


@pytest.mark.parametrize("contrast", [0, 1])
def test_blank_frames_and_frames_that_cannot_be_followed_tell_nothing(track, contrast):
    assert track([contrast * texture(seed, WIDTH, HEIGHT) for seed in range(COUNT)]).move() is None


@pytest.mark.parametrize(
    ("motion", "name"),
    [({"ahead": 4}, "forward"), ({"ahead": -4}, "backward"), ({"focal": 0.2}, "zoom in")],
)
def test_only_parallax_tells_travel_from_a_zoom(track, motion, name):
    street = Street([texture(seed, 96, 96) for seed in range(4)], np.random.default_rng(0))
    ((key, amount),) = motion.items()
    start = {"ahead": 4, "focal": 0.9}[key]
    views = [{key: start + amount * done} for done in np.linspace(0, 1, COUNT)]
    assert track([street.seen((WIDTH, HEIGHT), **view) for view in views]).move() == name


@pytest.mark.parametrize(
    ("place", "name"),
    [
        (np.s_[40:120, 72:120], "follows"),
        (np.s_[:24, :32], "pan right"),  # a logo
        (np.s_[96:112, 32:160], "pan right"),  # a line of text
    ],
)
def test_a_subject_that_keeps_its_place_is_followed(track, place, name):
    pictures = filmed(right=0.4)
    for picture in pictures:
        picture[place] = texture(1, WIDTH, HEIGHT)[place]
    assert track(pictures).move() == name


@pytest.mark.parametrize(("sway", "name"), [(0.015, "static"), (0.06, "handheld")])
def test_a_hand_that_drifts_upwards_does_not_tilt(track, sway, name):
    world, pictures = texture(0, 2 * WIDTH, 2 * HEIGHT), []
    for step in range(COUNT):
        x, y = sway * np.sin(step * 0.6), sway * np.cos(step * 0.5) / 2 - 0.002 * step
        matrix = np.array([[1, 0, -(0.5 + x) * WIDTH], [0, 1, -(0.5 + y) * HEIGHT]])
        pictures.append(cv2.warpAffine(world, matrix, (WIDTH, HEIGHT)))
    assert track(pictures).move() == name


def test_two_moves_of_one_length_have_no_name(track):
    found = track(filmed(right=0.3) + filmed(right=0.3)[::-1])
    assert (found.move(), found.move((0, 2))) == (None, "pan right")


def test_every_move_has_its_sentence():
    moves = ("tilt up", "forward", "follows", "handheld", None)
    assert [in_words(move).removeprefix("The camera ") for move in moves] == [
        *("tilts up.", "moves forward.", "follows the subject.", "is handheld.", "")
    ]


def test_each_shot_has_its_own_move(track):
    found = track(filmed(right=0.2) + filmed(seed=1) + filmed(closer=0.2, seed=2))
    moves = [found.move((start, start + 2)) for start in (0, 2, 4)]
    assert moves == ["pan right", "static", "zoom in"]


def test_text_that_scrolls_by_a_line_is_no_tilt(track):
    first, *_, last = filmed(down=0.06)
    assert track([first] * 8 + [last] * 8).move() == "static"


def test_a_single_frame_is_static(track):
    assert track(filmed()[:1]).move() == "static"
