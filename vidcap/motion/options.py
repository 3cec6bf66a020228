"""How a user asks for motion files to be read."""

from os import PathLike
from pathlib import Path
from typing import Any

from vidcap.errors import UsageError
from vidcap.motion.files import read_joint_map
from vidcap.motion.files.layouts import layout_name
from vidcap.motion.files.recording import FPS_RANGE


def reading_options(
    fps: float | None, joint_map: str | PathLike[str] | None, layout: str | None
) -> dict[str, Any]:
    """The keywords of `each_motion`, once they are checked."""
    if fps is not None and not FPS_RANGE[0] <= fps <= FPS_RANGE[1]:
        raise UsageError(f"--fps must be {FPS_RANGE[0]:g} to {FPS_RANGE[1]:g}, not {fps:g}.")
    joints = read_joint_map(Path(joint_map)) if joint_map else None
    return {"fps": fps, "joint_map": joints, "layout": layout_name(layout)}
