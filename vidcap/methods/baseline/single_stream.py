"""One Transformer over visual tokens and words together, in SwinBERT's manner.

Visual tokens attend to each other; a word attends to them and to the words before it. The visual
half therefore never depends on the caption, and is computed once for all of a clip's captions.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from vidcap.methods.baseline.model import (
    EncoderLayer,
    VisualEmbedding,
    VisualMemory,
    WordEmbedding,
    attention_gates,
)
from vidcap.methods.common.captioner import Captioner, Clips, Dimensions
from vidcap.methods.common.layers import KeysValues, KVCache, ModuleList, causal_mask, concatenate


class SingleStream(Captioner):
    decoder_parts = ("words", "norm", "head")

    def __init__(self, size: Dimensions) -> None:
        super().__init__(size)
        self.visual = VisualEmbedding(size)
        self.words = WordEmbedding(size)
        depth = size.encoder_layers + size.decoder_layers
        self.layers = ModuleList[EncoderLayer](EncoderLayer(size) for _ in range(depth))
        self.norm = nn.LayerNorm(size.width)

    def encode(self, clips: Clips) -> VisualMemory:
        x = self.visual(clips)
        mask = None if clips.mask is None else clips.mask[:, None]
        memory = []
        for layer in self.layers:
            memory.append(layer.project_kv(x))
            if layer is not self.layers[-1]:  # nothing reads the last layer's visual output
                x = layer(x, memory[-1], mask)
        return VisualMemory(memory, attention_gates(clips))

    def decode(self, memory: VisualMemory, words: Tensor, past: KVCache | None = None) -> Tensor:
        clips, captions, length = words.shape
        visible = past.visible(words.device) if past else causal_mask(length, words.device)
        # A clip's captions lie end to end behind its visual tokens, each blind to the others.
        among_words = torch.block_diag(*[visible] * captions)
        mask = F.pad(among_words, (memory.layers[0].keys.shape[2], 0), value=1)
        if memory.gates is not None:
            mask = mask * F.pad(memory.gates, (0, among_words.shape[1]), value=1)

        u = self.words(words, past)
        for layer, visual in zip(self.layers, memory.layers, strict=True):
            own = layer.project_kv(u.flatten(0, 1))  # (B·C, H, L, d / H)
            own = past.extend(layer, own) if past else own
            joined = (part.unflatten(0, (clips, -1)).transpose(1, 2).flatten(2, 3) for part in own)
            u = layer(u.flatten(1, 2), concatenate(visual, KeysValues(*joined)), mask).view(u.shape)
        return self.norm(u)
