"""From the canonical skeleton to the numbers that the synchronous model reads."""

from typing import Literal

import numpy as np

from vidcap.motion import body, limbs
from vidcap.motion.body import FPS, JOINTS, PELVIS

Kind = Literal["body", "global", "limbs"]

_OFFSETS = 3 * (len(JOINTS) - 1)
WIDTHS: dict[Kind, int] = {
    "body": 2 * _OFFSETS + 5,
    "global": 3 * len(JOINTS),
    "limbs": limbs.WIDTH,
}

_LEAST_DEVIATION = 0.1  # so that what hardly varies in training cannot shout on another rig


def features(joints: np.ndarray, kind: Kind) -> np.ndarray:
    """(T, 15, 3) -> float32 (T, WIDTHS[kind]).

    "global" is the paper's: positions in the world. "body" is the same wherever, and whichever way,
    a thing is done: offsets from the pelvis and velocities in the body's own frame, the pelvis's
    height, and the rate of turning. "limbs" adds angles, gaps and slow averages to those.
    """
    if kind == "limbs":
        return limbs.limb_features(joints)
    if kind == "global":
        return joints.reshape(len(joints), -1).astype(np.float32)
    heading = body.headings(joints)
    pelvis = joints[:, [PELVIS]]
    local = body.turned(np.concatenate([_rate(pelvis), joints[:, 1:] - pelvis], 1), -heading)
    travel, offsets = local[:, 0], local[:, 1:].reshape(len(joints), -1)
    columns = offsets, _rate(offsets), travel, pelvis[:, 0, 1], _rate(heading)
    return np.column_stack(columns).astype(np.float32)


def statistics(frames: np.ndarray, kind: Kind) -> np.ndarray:
    """The mean and the deviation (2, width) of (frames, width); the paper has one for each axis."""
    if kind == "global":
        axes = frames.reshape(-1, 3)
        moments = np.tile([axes.mean(0, float), axes.std(0, float)], len(JOINTS))
    else:
        moments = np.array([frames.mean(0, float), frames.std(0, float)])
    moments[1] = np.maximum(moments[1], _LEAST_DEVIATION)
    return moments.astype(np.float32)


def _rate(values: np.ndarray) -> np.ndarray:
    """Change a second. The first frame takes the second's."""
    steps = np.diff(values, axis=0) * FPS if len(values) > 1 else np.zeros_like(values)
    return np.concatenate([steps[:1], steps])[: len(values)]
