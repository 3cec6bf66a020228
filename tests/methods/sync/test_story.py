import numpy as np
import pytest
import torch

from tests.methods.performed import performed
from vidcap.errors import UsageError
from vidcap.methods.sync.mirror import mirrored_text
from vidcap.motion import body
from vidcap.motion.limbs import limb_features
from vidcap.motion.phrases import phrases_of
from vidcap.runs.run import load_run


@pytest.mark.parametrize(
    ("text", "phrases"),
    [
        ("walks, then sits down", ["walks", "then sits down"]),
        ("Walk; sit. Then, jump!", ["walk", "sit", "then jump"]),
        ("a man lifts arms and legs and runs", ["a man lifts arms and legs", "and runs"]),
        ("walks 1.5 metres, again", ["walks 1.5 metres again"]),
    ],
)
def test_a_text_is_cut_into_one_phrase_for_each_action(text, phrases):
    assert [" ".join(words) for words in phrases_of(text)] == phrases


@pytest.mark.parametrize("text", ["", " , ", "a person then"])
def test_a_text_without_an_action_is_refused(text):
    with pytest.raises(UsageError, match="names no action"):
        phrases_of(text)


def test_a_mirrored_caption_changes_sides_only():
    text = "Left hand upright, turns counter-clockwise, then clockwise and rightwards"
    mirrored = "right hand upright, turns clockwise, then counterclockwise and leftwards"
    assert mirrored_text(text) == mirrored


def test_limb_features_ignore_place_heading_and_the_head():
    joints = performed({"turns left": 40, "waves the right hand": 40})
    moved = body.turned(joints, 2.0) + np.array([3, 1, -2])
    moved[:, body.HEAD] += 0.1
    np.testing.assert_allclose(limb_features(moved), limb_features(joints), atol=2e-3)
    assert np.abs(limb_features(body.mirrored(joints)) - limb_features(joints)).max() > 1


def test_a_sync_run_times_given_words_in_a_motion_longer_than_any_it_saw(trained):
    method = load_run(trained("sync"), torch.device("cpu")).method
    joints = performed({"walks": 400, "waves both hands": 400})
    assert len(joints) > method.max_frames
    first, second = method.time_phrases(joints, phrases_of("walks, then juggles"))
    assert (first.start, first.end, second.end) == (0, second.start, len(joints))
    assert [first.label, second.label] == ["walks", "juggles"]
    assert first.tokens[0].shown is not None and second.tokens[-1].shown is None


def test_a_common_action_does_not_take_the_frames_of_a_rare_one(trained, monkeypatch):
    method = load_run(trained("sync"), torch.device("cpu")).method
    chances = torch.tensor([[0.6] * 10 + [0.3] * 20, [0.001] * 10 + [0.05] * 20])
    monkeypatch.setattr(method.model.tagger, "scores", lambda *_: chances.log())
    first, _ = method.time_phrases(performed({"walks": 80})[:30], phrases_of("walks, then runs"))
    assert first.end == 10


def test_consensus_does_not_depend_on_the_batch(trained):
    method = load_run(trained("sync"), torch.device("cpu")).method
    motions = [performed({"walks": 60}), performed({"runs": 30})]
    method.settings = method.settings.model_copy(update={"writer": "decoder", "max_words": 6})
    greedy = method.decode(motions)
    method.settings = method.settings.model_copy(update={"consensus": 4})
    assert method.decode(motions)[1].text == method.decode(motions[1:])[0].text != greedy[1].text
