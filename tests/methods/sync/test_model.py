from itertools import combinations, pairwise, product

import numpy as np
import pytest
import torch

from vidcap.methods.sync.model import SyncTransformer, length_mask, local_attention, order_loss
from vidcap.methods.sync.monotonic import (
    FrameTagger,
    expected_durations,
    forward_sum_loss,
)
from vidcap.methods.sync.objective import Ordering, SyncModel
from vidcap.motion.known import KnownPoses
from vidcap.motion.paths import best_path, best_spans

WORDS = torch.tensor([[1, 4, 5, 6, 2], [1, 7, 2, 0, 0]])
LENGTHS = torch.tensor([30, 11])


def transformer(self_window=2, cross_window=3, clock=False):
    torch.manual_seed(0)
    sizes = {"features": 8, "vocabulary": 9, "max_frames": 40, "max_words": 8, "width": 8}
    windows = {"self_window": self_window, "cross_window": cross_window}
    return SyncTransformer(**sizes, **windows, heads=2, layers=1, dropout=0, clock=clock).eval()


def frames():
    return torch.randn(2, 30, 8, generator=torch.Generator().manual_seed(1))


def predict(model, words=WORDS):
    return model.decode(model.encode(frames(), LENGTHS), LENGTHS, words)


def whole_model():
    return SyncModel(
        8, transformer(clock=True), FrameTagger(8, 8, 3, 4), KnownPoses(), Ordering(1, 0.1, 9, 5)
    )


