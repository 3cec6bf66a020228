"""The captions of a video's events as a timeline, in which no two neighbours say the same."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

from vidcap.errors import ModelError
from vidcap.runtime.terminal import log
from vidcap.video.describer import Description

if TYPE_CHECKING:
    from vidcap.video.models.entailment import Entailment
    from vidcap.video.screens import Screen

_FILLERS = frozenset({"a", "an", "the", "is", "are", "there", "some"})
_NEWS = frozenset({"man", "woman", "person", "people", "child", "and", "no", "not", "empty"})
_SHARED_WORDS = 0.8  # of the longer caption, fillers aside


@dataclass(frozen=True)
class Scene:
    """A part of a timeline, before its words are put together."""

    start: float
    end: float
    said: Description
    camera: str | None = None
    screen: "Screen | None" = None
    on_screen: tuple[str, ...] = ()

    @property
    def seconds(self) -> float:
        return self.end - self.start

    @property
    def heading(self) -> str | None:
        return self.screen.title if self.screen else None


def merge_alike(scenes: Sequence[Scene], say_the_same: Callable[[str, str], bool]) -> list[Scene]:
    """Join neighbours that say the same, under the first one's words or a slide's fullest text.

    Slides go by their text, since a model may say "a slide with text" of them all.
    """
    merged = [*scenes[:1]]
    for scene in scenes[1:]:
        last, kept = merged[-1], None
        if math.isclose(last.end, scene.start, abs_tol=0.01) and last.camera == scene.camera:
            if last.screen and scene.screen:
                kept = scene if last.screen.is_part_of(scene.screen) else None
            elif not (last.screen or scene.screen):
                kept = last if say_the_same(last.said.text, scene.said.text) else None
        if kept:
            texts = tuple(dict.fromkeys(last.on_screen + scene.on_screen))
            merged[-1] = replace(kept, start=last.start, end=scene.end, on_screen=texts)
        else:
            merged.append(scene)
    return merged


def adds_a_detail(text: str, other: str) -> bool:
    """Whether they have the same words in the same order, but for a few more in one of them."""
    shorter, longer = sorted((content_words(text), content_words(other)), key=len)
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
        if content_words(text) == content_words(other):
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


def content_words(text: str) -> list[str]:
    return [word for word in re.findall(r"\w+", text.casefold()) if word not in _FILLERS]
