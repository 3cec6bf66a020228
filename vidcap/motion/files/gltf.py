"""The skeletal animation of glTF 2.0 files: .gltf, .glb and VRM's .vrma."""

import base64
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np

from vidcap.motion.files.recording import (
    MAX_BYTES,
    MAX_JOINTS,
    MAX_POSES,
    NO_ANIMATION,
    NO_SKELETON,
    MotionError,
    as_text,
    require_frames,
)
from vidcap.motion.files.take import SampledTake, pose_to_matrix, with_ancestors
from vidcap.motion.rotations import slerp
from vidcap.runtime.text import read_bytes

_GLB_MAGIC = b"glTF"
_COLUMNS = {"translation": slice(0, 3), "rotation": slice(3, 7), "scale": slice(7, 10)}
_NUMBER_TYPES = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_WIDTHS = {"SCALAR": 1, "VEC3": 3, "VEC4": 4}
_MAX_OBJECTS = 2_000_000
_USUAL_FPS = 30.0
_VRM_PARTS = {
    "shoulder": "UpperArm",
    "elbow": "LowerArm",
    "wrist": "Hand",
    "hip": "UpperLeg",
    "knee": "LowerLeg",
    "ankle": "Foot",
}
_VRM_BONES = {"head": "head"} | {
    side + bone: f"{side}_{part}" for side in ("left", "right") for part, bone in _VRM_PARTS.items()
}


def is_gltf(content: bytes, path: Path) -> bool:
    return content.startswith(_GLB_MAGIC) or path.suffix.lower() == ".gltf"


def read_gltf(content: bytes, path: Path) -> list[SampledTake]:
    """Each animation that moves the skeleton, sampled at the rate of its keys."""
    binary = b""
    if content.startswith(_GLB_MAGIC):
        if int.from_bytes(content[8:12], "little") > len(content):
            raise MotionError("is a cut-off GLB file. Copy or export it again.")
        end = 20 + int.from_bytes(content[12:16], "little")
        content, binary = content[20:end].rstrip(b"\0"), content[end + 8 :]
    if content.count(b"{") > _MAX_OBJECTS:
        raise MotionError(f"has over {_MAX_OBJECTS:,} parts. Export fewer animations to a file.")
    try:
        file = json.loads(as_text(content), object_hook=_Object)
        if not file.animations:
            raise MotionError(NO_ANIMATION if file.skins else NO_SKELETON)
        return list(_takes(file, _Accessors(file, binary, path.parent)))
    except MotionError:
        raise
    except (
        ValueError,
        TypeError,
        LookupError,
        AttributeError,
        ArithmeticError,
        RecursionError,
    ) as e:
        raise MotionError(
            f"is a damaged glTF file, or not of version 2 ({str(e)[:80]}). Export it again."
        ) from e


class _Object(dict[str, Any]):
    """A JSON object whose members are attributes, and None where they are left out."""

    __getattr__ = dict.get


