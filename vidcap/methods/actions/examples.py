"""Training examples: a clip with its frame labels, joined to pieces that show rarer actions."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vidcap.motion import body
from vidcap.motion.joining import join

FRAMES = 96  # of an example

_TEMPO = 1.3
_PIECE_FRAMES = 20, 48
_ALONE_SHARE, _BRIEF_SHARE = 0.25, 0.05
_IN_PLACE_SHARE = 0.25
_BALANCE = 0.5  # an action is drawn by this power of the number of clips that show it


class LabelledTake(NamedTuple):
    joints: np.ndarray  # (T, 15, 3)
    labels: np.ndarray  # (T, actions)


class Examples:
    def __init__(self, takes: Sequence[LabelledTake]) -> None:
        self._takes = takes
        shown = np.array([take.labels.any(axis=0) for take in takes])
        self._showing = [np.flatnonzero(column) for column in shown.T]
        shares = shown.sum(axis=0) ** _BALANCE
        self._shares = shares / shares.sum()

    def draw(self, take: LabelledTake, random: np.random.Generator) -> LabelledTake:
        """An example of at most FRAMES that holds some of `take`."""
        chance = random.random()
        frames = int(random.integers(6, 20)) if chance < _BRIEF_SHARE else FRAMES
        pieces = [own := _piece(take, int(random.integers(len(take.joints))), frames, random)]
        while chance > _ALONE_SHARE:
            room = FRAMES - sum(len(piece.joints) for piece in pieces)
            if room < _PIECE_FRAMES[0]:
                break
            frames = min(room, int(random.integers(*_PIECE_FRAMES)))
            pieces.insert(random.integers(len(pieces) + 1), self._rare_piece(frames, random))
        joints = join([p.joints for p in pieces]) if len(pieces) > 1 else own.joints
        labels = np.concatenate([piece.labels for piece in pieces])
        joints = body.varied(joints, random)
        if random.random() < _IN_PLACE_SHARE:
            joints -= joints[:, [body.PELVIS]] * [1, 0, 1]
        return LabelledTake(joints, labels)

    def _rare_piece(self, frames: int, random: np.random.Generator) -> LabelledTake:
        action = random.choice(len(self._shares), p=self._shares)
        take = self._takes[random.choice(self._showing[action])]
        piece = _piece(take, random.choice(np.flatnonzero(take.labels[:, action])), frames, random)
        is_mirrored = random.random() < 0.5
        return piece._replace(joints=body.mirrored(piece.joints)) if is_mirrored else piece


def _piece(take: LabelledTake, near: int, frames: int, random: np.random.Generator) -> LabelledTake:
    """Up to `frames` frames around the frame `near`, at another tempo."""
    tempo, last = _TEMPO ** random.uniform(-1, 1), len(take.joints) - 1
    span = min((frames - 1) * tempo, last)
    start = min(max(near - span * random.uniform(0.25, 0.75), 0), last - span)
    at = start + tempo * np.arange(int(span / tempo + 1e-6) + 1)
    before = at.astype(int)
    share = (at - before)[:, None, None]
    joints = take.joints[before] * (1 - share) + take.joints[np.minimum(before + 1, last)] * share
    return LabelledTake(joints, take.labels[at.round().astype(int)])
