"""Every method on a GPU; and, on any machine, that a step never needs the host."""

from unittest.mock import Mock

import numpy as np
import pytest
import torch

import vidcap
from vidcap.datasets import open_dataset
from vidcap.devices import resolve_device
from vidcap.features.cache import FeatureCache
from vidcap.methods.base import Request
from vidcap.methods.table import METHODS, method_class


def untrained(arguments):
    """A method on the CPU, and one batch for it."""
    kind, dataset = method_class(arguments["method"]), open_dataset(None, arguments["data"])
    settings = kind.settings_type.from_preset("cpu", arguments["settings"])
    clips = dataset.split("train")
    inputs = kind.open_inputs(settings, Request(dataset, clips, torch.device("cpu")))
    method = kind.create(settings, inputs)
    return method, method.batch(clips[:4], inputs, [np.random.default_rng(0)] * 4)


@pytest.mark.parametrize("method", METHODS)
def test_a_step_stays_on_its_device_and_reads_no_value_back(method, job):
    """Tensors on the meta device have no values, and refuse to mix with those of the CPU."""
    made, batch = untrained(job(method))
    loss = made.model.to("meta").train()(**{name: t.to("meta") for name, t in batch.items()})
    (loss.total / loss.count).backward()
    logged = [value for pair in loss.logged.values() for value in pair]
    assert {value.device.type for value in [loss.total, loss.count, *logged]} == {"meta"}
    assert any(weight.grad is not None for weight in made.model.parameters())


def test_auto_falls_back_to_the_cpu_where_apples_gpu_fails(monkeypatch, caplog):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", Mock(side_effect=RuntimeError("out of order")))
    assert resolve_device("auto") == torch.device("cpu")
    assert "out of order" in caplog.text


@pytest.mark.gpu
@pytest.mark.parametrize("method", METHODS)
def test_the_gpu_gives_the_cpus_loss(method, job):
    made, batch = untrained(job(method))
    on_cpu = made.model.eval()(**batch).total.item()
    on_gpu = made.model.cuda()(**{name: t.cuda() for name, t in batch.items()}).total.item()
    assert on_gpu == pytest.approx(on_cpu, rel=0.01)


@pytest.mark.gpu
@pytest.mark.parametrize("method", METHODS)
def test_a_run_trains_on_a_gpu_and_loads_on_a_cpu(method, job, tmp_path):
    done = vidcap.train(**job(method, epochs=6) | {"device": "cuda"}, out=tmp_path / "run")
    assert done.epochs[-1]["loss"] < done.epochs[0]["loss"]
    on_cpu, on_gpu = (vidcap.evaluate(done.run, meteor=False, device=d) for d in ("cpu", "cuda"))
    assert on_cpu.scores["BLEU-1"] == pytest.approx(on_gpu.scores["BLEU-1"], abs=10)


@pytest.mark.gpu
def test_the_gpu_extracts_the_cpus_features(videos, tmp_path):
    on_cpu, on_gpu = (
        FeatureCache(vidcap.extract(data=videos, out=tmp_path / device, device=device).cache)
        for device in ("cpu", "cuda")
    )
    for clip in on_cpu.clips:
        np.testing.assert_allclose(on_gpu.read(clip), on_cpu.read(clip), atol=0.1)


@pytest.mark.gpu
def test_the_pretrained_model_captions_on_a_gpu(videos, tiny_vlm):
    (result,) = vidcap.caption(next(videos.parent.glob("clips/*")), model=tiny_vlm, device="cuda")
    assert result.caption.endswith(".")
