"""Where one slide gives way to the next, which hardly changes a picture's colours.

A new slide takes print away. A pointer, a typed line and a point that appears take none, scrolling
only moves it, and a presenter's inset keeps to its corner. So each moment that holds still is
compared with one two seconds later, for strokes that are gone.
"""

from collections import deque
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from vidcap.video.read.picture import Picture
from vidcap.video.scenes.transitions import Boundary
from vidcap.video.shading import DRAWN, EDGE, ILLUSTRATED, PLAIN, shading

RATE = 4  # looks a second

_HOLD, _GAP = 3, 7  # looks for which a picture must hold still, and between two that are compared
_STROKE, _TRACE = 80, 16  # the slope of print, and the least that is left of it when it is dimmed
_SAME_WAY = 0.92  # the cosine between the slopes of one stroke
_MOST_MOVING = 0.35  # of the picture
_SUBTITLES = 0.8  # of the height
_LEAST_LOST, _MUCH_LOST = 0.003, 0.03  # of the picture: a word of a heading, and several lines
_LOST_SHARE = 0.2  # of the strokes
_IN_PHOTOS = 1.5  # times as much, since whoever leaves a room takes strokes along too
_INSET = (0.3, 0.45)  # the most of the width and the height that a presenter takes
_MOVED_SHARE = 0.75  # of lost strokes that are found higher or lower, where text has scrolled

Mask = NDArray[np.bool_]


@dataclass
class _Look:
    second: float
    picture: Picture

    @cached_property
    def grey(self) -> NDArray[np.uint8]:
        return np.asarray(cv2.cvtColor(self.picture, cv2.COLOR_RGB2GRAY))

    @cached_property
    def shading(self) -> float:
        return shading(self.picture)

    @cached_property
    def _slopes(self) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """How steep each pixel is, and (2, height, width) its direction where it has one."""
        slopes = np.array([cv2.Sobel(self.grey, cv2.CV_32F, x, 1 - x) for x in (0, 1)])
        steepness = cv2.magnitude(*slopes)
        return steepness, slopes * ((steepness > _TRACE) / (steepness + 1e-6))

    @cached_property
    def strokes(self) -> Mask:
        strokes = self._slopes[0] > _STROKE
        strokes[round(_SUBTITLES * len(strokes)) :] = False
        return strokes

    def kept_in(self, other: "_Look", strokes: Mask, shift: int = 0) -> Mask:
        """For each stroke, whether the other has it `shift` rows lower, in whatever colour."""
        rows, columns = np.nonzero(strokes)
        theirs = other._slopes[1][:, (rows + shift) % len(strokes), columns]
        return np.abs((self._slopes[1][:, rows, columns] * theirs).sum(axis=0)) > _SAME_WAY


class SlideWatcher:
    """Is shown a video `RATE` times a second, and holds three seconds of it."""

    def __init__(self) -> None:
        self.changes: list[Boundary] = []
        self._unbroken: list[bool] = []  # for each look, whether its slide is there after the gap
        self._looks: deque[_Look] = deque(maxlen=2 * _HOLD + _GAP)

    def see(self, second: float, picture: Picture) -> None:
        """`second` is when the picture appeared."""
        look = _Look(second, picture)
        self._looks.extend([look] * (1 if self._looks else _HOLD))
        if len(self._looks) == self._looks.maxlen:
            self._unbroken.append(self._compare([*self._looks]))

    def finish(self) -> None:
        for _ in range(_GAP + _HOLD if self._looks else 0):
            self.see(self._looks[-1].second, self._looks[-1].picture)

    def goes_on_through(self, second: float) -> bool:
        """Whether whatever happens at that second happens on one slide or screen."""
        last = max(int(second * RATE) - 1, 0)
        return any(self._unbroken[max(last - _GAP + 3, 0) : last + 1])

    def _compare(self, looks: list[_Look]) -> bool:
        old, new = looks[_HOLD - 1], looks[-_HOLD]
        before, after = _moving(looks[:_HOLD]), _moving(looks[-_HOLD:])
        between = looks[_HOLD - 1 : len(looks) - _HOLD + 1]
        for card, moving, other in ((old, before, new), (new, after, old)):
            if _is_card_beside_footage(card, moving, other):
                self._note(between, card.strokes)
                return False
        still = ~(before | after)
        if still.mean() < 1 - _MOST_MOVING or min(old.shading, new.shading) > ILLUSTRATED:
            return False
        strokes = old.strokes & still
        changed = (cv2.absdiff(old.grey, new.grey) > EDGE) & still
        lost = strokes & changed
        lost[lost] = ~old.kept_in(new, lost)
        is_plain = max(old.shading, new.shading) <= PLAIN
        enough = _LOST_SHARE * strokes.sum()
        enough = min(enough, _MUCH_LOST * lost.size) if is_plain else _IN_PHOTOS * enough
        if (
            lost.sum() >= max(enough, _LEAST_LOST * lost.size)
            and _is_spread(changed)
            and not _has_scrolled(old, new, lost)
        ):
            self._note(between, lost)
            return False
        # A quiet room is as still as a slide, and what comes into it is an event.
        is_drawn = min(old.shading, new.shading) <= 2 * DRAWN and is_plain
        return is_drawn and strokes.mean() >= _LEAST_LOST

    def _note(self, looks: list[_Look], where: Mask) -> None:
        """Time the change by how far those pixels have gone from their first look."""
        first = looks[0].grey[where].astype(np.int16)
        gone = np.array([np.abs(look.grey[where] - first).mean() for look in looks])
        start, middle, end = (int((gone > share * gone[-1]).argmax()) for share in (0.1, 0.5, 0.9))
        if not middle:
            return
        change = Boundary(looks[start - 1].second, looks[middle].second, looks[end].second)
        if not self.changes or change.start >= self.changes[-1].end + 1 / RATE:
            self.changes.append(change)


def _moving(looks: list[_Look]) -> Mask:
    greys = [look.grey for look in looks]
    spread = np.maximum.reduce(greys) - np.minimum.reduce(greys)
    return cv2.dilate(spread, np.ones((7, 7), np.uint8)) > EDGE


def _is_card_beside_footage(card: _Look, moving: Mask, other: _Look) -> bool:
    """A dark film and its titles have the same colours, too."""
    return (
        not moving.any()
        and card.shading <= DRAWN
        and other.shading > PLAIN
        and card.strokes.mean() >= _LEAST_LOST
        and card.kept_in(other, card.strokes).mean() < 0.4
    )


def _is_spread(changed: Mask) -> bool:
    rows, columns = np.nonzero(changed[: round(_SUBTITLES * len(changed))])
    width, height = (np.ptp(np.percentile(own, [4, 96])) for own in (columns, rows))
    return bool(width > _INSET[0] * changed.shape[1] or height > _INSET[1] * len(changed))


def _has_scrolled(old: _Look, new: _Look, lost: Mask) -> bool:
    reach = len(lost) // 3
    return any(old.kept_in(new, lost, n).mean() > _MOVED_SHARE for n in range(-reach, reach))
