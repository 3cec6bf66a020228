"""Files and folders into clips with distinct ids."""

import io
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from vidcap import InputError, UsageError
from vidcap.features.parts import dataset_name
from vidcap.output.inputs import MOTION_EXTENSIONS, VIDEO_EXTENSIONS, find_inputs


def ids(paths, **options):
    return [source.id for source in find_inputs(paths, VIDEO_EXTENSIONS, **options)]


def test_a_folder_is_walked_once_without_its_hidden_files(tmp_path):
    for name in "a.mp4 a.MOV ._a.mp4 .git/b.mp4 notes.txt x/a.mp4 x/-é[1]:2.mkv".split():  # noqa: SIM905
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "x" / "loop").symlink_to(tmp_path)
    assert ids([tmp_path]) == ["a.MOV", "a.mp4", "x/-é[1]:2", "x/a"]


def test_files_of_one_name_keep_enough_of_their_path(tmp_path):
    (listing := tmp_path / "list.txt").write_text("/v/dogs/1.mp4\r\n\r\n/v/2.mp4\r\n")
    assert ids([Path("/v/cats/1.mp4")], files_from=listing) == ["cats/1", "dogs/1", "2"]


def test_a_list_that_notepad_saved_may_be_piped(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO("a.mp4\r\n".encode("utf-8-sig"))))
    assert ids([], files_from=Path("-")) == ["a"]


def touch(folder, names):
    for name in names.split():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def test_pictures_that_move_are_found_and_other_files_are_counted(tmp_path, caplog):
    caplog.set_level("INFO", "vidcap")
    red, blue = (Image.new("RGB", (16, 16), colour) for colour in ("red", "blue"))
    for kind in ("avif", "png", "webp"):
        red.save(tmp_path / f"still.{kind}")
        red.save(tmp_path / f"{kind}.{kind}", save_all=True, append_images=[blue])
    touch(tmp_path, "raw.H264 song.ogg a.txt b.txt")
    assert ids([tmp_path]) == ["avif", "png", "raw", "webp"]
    (line,) = caplog.messages
    assert line.startswith("Passed over 6 other files (2 .txt, ")


def test_bins_and_previews_are_passed_over_and_counted(tmp_path, caplog):
    caplog.set_level("INFO", "vidcap")
    touch(tmp_path, "a.mp4 @eaDir/a.mp4/FILM.mp4 x/#recycle/b.mp4 $Recycle.Bin/c.mp4")
    assert ids([tmp_path]) == ["a"]
    assert caplog.messages == ["Passed over 3 system folders (#recycle, $Recycle.Bin, @eaDir)."]
    assert ids([tmp_path / "x" / "#recycle"]) == ["b"]


@pytest.mark.parametrize(
    ("patterns", "left"),
    [
        ("*_proxy.*", "a old/b raw/old/c"),
        (["old/"], "a a_proxy"),
        (["raw/old", "*.MOV"], "a old/b"),
        (["ol"], "a a_proxy old/b raw/old/c"),
    ],
)
def test_exclude_fits_names_and_paths_at_any_depth(patterns, left, tmp_path):
    touch(tmp_path / "old", "a.mp4 a_proxy.mov old/b.mp4 raw/old/c.mp4")
    assert ids([tmp_path / "old"], exclude=patterns) == left.split()


@pytest.mark.parametrize("pattern", ["in/k[1].mp4", "./in/k*", "k[1].mp4", "{}/in/k[1].mp4"])
def test_exclude_takes_a_path_as_the_shell_completes_it(pattern, tmp_path, monkeypatch):
    touch(tmp_path, "in/a.mp4 in/k[1].mp4")
    monkeypatch.chdir(tmp_path)
    assert ids(["in"], exclude=pattern.format(tmp_path)) == ["a"]


def test_exclude_applies_to_named_files_and_may_not_leave_nothing(tmp_path):
    touch(tmp_path, "a.mp4 b.mp4 thumbs/1.png thumbs/2.png")
    assert ids([tmp_path / "a.mp4", tmp_path / "b.mp4"], exclude="a.*") == ["b"]
    with pytest.raises(UsageError, match="leaves no input"):
        ids([tmp_path], exclude="*.mp4")


def test_each_command_takes_its_own_kind_and_points_to_the_other(tmp_path):
    touch(tmp_path, "film.asf cmu/1.asf cmu/1_01.amc cmu/model.pt cmu/hmr4d_results.pt")
    assert ids([tmp_path]) == ["film"]
    motions = find_inputs([tmp_path], MOTION_EXTENSIONS)
    assert [source.id for source in motions] == ["cmu/1_01", "cmu/hmr4d_results"]
    with pytest.raises(InputError, match="Use `vidcap align`"):
        ids([tmp_path / "cmu"])


def test_a_copy_in_a_rarer_format_does_not_change_a_videos_id(tmp_path):
    touch(tmp_path, "a.mp4 a.h264")
    assert ids([tmp_path]) == ["a.h264", "a"]


def test_numbered_pictures_are_a_clip_only_where_there_is_no_video(tmp_path):
    touch(tmp_path, "take.1/f1.png take.1/f2.png b/9.jpg b/10.jpg photos/cat.jpg photos/dog.jpg")
    assert ids([tmp_path]) == ["b", "take.1"]
    assert find_inputs([tmp_path / "b"], VIDEO_EXTENSIONS) == [("b", tmp_path / "b")]
    with pytest.raises(InputError, match=r"only 2 other files \(2 .jpg\).*number them alike"):
        ids([tmp_path / "photos"])
    touch(tmp_path, "c.mp4")
    assert ids([tmp_path]) == ["c"]


names = st.sampled_from(["a", "b", "a.mp4", "a.avi", "a.mp4.mp4", "e\u0301.mp4", "%2F"])
paths = st.lists(names, min_size=1, max_size=3).map(lambda parts: Path("/absent", *parts))


@given(st.lists(paths, min_size=1, max_size=8, unique=True))
def test_every_file_has_one_id_of_its_own_and_one_shard(files):
    found = ids(files)
    assert len({dataset_name(clip) for clip in found}) == len(files)
    assert sorted(clip for i in range(3) for clip in ids(files, shard=(i, 3))) == sorted(found)
