"""Self-critical training (Rennie et al., 2017): a model learns from its own captions' CIDEr.

Each sample is judged against the mean of the clip's other samples (Luo, 2020).
"""

from collections.abc import Mapping, Sequence

import torch
import torch.nn.functional as F

from vidcap.corpus.vocabulary import Vocabulary
from vidcap.methods.common.captioner import BOS, EOS, PAD, Captioner, Captions, Clips
from vidcap.methods.common.consensus import sample_captions
from vidcap.methods.common.loss import Loss
from vidcap.metrics.cider import Cider

_SAMPLES = 5
_USUAL_LOSS = 0.05  # its weight, which keeps the captions fluent and MoP-VC's tags trained
_END = "<eos>"  # scored as a word, or captions learn to stop at "a man is playing a"


class SelfCritical:
    """It reads `clips.extras["row"]`, each clip's item of `rows`. Rewards wait for the device."""

    def __init__(
        self, captions: Mapping[str, Sequence[list[str]]], vocabulary: Vocabulary, max_words: int
    ) -> None:
        self.rows = {clip: row for row, clip in enumerate(captions)}
        self._cider = Cider([[[*words, _END] for words in own] for own in captions.values()])
        self._vocabulary, self._max_words = vocabulary, max_words

    def __call__(self, captioner: Captioner, clips: Clips, captions: Captions) -> Loss:
        # First, or mixed precision would cache weights without a gradient while it samples.
        loss, device = captioner.loss(clips, captions), clips.tokens.device
        seed = int(torch.randint(2**62, ()))
        drawn = sample_captions(captioner, clips, _SAMPLES, self._max_words, seed)
        samples = [sample for own in drawn for sample in own]
        said = [[*self._vocabulary.decode(sample), _END] for sample in samples]
        scores = self._cider.score(said, clips.extras["row"].repeat_interleave(_SAMPLES).tolist())
        rewards = torch.tensor(scores, dtype=torch.float32, device=device).view(-1, _SAMPLES)
        advantages = (rewards - rewards.mean(1, keepdim=True)) * _SAMPLES / (_SAMPLES - 1)

        longest = max(map(len, samples))
        rows = [[BOS, *sample, EOS, *[PAD] * (longest - len(sample))] for sample in samples]
        words = torch.tensor(rows, device=device).unflatten(0, rewards.shape)
        logits = captioner.logits(captioner.encode(clips), words[..., :-1])
        surprise = F.cross_entropy(
            logits.flatten(0, 2), words[..., 1:].flatten(), ignore_index=PAD, reduction="none"
        )
        weights = captions.weights[:, :1, 0]  # (B, 1): how far MAMS gives a clip to this module
        goal = (weights * advantages * surprise.view(*rewards.shape, -1).sum(-1)).sum()
        goal = goal + _USUAL_LOSS * loss.total
        # The goal's own value means nothing, so the log goes on showing the usual loss.
        loss.total = loss.total.detach() + (goal - goal.detach())
        loss.logged["reward"] = 100 * (weights * rewards).sum(), _SAMPLES * weights.sum()
        return loss
