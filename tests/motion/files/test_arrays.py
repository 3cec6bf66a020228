import io
import os
import pickle
import tracemalloc
import zipfile

import numpy as np
import pytest

from tests.motion.motions import SMPL_TRACKED, as_kit, stroll
from vidcap.errors import InputError, UsageError
from vidcap.motion import body
from vidcap.motion.files import JointMap, each_motion, npy, read_motions
from vidcap.motion.files.arrays import positions_from_vectors
from vidcap.motion.rotations import axis_angle_to_matrix

STROLL = stroll()
COCO = 3, 4, [5, 7, 9, 6, 8, 10, 11, 13, 15, 12, 14, 16]
H36M = 10, [11, 12, 13, 14, 15, 16, 4, 5, 6, 1, 2, 3]
MEDIAPIPE = 7, 8, [11, 13, 15, 12, 14, 16, 23, 25, 27, 24, 26, 28]


@pytest.fixture
def read(tmp_path):
    def read(array=None, *, options=None, **named):
        with (tmp_path / "motion.npy").open("wb") as file:
            np.savez_compressed(file, **named) if named else np.save(file, array)
        return read_motions(tmp_path / "motion.npy", **options or {})

    return read


def rearranged(joints, count, order):
    """`order` holds the places of the head and of the limbs, left arm first."""
    other = np.zeros((len(joints), count, 3))
    *heads, limbs = order
    other[:, heads] = joints[:, [15]] + np.linspace(-1, 1, len(heads))[:, None] * (len(heads) - 1)
    other[:, limbs] = joints[:, SMPL_TRACKED[1:]]
    return other


def smpl_poses(frames=20):
    """Axis-angle rotations (frames, 52, 3): the left arm is raised, and the left knee bent."""
    poses = np.zeros((frames, 52, 3))
    poses[:, 16, 2], poses[:, 4, 0] = np.pi / 2, np.pi / 2
    return poses


def as_vectors(joints):
    """HumanML3D's representation, with a root that turns steadily whatever the body does."""
    frames, count, _ = joints.shape
    yaw = 0.02 * np.arange(frames)
    ground = joints[:, :1] * [1, 0, 1]
    vectors = np.zeros((frames, 12 * count - 1))
    vectors[:, 0], vectors[:, 3] = 0.01, joints[:, 0, 1]
    vectors[:-1, 1:3] = body.turned(np.diff(ground, axis=0), yaw[1:])[:, 0, ::2]
    vectors[:, 4 : 3 * count + 1] = body.turned(joints[:, 1:] - ground, yaw).reshape(frames, -1)
    return vectors


def test_the_canonical_motion_starts_at_the_origin_and_keeps_its_sides(read):
    (motion,) = read(STROLL)
    assert motion.joints.shape == (60, 15, 3)
    assert (motion.fps, motion.duration, motion.fps_is_assumed) == (20, 6, True)
    np.testing.assert_allclose(motion.joints[0, 0, ::2], 0, atol=1e-6)
    np.testing.assert_allclose(body.headings(motion.joints)[[0, -1]], [0, 2.36], atol=0.02)
    left, right = motion.joints[-1, body.WRISTS, 1]
    assert left < 1 and right > 1.6


@pytest.mark.parametrize(
    "change",
    {
        "millimetres": lambda j: j * 1000,
        "elsewhere": lambda j: j + np.array([40, -3, 7]),
        "another heading": lambda j: body.turned(j, 2.0),
        "z up": lambda j: j[..., [2, 0, 1]],
        "x up": lambda j: j[..., [1, 2, 0]],
        "y down": lambda j: j * [1, -1, -1],
        "left-handed": lambda j: j[..., [0, 2, 1]],
        "flat": lambda j: j.reshape(-1, 66),
        "a batch of one": lambda j: j[None],
        "time last": lambda j: j.transpose(1, 2, 0),
        "Fortran order, big-endian": lambda j: np.asfortranarray(j).astype(">f8"),
        "SMPL": lambda j: np.concatenate([j, j[:, 20:]], axis=1),
        "SMPL-H": lambda j: np.pad(j, ((0, 0), (0, 30), (0, 0)), "edge"),
        "SMPL-X": lambda j: np.pad(j, ((0, 0), (0, 33), (0, 0)), "edge"),
        "SMPL-X with landmarks": lambda j: np.pad(j, ((0, 0), (0, 105), (0, 0)), "edge"),
        "MediaPipe": lambda j: rearranged(j * [1, -1, -1], 33, MEDIAPIPE),
        "with visibility": lambda j: np.pad(rearranged(j, 33, MEDIAPIPE), ((0, 0), (0, 0), (0, 1))),
        "vectors": as_vectors,
        "KIT-ML": as_kit,
        "KIT-ML vectors": lambda j: as_vectors(as_kit(j)),
    }.items(),
    ids=lambda item: item[0],
)
def test_units_axes_place_and_layout_do_not_matter(read, change):
    (motion,) = read(change[1](STROLL), options={"fps": 20})
    np.testing.assert_allclose(motion.joints, read(STROLL)[0].joints, atol=1e-4)