class _Accessors:
    """The arrays of a file, from its own binary chunk, from data URIs or from files beside it."""

    def __init__(self, file: Any, binary: bytes, folder: Path) -> None:
        self._file, self._binary, self._folder = file, binary, folder
        self._buffers: dict[int, bytes] = {}

    def __getitem__(self, index: int) -> np.ndarray:
        """Floats (count, width)."""
        accessor = self._file.accessors[index]
        if accessor.count > MAX_POSES:
            raise MotionError(f"has a curve of {accessor.count:,} keys. Split it.")
        kind, width = np.dtype(_NUMBER_TYPES[accessor.componentType]), _WIDTHS[accessor.type]
        values = np.zeros((accessor.count, width))
        if accessor.bufferView is not None:
            values[:] = self._view(accessor, kind, accessor.count, width)
        if sparse := accessor.sparse:
            index_kind = np.dtype(_NUMBER_TYPES[sparse.indices.componentType])
            rows = self._view(sparse.indices, index_kind, sparse.count, 1)[:, 0]
            values[rows] = self._view(sparse["values"], kind, sparse.count, width)
        return np.maximum(values / np.iinfo(kind).max, -1) if accessor.normalized else values

    def _view(self, place: Any, kind: np.dtype, count: int, width: int) -> np.ndarray:
        view = self._file.bufferViews[place.bufferView]
        if any("meshopt" in extension for extension in view.extensions or ()):
            raise MotionError("its animation is compressed with meshopt. Export it uncompressed.")
        if view.buffer not in self._buffers:
            self._buffers[view.buffer] = self._buffer(self._file.buffers[view.buffer].uri)
        offset = (view.byteOffset or 0) + (place.byteOffset or 0)
        strides = view.byteStride or width * kind.itemsize, kind.itemsize
        if offset < 0 or not 0 < strides[0] < 256 or not 0 <= count <= MAX_POSES:
            raise ValueError("an accessor is out of range")
        return np.ndarray((count, width), kind, self._buffers[view.buffer], offset, strides)

    def _buffer(self, uri: str | None) -> bytes:
        if uri is None:
            return self._binary
        if uri.startswith("data:"):
            return base64.b64decode(uri.partition(",")[2])
        name = Path(unquote(uri).replace("\\", "/"))
        if name.anchor or ".." in name.parts or not os.path.isfile(self._folder / name):  # noqa: PTH113
            raise MotionError(f"needs '{uri[:80]}', which is not a file in its folder.")
        return read_bytes(self._folder / name, MAX_BYTES)


def _takes(file: Any, accessors: _Accessors) -> Iterator[SampledTake]:
    bones = {joint for skin in file.skins or () for joint in skin.joints}
    order, parents = _skeleton(file, bones)
    places = {node: place for place, node in enumerate(order)}
    nodes = [file.nodes[node] for node in order]
    still = np.array(
        [
            [*(n.translation or (0, 0, 0)), *(n.rotation or (0, 0, 0, 1)), *(n.scale or (1, 1, 1))]
            for n in nodes
        ],
        float,
    )
    rest = pose_to_matrix(still)
    for place, node in enumerate(nodes):
        if node.matrix:
            rest[place] = np.reshape(node.matrix, (4, 4)).T

    total = 0
    for animation in file.animations:
        curves = [
            (places[channel.target.node], channel.target.path, animation.samplers[channel.sampler])
            for channel in animation.channels
            if channel.target.node in places and channel.target.path in _COLUMNS
        ]
        if not curves:
            continue
        keys = {index: accessors[index][:, 0] for index in {curve.input for *_, curve in curves}}
        start, end = min(k.min() for k in keys.values()), max(k.max() for k in keys.values())
        fps = _rate(max(keys.values(), key=len))
        frames = round((end - start) * fps) + 1
        if (total := total + frames) * max(len(nodes), len(curves) / 3) > MAX_POSES:
            raise MotionError(
                f"holds {total:,} frames or more of {len(nodes)} joints, and the limit is "
                f"{MAX_POSES:,} frames times joints. Split it."
            )
        first = max(0, round(start * fps))  # a viewer plays from 0, wherever the keys begin
        require_frames(first + frames)
        times = start + np.arange(frames) / fps
        poses = {joint: np.tile(still[joint].astype("f4"), (frames, 1)) for joint, *_ in curves}
        for joint, part, curve in curves:
            poses[joint][:, _COLUMNS[part]] = _sample(
                keys[curve.input], accessors[curve.output], curve.interpolation, times
            )
        yield SampledTake(
            names=[str(node.name or f"node{n}") for n, node in zip(order, nodes, strict=True)],
            parents=parents,
            rest=rest,
            poses=poses,
            frame_count=first + frames,
            first_frame=first,
            fps=fps,
            name=animation.name and str(animation.name),
            up="y",
            scenery={place for node, place in places.items() if node not in bones},
            roles={role: places[node] for role, node in _vrm_roles(file).items() if node in places},
        )
    if not total:
        raise MotionError(NO_ANIMATION)


