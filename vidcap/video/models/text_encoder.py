"""The text half of a SigLIP model, which puts words in the space of its frames."""

import json
from collections.abc import Sequence

import torch
from tokenizers import Tokenizer
from torch import Tensor
from torch.nn import functional

from vidcap.errors import ModelError
from vidcap.runtime.hub import fetch
from vidcap.runtime.model_names import ALIASES
from vidcap.video.models.int8 import int8_is_fast, quantize_linear_layers


class TextEncoder:
    """Texts into unit vectors, whose dot product with a frame's says how well they fit it."""

    def __init__(self, name: str, device: torch.device, revision: str | None = None) -> None:
        from transformers import SiglipTextModel

        snapshot = fetch(ALIASES.get(name, name), revision)
        if not (snapshot.path / "tokenizer.json").is_file():
            raise ModelError(f"{name} has no text encoder. Give a whole SigLIP model.")
        model = snapshot.model(SiglipTextModel)
        with snapshot.loading():
            self._tokenizer = Tokenizer.from_file(str(snapshot.path / "tokenizer.json"))
            pad = json.loads((snapshot.path / "tokenizer_config.json").read_bytes())["pad_token"]
        # The model reads its answer off the last padding token, so the padding cannot be cut.
        length = model.config.max_position_embeddings
        self._tokenizer.enable_truncation(length)
        pad = pad["content"] if isinstance(pad, dict) else pad  # SigLIP 1's is "</s>", not "<pad>"
        self._tokenizer.enable_padding(length=length, pad_id=self._tokenizer.token_to_id(pad))
        self._model = model.to(device)
        self._device = device
        if int8_is_fast(device):
            quantize_linear_layers(self._model.encoder)

    @torch.no_grad()
    def embed(self, texts: Sequence[str]) -> Tensor:
        """(len(texts), D) in float32, on the CPU. On a CPU, no text depends on the others."""
        encoded = self._tokenizer.encode_batch([text.lower() for text in texts])
        if not encoded:
            return torch.empty(0, self._model.config.projection_size)
        tokens = torch.tensor([text.ids for text in encoded], device=self._device)
        batches = tokens.split(1 if self._device.type == "cpu" else 256)
        vectors = torch.cat([self._model(batch).pooler_output for batch in batches])
        return functional.normalize(vectors).cpu()
