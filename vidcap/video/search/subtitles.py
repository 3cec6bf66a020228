"""The subtitle files that lie beside videos, such as talk.srt and talk.en.vtt."""

import html
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

import pysubs2

from vidcap.errors import InputError
from vidcap.output.inputs import SUBTITLE_EXTENSIONS
from vidcap.results import Segment
from vidcap.runtime.text import read_text

_TAGS = re.compile(r"(\.[a-z]{2,3}([-_]\w+)*|\.forced|\.speech)+$", re.IGNORECASE)
_NOT_SPOKEN = re.compile(r"\[[^\]]*\]")  # sounds, and vidcap's own descriptions


def subtitles_beside(videos: Iterable[Path]) -> Iterator[tuple[Path, Path]]:
    """Each video with each of its subtitle files. A folder is listed once."""
    folders: defaultdict[Path, defaultdict[str, list[Path]]] = defaultdict(
        lambda: defaultdict(list)
    )
    for video in videos:
        folders[video.parent][video.stem].append(video)
        folders[video.parent][video.name].append(video)
    for folder, named in folders.items():
        with suppress(OSError):
            for name in sorted(os.listdir(folder)):  # noqa: PTH208 (a Path for each is slow)
                if name.lower().endswith(SUBTITLE_EXTENSIONS):
                    stem = name[:-4]
                    owners = named.get(stem) or named.get(_TAGS.sub("", stem)) or ()
                    yield from ((video, folder / name) for video in owners)


def read_cues(path: Path) -> list[Segment]:
    """What is spoken, in order of time. An empty file has no cues."""
    if not path.is_file():
        raise InputError(path, "is not a file that can be read.")
    text = read_text(path)
    try:
        events = pysubs2.SSAFile.from_string(text).events if text.strip() else []
    except Exception as error:  # its parsers raise errors of every kind
        raise InputError(path, "is not a subtitle file in SRT, WebVTT or ASS.") from error
    cues = []
    for event in sorted(events):
        if event.is_text and (
            spoken := _NOT_SPOKEN.sub(" ", _plain(event.plaintext, path)).split()
        ):
            cues.append(Segment(event.start / 1000, event.end / 1000, " ".join(spoken)))
    return cues


def are_descriptions(cues: Sequence[Segment], video: Path) -> bool:
    """Without speech, `caption` writes its descriptions as plain cues, and SRT cannot mark them.

    They are known by their times: they run from the first instant to the last, with no pause.
    """
    if not cues or cues[0].start or any(a.end != b.start for a, b in pairwise(cues)):
        return False
    from vidcap.video.read.frames import probe

    with suppress(InputError):
        return abs(probe(video).duration - cues[-1].end) < 0.002
    return False


def _plain(text: str, path: Path) -> str:
    """WebVTT escapes as HTML does, and may time each word in a tag."""
    is_web = path.suffix.lower() == ".vtt"
    return html.unescape(re.sub(r"<[^>]*>", "", text)) if is_web else text
