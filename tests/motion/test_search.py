"""Finding takes with the starter."""

import subprocess
import sys

import numpy as np
import pytest

from vidcap.api.search_motion import search_takes
from vidcap.demo import puppet
from vidcap.errors import UsageError
from vidcap.output.inputs import MOTION_EXTENSIONS, find_inputs

TAKES = {
    "left": ["waves the left hand"],
    "right": ["walks", "waves the right hand", "walks"],
    "run": ["runs"],
    "walk": ["walks"],
}


@pytest.fixture
def find(tmp_path):
    for name, actions in TAKES.items():
        np.save(tmp_path / f"{name}.npy", puppet.perform(actions, [60] * len(actions)))

    def found(query, **options):
        sources = find_inputs([tmp_path], MOTION_EXTENSIONS)
        return search_takes(str(query), sources, cache=tmp_path / ".cache", **options)

    return found


def ids(found):
    return [match.id for match in found[0]]


def test_takes_and_their_moments_are_found_by_words(find, caplog):
    assert ids(find("someone is jogging")) == ["run"]
    assert ids(find("waves the left hand")) == ["left", "right"]
    assert ids(find("waves the right hand")) == ["right", "left"]
    assert ids(find("strolls, then waves")) == ["right"]
    (wave,), _ = find("waving with the right hand", top=1)
    assert (wave.matched, wave.text) == ("motion", "waves the right hand")
    assert (wave.start, wave.end) == pytest.approx((3, 6), abs=0.6)
    (both,) = (match for match in find("walks")[0] if match.id == "right")
    assert sorted([both.start, both.moments[0].start]) == pytest.approx([0, 6], abs=0.6)
    assert ids(find("juggles")) == ids(find("does not run")) == ids(find("a person")) == []
    assert "cannot look for 'juggles'" in caplog.text


def test_a_take_finds_its_like_and_not_itself(find, tmp_path):
    assert ids(find(tmp_path / "left.npy"))[0] == "right"
    assert "left" not in ids(find(tmp_path / "left.npy"))


def test_the_cache_follows_the_files_and_how_they_are_read(find, tmp_path):
    assert ids(find("runs")) == ["run"]
    (tmp_path / "run.npy").replace(tmp_path / "walk.npy")
    (tmp_path / "bad.npy").write_text("no array")
    found = find("runs")
    assert ids(found) == ["walk"] and [failure.id for failure in found[1]] == ["bad"]
    assert find("runs", fps=24)[0][0].end == 2.5
    for cache in tmp_path.glob(".cache/takes/*"):
        cache.write_bytes(cache.read_bytes()[:100])
    assert ids(find("runs")) == ["walk"]
    with pytest.raises(UsageError, match="not a run of the method actions"):
        find("runs", model=tmp_path)


def test_a_repeated_query_loads_no_model(find, tmp_path):
    find("runs")
    script = f"""
import sys
from pathlib import Path
from vidcap.api.search_motion import Source, search_takes
folder = Path({str(tmp_path)!r})
assert search_takes("runs", [Source("run", folder / "run.npy")], cache=folder / ".cache")[0]
assert not {{"torch", "scipy"}} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", script], check=True)
