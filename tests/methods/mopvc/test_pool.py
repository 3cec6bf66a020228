"""Tags, and pools that give nothing away."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

import vidcap
from vidcap.methods.common.usage import NearestUsage, RegressedUsage
from vidcap.methods.mopvc import tagging
from vidcap.methods.mopvc.pool import Pool, choose_candidates
from vidcap.methods.mopvc.pooling import TrainingPool
from vidcap.methods.mopvc.tagging import TAGS, tag_captions

WORDS = [("noun", word) for word in ("cat", "dog", "cow", "hen", "fox")]


def test_each_token_gets_one_tag():
    caption = ["a", "man", "in", "a", "t-shirt", "is", "quickly", "slicing", "onions"]
    (tags,) = tag_captions([caption, caption], "en_core_web_sm").values()
    assert " ".join(TAGS[tag] for tag in tags) == "DET NOUN ADP DET NOUN AUX ADV VERB NOUN"


def test_a_missing_tagger_gives_the_command(cli, features):
    result = cli("build-pos-pool", "--data", features, "--spacy-model", "xx_absent")
    assert result.exit_code == 1
    assert "python -m spacy download xx_absent" in result.stderr


def test_candidates_are_the_commonest_words_of_three_clips_or_more():
    cat, dog, cow = WORDS[:3]
    assert choose_candidates([[cat, dog, dog, *[cow] * 9], [cat, dog, cow], [cat, dog]]) == [
        dog,
        cat,
    ]


def test_a_clip_gets_the_words_of_clips_that_look_like_it():
    vectors = np.repeat(np.eye(5), 3, axis=0)
    pool = Pool.from_prototypes(WORDS, vectors, [{word} for word in WORDS for _ in range(3)])
    assert [pool.rank(vector, 1)["noun"] for vector in np.eye(5)] == [[word] for _, word in WORDS]


def test_a_clips_own_captions_do_not_shape_its_pool():
    random = np.random.default_rng(0)
    vectors = random.normal(size=(12, 6))
    others = [{WORDS[i] for i in random.choice(5, 2)} for _ in range(11)]

    def ranked(own, leave_out):
        pool = Pool.from_prototypes(WORDS, vectors, [own, *others])
        return tuple(pool.rank(vectors[0], 5, own if leave_out else ())["noun"])

    assert len({ranked({word}, True) for word in WORDS}) == 1
    assert len({ranked({word}, False) for word in WORDS}) > 1


def zipf_world(count, random):
    """Clips of two nouns each, which show faintly. The nouns range from common to rare."""
    text = np.random.default_rng(0).normal(size=(60, 32))
    chances = 1 / np.arange(1, 61)
    nouns = np.stack([random.choice(60, 2, False, chances / chances.sum()) for _ in range(count)])
    return text, nouns, text[nouns].sum(1) + 3.5 * random.normal(size=(count, 32))


def fitted(text, nouns, vectors, groups, kind):
    captions = {str(row): [[f"w{noun}" for noun in own]] for row, own in enumerate(nouns)}
    tags = {" ".join(own[0]): [TAGS.index("NOUN")] * 2 for own in captions.values()}
    pool = Pool.from_text([("noun", f"w{noun}") for noun in range(60)], lambda _: text, 32)
    return pool, TrainingPool(pool, tags, captions, {}, vectors, None).ranker(groups, kind)


@pytest.mark.parametrize("kind", [RegressedUsage, NearestUsage])
def test_the_ranker_beats_frequency_and_the_text_tower_alone(kind):
    random = np.random.default_rng(1)
    pool, ranker = fitted(*zipf_world(300, random), np.arange(300), kind)
    _, nouns, vectors = zipf_world(300, random)

    def hits(best):
        return np.mean([len({*best(v)} & {*own}) for v, own in zip(vectors, nouns, strict=True)])

    combined = hits(lambda vector: np.argsort(-ranker.scores(vector)[:, 0])[:4])
    assert combined > 1.15 * hits(lambda _: range(4))
    assert combined > 1.15 * hits(lambda v: [int(word[1:]) for word in pool.rank(v, 4)["noun"]])


@pytest.mark.parametrize("kind", [RegressedUsage, NearestUsage])
def test_the_ranker_ignores_the_captions_of_a_clips_own_video(kind):
    text, nouns, vectors = zipf_world(40, np.random.default_rng(1))
    groups, changed = np.arange(40) // 2, np.vstack([[[50, 51], [52, 53]], nouns[2:]])
    first, second = (fitted(text, own, vectors, groups, kind)[1] for own in (nouns, changed))
    second = replace(second, coefficients=first.coefficients)
    own_video = groups == 0
    np.testing.assert_allclose(
        *(r.scores(vectors[0], own_video) for r in (first, second)), atol=1e-5
    )
    assert not np.allclose(*(r.scores(vectors[0]) for r in (first, second)), atol=0.1)


def test_a_flipped_byte_in_a_pool_is_noticed(tmp_path):
    path = tmp_path / "pool.safetensors"
    Pool.from_prototypes(WORDS, np.eye(5), [{word} for word in WORDS]).save(path)
    content, expected = path.read_bytes(), Pool.load(path)
    for place in range(0, len(content), 3):
        path.write_bytes(content[:place] + bytes([content[place] ^ 1]) + content[place + 1 :])
        try:
            pool = Pool.load(path)
        except (ValueError, vidcap.StorageError):
            continue
        assert (pool.candidates, pool.vectors.tolist()) == (WORDS, expected.vectors.tolist())


def test_folds_tag_each_caption_once(features, job, tmp_path, monkeypatch):
    tagged = []

    def noting(captions, name):
        tagged.extend({" ".join(caption) for caption in captions})
        return tag_captions(captions, name)

    monkeypatch.setattr("vidcap.methods.mopvc.pooling.tag_captions", noting)
    vidcap.train(**job("mopvc", epochs=1) | {"data": features}, folds=3, out=tmp_path / "folds")
    assert len(tagged) == len(set(tagged)) == 12


def test_validation_and_test_captions_reach_no_pool(cli, features):
    def built():
        shutil.rmtree(features.parent / ".vidcap", ignore_errors=True)
        assert "screen" in cli("build-pos-pool", "--data", features).stdout
        pool = Pool.load(next(features.parent.rglob("pool.safetensors")))
        return pool.candidates, pool.vectors.tolist(), pool.notes

    before, captions = built(), features.with_name("captions.json")
    entries = json.loads(captions.read_text())
    for entry in entries:
        entry["captions"] += ["a zebra sleeps"] * (entry["split"] != "train")
    captions.write_text(json.dumps(entries))
    assert built() == before


def test_a_run_captions_with_no_tagger_and_no_training_data(trained, videos, tmp_path, monkeypatch):
    run = shutil.copytree(trained("mopvc"), tmp_path / "run")
    video = shutil.copy(videos.parent / "clips" / "test-blue-fades-0.mp4", tmp_path / "new.mp4")
    monkeypatch.setattr(tagging, "load_tagger", lambda _: pytest.fail("a tagger was loaded"))
    monkeypatch.setattr("vidcap.corpus.dataset.survey", lambda _: pytest.fail("data were read"))
    assert vidcap.caption(video, model=run)[0].caption.startswith("a blue screen fades")
