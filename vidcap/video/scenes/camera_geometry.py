"""What two frames show of the camera: the background's motion, a subject's, and parallax.

Pictures are grey, and points are (N, 2), in pixels. The distances in a `Step` are in frame sizes:
the geometric mean of width and height.
"""

from typing import NamedTuple

import cv2
import numpy as np

CELLS = 8  # each way, of the field of motion

_GRID, _CORNERS_PER_CELL, _FEWEST_CORNERS = 6, 5, 6
_TRACK_PIXELS = 0.5  # how far a corner may be off and still count
_NOISE_LEVELS = 2  # of 255
_BLACK_LEVELS = 16
_LEAST_WIDTH = 0.7
_LEAST_SPREAD = 0.2  # the share of the frame over which the corners of a camera move must lie
_LEAST_SUBJECT = 0.01  # of the frame
_SUBJECT_REACH = 0.75  # from the centre to the edge
_WIDEST_SUBJECT = 3.5  # its width over its height
_SMALLEST_SIDE = 32  # that dense flow works on


class Step(NamedTuple):
    """The picture's motion from one frame to the next. What is not known is NaN."""

    background: np.ndarray  # (3,): shift x, shift y, and how far growth moved the edges
    subject: np.ndarray  # (2,): how far the main subject went against the background, or zeros
    field: np.ndarray  # (CELLS * CELLS, 2): how far each cell went against the background
    motion: float  # how far the average pixel went


