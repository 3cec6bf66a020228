"""Choosing a few frames to represent a clip, for models in which every frame is expensive."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageColor

from vidcap.video.read.frames import Frames
from vidcap.video.read.picture import Picture

PROBES = 15  # odd, so that one of them is the middle frame

_COLOURS = (
    *("black", "grey", "silver", "white", "red", "maroon", "orange", "yellow", "lime", "green"),
    *("cyan", "blue", "navy", "purple", "magenta"),
)
_NOISE = 12  # levels of 255
_THUMBNAIL = (48, 32)
_FINE_THUMBNAIL = (240, 160)  # in which one line of small text still shows


def telling_frames(probes: Frames, most: int) -> Frames:
    """Up to `most` of the evenly spaced probes, closer together where more changes.

    Fades are left out, and so is a frame that repeats the one before it.
    """
    thumbnails = np.array([_thumbnail(picture) for picture in probes.images], dtype=np.float32)
    usable = np.flatnonzero(_has_contrast(thumbnails))
    if not len(usable):  # a dark terminal or a night sky has only fine detail
        usable = np.flatnonzero([not _is_flat(picture) for picture in probes.images])
    if len(usable) < 2:
        return _picked(probes, usable.tolist() or [len(thumbnails) // 2])
    # The root keeps one cut from drawing every frame to itself.
    steps = np.sqrt(np.abs(np.diff(thumbnails[usable], axis=0)).mean(axis=(1, 2, 3)))
    progress = np.cumsum([0, *(steps + steps.mean() + 1e-6)])  # half change, and half time
    wanted = (np.arange(most) + 0.5) / most * progress[-1]
    chosen: list[int] = []
    for index in usable[np.abs(progress - wanted[:, None]).argmin(axis=1)]:
        if not chosen or np.abs(thumbnails[index] - thumbnails[chosen[-1]]).max() > _NOISE:
            chosen.append(int(index))
    return _picked(probes, chosen)


def blank_colour(pictures: Sequence[Picture]) -> str | None:
    """The colour of pictures that show nothing else."""
    if not all(map(_is_flat, pictures)):
        return None
    colours = {_nearest_colour(picture[::8, ::8].mean(axis=(0, 1))) for picture in pictures}
    return " and ".join(sorted(colours))


def _nearest_colour(rgb: NDArray[np.float64]) -> str:
    name = min(_COLOURS, key=lambda name: np.abs(rgb - ImageColor.getrgb(name)).sum())
    return {"lime": "green", "silver": "grey", "navy": "blue", "maroon": "red"}.get(name, name)


def _is_flat(picture: Picture) -> bool:
    """Whether it is all one colour, without even a line of small text."""
    pixels = _thumbnail(picture, _FINE_THUMBNAIL).reshape(-1, 3)
    return bool(np.ptp(pixels, axis=0).max() <= 2 * _NOISE)


def _picked(probes: Frames, chosen: Sequence[int]) -> Frames:
    images, times = [probes.images[i] for i in chosen], [probes.times[i] for i in chosen]
    return Frames(images, times, probes.duration)


def _has_contrast(thumbnails: NDArray[Any]) -> NDArray[np.bool_]:
    low, high = np.percentile(thumbnails, [1, 99], axis=(1, 2))  # ignores a small logo
    return (high - low).max(axis=1) > _NOISE


def _thumbnail(picture: Picture, size: tuple[int, int] = _THUMBNAIL) -> Picture:
    small = Image.fromarray(picture).resize(size, Image.Resampling.BOX)
    return np.asarray(small.convert("YCbCr"))