def _skeleton(file: Any, bones: set[int]) -> tuple[list[int], list[int | None]]:
    """The bones and what they hang from, below one new root, and the place of each one's parent."""
    below = {child for node in file.nodes for child in node.children or ()}
    tops = [index for index in range(len(file.nodes)) if index not in below]
    file.nodes.append(_Object(name="Scene", children=tops))
    parents: list[int | None] = [None] * len(file.nodes)
    for index, node in enumerate(file.nodes):
        for child in node.children or ():
            if parents[child] is not None:
                raise ValueError(f"node {child} has two parents")
            parents[child] = index
    # Animations for retargeting come without a skin.
    wanted = set(with_ancestors(bones or range(len(parents)), parents))
    if len(wanted) > MAX_JOINTS:
        raise MotionError(f"has more than {MAX_JOINTS:,} joints, which is the limit.")
    order = [len(parents) - 1]
    for node in order:  # the list grows, level by level
        order += [child for child in file.nodes[node].children or () if child in wanted]
    if len(order) < 13:
        raise MotionError(NO_SKELETON)
    places = {node: place for place, node in enumerate(order)}
    return order, [None if (above := parents[node]) is None else places[above] for node in order]


def _vrm_roles(file: Any) -> dict[str, int]:
    """VRM says which node is which bone: in a list up to version 0, and in a table since."""
    for name in ("VRMC_vrm_animation", "VRMC_vrm", "VRM"):
        if bones := (file.extensions or {}).get(name, {}).get("humanoid", {}).get("humanBones"):
            table = {bone["bone"]: bone for bone in bones} if isinstance(bones, list) else bones
            return {role: table[bone]["node"] for bone, role in _VRM_BONES.items() if bone in table}
    return {}


def _rate(times: np.ndarray) -> float:
    """glTF states no frame rate, but baked keys lie on the frames of one."""
    steps = np.diff(times)
    steps = steps[steps > 1e-4]
    if not len(steps):
        return _USUAL_FPS
    frames = steps / np.median(steps[steps < 1.5 * steps.min()])
    fps = float(np.round(frames).sum() / steps.sum())
    if fps < 10 or np.abs(frames - np.round(frames)).max() > 0.1:
        return _USUAL_FPS
    return float(round(fps)) if abs(fps / round(fps) - 1) < 5e-4 else round(fps, 3)


def _sample(keys: np.ndarray, values: np.ndarray, kind: str, times: np.ndarray) -> np.ndarray:
    """A curve at `times`, interpolated as the specification's appendix C says."""
    if len(values) != len(keys) * (3 if kind == "CUBICSPLINE" else 1):
        raise ValueError("a curve has more or fewer values than keys")
    # A key that float32 has put a moment after its frame still counts for that frame.
    before = np.clip(np.searchsorted(keys, times + 1e-5, side="right") - 1, 0, len(keys) - 1)
    after = np.minimum(before + 1, len(keys) - 1)
    span = (keys[after] - keys[before])[:, None]
    t = np.clip((times - keys[before])[:, None] / np.maximum(span, 1e-9), 0, 1)
    if kind == "STEP":
        return values[before]
    if kind == "CUBICSPLINE":
        entering, points, leaving = values[0::3], values[1::3], values[2::3]
        return (
            (2 * t**3 - 3 * t**2 + 1) * points[before]
            + (t**3 - 2 * t**2 + t) * span * leaving[before]
            + (3 * t**2 - 2 * t**3) * points[after]
            + (t**3 - t**2) * span * entering[after]
        )
    found = values[before] * (1 - t) + values[after] * t
    # Baked keys lie on the frames, so there is seldom an arc to follow.
    on_arc = (t[:, 0] > 1e-4) & (values[before] != values[after]).any(axis=1)
    if values.shape[1] == 4 and on_arc.any():
        found[on_arc] = slerp(values[before[on_arc]], values[after[on_arc]], t[on_arc])
    return found
