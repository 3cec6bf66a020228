"""How a caption is chosen, with a model whose answers and beliefs are written out here."""

import math

import numpy as np
import pytest

import vidcap
from tests.tiny import EXAMPLES
from tests.video.videos import write_video
from vidcap.video.caption import VlmCaptioner
from vidcap.video.claims import actionless, plainer, subject_of
from vidcap.video.models.vlm import Answer
from vidcap.video.options import Options

VIDEO = EXAMPLES / "video.mp4"


class Scripted:
    """It answers by the opening that it is given, and believes all but what has a denied word."""

    batch_size, workers, chats = 1, 1, True

    def __init__(self, *sentences, denied=(), **by_opening):
        self.answers, self.denied, self.shown = {"": sentences, **by_opening}, denied, []

    def watch(self, clips):
        self.shown += clips
        return self

    def answer(self, asking):
        texts = self.answers.get(asking.openings[0].split()[1] if asking.openings else "", ["."])
        return [[Answer(text, text.endswith(".")) for text in texts]]

    def believe(self, statements):
        return [[-3 if any(word in s for word in self.denied) else 3 for s in statements[0]]]


def caption(model, path=VIDEO, span=None, is_checked=True, **options):
    captioner = VlmCaptioner(model, Options(**options), is_checked=is_checked)
    return captioner.describe([captioner.read(path, span)])[0]


def test_a_detail_on_which_the_samples_disagree_is_left_out():
    model = Scripted(
        *(f"A goat is climbing a wall with a {x}." for x in ("hat", "bell", "rope", "bag"))
    )
    said = caption(model)
    assert said.text == "A goat is climbing a wall."
    assert said.tags == ("goat", "climbing", "wall") and not said.doubtful


def test_a_sentence_that_the_model_denies_loses_though_it_is_commoner():
    model = Scripted(*["A goat is eating hay."] * 3, "A goat is climbing rocks.", denied=["eat"])
    assert caption(model).text == "A goat is climbing rocks."


def test_a_doubtful_action_is_left_unsaid_and_a_doubtful_subject_is_marked():
    sentences = ["A goat is pushing a cart."] * 4
    said = caption(Scripted(*sentences, denied=["push"]))
    assert (said.text, said.doubtful) == ("A goat and a cart.", False)
    assert caption(Scripted(*sentences, denied=["goat"])).doubtful


def test_a_paragraph_holds_only_sentences_that_are_sure_and_new():
    answers = {
        "goat": ["The goat is climbing."] * 3,
        "background": ["The background shows a barn."] * 3,
        "lighting": ["The lighting is dim."] * 3,
        "is": ["It is a wide shot."] * 3,
    }
    model = Scripted(*["A goat is climbing a wall."] * 3, denied=["barn"], **answers)
    sentence, paragraph = caption(model), caption(model, detail=True)
    assert paragraph.text == "A goat is climbing a wall. The lighting is dim."
    assert paragraph.confidence == pytest.approx(math.pow(sentence.confidence, 2), abs=0.02)
    assert caption(model, style="training").text == f"{paragraph.text} It is a wide shot."


def test_an_answer_that_was_cut_off_lends_only_its_whole_phrases():
    assert caption(Scripted(*["A goat is climbing a wall in a big"] * 3)).text.endswith("a wall.")


def test_an_unchecked_answer_is_whole_and_without_its_reasoning():
    model = Scripted("<think>A cow? No.</think>**A goat** climbs. It falls. Then it")
    assert caption(model, is_checked=False, prompt="What?").text == "A goat climbs. It falls."


def test_a_blank_video_needs_no_model(tmp_path):
    model, black = Scripted(), [np.zeros((48, 64, 3), np.uint8)] * 5
    assert caption(model, write_video(tmp_path / "a.mp4", black)).text == "A blank black screen."
    assert not model.shown


def test_a_stretch_is_timed_from_its_own_start():
    model = Scripted("A goat is climbing a wall.")
    caption(model, span=(2.0, 3.0))
    assert max(model.shown[0].times) <= model.shown[0].duration == 1


@pytest.mark.parametrize(
    ("sentence", "heads"),
    [
        (
            "A man in a red and white hat is seen riding a cow on ice.",
            ["A man in a red and white hat is riding a cow."],
        ),
        ("A man is standing next to a tree.", []),
        ("A cook is working on a cake.", []),
        ('A sign reads "Keep off the grass, at all times".', []),
    ],
)
def test_a_sentence_is_cut_only_where_it_can_end(sentence, heads):
    assert plainer(sentence)[1:] == heads


def test_the_parts_of_a_sentence():
    assert actionless("A cook is stirring soup in a tent.") == ["A cook is in a tent."]
    assert subject_of("A tall cook stirring a pot.") == "tall cook"
    assert subject_of("A long boxing match is on.") == "long boxing match"


def test_the_default_model_captions_the_generated_example(hub):
    result = hub(lambda: vidcap.Captioner().caption(VIDEO))
    assert "ball" in result.caption and "ball" in result.tags and 0 < result.confidence < 1
