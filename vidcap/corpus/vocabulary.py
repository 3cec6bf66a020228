"""Words to numbers and back."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain, takewhile
from typing import Self

PAD, BOS, EOS, UNK = range(4)
SPECIALS = ("<pad>", "<bos>", "<eos>", "<unk>")


class Vocabulary:
    """`words` begins with the four special tokens; `index` is its inverse."""

    def __init__(self, words: Sequence[str]) -> None:
        self.words = list(words)
        self.index = {word: number for number, word in enumerate(self.words)}

    @classmethod
    def build(cls, token_lists: Iterable[Sequence[str]], min_count: int) -> Self:
        """The words seen at least `min_count` times, commonest first and then by spelling."""
        counts = Counter(chain.from_iterable(token_lists))
        kept = (word for word in counts if counts[word] >= min_count and word not in SPECIALS)
        return cls([*SPECIALS, *sorted(kept, key=lambda word: (-counts[word], word))])

    def encode(self, tokens: Iterable[str]) -> list[int]:
        """Numbers without BOS or EOS. A caption that spells out "<eos>" does not end there."""
        return [max(self.index.get(token, UNK), UNK) for token in tokens]

    def decode(self, ids: Iterable[int]) -> list[str]:
        """The words before the first EOS, without PAD and BOS."""
        before_end = takewhile(lambda number: number != EOS, ids)
        return [self.words[number] for number in before_end if number >= UNK]

    def __len__(self) -> int:
        return len(self.words)
