"""The sentence, and the facts that it may claim."""

import numpy as np
import pytest

from benchmarks.motion.generated import play
from tests.methods.performed import performed
from vidcap.methods.actions.labels import ACTIONS
from vidcap.motion.body import mirrored
from vidcap.motion.measures import Measures
from vidcap.motion.segments import ActionSpan
from vidcap.motion.words import caption, chosen, narrate, sentence

INDEX = {action.label: index for index, action in enumerate(ACTIONS)}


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
    joints, stretches = performed({played: 40}), [ActionSpan(INDEX[label], 0, 20, 1)]
    assert sentence(narrate(ACTIONS, stretches, Measures(joints))) == f"a person {words}"
    other_side = sentence(narrate(ACTIONS, stretches, Measures(mirrored(joints))))
    assert other_side == f"a person {words.replace('left', 'right')}"


def said(*parts):
    """The caption of (label, frames, confidence) in a row, over a body that shows no detail."""
    edges = np.cumsum([0, *(frames for _, frames, _ in parts)])
    stretches = [
        ActionSpan(INDEX[label], start, start + frames, sure)
        for (label, frames, sure), start in zip(parts, edges, strict=False)
    ]
    body = Measures(performed({"walks": 2}).repeat(edges[-1], axis=0))
    return sentence(caption(ACTIONS, chosen(ACTIONS, stretches), body)).removeprefix("a person ")


@pytest.mark.parametrize(
    ("parts", "text"),
    [
        ([("dance", 30, 0.9), ("clap", 10, 0.4), ("bow", 20, 0.8)], "dances, then bows"),
        ([("dance", 30, 0.9), ("stand", 5, 0.9), ("dance", 20, 0.8)], "dances"),
        ([("dance", 100, 0.4), ("t-pose", 5, 0.99)], "perhaps dances"),
        ([("move", 100, 0.2), ("t-pose", 5, 0.99)], "moves in a way that the model cannot name"),
        ([("stand", 80, 0.9), ("bow", 10, 0.9)], "stands still, then bows"),
        ([("sit down", 10, 0.9), ("sit", 20, 0.9)], "sits down, then stays seated"),
        ([("stand", 20, 0.9), ("bow", 15, 0.9), ("stand", 20, 0.9)], "bows"),
        ([("stand", 10, 0.9), ("clap", 20, 0.4)], "perhaps claps"),
        ([("dance", 30, 0.9), ("bow", 20, 0.9)] * 30, "dances and bows at different times"),
    ],
)
def test_a_caption_covers_most_of_the_take_or_says_that_it_cannot(parts, text):
    assert said(*parts) == text


@pytest.mark.parametrize(
    ("script", "text"),
    [
        ("squat: .3 lift 0 > .7 deep > .7 lift 0 x3", "squats three times"),
        ("squat: 2 deep", "holds a crouch"),
        ("push-up: .3 plank > .7 plank_low > .7 plank x12", "does 12 push-ups"),
        ("push-up: .3 plank > .7 plank_low > .7 plank", "does a push-up"),
        ("jump: .3 half > .2 lift 0 > .2 lift .3 > .2 lift 0 x2", "jumps in place twice"),
        ("fall: .3 lift 0 > .8 supine > .3 ^", "falls backwards"),
        ("fall: .3 lift 0 > .8 prone > .3 ^", "falls forward"),
        ("fall: .3 lift 0 > .8 roll 88 > .3 ^", "falls to the left"),
        ("lie: 1 supine", "lies on the back"),
        ("kneel: 1 one_knee", "kneels on one knee"),
    ],
)
def test_counts_and_postures_are_measured(script, text):
    joints, (timed,) = play(script, np.random.default_rng(0))
    stretches = [ActionSpan(INDEX[timed.text], 0, len(joints), 1)]
    assert sentence(narrate(ACTIONS, stretches, Measures(joints))) == f"a person {text}"
