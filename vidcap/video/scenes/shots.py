"""Where one shot ends and the next begins, from one pass over a video's frames."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from scenedetect import FrameTimecode
from scenedetect.detectors import AdaptiveDetector

from vidcap.runtime.terminal import progress
from vidcap.video.read.frames import every_frame, probe
from vidcap.video.read.picture import Picture
from vidcap.video.scenes.transitions import RATE, THUMBNAIL, find_transitions

_SHORT_SIDE = 72
_FLASH_SECONDS = 0.5
_SAME_SHOT = 20  # mean difference, in levels of 255, between the two sides of a flash
_SAME_PICTURE = 1
_REPEAT_SECONDS = 0.2

Timed = tuple[float, Picture]


@dataclass(frozen=True)
class Scan:
    """What one pass over a video found. Times are in seconds."""

    duration: float
    cuts: list[float]  # the sudden changes
    boundaries: list[float]  # those, and the middle of each fade, dissolve and wipe
    thumbnails: NDArray[np.uint8]  # (T, height, width, 3): what is on screen, RATE times a second


def scan(path: Path) -> Scan:
    """Decode every frame. Only the thumbnails are kept, which take 33 MB an hour."""
    duration = probe(path).duration
    width, height = THUMBNAIL
    thumbnails = np.zeros((int(duration * RATE) + 1, height, width, 3), np.uint8)
    cuts = _find_cuts(_without_repeats(_sampled_into(thumbnails, _frames(path))))
    return Scan(duration, cuts, sorted(cuts + find_transitions(thumbnails, cuts)), thumbnails)


def _sampled_into(thumbnails: NDArray[np.uint8], frames: Iterable[Timed]) -> Iterator[Timed]:
    """Pass the frames on, and fill each thumbnail with the picture that is on screen by then."""
    filled, shown = 0, None
    for second, picture in frames:
        due = int(np.ceil(second * RATE - 1e-6))
        if due > filled:
            thumbnails[filled:due] = _shrunk(picture if shown is None else shown)
            filled = due
        shown = picture
        yield second, picture
    if shown is not None:
        thumbnails[filled:] = _shrunk(shown)


def _shrunk(picture: Picture) -> np.ndarray:
    return cv2.resize(picture, THUMBNAIL, interpolation=cv2.INTER_AREA)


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
    return float(np.abs(picture.astype(np.int16) - other).mean())
