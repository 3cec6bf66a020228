"""Training examples: a take and one of its captions, or two of them joined end to end."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from vidcap.corpus.dataset import Clip
from vidcap.methods.common.method import Inputs
from vidcap.methods.sync.mirror import mirrored_text
from vidcap.methods.sync.settings import SyncSettings
from vidcap.metrics.tokenizer import tokenize
from vidcap.motion import body
from vidcap.motion.joining import join
from vidcap.motion.phrases import lead_length, split_phrases

JOINER = "then"
# A joined take is cut to a random length, or its verb would tell how long it lasts.
SHORTEST_PIECE, LONGEST_PIECE = 15, 80  # frames

_TEMPO, _VARIATION = 1.25, 0.5  # mild, since the captions speak of pace and stride
_PARTNERS_TRIED = 8


class SyncExample(NamedTuple):
    joints: np.ndarray
    tokens: list[str]
    # If joined, (tokens + 1, 3): a frame for each word and for <eos>, and its take's start and end.
    aims: np.ndarray | None = None


@dataclass
class ExampleMaker:
    settings: SyncSettings
    inputs: Inputs
    max_frames: int

    def __post_init__(self) -> None:
        self._partners = self.inputs.split("train") if self.settings.join else []

    def draw(self, clip: Clip, random: np.random.Generator) -> SyncExample:
        joints, tokens = self.inputs.read(clip), self._caption(clip, random)
        is_chosen = self.settings.join and random.random() < self.settings.join
        if is_chosen and (joined := self._joined(joints, tokens, random)):
            return joined
        return SyncExample(*self._mirrored(self._augmented(joints, random), tokens, random))

    def _joined(
        self, joints: np.ndarray, tokens: list[str], random: np.random.Generator
    ) -> SyncExample | None:
        """The take and then another, if one fits. Each must be of a single action."""
        if len(split_phrases(tokens)) > 1:
            return None
        first, tokens = self._mirrored(_middle(joints, random), tokens, random)
        for index in random.integers(len(self._partners), size=_PARTNERS_TRIED):
            partner = self._partners[index]
            caption = self._caption(partner, random)
            if len(split_phrases(caption)) > 1:
                continue
            second = _middle(self.inputs.read(partner), random)
            second, caption = self._mirrored(second, caption, random)
            words = [*tokens, JOINER, *caption[lead_length(caption) :]]
            length = len(first) + len(second)
            if len(words) <= self.settings.max_words and length <= self.max_frames:
                # Varied as a whole, since a change of rig would give the seam away.
                whole = self._augmented(body.placed(join([first, second])), random)
                seam = len(whole) * len(first) / length
                return SyncExample(whole, words, _aims(len(tokens), len(words), seam, len(whole)))
        return None

    def _caption(self, clip: Clip, random: np.random.Generator) -> list[str]:
        """One of the clip's captions: of those that need no cutting short, if there are any."""
        captions = [tokenize(caption) for caption in clip.captions]
        fitting = [tokens for tokens in captions if len(tokens) <= self.settings.max_words]
        return (fitting or captions)[random.integers(len(fitting or captions))]

    def _augmented(self, joints: np.ndarray, random: np.random.Generator) -> np.ndarray:
        if not self.settings.augment:
            return joints
        tempo = _TEMPO ** random.uniform(-1, 1)
        varied = body.varied(body.resample(joints, tempo, 1), random, _VARIATION)
        return varied if len(varied) <= self.max_frames else joints

    def _mirrored(
        self, joints: np.ndarray, tokens: list[str], random: np.random.Generator
    ) -> tuple[np.ndarray, list[str]]:
        if self.settings.mirror and random.random() < 0.5:
            return body.mirrored(joints), mirrored_text(" ".join(tokens)).split()
        return joints, tokens


def _middle(joints: np.ndarray, random: np.random.Generator) -> np.ndarray:
    length = int(random.integers(SHORTEST_PIECE, LONGEST_PIECE))
    return joints[max(len(joints) - length, 0) // 2 :][:length]


def _aims(joiner: int, words: int, seam: float, length: int) -> np.ndarray:
    """Each take's words are spread over it. The joiner ends the first, as <eos> ends the second."""
    steps = np.arange(words + 1)
    frames = np.interp(steps, [0, joiner, words], [0, seam, length])
    takes = np.where(steps[:, None] <= joiner, [0, seam], [seam, length])
    return np.column_stack([frames, takes])
