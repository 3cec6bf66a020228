"""Whisper's decoding: on a tiny random model, and with its tokens scripted."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
import transformers
from tokenizers.pre_tokenizers import ByteLevel

from tests.video.sounds import tone
from vidcap.errors import ModelError, UsageError
from vidcap.video.models.whisper import TEMPERATURES, Heard, Whisper
from vidcap.video.models.whisper_decoder import Transcribed, WhisperDecoder, _first_frames

CPU = torch.device("cpu")
MARKS = "startoftranscript en ja translate transcribe startofprev nospeech notimestamps"


@pytest.fixture(scope="module")
def model():
    """Distilled: it has fewer decoder layers than the alignment heads that it has inherited."""
    torch.manual_seed(0)
    sizes = {"layers": 2, "attention_heads": 2, "ffn_dim": 16}
    sizes = {f"{part}_{k}": v for part in ("encoder", "decoder") for k, v in sizes.items()}
    config = transformers.WhisperConfig(d_model=16, init_std=0.3, **sizes | {"encoder_layers": 3})
    tiny = transformers.WhisperForConditionalGeneration(config).eval().requires_grad_(False)
    tiny.generation_config = transformers.GenerationConfig(alignment_heads=[[2, 1]])
    return tiny


@pytest.fixture(scope="module")
def folder(model, tmp_path_factory):
    """Each of its tokens is a byte."""
    path = tmp_path_factory.mktemp("whisper")
    vocabulary = {
        text: n for n, text in enumerate([*sorted(ByteLevel.alphabet()), "<|endoftext|>"])
    }
    tokenizer = transformers.WhisperTokenizer(vocab=vocabulary, merges=[])
    tokenizer.add_tokens([f"<|{mark}|>" for mark in MARKS.split()], special_tokens=True)
    transformers.WhisperProcessor(
        transformers.WhisperFeatureExtractor(), tokenizer
    ).save_pretrained(path)
    model.save_pretrained(path)
    return path


@pytest.fixture(scope="module")
def whisper(folder):
    return Whisper(str(folder), CPU, prompt="Ada <|en|>")


def test_beams_get_the_logits_that_transformers_gives(model):
    states = torch.randn(1, 20, 16)
    decoder = WhisperDecoder(model, states)
    decoder.logits(torch.tensor([[5, 6]]))
    decoder.logits(torch.tensor([[7], [8]]), parents=torch.tensor([0, 0]))
    ours = decoder.logits(torch.tensor([[1], [2]]), parents=torch.tensor([1, 0]))
    texts = torch.tensor([[5, 6, 8, 1], [5, 6, 7, 2]])
    theirs = model(encoder_outputs=(states.expand(2, -1, -1),), decoder_input_ids=texts).logits
    torch.testing.assert_close(ours, theirs[:, -1], atol=1e-4, rtol=1e-4)


def test_beam_search_gives_up_a_likely_start_for_a_likelier_whole(model):
    decoder = WhisperDecoder(model, torch.zeros(1, 1, 16))
    after = torch.tensor([[0.3, 0.3, 0.4], [0.01, 0.01, 0.98], [0.6, 0.4, 0]])  # 2 starts and ends
    decoder.logits = lambda tokens, parents=None: after[tokens[:, -1]].log()
    barred = torch.zeros(3, dtype=bool)
    assert decoder.search([2], barred, most=9, temperature=0).tokens == [1]
    assert decoder.search([2], barred, most=1, temperature=0) is None


def test_a_planted_alignment_is_recovered():
    firsts = [0, 4, 5, 17]
    owners = np.searchsorted(firsts, np.arange(25), "right") - 1
    assert _first_frames(2.0 * (owners == np.arange(4)[:, None]) - 1) == firsts


def test_a_distilled_model_loads_and_times_its_words(whisper, folder):
    heard = whisper.hear(tone(1).astype(np.float32))
    assert whisper.languages == ["en", "ja"] and heard.chances.sum() == pytest.approx(1)
    heard.decoder.search = lambda *_: Transcribed(
        whisper._tokenizer.encode(" a b", add_special_tokens=False), 0
    )
    first, second = whisper.words(heard, "en", [0])
    assert 0 <= first.start <= first.end <= second.start <= second.end <= 1
    with pytest.raises(UsageError, match="cannot --translate"):
        Whisper(str(folder), CPU, translate=True)


def test_what_would_be_misread_is_refused(folder, tiny_encoder, tmp_path):
    with pytest.raises(UsageError, match="has room for 223"):
        Whisper(str(folder), CPU, prompt="name " * 50)
    with pytest.raises(ModelError, match="another kind of model"):
        Whisper(str(tiny_encoder), CPU)
    for file in folder.iterdir():
        if file.name != "generation_config.json":
            (tmp_path / file.name).write_bytes(file.read_bytes())
    with pytest.raises(ModelError, match=r"has no generation_config\.json"):
        Whisper(str(tmp_path), CPU)


def scripted(whisper, *tries, language="en", silence=0.0, sureness=1.0, pace=1, openings=None):
    """Each try is a text and its log-probability. A byte of it lasts `pace` seconds."""
    answers = iter(tries)

    def search(opening, *_):
        (openings if openings is not None else []).append(whisper._tokenizer.decode(opening))
        text, log_probability = next(answers)
        return Transcribed(
            whisper._tokenizer.encode(text, add_special_tokens=False), log_probability
        )

    def times(_, tokens, *__):
        return [pace * place for place in range(len(tokens) + 1)]

    heard = Heard(SimpleNamespace(search=search, times=times), 9, np.array([sureness]), silence)
    words = whisper.words(heard, language, TEMPERATURES[: len(tries)])
    return [(word.text, word.start, word.end) for word in words]


def test_tokens_join_into_words_that_end_before_their_punctuation(whisper):
    words = scripted(whisper, (" It isn't. Quoi ?", 0), openings=(openings := []))
    assert words == [(" It", 0, 3), (" isn't.", 3, 9), (" Quoi ?", 10, 15)]
    assert openings == [
        "<|startofprev|> Ada <|en|><|startoftranscript|><|en|><|transcribe|><|notimestamps|>"
    ]


def test_a_character_of_several_tokens_stays_whole(whisper):
    words = scripted(whisper, ("猫走。OK", 0), language="ja")
    assert words == [("猫", 0, 3), ("走。", 3, 6), ("OK", 9, 11)]


def test_a_loop_is_decoded_again_but_a_real_repeat_is_not(whisper):
    tries = (" left right" * 9, -0.1), (" Go", -0.1)
    assert len(scripted(whisper, *tries)) == 18
    assert scripted(whisper, *tries, pace=0) == [(" Go", 0, 0)]


def test_an_improbable_first_try_stands_unless_it_is_noise(whisper):
    assert scripted(whisper, (" a", -1.3), (" b", -1.1), (" c", -1.4))[0][0] == " a"
    assert not scripted(whisper, (" a", -2), (" b", -3))
    assert not scripted(whisper, (" a", -1.1), (" b", -1.1), silence=0.4)
    assert not scripted(whisper, (" you", -0.5), silence=0.8, sureness=0.3)
