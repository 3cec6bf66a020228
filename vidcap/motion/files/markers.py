"""C3D files: joints estimated from the markers of Plug-in Gait, Helen Hayes and CMU."""

import io
import re
import warnings
from collections.abc import Iterator
from itertools import islice, takewhile

import numpy as np

from vidcap.motion.body import TRACKED
from vidcap.motion.files.gaps import frames_in_view
from vidcap.motion.files.joint_map import JointMap, mapped
from vidcap.motion.files.recording import MAX_POSES, MotionError, Recording
from vidcap.motion.files.structure import head_above
from vidcap.motion.rotations import nearest_rotation, unit

# CMU's waist markers stand where Plug-in Gait's pelvis markers do.
_ALIASES = {"FWT": "ASI", "BWT": "PSI", "ASIS": "ASI", "PSIS": "PSI", "WRIST": "WRI", "KNEE": "KNE"}
_ALIASES |= {"SHOULDER": "SHO", "ELBOW": "ELB", "ANKLE": "ANK"}
_SACRUM = {"VSAC", "VSACRAL", "SACRAL", "SACRUM", "SAC"}  # of Helen Hayes's set
_HEAD = ("LFHD", "RFHD", "LBHD", "RBHD")
_PELVIS = ("LASI", "RASI", "LPSI", "RPSI", "SACR")
# part: (Plug-in Gait's computed centre, the markers on the skin beside it, how far outside it
# they lie as a share of the pelvis's width)
_PARTS = {
    "shoulder": ("SJC", ("SHO",), 0.0),
    "elbow": ("EJC", ("ELB",), 0.0),
    "wrist": ("WJC", ("WRA", "WRB", "WRI"), 0.0),
    "hip": ("HJC", (), 0.0),
    "knee": ("KJC", ("KNE",), 0.22),
    "ankle": ("AJC", ("ANK",), 0.17),
}

Markers = dict[str, np.ndarray]  # (frames, 3), with NaN where no camera saw it


def is_c3d(content: bytes) -> bool:
    """The second byte is the format's mark, and the parameters open with a processor's type."""
    return content[1:2] == b"P" and content[512 * content[0] - 509 :][:1] in (b"T", b"U", b"V")


def recordings(content: bytes, joint_map: JointMap) -> Iterator[Recording]:
    """A recording for each subject who wears a full marker set."""
    labels, points, fps = _read(content)
    given = {joint: points[:, index] for joint, index in mapped(labels, joint_map).items()}
    subjects = _subjects(labels, points)
    people = [_joints(markers) | given for markers in subjects.values()]
    complete = [joints for joints in people if all(joint in joints for joint in TRACKED[1:])]
    if not complete:
        missing = [joint for joint in TRACKED[1:] if joint not in max(people, key=len)]
        raise MotionError(
            f"has no markers for the {', '.join(missing)} among {', '.join(labels[:8])}, ... Known "
            "are the full-body sets of Plug-in Gait, Helen Hayes and CMU; for others, give a joint "
            "map."
        )
    for found in complete[:1] if given else complete:
        limbs = np.stack([found[joint] for joint in TRACKED[1:]], axis=1)
        head = _first_seen(*([found["head"]] if "head" in found else []), head_above(limbs))
        joints = np.concatenate([head[:, None], limbs], axis=1)
        yield Recording(
            joints,
            fps,
            choice="took joints that were estimated from its markers",
            is_vetted=given.keys() >= set(TRACKED[1:]),
            # Markers come into the cameras' view one by one.
            in_view=frames_in_view(joints, fps, is_gradual=True),
        )


def _read(content: bytes) -> tuple[list[str], np.ndarray, float]:
    """The labels, their points (frames, labels, 3), and the frame rate."""
    import c3d

    class Reader(c3d.Reader):
        def _check_metadata(self) -> None:
            """The library refuses files whose header rounds a rate that the parameters repeat."""

    try:
        with warnings.catch_warnings(action="ignore"):
            reader = Reader(io.BytesIO(content))
            count, declared = int(reader.point_used), int(reader.frame_count)
            if not count:
                raise MotionError("has no markers.")
            # A parameter holds 255 labels. The rest are in LABELS2, LABELS3 and so on.
            more = takewhile(bool, (reader.get(f"POINT:LABELS{n}") for n in range(2, 300)))
            parts = [reader.point_labels, *(part.string_array for part in more)]
            labels = [str(label).strip() for part in parts for label in part][:count]
            if declared * count > 5 * MAX_POSES:
                raise MotionError(f"holds {declared:,} frames of {count} markers. Split it.")
            frames = islice(reader.read_frames(), declared)
            points = np.array([frame[: len(labels), :4] for _, frame, _ in frames])
            fps = float(reader.point_rate)
    except (MotionError, MemoryError):
        raise
    except Exception as error:  # the library lets through whatever its parsing meets
        raise MotionError(f"is a damaged C3D file ({str(error)[:80]}). Export it again.") from error
    if not labels or not 0 < declared == len(points):
        raise MotionError(
            f"is a cut-off C3D file: it declares {declared:,} frames and holds {len(points):,}."
        )
    positions = points[..., :3]
    positions[(points[..., 3] < 0) | ~positions.any(axis=-1)] = np.nan
    return labels, positions, round(fps, 4)


