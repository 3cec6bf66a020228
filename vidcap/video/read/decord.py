"""Decoding chosen frames with decord, in a child process: it can crash, and it can spin for ever.

Importing it also lets its own FFmpeg libraries displace PyAV's. This file is also the child's
program, which writes each frame's shape and pixels to stdout.
"""

import struct
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from vidcap.errors import InputError, UsageError

TIME_LIMIT_SECONDS = 120

_SHAPE = struct.Struct("3I")
_SEEKS_RIGHTLY = ("mov", "matroska")  # in AVI, MPG and FLV it lands on other frames, silently
_WAY_OUT = "Use `--decoder pyav`."


def decode(
    path: Path, container: str, ranks: Sequence[int], total: int
) -> Iterator[NDArray[np.uint8]]:
    """The frames at `ranks`, which decord has rotated already, of a video with `total` frames."""
    if find_spec("decord") is None:
        raise UsageError(f"decord is not installed; it needs x86-64 Linux or Windows. {_WAY_OUT}")
    if container == "mpegts":
        raise InputError(path, f"decord gives the wrong frames of MPEG-TS files. {_WAY_OUT}")
    # -P: a `vidcap` or `decord` folder in the working directory must not be imported.
    command = [sys.executable, "-P", "-m", __name__, str(path.absolute()), container]
    command += map(str, [total, *ranks])
    with subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as child:
        assert child.stdout
        deadline = time.monotonic() + TIME_LIMIT_SECONDS
        alarm = threading.Timer(TIME_LIMIT_SECONDS, child.kill)
        alarm.start()
        try:
            for _ in ranks:
                height, width, channels = _SHAPE.unpack(child.stdout.read(_SHAPE.size))
                pixels = child.stdout.read(height * width * channels)
                yield np.frombuffer(pixels, np.uint8).reshape(height, width, channels)
        except (struct.error, ValueError):
            late = time.monotonic() >= deadline
            cause = f"took more than {TIME_LIMIT_SECONDS} s" if late else "cannot read this file"
            raise InputError(path, f"decord {cause}. {_WAY_OUT}") from None
        finally:
            alarm.cancel()
            child.kill()


def _serve(path: str, container: str, total: int, ranks: list[int]) -> None:
    import decord

    reader = decord.VideoReader(path)
    if len(reader) != total:  # it numbers the frames otherwise, and would give the wrong ones
        sys.exit(1)
    position = 0
    for rank in ranks:
        if container.startswith(_SEEKS_RIGHTLY):
            reader.seek_accurate(rank)
        else:
            for _ in range(rank - position):
                reader.next()
        picture, position = reader.next().asnumpy(), rank + 1
        sys.stdout.buffer.write(_SHAPE.pack(*picture.shape) + picture.tobytes())
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    _serve(sys.argv[1], sys.argv[2], int(sys.argv[3]), [int(word) for word in sys.argv[4:]])
