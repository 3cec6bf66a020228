"""A result and its review belong to a file's content, whatever becomes of its name."""

import hashlib
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import vidcap
from tests.output.writing import captioned, lines_of, review, run
from vidcap.corpus.captions import read_predictions
from vidcap.output.inputs import MEDIA_EXTENSIONS, find_inputs
from vidcap.output.reader import read_results

MINE = "my words"


def shown(path):
    return path.read_text().partition(";")[0]


def looks(result):
    return hashlib.sha256(shown(Path(result.path)).encode()).hexdigest()


class Library:
    """Each file holds what its pictures show, up to a semicolon. That is its caption too."""

    def __init__(self, folder, name):
        self.folder, self.results = folder / "library", folder / name
        self.folder.mkdir()
        for clip, text in {"a": "a dog runs", "b": "two cats sleep", "c": "rain falls"}.items():
            self[f"{clip}.mp4"].write_text(text)
        self.caption()
        review(self.results, a=MINE, c=None)

    def __getitem__(self, name):
        return self.folder / name

    def caption(self, seconds=2.0, words=None, **flags):
        def make(source):
            return replace(captioned(source, words or shown(source.path)), duration=seconds)

        sources = find_inputs([self.folder], MEDIA_EXTENSIONS)
        return run(None, self.results, sources, make, looks=looks, **flags)

    def sidecars(self, clips):
        return [self[f"{clip}.txt"].read_text().strip() for clip in clips]

    def said(self):
        """A rejected clip has None."""
        records = read_results(self.results)
        return {r.id: None if r.rejected else r.fields["caption"] for r in records}


@pytest.fixture(params=["out.jsonl", "out.json"])
def library(request, tmp_path):
    return Library(tmp_path, request.param)


BEFORE = {"a": MINE, "b": "two cats sleep", "c": None}


@pytest.mark.parametrize("force", [False, True])
def test_renamed_videos_keep_their_results_and_leave_no_old_name(force, library):
    library["a.mp4"].rename(library["y.mp4"])
    library["c.mp4"].rename(library["z.mp4"])
    redone = library.caption(force=force)
    assert force or not redone
    assert library.said() == {"y": MINE, "b": "two cats sleep", "z": None}
    assert [result.id for result in vidcap.export(library.results)] == ["b", "y"]
    assert library.caption() == []


def test_an_old_names_last_line_says_where_its_result_is(tmp_path):
    library = Library(tmp_path, "out.jsonl")
    library["a.mp4"].rename(library["z.mp4"])
    library.caption()
    last = {line["id"]: line for line in lines_of(library.results)}["a"]
    assert last["renamed"] == "z" and "error" in last
    assert [clip for clip, _ in read_predictions(library.results)] == ["b", "z"]


@pytest.mark.parametrize("is_run_between", [False, True])
def test_a_new_video_under_a_freed_name_gets_no_review(is_run_between, library):
    library["a.mp4"].rename(library["z.mp4"])
    if is_run_between:
        library.caption()
    library["a.mp4"].write_text("a dog runs; another dog")
    assert library.caption() == ["a"]
    assert library.said() == BEFORE | {"a": "a dog runs", "z": MINE}


def test_a_review_under_a_new_name_comes_back_with_the_old_one(library):
    library["b.mp4"].rename(library["z.mp4"])
    library.caption()
    review(library.results, z="later words")
    library["z.mp4"].rename(library["b.mp4"])
    assert library.caption() == [] and library.said() == BEFORE | {"b": "later words"}


@pytest.mark.parametrize("force", [False, True])
def test_videos_that_swap_names_swap_results_and_sidecars(force, library):
    library.caption(sidecar=True)
    library["a.mp4"].write_text("two cats sleep"), library["b.mp4"].write_text("a dog runs")
    redone = library.caption(sidecar=True, force=force)
    assert force or not redone
    assert library.said() == {"a": "two cats sleep", "b": MINE, "c": None}
    assert [library[f"{clip}.txt"].read_text() for clip in "ab"] == [
        "two cats sleep\n",
        f"{MINE}\n",
    ]


def test_an_exported_correction_is_renewed_by_the_next_export_alone(library, caplog):
    vidcap.export(library.results, sidecar=True)
    library["a.mp4"].write_text("two cats sleep"), library["b.mp4"].write_text("a dog runs")
    run(None, None, [("a", library["a.mp4"])], sidecar=True)
    assert library["a.txt"].read_text() == f"{MINE}\n" and "a person edited" in caplog.text
    library.caption()
    vidcap.export(library.results, sidecar=True)
    assert [library[f"{clip}.txt"].read_text() for clip in "ab"] == [
        "two cats sleep\n",
        f"{MINE}\n",
    ]


