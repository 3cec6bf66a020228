"""Laying a caption's phrases over the frames, in order, as speech tools do with words.

A small network says of each frame which action words apply to it. It learns without timings, by
summing over every way to cut a clip into its caption's phrases. B clips, T frames, K phrases,
C action words.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from vidcap.methods.sync.model import length_mask

_IMPOSSIBLE = -1e7  # finite, because infinity less infinity would poison the gradient


class FrameTagger(nn.Module):
    """Dilated convolutions: each frame sees 2**layers - 1 frames to either side."""

    def __init__(self, features: int, width: int, layers: int, action_words: int) -> None:
        super().__init__()
        self.embed = nn.Sequential(nn.Linear(features, width), nn.ReLU())
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(layers + 1))
        self.taps = nn.ModuleList(nn.Linear(3 * width, width) for _ in range(layers))
        self.classify = nn.Linear(width, action_words)
        nn.init.constant_(self.classify.bias, -math.log(action_words))  # few words apply at once

    def forward(self, features: Tensor, lengths: Tensor) -> Tensor:
        """(B, T, features) -> (B, T, width)."""
        count = features.shape[1]
        real = length_mask(lengths, count)[..., None]
        states = self.embed(features)
        for depth, tap in enumerate(self.taps):
            reach = 2**depth
            now = self.norms[depth](states) * real
            padded = functional.pad(now, (0, 0, reach, reach))
            neighbours = torch.cat([padded[:, :count], now, padded[:, -count:]], dim=-1)
            states = states + functional.relu(tap(neighbours))
        return self.norms[-1](states)

    def scores(self, states: Tensor, phrases: Tensor) -> Tensor:
        """The log-probability (..., K, T) that just the words of `phrases` (..., K, C) apply."""
        logits = self.classify(states).float()
        # These are summed over hundreds of frames, which half precision cannot do.
        with torch.autocast("cuda", enabled=False), torch.autocast("cpu", enabled=False):
            return phrases @ logits.mT - functional.softplus(logits).sum(dim=-1).unsqueeze(-2)


def forward_sum_loss(scores: Tensor, lengths: Tensor, counts: Tensor) -> Tensor:
    """Each clip's negative log-likelihood a frame, over all cuts into its `counts` phrases."""
    table = _lattice(scores)
    totals = table[torch.arange(len(table), device=table.device), counts - 1, lengths]
    can_be_cut = counts <= lengths
    return -totals * can_be_cut / lengths


def expected_durations(scores: Tensor, lengths: Tensor, counts: Tensor) -> Tensor:
    """(B, K) frames. The likelihood's gradient is the chance that a frame is in a phrase."""
    with torch.enable_grad():
        scores = scores.detach().requires_grad_()
        likelihood = -(forward_sum_loss(scores, lengths, counts) * lengths).sum()
        return torch.autograd.grad(likelihood, scores)[0].sum(dim=-1)


def _lattice(scores: Tensor) -> Tensor:
    """Entry (..., k, t) scores the first t frames as phrases 0 to k.

    With running sums, a phrase's row is one cumulative operation over where it may have begun, so
    the loop is over the few phrases and not over the many frames.
    """
    sums = functional.pad(scores.cumsum(dim=-1), (1, 0))
    row = functional.pad(
        torch.zeros_like(sums[..., 0, :1]), (0, scores.shape[-1]), value=_IMPOSSIBLE
    )
    rows = []
    for phrase_sums in sums.unbind(dim=-2):
        entries = (row - phrase_sums).logcumsumexp(dim=-1)[..., :-1]
        row = functional.pad(entries, (1, 0), value=_IMPOSSIBLE) + phrase_sums
        rows.append(row)
    return torch.stack(rows, dim=-2)
