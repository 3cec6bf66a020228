"""Consensus decoding: of many sampled captions, the one that agrees most with the others.

The likeliest caption stakes all on one wording. This one hedges, which n-gram scores reward.
"""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import takewhile
from typing import NamedTuple, Protocol

import torch
import torch.nn.functional as F
from torch import Tensor

from vidcap.methods.common.beam import Search, forbid
from vidcap.methods.common.captioner import BOS, EOS, PAD, UNK, Captioner, Clips
from vidcap.methods.common.layers import KVCache
from vidcap.methods.common.loss import skips_unused

TEMPERATURE, _TOP_K = 0.8, 20
_ORDERS = (1, 2, 3, 4)


class Sample(NamedTuple):
    words: list[int]
    log_probability: float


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
    temperature: float = TEMPERATURE,
) -> list[list[Sample]]:
    """`count` captions a clip, by top-k sampling. Those that are equal so far share a branch.

    `mask` is given the logits and the (B, K, length) tokens so far, and rules out tokens in place.
    """
    logits = decoder.next_tokens()
    device = logits.device
    uniform = _uniform(steps, count).to(device)
    clip = torch.arange(len(logits), device=device)[:, None]
    said = torch.full((len(clip), count, steps), end, device=device)
    branch = torch.zeros_like(said[..., 0])  # (B, count): the branch that each sample is on
    leaders = branch[:, :1]  # (B, K): the first sample on each branch
    going = torch.ones_like(branch, dtype=torch.bool)
    total = torch.zeros_like(branch, dtype=torch.float32)
    for step in range(steps):
        normaliser = logits.logsumexp(-1)
        mask(logits, said[clip, leaders, :step])
        top, words = (part[clip, branch] for part in logits.topk(min(_TOP_K, logits.shape[-1])))
        said[..., step] = _draw(top / temperature, words, uniform[step]).where(going, end)
        total += (logits[clip, branch, said[..., step]] - normaliser[clip, branch]).where(going, 0)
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
    return _samples(said, total, end)


def _samples(said: Tensor, log_probabilities: Tensor, end: int) -> list[list[Sample]]:
    return [
        [Sample([*takewhile(end.__ne__, row)], total) for row, total in zip(*own, strict=True)]
        for own in zip(said.tolist(), log_probabilities.tolist(), strict=True)
    ]


def _uniform(steps: int, count: int) -> Tensor:
    """The random draws are the same for each clip, so that its batch cannot change its caption."""
    return torch.rand(steps, count, 1, generator=torch.Generator().manual_seed(0))


def _draw(logits: Tensor, words: Tensor, uniform: Tensor) -> Tensor:
    shares = logits.softmax(-1).cumsum(-1)
    return words.gather(-1, (shares < uniform * shares[..., -1:]).sum(-1, keepdim=True))[..., 0]


class Sampling(Search):
    """`sample` for a GPU, which would have to wait to learn how many branches there are."""

    def __init__(
        self,
        captioner: Captioner,
        clips: Clips,
        count: int,
        max_words: int,
        temperature: float = TEMPERATURE,
    ) -> None:
        super().__init__(captioner, clips, count, max_words, static=True)
        self._uniform = _uniform(max_words + 1, count).to(self.words.device)
        self._temperature = temperature
        self.total = torch.zeros_like(self.finished, dtype=torch.float32)

    def step(self) -> None:
        logits = self._logits().log_softmax(-1)
        forbid(logits, self.words, self.newest, self.max_words)
        top, words = logits.topk(min(_TOP_K, logits.shape[-1]))
        drawn = _draw(top / self._temperature, words, self._uniform.index_select(0, self.newest))
        self.total += logits.gather(-1, drawn[..., None])[..., 0].masked_fill(self.finished, 0)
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
    captioner: Captioner, clips: Clips, count: int, max_words: int, temperature: float = TEMPERATURE
) -> list[list[Sample]]:
    if not skips_unused(clips.tokens):
        search = Sampling(captioner, clips, count, max_words, temperature)
        search.run()
        return _samples(search.words[..., 1:], search.total, EOS)

    def mask(logits: Tensor, said: Tensor) -> None:
        words = F.pad(F.pad(said, (1, 0), value=BOS), (0, 1), value=PAD)
        forbid(logits, words, said.new_full((1,), said.shape[-1]), max_words)

    return sample(_CaptionerDecoder(captioner, clips), mask, EOS, count, max_words + 1, temperature)


def minimum_bayes_risk(captions: Sequence[list[int]], commonest: int = UNK + 1) -> list[int]:
    scores = agreement(captions, commonest)
    return captions[scores.index(max(scores))]


def agreement(captions: Sequence[list[int]], commonest: int = UNK + 1) -> list[float]:
    """Each caption's sum of n-gram cosines with the others, as in CIDEr.

    Ids grow rarer from `commonest` upwards.
    """
    vectors = [_vector(caption, commonest) for caption in captions]
    total: Counter[tuple[int, ...]] = Counter()
    for vector in vectors:
        total.update(vector)
    return [sum(own * (total[gram] - own) for gram, own in v.items()) for v in vectors]


def rarity(rank: int) -> float:
    """The weight of a word, by its place among the commonest."""
    return math.log(2 + rank)


def _vector(caption: list[int], commonest: int) -> dict[tuple[int, ...], float]:
    """A unit vector for each order. An n-gram weighs as much as its rarest word."""
    vector: dict[tuple[int, ...], float] = {}
    for order in _ORDERS:
        grams = (tuple(caption[i : i + order]) for i in range(len(caption) - order + 1))
        weights = {gram: rarity(max(*gram, commonest) - commonest) for gram in grams}
        norm = math.hypot(*weights.values())
        vector |= {gram: weight / norm for gram, weight in weights.items()}
    return vector
