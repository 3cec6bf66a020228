"""`check` finds what the other commands would stumble on."""

import json

import numpy as np
import pytest

import vidcap
from tests.motion.motions import stroll
from vidcap.demo import puppet
from vidcap.video.read.pyav import FrameDecoder


def write_set(folder, arrays, rows, keys="fps = 20\ncut = true"):
    (folder / "takes").mkdir()
    for name, array in arrays.items():
        np.save(folder / "takes" / f"{name}.npy", array)
    (folder / "captions.json").write_text(json.dumps([{"split": "train"} | row for row in rows]))
    entry = f"[datasets.mine]\nmotions = 'takes'\ncaptions = 'captions.json'\n{keys}\n"
    (folder / "data.toml").write_text(entry)
    return folder / "data.toml"


def check(cli, data):
    result = cli("check", "--data", data, "--format", "json")
    found = json.loads(result.stdout)
    assert result.exit_code == bool(found["errors"])
    return [
        {kind: [*ids] for kind, ids in found[level].items()} for level in ("errors", "warnings")
    ]


def test_check_reports_the_motions_that_train_refuses_or_cuts(cli, tmp_path, job):
    gappy = stroll()
    gappy[5] = np.nan
    arrays = dict.fromkeys(["good", "wordy", "instant", "overrun"], stroll()) | {
        "long": puppet.perform(["walks"], [1220]),
        "several": np.stack([stroll(), stroll()]),
        "gappy": gappy,
        "held out": stroll() + 1,
    }
    changes = {
        "held out": {"split": "validate"},
        "wordy": {"caption": "walks and " * 30},
        "instant": {"start": 1.0, "end": 1.02},
        "overrun": {"start": 1.0, "end": 9.0},
    }
    rows = [{"id": name, "caption": "a person walks"} | changes.get(name, {}) for name in arrays]
    data = write_set(tmp_path, arrays, rows)
    errors, warnings = check(cli, data)
    assert errors == {"unreadable": ["several"], "left out by train": ["instant#0"]}
    assert warnings == {
        "mended in reading": ["gappy"],
        "segments cut short by the end of their file": ["overrun#0"],
    }
    training = vidcap.train(**job("actions", epochs=1) | {"data": data}, out=tmp_path / "run")
    assert sorted(failure.id for failure in training.failures) == ["instant#0", "several"]


@pytest.mark.parametrize(
    ("keys", "split", "errors"),
    [
        ("", "train", {"unreadable": ["a"]}),
        ("layout = 'h36m'", "train", {}),
        ("layout = 'h36m'", "test", {"nothing to train on": ["mine"]}),
    ],
)
def test_check_takes_the_layout_and_needs_a_training_clip(cli, tmp_path, keys, split, errors):
    h36m = stroll()[:, [0, 2, 5, 8, 1, 4, 7, 6, 12, 15, 15, 16, 18, 20, 17, 19, 21]]
    data = write_set(tmp_path, {"a": h36m}, [{"id": "a", "caption": "turns", "split": split}], keys)
    assert check(cli, data)[0] == errors


def test_check_decodes_beyond_the_first_frame(cli, own_videos, monkeypatch):
    decode = FrameDecoder.frames

    def fail_late(decoder, ranks):
        for rank, frame in decode(decoder, ranks):
            if rank > 0:
                raise MemoryError
            yield rank, frame

    monkeypatch.setattr(FrameDecoder, "frames", fail_late)
    assert len(check(cli, own_videos)[0]["unreadable"]) == 30
