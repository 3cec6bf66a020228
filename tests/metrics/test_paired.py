"""Equal systems are called different in at most 5% of trials, and unequal ones are told apart."""

from itertools import product

import numpy as np
import pytest

from vidcap.metrics.paired import FEWEST_CLIPS, paired_interval, subset_means


def share_called_different(differences, seeds=None):
    """`differences` is (clips, trials)."""
    trials = subset_means(differences).T
    ends = np.array([*map(paired_interval, trials, [()] * len(trials) if seeds is None else seeds)])
    return np.mean((ends[:, 0] > 0) | (ends[:, 1] < 0))


@pytest.mark.parametrize("clips", [FEWEST_CLIPS, 7, 9])
def test_the_level_is_exact_over_every_way_that_chance_could_fall(clips):
    signs = np.array([*product([-1, 1], repeat=clips)]).T
    sizes = np.random.default_rng(0).exponential(size=(clips, 1))
    assert 0.03 < share_called_different(signs * sizes) <= 0.05


@pytest.mark.parametrize("clips", [12, 30, 150])
def test_skewed_scores_keep_the_level_and_a_gain_is_found(clips):
    ours, theirs = np.random.default_rng(0).exponential(size=(2, clips, 2000)) ** 2
    assert 0.035 < share_called_different(ours - theirs) < 0.06
    assert share_called_different(ours - theirs + 40 / clips**0.5) > 0.9


@pytest.mark.parametrize("count", [2, 3])
def test_the_luck_of_seeds_is_not_a_gain(count):
    random = np.random.default_rng(0)
    scores = random.normal(size=(2000, 2, count, 1)) + random.normal(size=(2000, 2, count, 50))
    differences = (scores[:, 0] - scores[:, 1]).mean(1).T
    assert share_called_different(differences) > 0.5
    assert share_called_different(differences, scores.mean(-1)) < 0.06
