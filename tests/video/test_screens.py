import os
import socket

import pytest

from tests.video.slides import card, footage, slide, terminal, written
from vidcap.video.models import ocr
from vidcap.video.read.frames import Frames
from vidcap.video.screens import describe_screen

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


def test_the_reader_neither_downloads_nor_reports(monkeypatch):
    monkeypatch.setattr(socket, "socket", None)
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
    ocr._engine.cache_clear()
    assert [line.text for line in ocr.read_page(card("Offline")).lines] == ["Offline"]
    assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"
