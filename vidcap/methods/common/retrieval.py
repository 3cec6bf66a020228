"""Choosing the caption with the highest expected CIDEr (minimum Bayes risk decoding).

A new clip's references are unknown, so these stand in for them: the captions of the training clips
that look like it, the training captions that the text tower matches to it, and a model's samples.
"""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from vidcap.methods.common.features import InputSpec, at_most
from vidcap.methods.common.matching import CaptionMatcher
from vidcap.methods.common.method import Inputs
from vidcap.methods.common.neighbours import COUNT, TEMPERATURE, Neighbours, clip_vector
from vidcap.methods.common.tensor_file import read_tensors, write_tensors
from vidcap.methods.common.word_vectors import has_text_tower, word_vectors
from vidcap.metrics.expected_cider import ExpectedCider
from vidcap.metrics.ngrams import Sentence
from vidcap.metrics.tokenizer import tokenize

_FILE, _FORMAT = "neighbours.safetensors", "vidcap-neighbours"
_MOST_CAPTIONS = 40  # of a clip
_MOST_MATCHES = 1500


def is_stored(folder: Path) -> bool:
    return (folder / _FILE).exists()


class Retrieval:
    """The training clips' vectors and captions."""

    def __init__(
        self,
        neighbours: Neighbours,
        captions: list[list[list[str]]],
        matcher: CaptionMatcher | None = None,
    ) -> None:
        self.neighbours = neighbours
        self.captions = captions
        self.matcher = matcher
        self._sentences = [caption for own in captions for caption in own]
        self._sizes = np.array([len(own) for own in captions])

    @classmethod
    def of(cls, inputs: Inputs, match: bool = False) -> Self:
        """With `match`, the encoder's text tower is used too, if it has one."""
        clips = inputs.split("train")
        neighbours = Neighbours.of(np.stack([clip_vector(inputs.read(clip)) for clip in clips]))
        captions = [[*map(tokenize, at_most(_MOST_CAPTIONS, clip.captions))] for clip in clips]
        features, folder = InputSpec.from_json(inputs.input_spec).settings, inputs.folder
        if not (match and features and folder and has_text_tower(features)):
            return cls(neighbours, captions)
        embed = partial(word_vectors, features=features, folder=folder)
        return cls(neighbours, captions, CaptionMatcher.fit(captions, neighbours.vectors, embed))

    def save(self, folder: Path) -> None:
        arrays = vars(self.neighbours) | (self.matcher.arrays if self.matcher else {})
        write_tensors(folder / _FILE, _FORMAT, arrays, self.captions)

    @classmethod
    def load(cls, folder: Path) -> Self:
        arrays, captions = read_tensors(folder / _FILE, _FORMAT)
        neighbours = Neighbours(arrays.pop("vectors"), arrays.pop("mean"))
        return cls(neighbours, captions, CaptionMatcher(captions, arrays) if arrays else None)

    def likely_captions(
        self,
        features: NDArray[np.float16],
        text_match: float,
        count: int = COUNT,
        temperature: float = TEMPERATURE,
    ) -> tuple[list[list[str]], NDArray[np.float64]]:
        """Training captions for a clip, the heaviest first, and their weights, which sum to 1.

        The text tower's matches weigh `text_match`, and the nearest clips' captions the rest.
        """
        vector, by_clip = clip_vector(features), np.zeros(len(self.captions))
        rows, nearness = self.neighbours.nearest(vector, count, temperature)
        by_clip[rows] = nearness / self._sizes[rows]
        weights = by_clip.repeat(self._sizes)
        if self.matcher:
            logits = self.matcher.logits(self.neighbours.centred(vector))
            best = np.argsort(-logits, kind="stable")[:_MOST_MATCHES]
            weights *= 1 - text_match
            weights[best] += text_match * softmax(logits[best])
        used = np.flatnonzero(weights)
        used = used[np.argsort(-weights[used], kind="stable")]
        return [self._sentences[index] for index in used], weights[used]

    def rerank(
        self,
        features: NDArray[np.float16],
        samples: Sequence[Sentence],
        share: float,
        text_match: float,
        can_say: Callable[[Sentence], bool],
    ) -> Sentence:
        """The best of a model's samples and the likely training captions.

        The text tower's matches weigh `text_match`, and the nearest clips have `share` of the rest.
        With no `share`, the samples are alone.
        """
        captions: list[list[str]] = []
        weights = np.zeros(0)
        if share:
            text = text_match if self.matcher else 0.0
            share += text * (1 - share)  # now that of both kinds of training caption
            captions, weights = self.likely_captions(features, text / share)
        own = np.full(len(samples), (1 - share) / len(samples))
        sentences = [*samples, *captions]
        ranked = self.cider.ranked(sentences, np.concatenate([own, share * weights]))
        return next(sentences[i] for i in ranked if i < len(samples) or can_say(sentences[i]))

    def describe(self, clips: str) -> str:
        """Which captions vote, in words."""
        return f"the captions of {clips}" + (
            " and the text tower's matches" if self.matcher else ""
        )

    @cached_property
    def cider(self) -> ExpectedCider:
        return ExpectedCider(self.captions)
