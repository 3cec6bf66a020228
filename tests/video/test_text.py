import numpy as np
import pytest

from tests.video.slides import footage, terminal, written
from tests.video.videos import write_video
from vidcap.video.layout import legible
from vidcap.video.models import ocr
from vidcap.video.models.ocr import Box, Line
from vidcap.video.text import read_text


def line(text, left, top, score=0.99, letter=10):
    return Line(text, score, Box(left, top, left + letter * len(text), top + 20))


def test_columns_are_read_in_turn_without_bullets_and_scraps():
    lines = [
        line("• Right top", 300, 100),
        line("- Left top", 20, 100),
        line("--force", 300, 130),
        line("Left", 20, 130),
        line("bottom", 66, 130),
        line("A heading over both of the columns", 20, 20),
        line("R", 20, 200),
        line("000000", 20, 230),
        line("unsure", 20, 260, score=0.6),
        line("Ko", 20, 290, letter=120),  # all that is read of a line in another script
    ]
    assert [own.text for own in legible(lines)] == [
        "A heading over both of the columns",
        *("Left top", "Left bottom", "Right top", "--force"),
    ]


def test_tilted_lines_are_read_from_the_top():
    lines = [Line("MILEAGE", 1, Box(10, 12, 90, 44)), Line("HIGH", 1, Box(16, 0, 70, 28))]
    assert [own.text for own in legible(lines)] == ["HIGH", "MILEAGE"]


@pytest.mark.parametrize(("chance", "text"), [(0.06, "ab ab"), (0.02, "abab")])
def test_a_narrow_space_that_wins_no_column_is_still_read(chance, text):
    chances = np.eye(4, dtype=np.float32)[[1, 0, 2, 0, 0, 1, 0, 2]]
    chances[3:5, -1] = chance
    assert ocr._decoded(chances, ["", "a", "b", " "]) == (text, 1)


def test_a_line_is_reported_once_and_whole_and_a_running_clock_not_at_all(tmp_path):
    typed = ["Write data", "Write database code", "Write database code", "Write database code"]
    pictures = [terminal("Tasks for today", text, "", f"10:4{n}") for n, text in enumerate(typed)]
    path = write_video(tmp_path / "a.mp4", pictures, fps=1)
    assert read_text(path, (0, 4)).lines == ("Tasks for today", "Write database code")


def test_a_brief_large_word_is_read_and_a_line_with_a_timer_is_given_once(tmp_path):
    pictures = [written("black", (f"Stage time 012{n}", 20, 10, 16, "white")) for n in range(4)]
    pictures[2] = written(pictures[2], ("RUN", 200, 120, 40, "white"))
    path = write_video(tmp_path / "a.mp4", pictures, fps=1)
    assert read_text(path, (0, 4)).lines == ("Stage time 0120", "RUN")


def test_footage_has_no_text(tmp_path):
    assert read_text(write_video(tmp_path / "a.mp4", [footage()]), (0, 0.04)) == ((), 0)


def test_of_too_much_text_the_largest_is_read_and_the_rest_counted(monkeypatch):
    monkeypatch.setattr(ocr, "_MOST_LENGTH", 8)
    small = [("small print " * 6, 10, 100 + 16 * row, 11, "black") for row in range(9)]
    page = ocr.read_page(written("white", ("Terms", 10, 20, 40, "black"), *small))
    assert [own.text for own in page.lines] == ["Terms"] and page.unread >= 9


def test_a_picture_of_any_shape_can_be_read():
    assert ocr.read_page(np.zeros((2, 90, 3), np.uint8)).lines == []
