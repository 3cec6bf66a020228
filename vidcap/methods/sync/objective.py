"""The synchronous transformer with our additions, and their losses under one `forward`."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from vidcap.methods.common.captioner import PAD
from vidcap.methods.common.loss import Loss, skips_unused
from vidcap.methods.sync.model import SyncTransformer, order_loss
from vidcap.methods.sync.monotonic import FrameTagger, expected_durations, forward_sum_loss
from vidcap.motion.known import KnownPoses

_CPU_GROUP = 8


class Ordering(NamedTuple):
    margin: float
    start_weight: float
    order_weight: float
    guide_weight: float


class SyncModel(nn.Module):
    """Without a tagger, this is the paper's model."""

    moments: Tensor

    def __init__(
        self,
        features: int,
        transformer: SyncTransformer,
        tagger: FrameTagger | None,
        known: KnownPoses,
        ordering: Ordering,
    ) -> None:
        super().__init__()
        self.transformer, self.tagger, self.known = transformer, tagger, known
        self.ordering = ordering
        self.register_buffer("moments", torch.tensor([[0.0], [1.0]]).repeat(1, features))

    def perceive(self, features: Tensor, lengths: Tensor) -> Tensor:
        """The frames as the transformer reads them: standardised, and through any tagger."""
        standard = (features - self.moments[0]) / self.moments[1]
        return standard if self.tagger is None else self.tagger(standard, lengths)

    def forward(
        self,
        features: Tensor,  # (B, T, features)
        lengths: Tensor,
        words: Tensor,  # (B, L + 1), from <bos> to <eos>
        places: Tensor,  # (B, L), of each word in its caption: 1.5 is halfway through phrase 1
        phrases: Tensor,  # (B, K, action words)
        counts: Tensor,  # how many of the K are real
        aims: Tensor | None = None,  # (B, L, 3), as in `SyncExample`; NaN unless joined
    ) -> Loss:
        if not skips_unused(features):
            return self._loss(features, lengths, words, places, phrases, counts, aims)
        # Half of a batch of motions is padding, unless those of like length go together.
        losses = []
        for rows in lengths.argsort(stable=True).split(_CPU_GROUP):
            steps = int((words[rows] != PAD).sum(dim=1).max()) - 1
            loss = self._loss(
                features[rows, : int(lengths[rows].max())],
                lengths[rows],
                words[rows, : steps + 1],
                places[rows, :steps],
                phrases[rows],
                counts[rows],
                None if aims is None else aims[rows, :steps],
            )
            losses.append(loss)
        return sum(losses[1:], losses[0])

    def _loss(
        self,
        features: Tensor,
        lengths: Tensor,
        words: Tensor,
        places: Tensor,
        phrases: Tensor,
        counts: Tensor,
        aims: Tensor | None,
    ) -> Loss:
        frames = self.perceive(features, lengths)
        # Detached, or the ordering losses would have the tagger tell time and not actions.
        encoded = self.transformer.encode(frames.detach(), lengths)
        logits, centres, _, unwindowed = self.transformer.decode(encoded, lengths, words[:, :-1])
        targets = words[:, 1:]
        steps = (targets != PAD).sum(dim=1)
        surprise = functional.cross_entropy(
            logits.flatten(0, 1).float(), targets.flatten(), ignore_index=PAD, reduction="none"
        )
        margin, start_weight, order_weight, guide_weight = self.ordering
        parts = {
            "words": surprise.view_as(targets).sum(dim=1) / steps,
            "start": start_weight * centres[:, 0],
            "order": order_weight * order_loss(centres, steps, lengths, margin),
        }
        if aims is not None:
            parts["join"] = guide_weight * join_loss(unwindowed, centres, aims, lengths) / steps
        if self.tagger is not None:
            scores = self.tagger.scores(frames, phrases)
            parts["alignment"] = forward_sum_loss(scores, lengths, counts)
            # Draw each word's attention towards its place in the phrase, as the tagger times that.
            passed = (
                places[..., None] - torch.arange(scores.shape[1], device=places.device)
            ).clamp(0, 1)
            aims = (passed * expected_durations(scores, lengths, counts)[:, None]).sum(dim=-1)
            misses = ((centres - aims) / lengths[:, None]).abs() * (targets != PAD)
            parts["guide"] = guide_weight * misses.sum(dim=1) / steps

        clips = torch.ones_like(lengths).sum()
        sums = {name: part.sum() for name, part in parts.items()}
        logged = {name: (total.detach(), clips) for name, total in sums.items()}
        return Loss(torch.stack([*sums.values()]).sum(), clips, logged)


def join_loss(attention: Tensor, centres: Tensor, aims: Tensor, lengths: Tensor) -> Tensor:
    """For each clip (B,), the cost of attention outside each word's own take, and off its place.

    The place alone is too weak a guide: attention that is spread over both takes can centre on it.
    """
    places, starts, ends = aims.nan_to_num().unbind(dim=-1)
    frames = torch.arange(attention.shape[-1], device=attention.device) + 0.5
    inside = (attention * ((frames >= starts[..., None]) & (frames < ends[..., None]))).sum(dim=-1)
    costs = 2 * (centres - places).abs() / lengths[:, None] - (inside + 1e-6).log()
    return (costs * aims[..., 0].isfinite()).sum(dim=1)
