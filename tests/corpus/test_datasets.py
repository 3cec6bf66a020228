"""From data.toml to clips with captions and splits. The media files here are empty."""

import json
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from vidcap import InputError, UsageError
from vidcap.api.datasets import open_dataset
from vidcap.corpus.captions import read_references
from vidcap.corpus.config import find_entry
from vidcap.corpus.folds import folds
from vidcap.demo.film import write_film

SHIPPED = Path(__file__).parents[2] / "data.toml"


@pytest.fixture
def dataset(tmp_path):
    def make(files, keys="videos = 'clips'\ncaptions = 'captions.csv'"):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        (tmp_path / "data.toml").write_text(f"[datasets.mine]\n{keys}")
        return open_dataset(None, tmp_path / "data.toml")

    return make


def numbered(count):
    table = "id,caption\n" + "".join(f"c{n},a clip\n" for n in range(count))
    return {"captions.csv": table} | {f"clips/c{n}.mp4": "" for n in range(count)}


def test_hashed_splits_are_announced_and_stay_when_clips_are_added(dataset, caplog):
    caplog.set_level("INFO", "vidcap")
    few, many = ({c.id: c.split for c in dataset(numbered(n)).clips} for n in (100, 300))
    assert few.items() <= many.items()
    assert 210 < Counter(many.values())["train"] < 270
    assert "a hash of each id" in caplog.text


def test_ids_find_their_files_however_they_are_spelt(dataset):
    table = "id,caption\nONE.avi,a first\ndata\\clips\\dogs\\two.mp4,a second\nthré,a third"
    table += "\nat 9 AM,a fourth"
    files = [
        "one.MP4",
        "dogs/two.mp4",
        "cats/thre\N{COMBINING ACUTE ACCENT}.mov",
        "at 9\u202fAM.mov",
    ]
    clips = dataset({"captions.csv": table} | {f"clips/{name}": "" for name in files}).clips
    assert [clip.id for clip in clips] == ["one", "dogs/two", "cats/thré", "at 9\u202fAM"]


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("id,caption\nx,a cat", "both 'cats/x' and 'dogs/x'"),
        ("id,caption,split\ncats/x,a cat,train\ncats/x,a pet,test", "in two splits"),
        ("id,caption,start,end\ncats/x,a cat,0,1\ncats/x,a pet,1,2", "`cut = true`"),
        ("id,caption\ny,a cat", "no usable clip"),
    ],
)
def test_what_would_make_scores_wrong_is_refused(dataset, table, cause):
    with pytest.raises(InputError, match=cause):
        dataset({"captions.csv": table, "clips/cats/x.mp4": "", "clips/dogs/x.mp4": ""})


@pytest.mark.parametrize("kind", ["videos", "motions"])
def test_times_are_ignored_only_for_files_that_are_cut_already(kind, dataset, tmp_path):
    (tmp_path / "clips").mkdir()
    example = SHIPPED.parent / "examples" / "motion.npy"
    if kind == "motions":
        np.save(tmp_path / "clips" / "x.npy", np.load(example)[:120])
    else:
        write_film(tmp_path / "clips" / "x.mp4", [Image.new("RGB", (32, 32))] * 12, 2)
    keys = f"{kind} = 'clips'\ncaptions = 'captions.csv'"
    for times in ("0,5.5", "60,62"):
        table = {"captions.csv": f"id,caption,start,end\nx,a cat,{times}"}
        assert dataset(table, keys).clips[0].span is None
    with pytest.raises(InputError, match=r"only 3 to 5 s of 'x', which lasts 6 s.*`cut = true`"):
        dataset({"captions.csv": "id,caption,start,end\nx,a cat,3,5"}, keys)


@pytest.mark.parametrize(
    ("table", "clip"),
    [
        ("id,caption\nc1,a cat\nsource,a spring bubbles\nTotal,2", "source"),
        ("id,caption\nc1,a cat\nTotal,1\nbeach,a spring bubbles", "beach"),
        ("id,caption\nc1,a cat\nmean,a spring bubbles\nc1,a pet\nmean,water flows", "mean"),
        ("Intro,Spring bubbles\nc1.mp4,a cat", "Intro"),
    ],
)
def test_a_row_like_a_note_or_a_header_is_a_clip_if_its_file_exists(table, clip, dataset):
    files = {"captions.csv": table, "clips/c1.mp4": "", "clips/total.mp4": ""}
    assert [own.id for own in dataset(files).clips] == ["c1"]
    found = {own.id: own.captions for own in dataset({f"clips/{clip}.mp4": ""}).clips}
    assert found.keys() == {"c1", clip}
    assert len(found[clip]) == table.count(f"{clip},") and "bubbles" in found[clip][0]


