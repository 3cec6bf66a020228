import csv
import json

import pytest

import vidcap
from tests.metrics.test_bertscore import PREDICTIONS, REFERENCES, save_bert
from vidcap.metrics.bertscore import BertScore
from vidcap.runs.folds import fold_runs


def test_json_states_scores_intervals_and_protocol(cli, trained):
    result = json.loads(cli("evaluate", trained("mams"), "--no-meteor", "--format", "json").stdout)
    assert [*result] == ["scores", "intervals", "count", "protocol"]
    assert result["count"] == 6 and result["scores"]["BLEU-4"] == pytest.approx(100)
    assert result["protocol"].keys() >= {"split", "tokenizer", "decoding"}
    assert sum(result["protocol"]["routes"].values()) == pytest.approx(1)


def test_a_run_against_a_file_with_a_report(cli, trained, videos, tmp_path):
    theirs, page = tmp_path / "theirs.json", tmp_path / "report.html"
    clips = [path.stem for path in videos.parent.glob("clips/test-*")]
    theirs.write_text(json.dumps(dict.fromkeys(clips, "<script>a</script> screen")))
    files = "--report", page, "--save-predictions", (saved := tmp_path / "saved.csv")
    result = cli("evaluate", trained("baseline"), "--no-meteor", "--against", theirs, *files)
    assert "more than noise" in result.stdout
    html = page.read_text()
    assert html.count("data:image/") >= 6 and "&lt;script&gt;a" in html and "<script>a" not in html
    assert "theirs.json" in html and str(tmp_path.parent) not in html + saved.read_text()


def test_motion_is_timed_beside_the_control_and_plotted(cli, trained, tmp_path):
    options = "--no-meteor", "--format", "json", "--report", tmp_path / "report.html"
    result = json.loads(cli("evaluate", trained("sync"), *options).stdout)
    assert "timed-share" in result["scores"] and " of 4" in result["protocol"]["timed_clips"]
    assert (tmp_path / "report.html").read_text().count("data:image/") >= 4


@pytest.mark.parametrize(
    ("flags", "stated", "used"),
    [
        ([], "consensus of 256", ("sample_captions", 256)),
        (["--beam", 3], "beam 3", ("beam_search", 3)),
    ],
)
def test_the_decoding_that_is_stated_was_used(cli, trained, monkeypatch, flags, stated, used):
    from vidcap.methods.baseline import method

    run, calls = trained("baseline"), set()
    for decode in (method.sample_captions, method.beam_search):

        def spy(captioner, clips, width, *more, decode=decode):
            calls.add((decode.__name__, width))
            return decode(captioner, clips, width, *more)

        monkeypatch.setattr(method, decode.__name__, spy)
    assert stated in cli("evaluate", run, "--no-meteor", *flags).stdout
    assert calls == {used}


def test_only_our_own_report_is_replaced(cli, trained, tmp_path):
    (page := tmp_path / "index.html").write_text("my home page")
    call = "evaluate", trained("baseline"), "--no-meteor", "--report", page
    assert [cli(*call, *flags).exit_code for flags in ([], ["--force"], [])] == [2, 0, 0]
    assert [f.read_text() for f in tmp_path.glob(".vidcap-replaced/*/*")] == ["my home page"]


def test_seeds_are_averaged_and_different_systems_are_not(cli, job, trained, tmp_path):
    seeds = [vidcap.train(**job("baseline"), seed=n, out=tmp_path / str(n)).run for n in (0, 1)]
    first, second, other = (
        vidcap.evaluate(run, meteor=False).scores["BLEU-1"] for run in (*seeds, trained("mams"))
    )
    both = vidcap.evaluate(seeds, against=trained("mams"), meteor=False)
    assert first != second
    assert both.scores["BLEU-1"] == pytest.approx((first + second) / 2)
    assert both.comparison["BLEU-1"].difference == pytest.approx((first + second) / 2 - other)

    globbed = cli("evaluate", trained("mams"), "--against", *seeds)
    assert globbed.exit_code == 2 and "not seeds of one system" in globbed.stderr


def test_a_report_that_cannot_be_written_is_refused_before_the_work(cli, tmp_path):
    (tmp_path / "file").touch()
    result = cli("evaluate", "no-run", "--report", tmp_path / "file" / "report.html")
    assert "cannot be written" in result.stderr


@pytest.mark.parametrize("source", ["references", "data"])
def test_timed_predictions_are_paired_by_their_times(source, tmp_path):
    said = ["a cook chops two onions", "oil heats in a pan", "the soup is served hot"]
    rows = [f"x.mp4,{10 * n},{10 * n + 9.6},{text}" for n, text in enumerate(said)]
    ours = [rows[2].replace("29.6", "30"), "x.mp4,50,60,nobody asked", rows[1]]
    for name, lines in (("truth.csv", rows), ("ours.csv", ours)):
        (tmp_path / name).write_text("\n".join(["id,start,end,caption", *lines]))
    (tmp_path / "x.mp4").touch()
    (tmp_path / "data.toml").write_text(
        "[datasets.mine]\nvideos = '.'\ncaptions.test = 'truth.csv'\ncut = true"
    )
    truth = {source: tmp_path / {"references": "truth.csv", "data": "data.toml"}[source]}
    result = vidcap.evaluate(predictions=tmp_path / "ours.csv", meteor=False, **truth)
    assert result.scores["ROUGE-L"] == pytest.approx(200 / 3)
    assert (result.protocol["missing"], result.protocol["extra"]) == (["x#0"], ["x@50-60"])


