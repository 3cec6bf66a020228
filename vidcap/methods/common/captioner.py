"""The interface of a captioner: all that beam search and MAMS know about one."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any

import torch.nn.functional as F
from torch import Tensor, nn

from vidcap.methods.common.layers import KVCache
from vidcap.methods.common.loss import Loss, skips_unused

PAD, BOS, EOS, UNK = range(4)  # as corpus.vocabulary numbers them


@dataclass(frozen=True)
class Dimensions:
    vocabulary: int
    frames: int
    slots: int  # P
    max_words: int
    width: int
    heads: int
    hidden: int
    encoder_layers: int
    decoder_layers: int
    dropout: float
    label_smoothing: float = 0.0


@dataclass(frozen=True)
class Clips:
    tokens: Tensor  # (B, T, P, d), projected, with no position added yet
    frames: Tensor  # (B, T): each frame's index in the whole clip
    mask: Tensor | None = None  # (B, N, N) in [0, 1]: which tokens may attend to which
    extras: dict[str, Tensor] = field(default_factory=dict)  # (B, ...) each, such as word pools
    gates: Tensor | None = None  # (B, N) in [0, 1]: these multiply the words' attention to tokens

    def __getitem__(self, rows: Tensor) -> "Clips":
        mask = None if self.mask is None else self.mask[rows]
        extras = {name: value[rows] for name, value in self.extras.items()}
        gates = None if self.gates is None else self.gates[rows]
        return Clips(self.tokens[rows], self.frames[rows], mask, extras, gates)


@dataclass(frozen=True)
class Captions:
    words: Tensor  # (B, C, L): <bos> w1 … wn
    targets: Tensor  # (B, C, L): w1 … wn <eos>, then PAD
    weights: Tensor  # (B, C, L): 0 where a target does not count
    tags: Tensor | None = None  # (B, C, L): each target's part of speech

    def __getitem__(self, rows: Tensor) -> "Captions":
        tags = None if self.tags is None else self.tags[rows]
        return Captions(self.words[rows], self.targets[rows], self.weights[rows], tags)


class Captioner(nn.Module, ABC):
    """Subclasses write `encode` and `decode`."""

    # The attributes that MAMS's modules have in common when they share their decoder.
    decoder_parts: tuple[str, ...] = ("head",)

    def __init__(self, dimensions: Dimensions) -> None:
        super().__init__()
        self.label_smoothing = dimensions.label_smoothing
        self.head = nn.Linear(dimensions.width, dimensions.vocabulary)

    @abstractmethod
    def encode(self, clips: Clips) -> Any:
        """Whatever `decode` needs of the clips. Must respect `clips.frames` and `clips.mask`."""

    @abstractmethod
    def decode(self, memory: Any, words: Tensor, past: KVCache | None = None) -> Tensor:
        """Words (B, C, L) into states (B, C, L, d), causally. With `past`, L is 1."""

    def logits(self, memory: Any, words: Tensor, past: KVCache | None = None) -> Tensor:
        """(B, C, L, vocabulary): the scores of the word that follows each of `words`."""
        return self.head(self.decode(memory, words, past)).float()

    def loss(self, clips: Clips, captions: Captions) -> Loss:
        return self.caption_loss(self.decode(self.encode(clips), captions.words), captions)

    def caption_loss(
        self, states: Tensor, captions: Captions, boost: tuple[Tensor, Tensor] | None = None
    ) -> Loss:
        """The cross-entropy. `boost` is word ids (B, C, L, K), and what to add to their logits."""
        weights = captions.weights.flatten()
        used = (weights > 0).nonzero()[:, 0] if skips_unused(states) else slice(None)
        logits = self.head(states.flatten(0, 2)[used]).float()
        if boost:
            logits = logits.scatter_add(1, *(part.flatten(0, 2)[used] for part in boost))
        targets, weights = captions.targets.flatten()[used], weights[used]
        losses = F.cross_entropy(
            logits, targets, reduction="none", label_smoothing=self.label_smoothing
        )
        return Loss((losses * weights).sum(), weights.sum())
