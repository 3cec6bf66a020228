"""Every method goes through the one loop, into a run that stands alone."""

import json
import shutil
from unittest.mock import patch

import numpy as np
import pytest
import torch

import vidcap
from tests.tiny import COLOURS, EXAMPLES, LEARNS, SETTINGS, VERBS, assert_same_weights, weights
from vidcap.api.datasets import open_dataset
from vidcap.api.selecting_describer import SelectingCaptioner
from vidcap.features.cache import FeatureCache
from vidcap.methods.common.guide import Guide
from vidcap.methods.common.method import Request
from vidcap.methods.common.neighbours import clip_vector
from vidcap.methods.common.predict import predict
from vidcap.methods.common.ranker import Ranker
from vidcap.methods.mams.settings import MamsSettings
from vidcap.methods.mopvc.pool import Pool
from vidcap.methods.table import METHODS, method_class
from vidcap.runs.run import load_run
from vidcap.training import loop

CPU = torch.device("cpu")
VIDEO_METHODS = [name for name in METHODS if name not in ("sync", "actions")]


@pytest.mark.parametrize("method", ["baseline", "mams", "mopvc", "nearest"])
def test_captions_are_right_on_unseen_clips(method, trained, videos):
    for result in vidcap.caption(sorted(videos.parent.glob("clips/test-*")), model=trained(method)):
        _, colour, verb, _ = result.id.split("-")
        assert result.caption.startswith(f"a {colour} screen {verb}")


@pytest.mark.parametrize("method", VIDEO_METHODS)
def test_a_copied_run_captions_raw_files_as_evaluate_did(method, trained, videos, cli, tmp_path):
    saved = tmp_path / "predictions.json"
    scored = cli("evaluate", trained(method), "--no-meteor", "--save-predictions", saved)
    assert scored.exit_code == 0, scored.stderr
    expected = {row["id"]: row["caption"] for row in json.loads(saved.read_text())}

    copy = shutil.copytree(trained(method), tmp_path / "elsewhere")
    clips = shutil.copytree(videos.parent / "clips", tmp_path / "clips")
    results = vidcap.caption(sorted(clips.glob("test-*")), model=copy)
    assert {result.id: result.caption for result in results} == expected


@pytest.mark.parametrize("method", [name for name in METHODS if name != "nearest"])
def test_resuming_mid_epoch_gives_the_unbroken_run(method, job, tmp_path, monkeypatch):
    whole = vidcap.train(**job(method), out=tmp_path / "whole")
    steps, step = iter(range(100)), loop.Optimiser.step

    def fail_in_the_second_epoch(*arguments):
        if next(steps) == 4:
            raise KeyboardInterrupt
        step(*arguments)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(loop, "SAVE_SECONDS", 0)
        patch.setattr(loop.Optimiser, "step", fail_in_the_second_epoch)
        vidcap.train(**job(method), out=tmp_path / "broken")
    resumed = vidcap.train(out=tmp_path / "broken", resume=True, device="cpu")

    assert_same_weights(whole.run, resumed.run)
    assert [e["loss"] for e in resumed.epochs] == pytest.approx([e["loss"] for e in whole.epochs])


def test_the_seed_decides_the_run(job, tmp_path):
    first, again, other = (
        vidcap.train(**job("mams"), seed=seed, out=tmp_path / name).run
        for name, seed in (("first", 1), ("again", 1), ("other", 2))
    )
    assert_same_weights(first, again)
    with pytest.raises(AssertionError):
        assert_same_weights(first, other)


@pytest.mark.parametrize(
    ("method", "changes"),
    [
        ("baseline", {"base": "single-stream", "pooled": True, "frames": 2}),
        ("mams", {"base": "single-stream", "route": "random"}),
        ("mams", {"base": "mopvc", "branch_width": 8}),
        ("mams", {"small_frames": "1,2", "share_decoder": False, "mask": "fixed"}),
        ("mopvc", {"experts": "feed-forward", "fusion": "add"}),
        ("mopvc", {"random_pools": True, "pool_masked": 0.4, "fusion": "max"}),
    ],
    ids=str,
)
def test_ablations_learn_from_another_tools_features(method, changes, features, tmp_path):
    settings = SETTINGS[method] | LEARNS | {"epochs": 12, "learning_rate": 0.02} | changes
    run = vidcap.train(method=method, data=features, settings=settings, out=tmp_path / "run").run
    assert vidcap.evaluate(run, meteor=False).scores["BLEU-3"] > 60  # a blind model's is 50


