"""Acclaim's files, as CMU and HDM05 publish them: a motion (.amc) and its skeleton (.asf)."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from vidcap.motion.files.recording import (
    MAX_BYTES,
    MAX_JOINTS,
    MAX_POSES,
    MotionError,
    as_text,
    require_frames,
)
from vidcap.motion.files.take import SampledTake, pose_to_matrix
from vidcap.motion.rotations import rotation
from vidcap.runtime.text import read_bytes

_USUAL_FPS = 120.0  # of both CMU and HDM05


@dataclass(frozen=True)
class _Bone:
    reach: np.ndarray  # from its start to its end, in the world's axes at rest
    axes: Any  # the rotation from the world's axes to those that its channels turn about
    channels: list[str]  # such as "rx" and "tz"


def read_amc(content: bytes, path: Path) -> SampledTake:
    """Each joint is the start of the bone that it is named after."""
    if path.suffix.lower() == ".asf":
        raise MotionError("holds no motion. If it is a skeleton, give the .amc files beside it.")
    skeleton = _skeleton_file(path)
    try:
        bones, parents, start, in_degrees = _parse_asf(as_text(read_bytes(skeleton, MAX_BYTES)))
    except (ValueError, LookupError) as error:
        raise MotionError(f"its skeleton {skeleton.name} is damaged ({str(error)[:80]}).") from None
    text = re.sub(r"#.*", "", as_text(content)).lower()
    in_degrees = ":degrees" in text or (in_degrees and ":radians" not in text)
    frames = _parse_frames(text, bones, skeleton.name)

    names = list(parents)
    rest = np.tile([0.0, 0, 0, 0, 0, 0, 1, 1, 1, 1], (len(names), 1))
    rest[:, :3] = [start, *(bones[parent].reach for parent in [*parents.values()][1:] if parent)]
    poses = {}
    for name, values in frames.items():
        joint, bone = names.index(name), bones[name]
        poses[joint] = pose = np.tile(rest[joint], (len(values), 1))
        columns = dict(zip(bone.channels, values.T, strict=True))
        if turns := [channel for channel in bone.channels if channel[0] == "r"]:
            angles = np.stack([columns[channel] for channel in turns], axis=1)
            turn = rotation().from_euler("".join(c[1] for c in turns), angles, degrees=in_degrees)
            pose[:, 3:7] = (bone.axes * turn * bone.axes.inv()).as_quat()
        if name == "root":
            pose[:, :3] += np.stack([columns.get(f"t{a}", 0 * pose[:, 0]) for a in "xyz"], axis=1)
    rate = re.search(r":samples-per-second\s+(\d+\.?\d*)", text)
    return SampledTake(
        names=names,
        parents=[names.index(parent) if parent else None for parent in parents.values()],
        rest=pose_to_matrix(rest),
        poses=poses,
        frame_count=len(frames["root"]),
        fps=float(rate[1]) if rate else None,
        usual_fps=_USUAL_FPS,
    )


def _skeleton_file(path: Path) -> Path:
    """01_02.amc belongs to 01_02.asf, or else to 01.asf, or else to the folder's only skeleton."""
    found = sorted(path.parent.glob("*.[aA][sS][fF]"), key=lambda file: -len(file.stem))
    own = [f for f in found if re.match(rf"{re.escape(f.stem)}(?![a-z\d])", path.stem, re.I)]
    if not own and len(found) != 1:
        raise MotionError(
            f"needs its skeleton, and its folder has {len(found) or 'no'} .asf files"
            f"{', none named as it begins' if found else ''}. Put it there as {path.stem}.asf."
        )
    return (own or found)[0]


def _parse_asf(text: str) -> tuple[dict[str, _Bone], dict[str, str | None], np.ndarray, bool]:
    """The bones, each joint's parent, the root's place, and whether angles are in degrees."""
    parts = re.split(r"(?m)^\s*:(\w+)", re.sub(r"#.*", "", text).lower())
    sections = dict(zip(parts[1::2], parts[2::2], strict=True))
    in_degrees = not _fields(sections.get("units", "")).get("angle", ["deg"])[0].startswith("rad")

    def bone(reach: np.ndarray, angles: list[str], order: str, channels: list[str]) -> _Bone:
        if unknown := [c for c in channels if not re.fullmatch("[rt][xyz]|l", c)]:
            raise ValueError(f"'{unknown[0]}' is no channel")
        turns = [float(angles["xyz".index(axis)]) for axis in order]
        return _Bone(reach, rotation().from_euler(order, turns, degrees=in_degrees), channels)

    root = _fields(sections["root"])
    bones = {"root": bone(np.zeros(3), root["orientation"], root["axis"][0], root["order"])}
    for block in re.findall(r"(?s)\bbegin\b(.*?)\bend\b", sections["bonedata"])[:MAX_JOINTS]:
        field = _fields(block)
        reach = np.array(field["direction"], float).reshape(3) * float(field["length"][0])
        bones[field["name"][0]] = bone(reach, field["axis"], field["axis"][3], field.get("dof", []))

    children: dict[str, list[str]] = {}
    for name, *below in filter(None, map(str.split, sections["hierarchy"].splitlines())):
        children.setdefault(name, []).extend(below)
    parents: dict[str, str | None] = {"root": None}
    order = ["root"]
    for name in order:  # the list grows, level by level
        for child in children.get(name, ()):
            if child in parents or child not in bones:
                raise ValueError(f"its hierarchy is wrong at '{child}'")
            parents[child] = name
            order.append(child)
    parents |= {f"{name}_end": name for name in order if name not in children}
    bones = {name: bones[name] for name in order}
    return bones, parents, np.array(root["position"], float).reshape(3), in_degrees


def _fields(block: str) -> dict[str, list[str]]:
    return {words[0]: words[1:] for words in map(str.split, block.splitlines()) if words}


def _parse_frames(text: str, bones: dict[str, _Bone], skeleton: str) -> dict[str, np.ndarray]:
    """The channels (frames, count) of each bone that moves."""
    frames = re.split(r"(?m)^[ \t]*\d+[ \t]*$", text)[1:]
    require_frames(len(frames))
    if len(frames) * len(bones) > MAX_POSES:
        raise MotionError(f"holds {len(frames):,} frames of {len(bones)} joints. Split it.")
    if not frames or "root" not in (first := _fields(frames[0])):
        raise MotionError("has no frame that places the root. Export it again.")
    for name, values in first.items():
        if name not in bones or len(values) != len(bones[name].channels):
            raise MotionError(f"its '{name[:30]}' does not fit the skeleton {skeleton}.")
    rows: dict[str, list[list[float]]] = {name: [] for name, values in first.items() if values}
    for number, frame in enumerate(map(_fields, frames)):
        for name, found in rows.items():
            try:
                found.append([float(word) for word in frame.get(name, ())])
            except ValueError:
                found.append([])
            if len(found[-1]) != len(first[name]) or not np.isfinite(sum(found[-1])):
                raise MotionError(f"is damaged or cut off at frame {number}, in '{name[:30]}'.")
    return {name: np.array(found) for name, found in rows.items()}
