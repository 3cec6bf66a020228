"""Segments, their confidence, and forced alignment."""

from itertools import combinations_with_replacement

import numpy as np
import pytest

from vidcap.methods.actions.calibration import platt_scaling
from vidcap.motion.paths import best_spans
from vidcap.motion.segments import ActionSpan, Calibration, find_stretches, without_guesses

UNCALIBRATED = np.eye(4)[0], np.eye(2)[0]


def test_a_brief_action_gets_a_segment_and_a_glitch_does_not():
    path = [0] * 10 + [1] + [0] * 10 + [2] * 5 + [0] * 10
    calibration = Calibration(np.ones(3) / 3, *UNCALIBRATED)
    stretches = find_stretches(np.eye(3)[path] * 0.97 + 0.01, 3.0, calibration)
    assert [(s.action, s.start, s.end) for s in stretches] == [(0, 0, 21), (2, 21, 26), (0, 26, 36)]
    assert stretches[1].confidence == pytest.approx(0.98)


def test_guesses_lose_their_names_and_become_one_doubtful_stretch():
    sure, doubtful = ActionSpan(4, 0, 10, 0.9), ActionSpan(7, 40, 50, 0.4)
    guesses = [ActionSpan(5, 10, 20, 0.2), ActionSpan(0, 20, 30, 0.6), ActionSpan(6, 30, 40, 0.1)]
    assert without_guesses([sure, *guesses, doubtful]) == [
        sure,
        ActionSpan(0, 10, 40, 0.1),
        doubtful,
    ]


def test_calibration_recovers_the_true_odds():
    random, truth = np.random.default_rng(0), np.array([0.6, 0.4, 0.3, -0.5])
    evidences = np.column_stack([random.normal(size=(5000, 3)), np.ones(5000)])
    is_right = random.random(5000) < 1 / (1 + np.exp(-evidences @ truth))
    np.testing.assert_allclose(platt_scaling(evidences, is_right), truth, atol=0.08)


def test_calibration_learns_to_doubt_a_rare_action():
    shares, chances = np.array([0.95, 0.05]), np.full(20, 0.8)
    evidences = [Calibration(shares, *UNCALIBRATED).evidence(k, chances) for k in [0, 1] * 500]
    is_right = np.random.default_rng(0).random(1000) < [0.9, 0.3] * 500
    fitted = Calibration(shares, platt_scaling(evidences, is_right), None)
    assert [fitted.confidence(k, chances) for k in (0, 1)] == pytest.approx([0.9, 0.3], abs=0.05)


@pytest.mark.parametrize("seed", range(5))
def test_the_best_spans_match_enumeration(seed):
    gains = np.random.default_rng(seed).normal(size=(2, 11))
    best = max(
        (
            e
            for e in combinations_with_replacement(range(12), 4)
            if min(e[1] - e[0], e[3] - e[2]) > 2
        ),
        key=lambda e: gains[0, e[0] : e[1]].sum() + gains[1, e[2] : e[3]].sum(),
    )
    assert best_spans(gains, 3) == [best[:2], best[2:]]


def test_more_phrases_than_frames_still_come_in_order():
    edges = np.ravel(best_spans(np.zeros((5, 2)), 3))
    assert (np.diff(edges) >= 0).all() and (edges[1::2] > edges[::2]).all() and edges[-1] <= 2
