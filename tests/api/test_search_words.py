"""`search` for phrases, which needs no model."""

import json

import pytest

import vidcap
from tests.video.videos import write_video
from vidcap.output.records import ResultRecord
from vidcap.results import Caption, Segment
from vidcap.runtime.fingerprint import Digests
from vidcap.video.search.words import Track, find_words

SRT = """1
00:00:10,000 --> 00:00:16,000
[A man at a desk.]
We looked at all of it, and <i>the café</i>

2
00:00:16,000 --> 00:00:18,000
opens early.

3
00:01:00,000 --> 00:01:02,000
The cafe opens late.
"""
VTT = "WEBVTT\n\n00:05.000 --> 00:07.000 line:0\n<v Ann>Salt &amp; <00:06.000><c>pepper</c>\n"


@pytest.fixture
def talk(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "talk.en.srt").write_text(SRT, "utf-16")
    return write_video(tmp_path / "talk.mp4", 2)


def test_a_phrase_is_timed_within_its_cue_and_may_run_into_the_next(talk):
    (match,) = vidcap.search('"the cafe opens"', talk)
    assert 14 < match.start < 15 and 16 < match.end < 17 and match.matched == "speech"
    assert match.text == "We looked at all of it, and the café opens early."
    assert [moment.start for moment in match.moments] == [60]
    assert vidcap.search('"man at a desk"', talk) == vidcap.search('"early the cafe"', talk) == []


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("opening of the cafes", True),
        ('"opening of the cafes"', False),
        ("cafe closes", False),
        ("机器学习", True),
        ("学机", False),
        ('cafe" OR NEAR(x* \x00', False),
        ("?!", False),
    ],
)
def test_words_match_in_any_order_and_form_unless_quoted(query, found):
    cues = [Segment(0, 2, "The cafe opens late."), Segment(9, 12, "今天讲机器学习。")]
    assert bool(find_words(query, [Track("a", "a.mp4", "speech", cues)])) == found


def test_a_broken_subtitle_file_is_named_and_the_others_are_searched(talk, cli):
    talk.with_suffix(".vtt").write_text(VTT)
    talk.with_suffix(".fr.srt").write_text("not subtitles")
    result = cli("search", '"salt pepper"', "talk.mp4")
    assert result.exit_code == 1 and "talk.fr.srt: is not a subtitle file" in result.stderr
    assert result.stdout.endswith("talk.mp4  (speech: Salt & pepper)\n")
    assert "Nothing in 1 file fits" in cli("search", '"asdfgh"', "talk.mp4").stderr


def test_results_go_with_a_moved_video_and_not_with_a_changed_one(talk, tmp_path, caplog):
    slide = Segment(30, 50, "A slide.", on_screen=("The echo", "test", "Latency"))
    result = Caption("talk", str(talk), "", 50, "m", (slide,), speech=(Segment(3, 4, "Echo test"),))
    record = ResultRecord.of(result, {}, tmp_path, digest=Digests().of(talk))
    (file := tmp_path / "results.json").write_text(json.dumps([record.fields]))
    (match,) = vidcap.search('"echo test"', results=file)
    (shown,) = match.moments
    assert (match.matched, match.start, match.end) == ("speech", 3, 4)
    assert (shown.matched, shown.start, shown.end, shown.text) == ("text", 30, 50, "The echo test")
    assert vidcap.search('"latency"', talk.rename(tmp_path / "moved.mp4"), results=file)
    assert not vidcap.search('"latency"', write_video(talk, 3), results=file)
    assert "talk.mp4, or for this version" in caplog.text
