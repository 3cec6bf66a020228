"""Slides, title cards and screen recordings, whose meaning is in their text and not their look.

Most footage is turned away by its shading alone, so no text is read in it. In what is left, the
text must be the picture's subject: a banner, subtitles or a game's score are not.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from statistics import fmean, median
from typing import Literal

import cv2
import numpy as np
from numpy.typing import NDArray

from vidcap.results import Span
from vidcap.video.describer import Description
from vidcap.video.layout import as_one_line, heading_of, is_sure, legible, letters, type_size, words
from vidcap.video.models.ocr import Line, Page, read_page
from vidcap.video.quoting import quoted
from vidcap.video.read.frames import Frames, sample_frames
from vidcap.video.read.picture import Picture
from vidcap.video.shading import (
    BANNERS,
    DRAWN,
    EDGE,
    ILLUSTRATED,
    PLAIN,
    SHARP,
    shading,
    shrunk,
    steps,
)

Kind = Literal["slide", "card", "screen", "text"]
Mask = NDArray[np.bool_]

_STILL, _INSET = 0.02, 0.12  # the shares of a picture that a pointer and a presenter change
_LOGOS = 0.12  # of the height; logos and scores lie above
_MOST_READ = 5  # frames of one clip
_CARD_WORDS = 25
_LEAST_NEWS = 12  # letters
_PROMPT = re.compile(r"^\S*[$#%>] (?=\S)")  # a shell's


@dataclass(frozen=True)
class Screen:
    kind: Kind
    heading: str | None
    lines: tuple[str, ...]  # the rest of the main text, in reading order
    confidence: float
    stale: frozenset[str] = frozenset()  # lines that a program has shown before

    @property
    def news(self) -> list[str]:
        """The lines that say what it is about, without a shell's prompt."""
        if self.kind != "screen":
            return [*self.lines]
        lines = [line for line in self.lines if _key(line) not in self.stale]
        if letters("".join(lines)) < _LEAST_NEWS:  # as when a command is given again
            lines = [*filter(_PROMPT.match, self.lines)][-1:] or [*self.lines]
        return [_PROMPT.sub("", line) for line in lines]

    @property
    def title(self) -> str | None:
        """The heading, or for want of one the first line that says something."""
        lines = (*self.news, *(_PROMPT.sub("", line) for line in self.lines))
        return self.heading or next((line for line in lines if letters(line) >= 6), None)

    @property
    def description(self) -> Description:
        confidence = round(self.confidence, 2)
        return Description(_sentence(self), ("text",), confidence, doubtful=False)

    def is_part_of(self, later: "Screen") -> bool:
        """Whether the later one only adds to it."""
        own, theirs = (
            set(re.findall(r"\w+", " ".join([screen.heading or "", *screen.lines]).casefold()))
            for screen in (self, later)
        )
        is_retitled = self.heading and not (later.heading or "").startswith(self.heading)
        return not is_retitled and len(own - theirs) <= len(own) // 10


def describe_screen(frames: Frames) -> Description | None:
    """A caption that quotes the clip's text, or None for footage. Give it evenly spaced frames."""
    screens = find_screens(frames)
    if not screens:
        return None
    headings = [*dict.fromkeys(s.heading for s in screens if s.heading and s.kind != "screen")]
    fullest = max(screens, key=_length)
    if len(headings) > 1 and fmean(screen.kind == "slide" for screen in screens) >= 0.5:
        text = f"A presentation shows slides titled {quoted(headings)}."
    else:
        text = _sentence(fullest)
    confidence = round(min(screen.confidence for screen in screens), 2)
    return Description(text, ("text",), confidence, doubtful=False)


def screen_in(path: Path, span: Span) -> Screen | None:
    """The slide, card or screen that a part of a timeline shows, in its fullest state."""
    screens = find_screens(sample_frames(path, 5, span=span), most=1)
    return max(screens[::-1], key=_length, default=None)


def in_turn(screens: Iterable[Screen | None]) -> Iterator[Screen | None]:
    """A terminal keeps its old output in view, so each is told by what is new on it."""
    stale: frozenset[str] = frozenset()
    for before, screen in pairwise([None, *screens]):
        if before and before.kind == "screen" and not (screen and before.is_part_of(screen)):
            stale |= {*map(_key, before.lines)}
        yield replace(screen, stale=stale) if screen and screen.kind == "screen" else screen


