"""Ways in which a score could flatter, and `--cost`."""

import json
import shutil

import pytest

import vidcap
from tests.tiny import SETTINGS
from vidcap.runs.run import load_run


def test_a_run_is_not_scored_on_its_training_clips_under_other_names(cli, features, tmp_path):
    settings = SETTINGS["baseline"] | {"epochs": 1}
    run = vidcap.train(data=features, settings=settings, out=tmp_path / "run").run
    folder = features.parent / "features"
    shutil.copy(folder / "train-red-fades-0.npy", folder / "test-red-fades-0.npy")
    refused = cli("evaluate", run, "--no-meteor")
    assert refused.exit_code == 2 and "trained on 1 of the 6 clips" in refused.stderr
    allowed = vidcap.evaluate(run, meteor=False, allow_overlap=True)
    assert allowed.protocol["trained_on"] == ["test-red-fades-0"]
    assert vidcap.evaluate(run, meteor=False, split="train").count == 18


@pytest.mark.parametrize("method", ["baseline", "sync"])
def test_splits_that_are_dealt_anew_are_refused(method, trained, job, tmp_path):
    run, data = trained(method), shutil.copytree(job(method)["data"].parent, tmp_path / "moved")
    entries = json.loads((data / "captions.json").read_text())
    next(entry for entry in entries if entry["split"] == "train")["split"] = "test"
    (data / "captions.json").write_text(json.dumps(entries))
    with pytest.raises(vidcap.UsageError, match="was trained on 1 of"):
        vidcap.evaluate(run, data=data, meteor=False)


def test_leaving_out_a_hard_clip_does_not_help(features, tmp_path):
    references = features.with_name("captions.json")
    entries = [entry for entry in json.loads(references.read_text()) if entry["split"] == "test"]
    said = {entry["id"]: entry["captions"][0] for entry in entries}

    def scored(captions):
        (tmp_path / "said.json").write_text(json.dumps(captions))
        return vidcap.evaluate(
            predictions=tmp_path / "said.json", references=references, meteor=False
        )

    poor = scored(said | {entries[0]["id"]: "a screen"})
    del said[entries[0]["id"]]
    absent = scored(said)
    assert (poor.count, absent.count, absent.protocol["split"]) == (6, 6, "test")
    assert absent.scores["ROUGE-L"] == pytest.approx(500 / 6)
    assert absent.scores["ROUGE-L"] < poor.scores["ROUGE-L"]


@pytest.mark.parametrize("count", [1, 2])
def test_so_few_clips_are_too_few_to_tell(count, cli, tmp_path):
    truth = dict([("a", "a dog runs on grass"), ("b", "two men play chess")][:count])
    for name, content in ("truth", truth), ("poor", dict.fromkeys(truth, "something")):
        (tmp_path / f"{name}.json").write_text(json.dumps(content))
    given = "--predictions", tmp_path / "truth.json", "--references", tmp_path / "truth.json"
    flags = "--against", tmp_path / "poor.json", "--report", tmp_path / "r.html", "--no-meteor"
    for said in (cli("evaluate", *given, *flags).stdout, (tmp_path / "r.html").read_text()):
        assert "too few to tell" in said and "more than noise" not in said


def test_the_cost_of_each_run(cli, trained):
    runs = trained("baseline"), trained("mopvc")
    small, large, *controls = vidcap.evaluate(runs, cost=True, meteor=False).systems
    weights = load_run(runs[0], "cpu").method.model.parameters()
    assert small["cost"]["parameters"] == sum(weight.numel() for weight in weights)
    assert small["cost"]["parameters"] < large["cost"]["parameters"]
    assert 4e-6 * small["cost"]["parameters"] < small["cost"]["peak_mb"] < 10
    assert min(small["cost"].values()) > 0 and not any("cost" in row for row in controls)
    table = cli("evaluate", runs[0], "--cost", "--no-meteor", "--format", "markdown").stdout
    assert f" {small['cost']['parameters']:,} |" in table
