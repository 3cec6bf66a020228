import numpy as np
import pytest

from tests.motion.files.exporters import Z_UP, fbx
from tests.motion.motions import TRACKED_NAMES, angles, bvh, tracked
from vidcap.errors import InputError
from vidcap.motion.files import fbx as reader
from vidcap.motion.files import read_motions
from vidcap.motion.files.bvh import parse_bvh

TAKE, OTHER = (parse_bvh(bvh(angles(frames, seed))) for frames, seed in ((12, 0), (20, 1)))
FILE = fbx({"Take 001": TAKE})


@pytest.mark.parametrize(
    ("options", "change"),
    [
        ({}, np.eye(3)),
        ({"prefixes": ["mixamorig:"]}, np.eye(3)),
        ({"z_up": True}, Z_UP),
        ({"kind": "Null"}, np.eye(3)),
        ({"root_scale": 0.01}, 0.01 * np.eye(3)),
        ({"root_scale": 2, "inherit": 0}, 2 * np.eye(3)),
    ],
    ids=str,
)
def test_positions_survive_pre_rotations_axes_units_and_namespaces(read_all, options, change):
    (motion,) = read_all(fbx({"Take 001": TAKE}, **options), "TAKE.FBX")
    assert (motion.fps, motion.frame_count) == (30, 12)
    assert motion.recording.up == ("z" if "z_up" in options else "y")
    expected = tracked(TAKE) @ change.T
    np.testing.assert_allclose(motion.recording.joints, expected, atol=1e-4 * expected.max())


def test_mayas_joints_do_not_inherit_their_parents_scale(read_all):
    arm = b'LeftArm", "LimbNode" {\nProperties70: {\n'
    scale = b'P: "Lcl Scaling", "Vector3D", "", "",1.2,1.2,1.2\n'
    content = fbx({"a": TAKE}, inherit=2).replace(arm, arm + scale)
    joints = read_all(content)[0].recording.joints
    arm = joints[:, [TRACKED_NAMES.index(f"Left{name}") for name in ("Arm", "ForeArm", "Hand")]]
    lengths = np.linalg.norm(np.diff(arm, axis=1), axis=-1)
    np.testing.assert_allclose(lengths, [[27 * 1.2, 25]] * 12, atol=1e-3)


def test_each_take_that_moves_the_skeleton_is_a_motion(read_all):
    motions = read_all(fbx({"Take 001": None, "walk": TAKE, "run": OTHER}))
    assert [motion.recording.take.name for motion in motions] == ["walk", "run"]
    np.testing.assert_allclose(motions[1].recording.joints, tracked(OTHER), atol=0.01)


def test_each_character_is_a_motion(read_all):
    ann, bob = read_all(fbx({"duet": TAKE}, prefixes=["ann:", "bob:"]))
    np.testing.assert_allclose(ann.recording.joints, tracked(TAKE), atol=0.01)
    np.testing.assert_allclose(bob.recording.joints - [200, 0, 0], tracked(TAKE), atol=0.01)


def test_a_declared_axis_that_nothing_stands_along_is_not_believed(read_all):
    (motion,) = read_all(FILE.replace(b'"UpAxis", "KTime", "", "",1', b'"UpAxis", "int", "", "",2'))
    np.testing.assert_allclose(motion.joints, read_all(FILE)[0].joints, atol=1e-5)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_text_that_an_editor_saved_is_read(read_all, encoding):
    (motion,) = read_all(FILE.decode().replace("\n", "\r\n").encode(encoding))
    np.testing.assert_allclose(motion.recording.joints, tracked(TAKE), atol=0.01)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (FILE[: len(FILE) // 2], "cut-off FBX"),
        (FILE[:-200], "cut-off FBX"),
        (b"Kaydara FBX Binary  \0\x1a\0\xe8\x1c\0\0" + b"\x90" * 40, "damaged or cut-off FBX"),
        (FILE[: FILE.index(b"Objects:")], "has no skeleton"),
        (FILE.replace(b', "Lcl ', b', "Other '), "no animation"),
        (FILE.replace(b'Stop", "KTime", "", "",', b'Stop", "KTime", "", "",999999'), "the limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files_are_refused_by_cause(read_all, content, message):
    with pytest.raises(InputError, match=message):
        read_all(content)


@pytest.mark.parametrize(
    ("program", "message"),
    [("import os; os.abort()", "reader crash"), ("import time; time.sleep(60)", "over 1 s")],
)
def test_a_crash_or_a_hang_is_an_error_of_that_file(
    read_all, program, message, tmp_path, monkeypatch
):
    (tmp_path / "worker.py").write_text(program)
    monkeypatch.setattr(reader, "_WORKER", tmp_path / "worker.py")
    monkeypatch.setattr(reader, "TIME_LIMIT_SECONDS", 1 if "sleep" in program else 60)
    with pytest.raises(InputError, match=message):
        read_all(FILE)


def test_real_takes_leap_and_run(real_data):
    jump, run = (read_motions(real_data / f"motion/fbx/{n}.fbx")[0] for n in ("16_07", "09_04"))
    assert (jump.fps, jump.frame_count) == (24, 85)
    assert jump.joints[..., 1].min(axis=1).max() > 0.2  # both feet leave the floor
    assert 2.5 < run.joints[-1, 0, 2] / run.duration < 5  # metres a second, forwards
