"""SmolVLM's vision tower at half the cost, by token merging (Bolya et al., arXiv 2210.09461).

After a few layers, patches with similar keys go on as one token. At the end each patch gets its
token back, plus its own difference from it, so the language model sees the usual grid.
"""

import torch
from torch import Tensor
from torch.nn import functional

from vidcap.video.models.encoder import as_grid
from vidcap.video.models.smolvlm import SmolVlmEncoder

_KEPT = {1: 12 / 16, 3: 9 / 16, 5: 7 / 16}  # the share of tokens that is left after these layers


class MergingEncoder(SmolVlmEncoder):
    """For a CPU, which is given one frame at a time."""

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        embeddings = self.tower.embeddings
        (patches,) = embeddings.patch_embedding(pixels).flatten(2).mT
        x = patches + embeddings.position_embedding.weight  # (tokens, D)
        owner = torch.arange(len(x))  # the token that each patch belongs to
        sizes, differences = torch.ones(len(x)), torch.zeros_like(x)
        for number, layer in enumerate(self.tower.encoder.layers):
            before = x
            (x,) = layer(x[None], sizes.log()[None, None, None])  # a token weighs as its patches
            if number in _KEPT:
                keys = layer.self_attn.k_proj(layer.layer_norm1(before))
                into = _pair_up(keys.float(), int(_KEPT[number] * len(patches)))
                totals = sizes.new_zeros(int(into.max()) + 1).index_add(0, into, sizes)
                weighted = x * (sizes / totals[into])[:, None]
                merged = x.new_zeros(len(totals), x.shape[1]).index_add(0, into, weighted)
                differences += (x - merged[into])[owner]
                x, sizes, owner = merged, totals, into[owner]
        tokens = self.connector(self.tower.post_layernorm(x[owner] + differences)[None])
        return tokens.mean(1), as_grid(tokens)


def _pair_up(keys: Tensor, kept: int) -> Tensor:
    """Each token's new index, once the even tokens that are most like an odd one have joined it."""
    keys = functional.normalize(keys)
    similarity, nearest = (keys[::2] @ keys[1::2].T).max(1)
    joining = similarity.topk(len(keys) - kept).indices
    target = torch.arange(len(keys))
    target[2 * joining] = 2 * nearest[joining] + 1
    return target.unique(return_inverse=True)[1]
