"""A JSON Lines file resumes, and skips only what it really holds."""

import json
import shutil
from functools import partial
from pathlib import Path

import pytest

from tests.faults import start
from tests.output.writing import IDENTITY, captioned, failed, lines_of, review, run, takes
from vidcap.corpus.captions import read_predictions
from vidcap.errors import InputError, StorageError, UsageError
from vidcap.output.reader import read_results
from vidcap.runtime import fingerprint


def said(path):
    return {record.id: record.fields.get("caption") for record in read_results(path)}


def test_jsonl_skips_the_finished_and_retries_the_failed(sources, tmp_path):
    output = tmp_path / "out.jsonl"
    for _ in range(2):
        run(None, output, sources[:2], lambda s: failed(s) if s[0] == "a" else captioned(s))
    assert len(lines_of(output)) == 2
    assert run(None, output, sources) == ["a", "c"]
    assert run(None, output, sources) == []
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in", "out.jsonl"]
    assert sorted(read_predictions(output)) == sorted((c, f"this is {c}") for c, _ in sources)


@pytest.mark.parametrize(
    ("lost", "left", "redone"),
    [
        (1, b"", []),
        (2, b"", ["c"]),
        (60, b"", ["c"]),
        (60, b"\n", ["c"]),
        (60, b"\0" * 60, ["c"]),
        (0, b"\0" * 4096, []),
        (0, b"\0" * 9 + b"\n", []),
    ],
    ids=lambda value: repr(value)[:12],
)
def test_jsonl_survives_a_torn_last_line(lost, left, redone, sources, tmp_path):
    output = tmp_path / "out.jsonl"
    run(None, output, sources)
    output.write_bytes(output.read_bytes()[: -lost or None] + left)
    assert len(read_results(output)) == 3 - len(redone)
    assert run(None, output, sources) == redone
    assert [line["id"] for line in lines_of(output)] == ["a", "sub/b", "c"]


@pytest.mark.parametrize("number", [0, 2])
def test_any_other_damaged_line_is_kept_and_its_clip_redone(number, sources, tmp_path, caplog):
    output = tmp_path / "out.jsonl"
    run(None, output, sources)
    lines = output.read_bytes().splitlines(keepends=True)
    lines[number] = lines[number].replace(b'"caption": "', b'"caption": "a "slip" ')
    output.write_bytes(damaged := b"".join(lines))
    with pytest.raises(InputError, match=f"line {number + 1} is not valid JSON"):
        read_results(output)
    assert run(None, output, sources) == [sources[number][0]]
    assert output.read_bytes().startswith(damaged) and f"line {number + 1} is dam" in caplog.text
    assert len(read_results(output)) == 3


@pytest.mark.parametrize(
    ("had", "has", "words"),
    [
        ({"camera": "True"}, {}, "made with --camera, and this command has no --camera"),
        ({}, {"max_words": "5"}, "with no --max-words, and this command has --max-words 5"),
        ({}, {"ground": "False"}, "this command has --no-ground"),
        ({}, {"captioner": "3"}, "another release of vidcap made with tiny"),
        ({"model": "weights 1"}, {"model": "weights 2"}, "--model tiny, .* other weights"),
    ],
)
def test_a_refusal_names_the_flag(had, has, words, sources, tmp_path):
    run(None, tmp_path / "out.jsonl", sources[:1], identity=had)
    with pytest.raises(UsageError, match=words):
        run(None, tmp_path / "out.jsonl", sources, identity=has)


def test_a_restored_clip_gets_its_result_back(sources, tmp_path):
    output, (_, path) = tmp_path / "out.jsonl", sources[0]
    run(None, output, sources[:1])
    review(output, a="mine")
    path.write_text("")
    run(None, output, sources[:1], failed)
    assert said(output) == {"a": None}
    path.write_text("video a")
    run(None, output, sources[:1])
    assert lines_of(output)[-1]["caption"] == "mine" and said(output) == {"a": "mine"}
    assert run(None, output, sources[:1]) == []


