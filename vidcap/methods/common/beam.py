"""Beam search over a batch of clips, with a key-value cache."""

import torch
from torch import Tensor

from vidcap.methods.common.captioner import BOS, EOS, PAD, UNK, Captioner, Clips
from vidcap.methods.common.layers import KVCache


@torch.no_grad()
def beam_search(captioner: Captioner, clips: Clips, beams: int, max_words: int) -> list[list[int]]:
    """Each clip's best caption by log-probability per token, without <bos> and <eos>.

    A finished caption stays in its beam at no further cost, so no clip depends on when the others
    of its batch end.
    """
    count, device = len(clips.tokens), clips.tokens.device
    memory, past = captioner.encode(clips), KVCache()
    words = torch.full((count, 1, 1), BOS, device=device)  # (B, beams so far, L)
    scores = torch.zeros(count, 1, device=device)
    finished = torch.zeros(count, 1, dtype=torch.bool, device=device)
    clip = torch.arange(count, device=device)[:, None]

    for step in range(max_words + 1):
        logits = captioner.logits(memory, words[..., -1:], past)[:, :, 0]
        log_p = logits.log_softmax(-1)  # (B, beams, vocabulary)
        forbid(log_p, words, last=step == max_words)
        log_p, candidates = log_p.topk(min(beams, log_p.shape[-1]))
        log_p.masked_fill_(finished[..., None], -torch.inf)[..., 0].masked_fill_(finished, 0)

        totals = (scores[..., None] + log_p).flatten(1)
        scores, best = totals.topk(min(beams, totals.shape[1]))
        parent = best // log_p.shape[-1]
        word = candidates.flatten(1).gather(1, best).masked_fill(finished[clip, parent], PAD)
        past.advance((clip * words.shape[1] + parent).flatten())
        words = torch.cat([words[clip, parent], word[..., None]], dim=-1)
        finished = (word == EOS) | (word == PAD) | scores.isinf()
        if finished.all():
            break

    lengths = (words[..., 1:] != PAD).sum(-1)
    winners = words[clip[:, 0], (scores / lengths).argmax(1), 1:]
    return [[word for word in caption if word > UNK] for caption in winners.tolist()]


def forbid(log_p: Tensor, words: Tensor, *, last: bool) -> None:
    """Rule out special tokens, an empty caption, a repeated trigram and running past the end."""
    log_p[..., PAD] = log_p[..., BOS] = log_p[..., UNK] = -torch.inf
    if words.shape[-1] == 1:
        log_p[..., EOS] = -torch.inf
    if last:
        log_p[..., UNK:] = -torch.inf
    elif words.shape[-1] > 3:
        same = (words[..., :-2] == words[..., -2:-1]) & (words[..., 1:-1] == words[..., -1:])
        log_p.scatter_(-1, words[..., 2:].masked_fill(~same, PAD), -torch.inf)
