"""Grounding for a model that takes no hints: a server's, any of transformers, or a run."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch

from vidcap.results import Span
from vidcap.video.describer import Describer, Description
from vidcap.video.grounding.evidence import Grounding
from vidcap.video.grounding.judge import Judge
from vidcap.video.read.keyframes import Cover


@dataclass(frozen=True)
class _Clip:
    content: Any  # what the model itself read
    cover: Cover
    duration: float
    speech: str = ""


class CheckedCaptioner:
    """Adds tags and a confidence. Where a run sampled captions, the frames choose among them."""

    def __init__(self, model: Describer, device: torch.device) -> None:
        self.model = model
        self.batch_size, self.workers = model.batch_size, model.workers
        self._grounding = Grounding(device)
        self._judge = Judge(self._grounding)
        self._lock = threading.Lock()  # a server's requests overlap, but the checks take turns

    def read(self, path: Path, span: Span | None = None) -> _Clip:
        content = self.model.read(path, span)
        return _Clip(content, self._grounding.read(path, span), content.duration)

    def describe(self, clips: Sequence[_Clip]) -> list[Description]:
        contents = [replace(c.content, speech=c.speech) if c.speech else c.content for c in clips]
        said = self.model.describe(contents)
        with self._lock:
            evidence = [self._grounding.look(clip.cover) for clip in clips]
            return [*map(self._judge.review, evidence, said)]
