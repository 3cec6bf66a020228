"""Decoding a batch of clips a word at a time, and beam search."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor

from vidcap.methods.common.captioner import BOS, EOS, PAD, UNK, Captioner, Clips
from vidcap.methods.common.layers import KVCache, StaticCache
from vidcap.methods.common.loss import skips_unused

_STEPS_BETWEEN_CHECKS = 4  # on a GPU, where asking whether all have finished waits for the device


class Search(ABC):
    """K captions for each of B clips. A step changes tensors in place, and reads none back."""

    def __init__(
        self, captioner: Captioner, clips: Clips, count: int, max_words: int, *, static: bool
    ) -> None:
        device, shape = clips.tokens.device, (len(clips.tokens), count)
        self.captioner, self.memory, self.max_words = captioner, captioner.encode(clips), max_words
        self.past = StaticCache(max_words + 1, device) if static else KVCache()
        self.newest = torch.zeros(1, dtype=torch.long, device=device)  # its place in `words`
        self.words = torch.full((*shape, max_words + 2), PAD, device=device)
        self.words[..., 0] = BOS
        self.finished = torch.zeros(shape, dtype=torch.bool, device=device)

    @abstractmethod
    def step(self) -> None:
        """Add a word to each caption, or PAD to one that has finished."""

    def run(self) -> None:
        period = _STEPS_BETWEEN_CHECKS if isinstance(self.past, StaticCache) else 1
        for done in range(1, self.max_words + 2):
            self.step()
            if done % period == 0 and self.finished.all():
                break

    def _logits(self) -> Tensor:
        """(B, K, vocabulary)."""
        words = self.words.index_select(-1, self.newest)
        return self.captioner.logits(self.memory, words, self.past)[:, :, 0]

    def _append(self, words: Tensor) -> None:
        self.newest += 1
        self.words.index_copy_(-1, self.newest, words[..., None])
        self.finished.copy_((words == EOS) | (words == PAD))


class BeamSearch(Search):
    """A finished caption stays in its beam at no cost, so no clip depends on the others' ends."""

    def __init__(
        self, captioner: Captioner, clips: Clips, beams: int, max_words: int, *, static: bool
    ) -> None:
        super().__init__(captioner, clips, beams, max_words, static=static)
        self._clip = torch.arange(len(self.words), device=self.words.device)[:, None]
        self.scores = torch.zeros_like(self.finished, dtype=torch.float32)
        self.scores[:, 1:] = -torch.inf  # the beams start alike, so only one counts

    def step(self) -> None:
        clip, beams = self._clip, self.scores.shape[1]
        log_p = self._logits().log_softmax(-1)
        forbid(log_p, self.words, self.newest, self.max_words)
        log_p, candidates = log_p.topk(min(beams, log_p.shape[-1]))
        log_p.masked_fill_(self.finished[..., None], -torch.inf)
        log_p[..., 0].masked_fill_(self.finished, 0)

        scores, best = (self.scores[..., None] + log_p).flatten(1).topk(beams)
        parent = best // log_p.shape[-1]
        is_over = self.finished[clip, parent] | scores.isinf()
        self.scores.copy_(scores)
        self.words.copy_(self.words[clip, parent])
        self.past.advance((clip * beams + parent).flatten())
        self._append(candidates.flatten(1).gather(1, best).masked_fill(is_over, PAD))


@torch.no_grad()
def beam_search(captioner: Captioner, clips: Clips, beams: int, max_words: int) -> list[list[int]]:
    """Each clip's best caption by log-probability per token, without <bos> and <eos>."""
    search = BeamSearch(captioner, clips, beams, max_words, static=not skips_unused(clips.tokens))
    search.run()
    best = (search.scores / (search.words[..., 1:] != PAD).sum(-1)).argmax(1)
    winners = search.words.take_along_dim(best[:, None, None], 1)[:, 0]
    return [[word for word in caption if word > UNK] for caption in winners.tolist()]


def forbid(log_p: Tensor, words: Tensor, newest: Tensor, max_words: int) -> None:
    """Rule out special tokens, an empty caption, a repeated trigram and running past the end.

    `words` (B, K, L) begins with <bos>, and has only PAD after the place `newest`.
    """
    log_p[..., :EOS] = log_p[..., UNK] = -torch.inf
    log_p[..., EOS].masked_fill_(newest == 0, -torch.inf)
    log_p[..., UNK:].masked_fill_(newest == max_words, -torch.inf)
    before, last = (words.index_select(-1, at) for at in ((newest - 1).clamp_min(0), newest))
    same = (words[..., :-2] == before) & (words[..., 1:-1] == last)
    log_p.scatter_(-1, words[..., 2:].masked_fill(~same, PAD), -torch.inf)
