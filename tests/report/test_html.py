import base64
import hashlib
import io
import re
from html.parser import HTMLParser

import numpy as np
import pytest
from PIL import Image

from tests.video.videos import number_of, write_video
from vidcap.report.html import MOST_CLIPS, PageSystem, ReportClip, write_report
from vidcap.report.html_curves import chart_curves
from vidcap.report.verdict import describe_difference
from vidcap.results import Difference, Evaluation

OURS = PageSystem("ours", {"CIDEr": 41.26}, {"CIDEr": (36.0, 47.5)})


class Page(HTMLParser):
    """A report's elements as (tag, attributes, the text that follows the tag)."""

    def __init__(self, folder, clips, systems=(OURS,), comparison=None, title="Test", **options):
        super().__init__()
        protocol = {"split": title, "missing": []}
        evaluation = Evaluation({}, {}, 30 if comparison else len(clips), protocol, comparison)
        path = folder / "report.html"
        write_report(
            path, title=title, evaluation=evaluation, systems=systems, clips=clips, **options
        )
        self.elements, self.inside = [], False
        self.source = path.read_text(encoding="utf-8")
        self.feed(self.source)

    def handle_starttag(self, tag, attrs):
        self.elements.append([tag, dict(attrs), ""])
        self.inside = True

    def handle_endtag(self, tag):
        self.inside = False

    def handle_data(self, data):
        if self.inside:
            self.elements[-1][2] += data

    def texts(self, wanted):
        return [text for tag, _, text in self.elements if tag == wanted]

    def pictures(self):
        sources = [attributes["src"] for tag, attributes, _ in self.elements if tag == "img"]
        return [base64.b64decode(source.split(",")[1]) for source in sources]


def clip(id, score=1.0, path=None, span=None):
    return ReportClip(id, path, span, ["a reference"], ["a caption"], [score])


def test_users_text_stays_text_and_only_our_script_may_run(tmp_path):
    text = '</title><script>alert("é")</script> {{ 7 * 7 }} &amp;'
    clips = [ReportClip(text, None, None, [text] * 5, [text], [None])]
    page = Page(tmp_path, clips, [PageSystem(text, {"CIDEr": 1})], title=text)
    assert page.texts("h1") == page.texts("h3") == page.texts("dd") == [text]
    assert page.texts("li") == [text] * 5
    assert text in page.texts("p")
    (script,) = page.texts("script")
    assert f"'sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}'" in (
        page.source
    )
    assert not re.search(r"https?:|href=|url\(", page.source)


def test_a_large_split_keeps_its_best_and_worst(tmp_path):
    page = Page(tmp_path, [clip(str(score), score) for score in range(1000)])
    half = MOST_CLIPS // 2
    assert page.texts("h3") == [str(n) for n in [*range(999, 999 - half, -1), *range(half)[::-1]]]
    assert f"the {1000 - MOST_CLIPS} between them are left out" in page.source


def test_two_systems_stand_side_by_side_with_a_verdict(tmp_path):
    both = ReportClip("a", None, None, ["a dog"], ["a dog runs", "a cat"], [90.0, 12.0])
    comparison = {"CIDEr": Difference(-3.04, (-5.0, -1.2), True)}
    page = Page(tmp_path, [both], [OURS, PageSystem("theirs", {"CIDEr": 44.3})], comparison)
    assert page.texts("b") == ["41.3", "44.3", "90.0", "12.0"]
    assert "36.0\N{EN DASH}47.5" in page.texts("small")
    assert page.texts("p")[-2:] == ["a dog runs", "a cat"]
    assert "-3.0 (95% interval -5.0 to -1.2): more than noise; theirs is better." in page.texts(
        "dd"
    )


@pytest.mark.parametrize(
    ("difference", "words"),
    [(Difference(2, (1, 3), True), "A is better"), (Difference(2, (-1, 5), False), "within noise")],
)
def test_a_difference_in_words(difference, words):
    assert words in describe_difference(difference, "A", "B", 30)


def test_thumbnails_show_the_span_and_a_lost_video_costs_only_its_own(tmp_path, caplog):
    video = write_video(tmp_path / "a.mp4")
    clips = [clip("a", 2, video, (0.4, 2)), clip("b", 1, tmp_path / "gone.mp4"), clip("c", 0)]
    page = Page(tmp_path, clips)
    (sheet,) = (np.asarray(Image.open(io.BytesIO(content))) for content in page.pictures())
    tiles = [tile for row in np.vsplit(sheet, 2) for tile in np.hsplit(row, 2)]
    assert [number_of(tile) for tile in tiles] == [15, 25, 35, 45]
    assert page.texts("h3") == ["a", "b", "c"]
    assert "No thumbnails for 1 clip" in caplog.text


def test_a_given_picture_replaces_the_thumbnails(tmp_path):
    page = Page(tmp_path, [clip("a"), clip("b")], picture=lambda c: b"PNG" if c.id == "b" else None)
    assert page.pictures() == [b"PNG"]


def test_curves_lie_on_their_ticks_and_skip_what_is_missing():
    log = [{"epoch": 1, "loss": 4.0}, {"epoch": 2, "loss": float("nan")}, {"epoch": 3, "loss": 2.0}]
    (chart,) = chart_curves([log, []])
    x, y = ({label: place for place, label in ticks} for ticks in (chart.x_ticks, chart.y_ticks))
    assert [point[:2] for point in chart.lines[0]] == [(x["1"], y["4"]), (x["3"], y["2"])]
    assert y["4"] < y["2"]
    assert len(chart_curves([[{"epoch": 1, "loss": 3.0, "CIDEr": 0.0}]])) == 2
    for chart in chart_curves([[{"epoch": 1, "loss": 2.2971, "CIDEr": 264.583}]]):
        assert max(len(label) for _, label in chart.y_ticks) <= 5  # which the margin holds
