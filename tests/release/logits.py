"""What the models of a release's stored runs compute for one input, whatever words come of it."""

from unittest.mock import patch

import torch
from huggingface_hub import constants
from safetensors.torch import load_file
from torch.nn.modules.module import register_module_forward_hook

import vidcap

# How the name of each model's last linear layer ends.
HEADS = {
    "baseline": "body.head.weight",
    "mams": "body.captioners.0.head.weight",
    "mopvc": "body.head.weight",
    "sync": "transformer.word_feeds.0.layers.2.weight",
    "actions": ".actions.weight",
}


def logits(stored, name):
    """That layer's mean output: for a video at four greedy steps, and for a motion at the first."""
    run, seen = stored / "runs" / name, []
    weights = load_file(run / "weights.safetensors")
    (head,) = (weight for key, weight in weights.items() if key.endswith(HEADS[name]))

    def record(layer, _, output):
        if isinstance(layer, torch.nn.Linear) and torch.equal(layer.weight, head):
            seen.append(output.flatten(0, -2).mean(0).tolist())

    with (
        patch.multiple(constants, HF_HUB_CACHE=str(stored / "hub"), HF_HUB_OFFLINE=True),
        patch("torch.cpu._is_avx512_bf16_supported", return_value=False),
        register_module_forward_hook(record),
    ):
        if name in ("sync", "actions"):
            vidcap.align(stored / "motion.npy", model=run, device="cpu")
            return seen[0]
        vidcap.caption(stored / "clips" / "test-red-fades-0.mp4", model=run, beam=1, device="cpu")
    return [value for step in seen[:4] for value in step]
