"""Our frame scorer, and the model that teaches it.

The teacher is a linear model that has learned to predict a clip's words from one frame. A frame is
useful if that prediction fits the clip's captions. The teacher needs those captions, so a scorer
learns to make the same choice from the frames alone.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor

from vidcap.methods.common.captions import tokenised
from vidcap.methods.common.features import at_most
from vidcap.methods.common.method import Inputs
from vidcap.methods.common.neighbours import group_numbers
from vidcap.methods.common.tensor_file import read_tensors, write_tensors

_FILE, _FORMAT = "scorer.safetensors", "vidcap-scorer"
_MOST_CLIPS, _MOST_WORDS = 2048, 1000
_PARTS = 4  # a frame is judged by a teacher that has seen only the other parts of the clips
_TEACHER_RIDGE = 2.0
_SHARPNESS = 3.0
_REPEAT = 0.97  # the cosine above which a frame repeats another
_CONTENT_PENALTY, _CONTEXT_PENALTY = 4.0, 1e-4  # the first is divided by the number of clips


@dataclass(frozen=True)
class TaughtScorer:
    """log f is linear in what a frame shows, and in how it relates to the clip's other frames."""

    mean: Tensor  # (D,)
    weights: Tensor  # (D + terms of `_context`,)

    @classmethod
    def fit(cls, inputs: Inputs) -> Self:
        clips = at_most(_MOST_CLIPS, inputs.split("train"))
        pooled = torch.from_numpy(np.stack([inputs.read(clip)[:, 0].copy() for clip in clips]))
        mean = pooled.float().mean((0, 1))
        frames = F.normalize(pooled - mean, dim=-1)  # (B, T, D)
        words = _word_vectors([*tokenised(clips).values()])
        usefulness = _usefulness(frames, words, torch.from_numpy(group_numbers(clips)) % _PARTS)
        context = _context(frames)
        sharpened = _SHARPNESS * usefulness / usefulness.std(correction=0).clamp_min(1e-6)
        wanted = sharpened.masked_fill(context[..., 0] > 0, -torch.inf).softmax(-1)
        return cls(mean, _imitate(torch.cat([frames, context], -1), wanted, len(mean)))

    def __call__(self, features: NDArray[np.float16]) -> NDArray[np.float32]:
        """(T, P, D) into log f (T,)."""
        frames = self._frames(features)[None]
        logits = torch.cat([frames, _context(frames)], -1)[0] @ self.weights
        return logits.log_softmax(-1).numpy()

    def covering_order(self, features: NDArray[np.float16], log_f: np.ndarray) -> np.ndarray:
        """(T,): each next frame best stands for the significant frames that are yet uncovered.

        The frames of one shot score alike, so the highest scores alone would all show that shot.
        """
        frames = self._frames(features).numpy()
        likeness, f = (frames @ frames.T).clip(min=0), np.exp(log_f)
        covered, left, order = np.zeros_like(f), np.ones(len(f), bool), []
        while left.any():
            gains = f * ((likeness - covered).clip(min=0) @ f)
            order.append(int(np.where(left, gains, -1).argmax()))
            covered, left[order[-1]] = np.maximum(covered, likeness[order[-1]]), False
        return np.array(order)

    def _frames(self, features: NDArray[np.float16]) -> Tensor:
        return F.normalize(torch.tensor(features[:, 0]) - self.mean, dim=-1)

    def save(self, folder: Path) -> None:
        write_tensors(folder / _FILE, _FORMAT, {k: v.numpy() for k, v in vars(self).items()})

    @classmethod
    def load(cls, folder: Path) -> Self:
        arrays, _ = read_tensors(folder / _FILE, _FORMAT)
        return cls(**{name: torch.tensor(array) for name, array in arrays.items()})


def _word_vectors(captions: Sequence[Sequence[list[str]]]) -> Tensor:
    """(B, words): each clip's words by TF-IDF, of unit length and then centred."""
    counts = [Counter(word for caption in own for word in caption) for own in captions]
    common = Counter(word for own in counts for word in own).most_common(_MOST_WORDS)
    tf = torch.tensor([[own.get(word, 0) for word, _ in common] for own in counts])
    idf = (len(counts) / torch.tensor([clips for _, clips in common])).log()
    vectors = F.normalize(tf * idf, dim=-1)
    return vectors - vectors.mean(0)


def _usefulness(frames: Tensor, words: Tensor, parts: Tensor) -> Tensor:
    """(B, T): how well the words that ridge regression predicts from a frame fit its clip's."""
    usefulness = torch.zeros(frames.shape[:2])
    for part in parts.unique():
        held_out, x = parts == part, frames[parts != part]
        ridge = _TEACHER_RIDGE * frames.shape[1] * torch.eye(frames.shape[2])
        gram = x.flatten(0, 1).T @ x.flatten(0, 1) + ridge
        teacher = torch.linalg.solve(gram, x.sum(1).T @ words[~held_out])  # (D, words)
        usefulness[held_out] = (frames[held_out] * (words[held_out] @ teacher.T)[:, None]).sum(-1)
    return usefulness


def _context(frames: Tensor) -> Tensor:
    """(B, T, 5): whether a frame repeats an earlier one, and how like the different ones it is."""
    cosines = frames @ frames.mT
    like_earlier = cosines.tril(-1).amax(-1)
    repeats = like_earlier > _REPEAT
    different = ~repeats[:, None] & (cosines <= _REPEAT)
    others = F.pad(cosines * different, (0, 2))
    mean = others.sum(-1) / different.sum(-1).clamp_min(1)
    terms = repeats.float(), like_earlier, mean, *others.topk(2).values.unbind(-1)
    return torch.stack(terms, -1)


@torch.enable_grad()
def _imitate(evidence: Tensor, wanted: Tensor, content_width: int) -> Tensor:
    """The weights whose softmax over each clip's frames comes closest to the teacher's."""
    weights = torch.zeros(evidence.shape[-1], requires_grad=True)
    penalty = torch.full_like(weights, _CONTEXT_PENALTY)
    penalty[:content_width] = _CONTENT_PENALTY / len(evidence)
    optimiser = torch.optim.LBFGS([weights], max_iter=60, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimiser.zero_grad()
        total = F.cross_entropy(evidence @ weights, wanted) + penalty @ weights.square()
        total.backward()
        return total

    optimiser.step(loss)
    return weights.detach()
