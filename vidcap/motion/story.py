"""What a motion model says of one motion. Times are in frames."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from vidcap.results import Span

DOUBTFUL_BELOW = 0.5


@dataclass(frozen=True)
class Token:
    text: str
    centre: float  # where its evidence peaks
    first_frame: int
    attention: np.ndarray  # its evidence, over the frames from `first_frame` on
    span: Span = (0.0, math.inf)  # it is cut to its phrase's
    shown: bool | None = None


@dataclass
class Phrase:
    tokens: list[Token]
    start: float
    end: float
    label: str | None = None
    confidence: float | None = None
    repetitions: int | None = None

    @property
    def words(self) -> list[str]:
        return [token.text for token in self.tokens]

    @property
    def text(self) -> str:
        return re.sub(r" (?='\w|n't)", "", " ".join(self.words))


@dataclass(frozen=True)
class Story:
    caption: list[Phrase]
    segments: list[Phrase]  # one for each action; the caption may pass over some
    sentence: str | None = None  # the caption with its punctuation, if it has any
    confidence: float | None = None

    @property
    def text(self) -> str:
        return self.sentence or " ".join(phrase.text for phrase in self.caption)


class Teller(Protocol):
    """A model that times what it says. It reads motions on the canonical skeleton."""

    def tell(self, motions: Sequence[np.ndarray]) -> list[Story]: ...

    def time_phrases(self, joints: np.ndarray, phrases: list[list[str]]) -> list[Phrase]:
        """Forced alignment: find given phrases in a motion, in their order."""

    def is_familiar(self, joints: np.ndarray) -> bool:
        """Whether its poses are like those of the training clips."""
