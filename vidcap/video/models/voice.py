"""Where somebody speaks, by the Silero voice activity detector, whose weights come with it."""

import warnings
from array import array
from collections.abc import Iterable

import torch

from vidcap.video.read.sound import RATE, Samples

BLOCK = 512  # the samples that the detector judges at a time

_PAUSE_MILLISECONDS = 400  # a shorter one is within a phrase
_MARGIN_MILLISECONDS = 200  # for the soft sounds with which words start and end


class VoiceDetector:
    def __init__(self) -> None:
        threads = torch.get_num_threads()
        import silero_vad

        torch.set_num_threads(threads)  # the import has set it to 1 for the whole process
        with warnings.catch_warnings(action="ignore"):  # that TorchScript is deprecated
            self._model = silero_vad.load_silero_vad()
        self._to_stretches = silero_vad.get_speech_timestamps_from_probs

    @torch.no_grad()
    def find(self, blocks: Iterable[Samples], longest_seconds: float) -> list[range]:
        """The samples of each stretch of speech. A longer one is split where it pauses."""
        self._model.reset_states()
        chances = array("f", (self._model(torch.from_numpy(b), RATE).item() for b in blocks))
        stretches = self._to_stretches(
            chances,
            RATE,
            max_speech_duration_s=longest_seconds,
            min_silence_duration_ms=_PAUSE_MILLISECONDS,
            speech_pad_ms=_MARGIN_MILLISECONDS,
        )
        return [range(stretch["start"], stretch["end"]) for stretch in stretches]
