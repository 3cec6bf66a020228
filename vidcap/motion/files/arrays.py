"""Making sense of arrays: joint positions, HumanML3D's vectors, SMPL's rotations, and batches."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from vidcap.motion.body import TRACKED, turned
from vidcap.motion.files import rigs, smpl
from vidcap.motion.files.joint_map import JointMap
from vidcap.motion.files.layouts import COUNTS, LAYOUTS, SMPL, choose_layout, tracked_joints
from vidcap.motion.files.person import is_person
from vidcap.motion.files.recording import (
    MAX_JOINTS,
    MAX_MOTIONS,
    MotionError,
    Recording,
    require_frames,
)

_VECTOR_JOINTS = {263: 22, 251: 21}
_FLAT_WIDTHS = {3 * joints for joints in (17, 20, 21, 22, 25, 32, 33)}
_SMPL_WIDTHS = {3 * joints for joints in (24, 52, 55)}  # as often rotations as positions
_MOTION_KEYS = ("", "motion", "joints", "positions", "joint_positions", "keypoints3d")
_FPS_KEYS = ("fps", "frame_rate", "framerate", "mocap_framerate", "mocap_frame_rate")
_GVHMR = "smpl_params_global"
_ACCEPTED = (
    "Accepted are joint positions (frames, joints, 3), HumanML3D or KIT-ML vectors "
    "(frames, 263 or 251), batches of either, and SMPL's 'poses' with 'trans'."
)


def recordings(
    arrays: dict[str, np.ndarray], joint_map: JointMap, layout: str | None = None
) -> Iterator[Recording]:
    """The motions among a file's arrays. Trackers keep each person's in a table of their own."""
    tables: dict[str, dict[str, np.ndarray]] = {}
    for key, array in arrays.items():
        table, _, name = key.rpartition("/")
        tables.setdefault(table, {})[name] = array
    shared = tables.pop("", {})
    people = [table for table in tables.values() if smpl.rotation_keys(table)]
    if _GVHMR in tables:  # which repeats its one person as the camera saw them
        people = [tables[_GVHMR]]
    if not people or smpl.rotation_keys(shared) or shared.keys() & _MOTION_KEYS:
        yield from _recordings(arrays, joint_map, layout)
        return
    for person in people:
        yield from _recordings(shared | person, joint_map, layout)


def _recordings(
    arrays: dict[str, np.ndarray], joint_map: JointMap, layout: str | None
) -> Iterator[Recording]:
    rates = [arrays[key] for key in _FPS_KEYS if key in arrays and arrays[key].size == 1]
    fps = float(rates[0].item()) if rates else None
    if _holds_rotations(arrays):
        take = smpl.read_smpl(arrays, fps)
        for recording in rigs.recordings([take], JointMap()):
            recording.joints[take.is_lost] = np.nan
            yield recording
        return
    array = arrays[_motion_key(arrays, joint_map)]
    batch = _as_batch(array)
    if batch is None:
        raise MotionError(f"holds an array of shape {array.shape}. {_advice(array)}")
    if len(batch) > MAX_MOTIONS:
        raise MotionError(f"holds {len(batch):,} motions, and the limit is {MAX_MOTIONS:,}.")
    require_frames(len(batch) * batch.shape[1])
    lengths = arrays.get("lengths", np.full(len(batch), batch.shape[1])).reshape(-1)
    if len(lengths) != len(batch) or not (lengths >= 1).all():
        raise MotionError(f"its 'lengths' do not fit its {len(batch)} motions.")
    for motion, length in zip(batch, lengths, strict=True):
        yield _recording(motion[: int(min(float(length), len(motion)))], fps, joint_map, layout)


def positions_from_vectors(vectors: np.ndarray) -> np.ndarray:
    """Decode HumanML3D's (frames, 12 * joints - 1) representation into (frames, joints, 3)."""
    count = _VECTOR_JOINTS[vectors.shape[1]]
    vectors = vectors[:, : 3 * count + 1].astype(float)
    yaw = -2 * (np.cumsum(vectors[:, 0]) - vectors[:, 0])  # column 0 is half of the next turn
    steps = np.zeros((len(vectors), 1, 3))
    steps[1:, 0, [0, 2]] = vectors[:-1, 1:3]
    local = np.zeros((len(vectors), count, 3))
    local[:, 0, 1] = vectors[:, 3]
    local[:, 1:] = vectors[:, 4:].reshape(-1, count - 1, 3)
    return turned(local, yaw) + np.cumsum(turned(steps, yaw), axis=0)


def _holds_rotations(arrays: dict[str, np.ndarray]) -> bool:
    keys = smpl.rotation_keys(arrays)
    if not keys or any(_as_batch(arrays[key]) is not None for key in arrays.keys() & _MOTION_KEYS):
        return False
    # People call joint positions 'poses' too. Unlike rotations, those keep their bones' lengths.
    batch = _as_batch(arrays[keys[-1]])
    if len(keys) > 1 or batch is None:
        return True
    if batch.ndim == 4 and batch.shape[2] in SMPL.counts and batch.shape[3] == 3:
        return not is_person(tracked_joints(batch[0, :1000], SMPL))
    # Matrices look like a batch of three joints, and 24 quaternions like 32 positions.
    return batch.shape[2] == 3 or arrays[keys[-1]].shape[1:] == (96,)