ABLATIONS = {
    "baseline": ["base=single-stream", "pooled=true", "frames=2", "standardise=false"],
    "mams": [
        *("base=single-stream", "base=mopvc", "small_frames=1,2", "share_decoder=false"),
        *("mask=none", "mask=fixed", "mask=fixed binarise_mask=true", "invert_scores=true"),
        *("mask=fixed sparsity_weight=2", "thresholds=3", "scorer=attention temperature=0.5"),
        *("route=random", "route=reversed", "route=small", "route=large", "route=even"),
        *("scorer=attention", "scorer=random", "route_on=draws", "weigh_frames=false"),
    ],
    "mopvc": [
        *("syntax_weight=0", "syntax_attention=false", "pools=5", "pool_size=1"),
        *("zero_expert=false", "constant_expert=false", "experts=feed-forward"),
        *("fusion=add", "fusion=max", "pool_size=1 random_pools=true", "pool_masked=0.5"),
        *("ranker=paper", "ranker=combined", "copy_words=false", "candidates=1"),
    ],
}


@pytest.mark.parametrize("method", ABLATIONS)
def test_each_ablation_changes_what_the_model_computes(method, features):
    kind, dataset = method_class(method), open_dataset(None, features)

    def computed(changes):
        values = SETTINGS[method] | dict(change.split("=") for change in changes.split())
        settings = kind.settings_type.from_preset("cpu", values)
        inputs = kind.open_inputs(settings, Request(dataset, dataset.split("train"), CPU))
        torch.manual_seed(0)
        made = kind.create(settings, inputs)
        random = [np.random.default_rng(seed) for seed, _ in enumerate(inputs.clips)]
        batch = made.batch(inputs.clips, inputs, random)
        loss = made.model(**batch)
        loss.total.backward()
        gradients = [p.grad.norm().item() for p in made.model.parameters() if p.grad is not None]
        routes = [total.item() for total, _ in loss.logged.values()]
        return loss.total.item(), made.model.eval()(**batch).total.item(), *gradients, *routes

    seen = {computed(""): "the defaults"}
    assert computed("") in seen
    for changes in ABLATIONS[method]:
        assert seen.setdefault(computed(changes), changes) == changes


def test_finetuning_lowers_the_loss_and_stores_only_adapters(job, tmp_path):
    done = vidcap.train(**job("finetune", epochs=6, learning_rate=0.02), out=tmp_path / "run")
    assert done.epochs[-1]["loss"] < 0.8 * done.epochs[0]["loss"]
    assert all("lora_" in name for name in weights(done.run))
    assert json.loads((done.run / "run.json").read_text())["inputs"]["settings"]["revision"]


def test_the_first_smolvlms_can_be_finetuned(job, tiny_vlm, tmp_path):
    config = shutil.copytree(tiny_vlm, tmp_path / "model") / "config.json"
    config.write_text(
        config.read_text().replace("smolvlm", "idefics3").replace("SmolVLM", "Idefics3")
    )
    arguments = job("finetune", epochs=1, model=str(config.parent))
    run = vidcap.train(**arguments, cache=tmp_path / "cache", out=tmp_path / "run").run
    assert any(weight.any() for name, weight in weights(run).items() if "lora_B" in name)
    assert vidcap.caption(EXAMPLES / "video.mp4", model=run)[0].caption


def test_the_log_has_routes_tags_and_experts(trained):
    mams, mopvc = (
        vidcap.train(out=trained(name), resume=True).epochs[-1] for name in ("mams", "mopvc")
    )
    assert mams["route small"] + mams["route large"] == pytest.approx(1)
    assert mopvc["tag accuracy"] > 0.7
    shares = [share for name, share in mopvc.items() if name.startswith("expert ")]
    assert len(shares) == 6
    assert sum(shares) == pytest.approx(1)


def test_mams_shares_the_clips_out_and_runs_only_the_chosen_module(trained, videos):
    assert vidcap.evaluate(trained("mams"), split="train", meteor=False).protocol["routes"] == {
        "small": pytest.approx(0.5, abs=0.06),
        "large": pytest.approx(0.5, abs=0.06),
    }
    method, cache = load_run(trained("mams"), CPU).method, vidcap.extract(data=videos).cache
    encoded = []
    for name, module in zip(("small", "large"), method.mams.captioners, strict=True):
        module.visual.register_forward_hook(
            lambda _, given, __, name=name: encoded.append((name, given[0].tokens.shape[1]))
        )
    for path in videos.parent.glob("clips/train-*"):
        encoded.clear()
        route = method.decode([FeatureCache(cache).read(path.stem)])[0].details["route"]
        assert encoded == [(route, {"small": 2, "large": 4}[route])]


@pytest.mark.parametrize("ranker", ["paper", "regression", "combined"])
def test_training_ranks_each_pool_without_the_clips_own_captions(
    ranker, job, tmp_path, monkeypatch
):
    arguments, left_out = job("mopvc", epochs=1, ranker=ranker, guide=0), []
    owner, name = (Pool, "rank") if ranker == "paper" else (Ranker, "scores")
    rank = getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *given: left_out.append(given[-1]) or rank(*given))
    vidcap.train(**arguments, out=tmp_path / "run")
    assert [own is not None and any(own) for own in left_out] == [True] * 18 + [False] * 6


