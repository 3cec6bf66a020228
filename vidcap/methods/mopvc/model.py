"""MoP-VC: a side branch predicts the next word's part of speech, and looks up words to match.

Its three attentions over the caption are all causal, the transfer included: that one looks like
cross-attention, but its keys come from the caption too.
"""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from vidcap.methods.baseline.model import EncoderDecoder, VisualMemory
from vidcap.methods.common.captioner import PAD, Captions, Clips, Dimensions
from vidcap.methods.common.layers import Attention, KeysValues, KVCache, feed_forward
from vidcap.methods.common.loss import Loss
from vidcap.methods.mopvc.experts import ACTIVE_EXPERTS, MixtureOfExperts, PoolBatch

Fusion = Literal["attention", "add", "max"]


@dataclass(frozen=True)
class Syntax:
    tags: int
    categories: tuple[str, ...]
    width: int
    heads: int
    loss_weight: float = 1.0
    self_attention: bool = True
    feed_forward_experts: bool = False
    constant_expert: bool = True
    zero_expert: bool = True
    fusion: Fusion = "attention"
    scored: bool = False  # whether the pools come with scores
    copy: bool = False


class SyntaxMemory(NamedTuple):
    visual: VisualMemory
    pools: list[PoolBatch]
    extras: dict[str, Tensor]


class Knowledge(NamedTuple):
    syntax: Tensor  # H1 (B, C, L, s)
    gates: Tensor  # G (B, C, L, experts)
    transferred: Tensor  # Hsyn (B, C, L, d)


