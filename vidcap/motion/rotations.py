"""SciPy's rotations for arrays of any shape: quaternions (..., 4) as x, y, z, w, and matrices.

SciPy is imported where it is used, as that takes longer than captioning a take of BVH or NumPy.
"""

import warnings
from typing import Any

import numpy as np


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)


def rotation() -> Any:
    from scipy.spatial.transform import Rotation

    return Rotation


def quaternion_to_matrix(quaternions: np.ndarray) -> np.ndarray:
    """One that is lost gives NaN, and one of no length gives no turn."""
    flat = quaternions.reshape(-1, 4)
    lengths = np.linalg.norm(flat, axis=-1, keepdims=True)
    usable = np.where((lengths > 0) & np.isfinite(lengths), flat, [0.0, 0, 0, 1])
    matrices = rotation().from_quat(usable).as_matrix()
    matrices[~np.isfinite(lengths[:, 0])] = np.nan
    return matrices.reshape(*quaternions.shape[:-1], 3, 3)


def axis_angle_to_matrix(vectors: np.ndarray) -> np.ndarray:
    return rotation().from_rotvec(vectors.reshape(-1, 3)).as_matrix().reshape(*vectors.shape, 3)


def matrix_to_zxy_degrees(matrices: np.ndarray) -> np.ndarray:
    """The angles (..., 3) about Z, X and Y for which Rz Rx Ry gives each matrix."""
    with warnings.catch_warnings(action="ignore"):  # at gimbal lock, any of the answers will do
        angles = rotation().from_matrix(matrices.reshape(-1, 3, 3)).as_euler("ZXY", degrees=True)
    return angles.reshape(matrices.shape[:-1])


def nearest_rotation(matrices: np.ndarray) -> np.ndarray:
    """Each matrix without its scale, shear or reflection. SciPy refuses a reflection."""
    left, _, right = np.linalg.svd(matrices)
    left[..., 2] *= np.linalg.det(left @ right)[..., None]
    return left @ right


def swing(start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """The matrices of the shortest turns from the directions `start` to the directions `end`."""
    start, end = unit(start), unit(end)
    cosine = (start * end).sum(axis=-1, keepdims=True)
    any_axis = np.cross(start, np.roll(start, 1, axis=-1) * [1, -1, 2])
    axis = np.where(cosine < 1e-12 - 1, any_axis, np.cross(start, end))
    return quaternion_to_matrix(np.concatenate([axis, 1 + cosine], axis=-1))


def slerp(start: np.ndarray, end: np.ndarray, share: np.ndarray) -> np.ndarray:
    """The quaternions at `share` (frames, 1) of the shorter arc from `start` to `end`."""
    first, last = map(rotation().from_quat, (start, end))
    return (first * rotation().from_rotvec(share * (first.inv() * last).as_rotvec())).as_quat()
