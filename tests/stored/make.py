"""One of each thing that this version writes, for `tests.release.pin` to store."""

import json
import shutil
from contextlib import chdir, suppress
from pathlib import Path
from unittest.mock import patch

import numpy as np
from huggingface_hub import constants
from tokenizers import Tokenizer, models, pre_tokenizers
from typer.testing import CliRunner

import vidcap
from tests.output.writing import review
from tests.tiny import (
    COLOURS,
    LEARNS,
    SETTINGS,
    save_encoder,
    write_clip,
    write_motions,
    write_videos,
)
from tests.tiny_vlm import save_tiny_smolvlm
from tests.video.models.test_encoders import save_two_towers
from vidcap.cli.app import app
from vidcap.features.cache import FeatureCache
from vidcap.methods.common import word_vectors
from vidcap.methods.table import reads_motion
from vidcap.output.draft import Draft
from vidcap.output.files import REPLACED
from vidcap.runs.record import Record
from vidcap.training.loop import Trainer

ENCODER, TOWERS, VLM = "vidcap-tests/encoder", "vidcap-tests/siglip", "vidcap-tests/smolvlm"
CAPTION_ALL = "caption clips --model runs/baseline --device cpu --output results.jsonl"
ALIGN = "align motion.npy --model runs/actions --device cpu --output aligned.json"
TABLE = "caption clips --model runs/baseline --device cpu --output unfinished.csv"
SPLIT = "caption footage --model runs/baseline --device cpu --split split --min-seconds 1"
SIDECARS = "caption library --model runs/baseline --device cpu --sidecar"
RENAMED = "caption renamed --model runs/baseline --device cpu --sidecar --output renamed.jsonl"
SEARCH = {"encoder": TOWERS, "cache": "cache", "device": "cpu", "top": 30}

_TUNED = {"model": VLM, "epochs": 10, "learning_rate": 0.02, "beam": 2, "consensus": 0}
CHANGES = {
    **dict.fromkeys(["baseline", "mams", "mopvc"], LEARNS),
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
    save_towers(snapshot(folder / "hub", TOWERS))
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
    train("voting", "mopvc", LEARNS | {"neighbours": 0.6, "ranker": "combined"})
    train_matched(folder)
    train("folds", "nearest", {}, folds=2)
    with patch.object(Trainer, "_train_epoch", stop_in_epoch_two(Trainer._train_epoch)):
        train("unfinished", "baseline", {"epochs": 2})
    shutil.copy(min(motions.parent.glob("clips/test-*")), folder / "motion.npy")
    shutil.rmtree(motions.parent)
    with chdir(folder):
        write_results()
        write_sidecars()
        write_renamed()
        write_typed()
    captions = {name: said(folder, name) for name in [*CHANGES, "voting", "matched"]}
    (folder / "expected.json").write_text(json.dumps(captions, indent=1))

    for litter in [*folder.rglob("*.lock"), *folder.rglob("digests.json")]:
        litter.unlink()
    shutil.rmtree(folder / "split" / REPLACED)
    places = [str(place).encode() for place in (folder.parent, Path.cwd(), Path.home())]
    for file in filter(Path.is_file, folder.rglob("*")):
        assert not any(place in file.read_bytes() for place in places), f"{file} names a path"


def save_towers(folder):
    save_two_towers(folder, "siglip", vocab_size=8)
    words = {word: number for number, word in enumerate(["<pad>", *COLOURS])}
    tokenizer = Tokenizer(models.WordLevel(words, "<pad>"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.save(str(folder / "tokenizer.json"))
    (folder / "tokenizer_config.json").write_text(json.dumps({"pad_token": "<pad>"}))


def run(command, code=0):
    done = CliRunner().invoke(app, command.split(), catch_exceptions=False)
    assert done.exit_code == code, done.stderr


def write_sidecars():
    Path("library").mkdir()
    for colour in ("red", "blue"):
        shutil.copy(f"clips/test-{colour}-fades-0.mp4", f"library/{colour}.mp4")
    run(SIDECARS)


def write_renamed():
    Path("renamed").mkdir()
    shutil.copy("clips/test-red-fades-0.mp4", "renamed/old.mp4")
    run(RENAMED.replace("--sidecar", ""))
    review(Path("renamed.jsonl"), old="a correction")
    Path("renamed/old.mp4").rename("renamed/new.mp4")
    run(RENAMED)


def write_typed():
    run(SIDECARS.replace("--sidecar", "--output typed.json"))
    blue, red = json.loads(Path("typed.json").read_text())
    Path("typed.json").write_text(json.dumps([blue, red | {"caption": "typed over"}]))


def write_results():
    """Results, a review, a stopped job, a split folder that was cut twice, and search's cache."""
    run(CAPTION_ALL)
    run(ALIGN)
    Path("reviewed.jsonl").write_text(
        "".join(Path("results.jsonl").read_text().splitlines(True)[:2])
    )
    changes = {"test-blue-brightens-0": "a correction", "test-blue-fades-0": None}
    review(Path("reviewed.jsonl"), **changes)

    def stop_after_two(draft, records, append=Draft.append):
        append(draft, records)
        if len([*draft.ledger.records()]) == 2:
            raise KeyboardInterrupt

    with patch.object(Draft, "append", stop_after_two):
        run(TABLE, 130)

    write_clip(Path("footage/film.mp4"))
    run(f"{SPLIT} --max-seconds 2")
    (text,) = Path("split").glob("*.txt")
    text.write_text("of the whole film")
    run(f"{SPLIT} --max-seconds 1 --force")
    min(Path("split").glob("*.txt")).write_text("of its first half")
    run("export split/captions.jsonl --sidecar")
    vidcap.search("red", "clips", **SEARCH)


def train_matched(folder):
    """Its word vectors take red for blue, so its caption shows whether they were read."""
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


def stop_in_epoch_two(train_epoch):
    def stopping(trainer, stop):
        if trainer.position.epoch == 2:
            raise KeyboardInterrupt
        train_epoch(trainer, stop)

    return stopping
