"""Writing each segment of a motion as a BVH file."""

import glob
import io
import os
import re
from collections.abc import Sequence
from pathlib import Path, PurePath
from typing import TextIO

import numpy as np

from vidcap.errors import InputError
from vidcap.motion.files import Motion
from vidcap.motion.files.bvh import Bvh
from vidcap.motion.files.export import to_bvh
from vidcap.output.files import back_up, require_writable
from vidcap.output.inputs import MOTION_EXTENSIONS, Source
from vidcap.results import Alignment
from vidcap.runtime.storage import write_bytes, writing
from vidcap.runtime.terminal import counted, log

_LONGEST_PART_BYTES = 100  # two parts and a number stay within the 255 that file systems allow
_OUR_HEADER = re.compile(rb"HIERARCHY\r?\nROOT .*\nFrame Time: \d+\.\d{9}\r?\n", re.DOTALL)
_HEADER_BYTES = 2**20
_ENDING = r"_\d{2,}_[^\W\d]+\.bvh"
_REMEDY = "Name another --split folder, or replace its clips with --force."


class ClipFolder:
    """`moves/take3` gives FOLDER/moves/take3_01_walk.bvh, take3_02_turn_left.bvh and so on."""

    def __init__(self, folder: Path, force: bool) -> None:
        require_writable(folder / "clip.bvh")
        self._folder, self._force = folder, force
        self._stems: set[str] = set()

    def write(self, result: Alignment, motion: Motion, named: bool = False) -> None:
        """With `named`, the take's name stands for its number, as in hero#Jump_01_jump.bvh."""
        assert motion.recording
        stem = self._folder / self._free_stem(_name(result.id, result.take if named else None))
        earlier, digits = _clips_of(stem), max(2, len(str(len(result.segments))))
        clips: dict[Path, bytes] = {}
        for number, segment in enumerate(result.segments, 1):
            label = _shortened("_".join(re.findall(r"\w+", segment.label or segment.text)))
            if frames := range(segment.start_frame, segment.end_frame):
                write_bvh(to_bvh(motion.recording, frames, motion.fps), text := io.StringIO())
                path = stem.with_name(f"{stem.name}_{number:0{digits}}_{label or 'motion'}.bvh")
                clips[path] = text.getvalue().encode(errors="replace")
        present = earlier | {path for path in clips if os.path.lexists(path)}
        same = {path for path in present if path.is_file() and path.read_bytes() == clips.get(path)}
        if present - same and not self._force:
            raise InputError(
                result.path,
                f"gives other clips than {min(present - same)}, which is from an earlier take, or "
                f"was edited. {_REMEDY}",
            )
        for path in (present - same) & clips.keys():
            back_up(path)
        for path in clips.keys() - same:
            write_bytes(path, clips[path])
        _discard(earlier - clips.keys())
        if written := len(clips) - len(same):
            log.info("Wrote %s as %s_*.bvh", counted(written, "clip"), stem)

    def clear_lost_takes(self, source: Source, takes: Sequence[str | None]) -> None:
        """`takes` has the name, if any, of each take that the file holds now."""
        own = self._folder / _safe(source.id)
        names = [_name(f"{source.id}#{number}", take) for number, take in enumerate(takes)]
        kept = {PurePath(_safe(name)).name for name in names} if takes[1:] else {own.name}
        pattern = re.compile(f"({re.escape(own.name)}(?:#.*)?){_ENDING}")
        matches = (pattern.fullmatch(p.name) for p in own.parent.glob(f"{glob.escape(own.name)}*"))
        lost: set[Path] = set()
        for stem in {match[1] for match in matches if match} - kept:
            is_twin = stem.rstrip("_") in kept  # a second take of that name
            namesakes = (
                source.path.parent.glob(f"{glob.escape(stem)}.*") if stem != own.name else ()
            )
            is_input = any(path.suffix.lower() in MOTION_EXTENSIONS for path in namesakes)
            if not (is_twin or is_input):
                lost |= _clips_of(own.with_name(stem))
        if lost and not self._force:
            raise InputError(source.path, f"no longer has the take of {min(lost)}. {_REMEDY}")
        _discard(lost)

    def _free_stem(self, result_id: str) -> str:
        """A relative path that no other id has given."""
        stem = _safe(result_id)
        while stem.casefold() in self._stems:
            stem += "_"
        self._stems.add(stem.casefold())
        return stem


def _name(result_id: str, take: str | None) -> str:
    return re.sub(r"#\d+$", "", result_id) + "#" + take.replace("/", "_") if take else result_id


def _safe(name: str) -> str:
    """As a relative path that every system accepts."""
    parts = (re.sub(r'[\0-\x1f<>:"\\|?*]|^\.|[. ]$', "_", part) for part in name.split("/"))
    return "/".join(_shortened(part) or "_" for part in parts)


def _discard(clips: set[Path]) -> None:
    for path in clips:
        back_up(path)
        with writing(path):
            path.unlink()


def _clips_of(stem: Path) -> set[Path]:
    """The files that bear this take's name and number, and that `write_bvh` wrote."""

    def is_ours(path: Path) -> bool:
        with path.open("rb") as file:
            return bool(_OUR_HEADER.match(file.read(_HEADER_BYTES)))

    pattern = re.compile(re.escape(stem.name) + _ENDING)
    found = stem.parent.glob(glob.escape(stem.name) + "_*.bvh")
    return {
        path for path in found if pattern.fullmatch(path.name) and path.is_file() and is_ours(path)
    }


def write_bvh(bvh: Bvh, file: TextIO) -> None:
    file.write("HIERARCHY\n")
    open_joints: list[int] = []

    def line(text: str) -> None:
        file.write("\t" * len(open_joints) + text + "\n")

    def close_until(parent: int | None) -> None:
        while open_joints and open_joints[-1] != parent:
            open_joints.pop()
            line("}")

    for index, joint in enumerate(bvh.joints):
        close_until(joint.parent)
        if joint.parent is None:
            heading = f"ROOT {joint.name}"
        elif not joint.channels and joint.name == f"{bvh.names[joint.parent]}_End":
            heading = "End Site"
        else:
            heading = f"JOINT {joint.name}"
        line(heading)
        line("{")
        open_joints.append(index)
        line("OFFSET {:.6f} {:.6f} {:.6f}".format(*joint.offset))
        if heading != "End Site":
            names = [name.capitalize() for name, _ in joint.channels]
            line(" ".join(["CHANNELS", str(len(names)), *names]))
    close_until(None)
    assert bvh.fps
    file.write(f"MOTION\nFrames: {bvh.frame_count}\nFrame Time: {1 / bvh.fps:.9f}\n")
    columns = [column for joint in bvh.joints for _, column in joint.channels]
    np.savetxt(file, bvh.values[:, columns], fmt="%.6f")


def _shortened(name: str) -> str:
    return name.encode(errors="replace")[:_LONGEST_PART_BYTES].decode(errors="ignore")
