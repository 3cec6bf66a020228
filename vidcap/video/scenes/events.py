"""A video as a row of events: its shots, and the changes within the long ones."""

import math
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from vidcap.results import Span
from vidcap.video.scenes.changes import find_changes
from vidcap.video.scenes.shots import scan
from vidcap.video.scenes.transitions import RATE

SHORTEST_SHOT_SECONDS = 1.0  # a subtitle that is shown for less cannot be read

_BLANK_SPREAD = 4  # levels of 255 between a thumbnail's pixels
_BLANK_SHARE = 0.6  # of a stretch's thumbnails


def find_events(path: Path) -> list[Span]:
    """Spans that cover the video without gaps."""
    seen = scan(path)

    def thumbnails(start: float, end: float) -> NDArray[np.uint8]:
        return seen.thumbnails[math.ceil(start * RATE) : math.ceil(end * RATE)]

    starts = []
    for start, end in shots_between(seen.boundaries, seen.duration):
        starts += [start, *(start + second for second in find_changes(thumbnails(start, end)))]
    spans = pairwise([*starts, seen.duration])
    # A black or white screen is no event, so those on either side of it meet in its middle.
    shown = [span for span in spans if not _is_blank(thumbnails(*span))]
    edges = [(before[1] + after[0]) / 2 for before, after in pairwise(shown)]
    return list(pairwise([0.0, *edges, seen.duration]))


def shots_between(boundaries: Sequence[float], duration: float) -> list[Span]:
    """A shot that is too short joins the next, or at the end the last."""
    edges = [0.0]
    for boundary in boundaries:
        if min(boundary - edges[-1], duration - boundary) >= SHORTEST_SHOT_SECONDS:
            edges.append(boundary)
    return list(pairwise([*edges, duration]))


def _is_blank(thumbnails: NDArray[np.uint8]) -> bool:
    is_flat = np.ptp(thumbnails, axis=(1, 2)).max(axis=1) <= _BLANK_SPREAD
    is_grey = np.ptp(thumbnails[:, 0, 0], axis=1) <= _BLANK_SPREAD
    return bool((is_flat & is_grey).sum() > _BLANK_SHARE * len(thumbnails))
