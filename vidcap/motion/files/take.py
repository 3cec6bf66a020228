"""An animated skeleton, whichever format it came from, and its forward kinematics."""

from abc import ABC, abstractmethod
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from vidcap.motion.rotations import quaternion_to_matrix

_CHUNK_POSES = 200_000  # frames times joints whose matrices are held at once


class Take(ABC):
    """Joint 0 is the one root, and the others come after their parents.

    Transforms are matrices (..., 4, 4) that act on columns.
    """

    names: Sequence[str]
    parents: Sequence[int | None]
    frame_count: int
    fps: float | None
    usual_fps: float = 30.0  # of its format, for a file that states none
    first_frame: int = 0  # of the first key, whose pose is held until then
    name: str | None = None
    up: str | None = None  # as the file declares it
    roles: Mapping[str, int] = {}  # the canonical joints that the file itself points out
    scenery: Container[int] = ()  # the nodes that bones hang from, and that are no bones

    @abstractmethod
    def local(self, joint: int, frames: np.ndarray | None) -> np.ndarray:
        """From a joint's space to its parent's, in these frames. None is the rest pose alone."""

    def world(self, wanted: Iterable[int], frames: np.ndarray | None) -> np.ndarray:
        """From the wanted joints' spaces to the world's: (frames, len(wanted), 4, 4)."""
        wanted = list(wanted)
        found: dict[int | None, np.ndarray] = {None: np.eye(4)}
        for joint in with_ancestors(wanted, self.parents):
            found[joint] = found[self.parents[joint]] @ self.local(joint, frames)
        return np.stack([found[joint] for joint in wanted], axis=1)

    def positions(self, wanted: Iterable[int], frames: np.ndarray | None = None) -> np.ndarray:
        """Where the wanted joints are, by default in every frame: (frames, len(wanted), 3)."""
        wanted = list(wanted)
        frames = np.arange(self.frame_count) if frames is None else frames
        return np.concatenate(
            [self.world(wanted, chunk)[..., :3, 3].copy() for chunk in self.chunks(frames)]
        )

    def rest_positions(self) -> np.ndarray:
        return self.world(range(len(self.names)), None)[0, :, :3, 3]

    def chunks(self, frames: np.ndarray) -> list[np.ndarray]:
        return np.array_split(frames, 1 + len(frames) * len(self.names) // _CHUNK_POSES)


@dataclass(kw_only=True)
class SampledTake(Take):
    """A pose is ten numbers: a translation, a quaternion and a scale."""

    names: Sequence[str]
    parents: Sequence[int | None]
    rest: np.ndarray  # (joints, 4, 4)
    poses: Mapping[
        int, np.ndarray
    ]  # (frames from the first key, 10), for each joint that is animated
    frame_count: int
    fps: float | None
    usual_fps: float = 30.0
    first_frame: int = 0
    name: str | None = None
    up: str | None = None
    roles: Mapping[str, int] = field(default_factory=dict)
    scenery: Container[int] = ()

    def local(self, joint: int, frames: np.ndarray | None) -> np.ndarray:
        if frames is not None and joint in self.poses:
            return pose_to_matrix(self.poses[joint][np.maximum(frames - self.first_frame, 0)])
        return np.broadcast_to(self.rest[joint], (1 if frames is None else len(frames), 4, 4))


def pose_to_matrix(poses: np.ndarray) -> np.ndarray:
    poses = np.asarray(poses, float)
    matrices = np.zeros((*poses.shape[:-1], 4, 4))
    matrices[..., :3, :3] = quaternion_to_matrix(poses[..., 3:7]) * poses[..., None, 7:]
    matrices[..., :3, 3] = poses[..., :3]
    matrices[..., 3, 3] = 1
    return matrices


def with_ancestors(joints: Iterable[int], parents: Sequence[int | None]) -> list[int]:
    found: set[int] = set()
    for start in joints:
        joint: int | None = start
        while joint is not None and joint not in found:
            found.add(joint)
            joint = parents[joint]
    return sorted(found)


def with_descendants(root: int, parents: Sequence[int | None]) -> list[int]:
    found = {root}
    for joint in range(root + 1, len(parents)):
        if parents[joint] in found:
            found.add(joint)
    return sorted(found)


def common_ancestor(joints: Iterable[int], parents: Sequence[int | None]) -> int:
    """The lowest joint that has all of `joints` at or below it."""
    lines = [set(with_ancestors([joint], parents)) for joint in joints]
    return max(set.intersection(*lines))
