"""Clips that Pillow reads and FFmpeg does not: pictures in a folder, WebP and transparent AVIF."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from av import VideoFrame
from numpy.typing import NDArray
from PIL import Image, ImageOps, ImageSequence

from vidcap.errors import InputError
from vidcap.runtime.pictures import pictures_in
from vidcap.video.read.file import check_size

FOLDER_FPS = 25  # pictures state no rate, and this is what FFmpeg assumes

_FORMATS = ("BMP", "JPEG", "PNG", "TIFF", "WEBP")
_HEAD_BYTES = 65536
_AVIF_ALPHA = b"urn:mpeg:mpegB:cicp:systems:auxiliary:alpha"  # FFmpeg takes it for a second video


class PictureFolder:
    """The pictures in a folder, played in the order of their numbers."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._files = pictures_in(path)
        if not self._files:
            raise InputError(path, "is a folder without pictures. Give a video file.")
        self.times = np.arange(len(self._files)) / FOLDER_FPS
        self.duration = len(self._files) / FOLDER_FPS

    def frames(self, ranks: Iterable[int]) -> Iterator[tuple[int, VideoFrame]]:
        for rank in ranks:
            file = self._files[rank]
            try:
                with Image.open(file, formats=_FORMATS) as image:
                    check_size(self._path, *image.size)
                    frame = _as_frame(ImageOps.exif_transpose(image))
            except OSError:
                cause = f"its picture {file.name} cannot be read. Copy it again, or remove it."
                raise InputError(self._path, cause) from None
            yield rank, frame


class Animation:
    """Each frame is drawn over the one before, so reading always starts at the first."""

    def __init__(self, path: Path) -> None:
        self._path = path
        milliseconds = []
        with self._open() as image:
            check_size(path, *image.size)
            for frame in ImageSequence.Iterator(image):
                frame.load()  # this sets its duration
                milliseconds.append(frame.info["duration"] or 100)  # as browsers play a 0
        ends = np.cumsum([0, *milliseconds]) / 1000
        self.times: NDArray[np.float64] = ends[:-1]
        self.duration = float(ends[-1])

    def frames(self, ranks: Iterable[int]) -> Iterator[tuple[int, VideoFrame]]:
        with self._open() as image:
            for rank in ranks:
                image.seek(int(rank))
                yield rank, _as_frame(image)

    def _open(self) -> Image.Image:
        return Image.open(self._path, formats=["WEBP", "AVIF"])


def open_sequence(path: Path) -> PictureFolder | Animation | None:
    """None if `path` is neither kind."""
    if path.is_dir():
        return PictureFolder(path)
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    is_webp = head[8:16] == b"WEBPVP8X" and int.from_bytes(head[20:21]) & 2  # that is animated
    is_avif = head[4:11] == b"ftypavi" and _AVIF_ALPHA in head
    return Animation(path) if is_webp or is_avif else None


def _as_frame(image: Image.Image) -> VideoFrame:
    if image.mode.startswith("I;16"):  # Pillow would clip 16-bit grey to white
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    return VideoFrame.from_ndarray(np.asarray(image.convert("RGBA")), "rgba")