def find_screens(frames: Frames, most: int = _MOST_READ) -> list[Screen]:
    """What the frames that differ show, in order. Empty unless most of the time is screens."""
    smalls = [shrunk(picture) for picture in frames.images]
    contrasts = [int(steps(small).max()) for small in smalls]
    # Blank frames say nothing, and nor do the few soft ones while a card flies or fades in.
    least = SHARP if median(contrasts) > SHARP else EDGE
    shown = [place for place, contrast in enumerate(contrasts) if contrast > least]
    if not shown:
        return []
    smalls, pictures = [smalls[i] for i in shown], [frames.images[i] for i in shown]
    shades = [*map(shading, smalls)]
    is_still = [_change(small, smalls) <= _STILL for small in smalls]
    likely = [i for i, own in enumerate(shades) if own <= (PLAIN, ILLUSTRATED)[is_still[i]]]
    if len(likely) < 0.8 * len(smalls):
        return []
    last = likely[-1]  # from the end, where a slide that is built up is whole
    held: Counter[int] = Counter()  # for how many frames each picture stays
    for place in reversed(likely):
        last = place if cv2.absdiff(smalls[place], smalls[last]).max() > SHARP else last
        held[last] += 1
    spread = np.linspace(0, len(held) - 1, min(len(held), most)).round()
    chosen = [[*held][int(rank)] for rank in spread]
    if (longest := held.most_common(1)[0])[1] > len(likely) / 2 and longest[0] not in chosen:
        chosen = sorted([*chosen, longest[0]], reverse=True)
    screens, missed, page = [], 0, None
    for place in chosen:
        page = read_page(pictures[place], page)
        if screen := _as_screen(page, smalls[place], smalls):
            screens.append(screen)
        elif (missed := missed + held[place]) >= sum(held[own] for own in chosen) / 2:
            return []
    return screens[::-1]


def _length(screen: Screen) -> int:
    return len(" ".join([screen.heading or "", *screen.lines]))


def _key(line: str) -> str:
    return "".join(filter(str.isalnum, line.casefold()))


def _sentence(screen: Screen) -> str:
    texts = [screen.heading, *screen.lines] if screen.heading else screen.news
    if screen.kind == "slide" and screen.heading:
        body = f" reads {quoted(screen.lines[:4])}" if screen.lines else " shows a figure"
        return f"A slide titled {quoted([screen.heading])}{body}."
    if screen.kind == "screen":
        return f"A screen recording shows the text {quoted(texts[:3])}."
    opening = "A title card" if screen.kind == "card" else "Text on the screen"
    return f"{opening} reads {quoted(texts[:4])}."


def _as_screen(page: Page, small: Picture, others: Sequence[Picture]) -> Screen | None:
    height, width, _ = page.picture.shape
    lines = legible(page.lines)
    read = sum(line.box.width for line in page.lines if is_sure(line))
    if not words(lines) or read < sum(line.box.width for line in page.lines) / 2:
        return None
    is_text = np.zeros(small.shape[:2], bool)
    for line in page.lines:
        left, top, right, bottom = (round(edge * small.shape[1] / width) for edge in line.box)
        is_text[max(top - 2, 0) : bottom + 2, max(left - 2, 0) : right + 2] |= line.score > 0.5
    is_drawn = shading(small) <= DRAWN
    inset = _inset(small, others) & is_drawn
    share = _share_of_detail(small, is_text, inset)
    moving = _change(small, others, ignored=is_text | inset)
    upper = [line for line in lines if line.box.top + line.box.bottom < 2 * BANNERS * height]
    middle = [line for line in upper if line.box.top + line.box.bottom > 2 * _LOGOS * height]
    heading = heading_of(lines)
    is_titled = bool(heading) and heading[0].box.top < height / 4 and words(heading) > 0
    is_body = len(middle) > 1 and words(middle) >= 4 and words(lines) >= 6

    is_all_text = share >= 0.85 and (
        (words(middle) > 0 and (is_drawn or moving <= _INSET))
        or (words(upper) > 0 and share >= 0.95 and moving <= _STILL / 4)
    )
    is_mostly_text = share >= 0.6 and is_body and moving <= _INSET
    is_figure = is_titled and moving <= _STILL and (is_body or is_drawn)
    if not (is_all_text or is_mostly_text or is_figure):
        return None
    kind = _kind(page, lines, heading, is_titled, is_all_text)
    if kind in ("card", "text") and not words(middle) and len(upper) < len(lines):
        return None  # labels along the top and the bottom frame a dark or plain scene
    if kind == "screen":  # menus and status bars lie along its top and bottom
        inner = [n for n in lines if 0.06 < n.box.top / height < 0.9 or _PROMPT.match(n.text)]
        heading, lines = [], inner if words(inner) > words(lines) / 2 else lines
    body = _unwrapped([line for line in lines if line not in heading and letters(line.text) > 1])
    if not (heading or body):
        return None
    confidence = fmean(line.score for line in lines) * (0.95 if is_all_text else 0.8)
    return Screen(kind, as_one_line(heading, page.picture) or None, body, confidence)


