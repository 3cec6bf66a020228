import numpy as np
import pytest

from tests.motion.files.exporters import Z_UP, markers, write_c3d
from tests.motion.motions import angles, bvh, tracked
from vidcap.errors import InputError
from vidcap.motion.files import JointMap, read_motions
from vidcap.motion.files.bvh import parse_bvh

TAKE = parse_bvh(bvh(angles(60)))
JOINTS = 10 * tracked(TAKE) @ Z_UP.T


@pytest.fixture
def read(tmp_path):
    def read(tracks, **options):
        return read_motions(write_c3d(tmp_path / "trial.c3d", tracks, 30), **options)

    return read


def millimetres_off(motion):
    return np.linalg.norm(motion.recording.joints - JOINTS, axis=-1).max()


@pytest.mark.parametrize(("cmu", "label"), [(False, "{}"), (True, "liu:{}"), (False, "Ann_{}")])
def test_joints_are_estimated_from_each_marker_set(read, cmu, label):
    (motion,) = read({label.format(name): track for name, track in markers(TAKE, cmu).items()})
    assert (motion.fps, motion.frame_count) == (30, 60)
    assert millimetres_off(motion) < 35


def test_plug_in_gaits_own_centres_are_preferred(read):
    (motion,) = read(markers(TAKE) | {"LKJC": JOINTS[:, 8]})
    np.testing.assert_allclose(motion.recording.joints[:, 8], JOINTS[:, 8], atol=0.01)


def test_a_hidden_marker_is_placed_by_its_neighbours_or_by_its_second_label(read):
    tracks = markers(TAKE)
    tracks["LKNE-1"] = tracks["LKNE"].copy()
    tracks["LKNE-1"][:25] = np.nan
    for name in ("LASI", "RFHD", "LKNE"):
        tracks[name][25:] = np.nan
    whole, hidden = read(markers(TAKE))[0], read(tracks)[0]
    np.testing.assert_allclose(hidden.recording.joints, whole.recording.joints, atol=0.1)


def test_a_long_gap_is_refused_but_a_late_entry_is_not(read):
    tracks = markers(TAKE)
    tracks["RANK"][:20] = np.nan
    (motion,) = read(tracks)
    assert (motion.recording.in_view, motion.frame_count) == (range(20, 60), 60)
    tracks["RANK"][25:50] = np.nan
    with pytest.raises(InputError, match=r"right_ankle .* from frame 25 to frame 49"):
        read(tracks)


def test_each_subject_is_a_motion_and_props_are_not(read):
    tracks = {"box:corner": np.ones((60, 3))}
    for name, shift in (("ann", 0), ("bob", 2000)):
        tracks |= {f"{name}:{label}": track + shift for label, track in markers(TAKE).items()}
    ann, bob = read(tracks)
    np.testing.assert_allclose(bob.recording.joints - ann.recording.joints, 2000, atol=0.1)


def test_missing_markers_are_named_and_a_joint_map_supplies_them(read):
    tracks = markers(TAKE)
    tracks["elbow"] = tracks.pop("LELB")
    with pytest.raises(InputError, match="no markers for the left_elbow among"):
        read(tracks)
    assert millimetres_off(read(tracks, joint_map=JointMap({"left_elbow": "elbow"}))[0]) < 35


@pytest.mark.parametrize(
    ("length", "message"), [(9000, "declares 60 frames"), (600, "damaged C3D")]
)
def test_a_cut_off_file_is_refused(read_all, tmp_path, length, message):
    content = write_c3d(tmp_path / "whole.c3d", markers(TAKE), 30).read_bytes()
    with pytest.raises(InputError, match=message):
        read_all(content[:length])
