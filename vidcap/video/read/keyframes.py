"""Choosing a few frames to represent a clip, for models in which every frame is expensive.

Evenly spaced frames, the probes, are decoded and compared as thumbnails. `representative_frames`
returns one probe for each long scene. `distinct_frames` returns a few that together cover the
clip, for an encoder that then judges what they show.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from vidcap.results import Span
from vidcap.video.read.frames import Frames, sample_frames
from vidcap.video.read.picture import Picture

PROBES = 15  # odd, so that one of them is the middle frame

_SMALLEST_SCENE = 3  # probes: a fifth of the clip
_SAME_COLOURS = 0.45  # Hellinger distance between colour histograms, from 0 to 1
_SAME_LAYOUT = 25  # mean difference of brightness, in levels of 255
_CUT_RATIO = 2  # a cut changes the layout this many times more than the steps beside it
_BLANK_SPREAD = 12  # levels of 255
# The mean difference of the probes from their nearest chosen frame, in levels of 255, that earns
# a second and third frame, and each further one. An action is told from several frames.
_MOVES, _CHANGES = 1, 6
_THUMBNAIL = (48, 32)
_FINE_THUMBNAIL = (240, 160)  # in which one line of small text still shows
_LEVELS = (6, 24, 24)  # of Y, Cb and Cr; few of Y, since exposure drifts within a scene


class Cover(NamedTuple):
    frames: Frames
    shares: list[float]  # of the clip that looks most like each frame; they sum to 1
    is_blank: bool  # nothing but flat colour was seen


def telling_frames(path: Path, most: int, span: Span | None = None) -> Frames:
    """Up to `most` frames in order of time, closer together where more changes.

    Fades are left out, and so is a frame that repeats the one before it.
    """
    probes = sample_frames(path, max(PROBES, 3 * most), span=span)
    thumbnails = np.array([_thumbnail(picture) for picture in probes.images], dtype=np.float32)
    usable = np.flatnonzero(_has_contrast(thumbnails))
    if not len(usable):  # a dark terminal or a night sky has only fine detail
        usable = np.flatnonzero([not is_flat(picture) for picture in probes.images])
    if len(usable) < 2:
        return _picked(probes, usable.tolist() or [len(thumbnails) // 2])
    # The root keeps one cut from drawing every frame to itself.
    steps = np.sqrt(np.abs(np.diff(thumbnails[usable], axis=0)).mean(axis=(1, 2, 3)))
    progress = np.cumsum([0, *(steps + steps.mean() + 1e-6)])  # half change, and half time
    wanted = (np.arange(most) + 0.5) / most * progress[-1]
    chosen: list[int] = []
    for index in usable[np.abs(progress - wanted[:, None]).argmin(axis=1)]:
        if not chosen or np.abs(thumbnails[index] - thumbnails[chosen[-1]]).max() > _BLANK_SPREAD:
            chosen.append(int(index))
    return _picked(probes, chosen)


def is_flat(picture: Picture) -> bool:
    return not _has_detail(picture)


def distinct_frames(path: Path, most: int, span: Span | None = None) -> Cover:
    """Up to `most` frames that differ, in order of time, without blank frames and fades."""
    probes = sample_frames(path, max(PROBES, 3 * most), span=span)
    thumbnails = np.array([_thumbnail(picture) for picture in probes.images])
    usable = np.flatnonzero(_has_contrast(thumbnails))
    if not len(usable):  # a dark terminal or a night sky has only fine detail
        usable = np.flatnonzero([_has_detail(picture) for picture in probes.images])
    is_blank = not len(usable)
    if is_blank:
        usable = np.array([len(thumbnails) // 2])
    pixels = thumbnails[usable].astype(np.float32)
    distances = np.abs(pixels[:, None] - pixels).mean(axis=(2, 3)).max(axis=-1)
    # Greedy k-medoids: each new frame is the one that brings the probes nearest to a chosen one.
    chosen = [int(distances.sum(axis=1).argmin())]
    while len(chosen) < most:
        nearest = distances[chosen].min(axis=0)
        if nearest.mean() <= (_MOVES if len(chosen) < 3 else _CHANGES):
            break
        chosen.append(int(np.minimum(distances, nearest).sum(axis=1).argmin()))
    chosen.sort()
    shares = np.bincount(distances[chosen].argmin(axis=0)) / len(usable)
    return Cover(_picked(probes, usable[chosen].tolist()), shares.tolist(), is_blank)


def representative_frames(
    path: Path,
    *,
    count: int | None = None,
    most: int = 4,
    span: Span | None = None,
    square_pixels: bool = False,
) -> Frames:
    """One frame of each scene, up to `most`, in order of time; or exactly `count` frames.

    By default the pictures keep their stored pixel aspect, as SmolVLM squashes them to a square.
    """
    if count is not None and count != 1:
        return sample_frames(path, count, span=span, square_pixels=square_pixels)
    probes = sample_frames(path, PROBES, span=span, square_pixels=square_pixels)
    return _picked(probes, choose_scenes(probes.images, count or most))


def _picked(probes: Frames, chosen: Sequence[int]) -> Frames:
    images, times = [probes.images[i] for i in chosen], [probes.times[i] for i in chosen]
    return Frames(images, times, probes.duration)


def choose_scenes(pictures: Sequence[Picture], most: int) -> list[int]:
    """The indices of the middle picture, and of one picture from each other long scene."""
    thumbnails = np.array([_thumbnail(picture) for picture in pictures])
    middle = len(pictures) // 2
    usable = _has_contrast(thumbnails)
    if not usable.any():
        return [middle]
    roots = np.sqrt([_histogram(small) for small in thumbnails])
    distances = np.sqrt(np.maximum(1 - roots @ roots.T, 0))
    alike = (distances < _SAME_COLOURS) & ~_cut_apart(thumbnails) & usable & usable[:, None]

    chosen = [middle] if alike[middle].sum() >= _SMALLEST_SCENE else []
    while len(chosen) < most:
        left = usable & ~alike[chosen].any(axis=0)
        gains = (alike & left).sum(axis=1) * left
        if chosen and gains.max() < _SMALLEST_SCENE:
            break
        candidates = np.flatnonzero(gains == gains.max())
        spread = (distances * (alike & left)).sum(axis=1)[candidates]
        typical = candidates[spread <= spread.min() + 1e-6]
        chosen.append(int(typical[len(typical) // 2]))
    return sorted(chosen)


def _has_contrast(thumbnails: NDArray[Any]) -> NDArray[np.bool_]:
    low, high = np.percentile(thumbnails, [1, 99], axis=(1, 2))  # ignores a small logo
    return (high - low).max(axis=1) > _BLANK_SPREAD


def _has_detail(picture: Picture) -> bool:
    pixels = _thumbnail(picture, _FINE_THUMBNAIL).reshape(-1, 3)
    return bool(np.ptp(pixels, axis=0).max() > 2 * _BLANK_SPREAD)


def _cut_apart(thumbnails: NDArray[np.uint8]) -> NDArray[np.bool_]:
    """Which pairs show different shots. Colours alone miss these in one room, or in monochrome."""
    brightness = thumbnails[..., 0].astype(np.float32)
    layout = np.abs(brightness[:, None] - brightness).mean(axis=(2, 3))
    steps = np.diagonal(layout, 1)
    beside = np.pad(steps, 1)
    cuts = steps > np.maximum(_CUT_RATIO * (beside[:-2] + beside[2:]) / 2, _SAME_LAYOUT)
    shots = np.concatenate([[0], np.cumsum(cuts)])
    return (shots[:, None] != shots) & (layout > _SAME_LAYOUT)


def _thumbnail(picture: Picture, size: tuple[int, int] = _THUMBNAIL) -> Picture:
    small = Image.fromarray(picture).resize(size, Image.Resampling.BOX)
    return np.asarray(small.convert("YCbCr"))


def _histogram(thumbnail: Picture) -> NDArray[np.float64]:
    """Each pixel is shared between its nearest bins, so that a slight tint moves little."""
    pixels = thumbnail.reshape(-1, 3) / 255
    luma, blue, red = (
        np.maximum(1 - np.abs(pixels[:, [channel]] * levels - np.arange(levels + 1)), 0)
        for channel, levels in enumerate(_LEVELS)
    )
    pairs = (luma[:, :, None] * blue[:, None]).reshape(len(pixels), -1)
    return (pairs.T @ red).ravel() / len(pixels)
