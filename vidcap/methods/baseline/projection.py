"""Cached features in, loss out: the projection, then a captioner alone or under MAMS."""

from typing import Any

import torch
from torch import Tensor, nn

from vidcap.methods.common.captioner import PAD, Captions, Clips, Dimensions
from vidcap.methods.common.loss import Loss


class Standardise(nn.Module):
    """Takes away each slot's mean, which holds most of an encoder's output and says nothing."""

    mean: Tensor
    scale: Tensor

    def __init__(self, slots: int, width: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(slots, width))
        self.register_buffer("scale", torch.ones(slots, 1))

    def fit(self, frames: Tensor) -> None:
        """frames is (count, P, D)."""
        self.mean.copy_(frames.mean(0))
        deviation = (frames - self.mean).square().mean((0, 2)).sqrt()[:, None]
        self.scale.copy_(deviation.where(deviation > 0, 1))

    def forward(self, features: Tensor) -> Tensor:
        return (features - self.mean) / self.scale


class VideoModel(nn.Module):
    def __init__(
        self,
        feature_width: int,
        size: Dimensions,
        dropout: float,
        body: nn.Module,
        standardise: bool = False,
    ) -> None:
        super().__init__()
        self.standardise = Standardise(size.slots, feature_width) if standardise else None
        self.projection = nn.Sequential(nn.Dropout(dropout), nn.Linear(feature_width, size.width))
        self.body: Any = body

    def project(self, features: Tensor, **extras: Tensor) -> Clips:
        """features is (B, T, P, D)."""
        count, frames = features.shape[:2]
        indices = torch.arange(frames, device=features.device).expand(count, -1)
        features = self.standardise(features.float()) if self.standardise else features.float()
        return Clips(self.projection(features), indices, extras=extras)

    def forward(
        self,
        features: Tensor,
        words: Tensor,
        targets: Tensor,
        tags: Tensor | None = None,
        **extras: Tensor,
    ) -> Loss:
        captions = Captions(words, targets, (targets != PAD).float(), tags)
        return self.body.loss(self.project(features, **extras), captions)
