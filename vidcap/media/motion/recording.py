"""What every reader returns, and the limits that they share."""

import codecs
from dataclasses import dataclass

import numpy as np

MAX_BYTES = 2**30  # of a file, and of an archive once unpacked
MAX_SECONDS = 6 * 3600
MAX_JOINTS = 2000
MAX_MOTIONS = 10_000
FPS_RANGE = (1.0, 2000.0)


class MotionError(ValueError):
    """Why a motion cannot be used. `read_motions` adds the file's name."""


@dataclass(frozen=True)
class Recording:
    """One motion in its file's own units, axes and frame rate."""

    joints: np.ndarray  # (frames, len(skeleton.TRACKED), 3)
    fps: float | None = None  # as the file states it
    usual_fps: float = 20.0  # of its format, for a file that states none
    up: str | None = None  # where the format fixes it


def decode_text(content: bytes) -> str:
    """Read UTF-8, UTF-16 or Windows-1252, whichever an exporter or an editor wrote."""
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return content.decode("utf-16", "replace")
    if b"\0" in content[:2]:
        return content.decode("utf-16-le" if content[0] else "utf-16-be", "replace")
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        return content.decode("cp1252", "replace")
