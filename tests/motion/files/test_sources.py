"""Trackers' own files, Acclaim's, and what all formats share: takes, times and the floor."""

import io
import re

import numpy as np
import pytest

from tests.motion.files.exporters import acclaim, fbx, glb, gltf, joblib_dump, markers, write_c3d
from tests.motion.motions import RIG, SMPL_TRACKED, angles, bvh, stroll, tracked
from vidcap.errors import InputError
from vidcap.motion import body
from vidcap.motion.files import fbx as fbx_reader
from vidcap.motion.files import read_motions
from vidcap.motion.files.bvh import parse_bvh

DEGREES = angles(12)
TAKE, STROLL = parse_bvh(bvh(DEGREES)), stroll()
POSES = np.random.default_rng(0).normal(0, 0.05, (30, 72)).astype("f4")
PLACES = np.outer(np.arange(30), [0, 0, 0.04]).astype("f4")


def saved(save, *contents, **named):
    file = io.BytesIO()
    save(file, *contents, **named)
    return file.getvalue()


@pytest.fixture
def in_the_world(read_all):
    return read_all(saved(np.savez, poses=POSES, trans=PLACES))[0].recording.joints


def test_gvhmr_gives_its_world_and_not_its_camera(read_all, in_the_world):
    import torch

    poses = torch.from_numpy(POSES)  # its slices share one storage
    world = {"global_orient": poses[:, :3], "body_pose": poses[:, 3:66]}
    results = {
        "smpl_params_incam": world | {"transl": torch.ones(30, 3)},
        "smpl_params_global": world | {"transl": torch.from_numpy(PLACES)},
        "net_outputs": {"static": torch.zeros(30, dtype=torch.bool), "deeper": {"a": poses}},
    }
    (motion,) = read_all(saved(lambda file: torch.save(results, file)), "hmr4d_results.pt")
    np.testing.assert_allclose(motion.recording.joints, in_the_world, atol=1e-6)
    assert (motion.fps, motion.fps_is_assumed) == (30, True)
    with pytest.raises(InputError, match="could run code"):
        read_all(saved(lambda file: torch.save(results | {"a": io.BytesIO}, file)))


def test_wham_gives_each_person_from_the_frame_in_which_they_enter(read_all, in_the_world):
    seen = {"pose": -POSES, "trans": -PLACES, "pose_world": POSES, "trans_world": PLACES}
    late = np.r_[45:60, 62:77]
    people = {0: seen | {"frame_ids": np.arange(30)}, 4: seen | {"frame_ids": late}}
    first, second = read_all(joblib_dump(people), "wham_output.pkl")
    np.testing.assert_allclose(first.recording.joints, in_the_world, atol=1e-6)
    np.testing.assert_allclose(second.recording.joints[late], in_the_world, atol=1e-6)
    assert second.recording.in_view == range(45, 77)
    assert "filled missing positions in 2 of 77 frames" in second.repairs[0]


@pytest.mark.parametrize(
    ("count", "head", "limbs"),
    [
        (20, 3, [4, 5, 6, 8, 9, 10, 12, 13, 14, 16, 17, 18]),
        (20, 0, [4, 5, 6, 8, 9, 10, 12, 13, 14, 16, 17, 18]),
        (25, 3, [4, 5, 6, 8, 9, 10, 12, 13, 14, 16, 17, 18]),
        (32, 26, [5, 6, 7, 12, 13, 14, 18, 19, 20, 22, 23, 24]),
    ],
)
def test_kinect_is_read_by_its_layout(read_all, count, head, limbs):
    joints = STROLL[:, [0] * count]
    joints[:, [head, *limbs]] = STROLL[:, SMPL_TRACKED]
    (motion,) = read_all(saved(np.save, joints), layout="kinect")
    np.testing.assert_allclose(motion.recording.joints, STROLL[:, SMPL_TRACKED])
    if count < 32:
        with pytest.raises(InputError, match="--layout kinect"):
            read_all(saved(np.save, joints))


def test_positions_are_found_among_other_arrays_of_their_shape(read_all):
    arrays = {"vel": np.gradient(STROLL, axis=0), "xyz": STROLL, "joints": np.arange(22)}
    (motion,) = read_all(saved(np.savez, **arrays))
    np.testing.assert_allclose(motion.recording.joints, STROLL[:, SMPL_TRACKED])


@pytest.mark.parametrize("nobody", [np.nan, 0])
def test_a_tracked_person_may_enter_late_and_leave_early(read_all, nobody):
    joints = STROLL.copy()
    joints[:30], joints[30:33, 20], joints[100:] = nobody, nobody, nobody
    (motion,) = read_all(saved(np.save, joints))
    assert (motion.recording.in_view, motion.frame_count) == (range(33, 100), 120)


