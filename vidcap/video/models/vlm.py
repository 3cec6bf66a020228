"""A pretrained language model that reads visual tokens, and never reads them twice.

A clip's captions (in training) and beams (in decoding) are branches of one tree that grows out
of its prompt. The tree is laid out as one sequence, in which a token sees only its ancestors.

Shapes: B clips, K branches of each, L new tokens, S tokens in all, D width, V vocabulary.
"""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import AttentionInterface, DynamicCache

from vidcap.runtime.devices import has_fast_bfloat16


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


class _PackedLinear(nn.Module):
    """Float16 weights with float32 arithmetic. Decoding is bound by memory, so this is faster."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.packed = torch.ops.quantized.linear_prepack_fp16(linear.weight.detach(), linear.bias)

    @staticmethod
    def is_available() -> bool:
        has_kernels = torch.backends.quantized.engine in {"x86", "fbgemm"}
        return has_kernels and hasattr(torch.ops.quantized, "linear_dynamic_fp16")

    def forward(self, x: Tensor) -> Tensor:
        return torch.ops.quantized.linear_dynamic_fp16(x, self.packed)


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

    def halve_weights(self) -> None:
        """Hold the frozen matrices in 16 bits where that is faster. All else stays in float32."""
        device = self.head.weight.device
        layers = [(name, m) for name, m in self.named_modules() if isinstance(m, nn.Linear)]
        if has_fast_bfloat16(device):
            self._half = torch.bfloat16
            for _, layer in layers:  # a new tensor, as the head may share the embeddings'
                layer.weight = nn.Parameter(layer.weight.to(self._half), requires_grad=False)
        elif device.type == "cpu" and _PackedLinear.is_available():
            for name, layer in layers:
                self.set_submodule(name, _PackedLinear(layer))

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
        self._prompts = [(layer.keys, layer.values) for layer in self._cache.layers]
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

    def score(
        self, clip: int, shared: int, question: Sequence[int], answers: Sequence[Sequence[int]]
    ) -> list[Tensor]:
        """The log-probabilities of each answer's tokens, had a clip been asked something else.

        `question` follows the first `shared` tokens of its prompt, which are not read again.
        """
        model, device = self._model, self._states.device
        cache = DynamicCache()
        for index, layer in enumerate(self._prompts):
            keys, values = (part[clip, None, :, :shared] for part in layer)
            cache.update(keys, values, index)
        nodes: dict[tuple[int, ...], int] = {}  # each beginning of a text is read once
        paths = []
        for answer in answers:
            text = (*question, *answer)
            paths.append([nodes.setdefault(text[:end], len(nodes)) for end in range(1, len(text))])
        visible = torch.zeros(len(nodes), len(nodes), dtype=torch.bool)
        for path in map(torch.tensor, paths):
            visible[path[:, None], path] = torch.ones(len(path), len(path), dtype=torch.bool).tril()
        visible = functional.pad(visible, (shared, 0), value=True).to(device)
        tokens = torch.tensor([node[-1] for node in nodes], device=device)
        first = len(question) - 1  # the node that an answer's first token follows
        states = model(model.body.embed_tokens(tokens)[None], visible[None], cache)[0, first:]
        table = model.log_probabilities(states)
        return [
            table[[node - first for node in path[first:]], [*answer]]
            for path, answer in zip(paths, answers, strict=True)
        ]

    def keep(self, clips: Tensor) -> None:
        """Go on with these clips only."""
        self._cache.batch_select_indices(clips)
        self._visible, self._states = self._visible[clips], self._states[clips]
