"""From captions and cues to the examples that the tagger learns from."""

import numpy as np
import pytest

from benchmarks.motion.generated import play
from tests.methods.performed import performed
from vidcap.methods.actions.cues import Cues
from vidcap.methods.actions.examples import FRAMES, Examples, LabelledTake
from vidcap.methods.actions.labels import _TABLE, ACTIONS, fitting, frame_labels
from vidcap.motion import body
from vidcap.motion.joining import join
from vidcap.motion.measures import runs
from vidcap.results import Segment

LABELS = [action.label for action in ACTIONS]


def labelled(joints, caption):
    path = frame_labels(joints, [caption]).argmax(axis=1)
    return {LABELS[path[start]]: (start, end) for start, end in runs(path) if end - start > 8}


def test_the_table_refers_only_to_cues_and_actions_that_exist():
    cues = Cues(performed({"walks": 2}))  # a single frame
    for row in _TABLE.values():
        assert {*row.get("after", ()), *row.get("includes", ())} <= {*LABELS}
        for cue in filter(None, (row.get("when"), row.get("always"))):
            assert getattr(cues, cue).dtype == bool and getattr(cues, cue).shape == (1,)


@pytest.mark.parametrize(
    ("caption", "labels"),
    [
        ("He sat, then got on a runway", {"sit"}),
        ("does jumping jacks", {"jumping jacks"}),
        ("throws a punch", {"punch"}),
        ("bends the knees and stands up", {"stand up"}),
        ("shooting bow and arrow", set()),
        ("throws both arms up, then pushes himself away", set()),
        ("throws with the right hand", {"throw"}),
        ("walks, dragging his right foot", {"walk"}),
        ("does push-ups and sit ups", {"push-up", "sit-up"}),
        ("a crouch walk", {"walk"}),
        ("drags a box", {"pull"}),
        ("sits on a ledge", {"sit"}),
        ("waves his arms like a bird", {"flap arms"}),
    ],
)
def test_a_caption_names_its_actions_and_no_look_alikes(caption, labels):
    assert {action.label for action in ACTIONS if action.is_named(caption)} == labels


def test_the_caption_says_what_and_the_cues_say_when():
    joints = performed({"walks": 80, "waves the right hand": 80})
    found = labelled(joints, "someone waves")
    assert [*found] == ["walk", "wave"] and found["wave"] == pytest.approx((40, 80), abs=4)
    assert "wave" not in labelled(joints, "someone walks")


def test_timed_phrases_are_believed_and_cues_label_the_rest():
    timings = [Segment(0, 1, "then he Limps"), Segment(0.5, 2, "dance"), Segment(2, 3, "juggles")]
    labels = frame_labels(performed({"walks": 80}), [], timings)
    shown = [[LABELS[index] for index in np.flatnonzero(labels[at])] for at in (0, 7, 15, 25)]
    assert shown == [["walk"], ["walk", "dance"], ["dance"], ["walk"]]


def test_being_seated_is_not_sitting_down():
    script = "stand: 1 lift 0\nsit down: .7 perch > .6 seat, lap\nsit: 2 ^"
    joints, _ = play(script, np.random.default_rng(0))
    assert [*labelled(joints, "someone sits")][-2:] == ["sit down", "sit"]
    assert [*labelled(joints[-15:], "someone sits down")] == ["sit"]


def test_an_outranked_action_is_still_true():
    joints = performed({"walks": 80})
    assert [*labelled(joints, "someone dances")] == ["dance"]
    assert fitting(joints, ["someone dances"])[:, LABELS.index("walk")].all()


def test_joined_clips_go_on_where_and_the_way_the_last_one_ended():
    walk = performed({"walks": 60})
    joined = join([walk, body.turned(walk, 2.0) + np.array([5, 0, 5], np.float32)])
    steps = np.diff(joined[:, body.PELVIS], axis=0)
    np.testing.assert_allclose(steps[:, 2], 0.115, atol=0.02)
    np.testing.assert_allclose(steps[:, 0], 0, atol=0.02)


def test_labels_follow_their_frames_into_an_example():
    arms_up, walk = performed({"waves both hands": 50}), performed({"walks": 50})
    takes = [
        LabelledTake(joints, np.tile(np.array(LABELS) == label, (25, 1)))
        for label, joints in {"walk": walk, "wave": arms_up}.items()
    ]
    agreement, sizes = [], set()
    for seed in range(20):
        joints, labels = Examples(takes).draw(takes[0], np.random.default_rng(seed))
        is_up = joints[:, body.WRISTS[0], 1] > joints[:, body.NECK, 1]
        assert len(joints) <= FRAMES and labels[:, LABELS.index("walk")].any()
        agreement += [*(is_up == labels[:, LABELS.index("wave")])]
        sizes.add(bool(labels[:, LABELS.index("walk")].all()))
    assert np.mean(agreement) > 0.93 and sizes == {True, False}
