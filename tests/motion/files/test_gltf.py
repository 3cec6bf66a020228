import contextlib
import copy

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.motion.files.exporters import glb, gltf, gltf_text
from tests.motion.motions import angles, bvh, tracked
from vidcap.errors import InputError
from vidcap.motion.files.bvh import parse_bvh
from vidcap.motion.files.gltf import _rate, _sample

TAKE, OTHER = (parse_bvh(bvh(angles(frames, seed))) for frames, seed in ((12, 0), (20, 1)))
DOCUMENT, BLOB = gltf({"walk": TAKE})


def assert_is_the_take(motions, take=TAKE):
    assert (motions[-1].fps, motions[-1].frame_count) == (30, take.frame_count)
    np.testing.assert_allclose(motions[-1].recording.joints, tracked(take) / 100, atol=3e-4)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"skinned": False},
        {"interpolation": "STEP"},
        {"interpolation": "CUBICSPLINE"},
        {"short_rotations": True},
    ],
    ids=str,
)
def test_positions_survive_each_way_of_writing_them(read_all, options):
    assert_is_the_take(read_all(glb(*gltf({"walk": TAKE}, **options)), "a.GLB"))


def test_buffers_come_from_the_text_or_from_beside_it(read_all, tmp_path):
    (tmp_path / "my take.bin").write_bytes(BLOB)
    assert_is_the_take(read_all(gltf_text(DOCUMENT, BLOB), "a.gltf"))
    assert_is_the_take(read_all(gltf_text(DOCUMENT, BLOB, "my%20take.bin"), "a.gltf"))


@pytest.mark.parametrize("uri", ["absent.bin", "../outside.bin", "{folder}/outside.bin"])
def test_a_buffer_must_be_in_the_files_folder(read_all, tmp_path, uri):
    (tmp_path / "inner").mkdir()
    (tmp_path / "outside.bin").write_bytes(BLOB)
    with pytest.raises(InputError, match="not a file in its folder"):
        read_all(gltf_text(DOCUMENT, BLOB, uri.format(folder=tmp_path)), "inner/a.gltf")


def test_each_animation_is_a_motion(read_all):
    motions = read_all(glb(*gltf({"walk": TAKE, "run": OTHER})))
    assert [motion.recording.take.name for motion in motions] == ["walk", "run"]
    assert_is_the_take(motions, OTHER)


def test_a_character_whom_an_animation_does_not_move_gives_no_motion(read_all):
    document, count = copy.deepcopy(DOCUMENT), len(DOCUMENT["nodes"])
    for node in DOCUMENT["nodes"]:
        document["nodes"].append(node | {"children": [child + count for child in node["children"]]})
    document["skins"].append({"joints": [*range(count, 2 * count - 1)]})
    motions = read_all(glb(document, BLOB))
    assert len(motions) == 1
    assert_is_the_take(motions)


def test_sparse_values_replace_those_of_their_rows(read_all):
    document = copy.deepcopy(DOCUMENT)
    travel = document["accessors"][2]  # the root's translation
    document["bufferViews"].append({"buffer": 0, "byteOffset": len(BLOB), "byteLength": 12})
    rows = {"bufferView": len(document["bufferViews"]) - 1, "componentType": 5121}
    values = {"bufferView": travel.pop("bufferView")}
    travel["sparse"] = {"count": 12, "indices": rows, "values": values}
    assert_is_the_take(read_all(glb(document, BLOB + bytes(range(12)))))


def test_vrm_says_which_node_is_which(read_all):
    document = copy.deepcopy(DOCUMENT)
    nodes = {node["name"]: index for index, node in enumerate(document["nodes"])}
    bones = {"head": {"node": nodes["Head_End"]}}
    document["extensions"] = {"VRMC_vrm_animation": {"humanoid": {"humanBones": bones}}}
    assert "head = Head_End," in read_all(glb(document, BLOB), "a.vrma")[0].recording.choice


def test_between_keys_rotations_turn_evenly_and_splines_follow_their_tangents():
    keys, times = np.array([0.0, 2.0]), np.array([0.5])
    quarter_turn = np.array([[0, 0, 0, 1], [0, 0, -np.sqrt(0.5), -np.sqrt(0.5)]])
    expected = [[0, 0, np.sin(np.pi / 16), np.cos(np.pi / 16)]]
    np.testing.assert_allclose(_sample(keys, quarter_turn, "LINEAR", times), expected, atol=1e-9)
    square = np.array([[9], [0], [0], [4], [4], [9]])  # t squared: slope 0 at 0, and 4 at 2
    assert _sample(keys, square, "CUBICSPLINE", times) == pytest.approx(0.25)


@pytest.mark.parametrize(
    ("times", "fps"),
    [
        (np.arange(20000) / 120, 120),
        (np.arange(300) / 29.97, 29.97),
        (np.array([0, 1, 2, 9, 30]) / 24, 24),
        (np.array([0, 0.5, 1.3]), 30),
    ],
)
def test_the_rate_is_that_of_the_keys(times, fps):
    assert _rate(times.astype("f4").astype(float)) == fps


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (glb(DOCUMENT, BLOB)[:-9], "cut-off GLB"),
        (glb(DOCUMENT, BLOB[:900]), "damaged glTF"),
        (gltf_text(DOCUMENT, BLOB)[:999], "damaged glTF"),
        (glb({"nodes": [{"name": "Cube"}]}, b""), "has no skeleton"),
        (glb(DOCUMENT | {"animations": []}, BLOB), "no animation"),
        (glb(DOCUMENT, np.float32(-1e6).tobytes() + BLOB[4:]), "the limit is 10,000,000"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files_are_refused_by_cause(read_all, content, message):
    with pytest.raises(InputError, match=message):
        read_all(content, "a.gltf")


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(data=st.data())
def test_a_changed_value_gives_a_motion_or_a_refusal(read_all, data):
    document = holder = copy.deepcopy(DOCUMENT)
    while True:
        key = data.draw(
            st.sampled_from([*holder] if isinstance(holder, dict) else range(len(holder)))
        )
        if not (holder[key] and isinstance(holder[key], dict | list)):
            break
        holder = holder[key]
    holder[key] = data.draw(st.sampled_from([None, -1, 0, 3, 10**12, 0.5, "a", [], {}, [0]]))
    with contextlib.suppress(InputError):
        assert np.isfinite(read_all(glb(document, BLOB))[0].joints).all()
