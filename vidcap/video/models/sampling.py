"""Many answers from one reading of a prompt. Those that are equal so far share their work."""

from collections.abc import Collection
from typing import NamedTuple

import torch

from vidcap.video.models.language import Continuation
from vidcap.video.models.vlm import MIN_P, TEMPERATURE

_TOP_K = 20


class Drawn(NamedTuple):
    tokens: tuple[int, ...] = ()
    log_probability: float = 0.0
    is_whole: bool = False  # it came to an end by itself


@torch.no_grad()
def draw(
    answers: Continuation,
    count: int,
    longest: int,
    ends: Collection[int],
    banned_openings: Collection[int] = (),
) -> list[list[Drawn]]:
    """For each clip the greedy answer, and then `count - 1` samples."""
    step = answers.next_tokens()
    step[..., [*banned_openings]] = -torch.inf
    step = step.log_softmax(-1)
    # The draws are the same for every clip, so that its batch cannot change its caption. They
    # are spread evenly, so that few samples show the probabilities well.
    random = torch.Generator().manual_seed(0)
    said = [[Drawn()] * count for _ in step]
    branches: list[dict[tuple[int, ...], int]] = [{(): 0} for _ in step]
    for length in range(1, longest + 1):
        top, words = (part.cpu() for part in step.topk(min(_TOP_K, step.shape[-1])))
        chances = ((top - top[..., :1]) / TEMPERATURE).exp()
        shares = (chances * (chances >= MIN_P)).cumsum(-1)
        uniform = [0.0, *((torch.randperm(count - 1, generator=random) + 0.5) / (count - 1))]
        grown: list[dict[tuple[int, ...], int]] = []
        for clip, own in enumerate(said):
            for row, answer in enumerate(own):
                if not answer.is_whole:
                    at = clip, branches[clip][answer.tokens]
                    rank = int((shares[at] < uniform[row] * shares[at][-1]).sum())
                    token, cost = int(words[at][rank]), float(top[at][rank])
                    tokens = (*answer.tokens, token)
                    own[row] = Drawn(tokens, answer.log_probability + cost, token in ends)
            going = dict.fromkeys(answer.tokens for answer in own if not answer.is_whole)
            grown.append({tokens: branch for branch, tokens in enumerate(going)})
        width = max(map(len, grown))
        if not width or length == longest:
            break
        moves = [
            [(old[tokens[:-1]], tokens[-1]) for tokens in new] + [(0, 0)] * (width - len(new))
            for old, new in zip(branches, grown, strict=True)
        ]
        answers.extend(*torch.tensor(moves, device=step.device).unbind(-1))
        branches, step = grown, answers.next_tokens()
    return said
