"""The cache holds the right features, whatever happens to the process or to its files."""

import errno
import os
import shutil
import tempfile
import tracemalloc
from pathlib import Path

import h5py
import numpy as np
import pytest
import torch
from huggingface_hub import constants

import vidcap
from tests.faults import FullDisk, kill_until_done, start
from tests.tiny import save_encoder, write_clip
from tests.video.videos import numbered, write_video
from vidcap.features import extract, parts
from vidcap.features.cache import CachedVideo, FeatureCache
from vidcap.features.settings import FeatureSettings
from vidcap.runtime.fingerprint import fingerprint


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
        assert (file.attrs["format_version"], file.attrs["encoder"]) == (2, str(tiny_encoder))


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


@pytest.mark.parametrize(
    "damage",
    [lambda b: b[:900], lambda b: b[:2000] + b"x" + b[2001:], lambda b: b[:-50] + b"x" + b[-49:]],
)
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
        patch.setattr(parts, "FORMAT_VERSION", 3)
        vidcap.extract(data=videos, out=tmp_path)
    with pytest.raises(vidcap.StorageError, match=r"version 3.*Upgrade"):
        FeatureCache(tmp_path)


@pytest.fixture
def extracting(tiny_encoder, tmp_path):
    def run(*inputs, frames=2):
        out = tmp_path / "cache"
        return vidcap.extract(inputs, encoder=str(tiny_encoder), frames=frames, out=out)

    return run


