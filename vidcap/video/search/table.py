"""The frame vectors of a whole library in one piece, and how well each moment fits a text.

A moment is a short clip or a shot. It takes a row for each of its equal pieces.
"""

import io
from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Self
from zipfile import BadZipFile

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from vidcap.results import Span
from vidcap.runtime.storage import write_bytes

# Both are scores, which run from about 0 for no fit to 0.15 for a close one.
_TEMPERATURE = 0.05
_NEAR_BEST = 0.02
_BLOCK = 128  # rows at a time, which stay in the processor's cache


@dataclass(frozen=True)
class MomentTable:
    revision: str  # of the weights that made the vectors
    digests: NDArray[np.str_]  # (M,) each moment's video
    spans: NDArray[np.float64]  # (M, 2)
    sizes: NDArray[np.int64]  # (M,) how many rows each moment has
    levels: NDArray[np.int8]  # (rows, T, D) in 8 bits, which halves the time to load them
    scales: NDArray[np.float32]  # (rows, T) what makes unit vectors of the levels

    @classmethod
    def of(cls, revision: str, moments: Sequence[tuple[str, Span, np.ndarray]]) -> Self:
        """From each moment's digest, span and features (rows, T, D)."""
        digests, spans, features = zip(*moments, strict=True)
        vectors = np.concatenate(features, dtype=np.float32)
        vectors *= 127 / np.abs(vectors).max(axis=2, keepdims=True)
        levels = vectors.round().astype(np.int8)
        scales = 1 / np.linalg.norm(levels.astype(np.float32), axis=2)
        sizes = np.array([len(own) for own in features])
        return cls(revision, np.array(digests), np.array(spans), sizes, levels, scales)

    @classmethod
    def read(cls, path: Path) -> Self | None:
        """None if the file is missing or damaged, which its checksums show."""
        try:
            with np.load(path) as stored:
                return cls(str(stored["revision"]), *(stored[f.name] for f in fields(cls)[1:]))
        except (OSError, ValueError, KeyError, EOFError, RuntimeError, BadZipFile):
            return None

    def write(self, path: Path) -> None:
        np.savez(buffer := io.BytesIO(), **vars(self))
        write_bytes(path, buffer.getvalue())

    def __add__(self, other: Self) -> Self:
        names = [field.name for field in fields(self)[1:]]
        joined = (np.concatenate([getattr(self, name), getattr(other, name)]) for name in names)
        return type(self)(self.revision, *joined)

    def scores(self, text: Tensor) -> NDArray[np.float32]:
        """(M,) for a query's vector (D,).

        A score is its product with a unit mean of the moment's frames in which those that fit it
        weigh more, so that a title card or a cutaway does not dilute the rest.
        """
        sums = torch.zeros(len(self.sizes), len(text))
        owners = torch.repeat_interleave(torch.from_numpy(self.sizes))
        columns = owners, torch.from_numpy(self.levels), torch.from_numpy(self.scales)
        for owner, levels, scales in zip(*(c.split(_BLOCK) for c in columns), strict=True):
            frames = levels.float()
            weights = (frames @ text * scales / _TEMPERATURE).exp() * scales  # (rows, T)
            sums.index_add_(0, owner, (weights[:, None] @ frames)[:, 0])
        return (functional.normalize(sums) @ text).numpy()

    def frames(self, moment: int) -> NDArray[np.float32]:
        """Its unit vectors (frames, D), in order of time."""
        first = self.sizes[:moment].sum()
        rows = slice(first, first + self.sizes[moment])
        return np.concatenate(self.levels[rows] * self.scales[rows, :, None])

    def best_span(self, text: Tensor, moment: int) -> Span:
        """The part of a moment around its best frame. Each frame stands for an equal share."""
        scores = self.frames(moment) @ text.numpy()
        fits = scores >= scores.max() - _NEAR_BEST
        first = last = int(scores.argmax())
        while first > 0 and fits[first - 1]:
            first -= 1
        while last + 1 < len(fits) and fits[last + 1]:
            last += 1
        start, end = self.spans[moment]
        edges = np.linspace(start, end, len(fits) + 1).round(3)
        return float(edges[first]), float(edges[last + 1])