@pytest.mark.parametrize(("ids", "paired"), [((0, 1), "ab"), ((2, 3), "bc"), ((1, 2), None)])
def test_the_first_line_of_an_id_map_is_never_guessed(ids, paired, dataset):
    files = {f"clips/{name}.mp4": "" for name in "abc"} | {"map.txt": "a v1\nb v2\nc v3"}
    files["captions.csv"] = "id,caption\n" + "".join(f"{number},a cat\n" for number in ids)
    keys = "videos = 'clips'\ncaptions = 'captions.csv'\nid_map = 'map.txt'"
    if paired:
        assert [clip.id for clip in dataset(files, keys).clips] == [*paired]
    else:
        with pytest.raises(InputError, match="Set `id_base`"):
            dataset(files, keys)


def test_a_segment_has_one_number_in_a_data_set_and_in_references(dataset, tmp_path):
    table = "id,caption,start,end\nx,a cat,0,1\nx,,1,2\nx,a dog,2,3"
    keys = "videos = 'clips'\ncaptions = 'captions.csv'\ncut = true"
    clips = dataset({"captions.csv": table, "clips/x.mp4": ""}, keys).clips
    references = read_references(tmp_path / "captions.csv")
    assert {clip.id: [*clip.captions] for clip in clips} == references
    assert references == {"x#0": ["a cat"], "x#2": ["a dog"]}


def test_the_humanml3d_layout(dataset):
    texts = {"1": "he hops.#he/PRON#0.0#0.0\nhe lands.#he/PRON#1.0#2.5", "M1": "he hops.#x#nan#nan"}
    texts |= {"2": "she sits.#x#0.0#0.0", "3": "she bows.#x#0.0#0.0"}
    files = {f"h/texts/{name}.txt": text for name, text in texts.items()}
    files |= {f"h/new_joints/{name}.npy": "" for name in texts}
    files |= {"h/train.txt": "2\nM1", "h/val.txt": "3", "h/test.txt": "1"}
    found = {(c.id, c.split, c.span, c.captions) for c in dataset(files, "motions = 'h'").clips}
    assert found == {
        ("1", "test", None, ("he hops.",)),
        ("1#0", "test", (1.0, 2.5), ("he lands.",)),
        ("M1", "test", None, ("he hops.",)),
        ("2", "train", None, ("she sits.",)),
        ("3", "validate", None, ("she bows.",)),
    }


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("videos = 'clips'\nframse = 3", "unknown key 'framse'. Did you mean 'frames'"),
        ("videos = 'clips'\nframes = '3'", "frames: should be a valid integer"),
        ("videos = 'a'\nmotions = 'b'", "exactly one of"),
        ('videos = "C:\\new"', "between single quotes"),
        ("videos = ", "not valid TOML"),
    ],
)
def test_a_wrong_data_toml_is_explained(dataset, keys, message):
    with pytest.raises(UsageError, match=f"data.toml: .*{message}"):
        dataset({}, keys)


