import csv
import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

import vidcap
from tests.output.writing import captioned, failed, lines_of, review, run
from vidcap.results import Alignment, MotionSegment, Segment, Word

CONFIDENCES = {"a": 0.9, "sub/b": 0.2, "c": 0.3, "d": 0.8}


def rich(source):
    if source[0] not in CONFIDENCES:
        return failed(source)
    heard = {"speech": (Segment(0.0, 1.0, "Hello."),), "language": "en", "on_screen": ("A", "B")}
    return replace(captioned(source), confidence=CONFIDENCES[source[0]], doubtful=False, **heard)


@pytest.fixture
def clips(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    found = [(clip, Path("in", f"{clip}.mp4")) for clip in (*CONFIDENCES, "bad")]
    Path("in/sub").mkdir(parents=True)
    for clip, path in found:
        path.write_text(clip)
    run(None, Path("all.jsonl"), found, rich)
    return found


@pytest.fixture
def reviewed(clips):
    review(Path("all.jsonl"), c="my words", d=None)


@pytest.mark.parametrize("form", ["text", "csv", "segments", "media_path", "srt", "vtt"])
def test_an_export_is_what_the_job_would_have_written(form, clips):
    run(form, Path("direct"), clips, rich)
    vidcap.export("all.jsonl", format=form, output="exported")
    direct, exported = (
        [file.read_text() for file in sorted(path.rglob("[!.]*.*")) or [path]]
        for path in (Path("direct"), Path("exported"))
    )
    assert direct == exported and "this is a" in direct[0]


@pytest.mark.parametrize("name", ["all.json", "all.jsonl"])
def test_results_come_back_whole(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    words, parts = (Word("walks", 0, 1, 0.5, True),), (MotionSegment(0, 1, 0, 20, "walks", "walk"),)
    made = {
        "a": replace(rich(("a", "a.mp4")), watched_camera=True, untranscribed=((1.0, 2.0),)),
        "m": Alignment("m", "m.bvh", "he walks", 20.0, "tiny", True, words, parts, take="Take 1"),
    }
    run(None, Path(name), [(r.id, Path(r.path)) for r in made.values()], lambda s: made[s[0]])
    assert vidcap.export(name) == [*made.values()]


def test_a_table_has_the_corrections_and_neither_rejected_nor_doubtful_clips(cli, reviewed):
    done = cli("export", "all.jsonl", "--format", "csv", "--min-confidence", 0.5)
    rows = [*csv.DictReader(done.stdout.splitlines())]
    assert [(row["file_name"], row["text"], row["confidence"]) for row in rows] == [
        ("a.mp4", "this is a", "0.9"),
        ("c.mp4", "my words", "1.0"),
    ]
    assert "1 failed, 1 rejected, 1 below --min-confidence" in done.stderr
    assert vidcap.export("all.jsonl")[2].segments[0].text == "my words"


def test_manifests_and_sidecars_find_the_clips_of_a_downloaded_file(reviewed):
    Path("downloads").mkdir()
    download = shutil.move("all.jsonl", "downloads")
    vidcap.export(download, format="video_path", output="in/train.jsonl", sidecar=True)
    assert lines_of(Path("in/train.jsonl"))[1:] == [
        {"video_path": "sub/b.mp4", "caption": "this is sub/b", "confidence": 0.2},
        {"video_path": "c.mp4", "caption": "my words", "confidence": 1.0},
    ]
    assert Path("in/c.txt").read_text() == "my words\n" and not Path("in/d.txt").exists()
    shutil.move("in", "elsewhere")
    with pytest.raises(vidcap.InputError, match=r"none of its clips can be found, such as in/a"):
        vidcap.export(download, format="media_path")


def test_a_deleted_clip_is_left_out_and_a_renamed_one_is_listed_once(clips, caplog):
    Path("in/a.mp4").unlink()
    run(None, Path("all.jsonl"), [("z", Path("in/c.mp4").rename("in/z.mp4"))])
    vidcap.export("all.jsonl", format="video_path", output="in/train.jsonl", sidecar=True)
    listed = [line["video_path"] for line in lines_of(Path("in/train.jsonl"))]
    assert listed == ["sub/b.mp4", "d.mp4", "z.mp4"]
    assert sorted(path.stem for path in Path("in").rglob("*.txt")) == ["b", "d", "z"]
    assert "Left out 1 clip that cannot be found, such as in/a.mp4" in caplog.text


@pytest.mark.parametrize("form", ["srt", "csv", "segments"])
def test_no_format_gives_a_video_the_caption_of_the_one_it_replaced(form, clips):
    Path("in/c.mp4").replace("in/a.mp4")
    with pytest.raises(vidcap.InputError, match="an earlier version of 1 clip, such as a"):
        vidcap.export("all.jsonl", format=form, output="out")
    assert not Path("out").exists()


def test_sidecars_of_the_model_give_way_to_a_review_and_those_of_a_person_do_not(clips):
    vidcap.export("all.jsonl", sidecar=True)
    Path("in/a.txt").write_text("typed")
    review(Path("all.jsonl"), a="mine", c="my words", d=None)
    vidcap.export("all.jsonl", sidecar=True)
    texts = {file.stem: file.read_text() for file in Path("in").glob("*.txt")}
    assert texts == {"a": "typed", "c": "my words\n"}


def test_a_table_from_before_the_review_is_replaced_unasked(clips):
    run(None, Path("metadata.csv"), clips[:4], rich)
    review(Path("all.jsonl"), c="my words", d=None)
    vidcap.export("all.jsonl", output="metadata.csv")
    assert Path("metadata.csv").read_text().splitlines()[-1].startswith("in/c.mp4,my words,")


def test_exported_records_resume_from_another_folder(clips):
    vidcap.export("all.jsonl", output="far/away/all.json")
    clips[0][1].write_text("edited")
    assert run(None, Path("far/away/all.json"), clips[:4], rich) == ["a"]


def test_nothing_is_replaced_unasked_and_no_review_at_all(cli, clips):
    shutil.copy("all.jsonl", "mine.jsonl")
    review(Path("mine.jsonl"), c="my words")
    Path("notes.csv").write_text("notes")
    refusals = {
        "-o notes.csv": "already exists",
        "-o all.jsonl --force": "is the file to be read",
        "-o in/a.mp4 --force": "is an input",
        "-o mine.jsonl --force": "a person's review",
        "--min-confidence 50": "from 0 to 1",
    }
    for flags, words in refusals.items():
        done = cli("export", "all.jsonl", *flags.split())
        assert done.exit_code == 2 and words in done.stderr
    for flags in ("-o notes.csv --force", "-o notes.csv"):
        assert cli("export", "all.jsonl", *flags.split()).exit_code == 0


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_are_read_as_windows_saves_them(encoding, clips):
    records = lines_of(Path("all.jsonl"))
    records[0]["caption"] = "café"
    for text in (json.dumps(records, indent=2), "\n".join(map(json.dumps, records))):
        Path("saved.json").write_text(text.replace("\\u00e9", "é"), encoding, newline="\r\n")
        assert [result.caption for result in vidcap.export("saved.json")][::3] == [
            "café",
            "this is d",
        ]


def test_records_are_read_as_pandas_saves_them(reviewed):
    records = lines_of(Path("all.jsonl"))
    empty = {key: None for record in records for key in record}
    filled = [empty | record | {"version": record.get("version") and 3.0} for record in records]
    Path("saved.json").write_text(json.dumps(filled))
    assert vidcap.export("saved.json") == vidcap.export("all.jsonl")


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('"duration": 2.0', '"duration": "long"', "a: its record has a wrong `duration`"),
        ('"model": "tiny"', '"name": "tiny"', "entry 1 is not one of vidcap's results"),
        ('"id": "a"', '"id": "../a"', "'../a', which leads out of its folder"),
        ('{"id"', "{id", "is not valid JSON"),
    ],
)
def test_a_bad_file_is_named_with_the_cause(old, new, words, cli, clips):
    Path("bad.jsonl").write_text(Path("all.jsonl").read_text().replace(old, new))
    done = cli("export", "bad.jsonl", "--format", "srt", "-o", "subs")
    assert done.exit_code == 1 and "bad.jsonl: " in done.stderr and words in done.stderr


def test_the_results_of_release_0_2_0_are_exported_without_torch():
    script = "import sys, vidcap; print(len(vidcap.export(sys.argv[1])), 'torch' in sys.modules)"
    stored = Path(__file__).parents[1] / "stored" / "0.2.0" / "results.jsonl"
    assert subprocess.check_output([sys.executable, "-c", script, stored]).split() == [
        b"30",
        b"False",
    ]


def test_subtitles_can_be_had_without_the_descriptions(clips):
    vidcap.export("all.jsonl", format="srt", output="plain", speech_only=True)
    assert Path("plain/a.srt").read_text() == "1\n00:00:00,000 --> 00:00:01,000\nHello.\n\n"
    run(None, Path("silent.jsonl"), clips[:1])
    with pytest.raises(vidcap.UsageError, match="has no speech"):
        vidcap.export("silent.jsonl", format="srt", speech_only=True)
    with pytest.raises(vidcap.UsageError, match="goes with the formats"):
        vidcap.export("all.jsonl", format="csv", speech_only=True)
