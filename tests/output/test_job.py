import json
import math
import os
from dataclasses import replace
from pathlib import Path

import pytest

import vidcap
from tests.output.writing import captioned, copies, failed, review, run
from vidcap.corpus.captions import read_predictions
from vidcap.errors import StorageError, UsageError
from vidcap.output import paths
from vidcap.output.reader import read_results
from vidcap.results import Alignment, MotionSegment, Segment, Word


def test_text_is_bare_for_one_input_and_labelled_for_several(sources, capsys):
    run(None, None, sources[:1])
    run(None, None, sources[:2])
    run(None, None, sources[2:], several=True)
    assert (
        capsys.readouterr().out == "this is a\na: this is a\nsub/b: this is sub/b\nc: this is c\n"
    )


def test_text_times_segments_and_words(sources, capsys):
    parts = (Segment(0, 59.999, "a dog"), Segment(59.999, 3661.5, "a cat"))
    run("text", None, sources[:1], lambda source: replace(captioned(source), segments=parts))
    words, segments = (Word("walks", 0.1, 1.5, 0.8),), (MotionSegment(0, 2, 0, 40, "walks"),)
    motion = Alignment("a", "a.npy", "he walks", 20, "tiny", True, words, segments)
    run("text", None, sources[:1], lambda _: motion)
    assert capsys.readouterr().out.splitlines() == [
        "[00:00.00 --> 01:00.00]  a dog",
        "[01:00.00 --> 1:01:01.50]  a cat",
        "he walks",
        "segments:",
        "[00:00.00 --> 00:02.00]  walks",
        "words:",
        "[00:00.10 --> 00:01.50]  peak 00:00.80  walks",
    ]


def test_text_has_what_is_on_screen_and_speech_alone_fills_the_sidecar(sources, capsys):
    run("text", None, sources[:1], lambda s: replace(captioned(s), on_screen=("STOP", "Go")))
    heard = {"speech": (Segment(2, 3, "你好"), Segment(3, 4, "世界")), "untranscribed": ((0, 1),)}
    run("text", None, sources[:1], lambda s: replace(captioned(s, ""), **heard), sidecar=True)
    assert capsys.readouterr().out.splitlines()[1:4] == [
        "on screen: STOP | Go",
        "[00:00.00 --> 00:01.00]  speech: (unclear)",
        "[00:02.00 --> 00:03.00]  speech: 你好",
    ]
    assert sources[0][1].with_suffix(".txt").read_text(encoding="utf-8") == "你好世界\n"


@pytest.mark.parametrize("form", ["text", "json", "jsonl", "csv", "srt", "vtt"])
def test_no_format_lets_a_terminal_obey_a_caption(form, sources, capsys):
    run(form, None, sources[:1], lambda source: captioned(source, "café\x1b[2J\x9b\u202e\ud800"))
    printed = capsys.readouterr().out
    assert "café" in printed
    assert printed.replace("\n", "").isprintable()


def test_json_is_one_array_in_order_with_failures_and_no_nan(sources, capsys):
    def make(source):
        return failed(source) if source[0] == "c" else replace(captioned(source), duration=math.nan)

    run("json", None, sources, make)
    records = json.loads(capsys.readouterr().out)
    assert [record["id"] for record in records] == ["a", "sub/b", "c"]
    assert records[0]["duration"] is None
    assert records[2] == failed(sources[2]).to_dict()
    run("json", None, [])
    assert json.loads(capsys.readouterr().out) == []


@pytest.mark.parametrize("name", ["out.json", "out.jsonl", "out.csv", "out.segments"])
def test_a_file_holds_no_absolute_path_and_no_user_name(name, tmp_path, monkeypatch):
    clips = [(clip, tmp_path / "home" / "ann" / f"{clip}.mp4") for clip in "ab"]
    for folder in (clips[0][1].parent, tmp_path / "work"):
        folder.mkdir(parents=True)
    for clip, path in clips:
        path.write_text(clip)
    monkeypatch.chdir(tmp_path / "work")
    monkeypatch.setattr(paths, "_user", lambda: "ann")
    model, output = str(clips[0][1].with_name("run")), tmp_path / "work" / "new" / name

    def make(source):
        return failed(source) if source[0] == "b" else replace(captioned(source), model=model)

    for todo in (["a", "b"], ["b"]):
        assert run(None, output, clips, make, identity={"speech_model": model}) == todo
    for file in output.parent.iterdir():
        assert "ann" not in file.read_text() and str(tmp_path) not in file.read_text()
    if "json" in name:
        assert read_results(output)[0].locate().samefile(clips[0][1])