@pytest.fixture(scope="module")
def folds(job, tmp_path_factory):
    out = tmp_path_factory.mktemp("folds") / "mams"
    return vidcap.train(**job("mams"), folds=3, out=out).run


def saved(cli, run, path):
    assert cli("evaluate", run, "--no-meteor", "--save-predictions", path).exit_code == 0
    return {row["id"]: row["caption"] for row in json.loads(path.read_text())}


def test_each_clip_is_captioned_by_the_fold_that_held_it_out(cli, folds, tmp_path):
    each = [saved(cli, run, tmp_path / f"{run.name}.json") for run in fold_runs(folds)]
    assert sum(map(len, each)) == 30
    assert saved(cli, folds, tmp_path / "all.json") == each[0] | each[1] | each[2]


def test_folds_come_with_the_controls(folds, job, tmp_path):
    result = vidcap.evaluate(folds, meteor=False)
    assert (result.count, result.protocol["split"], result.protocol["scale"]) == (
        30,
        "out of fold",
        100,
    )
    assert sum(result.protocol["routes"].values()) == pytest.approx(1)
    ours, constant, nearest = result.systems
    assert (constant["name"], nearest["name"], ours["scores"]) == (
        "constant",
        "nearest",
        result.scores,
    )
    assert nearest["scores"]["CIDEr"] > 2 * constant["scores"]["CIDEr"] > 0
    gain = nearest["comparison"]["CIDEr"]["difference"]
    assert gain == pytest.approx(nearest["scores"]["CIDEr"] - ours["scores"]["CIDEr"])

    lookup = vidcap.train(**job("nearest"), folds=3, out=tmp_path / "nearest").run
    alone = vidcap.evaluate(lookup, meteor=False, controls=False)
    assert alone.scores == nearest["scores"] and len(alone.systems) == 1


def test_folds_are_not_compared_with_a_run_that_trained_on_their_clips(cli, folds, trained):
    result = cli("evaluate", folds, trained("baseline"))
    assert result.exit_code == 2 and "held out different clips" in result.stderr


def test_each_format_prints_the_same_table(cli, trained, videos, tmp_path):
    clips = [path.stem for path in videos.parent.glob("clips/test-*")]
    (theirs := tmp_path / "theirs.json").write_text(json.dumps(dict.fromkeys(clips, "a red one")))
    given = trained("baseline"), trained("mams"), "--system", f"R&D_1|x={theirs}", "--no-meteor"
    listed, sheet, markdown, latex = (
        cli("evaluate", *given, "--against", trained("mams"), "--format", style).stdout
        for style in ("json", "csv", "markdown", "latex")
    )
    systems, rows = json.loads(listed)["systems"], list(csv.DictReader(sheet.splitlines()))
    names = [str(trained("baseline")), str(trained("mams")), "R&D_1|x", "constant", "nearest"]
    assert [system["name"] for system in systems] == [row["system"] for row in rows] == names
    assert ["comparison" in system for system in systems] == [True, False, True, True, True]

    score, gain = systems[2]["scores"]["CIDEr"], systems[2]["comparison"]["CIDEr"]["difference"]
    assert gain < 0
    assert float(rows[2]["CIDEr difference"]) == pytest.approx(gain, abs=1e-3)
    line = markdown.splitlines()[4]
    assert line.startswith(r"| R&D_1\|x") and f" {score:.1f} |" in line and f"{gain:.1f} (" in line
    line = next(line for line in latex.splitlines() if line.startswith(r"R\&D\_1\textbar{}x &"))
    assert f"& {score:.1f} &" in line and f"$-${-gain:.1f} (" in line
    assert "multiplied by 100" in markdown and "multiplied by 100" in latex


def test_bertscore_is_scored_and_compared_like_the_others(cli, tmp_path):
    model, said = save_bert(tmp_path / "bert", layers=1), [own[0] for own in REFERENCES]
    for name, texts in (("truth", REFERENCES), ("ours", PREDICTIONS), ("right", said)):
        content = {f"clip{number}": text for number, text in enumerate(texts)}
        (tmp_path / f"{name}.json").write_text(json.dumps(content))
    files = "--predictions", tmp_path / "ours.json", "--references", tmp_path / "truth.json"
    options = "--against", tmp_path / "right.json", "--no-meteor", "--format", "json"
    result = json.loads(cli("evaluate", *files, *options, "--bertscore-model", model).stdout)
    expected = 100 * BertScore(model).score(PREDICTIONS, REFERENCES).mean()
    assert result["scores"]["BERTScore"] == pytest.approx(expected)
    assert result["comparison"]["BERTScore"]["difference"] == pytest.approx(
        expected - 100, abs=0.01
    )
