"""MoP-VC's mixture of part-of-speech experts. s is the branch's width, K a pool's size."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from vidcap.methods.common.layers import Attention, KeysValues, ModuleList, feed_forward

ACTIVE_EXPERTS = 2
_SCORE_SCALE = 0.3  # brings log-odds to about the size of the embeddings


class PoolBatch(NamedTuple):
    """One category's words for each clip, as a reference expert attends to them."""

    memory: KeysValues
    visible: Tensor  # (B, 1, 1, K)
    filled: Tensor  # (B, 1, 1, 1): whether the pool has any word


class ReferenceExpert(nn.Module):
    """ref(h) = h + Attn(LN(h), LN(Linear(pool)))."""

    def __init__(self, word_width: int, width: int, heads: int, scored: bool = False) -> None:
        super().__init__()
        self.score = nn.Linear(2, width) if scored else None
        self.project = nn.Sequential(nn.Linear(word_width, width), nn.LayerNorm(width))
        self.norm = nn.LayerNorm(width)
        self.attention = Attention(width, heads)

    def read(self, words: Tensor, valid: Tensor, scores: Tensor | None = None) -> PoolBatch:
        """words (B, K, d) are embeddings, valid (B, K) is False on padding, scores is (B, K, 2)."""
        pool = self.project(words)
        if self.score and scores is not None:
            pool = pool + self.score(_SCORE_SCALE * scores)
        visible = valid[:, None, None]
        filled = visible.any(-1, keepdim=True)
        # An empty pool is attended to and then zeroed, since a row with no key would give NaN.
        return PoolBatch(self.attention.project_kv(pool), visible | ~filled, filled)

    def forward(self, h: Tensor, pool: PoolBatch) -> Tensor:
        return (
            h + self.attention.cross_attend(self.norm(h), pool.memory, pool.visible) * pool.filled
        )

    def attention_weights(self, h: Tensor, pool: PoolBatch) -> Tensor:
        """(B, C·L, K), averaged over heads."""
        weights = self.attention.weights(self.norm(h).flatten(1, 2), pool.memory, pool.visible)
        return (weights * pool.filled).mean(1)


class FeedForwardExpert(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.layers = feed_forward(width, 2 * width)

    def forward(self, h: Tensor) -> Tensor:
        return h + self.layers(h)


class ConstantExpert(nn.Module):
    """const(h) = a1·h + a2·v, with (a1, a2) = softmax(Wc·h)."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.mix = nn.Linear(width, 2, bias=False)
        self.constant = nn.Parameter(0.02 * torch.randn(width))

    def forward(self, h: Tensor) -> Tensor:
        own, constant = self.mix(h).softmax(-1).chunk(2, dim=-1)
        return own * h + constant * self.constant


class MixtureOfExperts(nn.Module):
    def __init__(
        self,
        word_width: int,
        width: int,
        heads: int,
        categories: Sequence[str],
        *,
        feed_forward: bool = False,
        constant: bool = True,
        zero: bool = True,
        scored: bool = False,
    ) -> None:
        super().__init__()
        self.references = ModuleList[ReferenceExpert]()
        self.others = nn.ModuleDict()
        self.categories = () if feed_forward else tuple(categories)
        for number in range(1, len(categories) + 1):
            if feed_forward:
                self.others[f"feed-forward-{number}"] = FeedForwardExpert(width)
            else:
                self.references.append(ReferenceExpert(word_width, width, heads, scored))
        if constant:
            self.others["constant"] = ConstantExpert(width)
        self.others["copy"] = nn.Identity()
        # The zero expert is a gate and nothing else: it comes last, and adds nothing to the sum.
        self.names = (*self.categories, *self.others, *(["zero"] if zero else []))
        self.router = nn.Linear(width, len(self.names))

    def read(self, words: Tensor, valid: Tensor, scores: Tensor | None = None) -> list[PoolBatch]:
        """As `ReferenceExpert.read`, with the categories on the second axis."""
        return [
            expert.read(words[:, i], valid[:, i], None if scores is None else scores[:, i])
            for i, expert in enumerate(self.references)
        ]

    def forward(self, h: Tensor, pools: Sequence[PoolBatch]) -> tuple[Tensor, Tensor]:
        """The mixture (B, C, L, s), and its gates (B, C, L, experts), two of them non-zero."""
        logits = self.router(h)
        top, chosen = logits.topk(ACTIVE_EXPERTS)
        gates = torch.full_like(logits, -torch.inf).scatter(-1, chosen, top).softmax(-1)

        outputs = [ref(h, pool) for ref, pool in zip(self.references, pools, strict=True)]
        outputs += [expert(h) for expert in self.others.values()]
        mixture = gates[..., :1] * outputs[0]
        for index, output in enumerate(outputs[1:], start=1):
            mixture = mixture.addcmul(gates[..., index, None], output)
        return mixture, gates
