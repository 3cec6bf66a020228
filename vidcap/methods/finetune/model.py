"""A clip's captions behind one shared prompt, for training."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from vidcap.methods.common.loss import Loss
from vidcap.video.models.language import LanguageModel


def pack(prompts: Sequence[list[int]], clips: Sequence[Sequence[list[int]]]) -> dict[str, Tensor]:
    """Each clip's captions as one tree: those that begin alike share that beginning too."""
    rows: list[list[int]] = []
    parents: list[list[int]] = []
    edges: list[tuple[int, int, int]] = []  # clip, place in its row, the token that follows there
    for clip, (prompt, captions) in enumerate(zip(prompts, clips, strict=True)):
        row, parent = list(prompt), []
        children: dict[tuple[int, int], int] = {}
        for caption in captions:
            node = len(prompt) - 1
            for token in caption[:-1]:
                edges.append((clip, node, token))
                if (node, token) not in children:
                    children[node, token] = len(row)
                    row.append(token)
                    parent.append(node)
                node = children[node, token]
            edges.append((clip, node, caption[-1]))  # nothing follows it, so it is never read
        rows.append(row)
        parents.append(parent)

    tokens = pad_sequence([torch.tensor(row) for row in rows], batch_first=True)
    length = tokens.shape[1]
    visible = torch.ones(len(rows), length, length, dtype=torch.bool).tril().numpy()
    for seen, parent, prompt in zip(visible, parents, prompts, strict=True):
        for child, node in enumerate(parent, len(prompt)):
            seen[child, :child] = seen[node, :child]
    owners, nodes, targets = map(torch.tensor, zip(*edges, strict=True))
    predictors, sources = (owners * length + nodes).unique(return_inverse=True)
    return {
        "tokens": tokens,
        "visible": torch.from_numpy(visible),
        "predictors": predictors,
        "sources": sources,
        "targets": targets,
    }


class PackedCaptions(nn.Module):
    """The cross-entropy of what `pack` gives."""

    def __init__(self, language: LanguageModel) -> None:
        super().__init__()
        self.language = language

    def forward(
        self,
        visual: Tensor,  # (frames, tokens, D), clip after clip
        tokens: Tensor,  # (B, L)
        visible: Tensor,  # (B, L, L)
        predictors: Tensor,  # those of the B * L places that a caption's token follows
        sources: Tensor,  # for each target, which of the predictors it follows
        targets: Tensor,
    ) -> Loss:
        states = self.language(self.language.embed(tokens, visual), visible)
        predicted = self.language.log_probabilities(states.flatten(0, 1)[predictors])
        return Loss(-predicted[sources, targets].sum(), targets.new_full((), len(targets)))
