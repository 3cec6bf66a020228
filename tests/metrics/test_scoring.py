import json
import os
import random
import sys

import numpy as np
import pytest

from tests.metrics.reference import java_tokens, needs_java, their_cider, their_scores
from vidcap.corpus.captions import read_predictions, read_references
from vidcap.errors import UsageError, VidcapError
from vidcap.metrics import cider, meteor
from vidcap.metrics.cider import Cider
from vidcap.metrics.scoring import compare, match_predictions, score_captions

WORDS = ["a", "man", "dog", "runs", "sits", "on", "the", "grass", "red", "big"]


def corpus(seed, clips=30):
    """Few words, so that n-grams repeat; hypotheses also have unknown words, or none at all."""
    chance = random.Random(seed)
    hypotheses = [chance.choices([*WORDS, "x", "y"], k=chance.randrange(14)) for _ in range(clips)]
    references = [
        [chance.choices(WORDS, k=chance.randint(1, 16)) for _ in range(chance.randint(1, 6))]
        for _ in range(clips)
    ]
    return hypotheses, references


def scored(hypotheses, references):
    return score_captions(
        {f"{n:03}": " ".join(tokens) for n, tokens in enumerate(hypotheses)},
        {f"{n:03}": [" ".join(tokens) for tokens in clip] for n, clip in enumerate(references)},
        meteor=False,
    )


@pytest.mark.parametrize("seed", range(4))
def test_scores_are_pycocoevalcaps(seed):
    hypotheses, references = corpus(seed)
    result = scored(hypotheses, references)
    assert result.evaluation.scores == pytest.approx(their_scores(hypotheses, references))
    assert list(result.per_clip.values()) == pytest.approx(
        100 * their_cider(hypotheses, references)
    )


def test_cider_scores_any_clips_in_any_batches(monkeypatch):
    hypotheses, references = corpus(0)
    expected, clips = their_cider(hypotheses, references), [7, 7, 0, 29, 3]
    monkeypatch.setattr(cider, "_BATCH", 2)
    scorer = Cider(references)
    assert scorer.score([hypotheses[n] for n in clips], clips) == pytest.approx(expected[clips])
    assert scorer.score([[]], [0]).tolist() == [0]
    assert scorer.score([], []).shape == (0,)


def test_agreement_is_a_references_cider_without_its_match_with_itself():
    clips = [["a b c d", "a b c d", "e f g h"], ["i j k l"], ["m n o p", "q r s t"]]
    agreement = Cider([[text.split() for text in clip] for clip in clips]).agreement()
    assert np.concatenate(agreement) == pytest.approx([5, 5, 0, 0, 0, 0])


def test_the_interval_has_the_width_that_theory_gives():
    result = scored(*corpus(2, clips=300))
    error = np.std(list(result.per_clip.values())) / 300**0.5
    low, high = result.evaluation.intervals["CIDEr"]
    assert high - low == pytest.approx(2 * 1.96 * error, rel=0.1)
    for name, (low, high) in result.evaluation.intervals.items():
        assert low < result.evaluation.scores[name] < high


def test_pairing_finds_a_gain_that_the_separate_intervals_hide():
    hypotheses, references = corpus(3, clips=200)
    better = [[*references[n][0][:2], *tokens[2:]] for n, tokens in enumerate(hypotheses[:40])]
    a, b = scored(better + hypotheses[40:], references), scored(hypotheses, references)
    assert a.evaluation.intervals["ROUGE-L"][0] < b.evaluation.intervals["ROUGE-L"][1]
    gain = compare([a], [b])["ROUGE-L"]
    assert gain.significant
    assert gain.difference == a.evaluation.scores["ROUGE-L"] - b.evaluation.scores["ROUGE-L"]
    assert not any(difference.significant for difference in compare([a, a, a], [a]).values())


def test_one_lucky_seed_is_not_a_gain():
    hypotheses, references = corpus(3)
    usual, lucky = scored(hypotheses, references), scored([r[0] for r in references], references)
    assert compare([lucky], [usual])["CIDEr"].significant
    mixed = compare([lucky, usual, usual], [usual])["CIDEr"]
    assert mixed.difference == pytest.approx(compare([lucky], [usual])["CIDEr"].difference / 3)
    assert not mixed.significant


def test_a_comparison_needs_the_same_clips():
    hypotheses, references = corpus(0)
    with pytest.raises(UsageError, match=r"differ in 1 clip \(029\)"):
        compare([scored(hypotheses, references)], [scored(hypotheses[:-1], references[:-1])])