def measure_step(before: np.ndarray, after: np.ndarray) -> Step:
    lit = _lit_part(before, after)
    before, after = before[lit].copy(), after[lit].copy()
    old, new = _matches(before, after)
    matrix = _background(before, after, old, new)
    flow, size = _dense_flow(before, after), np.sqrt(before.size)
    subject = np.zeros(2) if matrix is None else _subject(before, after, flow, matrix) / size
    motion = float(cv2.magnitude(*cv2.split(flow)).mean() / size)
    centre = np.array(before.shape[::-1]) / 2
    background, field = np.full(3, np.nan), np.full((CELLS**2, 2), np.nan, np.float16)
    if matrix is not None:
        shift = matrix @ (*centre, 1) - centre
        background[:] = *shift / size, np.log(np.hypot(*matrix[:, 0])) / 2
    else:  # a camera that travels fast leaves no group of corners that move as one
        matrix = np.column_stack([np.eye(2), np.median(new - old, axis=0) if len(old) else (0, 0)])
    cells = (old * CELLS // before.shape[::-1] @ (1, CELLS)).astype(int)
    apart = (new - old @ matrix[:, :2].T - matrix[:, 2]) / size
    for cell in np.unique(cells):
        field[cell] = apart[cells == cell].mean(axis=0)
    return Step(background, subject, field, motion)


def _lit_part(before: np.ndarray, after: np.ndarray) -> tuple[slice, ...]:
    """All but black bars, which are as wide on one side as on the other, and in both pictures."""
    kept = []
    for axis in (1, 0):
        lit = [picture.max(axis=axis) > _BLACK_LEVELS for picture in (before, after)]
        bars = [int(line[::way].argmax()) for line in lit for way in (1, -1)]
        bar = max(bars) + 1 if min(bars) and max(bars) - min(bars) <= 1 else 0
        kept.append(slice(bar, len(lit[0]) - bar) if bar < 0.4 * len(lit[0]) else slice(None))
    return tuple(kept)


def _matches(before: np.ndarray, after: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Corners in both pictures: those that are found again when tracked backwards.

    They are drawn evenly from a grid, so that a detailed subject cannot outvote a plain background.
    """
    corners = cv2.goodFeaturesToTrack(before, 0, qualityLevel=0.001, minDistance=6)
    if corners is None:
        return np.empty((0, 2)), np.empty((0, 2))
    corners = corners.reshape(-1, 2)  # the strongest first
    cells = (corners * _GRID // before.shape[::-1]) @ (1, _GRID)
    old = np.concatenate([corners[cells == cell][:_CORNERS_PER_CELL] for cell in np.unique(cells)])
    new, found, _ = cv2.calcOpticalFlowPyrLK(before, after, old, None, winSize=(15, 15))
    back, _, _ = cv2.calcOpticalFlowPyrLK(after, before, new, None, winSize=(15, 15))
    kept = (found.ravel() > 0) & (np.linalg.norm(back - old, axis=1) < _TRACK_PIXELS)
    return old[kept], new[kept]


def _background(
    before: np.ndarray, after: np.ndarray, old: np.ndarray, new: np.ndarray
) -> np.ndarray | None:
    """The shift, turn and growth that the widest group of corners shares, as a (2, 3) matrix."""
    motions: list[tuple[float, bool, np.ndarray]] = []  # a subject's and the background's
    while len(motions) < 2 and len(old) >= _FEWEST_CORNERS:
        matrix, inliers = cv2.estimateAffinePartial2D(old, new, ransacReprojThreshold=_TRACK_PIXELS)
        if matrix is None or (agree := inliers.ravel() > 0).sum() < _FEWEST_CORNERS:
            break
        spread = cv2.contourArea(cv2.convexHull(old[agree])) / before.size
        # Under a plain sky, the background's corners lie in a strip from side to side.
        is_wide = spread > _LEAST_SPREAD or np.ptp(old[agree, 0]) > _LEAST_WIDTH * before.shape[1]
        motions.append((spread * agree.sum() ** 0.5, is_wide, matrix))
        old, new = old[~agree], new[~agree]
    if motions:
        _, is_wide, matrix = max(motions, key=lambda motion: motion[0])
        # Against a blank wall, the only corners are those of whoever walks past it.
        if is_wide:
            return matrix
    is_still = np.median(cv2.absdiff(before, after)) <= _NOISE_LEVELS
    return np.eye(2, 3) if is_still and before.std() > _NOISE_LEVELS else None


def _dense_flow(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """(height, width, 2): where each pixel went. A small subject has too few corners."""
    if min(before.shape) < _SMALLEST_SIDE:
        return np.zeros((*before.shape, 2), np.float32)
    finder = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
    finder.setFinestScale(1)
    return finder.calc(before, after, None)  # type: ignore[call-overload]


def _subject(
    before: np.ndarray, after: np.ndarray, flow: np.ndarray, matrix: np.ndarray
) -> np.ndarray:
    """The motion of the main patch that its own flow explains, and the background's does not."""
    height, width = before.shape
    pixels = np.dstack(np.meshgrid(np.arange(width, dtype="f4"), np.arange(height, dtype="f4")))
    carried = cv2.transform(pixels, matrix)

    def error(places: np.ndarray) -> np.ndarray:
        seen = cv2.remap(after, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        return cv2.blur(cv2.absdiff(before, seen).astype("f4"), (7, 7))

    own = pixels + flow - carried
    is_apart = cv2.magnitude(*cv2.split(own)) > _TRACK_PIXELS
    moves = is_apart & (error(carried) > 1.5 * (error(pixels + flow) + 1))
    _, labels, boxes, centres = cv2.connectedComponentsWithStats(moves.astype(np.uint8))
    areas = boxes[1:, cv2.CC_STAT_AREA] / before.size
    # Logos, and the nearest and farthest parts of the scenery, lie along the frame's edges.
    off_centre = np.abs(2 * centres[1:] / (width, height) - 1) / _SUBJECT_REACH
    weights = areas * np.maximum(1 - off_centre**2, 0).prod(axis=1)
    # A line of text, or a band of scenery at one depth, is far wider than any subject.
    weights[boxes[1:, cv2.CC_STAT_WIDTH] > _WIDEST_SUBJECT * boxes[1:, cv2.CC_STAT_HEIGHT]] = 0
    if not weights.any() or areas[main := weights.argmax()] < _LEAST_SUBJECT:
        return np.zeros(2)
    return np.median(own[labels == main + 1], axis=0)