def test_an_interrupt_closes_the_array(sources, capsys):
    def make(source):
        if source[0] == "c":
            raise KeyboardInterrupt
        return captioned(source)

    with pytest.raises(KeyboardInterrupt):
        run("json", None, sources, make)
    assert [record["id"] for record in json.loads(capsys.readouterr().out)] == ["a", "sub/b"]


@pytest.mark.parametrize("name", ["out.json", "out.csv", "out.txt", "out.srt"])
def test_another_file_is_replaced_only_by_force(name, sources, tmp_path):
    output = tmp_path / name
    output.write_text('[{"id": "a", "caption": "typed by hand"}]')
    with pytest.raises(UsageError, match="--force"):
        run(None, output, sources[:1])
    assert "by hand" in output.read_text()
    run(None, output, sources[:1], force=True)
    assert "this is a" in output.read_text()


@pytest.mark.parametrize("form", ["text", "jsonl", "srt"])
def test_a_video_is_never_the_output(form, sources):
    for _, output in sources[:2]:
        with pytest.raises(UsageError, match="is an input"):
            run(form, output, sources[:1], force=True)
        assert output.read_text().startswith("video")


def test_two_commands_cannot_share_a_json_file(sources, tmp_path):
    def second(_):
        run(None, tmp_path / "out.json", sources)

    with pytest.raises(StorageError, match="another vidcap command"):
        run(None, tmp_path / "out.json", sources, second)


def test_wrong_calls_are_named(sources, tmp_path):
    with pytest.raises(UsageError, match="Did you mean 'jsonl'"):
        run("jsonll", None, sources)
    with pytest.raises(UsageError, match="is a folder"):
        run("json", tmp_path, sources)
    with pytest.raises(UsageError, match="several inputs"):
        run(None, tmp_path / "all.srt", sources)


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")  # noqa: PTH110
def test_a_full_disk_gets_its_remedy(sources, tmp_path):
    (tmp_path / "out.json").symlink_to("/dev/full")
    with pytest.raises(StorageError, match="disk is full"):
        run(None, tmp_path / "out.json", sources)


def test_csv_holds_no_formula_and_reads_back_exactly(tmp_path):
    texts = {
        "-4ws_5_15": "=HYPERLINK(1)",
        "=x": "'=kept",
        "# 1": '+1, "two"; @three',
        "'7": "['not', 'a list']",
        "é, b": "'tis 猫",
        "007": "",
    }
    output = tmp_path / "out.csv"
    sources = [(clip, tmp_path / f"{clip}.MP4") for clip in texts]
    run(None, output, sources, lambda source: captioned(source, texts[source[0]]))
    assert output.read_text(encoding="utf-8").splitlines()[:2] == [
        "file_name,text",
        "./-4ws_5_15.MP4,'=HYPERLINK(1)",
    ]
    assert read_predictions(output) == list(texts.items())


@pytest.mark.parametrize("name", ["out.txt", "out.json", "out.jsonl", "out.csv"])
@pytest.mark.parametrize("count", [1, 3])
def test_every_output_is_a_predictions_file(name, count, sources, tmp_path):
    text = "a sign reads: stop, now"
    run(None, tmp_path / name, sources[:count], lambda s: captioned(s, text), several=True)
    assert read_predictions(tmp_path / name) == [(clip, text) for clip, _ in sources[:count]]


def test_a_manifest_holds_the_login_name_only_by_force(sources, tmp_path, monkeypatch):
    monkeypatch.setattr("vidcap.output.paths._user", lambda: "in")
    run(None, results := tmp_path / "out.jsonl", sources)
    flags = {"format": "media_path", "output": tmp_path / "far" / "m.json"}
    with pytest.raises(UsageError, match="login name"):
        run(*flags.values(), sources)
    with pytest.raises(UsageError, match="login name"):
        vidcap.export(results, **flags)
    vidcap.export(results, **flags, force=True)
    assert json.loads(flags["output"].read_text())[0]["media_path"] == "../in/a.mp4"


