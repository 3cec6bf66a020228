"""Bootstrap over clips, for any score that is a function of sums over clips."""

import numpy as np

RESAMPLES = 1000
_SEED = 0
_DRAWS_AT_ONCE = 1 << 22


def resampled_means(statistics: np.ndarray) -> np.ndarray:
    """(RESAMPLES, k): the mean of (clips, k) over each resample of the clips.

    The resamples depend on the number of clips alone, so two calls are paired.
    """
    clips = len(statistics)
    generator = np.random.default_rng(_SEED)
    step = max(_DRAWS_AT_ONCE // clips, 1)
    means = []
    for start in range(0, RESAMPLES, step):
        draws = generator.integers(clips, size=(min(step, RESAMPLES - start), clips))
        weights = np.stack([np.bincount(draw, minlength=clips) for draw in draws])
        means.append(weights / clips @ statistics)
    return np.concatenate(means)


def interval(samples: np.ndarray) -> tuple[float, float]:
    """The central 95% of a score's resampled values."""
    low, high = np.percentile(samples, [2.5, 97.5])
    return float(low), float(high)
