"""What the commands and the Python API return. Times are seconds from the first frame."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

Span = tuple[float, float]  # a start and an end


@dataclass(frozen=True)
class _Result:
    def to_dict(self) -> dict[str, Any]:
        """The result as `--format json` prints it. Fields that are None are left out."""
        return {key: value for key, value in asdict(self).items() if value is not None}


@dataclass(frozen=True)
class Segment:
    """A stretch of time and its words."""

    start: float
    end: float
    text: str


@dataclass(frozen=True)
class Caption(_Result):
    """One video in words. MAMS runs also give their `route` and the seconds of their `frames`."""

    id: str
    path: str
    caption: str
    duration: float
    model: str
    segments: tuple[Segment, ...]
    route: str | None = None
    frames: tuple[float, ...] | None = None


@dataclass(frozen=True)
class Word:
    """One word of a motion's caption, and when it applies."""

    word: str
    start: float
    end: float
    peak: float


@dataclass(frozen=True)
class MotionSegment:
    """One action's phrase, in seconds and in the file's own frame numbers."""

    start: float
    end: float
    start_frame: int
    end_frame: int
    text: str


@dataclass(frozen=True)
class Alignment(_Result):
    """One motion in timed words. `familiar` is false for a motion unlike all the model knows."""

    id: str
    path: str
    caption: str
    fps: float
    model: str
    familiar: bool
    words: tuple[Word, ...]
    segments: tuple[MotionSegment, ...]


@dataclass(frozen=True)
class Failure(_Result):
    """An input that could not be used, in the place of its result."""

    id: str
    path: str
    error: str


@dataclass(frozen=True)
class Difference:
    """One score of a system less that of another, with its paired 95% bootstrap interval."""

    difference: float
    interval: tuple[float, float]
    significant: bool


@dataclass(frozen=True)
class Evaluation(_Result):
    """Scores times 100, their 95% intervals over clips, and how they were made."""

    scores: dict[str, float]
    intervals: dict[str, tuple[float, float]]
    count: int
    protocol: dict[str, Any]
    comparison: dict[str, Difference] | None = None


@dataclass(frozen=True)
class Extraction:
    """What `extract` did: how many clips it encoded, and how many were cached already."""

    cache: Path
    extracted: int
    reused: int
    failures: tuple[Failure, ...] = ()
    dataset: str | None = None  # None where files were given


@dataclass(frozen=True)
class Training:
    """A finished run: where it is, its best epoch, and the log of every epoch."""

    run: Path
    method: str
    best_epoch: int
    best_score: float | None  # None where there was nothing to validate on
    epochs: list[dict[str, Any]] = field(default_factory=list, repr=False)
    failures: tuple[Failure, ...] = ()
