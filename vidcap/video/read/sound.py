"""A video's sound as Whisper hears it, at 16 kHz and on the clock of its pictures."""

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
    """A sound track, counted from 1 and decoded anew each time that it is read."""

    def __init__(self, path: Path, number: int = 1, tag: str = "", is_default: bool = True) -> None:
        self.path, self.number, self.is_default = path, number, is_default
        self.tag = tag  # its language, as the file gives it
        self.is_damaged = False  # known once it has been read

    def blocks(self, size: int) -> Iterator[Samples]:
        """Blocks of (rows, size) samples, from the video's first frame on.

        The first row is the mix. If there are several channels, each follows alone, since in the
        mix one may drown or cancel another. Silence stands where the sound starts late, pauses or
        is damaged, and pads the last block.
        """
        held = None
        with blaming(self.path):
            for samples in self._on_the_clock(RATE):
                if len(samples) > 1:
                    samples = np.vstack([samples.sum(0) / len(samples) ** 0.5, samples])
                held = samples if held is None else np.hstack([held, samples])
                while held.shape[1] >= size:
                    yield held[:, :size]
                    held = held[:, size:]
        if held is not None and held.size:
            yield np.pad(held, ((0, 0), (0, size - held.shape[1])))

    def stereo(self, rate: int) -> Iterator[Samples]:
        """Blocks of (2, any) samples at this rate, on the same clock."""
        with blaming(self.path):
            yield from self._on_the_clock(rate, "stereo")

    def _on_the_clock(self, rate: int, layout: str | None = None) -> Iterator[Samples]:
        video = probe(self.path)
        with open_video(self.path) as pictures:
            container = pictures.container
            stream = container.streams.audio[self.number - 1]
            may_jump = container.format.name in ("mpegts", "mpeg")
            origin, given = video.start, 0  # `given` counts samples
            for second, samples in _resampled(self._decoded(stream), rate, layout):
                gap = 0.0 if second is None else second - origin - given / rate
                is_lost = given / rate + gap > video.duration + _OVERHANG_SECONDS
                if given and (gap < -1 or (may_jump and gap > _JUMP_SECONDS)):
                    origin += gap
                elif gap < -_DRIFT_SECONDS:  # it sounds before the first picture, or overlaps
                    samples = samples[:, round(-gap * rate) :]
                elif gap > _DRIFT_SECONDS and not is_lost:
                    yield from _silence(len(samples), round(gap * rate))
                    given += round(gap * rate)
                given += samples.shape[1]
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


def sound_tracks(path: Path) -> list[SoundTrack]:
    with blaming(path):
        if open_sequence(path):
            return []
        with open_video(path) as pictures:
            return [
                SoundTrack(
                    path, number, own.language or "", bool(own.disposition & Disposition.default)
                )
                for number, own in enumerate(pictures.container.streams.audio, 1)
            ]


def _resampled(
    frames: Iterable[av.AudioFrame], rate: int, wanted: str | None
) -> Iterator[tuple[float | None, Samples]]:
    """Each frame's second and samples. Broadcasts change their rate and channels midway."""
    kind, layout = None, av.AudioLayout(wanted) if wanted else None
    for frame in frames:
        layout = layout or frame.layout
        if kind != (kind := (frame.format.name, frame.layout.name, frame.sample_rate)):
            resampler = av.AudioResampler("flt", layout, rate)
        second, frame.pts = frame.time, None
        for converted in resampler.resample(frame):
            samples = converted.to_ndarray().reshape(-1, layout.nb_channels).T
            yield second, np.nan_to_num(samples).clip(-1, 1)
            second = None


def _silence(channels: int, count: int) -> Iterator[Samples]:
    for done in range(0, count, RATE):
        yield np.zeros((channels, min(RATE, count - done)), np.float32)
