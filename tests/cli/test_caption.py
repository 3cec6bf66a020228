import json
import re
import shutil
import sys
from contextlib import contextmanager
from inspect import signature
from itertools import pairwise

import pytest
from PIL import Image
from typer.main import get_command

import vidcap
from tests.tiny import COLOURS
from vidcap.cli.app import app
from vidcap.demo.film import write_film
from vidcap.output.sinks import to_stdout
from vidcap.report import explain
from vidcap.runtime.terminal import progress
from vidcap.video.options import Options
from vidcap.video.read.frames import sample_frames


@pytest.fixture
def folder(videos, tmp_path):
    (tmp_path / "clips").mkdir()
    for colour in COLOURS:
        clip = videos.parent / "clips" / f"test-{colour}-fades-0.mp4"
        shutil.copy(clip, tmp_path / "clips" / f"{colour}.mp4")
    return tmp_path / "clips"


def test_json_keeps_the_order_and_a_bad_file_fails_alone(cli, trained, folder):
    (folder / "empty.mp4").touch()
    result = cli("caption", folder, "--model", trained("mams"), "--format", "json")
    blue, empty, *_ = records = json.loads(result.stdout)
    assert result.exit_code == 1
    assert [record["id"] for record in records] == ["blue", "empty", "green", "red"]
    assert [*empty] == ["id", "path", "error"]
    assert blue["segments"] == [{"start": 0, "end": 2, "text": blue["caption"]}]
    assert len(blue["frames"]) == {"small": 2, "large": 4}[blue["route"]]
    assert set(blue["frames"]) <= {0.25, 0.75, 1.25, 1.75}


def test_a_library_is_captioned_over_several_runs(cli, trained, folder, tmp_path):
    log = tmp_path / "captions.jsonl"
    options = "--model", trained("baseline"), "--output", log, "--prefix", "clip:"
    assert cli("caption", folder / "red.mp4", *options).exit_code == 0
    assert cli("caption", folder, *options, "--sidecar").exit_code == 0
    assert [json.loads(line)["id"] for line in log.open()] == ["red", "blue", "green"]
    assert (folder / "green.txt").read_text().startswith("clip: a green screen fades")
    assert cli("caption", folder, "--model", trained("mams"), "--output", log).exit_code == 2


def test_python_writes_and_resumes_as_the_command_does(cli, trained, folder, tmp_path, capsys):
    flags = {"model": trained("baseline"), "output": tmp_path / "all.json"}
    (folder / "take.bvh").touch()
    first = vidcap.caption(folder, exclude="green.*", sidecar=True, **flags)
    assert sorted(path.stem for path in folder.glob("*.txt")) == ["blue", "red"]
    blue, green, red, take = vidcap.caption([folder, folder / "take.bvh"], **flags)
    assert [blue.caption, red.path] == [first[0].caption, first[1].path] and green.id == "green"
    assert take.error.endswith("is a motion file. Use `vidcap align` for it.")
    assert capsys.readouterr().out == ""
    with pytest.raises(vidcap.UsageError, match="this command has --camera"):
        vidcap.caption(folder, camera=True, **flags)
    with pytest.raises(vidcap.VidcapError, match="1 input failed"):
        vidcap.caption(folder / "take.bvh", max_failures=0)


def test_the_review_page_is_written_by_caption_and_by_export(cli, trained, folder, tmp_path):
    for name in ("all.jsonl", "direct.html"):
        vidcap.caption(folder, model=trained("baseline"), output=tmp_path / name)
    for _ in range(2):
        assert cli("export", tmp_path / "all.jsonl", "-o", tmp_path / "page.html").exit_code == 0
    for name in ("direct.html", "page.html"):
        page = (tmp_path / name).read_text()
        assert "a green screen fades" in page and tmp_path.parent.name not in page


