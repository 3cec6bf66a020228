"""The words to expect of a clip, by which a captioner chooses among its own samples.

A few hundred clips teach a model how captions go, but not what most things look like. A regression
and the encoder's text tower know more of that. Neither keeps a caption, or the words of any clip.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from scipy.special import expit

from vidcap.corpus.vocabulary import SPECIALS, Vocabulary
from vidcap.methods.common.consensus import Sample, agreement, rarity
from vidcap.methods.common.features import InputSpec
from vidcap.methods.common.method import Inputs
from vidcap.methods.common.neighbours import clip_vector, group_numbers, unit
from vidcap.methods.common.ranker import Ranker
from vidcap.methods.common.usage import RegressedUsage, usage_of
from vidcap.methods.common.word_vectors import MOST_WORDS, has_text_tower, whitened, word_vectors

_FILE = "guide.safetensors"
# The weight of a sample's log-probability. Without it, a senseless string of the right words wins.
_FLUENCY = 0.08
TEMPERATURE = 0.6  # of sampling; among so many samples, a higher one adds mostly broken ones


@dataclass(frozen=True)
class Guide:
    ranker: Ranker  # of the vocabulary's commonest words, in its order

    @classmethod
    def fit(
        cls, inputs: Inputs, captions: Mapping[str, Sequence[list[str]]], vocabulary: Vocabulary
    ) -> Self:
        clips, words = inputs.split("train"), vocabulary.words[len(SPECIALS) :][:MOST_WORDS]
        vectors = np.stack([clip_vector(inputs.read(clip)) for clip in clips])
        usage = usage_of([captions[clip.id] for clip in clips], words)
        features, text = InputSpec.from_json(inputs.input_spec).settings, None
        if features and inputs.folder and has_text_tower(features):
            text = whitened(word_vectors(words, features, inputs.folder))
        return cls(Ranker.fit(vectors, usage, text, group_numbers(clips)))

    def expected(self, vector: np.ndarray) -> np.ndarray:
        """For each of those words, the share of the clip's captions that would use it."""
        return expit(self.ranker.scores(vector)[:, 0])

    def choose(self, samples: Sequence[Sample], vector: np.ndarray, weight: float) -> list[int]:
        """The sample that best agrees with the others, has the expected words, and is likely."""
        captions = [sample.words for sample in samples]
        wanted = unit(np.array([p * rarity(rank) for rank, p in enumerate(self.expected(vector))]))

        def cosine(caption: list[int]) -> float:
            ranks = {word - len(SPECIALS) for word in caption}
            shared = sum(rarity(rank) * wanted[rank] for rank in ranks if rank < len(wanted))
            return shared / math.hypot(*map(rarity, ranks))

        scores = np.array(agreement(captions)) / len(captions)
        scores += [weight * cosine(words) + _FLUENCY * log_p for words, log_p in samples]
        return captions[scores.argmax()]

    def save(self, folder: Path) -> None:
        self.ranker.save(folder / _FILE)

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(Ranker.load(folder / _FILE, RegressedUsage))
