"""Biovision hierarchy files: any rotation order, and position channels on any joint."""

import re
from dataclasses import dataclass, field

import numpy as np

from vidcap.motion.files.recording import MAX_JOINTS, MotionError, require_frames
from vidcap.motion.files.take import Take

_HEADER = re.compile(
    r"\bMOTION\s+Frames\s*:?\s*(\S+)\s+Frame\s*Time\s*:?\s*(\S+)", flags=re.IGNORECASE
)
_CHANNEL = re.compile(r"[xyz](position|rotation|scale)")
_MAX_HIERARCHY_CHARACTERS = 2**22


@dataclass
class Joint:
    name: str
    parent: int | None
    offset: tuple[float, ...] = (0.0, 0.0, 0.0)
    channels: list[tuple[str, int]] = field(default_factory=list)  # ("xrotation", its column)


class Bvh(Take):
    """An End Site is a joint with no channels, named after its parent plus "_End"."""

    def __init__(self, joints: list[Joint], values: np.ndarray, fps: float | None) -> None:
        self.joints = joints  # depth first
        self.values = values  # (frames, channels)
        self.fps = fps
        self.names = [joint.name for joint in joints]
        self.parents = [joint.parent for joint in joints]
        self.frame_count = self.declared_frames = len(values)

    def local(self, joint: int, frames: np.ndarray | None) -> np.ndarray:
        transform = np.tile(np.eye(4), (1 if frames is None else len(frames), 1, 1))
        transform[:, :3, 3] = self.joints[joint].offset
        if frames is None:
            return transform
        for channel, column in self.joints[joint].channels:
            axis, values = "xyz".index(channel[0]), self.values[frames, column]
            if channel.endswith("position"):
                transform[:, axis, 3] = values  # replaces the offset, as exporters mean it
            elif channel.endswith("rotation"):
                # In place, which is three times as fast as SciPy's from_euler and needs no import.
                angle = np.radians(values[:, None])
                cos, sin = np.cos(angle), np.sin(angle)
                a, b = transform[:, :3, (axis + 1) % 3], transform[:, :3, (axis + 2) % 3]
                a[:], b[:] = a * cos + b * sin, b * cos - a * sin
        return transform


def parse_bvh(text: str) -> Bvh:
    header = _HEADER.search(text, endpos=_MAX_HIERARCHY_CHARACTERS)
    if header is None:
        raise MotionError(
            "not a whole BVH file: found no MOTION section with 'Frames:' and 'Frame Time:'."
        )
    joints = _parse_hierarchy(text[: header.start()])
    declared, seconds = _number(header[1], "Frames"), _number(header[2], "Frame Time")
    values = _parse_frames(text[header.end() :], sum(len(joint.channels) for joint in joints))
    bvh = Bvh(joints, values, _fps(seconds) if seconds > 0 else None)
    bvh.declared_frames = int(declared)
    return bvh


def _fps(frame_seconds: float) -> float:
    """Undo the rounding of the frame time: 0.0083 means 120 a second, but 0.033367 means 29.97."""
    fps = min(1 / frame_seconds, 1e9)
    whole = max(round(fps), 1)
    digits = len(f"{frame_seconds:.9f}".rstrip("0").partition(".")[2])
    is_rounded = digits > 2 and abs(1 / whole - frame_seconds) < 10**-digits
    return float(whole) if is_rounded else round(fps, 4)


def _number(word: str, what: str) -> float:
    try:
        number = float(word.replace(",", "."))
    except ValueError:
        number = np.nan
    if not np.isfinite(number):
        raise MotionError(f"its {what} has '{word[:30]}' in the place of a number.")
    return number


def _parse_hierarchy(text: str) -> list[Joint]:
    joints: list[Joint] = []
    open_joints: list[int] = []
    columns = 0
    # Keywords split the text, not lines: names hold spaces, and braces stand anywhere.
    keywords = r"([{}]|(?<![^\s{}])(?:ROOT|JOINT|End\s+Site|OFFSET|CHANNELS)(?![^\s{}]))"
    parts = re.split(keywords, re.sub(r"(?m)^[ \t]*(#|//).*", "", text), flags=re.IGNORECASE)
    pieces = zip(parts[1::2], parts[2::2], strict=True)
    for word, rest in pieces:
        keyword, words = word.split()[0].upper(), rest.split()
        if keyword in ("ROOT", "JOINT", "END"):
            name = " ".join(words)
            for word, rest in pieces:  # a joint may itself be called "Root"
                if word == "{":
                    break
                name = " ".join(f"{name} {word}{rest}".split())[:200]
            if joints and not open_joints:
                raise MotionError("holds several skeletons. Export one person a file.")
            if len(joints) == MAX_JOINTS:
                raise MotionError(f"has more than {MAX_JOINTS:,} joints, which is the limit.")
            parent = open_joints[-1] if open_joints else None
            if keyword == "END" and parent is not None:
                name = f"{joints[parent].name}_End"
            open_joints.append(len(joints))
            joints.append(Joint(name, parent))
        elif not open_joints or keyword == "{":
            raise MotionError(f"its hierarchy has a stray '{keyword}'. Export it again.")
        elif keyword == "}":
            open_joints.pop()
        elif keyword == "OFFSET":
            joint = joints[open_joints[-1]]
            if len(words) != 3:
                raise MotionError(f"the OFFSET of '{joint.name[:30]}' is not three numbers.")
            joint.offset = tuple(_number(word, "OFFSET") for word in words)
        else:
            joint = joints[open_joints[-1]]
            channels = [word.lower() for word in words[1:]]
            if words[:1] != [str(len(channels))] or not all(map(_CHANNEL.fullmatch, channels)):
                raise MotionError(
                    f"the CHANNELS of '{joint.name[:30]}' are '{' '.join(words)[:80]}'. Accepted "
                    "are a count and as many names like Xposition or Zrotation."
                )
            joint.channels += zip(channels, range(columns, columns + len(channels)), strict=True)
            columns += len(channels)
    if open_joints or not columns:
        raise MotionError("its hierarchy is unfinished or has no channels. Export it again.")
    return joints


def _parse_frames(text: str, width: int) -> np.ndarray:
    # Some exporters write their locale's decimal comma.
    text = text.replace(",", " " if "." in text else ".")
    lines = [line for line in text.splitlines() if line and not line.isspace()]
    if len(lines) > 1 and len(lines[-1].split()) < width == len(lines[-2].split()):
        lines.pop()  # cut off in mid-frame
    if not lines:
        raise MotionError("has a skeleton but no frames.")
    require_frames(len(lines))
    try:
        values = np.loadtxt(lines, ndmin=2, comments=None)
        if values.shape[1] == width:
            return values
    except ValueError:
        pass
    for frame, line in enumerate(lines):
        if len(words := line.split()) != width:
            raise MotionError(
                f"frame {frame} has {len(words)} values, and the hierarchy has {width} channels."
            )
        for word in words:
            _number(word, f"frame {frame}")
    raise MotionError("its frames hold text that is not plain numbers.")
