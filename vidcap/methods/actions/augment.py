"""Training takes: pieces joined end to end, as another rig and tracker might give them."""

from collections.abc import Sequence

import numpy as np

from vidcap.motion import body
from vidcap.motion.body import HIPS, JOINTS, NECK, PELVIS, SHOULDERS

_BLEND_FRAMES = 3  # on either side of a seam
_HEADING_FRAMES = 8  # about a stride, over which the hips' sway cancels
_LONGEST_LOOP = 20  # frames
_RIG_RADIANS = 0.09
_STRIDES = 0.6, 1.3  # the travel that goes with the same swing of the legs
_JITTER_METRES, _JITTERED_SHARE = 0.03, 0.3
_IN_PLACE_SHARE = 0.25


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
        piece[:, PELVIS] = np.gradient(pelvis, axis=0) if len(pelvis) > 1 else 0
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


def varied(joints: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """The same frames with other proportions and posture, and at times jitter or no travel.

    Every file is given the canonical bone lengths. What other proportions leave behind is a tilt
    of each bone and another length of stride, so those are what is varied.
    """
    if random.random() < _JITTERED_SHARE:
        joints = joints + random.normal(0, _JITTER_METRES * random.random() ** 0.5, joints.shape)
        joints[:, PELVIS], joints[:, NECK] = joints[:, HIPS].mean(1), joints[:, SHOULDERS].mean(1)
    tilt = random.normal(0, _RIG_RADIANS, (1, len(JOINTS), 3))
    tilt[:, HIPS + SHOULDERS] = 0  # their middles define the pelvis and the neck
    tilts = body.turned(np.broadcast_to(tilt, joints.shape), body.headings(joints))
    stride = random.uniform(*_STRIDES)
    pelvis = joints[:, PELVIS] * [stride, 1, stride]
    if random.random() < _IN_PLACE_SHARE:
        pelvis *= [0, random.random() < 0.7, 0]  # some exporters take the bounce away too
    return body.posed(pelvis, body.bone_directions(joints) + tilts)
