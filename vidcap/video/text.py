"""The text on the screen during a stretch of video: each line once, and no scraps."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from pathlib import Path
from typing import NamedTuple

import cv2

from vidcap.results import Span
from vidcap.runtime.parallel import batched
from vidcap.runtime.terminal import progress
from vidcap.video.layout import legible, letters
from vidcap.video.models.ocr import Line, Page, read_page
from vidcap.video.read.frames import sample_converted
from vidcap.video.shading import SHARP, shrunk

_FEWEST_LOOKS, _CLOSE_LOOKS = 4, 20
_ZOOM = 2
_LARGE = 1 / 12  # of the picture's height
_SMALL = 16  # pixels; a lower line is misread in the same way in every frame
_SHORT_SIDE = 1080
_SURE = 0.95
_ALIKE = 0.7  # of two readings in one place, for them to be of one line
_RECENT = 5  # looks, within which a line may be misread or be typed to its end


class OnScreen(NamedTuple):
    lines: tuple[str, ...]  # as they appear, and those that appear together in reading order
    unread: int  # the most lines of one frame that were too small or too many


@dataclass
class _Reading:
    """One spelling of a line."""

    key: str
    best: Line
    is_large: bool
    looks: set[int] = field(default_factory=set)

    @property
    def is_firm(self) -> bool:
        return len(self.looks) > 1 and self.best.score >= _SURE

    def gives_way_to(self, other: "_Reading") -> bool:
        """Whether this is a piece of the other, as while it is typed, or a worse reading of it."""
        if self.looks & other.looks:
            return False
        is_there = self.best.box.overlaps(other.best.box)
        if is_there and len(self.looks) <= 2 and _counts_on(self.key, other.key):
            return (len(other.looks), -min(other.looks)) > (len(self.looks), -min(self.looks))
        if self.key in other.key and (len(other.key) > len(self.key) + 1 or not self.is_firm):
            is_misread = other.best.score < _SURE <= self.best.score and self.is_firm
            return (is_there or not self.is_firm) and not is_misread and len(other.key) > 3
        return (
            is_there
            and not self.is_firm
            and other.key not in self.key[:-2]
            and (len(other.looks), other.best.score) > (len(self.looks), self.best.score)
            and SequenceMatcher(None, self.key, other.key).ratio() >= _ALIKE
        )


def read_text(path: Path, span: Span) -> OnScreen:
    readings: dict[str, _Reading] = {}
    by_look: list[list[_Reading]] = []
    unread = 0
    for look, page in enumerate(_pages(path, span)):
        unread = max(unread, page.unread)
        by_look.append([])
        for line in legible(page.lines):
            key = "".join(filter(str.isalnum, line.text.casefold()))
            is_large = line.box.height >= _LARGE * len(page.picture)
            reading = readings.setdefault(key, _Reading(key, line, is_large))
            reading.best = max(reading.best, line, key=lambda own: own.score)
            reading.looks.add(look)
            by_look[-1].append(reading)

    def rivals(reading: _Reading) -> Iterator[_Reading]:
        near = {own + step for own in reading.looks for step in range(-_RECENT, _RECENT + 1)}
        for look in near.intersection(range(len(by_look))) - reading.looks:
            yield from by_look[look]

    kept = (
        reading.best.text
        for reading in readings.values()
        if _is_text(reading)
        and not any(map(reading.gives_way_to, filter(_is_text, rivals(reading))))
    )
    return OnScreen(tuple(kept), unread)


def _counts_on(key: str, other: str) -> bool:
    """Whether they differ only in their digits, as while a score or a timer runs."""
    return re.sub(r"\d", "0", key) == re.sub(r"\d", "0", other)


def _is_text(reading: _Reading) -> bool:
    """What is seen only briefly must be a clear word. That leaves out a clock that runs."""
    is_word = letters(reading.key) >= (3 if reading.is_large else 4)
    lasts = len(reading.looks) > 2 and reading.best.box.height >= _SMALL
    is_clear = reading.best.score >= _SURE or lasts
    return (is_word and is_clear) or reading.is_firm


def _pages(path: Path, span: Span) -> Iterator[Page]:
    """A frame a second, down to one in two for a long stretch. A repeat is not read again."""
    seconds = span[1] - span[0]
    count = math.ceil(max(_FEWEST_LOOKS, min(seconds, _CLOSE_LOOKS), seconds / 2))
    page = None
    with progress("Reading the screen", count, "frames") as advance:
        for only in batched(range(count), 16):
            pictures, _, _ = sample_converted(
                path, count, lambda own: own, only=only, span=span, short_side=_SHORT_SIDE
            )
            for picture in pictures:
                if not page or cv2.absdiff(shrunk(picture), shrunk(page.picture)).max() > SHARP / 2:
                    page = read_page(picture, page, zoom=_ZOOM)
                yield page
                advance(1)