@pytest.mark.parametrize(("start", "way"), [("work", "../home/ann"), ("home", "ann")])
def test_a_relative_path_holds_no_login_name_either(start, way, tmp_path, monkeypatch):
    for folder in ("work", "home/ann"):
        (tmp_path / folder).mkdir(parents=True)
    monkeypatch.setattr(paths, "_user", lambda: "ann")
    monkeypatch.setenv("HOME", str(tmp_path / "home/ann"))
    monkeypatch.chdir(tmp_path / start)
    clips, model = [(clip, Path(way, f"{clip}.mp4")) for clip in "ab"], f"{way}/run"
    clips[0][1].write_text("a")

    def make(source):
        return failed(source) if source[0] == "b" else replace(captioned(source), model=model)

    for todo in (["a", "b"], ["b"]):
        assert run(None, Path("o.jsonl"), clips, make, identity={"speech_model": model}) == todo
    assert "ann" not in Path("o.jsonl").read_text()
    assert read_results(Path("o.jsonl"))[0].locate().samefile(clips[0][1])


def test_a_table_of_folders_that_were_captioned_apart_finds_every_clip(sources, tmp_path):
    output, table = tmp_path / "out.jsonl", tmp_path / "in" / "metadata.csv"
    run(None, output, [("b", sources[1][1])])
    vidcap.export(output, output=table)
    assert table.read_text() == (first := "file_name,text\nsub/b.mp4,this is b\n")
    run(None, output, sources[:1])
    vidcap.export(output, output=table, force=True)
    assert table.read_text() == f"{first}a.mp4,this is a\n"


def test_a_forced_job_can_be_repeated_though_a_reviewed_video_is_gone(sources, tmp_path):
    run(None, output := tmp_path / "out.json", sources)
    review(output, a="mine")
    sources[0][1].unlink()
    run(None, output, sources[1:], identity={"model": "other"}, force=True)
    assert run(None, output, sources[1:], identity={"model": "other"}) == []
    assert vidcap.export(output)[-1].caption == "mine"


@pytest.mark.parametrize("name", ["out.json", "out.jsonl"])
def test_a_caption_that_was_typed_over_is_a_correction(name, sources, tmp_path, caplog):
    flags = {"looks": lambda result: result.id}
    run(None, output := tmp_path / name, sources, **flags)
    output.write_text(output.read_text().replace('"caption": "this is a"', '"caption": "mine"'))
    assert dict(read_predictions(output))["a"] == "mine" and "as edited" in caplog.text
    sources[0][1].write_text("encoded anew")
    assert run(None, output, sources, **flags) == ["a"]
    mine, other, _ = vidcap.export(output)
    assert (mine.caption, mine.segments[0].text, mine.confidence) == ("mine", "mine", 1)
    assert other.confidence is None


def test_a_mended_transcript_is_copied_before_its_video_is_done_again(sources, tmp_path):
    def make(source):
        return replace(captioned(source), speech=(Segment(0, 1, "Comments"),), language="en")

    run(None, output := tmp_path / "out.json", sources, make)
    output.write_text(mended := output.read_text().replace("Comments", "Commons"))
    sources[0][1].write_text("encoded anew")
    run(None, output, sources, make)
    assert copies(tmp_path) == {"1/out.json": mended}


def test_force_keeps_a_copy_of_each_correction_once(sources):
    mine = sources[0][1].with_suffix(".txt")
    run(None, None, sources, sidecar=True)
    for text in ("first", "second", "first"):
        mine.write_text(text)
        run(None, None, sources, sidecar=True, force=True)
    assert mine.read_text() == "this is a\n"
    assert copies(mine.parent) == {"1/a.txt": "first", "2/a.txt": "second"}


@pytest.mark.parametrize("name", ["a.srt", "a.csv", "a.json", "a.txt", "a.vtt"])
def test_force_keeps_a_copy_of_any_corrected_output(name, sources, tmp_path):
    output = tmp_path / name
    run(None, output, sources[:1])
    run(None, output, sources[:1], force=True)
    assert not copies(tmp_path) or name == "a.json"  # which has the input's stamp once it is old
    output.write_text(corrected := output.read_text().replace("this is", "that was"))
    run(None, output, sources[:1], force=True)
    assert "this is" in output.read_text() and corrected in copies(tmp_path).values()


def test_force_copies_no_sidecar_that_the_results_hold(sources, tmp_path):
    output, folder = tmp_path / "out.jsonl", sources[0][1].parent
    run(None, output, sources, sidecar=True)
    review(output, a="reviewed", c=None)
    (folder / "c.txt").write_text("typed")
    run(None, output, sources, sidecar=True, force=True)
    assert copies(folder) == {"1/c.txt": "typed"} and not (folder / "c.txt").exists()