@pytest.mark.parametrize("quarter_turns", range(4))
@pytest.mark.parametrize("height", [0.1, 0.7])
def test_someone_on_a_bed_or_on_the_floor_lies(read_all, quarter_turns, height):
    pose = STROLL[:1] - STROLL[0, 0]
    pose[:, [4, 5], 2] += 0.1  # the knees are a little raised
    lying = pose.repeat(40, axis=0) @ np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]])
    lying = body.turned(lying, quarter_turns * np.pi / 2) + np.array([1, height, 0])
    (motion,) = read_all(saved(np.save, lying))
    assert motion.joints[:, body.HEAD, 1].max() < 0.3


def test_a_body_that_lies_lower_than_its_ankles_stands_on_the_floor_too(read_all):
    standing = STROLL[:1].repeat(40, axis=0)
    lying = standing @ np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]])
    (motion,) = read_all(saved(np.save, np.concatenate([standing + np.array([0, 0.2, 0]), lying])))
    np.testing.assert_allclose(motion.joints[..., 1].min(axis=1), 0.07, atol=0.01)


def test_acclaim_gives_the_positions_of_the_same_take_in_bvh(read_all, tmp_path):
    asf, amc = acclaim(RIG, DEGREES)
    with pytest.raises(InputError, match=r"needs its skeleton.* as 01_02\.asf"):
        read_all(amc, "01_02.amc")
    (tmp_path / "0.asf").write_text("another person's")
    (tmp_path / "01.ASF").write_text(asf)
    (motion,) = read_all(amc.replace("\n", "\r\n"), "01_02.amc")
    expected = tracked(parse_bvh(bvh(DEGREES, order="ZYX")))
    np.testing.assert_allclose(motion.recording.joints, expected, atol=1e-3)
    assert (motion.fps, motion.fps_is_assumed) == (120, True)
    with pytest.raises(InputError, match="cut off at frame 11"):
        read_all(amc[:-200], "01_02.amc")
    with pytest.raises(InputError, match=r"'tail' does not fit the skeleton 01\.ASF"):
        read_all(amc.replace("Spine", "Tail"), "01_02.amc")


@pytest.mark.parametrize("kind", ["glb", "fbx without a time span"])
def test_keys_that_begin_late_keep_their_times(read_all, kind):
    spanless = re.sub(rb'P: "Local(Start|Stop)".*', b"", fbx({"a": TAKE}))
    (motion,) = read_all(glb(*gltf({"a": TAKE}, first=30)) if kind == "glb" else spanless)
    assert (motion.recording.in_view, motion.repairs) == (range(30, 42), ())
    scale = 100 if kind == "glb" else 1
    np.testing.assert_allclose(motion.recording.joints[30:] * scale, tracked(TAKE), atol=0.03)


def test_a_take_is_chosen_by_its_name_or_its_number(read_all):
    content = glb(*gltf({"Rig|Walk": TAKE, "Run": TAKE, "run": TAKE}))
    for wanted, name in {"walk": "Rig|Walk", "run": "run", "1": "Run"}.items():
        assert [motion.take for motion in read_all(content, take=wanted)] == [name]
    with pytest.raises(InputError, match=r"has no take 'Rum'.*Run"):
        read_all(content, take="Rum")


@pytest.mark.parametrize("encoding", ["cp1252", "shift_jis", "utf-16"])
def test_one_name_in_another_encoding_does_not_spoil_a_file(read_all, encoding):
    name = "背骨" if encoding == "shift_jis" else "Rücken"
    for text in (bvh(DEGREES), fbx({"a": TAKE}).decode()):
        (motion,) = read_all(text.replace("Spine", name).encode(encoding))
        np.testing.assert_allclose(motion.recording.joints, tracked(TAKE), atol=1e-2)


def test_fbx_without_its_reader_says_what_to_do(read_all, monkeypatch):
    monkeypatch.setattr(fbx_reader, "find_spec", lambda _: None)
    with pytest.raises(InputError, match="pip install ufbx"):
        read_all(fbx({"a": TAKE}))


def test_a_video_is_pointed_to_caption(read_all):
    with pytest.raises(InputError, match="vidcap caption"):
        read_all(b"\0\0\0 ftypisom", "clip.MP4")


@pytest.mark.parametrize("sacrum", ["VSAC", "V.Sacral"])
def test_a_second_person_after_the_255th_label_wears_helen_hayess_set(tmp_path, sacrum):
    ann = markers(TAKE)
    bob = {name: track + 1000 for name, track in ann.items() if "PSI" not in name}
    bob[sacrum] = (ann["LPSI"] + ann["RPSI"]) / 2 + 1000
    tracks = {f"Ann:{name}": track for name, track in ann.items()}
    tracks |= {f"Ann:X{n}": ann["LKNE"] for n in range(240)}
    tracks |= {f"Bob:{name}": track for name, track in bob.items()}
    first, second = read_motions(write_c3d(tmp_path / "two.c3d", tracks, 30))
    np.testing.assert_allclose(second.recording.joints, first.recording.joints + 1000, atol=0.01)
