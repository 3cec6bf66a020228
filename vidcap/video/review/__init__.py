"""One web page, with no server and no network, on which a person corrects and rejects clips."""

import base64
import hashlib
import io
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Any
from urllib.parse import quote

import numpy as np
from PIL import Image

from vidcap.errors import InputError
from vidcap.output.files import MARK
from vidcap.output.formats import as_json
from vidcap.output.paths import without_user
from vidcap.output.records import ResultRecord
from vidcap.results import Caption
from vidcap.runtime.parallel import reader_count
from vidcap.runtime.terminal import counted, log, progress
from vidcap.video.read.frames import sample_frames

_REVIEW_KEYS = ("caption", "original", "rejected", "reviewed_at")
# From this many clips on: the frames of each, and their short side. A browser reads up to 512 MB.
_SIZES = ((20_000, 1, 96), (1_000, 4, 96), (0, 4, 144))


def render_page(records: Sequence[ResultRecord], page: Path) -> str:
    """The page's HTML. It holds the frames, and finds the videos from where `page` lies."""
    folder = page.absolute().parent
    videos = [r.locate() if isinstance(r.result, Caption) else None for r in records]
    _, count, side = next(size for size in _SIZES if len(records) >= size[0])
    clips: list[dict[str, Any]] = []
    with (
        ThreadPoolExecutor(reader_count(on_cpu=False)) as pool,
        progress("Reading frames", len(records)) as advance,
    ):
        strips = pool.map(partial(_strip, count=count, short_side=side), videos)
        for record, video, strip in zip(records, videos, strips, strict=True):
            address = _address(video, folder) if video and strip else None
            fields = record.to_dict(folder)
            review = {key: fields.pop(key) for key in _REVIEW_KEYS if key in fields}
            # The rest is saved as this very text. JavaScript would write 30.0 as 30.
            clips.append(
                {"rest": as_json(fields), "review": review, "video": address, "frames": strip}
            )
            advance(1)
    shown = zip(records, clips, strict=True)
    if lost := [r.id for r, clip in shown if isinstance(r.result, Caption) and not clip["frames"]]:
        log.warning(
            "The page has no frames of %s, such as %s: the video is missing or cannot be read.",
            *(counted(len(lost), "clip"), lost[0]),
        )
    script = _asset("page.js")
    return Template(_asset("page.html")).substitute(
        mark=MARK,
        style=_asset("page.css"),
        # Without a "<", no caption can end the element that holds it.
        clips=",\n".join(map(as_json, clips)).replace("<", "\\u003c"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _strip(video: Path | None, count: int, short_side: int) -> str | None:
    """A few frames side by side, as a data address."""
    if video is None:
        return None
    try:
        frames = sample_frames(video, count, short_side=short_side)
    except InputError:
        return None
    strip = Image.fromarray(np.hstack(frames.images))
    strip.thumbnail((3 * count * short_side, 3 * short_side))
    content = io.BytesIO()
    strip.save(content, "webp", quality=60, method=2)
    return f"data:image/webp;base64,{base64.b64encode(content.getvalue()).decode()}"


def _address(video: Path, folder: Path) -> str:
    """A browser does not follow links to make sense of `..`, so neither does this."""
    try:
        start, way = "", Path(os.path.relpath(video, folder))
    except ValueError:  # it is on another drive
        way = video.absolute()
        start = "file:" if way.drive.startswith("\\") else "file:///"  # a share, or a letter
    return start + quote(os.fsencode(without_user(way.as_posix(), folder)), "/:" if start else "/")


def _asset(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")
