"""FBX files, binary and text. ufbx reads each in a child process, so a crash costs one file."""

import json
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from vidcap.motion.files.recording import (
    MAX_JOINTS,
    MAX_POSES,
    NO_ANIMATION,
    NO_SKELETON,
    MotionError,
    as_text,
    require_frames,
)
from vidcap.motion.files.take import SampledTake, pose_to_matrix

TIME_LIMIT_SECONDS = 300

_BINARY_MAGIC = b"Kaydara FBX Binary"
_WORKER = Path(__file__).with_name("fbx_worker.py")


def is_fbx(content: bytes) -> bool:
    head = content[:8192].replace(b"\0", b"")  # in any encoding
    return content.startswith(_BINARY_MAGIC) or b"FBXHeaderExtension" in head


def read_fbx(content: bytes) -> list[SampledTake]:
    """Each take that moves the skeleton, at the scene's rate and in the file's units and axes."""
    if not find_spec("ufbx"):
        raise MotionError(
            "is an FBX file, and their reader, ufbx, is not installed: it has no wheel for this "
            "system and Python. Run `pip install ufbx`, which needs a C compiler, or export the "
            "take as glTF or BVH."
        )
    if not content.startswith(_BINARY_MAGIC):
        content = as_text(content).encode()
        # ufbx would give the part before the cut, in which some joints never move.
        if content.count(b"{") > content.count(b"}"):
            raise MotionError("is a cut-off FBX file: its braces are not closed. Export it again.")
    output = _run_worker(content)
    start = output.index(b"\n") + 1
    scene = json.loads(output[:start])
    if "error" in scene:
        raise MotionError(scene["error"])
    count = len(scene["names"])
    if count < 13:
        raise MotionError(NO_SKELETON)
    if not scene["takes"]:
        raise MotionError(NO_ANIMATION)
    takes = []
    for name, first, frames in scene["takes"]:
        require_frames(first + frames)
        poses = np.frombuffer(output, np.float32, count * frames * 10, start)
        start += poses.nbytes
        takes.append(
            SampledTake(
                names=[joint or "Scene" for joint in scene["names"]],
                parents=scene["parents"],
                rest=pose_to_matrix(scene["rest"]),
                poses=dict(enumerate(poses.reshape(count, frames, 10))),
                frame_count=first + frames,
                first_frame=first,
                fps=round(scene["fps"], 4),
                name=name,
                up=scene["up"],
                scenery=scene["scenery"],
            )
        )
    return takes


def _run_worker(content: bytes) -> bytes:
    # -P keeps the worker's folder off its import path.
    command = [sys.executable, "-P", str(_WORKER), str(MAX_JOINTS), str(MAX_POSES)]
    try:
        done = subprocess.run(
            command, input=content, capture_output=True, timeout=TIME_LIMIT_SECONDS
        )
    except subprocess.TimeoutExpired:
        raise MotionError(f"took the FBX reader over {TIME_LIMIT_SECONDS} s. Split it.") from None
    if done.returncode:
        last_words = done.stderr.decode(errors="replace").strip().rpartition("\n")[2][:200]
        raise MotionError(
            f"made the FBX reader crash ({last_words or f'exit status {done.returncode}'}). "
            "Export it again, or as glTF or BVH."
        )
    return done.stdout
