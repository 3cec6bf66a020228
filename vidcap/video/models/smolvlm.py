"""SmolVLM's checkpoints, and their vision half as a frame encoder."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from tokenizers import Tokenizer
from torch import Tensor, nn

from vidcap.errors import ModelError
from vidcap.runtime.hub import fetch
from vidcap.video.models.encoder import FrameEncoder, as_grid
from vidcap.video.models.int8 import int8_is_fast, quantize_linear_layers

_MODEL_TYPES = {"smolvlm", "idefics3"}  # the first SmolVLMs are stored as their forerunner
_LLAMA_3_VOCABULARY = 128_000


@dataclass(frozen=True)
class Checkpoint:
    model: Any  # frozen, on the CPU. Float32 weights are mapped, so an unused half costs nothing.
    tokenizer: Tokenizer
    image_settings: dict[str, Any]
    revision: str

    @property
    def grid(self) -> int:
        """A frame becomes grid² tokens."""
        vision = self.model.config.vision_config
        return vision.image_size // vision.patch_size // self.model.config.scale_factor


def is_smolvlm(name: str) -> bool:
    """Whether a model has SmolVLM's layout and chat format. Downloads it if need be."""
    try:
        config = json.loads((fetch(name).path / "config.json").read_bytes())
    except (OSError, ValueError) as error:
        raise ModelError(f"{name}: has no readable config.json. Give a model, or a run.") from error
    # Idefics3 itself shares the type, but has Llama 3's vocabulary and chat format.
    is_small = config.get("text_config", {}).get("vocab_size", 0) < _LLAMA_3_VOCABULARY
    return config.get("model_type") in _MODEL_TYPES and is_small


def load_checkpoint(name: str, revision: str | None = None) -> Checkpoint:
    from transformers import AutoConfig, AutoModelForImageTextToText

    snapshot = fetch(name, revision)
    if (kind := snapshot.part(AutoConfig).model_type) not in _MODEL_TYPES:
        raise ModelError(f"{name} is a '{kind}' model. Give a SmolVLM model, or a run.")
    model = snapshot.model(AutoModelForImageTextToText)
    with snapshot.loading():
        tokenizer = Tokenizer.from_str((snapshot.path / "tokenizer.json").read_text("utf-8"))
        image_settings = json.loads((snapshot.path / "preprocessor_config.json").read_bytes())
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return Checkpoint(model, tokenizer, image_settings, snapshot.revision)


class SmolVlmEncoder(FrameEncoder):
    """The vision tower and connector. At the checkpoint's own grid, no token is pooled."""

    gpu_batch_size = 16
    frames_per_thread = 2  # each takes seconds, and a kill loses the batch
    square_pixels = False  # every frame is squashed to a square anyway

    def load(self, revision: str | None) -> None:
        self.checkpoint = load_checkpoint(self.name, revision)
        self.revision = self.checkpoint.revision
        model, settings = self.checkpoint.model.model, self.checkpoint.image_settings
        self.tower = model.vision_model.to(self.device)
        self.connector = model.connector.to(self.device)
        if self.precision == "int8":
            quantize_linear_layers(self.tower)
        elif self.precision == "bfloat16":
            _attend_by_head(self.freeze(self.tower))
        self.preprocessing = {
            "size": self.tower.config.image_size,
            "resample": settings["resample"],
            "mean": settings["image_mean"],
            "std": settings["image_std"],
        }

    def precisions(self) -> tuple[str, ...]:
        *halves, full = super().precisions()
        return (*halves, "int8", full) if int8_is_fast(self.device) else (*halves, full)

    def prepare(self, image: NDArray[np.uint8]) -> Tensor:
        size, resample = self.preprocessing["size"], self.preprocessing["resample"]
        square = torch.from_numpy(np.array(Image.fromarray(image).resize((size, size), resample)))
        mean, std = (torch.tensor(self.preprocessing[key]) for key in ("mean", "std"))
        return (square / (255 * std) - mean / std).permute(2, 0, 1)

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        tokens = self.connector(self.tower(pixels).last_hidden_state)
        return tokens.mean(1), as_grid(tokens)


def _attend_by_head(tower: Any) -> None:
    from transformers import AttentionInterface

    AttentionInterface.register("vidcap_by_head", _attention_by_head)
    tower.config._attn_implementation = "vidcap_by_head"


def _attention_by_head(
    module: nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    bias: Tensor | None,
    **options: Any,
) -> tuple[Tensor, None]:
    """Twice as fast on an AMD CPU as the fused kernel, which does not multiply in bfloat16."""
    heads = (part.flatten(0, 1).contiguous() for part in (query * options["scaling"], key, value))
    row = 0 if bias is None else bias[0, 0].to(query.dtype)  # token merging weighs the keys
    mixed = torch.stack([(q @ k.T + row).softmax(-1) @ v for q, k, v in zip(*heads, strict=True)])
    return mixed.view(query.shape).transpose(1, 2), None