@pytest.mark.parametrize("name", ["caption", "align", "export"])
def test_every_flag_has_its_keyword(name):
    _, *flags = get_command(app).commands[name].params
    assert {flag.name for flag in flags} <= signature(getattr(vidcap, name)).parameters.keys()


def test_a_timeline_captions_each_scene(cli, trained, folder, tmp_path):
    scenes = [sample_frames(folder / f"{colour}.mp4", 32).images for colour in ("red", "blue")]
    write_film(tmp_path / "film.mp4", [Image.fromarray(i) for own in scenes for i in own], 16)
    options = "--model", trained("baseline"), "--timeline", "--format", "srt"
    assert re.fullmatch(
        r"1\n00:00:00,000 --> 00:00:02,000\na red screen fades.*\n\n"
        r"2\n00:00:02,000 --> 00:00:04,000\na blue screen fades.*\n+",
        cli("caption", tmp_path / "film.mp4", *options).stdout,
    )


def test_a_long_video_gets_a_hint(cli, trained, tmp_path):
    write_film(tmp_path / "long.mp4", [Image.new("RGB", (32, 32))] * 180, 1)
    assert (
        "--timeline" in cli("caption", tmp_path / "long.mp4", "--model", trained("baseline")).stderr
    )


@pytest.mark.parametrize("method", ["mams", "mopvc"])
def test_explain_draws_what_the_model_did(method, cli, trained, folder, tmp_path, monkeypatch):
    shown, write = [], explain._Sheet.text
    monkeypatch.setattr(
        explain._Sheet,
        "text",
        lambda *text, **style: shown.append(text[3]) or write(*text, **style),
    )
    options = "--model", trained(method), "--explain", tmp_path / "why.png", "--format", "json"
    (result,) = json.loads(cli("caption", folder / "red.mp4", *options).stdout)
    assert Image.open(tmp_path / "why.png").width > 500
    assert shown[0] == result["caption"] and shown[0].startswith("a red screen")
    if method == "mams":
        assert shown[1].startswith(f"Route: {result['route']}. {len(result['frames'])} of 4 frames")
        assert {f"{time:.1f} s" for time in result["frames"]} <= set(shown)
    else:
        assert {("a", "DET"), ("red", "ADJ"), ("screen", "NOUN")} <= set(pairwise(shown))


def test_max_words_leaves_no_dangling_word():
    assert Options(max_words=6).shape("A man is playing with a dog.") == "A man is playing."


def test_a_local_model_folder_and_its_options(tiny_vlm, folder):
    def said(**options):
        return [result.caption for result in vidcap.caption(folder, model=tiny_vlm, **options)]

    plain = said()
    assert all(plain)
    assert said() == plain != said(prompt="Which dog?")
    assert said(frames=3) != plain


def test_a_timeline_tells_of_its_parts(cli, trained, tmp_path, monkeypatch):
    told = []

    @contextmanager
    def at_every_step(label, tally):
        yield lambda count: (tally.advance(count), told.append(str(tally)))

    monkeypatch.setattr("vidcap.runtime.terminal._lines", at_every_step)
    shots = [Image.new("RGB", (32, 32), colour) for colour in ("red", "blue", "green")]
    write_film(tmp_path / "long.mp4", [shot for shot in shots for _ in range(8)], 4)
    cli("caption", tmp_path / "long.mp4", "--model", trained("baseline"), "--timeline")
    assert any(line.startswith("2/3 parts") for line in told)


def test_results_pass_a_terminals_progress_bar_unchanged(capsys, caplog, monkeypatch):
    line = '{"path": "a [draft] :dog: ' + "long " * 40 + 'name.mp4"}'
    caplog.set_level("INFO", "vidcap")
    monkeypatch.setenv("FORCE_COLOR", "1")
    for stream in (sys.stdout, sys.stderr):
        monkeypatch.setattr(stream, "isatty", lambda: True)
    with progress("Captioning", 1):
        to_stdout(line)
    assert line in "".join(capsys.readouterr())
