"""What MAMS does in the same way over any captioner: module sizes, controls and route shares."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from vidcap.errors import UsageError
from vidcap.methods.common.features import spread
from vidcap.methods.common.method import Decoded
from vidcap.results import Evaluation

CLIPS_FOR_THRESHOLDS = 8192


def small_modules(wanted: tuple[int, ...] | None, frames: int) -> tuple[int, ...]:
    """How many frames each module reads, but for the large one."""
    small = wanted or (frames // 2,)
    if not 0 < small[-1] < frames:
        raise UsageError(
            f"MAMS's small module must read fewer frames than the large one's {frames}. "
            "Lower small_frames, or extract more frames."
        )
    return small


def lottery(
    rule: str, frames: int, small: Sequence[int], random: np.random.Generator
) -> NDArray[np.float32]:
    """A control's choices: a number in [0, 1) for the route, then a priority for each frame."""
    numbers = random.random(1 + frames, np.float32)
    for count in small if rule == "even" else ():
        numbers[1:][spread(count, frames)] += 1
    return numbers


def route_shares(names: Sequence[str], decoded: Sequence[Decoded]) -> Evaluation:
    taken = Counter(result.details["route"] for result in decoded)
    shares = {name: taken[name] / len(decoded) for name in names}
    frames = sum(len(result.details["frames"]) for result in decoded) / len(decoded)
    return Evaluation({}, {}, len(decoded), {"routes": shares, "frames_read": frames})
