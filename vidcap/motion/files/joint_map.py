"""The user's own word on which joints are which."""

import json
import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from vidcap.errors import InputError, suggest
from vidcap.motion.body import AXES, TRACKED
from vidcap.motion.files.recording import MotionError
from vidcap.runtime.text import read_text


@dataclass(frozen=True)
class JointMap:
    """Canonical joints by a rig's own names or indices, and its up axis if that is known."""

    joints: dict[str, str | int] = field(default_factory=dict)
    up: str | None = None


def read_joint_map(path: Path) -> JointMap:
    """Read a JSON or TOML table such as {"left_wrist": "L_Paw", "up": "z"}."""
    text = read_text(path)
    try:
        table = json.loads(text) if text.lstrip().startswith(("{", "[")) else tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(path, f"the joint map is neither JSON nor TOML: {error}.") from error
    if not isinstance(table, dict) or not table:
        raise InputError(path, 'a joint map is a table such as {"left_wrist": "L_Paw"}.')

    table = {re.sub(r"[\s-]+", "_", key.strip().lower()): value for key, value in table.items()}
    up = str(table.pop("up")).strip(" +").lower() if "up" in table else None
    if up is not None and up not in AXES:
        raise InputError(path, f"'{up}' is not an axis. Choose from: {', '.join(AXES)}.")
    for joint, target in table.items():
        if joint not in TRACKED:
            raise InputError(path, f"'{joint}' is no canonical joint. {suggest(joint, TRACKED)}")
        if type(target) not in (str, int):
            raise InputError(path, f"'{joint}' must be a joint's name or its index.")
    return JointMap(table, up)


def mapped(names: Sequence[str], joint_map: JointMap) -> dict[str, int]:
    """Where the joints that the map speaks of are among `names`."""
    found = {}
    for joint, target in joint_map.joints.items():
        if isinstance(target, int) and 0 <= target < len(names):
            found[joint] = target
        elif target in names:
            found[joint] = names.index(target)
        else:
            way_out = (
                f"Its indices are 0 to {len(names) - 1}."
                if isinstance(target, int) or names[0] == "0"
                else suggest(target, names)
            )
            raise MotionError(f"has no joint {target!r}, the joint map's {joint}. {way_out}")
    return found
