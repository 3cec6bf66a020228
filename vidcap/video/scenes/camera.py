"""The camera's move, from how the picture as a whole slides and grows between frames.

Corners are tracked from frame to frame and grouped by the shift and scale that they share. The
group that spreads widest is the background, and its motion is the camera's. Corners are drawn
evenly from a grid, so that a detailed subject cannot outvote a plain background.
"""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from vidcap.results import Span
from vidcap.runtime.terminal import progress
from vidcap.video.read.frames import every_frame, probe

STATIC, SHAKY = "static", "shaky"
# For each of shift x, shift y and scale: the move where the picture's value falls, and rises.
_MOVES = (("pan right", "pan left"), ("tilt down", "tilt up"), ("zoom out", "zoom in"))
_WORDS = {
    STATIC: "is static",
    SHAKY: "is shaky",
    "handheld": "is handheld",
    "forward": "moves forward",
    "backward": "moves backward",
    "follows": "follows the subject",
}

_RATE = 8  # frames a second
_SHORT_SIDE = 144
_GRID, _CORNERS_PER_CELL, _FEWEST_CORNERS = 6, 3, 6
_TRACK_PIXELS = 0.5  # how far a corner may be off and still count
_NOISE_LEVELS = 2  # of 255
_BLACK_LEVELS = 16
_LEAST_WIDTH = 0.7
_LEAST_SPREAD = 0.2  # the share of the frame over which the corners of a camera move must lie

# Distances are in frame sizes: the geometric mean of width and height.
_PIECE_SECONDS = 5
_LEAST_TRAVEL, _LEAST_DETOUR = 0.02, 0.1
_LEAST_SPEEDS = (0.012, 0.012, 0.004)  # a second; a hand drifts sideways, but does not zoom
_LEAST_SHAKE = 0.003
_TRAVEL_OVER_SHAKE = 8
_LEAST_MOVING_STEPS = 0.25


@dataclass(frozen=True)
class CameraTrack:
    """The picture's motion over a whole video, from which the move in any span can be named."""

    times: NDArray[np.float64]  # (T + 1,)
    steps: NDArray[np.float64]  # (T, 3): shift x, shift y and growth; NaN where tracking failed

    def move(self, span: Span | None = None) -> str:
        """The move that lasts longest. Rest counts half, since a pan often starts and ends so."""
        start, end = span or (0, np.inf)
        inside = (self.times[:-1] >= start) & (self.times[1:] < end)
        usable = np.flatnonzero(inside & np.isfinite(self.steps[:, 0]))
        lengths = np.diff(self.times)
        is_smooth = lengths[inside].sum() < 2 * inside.sum() / _RATE  # and not a slide show
        if is_smooth and len(usable) < inside.sum() / 3:  # too fast and blurred to be followed
            return SHAKY
        seconds: dict[str, float] = defaultdict(float)
        for run in np.split(usable, np.flatnonzero(np.diff(usable) > 1) + 1):  # cuts break runs
            pieces = max(round(lengths[run].sum() / _PIECE_SECONDS), 1)
            for piece in filter(len, np.array_split(run, pieces)):
                for leg in np.split(piece, _turn(self.steps[piece])):
                    length = lengths[leg].sum()
                    seconds[_name(self.steps[leg], length)] += length
        seconds[STATIC] /= 2
        return max([STATIC, *seconds], key=seconds.__getitem__)


def in_words(move: str | None) -> str:
    """The move as a sentence, such as "The camera pans left." Empty where it is not known."""
    if move is None:
        return ""
    verb, _, direction = move.partition(" ")
    return f"The camera {verb}s {direction}." if direction else f"The camera {_WORDS[move]}."


def track_camera(path: Path) -> CameraTrack:
    times: list[float] = []
    steps, previous = [], None
    with progress("Following the camera", round(probe(path).duration * _RATE), "frames") as advance:
        for second, picture in every_frame(path, short_side=_SHORT_SIDE, rate=_RATE):
            grey = cv2.GaussianBlur(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), (3, 3), 0)
            if previous is not None:
                steps.append(_step(previous, grey))
            previous = grey
            times.append(second)
            advance(1)
    return CameraTrack(np.array(times), np.array(steps).reshape(-1, 3))


def _turn(steps: NDArray[np.float64]) -> list[int]:
    """The step at which a move goes back the way that it came, if it does."""
    path = steps.cumsum(axis=0)
    there, back = np.abs(path), np.abs(path[-1] - path)
    detours = ((there + back - there[-1]) / 2).max(axis=1)
    return [int(detours.argmax()) + 1] if detours.max() > _LEAST_DETOUR else []


def _name(steps: NDArray[np.float64], seconds: float) -> str:
    travel = steps.sum(axis=0)
    axis = int(np.abs(travel).argmax())
    distance = abs(travel[axis])
    # Shake is motion that keeps changing. The median passes over a single jump or jolt.
    jerks = np.linalg.norm(np.diff(steps[:, :2], axis=0), axis=1)
    shake = np.median(jerks) / 2 if len(jerks) > 2 else 0
    # Text that scrolls by a line travels too, but all in one step.
    moving_steps = (steps[:, axis] / (travel[axis] or 1) > 0.25 / len(steps)).sum()
    if distance > max(
        _LEAST_TRAVEL, _LEAST_SPEEDS[axis] * seconds, _TRAVEL_OVER_SHAKE * shake
    ) and moving_steps > max(_LEAST_MOVING_STEPS * len(steps), 1):
        return _MOVES[axis][int(travel[axis] > 0)]
    return SHAKY if shake > _LEAST_SHAKE else STATIC


def _step(before: np.ndarray, after: np.ndarray) -> tuple[float, float, float]:
    """How the picture's centre moved, and how far its growth moved its edges."""
    before, after = _without_bars(before, after)
    centre = np.array(before.shape[::-1], np.float32) / 2
    old, new = (corners - centre for corners in _matches(before, after))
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
            x, y = matrix[:, 2] / np.sqrt(before.size)
            return x, y, np.log(np.hypot(*matrix[:, 0])) / 2
    is_still = np.median(cv2.absdiff(before, after)) <= _NOISE_LEVELS
    return (0, 0, 0) if is_still else (np.nan, np.nan, np.nan)


def _without_bars(before: np.ndarray, after: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Crop black bars, which are as wide on one side as on the other, and in both pictures."""
    kept = []
    for axis in (1, 0):
        lit = [picture.max(axis=axis) > _BLACK_LEVELS for picture in (before, after)]
        bars = [int(line[::way].argmax()) for line in lit for way in (1, -1)]
        bar = max(bars) + 1 if min(bars) and max(bars) - min(bars) <= 1 else 0
        kept.append(slice(bar, len(lit[0]) - bar) if bar < 0.4 * len(lit[0]) else slice(None))
    return before[tuple(kept)].copy(), after[tuple(kept)].copy()


def _matches(before: np.ndarray, after: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Corners (N, 2) in both pictures: those that are found again when tracked backwards."""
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
