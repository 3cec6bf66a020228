"""Where one shot ends and the next begins, from one pass over a video's frames."""

import math
from array import array
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from scenedetect import FrameTimecode
from scenedetect.detectors import AdaptiveDetector

from vidcap.results import Span
from vidcap.runtime.terminal import progress
from vidcap.video.read.frames import every_frame, probe
from vidcap.video.read.picture import Picture
from vidcap.video.scenes import slides
from vidcap.video.scenes.transitions import RATE, THUMBNAIL, Boundary, find_transitions

_SHORT_SIDE = 144  # in which print still shows; cuts are looked for at half of that
_ONE_STEP = 0.5  # of all the change between two slides
_LOST_SECONDS = 1  # a shorter loss is a glitch, and the shot goes on
_NEAR = 0.3  # seconds
_BLANK_SPREAD = 12  # levels of 255
_FLASH_SECONDS = 0.5
_SAME_SHOT = 20  # mean difference, in levels of 255, between the two sides of a flash
_SAME_PICTURE = 1
_REPEAT_SECONDS = 0.2

Timed = tuple[float, Picture]


@dataclass(frozen=True)
class Scan:
    """What one pass over a video found. Times are in seconds."""

    duration: float
    times: NDArray[np.float64]  # of every frame
    is_blank: NDArray[np.bool_]  # for every frame: whether it is all black, white or grey
    cuts: list[float]  # as the cut detector alone finds them
    boundaries: list[Boundary]  # cuts, fades, dissolves, wipes and changes of slide, in order
    thumbnails: NDArray[np.uint8]  # (T, height, width, 3): what is on screen, RATE times a second
    is_one_screen: Callable[[float], bool]  # whether one slide or screen lasts through a second
    undecoded: list[Span]  # the stretches whose frames are lost


def scan(path: Path) -> Scan:
    """Decode every frame. Only the thumbnails are kept, which take 33 MB an hour."""
    duration = probe(path).duration
    width, height = THUMBNAIL
    thumbnails = np.zeros((int(duration * RATE) + 1, height, width, 3), np.uint8)
    watcher = slides.SlideWatcher()
    times, steps = array("d"), array("d")  # each frame's second, and how far it is from the last
    blanks = array("b")

    def halved() -> Iterator[Timed]:
        filled, shown, last = 0, None, None
        for second, picture in chain(_frames(path), [(len(thumbnails) / RATE, None)]):
            due = min(math.ceil(second * RATE - 1e-6), len(thumbnails))
            if shown and due > filled:  # what was on screen until now
                thumbnails[filled:due] = _resized(shown[1], THUMBNAIL)
                for place in range(filled, due):
                    if place % (RATE // slides.RATE) == 0:
                        watcher.see(*shown)
                filled = due
            if picture is not None:
                half = _resized(picture, [(side + 1) // 2 for side in picture.shape[1::-1]])
                times.append(second)
                steps.append(0 if last is None else _difference(last, half))
                blanks.append(_is_blank(half))
                shown, last = (second, picture), half
                yield second, half

    cuts = _find_cuts(_without_repeats(halved()))
    watcher.finish()
    seconds = np.array(times)
    changes = [_sharpened(change, seconds, np.array(steps)) for change in watcher.changes]
    others = [*(Boundary(cut, cut, cut) for cut in cuts), *find_transitions(thumbnails, cuts)]
    boundaries = _combined(changes, [b for b in others if not watcher.goes_on_through(b.middle)])
    is_blank = np.array(blanks, bool)
    lost = _frozen(seconds, duration) if probe(path).damaged else []
    return Scan(
        duration, seconds, is_blank, cuts, boundaries, thumbnails, watcher.goes_on_through, lost
    )


def _frozen(times: np.ndarray, duration: float) -> list[Span]:
    """For a frame that it cannot decode, the reader repeats the last one, with that one's time."""
    shown, counts = np.unique(times, return_counts=True)
    spans = zip([0.0, *shown], [*shown, duration], [2, *counts], strict=True)
    return [(float(a), float(b)) for a, b, n in spans if n > 1 and b - a >= _LOST_SECONDS]


def _sharpened(change: Boundary, times: np.ndarray, steps: np.ndarray) -> Boundary:
    """Slides are looked at four times a second. Where one frame made the change, that is a cut."""
    first, last = np.searchsorted(times, [change.start, change.end], side="right")
    if last > first and steps[first:last].max() > _ONE_STEP * steps[first:last].sum():
        return Boundary(*[float(times[first + steps[first:last].argmax()])] * 3)
    return change._replace(end=change.end + 1 / slides.RATE)


def _combined(changes: Sequence[Boundary], others: Sequence[Boundary]) -> list[Boundary]:
    """A change that two detectors found counts once. A slide that slides in is many cuts."""
    gradual = [change for change in changes if change.start < change.end]
    others = [b for b in others if not any(g.start < b.middle < g.end for g in gradual)]
    new = [
        change
        for change in changes
        if not any(b.start - _NEAR < change.middle < b.end + _NEAR for b in others)
    ]
    return sorted(others + new, key=lambda boundary: boundary.middle)


def _is_blank(picture: Picture) -> bool:
    return int(picture.max()) - int(picture.min()) <= _BLANK_SPREAD


def _resized(picture: Picture, size: Sequence[int]) -> np.ndarray:
    return cv2.resize(picture, size, interpolation=cv2.INTER_AREA)


def _find_cuts(frames: Iterable[Timed]) -> list[float]:
    cuts: list[float] = []
    interrupted: Picture | None = None  # the picture before the latest cut
    for second, before, after in _changes(frames):
        if (
            interrupted is not None
            and second - cuts[-1] <= _FLASH_SECONDS
            and _difference(interrupted, after) < _SAME_SHOT
        ):
            cuts.pop()  # the shot goes on: that was a flash
            interrupted = None
        else:
            cuts.append(second)
            interrupted = before
    return cuts


def _frames(path: Path) -> Iterator[Timed]:
    with progress("Finding shots", probe(path).frame_count, "frames") as advance:
        for number, frame in enumerate(every_frame(path, short_side=_SHORT_SIDE), 1):
            yield frame
            if number % 100 == 0:
                advance(100)


def _without_repeats(frames: Iterable[Timed]) -> Iterator[Timed]:
    """Footage saved above its own rate repeats frames, and each real step then looks like a cut."""
    kept: Timed | None = None
    for second, picture in frames:
        if (
            kept is None
            or second - kept[0] > _REPEAT_SECONDS
            or _difference(kept[1], picture) > _SAME_PICTURE
        ):
            kept = second, picture
            yield kept


def _changes(frames: Iterable[Timed]) -> Iterator[tuple[float, Picture, Picture]]:
    """Each sudden change: its second, and the pictures before and after it."""
    detector = AdaptiveDetector(min_scene_len=0)
    # The detector reports a cut this many frames late. It only counts frames: any rate will do.
    recent: deque[Timed] = deque(maxlen=detector.event_buffer_length + 2)
    for number, (second, picture) in enumerate(frames):
        recent.append((second, picture))
        if detector.process_frame(FrameTimecode(number, fps=25.0), picture[..., ::-1]):  # BGR
            yield recent[1][0], recent[0][1], recent[1][1]


def _difference(picture: Picture, other: Picture) -> float:
    return cv2.norm(picture, other, cv2.NORM_L1) / picture.size
