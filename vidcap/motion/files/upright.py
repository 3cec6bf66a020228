"""Which way is up, in a motion whose file does not say. The body may never stand.

Each of the six axes is scored as the direction against gravity: a body is borne by its lowest
joints, which stay level and still, with its weight above them.
"""

import numpy as np

from vidcap.motion import body
from vidcap.motion.body import ANKLES, AXES, HIPS, KNEES, NECK, PELVIS
from vidcap.motion.rotations import unit

_SAMPLE_FRAMES = 120
_MASSES = np.array([20, 20, 8, *[5, 2, 1] * 2, *[8, 7, 3] * 2]) / 100  # at each of body.JOINTS
# The log of how often files use each axis. Cameras have -y up.
HABITS = {"y": 0.0, "z": -1.0, "-y": -2.0, "-z": -6.0, "x": -6.0, "-x": -6.0}
_WORD_OF_THE_FILE = 4.0
# Of each of `evidence`, as `python -m benchmarks.upright` fits them.
WEIGHTS = np.array([2.0, -0.8, -2.7, -1.2, -0.7, 0.7, -4.9, -1.1, -0.5, -0.3, -3.0, 0.7, -2.1])


def up_axis(tracked: np.ndarray, fps: float, likely: str | None = None) -> str:
    """The name in AXES of the up axis of (frames, 13, 3). `likely` is what the file suggests."""
    scores = evidence(tracked, fps) @ WEIGHTS + [HABITS[name] for name in AXES]
    if likely:
        scores[[*AXES].index(likely)] += _WORD_OF_THE_FILE - HABITS[likely]
    return [*AXES][scores.argmax()]


def evidence(tracked: np.ndarray, fps: float) -> np.ndarray:
    """What speaks for and against each of AXES: (6, len(WEIGHTS))."""
    frames = np.unique(
        np.linspace(min(1, len(tracked) - 1), len(tracked) - 1, _SAMPLE_FRAMES, dtype=int)
    )
    joints = body.with_trunk(tracked[frames])
    leg = body.leg_length(joints)
    before = body.with_trunk(tracked[np.maximum(frames - max(1, round(fps / 10)), frames[0])])
    joints, steps = joints / leg, np.linalg.norm(joints - before, axis=-1) / leg
    centre = _MASSES @ joints
    trunk = unit(joints[:, NECK] - joints[:, PELVIS])
    axes = np.array([*AXES.values()])
    heights, rise = joints @ axes.T, trunk @ axes.T  # (frames, 15, 6), (frames, 6)
    lowest, level = heights.min(axis=1), centre @ axes.T
    bearing = np.exp((lowest[:, None] - heights) / 0.1)
    bearing /= bearing.sum(axis=1, keepdims=True)
    lean = bearing.transpose(0, 2, 1) @ joints - centre[:, None]  # (frames, 6, 3)
    lean = np.linalg.norm(np.cross(lean, axes), axis=-1)
    slip = (bearing * steps[..., None]).sum(axis=1).mean(axis=0)
    floor = np.quantile(lowest, 0.1, axis=0)
    across = unit(joints[:, HIPS[0]] - joints[:, HIPS[1]])
    chest = np.cross(across, trunk)
    of_the_pose = [
        rise.max(axis=0),  # people are upright at some time
        (rise > 0.9).mean(axis=0),
        np.abs(across @ axes.T).mean(axis=0),  # and seldom on their side
        (chest @ axes.T).mean(axis=0),
        np.log(0.03 + np.median(lean * (level - lowest), axis=0)),  # they do not topple
        np.median(level - lowest, axis=0),
        np.median(heights[:, ANKLES].max(axis=1) - lowest, axis=0),
        np.median(heights[:, ANKLES].min(axis=1) - lowest, axis=0),
    ]
    of_the_place = [
        np.log(0.03 + lowest.std(axis=0)),
        np.log(0.03 + level.std(axis=0)),  # they travel across the floor
        np.log((0.005 + slip) / (0.005 + steps.mean())),
        (floor > -0.1) & (floor < 0.5),  # most files have their floor at zero
        floor < -0.1,
    ]
    is_pinned = np.abs(joints[:, PELVIS]).max() < 0.15  # to the origin, as trackers do
    return np.stack([*of_the_pose, *np.multiply(of_the_place, not is_pinned)], axis=1)


def standing_axis(rest: np.ndarray) -> str | None:
    """The axis along which a rest pose (1, 15, 3) stands, if it is one that stands."""
    (pose,) = rest
    parts = [pose[NECK] - pose[PELVIS], *(pose[HIPS] - pose[KNEES]), *(pose[HIPS] - pose[ANKLES])]
    return next(
        (name for name, up in AXES.items() if (unit(np.array(parts)) @ up > 0.7).all()), None
    )