def _kind(
    page: Page, lines: Sequence[Line], heading: Sequence[Line], is_titled: bool, is_all_text: bool
) -> Kind:
    """Slides and cards keep a margin and are made to be read from afar. Programs do neither."""
    height, width = size = page.picture.shape[:2]
    at_edge = fmean(line.box.left < 0.015 * width for line in page.lines)
    usual, largest = (pick(map(type_size, lines)) / max(size) for pick in (median, max))
    is_small = usual < 0.028 and largest < 0.038 and len(lines) > (12 if is_titled else 4)
    if is_small or (at_edge > 1 / 3 and usual < 0.07):
        return "screen"
    if is_titled and not (is_all_text and len(heading) == len(lines)):
        return "slide"
    is_central = median(line.box.top for line in lines) > height / 5
    return "card" if is_central and words(lines) <= _CARD_WORDS else "text"


def _unwrapped(lines: Sequence[Line]) -> tuple[str, ...]:
    """A line that starts in lower case, close under an unfinished one, carries it on."""
    texts: list[str] = []
    for above, line in zip([None, *lines], lines, strict=False):
        if (
            above
            and abs(line.box.top - above.box.bottom) < line.box.height / 2
            and line.text[0].islower()
            and words([above]) > 2
            and not above.text.endswith((".", "!", "?", ":"))
        ):
            texts[-1] += f" {line.text}"
        else:
            texts.append(line.text)
    return tuple(dict.fromkeys(texts))


def _inset(small: Picture, others: Sequence[Picture]) -> Mask:
    """The corner in which a presenter moves, if there is one."""
    height, width, _ = small.shape
    rows, columns = np.ogrid[:height, :width]
    corners = [
        (abs(rows - top) < 0.42 * height) & (abs(columns - left) < 0.3 * width)
        for top in (0, height)
        for left in (0, width)
    ]
    changes = [_change(small, others, ignored=~corner) for corner in corners]
    return corners[int(np.argmax(changes))] & (max(changes) > _STILL / 4)


def _share_of_detail(small: Picture, is_text: Mask, ignored: Mask) -> float:
    """How much of the picture's detail is text. Rules, frames and bars count for neither."""
    edges = (steps(small) > EDGE).astype(np.uint8)
    across, down = (
        cv2.morphologyEx(edges, cv2.MORPH_OPEN, np.ones(shape, np.uint8))
        for shape in ((1, 25), (25, 1))
    )
    text, other = (
        edges[is_text].sum(),
        (edges > np.maximum(across, down))[~(is_text | ignored)].sum(),
    )
    return float(text / max(text + other, 1))


def _change(small: Picture, others: Sequence[Picture], ignored: Mask | None = None) -> float:
    """The share of the picture that differs in a typical other frame."""
    differs = [np.maximum.reduce(cv2.split(cv2.absdiff(small, other))) > EDGE for other in others]
    shares = sorted((own if ignored is None else own & ~ignored).mean() for own in differs)
    return float(shares[len(shares) // 2])
