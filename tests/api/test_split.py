"""`caption --split`, around a model that names the shot that it is shown."""

import csv
import itertools
import json
import shutil
from pathlib import Path

import av
import numpy as np
import pytest

import vidcap
from tests.output.writing import lines_of
from tests.video.scenes.test_camera import texture
from tests.video.sounds import tone, write_talkie
from tests.video.videos import distance, scene, write_video
from vidcap.corpus.captions import read_references
from vidcap.errors import UsageError
from vidcap.video.describer import Description, Shown
from vidcap.video.read.frames import every_frame, sample_frames
from vidcap.video.read.sound import RATE, SoundTrack

FPS = 8
SHOTS = [scene(0, 20), scene(1, 8), scene(2, 48)]  # 2.5 s, too short, and too long
DETAIL = texture(0, 192, 128)[::2, ::2] // 3  # by which a copy is known
SHOTS[0] = [picture // 2 + DETAIL for picture in SHOTS[0]]
GROUND = texture(1, 288, 128)[::2, ::2] // 2  # a smooth pan is close to counting as two events
SHOTS[2] = [picture // 2 + GROUND[:, step : step + 96] for step, picture in enumerate(SHOTS[2])]
NAMES = ["film_000000-000019", "film_000036-000059", "film_000060-000083"]
CLOCK = itertools.count(1)


class NamesShots:
    batch_size, workers = 1, 1
    calls, stop_at = 0, None

    def read(self, path, span=None):
        return Shown(sample_frames(path, 1, span=span))

    def describe(self, clips):
        self.calls += 1
        if self.calls == self.stop_at:
            raise KeyboardInterrupt
        return [Description(f"Shot {shot_of(clips[0].frames.images[0])}.", None, 0.7, False)]


def shot_of(picture):
    colour = picture.mean(axis=(0, 1))
    return int(np.argmin([distance(np.mean(shot, axis=(0, 1, 2)), colour) for shot in SHOTS]))


@pytest.fixture(autouse=True)
def model(monkeypatch, tmp_path):
    model = NamesShots()
    monkeypatch.setattr("vidcap.api.caption.load_describer", lambda *_: model)
    monkeypatch.chdir(tmp_path)
    Path("raw").mkdir()
    black = [0 * SHOTS[0][0]] * 8
    write_video(Path("raw/film.mp4"), SHOTS[0] + SHOTS[1] + black + SHOTS[2], fps=FPS)
    return model


def split(videos="raw", **flags):
    return vidcap.caption(videos, split="out", device="cpu", **{"max_seconds": 4} | flags)


def table():
    with Path("out/metadata.csv").open(newline="") as file:
        return {Path(row["file_name"]).stem: row for row in csv.DictReader(file)}


def files():
    return {p.name: p.read_bytes() for p in Path("out").iterdir() if p.is_file()}


def assert_holds(names):
    own = {f"{name}.{kind}" for name in names for kind in ("mp4", "txt")}
    assert files().keys() == own | {"metadata.csv", "captions.jsonl"}
    assert Path("out/metadata.csv").read_text().count("\n") == len(names) + 1
    assert sorted(table()) == sorted(r.id for r in vidcap.export("out/captions.jsonl")) == names


def assert_says(captions):
    """The record, the table and the text files agree."""
    records = lines_of(Path("out/captions.jsonl"))
    assert {r["id"]: r["caption"] for r in records if not r.get("rejected")} == captions
    assert {name: row["text"] for name, row in table().items()} == captions
    assert {file.stem: file.read_text().strip() for file in Path("out").glob("*.txt")} == captions


def reviewed(file, changes):
    """Save a review as the page does. A text corrects, None rejects, and False takes all back."""
    records = lines_of(Path("out/captions.jsonl"))
    for record in (record for record in records if record["id"] in changes):
        text, model = changes[record["id"]], record.pop("original", record["caption"])
        record["reviewed_at"] = next(CLOCK)
        record |= {"caption": text or model, "rejected": text is None}
        record |= {"original": model} if text else {}
    for record in records:
        record["source"]["file"] = f"out/{record['path']}"
    Path(file).write_text("".join(f"{json.dumps(record)}\n" for record in records))
    return file


def test_each_shot_becomes_a_captioned_clip(cli, tmp_path):
    result = cli("caption", tmp_path / "raw", "--split", "out", "--max-seconds", 4)
    assert result.exit_code == 0
    assert "Left out: 1 shot under 2 s, 1 blank screen." in result.stderr
    assert_holds(NAMES)
    for name, shot, count in zip(NAMES, (0, 2, 2), (20, 24, 24), strict=True):
        frames = every_frame(Path(f"out/{name}.mp4"), short_side=64)
        assert [shot_of(picture) for _, picture in frames] == [shot] * count
        assert Path(f"out/{name}.txt").read_text() == f"Shot {shot}.\n"
    row = table()[NAMES[1]]
    assert float(row.pop("motion")) == pytest.approx(FPS / np.sqrt(96 * 64), rel=0.25)
    assert row == {
        "file_name": f"{NAMES[1]}.mp4",
        "text": "Shot 2.",
        "confidence": "0.7",
        "doubtful": "false",
        "source_video": "film.mp4",
        "source_start": "4.5",
        "source_end": "7.5",
        "seconds": "3.0",
        "frame_count": "24",
        "width": "96",
        "height": "64",
        "fps": "8.0",
        "camera": "pan right",
        "duplicate_of": "",
    }
    assert not any(tmp_path.name.encode() in content for content in files().values())

    Path("data.toml").write_text('[datasets.mine]\nvideos = "out"\n')
    checked = cli("check")
    assert checked.exit_code == 0, checked.stderr


def test_each_clip_has_its_own_part_of_the_sound():
    write_talkie(Path("talk.mkv"), {3: tone(1), 5: tone(0.5)}, 6, start=2)
    heard = []
    for result in split("talk.mkv", max_seconds=2):
        (samples,) = SoundTrack(Path(result.path)).blocks(3 * RATE)
        heard.append([bool(part.std() > 0.1) for part in np.split(samples[0, : 2 * RATE], 4)])
    assert heard == [[False, False, True, True], [False, False, True, False], [False] * 4]


def test_a_clip_with_damaged_frames_is_left_out(caplog):
    path = write_video(Path("torn.mp4"), SHOTS[2], fps=FPS)
    with av.open(str(path)) as file:
        packet = [*file.demux(video=0)][36]
    with path.open("rb+") as file:
        file.seek(packet.pos + packet.size // 2)
        file.write(b"\0\0\1\xff" * (packet.size // 8))
    with caplog.at_level("INFO", "vidcap"):
        (sound,) = split(path)
    assert sound.id.startswith("torn_000000-") and "1 damaged part" in caplog.text
    assert_holds([sound.id])


def test_a_stopped_job_resumes_to_the_same_folder(model):
    split()
    whole = files()
    shutil.rmtree("out")
    model.stop_at = model.calls + 2
    with pytest.raises(KeyboardInterrupt):
        split()
    Path(f"out/{NAMES[2]}.mp4").rename("out/.0a1b.vidcap-tmp")
    with Path("out/metadata.csv").open("a") as file:
        file.write(NAMES[1][:7])
    assert [result.id for result in split()] == NAMES
    assert files() == whole
    assert model.calls == model.stop_at + 2
    assert len(split(".")) == 3  # its own clips are no footage
    assert (files(), model.calls) == (whole, model.stop_at + 2)


def test_only_force_replaces_a_cut_and_then_none_of_it_is_left():
    split()
    before = files()
    with pytest.raises(UsageError, match=r"--max-seconds 4, .* --max-seconds 9"):
        split(max_seconds=9)
    write_video(Path("raw/film.mp4"), SHOTS[2], fps=FPS)
    assert "has changed since it was cut" in split()[0].error
    assert files() == before
    split(force=True)
    assert_holds(["film_000000-000023", "film_000024-000047"])
    split(force=True, max_seconds=9)
    assert_holds(["film_000000-000047"])


def test_a_persons_work_outlives_later_jobs(caplog):
    split()
    Path(f"out/{NAMES[0]}.txt").write_text("Mine, in the file.\n")
    header, first, second, _ = Path("out/metadata.csv").read_text().splitlines(keepends=True)
    Path("out/metadata.csv").write_text(header + first + second.replace("Shot 2.", "Mine too."))
    edited = {NAMES[0]: "Mine, in the file.", NAMES[1]: "Mine too."}
    assert {r.id: r.caption for r in vidcap.export("out/captions.jsonl")} == edited
    split()
    assert_says(edited)
    assert [r.caption for r in split(force=True, max_seconds=9)] == [
        "Mine, in the file.",
        "Shot 2.",
    ]
    assert "lacks 1 clip whose caption a person corrected" in caplog.text
    assert [r.caption for r in split(force=True)] == ["Mine, in the file.", "Mine too."]
    assert [row["text"] for row in table().values()] == ["Mine, in the file.", "Mine too."]


@pytest.mark.parametrize(
    "flags", [{"output": "out/metadata.csv"}, {"output": "out/captions.jsonl"}, {"sidecar": True}]
)
def test_a_review_is_merged_into_the_folders_record(flags):
    split()
    vidcap.export(reviewed("first.jsonl", {NAMES[0]: "Mine.", NAMES[1]: None}), **flags)
    assert_says({NAMES[0]: "Mine.", NAMES[2]: "Shot 2."})
    assert [row["confidence"] for row in table().values()] == ["1.0", "0.7"]
    before = files()
    assert [result.caption for result in split()] == ["Mine.", "Shot 2."]
    assert files() == before


def test_no_review_costs_a_later_one_or_newer_clips(caplog):
    def put(file):
        vidcap.export(file, output="out/metadata.csv", sidecar=True, force=True)

    split()
    blank = reviewed("blank.jsonl", {})
    put(first := reviewed("first.jsonl", {NAMES[0]: "Mine.", NAMES[1]: None, NAMES[2]: "Too."}))
    write_video(Path("raw/more.mp4"), SHOTS[0], fps=FPS)
    split()
    put(blank)
    rest = {NAMES[2]: "Too.", "more_000000-000019": "Shot 0."}
    assert_says({NAMES[0]: "Mine."} | rest)
    put(reviewed("second.jsonl", {NAMES[0]: "Better.", NAMES[1]: False}))
    put(first)
    assert_says({NAMES[0]: "Better.", NAMES[1]: "Shot 2."} | rest)
    assert "the review of 2 clips" in caplog.text and "has a later review" in caplog.text


def test_a_new_cut_keeps_accepted_captions_and_is_sure_of_them(model):
    split()
    first = reviewed("first.jsonl", {NAMES[0]: "Old.", NAMES[1]: None})
    vidcap.export(reviewed("second.jsonl", {NAMES[0]: "Shot 0.", NAMES[2]: "Mine."}), sidecar=True)
    model.describe = lambda clips: [Description("Another model's.")]
    split(force=True)
    vidcap.export(first, sidecar=True)
    assert_says({NAMES[0]: "Shot 0.", NAMES[2]: "Mine."})
    vidcap.export("out/captions.jsonl", format="video_path", output="train.jsonl")
    assert [row["confidence"] for row in lines_of(Path("train.jsonl"))] == [1, 1]


def test_an_edit_to_any_copy_outlives_an_older_review_and_so_does_a_column():
    split()
    vidcap.export(first := reviewed("first.jsonl", dict.fromkeys(NAMES[:2], "Old.")), sidecar=True)
    Path(f"out/{NAMES[0]}.txt").write_text("=Typed; so.")
    results, rows = Path("out/captions.jsonl"), Path("out/metadata.csv")
    results.write_text(results.read_text().replace('"caption": "Shot 2."', '"caption": "Edited."'))
    rows.write_text(rows.read_text().replace("\n", ",-1\n"))
    for _ in range(2):
        vidcap.export(first, output=rows)
        assert [r.caption for r in vidcap.export(results)] == ["=Typed; so.", "Old.", "Edited."]
        assert [row["text"] for row in table().values()] == ["'=Typed; so.", "Old.", "Edited."]
        assert [row["-1"] for row in table().values()] == ["-1"] * 3


@pytest.mark.parametrize("name", ["out", "out/metadata.csv", "out/captions.jsonl"])
def test_training_sees_an_edit_at_once(name):
    split()
    Path(f"out/{NAMES[0]}.txt").write_text("Typed.")
    rows = Path("out/metadata.csv")
    rows.write_text(rows.read_text().replace("Shot 2.", "Tabled.", 1))
    assert [*read_references(Path(name)).values()] == [["Typed."], ["Tabled."], ["Shot 2."]]


@pytest.mark.parametrize("by", [split, lambda: vidcap.export("out/captions.jsonl", sidecar=True)])
def test_a_deleted_clip_is_rejected_and_a_moved_one_is_not(by):
    split()
    Path(f"out/{NAMES[0]}.mp4").unlink()
    Path("out/best").mkdir()
    Path(f"out/{NAMES[1]}.mp4").rename(f"out/best/{NAMES[1]}.mp4")
    by()
    assert_says(dict.fromkeys(NAMES[1:], "Shot 2."))
    assert not Path(f"out/{NAMES[0]}.mp4").exists()


def test_a_page_that_never_showed_an_edit_does_not_destroy_it():
    split()
    file = reviewed("first.jsonl", {NAMES[0]: "Shot 0.", NAMES[1]: "Paged."})
    records = [record | {"reviewed_at": 10**14} for record in lines_of(Path(file))[:2]]
    Path(file).write_text("".join(f"{json.dumps(record)}\n" for record in records))
    for name in NAMES[:2]:
        Path(f"out/{name}.txt").write_text("Typed.")
    for _ in range(2):
        vidcap.export(file, output="out/metadata.csv")
        assert_says(dict(zip(NAMES, ["Typed.", "Paged.", "Shot 2."], strict=True)))
    assert Path(f"out/.vidcap-replaced/1/{NAMES[1]}.txt").read_text() == "Typed."


def test_a_folder_of_the_captions_alone_gets_its_clips_again():
    split()
    whole = files()
    for name in NAMES:
        Path(f"out/{name}.mp4").unlink()
    split()
    assert files() == whole


def test_a_stopped_replacement_goes_on_when_it_is_repeated(model):
    split()
    model.calls, model.stop_at = 0, 3
    with pytest.raises(KeyboardInterrupt):
        split(force=True)
    split(force=True)
    assert model.calls == 4
    split(force=True)
    assert model.calls == 7
    assert_holds(NAMES)


def test_a_new_cut_keeps_a_copy_of_added_columns():
    split()
    rows = Path("out/metadata.csv")
    rows.write_text(widened := rows.read_text().replace("\n", ",mine\n"))
    split(force=True)
    assert Path("out/.vidcap-replaced/1/metadata.csv").read_text() == widened


def test_nothing_else_replaces_the_folders_captions(cli):
    split()
    before = files()
    Path("other.jsonl").write_text(before["captions.jsonl"].decode().replace("film_", "other_"))
    refusals = {
        "export out/captions.jsonl -o out/metadata.csv --min-confidence 0.9": "lists every clip",
        "export out/captions.jsonl -o out/metadata.csv --format video_path": "lists every clip",
        "export other.jsonl -o out/metadata.csv": "has none of the clips",
        "caption out --sidecar": "--split made this folder",
        "caption out -o out/metadata.csv": "--split made this folder",
    }
    for command, words in refusals.items():
        done = cli(*command.split(), "--force")
        assert done.exit_code == 2 and words in done.stderr
    assert files() == before


@pytest.mark.parametrize("name", ["metadata.csv", f"{NAMES[1]}.mp4", f"{NAMES[1]}.txt"])
def test_somebody_elses_file_is_not_replaced(cli, name):
    Path("out").mkdir()
    Path("out", name).write_text("mine")
    result = cli("caption", "raw", "--split", "out", "--max-seconds", 4)
    assert result.exit_code and name in result.stderr and "--force" in result.stderr
    assert files() == {name: b"mine"}


def test_more_footage_is_added_and_repeats_are_marked():
    split()
    Path("card").mkdir()
    Path("card/broken.mp4").write_text("not a video")
    shutil.copy("raw/film.mp4", "card/copy.mp4")
    darker = [(picture * 0.8).astype(np.uint8) for picture in SHOTS[0]]
    write_video(Path("card/film.mp4"), darker, fps=FPS)
    broken, *clips = split("card")
    assert "not a video" in broken.error and len(clips) == 4
    assert_holds(["film-2_000000-000019", *NAMES])
    assert [row["duplicate_of"] for row in table().values()] == ["", "", "", f"{NAMES[0]}.mp4"]
    split("card/film.mp4", force=True)
    assert_holds(["film-2_000000-000019", *NAMES])


def test_a_note_that_names_a_file_elsewhere_is_refused():
    split()
    note = Path("out/.vidcap-split/film.cut")
    note.write_text(json.dumps(json.loads(note.read_text()) | {"clips": {"../raw/film": [0, 1]}}))
    with pytest.raises(vidcap.StorageError, match="damaged"):
        split(force=True)
    assert Path("raw/film.mp4").exists()


@pytest.mark.parametrize("flags", [{"min_seconds": 5}, {"max_seconds": 0}, {"timeline": True}])
def test_flags_that_cannot_be_met_are_refused(flags):
    with pytest.raises(UsageError, match=next(iter(flags)).replace("_", "-")):
        split(**flags)
