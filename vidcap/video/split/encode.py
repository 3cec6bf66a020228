"""A span of a video as an MP4 that every trainer reads: H.264, 8 bits, upright, a steady rate."""

import sys
from collections.abc import Iterator
from fractions import Fraction
from itertools import chain
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.video.reformatter import ColorRange, Colorspace, ColorTrc, VideoReformatter
from numpy.typing import NDArray

from vidcap.results import Span
from vidcap.runtime.storage import replacing
from vidcap.video.read.frames import look_of, stored_frames
from vidcap.video.read.picture import Look, Painter

SOUND_RATE = 48_000
# Otherwise x264's code for AVX-512 gives other bytes each time, for the same frames.
REPEATABLE = {"x264-params": "cpu-independent=1"}
X264 = {"crf": "18", "preset": "fast"} | REPEATABLE  # no loss that the eye sees

_BT709, _PLAIN_MATRICES = 1, (1, 2, 5, 6)  # ITU-T H.273: BT.709, none stated, and BT.601 twice
_HDR = (ColorTrc.SMPTE2084, ColorTrc.ARIB_STD_B67)

Stereo = NDArray[np.float32]  # (2, samples)


class Tape:
    """A sound track that is only ever played forwards."""

    def __init__(self, blocks: Iterator[Stereo]) -> None:
        first = next(blocks, None)
        self.is_empty = first is None
        self._blocks = blocks
        self._held = np.zeros((2, 0), np.float32) if first is None else first
        self._place = 0  # of the first sample that is held

    def play(self, first: int, count: int) -> Stereo:
        """Those samples, with silence where the track has ended."""
        while self._place + self._held.shape[1] < first + count:
            if (block := next(self._blocks, None)) is None:
                break
            passed = min(max(first - self._place, 0), self._held.shape[1])
            self._held = np.concatenate([self._held[:, passed:], block], axis=1)
            self._place += passed
        # Rounding may start a clip a few samples before the last one ended.
        samples = self._held[:, max(first - self._place, 0) :][:, :count]
        return np.pad(samples, ((0, 0), (0, count - samples.shape[1])))


def write_clip(source: Path, span: Span, rate: Fraction, tape: Tape, target: Path) -> None:
    """Frames and sound pass through one at a time. The spans of one tape must come in order."""
    frames = stored_frames(source, span, rate)
    first = next(frames)
    convert = _Converter(look_of(source), first)
    origin, played = round(span[0] * SOUND_RATE), 0
    with (
        replacing(target) as draft,
        av.open(
            str(draft.absolute()), "w", "mp4", container_options={"movflags": "faststart"}
        ) as file,
    ):
        video = file.add_stream("libx264", rate, X264, pix_fmt="yuv420p", thread_type="FRAME")
        video.width, video.height = convert.size
        for name, value in convert.tags.items():
            setattr(video.codec_context, name, value)
        sound = None if tape.is_empty else file.add_stream("aac", SOUND_RATE, bit_rate=160_000)
        for number, stored in enumerate(chain([first], frames)):
            frame = convert(stored)
            frame.pts, frame.time_base, frame.duration = number, 1 / rate, 1
            frame.pict_type = av.video.frame.PictureType.NONE  # or x264 copies the source's
            file.mux(video.encode(frame))
            if sound:
                due = round((number + 1) * SOUND_RATE / rate)
                samples = tape.play(origin + played, due - played).clip(-1, 1)
                block = av.AudioFrame.from_ndarray(np.ascontiguousarray(samples), "fltp", "stereo")
                block.sample_rate, block.pts, played = SOUND_RATE, played, due
                file.mux(sound.encode(block))
        file.mux(video.encode())
        if sound:
            file.mux(sound.encode())


class _Converter:
    """Ordinary frames go to the encoder as they are. The others are painted as a player would."""

    def __init__(self, look: Look, first: av.VideoFrame) -> None:
        self._paint = Painter(look, sys.maxsize, square_pixels=True)
        self._scaler = VideoReformatter()
        width, height = self._paint.size[:: -1 if look.quarter_turns % 2 else 1]
        self.size = max(width // 2 * 2, 2), max(height // 2 * 2, 2)  # as 4:2:0 needs
        self._is_ordinary = (
            not (look.quarter_turns or look.mirrored or look.interlaced or look.transfer in _HDR)
            and first.format.name.startswith(("yuv4", "yuvj4"))
            and first.colorspace in _PLAIN_MATRICES
        )
        self.tags: dict[str, Any] = {
            name: getattr(first, name) if self._is_ordinary else _BT709
            for name in ("colorspace", "color_primaries", "color_trc")
        }

    def __call__(self, frame: av.VideoFrame) -> av.VideoFrame:
        matrix = None
        if not self._is_ordinary or (frame.width, frame.height) != self.size:
            width, height = self.size
            picture = np.ascontiguousarray(self._paint(frame)[:height, :width])
            frame = av.VideoFrame.from_ndarray(picture)
            matrix = Colorspace.ITU709 if self.tags["colorspace"] == _BT709 else Colorspace.ITU601
        elif frame.format.name == "yuv420p" and frame.color_range != ColorRange.JPEG:
            return frame
        return self._scaler.reformat(
            frame, *self.size, "yuv420p", dst_colorspace=matrix, dst_color_range=ColorRange.MPEG
        )
