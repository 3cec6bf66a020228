"""An output that is written whole resumes, and loses nothing to a later job."""

import csv
import json
import os
import signal
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pytest

from tests.faults import FullDisk, start
from tests.output.writing import IDENTITY, captioned, failed, lines_of, review, run, takes
from vidcap.corpus.captions import read_predictions
from vidcap.errors import StorageError, UsageError
from vidcap.output.reader import read_results
from vidcap.results import Segment

NAMES = ["out.json", "out.csv", "out.txt"]


def anew(source):
    return captioned(source, "new")


def stopping_at_c(source):
    if source[0] == "c":
        raise KeyboardInterrupt
    return anew(source)


def captions_in(path):
    return [record.get("caption") for record in json.loads(path.read_text())]


@pytest.mark.parametrize("job", ["a mistyped input", "a shard", "motions", "another folder"])
def test_results_that_a_job_would_not_remake_need_force(job, sources, tmp_path):
    output = tmp_path / "out.json"
    run(None, output, sources)
    before = output.read_bytes()
    others = {
        "a mistyped input": [("typo", tmp_path / "typo.mp4")],
        "a shard": sources[:2],
        "motions": [(clip, path.with_suffix(".npy")) for clip, path in sources],
        "another folder": [(clip, sources[0][1]) for clip, _ in sources],
    }[job]
    with pytest.raises(UsageError, match=r"out.json: holds \d results? that this .* --force"):
        run(None, output, others, lambda _: pytest.fail("refused too late"))
    assert output.read_bytes() == before
    run(None, output, others, anew, force=True)
    assert captions_in(output) == ["new"] * len(others)


def test_json_resumes_and_keeps_what_was_typed_into_it(sources, tmp_path):
    output = tmp_path / "out.json"
    run(None, output, sources[1:])
    output.write_text(output.read_text().replace("this is c", "typed"))
    assert run(None, output, sources, anew) == ["a"]
    assert captions_in(output) == ["new", "this is sub/b", "typed"]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in", "out.json"]


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("make", [captioned, stopping_at_c])
def test_other_flags_replace_nothing_without_force(name, make, sources, tmp_path):
    output = tmp_path / name
    with suppress(KeyboardInterrupt):
        run(None, output, sources, make, identity=IDENTITY | {"speech": "True"})
    before = output.read_bytes()
    with pytest.raises(UsageError, match=r"(has no --speech|already exists).*--force"):
        run(None, output, sources)
    assert output.read_bytes() == before
    assert run(None, output, sources, force=True) == ["a", "sub/b", "c"]


def test_not_even_force_loses_a_review(sources, tmp_path):
    output = tmp_path / "out.json"
    run(None, output, sources)
    review(output, a="mine", c=None)
    for form in ("csv", "srt"):
        with pytest.raises(UsageError, match="a person's review of 2 clips"):
            run(form, output, sources[:1], force=True)
    with pytest.raises(UsageError, match="a person's review of 1 clip"):
        run(None, output, [("a", sources[1][1])], force=True)
    output.write_text((whole := output.read_text()) + ",")
    with pytest.raises(UsageError, match="may hold a person's review"):
        run(None, output, sources, force=True)
    output.write_text(whole)
    run(None, output, sources[:2], anew, identity={"camera": "True"}, force=True, sidecar=True)
    a, b, c = read_results(output)
    assert (a.result.caption, a.original, b.result.caption, c.rejected) == ("mine", "new", "new", 1)
    assert sources[0][1].with_suffix(".txt").read_text() == "mine\n"


def test_an_input_that_now_fails_keeps_its_result(sources, tmp_path):
    output = tmp_path / "out.json"
    run(None, output, sources)
    run(None, output, sources, lambda s: failed(s) if s[0] == "a" else anew(s), force=True)
    assert captions_in(output) == ["this is a", "new", "new"]


