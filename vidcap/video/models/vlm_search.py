"""Beam search that weighs ending the answer after every token, so that none is cut off."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from vidcap.video.models.vlm import Continuation

_VERBLESS_PENALTY = 6.0  # nats: a fragment wins only where no sentence comes close
_SUBJECT_TOKENS = 2  # "A man": each further token before the verb is a delay


class Steering(NamedTuple):
    """What one clip's tokens cost beyond their log-probability, in nats."""

    tokens: dict[int, float]
    delay: float = 0.0  # for each token that puts off the verb


class Answer(NamedTuple):
    tokens: list[int]  # without the ending
    merit: float  # its log-probability with the ending, and the rules' reward and penalty


@dataclass(frozen=True)
class SearchConfig:
    endings: Sequence[int]
    longest: int
    shortest: int = 1
    banned: Sequence[int] = ()
    banned_openings: Sequence[int] = ()
    verbs: Sequence[int] = ()  # if any, an answer with none of them is penalised, or steered
    dangling: Sequence[int] = ()  # no answer ends on one of these
    beams: int = 1
    reward: float = 0.0  # for each token, against the bias of probabilities to short answers
    patience: float = 0.0  # the search ends when no beam is within this of the best answer
    unrepeated: int = 3  # no run of this many tokens comes twice

    def mask(self, step: Tensor, history: Tensor) -> None:
        """Rule out banned tokens, an early ending and repeats, in the (B, K, V) logits."""
        too_early = self.endings if history.shape[-1] < self.shortest else ()
        step[..., [*({*self.banned} - {*self.endings}), *too_early]] = -torch.inf
        if history.shape[-1] >= self.unrepeated:
            runs = history.unfold(-1, self.unrepeated, 1)  # (B, K, runs, unrepeated)
            begun = (runs[..., :-1] == history[..., None, 1 - self.unrepeated :]).all(-1)
            step.scatter_add_(-1, runs[..., -1], torch.where(begun, -torch.inf, 0.0))


@torch.no_grad()
def search(
    answers: Continuation, rules: SearchConfig, steering: Sequence[Steering] = ()
) -> list[list[Answer]]:
    """For each clip, every answer that was met on the way, the best first."""
    step = answers.next_tokens()
    clips = list(range(len(step)))
    endings, verbs, dangling = (
        torch.tensor(tokens, dtype=torch.long, device=step.device)
        for tokens in (rules.endings, rules.verbs, rules.dangling)
    )
    step[..., [*rules.banned_openings]] = -torch.inf
    costs = torch.zeros_like(step)  # (B, 1, V)
    delays = torch.zeros_like(step)
    for clip, own in enumerate(steering):
        costs[clip, 0, [*own.tokens]] = costs.new_tensor([*own.tokens.values()])
        delays[clip] = own.delay
    delays[..., verbs] = 0
    history = endings.new_zeros(len(clips), 1, 0)  # (B, K, length)
    scores = step.new_zeros(len(clips), 1)
    best = step.new_full((len(clips),), -torch.inf)
    found: list[list[Answer]] = [[] for _ in clips]
    for length in range(rules.longest + 1):
        if length >= rules.shortest:
            ended = scores + step[..., endings].logsumexp(-1)
            ended.masked_fill_(torch.isin(history[..., -1], dangling), -torch.inf)
            merits = ended + rules.reward * length
            if rules.verbs and not steering:
                merits -= _VERBLESS_PENALTY * ~torch.isin(history, verbs).any(-1)
            best = torch.maximum(best, merits.amax(1))
            for clip, *beams in zip(clips, history.tolist(), merits.tolist(), strict=True):
                found[clip] += map(Answer, *beams)
        rules.mask(step.index_fill_(-1, endings, -torch.inf), history)
        if steering and rules.verbs and length >= _SUBJECT_TOKENS:
            step -= delays[clips] * ~torch.isin(history, verbs).any(-1, keepdim=True)
        scores, chosen = (scores[..., None] + step - costs[clips]).flatten(1).topk(rules.beams)
        parents, tokens = chosen // step.shape[-1], chosen % step.shape[-1]
        history = torch.cat([history.take_along_dim(parents[..., None], 1), tokens[..., None]], -1)
        going = (scores[:, 0] + rules.reward * (length + 1) + rules.patience > best).nonzero()[:, 0]
        if length == rules.longest or not len(going):
            break
        if len(going) < len(clips):
            answers.keep(going)
            clips = [clips[index] for index in going.tolist()]
            history, scores, best = history[going], scores[going], best[going]
            parents, tokens = parents[going], tokens[going]
        answers.extend(parents, tokens)
        step = answers.next_tokens()
    return [sorted(met, key=lambda answer: -answer.merit) for met in found]
