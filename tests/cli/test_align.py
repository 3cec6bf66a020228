"""`align` with the starter model."""

import json

import numpy as np
import pytest
from PIL import Image

import vidcap
from tests.tiny import EXAMPLES
from vidcap.demo import puppet
from vidcap.demo.motion import EXAMPLE, example
from vidcap.methods.actions.labels import ACTIONS
from vidcap.motion.actions import STARTER

MOTION = EXAMPLES / "motion.npy"


LABELS = ["walk", "turn left", "wave", "run"]  # of the example


def labels(result):
    return [segment.label for segment in result.segments]


def unshown(result):
    return [word.word for word in result.words if word.shown is False]


def test_the_example_is_named_and_timed(cli):
    result = cli("align", MOTION, "--format", "json")
    (found,) = json.loads(result.stdout)
    assert "starter model" in result.stderr and "assuming 20 fps" in result.stderr
    assert (found["fps"], found["model"], found["familiar"]) == (20, "starter", True)
    segments, words = found["segments"], found["words"]
    assert [segment["label"] for segment in segments] == LABELS
    assert all(action in s["text"] for action, s in zip(EXAMPLE, segments, strict=True))
    assert all(0.5 < s["confidence"] <= 1 and s["doubtful"] is False for s in segments)
    starts, ends = ([s[key] for s in segments] for key in ("start_frame", "end_frame"))
    assert starts == [0, *ends[:-1]]
    assert ends == pytest.approx(np.cumsum([*EXAMPLE.values()]), abs=10)

    assert [word["word"] for word in words] == found["caption"].replace(",", "").split()
    assert all(word["start"] <= word["peak"] <= word["end"] for word in words)
    assert np.diff([word["peak"] for word in words]).min() >= 0
    spans = {word["word"]: (word["start"], word["end"]) for word in words}
    for action, segment in zip(EXAMPLE, segments, strict=True):
        assert spans[action.split()[0]] == (segment["start"], segment["end"])


def test_own_words_are_timed_and_need_not_cover_the_motion():
    (result,) = vidcap.align(MOTION, text="Someone strolls, then waves happily.")
    assert result.caption == "Someone strolls, then waves happily."
    spans = [(segment.start, segment.end) for segment in result.segments]
    assert np.ravel(spans) == pytest.approx([0, 4, 6.5, 10], abs=0.6)
    assert [word.shown for word in result.words] == [None, True, None, True, None]


@pytest.mark.parametrize(
    ("text", "words", "warning"),
    [
        ("walks, then sits down", ["sits", "down"], "does not show 'sits down'"),
        ("waves the left hand", ["left", "hand"], "does not show 'waves the left hand'"),
        ("runs, then waves", ["runs"], "does not show 'runs'"),  # it runs after it waves
        ("does not walk", ["not", "walk"], "does not show 'not walk'"),
        ("walks without turning, then doesn't run", ["doesn't", "run"], "show 'doesn't run'"),
        ("walks, then juggles", [], "cannot tell whether it shows 'juggles'"),
    ],
)
def test_words_that_the_motion_does_not_show_are_marked(text, words, warning, cli):
    assert unshown(vidcap.align(MOTION, text=text)[0]) == words
    assert warning in cli("align", MOTION, "--text", text).stderr


def test_an_unknown_phrase_gets_the_time_between_its_neighbours():
    (result,) = vidcap.align(MOTION, text="walks, then juggles, then runs")
    walks, juggles, runs = result.segments
    assert (juggles.start, juggles.end) == (walks.end, runs.start)
    assert (juggles.start, juggles.end) == pytest.approx((4, 10), abs=0.7)


def test_rest_poses_and_a_stiff_hop_are_called_what_they_are():
    standing = puppet.perform(["waves the left hand"], [40])
    standing[:, [18, 20]] = standing[:, [19, 21]] * [-1, 1, 1]
    t_pose, hop = standing.copy(), standing.copy()
    t_pose[:, 18:] = t_pose[:, [16, 17, 16, 17]] + np.outer([0.27, -0.27, 0.52, -0.52], [1, 0, 0])
    hop[..., 1] += 0.35 * np.abs(np.sin(np.arange(40) * np.pi / 10))[:, None]
    assert [*map(labels, vidcap.align([standing, t_pose, hop]))] == [
        ["stand"],
        ["t-pose"],
        ["jump"],
    ]


@pytest.mark.parametrize(("action", "frames"), [("walks", 21), ("runs", 14)])
def test_one_cycle_in_place_keeps_its_action(action, frames):
    joints = puppet.perform([action], [frames])
    (result,) = vidcap.align(joints - joints[:, :1] * [1, 0, 1])
    assert labels(result) == [action.removesuffix("s")] and "forward" not in result.caption


