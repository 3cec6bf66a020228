"""A video's sound as Whisper hears it, in one channel at 16 kHz, on the clock of its pictures."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path

import av
import numpy as np
from av.audio.stream import AudioStream
from av.container import InputContainer
from av.stream import Disposition
from numpy.typing import NDArray

from vidcap.errors import InputError
from vidcap.video.read.file import blaming, open_video
from vidcap.video.read.frames import probe
from vidcap.video.read.index import read_packets
from vidcap.video.read.sequence import open_sequence

RATE = 16_000

Samples = NDArray[np.float32]

_DRIFT_SECONDS = 0.1  # timestamps are rounded, so only a larger gap is a real one
_JUMP_SECONDS = 10  # a broadcast's clock that leaps further has begun a new recording
_OVERHANG_SECONDS = 5  # sound may outlast the last picture by a little


class SoundTrack:
    """A sound track, decoded anew each time that it is read. That of `rank` 0 is the default."""

    def __init__(self, path: Path, rank: int = 0) -> None:
        self.path, self._rank = path, rank
        self.is_damaged = False  # known once it has been read

    def blocks(self, size: int) -> Iterator[Samples]:
        """Blocks of `size` samples, from the video's first frame on. No track gives no blocks.

        Silence stands where the sound starts late, pauses or is damaged, and pads the last block.
        """
        held = np.empty(0, np.float32)
        with blaming(self.path):
            for samples in self._on_the_clock():
                held = np.concatenate([held, samples])
                while len(held) >= size:
                    yield held[:size]
                    held = held[size:]
        if len(held):
            yield np.pad(held, (0, size - len(held)))

    def _on_the_clock(self) -> Iterator[Samples]:
        if open_sequence(self.path):
            return
        video = probe(self.path)
        with open_video(self.path) as pictures:
            container = pictures.container
            streams = sorted(
                container.streams.audio, key=lambda s: not s.disposition & Disposition.default
            )
            if self._rank >= len(streams):
                return
            stream = streams[self._rank]
            may_jump = container.format.name in ("mpegts", "mpeg")
            origin, given = video.start, 0  # `given` counts samples
            for second, samples in _resampled(self._decoded(stream)):
                gap = 0.0 if second is None else second - origin - given / RATE
                is_lost = given / RATE + gap > video.duration + _OVERHANG_SECONDS
                if given and (gap < -1 or (may_jump and gap > _JUMP_SECONDS)):
                    origin += gap
                elif gap < -_DRIFT_SECONDS:  # it sounds before the first picture, or overlaps
                    samples = samples[round(-gap * RATE) :]
                elif gap > _DRIFT_SECONDS and not is_lost:
                    yield from _silence(round(gap * RATE))
                    given += round(gap * RATE)
                given += len(samples)
                yield samples

    def _decoded(self, stream: AudioStream) -> Iterator[av.AudioFrame]:
        if stream.codec_context is None:
            raise InputError(self.path, "has sound in a codec that FFmpeg cannot decode.")
        assert isinstance(stream.container, InputContainer)
        has_sounded = False
        with suppress(av.FFmpegError):  # the file breaks off, as its pictures have shown already
            for packet in chain(read_packets(stream.container, stream), [None]):
                try:
                    frames = stream.decode(packet)
                except av.FFmpegError:
                    self.is_damaged = True
                    continue
                has_sounded |= bool(frames)
                yield from frames
        if self.is_damaged and not has_sounded:
            raise InputError(self.path, "has a sound track that is too damaged to decode.")


def _resampled(frames: Iterable[av.AudioFrame]) -> Iterator[tuple[float | None, Samples]]:
    """Each frame's second and samples. Broadcasts change their rate and channels midway."""
    kind = None
    for frame in frames:
        if kind != (kind := (frame.format.name, frame.layout.name, frame.sample_rate)):
            resampler = av.AudioResampler("fltp", "stereo", RATE)
        second, frame.pts = frame.time, None
        for converted in resampler.resample(frame):
            left, right = np.nan_to_num(converted.to_ndarray()).clip(-1, 1)
            mean, difference = (left + right) / 2, (left - right) / 2
            # A miswired microphone gives two opposite channels, whose mean is silence.
            yield second, difference if difference @ difference > 100 * (mean @ mean) else mean
            second = None


def _silence(count: int) -> Iterator[Samples]:
    for done in range(0, count, RATE):
        yield np.zeros(min(RATE, count - done), np.float32)