def test_jsonl_refuses_other_settings_other_files_and_later_versions(sources, tmp_path):
    output = tmp_path / "out.jsonl"
    run(None, output, sources[:1])
    before = output.read_text()
    with pytest.raises(UsageError, match=r'--prompt "Describe it.", and .* --prompt "Be brief."'):
        run(None, output, sources, identity=IDENTITY | {"prompt": "Be brief."}, force=True)
    with pytest.raises(UsageError, match="now means"):
        run(None, output, [("a", sources[2][1])])
    assert output.read_text() == before
    output.write_text(before.replace('"version": 3', '"version": 4'))
    with pytest.raises(StorageError, match="Upgrade"):
        run(None, output, sources)


@pytest.mark.parametrize("content", ['{"id": "a", "text": "mine"}', "notes", "notes\n"])
def test_jsonl_leaves_a_foreign_file_alone(content, sources, tmp_path):
    output = tmp_path / "out.jsonl"
    output.write_text(content)
    with pytest.raises(UsageError, match="line 1 is not one of vidcap's"):
        run(None, output, sources, force=True)
    assert output.read_text() == content


def test_a_second_writer_with_other_settings_is_stopped(sources, tmp_path):
    output = tmp_path / "out.jsonl"

    def overtaken(source):
        run(None, output, sources[:1])
        return captioned(source)

    with pytest.raises(UsageError, match="--model tiny"):
        run(None, output, sources[1:], overtaken, identity={"model": "other"})


def test_two_processes_write_each_clip_once(tmp_path):
    output = tmp_path / "out.jsonl"
    clips = [(str(n), tmp_path / f"{n}.mp4") for n in range(60)]
    for clip, path in clips:
        path.write_text(clip)
    long = partial(captioned, text="word " * 2000)
    children = [start(partial(run, None, output, own, long)) for own in (clips[:40], clips[20:])]
    for child in children:
        child.join()
    assert [child.exitcode for child in children] == [0, 0]
    assert sorted(int(record["id"]) for record in lines_of(output)) == list(range(60))


def test_a_replaced_or_half_copied_video_is_done_again(sources, tmp_path):
    output = tmp_path / "out.jsonl"
    run(None, output, sources)
    sources[0][1].write_text("video a, and its second half")
    assert run(None, output, sources, lambda source: captioned(source, "whole")) == ["a"]
    assert run(None, output, sources) == []
    assert [line["caption"] for line in lines_of(output)[::3]] == ["this is a", "whole"]


def test_a_video_that_grows_during_the_job_is_done_by_the_next(sources, tmp_path):
    def while_copying(source):
        source[1].write_text("all of it")
        return captioned(source)

    run(None, tmp_path / "out.jsonl", sources[:1], while_copying)
    assert run(None, tmp_path / "out.jsonl", sources[:1]) == ["a"]


def test_the_same_name_in_another_folder_is_refused_by_name(tmp_path, monkeypatch):
    def day(name, **options):
        (tmp_path / name).mkdir(exist_ok=True)
        monkeypatch.chdir(tmp_path / name)
        Path("0001.mp4").write_text(name)
        return run(None, Path("../all.jsonl"), [("0001", Path("0001.mp4"))], **options)

    day("monday")
    with pytest.raises(UsageError, match=r"monday.0001.mp4, and .*tuesday.0001.mp4"):
        day("tuesday")
    assert day("tuesday", force=True) == ["0001"]
    assert len(lines_of(tmp_path / "all.jsonl")) == 2


def test_moved_videos_are_finished_and_untouched_ones_are_not_read(sources, tmp_path, monkeypatch):
    output = tmp_path / "out.jsonl"
    monkeypatch.setattr(fingerprint, "_SETTLED_SECONDS", -1)
    run(None, output, sources)
    copy = shutil.copytree(tmp_path / "in", tmp_path / "copy")
    assert run(None, output, [(clip, copy / f"{clip}.mp4") for clip, _ in sources]) == []
    monkeypatch.setattr(fingerprint, "digest", lambda _: pytest.fail("read again"))
    assert run(None, output, sources) == []


