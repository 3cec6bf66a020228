from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vidcap.output.chapters import to_chapters
from vidcap.results import Caption, Segment


def chapters(scenes, duration, speech=None):
    spans = pairwise([*scenes, duration])
    segments = tuple(
        Segment(start, end, scenes[start], doubtful="?" in scenes[start]) for start, end in spans
    )
    return to_chapters(Caption("a", "a.mp4", "", duration, "model", segments, speech=speech))


def test_silent_chapters_are_scenes_and_a_short_one_joins_its_neighbour():
    scenes = {0: "A logo.", 3: "A dog runs. It barks.", 1500: "a cat at 1:30", 3700: "A <b> bird."}
    assert chapters(scenes, 5000) == "0:00 A dog runs\n25:00 A cat at 1.30\n1:01:40 A b bird\n"


def test_a_title_is_not_repeated_where_there_is_another():
    scenes = {0: "A list.", 10: "A list. Again.", 17: "An error.", 20: "A prompt."}
    assert chapters(scenes, 30) == "0:00 A list\n0:10 An error\n0:20 A prompt\n"


def test_neighbours_of_one_title_are_joined_and_other_repeats_are_numbered():
    scenes = {0: "A list.", 20: "A list. Again.", 40: "An error.", 60: "A list."}
    assert chapters(scenes, 80) == "0:00 A list\n0:40 An error\n1:00 A list (2)\n"
    scenes = {0: "A list.", 10: "A list. Again.", 20: "An error."}
    assert chapters(scenes, 30) == "0:00 A list\n0:10 A list (2)\n0:20 An error\n"


def test_slides_give_the_starts_and_the_titles_whatever_is_said():
    headings = {0: "Welcome", 4: "The menu", 31: "The menu", 58: "Echo <test>", 170: "Questions"}
    segments = tuple(
        Segment(start, end, "A slide.", heading=headings[start])
        for start, end in pairwise([*headings, 190])
    )
    speech = tuple(Segment(n, n + 4, f"Subject number{n // 40}.") for n in range(0, 185, 5))
    result = Caption("a", "a.mp4", "", 190, "model", segments, speech=speech)
    assert to_chapters(result) == "0:00 The menu\n0:58 Echo test\n2:50 Questions\n"


def test_a_title_is_the_description_without_what_was_put_around_it():
    segment = Segment(0, 9, "Mine: a dog. The camera is static.", description="a dog")
    assert to_chapters(Caption("a", "a.mp4", "", 9, "model", (segment,))) == "0:00 A dog\n"


def test_speech_alone_gives_chapters():
    speech = tuple(Segment(n, n + 9, f"Part {n}.") for n in (0, 12, 24))
    result = Caption("a", "a.mp4", "", 36, "model", (), speech=speech)
    assert to_chapters(result) == "0:00 Part 0\n0:12 Part 12\n0:24 Part 24\n"


def test_a_title_has_no_second_sentence_and_no_doubtful_caption():
    scenes = {0: "a menu.", 10: "a tiger?", 17: "an error.", 20: '"Done." It is all there.'}
    assert chapters(scenes, 30) == '0:00 A menu\n0:10 An error\n0:20 "Done."\n'


@pytest.mark.parametrize(
    ("said", "title"),
    [
        (
            "If the oven is too cold for all of that, the dough will not rise, so wait a while.",
            "The dough will not rise",
        ),
        (
            "Knead the dough on a board because the gluten in the flour needs it to hold the air.",
            "Knead the dough on a board",
        ),
        (
            "Mixed with yeast and with water for a bit, which we all like to do, it is a dough.",
            "It is a dough",
        ),
        (
            "It takes a long time before we can work on the dough that we made with yeast.",
            "Yeast, dough",
        ),
    ],
)
def test_a_title_is_a_clause_that_stands_alone_or_else_key_words(said, title):
    assert chapters({0: "A kitchen."}, 9, (Segment(0, 8, said),)) == f"0:00 {title}\n"


def test_a_long_caption_loses_its_last_phrase_and_is_not_cut_off():
    text = "A man in a denim shirt is sitting at a desk in an office, using a mouse and keyboard."
    assert chapters({0: text}, 9) == f"0:00 {text.partition(',')[0]}\n"


def test_a_card_starts_a_chapter_but_not_within_a_sentence():
    speech = tuple(Segment(n, n + 5.5, f"We bake loaf {n}.") for n in range(0, 60, 6))
    segments = (
        Segment(0, 21, "A kitchen."),
        Segment(21, 23, "A card.", heading="Rye"),
        Segment(23, 60, "A kitchen."),
    )
    assert "\n0:18 " in to_chapters(Caption("a", "a.mp4", "", 60, "m", segments, speech=speech))


def test_chapters_follow_the_subjects_of_the_speech_and_take_their_titles_from_it():
    sentences = [
        f"{opening} {subject}."
        for subject, count in (("bread dough", 3), ("tomato sauce", 5), ("grated cheese", 4))
        for opening in ["Now we make", *["So that is"] * (count - 1)]
    ]
    speech = tuple(Segment(5 * n, 5 * n + 4.5, text) for n, text in enumerate(sentences))
    assert chapters({0: "A kitchen."}, 60, speech).splitlines() == [
        "0:00 Now we make bread dough",
        "0:15 Now we make tomato sauce",
        "0:40 Now we make grated cheese",
    ]


@given(st.sets(st.floats(0.1, 99.9), max_size=30))
def test_any_list_is_one_that_sites_accept(cuts):
    lines = chapters({start: f"Scene {start}" for start in sorted({0, *cuts})}, 100).splitlines()
    starts = [60 * int(line[0]) + int(line[2:4]) for line in lines]
    assert starts[0] == 0 and all(b - a >= 10 for a, b in pairwise([*starts, 100]))


def test_three_chapters_are_made_where_they_fit_and_fewer_get_a_warning(caplog):
    assert chapters({0: "One", 10: "Two", 20: "Three"}, 200).count("\n") == 3 and not caplog.text
    assert chapters({0: "One", 8: "Two"}, 14) == "0:00 One\n"
    assert "a.mp4: is too short" in caplog.text
