"""Training examples: a clip with its frame labels, joined to pieces that show rarer actions."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vidcap.methods.actions.labels import ACTIONS
from vidcap.motion import body
from vidcap.motion.joining import join, loop_copies

FRAMES = 64  # of an example

_TEMPO = 1.35
_PIECE_FRAMES = 16, 44
_ALONE_SHARE, _BRIEF_SHARE = 0.4, 0.1
_IN_PLACE_SHARE, _NO_BOUNCE_SHARE, _HOLDING_SHARE = 0.3, 0.06, 0.25
_BALANCE = 0.5  # an action is drawn by this power of the number of clips that show it
# These stay what they are while the arms hold something.
_OF_THE_LEGS = {
    *("stand", "walk", "walk backwards", "sidestep", "step", "run", "turn", "jump", "step over"),
    *("sit", "sit down", "squat", "lunge", "kneel", "kick"),
}
_NEEDS_ARMS = np.array([action.label not in _OF_THE_LEGS for action in ACTIONS])
_STAND = [action.label for action in ACTIONS].index("stand")


class LabelledTake(NamedTuple):
    joints: np.ndarray  # (T, 15, 3)
    labels: np.ndarray  # (T, actions)


class Examples:
    def __init__(self, takes: Sequence[LabelledTake]) -> None:
        self._takes = takes
        shown = np.array([take.labels.any(axis=0) for take in takes])
        lengths = np.array([min(len(take.joints), 2 * FRAMES) for take in takes])
        self._showing = (shown.T * lengths).cumsum(axis=1, dtype=float)
        self._shares = (shown.sum(axis=0) ** _BALANCE).cumsum()
        arms = body.arm_directions(np.concatenate([take.joints[:: 2 * body.FPS] for take in takes]))
        highest = (arms[:, :2, 1] + arms[:, 2:, 1]).max(axis=1) / 2  # of a wrist, in arm's lengths
        is_bent = arms[:, 2:, 1].max(axis=1) > -0.6
        self._holds = arms[is_bent & (highest < 0.2)]
        self._low_holds = arms[is_bent & (highest < -0.35)]  # to stand with higher ones is to guard

    def draw(self, take: LabelledTake, random: np.random.Generator) -> LabelledTake:
        """An example of at most FRAMES that holds some of `take`."""
        chance = random.random()
        frames = int(random.integers(4, 21)) if chance < _BRIEF_SHARE else FRAMES
        near = int(random.integers(len(take.joints)))
        pieces = [self._at_times_holding(_piece(take, near, frames, random), random)]
        while chance > _ALONE_SHARE:
            room = FRAMES - sum(len(piece.joints) for piece in pieces)
            if room < _PIECE_FRAMES[0]:
                break
            piece = self._rare_piece(min(room, int(random.integers(*_PIECE_FRAMES))), random)
            pieces.insert(random.integers(len(pieces) + 1), self._at_times_holding(piece, random))
        if len(pieces) == 1:
            pieces *= loop_copies(pieces[0].joints)  # as the tagger will
        joints = join([piece.joints for piece in pieces]) if pieces[1:] else pieces[0].joints
        joints, chance = body.varied(joints, random), random.random()
        if chance < _IN_PLACE_SHARE:
            joints -= joints[:, [body.PELVIS]] * [1, 0, 1]
        if chance < _NO_BOUNCE_SHARE:
            joints[..., 1] -= joints[..., 1].min(axis=1, keepdims=True)
        return LabelledTake(joints, np.concatenate([piece.labels for piece in pieces]))

    def _rare_piece(self, frames: int, random: np.random.Generator) -> LabelledTake:
        action = _drawn(self._shares, random)
        take = self._takes[_drawn(self._showing[action], random)]
        piece = _piece(take, _drawn(take.labels[:, action].cumsum(), random), frames, random)
        is_mirrored = random.random() < 0.5
        return piece._replace(joints=body.mirrored(piece.joints)) if is_mirrored else piece

    def _at_times_holding(self, piece: LabelledTake, random: np.random.Generator) -> LabelledTake:
        if random.random() > _HOLDING_SHARE or piece.labels[:, _NEEDS_ARMS].any():
            return piece
        holds = self._low_holds if piece.labels[:, _STAND].mean() > 0.3 else self._holds
        if not len(holds):
            return piece
        arms = holds[random.integers(len(holds))] + 0.15 * body.arm_directions(piece.joints)
        return piece._replace(joints=body.with_arms(piece.joints, arms))


def _drawn(summed_weights: np.ndarray, random: np.random.Generator) -> int:
    return int(summed_weights.searchsorted(random.random() * summed_weights[-1], side="right"))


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
