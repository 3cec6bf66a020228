"""Which files of a folder are searched as takes."""

from pathlib import Path

from vidcap.api.search import _by_kind
from vidcap.output.formats import as_line
from vidcap.output.inputs import Source
from vidcap.results import Match


def kinds(*names, given=()):
    found = _by_kind([Source(name, Path(name)) for name in names], [*map(Path, given)])
    return [sorted(source.id for source in own) for own in found]


def test_a_trackers_file_or_a_skeleton_is_no_video():
    takes = ["a.amc", "b.npy", "hmr4d_results.pt", "wham_output.pkl"]
    assert kinds(*takes, "a.asf") == [[], takes]


def test_arrays_among_videos_are_takes_only_if_named():
    assert kinds("a.asf", "a.npy", "b.npy", given=["b.npy"]) == [["a.asf"], ["b.npy"]]


def test_a_match_says_which_take_of_its_file():
    assert as_line(Match("hero#3", "hero.glb", 1, 0, 1, "motion")).endswith("hero.glb#3")
    assert as_line(Match("hero#3", "hero#3.glb", 1, 0, 1, "motion")).endswith("hero#3.glb")
