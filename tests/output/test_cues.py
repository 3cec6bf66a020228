from vidcap.output.cues import as_cues, in_lines, sentences, spread
from vidcap.results import Segment


def cues(text, seconds):
    return [cue.text for cue in as_cues(spread(Segment(0, seconds, text)))]


def test_a_cue_is_a_sentence():
    assert cues("Ask Dr. Lee. Is it J. Smith?", 3) == ["Ask Dr. Lee.", "Is it J. Smith?"]


def test_a_long_sentence_is_split_at_its_comma():
    first = "When you share what you have made with others,"
    second = "people anywhere can use it and learn from it as they please."
    assert cues(f"{first} {second}", 6) == [first, second]


def test_slow_speech_and_a_pause_end_a_cue():
    assert cues("one two six ten", 12) == ["one two", "six ten"]
    assert len(as_cues([Segment(0, 1, " wait"), Segment(3, 4, " now")])) == 2


def test_chinese_counts_double_and_gets_no_spaces():
    found = as_cues([Segment(n / 20, (n + 1) / 20, "猫") for n in range(60)])
    assert [cue.text for cue in found] == ["猫" * 30] * 2
    assert in_lines(found[0].text) == "猫" * 15 + "\n" + "猫" * 15
    assert sentences(found) == [Segment(0, 3, "猫" * 60)]


def test_a_cue_has_one_language():
    words = [Segment(0, 1, " yes", language="en"), Segment(1, 2, " oui", language="fr")]
    assert [cue.language for cue in sentences(as_cues(words))] == ["en", "fr"]


def test_a_line_ends_at_a_comma_and_not_at_an_article():
    assert in_lines("Before you leave, close all of the windows and doors.").startswith(
        "Before you leave,\n"
    )
    assert in_lines("Somebody quietly opened the wooden kitchen cupboard").startswith(
        "Somebody quietly opened\n"
    )