def test_longer_arms_and_the_frame_rate_do_not_matter(read):
    other = body.resample(STROLL, 20, 120)
    other[:, 20:] += 0.3 * (other[:, 20:] - other[:, 18:20])
    (motion,) = read(trans=np.zeros((720, 3)), take_7=other, mocap_framerate=120)
    assert (motion.fps, motion.frame_count, motion.fps_is_assumed) == (120, 720, False)
    np.testing.assert_allclose(motion.joints, read(STROLL)[0].joints, atol=0.01)


@pytest.mark.parametrize(("layout", "order"), [("coco", COCO), ("H36M", H36M)])
def test_seventeen_joints_need_their_layout_named(read, layout, order):
    joints = rearranged(STROLL, 17, order)
    with pytest.raises(InputError, match=r"COCO and Human3.6M.*--layout coco or --layout h36m"):
        read(joints)
    (motion,) = read(joints, options={"layout": layout, "fps": 20})
    np.testing.assert_allclose(motion.joints, read(STROLL)[0].joints, atol=1e-4)


def test_a_wrong_layout_is_refused(read):
    with pytest.raises(InputError, match="has 22 joints, and the layout coco has 17"):
        read(STROLL, options={"layout": "coco"})
    with pytest.raises(InputError, match="not a person's"):
        read(
            STROLL[:, [0, 2, 5, 8, 1, 4, 7, 6, 12, 15, 15, 16, 18, 20, 17, 19, 21]],
            options={"layout": "coco"},
        )
    with pytest.raises(UsageError, match="Did you mean 'h36m'"):
        read(STROLL, options={"layout": "h3.6m"})


def test_kit_is_mirrored_even_with_straight_knees(read):
    reaching = STROLL[:1].repeat(5, axis=0)
    reaching[:, [4, 5, 7, 8]] = reaching[:, [1, 2, 1, 2]] - np.outer([1, 1, 2, 2], [0, 0.41, 0])
    reaching[:, [18, 20]] = reaching[:, [16]] + np.outer([0.27, 0.52], [0, 0, 1])
    left_wrist = read(as_kit(reaching))[0].joints[0, body.WRISTS[0]]
    assert left_wrist[2] > 0.5  # in front, and not behind


def test_a_tracker_that_centres_the_hips_still_keeps_the_feet_on_the_floor(read):
    squat = STROLL[:1].repeat(20, axis=0)
    squat[10:, [4, 5]] = squat[10:, [1, 2]] + [0, 0, 0.41]
    squat[10:, [7, 8]] = squat[10:, [4, 5]] - [0, 0.41, 0]
    squat += np.random.default_rng(0).normal(-squat[0, [1, 2]].mean(axis=0), 0.003, squat.shape)
    pelvis = read(squat)[0].joints[:, 0, 1]
    assert pelvis[0] - pelvis[-1] == pytest.approx(0.4, abs=0.03)


@pytest.mark.parametrize("lost", [np.nan, np.inf, 0])
def test_short_gaps_are_filled_with_a_warning(read, lost, caplog):
    gappy = STROLL.copy()
    gappy[:2], gappy[30:33, 20], gappy[-1, 7] = lost, lost, lost
    (motion,) = read(gappy)
    assert "filled missing positions in 6 of 120 frames, first in frame 0" in caplog.text
    np.testing.assert_allclose(motion.recording.joints[2:-1], STROLL[2:-1, SMPL_TRACKED], atol=0.04)


