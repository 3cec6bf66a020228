"""Every method on a GPU, and as much of that as a CPU can test."""

import numpy as np
import pytest
import torch

import vidcap
from tests.training.precision import in_float32
from vidcap.api.datasets import open_dataset
from vidcap.features.cache import FeatureCache
from vidcap.methods.common.method import Request
from vidcap.methods.common.settings import PRESETS
from vidcap.methods.table import METHODS, method_class
from vidcap.video.models.encoders import load_encoder

CPU = torch.device("cpu")
OPTIMISED = [name for name in METHODS if name != "nearest"]


def untrained(arguments):
    """A method on the CPU, and one batch for it."""
    kind, dataset = method_class(arguments["method"]), open_dataset(None, arguments["data"])
    settings = kind.settings_type.from_preset(arguments["preset"], arguments["settings"])
    clips = dataset.split("train")
    inputs = kind.open_inputs(settings, Request(dataset, clips, CPU))
    method = kind.create(settings, inputs)
    return method, method.batch(clips[:4], inputs, [np.random.default_rng(0)] * 4)


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("method", OPTIMISED)
def test_a_step_stays_on_its_device_and_reads_no_value_back(method, preset, job):
    """Tensors on the meta device have no values, and refuse to mix with those of the CPU."""
    made, batch = untrained(job(method) | {"preset": preset})
    loss = made.model.to("meta").train()(**{name: t.to("meta") for name, t in batch.items()})
    (loss.total / loss.count).backward()
    logged = [value for pair in loss.logged.values() for value in pair]
    assert {value.device.type for value in [loss.total, loss.count, *logged]} == {"meta"}
    assert any(weight.grad is not None for weight in made.model.parameters())


@pytest.mark.parametrize("half", [torch.bfloat16, torch.float16])
@pytest.mark.parametrize("method", OPTIMISED)
def test_mixed_precision_gives_nearly_the_same_loss(method, half, job, monkeypatch):
    monkeypatch.setattr("torch.cpu._is_avx512_bf16_supported", lambda: False)
    made, batch = untrained(job(method))
    losses = []
    for is_mixed in (False, True):
        torch.manual_seed(0)
        with torch.autocast("cpu", half, enabled=is_mixed):
            losses.append(made.model.train()(**batch).total)
    losses[1].backward()
    assert losses[1].dtype == torch.float32
    assert losses[1].item() != losses[0].item()  # or nothing was rounded
    assert losses[1].item() == pytest.approx(losses[0].item(), rel=0.05)
    assert all(w.grad.isfinite().all() for w in made.model.parameters() if w.grad is not None)


@pytest.mark.parametrize("name", ["tiny_encoder", "tiny_vlm"])
def test_encoders_in_bfloat16_give_nearly_the_same_features(name, request, monkeypatch):
    monkeypatch.setattr("vidcap.video.models.encoder.has_fast_bfloat16", lambda device: True)
    picture = np.random.default_rng(0).integers(256, size=(48, 64, 3), dtype=np.uint8)
    features = {}
    for wanted in (None, "float16"):  # the second is what a GPU's cache asks for
        encoder = load_encoder(str(request.getfixturevalue(name)), CPU, precision=wanted)
        features[encoder.precision] = torch.tensor(encoder.encode([encoder.prepare(picture)], 1))
    assert [*features] == ["bfloat16", "float32"]
    assert torch.cosine_similarity(*(f.float() for f in features.values()), dim=-1).min() > 0.99


@pytest.mark.gpu
@pytest.mark.parametrize("method", OPTIMISED)
def test_the_gpu_gives_the_cpus_loss(method, job):
    made, batch = untrained(job(method))
    on_cpu = made.model.eval()(**batch).total.item()
    on_gpu = made.model.cuda()(**{name: t.cuda() for name, t in batch.items()}).total.item()
    assert on_gpu == pytest.approx(on_cpu, rel=0.01)


@pytest.mark.gpu
@pytest.mark.parametrize("method", OPTIMISED)
def test_a_run_trains_on_a_gpu_and_loads_on_a_cpu(method, job, tmp_path):
    done = vidcap.train(**job(method, epochs=6) | {"device": "cuda"}, out=tmp_path / "run")
    assert done.epochs[-1]["loss"] < done.epochs[0]["loss"]
    on_cpu, on_gpu = (vidcap.evaluate(done.run, meteor=False, device=d) for d in ("cpu", "cuda"))
    assert on_cpu.scores["BLEU-1"] == pytest.approx(on_gpu.scores["BLEU-1"], abs=10)


@pytest.mark.gpu
def test_a_gpu_without_bfloat16_trains_with_a_scaled_loss(job, tmp_path, monkeypatch):
    monkeypatch.setattr("vidcap.training.optimiser.has_fast_bfloat16", lambda device: False)
    done = vidcap.train(**job("mams", epochs=12) | {"device": "cuda"}, out=tmp_path / "run")
    assert done.epochs[-1]["loss"] < done.epochs[0]["loss"]


@pytest.mark.gpu
def test_the_gpu_extracts_the_cpus_features(videos, tmp_path):
    on_cpu, on_gpu = (
        FeatureCache(vidcap.extract(data=videos, out=tmp_path / device, device=device).cache)
        for device in ("cpu", "cuda")
    )
    for clip in on_cpu.clips:
        np.testing.assert_allclose(on_gpu.read(clip), on_cpu.read(clip), atol=0.1)


@pytest.mark.gpu
@in_float32()
def test_the_pretrained_model_captions_on_a_gpu(videos, tiny_vlm):
    """In float32, since half precision would change the words of a model with random weights."""
    clips = sorted(videos.parent.glob("clips/test-*"))
    on_cpu, on_gpu = (
        [result.caption for result in vidcap.caption(clips, model=tiny_vlm, device=device)]
        for device in ("cpu", "cuda")
    )
    assert len(set(on_cpu)) > 1, "the captions must depend on the clip"
    assert on_gpu == on_cpu
