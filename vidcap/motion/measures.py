"""What can be measured of a motion without a model."""

from itertools import pairwise

import numpy as np
from scipy import ndimage

from vidcap.motion import body
from vidcap.motion.body import ANKLES, FPS, HIPS, KNEES, NECK, PELVIS, SHOULDERS, WRISTS
from vidcap.motion.limbs import rate


def smooth(values: np.ndarray, frames: int) -> np.ndarray:
    return ndimage.uniform_filter1d(values, frames, axis=0, mode="nearest")


def runs(values: np.ndarray) -> list[tuple[int, int]]:
    """The start and end of each stretch of equal values."""
    edges = [0, *(np.flatnonzero(values[1:] != values[:-1]) + 1).tolist(), len(values)]
    return list(pairwise(edges))


class Measures:
    """What is measured of one motion, in metres, radians and seconds. Pairs are (left, right)."""

    def __init__(self, joints: np.ndarray) -> None:
        self.heading = body.headings(joints)
        self.local = local = body.turned(joints - joints[:, [PELVIS]], -self.heading)
        self.turning = smooth(rate(self.heading), 5)
        velocity = smooth(rate(joints[:, PELVIS]), 7)
        self.travel = body.turned(velocity[:, None], -smooth(self.heading, 7))[:, 0]
        self.speed = np.hypot(velocity[:, 0], velocity[:, 2])
        self.place = joints[:, PELVIS, ::2]
        self.facing_up = body.chest_axes(joints)[:, 2, 1]  # 1 on the back, and -1 face down
        self.level = joints[:, PELVIS, 1]
        self.lowest = joints[..., 1].min(axis=1)
        self.ground = ndimage.grey_opening(self.lowest, FPS + 1, mode="nearest")
        self.heights = joints[..., 1] - self.lowest[:, None]
        self.stature = self.heights[:, PELVIS]  # 0.82 when standing
        self.lean = np.arccos((local[:, NECK, 1] / 0.5).clip(-1, 1))
        self.arms = local[:, WRISTS] - local[:, SHOULDERS]
        self.thighs = (local[:, KNEES] - local[:, HIPS]) / 0.41
        self.hand_speeds = np.linalg.norm(rate(smooth(self.arms, 2)), axis=-1)
        self.foot_speeds = np.linalg.norm(rate(joints[:, ANKLES]), axis=-1)

    def circling(self) -> np.ndarray:
        """The frames that travel along a path which keeps bending, for longer than a turn takes."""
        is_curving = (np.abs(smooth(self.turning, 7)) > 0.55) & (self.speed > 0.6)
        return ndimage.binary_opening(is_curving, np.ones(3 * FPS + 1))
