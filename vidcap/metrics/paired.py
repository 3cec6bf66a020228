"""The interval of a difference between two systems on the same clips.

It holds every shift that a sign-flip permutation test would not reject, and so keeps its 5% of
false alarms on any number of clips, which a bootstrap does not. Hartigan (1969) showed that its
ends are quantiles of the mean difference over subsets of the clips.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import stdtrit

FEWEST_CLIPS = 6  # five wins out of five come by chance more often than 5% of the time, either way

_SUBSETS = 1999
_MOST_TO_LIST = 10  # clips, of which every subset is taken
_DRAWS_AT_ONCE = 1 << 22


def subset_means(statistics: np.ndarray) -> np.ndarray:
    """(subsets, k): the mean of (clips, k) over each of many subsets of the clips.

    The subsets depend on the number of clips alone, so two calls are paired.
    """
    clips = len(statistics)
    generator, step = np.random.default_rng(0), max(_DRAWS_AT_ONCE // clips, 1)
    if clips <= _MOST_TO_LIST:
        parts = iter([np.arange(1, 2**clips)[:, None] >> np.arange(clips) & 1])
    else:
        sizes = (min(step, _SUBSETS - start) for start in range(0, _SUBSETS, step))
        parts = (generator.integers(2, size=(size, clips)) for size in sizes)
    filled = (inside[inside.any(1)] for inside in parts)
    return np.concatenate([inside / inside.sum(1, keepdims=True) @ statistics for inside in filled])


def paired_interval(
    differences: np.ndarray, seeds: Sequence[Sequence[float]] = ()
) -> tuple[float, float]:
    """The 95% interval, from the difference on each subset. With too few clips, their range.

    `seeds` holds each side's score for each of its seeds. Their spread widens the interval, as in
    Welch's test.
    """
    ordered = np.sort(differences)
    outside = max((len(ordered) + 1) // 40, 1)
    low, middle, high = ordered[outside - 1], np.median(ordered), ordered[-outside]
    sides = [(np.var(own, ddof=1) / len(own), len(own) - 1) for own in seeds if len(own) > 1]
    if (variance := sum(part for part, _ in sides)) > 1e-18:
        freedom = variance**2 / sum(part**2 / degrees for part, degrees in sides)
        reach = stdtrit(freedom, 0.975) * np.sqrt(variance)
        low, high = middle - np.hypot(middle - low, reach), middle + np.hypot(high - middle, reach)
    return float(low), float(high)