def test_every_problem_is_reported(caplog):
    references = {clip: [f"the {clip} runs"] for clip in ("cat", "dog", "hen", "owl")}
    rows = [("cat", "the cat runs"), ("cat2", "?"), ("dog", "the dog runs"), ("dog", "no")]
    predictions, problems = match_predictions([*rows, ("hen", "...")], references)
    assert predictions == {"cat": "the cat runs", "dog": "the dog runs", "hen": "..."}
    evaluation = score_captions(predictions, references, meteor=False, problems=problems).evaluation
    found = [evaluation.protocol[kind] for kind in ("missing", "extra", "duplicate", "empty")]
    assert found == [["owl"], ["cat2"], ["dog"], ["hen"]]
    assert len(caplog.records) == 4
    assert (evaluation.count, evaluation.scores["ROUGE-L"]) == (4, pytest.approx(50))


def test_files_without_a_clip_in_common_are_refused():
    with pytest.raises(
        VidcapError, match=r"No prediction \(7\) has the id of a reference \(vid7\)"
    ):
        match_predictions([("7", "a dog")], {"vid7": ["a dog"]})


def test_one_clip_gets_an_explanation(caplog):
    evaluation = scored([WORDS], [[WORDS]]).evaluation
    assert "CIDEr" not in evaluation.scores
    assert evaluation.scores["BLEU-4"] == pytest.approx(100)
    assert "one clip" in evaluation.protocol["skipped"]["CIDEr"]
    assert "CIDEr is skipped" in caplog.text
    json.dumps(evaluation.to_dict(), allow_nan=False)


@pytest.mark.skipif(os.name != "posix", reason="stands in for Java with a script")
@pytest.mark.parametrize(
    ("script", "reason"),
    [
        (None, "needs Java. Install"),
        ("import time; time.sleep(600)", "was stopped after"),
        ("raise SystemExit('no heap')", "Java failed (no heap)"),
        ("print('1.0 2.0')", "did not answer for every clip"),
    ],
)
def test_meteor_is_skipped_by_name_and_never_hangs(script, reason, tmp_path, monkeypatch):
    if script:
        (tmp_path / "java").write_text(f"#!{sys.executable}\n{script}\n")
        (tmp_path / "java").chmod(0o755)
    if "stopped" in reason:
        monkeypatch.setattr(meteor, "_START_SECONDS", 0.2)
    monkeypatch.setenv("PATH", str(tmp_path))
    evaluation = score_captions({"a": "dog", "b": "cat"}, {"a": ["dog"], "b": ["cat"]}).evaluation
    assert "METEOR" not in evaluation.scores
    assert reason in evaluation.protocol["skipped"]["METEOR"]


def test_meteor_gets_one_clean_line_a_clip(monkeypatch):
    sent = []
    monkeypatch.setattr(meteor, "_run_jar", lambda text, _: sent.append(text) or "0 " * 23)
    counts = meteor.meteor_statistics([["a\nb"]], [[["c|||d"], ["e"]]])
    assert sent == ["SCORE ||| c d ||| e ||| a b\n"]
    assert meteor.meteor_scores(counts).tolist() == [[0]]


@pytest.mark.parametrize("with_meteor", [False, pytest.param(True, marks=needs_java)])
def test_the_published_scores_of_scn(with_meteor, real_data):
    predictions = dict(read_predictions(real_data / "scn-msvd" / "predictions.tsv"))
    references = read_references(real_data / "scn-msvd" / "references.tsv")
    expected = {"BLEU-1": 80.976, "BLEU-2": 69.703, "BLEU-3": 60.589, "BLEU-4": 51.096}
    expected |= {"ROUGE-L": 70.554, "CIDEr": 77.673} | ({"METEOR": 33.541} if with_meteor else {})
    scores = score_captions(predictions, references, meteor=with_meteor).evaluation.scores
    assert scores == pytest.approx(expected, abs=0.001)


@needs_java
def test_raw_captions_score_as_with_javas_tokeniser(real_data):
    captions = read_references(real_data / "annotations" / "msvd" / "testing_label.json")
    tokens = iter(java_tokens([text for texts in captions.values() for text in texts]))
    clips = [[next(tokens) for _ in texts] for texts in captions.values()]
    expected = their_scores([clip[0] for clip in clips], [clip[1:] for clip in clips])
    predictions = {clip: texts[0] for clip, texts in captions.items()}
    references = {clip: texts[1:] for clip, texts in captions.items()}
    scores = score_captions(predictions, references, meteor=False).evaluation.scores
    assert scores == pytest.approx(expected, abs=0.001)
