"""From each frame's scores to stretches of one action. Times are in frames."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, logit

from vidcap.motion.actions import OTHER
from vidcap.motion.measures import runs
from vidcap.motion.paths import best_path

_MOST_EVIDENCE = 3.0  # nats a frame, so that a glitch of a frame or two cannot buy a segment
_LEAST_NAMED = 0.3  # the confidence under which a name misleads more than it tells


@dataclass(frozen=True)
class ActionSpan:
    action: int
    start: int
    end: int
    confidence: float

    def __len__(self) -> int:
        return self.end - self.start


@dataclass(frozen=True)
class Calibration:
    """Confidence as a logistic function. The tagger overrates what it has seldom seen."""

    shares: np.ndarray  # of the training frames that show each action
    weights: np.ndarray
    caption_weights: np.ndarray

    def confidence(self, action: int, chances: np.ndarray) -> float:
        """That a stretch shows an action, given the action's probability in each of its frames."""
        return float(expit(self.evidence(action, chances) @ self.weights))

    def caption_confidence(self, told: Sequence[ActionSpan]) -> float:
        return float(expit(caption_evidence(told) @ self.caption_weights))

    def evidence(self, action: int, chances: np.ndarray) -> np.ndarray:
        mean = np.clip(chances.mean(), 1e-3, 1 - 1e-3)
        commonness = self.shares[action] * len(self.shares)
        return np.array([*np.log([mean / (1 - mean), len(chances) / 10, commonness]), 1.0])


def caption_evidence(told: Sequence[ActionSpan]) -> np.ndarray:
    """How sure the frames that a caption speaks of are. A nameless stretch counts against it."""
    sure = np.average([s.confidence * (s.action != OTHER) for s in told], weights=[*map(len, told)])
    return np.array([logit(np.clip(sure, 0.01, 0.99)), 1.0])


def find_stretches(
    chances: np.ndarray, change_cost: float, calibration: Calibration
) -> list[ActionSpan]:
    """The likeliest actions of (T, actions) probabilities, where every change has a cost."""
    scores = np.log(chances.T + 1e-9)
    path = best_path(np.maximum(scores - scores.max(axis=0), -_MOST_EVIDENCE), change_cost)
    return [
        ActionSpan(int(path[a]), a, b, calibration.confidence(path[a], chances[a:b, path[a]]))
        for a, b in runs(path)
    ]


def without_guesses(stretches: list[ActionSpan]) -> list[ActionSpan]:
    """The least sure stretches lose their names, and join any nameless neighbours."""
    kept: list[ActionSpan] = []
    for stretch in stretches:
        if stretch.confidence < _LEAST_NAMED:
            stretch = replace(stretch, action=OTHER)
        if kept and kept[-1].action == stretch.action == OTHER:
            last = kept.pop()
            stretch = ActionSpan(
                OTHER, last.start, stretch.end, min(last.confidence, stretch.confidence)
            )
        kept.append(stretch)
    return kept
