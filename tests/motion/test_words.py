"""The sentence, and the facts that it may claim."""

import pytest

from tests.methods.performed import performed
from vidcap.methods.actions.labels import ACTIONS
from vidcap.motion.body import mirrored
from vidcap.motion.measures import Measures
from vidcap.motion.segments import Stretch
from vidcap.motion.words import narrate, sentence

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
    joints, stretches = performed({played: 40}), [Stretch(INDEX[label], 0, 20, 1)]
    assert sentence(narrate(ACTIONS, stretches, Measures(joints))) == f"a person {words}"
    other_side = sentence(narrate(ACTIONS, stretches, Measures(mirrored(joints))))
    assert other_side == f"a person {words.replace('left', 'right')}"