@pytest.mark.parametrize("name", [*NAMES, "out.srt"])
def test_a_job_that_makes_nothing_replaces_nothing(name, sources, tmp_path):
    output = tmp_path / name
    run(None, output, sources[:1])
    before = output.read_bytes()
    run(None, output, sources[:1], failed, force=True)
    with pytest.raises(ZeroDivisionError):
        run(None, output, sources[:1], lambda _: 1 / 0, force=True)
    assert output.read_bytes() == before
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in", name]


@pytest.mark.parametrize("name", NAMES)
def test_an_interrupted_replacement_leaves_the_old_file_and_resumes(name, sources, tmp_path):
    output = tmp_path / name
    run(None, output, sources)
    before = output.read_bytes()
    with pytest.raises(KeyboardInterrupt):
        run(None, output, sources, stopping_at_c, force=True)
    assert output.read_bytes() == before
    assert run(None, output, sources, anew, force=True) == ["c"]
    assert [text for _, text in read_predictions(output)] == ["new"] * 3


@pytest.mark.parametrize("name", [*NAMES, "out.jsonl", "out.segments", "out.video_path"])
@pytest.mark.parametrize("fault", ["kill", "full disk", "bad input"])
def test_every_format_resumes(name, fault, sources, tmp_path):
    def faulty(source):
        if source[0] != "c":
            return captioned(source)
        if fault == "kill":
            os.kill(os.getpid(), signal.SIGKILL)
        return captioned(source, "word " * 4000) if fault == "full disk" else failed(source)

    output, whole = tmp_path / name, tmp_path / f"whole-{name}"
    if fault == "full disk":
        with pytest.raises(StorageError, match=f"/{name}: .*disk is full"), FullDisk(10_000):
            run(None, output, sources, faulty)
    else:
        start(lambda: run(None, output, sources, faulty)).join()
    assert "this is a" in output.read_text()
    assert run(None, output, sources) == ["c"]
    run(None, whole, sources)
    if "json" in name:
        assert read_predictions(output) == read_predictions(whole)
    else:
        assert output.read_bytes() == whole.read_bytes()
    assert not [*tmp_path.glob(".*")]


def test_results_outlive_an_output_that_could_not_be_written(sources, tmp_path, monkeypatch):
    def full(path, content):
        raise StorageError("the disk is full")

    with monkeypatch.context() as patch, pytest.raises(StorageError):
        patch.setattr("vidcap.output.draft.rewrite", full)
        run(None, tmp_path / "out.csv", sources)
    assert run(None, tmp_path / "out.csv", sources) == ["sub/b", "c"]


def test_an_unfinished_table_that_was_edited_is_kept_and_a_deleted_one_redone(sources, tmp_path):
    output = tmp_path / "out.csv"
    with pytest.raises(KeyboardInterrupt):
        run(None, output, sources, stopping_at_c)
    assert read_predictions(output) == [("a", "new"), ("sub/b", "new")]
    output.write_text(output.read_text().replace("new", "typed"))
    with pytest.raises(UsageError, match="already exists"):
        run(None, output, sources)
    output.unlink()
    assert run(None, output, sources, identity={}) == ["a", "sub/b", "c"]


def test_an_edit_while_the_job_runs_is_not_overwritten(sources, tmp_path):
    def reviewing(source):
        if source[0] == "c":
            review(tmp_path / "out.json", a="mine")
        return anew(source)

    with pytest.raises(StorageError, match="was changed while this job ran"):
        run(None, tmp_path / "out.json", sources, reviewing)
    assert run(None, tmp_path / "out.json", sources) == []
    assert captions_in(tmp_path / "out.json") == ["mine", "new", "new"]


def test_a_replaced_file_keeps_its_link_and_its_permissions(sources, tmp_path):
    real, link = tmp_path / "in" / "real.json", tmp_path / "link.json"
    run(None, real, sources)
    real.chmod(0o600)
    link.symlink_to(real)
    run(None, link, sources, anew, force=True)
    assert link.is_symlink() and captions_in(real) == ["new"] * 3
    assert real.stat().st_mode & 0o777 == 0o600


