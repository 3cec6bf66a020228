"""Writing each segment of a motion as a BVH file."""

import glob
import os
import re
from pathlib import Path
from typing import TextIO

import numpy as np

from vidcap.motion.files import Motion
from vidcap.motion.files.bvh import Bvh
from vidcap.motion.files.export import to_bvh
from vidcap.output.files import back_up, require_writable
from vidcap.results import Alignment
from vidcap.runtime.storage import replacing, writing
from vidcap.runtime.terminal import counted, log

_LONGEST_PART_BYTES = 100  # two parts and a number stay within the 255 that file systems allow
_OUR_HEADER = re.compile(rb"HIERARCHY\r?\nROOT .*\nFrame Time: \d+\.\d{9}\r?\n", re.DOTALL)
_HEADER_BYTES = 2**20


class ClipFolder:
    """`moves/take3` gives FOLDER/moves/take3_01_walk.bvh, take3_02_turn_left.bvh and so on."""

    def __init__(self, folder: Path, force: bool) -> None:
        require_writable(folder / "clip.bvh")
        self._folder, self._force = folder, force
        self._stems: set[str] = set()

    def write(self, result: Alignment, motion: Motion, named: bool = False) -> None:
        """With `named`, the take's name stands for its number, as in hero#Jump_01_jump.bvh."""
        assert motion.recording
        name = result.id
        if named and result.take:
            name = re.sub(r"#\d+$", "", name) + "#" + result.take.replace("/", "_")
        stem, written = self._free_stem(name), 0
        earlier = _clips_of(self._folder / stem)
        if earlier and not self._force:  # new clips among them would mix two takes
            log.warning(
                "Keeping %s_*.bvh, which exist already. --force replaces them.", self._folder / stem
            )
            return
        digits = max(2, len(str(len(result.segments))))
        for number, segment in enumerate(result.segments, 1):
            label = _shortened("_".join(re.findall(r"\w+", segment.label or segment.text)))
            path = self._folder / f"{stem}_{number:0{digits}}_{label or 'motion'}.bvh"
            if os.path.lexists(path) and not self._force:
                log.warning("Keeping %s, which exists already. --force replaces it.", path)
            elif frames := range(segment.start_frame, segment.end_frame):
                bvh = to_bvh(motion.recording, frames, motion.fps)
                if path not in earlier:
                    back_up(path)
                with replacing(path) as draft, draft.open("w", encoding="utf-8") as file:
                    write_bvh(bvh, file)
                written += 1
                earlier.discard(path)
        for path in earlier:
            with writing(path):
                path.unlink()
        if written:
            log.info("Wrote %s as %s_*.bvh", counted(written, "clip"), self._folder / stem)

    def _free_stem(self, result_id: str) -> str:
        """The id as a relative path that every system accepts, and that no other id has given."""
        parts = (
            re.sub(r'[\0-\x1f<>:"\\|?*]|^\.|[. ]$', "_", part) for part in result_id.split("/")
        )
        stem = "/".join(_shortened(part) or "_" for part in parts)
        while stem.casefold() in self._stems:
            stem += "_"
        self._stems.add(stem.casefold())
        return stem


def _clips_of(stem: Path) -> set[Path]:
    """The files that bear this take's name and number, and that `write_bvh` wrote."""

    def is_ours(path: Path) -> bool:
        with path.open("rb") as file:
            return bool(_OUR_HEADER.match(file.read(_HEADER_BYTES)))

    pattern = re.compile(re.escape(stem.name) + r"_\d{2,}_[^\W\d]+\.bvh")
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
