"""What models are called: aliases, hub ids, folders and open_clip's names."""

import json
from pathlib import Path

from vidcap.errors import UsageError, suggest

OPEN_CLIP = "open_clip:"  # followed by ARCHITECTURE/TAG, ARCHITECTURE/FILE or hf-hub:ID
ALIASES = {
    "clip-vit-b32": f"{OPEN_CLIP}ViT-B-32-quickgelu/openai",
    "dinov2-small": "facebook/dinov2-small",
    "siglip2": "google/siglip2-base-patch16-224",
    "vit-b16": "google/vit-base-patch16-224",
    "smolvlm": "HuggingFaceTB/SmolVLM2-256M-Video-Instruct",
    "smolvlm-500m": "HuggingFaceTB/SmolVLM2-500M-Video-Instruct",
    **{f"qwen3-vl-{size}b": f"Qwen/Qwen3-VL-{size}B-Instruct" for size in (2, 4, 8)},
}
ENTAILMENT = "cross-encoder/nli-MiniLM2-L6-H768"
WHISPER = "openai/whisper-base"
# The commits that vidcap was measured with. Other models are taken at their main branch.
REVISIONS = {
    ALIASES["dinov2-small"]: "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    ALIASES["siglip2"]: "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
    ALIASES["vit-b16"]: "3f49326eb077187dfe1c2a2bb15fbd74e6ab91e3",
    ALIASES["smolvlm"]: "9cda5c165b28c68a52e9bb542d2b89f0f6963709",
    ALIASES["smolvlm-500m"]: "4cde9d208e19519c36917aa170fffc7e381aa0ad",
    ENTAILMENT: "b95119ce93d3e065de6214e38cd4a97b0f2f2c6d",
    WHISPER: "e37978b90ca9030d5170a5c07aadb050351a65bb",
    "timm/vit_base_patch32_clip_224.openai": "a6f597a30f7b82c51704746581f9a4e41421e878",
    "FacebookAI/roberta-large": "722cf37b1afa9454edce342e7895e588b6ff1d59",
}


def full_name(name: str, root: Path = Path()) -> str:
    """One spelling for each encoder: aliases expanded, and paths below `root` made absolute."""
    if name in ALIASES:
        return ALIASES[name]
    if name.startswith(OPEN_CLIP):
        architecture, _, weights = name.partition("/")
        file = root / weights
        return f"{architecture}/{file.resolve()}" if weights and file.is_file() else name
    path = root / Path(name).expanduser()
    if path.exists():
        return str(path.resolve())
    if "/" not in name:
        raise UsageError(
            f"Unknown encoder '{name}'. {suggest(name, ALIASES)} "
            f"A hub id, a folder or {OPEN_CLIP}ARCHITECTURE/TAG works too."
        )
    return name


def local_weights(name: str) -> Path | None:
    """The file or folder that a full name points at, unless it is a hub model."""
    path = Path(name.partition("/")[2] if name.startswith(OPEN_CLIP) else name)
    return path if path.is_absolute() and path.exists() else None


def is_open_clip(name: str) -> bool:
    return name.startswith(OPEN_CLIP) or (Path(name) / "open_clip_config.json").exists()


def is_siglip(name: str) -> bool:
    """Whether it is a whole SigLIP model, with its text tower."""
    config = Path(name) / "config.json"
    if config.exists():
        return json.loads(config.read_bytes()).get("model_type") == "siglip"
    return name.startswith("google/siglip")
