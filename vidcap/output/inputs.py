"""From the files and folders that a user names to clips with distinct ids."""

import hashlib
import os
import re
import sys
import unicodedata
from codecs import BOM_UTF8
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from vidcap.errors import InputError, UsageError
from vidcap.output.discovery import LeftOut, describe_others, find_clips, has_pictures
from vidcap.runtime.terminal import counted, log
from vidcap.runtime.text import read_lines

# Where `a.mp4` lies beside `a.h264`, or `a.bvh` beside `a.fbx`, the usual kind has the id `a`.
_USUAL_VIDEOS = frozenset(
    {".3g2", ".3gp", ".asf", ".avi", ".flv", ".gif", ".m2ts", ".m4v", ".mkv", ".mov", ".mp4"}
    | {".mpeg", ".mpg", ".mts", ".mxf", ".ogv", ".ts", ".vob", ".webm", ".wmv"}
)
_USUAL_MOTIONS = frozenset({".bvh", ".npy", ".npz"})
USUAL_EXTENSIONS = _USUAL_VIDEOS | _USUAL_MOTIONS
VIDEO_EXTENSIONS = _USUAL_VIDEOS | frozenset(
    {".264", ".265", ".apng", ".divx", ".dv", ".f4v", ".h264", ".h265", ".hevc", ".ivf", ".m1v"}
    | {".m2t", ".m2v", ".nut", ".obu", ".qt", ".rm", ".rmvb", ".wtv", ".y4m"}
)
MOTION_EXTENSIONS = _USUAL_MOTIONS | {".amc", ".c3d", ".fbx", ".glb", ".gltf", ".vrma"}
SUBTITLE_EXTENSIONS = (".srt", ".vtt", ".ass", ".ssa")
MEDIA_EXTENSIONS = VIDEO_EXTENSIONS | MOTION_EXTENSIONS | {".avif", ".ogg", ".webp"}
_PICTURES_AS_CLIP = (
    " To read pictures as one clip, number them alike (1.png, 2.png, ...) in a folder without "
    "other pictures or videos, and name that folder."
)


class Source(NamedTuple):
    id: str
    path: Path


def find_inputs(
    paths: Sequence[Path],
    extensions: Collection[str],
    *,
    files_from: Path | None = None,
    shard: tuple[int, int] | None = None,
    exclude: str | Sequence[str] = (),
    quiet: bool = False,
    companions: Collection[str] = (),
) -> list[Source]:
    """The files given, and the clips below the folders given, in order.

    `exclude` holds the patterns of names to leave out. Unless `quiet` is set, one line counts what
    was passed over, apart from the `companions`: endings of files that are read with an input.
    A missing file still gives a source, so that it fails by itself and the others are done.
    """
    paths = [*map(Path, paths), *(_listed_paths(files_from) if files_from else ())]
    if not paths:
        raise UsageError("No input was given. Name files or folders, or a list with --files-from.")
    names: dict[tuple[str, ...], _Name] = {}
    empty: dict[Path, list[Path]] = {}
    passed_over = []
    left_out = LeftOut([exclude] if isinstance(exclude, str) else exclude)
    for path in paths:
        # Unlike Path.is_dir, this is false for a name that the system refuses.
        is_folder = os.path.isdir(path)  # noqa: PTH112
        if not is_folder and left_out.excludes(path):
            continue
        clips, others = find_clips(path, extensions, left_out) if is_folder else ([path], [])
        if not clips:
            empty[path] = others
            continue
        passed_over += [file for file in others if file.suffix.lower() not in companions]
        is_pictures = is_folder and clips[0].is_dir()  # either all are, or none
        root = Path(os.path.abspath(path)).parts  # noqa: PTH100 (resolve would rename links)
        for clip in clips:
            below = clip.parts[len(path.parts) :]
            parts = (*root, *below)
            names.setdefault(parts, _Name(clip, parts, max(len(below), 1), is_pictures))
    if left_out.excluded and not names:
        raise UsageError(f"--exclude {' '.join(left_out.patterns)} leaves no input.")
    if left_out.patterns and not left_out.excluded:
        log.warning("--exclude %s fits no file or folder.", " ".join(left_out.patterns))
    for path, others in empty.items():
        if not names:
            raise InputError(path, _nothing_in(others, extensions))
        log.warning("%s: %s", path, _nothing_in(others, extensions))
    if not quiet:
        _report(names.values(), passed_over, left_out)
    return [source for source in _distinct(names.values()) if in_shard(source.id, shard)]


def _nothing_in(others: list[Path], extensions: Collection[str]) -> str:
    only = f", only {describe_others(others)}" if others else ""
    advice = " Use `vidcap {}` for those." if any(misfit(f, extensions) for f in others) else ""
    if ".mp4" not in extensions:
        endings = ", ".join(sorted(extensions))
        return f"holds no file that ends in {endings}{only}.{advice.format('caption')}"
    pictures = _PICTURES_AS_CLIP if has_pictures(others) else ""
    return f"holds no video{only}.{advice.format('align') or pictures}"


