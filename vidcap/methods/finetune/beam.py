"""Beam search that weighs ending the answer after every token, so that none is cut off."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from vidcap.video.models.language import Continuation


class Beam(NamedTuple):
    tokens: list[int]  # without the ending
    log_probability: float  # with the ending


@dataclass(frozen=True)
class SearchConfig:
    end: int
    longest: int
    banned: Sequence[int] = ()
    beams: int = 1
    unrepeated: int = 3  # no run of this many tokens comes twice

    def mask(self, step: Tensor, history: Tensor) -> None:
        """Rule out banned tokens, an early ending and repeats, in the (B, K, V) logits."""
        too_early = () if history.shape[-1] else (self.end,)
        step[..., [*({*self.banned} - {self.end}), *too_early]] = -torch.inf
        if history.shape[-1] >= self.unrepeated:
            runs = history.unfold(-1, self.unrepeated, 1)  # (B, K, runs, unrepeated)
            begun = (runs[..., :-1] == history[..., None, 1 - self.unrepeated :]).all(-1)
            step.scatter_add_(-1, runs[..., -1], torch.where(begun, -torch.inf, 0.0))


@torch.no_grad()
def search(answers: Continuation, rules: SearchConfig) -> list[Beam]:
    """Each clip's likeliest answer."""
    step = answers.next_tokens()
    clips = list(range(len(step)))
    history = step.new_zeros(len(clips), 1, 0, dtype=torch.long)  # (B, K, length)
    scores = step.new_zeros(len(clips), 1)
    best = step.new_full((len(clips),), -torch.inf)
    found: list[list[Beam]] = [[] for _ in clips]
    for length in range(rules.longest + 1):
        if length:
            ended = scores + step[..., rules.end]
            best = torch.maximum(best, ended.amax(1))
            for clip, *beams in zip(clips, history.tolist(), ended.tolist(), strict=True):
                found[clip] += map(Beam, *beams)
        step[..., rules.end] = -torch.inf
        rules.mask(step, history)
        scores, chosen = (scores[..., None] + step).flatten(1).topk(rules.beams)
        parents, tokens = chosen // step.shape[-1], chosen % step.shape[-1]
        history = torch.cat([history.take_along_dim(parents[..., None], 1), tokens[..., None]], -1)
        going = (scores[:, 0] > best).nonzero()[:, 0]
        if length == rules.longest or not len(going):
            break
        if len(going) < len(clips):
            answers.keep(going)
            clips = [clips[index] for index in going.tolist()]
            history, scores, best = history[going], scores[going], best[going]
            parents, tokens = parents[going], tokens[going]
        answers.extend(parents, tokens)
        step = answers.next_tokens()
    return [max(met, key=lambda beam: beam.log_probability) for met in found]
