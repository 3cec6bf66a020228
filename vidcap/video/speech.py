"""What is said in a video, and when.

Whisper invents words over music and noise, so it hears only what a voice detector lets through.
Given two languages at once it drops or rewrites one, so each voiced stretch's language is found
first, and only those that agree share one of its 30-second windows. A stretch that gets no
words there is heard again alone. The sound is read anew for each step, and never held whole.
"""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise, takewhile
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from vidcap.errors import InputError
from vidcap.output.cues import as_cues, joined
from vidcap.results import Segment, Span
from vidcap.runtime.model_names import WHISPER
from vidcap.runtime.terminal import log, progress
from vidcap.video.languages import chinese_script, language_code, likeliest_path
from vidcap.video.models.voice import BLOCK, Voiced, VoiceDetector
from vidcap.video.models.whisper import TEMPERATURES, WINDOW_SECONDS, Whisper
from vidcap.video.options import Options
from vidcap.video.read.sound import RATE, Samples, SoundTrack
from vidcap.video.tracks import choose_tracks, listed, wanted_track

_GAP_SECONDS = 2.5  # of voice in which no word ends: Whisper has skipped something
_WORD_SECONDS = 0.5
_NEW_LANGUAGE = 0.05  # the prior of a language that is heard nowhere else in the video
_NOTABLE_SECONDS = 2  # a shorter voice without words is mostly a cough or a laugh
_EXCERPT_CHARACTERS = 800


@dataclass(frozen=True)
class Transcript:
    cues: tuple[Segment, ...]
    language: str | None  # the one most spoken, or None where nobody speaks
    untranscribed: tuple[Span, ...] = ()  # where a voice got no words

    def excerpt(self, span: Span | None) -> str:
        """What is said during the span, or as much of it as a prompt has room for."""
        start, end = span or (0, np.inf)
        cues = [cue for cue in self.cues if cue.start < end and cue.end > start]
        totals = accumulate(len(cue.text) for cue in cues)
        return joined(cues[: bisect_right(list(totals), _EXCERPT_CHARACTERS)])


class Transcriber:
    """Loads the voice detector for the first sound track, and Whisper for the first voice."""

    def __init__(self, options: Options, device: torch.device) -> None:
        self._options, self._device = options, device
        self._language = options.language and language_code(options.language)
        wanted_track(options)  # a wrong one is refused before any video is read

    @cached_property
    def whisper(self) -> Whisper:
        options = self._options
        name = str(options.speech_model or WHISPER)
        log.info("Transcribing with %s on %s.", name, self._device)
        prompt = options.speech_prompt or ""
        return Whisper(name, self._device, prompt=prompt, translate=options.translate)

    @cached_property
    def _detector(self) -> VoiceDetector:
        return VoiceDetector()

    def transcribe(self, path: Path) -> Transcript:
        if not (found := self._find_voice(path)):
            return Transcript((), None)
        track, stretches = found
        groups, prior = self._by_language(track, stretches)
        windows = {window[-1]: window for group in groups for window in _packed(group)}
        listener = Listener(self.whisper, self._language, prior, self._options.translate)
        words: list[Segment] = []
        waiting: dict[Voiced, Samples] = {}  # for the last stretch of their window
        with progress("Transcribing", len(windows), "half minutes") as advance:
            for stretch, samples in zip(stretches, _cut_out(track, stretches), strict=True):
                waiting[stretch] = samples
                if stretch in windows:
                    words += listener.words({own: waiting.pop(own) for own in windows[stretch]})
                    advance(1)
        cues = as_cues(sorted(words, key=lambda word: word.end))
        if any(cue.language == "zh" for cue in cues):
            spell = chinese_script(self._options.language)
            cues = [replace(c, text=spell(c.text)) if c.language == "zh" else c for c in cues]
        language = listener.spoken.most_common(1)[0][0] if cues else None
        return Transcript(tuple(cues), language, _reported(path, listener.missed))

    def _find_voice(self, path: Path) -> tuple[SoundTrack, list[Voiced]] | None:
        """The first of the tracks that has one. Cameras give each microphone its own."""
        chosen = choose_tracks(path, self._options)
        broken = None
        for track in chosen:
            try:
                stretches = self._detector.find(track.blocks(BLOCK))
            except InputError as error:
                broken = broken or error
                continue
            if track.is_damaged:
                log.warning("%s: its sound is damaged in places; using what can be decoded.", path)
            if stretches:
                if broken:
                    log.warning("%s: %s Using track %s.", path, broken.cause, track.number)
                if len(chosen) > 1:
                    hint = "%s has sound tracks %s. Transcribing %d; --audio-track chooses another."
                    log.info(hint, path, listed(chosen), track.number)
                return track, stretches
        if broken:
            raise broken
        return None

    def _by_language(
        self, track: SoundTrack, stretches: list[Voiced]
    ) -> tuple[list[list[Voiced]], NDArray[np.float32] | float]:
        """The stretches of each language, and each language's prior."""
        if self._language or len(stretches) == 1 or len(self.whisper.languages) == 1:
            return [stretches], 1.0
        glances = []
        with progress("Detecting languages", len(stretches), "phrases") as advance:
            for samples in _cut_out(track, stretches):
                glances.append(self.whisper.glance(samples))
                advance(1)
        seconds = [stretch.seconds for stretch in stretches]
        groups: dict[int, list[Voiced]] = {}
        for place, language in enumerate(likeliest_path(np.stack(glances), seconds)):
            groups.setdefault(language, []).append(stretches[place])
        return list(groups.values()), np.average(glances, 0, seconds) + _NEW_LANGUAGE


