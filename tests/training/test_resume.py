"""`--resume` goes on exactly, or else refuses and changes nothing. Old runs and new ones alike."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from huggingface_hub import constants

import vidcap
from tests.tiny import SETTINGS, write_clip
from tests.training.stops import stopped_at_epoch
from vidcap.api.datasets import open_dataset


@pytest.fixture
def stored(tmp_path, monkeypatch):
    folder = shutil.copytree(Path(__file__).parents[1] / "stored" / "0.1.0", tmp_path / "stored")
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(folder / "hub"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    return folder


def resume(stored, name="unfinished"):
    out = stored / "runs" / name
    return vidcap.train(data=stored, cache=stored / "cache", out=out, resume=True, device="cpu")


def test_an_old_run_ends_as_its_own_release_ended_it(stored):
    """The loss depends on the schedule and on Adam's state, and the score on the average."""
    done = resume(stored)
    assert done.epochs[1]["loss"] == pytest.approx(1.9612947, abs=1e-5)
    assert done.epochs[1]["CIDEr"] == pytest.approx(178.943, abs=0.01)
    assert done.best_epoch == 1


@pytest.fixture(params=["old", "new"])
def unfinished(request, stored):
    """A run after its first epoch, which stays its best, from release 0.1.0 or from this one."""
    run = stored / "runs" / "unfinished"
    if request.param == "new":
        shutil.rmtree(run)
        settings = SETTINGS["baseline"] | {"epochs": 2}
        with stopped_at_epoch(2):
            vidcap.train(data=stored, cache=stored / "cache", out=run, settings=settings)
    return run


def contents(run):
    return {path.name: path.read_bytes() for path in run.iterdir()}


DAMAGE = {
    "missing": Path.unlink,
    "empty": lambda path: path.write_bytes(b""),
    "cut short": lambda path: path.write_bytes(path.read_bytes()[:5000]),
    "of another run": lambda path: shutil.copy(path.parents[1] / "mams/weights.safetensors", path),
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("name", ["weights.safetensors", "state.pt"])
def test_a_lost_file_is_named_and_nothing_is_changed(stored, unfinished, name, damage):
    whole = (unfinished / name).read_bytes()
    DAMAGE[damage](unfinished / name)
    before = contents(unfinished)
    with pytest.raises(vidcap.StorageError, match=f"{name}: is"):
        resume(stored)
    assert contents(unfinished) == before
    (unfinished / name).write_bytes(whole)
    assert len(resume(stored).epochs) == 2


@pytest.mark.parametrize("damage", ["missing", "empty"])
@pytest.mark.parametrize("name", ["weights.safetensors", "vocabulary.json"])
def test_a_run_without_its_model_is_not_called_finished(stored, name, damage):
    DAMAGE[damage](stored / "runs" / "baseline" / name)
    with pytest.raises(vidcap.StorageError, match="Copy the whole run again"):
        resume(stored, "baseline")


def test_a_damaged_vocabulary_is_written_again(stored, unfinished):
    whole = (unfinished / "vocabulary.json").read_text()
    (unfinished / "vocabulary.json").write_text(whole.replace("screen", "scream"))
    assert (resume(stored).run / "vocabulary.json").read_text() == whole


@pytest.mark.parametrize("is_finished", [False, True])
def test_changed_captions_are_refused(stored, unfinished, is_finished):
    if is_finished:
        resume(stored)
    captions = stored / "captions.json"
    captions.write_text(captions.read_text().replace("slowly", "gently"))
    with pytest.raises(vidcap.UsageError, match=r"captions of 'tiny' have changed"):
        resume(stored)


@pytest.mark.parametrize("unfinished", ["new"], indirect=True)
def test_a_replaced_video_is_refused_until_it_is_back(stored, unfinished):
    clip = stored / "clips" / "train-red-fades-0.mp4"
    original = clip.read_bytes()
    write_clip(clip, "blue", "brightens")
    for _ in range(2):  # the second time, the cache already holds the new video
        with pytest.raises(vidcap.UsageError, match="videos of 'tiny' have changed"):
            resume(stored)
    clip.write_bytes(original)
    write_clip(stored / "clips" / "test-red-fades-0.mp4", "blue")  # training never reads this
    assert len(resume(stored).epochs) == 2


@pytest.mark.parametrize("kind", ["features", "motions"])
def test_replaced_arrays_are_refused(kind, features, job, motions, tmp_path):
    arguments = job("baseline") | {"data": features}
    if kind == "motions":
        arguments = job("sync") | {"data": shutil.copytree(motions.parent, tmp_path / "motions")}
    with stopped_at_epoch(1):
        vidcap.train(**arguments, out=tmp_path / "run")
    path = min(tmp_path.glob(f"**/{kind}/**/train*.npy"))
    np.save(path, np.load(path)[::-1])
    with pytest.raises(vidcap.UsageError, match=f"{kind} of 'tiny' have changed"):
        vidcap.train(**arguments, out=tmp_path / "run", resume=True)


def test_an_old_run_keeps_the_splits_that_it_was_dealt(stored, monkeypatch):
    """Here today's splits would be all wrong, and only the former ones fit."""
    right = open_dataset(None, stored)
    former = {clip.video: clip.split for clip in right.clips}
    clips = [replace(clip, split="train") for clip in right.clips]
    dealt = replace(right, clips=clips, former_splits=former)
    monkeypatch.setattr("vidcap.api.datasets.load_dataset", lambda _: dealt)
    run = resume(stored).run
    assert vidcap.evaluate(run, cache=stored / "cache", meteor=False).count == 6


def test_an_old_run_says_that_its_videos_have_no_checksum(stored, caplog):
    resume(stored)
    assert "kept no checksum of its videos" in caplog.text


def test_a_damaged_key_in_an_old_record_is_named(stored):
    record = stored / "runs" / "unfinished" / "run.json"
    record.write_text(record.read_text().replace('"slots"', '"slnts"'))
    with pytest.raises(vidcap.StorageError, match=r"run\.json: is damaged"):
        resume(stored)
