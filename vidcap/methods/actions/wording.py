"""A small grammar that words the tagger's actions, and the search for its best sentence."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from heapq import nlargest
from itertools import pairwise

from vidcap.methods.actions.cues import Body
from vidcap.methods.actions.facts import claims, facts
from vidcap.methods.actions.lexicon import Action
from vidcap.methods.actions.segments import Stretch
from vidcap.methods.actions.usage import LONGEST, Expectation, Words
from vidcap.motion.body import FPS
from vidcap.motion.phrases import is_action_word

SUBJECT = "a", "person"
THEN = ("then",)

_AND = ("and",)
_JOINERS = _AND, THEN, ("and", "then")
# In units of CIDEr: an n-gram that a person would use too, and a clause that is surely wrong.
_MATCH, _DOUBT = 0.15, 0.3
_LEAST_CHANCE = 0.1  # of a word that nothing measures, such as "golf"
# A clear action is worth more than any wording, so it is named even if people would pass it over.
_MENTION, _CLEAR_MENTION = 0.2, 3.0
_CLEAR_CONFIDENCE, _CLEAR_SECONDS = 0.8, 1.8
_LEAST_SECONDS = 0.6  # a briefer stretch is only the way into or out of an action
_MOST_TOPICS, _MOST_PHRASES, _WORDINGS, _BEAM = 8, 4, 3, 5
_PARTICIPLES = {"does": "doing", "lies": "lying", "sidesteps": "sidestepping"}
_DOUBLED = re.compile("^[^aeiou]*[aeiou][bgmnpt]$")  # as in "sitting" and "stepping"


@dataclass(frozen=True)
class Clause:
    """Words about one stretch. The first `lead` of them are a subject or a joiner."""

    words: Words
    lead: int
    stretch: Stretch


@dataclass(frozen=True)
class _Topic:
    """What a phrase can be about: one stretch, or all the stretches of an action together."""

    stretch: Stretch
    members: frozenset[Stretch]
    wordings: list[Words]  # the most promising first


def sayable(actions: Sequence[Action]) -> Iterator[Words]:
    """Every word, and every pair of neighbouring words, that a sentence can hold."""
    for wording in (wording for action in actions for wording in action.wordings):
        sentences = [(*SUBJECT, *wording, *joiner, *wording) for joiner in _JOINERS]
        for sentence in (*sentences, (*SUBJECT, "is", *progressive(wording))):
            yield from zip(sentence)
            yield from pairwise(sentence)


def progressive(wording: Words) -> Words:
    """Turn "walks slowly" into "walking slowly"."""

    def participle(verb: str) -> str:
        base = re.sub("(?<=ch|sh)es$|(?<=x)es$|s$", "", verb)
        base += base[-1] * bool(_DOUBLED.match(base.replace("qu", "k")))
        return _PARTICIPLES.get(verb, base.removesuffix("e") + "ing")

    first = int(wording[0].endswith("ly"))
    return tuple(
        participle(word) if at == first or word in ("turns", "spins", "picks") else word
        for at, word in enumerate(wording)
    )


def describe(action: Action, true: frozenset[str]) -> Words:
    """The action in its plainest words, with as much direction, side and pace as is measured."""
    options = (wording for wording in action.plain_wordings if _is_true(wording, true))
    return max(
        options, key=lambda wording: len(set(claims(wording)) - {None}), default=action.wordings[0]
    )


def narrate(actions: Sequence[Action], stretches: Sequence[Stretch], body: Body) -> list[Clause]:
    """A clause for every stretch."""
    clauses: list[Clause] = []
    for stretch in stretches:
        action, lead = actions[stretch.action], THEN if clauses else SUBJECT
        words = describe(action, facts(body, action.label, stretch.start, stretch.end))
        clauses.append(Clause((*lead, *words), len(lead), stretch))
    return clauses


def summarise(
    actions: Sequence[Action], stretches: Sequence[Stretch], body: Body, expected: Expectation
) -> list[Clause]:
    """The sentence likeliest to agree with people, of those that tell the stretches in order."""
    lasting = [s for s in stretches if s.end - s.start >= _LEAST_SECONDS * FPS]
    topics = _topics(actions, lasting or stretches, body, expected)
    worth = _worth(actions, stretches)

    def value(clauses: list[Clause]) -> float:
        covered = sum(worth[action] for action in {clause.stretch.action for clause in clauses})
        words = tuple(word for clause in clauses for word in clause.words)
        doubt = sum(1 - clause.stretch.confidence for clause in clauses)
        return _fit(words, expected) + covered - _DOUBT * doubt - (len(words) > LONGEST)

    openings = [
        (value(clauses), clauses, [topic])
        for topic in topics
        for wording in topic.wordings
        for clauses in [[Clause((*SUBJECT, *wording), len(SUBJECT), topic.stretch)]]
    ]
    found = [(score, clauses) for score, clauses, _ in openings]
    for _, (clause,), _ in openings:
        words = *SUBJECT, "is", *progressive(clause.words[clause.lead :])
        ongoing = [Clause(words, clause.lead + 1, clause.stretch)]
        found.append((value(ongoing), ongoing))

    beam = openings
    for _ in range(_MOST_PHRASES - 1):
        # The best sentence that ends on each topic goes on, so that no order is shut out.
        best = {id(said[-1]): (score, c, said) for score, c, said in sorted(beam, key=_first)}
        beam = [
            (value(longer), longer, [*said, topic])
            for _, clauses, said in nlargest(_BEAM, best.values(), key=_first)
            for topic in topics
            if _can_follow(topic, said)
            for wording in topic.wordings
            for joiner in _JOINERS
            if joiner != _AND or clauses[-1].words[: clauses[-1].lead] != _AND
            for longer in [[*clauses, Clause((*joiner, *wording), len(joiner), topic.stretch)]]
        ]
        found += [(score, clauses) for score, clauses, _ in beam]
    return max(found, key=_first)[1]


def _fit(words: Words, expected: Expectation) -> float:
    return expected.cider(words) + _MATCH * expected.matches(words)


def _first(entry: tuple) -> float:
    return entry[0]


def _can_follow(topic: _Topic, said: list[_Topic]) -> bool:
    last = said[-1].stretch
    is_new = all(topic.members.isdisjoint(earlier.members) for earlier in said)
    return is_new and topic.stretch.start > last.start and topic.stretch.action != last.action


def _worth(actions: Sequence[Action], stretches: Sequence[Stretch]) -> dict[int, float]:
    """The CIDEr that a mention of each action is worth. Idling is worth little."""
    worth = dict.fromkeys((stretch.action for stretch in stretches), 0.0)
    for stretch in stretches:
        seconds = (stretch.end - stretch.start) / FPS
        weight = _MENTION * stretch.confidence**2 * min(seconds / _CLEAR_SECONDS, 1)
        if actions[stretch.action].rank < 2:
            weight /= 10
        elif stretch.confidence >= _CLEAR_CONFIDENCE and seconds >= _CLEAR_SECONDS:
            weight = _CLEAR_MENTION
        worth[stretch.action] = max(worth[stretch.action], weight)
    return worth


def _topics(
    actions: Sequence[Action], stretches: Sequence[Stretch], body: Body, expected: Expectation
) -> list[_Topic]:
    groups = [[stretch] for stretch in stretches]
    for index in dict.fromkeys(stretch.action for stretch in stretches):
        repeats = [stretch for stretch in stretches if stretch.action == index]
        if len(repeats) > 1 and actions[index].label not in ("stand", "turn", "step"):
            groups.append(repeats)

    def promise(wording: Words) -> float:
        forms = (*SUBJECT, *wording), (*SUBJECT, "is", *progressive(wording))
        return max(_fit(form, expected) for form in forms)

    topics, worth = [], _worth(actions, stretches)
    for group in groups:
        stretch, action = replace(group[0], end=group[-1].end), actions[group[0].action]
        true = facts(body, action.label, stretch.start, stretch.end)
        usable = [
            w for w in action.wordings if _is_true(w, true) and _is_likely(w, action, expected)
        ]
        if action.label == "stand" and stretch.start == 0:
            usable = [wording for wording in usable if wording[0] == "stands"]  # nothing to stop
        best = nlargest(_WORDINGS, usable or [describe(action, true)], key=promise)
        topics.append(_Topic(stretch, frozenset(group), best))
    return nlargest(
        _MOST_TOPICS,
        topics,
        key=lambda t: promise(t.wordings[0]) + worth[t.stretch.action],
    )


def _is_true(wording: Words, true: frozenset[str]) -> bool:
    return all(fact is None or fact in true for fact in claims(wording))


def _is_likely(wording: Words, action: Action, expected: Expectation) -> bool:
    """Whether every word is plain for the action, or measured, or common among clips like this."""
    return all(
        fact
        or word in action.plain_words
        or not is_action_word(word)
        or expected.chance(word) >= _LEAST_CHANCE
        for word, fact in zip(wording, claims(wording), strict=True)
    )
