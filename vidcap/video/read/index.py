"""When each frame appears, and which packet holds it.

Frame counts, rates and durations in headers are often missing or false. Reading the packets
without decoding them is cheap, and gives the times that a player shows.

A packet's *number* is its place in the file; a frame's *rank* is its place on screen.
"""

import re
from array import array
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from av.container import InputContainer
from av.video.stream import VideoStream
from numpy.typing import NDArray

from vidcap.video.read.file import unreadable

HIDDEN = -1  # the rank of a packet that may be needed for decoding and is never shown

_BROADCAST_FORMATS = ("mpegts", "mpeg")  # their clocks may jump, and they state no duration
_CLOCK_JUMP_SECONDS = 10
_MISSING_SECONDS = 0.5  # a header may promise this much more than a whole file holds
# FFmpeg makes up for the faults of x264 before build 151, once it has read this note.
_OLD_ENCODER = re.compile(rb"x264 - core (\d\d?|1[0-4]\d|150)\D")
_NOTE_BYTES = 4096


class Landmark(NamedTuple):
    """What tells one keyframe's packet from every other, after a seek."""

    position: int | None
    pts: int | None
    size: int

    @classmethod
    def of(cls, packet: av.Packet) -> "Landmark":
        return cls(packet.pos, packet.pts, packet.size)


@dataclass(frozen=True)
class Index:
    times: NDArray[np.float64]  # by rank: seconds from the first frame
    numbers: NDArray[np.int64]  # by rank: the packet
    ranks: NDArray[np.int64]  # by number
    keyframes: NDArray[np.int64]  # the numbers at which decoding can start
    landmarks: dict[Landmark, int]  # each keyframe's number
    seek_stamps: dict[int, int]  # where to seek for each keyframe's number
    start: float  # the first frame's second on the container's clock, which the sound shares
    duration: float
    unordered: bool  # the stamps ignore the codec's reordering, as in AVI: count frames instead
    truncated: bool
    has_old_note: bool  # which only the first keyframe may carry, and every frame needs

    def keyframe_before(self, rank: int) -> int:
        """The packet from which to decode. In an open group, early frames need the group before."""
        place = int(np.searchsorted(self.keyframes, self.numbers[rank], side="right")) - 1
        if place > 0 and self.ranks[self.keyframes[place]] > rank:
            place -= 1
        return int(self.keyframes[place])


def read_packets(container: InputContainer, *streams: av.stream.Stream) -> Iterator[av.Packet]:
    """The packets with content. An empty one would flush the decoder."""
    with suppress(IndexError):  # PyAV's, at the end of a file in which new streams turned up
        yield from (packet for packet in container.demux(*streams) if packet.size)


def build_index(path: Path, stream: VideoStream) -> Index:
    container, tick = stream.container, stream.time_base or Fraction(1, av.time_base)
    assert isinstance(container, InputContainer)
    usual_length = max(round(1 / (Fraction(stream.guessed_rate or 25) * tick)), 1)
    stamps, lengths, shown = array("q"), array("q"), bytearray()
    landmarks: dict[Landmark, int] = {}
    seek_stamps: dict[int, int] = {}
    other_ends: dict[int, int] = {}
    broken_off = has_old_note = False
    try:
        for packet in read_packets(container):
            stamp = packet.pts
            if packet.stream_index != stream.index:
                end = (stamp or 0) + (packet.duration or 0)
                other_ends[packet.stream_index] = max(end, other_ends.get(packet.stream_index, 0))
                continue
            if stamp is None:
                stamp = stamps[-1] + lengths[-1] if stamps else 0
            if packet.is_keyframe:
                if not landmarks:
                    has_old_note = bool(_OLD_ENCODER.search(bytes(packet), 0, _NOTE_BYTES))
                landmarks[Landmark.of(packet)] = len(stamps)
                seek_stamps[len(stamps)] = stamp
            stamps.append(stamp)
            lengths.append(max(packet.duration or 0, 0) or usual_length)
            shown.append(not packet.is_discard)  # trimmed away by an edit list
            broken_off = packet.is_corrupt
    except av.FFmpegError:
        broken_off = True
    if not any(shown):
        raise unreadable(path)

    keyframes = np.array(list(seek_stamps) or [0])
    clock, visible = np.array(stamps), np.array(shown, dtype=bool)
    if broadcast := container.format.name in _BROADCAST_FORMATS:
        _close_clock_jumps(clock, lengths, keyframes, round(_CLOCK_JUMP_SECONDS / tick))
    # A recording that starts in mid-stream has nothing to show before its first keyframe.
    visible[: keyframes[0]] = False
    visible &= clock >= clock[keyframes[0]]
    numbers = np.flatnonzero(visible)
    numbers = numbers[np.argsort(clock[numbers], kind="stable")]
    if not len(numbers):
        raise unreadable(path)
    ranks = np.full(len(clock), HIDDEN)
    ranks[numbers] = np.arange(len(numbers))

    seconds = clock[numbers].astype(np.float64) * tick.numerator / tick.denominator
    last_length = float(lengths[numbers[-1]] * tick)
    ends = [float(end * (container.streams[i].time_base or 0)) for i, end in other_ends.items()]
    held = max([seconds[-1] + last_length, *ends]) - min(seconds[0], 0)
    in_file_order = bool((np.diff(numbers) > 0).all())
    return Index(
        times=seconds - seconds[0],
        numbers=numbers,
        ranks=ranks,
        keyframes=keyframes,
        landmarks=landmarks,
        seek_stamps=seek_stamps,
        start=float(seconds[0]),
        duration=float(seconds[-1] - seconds[0]) + last_length,
        unordered=stream.codec_context.has_b_frames and in_file_order and not broadcast,
        truncated=broken_off
        or (not broadcast and _promised_seconds(container, stream) > held + _MISSING_SECONDS),
        has_old_note=has_old_note,
    )


def _close_clock_jumps(
    clock: NDArray[np.int64], lengths: "array[int]", keyframes: NDArray[np.int64], jump: int
) -> None:
    """Join recordings that were appended to each other, as players do."""
    latest = np.maximum.reduceat(clock, keyframes)  # in each group of pictures
    starts = clock[keyframes]
    breaks = keyframes[1:][(starts[1:] <= starts[:-1]) | (starts[1:] > latest[:-1] + jump)]
    for start, stop in pairwise([*breaks, len(clock)]):
        clock[start:stop] += clock[:start].max() + lengths[start - 1] - clock[start:stop].min()


def _promised_seconds(container: InputContainer, stream: VideoStream) -> float:
    if container.format.name == "avi":  # FFmpeg shortens the duration to fit a truncated file
        return float(stream.frames * (stream.time_base or 0))
    return (container.duration or 0) / av.time_base
