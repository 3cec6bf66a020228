"""What every reader returns, and the limits that they share."""

import json
import re
from dataclasses import dataclass

import numpy as np

from vidcap.motion.files.take import Take

MAX_BYTES = 2**30  # of a file, and of an archive once unpacked
MAX_SECONDS = 6 * 3600
MAX_FRAMES = 2_000_000  # of all the motions in a file
MAX_JOINTS = 2000
MAX_MOTIONS = 10_000
MAX_POSES = 10_000_000  # frames times joints, in the formats whose curves have to be sampled
FPS_RANGE = (1.0, 2000.0)

NO_SKELETON = "has no skeleton. Export the armature with its animation."
NO_ANIMATION = "has a skeleton but no animation. Export it with the animation baked."


class MotionError(ValueError):
    """Why a motion cannot be used. `read_motions` adds the file's name."""


@dataclass(frozen=True)
class Recording:
    """One motion in its file's own units, axes and frame rate."""

    joints: np.ndarray  # (frames, len(skeleton.TRACKED), 3), with NaN where a tracker lost one
    fps: float | None = None  # as the file states it
    usual_fps: float = 20.0  # of its format, for a file that states none
    up: str | None = None  # where the format fixes it
    likely_up: str | None = None  # where it only suggests one
    is_left_handed: bool | None = None  # None leaves it to the way that the knees bend
    take: Take | None = None  # the file's own skeleton, if it has one
    root: int = 0  # the joint of `take` from which this person hangs
    choice: str = ""  # which of the file's joints were taken, in words
    is_guessed: bool = False  # whether that choice rests on the rig's structure alone
    is_vetted: bool = False  # whether its rig, or the user's joint map, says that it is a person
    in_view: range | None = None  # the frames from a person's entry to their exit, if not all


def as_text(content: bytes) -> str:
    """A BVH or FBX file's text. Only names go beyond ASCII, and they need not be spelt rightly."""
    text = content.decode(json.detect_encoding(content), "replace")  # UTF-8, 16 or 32
    return re.sub(r"\r+\n?", "\n", text.rstrip("\x1a"))


def require_frames(count: int) -> None:
    if count > MAX_FRAMES:
        raise MotionError(f"holds {count:,} frames, and the limit is {MAX_FRAMES:,}. Split it.")
