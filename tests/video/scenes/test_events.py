from itertools import permutations

import numpy as np
import pytest

from tests.video.slides import card, footage, slide, terminal
from tests.video.videos import scene, write_video
from vidcap.video.scenes.events import find_events, find_pieces, shots_between


def assert_parts(path, expected, within=0):
    np.testing.assert_allclose(find_events(path), expected, atol=within)


def test_parts_are_the_shots(tmp_path):
    path = write_video(tmp_path / "a.mp4", scene(1, 40) + scene(2, 30) + scene(3, 55))
    assert_parts(path, [(0, 1.6), (1.6, 2.8), (2.8, 5)])


def test_cuts_are_timed_by_the_clock_at_a_variable_rate(tmp_path):
    stamps = [*range(0, 100, 4), *range(100, 150)]
    path = write_video(tmp_path / "a.mkv", scene(1, 25) + scene(2, 50), stamps=stamps)
    assert_parts(path, [(0, 4), (4, 6)])


def test_still_slides_are_shots(tmp_path):
    slides = [scene(seed, 1)[0] for seed in range(3) for _ in range(50)]
    assert_parts(write_video(tmp_path / "a.mp4", slides), [(0, 2), (2, 4), (4, 6)])


@pytest.mark.parametrize("length", [1, 2, 6])
def test_a_flash_does_not_cut_a_shot(length, tmp_path):
    pictures = scene(1, 100)
    pictures[50 : 50 + length] = [np.full_like(pictures[0], 255)] * length
    assert_parts(write_video(tmp_path / "a.mp4", pictures), [(0, 4)])


def test_repeated_frames_of_a_fast_pan_are_no_cuts(tmp_path):
    pictures = [picture for picture in scene(1, 500)[::20] for _ in range(4)]
    assert_parts(write_video(tmp_path / "a.mp4", pictures), [(0, 4)])


def test_a_single_frame_is_one_part(tmp_path):
    assert_parts(write_video(tmp_path / "a.mp4", 1), [(0, 0.04)])


def test_short_shots_are_joined():
    assert shots_between([0.2, 3, 3.4, 6, 44.5], 45) == [(0, 3), (3, 6), (6, 45)]


def dissolve(first, second, share):
    return first * (1 - share) + second * share


def through_black(first, second, share):
    return first * max(1 - 2 * share, 0) + second * max(2 * share - 1, 0)


def wipe(first, second, share):
    return np.where(np.linspace(0, 1, first.shape[1])[:, None] < share, second, first)


@pytest.mark.parametrize("blend", [dissolve, through_black, wipe])
def test_a_gradual_transition_is_found_at_its_middle(blend, tmp_path):
    shares = np.interp(np.arange(100), [35, 65], [0, 1])
    pictures = map(blend, scene(1, 100), scene(2, 100), shares)
    path = write_video(tmp_path / "a.mp4", [picture.astype(np.uint8) for picture in pictures])
    assert_parts(path, [(0, 2), (2, 4)], within=0.3)


def test_a_black_screen_is_no_event(tmp_path):
    black = [np.zeros((64, 96, 3), np.uint8)] * 50
    path = write_video(tmp_path / "a.mp4", black + scene(1, 50) + black + scene(2, 50) + black)
    assert_parts(path, [(0, 5), (5, 10)], within=0.1)
    assert_parts(write_video(tmp_path / "b.mp4", black), [(0, 2)])


def room(seconds, visits=(), dimming=0):
    """A still shot at 4 frames a second, with noise, and a dark figure during each visit."""
    rng, pictures = np.random.default_rng(0), []
    for second in np.arange(0, seconds, 0.25):
        picture = scene(1, 1)[0] * (1 - dimming * second / seconds) + rng.normal(0, 3, (64, 96, 3))
        if any(start <= second < end for start, end in visits):
            picture[30:, 40:50] *= 0.4
        pictures.append(picture.clip(0, 255).astype(np.uint8))
    return pictures


def test_a_long_shot_is_split_where_someone_comes_and_goes(tmp_path):
    path = write_video(tmp_path / "a.mp4", room(60, [(7, 31), (49, 53)]), fps=4)
    assert_parts(path, [(0, 7), (7, 31), (31, 49), (49, 53), (53, 60)], within=0.5)


def test_a_long_shot_in_which_only_the_light_changes_stays_whole(tmp_path):
    assert_parts(write_video(tmp_path / "a.mp4", room(60, dimming=0.2), fps=4), [(0, 60)])


def test_pieces_end_on_frames_and_set_transitions_and_blanks_apart(tmp_path):
    shares = np.interp(np.arange(100), [35, 65], [0, 1])
    blended = [p.astype(np.uint8) for p in map(dissolve, scene(1, 100), scene(2, 100), shares)]
    black = [np.zeros((64, 96, 3), np.uint8)] * 7
    pieces = find_pieces(write_video(tmp_path / "a.mp4", blended + scene(3, 13) + black))
    assert [piece.kind for piece in pieces] == ["shot", "transition", "shot", "shot", "blank"]
    frames = [piece.end * 25 for piece in pieces]
    np.testing.assert_allclose(frames, np.round(frames), atol=1e-6)
    assert 20 <= frames[0] <= 35 and 65 <= frames[1] <= 80  # no blended frame is in a shot
    np.testing.assert_allclose(frames[2:], [100, 113, 120])


POINTS = ("Sales and support", "Accounting", "The operator", "Opening hours")


def held(*pictures, seconds=3):
    return [picture.copy() for picture in pictures for _ in range(4 * seconds)]


def test_slides_of_one_template_are_parted_whatever_the_presenter_does(tmp_path):
    pictures = held(slide("The menu", *POINTS[:2]), slide("The echo test", *POINTS[2:]), seconds=6)
    for step, picture in enumerate(pictures):
        picture[180:, 360:] = footage(step // 6 * 20)[:90, :120]
        picture[60 + 3 * step : 70 + 3 * step, 300:308] = 0
    assert_parts(write_video(tmp_path / "a.mp4", pictures, fps=4), [(0, 6), (6, 12)])


def test_a_slide_that_fills_up_and_a_screen_that_scrolls_stay_whole(tmp_path):
    built = held(*(slide("The menu", *POINTS[:count]) for count in (0, 2, 4)))
    assert_parts(write_video(tmp_path / "a.mp4", built, fps=4), [(0, 9)])
    lines = [f"{one}, then {other}" for one, other in permutations(POINTS, 2)]
    scrolled = held(terminal(*lines[:8]), terminal(*lines[1:9]))
    assert_parts(write_video(tmp_path / "b.mp4", scrolled, fps=4), [(0, 6)])


def test_a_title_card_is_parted_from_a_dark_film_that_it_dissolves_into(tmp_path):
    shares = np.interp(np.arange(32), [12, 16], [0, 1])
    pictures = [dissolve(card("The Long Road"), footage(n) / 4, shares[n]) for n in range(32)]
    path = write_video(tmp_path / "a.mp4", [p.astype(np.uint8) for p in pictures], fps=4)
    assert_parts(path, [(0, 3.5), (3.5, 8)], within=0.3)
