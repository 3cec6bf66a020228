"""Whisper: up to 30 seconds of speech into its language and its timed words."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import gelu

from vidcap.errors import ModelError, UsageError
from vidcap.results import Segment
from vidcap.runtime.hub import fetch
from vidcap.video.models.int8 import Int8Linear, int8_is_fast, quantize_linear_layers
from vidcap.video.models.whisper_decoder import FRAME_SECONDS, WhisperDecoder
from vidcap.video.read.sound import RATE, Samples

WINDOW_SECONDS = 30
TEMPERATURES = (0.0, 0.2, 0.4, 0.6, 0.8, 1.0)

# Whisper's own bars for a failed transcription.
_MOST_COMPRESSION, _LEAST_LOG_PROBABILITY, _NO_SPEECH = 2.4, -1.0, 0.6
_HOPELESS, _SURELY_SPEECH = -1.5, 0.3  # the same two, for words that are better than none
_MOST_TIMELESS = 0.2  # the share of a text's words that may take no time
_TOKENS_PER_SECOND = 40  # English needs 4, and scripts that are spelt in bytes several times that
_GLANCE_PADDING_SECONDS = 2
_MULTILINGUAL_VOCABULARY = 51865
_UNSPACED = ("zh", "yue", "ja", "th", "lo", "my")


@dataclass(frozen=True)
class Heard:
    """A window of sound after the encoder."""

    decoder: WhisperDecoder
    seconds: float
    chances: NDArray[np.float32]  # of each of the model's languages
    silence: float  # the probability that nobody speaks


@dataclass(frozen=True)
class Attempt:
    words: list[Segment]
    log_probability: float  # the mean over its tokens
    is_loop: bool

    def passes(self, least_log_probability: float) -> bool:
        return self.log_probability >= least_log_probability and not self.is_loop


class Whisper:
    def __init__(
        self, name: str, device: torch.device, *, prompt: str = "", translate: bool = False
    ) -> None:
        snapshot = fetch(name)
        from transformers import AutoConfig, WhisperForConditionalGeneration, WhisperProcessor
        from transformers.models.whisper.tokenization_whisper import LANGUAGES

        config = snapshot.part(AutoConfig)
        if config.model_type != "whisper":
            raise ModelError(f"Cannot load {name} as a Whisper model: it is another kind of model.")
        if not (snapshot.path / "generation_config.json").exists():
            raise ModelError(
                f"Cannot load {name}: it has no generation_config.json, which says how to decode. "
                "Copy that file from the Whisper model that it was made from."
            )
        processor = snapshot.part(WhisperProcessor)
        self._tokenizer, self._to_features = processor.tokenizer, processor.feature_extractor
        self._ids = vocabulary = self._tokenizer.get_vocab()
        self._name = name
        self._is_multilingual = config.vocab_size >= _MULTILINGUAL_VOCABULARY
        known = [code for code in LANGUAGES if f"<|{code}|>" in vocabulary]
        self.languages = known if self._is_multilingual else ["en"]
        layers, heads = config.decoder_layers, config.decoder_attention_heads
        if translate and (layers < config.encoder_layers or not self._is_multilingual):
            raise UsageError(
                f"{name} cannot --translate: English-only, distilled and turbo models were not "
                "trained to. Give another --speech-model, such as openai/whisper-small."
            )
        self._translates = translate
        self._prompt = self._prompt_tokens(prompt, config.max_target_positions // 2 - 1)

        dtype = torch.float16 if device.type == "cuda" else torch.float32
        self._model = snapshot.model(WhisperForConditionalGeneration, dtype=dtype).to(device)
        if int8_is_fast(device):  # each token waits for all the decoder's weights to be fetched
            quantize_linear_layers(self._model.get_decoder())
            self._model.proj_out = Int8Linear(self._model.proj_out)
        settings = self._model.generation_config
        text = torch.arange(vocabulary["<|endoftext|>"] + 1)  # all later tokens are marks and times
        barred = [number for token, number in vocabulary.items() if "[" in token]  # "[♪ MUSIC]"
        barred += settings.suppress_tokens or []
        self._barred = torch.isin(text, torch.tensor(barred)).to(device)
        self._timing_heads = getattr(settings, "alignment_heads", None) or []
        # Fine-tuned copies often drop these, and distilled ones keep their teacher's.
        if not self._timing_heads or any(a >= layers or b >= heads for a, b in self._timing_heads):
            self._timing_heads = [(a, b) for a in range(layers // 2, layers) for b in range(heads)]

    def glance(self, samples: Samples) -> NDArray[np.float32]:
        """The probability of each language, for a cost that is in proportion to the sound.

        The encoder learnt on whole windows, so this is less sure than `hear`, and gives no words.
        """
        return self.hear(samples, len(samples) / RATE + _GLANCE_PADDING_SECONDS).chances

    @torch.inference_mode()
    def hear(self, samples: Samples, padded_seconds: float = WINDOW_SECONDS) -> Heard:
        decoder = WhisperDecoder(self._model, self._encode(samples, padded_seconds))
        logits = decoder.logits(torch.tensor([self._special("startoftranscript")]))[0].cpu()
        chances = logits[self._special(*self.languages)].softmax(0).numpy()
        no_speech = self._ids["<|notimestamps|>"] - 1  # its name differs between models
        return Heard(decoder, len(samples) / RATE, chances, logits.softmax(0)[no_speech].item())

    def words(self, heard: Heard, language: str, temperatures: Sequence[float]) -> list[Segment]:
        """Each word with the space before it, if any, timed from the start of the window.

        A try that loops or is improbable is made again at the next temperature. If several all
        fail, the first may still stand, since accents and telephones make true words improbable.
        """
        if language not in self.languages:
            raise UsageError(f"{self._name} does not transcribe the language '{language}'.")
        if heard.silence > max(_NO_SPEECH, heard.chances.max()):
            return []  # a yawn or a laugh, for which it would surely write "you"
        attempts = []
        for temperature in temperatures:
            attempts.append(attempt := self._attempt(heard, language, temperature))
            if attempt.passes(_LEAST_LOG_PROBABILITY):
                return attempt.words
            if heard.silence > _NO_SPEECH:
                return []
        is_last_chance = len(attempts) > 1 and heard.silence < _SURELY_SPEECH
        return attempts[0].words if is_last_chance and attempts[0].passes(_HOPELESS) else []

    def _encode(self, samples: Samples, padded_seconds: float) -> Tensor:
        """The encoder's own `forward` takes only whole windows."""
        frames = round(min(padded_seconds, WINDOW_SECONDS) / FRAME_SECONDS)
        length = round(frames * FRAME_SECONDS * RATE)
        features = self._to_features(
            samples, sampling_rate=RATE, max_length=length, return_tensors="pt"
        ).input_features.to(self._model.device, self._model.dtype)
        encoder = self._model.get_encoder()
        hidden = gelu(encoder.conv2(gelu(encoder.conv1(features)))).mT
        hidden = (hidden + encoder.embed_positions.weight[:frames]).contiguous()
        for layer in encoder.layers:
            hidden = layer(hidden, None)
        states: Tensor = encoder.layer_norm(hidden)
        return states

    @torch.inference_mode()
    def _attempt(self, heard: Heard, language: str, temperature: float) -> Attempt:
        task = (language, "translate" if self._translates else "transcribe")
        opening = self._prompt + self._special(
            "startoftranscript", *(task if self._is_multilingual else ()), "notimestamps"
        )
        room = self._model.config.max_target_positions - len(opening)
        most = min(int(_TOKENS_PER_SECOND * heard.seconds) + 8, room)
        decoded = heard.decoder.search(opening, self._barred, most, temperature)
        if decoded is None:
            return Attempt([], 0, is_loop=True)
        times = heard.decoder.times(opening, decoded.tokens, self._timing_heads, heard.seconds)
        words = self._joined(decoded.tokens, times, "en" if self._translates else language)
        return Attempt(words, decoded.log_probability, _is_loop(words))

    def _joined(self, tokens: Sequence[int], times: list[float], language: str) -> list[Segment]:
        words: list[Segment] = []
        first = 0
        for last in range(1, len(tokens) + 1):
            text = self._tokenizer.decode(tokens[first:last])
            if text.endswith((" ", "\N{REPLACEMENT CHARACTER}")) and last - first < 4:
                continue  # a character's bytes may be spread over several tokens
            start, end = times[first], times[last]
            is_word = any(character.isalnum() for character in text)
            is_closing = text.strip() in ("?", "!", ":", ";", "»")  # French sets these off
            is_latin = bool(words) and (words[-1].text[-1:] + text).isascii()
            is_new = text.startswith(" ") or (is_word and language in _UNSPACED and not is_latin)
            if words and (is_closing or not is_new):
                word = words.pop()
                # Punctuation is timed into the pause that follows it.
                start, end, text = word.start, end if is_word else word.end, word.text + text
            words.append(Segment(start, end, text, language=language))
            first = last
        return words if any(c.isalnum() for word in words for c in word.text) else []

    def _prompt_tokens(self, prompt: str, most: int) -> list[int]:
        if not (text := " ".join(prompt.split())):
            return []
        # Whisper takes it for what was said before, and would copy a lack of full stops.
        text += "." if text[-1].isalnum() else ""
        tokens = self._tokenizer.encode(
            f" {text}", add_special_tokens=False, split_special_tokens=True
        )
        if len(tokens) > most:
            raise UsageError(
                f"--speech-prompt has {len(tokens)} tokens, and Whisper has room for {most}. "
                "Keep the names that it gets wrong."
            )
        return [*self._special("startofprev"), *tokens]

    def _special(self, *names: str) -> list[int]:
        return [self._ids[f"<|{name}|>"] for name in names]


def _is_loop(words: Sequence[Segment]) -> bool:
    """People repeat themselves too, but each of their words takes time."""
    text = "".join(word.text for word in words).encode()
    timeless = sum(word.end - word.start < 2.5 * FRAME_SECONDS for word in words)
    is_repetitive = len(text) > _MOST_COMPRESSION * len(zlib.compress(text))
    return is_repetitive and timeless > _MOST_TIMELESS * len(words)
