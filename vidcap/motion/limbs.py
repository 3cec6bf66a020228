"""Features of a motion that hold across rigs: the limbs' directions, and how they move."""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import gaussian_filter1d, uniform_filter1d

from vidcap.motion import body
from vidcap.motion.body import (
    ANKLES,
    ELBOWS,
    FPS,
    HIPS,
    KNEES,
    LENGTHS,
    NECK,
    PARENTS,
    PELVIS,
    SHOULDERS,
    WRISTS,
)

WIDTH, TAGGER_WIDTH = 101, 129

# The head is left out: rigs put its joint anywhere from the neck to the crown, or have none.
_BONES = [NECK, SHOULDERS[0], HIPS[0], *ELBOWS, *WRISTS, *KNEES, *ANKLES]
_BONE_STARTS = [PARENTS[joint] for joint in _BONES]
_MOVING = [*WRISTS, *ANKLES, NECK, *ELBOWS, *KNEES]
_FASTEST = 8.0  # metres or radians a second; more is a marker's glitch


def limb_features(joints: np.ndarray) -> np.ndarray:
    """(T, 15, 3) -> float32 (T, WIDTH), the same wherever and whichever way a thing is done."""
    heading = gaussian_filter1d(body.headings(joints), 1, mode="nearest")
    pelvis = joints[:, [PELVIS]]
    local = body.turned(np.concatenate([rate(pelvis), joints[:, 1:] - pelvis], 1), -heading)
    travel = local[:, PELVIS].copy()
    local[:, PELVIS] = 0

    bones = (local[:, _BONES] - local[:, _BONE_STARTS]) / LENGTHS[_BONES, None].astype(np.float32)
    bends = (bones[:, [3, 4, 7, 8]] * bones[:, [5, 6, 9, 10]]).sum(axis=-1)  # elbows and knees
    hands = local[:, WRISTS] - local[:, [NECK]]
    face = 1.3 * local[:, [NECK]]
    gaps = np.concatenate(
        [
            local[:, WRISTS] - face,
            local[:, [WRISTS[0], ANKLES[0]]] - local[:, [WRISTS[1], ANKLES[1]]],
        ],
        axis=1,
    )
    velocities = rate(local[:, _MOVING])
    smooth = uniform_filter1d(velocities[:, :5], 3, axis=0, mode="nearest")
    effort = uniform_filter1d(np.linalg.norm(smooth, axis=-1), FPS, axis=0, mode="nearest")

    lowest = joints[..., 1].min(axis=1)
    heights = joints[:, [PELVIS, *WRISTS, *ANKLES], 1] - lowest[:, None]
    clearance = lowest - uniform_filter1d(lowest, 2 * FPS, mode="nearest")
    course = np.column_stack([travel, rate(heading)])
    columns = (
        bones,
        bends,
        hands,
        local[:, ANKLES],
        np.linalg.norm(gaps, axis=-1),
        velocities,
        np.sqrt(effort.clip(min=0)),
        heights,
        3 * clearance,
        course,
        uniform_filter1d(course, 3 * FPS // 2, axis=0, mode="nearest"),
        np.hypot(travel[:, 0], travel[:, 2]),
        rate(travel[:, 1]) / FPS,
    )
    return _table(columns)


def tagger_features(joints: np.ndarray) -> np.ndarray:
    """(T, TAGGER_WIDTH): the limbs' features, and then what tells apart bodies on the floor, small
    swift movements of the hands, and a turn from a circle."""
    chest = body.chest_axes(joints)
    arms = (joints[:, WRISTS] - joints[:, SHOULDERS]) @ chest.mT
    ends = joints[:, [*WRISTS, WRISTS[0], *ELBOWS]]
    spans = np.linalg.norm(ends - joints[:, [*SHOULDERS, WRISTS[1], *KNEES[::-1]]], axis=-1)
    heights = joints[:, [NECK, *KNEES], 1] - joints[..., 1].min(axis=1, keepdims=True)
    turning = rate(body.headings(joints)).clip(-_FASTEST, _FASTEST)
    steps = np.diff(arms, axis=0, prepend=arms[:1]) * FPS  # central differences miss a quick clap
    columns = (
        chest[:, 2, 1],
        arms,
        steps,
        np.sqrt(np.linalg.norm(steps, axis=-1)),
        spans,
        np.diff(spans[:, :3], axis=0, prepend=spans[:1, :3]) * FPS,
        heights,
        np.abs(uniform_filter1d(turning, FPS, mode="nearest")),
        np.abs(uniform_filter1d(turning, 5 * FPS, mode="constant")),
    )
    return np.concatenate([limb_features(joints), _table(columns)], axis=1)


def _table(columns: Sequence[np.ndarray]) -> np.ndarray:
    table = np.concatenate([column.reshape(len(column), -1) for column in columns], axis=1)
    return table.clip(-_FASTEST, _FASTEST).astype(np.float32)


def rate(values: np.ndarray) -> np.ndarray:
    """Change a second along the first axis, by central differences."""
    if len(values) < 2:
        return np.zeros_like(values)
    steps = values[1:] - values[:-1]  # np.gradient does the same, three times as slowly
    return np.concatenate([steps[:1], (steps[1:] + steps[:-1]) / 2, steps[-1:]]) * FPS
