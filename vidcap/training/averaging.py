"""A running average of the weights, which is what gets validated and kept.

One step's weights are noisy, so a small validation split would mostly pick a lucky epoch.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import torch
from torch import Tensor


class RunningAverage:
    def __init__(self, parameters: Sequence[Tensor], span_steps: float) -> None:
        """With a span of 0 it does nothing."""
        self._parameters = parameters if span_steps else []
        self._span_steps = max(span_steps, 1)
        self.values = [parameter.detach().clone() for parameter in self._parameters]

    @torch.no_grad()
    def update(self, step: int) -> None:
        share = 1 / min(self._span_steps, 1 + step / 4)  # short at first, to forget the start
        for value, parameter in zip(self.values, self._parameters, strict=True):
            value.lerp_(parameter, share)

    def load(self, values: Sequence[Tensor]) -> None:
        for own, value in zip(self.values, values, strict=True):
            own.copy_(value)

    @contextmanager
    def applied(self) -> Iterator[None]:
        self._swap()
        try:
            yield
        finally:
            self._swap()

    @torch.no_grad()
    def _swap(self) -> None:
        for value, parameter in zip(self.values, self._parameters, strict=True):
            held = parameter.clone()
            parameter.copy_(value)
            value.copy_(held)