def test_an_edit_anywhere_in_a_file_is_noticed(extracting, tmp_path, monkeypatch):
    monkeypatch.setattr("vidcap.runtime.fingerprint._SETTLED_SECONDS", 0)
    clip = write_video(tmp_path / "clip.avi", 60, codec="rawvideo")
    extracting(clip)
    before, sampled, content = clip.stat(), fingerprint([clip]), bytearray(clip.read_bytes())
    content[100_000] ^= 255
    clip.write_bytes(content)
    os.utime(clip, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert fingerprint([clip]) == sampled
    assert extracting(clip).extracted == 1

    monkeypatch.setattr("vidcap.runtime.fingerprint.digest", lambda _: pytest.fail("read again"))
    assert extracting(clip).reused == 1


def test_a_video_replaced_during_the_job_is_never_mislabelled(extracting, tmp_path, monkeypatch):
    clip, prepare = tmp_path / "clip.mp4", extract.prepare
    write_clip(clip, "red")
    red = clip.read_bytes()

    def swap_first(*arguments):
        write_clip(clip, "blue")
        return prepare(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(extract, "prepare", swap_first)
        (failure,) = extracting(clip).failures
    assert "changed while it was read" in failure.error
    clip.write_bytes(red)
    assert extracting(clip).extracted == 1


def test_a_second_folder_cannot_take_an_id(extracting, tmp_path, caplog):
    for day, colour in (("monday", "red"), ("tuesday", "blue")):
        write_clip(tmp_path / day / "0001.mp4", colour)
    write_clip(tmp_path / "tuesday" / "0002.mp4")
    cache = extracting(tmp_path / "monday").cache
    monday = contents(cache)["0001"]
    done = extracting(tmp_path / "tuesday")
    assert done.extracted == 1 and "monday" in done.failures[0].error
    assert contents(cache)["0001"] == monday

    shutil.rmtree(tmp_path / "monday")
    assert extracting(tmp_path / "tuesday").extracted == 1
    assert "Replacing the features of 1 clip" in caplog.text
    assert contents(cache)["0001"] != monday


@pytest.mark.parametrize("hit", [b"parts/0", b"vidcap-features", b"\x89HDF", None])
def test_a_damaged_index_is_repaired(hit, extracting, tmp_path):
    write_clip(tmp_path / "clip.mp4")
    cache = extracting(tmp_path / "clip.mp4").cache
    before, content = contents(cache), (cache / "features.h5").read_bytes()
    damaged = content.replace(hit, b"x" + hit[1:], 1) if hit else content[:500]
    (cache / "features.h5").write_bytes(damaged)
    assert extracting(tmp_path / "clip.mp4").reused == 1
    assert contents(cache) == before


@pytest.mark.parametrize("step", ["prepare", "encode"])
@pytest.mark.parametrize(
    ("fail", "cause"),
    [
        (lambda: np.empty(2**55), "more memory"),
        (lambda: torch.empty(2**55), "more memory"),
        (lambda: int("green"), "ValueError"),
    ],
    ids=["numpy's memory", "torch's memory", "another error"],
)
def test_an_error_in_one_clip_fails_only_it(fail, cause, step, extracting, tmp_path, monkeypatch):
    for colour in ("blue", "green", "red"):
        write_clip(tmp_path / "clips" / f"{colour}.mp4", colour)
    load = extract.load_encoder

    def failing_on_green(*arguments):
        encoder = load(*arguments)
        real = getattr(encoder, step)

        def work(given, *rest):
            means = [given.mean((0, 1))] if step == "prepare" else [f.mean((1, 2)) for f in given]
            if any(mean.argmax() == 1 for mean in means):
                fail()
            return real(given, *rest)

        setattr(encoder, step, work)
        return encoder

    monkeypatch.setattr(extract, "load_encoder", failing_on_green)
    done = extracting(tmp_path / "clips")
    assert [(f.id, cause in f.error) for f in done.failures] == [("green", True)]
    assert set(contents(done.cache)) == {"blue", "red"}


def test_a_wide_video_is_never_held_whole(extracting, tmp_path):
    picture = numbered(1, (3200, 64))
    clip = write_video(tmp_path / "wide.mp4", [picture] * 64)
    extracting(write_video(tmp_path / "first.mp4", 2), frames=64)  # imports are not counted
    tracemalloc.start()
    try:
        assert extracting(clip, frames=64).extracted == 1
        assert tracemalloc.get_traced_memory()[1] < 24 * picture.nbytes
    finally:
        tracemalloc.stop()


def test_spans_of_one_file_are_read_back_together(tiny_encoder, tmp_path):
    clip, cache = write_video(tmp_path / "clip.mp4"), FeatureCache(tmp_path / "cache")
    shots = [CachedVideo("a", clip, (0, 1)), CachedVideo("b", clip, (1, 2))]
    extract.fill_cache(cache, shots, FeatureSettings(str(tiny_encoder), 1, 0), torch.device("cpu"))
    cache = FeatureCache(cache.folder)
    assert (cache.clips["b"].span, cache.times("b").tolist()) == ((1, 2), [1.48])
    stored = contents(cache.folder)
    assert [one.tobytes() for one in cache.read_many(["b", "a"])] == [stored["b"], stored["a"]]
    assert not cache.is_current(CachedVideo("a", clip, (1, 2)))


def test_a_cache_of_version_1_takes_new_clips(tmp_path, monkeypatch):
    stored = shutil.copytree(Path(__file__).parents[1] / "stored" / "0.1.0", tmp_path / "stored")
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(stored / "hub"))
    write_clip(stored / "clips" / "test-red-fades-0.mp4", "blue")
    done = vidcap.extract(data=stored, cache=stored / "cache")
    assert (done.extracted, done.reused, len(contents(done.cache))) == (1, 29, 30)
    assert vidcap.extract(data=stored, cache=stored / "cache").reused == 30


@pytest.mark.parametrize("hit", [b"parts/0", b"vidcap-features", None])
def test_a_damaged_index_of_version_1_is_repaired(hit, tmp_path):
    stored = Path(__file__).parents[1] / "stored" / "0.1.0" / "cache" / "tiny"
    cache = shutil.copytree(stored / "vidcap-tests-encoder_t4_g2", tmp_path / "cache")
    before, content = contents(cache), (cache / "features.h5").read_bytes()
    damaged = content.replace(hit, b"x" + hit[1:], 1) if hit else bytes(len(content))
    (cache / "features.h5").write_bytes(damaged)
    FeatureCache(cache).write_index()
    assert contents(cache) == before


def test_a_full_disk_is_not_blamed_on_the_encoder(extracting, tmp_path, monkeypatch):
    def import_torch(*_, **__):  # it asks for a temporary folder
        monkeypatch.setattr(tempfile, "tempdir", None)
        with FullDisk(0):
            tempfile.gettempdir()

    write_clip(tmp_path / "clip.mp4")
    monkeypatch.setattr("transformers.AutoModel.from_pretrained", import_torch)
    with pytest.raises(vidcap.StorageError, match="disk is full"):
        extracting(tmp_path / "clip.mp4")


def test_a_cache_too_large_to_check_whole_still_finds_damage(extracting, tmp_path, monkeypatch):
    monkeypatch.setattr("vidcap.features.cache._VERIFY_BELOW_BYTES", 0)
    write_clip(clip := tmp_path / "clip.mp4")
    location = FeatureCache(extracting(clip).cache).clips["clip"]
    location.part.write_bytes(location.part.read_bytes().replace(b'"frames": 2', b'"frames": 3'))
    assert extracting(clip).extracted == 1

    cache = FeatureCache(tmp_path / "cache")
    with cache.clips["clip"].part.open("rb+") as file:
        file.seek(location.offset)
        file.write(b"flip")
    with pytest.raises(vidcap.StorageError, match="is damaged"):
        cache.read("clip")
    assert extracting(clip).extracted == 1