def test_the_neighbours_captions_can_overrule_an_untrained_decoder(job, tmp_path):
    def bleu(share):
        arguments = job("baseline", epochs=1, learning_rate=1e-6, neighbours=share)
        run = vidcap.train(**arguments, out=tmp_path / str(share)).run
        return vidcap.evaluate(run, meteor=False).scores["BLEU-3"], run / "neighbours.safetensors"

    (alone, absent), (helped, stored) = bleu(None), bleu(0.9)
    assert alone < 30 < 60 < helped
    assert stored.exists() and not absent.exists()


@pytest.mark.parametrize("route", ["count", "random"])
def test_mams_gives_a_finetuned_model_only_the_chosen_frames(route, job, videos, tmp_path):
    run = vidcap.train(**job("mams-finetune", epochs=1, route=route), out=tmp_path / "run").run
    loaded, dataset = load_run(run, CPU), open_dataset(None, videos)
    method, language, read = loaded.method, loaded.method.model.language, []
    request = Request(dataset, dataset.split("train"), CPU, input_spec=loaded.record.inputs)
    inputs, embed = method.open_inputs(method.settings, request), language.embed
    language.embed = lambda tokens, visual: read.append(visual) or embed(tokens, visual)
    features = [*map(inputs.read, inputs.clips)]
    with torch.no_grad():
        details = [result.details for result in method.decode(features)]
    assert {(own["route"], len(own["frames"])) for own in details} == {("small", 2), ("large", 4)}
    for clip, own, visual in zip(features, details, read, strict=True):
        np.testing.assert_array_equal(visual, clip[own["frames"], 1:])


def test_the_guide_knows_a_clips_words_before_the_model_does(features, tmp_path):
    settings = SETTINGS["baseline"] | {"epochs": 1}
    run = vidcap.train(
        method="baseline", data=features, settings=settings, out=tmp_path / "run"
    ).run
    method, dataset = load_run(run, CPU).method, open_dataset(None, features)
    inputs = method.open_inputs(method.settings, Request(dataset, dataset.split("test"), CPU))
    for clip in inputs.clips:
        shares = method.guide.expected(clip_vector(inputs.read(clip)))
        expected = dict(zip(method.vocabulary.words[4:], shares, strict=True))
        assert max(COLOURS, key=expected.get) in clip.captions[0]
        assert max(VERBS, key=expected.get) in clip.captions[0]


def test_the_guide_sees_only_the_frames_that_mams_reads(features, tmp_path):
    changes = {"epochs": 1, "route": "small", "small_frames": 1}
    settings = SETTINGS["mams"] | changes
    run = vidcap.train(method="mams", data=features, settings=settings, out=tmp_path / "run").run
    method, clip = load_run(run, CPU).method, np.load(next(features.parent.glob("*/*.npy")))
    with patch.object(Guide, "expected", autospec=True, side_effect=Guide.expected) as asked:
        (frame,) = method.decode([clip.astype(np.float16)])[0].details["frames"]
    np.testing.assert_allclose(asked.call_args.args[1], clip[frame, 0], atol=1e-3)


def test_a_cheap_scorer_spares_the_tower_the_other_frames(job, videos, tiny_encoder, tmp_path):
    arguments = job("mams-finetune", epochs=1, scorer_encoder=str(tiny_encoder))
    run = vidcap.train(**arguments, out=tmp_path / "run").run
    loaded, dataset = load_run(run, CPU), open_dataset(None, videos)
    request = Request(dataset, dataset.split("train"), CPU, input_spec=loaded.record.inputs)
    inputs = loaded.method.open_inputs(loaded.method.settings, request)
    cached = predict(loaded.method, inputs, inputs.clips[::3])

    captioner = SelectingCaptioner(run, device=CPU, beam=None, encoder=None)
    read = [captioner.read(clip.path) for clip in inputs.clips[::3]]
    assert [len(clip.pixels) for clip in read] == [len(own.details["frames"]) for own in cached]
    assert {len(clip.pixels) for clip in read} == {2, 4}
    assert [own.text for own in captioner.describe(read)] == [own.text for own in cached]


def test_no_setting_is_silently_idle():
    assert MamsSettings.from_preset("cpu", {"beam": 3}).consensus == 0
    with pytest.raises(vidcap.UsageError, match="base=mopvc"):
        MamsSettings.from_preset("cpu", {"pools": 2})


@pytest.mark.parametrize("preset", ["cpu", "paper"])
def test_the_controls_do_not_use_a_learned_mask(preset):
    assert MamsSettings.from_preset(preset, {"route": "random"}).scorer == "random"
