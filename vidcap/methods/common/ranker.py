"""A ranking of words: what share of a clip's captions is likely to use each one?

A logistic regression weighs how common the word is, how often clips that look alike use it, and
how well the text tower matches it to the clip. It is fitted on the training clips.
"""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from vidcap.methods.common.features import spread
from vidcap.methods.common.neighbours import Neighbours, unit
from vidcap.methods.common.tensor_file import read_tensors, write_tensors
from vidcap.methods.common.usage import LeftOut, RegressedUsage, Usage

_FORMAT = "vidcap-ranker"
_CLIPS_TO_FIT = 512
_NEWTON_STEPS = 8
_RIDGE = 0.01
_RAREST = 1e-4  # the share of captions assumed for a word that no clip uses


@dataclass(frozen=True)
class Ranker:
    usage: Usage
    mean: NDArray[np.float32]  # (D,): of the training clips' unit vectors
    text: NDArray[np.float32]  # (candidates, D): zero if the encoder has no text tower
    coefficients: NDArray[np.float64]

    @classmethod
    def fit(
        cls,
        vectors: np.ndarray,  # (clips, D)
        usage: np.ndarray,  # (clips, candidates)
        embeddings: np.ndarray | None,  # (candidates, D), by the text tower, and centred
        groups: NDArray[np.int64],
        kind: type[Usage] = RegressedUsage,
    ) -> Self:
        neighbours = Neighbours.of(vectors)
        text = np.zeros((usage.shape[1], vectors.shape[1]), np.float32)
        if embeddings is not None:
            # Scaled so that the matches of the training clips have a deviation of 1.
            text = embeddings.astype(np.float32)
            text /= max((neighbours.vectors @ text.T).std(), 1e-6)
        ranker = cls(
            kind.fit(neighbours.vectors, usage, groups), neighbours.mean, text, np.zeros(0)
        )
        rows = spread(min(len(vectors), _CLIPS_TO_FIT), len(vectors))
        evidence = [ranker._evidence(vectors[row], groups == groups[row]) for row in rows]
        fitted = _logistic_regression(np.concatenate(evidence), usage[rows].flatten())
        return replace(ranker, coefficients=fitted)

    def scores(self, vector: np.ndarray, left_out: LeftOut = None) -> NDArray[np.float32]:
        """(candidates, 2): each word's log-odds for the clip, and its gain over the usual odds."""
        evidence = self._evidence(vector, left_out)
        log_odds = evidence @ self.coefficients
        return np.stack([log_odds, log_odds - evidence[:, 0]], axis=1).astype(np.float32)

    def save(self, path: Path) -> None:
        arrays = {name: value for name, value in vars(self).items() if name != "usage"}
        write_tensors(path, _FORMAT, arrays | self.usage.arrays)

    @classmethod
    def load(cls, path: Path, kind: type[Usage]) -> Self:
        arrays: dict[str, Any] = read_tensors(path, _FORMAT)[0]
        own = [arrays.pop(name) for name in ("mean", "text", "coefficients")]
        return cls(kind(**arrays), *own)

    def _evidence(self, vector: np.ndarray, left_out: LeftOut) -> np.ndarray:
        """(candidates, terms). The first term is the word's log-odds over all clips."""
        centred = unit(unit(vector) - self.mean).astype(np.float32)
        usual, expected = self.usage.shares(centred, left_out)
        usual = usual.astype(np.float64).clip(0, 0.99) + _RAREST
        prior = np.log(usual / (1 - usual))
        nearby = np.log(0.2 + 0.8 * expected / usual)
        match = self.text @ centred
        terms = prior, np.ones_like(prior), nearby, match, nearby * prior, match * prior, match**2
        return np.stack(terms, axis=1)


def _logistic_regression(evidence: np.ndarray, targets: np.ndarray) -> NDArray[np.float64]:
    """By Newton's method, starting from the prior alone. Steps that overshoot are halved."""
    start = np.eye(evidence.shape[1])[0]

    def loss(coefficients: np.ndarray) -> float:
        logits = evidence @ coefficients
        penalty = _RIDGE / 2 * np.square(coefficients - start).sum()
        return (np.logaddexp(0, logits) - targets * logits).sum() + penalty

    coefficients, lowest = start, loss(start)
    for _ in range(_NEWTON_STEPS):
        p = (1 + np.tanh(evidence @ coefficients / 2)) / 2
        gradient = evidence.T @ (p - targets) + _RIDGE * (coefficients - start)
        hessian = evidence.T * (p * (1 - p)) @ evidence + _RIDGE * np.eye(len(start))
        step = np.linalg.solve(hessian, gradient)
        while (reached := loss(coefficients - step)) > lowest:
            step /= 2
        coefficients, lowest = coefficients - step, reached
    return coefficients