class CausalBlock(nn.Module):
    """h + Attn(LN(h), LN(h))."""

    def __init__(self, width: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.attention = Attention(width, heads)
        self.dropout = nn.Dropout(dropout)

    def forward(self, h: Tensor, past: KVCache | None) -> Tensor:
        normed = self.norm(h)
        return h + self.dropout(self.attention.causal_attend(normed, normed, past))


class SyntacticBranch(nn.Module):
    def __init__(self, size: Dimensions, syntax: Syntax) -> None:
        super().__init__()
        width, heads = syntax.width, syntax.heads
        self.down_projection = nn.Linear(size.width, width)
        self.context = CausalBlock(width, heads, size.dropout) if syntax.self_attention else None
        self.tagger = nn.Sequential(feed_forward(width, 2 * width), nn.Linear(width, syntax.tags))
        self.experts = MixtureOfExperts(
            size.width,
            width,
            heads,
            syntax.categories,
            feed_forward=syntax.feed_forward_experts,
            constant=syntax.constant_expert,
            zero=syntax.zero_expert,
            scored=syntax.scored,
        )
        self.refine = CausalBlock(width, heads, size.dropout)
        self.up_projection = nn.Linear(width, size.width)

    def forward(self, embedded: Tensor, pools: list[PoolBatch], past: KVCache | None) -> Knowledge:
        h0 = self.down_projection(embedded.detach())  # H0: the words, without gradient
        h1 = self.context(h0, past) if self.context else h0  # H1: predicts the next tag
        mixture, gates = self.experts(h1, pools)  # HE: two experts for each word
        return Knowledge(h1, gates, self.up_projection(self.refine(mixture, past)))


class Transfer(nn.Module):
    """u + Attn(u, LN(Hsyn)), or one of the paper's simpler fusions."""

    def __init__(self, size: Dimensions, fusion: Fusion) -> None:
        super().__init__()
        self.fusion = fusion
        self.norm = nn.LayerNorm(size.width)
        self.dropout = nn.Dropout(size.dropout)
        if fusion == "attention":
            self.attention = Attention(size.width, size.heads)

    def forward(self, u: Tensor, transferred: Tensor, past: KVCache | None) -> Tensor:
        source = self.norm(transferred)
        if self.fusion == "max":
            return torch.maximum(u, source)
        if self.fusion == "attention":
            source = self.attention.causal_attend(u, source, past)
        return u + self.dropout(source)


class Copy(nn.Module):
    """Ours: raises each pool word's logit by its score, as far as a gate for its category allows.

    Attention alone cannot learn to say a word that is rare in training. This can say any.
    """

    def __init__(self, width: int, categories: int) -> None:
        super().__init__()
        self.gate = nn.Linear(width, categories)
        nn.init.zeros_(self.gate.weight)
        nn.init.ones_(self.gate.bias)

    def forward(
        self, states: Tensor, words: Tensor, extras: dict[str, Tensor], past: KVCache | None
    ) -> tuple[Tensor, Tensor]:
        """The pools' word ids (B, C, L, categories·K), and what to add to their logits."""
        ids = extras["pools"].flatten(1)[:, None, None].expand(*words.shape, -1)
        boosts = self.gate(states).float()[..., None] * extras["pool_scores"][:, None, None, ..., 1]
        if past is None:
            said = (words[..., None] == ids).cumsum(2) > 0
        else:
            newest = words.reshape(-1, 1, 1)
            history = past.extend(self, KeysValues(newest, newest)).keys.view(
                *words.shape[:2], -1, 1
            )
            said = (history == ids).any(2, keepdim=True)
        return ids, boosts.flatten(3).masked_fill(said | (ids == PAD), 0)


class MopVc(EncoderDecoder):
    """Reads `clips.extras["pools"]`: word ids (B, categories, K), PAD where a pool is short.

    With our ranker, it also reads `clips.extras["pool_scores"]` (B, categories, K, 2).
    """

    decoder_parts = (*EncoderDecoder.decoder_parts, "branch", "transfers", "copy")

    def __init__(self, size: Dimensions, syntax: Syntax) -> None:
        super().__init__(size)
        self.syntax_weight = syntax.loss_weight
        self.branch = SyntacticBranch(size, syntax)
        self.transfers = nn.ModuleList(Transfer(size, syntax.fusion) for _ in self.decoder)
        self.copy = Copy(size.width, len(syntax.categories)) if syntax.copy else None

    def encode(self, clips: Clips) -> Any:
        pools = clips.extras["pools"]
        embedded = F.layer_norm(self.words.word(pools).detach(), clips.tokens.shape[-1:])
        read = self.branch.experts.read(embedded, pools != PAD, clips.extras.get("pool_scores"))
        return SyntaxMemory(super().encode(clips), read, clips.extras)

    def decode(self, memory: Any, words: Tensor, past: KVCache | None = None) -> Tensor:
        return self.trace(memory, words, past)[0]

    def logits(self, memory: Any, words: Tensor, past: KVCache | None = None) -> Tensor:
        states = self.decode(memory, words, past)
        logits = self.head(states).float()
        if self.copy:
            logits.scatter_add_(-1, *self.copy(states, words, memory.extras, past))
        return logits

    def trace(
        self, memory: SyntaxMemory, words: Tensor, past: KVCache | None = None
    ) -> tuple[Tensor, Knowledge]:
        """The decoder's states, and what the branch made on the way."""
        embedded = self.words(words, past)
        knowledge = self.branch(embedded, memory.pools, past)

        def transfer(layer: int, u: Tensor) -> Tensor:
            return self.transfers[layer](u, knowledge.transferred, past)

        return self.run_decoder(memory.visual, embedded, past, transfer), knowledge

    def loss(self, clips: Clips, captions: Captions) -> Loss:
        """loss_cap + loss_syn. Position t predicts the tag of the next word, its own target."""
        assert captions.tags is not None
        states, knowledge = self.trace(self.encode(clips), captions.words)
        boost = self.copy(states, captions.words, clips.extras, None) if self.copy else None
        loss = self.caption_loss(states, captions, boost)
        logits = self.branch.tagger(knowledge.syntax).flatten(0, 2).float()
        tags, weights = captions.tags.flatten(), captions.weights.flatten()
        syntax_loss = (F.cross_entropy(logits, tags, reduction="none") * weights).sum()
        loss.total = loss.total + self.syntax_weight * syntax_loss

        loss.logged["tag accuracy"] = ((logits.argmax(-1) == tags) * weights).sum(), loss.count
        chosen = ((knowledge.gates.flatten(0, 2) > 0) * weights[:, None]).sum(0)
        for name, times in zip(self.branch.experts.names, chosen, strict=True):
            loss.logged[f"expert {name}"] = times, ACTIVE_EXPERTS * loss.count
        return loss
