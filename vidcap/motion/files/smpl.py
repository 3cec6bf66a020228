"""SMPL's parameters, as AMASS and pose estimators save them, played on a skeleton of our own.

SMPL's rotations are relative to a T-pose that faces +Z with Y up, so any skeleton in that pose can
play them. No body model is needed, and the body's shape (`betas`) is ignored.
"""

import math

import numpy as np

from vidcap.motion.files.recording import MotionError, require_frames
from vidcap.motion.files.take import Take
from vidcap.motion.rotations import axis_angle_to_matrix

# name: (parent, offset in metres) of an average adult, in SMPL's order. Left is +X.
_BODY = {
    "pelvis": (None, (0, 0, 0)),
    "left_hip": (0, (0.07, -0.09, 0)),
    "right_hip": (0, (-0.07, -0.09, 0)),
    "spine1": (0, (0, 0.11, -0.03)),
    "left_knee": (1, (0.035, -0.38, 0)),
    "right_knee": (2, (-0.035, -0.38, 0)),
    "spine2": (3, (0, 0.135, 0)),
    "left_ankle": (4, (-0.015, -0.4, -0.04)),
    "right_ankle": (5, (0.015, -0.4, -0.04)),
    "spine3": (6, (0, 0.055, 0.025)),
    "left_foot": (7, (0.025, -0.055, 0.12)),
    "right_foot": (8, (-0.025, -0.055, 0.12)),
    "neck": (9, (0, 0.215, -0.04)),
    "left_collar": (9, (0.08, 0.12, -0.035)),
    "right_collar": (9, (-0.08, 0.12, -0.035)),
    "head": (12, (0, 0.065, 0.05)),
    "left_shoulder": (13, (0.095, 0.03, -0.01)),
    "right_shoulder": (14, (-0.095, 0.03, -0.01)),
    "left_elbow": (16, (0.26, -0.015, -0.025)),
    "right_elbow": (17, (-0.26, -0.015, -0.025)),
    "left_wrist": (18, (0.25, 0.01, 0)),
    "right_wrist": (19, (-0.25, 0.01, 0)),
}
# The keys of the root's rotation and the body's, or of one array with both.
_ROTATION_KEYS = (
    ("root_orient", "pose_body"),
    ("global_orient", "body_pose"),
    ("pose_world",),  # WHAM, whose "pose" is as the camera saw it
    ("poses",),
    ("smpl_poses",),
    ("fullpose",),
    ("pose",),
    ("thetas",),
)
_TRANSLATION_KEYS = (
    "trans_world",
    "trans",
    "transl",
    "smpl_trans",
    "root_trans",
    "root_translation",
    "Th",
)
_JOINT_COUNTS = 22, 24, 52, 55


class SmplTake(Take):
    def __init__(
        self, rotations: np.ndarray, translations: np.ndarray, fps: float | None, at: np.ndarray
    ) -> None:
        """`at` is the frame of each pose, as a tracker gives poses only where it sees someone."""
        self.names = [*_BODY]
        self.parents = [parent for parent, _ in _BODY.values()]
        self.frame_count, self.first_frame, self.fps = int(at[-1]) + 1, int(at[0]), fps
        frames = np.arange(self.frame_count)
        self.is_lost = ~np.isin(frames, at) & (frames > at[0])
        self._rows = np.maximum(np.searchsorted(at, frames, side="right") - 1, 0)
        self._rotations = rotations  # axis-angle (poses, 22, 3), or matrices (poses, 22, 3, 3)
        self._translations = translations

    def local(self, joint: int, frames: np.ndarray | None) -> np.ndarray:
        transform = np.tile(np.eye(4), (1 if frames is None else len(frames), 1, 1))
        transform[:, :3, 3] = _BODY[self.names[joint]][1]
        if frames is not None:
            rotation = self._rotations[self._rows[frames], joint].astype(float)
            transform[:, :3, :3] = (
                axis_angle_to_matrix(rotation) if rotation.ndim == 2 else rotation
            )
            if joint == 0:
                transform[:, :3, 3] = self._translations[self._rows[frames]]
        return transform


def rotation_keys(arrays: dict[str, np.ndarray]) -> tuple[str, ...]:
    """The arrays that hold SMPL's rotations, or none."""
    return next((keys for keys in _ROTATION_KEYS if all(key in arrays for key in keys)), ())


def read_smpl(arrays: dict[str, np.ndarray], fps: float | None) -> SmplTake:
    keys = rotation_keys(arrays)
    body = arrays[keys[-1]]
    if body.ndim > 2 and len(body) == 1 and body.shape[-1] != 3:  # a batch of one
        body = body[0]
    frames = len(body) if body.ndim > 1 else 1
    require_frames(frames)
    # Without the root, the body has one joint fewer.
    counts = [count - len(keys) + 1 for count in _JOINT_COUNTS]
    width = body.size // max(frames, 1)
    each = next((e for e in ((3,), (3, 3)) if width / math.prod(e) in counts), None)
    is_whole = each and all(arrays[key].size == frames * math.prod(each) for key in keys[:-1])
    if not (each and is_whole) or (body.ndim > 2 and body.shape[-1] not in (3, 9)):
        shapes = ", ".join(f"'{key}' {arrays[key].shape}" for key in keys)
        raise MotionError(
            f"holds {shapes}, which is not a SMPL body's rotations. Accepted is one motion of 22, "
            "24, 52 or 55 joints, as axis-angle vectors or 3 x 3 matrices."
        )
    parts = [arrays[key].reshape(frames, -1, *each)[:, : len(_BODY)] for key in keys]
    rotations = np.concatenate(parts, axis=1)
    if "Rh" in arrays and each == (3,):  # EasyMocap leaves the root's own rotation at zero
        rotations[:, 0] = _each_frame(arrays, "Rh", frames)
    key = next((key for key in _TRANSLATION_KEYS if key in arrays), None)
    translations = np.zeros((frames, 3)) if key is None else _each_frame(arrays, key, frames)
    scale = arrays["smpl_scaling"].flat[0] if np.size(arrays.get("smpl_scaling", ())) else 1.0
    take = SmplTake(rotations, translations / scale, fps, _frame_numbers(arrays, frames))
    if arrays.keys() & {"mocap_framerate", "mocap_frame_rate"}:  # AMASS
        take.up = "z"
    return take


def _frame_numbers(arrays: dict[str, np.ndarray], frames: int) -> np.ndarray:
    at = arrays.get("frame_ids", np.arange(frames)).reshape(-1).astype(float)
    if len(at) != frames or not (np.diff(np.round(at), prepend=-1) > 0).all():
        raise MotionError(f"its 'frame_ids' are not {frames} rising frame numbers.")
    require_frames(int(min(at[-1], 1e18)))
    return np.round(at).astype(int)


def _each_frame(arrays: dict[str, np.ndarray], key: str, frames: int) -> np.ndarray:
    if arrays[key].size != 3 * frames:
        raise MotionError(f"its '{key}' {arrays[key].shape} does not fit its {frames} frames.")
    return arrays[key].reshape(frames, 3)
