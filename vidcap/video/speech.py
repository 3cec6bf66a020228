"""What is said in a video, and when.

Whisper invents words over music and noise, so it hears only what a voice detector lets through.
Those stretches are packed into its 30-second windows, and each word's time is then carried back to
the video's clock. The sound is read twice, once for each model, and so is never held whole.
"""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, chain, count
from pathlib import Path

import numpy as np
import torch

from vidcap.output.cues import as_cues
from vidcap.results import Segment, Span
from vidcap.runtime.model_names import WHISPER
from vidcap.runtime.terminal import log, progress
from vidcap.video.models.voice import BLOCK, VoiceDetector
from vidcap.video.models.whisper import WINDOW_SECONDS, Whisper, language_code
from vidcap.video.options import Options
from vidcap.video.read.sound import RATE, Samples, SoundTrack

_MOST_REPEATS = 2  # of one cue in a row; more are Whisper's, not the speaker's
_SURE_OF_LANGUAGE = 0.9
_NOTABLE_SECONDS = 5  # a shorter voice without words is a cough or a laugh
_EXCERPT_CHARACTERS = 800


@dataclass(frozen=True)
class Transcript:
    cues: tuple[Segment, ...]
    language: str | None  # the one most spoken, or None where nobody speaks
    untranscribed: tuple[Span, ...] = ()  # where a voice got no words

    def excerpt(self, span: Span | None) -> str:
        """What is said during the span, or as much of it as a prompt has room for."""
        start, end = span or (0, np.inf)
        texts = [cue.text for cue in self.cues if cue.start < end and cue.end > start]
        totals = accumulate(map(len, texts))
        return " ".join(texts[: bisect_right(list(totals), _EXCERPT_CHARACTERS)])


class Transcriber:
    """Loads the voice detector for the first sound track, and Whisper for the first voice."""

    def __init__(self, options: Options, device: torch.device) -> None:
        self._model, self._device = str(options.speech_model or WHISPER), device
        self._language = options.language and language_code(options.language)

    @cached_property
    def whisper(self) -> Whisper:
        log.info("Transcribing with %s on %s.", self._model, self._device)
        return Whisper(self._model, self._device)

    @cached_property
    def _detector(self) -> VoiceDetector:
        return VoiceDetector()

    def transcribe(self, path: Path) -> Transcript:
        track, stretches = self._find_voice(path)
        words: list[Segment] = []
        spoken: Counter[str] = Counter()  # samples of each language so far
        sounds = _cut_out(track.blocks(RATE), stretches)
        windows = _packed(stretches)
        with progress("Transcribing", len(windows), "half minutes") as advance:
            for window in windows:
                samples = np.concatenate([next(sounds) for _ in window])
                heard = self.whisper.hear(samples)
                language = self._language or _likeliest(self.whisper.languages(heard), spoken)
                if found := self.whisper.words(heard, language):
                    spoken[language] += len(samples)
                    words += _on_the_clock(found, window)
                elif len(samples) > _NOTABLE_SECONDS * RATE:
                    log.warning(
                        "%s: the voice at %.0f-%.0f s is too unclear to transcribe. "
                        "A larger --speech-model or --language may help.",
                        *(path, window[0].start / RATE, window[-1].stop / RATE),
                    )
                advance(1)
        cues = tuple(_without_repeats(as_cues(words)))
        return Transcript(cues, spoken.most_common(1)[0][0] if cues else None)

    def _find_voice(self, path: Path) -> tuple[SoundTrack, list[range]]:
        """The first track that has one. Cameras and recorders give each microphone its own."""
        for rank in count():
            track = SoundTrack(path, rank)
            blocks = track.blocks(BLOCK)
            if (first := next(blocks, None)) is None:
                break
            stretches = self._detector.find(chain([first], blocks), WINDOW_SECONDS - 1)
            if track.is_damaged:
                log.warning("%s: its sound is damaged in places; using what can be decoded.", path)
            if stretches:
                return track, stretches
        return track, []


def _packed(stretches: Iterable[range]) -> list[list[range]]:
    windows: list[list[range]] = []
    for stretch in stretches:
        if not windows or sum(map(len, windows[-1])) + len(stretch) > WINDOW_SECONDS * RATE:
            windows.append([])
        windows[-1].append(stretch)
    return windows


def _cut_out(blocks: Iterator[Samples], stretches: Iterable[range]) -> Iterator[Samples]:
    """The samples of each of the ascending stretches, from blocks of one second."""
    held: dict[int, Samples] = {}
    read = 0
    for stretch in stretches:
        first, last = stretch.start // RATE, (stretch.stop - 1) // RATE
        held = {number: block for number, block in held.items() if number >= first}
        while read <= last:
            block = next(blocks, np.zeros(RATE, np.float32))
            if read >= first:
                held[read] = block
            read += 1
        yield np.concatenate(list(held.values()))[stretch.start - first * RATE :][: len(stretch)]


def _likeliest(chances: dict[str, float], spoken: Counter[str]) -> str:
    """A few unclear words do not change the language, but a clear passage in another does."""
    best = max(chances, key=chances.__getitem__)
    return best if chances[best] > _SURE_OF_LANGUAGE or not spoken else spoken.most_common(1)[0][0]


def _on_the_clock(words: Iterable[Segment], window: Sequence[range]) -> Iterator[Segment]:
    """Each word belongs to the stretch that holds its middle, and stays within it."""
    offsets = [0, *accumulate(map(len, window[:-1]))]
    for word in words:
        place = bisect_right(offsets, (word.start + word.end) / 2 * RATE) - 1
        stretch = window[place]
        samples = np.array([word.start, word.end]) * RATE - offsets[place] + stretch.start
        start, end = (samples.clip(stretch.start, stretch.stop) / RATE).round(3).tolist()
        yield Segment(start, end, word.text)


def _without_repeats(cues: Sequence[Segment]) -> Iterator[Segment]:
    """A chorus may come back after a pause, but a loop repeats itself at once."""
    repeats = 0
    for before, cue in zip((None, *cues), cues, strict=False):
        is_repeat = before and cue.text == before.text and cue.start - before.end < 1
        repeats = repeats + 1 if is_repeat else 0
        if repeats < _MOST_REPEATS:
            yield cue
