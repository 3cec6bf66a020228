"""The cache holds the right features, whatever happens to the process or to its files."""

import errno
import shutil

import h5py
import numpy as np
import pytest

import vidcap
from tests.faults import FullDisk, kill_until_done, start
from tests.tiny import save_encoder, write_clip
from vidcap.features import extract, parts
from vidcap.features.cache import FeatureCache


def contents(folder):
    with h5py.File(folder / "features.h5") as file:
        return {name: values[()].tobytes() for name, values in file["features"].items()}


@pytest.fixture(scope="module")
def whole(videos):
    return contents(vidcap.extract(data=videos).cache)


@pytest.fixture
def a_part_a_clip(monkeypatch):
    monkeypatch.setattr(extract, "PART_SECONDS", 0)


def test_plain_h5py_reads_the_cache_from_anywhere(tiny_encoder, tmp_path):
    write_clip(tmp_path / "clips" / "50% cats" / "é.mp4")
    done = vidcap.extract(
        tmp_path / "clips", encoder=str(tiny_encoder), frames=4, out=tmp_path / "cache"
    )
    with h5py.File(done.cache.rename(tmp_path / "moved") / "features.h5") as file:
        features = file["features/50%25 cats%2Fé"]
        assert (features.shape, features.dtype) == ((4, 5, 16), np.float16)
        assert file["times/50%25 cats%2Fé"][()].tolist() == [0.25, 0.75, 1.25, 1.75]
        assert (file.attrs["format_version"], file.attrs["encoder"]) == (1, str(tiny_encoder))


def test_only_what_changed_is_extracted_again(own_videos, whole, tmp_path):
    vidcap.extract(data=own_videos)
    moved = shutil.copytree(own_videos.parent, tmp_path / "moved", copy_function=shutil.copy)
    write_clip(moved / "clips" / "test-red-fades-0.mp4", "blue")
    done = vidcap.extract(data=moved)
    assert (done.extracted, done.reused) == (1, 29)
    assert [c for c, new in contents(done.cache).items() if new != whole[c]] == ["test-red-fades-0"]


def test_a_bad_clip_is_named_and_the_rest_go_on(own_videos, cli):
    (own_videos.parent / "clips" / "test-red-fades-0.mp4").write_text("not a video")
    result = cli("extract", "--data", own_videos)
    assert result.exit_code == 1
    assert "test-red-fades-0.mp4: " in result.stderr and "Extracted 29 clips" in result.stderr
    assert cli("extract", "--data", own_videos, "--max-failures", 1).exit_code == 0


def test_random_kills_change_nothing(videos, whole, tmp_path, a_part_a_clip):
    kills = kill_until_done(
        lambda: vidcap.extract(data=videos, out=tmp_path), lambda: {*tmp_path.glob("parts/*.h5")}
    )
    assert kills >= 2
    assert contents(tmp_path) == whole


def test_commands_fill_one_cache_side_by_side(videos, whole, tmp_path, a_part_a_clip):
    children = [
        start(lambda shard=shard: vidcap.extract(data=videos, out=tmp_path, shard=shard))
        for shard in ("0/2", "1/2", "1/3")
    ]
    for child in children:
        child.join()
    assert [child.exitcode for child in children] == [0, 0, 0]
    assert contents(tmp_path) == whole


@pytest.mark.parametrize("damage", [lambda b: b[:900], lambda b: b[:-50] + b"x" + b[-49:]])
def test_a_damaged_part_is_named_and_redone(damage, videos, whole, tmp_path, a_part_a_clip, caplog):
    vidcap.extract(data=videos, out=tmp_path)
    part = min(tmp_path.glob("parts/*.h5"))
    part.write_bytes(damage(part.read_bytes()))
    assert vidcap.extract(data=videos, out=tmp_path).extracted == 1
    assert f"{part} is damaged" in caplog.text
    assert contents(tmp_path) == whole


def test_a_full_disk_is_named_and_the_next_run_finishes(videos, whole, tmp_path):
    with pytest.raises(vidcap.StorageError, match="disk is full"), FullDisk(20_000):
        vidcap.extract(data=videos, out=tmp_path)
    assert not [*(tmp_path / "parts").iterdir()]
    assert contents(vidcap.extract(data=videos, out=tmp_path).cache) == whole


def test_a_read_only_folder_is_named_unless_its_cache_is_whole(videos, tmp_path, monkeypatch):
    def refuse(path, *_, **__):
        raise OSError(errno.EROFS, "Read-only file system", str(path))

    vidcap.extract(data=videos, out=tmp_path / "whole")
    for name in ("mkdir", "write_bytes"):  # permissions would not stop the superuser
        monkeypatch.setattr(type(tmp_path), name, refuse)
    assert vidcap.extract(data=videos, out=tmp_path / "whole").reused == 30
    with pytest.raises(vidcap.StorageError, match=r"new: cannot write: the folder is read-only"):
        vidcap.extract(data=videos, out=tmp_path / "new")


def test_a_file_that_is_not_ours_is_left_alone(videos, tmp_path):
    with h5py.File(tmp_path / "features.h5", "w") as file:
        file["theirs"] = [1, 2]
    before = (tmp_path / "features.h5").read_bytes()
    with pytest.raises(vidcap.StorageError, match="did not write"):
        vidcap.extract(data=videos, out=tmp_path)
    assert (tmp_path / "features.h5").read_bytes() == before


def test_another_encoder_of_equal_width_is_refused(videos, trained, tmp_path):
    other = str(save_encoder(tmp_path / "other", seed=1))
    vidcap.extract(data=videos, out=tmp_path / "cache")
    with pytest.raises(vidcap.StorageError, match="holds features of"):
        vidcap.extract(data=videos, out=tmp_path / "cache", encoder=other)
    with pytest.raises(vidcap.ModelError, match="not the weights"):
        vidcap.caption(videos.parent / "clips", model=trained("baseline"), encoder=other)


def test_a_newer_format_is_refused(videos, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(parts, "FORMAT_VERSION", 2)
        vidcap.extract(data=videos, out=tmp_path)
    with pytest.raises(vidcap.StorageError, match=r"version 2.*Upgrade"):
        FeatureCache(tmp_path)
