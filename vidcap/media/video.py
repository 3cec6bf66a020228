"""Frames by timestamp."""

from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Frames:
    images: list[NDArray[np.uint8]]  # each (height, width, 3), RGB, as a player shows it
    times: list[float]  # when each picture appears, in seconds from the video's first frame
    duration: float  # of the whole video, or of the span that was asked for


def sample_frames(
    path: Path, count: int, *, span: tuple[float, float] | None = None, decoder: str = "pyav"
) -> Frames:
    """The pictures on screen at the midpoints of `count` equal parts of the video or `span`."""
    with av.open(str(path.absolute())) as container:
        frames = list(container.decode(video=0))
    times = np.array([frame.time - frames[0].time for frame in frames])
    duration = float(times[-1] + frames[-1].duration * frames[-1].time_base)
    start, end = span or (0.0, duration)
    wanted = start + (np.arange(count) + 0.5) * (end - start) / count
    chosen = np.searchsorted(times, wanted + 1e-6, side="right") - 1
    images = [frames[index].to_ndarray(format="rgb24") for index in chosen]
    return Frames(images, times[chosen].tolist(), end - start)
