"""Drawn pictures into an MP4 file."""

from collections.abc import Sequence
from pathlib import Path

import av
from PIL import Image

from vidcap.runtime.storage import replacing
from vidcap.video.split.encode import REPEATABLE


def write_film(path: Path, pictures: Sequence[Image.Image], fps: int) -> None:
    """Write H.264, which every player and both decoders read. One thread keeps it repeatable."""
    with (
        replacing(path) as temporary,
        temporary.open("wb") as file,
        av.open(file, "w", format="mp4") as container,
    ):
        options = {"preset": "veryfast", "threads": "1"} | REPEATABLE
        stream = container.add_stream("h264", fps, options)
        stream.width, stream.height = pictures[0].size
        for picture in pictures:
            container.mux(stream.encode(av.VideoFrame.from_image(picture)))
        container.mux(stream.encode())
