"""The captions of a video's events as a timeline, in which no two neighbours say the same."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from vidcap.errors import ModelError
from vidcap.results import Segment
from vidcap.runtime.terminal import log

if TYPE_CHECKING:
    from vidcap.video.models.entailment import Entailment

_FILLERS = frozenset({"a", "an", "the", "is", "are", "there", "some"})
_NEWS = frozenset({"man", "woman", "person", "people", "child", "and", "no", "not", "empty"})
_SHARED_WORDS = 0.8  # of the longer caption, fillers aside


def merge_alike(
    segments: Sequence[Segment], say_the_same: Callable[[str, str], bool]
) -> tuple[Segment, ...]:
    """Join neighbours that say the same, under the words of the first."""
    merged: list[Segment] = []
    for segment in segments:
        if (
            merged
            and math.isclose(merged[-1].end, segment.start, abs_tol=0.01)
            and merged[-1].camera == segment.camera
            and say_the_same(merged[-1].text, segment.text)
        ):
            merged[-1] = replace(merged[-1], end=segment.end)
        else:
            merged.append(segment)
    return tuple(merged)


def adds_a_detail(text: str, other: str) -> bool:
    """Whether they have the same words in the same order, but for a few more in one of them."""
    shorter, longer = sorted((_content_words(text), _content_words(other)), key=len)
    remaining = iter(longer)
    return (
        len(shorter) >= _SHARED_WORDS * len(longer)
        and all(word in remaining for word in shorter)
        and not _NEWS & (set(longer) - set(shorter))
    )


class Paraphrases:
    """Judges captions by their meaning. The model is loaded for the first pair that needs it."""

    def say_the_same(self, text: str, other: str) -> bool:
        """Each must follow from the other: "a man at a table" is more than "a table"."""
        if _content_words(text) == _content_words(other):
            return True
        is_english = all(_FILLERS & {*one.casefold().split()} for one in (text, other))
        if not is_english or self._model is None:
            return adds_a_detail(text, other)
        return self._model.follows(text, other) and self._model.follows(other, text)

    @cached_property
    def _model(self) -> "Entailment | None":
        from vidcap.video.models.entailment import Entailment

        try:
            return Entailment()
        except ModelError as error:  # the captions are made by now, and are worth more than this
            log.warning("Only captions that are worded alike will be merged. %s", error)
            return None


def _content_words(text: str) -> list[str]:
    return [word for word in re.findall(r"\w+", text.casefold()) if word not in _FILLERS]
