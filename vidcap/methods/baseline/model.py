"""The encoder-decoder captioner: pre-LN Transformers over frame tokens and over words."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from vidcap.methods.common.captioner import Captioner, Clips, Dimensions
from vidcap.methods.common.layers import Attention, KeysValues, KVCache, ModuleList, feed_forward


class VisualMemory(NamedTuple):
    """What the words attend to."""

    layers: list[KeysValues]
    gates: Tensor | None  # (B, 1, 1, N)


def attention_gates(clips: Clips) -> Tensor | None:
    return None if clips.gates is None else clips.gates[:, None, None]


class VisualEmbedding(nn.Module):
    """Says which frame and which slot each token is from, and flattens to (B, N, d)."""

    def __init__(self, size: Dimensions) -> None:
        super().__init__()
        self.frame = nn.Embedding(size.frames, size.width)
        self.slot = nn.Parameter(torch.empty(size.slots, size.width))
        self.norm = nn.Sequential(nn.LayerNorm(size.width), nn.Dropout(size.dropout))
        # Small, so that at first they do not drown what the frame shows.
        for table in (self.frame.weight, self.slot):
            nn.init.normal_(table, std=0.2)

    def forward(self, clips: Clips) -> Tensor:
        x = clips.tokens + self.frame(clips.frames)[:, :, None] + self.slot
        return self.norm(x).flatten(1, 2)


class WordEmbedding(nn.Module):
    def __init__(self, size: Dimensions) -> None:
        super().__init__()
        self.word = nn.Embedding(size.vocabulary, size.width)
        self.position = nn.Parameter(torch.empty(size.max_words + 1, size.width))
        self.norm = nn.Sequential(nn.LayerNorm(size.width), nn.Dropout(size.dropout))
        # Small before the norm, so that the optimiser's small steps can move them.
        for table in (self.word.weight, self.position):
            nn.init.normal_(table, std=0.02)

    def forward(self, words: Tensor, past: KVCache | None) -> Tensor:
        positions = past.position(self.position) if past else self.position[: words.shape[-1]]
        return self.norm(self.word(words) + positions)


class EncoderLayer(nn.Module):
    def __init__(self, size: Dimensions) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(size.width)
        self.attention = Attention(size.width, size.heads)
        self.feed_forward = feed_forward(size.width, size.hidden)
        self.dropout = nn.Dropout(size.dropout)

    def project_kv(self, x: Tensor) -> KeysValues:
        return self.attention.project_kv(self.norm(x))

    def forward(self, x: Tensor, memory: KeysValues, mask: Tensor | None) -> Tensor:
        x = x + self.dropout(self.attention(self.norm(x), memory, mask))
        return x + self.dropout(self.feed_forward(x))


class DecoderLayer(nn.Module):
    def __init__(self, size: Dimensions) -> None:
        super().__init__()
        self.self_norm = nn.LayerNorm(size.width)
        self.self_attention = Attention(size.width, size.heads)
        self.cross_norm = nn.LayerNorm(size.width)
        self.cross_attention = Attention(size.width, size.heads)
        self.feed_forward = feed_forward(size.width, size.hidden)
        self.dropout = nn.Dropout(size.dropout)

    def forward(
        self,
        u: Tensor,
        memory: KeysValues,
        past: KVCache | None,
        between: Callable[[Tensor], Tensor] | None,
        gates: Tensor | None = None,
    ) -> Tensor:
        normed = self.self_norm(u)
        u = u + self.dropout(self.self_attention.causal_attend(normed, normed, past))
        if between:
            u = between(u)
        u = u + self.dropout(self.cross_attention.cross_attend(self.cross_norm(u), memory, gates))
        return u + self.dropout(self.feed_forward(u))


class EncoderDecoder(Captioner):
    decoder_parts: tuple[str, ...] = ("words", "decoder", "decoder_norm", "head")

    def __init__(self, size: Dimensions) -> None:
        super().__init__(size)
        self.visual = VisualEmbedding(size)
        self.encoder = ModuleList[EncoderLayer](
            EncoderLayer(size) for _ in range(size.encoder_layers)
        )
        self.encoder_norm = nn.LayerNorm(size.width)
        self.words = WordEmbedding(size)
        self.decoder = ModuleList[DecoderLayer](
            DecoderLayer(size) for _ in range(size.decoder_layers)
        )
        self.decoder_norm = nn.LayerNorm(size.width)

    def encode(self, clips: Clips) -> Any:
        x = self.visual(clips)
        mask = None if clips.mask is None else clips.mask[:, None]
        for layer in self.encoder:
            x = layer(x, layer.project_kv(x), mask)
        x = self.encoder_norm(x)
        layers = [layer.cross_attention.project_kv(x) for layer in self.decoder]
        return VisualMemory(layers, attention_gates(clips))

    def decode(self, memory: Any, words: Tensor, past: KVCache | None = None) -> Tensor:
        return self.run_decoder(memory, self.words(words, past), past)

    def run_decoder(
        self,
        memory: VisualMemory,
        u: Tensor,
        past: KVCache | None,
        between: Callable[[int, Tensor], Tensor] | None = None,
    ) -> Tensor:
        """`between(layer, u)` is an extra sub-layer after each self-attention."""
        for index, layer in enumerate(self.decoder):
            extra = partial(between, index) if between else None
            u = layer(u, memory.layers[index], past, extra, memory.gates)
        return self.decoder_norm(u)
