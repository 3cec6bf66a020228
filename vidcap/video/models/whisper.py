"""Whisper: up to 30 seconds of speech into its language and its timed words."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch

from vidcap.errors import ModelError, UsageError, suggest
from vidcap.results import Segment
from vidcap.runtime.hub import fetch
from vidcap.video.read.sound import RATE, Samples

WINDOW_SECONDS = 30

_TOKENS_PER_SECOND = 40  # English needs 4, and scripts that are spelt in bytes several times that
_MOST_TOKENS = 440  # all that the decoder has room for
_LOOP = re.compile(r"(.{1,60}?)\1{3,}", re.DOTALL)  # over tokens: the same thing four times running
_DRONE = re.compile(r"(\D{1,4}?)\1{4,}", re.IGNORECASE)  # in a word: a sigh spelt "Mmmmmmm"
_LONGEST_REPEAT = 3  # tokens, in the second try after a loop
_LEAST_LOG_PROBABILITY = -1.0  # for each token; Whisper's own bar for a failed transcription
_UNSPACED = ("zh", "yue", "ja", "th", "lo", "my")


@dataclass(frozen=True)
class Heard:
    """A window of sound after the encoder."""

    states: Any
    mask: torch.Tensor
    samples: Samples


def language_code(given: str) -> str:
    """Whisper's code for a language, given as `de`, `de-AT` or `German`."""
    from transformers.models.whisper.tokenization_whisper import LANGUAGES, TO_LANGUAGE_CODE

    name = re.split("[-_]", given.strip().lower())[0]
    codes: dict[str, str] = {"iw": "he", "jv": "jw", "nb": "no", **TO_LANGUAGE_CODE}
    code = codes.get(name, name)
    if code not in LANGUAGES:
        raise UsageError(
            f"Whisper knows no language '{given}'. {suggest(name, [*LANGUAGES, *TO_LANGUAGE_CODE])}"
        )
    return code


class Whisper:
    def __init__(self, name: str, device: torch.device) -> None:
        snapshot = fetch(name)
        from transformers import AutoConfig, WhisperForConditionalGeneration, WhisperProcessor

        if snapshot.part(AutoConfig).model_type != "whisper":
            raise ModelError(f"Cannot load {name} as a Whisper model: it is another kind of model.")
        self._processor = snapshot.part(WhisperProcessor)
        dtype = torch.float16 if device.type == "cuda" else torch.float32
        model = snapshot.model(WhisperForConditionalGeneration, dtype=dtype)
        self._model, self._name = model.to(device), name
        settings = model.generation_config
        if not getattr(settings, "alignment_heads", None):  # fine-tuned copies often drop them
            layers, heads = model.config.decoder_layers, model.config.decoder_attention_heads
            settings.alignment_heads = [
                [layer, head] for layer in range(layers // 2, layers) for head in range(heads)
            ]
        tokens = settings.lang_to_id if getattr(settings, "is_multilingual", False) else {}
        self._languages = {token.strip("<|>"): number for token, number in tokens.items()}

    @torch.no_grad()
    def hear(self, samples: Samples) -> Heard:
        inputs = self._processor.feature_extractor(
            samples, sampling_rate=RATE, return_tensors="pt", return_attention_mask=True
        ).to(self._model.device)
        self._model.set_attn_implementation("sdpa")  # timing words switches to a slower one
        states = self._model.get_encoder()(inputs.input_features.to(self._model.dtype))
        return Heard(states, inputs.attention_mask, samples)

    @torch.no_grad()
    def languages(self, heard: Heard) -> dict[str, float]:
        """The probability of each language."""
        if not self._languages:
            return {"en": 1.0}
        start = [[self._model.generation_config.decoder_start_token_id]]
        logits = self._model(
            encoder_outputs=heard.states,
            decoder_input_ids=torch.tensor(start, device=self._model.device),
        ).logits[0, 0, list(self._languages.values())]
        return dict(zip(self._languages, logits.float().softmax(0).tolist(), strict=True))

    def words(self, heard: Heard, language: str) -> list[Segment]:
        """Each word with the space before it, if any, timed from the start of the window."""
        if language not in (self._languages or ["en"]):
            raise UsageError(f"{self._name} does not transcribe the language '{language}'.")
        tokens, times, certainty = self._decode(heard, language)
        if _LOOP.search("".join(map(chr, tokens))):
            tokens, times, certainty = self._decode(heard, language, _LONGEST_REPEAT)
        if certainty < _LEAST_LOG_PROBABILITY:
            return []
        words = self._joined(tokens, times, is_spaced=language not in _UNSPACED)
        if len(tokens) >= _MOST_TOKENS and (cut := words[-1].start) > 1:  # go on from the last word
            rest = self.words(self.hear(heard.samples[round(cut * RATE) :]), language)
            words[-1:] = [Segment(cut + word.start, cut + word.end, word.text) for word in rest]
        return [word for word in words if not _DRONE.search(word.text)]

    @torch.no_grad()
    def _decode(
        self, heard: Heard, language: str, longest_repeat: int | None = None
    ) -> tuple[list[int], list[float], float]:
        """The text's tokens, when each starts and the last ends, and their mean log-probability."""
        output = self._model.generate(
            encoder_outputs=heard.states,
            attention_mask=heard.mask,
            **({"language": language, "task": "transcribe"} if self._languages else {}),
            max_new_tokens=min(
                int(_TOKENS_PER_SECOND * len(heard.samples) / RATE) + 8, _MOST_TOKENS
            ),
            no_repeat_ngram_size=longest_repeat + 1 if longest_repeat else 0,
            num_beams=1,
            return_timestamps=False,
            return_token_timestamps=True,
            return_dict_in_generate=True,
            output_scores=True,
            force_unique_generate_call=True,
        )
        count = len(output["scores"])
        tokens, times = output["sequences"][0, -count:], output["token_timestamps"][0, -count:]
        chances = torch.cat(output["scores"]).float().log_softmax(1).gather(1, tokens[:, None])
        is_text = (tokens < self._processor.tokenizer.eos_token_id).cpu()
        ends = times.cpu()[is_text].tolist()
        return tokens[is_text].tolist(), [0.0, *ends], chances.mean().item()

    def _joined(self, tokens: Sequence[int], times: list[float], is_spaced: bool) -> list[Segment]:
        words: list[Segment] = []
        first = 0
        for last in range(1, len(tokens) + 1):
            text = self._processor.tokenizer.decode(tokens[first:last])
            if text.endswith("\N{REPLACEMENT CHARACTER}") and last - first < 4:
                continue  # a character's bytes may be spread over several tokens
            is_word = any(character.isalnum() for character in text)
            if words and not text.startswith(" ") and (is_spaced or not is_word):
                word = words.pop()
                # Punctuation is timed into the pause that follows it.
                words.append(
                    Segment(word.start, times[last] if is_word else word.end, word.text + text)
                )
            else:
                words.append(Segment(times[first], times[last], text))
            first = last
        return words
