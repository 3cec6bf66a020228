"""What every base must do, and beam search over it."""

from dataclasses import replace
from itertools import product

import pytest
import torch
from torch.testing import assert_close

from tests.methods.parts import BUILDERS, SIZE, captions, clips
from vidcap.methods.baseline.model import EncoderDecoder
from vidcap.methods.common.beam import beam_search
from vidcap.methods.common.captioner import BOS, EOS, UNK
from vidcap.methods.common.consensus import Sample, minimum_bayes_risk, sample_captions
from vidcap.methods.common.guide import Guide
from vidcap.methods.common.layers import KVCache


@pytest.fixture(params=BUILDERS)
def captioner(request):
    return BUILDERS[request.param]().eval()


def test_a_word_changes_nothing_before_it_and_no_other_caption(captioner):
    memory, words = captioner.encode(clips()), captions().words
    changed = words.clone()
    changed[:, 0, 3] = 4 + (words[:, 0, 3] - 3) % 16
    before, after = (captioner.decode(memory, w) for w in (words, changed))
    assert_close(before[:, 0, :3], after[:, 0, :3])
    assert_close(before[:, 1:], after[:, 1:])
    assert not torch.allclose(before[:, 0, 4:], after[:, 0, 4:], atol=1e-3)


def test_stepwise_decoding_equals_the_parallel_pass(captioner):
    memory, words, past = captioner.encode(clips()), captions().words, KVCache()
    steps = []
    for word in words.split(1, dim=-1):
        steps.append(captioner.decode(memory, word, past))
        past.advance(torch.arange(word.numel()))
    assert_close(torch.cat(steps, dim=2), captioner.decode(memory, words))


def test_frame_indices_and_the_mask_are_respected(captioner):
    batch, words = clips(), captions().words
    tokens = SIZE.frames * SIZE.slots

    def states(**changes):
        return captioner.decode(captioner.encode(replace(batch, **changes)), words)

    assert_close(states(mask=torch.ones(4, tokens, tokens)), states())
    assert not torch.allclose(states(mask=torch.eye(tokens).expand(4, -1, -1)), states(), atol=1e-3)
    assert not torch.allclose(states(frames=batch.frames.flip(1)), states(), atol=1e-3)


def test_a_caption_does_not_depend_on_its_batch(captioner):
    batch = clips()
    alone = [beam_search(captioner, batch[torch.tensor([i])], 3, 6)[0] for i in range(4)]
    assert beam_search(captioner, batch, 3, 6) == alone
    assert all(1 <= len(words) <= 6 and min(words) > UNK for words in alone)


def test_a_wide_beam_finds_the_best_caption_of_all():
    captioner, batch = EncoderDecoder(replace(SIZE, vocabulary=7)).eval(), clips(6)
    captioner.head.weight.data *= 5
    memory = captioner.encode(batch)

    def per_token(caption):
        words = torch.tensor([BOS, *caption]).expand(6, 1, -1)
        log_p = captioner.head(captioner.decode(memory, words))[:, 0].log_softmax(-1)
        return log_p[:, range(len(caption) + 1), [*caption, EOS]].mean(1)

    every = [list(words) for length in (1, 2, 3) for words in product((4, 5, 6), repeat=length)]
    best = torch.stack([per_token(caption) for caption in every]).argmax(0)
    assert beam_search(captioner, batch, 64, 3) == [every[index] for index in best]


def test_no_trigram_comes_twice():
    captioner = EncoderDecoder(replace(SIZE, max_words=12)).eval()
    captioner.head.bias.data[5] = 50
    captioner.head.bias.data[EOS] = -50
    (words,) = beam_search(captioner, clips(1), 2, 12)
    trigrams = list(zip(words, words[1:], words[2:], strict=False))
    assert len(set(trigrams)) == len(trigrams) == 10


def test_samples_vary_and_repeat_in_any_batch(captioner):
    batch = clips()
    whole, alone = (
        [[sample.words for sample in own] for own in sample_captions(captioner, given, 6, 6)]
        for given in (batch, batch[torch.tensor([2])])
    )
    assert alone == whole[2:3]
    assert len({tuple(words) for words in whole[0]}) > 1
    assert all(1 <= len(words) <= 6 and min(words) > UNK for own in whole for words in own)


def test_the_consensus_shares_most_with_the_others():
    samples = [[4, 9, 9], [4, 5, 6, 8], [4, 5, 6], [7, 5, 6], [4, 5, 7]]
    assert minimum_bayes_risk(samples) == [4, 5, 6]


@pytest.mark.parametrize("on_cpu", [True, False])
def test_a_sample_comes_with_its_log_probability(captioner, on_cpu, monkeypatch):
    monkeypatch.setattr("vidcap.methods.common.consensus.skips_unused", lambda _: on_cpu)
    clip = clips()[torch.tensor([1])]
    for words, found in sample_captions(captioner, clip, 6, 6)[0]:
        logits = captioner.logits(captioner.encode(clip), torch.tensor([[[BOS, *words]]]))[0, 0]
        true = logits.log_softmax(-1)[range(len(logits)), [*words, EOS]].sum()
        assert found == pytest.approx(true.item(), abs=1e-4)


def test_the_guide_prefers_the_expected_words_in_a_likely_sentence(monkeypatch):
    monkeypatch.setattr(Guide, "expected", lambda *_: [1, 0.5, 0.5, 0, 1])  # words 4 to 8
    samples = [Sample(words, -5) for words in ([4, 9, 9], [4, 5, 6], [7, 5, 6], [4, 5, 7])]

    def chosen(log_probability, weight):
        return Guide(None).choose([*samples, Sample([4, 5, 6, 8], log_probability)], None, weight)

    assert chosen(-5, weight=2) == [4, 5, 6, 8]
    assert chosen(-5, weight=0) == chosen(-40, weight=2) == [4, 5, 6]