@pytest.mark.parametrize(
    "spell",
    {
        "AMASS": lambda p: {"poses": p.reshape(-1, 156), "gender": "male", "notes": [{}, {}]},
        "AMASS for SMPL-X": lambda p: {
            "root_orient": p[:, 0],
            "pose_body": p[:, 1:22].reshape(-1, 63),
            "markers": np.ones((20, 41, 3)),
        },
        "smplx": lambda p: {"global_orient": p[:, :1], "body_pose": p[:, 1:24]},
        "a row a joint": lambda p: {"poses": p[:, :24]},
        "the body alone": lambda p: {"poses": p[:, :22].reshape(-1, 66)},
        "flat matrices": lambda p: {"poses": axis_angle_to_matrix(p[:, :24]).reshape(-1, 216)},
        "a batch of one": lambda p: {"poses": p[:, :24].reshape(1, -1, 72)},
        "EasyMocap": lambda p: {"poses": (p * np.sign(range(52))[:, None]), "Rh": p[:, 0]},
        "matrices": lambda p: {"poses": axis_angle_to_matrix(p[:, :24])},
    }.items(),
    ids=lambda item: item[0],
)
def test_smpls_rotations_are_played_on_a_neutral_skeleton(read, spell):
    poses = smpl_poses()
    poses[:, 0] = [np.pi / 2, 0, 0]  # AMASS has Z up, which makes forwards -Y
    travel = np.outer(np.arange(20), [0, -0.1, 0])
    (motion,) = read(**spell[1](poses), trans=travel, mocap_framerate=10, betas=np.ones(16))
    joints = dict(zip(body.JOINTS, motion.joints[0], strict=True))
    assert joints["left_wrist"][1] > 1.8 and joints["right_wrist"][0] < -0.6
    assert joints["left_ankle"][2] < -0.3 and joints["right_ankle"][1] < 0.1
    assert motion.joints[-1, 0] == pytest.approx([0, 0.89, 2], abs=0.06)


@pytest.mark.parametrize("protocol", [3, 4, 5])
def test_pickled_parameters_are_read(read_all, protocol):
    saved = {"smpl_poses": smpl_poses()[:, :24].reshape(-1, 72), "smpl_scaling": np.array([90.0])}
    saved["smpl_trans"] = np.outer(np.arange(20), [0, 0, 9])
    (motion,) = read_all(pickle.dumps(saved, protocol), "dance.pkl", fps=10)
    assert motion.joints[-1, 0, 2] == pytest.approx(2, abs=0.06)


def test_someone_lying_on_amass_s_floor_stays_there(read):
    (motion,) = read(poses=np.zeros((9, 156)), trans=[[3, 3, 0.15]] * 9, mocap_framerate=60)
    assert motion.joints[:, body.NECK, 1].max() < 0.3


def test_one_bad_motion_of_a_batch_costs_only_itself():
    batch = np.stack([STROLL] * 3)
    batch[1, 20:60] = np.nan
    first, bad, last = each_motion(batch, "takes")
    assert first.frame_count == last.frame_count == 120
    assert str(bad).startswith("takes: motion 1: has no position")


def test_a_full_joint_map_does_not_take_another_layouts_rate(read):
    joint_map = JointMap(dict(zip(body.TRACKED, SMPL_TRACKED, strict=True)))
    joints = np.pad(STROLL, ((0, 0), (0, 10), (0, 0)))
    assert read(joints, options={"joint_map": joint_map})[0].fps == 20


def test_positions_that_are_called_poses_stay_positions(read):
    np.testing.assert_array_equal(read(poses=STROLL)[0].joints, read(STROLL)[0].joints)


@pytest.mark.parametrize("shape", [(2_100_000, 15, 3), (3000, 700, 15, 3)])
def test_too_many_frames_are_refused_before_they_are_unpacked(tmp_path, shape):
    archive = zipfile.ZipFile(tmp_path / "a.npz", "w", zipfile.ZIP_DEFLATED, compresslevel=1)
    with archive, archive.open("joints.npy", "w") as file:
        np.save(file, np.zeros(shape, "i1"))
    tracemalloc.start()
    with pytest.raises(InputError, match="2,100,000 frames, and the limit is 2,000,000"):
        read_motions(tmp_path / "a.npz")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10e6


def test_kit_is_assumed_to_have_its_own_rate(read):
    assert read(as_kit(STROLL))[0].fps == 12.5


