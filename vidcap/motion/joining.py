"""Motions joined end to end: a loop to itself, or the pieces of a training example."""

from collections.abc import Sequence

import numpy as np

from vidcap.motion import body
from vidcap.motion.body import FPS, PELVIS
from vidcap.motion.limbs import rate

_BLEND_FRAMES = 3  # on either side of a seam
_HEADING_FRAMES = 8  # about a stride, over which the hips' sway cancels
_LONGEST_LOOP = 20  # frames


def join(clips: Sequence[np.ndarray]) -> np.ndarray:
    """One motion of all the clips' frames: each goes on where, and the way, the last one ended."""
    pieces, heading = [], 0.0
    for clip in clips:
        own = body.headings(clip)
        turn = heading - own[:_HEADING_FRAMES].mean()
        heading = own[-_HEADING_FRAMES:].mean() + turn
        piece = body.turned(clip, turn)
        # The pelvis's row holds its step along the ground and its height; the others hold offsets.
        pelvis = piece[:, PELVIS].copy()
        piece -= pelvis[:, None]
        piece[:, PELVIS] = rate(pelvis) / FPS
        piece[:, PELVIS, 1] = pelvis[:, 1]
        pieces.append(piece)

    whole = np.concatenate(pieces)
    for seam in np.cumsum([len(clip) for clip in clips])[:-1]:
        reach = min(_BLEND_FRAMES, seam, len(whole) - seam)
        fade = np.arange(reach, 0, -1) / (2 * reach + 1)
        shares = np.multiply.outer(fade, whole[seam] - whole[seam - 1])
        whole[seam - reach : seam] += shares[::-1]
        whole[seam : seam + reach] -= shares
    steps = whole[:, PELVIS, ::2]
    whole[:, PELVIS, ::2] = steps.cumsum(axis=0) - steps / 2
    whole[:, 1:] += whole[:, [PELVIS]]
    return whole


def loop_copies(joints: np.ndarray) -> int:
    """How often to repeat a short loop, so that the tagger sees a rhythm. Otherwise 1."""
    if not 3 <= len(joints) <= _LONGEST_LOOP:
        return 1
    poses = joints - joints[:, [PELVIS]]
    steps = np.linalg.norm(poses - np.roll(poses, 1, axis=0), axis=-1).mean(axis=1)
    closes = steps[0] <= 1.5 * steps[1:].max()  # the last pose leads back into the first
    return -(-2 * _LONGEST_LOOP // len(joints)) if closes else 1
