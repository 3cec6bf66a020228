"""The videos that a caller gives, in any form, as files that every reader can open."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from io import BytesIO
from itertools import chain, islice
from os import PathLike
from pathlib import Path
from typing import Any

from PIL import Image

from vidcap.output.inputs import VIDEO_EXTENSIONS, Source, find_inputs
from vidcap.runtime.fingerprint import stamp
from vidcap.video.read.file import blaming
from vidcap.video.read.spool import as_file


@dataclass
class Video:
    id: str
    name: str  # its path, or what stands for one in results and errors
    content: Any  # a path, an open file, bytes or frames
    stamp: str = ""  # of the file when it was opened, to notice a replacement
    _cleanup: ExitStack = field(default_factory=ExitStack)

    def open(self, fps: float) -> Path:
        """A file that holds the video until `close`."""
        with blaming(Path(self.name)):
            if isinstance(self.content, BytesIO):  # whole, even if it has just been written
                self.content = self.content.getvalue()
            path = self._cleanup.enter_context(as_file(self.content, fps))
        self.content, self.stamp = None, stamp(path)
        return path

    def close(self) -> None:
        self._cleanup.close()


def each_video(given: Any) -> Iterator[Video]:
    """The videos of one input or of many. Those without a name are numbered from 0."""
    seen: Counter[str] = Counter()
    for video in _videos(given):
        seen[video.id] += 1
        if seen[video.id] > 1:  # an iterator's names are not known in advance
            video.id += f"~{seen[video.id]}"
        yield video


def _videos(given: Any) -> Iterator[Video]:
    items = [given] if is_one_video(given) else given
    if items is given and not isinstance(given, Sequence):  # only its first item tells what it is
        rest = iter(given)
        first = [*islice(rest, 1)]
        items = [chain(first, rest)] if is_one_video(first) else chain(first, rest)
    if isinstance(items, Sequence) and items and all(map(_is_path, items)):
        items = find_inputs([*map(Path, items)], VIDEO_EXTENSIONS)  # together, for distinct ids
    for number, item in enumerate(items):
        if isinstance(item, Source):
            yield Video(item.id, str(item.path), item.path)
        elif _is_path(item):
            yield from _videos(item)
        elif isinstance(name := getattr(item, "name", None), str):
            yield Video(Path(name).stem, name, item)
        else:
            yield Video(str(number), f"<video {number}>", item)


def is_one_video(given: Any) -> bool:
    if _is_path(given) or isinstance(given, bytes | bytearray | memoryview):
        return True
    if hasattr(given, "read") or not isinstance(given, Iterable):
        return True
    if isinstance(given, Sequence) and given:  # a list of frames
        return isinstance(given[0], Image.Image) or getattr(given[0], "ndim", 4) < 4
    return getattr(given, "ndim", 5) < 5


def _is_path(item: Any) -> bool:
    return isinstance(item, str | PathLike)
