"""Finding the clips below a folder, including videos that are stored as pictures."""

import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

from vidcap.runtime.pictures import PICTURE_EXTENSIONS
from vidcap.runtime.terminal import counted, log

# Most files of these kinds are still pictures or sound. Those that move say so near their start.
_MARKS_OF_VIDEO = {".avif": b"avis", ".ogg": b"theora", ".png": b"acTL", ".webp": b"ANIM"}
_TRACKER_RESULTS = ("hmr4d_results.pt", "wham_output.pkl")  # GVHMR's and WHAM's
_HEADER_BYTES = 4096
_KINDS_NAMED = 4
# The bins, snapshots and previews that Synology, QNAP, Windows, macOS and Linux keep among files.
_SYSTEM_FOLDERS = frozenset(
    {"@eadir", "#recycle", "#snapshot", "@recycle", "@recently-snapshot", "@transcode"}
    | {"$recycle.bin", "system volume information", "~snapshot"}
    | {"__macosx", "network trash folder", "lost+found"}
)


@dataclass
class LeftOut:
    """What a search of folders does not look at, and a tally of it."""

    patterns: Sequence[str] = ()  # of --exclude
    excluded: list[Path] = field(default_factory=list)
    system_folders: list[Path] = field(default_factory=list)

    def excludes(self, path: Path, folder: Path = Path()) -> bool:
        """A pattern fits any whole stretch of the path below `folder`, or is a way to the file."""
        if not self.patterns:
            return False
        below = f"/{path.relative_to(folder) if folder.parts else path}/"
        whole = _plain(os.path.abspath(path))  # noqa: PTH100 (resolve would follow links)
        for pattern in self.patterns:
            way = _plain(os.path.abspath(pattern))  # noqa: PTH100
            stretch = _plain(pattern).removeprefix("./").strip("/")
            is_named = whole == way or f"/{stretch}/" in _plain(below)  # also with [ and ] in it
            is_fit = fnmatchcase(_plain(below), f"*/{stretch}/*")
            if is_named or is_fit or ("/" in stretch and fnmatchcase(whole, way)):
                self.excluded.append(path)
                return True
        return False

    def enters(self, path: Path, folder: Path) -> bool:
        if path.name.lower() in _SYSTEM_FOLDERS:
            self.system_folders.append(path)
            return False
        return not self.excludes(path, folder)


def walk(folder: Path, left_out: LeftOut | None = None) -> list[Path]:
    """The files below `folder`, sorted, without hidden ones. A linked folder is entered once."""

    def skip(error: OSError) -> None:
        log.warning("%s: skipped, because it cannot be read: %s.", error.filename, error.strerror)

    left_out = left_out or LeftOut()
    files: list[Path] = []
    roots, seen = [folder], set()
    for root in roots:  # links come last, so that a folder is known by its own name if it can be
        for current, folders, names in os.walk(root, onerror=skip):
            if (real := os.path.realpath(current)) in seen:
                folders.clear()
                continue
            seen.add(real)
            parent = Path(current)
            inner = (parent / name for name in sorted(folders) if name[0] != ".")
            entered = [path for path in inner if left_out.enters(path, folder)]
            folders[:] = [path.name for path in entered]
            roots += filter(Path.is_symlink, entered)
            own = (parent / name for name in names if name[0] != ".")
            files += (path for path in own if not left_out.excludes(path, folder))
    return sorted(files, key=lambda file: file.parts)


def find_clips(
    folder: Path, extensions: Collection[str], left_out: LeftOut
) -> tuple[list[Path], list[Path]]:
    """The clips below `folder`, and the other files.

    A folder of numbered pictures is a clip only where there is no video at all. Beside videos,
    such pictures are far more often photos, thumbnails or frames taken from those videos.
    """
    files = walk(folder, left_out)
    wants_videos = ".mp4" in extensions
    acclaim = {file.parent for file in files if file.name.lower().endswith(".amc")}

    def is_clip(file: Path) -> bool:
        if (suffix := file.suffix.lower()) in extensions:
            return suffix != ".asf" or file.parent not in acclaim  # else it is their skeleton
        is_tracked = ".bvh" in extensions and file.name in _TRACKER_RESULTS
        return is_tracked or (wants_videos and _moves(file))

    clips = [*filter(is_clip, files)]
    had_videos = any(file.suffix.lower() in extensions for file in left_out.excluded)
    if wants_videos and not (clips or had_videos):
        clips = _picture_folders(files)
    if clips == files:
        return clips, []
    used = set(clips)
    others = [file for file in files if file not in used]
    return clips, [
        f for f in others if not (f.parent in used and f.suffix.lower() in PICTURE_EXTENSIONS)
    ]


def describe_others(files: list[Path]) -> str:
    """Such as "3 other files (2 .txt, 1 .jpg)"."""
    kinds = Counter(file.suffix.lower() or "without an extension" for file in files)
    named = [f"{count:,} {kind}" for kind, count in kinds.most_common(_KINDS_NAMED)]
    more = ", ..." if len(kinds) > _KINDS_NAMED else ""
    return f"{counted(len(files), 'other file')} ({', '.join(named)}{more})"


def has_pictures(files: list[Path]) -> bool:
    return sum(file.suffix.lower() in PICTURE_EXTENSIONS for file in files) > 1


def _plain(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold().replace("\\", "/")


def _moves(file: Path) -> bool:
    mark = _MARKS_OF_VIDEO.get(file.suffix.lower())
    if mark is None or not os.path.isfile(file):  # noqa: PTH113 (Path.is_file can raise)
        return False
    try:
        with file.open("rb") as opened:
            header = opened.read(_HEADER_BYTES)
    except OSError:
        return False
    # The mark counts only ahead of the compressed picture, which may hold any bytes.
    return mark in re.split(rb"IDAT|VP8[ L]|mdat", header, maxsplit=1)[0]


def _picture_folders(files: list[Path]) -> list[Path]:
    """The folders whose pictures, two or more, all have one name but for its numbers."""
    names = defaultdict(list)
    for file in files:
        if file.suffix.lower() in PICTURE_EXTENSIONS:
            names[file.parent].append(re.sub(r"\d+", "0", file.name.lower()))
    return [folder for folder, found in names.items() if len(found) > 1 and len(set(found)) == 1]
