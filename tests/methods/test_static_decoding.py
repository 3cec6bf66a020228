"""Decoding as a GPU does it, tested on a CPU."""

from dataclasses import replace

import pytest
import torch

from benchmarks.gpu.operations import step_of
from tests.methods.parts import BUILDERS, SIZE, SYNTAX, clips
from vidcap.methods.common import beam, consensus
from vidcap.methods.common.beam import BeamSearch, beam_search
from vidcap.methods.common.consensus import Sampling, sample_captions
from vidcap.methods.mopvc.model import MopVc

ALL = BUILDERS | {"copying": lambda: MopVc(SIZE, replace(SYNTAX, scored=True, copy=True))}


@pytest.fixture(params=ALL)
def captioner(request):
    return ALL[request.param]().eval()


def scored_clips():
    batch = clips()
    batch.extras["pool_scores"] = torch.randn(4, 3, 5, 2)
    return replace(batch, gates=torch.rand(4, SIZE.frames * SIZE.slots))


@pytest.mark.parametrize("decode", [beam_search, sample_captions])
def test_the_static_cache_gives_the_same_captions(captioner, decode, monkeypatch):
    batch = scored_clips()
    growing = decode(captioner, batch, 4, SIZE.max_words)
    for module in (beam, consensus):
        monkeypatch.setattr(module, "skips_unused", lambda _: False)
    torch.testing.assert_close(
        decode(captioner, batch, 4, SIZE.max_words), growing, rtol=0, atol=1e-4
    )
    assert max(map(len, growing)) > 2


@pytest.mark.parametrize("kind", [BeamSearch, Sampling])
@torch.no_grad()
def test_every_step_is_the_same_program_and_waits_for_nothing(captioner, kind):
    options = {"static": True} if kind is BeamSearch else {}
    search = kind(captioner, scored_clips(), 3, SIZE.max_words, **options)
    search.step()  # the first one makes the cache
    first, *others = (step_of(search) for _ in range(3))
    assert others == [first, first]
    waiting = {"_local_scalar_dense", "item", "nonzero", "masked_select", "unique", "lift_fresh"}
    assert not waiting & {operation for operation, _ in first}


@pytest.mark.parametrize(("name", "kind"), [("encoder-decoder", BeamSearch), ("copying", Sampling)])
@torch.no_grad()
def test_a_step_compiles_to_one_graph_once(name, kind):
    captioner, batch = ALL[name]().eval(), scored_clips()
    options = {"static": True} if kind is BeamSearch else {}
    plain, compiled = (kind(captioner, batch, 3, SIZE.max_words, **options) for _ in range(2))
    torch.compiler.reset()
    step = torch.compile(compiled.step, fullgraph=True, backend="eager")
    compiled.step()  # the first one makes the cache
    step()
    with torch.compiler.set_stance("fail_on_recompile"):
        step()
        step()
    for _ in range(4):
        plain.step()
    assert torch.equal(compiled.words, plain.words) and compiled.newest == 4


@pytest.mark.parametrize("kind", [BeamSearch, Sampling])
@torch.no_grad()
def test_a_step_reads_no_value_back(captioner, kind):
    """Tensors on the meta device have no values, and refuse to mix with those of the CPU."""
    batch, options = scored_clips(), {"static": True} if kind is BeamSearch else {}
    extras = {name: value.to("meta") for name, value in batch.extras.items()}
    batch = type(batch)(batch.tokens.to("meta"), batch.frames.to("meta"), extras=extras)
    search = kind(captioner.to("meta"), batch, 3, SIZE.max_words, **options)
    search.step()
    assert search.words.is_meta and search.finished.is_meta
