"""Any recording as a BVH skeleton, with the same joint positions, units and axes."""

import re
from collections.abc import Sequence
from itertools import count

import numpy as np

from vidcap.motion import body
from vidcap.motion.body import HIPS, JOINTS, NECK, PARENTS, PELVIS, SHOULDERS
from vidcap.motion.files.bvh import Bvh, Joint
from vidcap.motion.files.recording import Recording
from vidcap.motion.files.take import Take, with_descendants
from vidcap.motion.rotations import matrix_to_zxy_degrees, nearest_rotation, swing, unit

_CHANNELS = ("xposition", "yposition", "zposition", "zrotation", "xrotation", "yrotation")
_UP, _LEFT = np.array([0.0, 1, 0]), np.array([1.0, 0, 0])
# The direction of each canonical bone in a T-pose.
_T_POSE = np.array(
    [_UP, _UP, _UP, *[_LEFT] * 3, *[-_LEFT] * 3, _LEFT, -_UP, -_UP, -_LEFT, -_UP, -_UP]
)


def to_bvh(recording: Recording, frames: range, fps: float) -> Bvh:
    """These frames on the file's own skeleton, or on the canonical joints if it has none."""
    take, chosen = recording.take, np.arange(frames.start, frames.stop)
    if isinstance(take, Bvh):
        return Bvh(take.joints, _without_gaps(take.values, frames), fps)
    if take:
        return _from_take(take, recording.root, chosen, fps)
    return _from_positions(recording, chosen, fps)


def _without_gaps(values: np.ndarray, frames: range) -> np.ndarray:
    """A channel keeps its last value through NaN, which other programs cannot read."""
    cut = values[frames.start : frames.stop].copy()
    for column in np.flatnonzero(~np.isfinite(cut).all(axis=0)):
        known = np.flatnonzero(np.isfinite(values[:, column]))
        before = np.maximum(np.searchsorted(known, frames, side="right") - 1, 0)
        cut[:, column] = values[known[before], column] if len(known) else 0
    return cut


def _from_take(take: Take, root: int, frames: np.ndarray, fps: float) -> Bvh:
    while (parent := take.parents[root]) is not None and parent not in take.scenery:
        root = parent
    joints = with_descendants(root, take.parents)
    places = {joint: place for place, joint in enumerate(joints)}
    parents = [None, *(places.get(take.parents[joint] or 0) for joint in joints[1:])]
    # BVH has no rest rotations: its joints turn from a pose in which all have the world's axes.
    rest = take.world(joints, None)[0]
    from_rest = nearest_rotation(np.nan_to_num(rest[:, :3, :3])).transpose(0, 2, 1)
    channels = []
    for chunk in take.chunks(frames):
        world = np.nan_to_num(take.world(joints, chunk))
        rotations = nearest_rotation(world[..., :3, :3]) @ from_rest
        channels.append(_channels(parents, world[..., :3, 3], rotations))
    offsets = rest[:, :3, 3] - rest[[parent or 0 for parent in parents], :3, 3]
    names = [take.names[joint] for joint in joints]
    return _assemble(names, parents, offsets, np.concatenate(channels), fps)


def _from_positions(recording: Recording, frames: np.ndarray, fps: float) -> Bvh:
    """Each limb's bone takes the shortest turn to its direction. Its twist is unknown."""
    positions = body.with_trunk(recording.joints[frames])
    if recording.is_left_handed:
        positions[..., 0] *= -1
    bones = positions - positions[:, PARENTS]
    rotations = np.zeros((*positions.shape, 3))
    for joint, (left, right) in ((PELVIS, HIPS), (NECK, SHOULDERS)):
        x = unit(positions[:, left] - positions[:, right])
        z = unit(np.cross(x, bones[:, NECK]))
        rotations[:, joint] = nearest_rotation(np.stack([x, np.cross(z, x), z], axis=-1))
    for joint in range(NECK + 1, len(JOINTS)):
        rotations[:, joint] = turn = rotations[:, PARENTS[joint]]
        if joint in PARENTS:
            child = PARENTS.index(joint)
            rotations[:, joint] = swing(turn @ _T_POSE[child], bones[:, child]) @ turn
    parents: list[int | None] = [None, *PARENTS[1:]]
    offsets = _T_POSE * np.median(np.linalg.norm(bones, axis=-1), axis=0)[:, None]
    return _assemble(JOINTS, parents, offsets, _channels(parents, positions, rotations), fps)


def _channels(
    parents: Sequence[int | None], positions: np.ndarray, rotations: np.ndarray
) -> np.ndarray:
    """The values of _CHANNELS (frames, joints, 6), from positions and rotations in the world."""
    above = [parent or 0 for parent in parents]
    inverse = rotations[:, above].swapaxes(-1, -2)
    moves = (inverse @ (positions - positions[:, above])[..., None])[..., 0]
    turns = inverse @ rotations
    moves[:, 0], turns[:, 0] = positions[:, 0], rotations[:, 0]
    return np.concatenate([moves, matrix_to_zxy_degrees(turns)], axis=-1)


def _assemble(
    names: Sequence[str],
    parents: Sequence[int | None],
    offsets: np.ndarray,
    channels: np.ndarray,
    fps: float,
) -> Bvh:
    """Depth first, with position channels only on the joints that leave their offsets."""
    channels[..., 3:] = np.unwrap(channels[..., 3:], period=360, axis=0)
    slides = np.abs(channels[..., :3] - offsets).max(axis=(0, 2)) > 1e-4 * np.abs(offsets).max()
    joints: list[Joint] = []
    columns: list[np.ndarray] = []
    waiting: list[tuple[int, int | None]] = [(0, None)]
    while waiting:
        index, parent = waiting.pop()
        name = re.sub(r"[\s{}]+", "_", names[index])[:150] or "joint"
        while any(joint.name == name for joint in joints):
            name += f"_{index}"
        first = 0 if parent is None or slides[index] else 3
        numbered = list(zip(_CHANNELS[first:], count(len(columns))))
        columns.extend(channels[:, index, first:].T)
        place = len(joints)
        joints.append(Joint(name, parent, tuple(offsets[index]), numbered))
        children = [child for child, above in enumerate(parents) if above == index]
        waiting += [(child, place) for child in reversed(children)]
        if not children:
            joints.append(Joint(f"{name}_End", place, tuple(offsets[index] / 4)))
    return Bvh(joints, np.stack(columns, axis=1), fps)
