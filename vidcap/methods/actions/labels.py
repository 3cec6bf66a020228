"""From a clip's captions to the actions of its frames."""

import tomllib
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from vidcap.methods.actions.cues import Cues
from vidcap.motion.actions import OTHER, Action, action_in
from vidcap.motion.body import FPS
from vidcap.motion.measures import runs
from vidcap.motion.phrases import words_of
from vidcap.results import Segment

_TABLE = tomllib.loads(Path(__file__).with_name("actions.toml").read_text("utf-8"))
ACTIONS = [Action.from_row({"label": label, **row}) for label, row in _TABLE.items()]
_BY_LABEL = {action.label: action for action in ACTIONS}


def fitting(joints: np.ndarray, captions: Iterable[str]) -> np.ndarray:
    """(T, actions): all that are true of each frame, such as both a dance and a jump in it."""
    cues = Cues(joints)
    named = {action.label for text in captions for action in ACTIONS if action.is_named(text)}
    fits = np.zeros((len(joints), len(ACTIONS)), bool)
    for column, (label, row) in zip(fits.T, _TABLE.items(), strict=True):
        if "when" in row and named & {label, *row.get("after", ())}:
            column |= getattr(cues, row["when"])
        if "always" in row:
            column |= getattr(cues, row["always"])
    return fits


def frame_labels(
    joints: np.ndarray, captions: Iterable[str], timings: Iterable[Segment] = ()
) -> np.ndarray:
    """(T, actions): those that each frame may show, of which one is right.

    Timed phrases are believed, and where they overlap, either may be. Cues label the other frames.
    """
    timed, seconds = np.zeros((len(joints), len(ACTIONS)), bool), np.arange(len(joints)) / FPS
    for phrase in timings:
        if action := _BY_LABEL.get(phrase.text) or action_in(ACTIONS, words_of(phrase.text)):
            timed[(phrase.start <= seconds) & (seconds < phrase.end), ACTIONS.index(action)] = True
    is_timed = timed.any(axis=1, keepdims=True)
    return timed if is_timed.all() else np.where(is_timed, timed, _cued(joints, captions))


def _cued(joints: np.ndarray, captions: Iterable[str]) -> np.ndarray:
    fits = fitting(joints, captions)
    fits[:, OTHER] = True
    ranks = np.where(fits, [action.rank for action in ACTIONS], -1)
    labels = ranks == ranks.max(axis=1, keepdims=True)
    for start, end in runs(labels[:, OTHER]):
        if labels[start, OTHER] and end - start < FPS:  # a transition, which may go to either side
            labels[start:end] = labels[max(start - 1, 0) : end + 1].any(axis=0)
    return labels
