import contextlib
import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.motion.motions import ORDERS, RIG, angles, bvh, world_positions
from vidcap.errors import InputError
from vidcap.motion.files import read_joint_map
from vidcap.motion.files.bvh import parse_bvh
from vidcap.motion.files.recording import MotionError

TEXT = bvh(angles(12))
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=60)


@pytest.fixture
def read(read_all):
    return lambda content, **options: read_all(content, "take.BVH", **options)[0]


@seeded
@given(st.sampled_from(ORDERS), st.booleans(), st.integers(0, 999), st.floats(0, 12))
def test_positions_follow_any_rotation_order_and_six_channel_joints(order, six, seed, gain):
    degrees = angles(2, seed) * gain
    parsed = parse_bvh(bvh(degrees, order=order, six_channels=six))
    names = [joint.name for joint in parsed.joints]
    found = parsed.positions([names.index(name) for name, *_ in RIG])
    np.testing.assert_allclose(found, world_positions(degrees, order), atol=1e-3)


@seeded
@given(st.integers(0, len(TEXT)), st.integers(0, 60), st.text("{}\n 0-.eJOINT", max_size=8))
def test_damaged_text_parses_or_is_refused(start, length, insertion):
    with contextlib.suppress(MotionError):
        parsed = parse_bvh(TEXT[:start] + insertion + TEXT[start + length :])
        assert parsed.values.shape[1] == sum(len(joint.channels) for joint in parsed.joints)
        assert all(j.parent is None or j.parent < i for i, j in enumerate(parsed.joints))


@pytest.mark.parametrize(
    "respell",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace("\n", " \n\n"),
        lambda text: text.replace(" ", "\t"),
        lambda text: text.replace(".", ","),
        lambda text: text.replace("Hips\n{", "Root {"),
        lambda text: text.replace("Left", "Bip01 L ").replace("Right", "Bip01 R "),
        lambda text: "# exported from the root folder\n" + text + "\x1a",
        lambda text: text.lower(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("Spine", "Rücken").encode("cp1252"),
    ],
)
def test_spelling_does_not_change_the_motion(read, respell):
    motion = read(respell(TEXT))
    assert (motion.fps, motion.frame_count) == (30, 12)
    np.testing.assert_array_equal(motion.joints, read(TEXT).joints)


@pytest.mark.parametrize(
    ("frame_time", "fps"),
    [(".0083333", 120), ("0.0083", 120), ("0.033", 30), ("0.033367", 29.9697), ("0.08", 12.5)],
)
def test_the_rate_is_the_files_own(read, frame_time, fps):
    motion = read(bvh(angles(12), frame_time=frame_time), fps=50)
    assert (motion.fps, motion.fps_is_assumed) == (fps, False)


def test_a_t_pose_first_frame_is_not_motion(read):
    degrees = angles(12)
    degrees[:, [4, 11], 2] += [-80, 80]  # the arms hang
    degrees[0] = 0
    motion = read(bvh(degrees, frame_time="0.1"))
    assert motion.frame_count == 12
    np.testing.assert_allclose(motion.joints[0], motion.joints[1], atol=1e-6)


def test_a_cut_off_file_gives_its_whole_frames_with_a_warning(read, caplog):
    assert read(TEXT[:-100]).frame_count == 11
    assert "declares 12 frames and holds 11" in caplog.text


def test_a_joint_map_overrules_the_names(read, tmp_path):
    odd = TEXT.replace("LeftHand", "Pfote").replace("JOINT Head", "JOINT LeftHand")
    for name, content in {
        "a.json": '{"Left Wrist": "Pfote"}',
        "a.toml": 'left_wrist="Pfote"',
    }.items():
        (tmp_path / name).write_text(content, "utf-16")
        motion = read(odd, joint_map=read_joint_map(tmp_path / name))
        assert "as the joint map" in motion.recording.choice
        np.testing.assert_array_equal(motion.joints[:, 3:], read(TEXT).joints[:, 3:])


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"left_writs": "LeftHand"}, "Did you mean 'left_wrist'"),
        ({"left_wrist": "LeftHnad"}, "Did you mean 'LeftHand'"),
        ({"left_wrist": 99}, "Its indices are 0 to"),
        ({"left_wrist": "RightFoot"}, "not a person's skeleton: the forearm"),
        ({"up": "w"}, "not an axis"),
        ([], "a table such as"),
    ],
)
def test_a_wrong_joint_map_is_explained(read, tmp_path, table, message):
    (tmp_path / "map.json").write_text(json.dumps(table))
    with pytest.raises(InputError, match=message):
        read(TEXT, joint_map=read_joint_map(tmp_path / "map.json"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("hello", "not a BVH, FBX, glTF, C3D, AMC or NumPy file"),
        (TEXT[:500], "no MOTION section"),
        (TEXT[: TEXT.index("0.033333") + 9], "no frames"),
        (TEXT.replace(" 92.00000 ", " nan "), "any joint .* from frame 0 to frame 11"),
        (TEXT.replace("92.00000 6.00000", "6.00000"), "frame 2 has 53 values, and .* 54 channels"),
        (TEXT.replace("92.00000 6.00000", "1.#QNAN 6"), "frame 2 has '1.#QNAN'"),
        (TEXT.replace("Zrotation", "Wrotation"), "CHANNELS of 'Hips'"),
        (TEXT.replace("MOTION", "ROOT Other { }\nMOTION"), "several skeletons"),
        (TEXT.replace("0.033333", "100"), "0.01 frames a second"),
        (TEXT.replace("JOINT Spine", "JOINT a {" * 5000), "more than 2,000 joints"),
    ],
    ids=lambda value: value if 0 < len(value) < 45 else "text",
)
def test_bad_files_are_refused_by_cause(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@pytest.mark.parametrize("name", ["cmu_10_03_kick", "cmu_131_03_3dsmax", "momask", "xia_run"])
def test_positions_agree_with_pybvh(real_data, name):
    pybvh = pytest.importorskip("pybvh")
    path = real_data / "motion/other-rigs" / f"{name}.bvh"
    parsed = parse_bvh(path.read_text())
    theirs = pybvh.read_bvh_file(path).node_positions()
    np.testing.assert_allclose(parsed.positions(range(len(parsed.joints))), theirs, atol=1e-4)