def test_a_video_moved_over_a_reviewed_one_keeps_its_own_result(library, tmp_path):
    library["b.mp4"].replace(library["a.mp4"])
    assert library.caption() == [] and library.said() == {"a": "two cats sleep", "c": None}
    assert any(MINE in path.read_text() for path in tmp_path.rglob(library.results.name))


@pytest.mark.parametrize("extra", ["", "; encoded again"])
def test_an_id_that_gains_its_extension_keeps_its_review(extra, library):
    library["a.mp4"].write_text(f"a dog runs{extra}")
    library["a.mkv"].write_text("a bird")
    library.caption()
    assert library.said() == {"a.mp4": MINE, "a.mkv": "a bird", "b": "two cats sleep", "c": None}
    library["a.mkv"].unlink()
    assert library.caption() == [] and library.said() == BEFORE | {"a.mkv": "a bird"}


def test_a_copy_gets_the_review_of_its_original(library):
    shutil.copy(library["a.mp4"], library["z.mp4"])
    library.caption()
    assert library.said() == BEFORE | {"z": MINE}


@pytest.mark.parametrize("force", [False, True])
def test_of_two_copies_the_one_that_was_rejected_stays_so(force, library):
    shutil.copy(library["b.mp4"], library["copy.mp4"])
    library.caption()
    review(library.results, copy=None)
    library["day"].mkdir()
    for name in ("b.mp4", "copy.mp4"):
        library[name].rename(library["day"] / name)
    library.caption(force=force)
    assert library.said() == {"a": MINE, "c": None, "day/b": "two cats sleep", "day/copy": None}


def test_a_deleted_video_keeps_its_result(library):
    library["a.mp4"].unlink()
    library.caption(force=True)
    library["b.mp4"].unlink()
    library["d.mp4"].write_text("a bird")
    assert library.caption() == ["d"] and library.said() == BEFORE | {"d": "a bird"}


@pytest.mark.parametrize("suffix", [".mp4", ".mkv"])
def test_a_review_outlives_a_new_encoding(suffix, library):
    for clip, text in {"a": "a dog runs; encoded again", "c": "rain falls; encoded again"}.items():
        library[f"{clip}.mp4"].unlink()
        library[f"{clip}{suffix}"].write_text(text)
    assert library.caption(2.04, "other words") == ["a", "c"] and library.said() == BEFORE
    assert read_results(library.results)[0].original == "other words"


@pytest.mark.parametrize(("text", "seconds"), [("waves break", 2.0), ("a dog runs; far", 9.0)])
def test_another_video_in_its_place_gets_no_review(text, seconds, library, tmp_path, caplog):
    library["a.mp4"].write_text(text)
    library.caption(seconds, "a dog runs")
    assert library.said()["a"] == "a dog runs" and "review it again" in caplog.text
    assert any(MINE in path.read_text() for path in tmp_path.rglob(library.results.name))


def test_a_library_that_has_moved_is_found_again(library):
    library.folder = library.folder.rename(library.folder.with_name("moved"))
    assert library.caption() == [] and library.said() == BEFORE
    vidcap.export(library.results, sidecar=True)
    assert library.sidecars("ab") == [MINE, "two cats sleep"]


def test_a_conversion_beside_its_original_gets_the_review(library):
    library["c.mkv"].write_text("rain falls; encoded again")
    library.caption()
    library["c.mp4"].unlink()
    assert library.caption() == [] and library.said()["c"] is None


def test_videos_that_come_back_have_their_reviews_again(library, tmp_path):
    library["a.mp4"].write_text("waves"), library["c.mp4"].write_text("wind")
    library.caption()
    library["a.mp4"].write_text("a dog runs"), library["z.mp4"].write_text("rain falls")
    library.caption()
    assert library.said() == BEFORE | {"c": "wind", "z": None}
    assert len([*tmp_path.rglob(library.results.name)]) <= 2


def test_a_sidecar_follows_a_second_review_but_no_unreviewed_result(library, tmp_path):
    vidcap.export(library.results, sidecar=True)
    review(library.results, a="better words")
    vidcap.export(library.results, sidecar=True)
    run(None, tmp_path / "plain.jsonl", [("a", library["a.mp4"])], sidecar=True)
    assert library.sidecars("a") == ["better words"]
    review(library.results, a=None)
    vidcap.export(library.results, sidecar=True)
    assert not library["a.txt"].exists()
