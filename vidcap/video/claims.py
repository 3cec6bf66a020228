"""What English sentences claim, how far they agree, and the plainer sentences that they imply."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

import snowballstemmer

from vidcap.video.sentences import DANGLING, as_sentence, whole_sentences

# Words that claim nothing about the picture.
_GRAMMAR = DANGLING | frozenset(
    "it its his her their they he she them this that these those there which who some be being "  # noqa: SIM905
    "been was were has have had then also into onto s can seen shown shows showing visible video "
    "appears how".split()
)
# Where a phrase begins that a sentence can do without.
_PHRASE = re.compile(
    r",| (?:in|on|with|at|to|for|from|while|as|near|during|using|through|across|along|against|"
    r"under|surrounded by|wearing|that|and(?= then| \w+ing\b))\b"
)
# A sentence that ends on one of these waits for more.
_UNFINISHED = re.compile(r"\b(?:\w+ing|\w+ed|seen|shown|next|close|up|down|out|back|away|how)$")
_ACTION_IN_A_PLACE = re.compile(r"^(.+? (?:is|are)) \w+ing\b.*?( in (?:an?|the) .+)")
_ACTION_ON_A_THING = re.compile(r"^(.+?) (?:is |are )?\w+ing ((?:an?|the) .+)")
_SUBJECT = re.compile(r"^An? ([\w -]+?) (?:\w+ing )?(?:is|are|in|on|with|through|an?|the)\b")
_COSTS = (0.35, 0.15, 0.6)  # of a claim; a low cost favours long sentences, and a high one short


class Samples:
    """A model's answers to one question. The claims of their common `opening` are not its own."""

    def __init__(self, texts: Sequence[str], are_whole: Sequence[bool], opening: str = "") -> None:
        self._texts, self._are_whole, self._given = texts, are_whole, claims(opening).keys()
        self._counts = Counter(stem for text in texts for stem in claims(text))

    def shares(self, text: str) -> list[float]:
        """For each claim, the share of answers that make it. A repeated one earns nothing."""
        stems = [stem for stem in map(_stem, _words(text)) if stem not in self._given]
        return [
            0 if stem in stems[:place] else self._counts[stem] / len(self._texts)
            for place, stem in enumerate(stems)
        ]

    def shortlist(self, count: int) -> list[str]:
        """The answers, or their plainer forms, that the others bear out best: long and short."""
        shares = {}
        for text, is_whole in zip(self._texts, self._are_whole, strict=True):
            for form in plainer((whole_sentences(text) or [text])[0], is_whole):
                shares[form] = self.shares(form)
        forms = [form for form in shares if shares[form]]
        rankings = [
            sorted(forms, key=lambda f: c * len(shares[f]) - sum(shares[f])) for c in _COSTS
        ]
        best = dict.fromkeys(form for rank in zip(*rankings, strict=True) for form in rank)
        return [*best][:count] or [as_sentence(text) for text in self._texts[:1] if text]

    def agreed_words(self, text: str) -> tuple[str, ...]:
        """The words of a text that other answers have too."""
        return tuple(word for stem, word in claims(text).items() if self._counts[stem] > 1)


def claims(text: str) -> dict[str, str]:
    """The words that say something, by their stems."""
    return {_stem(word): word for word in _words(text)}


def subject_of(sentence: str) -> str | None:
    found = _SUBJECT.match(sentence)
    return found[1] if found else None


def actionless(sentence: str) -> list[str]:
    """The sentence's subject in its place, or beside its object."""
    forms = [
        pattern.sub(template, sentence)
        for pattern, template in ((_ACTION_IN_A_PLACE, r"\1\2"), (_ACTION_ON_A_THING, r"\1 and \2"))
    ]
    return [form for form in forms if form != sentence]


def plainer(sentence: str, is_whole: bool = True) -> list[str]:
    """The sentence, and the same without its last phrases, or with a place and no action."""
    whole = re.sub(r"\b(is|are) seen (?=\w+ing\b)", r"\1 ", sentence.rstrip("."))
    forms = [whole]
    if placed := _ACTION_IN_A_PLACE.match(whole):
        forms.append(placed[1] + placed[2])
    heads = [form[: cut.start()] for form in forms for cut in _PHRASE.finditer(form)]
    return [*map(as_sentence, dict.fromkeys([*(forms * is_whole), *filter(_can_stand, heads)]))]


def _can_stand(head: str) -> bool:
    words = head.split()
    return (
        len(words) > 3
        and words[-1] not in DANGLING
        and not _UNFINISHED.search(head)
        and not head.count('"') % 2
        and not head.endswith(",")
    )


def _words(text: str) -> list[str]:
    return [word for word in re.findall(r"[^\W_]+", text.lower()) if word not in _GRAMMAR]


@lru_cache(4096)
def _stem(word: str) -> str:
    return snowballstemmer.stemmer("english").stemWord(word)  # a stemmer is not safe to share
