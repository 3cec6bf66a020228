"""Fitting the confidence of segments and captions to takes that the tagger did not learn from."""

from collections.abc import Sequence

import numpy as np
import torch
from scipy.optimize import minimize

from vidcap.methods.actions.examples import LabelledTake
from vidcap.motion import segments, words
from vidcap.motion.actions import OTHER
from vidcap.motion.tagger import ActionTagger

_RIGHT_SHARE = 2 / 3  # of the frames that a right caption speaks of, which show what it says


def calibrate(tagger: ActionTagger, takes: Sequence[LabelledTake]) -> None:
    """A segment is right if its action is true of half of its frames."""
    if not takes:
        return
    tagged = [(tagger.tag(joints).chances, is_true) for joints, is_true in takes]
    evidences, verdicts = [], []
    for chances, is_true in tagged:
        for stretch in tagger.stretches(chances):
            part = slice(stretch.start, stretch.end), stretch.action
            evidences.append(tagger.calibrator.evidence(stretch.action, chances[part]))
            verdicts.append(is_true[part].mean() >= 0.5)
    tagger.calibration.copy_(torch.from_numpy(platt_scaling(evidences, verdicts)))

    evidences, verdicts = [], []
    for chances, is_true in tagged:
        told = words.chosen(tagger.actions, segments.without_guesses(tagger.stretches(chances)))
        right = [is_true[s.start : s.end, s.action] & (s.action != OTHER) for s in told]
        evidences.append(segments.caption_evidence(told))
        verdicts.append(np.concatenate(right).mean() >= _RIGHT_SHARE)
    tagger.caption_calibration.copy_(torch.from_numpy(platt_scaling(evidences, verdicts)))


def platt_scaling(evidences: Sequence[np.ndarray], is_right: Sequence[bool]) -> np.ndarray:
    """Logistic weights. Where data is scarce, a prior holds them to the first column alone."""
    signed = np.array(evidences) * np.where(is_right, 1, -1)[:, None]
    prior = np.eye(signed.shape[1])[0]

    def loss(weights: np.ndarray) -> float:
        return np.logaddexp(0, -signed @ weights).sum() + ((weights - prior) ** 2).sum() / 2

    return minimize(loss, prior).x