def test_tags_speech_and_the_camera_reach_every_format(sources, tmp_path):
    def rich(source):
        speech = (Segment(0, 1, "=Bonjour,"), Segment(1, 2, "toi")) if source[0] == "c" else ()
        heard = {"speech": speech, "language": "fr" if speech else None}
        seen = {"tags": ("dog", "ball"), "confidence": 0.25, "doubtful": True, "camera": "pan left"}
        return replace(captioned(source), **seen, **heard)

    for name in (*NAMES, "out.jsonl"):
        run(None, tmp_path / name, sources[::2], rich)
    assert list(csv.reader((tmp_path / "out.csv").read_text().splitlines())) == [
        ["file_name", "text", "camera", "language", "speech", "confidence", "doubtful"],
        ["a.mp4", "this is a", "pan left", "", "", "0.25", "true"],
        ["c.mp4", "this is c", "pan left", "fr", "'=Bonjour, toi", "0.25", "true"],
    ]
    assert (tmp_path / "out.txt").read_text().splitlines()[1:3] == [
        "c: this is c",
        "c: [00:00.00 --> 00:01.00]  speech: =Bonjour,",
    ]
    record = json.loads((tmp_path / "out.json").read_text())[1]
    assert record["speech"][1] == {"start": 1, "end": 2, "text": "toi"}
    del record["source"]
    assert record.items() < lines_of(tmp_path / "out.jsonl")[1].items()
    for name in ("out.json", "out.jsonl", "out.csv"):
        assert read_predictions(tmp_path / name) == [("a", "this is a"), ("c", "this is c")]


def test_a_namesake_in_another_folder_does_not_replace_a_result(tmp_path, monkeypatch):
    def caption_in(day):
        (tmp_path / day).mkdir(exist_ok=True)
        monkeypatch.chdir(tmp_path / day)
        Path("0001.mp4").write_text(day)
        run(None, tmp_path / "all.json", [("0001", Path("0001.mp4"))], lambda s: captioned(s, day))

    caption_in("monday")
    caption_in("monday")
    with pytest.raises(UsageError, match=r"monday/0001\.mp4"):
        caption_in("tuesday")
    assert captions_in(tmp_path / "all.json") == ["monday"]


def test_a_moved_video_is_told_from_a_namesake_by_its_content(sources, tmp_path):
    output = tmp_path / "out.json"
    run(None, output, sources[:1])
    moved = sources[0][1].rename(tmp_path / "a.mp4")
    namesake = sources[2][1].rename(tmp_path / "in" / "sub" / "a.mp4")
    with pytest.raises(UsageError, match="holds 1 result"):
        run(None, output, [("a", namesake)], anew)
    assert run(None, output, [("a", moved)], anew) == []


def test_json_has_the_takes_of_today_and_keeps_one_that_now_fails(tmp_path):
    output, source = tmp_path / "out.json", ("takes", tmp_path / "takes.npy")
    for content in ("walks runs sits", "hops runs"):
        source[1].write_text(content)
        run(None, output, [source], takes)
    assert captions_in(output) == ["hops", "runs"]
    outcomes = [anew(("takes#0", source[1])), failed(("takes#1", source[1]))]
    run(None, output, [source], lambda _: outcomes, force=True)
    assert captions_in(output) == ["new", "runs"]


def test_json_that_does_not_name_its_flags_is_replaced_only_by_force(sources, tmp_path):
    output = tmp_path / "out.json"
    output.write_text(json.dumps([captioned(source).to_dict() for source in sources]))
    with pytest.raises(UsageError, match=r"does not say which flags .* --force"):
        run(None, output, sources)
    run(None, output, sources, anew, force=True)
    assert captions_in(output) == ["new"] * 3
