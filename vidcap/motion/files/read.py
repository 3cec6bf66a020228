"""One way in for every motion file."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from vidcap.errors import InputError, suggest
from vidcap.motion.files import amc, arrays, fbx, gltf, markers, npy, rigs
from vidcap.motion.files.bvh import Bvh, parse_bvh
from vidcap.motion.files.canonical import canonical
from vidcap.motion.files.gaps import fill_gaps, frames_in_view
from vidcap.motion.files.joint_map import JointMap
from vidcap.motion.files.layouts import layout_name
from vidcap.motion.files.person import require_person
from vidcap.motion.files.recording import (
    FPS_RANGE,
    MAX_BYTES,
    MAX_SECONDS,
    MotionError,
    Recording,
    as_text,
    require_frames,
)
from vidcap.motion.files.take import Take
from vidcap.motion.files.upright import up_axis
from vidcap.output.inputs import VIDEO_EXTENSIONS
from vidcap.runtime.terminal import log
from vidcap.runtime.text import read_bytes


@dataclass(frozen=True)
class Motion:
    """One person's motion on the canonical skeleton, and the timing of the file it came from."""

    joints: np.ndarray  # float32 (frames at body.FPS, 15, 3)
    fps: float
    frame_count: int
    fps_is_assumed: bool = False
    recording: Recording | None = field(default=None, repr=False)  # with its gaps filled
    repairs: tuple[str, ...] = ()  # what was mended in reading it

    @property
    def take(self) -> str | None:
        """The name of its animation, in the formats that give one."""
        return self.recording.take.name if self.recording and self.recording.take else None

    @property
    def duration(self) -> float:
        return self.frame_count / self.fps


def read_motions(
    path: Path,
    *,
    fps: float | None = None,
    joint_map: JointMap | None = None,
    layout: str | None = None,
    take: str | None = None,
) -> list[Motion]:
    """Every motion in a file, or those of one `take`, which is a name or a number.

    `fps` serves files that state no frame rate, and `layout` arrays.
    """
    motions = []
    for motion in each_motion(path, fps=fps, joint_map=joint_map, layout=layout, take=take):
        if isinstance(motion, InputError):
            raise motion
        motions.append(motion)
    return motions


def each_motion(
    source: Path | np.ndarray,
    name: str = "array",
    *,
    fps: float | None = None,
    joint_map: JointMap | None = None,
    layout: str | None = None,
    take: str | None = None,
) -> list[Motion | InputError]:
    """The motions of a file, or of an array that messages call `name`.

    If only some of them can be used, each of the others has its error in its place.
    """
    joint_map, layout = joint_map or JointMap(), layout_name(layout)
    path = source if isinstance(source, Path) else name
    with _blaming(path):
        if isinstance(source, Path):
            found = _recordings(source, joint_map, layout)
        else:
            numbers = {"": source} if source.dtype.kind in "fiu" else {}
            found = arrays.recordings(numbers, joint_map, layout)
        return _motions(found if take is None else _chosen(found, take), path, fps, joint_map.up)


@contextmanager
def _blaming(path: Path | str) -> Iterator[None]:
    try:
        with np.errstate(all="ignore"):  # what overflows is refused as not finite
            yield
    except MotionError as error:
        raise InputError(path, str(error)) from error
    except MemoryError:
        raise InputError(path, "needs more memory than there is. Split it.") from None


def _recordings(path: Path, joint_map: JointMap, layout: str | None) -> Iterator[Recording]:
    if os.path.exists(path) and not path.is_file():  # noqa: PTH110 (never raises)
        raise MotionError("is not a regular file.")
    if path.suffix.lower() in VIDEO_EXTENSIONS - {".asf"}:  # which is also Acclaim's skeleton
        raise MotionError("is a video, and no motion file. `vidcap caption` describes videos.")
    content = read_bytes(path, MAX_BYTES)
    if content.startswith(npy.MAGICS):
        yield from arrays.recordings(npy.load_arrays(content), joint_map, layout)
    elif markers.is_c3d(content):
        yield from markers.recordings(content, joint_map)
    else:
        yield from rigs.recordings(_takes(content, path), joint_map)


