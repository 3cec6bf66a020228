"""The JSON that each command prints for a release's stored files."""

import json
import shutil
import tempfile
from contextlib import chdir
from pathlib import Path
from unittest.mock import patch

from huggingface_hub import constants
from typer.testing import CliRunner

from vidcap.cli.app import app
from vidcap.runtime.terminal import log

CLIPS = "clips/test-red-fades-0.mp4 clips/test-blue-brightens-0.mp4"
VIDEO_RUNS = ("baseline", "mams", "mopvc", "finetune")
SCORING = "--no-meteor --cache cache --device cpu"
CALLS = [
    *(f"caption {CLIPS} --model runs/{run} --device cpu" for run in VIDEO_RUNS),
    f"caption {CLIPS} --model runs/mopvc --beam 3 --timeline --device cpu",
    "caption data.toml --model runs/baseline --device cpu",
    "align motion.npy --model runs/sync --device cpu",
    *(f"evaluate runs/{run} {SCORING}" for run in VIDEO_RUNS),
    f"evaluate runs/mams --against runs/finetune {SCORING}",
    "check --cache cache",
    "info runs/mams",
    "info runs/sync",
    "info cache/tiny/vidcap-tests-encoder_t4_g2",
    "info cache/tiny/vidcap-tests-encoder_t4_g2/pool.safetensors",
    *(f"caption {CLIPS} --model runs/{run} --device cpu" for run in ("nearest", "matched")),
    f"caption {CLIPS} --model runs/mams-finetune --camera --device cpu",
    "align motion.npy --model runs/actions --device cpu",
    "align motion.npy --model runs/actions --text runs --device cpu",
    f"evaluate runs/folds {SCORING}",
    f"evaluate runs/baseline runs/mopvc runs/nearest {SCORING}",
    "info runs/actions",
    "export reviewed.jsonl",
    "export split/captions.jsonl",
    f"evaluate runs/baseline --cost {SCORING}",
    "search red clips --encoder vidcap-tests/siglip --top 1 --cache cache --device cpu",
]


def answers(stored, calls=CALLS):
    with tempfile.TemporaryDirectory() as temporary:
        copy = shutil.copytree(stored, Path(temporary).resolve() / "stored")
        with (
            chdir(copy),
            patch.multiple(constants, HF_HUB_CACHE=str(copy / "hub"), HF_HUB_OFFLINE=True),
            patch.multiple(log, handlers=[], propagate=log.propagate, level=log.level),
        ):
            printed = {call: _print(call).replace(f"{copy}/", "") for call in calls}
    return {call: json.loads(text) for call, text in printed.items()}


def kind_of(value):
    """The JSON with each value replaced by its type, and each list cut to its first item."""
    if isinstance(value, dict):
        return {key: kind_of(item) for key, item in value.items()}
    if isinstance(value, list):
        return [kind_of(item) for item in value[:1]]
    return {str: "text", bool: "flag", type(None): "null"}.get(type(value), "number")


def _print(call):
    result = CliRunner().invoke(app, [*call.split(), "--format", "json"])
    assert result.stdout, f"{call}: {result.stderr}"
    return result.stdout