def batch(clips=2):
    generator = torch.Generator().manual_seed(2)
    return {
        "features": torch.randn(clips, 30, 8, generator=generator),
        "lengths": torch.randint(1, 30, (clips,), generator=generator),
        "words": WORDS.repeat(clips // 2, 1),
        "places": torch.rand(clips, WORDS.shape[1] - 1, generator=generator),
        "phrases": torch.eye(4)[:3].repeat(clips, 1, 1),
        "counts": torch.tensor([3, 1]).repeat(clips // 2),
        "aims": torch.tensor([[[3.0, 0, 9]], [[torch.nan] * 3]]).repeat(clips // 2, 4, 1),
    }


def test_a_frame_reaches_only_its_window():
    model, changed = transformer(), frames()
    changed[0, 10] += 1
    moved = (model.encode(changed, LENGTHS) != model.encode(frames(), LENGTHS)).any(dim=-1)
    assert moved.nonzero().tolist() == [[0, frame] for frame in range(8, 13)]


@pytest.mark.parametrize("count", [70, 150])  # too few frames for blocks, and enough
@pytest.mark.parametrize("window", [0, 3, 40])
def test_attention_by_blocks_is_attention_under_a_banded_mask(window, count):
    query, key, value = torch.randn(3, 2, 2, count, 4, generator=torch.Generator().manual_seed(0))
    real, index = length_mask(torch.tensor([count, 31]), count), torch.arange(count)
    band = ((index[:, None] - index).abs() <= window) & real[:, None, None]
    expected = (query @ key.mT / 2).masked_fill(~band, -torch.inf).softmax(-1) @ value
    found = local_attention(query, key, value, real, window, 0.5)
    torch.testing.assert_close(found.transpose(1, 2)[real], expected.transpose(1, 2)[real])
    assert found.isfinite().all()


def test_attention_lies_in_the_window_around_its_centre_and_off_the_padding():
    _, centres, attention, _ = predict(transformer())
    torch.testing.assert_close(attention.sum(dim=-1), torch.ones(2, 5))
    index = torch.arange(30)
    allowed = ((index - centres.round()[..., None]).abs() <= 3) & (index < LENGTHS[:, None, None])
    assert torch.equal(attention > 0, allowed)
    assert ((centres >= 0) & (centres <= LENGTHS[:, None] - 1)).all()


def test_wide_windows_are_no_windows():
    torch.testing.assert_close(predict(transformer(30, 30)), predict(transformer(None, None)))


def test_the_decoder_is_causal():
    other = WORDS.clone()
    other[0, 3] = 8
    moved = (predict(transformer(), other).logits - predict(transformer()).logits).abs().amax(-1)
    assert (moved[0] > 1e-6).tolist() == [False, False, False, True, True]


@pytest.mark.parametrize(
    ("centres", "steps", "loss"), [([0, 5, 3], 3, 0.045), ([0, 1, 2], 3, 0), ([0, 5, 3], 2, 0)]
)
def test_the_order_loss(centres, steps, loss):
    found = order_loss(torch.tensor([centres]), torch.tensor([steps]), torch.tensor([10]), 1.0)
    assert found.item() == pytest.approx(loss)


@pytest.mark.parametrize(
    "loss", [lambda m: m[:, 0], lambda m: order_loss(m, torch.tensor([4, 2]), LENGTHS, 9)]
)
def test_ordering_losses_reach_the_query_and_the_key(loss):
    model = transformer()
    loss(predict(model).centres).sum().backward()
    assert (
        model.cross_attention[0].query.weight.grad.any()
        and model.cross_attention[0].key.weight.grad.any()
    )


def test_a_batchs_loss_is_the_sum_of_its_unpadded_clips_and_reaches_every_weight():
    model, whole = whole_model(), batch(12)
    alone = 0
    for features, length, words, places, phrases, count, aims in zip(*whole.values(), strict=True):
        words = words[words > 0]
        trimmed = features[:length], length, words, places[: len(words) - 1], phrases[:count], count
        alone += model(*(tensor[None] for tensor in trimmed), aims[None, : len(words) - 1]).total
    loss = model(**whole)
    torch.testing.assert_close(loss.total, alone)
    assert loss.count == 12
    loss.total.backward()
    assert all(weight.grad.isfinite().all() for weight in model.parameters())


def test_a_step_never_reads_a_value_back_from_the_device():
    model = whole_model().to("meta")  # whose tensors have no values to read
    model(**{name: tensor.to("meta") for name, tensor in batch().items()}).total.backward()
    assert all(weight.grad.is_meta for weight in model.parameters())


def all_cuts(scores, shortest=1):
    count, length = scores.shape
    for inner in combinations(range(1, length), count - 1):
        edges = [0, *inner, length]
        if min(np.diff(edges)) >= shortest:
            yield sum(scores[k, a:b].sum() for k, (a, b) in enumerate(pairwise(edges))), edges


def test_the_forward_sum_and_the_best_cut_match_enumeration():
    scores = -5 * torch.rand(3, 9, generator=torch.Generator().manual_seed(0))
    total = torch.stack([score for score, _ in all_cuts(scores[:2, :7])]).logsumexp(0)
    loss = forward_sum_loss(scores[None], torch.tensor([7]), torch.tensor([2]))
    assert loss.item() == pytest.approx(-total.item() / 7)
    for shortest in (1, 2, 3):
        ends = [end for _, end in best_spans(scores.numpy(), shortest, gaps=False)]
        assert [0, *ends] == max(all_cuts(scores, shortest))[1]


def test_expected_durations_match_enumeration():
    scores = -5 * torch.rand(3, 9, generator=torch.Generator().manual_seed(0))
    totals, edges = zip(*all_cuts(scores[:2, :7]), strict=True)
    expected = torch.stack(totals).softmax(0) @ torch.tensor(edges).diff().float()
    found = expected_durations(scores[None], torch.tensor([7]), torch.tensor([2]))
    assert found[0].tolist() == pytest.approx([*expected.tolist(), 0], abs=1e-4)


@pytest.mark.parametrize("cost", [0, 0.4, 9])
def test_the_best_path_matches_enumeration(cost):
    scores = np.random.default_rng(0).normal(size=(3, 7))
    best = max(
        product(range(3), repeat=7),
        key=lambda path: scores[path, range(7)].sum() - cost * np.count_nonzero(np.diff(path)),
    )
    assert tuple(best_path(scores, cost)) == best