def _takes(content: bytes, path: Path) -> Sequence[Take]:
    if not content:
        raise MotionError("is empty.")
    if fbx.is_fbx(content):
        return fbx.read_fbx(content)
    if gltf.is_gltf(content, path):
        return gltf.read_gltf(content, path)
    if path.suffix.lower() in (".amc", ".asf"):
        return [amc.read_amc(content, path)]
    if b"HIERARCHY" not in content[:16384].replace(b"\0", b"").upper():  # in any encoding
        raise MotionError(
            "is not a BVH, FBX, glTF, C3D, AMC or NumPy file, or its start is damaged."
        )
    return [parse_bvh(as_text(content))]


def _chosen(recordings: Iterable[Recording], wanted: str) -> list[Recording]:
    found = list(recordings)
    names = [(one.take and one.take.name) or "" for one in found]
    # Blender calls a take "Armature|Walk".
    for spelt in (str, str.casefold, lambda name: name.rpartition("|")[2].casefold()):
        if same := [
            one for one, n in zip(found, names, strict=True) if n and spelt(n) == spelt(wanted)
        ]:
            return same
    if wanted in map(str, range(len(found))):
        return [found[int(wanted)]]
    way_out = f"Its takes have no names, and their numbers are 0 to {len(found) - 1}."
    raise MotionError(
        f"has no take '{wanted}'. {suggest(wanted, names) if any(names) else way_out}"
    )


def _motions(
    recordings: Iterable[Recording], path: Path | str, fps: float | None, up: str | None
) -> list[Motion | InputError]:
    motions: list[Motion | InputError] = []
    frames, causes = 0, []
    for number, recording in enumerate(recordings):
        try:
            motion = _motion(replace(recording, up=up or recording.up), fps)
        except MotionError as error:
            causes.append(str(error))
            name = f" ({recording.take.name})" if recording.take and recording.take.name else ""
            motions.append(InputError(path, f"motion {number}{name}: {error}"))
            continue
        require_frames(frames := frames + max(motion.frame_count, len(motion.joints)))
        for repair in motion.repairs:
            log.warning("%s: %s", path, repair)
        motions.append(motion)
    if len(causes) == len(motions):
        raise MotionError(causes[0])
    return motions


def _motion(recording: Recording, given_fps: float | None) -> Motion:
    rates = recording.fps, given_fps, recording.usual_fps
    fps, frames = next(rate for rate in rates if rate is not None), len(recording.joints)
    if not FPS_RANGE[0] <= fps <= FPS_RANGE[1]:
        raise MotionError(
            f"has {fps:g} frames a second; {FPS_RANGE[0]:g} to {FPS_RANGE[1]:g} are accepted."
        )
    if frames / fps > MAX_SECONDS:
        raise MotionError(
            f"lasts {frames / fps / 3600:.1f} hours, and the limit is {MAX_SECONDS // 3600}. "
            "Split it."
        )
    view = recording.in_view or frames_in_view(recording.joints, fps)
    tracked, filled = fill_gaps(recording.joints, fps, view)
    seen = tracked[view.start : view.stop] if view else tracked
    require_person(seen, recording.is_vetted)
    up = recording.up or up_axis(seen, fps, recording.likely_up)
    repairs = [filled] if filled else []
    if isinstance(recording.take, Bvh) and recording.take.declared_frames != frames:
        declared = recording.take.declared_frames
        repairs.append(f"declares {declared} frames and holds {frames}; using those.")
    if recording.take and recording.take.up not in (None, up) and not recording.up:
        repairs.append(
            f"should have {recording.take.up} up, but the body moves as if {up} were up, so that "
            "axis is taken. `up` in a joint map sets it."
        )
    if view and not (recording.take and recording.take.first_frame):
        repairs.append(f"shows the whole person only from frame {view[0]} to frame {view[-1]}.")
    return Motion(
        canonical(tracked, fps, up, recording.is_left_handed),
        float(fps),
        frames,
        fps_is_assumed=recording.fps is None and given_fps is None,
        recording=replace(recording, joints=tracked, up=up, in_view=view),
        repairs=tuple(repairs),
    )
