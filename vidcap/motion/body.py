"""The canonical skeleton: 15 joints of one size, in metres, Y up, at 10 frames a second.

A motion starts above the origin facing +Z, so that its left is +X.
"""

import numpy as np

from vidcap.motion.rotations import unit

FPS = 10

# name: (parent, length of the bone from it). Rigs agree on the limbs and on little else, so the
# pelvis and the neck are the points midway between the hips and between the shoulders.
_BONES = {
    "pelvis": ("pelvis", 0.0),
    "neck": ("pelvis", 0.5),
    "head": ("neck", 0.17),
    "left_shoulder": ("neck", 0.17),
    "left_elbow": ("left_shoulder", 0.27),
    "left_wrist": ("left_elbow", 0.25),
    "right_shoulder": ("neck", 0.17),
    "right_elbow": ("right_shoulder", 0.27),
    "right_wrist": ("right_elbow", 0.25),
    "left_hip": ("pelvis", 0.09),
    "left_knee": ("left_hip", 0.41),
    "left_ankle": ("left_knee", 0.41),
    "right_hip": ("pelvis", 0.09),
    "right_knee": ("right_hip", 0.41),
    "right_ankle": ("right_knee", 0.41),
}
JOINTS = tuple(_BONES)
TRACKED = JOINTS[2:]  # the joints that a file must have
PARENTS = [JOINTS.index(parent) for parent, _ in _BONES.values()]
LENGTHS = np.array([length for _, length in _BONES.values()])
# Which bones lie between the floor and each joint.
_CHAINS = np.linalg.inv(np.eye(len(JOINTS)) - np.tril(np.eye(len(JOINTS))[PARENTS], -1))
PELVIS, NECK, HEAD = 0, 1, 2
SHOULDERS, ELBOWS, WRISTS = [3, 6], [4, 7], [5, 8]  # left, right
HIPS, KNEES, ANKLES = [9, 12], [10, 13], [11, 14]
OTHER_SIDE = [0, 1, 2, 6, 7, 8, 3, 4, 5, 12, 13, 14, 9, 10, 11]
AXES = {
    sign + name: direction * np.eye(3)[axis]
    for name, axis in (("y", 1), ("z", 2), ("x", 0))
    for sign, direction in (("", 1), ("-", -1))
}

_ANKLE_METRES = 0.07  # above the floor


def with_trunk(tracked: np.ndarray) -> np.ndarray:
    """Put the pelvis and the neck before the tracked joints: (frames, 15, 3)."""
    middles = [tracked[:, np.subtract(pair, 2)].mean(axis=1) for pair in (HIPS, SHOULDERS)]
    return np.concatenate([np.stack(middles, axis=1), tracked], axis=1)


def leg_length(joints: np.ndarray) -> float:
    lengths = np.linalg.norm(joints[:, KNEES + ANKLES] - joints[:, HIPS + KNEES], axis=-1)
    return float(np.median(lengths, axis=0).sum() / 2)


def resample(joints: np.ndarray, fps: float, new_fps: float) -> np.ndarray:
    """The poses at the times 0, 1 / new_fps, ... that lie within the motion's duration."""
    count = max(1, round(len(joints) * new_fps / fps))
    at = np.minimum(np.arange(count) * (fps / new_fps), len(joints) - 1)
    before = at.astype(int)
    share = (at - before)[:, None, None]
    return joints[before] * (1 - share) + joints[np.minimum(before + 1, len(joints) - 1)] * share


def bone_directions(joints: np.ndarray) -> np.ndarray:
    return unit(joints - joints[:, PARENTS])


