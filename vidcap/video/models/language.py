"""A pretrained language model that reads visual tokens, and never reads them twice.

A clip's captions (in training) and beams (in decoding) are branches of one tree that grows out
of its prompt. The tree is laid out as one sequence, in which a token sees only its ancestors.

Shapes: B clips, K branches of each, L new tokens, S tokens in all, D width, V vocabulary.
"""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from copy import copy
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import AttentionInterface, DynamicCache

from vidcap.runtime.devices import has_fast_bfloat16
from vidcap.video.models.int8 import int8_is_fast, quantize_linear_layers


def _grouped_attention(
    module: nn.Module, query: Tensor, key: Tensor, value: Tensor, bias: Tensor, **options: Any
) -> tuple[Tensor, None]:
    """Query heads that share a key head take turns as rows, so the cache is not copied for each."""
    clips, heads, length, width = query.shape
    rows = query.reshape(clips, key.shape[1], -1, width)
    mixed = functional.scaled_dot_product_attention(
        rows, key, value, bias.to(query.dtype), scale=options["scaling"]
    )
    return mixed.reshape(clips, heads, length, width).transpose(1, 2), None


AttentionInterface.register("vidcap_grouped", _grouped_attention)


class LanguageModel(nn.Module):
    """The text half of a SmolVLM from transformers."""

    def __init__(self, smolvlm: Any) -> None:
        super().__init__()
        self.body = smolvlm.model.text_model
        self.head = smolvlm.lm_head
        self.image_token: int = smolvlm.config.image_token_id
        config = self.body.config
        config._attn_implementation = "vidcap_grouped"
        self.heads_per_key: int = config.num_attention_heads // config.num_key_value_heads
        self._half: torch.dtype | None = None

    def round_weights(self) -> None:
        """Hold the frozen matrices in 16 or 8 bits where that is faster. All else is float32."""
        device = self.head.weight.device
        if has_fast_bfloat16(device):
            self._half = torch.bfloat16
            for layer in (m for m in self.modules() if isinstance(m, nn.Linear)):
                # A new tensor, as the head may share the embeddings'.
                layer.weight = nn.Parameter(layer.weight.to(self._half), requires_grad=False)
        elif int8_is_fast(device):
            quantize_linear_layers(self)

    def embed(self, tokens: Tensor, visual: Tensor) -> Tensor:
        """The tokens' embeddings, with those of `visual` in the place of the image tokens."""
        embedded = self.body.embed_tokens(tokens)
        return embedded.masked_scatter((tokens == self.image_token)[..., None], visual.to(embedded))

    def forward(self, embedded: Tensor, visible: Tensor, cache: Any = None) -> Tensor:
        """(B, L, D) states of new tokens, each of which sees itself and its ancestors (B, L, S)."""
        bias = torch.where(visible, 0.0, -torch.inf).repeat(1, self.heads_per_key, 1)
        with self._autocast():
            return self.body(
                inputs_embeds=embedded,
                attention_mask=bias[:, None],
                position_ids=visible.sum(-1) - 1,
                cache=cache,
                use_cache=cache is not None,
            ).last_hidden_state

    def log_probabilities(self, states: Tensor) -> Tensor:
        with self._autocast():
            return self.head(states).log_softmax(-1, dtype=torch.float32)

    def _autocast(self) -> AbstractContextManager[Any]:
        if self._half is None:
            return nullcontext()
        return torch.autocast(self.head.weight.device.type, self._half)


