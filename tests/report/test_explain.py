import re

import matplotlib
import numpy as np
import pytest
from PIL import Image

from vidcap.report.explain import draw_experts, draw_selection

MATH = r"costs $\frac{$ 5"  # would stop mathtext's parser
COLOURS = [(255, 0, 0), (0, 255, 0), (0, 0, 255)]


def draw_strip(path, kept_tokens=None):
    draw_selection(
        path,
        images=[np.full((30, 40, 3), colour, np.uint8) for colour in COLOURS],
        times=[0.5, 1.5, 2.5],
        significance=np.array([0.6, 0.1, 0.3]),
        chosen=[0, 2],
        kept_tokens=kept_tokens,
        route="small",
        caption=MATH,
    )
    return path


@pytest.fixture(autouse=True)
def text_as_text():
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        yield


def texts(path):
    return re.findall(r">([^<>]+)</text>", path.read_text(encoding="utf-8"))


def test_only_chosen_frames_keep_their_full_colour(tmp_path):
    pixels = np.asarray(Image.open(draw_strip(tmp_path / "strip.PNG")).convert("RGB"))
    assert [(pixels == colour).all(axis=2).any() for colour in COLOURS] == [True, False, True]


def test_the_strip_states_route_times_and_significance(tmp_path):
    found = texts(draw_strip(tmp_path / "strip.svg"))
    assert found[0] == MATH
    assert found[1].startswith("Route: small. 2 of 3 frames")
    assert found[-6:] == ["0.5 s", "60%", "1.5 s", "10%", "2.5 s", "30%"]


@pytest.mark.parametrize("tokens", [1, 5, 10])
def test_each_kept_token_fills_one_cell(tokens, tmp_path):
    def filled(kept):
        return draw_strip(tmp_path / "strip.svg", kept).read_text().count("fill: #d9620a")

    kept = np.zeros((3, tokens), bool)
    none = filled(kept)
    kept[0] = True
    assert filled(kept) - none == tokens


def test_experts_show_only_what_the_chosen_ones_read(tmp_path):
    draw_experts(
        tmp_path / "experts.svg",
        words=["$猫$"],
        tags=["NOUN"],
        experts=[[("noun", 0.75), ("zero", 0.25)]],
        attended=[{"noun": [("cat", 0.9)], "verb": [("runs", 0.5)]}],
        caption=MATH,
    )
    expected = ["$猫$", "NOUN", "noun", "75%", "cat", "90%", "zero", "25%"]
    assert texts(tmp_path / "experts.svg")[-8:] == expected


def test_an_empty_caption_is_drawn(tmp_path):
    nothing = {"words": [], "tags": [], "experts": [], "attended": [], "caption": ""}
    draw_experts(tmp_path / "empty.svg", **nothing)
    assert texts(tmp_path / "empty.svg")[0] == "(no words)"
