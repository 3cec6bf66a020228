"""How alike sentences are in their wording, and whether a text is a whole sentence."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import pairwise

from torch import Tensor, tensor

VERBS = ("is", "are", "shows")

_PREDICATE = re.compile(rf"\b({'|'.join(VERBS)}) \S")
_OPEN = re.compile(r"(?<!\S)'[^']*$")  # a single quote that starts a word, and is not closed
_PAIR_WEIGHT = 0.5  # of two words in a row, against one word

Gram = str | tuple[str, str]


def is_whole(text: str) -> bool:
    """It has a verb, and does not stop inside a quotation."""
    return bool(_PREDICATE.search(text)) and text.count('"') % 2 == 0 and not _OPEN.search(text)


class Wording:
    """As in CIDEr, a word counts for more the rarer it is in `corpus`."""

    def __init__(self, corpus: Sequence[str]) -> None:
        self._size = len(corpus)
        self._counts = Counter(gram for text in corpus for gram in _grams(text))

    def agreement(self, texts: Sequence[str], chances: Mapping[str, float]) -> Tensor:
        """Each text's expected cosine with a sentence that is drawn by `chances`."""
        mean: dict[Gram, float] = {}
        for other, chance in chances.items():
            for gram, weight in self._vector(other).items():
                mean[gram] = mean.get(gram, 0.0) + chance * weight
        vectors = map(self._vector, texts)
        return tensor([math.fsum(w * mean.get(g, 0.0) for g, w in v.items()) for v in vectors])

    def _vector(self, text: str) -> dict[Gram, float]:
        weights = {
            gram: math.log(self._size / self._counts.get(gram, 1))
            * (1 if isinstance(gram, str) else _PAIR_WEIGHT)
            for gram in _grams(text)
        }
        length = math.hypot(*weights.values()) or 1
        return {gram: weight / length for gram, weight in weights.items()}


def _grams(text: str) -> list[Gram]:
    words = re.findall(r"[\w'-]+", text.lower())
    return [*dict.fromkeys([*words, *pairwise(words)])]
