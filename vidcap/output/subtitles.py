"""Timed text as SubRip (SRT) and WebVTT."""

import html
import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Protocol

from vidcap.output.cues import LONGEST_SECONDS, abridged, as_cues, fits, in_lines, spread
from vidcap.results import Alignment, Caption, Segment
from vidcap.runtime.terminal import printable

_LEAST_SECONDS = 1
_CHARACTERS_PER_SECOND = 17  # a usual limit for subtitles

# SRT has no escapes, and players obey <tags>, {\overrides} and \N: look-alikes take their place.
_SRT_LOOK_ALIKES = str.maketrans(
    {
        "<": "\N{SINGLE LEFT-POINTING ANGLE QUOTATION MARK}",
        ">": "\N{SINGLE RIGHT-POINTING ANGLE QUOTATION MARK}",
        "{": "(",
        "}": ")",
        "\\": "\N{REVERSE SOLIDUS OPERATOR}",
    }
)


class Timed(Protocol):
    @property
    def start(self) -> float: ...
    @property
    def end(self) -> float: ...
    @property
    def text(self) -> str: ...


@dataclass(frozen=True)
class Cue:
    start: float
    end: float
    text: str
    is_broken: bool = False  # into lines of a readable width
    is_on_top: bool = False


def subtitles_of(result: Caption | Alignment) -> Sequence[Timed]:
    """Speech stands plain. Beside it, each description stands in brackets, for a few seconds."""
    if isinstance(result, Alignment):
        return result.segments
    if not result.speech:
        return [cue for segment in result.segments for cue in _described(segment)]
    cues = []
    for said, following in zip_longest(result.speech, result.speech[1:]):
        # A short phrase stays on screen until it can have been read, or the next one comes.
        read = said.start + _reading_seconds(said.text)
        end = max(said.end, min(read, following.start if following else result.duration))
        cues.append(Cue(said.start, end, said.text, is_broken=True))
    for segment in result.segments:
        if segment.doubtful:  # a viewer cannot see the doubt, and has the speech to go by
            continue
        text = abridged(segment.text, lambda own: fits(own, margin=1))  # speech needs the room
        enough = max(LONGEST_SECONDS, _reading_seconds(text))
        shown = replace(segment, text=text, end=min(segment.end, segment.start + enough))
        cues += [
            Cue(cue.start, cue.end, f"[{cue.text}]", is_broken=True, is_on_top=True)
            for cue in _described(shown, margin=1)
        ]
    return sorted(cues, key=lambda cue: cue.start)


def _described(segment: Segment, margin: int = 0) -> list[Cue]:
    """One cue, or several in turn where the text would not fit on two lines."""
    if fits(segment.text, margin):
        return [Cue(segment.start, segment.end, segment.text, is_broken=True)]
    parts = as_cues(spread(segment), longest_seconds=math.inf, margin=margin)
    return [Cue(part.start, part.end, part.text, is_broken=True) for part in parts]


def to_srt(segments: Iterable[Timed]) -> str:
    return "".join(
        f"{number}\n{_timing(cue, ',')}\n{cue.text.translate(_SRT_LOOK_ALIKES)}\n\n"
        for number, cue in enumerate(_one_at_a_time(_laid_out(segments)), 1)
    )


def to_vtt(segments: Iterable[Timed]) -> str:
    return "WEBVTT\n\n" + "".join(
        f"{_timing(cue, '.')}{' line:0' * cue.is_on_top}\n{html.escape(cue.text, quote=False)}\n\n"
        for cue in _laid_out(segments)
    )


def _laid_out(segments: Iterable[Timed]) -> list[Cue]:
    """In whole milliseconds and in lines, of which none is blank: that would end the cue."""
    cues = []
    for segment in segments:
        cue = segment if isinstance(segment, Cue) else Cue(segment.start, segment.end, segment.text)
        if text := printable(" ".join(cue.text.split())):
            start = max(round(cue.start * 1000), 0)
            end = max(round(cue.end * 1000), start + 1)  # WebVTT forbids a cue of no length
            text = in_lines(text) if cue.is_broken else text
            cues.append(replace(cue, start=start / 1000, end=end / 1000, text=text))
    return sorted(cues, key=lambda cue: cue.start)


def _one_at_a_time(cues: Sequence[Cue]) -> list[Cue]:
    """SRT has one place for text, and MP4 gives no time at all to a cue that another overlaps."""
    shown: list[Cue] = []
    for cue in (cue for cue in cues if not cue.is_on_top):
        if shown and cue.start == (last := shown[-1]).start:
            shown[-1] = replace(last, end=max(last.end, cue.end), text=f"{last.text}\n{cue.text}")
        else:
            shown[-1:] = [*(replace(c, end=min(c.end, cue.start)) for c in shown[-1:]), cue]
    for cue in reversed([cue for cue in cues if cue.is_on_top]):
        _fit_in(cue, shown)
    return shown


def _fit_in(description: Cue, shown: list[Cue]) -> None:
    """Into a pause in which it can be read, or else above the cue that shares most of its time."""
    first = bisect_right(shown, description.start, key=lambda cue: cue.end)
    last = bisect_left(shown, description.end, key=lambda cue: cue.start)
    edges = [second for cue in shown[first:last] for second in (cue.start, cue.end)]
    edges = [description.start, *edges, description.end]
    enough = min(_reading_seconds(description.text), description.end - description.start)
    for place, (start, end) in enumerate(zip(edges[::2], edges[1::2], strict=True), first):
        if end - start >= enough:
            shown.insert(place, replace(description, start=start, end=end))
            return

    def merit(place: int) -> tuple[bool, float]:
        cue = shown[place]
        return not cue.is_on_top, min(cue.end, description.end) - max(cue.start, description.start)

    place = max(range(first, last), key=merit)
    text = f"{description.text}\n{shown[place].text}"
    shown[place] = replace(shown[place], text=text, is_on_top=True)


def _reading_seconds(text: str) -> float:
    return max(_LEAST_SECONDS, len(text) / _CHARACTERS_PER_SECOND)


def _timing(cue: Cue, point: str) -> str:
    return " --> ".join(_clock(round(second * 1000), point) for second in (cue.start, cue.end))


def _clock(milliseconds: int, point: str) -> str:
    seconds, fraction = divmod(milliseconds, 1000)
    return f"{seconds // 3600:02d}:{seconds // 60 % 60:02d}:{seconds % 60:02d}{point}{fraction:03d}"
