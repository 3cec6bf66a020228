"""Videos held in memory, written to a temporary file so that every reader can take them."""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO

import av
import numpy as np
from PIL import Image

from vidcap.errors import InputError, UsageError
from vidcap.runtime.storage import writing

AnyVideo = str | PathLike[str] | bytes | bytearray | memoryview | BinaryIO | Iterable[Any]

_FRAMES = "Frames must be PIL images, or uint8 RGB arrays of one shape (height, width, 3)"


@contextmanager
def as_file(video: AnyVideo, fps: float = 25) -> Iterator[Path]:
    """Yield a path that holds the video until the block ends.

    `video` is a path, a file's bytes, a binary file (read from where it stands), or frames that
    play at `fps`. Frames are stored without loss.
    """
    if isinstance(video, str | PathLike):
        yield Path(video)
        return
    with TemporaryDirectory(prefix="vidcap-") as folder:
        path = Path(folder, "video")
        with writing(path):
            if isinstance(video, bytes | bytearray | memoryview):
                path.write_bytes(video)
            elif hasattr(video, "read"):
                _copy(video, path)
            else:
                _write_frames(video, path, fps)
        yield path


def _copy(source: Any, path: Path) -> None:
    if not isinstance(source.read(0), bytes):
        raise InputError(path, "is open as text. Open it with mode 'rb'.")
    with path.open("wb") as file:
        shutil.copyfileobj(source, file)


def _write_frames(frames: Iterable[Any], path: Path, fps: float) -> None:
    if not 0.001 <= fps <= 10_000:
        raise UsageError(f"fps must be from 0.001 to 10000, not {fps}.")
    shape = None
    with av.open(str(path), "w", "nut") as container:
        stream = container.add_stream("rawvideo", Fraction(fps).limit_denominator(1001))
        for frame in frames:
            pixels = np.asarray(frame.convert("RGB") if isinstance(frame, Image.Image) else frame)
            is_rgb = pixels.dtype == np.uint8 and pixels.shape[2:] == (3,) and pixels.size
            if not is_rgb or shape not in (None, pixels.shape):
                found = f"has a frame of {pixels.dtype} with shape {pixels.shape}"
                raise InputError(path, f"{found}. {_FRAMES}.")
            if shape is None:
                shape = pixels.shape
                stream.height, stream.width, stream.pix_fmt = shape[0], shape[1], "rgb24"
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels))))
        if shape is None:
            raise InputError(path, "has no frames.")
        container.mux(stream.encode())
