"""A difference between two systems, in words."""

from vidcap.metrics.paired import FEWEST_CLIPS
from vidcap.results import Difference


def describe_difference(difference: Difference, first: str, second: str, clips: int) -> str:
    """`difference` is the score of the system named `first` minus that of `second`."""
    if clips < FEWEST_CLIPS:
        count = f"{clips} clips are" if clips > 1 else "one clip is"
        return f"{difference.difference:+z.1f}: {count} too few to tell it from noise."
    low, high = difference.interval
    figures = f"{difference.difference:+z.1f} (95% interval {low:+z.1f} to {high:+z.1f})"
    if not difference.significant:
        return f"{figures}: within noise; neither is shown to be better."
    return (
        f"{figures}: more than noise; {first if difference.difference > 0 else second} is better."
    )
