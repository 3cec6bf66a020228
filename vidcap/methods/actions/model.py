"""The tagger says what each frame shows, and which training clips a motion is like.

B clips, T frames, D width.
"""

import math
from collections.abc import Sequence
from contextlib import nullcontext
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from vidcap.methods.actions.augment import join, loop_copies
from vidcap.methods.actions.segments import UNCALIBRATED
from vidcap.methods.common.loss import Loss
from vidcap.methods.sync import limbs
from vidcap.methods.sync.known import KnownPoses
from vidcap.methods.sync.model import length_mask
from vidcap.motion.body import mirrored
from vidcap.runtime.devices import has_fast_bfloat16

_DILATIONS = 1, 2, 4, 8, 1  # in pairs of frames: a frame sees about three seconds to either side
_WORD_WEIGHT = 0.05
_TEMPERATURE = 0.15  # of the softmax over the likeness of training clips
_VIEW_WEIGHTS, _LENGTH_WEIGHT = (0.5, 0.25, 0.25), 0.075
_RARE_BOOST = 0.25  # the power of its share of frames by which an action's probability is divided


class Tagger(nn.Module):
    """Dilated convolutions at half the frame rate, which halves their cost."""

    moments: Tensor

    def __init__(self, actions: int, words: int, width: int, dropout: float) -> None:
        super().__init__()
        self.register_buffer("moments", torch.tensor([[0.0], [1.0]]).repeat(1, limbs.WIDTH))
        self.embed = nn.Sequential(nn.Linear(2 * limbs.WIDTH, width), nn.GELU())
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(len(_DILATIONS) + 1))
        self.taps = nn.ModuleList(nn.Linear(3 * width, width) for _ in _DILATIONS)
        self.dropout = nn.Dropout(dropout)
        self.actions = nn.Linear(width, actions)
        self.words = nn.Linear(2 * width, words)
        nn.init.constant_(self.words.bias, -math.log(50))  # few words apply to any one clip

    def encode(self, features: Tensor, lengths: Tensor) -> Tensor:
        """(B, T, features) -> (B, T / 2, D). T is even."""
        standard = (features - self.moments[0]) / self.moments[1]
        states = self.embed(self.dropout(standard).unflatten(1, (-1, 2)).flatten(2))
        count = states.shape[1]
        real = length_mask((lengths + 1) // 2, count)[..., None]
        for reach, norm, tap in zip(_DILATIONS, self.norms, self.taps, strict=False):
            now = norm(states) * real
            padded = functional.pad(now, (0, 0, reach, reach))
            neighbours = torch.cat([padded[:, :count], now, padded[:, -count:]], dim=-1)
            kept = self.dropout(torch.ones_like(states[:, :1]))  # whole channels, which is cheap
            states = states + functional.gelu(tap(neighbours)) * kept
        return self.norms[-1](states)

    def frame_logits(self, states: Tensor) -> Tensor:
        """(B, T / 2, D) -> (B, T, actions)."""
        logits = self.actions(states).float().mT
        return functional.interpolate(logits, scale_factor=2, mode="linear").mT

    def pool(self, states: Tensor, chosen: Tensor) -> Tensor:
        """(B, 2 D): the mean and the maximum of the states that `chosen` (B, T / 2) marks."""
        chosen = chosen[..., None]
        mean = (states * chosen).sum(dim=1) / chosen.sum(dim=1)
        return torch.cat([mean, states.masked_fill(~chosen, -100).amax(dim=1) / 2], dim=-1)

    def forward(
        self,
        features: Tensor,  # (B, T, features)
        lengths: Tensor,
        labels: Tensor,  # (B, T, actions): those that each frame may show
        captioned: Tensor,  # (B, T): the frames that the words are about
        words: Tensor,  # (B, words): 1 for those in the captions
    ) -> Loss:
        states = self.encode(features, lengths)
        scores = self.frame_logits(states).log_softmax(dim=-1)
        real = length_mask(lengths, features.shape[1])
        surprise = -scores.masked_fill(~labels, -1e4).logsumexp(dim=-1) * real
        pooled = self.pool(states, captioned.unflatten(1, (-1, 2)).any(dim=-1))
        wrong = functional.binary_cross_entropy_with_logits(
            self.words(self.dropout(pooled)).float(), words, reduction="sum"
        )
        parts = {"actions": (surprise.sum(dim=1) / lengths).sum(), "words": _WORD_WEIGHT * wrong}
        clips = torch.ones_like(lengths).sum()
        logged = {name: (total.detach(), clips) for name, total in parts.items()}
        return Loss(parts["actions"] + parts["words"], clips, logged)


class Reading(NamedTuple):
    chances: np.ndarray  # (T, actions)
    summary: Tensor  # (2, summary width), of the motion and of its mirror image


class ActionModel(nn.Module):
    """The tagger, and what is fitted around it without gradients."""

    summaries: Tensor  # of the training clips that teach wording, in the order of Usage's rows
    rarities: Tensor  # of the words
    shares: Tensor  # of the training frames that show each action
    calibration: Tensor

    def __init__(self, actions: int, words: int, rows: int, width: int, dropout: float) -> None:
        super().__init__()
        self.tagger = Tagger(actions, words, width, dropout)
        self.known = KnownPoses()
        # A summary holds the pooled states, the features' means and deviations, and the log length.
        self._parts = [2 * width, 2 * limbs.WIDTH, 1]
        self.register_buffer("summaries", torch.zeros(rows, sum(self._parts), dtype=torch.float16))
        self.register_buffer("rarities", torch.ones(words))
        self.register_buffer("shares", torch.ones(actions))
        self.register_buffer("calibration", torch.tensor(UNCALIBRATED, dtype=torch.float32))
        self._index: list[tuple[Tensor, Tensor]] = []

    def forward(self, **batch: Tensor) -> Loss:
        # The loop mixes precisions only on a GPU, but some CPUs train twice as fast that way.
        device = self.shares.device
        is_mixed = device.type == "cpu" and has_fast_bfloat16(device)
        with torch.autocast("cpu", torch.bfloat16) if is_mixed else nullcontext():
            return self.tagger(**batch)

    @torch.no_grad()
    def read(self, joints: np.ndarray) -> Reading:
        """No action has a side in its name, so a motion and its mirror image can vote together."""
        tagger, own = self.tagger, len(joints)
        copies = loop_copies(joints)
        joints = join([joints] * copies) if copies > 1 else joints
        length, first = len(joints), copies // 2 * own
        both = np.stack([limbs.limb_features(image) for image in (joints, mirrored(joints))])
        even = np.pad(both, ((0, 0), (0, length % 2), (0, 0)), "edge")
        features = torch.from_numpy(even).to(self.rarities.device)
        states = tagger.encode(features, features.new_full((2,), length))
        logits = tagger.frame_logits(states).mean(dim=0)[first : first + own]
        chances = (logits - _RARE_BOOST * self.shares.log()).softmax(dim=-1)
        standard = (features[:, :length] - tagger.moments[0]) / tagger.moments[1]
        parts = (
            tagger.pool(states, torch.ones_like(states[..., 0], dtype=torch.bool)),
            standard.mean(dim=1),
            standard.std(dim=1, correction=0),
            standard.new_full((2, 1), math.log(length)),
        )
        return Reading(chances.cpu().numpy(), torch.cat(parts, dim=-1))

    def remember(self, readings: Sequence[Reading]) -> None:
        if readings:
            self.summaries.copy_(torch.stack([r.summary for r in readings], dim=1).flatten(0, 1))
        self._index = []

    @torch.no_grad()
    def likeness(self, reading: Reading) -> np.ndarray:
        """How like each remembered clip a motion is. The shares sum to 1."""
        self._index = self._index or [
            (view.mean(dim=0), functional.normalize(view - view.mean(dim=0)))
            for view in self._views(self.summaries.float())
        ]
        cosines = [
            remembered @ functional.normalize(own - centre)[0]
            for own, (centre, remembered) in zip(
                self._views(reading.summary), self._index, strict=True
            )
        ]
        gaps = (self.summaries[:, -1].float() - reading.summary[0, -1]).abs().clamp(max=1)
        likeness = gaps.new_tensor(_VIEW_WEIGHTS) @ torch.stack(cosines) - _LENGTH_WEIGHT * gaps
        return (likeness / _TEMPERATURE).softmax(dim=0).cpu().numpy()

    def _views(self, summaries: Tensor) -> list[Tensor]:
        """Clips are compared by the tagger's states, by its words, and by their raw features."""
        pooled, moments, _ = summaries.split(self._parts, dim=-1)
        return [pooled, self.tagger.words(pooled).sigmoid().sqrt() * self.rarities, moments]
