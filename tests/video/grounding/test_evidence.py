"""Tags, kinds and the judge, on made-up frame vectors."""

import pytest
import torch

from vidcap.video.describer import Description
from vidcap.video.grounding import evidence
from vidcap.video.grounding.judge import Judge
from vidcap.video.grounding.vocabulary import Vocabulary, load_vectors
from vidcap.video.grounding.wording import is_whole

TEXTS = [text.removeprefix("a video of ") for text in Vocabulary().texts()]
# There are more texts than dimensions, so each gets an axis of its own instead of its vector.
AXES = torch.eye(len(TEXTS))
RUNNING, COOKING = "a dog is running in the grass", "a person is cooking rice"
EMPTY, LOGO = "a room is empty", "a logo is shown on the screen"


def frame(shown, kind="a photo"):
    """A vector for which the texts that are `shown` score as given, and all others 0.03."""
    assert {*shown} <= {*TEXTS}
    return torch.tensor([{**shown, kind: 0.2}.get(text, 0.03) for text in TEXTS])


@pytest.fixture
def grounding(monkeypatch):
    monkeypatch.setattr(evidence, "load_encoder", lambda *_: None)
    monkeypatch.setattr(evidence, "TextEncoder", lambda *_: None)
    monkeypatch.setattr(evidence, "load_vectors", lambda: (AXES, torch.zeros(len(AXES))))
    return evidence.Grounding(torch.device("cpu"))


@pytest.fixture
def judge(grounding):
    """`judge(fits)`: one for which each text fits the frames as well as `fits` says."""

    def make(fits):
        grounding.fits = lambda _, texts: torch.tensor([[fits.get(text, 0.0)] for text in texts])
        grounding.centred_fits = lambda _, texts: [fits.get(text, 0.0) for text in texts]
        return Judge(grounding)

    return make


@pytest.fixture
def dog(grounding):
    return grounding.weigh(
        frame({"dog": 0.11, "beach": 0.1, "ocean": 0.095, "ball": 0.07})[None], [1]
    )


def test_every_text_has_a_vector():
    assert len(load_vectors()[0]) == len(TEXTS)


def test_tags_are_the_sure_words_without_second_guesses(dog):
    assert dog.tags == ("dog", "beach")


def test_two_animals_that_tie_are_only_called_an_animal(grounding):
    seen = grounding.weigh(frame({"otter": 0.11, "raccoon": 0.105, "pond": 0.1})[None], [1])
    assert seen.tags == ("animal", "pond")


def test_a_long_title_card_does_not_stand_for_the_video(grounding):
    title, horse = frame({}, "closing credits"), frame({"horse": 0.11})
    seen = grounding.weigh(torch.stack([title, horse]), [0.7, 0.3])
    assert (seen.ranking, seen.tags) == ([1], ("horse",))
    assert grounding.weigh(title[None], [1]).tags == ("title card",)


def test_words_that_are_not_seen_are_doubted_in_any_form(grounding, dog):
    assert grounding.doubt(dog, "Two puppies on a beach") == 0
    assert grounding.doubt(dog, "Two kittens on a beach") > 0.02


def witness(nats=-12.0, subjects=()):
    """Every sentence is as likely as the others, and so is every subject but those given."""
    own = dict(subjects)
    return lambda texts: [torch.tensor([0.0, own.get(text, nats)]) for text in texts]


def seeing(grounding, shown):
    return grounding.weigh(frame(shown)[None], [1])


def test_the_frames_overrule_the_language_model(judge, dog):
    merits = {"A dog is barking": -4.0, "A dog is digging": -5.0}
    said = judge({"A dog is barking": 0.06, "A dog is digging": 0.2}).choose(dog, merits, witness())
    assert (said.text, said.doubtful) == ("A dog is digging.", False)
    told = judge(dict.fromkeys(merits, 0.2)).choose(dog, merits, witness(-45))
    assert told.doubtful  # the model would never say so without the hint


@pytest.mark.parametrize(
    ("ending", "whole"), [("'www", False), ('"www', False), ("'www'", True), ("a dog's name", True)]
)
def test_a_sentence_cut_inside_a_quotation_is_not_whole(ending, whole):
    assert is_whole(f"A slide shows {ending}") == whole


def test_an_empty_room_gets_no_person(grounding, judge):
    room, merits = seeing(grounding, {EMPTY: 0.15}), {"A person is standing": -4.0}
    said = judge({"A person is standing": 0.09}).choose(room, merits, witness())
    assert said.text == "A room is empty."


@pytest.mark.parametrize(("fit", "text"), [(0.17, RUNNING), (0.2, "a ferret is digging")])
def test_a_listed_sentence_yields_to_one_that_fits_far_better(grounding, judge, fit, text):
    seen, merits = seeing(grounding, {RUNNING: 0.15}), {"A ferret is digging": -4.0}
    said = judge({"A ferret is digging": fit}).choose(seen, merits, witness())
    assert said.text == f"{text.capitalize()}."


@pytest.mark.parametrize("fragment", ["A dog on a beach", 'A sign shows "Beware of', "A dog is"])
def test_a_fragment_is_chosen_only_where_no_sentence_has_room(grounding, judge, fragment):
    seen, own = seeing(grounding, {RUNNING: 0.15}), judge({fragment: 0.3})
    assert own.choose(seen, {fragment: 0.0}, witness()).text == "A dog is running in the grass."
    assert own.choose(seen, {fragment: 0.0}, witness(), lambda _: False).text == f"{fragment}."


@pytest.mark.parametrize(("nats", "who"), [(-12.0, "woman"), (-5.0, "person")])
def test_both_models_have_a_say_in_who_it_is(grounding, judge, nats, who):
    seen = seeing(grounding, {COOKING: 0.15, "a woman": 0.06})
    said = judge({}).choose(seen, {}, witness(subjects={"A person": nats}))
    assert said.text == f"A {who} is cooking rice."


def test_a_logo_that_passes_for_footage_gets_no_tags(grounding):
    assert seeing(grounding, {"tire": 0.1, RUNNING: 0.15}).tags == ("tire",)
    assert seeing(grounding, {"tire": 0.1, LOGO: 0.15}).tags == ()


def test_the_frames_choose_among_a_runs_samples_and_leave_other_captions_alone(judge, dog):
    own = judge({"a cat runs": 0.02, "a dog runs": 0.15})
    samples = ("a cat runs",) * 3 + ("a dog runs",) * 2
    assert own.review(dog, Description("a cat runs", samples=samples)).text == "a dog runs"
    kept = own.review(dog, Description("a cat runs"))
    assert (kept.text, kept.doubtful, kept.tags) == ("a cat runs", True, dog.tags)
