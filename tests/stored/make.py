"""Store one of each thing that this version writes: python -m tests.stored.make FOLDER

Run it when a release brings a new format version, into a new folder here. Old folders never change.
"""

import json
import shutil
import sys
from contextlib import chdir, suppress
from pathlib import Path
from unittest.mock import patch

import numpy as np
from huggingface_hub import constants
from typer.testing import CliRunner

import vidcap
from tests.tiny import COLOURS, LEARNS, SETTINGS, save_encoder, write_motions, write_videos
from tests.tiny_vlm import save_tiny_smolvlm
from tests.video.models.test_encoders import save_two_towers
from vidcap.cli.app import app
from vidcap.features.cache import FeatureCache
from vidcap.methods.common import word_vectors
from vidcap.methods.table import reads_motion
from vidcap.runs.record import Record, read_plan
from vidcap.training.loop import Trainer

ENCODER, TOWERS, VLM = "vidcap-tests/encoder", "vidcap-tests/siglip", "vidcap-tests/smolvlm"
CAPTION_ALL = "caption clips --model runs/baseline --device cpu --output results.jsonl"

_VIDEO = LEARNS | {"neighbours": 0.5}
_TUNED = {"model": VLM, "epochs": 10, "learning_rate": 0.02, "beam": 2, "consensus": 0}
CHANGES = {
    **dict.fromkeys(["baseline", "mams", "mopvc"], _VIDEO),
    "sync": {"epochs": 10},
    "actions": {"epochs": 10},
    **dict.fromkeys(["finetune", "mams-finetune"], _TUNED),
    "nearest": {},
}


def snapshot(hub, name):
    """Where a hub model would be cached. With such names, nothing stored holds a local path."""
    home, commit = hub / f"models--{name.replace('/', '--')}", "0" * 40
    (home / "refs").mkdir(parents=True)
    (home / "refs" / "main").write_text(commit)
    return home / "snapshots" / commit


def said(folder, name):
    run = folder / "runs" / name
    if reads_motion(Record.read(run).method):
        return vidcap.align(folder / "motion.npy", model=run, device="cpu")[0].caption
    clip = folder / "clips" / "test-red-fades-0.mp4"
    return vidcap.caption(clip, model=run, device="cpu")[0].caption


def make(folder):
    constants.HF_HUB_CACHE = str(folder / "hub")
    save_encoder(snapshot(folder / "hub", ENCODER))
    save_tiny_smolvlm(snapshot(folder / "hub", VLM))
    videos, motions = write_videos(folder, ENCODER), write_motions(folder / "motions")

    def train(name, method, changes, folds=None):
        with suppress(KeyboardInterrupt):
            vidcap.train(
                method=method,
                data=motions if reads_motion(method) else videos,
                cache=folder / "cache",
                out=folder / "runs" / name,
                settings=SETTINGS[method] | changes,
                folds=folds,
            )

    for method, changes in CHANGES.items():
        train(method, method, changes)
    train_matched(folder)
    train("folds", "nearest", {}, folds=2)
    with patch.object(Trainer, "_train_epoch", stop_in_epoch_two(Trainer._train_epoch)):
        train("unfinished", "baseline", {"epochs": 2})
    with chdir(folder):
        CliRunner().invoke(app, CAPTION_ALL.split(), catch_exceptions=False)

    shutil.copy(next(motions.parent.glob("clips/test-*")), folder / "motion.npy")
    shutil.rmtree(motions.parent)
    forget_the_place(folder)
    captions = {name: said(folder, name) for name in [*CHANGES, "matched"]}
    (folder / "expected.json").write_text(json.dumps(captions, indent=1))


def train_matched(folder):
    """Its word vectors take red for blue, so its caption shows whether they were read."""
    save_two_towers(snapshot(folder / "hub", TOWERS), "siglip", vocab_size=8)
    data = write_videos(folder / "matched", TOWERS)
    cache = FeatureCache(vidcap.extract(data=data).cache)
    looks = [cache.read(f"train-{c}-fades-0")[:, 0].mean(0, dtype=float) for c in COLOURS]
    vectors = dict(zip(["blue", "red", "green"], looks, strict=True))

    def embed(words, _):
        return np.stack([vectors.get(word, np.mean(looks, 0)) for word in words])

    with patch.multiple(word_vectors, _embed=embed, is_siglip=lambda _: True):
        run = folder / "runs" / "matched"
        vidcap.train(method="nearest", data=data, out=run, settings={"text_match": 1})
    shutil.rmtree(data.parent)


def forget_the_place(folder):
    for run in folder.glob("runs/**/"):
        if plan := read_plan(run):
            plan.dataset.file = None
            plan.write(run)
    for text in [*folder.rglob("config.toml"), folder / "results.jsonl"]:
        text.write_text(text.read_text().replace(f"{folder}/", ""))
    for litter in [*folder.rglob("*.lock"), *folder.rglob("digests.json")]:
        litter.unlink()


def stop_in_epoch_two(train_epoch):
    def stopping(trainer, stop):
        if trainer.position.epoch == 2:
            raise KeyboardInterrupt
        train_epoch(trainer, stop)

    return stopping


if __name__ == "__main__":
    make(Path(sys.argv[1]).resolve())