def misfit(path: Path, extensions: Collection[str]) -> str | None:
    """Why the file is for the other command, if it is. An .asf is a video or a skeleton."""
    suffix = path.suffix.lower()
    if suffix in (*extensions, ".asf") or not os.path.isfile(path):  # noqa: PTH113
        return None
    if suffix in MOTION_EXTENSIONS:
        return "is a motion file. Use `vidcap align` for it."
    return "is a video. Use `vidcap caption` for it." if suffix in VIDEO_EXTENSIONS else None


def _report(names: Collection["_Name"], others: list[Path], left_out: LeftOut) -> None:
    if folders := [name.path for name in names if name.has_extension]:
        which = f"each of {len(folders):,} folders, such as " if len(folders) > 1 else ""
        log.info("The numbered pictures in %s%s are read as one clip.", which, folders[0])
    tally = [describe_others(others)] if others else []
    if bins := left_out.system_folders:
        kinds = ", ".join(sorted({folder.name for folder in bins}))
        tally.append(f"{counted(len(bins), 'system folder')} ({kinds})")
    if left_out.excluded:
        tally.append(f"{counted(len(left_out.excluded), 'name')} that --exclude fits")
    if tally:
        log.info("Passed over %s.", " and ".join(tally))


def clean_id(text: str) -> str:
    """The name in NFC, since macOS stores accents separately and Linux allows any bytes."""
    if text.isascii():
        return text
    spelt = text.encode("utf-8", "surrogateescape").decode("utf-8", "backslashreplace")
    return unicodedata.normalize("NFC", spelt)


def without_extension(name: str) -> str:
    """Drop a video's or a motion's extension, and no other: "take.2" stays as it is."""
    stem, _, extension = name.rpartition(".")
    return stem if stem and f".{extension.lower()}" in MEDIA_EXTENSIONS else name


def stable_hash(clip_id: str, purpose: str) -> int:
    """64 bits that are the same on every machine, and unrelated between purposes."""
    digest = hashlib.sha256(f"{purpose}:{clip_id}".encode(errors="backslashreplace")).digest()
    return int.from_bytes(digest[:8])


def parse_shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"\s*(\d{1,9})\s*/\s*(\d{1,9})\s*", text)
    if not match or int(match[1]) >= int(match[2]):
        raise UsageError(f"--shard takes I/N with I from 0 to N-1, such as 0/4, and not '{text}'.")
    return int(match[1]), int(match[2])


def in_shard(clip_id: str, shard: tuple[int, int] | None) -> bool:
    return shard is None or stable_hash(clip_id, "shard") % shard[1] == shard[0]


@dataclass
class _Name:
    """A file and its id, which is the last `depth` parts of its absolute path."""

    path: Path
    parts: tuple[str, ...]
    depth: int
    has_extension: bool  # true from the start for a folder, whose name is kept whole

    @property
    def id(self) -> str:
        parts = self.parts if self.has_extension else (*self.parts[:-1], self.path.stem)
        return clean_id("/".join(parts[1:][-self.depth :]))


def _distinct(names: Collection[_Name]) -> list[Source]:
    """Files that share an id take more of their folders into it, or else their extensions."""
    while True:
        groups = defaultdict(list)
        for name in names:
            groups[name.id].append(name)
        if len(groups) == len(names):
            return [Source(clip_id, name.path) for clip_id, (name,) in groups.items()]
        for group in (group for group in groups.values() if len(group) > 1):
            shallow = [name for name in group if name.depth < len(name.parts) - 1]
            in_one_folder = len({name.parts[:-1] for name in group}) == 1
            if shallow and not in_one_folder:
                for name in shallow:
                    name.depth += 1
            elif bare := [name for name in group if not name.has_extension]:
                unusual = [
                    name for name in bare if name.path.suffix.lower() not in USUAL_EXTENSIONS
                ]
                for name in unusual or bare:
                    name.has_extension = True
            else:
                cause = f"has the same name as {group[1].path}, but for its encoding or drive."
                raise InputError(group[0].path, f"{cause} Rename one.")


def _listed_paths(listing: Path) -> list[Path]:
    """One path a line: relative to the working folder, or else to the list itself."""
    if str(listing) == "-":
        lines = sys.stdin.buffer.read().removeprefix(BOM_UTF8).splitlines()
        return [Path(os.fsdecode(line)) for line in lines if line]
    paths = []
    for line in read_lines(listing):
        spellings = [line, line.strip('"'), line.strip('"').replace("\\", "/")]
        places = (folder / name for folder in (Path(), listing.parent) for name in spellings)
        path = next((place for place in places if os.path.lexists(place)), None)
        if path or not line.startswith("#"):
            paths.append(path or Path(line))
    return paths
