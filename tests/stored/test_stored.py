"""What a released version stored opens whole in this one."""

import json
import shutil
from pathlib import Path

import pytest
from huggingface_hub import constants

import vidcap
from tests.release.logits import HEADS, logits
from tests.stored.make import ALIGN, CAPTION_ALL, RENAMED, SEARCH, SIDECARS, SPLIT, TABLE, said
from vidcap.features.cache import FeatureCache
from vidcap.methods.actions.method import Actions
from vidcap.methods.mopvc.pool import Pool
from vidcap.video.models.encoder import FrameEncoder

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/expected.json"))
since_0_2_0 = pytest.mark.parametrize("stored", RELEASES[1:], indirect=True, ids=lambda p: p.name)
since_0_3_0 = pytest.mark.parametrize("stored", RELEASES[2:], indirect=True, ids=lambda p: p.name)


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def stored(request, tmp_path, monkeypatch):
    folder = shutil.copytree(request.param, tmp_path / "stored")
    monkeypatch.chdir(folder)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(folder / "hub"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    return folder


def test_every_model_gives_the_same_logits(stored, request):
    release = request.node.callspec.id
    pinned = json.loads((RELEASES[0].parents[1] / "release" / release / "logits.json").read_text())
    for name, expected in pinned.items():
        assert logits(stored, name) == pytest.approx(expected, abs=0.01), name


def test_lookups_and_tuned_runs_say_what_they_learned(stored):
    expected = json.loads((stored / "expected.json").read_text())
    for name in expected.keys() - HEADS.keys():
        assert said(stored, name) == expected[name], name


def test_the_cache_and_the_pool_are_whole(stored):
    done = vidcap.extract(data=stored, cache=stored / "cache")
    assert (done.extracted, done.reused) == (0, 30)
    assert FeatureCache(done.cache).read("test-red-fades-0").shape == (4, 5, 16)
    assert "screen" in Pool.load(done.cache / "pool.safetensors").words("noun")


def test_an_unfinished_run_goes_on(stored):
    run = stored / "runs" / "unfinished"
    first = json.loads((run / "log.jsonl").read_text())
    done = vidcap.train(data=stored, cache=stored / "cache", out=run, resume=True, device="cpu")
    assert done.epochs[0] == first and len(done.epochs) == 2


@since_0_2_0
def test_json_lines_are_resumed(stored, cli):
    results = Path("results.jsonl")
    Path("reviewed.jsonl").unlink(missing_ok=True)  # or the job would add its reviews too
    lines = results.read_text().splitlines(keepends=True)
    results.write_text("".join(lines[:-1]))
    assert cli(*CAPTION_ALL.split()).exit_code == 0
    *kept, new = results.read_text().splitlines(keepends=True)
    assert kept == lines[:-1] and json.loads(new)["id"] == json.loads(lines[-1])["id"]


@since_0_3_0
def test_a_saved_review_is_taken_into_its_results(stored, cli):
    assert cli(*CAPTION_ALL.split()).exit_code == 0
    Path("reviewed.jsonl").unlink()
    captions = [result.caption for result in vidcap.export("results.jsonl")]
    assert len(captions) == 29 and "a correction" in captions


@since_0_3_0
def test_a_caption_that_was_typed_over_is_told_from_the_models(stored):
    assert [(r.id, r.confidence) for r in vidcap.export("typed.json")] == [
        ("blue", None),
        ("red", 1),
    ]


def test_a_tagger_of_other_features_is_not_called_damaged():
    with pytest.raises(vidcap.UsageError, match="still runs its best epoch"):
        Actions.check_resumable(RELEASES[1] / "runs" / "actions")


@since_0_2_0
def test_folds_are_scored_out_of_fold(stored):
    run, cache = stored / "runs" / "folds", stored / "cache"
    scored = vidcap.evaluate(run, data=stored, cache=cache, meteor=False, device="cpu")
    assert scored.count == 30 and scored.scores["BLEU-1"] > 50


@since_0_3_0
def test_results_keep_their_reviews_and_a_stopped_table_goes_on(stored, cli):
    assert [result.caption for result in vidcap.export("reviewed.jsonl")] == ["a correction"]
    aligned = Path("aligned.json").read_text()
    assert "has 1 clip of these already" in cli(*ALIGN.split()).stderr
    assert Path("aligned.json").read_text() == aligned
    assert "has 2 clips of these already" in cli(*TABLE.split()).stderr
    assert len(Path("unfinished.csv").read_text().splitlines()) == 31


@since_0_3_0
def test_a_split_folder_keeps_the_reviews_of_this_cut_and_of_the_last(stored, cli):
    assert cli(*SPLIT.split(), "--max-seconds", 1).exit_code == 0
    first, _ = vidcap.export("split/captions.jsonl")
    assert first.caption == "of its first half"
    assert cli(*SPLIT.split(), "--max-seconds", 2, "--force").exit_code == 0
    assert [r.caption for r in vidcap.export("split/captions.jsonl")] == ["of the whole film"]


@since_0_3_0
def test_a_sidecar_is_known_by_its_video(stored, cli):
    blue = Path("library/blue.txt").read_text()
    assert Path("library/red.txt").read_text() != blue
    shutil.copy("library/blue.mp4", "library/red.mp4")
    assert cli(*SIDECARS.split()).stdout == f"red: {blue}"
    assert Path("library/red.txt").read_text() == blue


@since_0_3_0
def test_a_renamed_clip_has_one_result_and_its_sidecar_is_known(stored, cli):
    assert [(r.id, r.caption) for r in vidcap.export("renamed.jsonl")] == [("new", "a correction")]
    shutil.copy("library/blue.mp4", "renamed/new.mp4")
    assert cli(*RENAMED.split()).exit_code == 0
    assert Path("renamed/new.txt").read_text() == Path("library/blue.txt").read_text()


@since_0_3_0
def test_search_encodes_nothing_again(stored, monkeypatch):
    monkeypatch.delattr(FrameEncoder, "encode")
    assert len(vidcap.search("red", "clips", **SEARCH)) == 30
