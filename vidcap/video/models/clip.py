"""CLIP and its kind, through open_clip."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import open_clip
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor

from vidcap.errors import UsageError, suggest
from vidcap.runtime.hub import OPEN_CLIP_WEIGHTS, fetch, local_snapshot
from vidcap.runtime.model_names import OPEN_CLIP
from vidcap.video.models.encoder import FrameEncoder


class ClipEncoder(FrameEncoder):
    def load(self, revision: str | None) -> None:
        self.architecture, options, self.revision = _locate(self.name, revision)
        # Unlike create_model, this fails where there are no weights instead of making random ones.
        model, self.transform = open_clip.create_model_from_pretrained(self.architecture, **options)
        self.model = model.eval().requires_grad_(False).to(self.device)
        self.freeze(model.visual)
        quick_gelu = any(type(layer).__name__ == "QuickGELU" for layer in model.visual.modules())
        self.preprocessing = {
            **open_clip.get_model_preprocess_cfg(model),
            "activation": "quick_gelu" if quick_gelu else "gelu",
        }

    def prepare(self, image: NDArray[np.uint8]) -> Tensor:
        return self.transform(Image.fromarray(image))

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor | None]:
        visual = self.model.visual
        if getattr(visual, "attn_pool", True) is not None:  # no projection that suits patches
            return visual(pixels), None
        output = visual.forward_intermediates(pixels, indices=1, normalize_intermediates=True)
        patches = torch.einsum("bchw,cd->bdhw", output["image_intermediates"][0], visual.proj)
        return output["image_features"], patches

    @torch.no_grad()
    def embed_words(self, words: Sequence[str]) -> NDArray[np.float32]:
        tokens = open_clip.get_tokenizer(self.architecture)(list(words)).to(self.device)
        return torch.cat([self.model.encode_text(part) for part in tokens.split(64)]).cpu().numpy()


def _locate(name: str, revision: str | None) -> tuple[str, dict[str, Any], str]:
    """The model name and options that open_clip needs to load local files, and their revision."""
    spec = name.removeprefix(OPEN_CLIP)
    if spec == name or spec.startswith("hf-hub:"):
        found = fetch(spec.removeprefix("hf-hub:"), revision, weights=OPEN_CLIP_WEIGHTS)
        return f"local-dir:{found.path}", {}, found.revision

    architecture, _, tag = spec.partition("/")
    if architecture not in open_clip.list_models():
        hint = suggest(architecture, open_clip.list_models())
        raise UsageError(f"open_clip has no architecture '{architecture}'. {hint}")
    if Path(tag).is_file():
        return architecture, {"pretrained": tag}, local_snapshot(Path(tag), revision).revision

    published = open_clip.get_pretrained_cfg(architecture, tag)
    if not published.get("hf_hub"):
        hint = suggest(tag, open_clip.list_pretrained_tags_by_model(architecture))
        raise UsageError(f"'{tag}' is neither a file nor weights of {architecture}. {hint}")
    repository, _, file = published["hf_hub"].rpartition("/")
    weights = [file] if file else OPEN_CLIP_WEIGHTS
    found = fetch(repository, revision, weights=weights)
    # Given a file, open_clip forgets the tag's activation and preprocessing, so pass them on.
    options = {
        "pretrained": next(str(found.path / w) for w in weights if (found.path / w).exists()),
        "force_quick_gelu": published.get("quick_gelu", False),
    } | {
        f"image_{key}": published.get(key)
        for key in ("mean", "std", "interpolation", "resize_mode")
    }
    return architecture, options, found.revision
