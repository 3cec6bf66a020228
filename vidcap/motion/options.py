"""The options of `align`. They are declared here, and once more as flags in `cli/align.py`."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from vidcap.errors import UsageError
from vidcap.motion.files import read_joint_map
from vidcap.motion.files.layouts import layout_name
from vidcap.motion.files.recording import FPS_RANGE
from vidcap.runtime.fingerprint import fingerprint


@dataclass(frozen=True, kw_only=True)
class AlignOptions:
    model: str | PathLike[str] | None = None
    fps: float | None = None
    joint_map: str | PathLike[str] | None = None
    layout: str | None = None
    take: str | None = None
    text: str | None = None
    split: str | PathLike[str] | None = None
    device: str = "auto"

    def __post_init__(self) -> None:
        if self.text is not None and not any(map(str.isalnum, self.text)):
            raise UsageError('--text needs words to time, as in: --text "walks, then sits down"')

    def reading(self) -> dict[str, Any]:
        take = None if self.take is None else str(self.take)
        return reading_options(self.fps, self.joint_map, self.layout) | {"take": take}

    def identity(self) -> dict[str, str]:
        """What decides the results besides the model, so that one file never mixes two kinds."""
        settings = {
            "fps": self.fps and f"{self.fps:g}",
            "joint_map": self.joint_map and fingerprint([Path(self.joint_map)]),
            "layout": layout_name(self.layout),
            "take": None if self.take is None else str(self.take),
            "text": self.text,
        }
        return {key: str(value) for key, value in settings.items() if value}


def reading_options(
    fps: float | None, joint_map: str | PathLike[str] | None, layout: str | None
) -> dict[str, Any]:
    """The keywords of `each_motion`, once they are checked."""
    if fps is not None and not FPS_RANGE[0] <= fps <= FPS_RANGE[1]:
        raise UsageError(f"--fps must be {FPS_RANGE[0]:g} to {FPS_RANGE[1]:g}, not {fps:g}.")
    joints = read_joint_map(Path(joint_map)) if joint_map else None
    return {"fps": fps, "joint_map": joints, "layout": layout_name(layout)}