class Listener:
    """Gets the words of one video's windows, and keeps count of what it heard and missed."""

    def __init__(
        self,
        whisper: Whisper,
        language: str | None,
        prior: NDArray[np.float32] | float,
        translates: bool,
    ) -> None:
        self._whisper, self._language, self._prior = whisper, language, prior
        self._translates = translates
        self.spoken: Counter[str] = Counter()  # samples of each language
        self.missed: list[Voiced] = []

    def words(self, window: dict[Voiced, Samples]) -> Iterator[Segment]:
        found = self._decode(window)
        for stretch, samples in window.items():
            words = found[stretch]
            # A translation has its own order of words, so a short stretch may rightly have none.
            if self._translates and stretch.seconds < _GAP_SECONDS and any(found.values()):
                yield from words
                continue
            if len(window) > 1 and (gaps := _gaps(stretch, words)):
                again = self._decode({stretch: samples})[stretch]
                if _seconds(_gaps(stretch, again)) < _seconds(gaps):
                    words = again
            for gap in _gaps(stretch, words):
                part = samples[gap.start - stretch.start : gap.stop - stretch.start]
                more = self._decode({gap: part})[gap] if words else []
                self.missed += _gaps(gap, more)
                words = sorted(words + more, key=lambda word: word.end)
            yield from words

    def _decode(self, window: dict[Voiced, Samples]) -> dict[Voiced, list[Segment]]:
        whisper, samples = self._whisper, np.concatenate(list(window.values()))
        heard = whisper.hear(samples)
        language = self._language or whisper.languages[(heard.chances * self._prior).argmax()]
        # A window that fails is taken apart, which helps more than a higher temperature.
        words = whisper.words(heard, language, TEMPERATURES[: 1 if len(window) > 1 else None])
        self.spoken[language] += len(samples) if words else 0
        return _on_the_clock(words, list(window))


def _seconds(stretches: Iterable[Voiced]) -> float:
    return sum(stretch.seconds for stretch in stretches)


def _packed(stretches: Sequence[Voiced]) -> Iterator[Sequence[Voiced]]:
    """Windows that end at the longest pause of their second half, and so mostly at a full stop."""
    while stretches:
        running = accumulate(stretch.seconds for stretch in stretches)
        totals = list(takewhile(lambda total: total <= WINDOW_SECONDS, running))
        if (count := len(totals)) < len(stretches):
            pauses = [b.start - a.stop for a, b in pairwise(stretches[: count + 1])]
            fewest = min(bisect_right(totals, WINDOW_SECONDS * 2 / 3), count - 1)
            count = 1 + max(range(fewest, count), key=lambda place: (pauses[place], place))
        yield stretches[:count]
        stretches = stretches[count:]


def _cut_out(track: SoundTrack, stretches: Iterable[Voiced]) -> Iterator[Samples]:
    """The samples of each of the ascending stretches."""
    blocks = track.blocks(RATE)
    held: dict[int, Samples] = {}
    read = 0
    for start, stop, row in stretches:
        first, last = start // RATE, (stop - 1) // RATE
        held = {number: block for number, block in held.items() if number >= first}
        while read <= last:
            block = next(blocks, np.zeros((row + 1, RATE), np.float32))
            if read >= first:
                held[read] = block
            read += 1
        yield np.hstack([block[row] for block in held.values()])[start % RATE :][: stop - start]


def _on_the_clock(words: Iterable[Segment], window: list[Voiced]) -> dict[Voiced, list[Segment]]:
    """Each word goes to the stretch in which it ends, since its start takes in any pause."""
    found: dict[Voiced, list[Segment]] = {stretch: [] for stretch in window}
    offsets = [0, *accumulate(stretch.seconds for stretch in window[:-1])]
    for word in words:
        place = bisect_right(offsets, max((word.start + word.end) / 2, word.end - 0.15)) - 1
        stretch = window[place]
        seconds = (np.array([word.start, word.end]) - offsets[place]).clip(0, stretch.seconds)
        start, end = (seconds + stretch.start / RATE).round(3).tolist()
        found[stretch].append(replace(word, start=start, end=end))
    return found


def _gaps(stretch: Voiced, words: Sequence[Segment]) -> list[Voiced]:
    """The parts of a stretch that have no words. Whisper times one word across what it skips."""
    if not words:
        return [stretch]
    gaps, start = [], stretch.start
    for word in words:
        stop = round((word.end - _WORD_SECONDS) * RATE)
        digits = sum(map(str.isdigit, word.text))  # each is a word when it is said
        if (stop - start) / RATE > _GAP_SECONDS + digits * _WORD_SECONDS:
            gaps.append(Voiced(start, stop, stretch.row))
        start = max(round(word.end * RATE), start)
    rest = stretch._replace(start=start)
    return [*gaps, rest] if rest.seconds > _GAP_SECONDS else gaps


def _reported(path: Path, missed: Iterable[Voiced]) -> tuple[Span, ...]:
    spans: list[Span] = []
    for stretch in sorted(missed):
        start, end = round(stretch.start / RATE, 3), round(stretch.stop / RATE, 3)
        spans.append((spans.pop()[0] if spans and spans[-1][1] >= start else start, end))
    if notable := [f"{a:.0f}-{b:.0f} s" for a, b in spans if b - a >= _NOTABLE_SECONDS]:
        log.warning(
            "%s: the voice at %s is too unclear to transcribe. "
            "A larger --speech-model or --language may help.",
            path,
            ", ".join(notable[:5]) + (" and later" if notable[5:] else ""),
        )
    return tuple(spans)
