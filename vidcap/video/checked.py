"""Tags and a confidence for words that are left alone: a server's, a run's, or a prompt's."""

import math
import threading
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from vidcap.results import Span
from vidcap.video.caption import DOUBTFUL_BELOW, FRAMES
from vidcap.video.claims import claims
from vidcap.video.describer import Describer, Description
from vidcap.video.models.vlm import Vlm
from vidcap.video.read.frames import Frames, sample_frames
from vidcap.video.sentences import as_sentence, whole_sentences

_BIAS, _PER_BELIEF = -0.75, 0.9  # fitted as in caption.py, but there are no samples to agree


@dataclass(frozen=True)
class _Checkable:
    content: Any  # what the model itself read
    frames: Frames
    duration: float
    speech: str = ""


class CheckedCaptioner:
    def __init__(self, model: Describer, checker: Vlm) -> None:
        self.model, self._checker = model, checker
        self.batch_size, self.workers = model.batch_size, model.workers
        self._lock = threading.Lock()  # a server's requests overlap, but the checks take turns

    def read(self, path: Path, span: Span | None = None) -> _Checkable:
        content = self.model.read(path, span)
        return _Checkable(content, sample_frames(path, FRAMES, span=span), content.duration)

    def describe(self, clips: Sequence[_Checkable]) -> list[Description]:
        contents = [replace(c.content, speech=c.speech) if c.speech else c.content for c in clips]
        said = self.model.describe(contents)
        with self._lock:
            return [*map(self._check, clips, said)]

    def _check(self, clip: _Checkable, said: Description) -> Description:
        sentences = whole_sentences(as_sentence(said.text))
        (beliefs,) = self._checker.watch([clip.frames]).believe([sentences])
        chances = [(1 + math.tanh((_BIAS + _PER_BELIEF * belief) / 2)) / 2 for belief in beliefs]
        held = [s for s, chance in zip(sentences, chances, strict=True) if chance >= DOUBTFUL_BELOW]
        confidence = round(math.prod(chances), 2)
        tags = tuple(claims(" ".join(held)).values())
        return replace(said, tags=tags, confidence=confidence, doubtful=confidence < DOUBTFUL_BELOW)
