"""What SigLIP 2 sees in a clip's frames, and how well a text fits that.

All scores are cosines, which in SigLIP's space run from about 0 (unrelated) to 0.2 (a close fit).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from vidcap.results import Span
from vidcap.video.grounding.vocabulary import (
    MODEL,
    SUBJECTS,
    Kind,
    Sentence,
    Vocabulary,
    load_vectors,
)
from vidcap.video.models.encoders import load_encoder
from vidcap.video.models.text_encoder import TextEncoder
from vidcap.video.read.frames import probe
from vidcap.video.read.keyframes import Cover, distinct_frames

_FRAMES, _LONG_FRAMES, _LONG_SECONDS = 4, 8, 45
_KIND_MARGIN = 0.012  # by which another kind must beat footage, and a title card all others
_TITLE_WEIGHT = 0.05
_EVERYDAY_LEAD = 0.008
_SURE, _NEAR_BEST = 0.08, 0.025  # a tag scores at least the first, and is this near the best word
# Words of these groups look alike and rule each other out, so a tag must lead its group.
_RIVALS, _CLEAR_LEAD = ("animals", "sports"), 0.01
_SYNONYMS = 0.95  # the cosine of two words that say the same
_DOINGS = ("actions", "sports")  # still frames show these least well, so they must be nearer
_MOST_TAGS, _ROOM = 5, {"things": 2, "food": 2}  # other groups give one tag each
_SUPPORTED = 0.06  # a word that scores less is held against a caption
_GUESSES, _TEMPERATURE = 40, 0.018
_SCREENS = "screens"  # the group of sentences for pictures that show no things


class Guess(NamedTuple):
    sentence: Sentence
    chance: float  # that of all the vocabulary's sentences, this is the one for the clip
    fit: float


@dataclass(frozen=True)
class Evidence:
    frames: Tensor  # (T, D) unit vectors
    clip: Tensor  # (D,) their mean, in which long scenes weigh more and title cards hardly at all
    ranking: list[int]  # the frames that are no title cards, the most telling first
    kind: Kind
    doubts: Tensor  # for each word, how far it falls short of being seen; 0 if it is
    words: tuple[str, ...]  # those that are sure
    guesses: list[Guess]  # the likeliest first
    subjects: Tensor  # the score of each of `SUBJECTS`

    @property
    def tags(self) -> tuple[str, ...]:
        return (self.kind.tag, *self.words) if self.kind.opening else self.words


class Grounding:
    def __init__(self, device: torch.device) -> None:
        self.frames = load_encoder(MODEL, device)
        self.texts = TextEncoder(MODEL, device)
        self.vocabulary = vocabulary = Vocabulary()
        vectors, self._average = load_vectors()
        parts = vocabulary.words, SUBJECTS, vocabulary.sentences
        sizes = [*map(len, parts), *(len(kind.looks) for kind in vocabulary.kinds)]
        self._words, self._subjects, self._sentences, *self._kinds = vectors.split(sizes)
        self._of_screens = torch.tensor([s.group == _SCREENS for s in vocabulary.sentences])
        self._leads = torch.tensor([_EVERYDAY_LEAD * w.is_everyday for w in vocabulary.words])
        self._rivals = [torch.tensor([w.group == g for w in vocabulary.words]) for g in _RIVALS]

    def read(self, path: Path, span: Span | None) -> Cover:
        start, end = span or (0, probe(path).duration)
        return distinct_frames(path, _LONG_FRAMES if end - start > _LONG_SECONDS else _FRAMES, span)

    def look(self, cover: Cover) -> Evidence:
        pixels = [self.frames.prepare(image) for image in cover.frames.images]
        vectors = torch.from_numpy(self.frames.encode(pixels, 0)[:, 0]).float()
        return self.weigh(functional.normalize(vectors), cover.shares)

    def weigh(self, frames: Tensor, shares: Sequence[float]) -> Evidence:
        kinds = torch.stack([(frames @ looks.T).amax(1) for looks in self._kinds], 1)  # (T, kinds)
        kinds[:, -1] -= _KIND_MARGIN
        is_title = kinds.argmax(1) == len(self._kinds) - 1
        weights = torch.tensor(shares).sqrt() * torch.where(is_title, _TITLE_WEIGHT, 1.0)
        weights /= weights.sum()
        clip = weights @ frames
        kinds[:, 1:-1] -= _KIND_MARGIN
        kind = self.vocabulary.kinds[int((weights @ kinds).argmax())]

        # Some words are near every picture, so part of the average picture is taken away.
        centred = frames - self._average / 2
        by_frame = centred @ self._words.T  # (T, words)
        scores = weights @ by_frame + self._leads
        # A telling frame is like the others, and shows something that has a name.
        telling = frames @ functional.normalize(clip, dim=0) + by_frame.topk(3).values.mean(1)
        ranking = telling.argsort(descending=True).tolist()
        ranking = [frame for frame in ranking if not is_title[frame]] or ranking
        seen = torch.maximum(scores, by_frame[ranking[0]])
        doubts = self._doubts(seen) * kind.shows_things
        guesses = self._guesses(centred, weights, kind)
        # A logo may pass for footage, and then its circle for a tire or a plate.
        words = () if guesses[0].sentence.group == _SCREENS else self._sure_words(scores)
        subjects = self._subjects @ (weights @ centred) + torch.tensor([*SUBJECTS.values()])
        return Evidence(frames, clip, ranking, kind, doubts, words, guesses, subjects)

    def _guesses(self, centred: Tensor, weights: Tensor, kind: Kind) -> list[Guess]:
        """Each frame votes on its own, since a mean of unlike scenes looks like none of them."""
        fits = centred @ self._sentences.T  # (T, sentences)
        allowed = fits if kind.shows_things else fits.where(self._of_screens, -torch.inf)
        chances, mean_fits = weights @ (allowed / _TEMPERATURE).softmax(1), weights @ fits
        return [
            Guess(self.vocabulary.sentences[index], float(chances[index]), float(mean_fits[index]))
            for index in chances.topk(_GUESSES).indices.tolist()
            if chances[index]
        ]

    def _doubts(self, scores: Tensor) -> Tensor:
        doubts = (_SUPPORTED - scores).clamp_min(0)
        for rivals in self._rivals:
            behind = (scores[rivals].max() - _NEAR_BEST - scores) * rivals
            doubts = torch.maximum(doubts, behind)
        return doubts

    def _sure_words(self, scores: Tensor) -> tuple[str, ...]:
        """The best words, without synonyms, and without a second guess at the same thing."""
        words, best, scores = self.vocabulary.words, float(scores.max()), scores.clone()
        (animal,) = self.vocabulary.claims("animal")
        scores[animal] = 0
        scores[[word.tag in self.vocabulary.unhinted for word in words]] = 0
        for rivals in self._rivals:
            first, second = scores[rivals].topk(2).values
            if first - second < _CLEAR_LEAD:
                scores[rivals] = 0
                if rivals[animal]:  # it is sure to be one, though not which
                    scores[animal] = first
        chosen: list[int] = []
        for index in scores.argsort(descending=True)[: int((scores >= _SURE).sum())].tolist():
            group = words[index].group
            near = _NEAR_BEST / 2 if group in _DOINGS else _NEAR_BEST
            like = _DOINGS if group in _DOINGS else (group,)
            has_room = sum(words[other].group in like for other in chosen) < _ROOM.get(group, 1)
            if scores[index] >= best - near and has_room and not self._repeats(index, chosen):
                chosen.append(index)
        return tuple(words[index].tag for index in chosen[:_MOST_TAGS])

    def _repeats(self, word: int, others: Sequence[int]) -> bool:
        words = self.vocabulary.words
        return any(
            self._words[word] @ self._words[other] > _SYNONYMS
            or words[word].tag.split()[-1] == words[other].tag.split()[-1]
            for other in others
        )

    def doubt(self, evidence: Evidence, text: str) -> float:
        """How far the words of a text fall short of being seen, in all. It needs no model."""
        return float(evidence.doubts[self.vocabulary.claims(text)].sum())

    def fits(self, evidence: Evidence, texts: Sequence[str]) -> Tensor:
        """(texts, 1 + T): each text's score against the whole clip, and then against each frame."""
        vectors = self.texts.embed([text.rstrip(".") for text in texts])
        return vectors @ torch.cat([evidence.clip[None], evidence.frames]).T

    def centred_fits(self, evidence: Evidence, texts: Sequence[str]) -> list[float]:
        """Each text's score against the clip, on the scale of the guesses' fits."""
        return (self.texts.embed(texts) @ (evidence.clip - self._average / 2)).tolist()
