from itertools import pairwise

import pytest

from vidcap.results import Segment
from vidcap.video.describer import Description
from vidcap.video.models.entailment import Entailment
from vidcap.video.screens import Screen
from vidcap.video.summary import summarise
from vidcap.video.timeline import Paraphrases, Scene, adds_a_detail, merge_alike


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
    scenes = [seen(0, 2, first), seen(2, 5, second)]
    assert merge_alike(scenes, adds_a_detail) == ([seen(0, 5, first)] if same else scenes)


def seen(start, end, text, confidence=None, **others):
    doubtful = None if confidence is None else confidence < 0.5
    return Scene(start, end, Description(text, confidence=confidence, doubtful=doubtful), **others)


def shown(start, end, heading, *lines):
    return seen(start, end, "A slide.", screen=Screen("slide", heading, lines, 0.9))


def test_only_touching_neighbours_with_one_camera_move_merge():
    scenes = [seen(0, 1, "dog"), seen(2, 3, "dog"), seen(3, 4, "dog", camera="pan left")]
    assert merge_alike(scenes, adds_a_detail) == scenes
    assert merge_alike([], adds_a_detail) == []


def test_slides_merge_by_their_text_and_not_by_their_captions():
    scenes = [shown(0, 5, "Menu"), shown(5, 9, "Menu", "Sales"), shown(9, 12, "Menu", "Support")]
    assert merge_alike(scenes, adds_a_detail) == [shown(0, 9, "Menu", "Sales"), scenes[2]]


def test_a_talk_is_summed_up_by_its_headings():
    scenes = [shown(60 * n, 60 * n + 60, h) for n, h in enumerate(["Tea", "Leaf", "Leaf", "Pot"])]
    expected = 'A presentation of 4 minutes opens with "Tea" and covers "Leaf" and "Pot".'
    assert summarise(scenes, []).text == expected


FILM = ["A dog runs.", "A logo spins.", "A man cooks.", "A dog runs far.", "A boat sails."]


def film(*confidences):
    spans = pairwise([0, 20, 22, 40, 45, 60])
    return [seen(*span, *said) for span, *said in zip(spans, FILM, confidences, strict=True)]


def spoken(*texts, language="en"):
    return [Segment(0, 1, text, language=language) for text in texts]


BAKING = spoken(
    "People really love sourdough bread.",
    "People actually press the flour into the sourdough bread.",
    "Actually, people press too much flour.",
    "Press it, actually, with flour and sourdough bread.",
)


def test_a_silent_film_is_summed_up_by_the_scenes_that_fill_it():
    assert summarise(film(*[0.9] * 5), []).text == "A dog runs. A man cooks. A boat sails."
    texts = ["A dog is running.", "A boat is sailing.", "A dog is eating.", "A dog in a car."]
    scenes = [seen(10 * n, 10 * n + 10, text) for n, text in enumerate(texts)]
    assert summarise(scenes, []).text.startswith("A video of 40 seconds mostly shows a dog. ")


def test_a_narrated_film_is_summed_up_by_its_title_and_its_subjects():
    scenes = [shown(0, 1, "Acme Films"), shown(1, 4, "Baking"), *film(*[0.9] * 5)[1:]]
    assert summarise(scenes, BAKING).text == (
        'A video of 60 seconds, titled "Baking", is about "sourdough bread" and "flour". '
        'Someone says "Press it, actually, with flour and sourdough bread". '
        "A man cooks. A boat sails."
    )


@pytest.mark.parametrize(
    ("said", "subject"),
    [
        (
            spoken("Der Teig ruht.", "Der Teig geht auf.", "Das ist der Teig.", language="de"),
            "Teig",
        ),
        (spoken("我们需要面粉。", "这是我们的面粉。", "我们有面粉。", language="zh"), "面粉"),
        (spoken(*["Mkate na unga."] * 3, language="sw"), None),  # no list of its words
    ],
)
def test_one_long_shot_is_summed_up_by_what_is_said_in_any_language(said, subject):
    text = summarise([seen(0, 600, "A man talks.")], said).text
    assert text.startswith(f'A video of 10 minutes is about "{subject}".' if subject else "A man")


def test_two_doubtful_scenes_of_five_make_a_doubtful_timeline_and_one_left_unnamed_does_not():
    one, two = (summarise(film(0.9, 0.1, 0.8, own, 0.7), []) for own in (0.9, 0.3))
    assert (one.confidence, one.doubtful, two.confidence, two.doubtful) == (0.7, False, 0.3, True)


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
