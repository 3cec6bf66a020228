"""Frames by timestamp, as a player shows them, from whatever file people have."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from pathlib import Path
from typing import TypeVar

import av
import numpy as np
from numpy.typing import NDArray

from vidcap.errors import InputError, UsageError, suggest
from vidcap.results import Span
from vidcap.runtime.fingerprint import stamp
from vidcap.runtime.terminal import log
from vidcap.video.read import decord
from vidcap.video.read.file import blaming, check_size, open_video, require_file, require_unchanged
from vidcap.video.read.index import Index, build_index
from vidcap.video.read.picture import Look, Painter, Picture
from vidcap.video.read.pyav import FrameDecoder
from vidcap.video.read.sequence import Animation, PictureFolder, open_sequence

DECODERS = ("pyav", "decord")
SHORT_SIDE = 720  # more than any encoder looks at; larger frames are scaled down to it
MAX_HELD_BYTES = 2**31  # of the pictures that `sample_frames` returns

_SPAN_SLACK_SECONDS = 1  # annotations are often rounded up to whole seconds

T = TypeVar("T")


class Damaged(InputError):
    """Some of a video's frames cannot be decoded."""


@dataclass(frozen=True)
class Frames:
    images: list[Picture]  # each (height, width, 3), RGB, all of one size
    times: list[float]  # when each picture appears, in seconds from the video's first frame
    duration: float  # of the whole video, or of the span that was asked for


@dataclass(frozen=True)
class VideoInfo:
    duration: float
    frame_count: int
    start: float = 0.0  # the first frame's second on the container's clock
    damaged: bool = False  # whether a decoder has met damage so far


@dataclass
class _Video:
    path: Path
    stamp: str
    index: Index | PictureFolder | Animation
    look: Look
    container: str = ""
    warned: bool = False
    damaged: bool = False

    def warn_once(self, fault: str) -> None:
        if not self.warned:
            self.warned = True
            log.warning("%s: %s", self.path, fault)


def require_decoder(name: str) -> None:
    if name not in DECODERS:
        raise UsageError(f"Unknown decoder '{name}'. {suggest(name, DECODERS)}")


def probe(path: Path) -> VideoInfo:
    """What the file really holds, whatever its headers say. Decodes its first frame."""
    video = _inspect(path)
    start = video.index.start if isinstance(video.index, Index) else 0
    return VideoInfo(video.index.duration, len(video.index.times), start, video.damaged)


def sample_frames(
    path: Path,
    count: int,
    *,
    span: Span | None = None,
    decoder: str = "pyav",
    short_side: int = SHORT_SIDE,
    square_pixels: bool = True,
) -> Frames:
    """The pictures on screen at the midpoints of `count` equal parts of the video or `span`.

    A clip with fewer frames than `count` repeats them. `square_pixels=False` leaves anamorphic
    video unstretched, for models that squash it anyway. Safe to call from several threads.
    """
    video = _inspect(path)
    width, height = Painter(video.look, short_side, square_pixels).size
    if min(count, len(video.index.times)) * width * height * 3 > MAX_HELD_BYTES:
        raise InputError(
            path,
            f"{count} frames of {width}x{height} are over the limit of {MAX_HELD_BYTES >> 30} GiB. "
            "Ask for fewer frames.",
        )
    return Frames(
        *sample_converted(
            path,
            count,
            lambda picture: picture,
            span=span,
            decoder=decoder,
            short_side=short_side,
            square_pixels=square_pixels,
        )
    )


def sample_converted(
    path: Path,
    count: int,
    convert: Callable[[Picture], T],
    *,
    only: Sequence[int] | None = None,
    span: Span | None = None,
    decoder: str = "pyav",
    short_side: int = SHORT_SIDE,
    square_pixels: bool = True,
) -> tuple[list[T], list[float], float]:
    """Like `sample_frames`, but each picture is converted as it is decoded, and then let go.

    `only` picks some of the `count` frames. Returns the results, their times and the duration.
    """
    require_decoder(decoder)
    if count < 1:
        raise UsageError(f"The number of frames must be at least 1, not {count}.")
    video = _inspect(path)
    start, end = _within(video, span)
    parts = np.arange(count) if only is None else np.array(only)
    wanted = start + (parts + 0.5) * (end - start) / count
    on_screen = np.searchsorted(video.index.times, wanted + 1e-6, side="right") - 1
    ranks, places = np.unique(on_screen, return_inverse=True)
    pictures = _read(video, ranks, Painter(video.look, short_side, square_pixels), decoder)
    with blaming(path):
        found = [(second, convert(picture)) for second, picture in pictures]
    return [found[i][1] for i in places], [found[i][0] for i in places], end - start