def test_a_file_of_takes_has_just_the_takes_of_its_content(tmp_path):
    output, source = tmp_path / "out.jsonl", ("takes", tmp_path / "takes.npy")
    source[1].write_text("walks runs sits")
    assert [run(None, output, [source], takes) for _ in range(2)] == [["takes"], []]
    source[1].write_text("hops runs")
    assert [run(None, output, [source], takes) for _ in range(2)] == [["takes"], []]
    assert said(output) == {"takes#0": "hops", "takes#1": "runs"}
    assert read_predictions(output) == [("takes#0", "hops"), ("takes#1", "runs")]
    assert "error" in {line["id"]: line for line in lines_of(output)}["takes#2"]


def test_takes_that_were_cut_short_are_completed(tmp_path):
    output, source = tmp_path / "out.jsonl", ("takes", tmp_path / "takes.npy")
    source[1].write_text("walks runs sits")
    run(None, output, [source], takes)
    output.write_bytes(output.read_bytes()[:-20])
    assert run(None, output, [source], takes) == ["takes"]
    assert [line["caption"] for line in lines_of(output)] == ["walks", "runs", "sits"]


def test_a_file_named_like_a_take_is_an_input_of_its_own(tmp_path):
    clips = [(name, tmp_path / f"{name}.mp4") for name in ("a", "a#1")]
    for clip, path in clips:
        path.write_text(clip)
    run(None, tmp_path / "out.jsonl", clips)
    assert run(None, tmp_path / "out.jsonl", clips) == []


def test_version_2_resumes_and_is_not_rewritten(sources, tmp_path):
    output, (_, path) = tmp_path / "out.jsonl", sources[0]
    source = {"file": str(path), "digest": fingerprint.digest(path), "stamp": "0"}
    line = captioned(sources[0]).to_dict() | {"settings": IDENTITY, "source": source, "version": 2}
    output.write_text(json.dumps(line) + "\n")
    with pytest.raises(UsageError, match="another release of vidcap made with tiny"):
        run(None, output, sources, identity={"model": "larger", "captioner": "3"})
    assert run(None, output, sources) == ["sub/b", "c"]
    path.write_text("edited")
    assert run(None, output, sources) == ["a"]
    assert output.read_text().startswith(json.dumps(line))


def test_version_1_resumes(sources, tmp_path, caplog):
    output = tmp_path / "out.jsonl"
    line = captioned(sources[0]).to_dict() | {"settings": IDENTITY, "version": 1}
    output.write_text(json.dumps(line) + "\n")
    assert run(None, output, sources) == ["sub/b", "c"]
    assert "1 clip can be matched by name only" in caplog.text
    with pytest.raises(UsageError, match="now means"):
        run(None, output, [("a", sources[2][1])])


@pytest.mark.parametrize("ending", [b"\r", b""])
def test_records_without_line_feeds_are_not_taken_for_a_torn_line(ending, sources, tmp_path):
    output = tmp_path / "out.jsonl"
    run(None, output, sources)
    output.write_bytes(joined := output.read_bytes().replace(b"\n", ending))
    with pytest.raises(UsageError, match="line 1"):
        run(None, output, sources)
    assert output.read_bytes() == joined


def test_a_folder_of_pictures_is_known_by_its_pictures_alone(tmp_path):
    for number in (1, 2):
        (tmp_path / f"{number}.png").write_text(f"picture {number}")
    output, clip = tmp_path / "out.jsonl", [("frames", tmp_path)]
    assert run(None, output, clip) == ["frames"]
    assert run(None, output, clip) == []
    (tmp_path / "2.png").write_text("another picture")
    assert run(None, output, clip) == ["frames"]


def test_the_caption_of_a_video_that_was_replaced_by_a_bad_one_is_not_scored(sources, tmp_path):
    output = tmp_path / "out.jsonl"
    run(None, output, sources[:2])
    sources[0][1].write_text("")
    assert run(None, output, sources[:2], failed) == ["a"]
    assert read_predictions(output) == [("sub/b", "this is sub/b")]


def test_a_side_effect_that_fails_does_not_hide_a_finished_result(sources, tmp_path):
    run(None, output := tmp_path / "out.jsonl", sources[:1])
    assert run(None, output, sources[:1], failed, redo=True) == ["a"]
    assert said(output) == {"a": "this is a"}
