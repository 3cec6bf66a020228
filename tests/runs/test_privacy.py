"""A run can be published: it holds no caption, nothing of a single clip, and no user's name."""

import json
import re
import shutil
from itertools import pairwise
from pathlib import Path

import pytest
from safetensors.numpy import load_file

import vidcap
from tests.training.stops import stopped_at_epoch
from vidcap.methods.table import METHODS
from vidcap.runs.paths import from_portable, to_portable

PLANTED = "zelda quarrels near mortimer"  # in no order that a vocabulary would sort them into


def planted(arguments, folder):
    """The job on a copy of its data, with the sentence among one training clip's captions."""
    data = shutil.copytree(arguments["data"].parent, folder / "data")
    entries = json.loads((data / "captions.json").read_text())
    first = next(entry for entry in entries if entry["split"] == "train")
    first["captions"] += [PLANTED] * 3
    (data / "captions.json").write_text(json.dumps(entries))
    return arguments | {"data": data, "out": folder / "run"}


def holding(run, pattern):
    return [path.name for path in run.iterdir() if re.search(pattern.encode(), path.read_bytes())]


def holding_the_sentence(run):
    """Any two of its words in a row, however they are quoted."""
    return holding(run, "|".join(rf"{a}\W{{1,12}}{b}" for a, b in pairwise(PLANTED.split())))


@pytest.mark.parametrize("method", [name for name in METHODS if name != "nearest"])
def test_a_run_holds_no_caption_and_no_path(method, job, tmp_path):
    arguments = planted(job(method), tmp_path)
    with stopped_at_epoch(2):  # so that state.pt is there too
        vidcap.train(**arguments)
    run = arguments["out"]
    assert holding_the_sentence(run) == []
    assert holding(run, re.escape(str(tmp_path.parent))) == []
    assert holding(run, "validate-") == []  # no clip is named, with what was said of it
    for path in {*run.glob("*.safetensors")} - {run / "weights.safetensors"}:
        assert all(18 not in array.shape for array in load_file(path).values()), "a row a clip"


@pytest.mark.parametrize("changes", [{"neighbours": 0.6}, {"text_match": 0.5}], ids=min)
def test_the_vote_stores_them_and_says_so(changes, job, tmp_path, caplog):
    caplog.set_level("INFO", "vidcap")
    run = vidcap.train(**planted(job("baseline", epochs=1, **changes), tmp_path)).run
    assert holding_the_sentence(run) == ["neighbours.safetensors"]
    assert "will store its training captions" in caplog.text


def test_a_run_finds_its_data_after_both_have_moved(job, tmp_path):
    vidcap.train(**planted(job("baseline", epochs=1), tmp_path / "before"))
    (tmp_path / "before").rename(tmp_path / "after")
    assert vidcap.evaluate(tmp_path / "after" / "run", meteor=False).count == 6


def test_a_path_at_home_does_not_name_its_owner(tmp_path, monkeypatch):
    weights = tmp_path.resolve() / "ada" / "clip.bin"
    weights.parent.mkdir()
    weights.touch()
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(weights.parent))
    values = {"model": str(weights), "in": {"encoder": f"open_clip:ViT/{weights}"}, "hub": "a/b"}
    written = to_portable(values, tmp_path / "run")
    assert "ada" not in json.dumps(written)
    assert from_portable(written, Path("anywhere")) == values