def every_frame(
    path: Path, *, short_side: int, rate: float | None = None
) -> Iterator[tuple[float, Picture]]:
    """Each frame's second and picture, one at a time, and at most `rate` of them a second."""
    video = _inspect(path)
    times = video.index.times
    ranks = np.arange(len(times))
    if rate:
        _, ranks = np.unique(np.floor(times * rate + 1e-6), return_index=True)
    return _read(video, ranks, Painter(video.look, short_side, square_pixels=True))


def steady_rate(path: Path) -> Fraction:
    """The rate at which most frames follow each other, whatever the headers say."""
    index = _inspect(path).index
    gaps = np.diff([*index.times, index.duration])
    usual = np.quantile(gaps[gaps > 0], 0.5, method="lower")
    gaps = gaps[np.abs(gaps - usual) < usual / 2]
    rate = float(1 / gaps.mean())
    named = Fraction(round(rate)), Fraction(round(rate * 1.001) * 1000, 1001)
    nearest = min(named, key=lambda other: abs(other - rate))
    if abs(nearest / rate - 1) < 0.0005 + 0.001 / gaps.sum():  # stamps may be whole milliseconds
        return nearest
    return Fraction(max(round(rate * 100), 1), 100)


def look_of(path: Path) -> Look:
    return _inspect(path).look


def stored_frames(path: Path, span: Span, rate: Fraction) -> Iterator[av.VideoFrame]:
    """The span at a steady rate, as it is stored. No frame is from outside it.

    Raises `Damaged` where a player would show a broken or a frozen picture.
    """
    video = _inspect(path)
    start, end = span
    ticks = start + (np.arange(max(round((end - start) * rate), 1)) + 0.5) / float(rate)
    on_screen = np.searchsorted(video.index.times, np.minimum(ticks, end - 1e-4), "right") - 1
    ranks, repeats = np.unique(on_screen, return_counts=True)
    with blaming(path):
        for place, (rank, frame) in enumerate(_decode(video, ranks, "pyav")):
            if rank != ranks[place] or frame.is_corrupt:
                raise Damaged(path, f"is damaged at {video.index.times[ranks[place]]:.1f} s.")
            yield from [frame] * repeats[place]
    require_unchanged(path, video.stamp)


def _inspect(path: Path) -> _Video:
    with blaming(path):
        return _inspect_version(path, stamp(path))


@lru_cache(maxsize=16)  # a long video is read span by span, and indexed once
def _inspect_version(path: Path, version: str) -> _Video:
    if not (version and path.is_dir()):
        require_file(path)
    if sequence := open_sequence(path):
        ((_, first),) = sequence.frames([0])
        return _Video(path, version, sequence, Look.of(first))
    with open_video(path) as stream:
        index = build_index(path, stream)
    with FrameDecoder(path, index) as decoder:
        first = decoder.first_frame()
        check_size(path, first.width, first.height)
        look = Look.of(first, float(decoder.stream.sample_aspect_ratio or 1))
        video = _Video(path, version, index, look, decoder.stream.container.format.name)
    Painter(look, short_side=16, square_pixels=True)(first)  # so that `check` meets any error here
    if index.truncated:
        video.warn_once(f"seems to be cut short; using the {index.duration:.1f} s that it holds.")
    return video


def _within(video: _Video, span: Span | None) -> Span:
    duration = video.index.duration
    if span is None:
        return 0.0, duration
    start, end = span
    if not 0 <= start < min(end, duration):
        raise InputError(
            video.path,
            f"lasts {duration:.2f} s and has no segment from {start:g} to {end:g} s. "
            "Check the times; clips that are cut already need `cut = false`.",
        )
    if end > duration + _SPAN_SLACK_SECONDS:
        log.warning("%s: ends at %.1f s, within the segment %g-%g s.", video.path, duration, *span)
    return start, min(end, duration)


def _read(
    video: _Video, ranks: NDArray[np.int64], paint: Painter, decoder: str = "pyav"
) -> Iterator[tuple[float, Picture]]:
    with blaming(video.path):
        for rank, frame in _decode(video, ranks, decoder):
            yield float(video.index.times[rank]), paint(frame)
    require_unchanged(video.path, video.stamp)


def _decode(
    video: _Video, ranks: NDArray[np.int64], decoder: str
) -> Iterator[tuple[int, av.VideoFrame]]:
    if not isinstance(video.index, Index):
        yield from video.index.frames(ranks)
    elif decoder == "decord":
        total = len(video.index.times)
        pictures = decord.decode(video.path, video.container, ranks.tolist(), total)
        for rank, picture in zip(ranks, pictures, strict=True):
            stored = np.ascontiguousarray(np.rot90(picture, -video.look.quarter_turns))
            yield rank, av.VideoFrame.from_ndarray(stored)
    else:
        with FrameDecoder(video.path, video.index, progressive=not video.look.interlaced) as reader:
            yield from reader.frames(ranks)
        if reader.damaged:
            video.damaged = True
            video.warn_once("is damaged in places; using the frames that can be decoded.")
