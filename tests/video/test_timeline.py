import pytest

from vidcap.results import Segment
from vidcap.video.models.entailment import Entailment
from vidcap.video.timeline import Paraphrases, adds_a_detail, merge_alike


@pytest.mark.parametrize(
    ("first", "second", "same"),
    [
        ("A man is cooking.", "the man cooking", True),
        ("a woman slices onions on a board", "a woman slices onions on a wooden board", True),
        ("a man in a red shirt plays a guitar", "a man in a red shirt plays a piano", False),
        ("a room with a table, four chairs", "a man, room with a table, four chairs", False),
        ("a man is sitting at a table", "a man is not sitting at a table", False),
        ("a dog chases a cat", "a cat chases a dog", False),
        ("a man", "a man rides a horse", False),
        ("猫が走る", "犬が走る", False),
    ],
)
def test_neighbours_merge_only_when_they_say_the_same(first, second, same):
    segments = Segment(0, 2, first), Segment(2, 5, second)
    assert merge_alike(segments, adds_a_detail) == ((Segment(0, 5, first),) if same else segments)


def test_only_touching_neighbours_with_one_camera_move_merge():
    segments = (
        Segment(0, 1, "dog"),
        Segment(2, 3, "dog"),
        Segment(3, 4, "dog", camera="pan left"),
    )
    assert merge_alike(segments, adds_a_detail) == segments
    assert merge_alike([], adds_a_detail) == ()


def test_other_words_for_the_same_thing_merge(hub):
    hub(Entailment)
    same = Paraphrases().say_the_same
    assert same("A child is riding a bicycle.", "A kid rides a bike.")
    room = "conference room with a wooden table, four chairs and a white wall."
    assert not same(f"A {room}", f"A dog in a {room}")
    assert not same("A man is opening a door.", "A man is closing a door.")
    assert not same("A woman is standing by a table in a room.", "A table is in a room.")
    assert not same("A table is in a room.", "A woman is standing by a table in a room.")


def test_a_timeline_survives_without_the_model_and_says_so(monkeypatch, caplog, tmp_path):
    monkeypatch.setattr("vidcap.video.models.entailment.ENTAILMENT", str(tmp_path / "missing"))
    assert not Paraphrases().say_the_same("A child is riding a bicycle.", "A kid rides a bike.")
    assert "worded alike" in caplog.text
