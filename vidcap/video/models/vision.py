"""Vision models of the transformers library: SigLIP, DINOv2, ViT and their kind."""

import json
from functools import lru_cache
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor, nn

from vidcap.errors import ModelError, first_line
from vidcap.runtime.hub import fetch
from vidcap.runtime.model_names import ALIASES
from vidcap.runtime.terminal import log
from vidcap.video.models.encoder import FrameEncoder, as_grid
from vidcap.video.models.int8 import int8_is_fast, quantize_linear_layers, smooth

_TESTED = {"siglip", "clip", "dinov2", "vit"}
_SMOOTHED_LAYERS = 8  # rounding in the later ones hardly shows in the embedding
_NAFLEX = "a NaFlex model, whose grid of patches changes with each picture. Use `siglip2`"
_REFUSED = {
    "siglip2": _NAFLEX,  # the SigLIP 2 models of fixed size have the type "siglip"
    "siglip2_vision_model": _NAFLEX,
    "vit_mae": "a ViT-MAE model, which hides and shuffles patches at random. Use `dinov2-small`",
}


class TransformersEncoder(FrameEncoder):
    """The pooled token is the model's trained embedding, or else its class token or mean patch."""

    def load(self, revision: str | None) -> None:
        snapshot = fetch(self.name, revision)
        kind = json.loads((snapshot.path / "config.json").read_bytes()).get("model_type", "")
        if kind in _REFUSED:
            raise ModelError(f"{self.name} is {_REFUSED[kind]} or another encoder.")
        from transformers import AutoImageProcessor, AutoModel, SiglipVisionModel

        self.processor = snapshot.part(AutoImageProcessor)
        model = snapshot.model(SiglipVisionModel if kind == "siglip" else AutoModel)
        if self.precision == "bfloat16":  # a CPU's fused attention gains nothing from it
            model.set_attn_implementation("eager")
        self.model = self.freeze(getattr(model, "vision_model", model))
        if self.precision == "int8":
            _quantize_siglip(self.model)
        if kind == "dinov2":
            _resize_positions_once(self.model.embeddings)
        self.revision = snapshot.revision
        self.preprocessing = json.loads(self.processor.to_json_string())
        self._has_class_token = any(
            key.endswith(("cls_token", "class_embedding")) for key in self.model.state_dict()
        )
        self._projection = self.freeze(getattr(model, "visual_projection", nn.Identity()))
        has_pooling = _has_trained_pooling(self.model, kind)
        if has_pooling and self.trained_pooling:
            self.preprocessing["pooling"] = "trained"
        elif has_pooling:
            log.info(
                "The cache or run is from vidcap 0.1.0, so it keeps that release's pooling. "
                "A new cache gets the better embedding that %s was trained to give.",
                self.name,
            )
        if kind not in _TESTED:
            self._require_steady_features(kind)

    def _require_steady_features(self, kind: str) -> None:
        """Try the model twice on one picture, before any video is read."""
        picture = np.random.default_rng(0).integers(256, size=(64, 64, 3), dtype=np.uint8)
        refusal = f"{self.name} is a '{kind}' model, which"
        try:
            pixels = self.prepare(picture)[None].to(self.device)
            first, second = self._tokens(pixels, grid=1), self._tokens(pixels, grid=1)
        except (TypeError, ValueError, KeyError, AttributeError, RuntimeError) as error:
            cause = first_line(error)
            raise ModelError(f"{refusal} cannot encode a single frame: {cause}") from error
        if not torch.allclose(first, second, rtol=0.01, atol=0.01, equal_nan=True):
            raise ModelError(f"{refusal} gives a frame different features each time.")

    def precisions(self) -> tuple[str, ...]:
        *halves, full = super().precisions()
        # Eight bits hold for this model. Some of DINOv2's frames fall below a cosine of 0.99.
        if self.name == ALIASES["siglip2"] and int8_is_fast(self.device):
            return (*halves, "int8", full)
        return (*halves, full)

    def prepare(self, image: NDArray[np.uint8]) -> Tensor:
        inputs = self.processor([image], return_tensors="pt", input_data_format="channels_last")
        return inputs["pixel_values"][0]

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        output = self.model(pixel_values=pixels)
        hidden = output.last_hidden_state
        is_trained = "pooling" in self.preprocessing
        if is_trained and isinstance(self._projection, nn.Linear):  # as CLIP treats its class token
            hidden = self._projection(self.model.post_layernorm(hidden))
        patches = hidden if hidden.ndim == 4 else as_grid(hidden)  # a convolutional net gives a map
        if is_trained:
            return self._projection(output.pooler_output.flatten(1)), patches
        return hidden[:, 0] if self._has_class_token else patches.mean((2, 3)), patches


def _has_trained_pooling(model: nn.Module, kind: str) -> bool:
    """Whether `pooler_output` passes through learned layers that the hidden states do not."""
    names = ["head", "pooler", "post_layernorm" if "clip" in kind else ""]
    names.append("layernorm" if kind.startswith("convnext") else "")
    # Biases start at zero, and stay there in a pooler that was saved but never trained.
    return any(
        key.partition(".")[0] in names and key.endswith("bias") and bool(weight.any())
        for key, weight in model.named_parameters()
    )


def _quantize_siglip(model: Any) -> None:
    """The first feed-forward stays in float32: its outliers cause most of the error of 8 bits."""
    layers = model.encoder.layers
    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # sums differ with the threads, and rounding would magnify that
    try:
        _smooth_siglip(model)
    finally:
        torch.set_num_threads(threads)
    quantize_linear_layers(layers[0].self_attn)
    quantize_linear_layers(layers[1:])
    for layer in layers:
        layer.mlp.activation_fn = nn.GELU()  # faster than its tanh form, and within 0.001 of it


def _smooth_siglip(model: Any) -> None:
    # The same channels stand out in any picture, so clouds of colour are enough to find them.
    random, size = torch.Generator().manual_seed(0), model.config.image_size
    clouds = [torch.randn(1, 3, side, side, generator=random) for side in (2, 4, 8, 16, 56)]
    picture = torch.cat([F.interpolate(cloud, size, mode="bilinear") for cloud in clouds]).sum(0)
    tokens = model.embeddings((0.3 * picture[None]).clamp(-1, 1))
    for layer in model.encoder.layers[:_SMOOTHED_LAYERS]:
        attention, mlp = layer.self_attn, layer.mlp
        normed = layer.layer_norm1(tokens)
        tokens = tokens + attention(normed)[0]
        smooth(layer.layer_norm1, [attention.q_proj, attention.k_proj, attention.v_proj], normed[0])
        normed = layer.layer_norm2(tokens)
        tokens = tokens + mlp(normed)
        smooth(layer.layer_norm2, [mlp.fc1], normed[0])


def _resize_positions_once(embeddings: Any) -> None:
    """DINOv2 interpolates its position table on every call, though only the size decides it."""
    interpolate = embeddings.interpolate_pos_encoding

    @lru_cache
    def positions(shape: torch.Size, height: int, width: int) -> Tensor:
        return interpolate(torch.empty(1, *shape), height, width)

    embeddings.interpolate_pos_encoding = lambda tokens, height, width: positions(
        tokens.shape[1:], height, width
    )
