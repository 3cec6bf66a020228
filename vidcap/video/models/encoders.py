"""Frame encoders by name. Nothing heavy is imported until one is loaded."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vidcap.errors import ModelError, UsageError, VidcapError, first_line
from vidcap.runtime.model_names import OPEN_CLIP, full_name, is_open_clip

if TYPE_CHECKING:
    import torch

    from vidcap.video.models.encoder import FrameEncoder


def load_encoder(
    name: str,
    device: "torch.device",
    revision: str | None = None,
    precision: str | None = None,
    preprocessing: dict[str, Any] | None = None,
) -> "FrameEncoder":
    """The last three arguments are those of earlier features, which new ones have to match."""
    name = full_name(name)
    trained_pooling = not preprocessing or "pooling" in preprocessing
    try:
        return _encoder_class(name)(name, device, revision, precision, trained_pooling)
    except VidcapError:
        raise
    except Exception as error:  # each library reports damaged or foreign files in its own way
        raise ModelError(f"Cannot load the encoder {name}: {first_line(error)}") from error


def _encoder_class(name: str) -> type:
    if is_open_clip(name):
        from vidcap.video.models.clip import ClipEncoder

        return ClipEncoder
    if Path(name).is_file():
        raise UsageError(f"{name}: give its architecture too, as {OPEN_CLIP}ARCHITECTURE/FILE.")

    config = Path(name) / "config.json"
    kind = json.loads(config.read_bytes()).get("model_type", "") if config.exists() else name
    if "smolvlm" in kind.lower() or kind == "idefics3":
        from vidcap.video.models.smolvlm import SmolVlmEncoder

        return SmolVlmEncoder
    from vidcap.video.models.vision import TransformersEncoder

    return TransformersEncoder
