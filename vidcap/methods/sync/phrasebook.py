"""What the training captions say, as the frame tagger needs it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import torch
from torch import Tensor

from vidcap.corpus.vocabulary import UNK, Vocabulary
from vidcap.motion.phrases import action_of, lead_length, split_phrases

_MOST_ACTIONS = 200
_LEAST_CLIPS = 3
_CLOSED_SHARE = 0.98


@dataclass(frozen=True)
class Phrasebook:
    """`actions` holds each common action's usual wording, such as ["waves", "both", "hands"].

    `is_closed` says that they cover nearly all that the captions say, as a list of labels would
    and free text does not.
    """

    stems: list[str]
    subject: list[str]
    actions: list[list[str]]
    is_closed: bool

    @classmethod
    def build(cls, clips: Iterable[Sequence[Sequence[str]]], vocabulary: Vocabulary) -> Self:
        """An action is kept only if several clips have it."""
        subjects: Counter[tuple[str, ...]] = Counter()
        wordings: dict[tuple[str, ...], Counter[tuple[str, ...]]] = defaultdict(Counter)
        users: Counter[tuple[str, ...]] = Counter()
        for captions in clips:
            phrases = [phrase for caption in captions for phrase in split_phrases(caption)]
            subjects.update(tuple(caption[: lead_length(caption)]) for caption in captions)
            users.update({*map(action_of, phrases)})
            for phrase in phrases:
                wordings[action_of(phrase)][tuple(phrase[lead_length(phrase) :])] += 1
        ranked = sorted(wordings, key=lambda action: -wordings[action].total())
        common = [wordings[a] for a in ranked[:_MOST_ACTIONS] if users[a] >= _LEAST_CLIPS]
        covered, total = (sum(map(Counter.total, group)) for group in (common, wordings.values()))
        return cls(
            stems=sorted(set(action_of(vocabulary.words[UNK + 1 :]))) or [""],
            subject=list(subjects.most_common(1)[0][0]),
            actions=[list(uses.most_common(1)[0][0]) for uses in common],
            is_closed=covered >= _CLOSED_SHARE * total,
        )

    @cached_property
    def _columns(self) -> dict[str, int]:
        return {stem: column for column, stem in enumerate(self.stems)}

    def encode(self, phrases: Sequence[Sequence[str]]) -> Tensor:
        """(phrases, stems): 1 where a phrase has that action word."""
        table = np.zeros((len(phrases), len(self.stems)), np.float32)
        for row, phrase in zip(table, phrases, strict=True):
            row[[self._columns[stem] for stem in action_of(phrase) if stem in self._columns]] = 1
        return torch.from_numpy(table)
