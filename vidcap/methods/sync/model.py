"""A transformer whose cross-attention can be read as the time of each word.

B clips, T frames, L words, D width. Row t of every output belongs to the word predicted at step t.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from vidcap.methods.sync.clock import ChangeClock

_BLOCK = 28  # frames that attend together
_FEWEST_BLOCKS = 5  # with fewer, cutting them out costs more than it saves


class Prediction(NamedTuple):
    logits: Tensor  # (B, L, vocabulary)
    centres: Tensor  # (B, L): the mean frame of `unwindowed`
    attention: Tensor  # (B, L, T): within the window around the centre
    unwindowed: Tensor  # (B, L, T)


def length_mask(lengths: Tensor, size: int) -> Tensor:
    return torch.arange(size, device=lengths.device) < lengths[:, None]


def _waves(length: int, width: int) -> Tensor:
    """(length, width) sines and cosines, from a quarter turn in all to a radian a step."""
    rates = torch.logspace(math.log10(math.pi / 2 / length), 0, width)
    phases = math.pi / 2 * (torch.arange(width) % 2)
    return torch.sin(torch.arange(length)[:, None] * rates + phases)


class _AddAndNorm(nn.Module):
    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.dropout = nn.Dropout(dropout)
        self.norm = nn.LayerNorm(width)

    def forward(self, states: Tensor, update: Tensor) -> Tensor:
        return self.norm(states + self.dropout(update))


class _SelfAttention(nn.Module):
    def __init__(self, width: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.heads = heads
        self.projections = nn.ModuleList(nn.Linear(width, width) for _ in range(3))
        self.out = nn.Linear(width, width)
        self.add = _AddAndNorm(width, dropout)

    def forward(
        self, states: Tensor, real: Tensor | None = None, window: int | None = None
    ) -> Tensor:
        """Causal, unless `real` (B, T) marks the frames: each then sees those within `window`."""
        query, key, value = (
            projection(states).unflatten(-1, (self.heads, -1)).transpose(1, 2)
            for projection in self.projections
        )
        scale = states.shape[-1] ** -0.5  # the paper uses the model's width, not a head's
        if real is None:
            mixed = functional.scaled_dot_product_attention(
                query, key, value, is_causal=True, scale=scale
            )
        elif window is None:
            mixed = functional.scaled_dot_product_attention(
                query, key, value, real[:, None, None], scale=scale
            )
        else:
            mixed = local_attention(query, key, value, real, window, scale)
        return self.add(states, self.out(mixed.transpose(1, 2).flatten(2)))


def local_attention(
    query: Tensor, key: Tensor, value: Tensor, real: Tensor, window: int, scale: float
) -> Tensor:
    """Attention of (B, heads, T, d) within a window, a block of queries at a time.

    Masking the whole (T, T) table gives the same result, in time that grows with T squared.
    """
    batch, _, count, _ = query.shape

    def visible(distance: Tensor, is_real: Tensor) -> Tensor:
        # A padded frame keeps sight of itself, because a row with nothing to see is NaN.
        return (is_real & (distance.abs() <= window)) | (distance == 0)

    if count < _FEWEST_BLOCKS * _BLOCK:
        index = torch.arange(count, device=query.device)
        band = visible(index[:, None] - index, real[:, None, None])
        return functional.scaled_dot_product_attention(query, key, value, band, scale=scale)
    spare, span = -count % _BLOCK, _BLOCK + 2 * window

    def blocks(values: Tensor, margin: int) -> Tensor:
        padded = functional.pad(values, (0, 0, margin, margin + spare))
        return padded.unfold(2, _BLOCK + 2 * margin, _BLOCK).permute(0, 2, 1, 4, 3).flatten(0, 1)

    index = torch.arange(span, device=query.device)
    mixed = functional.scaled_dot_product_attention(
        blocks(query, 0),
        blocks(key, window).contiguous(),
        blocks(value, window).contiguous(),
        visible(index[:_BLOCK, None] + window - index, blocks(real[:, None, :, None], window).mT),
        scale=scale,
    )
    return mixed.unflatten(0, (batch, -1)).transpose(1, 2).flatten(2, 3)[:, :, :count]


class _FeedForward(nn.Module):
    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(width, 2 * width), nn.ReLU(), nn.Linear(2 * width, width)
        )
        self.add = _AddAndNorm(width, dropout)

    def forward(self, states: Tensor) -> Tensor:
        return self.add(states, self.layers(states))


class _CrossAttention(nn.Module):
    """One head, which reads only the frames near the mean position of its own attention."""

    def __init__(self, width: int, window: int | None, dropout: float) -> None:
        super().__init__()
        self.window = window
        self.query, self.key, self.value, self.out = (nn.Linear(width, width) for _ in range(4))
        self.add = _AddAndNorm(width, dropout)

    def forward(self, words: Tensor, frames: Tensor, real: Tensor) -> tuple[Tensor, ...]:
        scores = (self.query(words) @ self.key(frames).mT).float() / math.sqrt(words.shape[-1])
        scores = scores.masked_fill(~real[:, None], -torch.inf)
        index = torch.arange(frames.shape[1], device=frames.device)
        attention = unwindowed = scores.softmax(dim=-1)
        centres = (attention * index).sum(dim=-1)
        if self.window is not None:
            is_far = (index - centres.round()[..., None]).abs() > self.window
            attention = scores.masked_fill(is_far, -torch.inf).softmax(dim=-1)
        context = self.out(self.value(attention @ frames))
        return self.add(words, context), centres, attention, unwindowed


class SyncTransformer(nn.Module):
    """Windows are half-widths in frames; None lifts one."""

    def __init__(
        self,
        *,
        features: int,
        vocabulary: int,
        max_frames: int,
        max_words: int,
        width: int,
        heads: int,
        layers: int,
        self_window: int | None,
        cross_window: int | None,
        dropout: float,
        clock: bool = False,
    ) -> None:
        super().__init__()
        self.self_window = self_window
        self.scale = math.sqrt(width)
        self.embed_frames = nn.Linear(features, width)
        self.embed_words = nn.Embedding(vocabulary, width)
        self.frame_positions = nn.Parameter(torch.empty(max_frames, width))
        self.word_positions = nn.Parameter(torch.empty(max_words, width))
        self.dropout = nn.Dropout(dropout)
        depth = range(layers)
        self.encoder_attention = nn.ModuleList(_SelfAttention(width, heads, dropout) for _ in depth)
        self.frame_feeds = nn.ModuleList(_FeedForward(width, dropout) for _ in depth)
        self.decoder_attention = nn.ModuleList(_SelfAttention(width, heads, dropout) for _ in depth)
        self.cross_attention = nn.ModuleList(
            _CrossAttention(width, cross_window, dropout) for _ in depth
        )
        self.word_feeds = nn.ModuleList(_FeedForward(width, dropout) for _ in depth)
        self.classify = nn.Linear(width, vocabulary)
        for parameter in self.parameters():
            if parameter.dim() > 1:
                nn.init.xavier_uniform_(parameter)
        # Positions that start small and random drown in the scaled poses, and the attention then
        # needs hundreds of epochs to tell early from late.
        self.frame_positions.data = self.scale * _waves(max_frames, width)
        self.word_positions.data = _waves(max_words, width)
        self.clock = ChangeClock(width) if clock else None

    def encode(self, features: Tensor, lengths: Tensor) -> Tensor:
        """(B, T, features) -> (B, T, D)."""
        count = features.shape[1]
        states = self.scale * self.embed_frames(features) + self.frame_positions[:count]
        states = self.dropout(states)
        real = length_mask(lengths, count)
        for attend, feed in zip(self.encoder_attention, self.frame_feeds, strict=True):
            states = feed(attend(states, real, self.self_window))
        return states if self.clock is None else states + self.clock(states, real)

    def decode(self, frames: Tensor, lengths: Tensor, previous_words: Tensor) -> Prediction:
        """Predict every word from those before it. The last layer's attention gives the times."""
        real = length_mask(lengths, frames.shape[1])
        positions = self.word_positions[: previous_words.shape[1]]
        states = self.dropout(self.scale * self.embed_words(previous_words) + positions)
        for attend, look, feed in zip(
            self.decoder_attention, self.cross_attention, self.word_feeds, strict=True
        ):
            states, *looked = look(attend(states), frames, real)
            states = feed(states)
        return Prediction(self.classify(states), *looked)


def order_loss(centres: Tensor, steps: Tensor, lengths: Tensor, margin: float) -> Tensor:
    """For each clip (B,), the cost of words that are not `margin` frames after the one before."""
    shortfall = functional.relu(centres[:, :-1] - centres[:, 1:] + margin) / lengths[:, None]
    total = (shortfall.square() * length_mask(steps - 1, shortfall.shape[1])).sum(dim=1)
    return total / (steps - 1).clamp(min=1)
