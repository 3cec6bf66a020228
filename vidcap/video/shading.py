"""Telling what a computer drew from what a camera saw: the one is flat between its sharp edges."""

import cv2
import numpy as np
from numpy.typing import NDArray

from vidcap.video.read.picture import Picture

FLAT, EDGE, SHARP = 4, 16, 48  # steps between neighbouring pixels, in levels of 255
# The most `shading` of a drawing, of a slide with a photograph, and of one printed over it.
DRAWN, PLAIN, ILLUSTRATED = 0.1, 0.33, 0.6
BANNERS = 0.7  # of the height; banners and subtitles lie below

_SIDE = 320


def shrunk(picture: Picture) -> Picture:
    """A copy of the size in which shading is measured."""
    height, width, _ = picture.shape
    scale = min(_SIDE / max(width, height), 1)
    size = max(round(width * scale), 1), max(round(height * scale), 1)
    return np.asarray(cv2.resize(picture, size, interpolation=cv2.INTER_AREA))


def steps(small: Picture) -> NDArray[np.uint8]:
    """(height, width): how much each pixel's neighbours differ, in the channel where most."""
    gradient = cv2.morphologyEx(small, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    return np.maximum.reduce(cv2.split(gradient))


def shading(small: Picture) -> float:
    """The share of the picture, away from sharp edges, that is not flat. It is 1 without print."""
    own = steps(small)
    away = cv2.dilate(own, np.ones((5, 5), np.uint8)) <= SHARP
    has_print = own[: round(BANNERS * len(own))].max(initial=0) > SHARP
    return float((own[away] > FLAT).mean()) if has_print and away.any() else 1.0
