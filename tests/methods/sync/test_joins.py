"""Training on joined takes: the examples, their loss, and the clock."""

import math

import numpy as np
import pytest
import torch

import vidcap
from tests.methods.performed import performed
from tests.training.test_devices import untrained
from vidcap.api.datasets import open_dataset
from vidcap.methods.common.method import Request
from vidcap.methods.sync.clock import ChangeClock
from vidcap.methods.sync.examples import LONGEST_PIECE, ExampleMaker
from vidcap.methods.sync.model import length_mask
from vidcap.methods.sync.objective import join_loss
from vidcap.runs.run import load_run

CPU = torch.device("cpu")


@pytest.mark.parametrize("augment", [False, True])
def test_each_word_of_a_joined_take_is_aimed_within_its_own_part(job, augment):
    arguments = job("sync", join=1, augment=augment, mirror=True)
    made, _ = untrained(arguments)
    dataset = open_dataset(None, arguments["data"])
    inputs = made.open_inputs(made.settings, Request(dataset, dataset.clips, CPU))
    maker, random = ExampleMaker(made.settings, inputs, made.max_frames), np.random.default_rng(0)
    examples = [maker.draw(clip, random) for clip in inputs.split("train")]
    joined = [example for example in examples if example.aims is not None]
    assert len({example.aims[0, 2] for example in joined}) > 1
    for joints, tokens, aims in joined:
        (places, starts, ends), joiner = aims.T, tokens.index("then")
        seam, rest = places[joiner], len(tokens) - joiner
        assert 0 < seam <= 1.25 * LONGEST_PIECE and seam < len(joints) <= made.max_frames
        assert starts.tolist() == [0] * (joiner + 1) + [seam] * rest
        assert ends.tolist() == [seam] * (joiner + 1) + [len(joints)] * rest
        assert (np.diff(places) > 0).all() and places[[0, -1]].tolist() == [0, len(joints)]


def test_attention_outside_the_take_costs_even_if_its_centre_is_right():
    attention = torch.tensor([[0, 0, 1.0, 0, 0], [0.25, 0, 0.5, 0, 0.25], [1, 0, 0, 0, 0]])
    aims = torch.tensor([[2.0, 1, 4], [2, 1, 4], [math.nan] * 3])
    centres = attention @ torch.arange(5.0)
    found = join_loss(attention[:, None], centres[:, None], aims[:, None], torch.full((3,), 5))
    assert found.tolist() == pytest.approx([0, math.log(2), 0], abs=1e-4)


def test_the_clock_runs_where_the_motion_changes_and_ignores_padding():
    torch.manual_seed(0)
    clock, (first, second, padding) = ChangeClock(4), torch.randn(3, 1, 1, 4)
    clock.rate.weight.data.fill_(10)
    clock.rate.bias.data.fill_(-12)
    states = torch.cat([first.repeat(1, 15, 1), second.repeat(1, 35, 1)], dim=1)
    alone = clock(states, torch.ones(1, 50, dtype=torch.bool))
    moves = alone[0].diff(dim=0).norm(dim=-1)
    assert moves[7:23].sum() > 0.99 * moves.sum()
    padded = torch.cat([states, padding.repeat(1, 9, 1)], dim=1)
    torch.testing.assert_close(clock(padded, length_mask(torch.tensor([50]), 59))[:, :50], alone)


def test_a_run_trained_on_joins_parts_phrases_between_then_and_the_verb(job, tmp_path):
    arguments = job("sync", tagger_layers=0, join=1, clock=True, epochs=1)
    method = load_run(vidcap.train(**arguments, out=tmp_path / "run").run, CPU).method
    centres = torch.tensor([[0.0, 2, 4, 10, 30, 35]])
    method.model.transformer.cross_attention[0].register_forward_hook(
        lambda _, __, output: (output[0], centres, *output[2:])
    )
    joints = performed({"walks": 40, "turns left": 40})
    first, _ = method.time_phrases(joints, [["a", "person", "walks"], ["then", "turns"]])
    assert first.end == pytest.approx(20, abs=0.1)