def posed(pelvis: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """The canonical body with its pelvis at (frames, 3) and its bones along (frames, 15, 3)."""
    bones = unit(directions) * LENGTHS[:, None]
    bones[:, PELVIS] = pelvis
    return _CHAINS @ bones


def headings(joints: np.ndarray) -> np.ndarray:
    """The way that the body faces in each frame: radians to the left of +Z, without jumps."""
    left = _leftward(joints)
    angles = np.arctan2(-left[:, 2], left[:, 0])
    angles[1:] -= 2 * np.pi * ((angles[1:] - angles[:-1]) / (2 * np.pi)).round().cumsum()
    return angles


def knee_bend(joints: np.ndarray) -> float:
    """The mean sine of the knees' angles. It is negative if left and right are exchanged."""
    thighs = joints[:, KNEES] - joints[:, HIPS]
    shins = joints[:, ANKLES] - joints[:, KNEES]
    axes = np.cross(unit(thighs), unit(shins))
    return float((axes * unit(_leftward(joints))[:, None]).sum(axis=-1).mean())


def turned(points: np.ndarray, radians: float | np.ndarray) -> np.ndarray:
    """Turn (frames, n, 3) points to the left about Y, by one angle or by one for each frame."""
    angle = np.reshape(radians, (-1, 1))
    cos, sin = np.cos(angle), np.sin(angle)
    x, y, z = points[..., 0], points[..., 1], points[..., 2]
    return np.stack([x * cos + z * sin, y, z * cos - x * sin], axis=-1)


def mirrored(joints: np.ndarray) -> np.ndarray:
    """The same motion with left and right exchanged."""
    return joints[:, OTHER_SIDE] * np.array([-1, 1, 1], joints.dtype)


def chest_axes(joints: np.ndarray) -> np.ndarray:
    """(frames, 3, 3): the chest's left, up and forward, which hold however the body lies."""
    up = unit(joints[:, NECK] - joints[:, PELVIS])
    across = joints[:, SHOULDERS[0]] - joints[:, SHOULDERS[1]]
    left = unit(across - up * (across * up).sum(axis=1, keepdims=True))
    forward = left[:, [1, 2, 0]] * up[:, [2, 0, 1]] - left[:, [2, 0, 1]] * up[:, [1, 2, 0]]
    return np.stack([left, up, forward], axis=1)


def arm_directions(joints: np.ndarray) -> np.ndarray:
    """(frames, 4, 3): the upper arms and then the forearms, as the chest sees them."""
    return bone_directions(joints)[:, ELBOWS + WRISTS] @ chest_axes(joints).mT


def with_arms(joints: np.ndarray, arms: np.ndarray) -> np.ndarray:
    """The same trunk and legs under other `arm_directions`."""
    directions = bone_directions(joints)
    directions[:, ELBOWS + WRISTS] = arms @ chest_axes(joints)
    return posed(joints[:, PELVIS], directions)


def varied(joints: np.ndarray, random: np.random.Generator, amount: float = 1.0) -> np.ndarray:
    """The same frames as another body, rig and tracker might give them.

    Every file is given the canonical bone lengths. What other proportions leave behind is a tilt
    of each bone and another length of stride, so those are what is varied.
    """
    tilt = random.normal(0, amount * random.uniform(0.03, 0.16), (1, len(JOINTS), 3))
    tilt[:, HEAD] *= 3  # rigs disagree most on where the head's joint is
    tilt[:, HIPS + SHOULDERS] = 0  # their middles define the pelvis and the neck
    tilt[0, ELBOWS, 0] += amount * random.exponential(0.1) * np.array([1, -1])  # a wide chest
    tilts = turned(np.broadcast_to(tilt, joints.shape), headings(joints))
    if random.random() < 0.45:
        joints = joints + amount * _tracker_noise(len(joints), random)
        joints[:, PELVIS], joints[:, NECK] = joints[:, HIPS].mean(1), joints[:, SHOULDERS].mean(1)
    x, z = random.normal(0, 0.05 * amount, 2)  # a camera that is not level
    askew = np.array([[1, z, 0], [-z, 1, x], [0, -x, 1]])
    stride = 1.5 ** (amount * random.uniform(-1, 1))
    pelvis = joints[:, PELVIS] * [stride, 1, stride] @ askew
    if random.random() < 0.3:  # legs of another length, whose feet sink or float as the hips drop
        pelvis[:, 1] += amount * random.uniform(-0.4, 1) * (pelvis[:, 1] - pelvis[:, 1].mean())
    return posed(pelvis, bone_directions(joints) @ askew + tilts)


def placed(joints: np.ndarray) -> np.ndarray:
    """Stand a motion on the floor, starting above the origin and facing +Z."""
    floor = np.quantile(joints[..., 1].min(axis=1), 0.1) - _ANKLE_METRES
    origin = np.array([joints[0, PELVIS, 0], floor, joints[0, PELVIS, 2]])
    return turned(joints - origin, -headings(joints[:1])).astype(np.float32)


def _leftward(joints: np.ndarray) -> np.ndarray:
    across = joints[:, [HIPS[0], SHOULDERS[0]]] - joints[:, [HIPS[1], SHOULDERS[1]]]
    return unit(across).sum(axis=1)


def _tracker_noise(frames: int, random: np.random.Generator) -> np.ndarray:
    """Metres of jitter, of drift, and of a joint that is lost for a frame. Joints differ in it."""
    jitter, steps = random.normal(0, 1, (2, frames, len(JOINTS), 3))
    drift = resample(steps[: frames // 4 + 2], 1, 4)[:frames] if frames > 4 else 0
    jitter[random.random(jitter.shape[:2]) < 0.01] *= 5
    sizes = random.uniform(0.3, 1.3, (len(JOINTS), 1))
    return 0.022 * sizes * (random.random() * jitter + random.random() * drift)
