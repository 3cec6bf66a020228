"""Where the canonical joints are in the nameless arrays of body models and pose trackers."""

from dataclasses import dataclass, replace

import numpy as np

from vidcap.errors import UsageError, suggest
from vidcap.motion.body import TRACKED
from vidcap.motion.files.joint_map import JointMap, mapped
from vidcap.motion.files.recording import MotionError


@dataclass(frozen=True)
class Layout:
    name: str  # as --layout takes it
    title: str
    counts: tuple[int, ...]  # the numbers of joints that it comes with
    head: tuple[int, ...]  # the head is midway between these
    limbs: tuple[int, ...]  # the rest of TRACKED
    fps: float = 30.0
    is_left_handed: bool | None = None
    up: str | None = None  # as the tracker gives it
    must_be_named: bool = False  # as other trackers have as many joints, in other orders


# SMPL-H and SMPL-X add fingers, a face and landmarks after the 22 joints of the body.
_SMPL_COUNTS = 22, 24, 45, 52, 55, 73, 127, 144
_MEDIAPIPE_LIMBS = 11, 13, 15, 12, 14, 16, 23, 25, 27, 24, 26, 28
_KINECT_LIMBS = 4, 5, 6, 8, 9, 10, 12, 13, 14, 16, 17, 18
_AZURE_LIMBS = 5, 6, 7, 12, 13, 14, 18, 19, 20, 22, 23, 24
SMPL = Layout("smpl", "SMPL", _SMPL_COUNTS, (15,), (16, 18, 20, 17, 19, 21, 1, 4, 7, 2, 5, 8), 20.0)
KIT = Layout("kit", "KIT-ML", (21,), (4,), (5, 6, 7, 8, 9, 10, 11, 12, 13, 16, 17, 18), 12.5, True)
LAYOUTS = (
    SMPL,
    KIT,
    Layout("coco", "COCO", (17, 133), (3, 4), (5, 7, 9, 6, 8, 10, 11, 13, 15, 12, 14, 16)),
    Layout("h36m", "Human3.6M", (17,), (10,), (11, 12, 13, 14, 15, 16, 4, 5, 6, 1, 2, 3)),
    Layout("h36m", "Human3.6M", (32,), (15,), (17, 18, 19, 25, 26, 27, 6, 7, 8, 1, 2, 3), 50.0),
    Layout("mediapipe", "MediaPipe", (33,), (7, 8), _MEDIAPIPE_LIMBS, up="-y"),
    Layout("kinect", "Kinect", (20, 25), (3,), _KINECT_LIMBS, 30.0, False, "y", True),
    Layout("kinect", "Azure Kinect", (32,), (26,), _AZURE_LIMBS, 30.0, False, "-y", True),
    Layout("canonical", "vidcap", (15,), (2,), tuple(range(3, 15)), 20.0),
)
COUNTS = {count for layout in LAYOUTS for count in layout.counts}


def layout_name(given: str | None) -> str | None:
    """The name in lower case, once it has proved to be a layout's."""
    names = {layout.name for layout in LAYOUTS}
    if given is not None and given.lower() not in names:
        raise UsageError(f"There is no layout '{given}'. {suggest(given.lower(), names)}")
    return given and given.lower()


def choose_layout(count: int, name: str | None, joint_map: JointMap) -> Layout:
    """The layout of `count` joints, with the joint map's changes."""
    fitting = [layout for layout in LAYOUTS if count in layout.counts]
    if name and not (fitting := [layout for layout in fitting if layout.name == name]):
        counts = [str(n) for layout in LAYOUTS if layout.name == name for n in layout.counts]
        raise MotionError(f"has {count} joints, and the layout {name} has {' or '.join(counts)}.")
    given = mapped([str(index) for index in range(count)], joint_map)
    missing = [joint for joint in TRACKED if joint not in given]
    if not (missing or name) and KIT not in fitting:
        indices = tuple(given[joint] for joint in TRACKED)
        return Layout("", "the joint map", (count,), indices[:1], indices[1:], SMPL.fps)
    fitting = [layout for layout in fitting if not layout.must_be_named] or fitting
    if fitting and not name and (fitting[1:] or fitting[0].must_be_named):
        titles = " and ".join(layout.title for layout in fitting)
        raise MotionError(
            f"has {count} joints, as {titles} {'both' if fitting[1:] else 'and others'} do. "
            f"Say which with {' or '.join(f'--layout {layout.name}' for layout in fitting)} "
            "(`layout` in data.toml), or give a joint map."
        )
    if not fitting:
        raise MotionError(
            f"has {count} joints. Known layouts have {', '.join(map(str, sorted(COUNTS)))}; for "
            f"others give a joint map with the indices of {', '.join(missing)}."
        )
    (layout,) = fitting
    if not given:
        return layout
    head = (given["head"],) if "head" in given else layout.head
    limbs = tuple(map(given.get, TRACKED[1:], layout.limbs))
    title = f"{layout.title} and the joint map"
    is_left_handed = layout.is_left_handed if missing else None
    return replace(layout, title=title, head=head, limbs=limbs, is_left_handed=is_left_handed)


def tracked_joints(positions: np.ndarray, layout: Layout) -> np.ndarray:
    """(frames, joints, 3) of any number type into (frames, 13, 3), with NaN for a lost joint."""
    head = layout.head
    if layout.title == "Kinect":  # some data sets list its spine from the head down
        reach = np.abs(positions[:, [0, 3], :3].astype(float) - positions[:, [12], :3])
        head = (0,) if np.nansum(reach[:, 0]) > np.nansum(reach[:, 1]) else head
    joints = positions[:, [*head, *layout.limbs], :3].astype(float)
    if joints.any():
        joints[~joints.any(axis=-1)] = np.nan  # trackers put what they cannot see at the origin
    ears = len(layout.head)
    joints[:, ears - 1] = joints[:, :ears].mean(axis=1)
    return joints[:, ears - 1 :]
