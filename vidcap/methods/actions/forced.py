"""Forced alignment: where a user's own phrases lie in a motion, and whether they are there."""

from collections.abc import Sequence

import numpy as np

from vidcap.methods.actions.lexicon import Action
from vidcap.motion.phrases import is_action_word

_SHORTEST = 3  # frames of a phrase
_LENIENCE = 1.2  # nats by which a phrase may trail a frame's best action, and still gain the frame
_UNKNOWN_GAIN = 0.02  # a phrase with no known action takes the room that its neighbours leave


def action_in(actions: Sequence[Action], words: Sequence[str]) -> Action | None:
    """The most particular action that a phrase names: in "standing waving", the wave."""
    texts = " ".join(words), " ".join(filter(is_action_word, words))
    named = [action for action in actions if any(map(action.is_named, texts))]
    return max(named, key=lambda action: action.rank, default=None)


def chances_of(actions: Sequence[Action], action: Action, chances: np.ndarray) -> np.ndarray:
    """(T,): that a frame shows the action, or one that its name covers."""
    covered = {action.label, *action.includes}
    return chances[:, [other.label in covered for other in actions]].sum(axis=1)


def gains(own: np.ndarray | None, chances: np.ndarray) -> np.ndarray:
    """What each frame adds to a phrase whose probabilities are `own`, or which is unknown."""
    if own is None:
        return np.full(len(chances), _UNKNOWN_GAIN)
    return (np.log(own / chances.max(axis=1) + 1e-9) + _LENIENCE).clip(
        -1.5 * _LENIENCE, _LENIENCE
    ) + 0.01 * own


def best_spans(gains: np.ndarray) -> list[tuple[float, float]]:
    """For (K, T) gains, the K spans in order, with or without gaps, that gain the most."""
    finer = -(-_SHORTEST * len(gains) // gains.shape[1])  # more phrases than the frames can hold
    sums = np.pad(gains.repeat(finer, axis=1).cumsum(axis=1), ((0, 0), (1, 0)))
    best = np.zeros(sums.shape[1])  # of the phrases so far, if they end by each frame
    tables = []
    for own in sums:
        entries = best - own
        exits = np.full_like(best, -np.inf)
        exits[_SHORTEST:] = np.maximum.accumulate(entries)[:-_SHORTEST] + own[_SHORTEST:]
        best = np.maximum.accumulate(exits)
        tables.append((entries, exits))
    spans, start = [], len(best) - 1
    for entries, exits in reversed(tables):
        end = int(exits[: start + 1].argmax())
        start = int(entries[: end - _SHORTEST + 1].argmax())
        spans.append((start / finer, end / finer))
    return spans[::-1]
