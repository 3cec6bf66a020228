from dataclasses import replace

import numpy as np
import pybvh
import pytest

import vidcap
from tests.motion.files.exporters import fbx, glb, gltf, markers, write_c3d
from tests.motion.motions import angles, as_kit, bvh, stroll
from vidcap import InputError
from vidcap.motion.files import each_motion, read_motions
from vidcap.motion.files.bvh import parse_bvh
from vidcap.motion.split import ClipFolder
from vidcap.results import Alignment, MotionSegment

TEXT = bvh(4 * angles(30), order="YZX")  # wide enough to pass gimbal lock
TAKE = parse_bvh(TEXT)
SOURCES = {
    "a.bvh": lambda path: path.write_text(TEXT),
    "six.bvh": lambda path: path.write_text(bvh(angles(30), six_channels=True)),
    "a.fbx": lambda path: path.write_bytes(fbx({"a": TAKE}, z_up=True, root_scale=2)),
    "a.glb": lambda path: path.write_bytes(glb(*gltf({"a": TAKE}))),
    "a.c3d": lambda path: write_c3d(path, markers(TAKE), 30),
    "a.npy": lambda path: np.save(path, stroll()[-30:]),
    "smpl.npz": lambda path: np.savez(path, poses=np.linspace(0, 0.3, 30)[:, None].repeat(72, 1)),
}


def result(name="take", labels=("walk", "turn left")):
    cuts = (0, 10), (10, 30)
    segments = [
        MotionSegment(0, 0, *cut, "", label) for cut, label in zip(cuts, labels, strict=True)
    ]
    return Alignment(name, name, "", 30, "starter", True, (), tuple(segments))


def files(folder):
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*.bvh"))


@pytest.fixture
def motion():
    return each_motion(stroll()[:30], "array")[0]


@pytest.mark.parametrize("name", SOURCES)
def test_clips_read_back_with_the_sources_positions(name, tmp_path):
    SOURCES[name](tmp_path / name)
    (source,) = read_motions(tmp_path / name)
    ClipFolder(tmp_path / "clips", force=False).write(result(), source)
    assert files(tmp_path / "clips") == ["take_01_walk.bvh", "take_02_turn_left.bvh"]
    clips = [read_motions(path)[0] for path in sorted((tmp_path / "clips").iterdir())]
    assert [(clip.fps, clip.frame_count) for clip in clips] == [(source.fps, 10), (source.fps, 20)]
    joints = source.recording.joints
    found = np.concatenate([clip.recording.joints for clip in clips])
    np.testing.assert_allclose(found, joints, atol=1e-4 * np.ptp(joints[0]))


@pytest.mark.parametrize("name", ["a.bvh", "a.fbx", "a.glb"])
def test_clips_keep_the_sources_skeleton_and_another_reader_agrees(name, tmp_path):
    SOURCES[name](tmp_path / name)
    (source,) = read_motions(tmp_path / name)
    ClipFolder(tmp_path, force=False).write(result(), source)
    path = tmp_path / "take_01_walk.bvh"
    clip, take = parse_bvh(path.read_text()), source.recording.take
    assert set(TAKE.names) <= set(clip.names) and clip.names[0] == "Hips"
    theirs = pybvh.read_bvh_file(path).node_positions()[:, [*map(clip.names.index, TAKE.names)]]
    expected = take.positions(map(take.names.index, TAKE.names))[:10]
    np.testing.assert_allclose(theirs, expected, atol=1e-4 * np.ptp(expected[0]))


def test_kits_clips_are_right_handed(tmp_path):
    ClipFolder(tmp_path, force=False).write(result(), each_motion(as_kit(stroll()), "")[0])
    wrist = read_motions(tmp_path / "take_01_walk.bvh")[0].recording.joints[:, 3]
    np.testing.assert_allclose(wrist, stroll()[:10, 20], atol=1e-4)


def test_no_file_is_replaced_without_force(motion, tmp_path):
    path = tmp_path / "take_01_walk.bvh"
    path.write_text("mine")
    with pytest.raises(InputError, match="--force"):
        ClipFolder(tmp_path, force=False).write(result(), motion)
    assert files(tmp_path) == [path.name] and path.read_text() == "mine"
    ClipFolder(tmp_path, force=True).write(result(), motion)
    assert path.read_text().startswith("HIERARCHY")


def test_no_label_or_id_leaves_the_folder_or_takes_anothers_file(motion, tmp_path):
    folder = ClipFolder(tmp_path / "a" / "clips", force=True)
    folder.write(result("../x", ("../../up", "/" + "é" * 300)), motion)
    for name in ("moves/a:b", "moves/a?b"):
        folder.write(replace(result(name), segments=result(labels=("..", "")).segments[:1]), motion)
    assert files(tmp_path) == [
        "a/clips/__/x_01_up.bvh",
        f"a/clips/__/x_02_{'é' * 50}.bvh",
        "a/clips/moves/a_b_01_motion.bvh",
        "a/clips/moves/a_b__01_motion.bvh",
    ]


def test_a_changed_take_leaves_none_of_its_old_clips(motion, tmp_path):
    (tmp_path / "take_07_mine.bvh").write_text(TEXT)
    ClipFolder(tmp_path, force=False).write(result("take_01"), motion)
    others = files(tmp_path)
    old, new = ["take_01_walk.bvh", "take_02_turn_left.bvh"], ["take_01_run.bvh", "take_02_sit.bvh"]
    ClipFolder(tmp_path, force=False).write(result(), motion)
    with pytest.raises(InputError, match="gives other clips than"):
        ClipFolder(tmp_path, force=False).write(result(labels=("run", "sit")), motion)
    assert files(tmp_path) == sorted(others + old)
    ClipFolder(tmp_path, force=True).write(result(labels=("run", "sit")), motion)
    assert files(tmp_path) == sorted(others + new + [f".vidcap-replaced/1/{name}" for name in old])


@pytest.mark.parametrize(("left", "stems"), [(2, {"t#0", "t#1"}), (1, {"t"})])
@pytest.mark.parametrize("sidecar", [False, True])
def test_a_take_that_is_gone_leaves_no_clips(left, stems, sidecar, tmp_path):
    def cut(count, **flags):
        np.save(tmp_path / "t.npy", np.stack([stroll()] * count))
        return vidcap.align(tmp_path / "t.npy", split=tmp_path / "clips", sidecar=sidecar, **flags)

    np.save(tmp_path / "t#7.npy", stroll())
    vidcap.align(tmp_path / "t#7.npy", split=tmp_path / "clips")
    assert len(cut(3)) == len(cut(3)) == 3
    assert "no longer has the take" in cut(left)[0].error
    cut(left, force=True)
    found = {path.name.partition("_")[0] for path in tmp_path.glob("clips/*.bvh")}
    assert found == stems | {"t#7"}


def test_a_take_that_was_interrupted_gets_the_rest_of_its_clips(motion, tmp_path):
    ClipFolder(tmp_path, force=False).write(result(), motion)
    whole = files(tmp_path)
    (tmp_path / whole[-1]).unlink()
    ClipFolder(tmp_path, force=False).write(result(), motion)
    assert files(tmp_path) == whole


def test_one_of_several_takes_keeps_its_name(motion, tmp_path):
    named = replace(result("hero#3"), take="Rig|Walk/2")
    ClipFolder(tmp_path, force=False).write(named, motion, named=True)
    assert files(tmp_path)[0] == "hero#Rig_Walk_2_01_walk.bvh"
