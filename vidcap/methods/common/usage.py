"""Two estimates, from how a clip looks, of the share of its captions that use each word.

A training clip is judged without the clips of its own source video, as a new clip would be.
"""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.typing import NDArray

from vidcap.methods.common.neighbours import Neighbours

_PARTS = 10
_RIDGE = 2.0

LeftOut = NDArray[np.bool_] | None  # (training clips,)


def usage_of(
    clips: Sequence[Sequence[Iterable[Hashable]]], candidates: Sequence[Hashable]
) -> NDArray[np.float64]:
    """(clips, candidates): the share of each clip's captions that have each candidate."""
    columns = {candidate: column for column, candidate in enumerate(candidates)}
    usage = np.zeros((len(clips), len(columns)))
    for row, captions in zip(usage, clips, strict=True):
        for caption in captions:
            row[[columns[used] for used in columns.keys() & caption]] += 1 / len(captions)
    return usage


@dataclass(frozen=True)
class RegressedUsage:
    """A ridge regression. It keeps nothing of any one clip."""

    weights: NDArray[np.float32]  # (D, candidates)
    usual: NDArray[np.float32]  # (candidates,)
    # Only in training: for each clip, the regression that was fitted without its part of the clips.
    without: list["RegressedUsage"] = field(default_factory=list)

    @classmethod
    def fit(cls, vectors: np.ndarray, usage: np.ndarray, groups: NDArray[np.int64]) -> Self:
        """`vectors` (clips, D) is centred and of unit length, and `usage` (clips, candidates)."""

        def fitted(rows: NDArray[np.bool_]) -> "RegressedUsage":
            x, y = vectors[rows], usage[rows].astype(np.float32)
            usual = y.sum(0) / max(len(y), 1)
            gram = x.T @ x + _RIDGE * np.eye(x.shape[1], dtype=np.float32)
            return cls(np.linalg.solve(gram, x.T @ (y - usual)), usual)

        parts = groups % _PARTS
        others = {part: fitted(parts != part) for part in np.unique(parts)}
        whole = fitted(parts >= 0)
        return cls(whole.weights, whole.usual, [others[part] for part in parts])

    @property
    def arrays(self) -> dict[str, np.ndarray]:
        return {"weights": self.weights, "usual": self.usual}

    def shares(self, centred: np.ndarray, left_out: LeftOut) -> tuple[np.ndarray, np.ndarray]:
        """(candidates,) each: over all clips, and for this one."""
        model = self if left_out is None else self.without[left_out.argmax()]
        return model.usual, (model.usual + centred @ model.weights).clip(0, 1)


@dataclass(frozen=True)
class NearestUsage:
    """The mean over the nearest training clips. It keeps each one's vector and words."""

    vectors: NDArray[np.float32]  # (clips, D)
    usage: NDArray[np.float16]  # (clips, candidates)
    totals: NDArray[np.float64]  # (candidates,): the sum of `usage` over clips

    @classmethod
    def fit(cls, vectors: np.ndarray, usage: np.ndarray, groups: NDArray[np.int64]) -> Self:
        shares = usage.astype(np.float16)
        return cls(vectors, shares, shares.sum(0, np.float64))

    @property
    def arrays(self) -> dict[str, np.ndarray]:
        return vars(self)

    def shares(self, centred: np.ndarray, left_out: LeftOut) -> tuple[np.ndarray, np.ndarray]:
        own = self.usage[:0] if left_out is None else self.usage[left_out]
        usual = (self.totals - own.sum(0, np.float64)) / max(len(self.usage) - len(own), 1)
        neighbours = Neighbours(self.vectors, np.zeros_like(centred))
        rows, weights = neighbours.nearest(centred, left_out=left_out)
        return usual, weights @ self.usage[rows].astype(np.float32)


Usage = RegressedUsage | NearestUsage
