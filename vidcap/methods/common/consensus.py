"""Consensus decoding: of many sampled captions, the one that agrees most with the others.

The likeliest caption stakes all on one wording. This one hedges, which n-gram scores reward.
"""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import takewhile
from typing import Protocol

import torch
import torch.nn.functional as F
from torch import Tensor

from vidcap.methods.common.beam import Search, forbid
from vidcap.methods.common.captioner import BOS, EOS, PAD, UNK, Captioner, Clips
from vidcap.methods.common.layers import KVCache
from vidcap.methods.common.loss import skips_unused

_TEMPERATURE, _TOP_K = 0.8, 20
_ORDERS = (1, 2, 3, 4)


class Decoder(Protocol):
    """The captions of B clips, as they grow a token at a time in K branches each."""

    def next_tokens(self) -> Tensor:
        """(B, K, vocabulary) logits. K is 1 until the first `extend`."""

    def extend(self, parents: Tensor, tokens: Tensor) -> None:
        """The new branch k of clip b is its branch `parents[b, k]` and then `tokens[b, k]`."""


@torch.no_grad()
def sample(
    decoder: Decoder,
    mask: Callable[[Tensor, Tensor], None],
    end: int,
    count: int,
    steps: int,
    seed: int = 0,
) -> list[list[list[int]]]:
    """`count` captions a clip, by top-k sampling. Those that are equal so far share a branch.

    `mask` is given the logits and the (B, K, length) tokens so far, and rules out tokens in place.
    """
    logits = decoder.next_tokens()
    device = logits.device
    uniform = _uniform(steps, count, seed).to(device)
    clip = torch.arange(len(logits), device=device)[:, None]
    said = torch.full((len(clip), count, steps), end, device=device)
    branch = torch.zeros_like(said[..., 0])  # (B, count): the branch that each sample is on
    leaders = branch[:, :1]  # (B, K): the first sample on each branch
    going = torch.ones_like(branch, dtype=torch.bool)
    for step in range(steps):
        mask(logits, said[clip, leaders, :step])
        top, words = (part[clip, branch] for part in logits.topk(min(_TOP_K, logits.shape[-1])))
        said[..., step] = _draw(top, words, uniform[step]).where(going, end)
        going = said[..., step] != end
        if step + 1 == steps or not going.any():
            break
        path = branch * logits.shape[-1] + said[..., step]
        first = (path[:, :, None] == path[:, None]).int().argmax(-1)
        leads = going & (first == torch.arange(count, device=device))
        leaders = (~leads).int().argsort(stable=True)[:, : int(leads.sum(1).max())]
        decoder.extend(branch[clip, leaders], said[clip, leaders, step])
        branch = (leads.cumsum(-1) - 1).clamp_min(0)[clip, first]
        logits = decoder.next_tokens()
    return [[list(takewhile(end.__ne__, row)) for row in own] for own in said.tolist()]


def _uniform(steps: int, count: int, seed: int) -> Tensor:
    """The random draws are the same for each clip, so that its batch cannot change its caption."""
    return torch.rand(steps, count, 1, generator=torch.Generator().manual_seed(seed))


def _draw(logits: Tensor, words: Tensor, uniform: Tensor) -> Tensor:
    shares = (logits / _TEMPERATURE).softmax(-1).cumsum(-1)
    return words.gather(-1, (shares < uniform * shares[..., -1:]).sum(-1, keepdim=True))[..., 0]


class Sampling(Search):
    """`sample` for a GPU, which would have to wait to learn how many branches there are."""

    def __init__(
        self, captioner: Captioner, clips: Clips, count: int, max_words: int, seed: int = 0
    ) -> None:
        super().__init__(captioner, clips, count, max_words, static=True)
        self._uniform = _uniform(max_words + 1, count, seed).to(self.words.device)

    def step(self) -> None:
        logits = self._logits()
        forbid(logits, self.words, self.newest, self.max_words)
        top, words = logits.topk(min(_TOP_K, logits.shape[-1]))
        drawn = _draw(top, words, self._uniform.index_select(0, self.newest))
        self.past.advance()
        self._append(drawn.masked_fill(self.finished, PAD))


class _CaptionerDecoder:
    def __init__(self, captioner: Captioner, clips: Clips) -> None:
        self._captioner, self._memory, self._cache = captioner, captioner.encode(clips), KVCache()
        self._words = torch.full((len(clips.tokens), 1), BOS, device=clips.tokens.device)

    def next_tokens(self) -> Tensor:
        return self._captioner.logits(self._memory, self._words[..., None], self._cache)[:, :, 0]

    def extend(self, parents: Tensor, tokens: Tensor) -> None:
        clip = torch.arange(len(parents), device=parents.device)[:, None]
        self._cache.advance((clip * self._words.shape[1] + parents).flatten())
        self._words = tokens


@torch.no_grad()
def sample_captions(
    captioner: Captioner, clips: Clips, count: int, max_words: int, seed: int = 0
) -> list[list[list[int]]]:
    if not skips_unused(clips.tokens):
        search = Sampling(captioner, clips, count, max_words, seed)
        search.run()
        return [[[w for w in row if w > UNK] for row in own] for own in search.words.tolist()]

    def mask(logits: Tensor, said: Tensor) -> None:
        words = F.pad(F.pad(said, (1, 0), value=BOS), (0, 1), value=PAD)
        forbid(logits, words, said.new_full((1,), said.shape[-1]), max_words)

    return sample(_CaptionerDecoder(captioner, clips), mask, EOS, count, max_words + 1, seed)


def minimum_bayes_risk(captions: Sequence[list[int]], commonest: int = UNK + 1) -> list[int]:
    """By the cosine of their n-grams, as in CIDEr. Ids grow rarer from `commonest` upwards."""
    vectors = [_vector(caption, commonest) for caption in captions]
    total: Counter[tuple[int, ...]] = Counter()
    for vector in vectors:
        total.update(vector)
    agreement = [sum(own * (total[gram] - own) for gram, own in v.items()) for v in vectors]
    return captions[agreement.index(max(agreement))]


def _vector(caption: list[int], commonest: int) -> dict[tuple[int, ...], float]:
    """A unit vector for each order. An n-gram weighs as much as its rarest word."""
    vector: dict[tuple[int, ...], float] = {}
    for order in _ORDERS:
        grams = (tuple(caption[i : i + order]) for i in range(len(caption) - order + 1))
        weights = {gram: math.log(2 + max(*gram, commonest) - commonest) for gram in grams}
        norm = math.hypot(*weights.values())
        vector |= {gram: weight / norm for gram, weight in weights.items()}
    return vector
