"""Making sense of arrays: joint positions, HumanML3D's and KIT-ML's vectors, and batches."""

import numpy as np

from vidcap.media.motion.recording import MAX_JOINTS, MAX_MOTIONS, MotionError, Recording
from vidcap.media.motion.rigs import LAYOUTS, JointMap, find_by_layout
from vidcap.media.motion.skeleton import turned

_VECTOR_JOINTS = {263: 22, 251: 21}
_FLAT_JOINTS = {3 * joints: joints for joints in (22, 21)}
_KIT_JOINTS, _KIT_FPS, _HUMANML3D_FPS = 21, 12.5, 20.0
_MOTION_KEYS = ("", "motion", "joints", "positions", "joint_positions", "keypoints3d")
_FPS_KEYS = ("fps", "frame_rate", "framerate", "mocap_framerate", "mocap_frame_rate")
_ACCEPTED = (
    "Accepted are joint positions (frames, joints, 3), HumanML3D or KIT-ML vectors "
    "(frames, 263 or 251), and batches of either."
)


def recordings(arrays: dict[str, np.ndarray], joint_map: JointMap) -> list[Recording]:
    """The motions among a file's arrays."""
    array = arrays[_motion_key(arrays)]
    batch = _as_batch(array)
    if batch is None:
        raise MotionError(f"holds an array of shape {array.shape}. {_ACCEPTED}")
    if len(batch) > MAX_MOTIONS:
        raise MotionError(f"holds {len(batch):,} motions, and the limit is {MAX_MOTIONS:,}.")
    lengths = arrays.get("lengths", np.full(len(batch), batch.shape[1])).reshape(-1)
    if len(lengths) != len(batch) or not (lengths >= 1).all():
        raise MotionError(f"its 'lengths' do not fit its {len(batch)} motions.")
    rates = [arrays[key] for key in _FPS_KEYS if key in arrays and arrays[key].size == 1]
    fps = float(rates[0].item()) if rates else None
    return [
        _recording(motion[: int(min(float(length), len(motion)))].astype(float), fps, joint_map)
        for motion, length in zip(batch, lengths, strict=True)
    ]


def positions_from_vectors(vectors: np.ndarray) -> np.ndarray:
    """Decode HumanML3D's (frames, 12 * joints - 1) representation into (frames, joints, 3)."""
    count = _VECTOR_JOINTS[vectors.shape[1]]
    yaw = -2 * (np.cumsum(vectors[:, 0]) - vectors[:, 0])  # column 0 is half of the next turn
    steps = np.zeros((len(vectors), 1, 3))
    steps[1:, 0, [0, 2]] = vectors[:-1, 1:3]
    local = np.zeros((len(vectors), count, 3))
    local[:, 0, 1] = vectors[:, 3]
    local[:, 1:] = vectors[:, 4 : 3 * count + 1].reshape(-1, count - 1, 3)
    return turned(local, yaw) + np.cumsum(turned(steps, yaw), axis=0)


def _motion_key(arrays: dict[str, np.ndarray]) -> str:
    named = [key for key in _MOTION_KEYS if key in arrays]
    fitting = named[:1] or [key for key, array in arrays.items() if _as_batch(array) is not None]
    if len(fitting) == 1:
        return fitting[0]
    found = ", ".join(f"'{key[:30]}' {array.shape}" for key, array in [*arrays.items()][:8])
    if fitting:
        raise MotionError(f"holds several arrays ({found}). Name the motion's 'joints'.")
    if "poses" in arrays:
        raise MotionError(
            f"holds a body model's rotations ({found}). Run that model, and save its joint "
            "positions as (frames, 22, 3)."
        )
    raise MotionError(f"holds {found or 'no array of numbers'}. {_ACCEPTED}")


def _as_batch(array: np.ndarray) -> np.ndarray | None:
    """The array as (motions, frames, joints, 3) or (motions, frames, vector), if it is either."""
    if array.size == 0 or not 2 <= array.ndim <= 4:
        return None
    if array.ndim > 2:
        batch = array if array.ndim == 4 else array[None]
        if batch.shape[2] == 3 and batch.shape[1] in LAYOUTS:
            return batch.transpose(0, 3, 1, 2)  # motion diffusion keeps time last
        if batch.shape[3] == 3 and batch.shape[2] <= MAX_JOINTS:
            return batch
    if array.ndim < 4:
        batch = array if array.ndim == 3 else array[None]
        if batch.shape[2] in _VECTOR_JOINTS:
            return batch
        if batch.shape[2] in _FLAT_JOINTS:
            return batch.reshape(*batch.shape[:2], -1, 3)
    return None


def _recording(motion: np.ndarray, fps: float | None, joint_map: JointMap) -> Recording:
    is_vectors = motion.ndim == 2
    if is_vectors:
        if np.median(motion[:, -4:].min(axis=1)) < -0.5 or motion[:, -4:].min() < -1:
            raise MotionError(
                "its vectors look standardised: foot contacts are far below 0. "
                "Multiply them by the data set's Std.npy and add its Mean.npy."
            )
        motion = positions_from_vectors(motion)
    # HumanML3D puts the lowest point at exactly y = 0, which tells up even of a person lying down.
    is_on_floor = abs(motion[..., 1].min()) < 1e-5 * np.ptp(motion[0])
    return Recording(
        motion[:, find_by_layout(motion.shape[1], joint_map)],
        fps,
        _KIT_FPS if motion.shape[1] == _KIT_JOINTS else _HUMANML3D_FPS,
        "y" if is_vectors or is_on_floor else None,
    )
