"""Fades, dissolves and wipes, which change too little from frame to frame to show as cuts.

Whatever its kind, a transition is a short gap across which the colours change far more than they
do in the moments before and after it. Movement within a shot leaves the colours much as they are.
"""

from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

RATE = 8  # thumbnails a second
THUMBNAIL = (24, 16)  # width, height

_GAPS = (2, 4, 8, 12, 16, 24)  # in thumbnails: transitions of up to three seconds
_SIDE = 6  # thumbnails before and after a gap, which show how much each shot changes by itself
_LEAST_CHANGE = 0.3  # Hellinger distance, from 0 to 1
_GAP_COST = 0.003  # for each thumbnail, so that the tightest gap around a transition wins
_TAIL = 2  # thumbnails on either side of that gap, in which a trace of the other shot is left
_CHROMA_GAIN = 2.5  # real colours lie close to grey
_BLOCK = 512


class Boundary(NamedTuple):
    """When one picture starts to give way to another, and when it has. At a cut, all are equal."""

    start: float
    middle: float
    end: float


def find_transitions(thumbnails: NDArray[np.uint8], cuts: Sequence[float]) -> list[Boundary]:
    """Each change of shot that is not among the ascending `cuts`."""
    blocks = np.split(thumbnails, range(_BLOCK, len(thumbnails), _BLOCK))
    roots = np.concatenate([np.sqrt(_histograms(block)) for block in blocks])

    def distance(first: NDArray[np.int64] | int, second: NDArray[np.int64] | int) -> np.ndarray:
        return np.sqrt(np.maximum(1 - (roots[first] * roots[second]).sum(axis=-1), 0))

    candidates = []
    for gap in _GAPS:
        starts = np.arange(_SIDE, len(roots) - gap - _SIDE)
        before, after = (starts - _SIDE, starts), (starts + gap, starts + gap + _SIDE)
        across = np.min([distance(one, other) for one in before for other in after], axis=0)
        change = across - (distance(*before) + distance(*after)) / 2
        for place in np.flatnonzero(change > _LEAST_CHANGE):
            candidates.append((change[place] - _GAP_COST * gap, starts[place], starts[place] + gap))

    found = []
    explained = np.zeros(len(roots), dtype=bool)
    for _, start, end in sorted(candidates, reverse=True):
        if explained[start : end + 1].any():
            continue
        explained[start - _SIDE // 2 : end + _SIDE // 2 + 1] = True
        if bisect_left(cuts, (start - 1) / RATE) == bisect_left(cuts, (end + 1) / RATE):
            within = np.arange(start, end + 1)
            like_the_first = (distance(within, start) < distance(within, end)).sum()
            places = start - _TAIL, start + like_the_first - 0.5, end + _TAIL
            found.append(Boundary(*(float(place) / RATE for place in places)))
    return sorted(found)


def _histograms(thumbnails: NDArray[np.uint8]) -> NDArray[np.float32]:
    """(T, bins). Each pixel is shared between its nearest bins, so a slight tint moves little."""
    rgb = thumbnails.reshape(len(thumbnails), -1, 3)
    pixels = cv2.cvtColor(rgb, cv2.COLOR_RGB2YCrCb).astype(np.float32) / 255
    pixels[..., 1:] = np.clip((pixels[..., 1:] - 0.5) * _CHROMA_GAIN + 0.5, 0, 1)
    luma, red, blue = (
        np.maximum(1 - np.abs(pixels[..., [channel]] * top - np.arange(top + 1, dtype="f4")), 0)
        for channel, top in enumerate((4, 6, 6))
    )
    pairs = (luma[..., None] * red[:, :, None]).reshape(*rgb.shape[:2], -1)
    return (pairs.transpose(0, 2, 1) @ blue).reshape(len(rgb), -1) / rgb.shape[1]
