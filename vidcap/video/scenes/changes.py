"""Where the content of one shot changes: someone arrives, leaves, or moves on to another thing.

This is bottom-up change point detection. The shot starts as many short stretches, and the two
neighbours that look most alike are joined until all that are left differ by more than the shot's
own restlessness. A still shot stays whole, however long it is.
"""

import numpy as np
from numpy.typing import NDArray

from vidcap.video.scenes.transitions import RATE

SHORTEST_EVENT_SECONDS = 2.5

_STEP_SECONDS = 0.5
_LEAST_CHANGE = 0.25  # of the picture's own contrast
_LEAST_CONTRAST = 8  # levels of 255; below this, differences are noise
_RESTLESS_SECONDS = 1.5
_OVER_RESTLESSNESS = 0.6
_FULL_WEIGHT_SECONDS = 6  # a longer stretch counts for no more, or drifting light would split it


def find_changes(thumbnails: NDArray[np.uint8]) -> list[float]:
    """The seconds, from the first of a shot's thumbnails, at which a new event begins."""
    if len(thumbnails) < 2 * SHORTEST_EVENT_SECONDS * RATE:
        return []
    pictures = thumbnails[:: round(_STEP_SECONDS * RATE)].astype(np.float32)
    pictures -= pictures.mean(axis=(1, 2), keepdims=True)  # exposure is not content
    sums = pictures.reshape(len(pictures), -1)  # for each stretch, at the place of its first step
    lag = round(_RESTLESS_SECONDS / _STEP_SECONDS)
    restlessness = np.median(np.square(sums[lag:] - sums[:-lag]).mean(axis=1))
    contrast = max(np.square(sums).mean(), _LEAST_CONTRAST**2)
    full_weight = _FULL_WEIGHT_SECONDS / _STEP_SECONDS
    limit = max(_LEAST_CHANGE**2 * contrast, _OVER_RESTLESSNESS * restlessness) * full_weight / 2

    count = len(sums)
    sizes, previous = np.ones(count, dtype=int), np.arange(count) - 1

    def cost(right: int) -> float:
        """Of joining a stretch to the one before it: Ward's criterion, with capped weights."""
        left = previous[right]
        difference = np.square(sums[left] / sizes[left] - sums[right] / sizes[right]).mean()
        return float(difference / (1 / np.minimum(sizes[[left, right]], full_weight)).sum())

    costs = np.array([np.inf, *map(cost, range(1, count))])  # infinite where no stretch starts
    while np.isfinite(costs[right := int(costs.argmin())]):
        if costs[right] > limit:  # only stretches that are too short may still be joined
            is_short = sizes * _STEP_SECONDS < SHORTEST_EVENT_SECONDS
            allowed = np.where(is_short | is_short[previous], costs, np.inf)
            if not np.isfinite(allowed[right := int(allowed.argmin())]):
                break
        left, following = previous[right], right + sizes[right]
        sums[left] += sums[right]
        sizes[left] += sizes[right]
        costs[right] = np.inf
        if left > 0:
            costs[left] = cost(left)
        if following < count:
            previous[following] = left
            costs[following] = cost(following)
    return [float(start - 0.5) * _STEP_SECONDS for start in np.flatnonzero(np.isfinite(costs))]
