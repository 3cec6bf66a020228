"""Data sets and encoders so small that a whole job takes a second."""

import json
from itertools import product
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from safetensors.numpy import load_file

from vidcap.demo.film import write_film

EXAMPLES = Path(__file__).parents[1] / "examples"
COLOURS = {"red": (220, 30, 30), "green": (30, 190, 50), "blue": (30, 60, 230)}
VERBS = ("brightens", "fades")
SPLITS = {"train": 3, "validate": 1, "test": 1}  # clips of each colour and verb

_VIDEO = {"width": 16, "heads": 2, "hidden": 32, "batch_size": 6, "max_words": 8}
_SYNTAX = {"branch_width": 8, "branch_heads": 2}
SETTINGS = {
    "baseline": _VIDEO,
    "mams": _VIDEO,
    "mopvc": _VIDEO | _SYNTAX,
    "actions": {"width": 16, "batch_size": 8},
    "sync": {"width": 16, "tagger_layers": 2, "batch_size": 8},
    "finetune": {"rank": 2, "batch_size": 6, "max_tokens": 12},
    "nearest": {},
}
SETTINGS["mams-finetune"] = SETTINGS["finetune"]
LEARNS = {"epochs": 30, "learning_rate": 1e-2, "feature_dropout": 0.0, "dropout": 0.0}


def flags(settings):
    return [word for key, value in settings.items() for word in ("--set", f"{key}={value}")]


def weights(run):
    return load_file(run / "weights.safetensors")


def assert_same_weights(run, other):
    ours, theirs = weights(run), weights(other)
    assert ours.keys() == theirs.keys()
    for name in ours:
        np.testing.assert_array_equal(ours[name], theirs[name], name)


def save_encoder(folder, seed=0):
    """A ViT with random weights, which still tells colours and brightness apart."""
    from transformers import ViTConfig, ViTImageProcessor, ViTModel

    torch.manual_seed(seed)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}
    config = ViTConfig(
        image_size=16, patch_size=4, num_hidden_layers=1, initializer_range=0.3, **sizes
    )
    ViTModel(config).save_pretrained(folder)
    ViTImageProcessor(size={"height": 16, "width": 16}).save_pretrained(folder)
    return folder


def write_clip(path, colour="red", verb="fades", seed=0):
    random = np.random.default_rng(seed)
    levels = np.linspace(0.3, 1, 8)[:: 1 if verb == "brightens" else -1]
    noise = random.uniform(0, 20, (32, 32, 3))
    frames = [(level * np.array(COLOURS[colour]) + noise).astype(np.uint8) for level in levels]
    write_film(path, [Image.fromarray(frame) for frame in frames], 4)
    return path


def write_videos(folder, encoder):
    """A data set whose captions can be told from the pictures. Returns its data.toml."""
    for number, (name, colour, verb) in enumerate(_write_captions(folder)):
        write_clip(folder / "clips" / f"{name}.mp4", colour, verb, number)
    return _write_entry(folder, f"videos = 'clips'\nencoder = '{encoder}'\nframes = 4\n")


def write_features(folder):
    """The same data set as another tool's features, (4, 2, 8) a clip."""
    random = np.random.default_rng(0)
    (folder / "features").mkdir(parents=True)
    for name, colour, verb in _write_captions(folder):
        features = random.normal(0, 0.1, (4, 2, 8)).astype(np.float32)
        features[..., [*COLOURS].index(colour)] += 1
        features[..., 4 + VERBS.index(verb)] += 1
        np.save(folder / "features" / f"{name}.npy", features)
    return _write_entry(folder, "features = 'features'\n")


def write_motions(folder):
    from vidcap.demo.motion import generate

    generate(folder, {"train": 24, "validate": 4, "test": 4})
    return _write_entry(folder, "motions = 'clips'\ntimings = 'timings.json'\nfps = 20\n")


def _write_captions(folder):
    clips, entries = [], []
    for split, copies in SPLITS.items():
        for colour, verb, copy in product(COLOURS, VERBS, range(copies)):
            name = f"{split}-{colour}-{verb}-{copy}"
            captions = [f"a {colour} screen {verb}", f"a {colour} screen {verb} slowly"]
            entries.append({"id": name, "split": split, "captions": captions})
            clips.append((name, colour, verb))
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "captions.json").write_text(json.dumps(entries))
    return clips


def _write_entry(folder, keys):
    (folder / "data.toml").write_text(f"[datasets.tiny]\ncaptions = 'captions.json'\n{keys}")
    return folder / "data.toml"