def test_jitter_does_not_change_the_actions():
    joints = np.load(MOTION)
    (result,) = vidcap.align(joints + np.random.default_rng(0).normal(0, 0.02, joints.shape))
    assert labels(result) == LABELS


@pytest.mark.parametrize("frames", [1, 2, 5])
def test_a_motion_of_a_few_frames_gets_a_result(frames):
    for text in None, "walks, turns, waves, runs":
        (result,) = vidcap.align(np.load(MOTION)[:frames], text=text)
        assert result.words and result.segments[-1].end_frame <= frames


def test_the_example_is_what_the_code_generates():
    np.testing.assert_allclose(np.load(MOTION), example(), atol=1e-5)


def test_units_axes_place_and_rate_do_not_change_the_answer(tmp_path):
    np.save(
        tmp_path / "other.npy", (np.load(MOTION)[..., [2, 0, 1]] * 100 + [500, -70, 0]).repeat(3, 0)
    )
    (plain,), (other,) = vidcap.align(MOTION), vidcap.align(tmp_path / "other.npy", fps=60)
    assert other.caption == plain.caption
    assert [s.end for s in other.segments] == pytest.approx(
        [s.end for s in plain.segments], abs=0.21
    )


def test_a_long_recording_keeps_every_action(tmp_path):
    np.save(tmp_path / "long.npy", puppet.perform([*EXAMPLE] * 12, [*EXAMPLE.values()] * 12))
    (result,) = vidcap.align(tmp_path / "long.npy")
    assert labels(result) == LABELS * 12
    assert len(result.caption.split()) < 25 and result.caption.endswith("at different times")


@pytest.mark.parametrize(("name", "is_animated"), [("plot.png", False), ("plot.gif", True)])
def test_plots_and_subtitles(name, is_animated, cli, tmp_path):
    np.save(tmp_path / "short.npy", np.load(MOTION)[:30])
    result = cli("align", tmp_path / "short.npy", "--plot", tmp_path / name, "--format", "vtt")
    assert result.stdout.startswith("WEBVTT") and "00:01.500\na person walks" in result.stdout
    assert Image.open(tmp_path / name).is_animated == is_animated


def test_the_starter_is_small_and_has_its_card():
    assert sum(file.stat().st_size for file in STARTER.iterdir()) < 10e6
    card = (STARTER / "README.md").read_text()
    assert "mocap.cs.cmu.edu" in card and "EIA-0196217" in card
    assert all(f"`{action.label}`" in card for action in ACTIONS)


def test_other_labs_rigs(real_data):
    results = {result.id: result for result in vidcap.align(real_data / "motion" / "other-rigs")}
    assert isinstance(results.pop("elephant"), vidcap.Failure)
    assert all(result.segments for result in results.values())
    assert (labels(results["xia_walk"]), labels(results["xia_run"])) == (["walk"], ["run"])
    assert "dance" in labels(results["mixamo_dance"]) and "kick" in labels(
        results["cmu_10_03_kick"]
    )
    assert "kick" in results["cmu_10_03_kick"].caption  # and not the brief turn before it
    assert "run" in labels(results["mdm_results"])  # in a tight circle
    jump, run = vidcap.align([real_data / f"motion/fbx/{take}.fbx" for take in ("16_07", "09_04")])
    assert "jump" in jump.caption and "run" in run.caption


def test_humanml3ds_vectors_and_joints_give_one_answer(real_data):
    home = real_data / "motion" / "humanml3d"
    joints, vectors = vidcap.align(
        [home / f"{n}/012314.npy" for n in ("new_joints", "new_joint_vecs")]
    )
    assert joints.segments == vectors.segments


def test_results_at_another_rate_are_not_mixed(cli, tmp_path):
    assert cli("align", MOTION, "--output", tmp_path / "a.jsonl").exit_code == 0
    assert (
        "fps"
        in cli("align", MOTION, "--output", tmp_path / "a.jsonl", "--fps", 30).stderr.splitlines()[
            -1
        ]
    )


@pytest.mark.parametrize("name", ["plot.png", "plot.gif"])
def test_only_our_own_picture_is_replaced(name, cli, tmp_path):
    np.save(tmp_path / "short.npy", np.load(MOTION)[:6])
    Image.new("RGB", (4, 4)).save(tmp_path / name)
    call = "align", tmp_path / "short.npy", "--plot", tmp_path / name
    assert [cli(*call, *flags).exit_code for flags in ([], ["--force"], [])] == [2, 0, 0]
