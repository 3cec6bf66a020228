"""Rotations as quaternions (..., 4) in the order x, y, z, w, and as matrices (..., 3, 3)."""

import numpy as np


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)


def quaternion_to_matrix(quaternions: np.ndarray) -> np.ndarray:
    x, y, z, w = np.moveaxis(unit(quaternions), -1, 0)
    rows = [
        [1 - 2 * (y * y + z * z), 2 * (x * y - z * w), 2 * (x * z + y * w)],
        [2 * (x * y + z * w), 1 - 2 * (x * x + z * z), 2 * (y * z - x * w)],
        [2 * (x * z - y * w), 2 * (y * z + x * w), 1 - 2 * (x * x + y * y)],
    ]
    return np.moveaxis(np.array(rows), (0, 1), (-2, -1))


def axis_angle_to_matrix(vectors: np.ndarray) -> np.ndarray:
    half = np.linalg.norm(vectors, axis=-1, keepdims=True) / 2
    return quaternion_to_matrix(np.concatenate([unit(vectors) * np.sin(half), np.cos(half)], -1))


def matrix_to_zxy_degrees(matrices: np.ndarray) -> np.ndarray:
    """The angles (..., 3) about Z, X and Y for which Rz Rx Ry gives each matrix."""
    m = np.moveaxis(matrices, (-2, -1), (0, 1))
    y = np.arctan2(-m[2, 0], m[2, 2])
    x = np.arctan2(m[2, 1], np.hypot(m[2, 0], m[2, 2]))
    # Taking z from what is left once y is undone stays exact at gimbal lock.
    cos, sin = np.cos(y), np.sin(y)
    z = np.arctan2(m[1, 0] * cos + m[1, 2] * sin, m[0, 0] * cos + m[0, 2] * sin)
    return np.degrees(np.stack([z, x, y], axis=-1))


def nearest_rotation(matrices: np.ndarray) -> np.ndarray:
    """Each matrix without its scale, shear or reflection."""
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
    start, end = unit(start), unit(end)
    cosine = (start * end).sum(axis=-1, keepdims=True)
    angle = np.maximum(np.arccos(np.minimum(np.abs(cosine), 1)), 1e-6)
    end = np.where(cosine < 0, -end, end)
    return (np.sin((1 - share) * angle) * start + np.sin(share * angle) * end) / np.sin(angle)
