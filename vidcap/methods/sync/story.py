"""What a motion model says of one motion. Times are in frames."""

import math
import re
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import asdict, dataclass

import numpy as np

from vidcap.corpus.dataset import Clip
from vidcap.errors import UsageError
from vidcap.methods.common.method import Decoded, Method, S
from vidcap.metrics.timing import TimedCaption, evaluate_timings
from vidcap.metrics.tokenizer import detokenize, tokenize
from vidcap.motion.body import FPS
from vidcap.motion.phrases import is_action_word, split_phrases
from vidcap.results import Evaluation, Span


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

    @property
    def words(self) -> list[str]:
        return [token.text for token in self.tokens]


@dataclass(frozen=True)
class Story:
    caption: list[Phrase]
    segments: list[Phrase]  # one for each action; the caption may pass over some


def phrases_of(text: str) -> list[list[str]]:
    """A user's text as one phrase for each action. Its punctuation parts them too."""
    phrases: list[list[str]] = []
    waiting: list[str] = []  # "then" or "a person", which belong to what follows
    for clause in re.split(r"[,;.!?](?:\s|$)|\n", text):
        waiting += tokenize(clause)
        if any(map(is_action_word, waiting)):
            phrases += split_phrases(waiting)
            waiting = []
    if not phrases:
        raise UsageError(f"The text {text!r} names no action. Try: 'walks, then sits down'.")
    phrases[-1] += waiting
    return phrases


class MotionMethod(Method[S]):
    """A method that times what it says."""

    @abstractmethod
    def tell(self, motions: Sequence[np.ndarray]) -> list[Story]:
        """Caption motions on the canonical skeleton."""

    @abstractmethod
    def time_phrases(self, joints: np.ndarray, phrases: list[list[str]]) -> list[Phrase]:
        """Forced alignment: find given phrases in a motion, in their order."""

    @abstractmethod
    def is_familiar(self, joints: np.ndarray) -> bool:
        """Whether its poses are like those of the training clips."""

    def decode(self, inputs: Sequence[np.ndarray]) -> list[Decoded]:
        decoded = []
        for joints, story in zip(inputs, self.tell(inputs), strict=True):
            tokens = [token for phrase in story.segments for token in phrase.tokens]
            timed = TimedCaption(
                tokens=[token.text for token in tokens],
                centres=[token.centre for token in tokens],
                edges=[0.0, *(phrase.end for phrase in story.segments)],
                length=len(joints),
            )
            caption = detokenize([word for phrase in story.caption for word in phrase.words])
            decoded.append(Decoded(caption, {"timing": asdict(timed)}))
        return decoded

    def measure(self, clips: Sequence[Clip], decoded: Sequence[Decoded]) -> Evaluation | None:
        timed = [
            (TimedCaption(**caption.details["timing"]), clip.timings)
            for clip, caption in zip(clips, decoded, strict=True)
            if clip.timings
        ]
        if not timed:
            return None
        return evaluate_timings([pair[0] for pair in timed], [pair[1] for pair in timed], FPS)
