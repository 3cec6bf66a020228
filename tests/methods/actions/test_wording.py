"""The grammar, the facts that it may claim, and the CIDEr that it expects."""

import numpy as np
import pytest

from tests.methods.performed import performed
from vidcap.methods.actions.cues import Body
from vidcap.methods.actions.lexicon import known_actions
from vidcap.methods.actions.segments import Stretch
from vidcap.methods.actions.usage import Usage
from vidcap.methods.actions.wording import narrate, progressive, sayable, summarise
from vidcap.metrics.cider import Cider
from vidcap.motion.body import mirrored

ACTIONS = known_actions()
INDEX = {action.label: index for index, action in enumerate(ACTIONS)}
SAYABLE = set(sayable(ACTIONS))


def said(clauses):
    return " ".join(word for clause in clauses for word in clause.words)


def usage_of(*captions):
    return Usage.build([[tuple(text.split())] for text in captions], SAYABLE)


@pytest.mark.parametrize(
    ("played", "label", "words"),
    [
        ("walks", "walk", "walks forward"),
        ("turns left", "turn", "turns left"),
        ("waves the left hand", "wave", "waves the left hand"),
        ("waves both hands", "wave", "waves both hands"),
    ],
)
def test_direction_and_side_are_measured(played, label, words):
    joints, stretches = performed({played: 40}), [Stretch(INDEX[label], 0, 20, 1)]
    assert said(narrate(ACTIONS, stretches, Body(joints))) == f"a person {words}"
    other_side = said(narrate(ACTIONS, stretches, Body(mirrored(joints))))
    assert other_side == f"a person {words.replace('left', 'right')}"


def test_every_verb_has_its_participle():
    verbs = {
        progressive(wording)[wording[0].endswith("ly")] for a in ACTIONS for wording in a.wordings
    }
    assert all(verb.endswith("ing") for verb in verbs)
    spelled = (
        "squatting sitting lying boxing punching dancing doing opening pushing sweeping bowing"
    )
    assert {*spelled.split(), "sidestepping"} <= verbs


def test_the_expected_cider_of_one_clip_is_its_cider():
    captions = ["a person walks forward slowly", "a man jumps forward", "someone walks in a circle"]
    sentence = ["a", "person", "walks", "forward"]
    found = usage_of(*captions).expect(np.eye(6)[0]).cider(tuple(sentence))
    (exact,) = Cider([[text.split()] for text in captions]).score([sentence], [0])
    assert found == pytest.approx(exact, abs=0.01) and exact > 5


@pytest.mark.parametrize(("confidence", "is_told"), [(0.7, True), (0.2, False)])
def test_a_doubtful_action_is_left_out_of_the_caption(confidence, is_told):
    stretches = [Stretch(INDEX["walk"], 0, 20, 0.95), Stretch(INDEX["clap"], 20, 40, confidence)]
    expected = usage_of("a person sits", "a person dances").expect(np.eye(4)[0])
    caption = said(summarise(ACTIONS, stretches, Body(performed({"walks": 80})), expected))
    assert ("clap" in caption) == is_told


def test_only_what_the_grammar_can_say_is_kept_of_a_caption():
    grams = usage_of("a person walks like my uncle", "a person jumps").grams
    assert "person walks like" in grams and not any("uncle" in gram for gram in grams)


@pytest.mark.parametrize(
    ("neighbour", "word", "is_used"),
    [
        ("a person walks like a zombie", "zombie", True),
        ("a person walks forward", "zombie", False),
        ("a person walks in a circle", "circle", False),  # which is measured, and is not so
        ("a person dances", "dances", False),  # which the tagger did not find
    ],
)
def test_neighbours_choose_the_manner_but_cannot_overrule_the_motion(neighbour, word, is_used):
    usage = usage_of(neighbour, "a person walks like a zombie", "a person jumps")
    stretches, body = [Stretch(INDEX["walk"], 0, 30, 0.9)], Body(performed({"walks": 60}))
    caption = said(summarise(ACTIONS, stretches, body, usage.expect(np.eye(6)[0])))
    assert "walk" in caption and (word in caption) == is_used