def _subjects(labels: list[str], points: np.ndarray) -> dict[str, Markers]:
    """Labels such as "Ann:LKNE" or "Ann_LKNE". CMU goes on with a lost marker as "LKNE-1"."""
    subjects: dict[str, Markers] = {}
    for index, label in enumerate(labels):
        name = re.sub(r"-\d+$", "", label.upper())
        name = re.sub(r"(?<![^:_])([LRV])[._](?=[A-Z]{3,8}$)", r"\1", name)
        subject, _, name = name.replace("_", ":").rpartition(":")
        name = "SACR" if name in _SACRUM else name[:1] + _ALIASES.get(name[1:], name[1:])
        markers, track = subjects.setdefault(subject, {}), points[:, index].astype(float)
        if np.isfinite(track).any():
            markers[name] = _first_seen(markers.get(name, track), track)
    return subjects


def _joints(markers: Markers) -> dict[str, np.ndarray]:
    markers = markers | _completed(markers, _HEAD) | _completed(markers, _PELVIS)
    joints, across = {}, np.zeros(3)
    if head := [markers[name] for name in _HEAD if name in markers]:
        joints["head"] = np.mean(head, axis=0)
    back = [markers[name] for name in _PELVIS[2:] if name in markers]
    if back and "LASI" in markers and "RASI" in markers:
        across = markers["LASI"] - markers["RASI"]
        front = (markers["LASI"] + markers["RASI"]) / 2
        depth = front - np.mean(back, axis=0)
        up = unit(np.cross(depth, across)) * np.linalg.norm(across, axis=-1, keepdims=True)
        # Harrington's regression (2007), with its constants taken as shares of an adult's pelvis.
        centre = front - 0.3 * depth - 0.345 * up
        joints |= {"left_hip": centre + 0.36 * across, "right_hip": centre - 0.36 * across}
    for side, mark, outward in (("left", "L", across), ("right", "R", -across)):
        for part, (computed, beside, outside) in _PARTS.items():
            joint = f"{side}_{part}"
            sources = [markers[mark + computed]] if mark + computed in markers else []
            sources += [joints[joint]] if joint in joints else []
            if skin := [markers[mark + name] for name in beside if mark + name in markers]:
                inward = -outside * np.nan_to_num(outward)
                sources += [track + inward for track in (np.mean(skin, axis=0), *skin)]
            if sources:
                joints[joint] = _first_seen(*sources)
    return joints


def _completed(markers: Markers, names: tuple[str, ...]) -> Markers:
    """Place one hidden marker of a rigid cluster by the three or more that are seen."""
    names = tuple(name for name in names if name in markers)
    if len(names) < 4:
        return {}
    cluster = np.stack([markers[name] for name in names], axis=1)
    is_seen = np.isfinite(cluster).all(axis=-1)
    if not is_seen.all(axis=1).any():
        return {}
    shape = cluster[is_seen.all(axis=1).argmax()].copy()
    for hidden in range(len(names)):
        others = np.arange(len(names)) != hidden
        frames = (is_seen == others).all(axis=1)
        seen, centre = cluster[frames][:, others], shape[others].mean(axis=0)
        middle = seen.mean(axis=1, keepdims=True)
        turn = nearest_rotation((seen - middle).transpose(0, 2, 1) @ (shape[others] - centre))
        cluster[frames, hidden] = middle[:, 0] + turn @ (shape[hidden] - centre)
    return dict(zip(names, cluster.transpose(1, 0, 2), strict=True))


def _first_seen(*tracks: np.ndarray) -> np.ndarray:
    """In each frame, the first of the tracks that has a position."""
    found = tracks[0]
    for track in tracks[1:]:
        found = np.where(np.isfinite(found), found, track)
    return found