class Continuation:
    """Answers to a batch of prompts, each (length, D), as they grow a token at a time."""

    def __init__(self, model: LanguageModel, prompts: Sequence[Tensor]) -> None:
        self._model = model
        device = prompts[0].device
        lengths = [len(prompt) for prompt in prompts]
        longest = max(lengths)
        order: list[int] = []
        states, caches = [], []
        for length in set(lengths):  # prompts of a length go together, so none is padded yet
            group = [clip for clip, other in enumerate(lengths) if other == length]
            causal = torch.ones(len(group), length, length, dtype=torch.bool, device=device).tril()
            caches.append(DynamicCache())
            embedded = torch.stack([prompts[clip] for clip in group])
            states.append(model(embedded, causal, caches[-1])[:, -1:])
            order += group
        restore = torch.tensor(order, device=device).argsort()

        def joined(parts: list[Tensor]) -> Tensor:
            padded = [functional.pad(part, (0, 0, 0, longest - part.shape[2])) for part in parts]
            return torch.cat(padded)[restore]

        self._cache = DynamicCache()
        for index, layers in enumerate(zip(*(cache.layers for cache in caches), strict=True)):
            keys, values = [layer.keys for layer in layers], [layer.values for layer in layers]
            self._cache.update(joined(keys), joined(values), index)
        ends = torch.tensor(lengths, device=device)[:, None, None]
        self._visible = torch.arange(longest, device=device) < ends  # (B, K, S)
        self._states = torch.cat(states)[restore]  # (B, K, D)

    def next_tokens(self) -> Tensor:
        """(B, K, V) log-probabilities. K is 1 until the first `extend`."""
        return self._model.log_probabilities(self._states)

    def extend(self, parents: Tensor, tokens: Tensor) -> None:
        """The new branch k of clip b is its branch `parents[b, k]` and then `tokens[b, k]`."""
        clips, branches = tokens.shape
        inherited = self._visible.take_along_dim(parents[..., None], 1)
        itself = torch.eye(branches, dtype=torch.bool, device=tokens.device).expand(clips, -1, -1)
        self._visible = torch.cat([inherited, itself], -1)
        embedded = self._model.body.embed_tokens(tokens)
        self._states = self._model(embedded, self._visible, self._cache)

    def asking(self, questions: Sequence[Sequence[int]]) -> "Continuation":
        """A copy in which each clip's one branch goes on with these tokens."""
        return self._grown([[tokens] for tokens in questions])

    def after_each(self, texts: Sequence[Sequence[Sequence[int]]]) -> list[Tensor]:
        """For each clip, the (texts, V) log-probabilities of the token after each of its texts."""
        table = self._grown(texts).next_tokens()
        return [rows[: len(own)] for rows, own in zip(table, texts, strict=True)]

    def _grown(self, texts: Sequence[Sequence[Sequence[int]]]) -> "Continuation":
        """A copy with a branch for each text. A beginning that texts share is read once."""
        trees: list[dict[tuple[int, ...], int]] = [{} for _ in texts]
        paths = [
            [[tree.setdefault((*t[: n + 1],), len(tree)) for n in range(len(t))] for t in own]
            for tree, own in zip(trees, texts, strict=True)
        ]
        size, device = max(map(len, trees)), self._states.device
        tokens = torch.zeros(len(texts), size, dtype=torch.long)
        tips = torch.zeros(len(texts), max(map(len, texts)), 1, dtype=torch.long)
        visible = torch.eye(size, dtype=torch.bool).repeat(len(texts), 1, 1)
        for clip, (tree, own) in enumerate(zip(trees, paths, strict=True)):
            tokens[clip, : len(tree)] = tokens.new_tensor([node[-1] for node in tree])
            for branch, path in enumerate(map(torch.tensor, own)):
                visible[clip, path[:, None], path] = path[:, None] >= path
                tips[clip, branch] = path[-1]
        visible = torch.cat([self._visible.expand(-1, size, -1), visible.to(device)], -1)
        other, tips = copy(self), tips.to(device)
        other._cache = DynamicCache()
        for index, layer in enumerate(self._cache.layers):
            other._cache.update(layer.keys, layer.values, index)
        states = self._model(
            self._model.body.embed_tokens(tokens.to(device)), visible, other._cache
        )
        other._visible, other._states = (x.take_along_dim(tips, 1) for x in (visible, states))
        return other

    def keep(self, clips: Tensor) -> None:
        """Go on with these clips only."""
        self._cache.batch_select_indices(clips)
        self._visible, self._states = self._visible[clips], self._states[clips]