def test_someone_lying_down_stays_so_on_humanml3ds_floor_or_by_the_map(read):
    lying = STROLL[-30:, :, [0, 2, 1]] * [1, 1, -1]
    lying -= [0, lying[..., 1].min(), 0]
    for array, joint_map in ((lying, None), (lying + 1, JointMap(up="y"))):
        (motion,) = read(array, options={"joint_map": joint_map})
        assert motion.joints[:, body.NECK, 1].max() < 0.6


def test_an_unknown_layout_is_read_through_a_map(read):
    joints = STROLL[:, SMPL_TRACKED][:, ::-1]
    joint_map = JointMap(dict(zip(body.TRACKED, range(12, -1, -1), strict=True)))
    (motion,) = read(joints, options={"joint_map": joint_map})
    np.testing.assert_allclose(motion.joints, read(STROLL)[0].joints, atol=1e-5)


def test_diffusion_results_give_each_motion_at_its_own_length(read):
    batch = np.stack([STROLL, STROLL]).transpose(0, 2, 3, 1)
    results = {
        "motion": batch,
        "lengths": np.array([120, 40]),
        "text": ["a", "b"],
        "n": np.int64(2),
    }
    whole, short = read(results)
    assert (whole.frame_count, short.frame_count) == (120, 40)
    np.testing.assert_array_equal(whole.joints, read(STROLL)[0].joints)


def test_a_pickle_is_never_run(read, tmp_path):
    class Maker:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    with pytest.raises(InputError, match=r"pickled \w+\.mkdir"):
        read({"motion": STROLL, "extra": Maker()})
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.zeros((9, 100)), r"shape \(9, 100\). Accepted are"),
        (np.zeros((0, 22, 3)), r"shape \(0, 22, 3\)"),
        (np.zeros((9, 18, 3)), "has 18 joints.*joint map"),
        (np.zeros((9, 17, 2)), "2D keypoints"),
        (rearranged(STROLL, 33, MEDIAPIPE) * [300, 300, 0.1] + [0, 0, 0.5], "2D keypoints"),
        (rearranged(STROLL, 133, COCO[1:]) * 0.05 + 0.5, "2D keypoints"),
        ({"poses": np.zeros((9, 96))}, "not a SMPL body's rotations"),
        (np.zeros((9, 72)), "rotations or its joint positions"),
        (np.zeros((9, 22, 3)), "legs have no length"),
        (np.random.default_rng(0).normal(size=(50, 22, 3)), "bones change their length"),
        (np.insert(STROLL, [7] * 11, np.nan, axis=0), "any joint .* from frame 7 to frame 17"),
        (as_vectors(STROLL) - 2, "look standardised"),
        (np.array(["walk"]), "no array of numbers"),
        (np.array([STROLL, STROLL[:9]], object), "list of Python objects"),
        ({"poses": np.zeros((9, 45))}, "not a SMPL body's rotations"),
        ({"poses": np.zeros((9, 72)), "trans": np.zeros((4, 3))}, "'trans' .* does not fit"),
        ({"a": STROLL, "b": STROLL}, "several arrays"),
        ({"joints": STROLL, "lengths": [3, 4]}, "'lengths' do not fit"),
        ({"joints": np.zeros((22_000, 15, 3), "f2"), "fps": 1}, "6.1 hours, and the limit is 6"),
    ],
)
def test_bad_arrays_are_refused_by_cause(read, array, message):
    with pytest.raises(InputError, match=message):
        read(array)


def test_a_cut_off_file_and_a_false_shape_are_refused(tmp_path):
    file = io.BytesIO()
    np.save(file, STROLL)
    content = file.getvalue()
    for damaged in (
        content[:9000],
        content.replace(b"(120, 22, 3), }    ", b"(1200000, 22, 3), }"),
    ):
        (tmp_path / "a.npy").write_bytes(damaged)
        with pytest.raises(InputError, match="damaged or cut-off"):
            read_motions(tmp_path / "a.npy")


def test_an_archive_that_unpacks_past_the_limit_is_refused(read, monkeypatch):
    monkeypatch.setattr(npy, "MAX_BYTES", 10_000)
    with pytest.raises(InputError, match="unpacks to more than"):
        read(joints=STROLL)


def test_real_vectors_decode_to_their_joints(real_data):
    folder = real_data / "motion/humanml3d"
    vectors, joints = (np.load(folder / d / "012314.npy") for d in ("new_joint_vecs", "new_joints"))
    np.testing.assert_allclose(positions_from_vectors(vectors), joints, atol=1e-5)
