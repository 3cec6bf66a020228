"""Scoring the validation split after an epoch."""

from typing import Any

import torch

from vidcap.methods.common.features import spread
from vidcap.methods.common.method import Inputs, Method
from vidcap.methods.common.predict import predict
from vidcap.metrics.cider import Cider
from vidcap.metrics.tokenizer import tokenize
from vidcap.runtime.terminal import log

_SAMPLES = 3


class Validator:
    def __init__(self, method: Method[Any], inputs: Inputs) -> None:
        self._method, self._inputs = method, inputs
        self._clips = inputs.split("validate")
        if len(self._clips) < 2:  # the CIDEr of a single clip is always 0
            log.warning("There are fewer than two validation clips, so the last epoch is kept.")
            self._clips = []
        else:
            self._cider = Cider([list(map(tokenize, clip.captions)) for clip in self._clips])

    @torch.no_grad()
    def prepare(self) -> None:
        """End the method's epoch. Training goes on from this, whether or not it is scored."""
        self._method.model.eval()
        self._method.end_epoch(self._inputs)

    @torch.no_grad()
    def scores(self) -> dict[str, Any]:
        """The scores, for the epoch's line of the log, and a few `samples` to show."""
        method, clips = self._method.validating(), self._clips
        if not clips:
            return {}
        decoded = predict(method, self._inputs, clips)
        cider = self._cider.score([tokenize(result.text) for result in decoded])
        scores: dict[str, Any] = {"CIDEr": 100 * float(cider.mean())}
        if own := method.measure(clips, decoded):
            scores |= own.scores
        shown = spread(min(_SAMPLES, len(clips)), len(clips))
        return scores | {"samples": {clips[i].id: decoded[i].text for i in shown}}
