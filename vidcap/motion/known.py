"""Telling a motion that is unlike all those that a model was trained on."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from vidcap.motion import body
from vidcap.motion.body import HEAD, JOINTS, PELVIS

_COUNT = 2048
_SPAN_FRAMES = 10
_ROOM = 1.25  # for other people and rigs, beyond the strangest twentieth of the training clips


class KnownPoses(nn.Module):
    """A sample of the training poses.

    A model's own confidence cannot stand in for them: it may be sure of what it has never seen.
    """

    poses: Tensor
    limit: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("poses", torch.zeros(_COUNT, 3 * (len(JOINTS) - 2) + 1))
        self.register_buffer("limit", torch.ones(()))

    def fit_to(self, motions: Sequence[np.ndarray]) -> None:
        """Sample two thirds of the motions, and set the limit by how far off the others are."""
        random = np.random.default_rng(int(torch.randint(2**31, ())))
        clips = [_poses(body.varied(joints, random, 0.5)) for joints in motions]
        third = max(len(clips) // 3, 1)
        frames = torch.cat(clips[third:])
        self.poses = frames[torch.randint(len(frames), (_COUNT,))]
        distances = torch.stack([self._distance(clip) for clip in clips[:third]])
        self.limit = _ROOM * distances.quantile(0.95)

    def is_familiar(self, joints: np.ndarray) -> bool:
        poses = _poses(joints).to(self.poses.device)
        return bool(self._distance(poses) <= self.limit)

    def _distance(self, poses: Tensor) -> Tensor:
        """How far the strangest seconds of (T, width) are from the nearest known poses."""
        nearest = torch.cat([torch.cdist(part, self.poses).amin(1) for part in poses.split(1024)])
        return nearest.unfold(0, min(_SPAN_FRAMES, len(nearest)), 1).mean(1).quantile(0.95)


def _poses(joints: np.ndarray) -> Tensor:
    """(T, 40) in metres: the body's shape and height. Rigs disagree on the head."""
    local = body.turned(joints - joints[:, [PELVIS]], -body.headings(joints))
    shape = np.delete(local, [PELVIS, HEAD], axis=1).reshape(len(joints), -1)
    return torch.from_numpy(np.column_stack([shape, joints[:, PELVIS, 1]])).float()
