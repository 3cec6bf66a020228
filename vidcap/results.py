"""What the commands and the Python API return. Times are seconds from the first frame."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

Span = tuple[float, float]  # a start and an end


def _without_none(fields: list[tuple[str, Any]]) -> dict[str, Any]:
    return {key: value for key, value in fields if value is not None}


@dataclass(frozen=True)
class _Result:
    def to_dict(self) -> dict[str, Any]:
        """The result as `--format json` prints it. Fields that are None are left out."""
        return asdict(self, dict_factory=_without_none)


@dataclass(frozen=True)
class Segment:
    """A stretch of a video, and what is seen or said in it.

    Where `text` holds a prefix or the camera's move, `description` is the caption without them.
    A slide gives its `heading`, and a cue of speech its `language`.
    """

    start: float
    end: float
    text: str
    confidence: float | None = None
    doubtful: bool | None = None
    camera: str | None = None
    description: str | None = None
    on_screen: tuple[str, ...] | None = None
    heading: str | None = None
    language: str | None = None


@dataclass(frozen=True)
class Caption(_Result):
    """One video in words.

    A grounded caption has `tags`, a `confidence` from 0 to 1, and is `doubtful` when that is low.
    `language`, `speech`, `on_screen` and `camera` are given when they are asked for, and
    `untranscribed` lists the times of any voice that got no words, and `undecoded` those of a
    timeline that have no caption because they could not be decoded. `watched_camera` says that the
    camera was asked for: JSON then has `null` where its move cannot be told. A MAMS run gives its
    `route`, and the times of the `frames` that it read.
    """

    id: str
    path: str
    caption: str
    duration: float
    model: str
    segments: tuple[Segment, ...]
    route: str | None = None
    frames: tuple[float, ...] | None = None
    tags: tuple[str, ...] | None = None
    confidence: float | None = None
    doubtful: bool | None = None
    language: str | None = None
    speech: tuple[Segment, ...] | None = None
    camera: str | None = None
    on_screen: tuple[str, ...] | None = None
    untranscribed: tuple[Span, ...] | None = None
    undecoded: tuple[Span, ...] | None = None
    watched_camera: bool = field(default=False, repr=False)

    def to_dict(self) -> dict[str, Any]:
        record = super().to_dict()
        if record.pop("watched_camera"):
            for part in (record, *record["segments"]):
                part.setdefault("camera", None)
        return record


@dataclass(frozen=True)
class Match(_Result):
    """A video or a take that a search found, with the start and end of its best moment.

    `matched` is "picture", "speech", "text" or "motion", and `text` the words that matched.
    `moments` are further matches in the same file.
    """

    id: str
    path: str
    score: float
    start: float
    end: float
    matched: str | None = None
    text: str | None = None
    moments: tuple["Match", ...] | None = None


@dataclass(frozen=True)
class Word:
    """One word of a motion's caption, and when it applies.

    For a word of your own text, `shown` says whether the motion shows it.
    """

    word: str
    start: float
    end: float
    peak: float
    shown: bool | None = None


@dataclass(frozen=True)
class MotionSegment:
    """One action, timed in seconds and in the file's own frame numbers.

    `text` is its part of the caption, and `label` a short name for it. It is `doubtful` when its
    `confidence`, from 0 to 1, is low.
    """

    start: float
    end: float
    start_frame: int
    end_frame: int
    text: str
    label: str | None = None
    confidence: float | None = None
    doubtful: bool | None = None
    repetitions: int | None = None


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
    take: str | None = None  # the animation's name in an FBX or glTF file
    confidence: float | None = None
    doubtful: bool | None = None
    fps_assumed: bool | None = None  # true where the file gave no rate


@dataclass(frozen=True)
class Failure(_Result):
    """An input that could not be used, in the place of its result."""

    id: str
    path: str
    error: str


@dataclass(frozen=True)
class Difference:
    """One score of a system less that of another, with its paired 95% interval."""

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
    systems: tuple[dict[str, Any], ...] | None = None
    cost: dict[str, float] | None = None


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
    """A finished run: where it is, its best epoch, and the log of every epoch.

    With `folds`, `run` is their folder, `best_epoch` their median and `best_score` their mean.
    """

    run: Path
    method: str
    best_epoch: int
    best_score: float | None  # None where there was nothing to validate on
    epochs: list[dict[str, Any]] = field(default_factory=list, repr=False)
    failures: tuple[Failure, ...] = ()
    folds: tuple["Training", ...] = field(default=(), repr=False)
