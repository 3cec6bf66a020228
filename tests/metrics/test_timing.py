import pytest

from vidcap.metrics.timing import TimedCaption, evaluate_timings, evenly_spaced
from vidcap.motion.phrases import action_of, split_phrases, verb_of
from vidcap.results import Segment

TRUTH = [Segment(0, 2, "Someone is walking"), Segment(2, 10, "and waves the left hand.")]


def timed(text, centres, edges):
    return TimedCaption(text.split(), centres, edges, 100)


@pytest.mark.parametrize(
    "phrases",
    [
        "a person walks|then turns left|and then runs|after that bows",
        "a man walks back and forth|and sits down",
        "he waves his arms and legs",
        "a person walks|turns|and takes two steps",
        "someone stands up|before limping away",
        "a person walks while waving and",
        "then a figure does jumping jacks",
        "a person walks in circles|and takes small steps",
        "ein mensch geht",
    ],
)
def test_captions_split_into_actions(phrases):
    expected = [phrase.split() for phrase in phrases.split("|")]
    assert split_phrases([word for phrase in expected for word in phrase]) == expected


def test_an_action_does_not_depend_on_its_wording():
    assert action_of(["then", "waving", "his", "hands"]) == action_of(["waves", "the", "hand"])
    assert verb_of(["a", "person", "slowly", "raises", "it"]) == "rais"


def test_scores_match_a_worked_example():
    caption = timed("he walks then waves the left hand", [0, 5, 20.4, 15, 40, 50, 60], [0, 30, 100])
    result = evaluate_timings([caption], [TRUTH], 10)
    # Attention gives [0, 30) for the truth [0, 20), and [5, 70) for [20, 100).
    assert result.scores["IoU"] == pytest.approx(50 * (20 / 30 + 50 / 95))
    assert result.scores["IoP"] == pytest.approx(50 * (20 / 30 + 50 / 65))
    assert result.scores["Element-of"] == 50
    assert result.scores["segment-IoU"] == pytest.approx(50 * (20 / 30 + 70 / 80))
    assert result.scores["actions-exact"] == 100
    assert result.scores["even-segment-IoU"] == pytest.approx(50 * (20 / (200 / 7) + 500 / 7 / 80))
    assert result.protocol["median_boundary_error_seconds"] == 1


def test_a_clip_without_all_its_verbs_in_order_is_dropped_and_counted():
    wrong_hand = timed("walks then waves the right hand", [5, 20, 50, 60, 70, 80], [0, 20, 100])
    wrong_order = timed("waves then walks", [5, 20, 50], [0, 20, 100])
    result = evaluate_timings([wrong_hand, wrong_order], [TRUTH, TRUTH], 10)
    assert (result.scores["timed-share"], result.scores["actions-exact"]) == (50, 0)
    assert (result.scores["segment-IoU"], result.protocol["timed_clips"]) == (100, "1 of 2")

    result = evaluate_timings([wrong_order], [TRUTH], 10)
    assert result.scores == {"timed-share": 0, "actions-exact": 0}
    assert "n/a" in result.protocol["timed_clips"]


def test_attention_that_runs_backwards_scores_nothing():
    caption = timed("waves the hand", [90, 50, 10], [0, 100])
    scores = evaluate_timings([caption], [[Segment(0, 10, "waves")]], 10).scores
    assert (scores["IoU"], scores["IoP"], scores["Element-of"]) == (0, 0, 100)


def test_the_control_spreads_words_evenly():
    control = evenly_spaced(["he", "walks", "then", "runs"], 80)
    assert (control.centres, control.edges) == ([10, 30, 50, 70], [0, 40, 80])
