"""What every kind of captioner offers: frames in, words out."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from vidcap.results import Span
from vidcap.video.read.frames import Frames

QUESTIONS = {  # for each style
    "sentence": "What is happening in this video? Answer in one short sentence.",
    "paragraph": "Describe what is seen in this video, in a few plain sentences.",
    "training": "Describe this video in one paragraph of plain facts, with no preamble: the "
    "subject, the action, the setting, the light, and the kind of shot.",
}


@dataclass(frozen=True)
class Description:
    """What a model says of one clip. The fields after `text` are those of `Caption`."""

    text: str
    tags: tuple[str, ...] | None = None
    confidence: float | None = None
    doubtful: bool | None = None
    route: str | None = None
    frames: tuple[float, ...] | None = None
    warning: str | None = None  # to be logged with the video's name


@dataclass(frozen=True)
class Shown:
    """What a pretrained model is given of one clip."""

    frames: Frames
    speech: str = ""  # what is said in it

    @property
    def duration(self) -> float:
        return self.frames.duration

    def ask(self, question: str) -> str:
        return f'Someone says: "{self.speech}"\n{question}' if self.speech else question


class Describer(Protocol):
    """A model that captions clips. Both methods may be called from several threads at once.

    One with a true `quotes_screens` is not shown the slides and screens of a timeline: the text
    that was read on them is their caption.
    """

    batch_size: int  # the most clips that one call of `describe` should get
    workers: int  # how many calls of `describe` should run at once

    def read(self, path: Path, span: Span | None = None) -> Any:
        """Decode what `describe` needs of a video or a part of it. The result has a `duration`."""

    def describe(self, clips: Sequence[Any]) -> list[Description]:
        """Raises `Unanswered` if a clip gets no caption, and `ModelError` if none ever will."""


class Unanswered(Exception):
    """The model gave no caption for this clip. The message follows the video's name."""
