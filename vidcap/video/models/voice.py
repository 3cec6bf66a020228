"""Where somebody speaks, by the Silero voice activity detector, whose weights come with it."""

import warnings
from array import array
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from vidcap.video.read.sound import RATE, Samples

BLOCK = 512  # the samples that the detector judges at a time

_SURELY, _PERHAPS = (0.5, 0.35), (0.2, 0.1)  # the probabilities at which a voice starts and ends
_LAG_BLOCKS = 2
_LONGEST_SECONDS = 10  # short enough to be in one language
_SHORTEST_MILLISECONDS = 100
_PAUSE_MILLISECONDS = 400  # a shorter one is within a phrase
_MARGIN_MILLISECONDS = 200  # for the soft sounds with which words start and end
_MIX_BONUS = 0.1  # the mix holds every speaker, so a single channel must be clearly better


class Voiced(NamedTuple):
    """A stretch of speech, in samples, and the row of the sound in which it is clearest."""

    start: int
    stop: int
    row: int = 0

    @property
    def seconds(self) -> float:
        return (self.stop - self.start) / RATE


class VoiceDetector:
    def __init__(self) -> None:
        threads = torch.get_num_threads()
        import silero_vad

        torch.set_num_threads(threads)  # the import has set it to 1 for the whole process
        with warnings.catch_warnings(action="ignore"):  # that TorchScript is deprecated
            self._model = silero_vad.load_silero_vad()
        self._to_stretches = silero_vad.get_speech_timestamps_from_probs

    @torch.no_grad()
    def find(self, blocks: Iterable[Samples]) -> list[Voiced]:
        """The stretches in which any row has a voice. Each block is (rows, BLOCK)."""
        self._model.reset_states()
        judged, rows = array("f"), 1
        for block in blocks:
            judged.extend(self._model(torch.from_numpy(block), RATE)[:, 0].tolist())
            rows = len(block)
        chances = np.array(judged, np.float32).reshape(-1, rows)
        anywhere = chances.max(1)
        bonus = _MIX_BONUS * (np.arange(rows) == 0)
        return [
            Voiced(a * BLOCK, b * BLOCK, int((chances[a:b].mean(0) + bonus).argmax()))
            for start, stop in self._phrases(anywhere)
            for a, b in _divided(start, stop, anywhere)
        ]

    def _phrases(self, chances: NDArray[np.float32]) -> Iterator[tuple[int, int]]:
        """Each sure voice with the less sure sound that it runs into, in blocks.

        The detector grows unsure of a voice that chants or counts, and would lose words of it.
        """
        sure = self._above(chances, *_SURELY, margin_milliseconds=0)
        for start, stop in self._above(chances, *_PERHAPS, _MARGIN_MILLISECONDS):
            if within := sure[bisect_left(sure, (start,)) : bisect_left(sure, (stop,))]:
                cuts = [_faintest(chances, a, b) for (_, a), (b, _) in pairwise(within)]
                yield from pairwise([start, *cuts, stop])

    def _above(
        self, chances: NDArray[np.float32], on: float, off: float, margin_milliseconds: int
    ) -> list[tuple[int, int]]:
        found = self._to_stretches(
            chances,
            RATE,
            threshold=on,
            neg_threshold=off,
            min_speech_duration_ms=_SHORTEST_MILLISECONDS,
            min_silence_duration_ms=_PAUSE_MILLISECONDS,
            speech_pad_ms=margin_milliseconds,
        )
        return [(stretch["start"] // BLOCK, stretch["end"] // BLOCK) for stretch in found]


def _divided(start: int, stop: int, chances: NDArray[np.float32]) -> Iterator[tuple[int, int]]:
    """A long phrase is cut where the voice is faintest, which is between words."""
    longest = _LONGEST_SECONDS * RATE // BLOCK
    while stop - start > longest:
        cut = _faintest(chances, start + longest // 5, min(start + longest, stop - longest // 5))
        yield start, cut
        start = cut
    yield start, stop


def _faintest(chances: NDArray[np.float32], start: int, stop: int) -> int:
    """The detector lags, so its lowest point is just as the next word starts."""
    return max(start, start + int(chances[start:stop].argmin()) - _LAG_BLOCKS)
