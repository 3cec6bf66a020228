"""Store one of each thing that this version writes: python -m tests.stored.make FOLDER

Run it when a release brings a new format version, into a new folder here. Old folders never change.
"""

import json
import shutil
import sys
from contextlib import suppress
from pathlib import Path
from unittest.mock import patch

from huggingface_hub import constants

import vidcap
from tests.tiny import LEARNS, SETTINGS, save_encoder, write_motions, write_videos
from tests.tiny_vlm import save_tiny_smolvlm
from vidcap.runs.record import Record
from vidcap.training.loop import Trainer

ENCODER, VLM = "vidcap-tests/encoder", "vidcap-tests/smolvlm"


def snapshot(hub, name):
    """Where a hub model would be cached. With such names, nothing stored holds a local path."""
    home, commit = hub / f"models--{name.replace('/', '--')}", "0" * 40
    (home / "refs").mkdir(parents=True)
    (home / "refs" / "main").write_text(commit)
    return home / "snapshots" / commit


def said(folder, method):
    run = folder / "runs" / method
    if method == "sync":
        return vidcap.align(folder / "motion.npy", model=run, device="cpu")[0].caption
    clip = folder / "clips" / "test-red-fades-0.mp4"
    return vidcap.caption(clip, model=run, device="cpu")[0].caption


def make(folder):
    constants.HF_HUB_CACHE = str(folder / "hub")
    save_encoder(snapshot(folder / "hub", ENCODER))
    save_tiny_smolvlm(snapshot(folder / "hub", VLM))
    videos, motions = write_videos(folder, ENCODER), write_motions(folder / "motions")
    cache = folder / "cache"
    vidcap.extract(data=videos, cache=cache)

    def train(name, method, **changes):
        data, out = motions if method == "sync" else videos, folder / "runs" / name
        settings = SETTINGS[method] | changes
        with suppress(KeyboardInterrupt):
            vidcap.train(method=method, data=data, cache=cache, out=out, settings=settings)
        record = Record.read(out)
        record.dataset.file = None
        record.write(out)

    for method in ("baseline", "mams", "mopvc"):
        train(method, method, **LEARNS)
    train("sync", "sync", epochs=10)
    train("finetune", "finetune", model=VLM, epochs=10, learning_rate=0.02, beam=2, consensus=0)
    with patch.object(Trainer, "_train_epoch", stop_in_epoch_two(Trainer._train_epoch)):
        train("unfinished", "baseline", epochs=2)

    shutil.copy(next(motions.parent.glob("clips/test-*")), folder / "motion.npy")
    shutil.rmtree(motions.parent)
    for litter in [*folder.rglob(".lock")]:
        litter.unlink()
    captions = {method: said(folder, method) for method in SETTINGS}
    (folder / "expected.json").write_text(json.dumps(captions, indent=1))


def stop_in_epoch_two(train_epoch):
    def stopping(trainer, stop):
        if trainer.position.epoch == 2:
            raise KeyboardInterrupt
        train_epoch(trainer, stop)

    return stopping


if __name__ == "__main__":
    make(Path(sys.argv[1]).resolve())
