import os
import socket

import cv2
import pytest

from tests.video.slides import card, footage, slide, terminal, written
from vidcap.video.models import ocr
from vidcap.video.read.frames import Frames
from vidcap.video.screens import Screen, describe_screen, in_turn

MENU = slide("The company menu", "Sales and support", "Accounting")


def caption(*pictures):
    said = describe_screen(Frames([*pictures], [*range(len(pictures))], len(pictures)))
    return said and said.text


@pytest.mark.parametrize(
    ("pictures", "expected"),
    [
        ([MENU], 'A slide titled "The company menu" reads "Sales and support" and "Accounting".'),
        ([card("The Long Road")] * 3, 'A title card reads "The Long Road".'),
        (
            [terminal("Cloning the project"), terminal("Cloning the project", "All tests passed")],
            'A screen recording shows the text "Cloning the project" and "All tests passed".',
        ),
        (
            [MENU, slide("The echo test", "Measures the delay")],
            'A presentation shows slides titled "The company menu" and "The echo test".',
        ),
    ],
)
def test_a_screen_is_named_and_quoted(pictures, expected):
    assert caption(*pictures) == expected


def test_a_card_that_flies_in_is_known_by_what_it_settles_into():
    held = card("The Long Road")
    blurred = [cv2.blur(held, (size, size)) for size in (70, 50)]
    assert caption(*blurred, held, held, held, held) == 'A title card reads "The Long Road".'


def test_the_lines_of_a_title_are_one_heading_with_a_colon_where_the_style_changes():
    block = ("ALL ABOUT OUR", 100, 80, 36, "white"), ("GREAT RIVER", 100, 122, 44, "white")
    assert caption(written("black", *block)) == 'A title card reads "ALL ABOUT OUR GREAT RIVER".'
    picture = written("white", ("River Stories", 100, 136, 32, "black"))
    picture[:132] = written("navy", ("Nature Today", 100, 92, 32, "white"))[:132]
    assert caption(picture) == 'A title card reads "Nature Today: River Stories".'


def test_a_terminal_is_told_by_what_is_new_on_it():
    first = ("~$ git clone", "Cloning the project")
    shown = [first[:1], first, ("Edit this file",), (*first, "~$ make test")]
    screens = in_turn(Screen("screen", None, lines, 0.9) for lines in shown)
    titles = ["git clone", "git clone", "Edit this file", "make test"]
    assert [screen.title for screen in screens] == titles


def test_no_text_is_read_in_footage_or_in_a_blank_clip(monkeypatch):
    monkeypatch.setattr("vidcap.video.screens.read_page", None)
    banner = ("Storm closes the harbour", 40, 220, 26, "white")
    assert caption(*(written(footage(step), banner) for step in (0, 9, 18))) is None
    assert caption(card("The Long Road"), footage(0), footage(9)) is None
    assert caption(written("black"), written("black")) is None


def test_a_score_and_subtitles_around_a_plain_scene_make_no_screen():
    texts = ("SCORE 4600", 20, 4, 18, "white"), ("Where are you going?", 130, 230, 20, "white")
    pictures = [written("black", *texts) for _ in range(3)]
    for step, picture in enumerate(pictures):
        picture[100:150, 100 + 90 * step : 150 + 90 * step] = 200
    assert caption(*pictures) is None


def test_labels_around_a_night_sky_make_no_card():
    corners = [(x, y) for x in (30, 330) for y in (8, 240)]
    labels = [(f"Camera {'NESW'[n]} side", *at, 16, "yellow") for n, at in enumerate(corners)]
    assert caption(written("black", *labels)) is None


def test_the_reader_neither_downloads_nor_reports(monkeypatch):
    monkeypatch.setattr(socket, "socket", None)
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
    ocr._engine.cache_clear()
    assert [line.text for line in ocr.read_page(card("Offline")).lines] == ["Offline"]
    assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"
