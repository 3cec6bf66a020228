"""A video as a row of events: its shots, and the changes within the long ones."""

import math
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from vidcap.results import Span
from vidcap.video.scenes.changes import find_changes
from vidcap.video.scenes.shots import Scan, scan
from vidcap.video.scenes.transitions import RATE

SHORTEST_SHOT_SECONDS = 1.0  # a subtitle that is shown for less cannot be read

_BLANK_SHARE = 0.6  # of a stretch
Kind = Literal["shot", "transition", "blank", "undecoded"]
_KINDS: tuple[Kind, ...] = ("shot", "transition", "blank", "undecoded")


class Piece(NamedTuple):
    """`start` is the time of its first frame, and `end` that of the first frame after it."""

    start: float
    end: float
    kind: Kind


def find_events(path: Path) -> list[Span]:
    """Spans that cover the video without gaps."""
    return events_in(scan(path))


def events_in(seen: Scan) -> list[Span]:
    starts = []
    for shot in shots_between([boundary.middle for boundary in seen.boundaries], seen.duration):
        starts += [shot[0], *_changes(seen, *shot)]
    spans = pairwise([*starts, seen.duration])
    # A black or white screen is no event, so those on either side of it meet in its middle.
    shown = [span for span in spans if not _is_blank(seen, *span)]
    edges = [(before[1] + after[0]) / 2 for before, after in pairwise(shown)]
    return list(pairwise([0.0, *edges, seen.duration]))


def find_pieces(path: Path) -> list[Piece]:
    """Every frame, in a shot or event however short, a transition, a blank or a lost stretch."""
    seen = scan(path)
    seconds = np.append(seen.times, seen.duration)

    def frame(second: float) -> int:
        return min(int(np.searchsorted(seconds, second - 1e-6)), len(seen.times))

    kinds = np.zeros(len(seen.times), np.uint8)  # places in `_KINDS`
    for boundary in seen.boundaries:
        kinds[frame(boundary.start) : frame(boundary.end)] = _KINDS.index("transition")
    kinds[seen.is_blank] = _KINDS.index("blank")
    for start, end in seen.undecoded:
        kinds[frame(start) : frame(end)] = _KINDS.index("undecoded")
    cuts = [
        frame(boundary.middle) for boundary in seen.boundaries if boundary.start == boundary.end
    ]
    edges = sorted({0, *cuts, *(np.flatnonzero(np.diff(kinds)) + 1).tolist(), len(kinds)})
    pieces = []
    for first, after in pairwise(edges):
        kind = _KINDS[kinds[first]]
        events = _changes(seen, seconds[first], seconds[after]) if kind == "shot" else []
        own = seconds[sorted({first, *map(frame, events), after})].tolist()
        pieces += [Piece(start, end, kind) for start, end in pairwise(own)]
    return pieces


def shots_between(boundaries: Sequence[float], duration: float) -> list[Span]:
    """A shot that is too short joins the next, or at the end the last."""
    edges = [0.0]
    for boundary in boundaries:
        if min(boundary - edges[-1], duration - boundary) >= SHORTEST_SHOT_SECONDS:
            edges.append(boundary)
    return list(pairwise([*edges, duration]))


def _changes(seen: Scan, start: float, end: float) -> list[float]:
    """The events within a shot. A slide that fills up has none."""
    seconds = [start + second for second in find_changes(_thumbnails(seen, start, end))]
    return [second for second in seconds if not seen.is_one_screen(second)]


def _is_blank(seen: Scan, start: float, end: float) -> bool:
    first, after = np.searchsorted(seen.times, [start - 1e-6, end - 1e-6])
    lengths = np.diff([*seen.times[first:after], end])
    return bool(lengths @ seen.is_blank[first:after] > _BLANK_SHARE * (end - start))


def _thumbnails(seen: Scan, start: float, end: float) -> NDArray[np.uint8]:
    return seen.thumbnails[math.ceil(start * RATE) : math.ceil(end * RATE)]
