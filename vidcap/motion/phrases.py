"""Cutting an English motion caption into one phrase for each action, without a tagger."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import takewhile

import snowballstemmer

from vidcap.errors import UsageError


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


@lru_cache(maxsize=2**16)
def stem(word: str) -> str:
    return snowballstemmer.stemmer("porter").stemWord(word)


_VERBS = frozenset(
    map(
        stem,
        _words("""
        balance bend bounce bow box bring carry catch circle clap climb crawl cross crouch dance
        dodge drink drop duck eat extend fall flap flip get go goes grab hit hold hop jog jump kick
        kneel lay lean leap lie lift limp look lower lunge march move nod pace pause pick pivot
        place play point pull punch push put raise reach return rise roll rotate rub run salute
        scratch shake shrug shuffle sidestep sit skip slide spin sprint squat stagger stand step
        stomp stop stretch stroll stumble sway swim swing take throw touch turn twist walk wave wipe
        """),
    )
)
_SEQUELS = _words("then before after afterwards afterward finally followed")
_JOINERS = _SEQUELS | _words("and but next")
_DENIALS = _words("not never no without cannot nor neither")
_BEFORE_NOUNS = _words("""
    a the some several few many two three four five of with does takes makes performs jumping
    in into small big large little long short quick slow wide
    """)
_SUBJECTS = _words(
    "person man woman figure human someone somebody character guy subject toon sim he she they"
)
_FUNCTION_WORDS = (
    _JOINERS
    | _SUBJECTS
    | _words("""
    a an the this that it his her hers their its him them himself herself themselves 's who
    is are was were be being been has have does do to of by with at as for or while again <unk>
    """)
)


def words_of(text: str) -> list[str]:
    """Lower-case words, without the punctuation between them."""
    return re.findall(r"\w+(?:['.-]\w+)*", text.lower().replace("\u2019", "'"))


def phrases_of(text: str) -> list[list[str]]:
    """A user's text as one phrase for each action. Its punctuation parts them too."""
    phrases: list[list[str]] = []
    waiting: list[str] = []  # "then" or "a person", which belong to what follows
    for clause in re.split(r"[,;.!?](?:\s|$)|\n", text):
        waiting += words_of(clause)
        if any(map(is_action_word, waiting)):
            phrases += split_phrases(waiting)
            waiting = []
    if not phrases:
        raise UsageError(f"The text {text!r} names no action. Try: 'walks, then sits down'.")
    phrases[-1] += waiting
    return phrases


def split_phrases(tokens: Sequence[str]) -> list[list[str]]:
    """The tokens in phrases. A subject stays with the first, and "and then" with what follows."""
    phrases: list[list[str]] = [[]]
    has_action = has_verb = False
    for index, token in enumerate(tokens):
        if has_action and _opens_phrase(tokens, index, has_verb):
            phrases.append([])
            has_action = has_verb = False
        phrases[-1].append(token)
        has_action |= is_action_word(token)
        has_verb |= stem(token) in _VERBS
    return phrases


def is_action_word(token: str) -> bool:
    """Whether a word says something of the motion, unlike "someone", "the" or "then"."""
    return token not in _FUNCTION_WORDS


def affirmed(phrase: Sequence[str]) -> list[str]:
    """The words before any denial: "stands and does" of "stands and does not walk"."""
    return [*takewhile(lambda word: word not in _DENIALS and not word.endswith("n't"), phrase)]


def has_subject(tokens: Sequence[str]) -> bool:
    """Whether a caption is a sentence about someone, and not a title such as "walk, veer left"."""
    return not _SUBJECTS.isdisjoint(tokens[:4])


def action_of(phrase: Sequence[str]) -> tuple[str, ...]:
    """What is left of a phrase without its wording: ("rais", "left", "hand")."""
    return tuple(stem(token) for token in phrase if is_action_word(token))


def lead_length(phrase: Sequence[str]) -> int:
    """How many words come before the action: 2 in "a person walks" and in "and then runs"."""
    return next((index for index, token in enumerate(phrase) if is_action_word(token)), 0)


def verb_of(phrase: Sequence[str]) -> str | None:
    """The stem of a phrase's first known verb, or else of its first action word."""
    stems = action_of(phrase)
    return next((word for word in stems if word in _VERBS), stems[0] if stems else None)


def _opens_phrase(tokens: Sequence[str], index: int, has_verb: bool) -> bool:
    token = tokens[index]
    if token not in _JOINERS:
        # The tokeniser has dropped the comma of "walks, turns and runs".
        is_verb = token.endswith("s") and stem(token) in _VERBS
        return has_verb and is_verb and tokens[index - 1] not in _BEFORE_NOUNS
    action = next((at for at in range(index, len(tokens)) if is_action_word(tokens[at])), None)
    if action is None:
        return False
    # A bare "and" may only join "left and right" or "arms and legs".
    return stem(tokens[action]) in _VERBS or not _SEQUELS.isdisjoint(tokens[index:action])
