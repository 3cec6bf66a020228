"""Finding the references' segment `video#n` that a timed prediction is about."""

import math
import re
from collections import defaultdict
from collections.abc import Mapping

from vidcap.corpus.rows import Row
from vidcap.results import Span

_ROUNDING_SECONDS = 0.75  # how far rounding both ends to whole seconds can move a span


class Segments:
    def __init__(self, spans: Mapping[str, Span]) -> None:
        self._of_video: dict[str, dict[int, Span]] = defaultdict(dict)
        for clip, span in spans.items():
            if numbered := re.fullmatch(r"(.+)#(\d+)", clip):
                self._of_video[numbered[1]][int(numbered[2])] = span
        self._namesakes = defaultdict(list)
        for video in self._of_video:
            self._namesakes[_name(video)].append(video)

    def clip_of(self, row: Row) -> str | None:
        """None where times say nothing. Those that fit no segment give an id that matches none."""
        videos = [row.id] if row.id in self._of_video else self._namesakes.get(_name(row.id), [])
        if row.span is None or len(videos) != 1:
            return None
        gaps = {n: math.dist(row.span, span) for n, span in self._of_video[videos[0]].items()}
        nearest = min(gaps, key=lambda number: (gaps[number], number != row.number))
        if gaps[nearest] > _ROUNDING_SECONDS:
            return f"{row.id}@{row.span[0]:g}-{row.span[1]:g}"
        return f"{row.id}#{nearest}"


def _name(video: str) -> str:
    return video.rpartition("/")[2].casefold()
