"""The text tower's part in the vote, with made-up word vectors."""

import shutil

import numpy as np
import pytest

import vidcap
from tests.tiny import COLOURS, SETTINGS, write_videos
from tests.video.models.test_encoders import save_two_towers
from vidcap.features.cache import FeatureCache
from vidcap.methods.common import matching, word_vectors
from vidcap.methods.common.matching import CaptionMatcher
from vidcap.methods.common.neighbours import Neighbours, unit
from vidcap.methods.common.retrieval import Retrieval
from vidcap.runs.run import load_run

NOUNS = [f"noun{number}" for number in range(40)]
VECTORS = dict(
    zip(["a", *NOUNS], unit(np.random.default_rng(0).normal(size=(41, 64))), strict=True)
)


def embed(words):
    return np.stack([VECTORS[word] for word in words])


def retrieval(clips, captions):
    neighbours = Neighbours.of(clips)
    return Retrieval(neighbours, captions, CaptionMatcher.fit(captions, neighbours.vectors, embed))


def world():
    """Each clip shows one noun, but its vector is mostly noise."""
    clips = embed(NOUNS) + 0.5 * np.random.default_rng(1).normal(size=(40, 64))
    return clips, [[["a", noun]] * 2 for noun in NOUNS]


def features(noun):
    return VECTORS[noun][None, None].astype(np.float16)


def test_the_text_tower_finds_captions_that_the_nearest_clips_miss():
    found = retrieval(*world())

    def right(text_match):
        return sum(found.likely_captions(features(n), text_match)[0][0][1] == n for n in NOUNS)

    assert right(0) < 25 and right(0.75) >= 38
    assert found.likely_captions(features(NOUNS[0]), 0.75)[1].sum() == pytest.approx(1)


def test_a_caption_that_fits_many_clips_is_held_back():
    clips, captions = world()
    clips[:15] += 4 * VECTORS[NOUNS[39]]
    assert retrieval(clips, captions).matcher.arrays["offsets"].argmax() // 2 == 39


def test_fitting_in_parts_changes_nothing(monkeypatch):
    whole = retrieval(*world()).matcher.logits(VECTORS["noun3"])
    monkeypatch.setattr(matching, "_CAPTIONS_AT_A_TIME", 7)
    np.testing.assert_allclose(retrieval(*world()).matcher.logits(VECTORS["noun3"]), whole, 1e-4)


@pytest.mark.parametrize(
    "captions", [[[["a"]]], [[["a"]], [["a"]]], [[["a", "noun1"], []], [["noun2"]]]], ids=str
)
def test_too_little_to_learn_from_still_gives_weights(captions):
    found = retrieval(embed(NOUNS[: len(captions)]), captions)
    assert found.likely_captions(features("noun1"), 0.75)[1].sum() == pytest.approx(1)


def test_without_a_share_no_training_caption_votes():
    found, samples = retrieval(*world()), [["a", "noun7"]] * 2 + [["a", "noun8"]] * 30

    def chosen(share):
        return found.rerank(features("noun7"), samples, share, 0.9, lambda _: True)

    assert (chosen(0), chosen(0.1)) == (["a", "noun8"], ["a", "noun7"])


@pytest.mark.parametrize("method", ["baseline", "nearest"])
def test_a_run_keeps_the_word_vectors_and_needs_no_text_tower(method, tmp_path, monkeypatch):
    save_two_towers(tmp_path / "siglip", "siglip")
    data = write_videos(tmp_path, tmp_path / "siglip")
    cache = FeatureCache(vidcap.extract(data=data).cache)
    looks = {c: cache.read(f"train-{c}-fades-0")[:, 0].mean(0, dtype=float) for c in COLOURS}
    # This tower takes each colour for the next one, so that its vote can be told from the others.
    wrong = dict(zip(["blue", "red", "green"], looks.values(), strict=True))
    usual = np.mean([*looks.values()], 0)

    def tower(words, _):
        return np.stack([wrong.get(word, usual) for word in words])

    settings = SETTINGS[method] | {"epochs": 1, "text_match": 1}
    settings |= {"neighbours": 0.6} if method == "baseline" else {}
    with monkeypatch.context() as patch:
        patch.setattr(word_vectors, "_embed", tower)
        done = vidcap.train(method=method, data=data, settings=settings, out=tmp_path / "run")
    run = done.run
    if method == "baseline":  # epochs are chosen by the model alone
        alone = load_run(run, "cpu").method.validating()
        assert alone.decoding() == "the consensus of 32 samples"
        voted = vidcap.evaluate(run, split="validate", meteor=False)
        assert done.best_score != voted.scores["CIDEr"]
    # The tower's lookup is a control even beside a lookup, and this tower misleads it.
    plain, matched = vidcap.evaluate(run, meteor=False, controls=True).systems[-2:]
    assert (plain["name"], matched["name"]) == ("nearest", "nearest + text tower")
    assert plain["scores"]["CIDEr"] > matched["scores"]["CIDEr"]
    assert "text tower" in vidcap.evaluate(run, meteor=False).protocol["decoding"]
    shutil.rmtree(cache.folder)
    assert "blue" in vidcap.caption(tmp_path / "clips/test-red-fades-0.mp4", model=run)[0].caption
