"""How well each training caption fits a clip, as the encoder's text tower sees it.

The tower would take a tenth of a second for each caption. So it embeds only the common words, and
a caption's vector is the sum of its words', weighted by TF-IDF.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import chain
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import logsumexp

from vidcap.methods.common.features import spread
from vidcap.methods.common.word_vectors import MOST_WORDS, whitened
from vidcap.metrics.ngrams import Sentence

_SHARPNESS = 1.5  # the deviation of the logits over the training clips and captions
_CLIPS_TO_FIT, _CAPTIONS_AT_A_TIME = 1024, 8192

Captions = Sequence[Sequence[Sentence]]  # each training clip's


class CaptionMatcher:
    def __init__(self, captions: Captions, arrays: dict[str, np.ndarray]) -> None:
        """`arrays` is as `fit` makes it: `words` (words, D); `scales` and `offsets` (captions,)."""
        self._captions = captions
        self.arrays = arrays

    @classmethod
    def fit(
        cls, captions: Captions, clips: np.ndarray, embed: Callable[[list[str]], np.ndarray]
    ) -> Self:
        """`clips` (clips, D) is centred and of unit length."""
        words, tf_idf = _tf_idf(captions)
        vectors = whitened(embed(words)).astype(np.float16)
        table = vectors.astype(np.float32)
        mean = tf_idf.mean(0) @ table
        starts = range(0, tf_idf.shape[0], _CAPTIONS_AT_A_TIME)
        parts = [slice(start, start + _CAPTIONS_AT_A_TIME) for start in starts]
        norms = np.concatenate([np.linalg.norm(tf_idf[p] @ table - mean, axis=1) for p in parts])
        scales = 1 / norms.clip(min=1e-6)

        rows = np.array(spread(min(len(clips), _CLIPS_TO_FIT), len(clips)))
        matches, usual = table @ clips[rows].T, clips[rows] @ mean

        def logits(part: slice) -> np.ndarray:
            return scales[part, None] * (tf_idf[part] @ matches - usual)

        variance = sum(np.square(logits(part)).mean(1).sum() for part in parts) / len(scales)
        scales *= _SHARPNESS / max(np.sqrt(variance), 1e-6)
        # Some captions fit many clips, and would win everywhere. So each has its logits
        # normalised over the training clips, less its own (an inverted softmax).
        owners = np.repeat(np.arange(len(captions)), [len(own) for own in captions])
        others = [(owners[part, None] != rows) | (len(rows) == 1) for part in parts]
        offsets = [logsumexp(logits(p), 1, b) for p, b in zip(parts, others, strict=True)]
        arrays = {"words": vectors, "scales": scales, "offsets": np.concatenate(offsets)}
        return cls(captions, arrays)

    def logits(self, clip: np.ndarray) -> NDArray[np.float64]:
        """One for each training caption, clip by clip. `clip` is centred and of unit length."""
        sums = self._tf_idf @ (self.arrays["words"].astype(np.float64) @ clip)
        return self.arrays["scales"] * (sums - sums.mean()) - self.arrays["offsets"]

    @cached_property
    def _tf_idf(self) -> sparse.csr_array:
        return _tf_idf(self._captions)[1]


def _tf_idf(captions: Captions) -> tuple[list[str], sparse.csr_array]:
    """The commonest words, and a matrix (captions, words). Rarer words only shorten a row."""
    sentences = [*chain.from_iterable(captions)]
    words = [word for word, _ in Counter(chain.from_iterable(sentences)).most_common()]
    column = {word: number for number, word in enumerate(words)}
    clips = Counter(word for own in captions for word in {*chain.from_iterable(own)})
    idf = np.log(len(captions) / np.array([clips[word] for word in words], np.float32))
    rows = np.repeat(np.arange(len(sentences)), [len(sentence) for sentence in sentences])
    columns = np.array([column[word] for word in chain.from_iterable(sentences)], int)
    matrix = sparse.csr_array((idf[columns], (rows, columns)), (len(sentences), len(words)))
    norms = np.sqrt(matrix.power(2).sum(1)).clip(min=1e-6)
    return words[:MOST_WORDS], sparse.diags_array(1 / norms) @ matrix[:, :MOST_WORDS]