@pytest.mark.parametrize("name", ["demo", "demo-motion"])
def test_the_shipped_demos_are_the_built_in_ones(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    built_in = find_entry(name, None)
    (tmp_path / "data.toml").write_text(SHIPPED.read_text())
    assert find_entry(name, None) == built_in


def test_the_shipped_youcook2_entry_cuts_segments_and_counts_videos(real_data, tmp_path, caplog):
    captions = real_data / "annotations/youcook2/youcookii_annotations_trainval.json"
    home = tmp_path / "data" / "youcook2"
    (home / "raw_videos").mkdir(parents=True)
    (home / captions.name).symlink_to(captions)
    for video in list(json.loads(captions.read_text())["database"])[:-1]:
        (home / "raw_videos" / f"{video}.mkv").touch()
    (tmp_path / "data.toml").write_text(SHIPPED.read_text())
    second = open_dataset("youcook2", tmp_path).clips[1]
    assert (second.id, second.span, second.split) == ("GLd3aX16zBg#1", (114, 127), "train")
    assert "not the official ones" in caplog.text


def test_msvds_numbered_ids_go_through_its_map(real_data, dataset):
    home = real_data / "annotations" / "msvd"
    keys = f"videos = 'clips'\ncaptions = '{home}/msvd_val_cocofmt.json'\n"
    keys += f"id_map = '{home}/youtube_mapping.txt'\nid_base = 0"
    (clip,) = dataset({"clips/bQJQGoJF7_k_162_169.avi": ""}, keys).clips
    assert any("marinade" in caption for caption in clip.captions)


def test_a_motion_is_found_beside_its_source_file(dataset):
    files = {"captions.csv": "id,caption\nwalk,he walks", "m/a/walk.bvh": "", "m/a/walk.fbx": ""}
    (clip,) = dataset(files, "motions = 'm'\ncaptions = 'captions.csv'").clips
    assert (clip.id, clip.path.name) == ("a/walk", "walk.bvh")


def grouped(way):
    """Sixty clips, of which c0, c20 and c40 are from one source, and so on."""
    files, keys = numbered(60), "videos = 'clips'\ncaptions = 'captions.csv'\n"
    table = "".join(f"c{n},{n % 20},a clip\n" for n in range(60))
    if way == "column":
        return files | {
            "captions.csv": f"id,take,caption\n{table}"
        }, keys + "columns.group = 'take'"
    if way == "table":
        return files | {"clips.csv": f"id,group,captions\n{table}"}, keys + "groups = 'clips.csv'"
    videos = [{"video_id": f"c{n}", "url": f"watch?v={n % 20}"} for n in range(60)]
    sentences = [{"video_id": f"c{n}", "caption": "a clip"} for n in range(60)]
    return files | {"captions.csv": json.dumps({"videos": videos, "sentences": sentences})}, keys


@pytest.mark.parametrize("way", ["column", "table", "url"])
def test_folds_hold_out_each_clip_once_and_never_part_a_group(way, dataset):
    whole = dataset(*grouped(way))
    views = folds(whole, 4)
    held_out = [clip.id for view in views for clip in view.split("test")]
    assert sorted(held_out) == sorted(clip.id for clip in whole.clips)
    for view in views:
        assert Counter(c.split for c in view.clips) == {"train": 42, "validate": 3, "test": 15}
        assert len({(int(clip.id[1:]) % 20, clip.split) for clip in view.clips}) == 20
    whole.clips.reverse()
    assert [view.clips[::-1] for view in folds(whole, 4)] == [view.clips for view in views]


def test_hashed_splits_keep_named_groups_together(dataset):
    clips = dataset(*grouped("table")).clips
    assert len({(clip.group, clip.split) for clip in clips}) == 20


def test_segments_mirrors_and_cuts_of_one_video_are_one_group(dataset):
    table = "id,caption,start,end\nx,a cat,0,1\nx,a dog,2,3\nMx,a cat,,\n"
    table += "abcdefghijk_1_5,a hen,,\nabcdefghijk_7_9,a pig,,"
    files = {f"m/{name}.npy": "" for name in ("x", "Mx", "abcdefghijk_1_5", "abcdefghijk_7_9")}
    whole = dataset(files | {"c.csv": table}, "motions = 'm'\ncaptions = 'c.csv'\ncut = true")
    assert [clip.group for clip in whole.clips] == ["x"] * 3 + ["abcdefghijk"] * 2
    with pytest.raises(UsageError, match=r"3 folds need .* has 2"):
        folds(whole, 3)


def test_a_group_column_that_is_missing_is_refused(dataset):
    with pytest.raises(InputError, match="no clip with a 'take'"):
        dataset(numbered(3), grouped("column")[1])


def test_clips_that_the_table_of_groups_lacks_are_named(dataset, caplog):
    files, keys = grouped("table")
    dataset(files | {"clips.csv": files["clips.csv"].replace("c7,", "x7,")}, keys)
    assert "no 'group' for 1 clip, such as 'c7'" in caplog.text


def cut_from(sources, clips=60):
    names = [f"c{n}" for n in range(clips)]
    rows = [f"{c}.mp4,a clip,v{n % sources}.mp4,{n},{n + 1}\n" for n, c in enumerate(names)]
    table = "file_name,text,source,start,end\n" + "".join(rows)
    return {"captions.csv": table} | {f"clips/{name}.mp4": "" for name in names}


def test_hashed_splits_keep_a_source_together_unasked(dataset, caplog):
    whole = dataset(cut_from(20))
    assert len({(clip.group, clip.split) for clip in whole.clips}) == 20
    assert {clip.split for clip in whole.clips} == {"train", "validate", "test"}
    assert "times" not in caplog.text
    by_id = [clip.split for clip in dataset(numbered(60)).clips]
    assert [clip.split for clip in whole.as_split_by_id().clips] == by_id


@pytest.mark.parametrize("sources", [1, 2])
def test_with_few_sources_a_test_clip_still_has_none_in_training(dataset, sources):
    clips = dataset(cut_from(sources)).clips
    train, validate, test = (
        {clip.group for clip in clips if clip.split == split}
        for split in ("train", "validate", "test")
    )
    assert (len(train), validate, len(test - train), len(test)) == (1, train, *[sources - 1] * 2)


def test_a_source_that_is_no_file_is_no_group(dataset):
    files = cut_from(1)
    files["captions.csv"] = files["captions.csv"].replace("v0.mp4", "crowd")
    assert all(clip.group == clip.id for clip in dataset(files).clips)


def test_a_rejected_clip_is_in_no_split_and_is_no_fault(dataset, caplog):
    lines = [{"id": f"c{n}", "caption": "a clip", "rejected": n > 3} for n in range(6)]
    files = numbered(5) | {"captions.csv": json.dumps(lines)}
    assert [clip.id for clip in dataset(files).clips] == ["c0", "c1", "c2", "c3"]
    assert "WARNING" not in caplog.text
