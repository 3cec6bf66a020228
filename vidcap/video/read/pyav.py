"""Decoding chosen frames with PyAV, and as little else as the codec allows."""

import os
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Self, cast

import av
import numpy as np
from av.container import InputContainer
from av.packet import PacketSideData
from av.video.codeccontext import VideoCodecContext
from numpy.typing import NDArray

from vidcap.video.read.file import DECODER_OPTIONS, open_video, unreadable
from vidcap.video.read.index import HIDDEN, Index, Landmark, read_packets

# In HEVC a "non-reference" frame may still be needed by a higher temporal layer.
_CAN_SKIP_UNREFERENCED = ("h264", "mpeg1video", "mpeg2video")
# WebM keeps its alpha beside the picture, where only these decoders look.
_ALPHA_DECODERS = {"vp8": "libvpx", "vp9": "libvpx-vp9"}
_SEEK_BEYOND_PACKETS = 100  # nearer than this, reading on is as quick
_THREADED_FROM_PIXELS = 400_000
_MOST_THREADS = 4  # several files are read at once, and each thread holds frames

Ranked = tuple[int, av.VideoFrame]


class FrameDecoder:
    """One open file. Each thread needs its own."""

    def __init__(self, path: Path, index: Index, *, progressive: bool = False) -> None:
        self.damaged = False
        self._path, self._index = path, index
        # The short cuts need to know a frame's packet, and an interlaced frame may take two.
        self._exact = progressive and not index.unordered
        self._files = ExitStack()
        self._seekable = True
        self._note: av.Packet | None = None  # for the decoder to see before any later keyframe

    def __enter__(self) -> Self:
        self._open()
        return self

    def __exit__(self, *_: object) -> None:
        self._files.close()

    def first_frame(self) -> av.VideoFrame:
        """The first frame that can be decoded, however many packets that takes."""
        self._codec.thread_count = 1  # threads would decode further frames in vain
        wanted = np.ones(len(self._index.times), dtype=bool)
        for frame in self._feed(int(self._index.keyframes[0]), len(self._index.ranks) - 1, wanted):
            return frame
        raise unreadable(self._path)

    def frames(self, ranks: NDArray[np.int64]) -> Iterator[Ranked]:
        """One frame for each of the ascending `ranks`, with the rank that it really has.

        Where a frame cannot be decoded, the one before it stays on screen, as in a player.
        """
        wanted = np.zeros(len(self._index.times), dtype=bool)
        wanted[ranks] = True
        served = 0
        held: Ranked | None = None
        for first, last, through in self._runs(ranks):
            for rank, frame in self._decode_run(first, last, wanted):
                while served < through and ranks[served] <= rank:
                    yield held if held and ranks[served] < rank else (rank, frame)
                    served += 1
                held = rank, frame
                if served == through:
                    break
            while held and served < through:
                yield held
                served += 1
        if held is None:
            raise unreadable(self._path)

    def _runs(self, ranks: NDArray[np.int64]) -> list[tuple[int, int, int]]:
        """The stretches to decode, as (first packet, last packet, ranks served by its end)."""
        runs: list[tuple[int, int, int]] = []
        for done, rank in enumerate(ranks, 1):
            first, last = self._index.keyframe_before(rank), int(self._index.numbers[rank])
            if runs and first <= runs[-1][1] + 1:
                earlier = runs.pop()
                first, last = min(first, earlier[0]), max(last, earlier[1])
            runs.append((first, last, done))
        return runs

    def _decode_run(self, first: int, last: int, wanted: NDArray[np.bool_]) -> Iterator[Ranked]:
        frames = self._feed(first, last, wanted)
        if self._index.unordered:
            shown_before = int(np.count_nonzero(self._index.ranks[:first] != HIDDEN))
            return zip(range(shown_before, len(wanted)), frames, strict=False)
        return ((frame.pts, frame) for frame in frames if frame.pts not in (None, HIDDEN))

    def _feed(self, first: int, last: int, wanted: NDArray[np.bool_]) -> Iterator[av.VideoFrame]:
        self._go_to(first)
        codec, exact = self._codec, self._exact
        if self._note is not None:
            if first > self._index.keyframes[0]:
                self._decode(self._note)
                self._decode(None)
            self._note = None
        codec.flush_buffers()
        skipping = exact and codec.name in _CAN_SKIP_UNREFERENCED
        for number in range(first, last + 1 if exact else len(self._index.ranks)):
            if (packet := self._take()) is None:
                break
            if number == first and self._parameters is not None:
                self._parameters.to_packet(packet)
            rank = int(self._index.ranks[number])
            packet.pts = rank  # the decoder hands it on to the frame
            if skipping:
                codec.skip_frame = "DEFAULT" if rank != HIDDEN and wanted[rank] else "NONREF"
            yield from self._decode(packet)
        yield from self._decode(None)

    def _decode(self, packet: av.Packet | None) -> list[av.VideoFrame]:
        try:
            frames = self._codec.decode(packet)
        except MemoryError:  # FFmpeg's is an FFmpegError too, but says nothing about the file
            raise
        except av.FFmpegError:
            self.damaged = True
            return []
        self.damaged |= any(frame.is_corrupt for frame in frames)
        return frames

    def _open(self) -> None:
        self._files.close()
        self.stream = self._files.enter_context(open_video(self._path))
        assert isinstance(self.stream.container, InputContainer)
        self._container = self.stream.container
        codec = self.stream.codec_context
        large = codec.width * codec.height >= _THREADED_FROM_PIXELS
        tags = {key.lower(): value for key, value in self.stream.metadata.items()}
        if tags.get("alpha_mode") == "1" and codec.name in _ALPHA_DECODERS:
            codec = cast(
                VideoCodecContext, av.CodecContext.create(_ALPHA_DECODERS[codec.name], "r")
            )
        self._codec = codec
        codec.options = dict(DECODER_OPTIONS)
        codec.thread_type = "AUTO"
        codec.thread_count = min(os.cpu_count() or 1, _MOST_THREADS) if large else 1
        self._packets = read_packets(self._container, self.stream)
        self._number = 0  # of the packet that `_take` gives next
        self._peeked: av.Packet | None = None
        self._parameters: PacketSideData | None = None
        if self._index.has_old_note:
            while self._number < self._index.keyframes[0]:
                self._take()
            self._note = self._peeked = self._take()
            self._number -= 1

    def _take(self) -> av.Packet | None:
        try:
            packet = self._peeked or next(self._packets, None)
        except av.FFmpegError:
            packet = None
        self._peeked = None
        self._number += 1
        if packet is not None and packet.has_sidedata("new_extradata"):
            # Joined MP4 files announce the codec's new settings once, maybe in a packet we pass.
            self._parameters = packet.get_sidedata("new_extradata")
        return packet

    def _go_to(self, number: int) -> None:
        if not 0 <= number - self._number <= _SEEK_BEYOND_PACKETS:
            if self._seekable:
                self._seekable = self._seek(number)
                if not self._seekable:
                    self._open()
            elif number < self._number:
                self._open()
        while self._number < number:
            self._take()

    def _seek(self, number: int) -> bool:
        """Land on a known keyframe at or before `number`. MPEG-TS overshoots, so aim earlier."""
        keyframes = self._index.keyframes
        place = int(np.searchsorted(keyframes, number))
        for aim in (place - back for back in (0, 1, 4) if back <= place):
            stamp = self._index.seek_stamps.get(int(keyframes[aim]), 0)
            try:
                self._container.seek(stamp, stream=self.stream)
            except av.FFmpegError:
                return False
            self._packets, self._peeked = read_packets(self._container, self.stream), None
            while (packet := self._take()) is not None:
                if (landed := self._index.landmarks.get(Landmark.of(packet))) is not None:
                    if landed > number:
                        break
                    self._number, self._peeked = landed, packet
                    return True
        return False
