"""A recording, in any units, axes and rate, moved onto the canonical skeleton."""

import numpy as np

from vidcap.motion import body
from vidcap.motion.body import ANKLES, AXES, KNEES, LENGTHS, NECK, PELVIS
from vidcap.motion.files.upright import up_axis

_LEG_METRES = LENGTHS[KNEES[0]] + LENGTHS[ANKLES[0]]
_HIGHEST_ANKLE_METRES = 0.35  # above the soles: a cartoon's, once its short legs are scaled up


def canonical(
    tracked: np.ndarray, fps: float, up: str | None = None, is_left_handed: bool | None = None
) -> np.ndarray:
    """Turn (frames, 13, 3) positions into (frames at body.FPS, 15, 3)."""
    y = AXES[up or up_axis(tracked, fps)]
    x = np.roll(y, -1)
    joints = body.with_trunk(tracked)
    joints *= _LEG_METRES / body.leg_length(joints)
    joints = body.resample(_without_rest_pose(joints), fps, body.FPS)
    joints = joints @ np.stack([x, y, np.cross(x, y)], axis=1)
    if is_left_handed is None:  # a locked knee bends back by a few degrees, which is no evidence
        is_left_handed = body.knee_bend(joints) < -0.12
    if is_left_handed:
        joints = joints * [-1, 1, 1]
    joints = _grounded(joints)
    return body.placed(
        _above_the_soles(body.posed(joints[:, PELVIS], body.bone_directions(joints)))
    )


def _without_rest_pose(joints: np.ndarray) -> np.ndarray:
    """Overwrite a first frame that is a T-pose, so that the other frames keep their numbers."""
    steps = np.linalg.norm(np.diff(joints[:8], axis=0), axis=-1).max(axis=1)
    if len(steps) > 1 and steps[0] > max(0.15, 4 * steps[1:].max()):
        joints[0] = joints[1]
    return joints


def _grounded(joints: np.ndarray) -> np.ndarray:
    """Keep the lowest joint on the floor where a tracker has pinned the pelvis to one point."""
    pelvis = joints[:, PELVIS]
    centre = np.median(pelvis, axis=0)
    # At the origin, the point between a tracker's hips still wanders a little.
    slack = 0.04 if np.abs(centre).max() < 0.12 else 0.003
    if len(joints) < 2 or np.abs(pelvis - centre).max() > slack:
        return joints
    return joints - joints[..., 1].min(axis=1)[:, None, None] * AXES["y"]


def _above_the_soles(joints: np.ndarray) -> np.ndarray:
    """Lift a body that lies lower than its ankles stand, or it would seem to stand in the air."""
    lowest = joints[..., 1].min(axis=1)
    stands, lies = joints[:, NECK, 1] - lowest > 1.1, joints[:, NECK, 1] - lowest < 0.4
    if not (stands.any() and lies.any()):
        return joints
    floor = np.quantile(lowest[stands], 0.1)
    if not 0.03 < floor - np.median(lowest[lies]) < _HIGHEST_ANKLE_METRES:
        return joints
    return joints + (np.maximum(floor - lowest, 0) * ~stands)[:, None, None] * AXES["y"]
