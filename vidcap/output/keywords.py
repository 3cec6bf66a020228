"""What a talk is about: the words that recur in it, and are rare in its language at large."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import chain, pairwise

from vidcap.results import Segment

_COMMON, _RAREST = 5e-4, 1e-6  # shares of all words: about the 200 commonest, and the lists' end
_UNSPACED = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]")
_LONGEST_UNSPACED = 4
_RECURS = 3  # sentences
_BEFORE_A_NOUN = r"\b(?:an?|the|this|these|my|y?our|their|its|of|about|with|in|on|for|from|using) "


def terms(sentence: Segment) -> dict[str, float]:
    """Its words but the commonest, in order, each with its rarity from 0 to nearly 3."""
    return {word: rarity for word, rarity in _words(sentence) if rarity > 0}


def topics(sentences: Sequence[Segment], most: int = 3, recurs: int = _RECURS) -> list[str]:
    """Words and pairs of words, best first and spelt as they were said. None shares a word."""
    counts: Counter[tuple[str, ...]] = Counter()
    rarities: dict[str, float] = {}
    for sentence in sentences:
        if not _frequencies(sentence.language):
            continue
        rarities |= (own := terms(sentence))
        pairs = [(a, b) for (a, _), (b, _) in pairwise(_words(sentence)) if {a, b} <= own.keys()]
        counts.update([*dict.fromkeys([*zip(own), *pairs])])
    recurring = [words for words, count in counts.items() if count >= max(recurs, len(words))]
    recurring.sort(key=lambda words: -counts[words] * sum(map(rarities.__getitem__, words)))
    found, taken = [], set[str]()
    for words in recurring:
        if taken.isdisjoint(words) and (said := _as_said(words, sentences)):
            found.append(said)
            taken.update(words)
            if len(found) == most:
                break
    return found


def is_language(text: str) -> bool:
    """Whether at least half its words are in use, all in one of wordfreq's 42 languages."""
    import wordfreq

    if _UNSPACED.search(text):
        return True
    tokens = set(wordfreq.simple_tokenize(text))
    words = {token for token in tokens if len(token) > 2} or tokens  # any two letters are a word
    files = wordfreq.available_languages("small")
    for code in sorted(files, key=lambda code: code != "en"):
        known = words.intersection(chain.from_iterable(wordfreq.read_cBpack(files[code])))
        if known and 2 * len(known) >= len(words):
            return True
    return False


def _as_said(words: Sequence[str], sentences: Iterable[Segment]) -> str | None:
    """In English it must once stand where a noun does, which leaves out "press" and "actually"."""
    phrase = " ?".join(map(re.escape, words))
    for sentence in sentences:
        is_english = sentence.language in (None, "en")
        pattern = rf"{_BEFORE_A_NOUN}({phrase})\b" if is_english else f"({phrase})"
        if said := re.search(pattern, sentence.text, re.IGNORECASE):
            return said[1]
    return None


def _words(sentence: Segment) -> Iterator[tuple[str, float]]:
    from wordfreq import simple_tokenize

    frequencies = _frequencies(sentence.language)
    for token in simple_tokenize(sentence.text):
        for word in _parted(token, frequencies) if _UNSPACED.search(token) else [token]:
            if len(word) < (2 if _UNSPACED.search(word) else 3) or word[0].isdigit():
                yield word, 0
            elif frequencies:
                yield word, math.log10(_COMMON / frequencies.get(word, _RAREST))
            else:  # short words are mostly grammar
                yield word, len(word) > 4


def _parted(run: str, frequencies: dict[str, float]) -> Iterator[str]:
    """Chinese or Japanese, by the longest known word at each place."""
    while run:
        length = next((n for n in range(_LONGEST_UNSPACED, 1, -1) if run[:n] in frequencies), 1)
        yield run[:length]
        run = run[length:]


@cache
def _frequencies(language: str | None) -> dict[str, float]:
    """Empty for a language that wordfreq has no list for. Captions have none, and are English."""
    import wordfreq

    code = (language or "en").partition("-")[0]
    known = code in wordfreq.available_languages("small")
    return wordfreq.get_frequency_dict(code, "small") if known else {}