def _motion_key(arrays: dict[str, np.ndarray], joint_map: JointMap) -> str:
    batches = {k: batch for k, array in arrays.items() if (batch := _as_batch(array)) is not None}
    named = [key for key in _MOTION_KEYS if key in arrays]
    fitting = [key for key in named if key in batches][:1] or list(batches) or named[:1]
    if len(fitting) > 1:  # velocities and rotations have the shape of positions
        fitting = [key for key in fitting if _is_a_body(batches[key][0], joint_map)] or fitting
    if len(fitting) == 1:
        return fitting[0]
    found = ", ".join(f"'{key[:30]}' {array.shape}" for key, array in [*arrays.items()][:8])
    if fitting:
        raise MotionError(f"holds several arrays ({found}). Name the motion's 'joints'.")
    raise MotionError(f"holds {found or 'no array of numbers'}. {_ACCEPTED}")


def _is_a_body(motion: np.ndarray, joint_map: JointMap) -> bool:
    if motion.ndim == 2:
        return False
    layouts = [layout for layout in LAYOUTS if motion.shape[1] in layout.counts]
    with suppress(MotionError):
        layouts.append(choose_layout(motion.shape[1], None, joint_map))
    sample = motion[:: 1 + len(motion) // 200]
    return any(is_person(tracked_joints(sample, layout)) for layout in layouts)


def _as_batch(array: np.ndarray) -> np.ndarray | None:
    """The array as (motions, frames, joints, 3 or 4) or (motions, frames, vector), if it is one."""
    if array.size == 0 or not 2 <= array.ndim <= 4:
        return None
    if array.ndim > 2:
        batch = array if array.ndim == 4 else array[None]
        if batch.shape[2] == 3 and batch.shape[1] in COUNTS and batch.shape[3] != 3:
            return batch.transpose(0, 3, 1, 2)  # motion diffusion keeps time last
        if batch.shape[3] == 3 and batch.shape[2] <= MAX_JOINTS:
            return batch
        if batch.shape[3] == 4 and batch.shape[2] in (
            17,
            20,
            25,
            32,
            33,
            133,
        ):  # a tracker's confidence
            return batch
    if array.ndim < 4:
        batch = array if array.ndim == 3 else array[None]
        if batch.shape[2] in _VECTOR_JOINTS:
            return batch
        if batch.shape[2] in _FLAT_WIDTHS:
            return batch.reshape(*batch.shape[:2], -1, 3)
    return None


def _advice(array: np.ndarray) -> str:
    if array.ndim == 2 and array.shape[1] in _SMPL_WIDTHS:
        return (
            "That could be SMPL's rotations or its joint positions. Save rotations as 'poses' in "
            f"an .npz, with 'trans', or reshape positions to (frames, {array.shape[1] // 3}, 3)."
        )
    if array.ndim == 3 and array.shape[2] == 2:
        return "Those are 2D keypoints, and 3D positions are needed."
    return _ACCEPTED


def _recording(
    motion: np.ndarray, fps: float | None, joint_map: JointMap, layout_name: str | None
) -> Recording:
    is_vectors = motion.ndim == 2
    if is_vectors:
        if np.median(motion[:, -4:].min(axis=1)) < -0.5 or motion[:, -4:].min() < -1:
            raise MotionError(
                "its vectors look standardised: foot contacts are far below 0. "
                "Multiply them by the data set's Std.npy and add its Mean.npy."
            )
        motion = positions_from_vectors(motion)
    layout = choose_layout(motion.shape[1], layout_name, joint_map)
    joints = tracked_joints(motion, layout)
    size = np.fmax.reduce(np.ptp(joints[:100], axis=1), axis=None)
    is_unit = ~(np.abs(joints - 0.5) > 0.6).any(axis=(0, 1))  # whether x, y and z are in 0 to 1
    is_in_picture = size > 20 or (layout.name == "coco" and is_unit.all())
    if is_in_picture and is_unit[2] and np.ptp(joints[..., 2]):
        raise MotionError("holds 2D keypoints with their confidence, and 3D positions are needed.")
    # HumanML3D puts the lowest point at exactly y = 0, which tells up even of a person lying down.
    is_seen = motion[..., :3].any(axis=-1)
    is_on_floor = abs(motion[..., 1].min(where=is_seen, initial=100)) < 1e-5 * size
    up = "y" if is_vectors or is_on_floor else None
    return Recording(
        joints,
        fps,
        layout.fps,
        up=up,
        likely_up=layout.up,
        is_vetted=joint_map.joints.keys() >= set(TRACKED[1:]),
        is_left_handed=layout.is_left_handed,
        choice=f"took its {motion.shape[1]} joints in the order of {layout.title}",
    )
