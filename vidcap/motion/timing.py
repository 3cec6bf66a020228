"""Giving words their times: those of our own clauses, and those of a user's text."""

from collections.abc import Sequence
from functools import cache
from itertools import chain

import numpy as np

from vidcap.motion.actions import Action, action_in
from vidcap.motion.claims import claims
from vidcap.motion.facts import facts
from vidcap.motion.measures import Measures, smooth
from vidcap.motion.paths import best_spans
from vidcap.motion.phrases import action_of, affirmed, is_action_word, lead_length, stem
from vidcap.motion.segments import Calibration
from vidcap.motion.story import Phrase, Token
from vidcap.motion.words import Clause

_PARTICLES = "in", "on", "from", "something", "up", "down"
_LEAD_FRAMES = 2  # "a person" and "then" belong to the moment when their action begins
_SHORTEST = 3  # frames of a phrase
_DENIED_FRAMES = 5  # of an action, which prove wrong a phrase that denies it
_LENIENCE = 1.2  # nats by which a phrase may trail a frame's best action, and still gain the frame
_LEAST_SHOWN = 0.25  # the mean probability, over its span, of an action that is shown


def phrase(actions: Sequence[Action], clause: Clause, chances: np.ndarray) -> Phrase:
    stretch, label = clause.stretch, actions[clause.stretch.action].label
    if label == "turn":
        label = " ".join([label, *(word for word in clause.words if word in ("left", "right"))])
    own = chances[stretch.start : stretch.end, stretch.action]
    shown = [None] * len(clause.words)
    tokens = _tokens(clause.words, clause.lead, stretch.start, own, shown)
    return Phrase(tokens, stretch.start, stretch.end, label, stretch.confidence, clause.count)


def timed(
    actions: Sequence[Action],
    phrases: list[list[str]],
    chances: np.ndarray,
    body: Measures,
    calibration: Calibration,
) -> list[Phrase]:
    """A user's phrases at their best times. One that affirms no known action fills a gap."""
    action_named = cache(lambda *words: action_in(actions, words))
    named = [action_named(*affirmed(words)) for words in phrases]
    by_label = {action.label: action for action in named if action}
    curve_of = {label: _chances_of(actions, action, chances) for label, action in by_label.items()}
    best = chances.max(axis=1)
    gain_of = {label: _gains(curve, best) for label, curve in curve_of.items()}
    curves = [curve_of[action.label] if action else None for action in named]
    # A phrase with no known action wants the frames that show none of the others.
    unknown = _gains(1 - np.max([np.zeros_like(best), *curve_of.values()], axis=0), best) / 2
    spans = best_spans([gain_of[a.label] if a else unknown for a in named], _SHORTEST)
    for index in (index for index, action in enumerate(named) if action is None):
        before = spans[index - 1][1] if index else 0
        spans[index] = before, spans[index + 1][0] if index + 1 < len(spans) else len(chances)
    found = []
    for words, action, curve, (start, end) in zip(phrases, named, curves, spans, strict=True):
        first, last, lead = int(start), int(np.ceil(end)), lead_length(words)
        said, own = affirmed(words), np.zeros(last - first)
        label, sure = " ".join(words[lead:]), None
        shown: list[bool | None] = [None] * len(said)
        if action and curve is not None:
            label, own = action.label, curve[first:last]
            true = facts(body, action.label, first, last)
            shown = _verdicts(said, action, bool(own.mean() >= _LEAST_SHOWN), true)
            sure = calibration.confidence(actions.index(action), own)
        is_absent = None
        if denied := action_named(*words[len(said) :]):
            there = _chances_of(actions, denied, chances[first:last])
            is_absent = bool(smooth(there, _DENIED_FRAMES).max() < 0.5)
        shown += [is_absent if is_action_word(word) else None for word in words[len(said) :]]
        sure = min(sure, 1 - sure) if sure is not None and False in shown else sure
        found.append(Phrase(_tokens(words, lead, first, own, shown), start, end, label, sure))
    return found


def _chances_of(actions: Sequence[Action], action: Action, chances: np.ndarray) -> np.ndarray:
    """(T,): that a frame shows the action, or one that its name covers."""
    covered = {action.label, *action.includes}
    return chances[:, [other.label in covered for other in actions]].sum(axis=1)


def _gains(own: np.ndarray, best: np.ndarray) -> np.ndarray:
    """What each frame adds to a phrase, given its probability and that of the likeliest action."""
    lead = np.log(own.clip(min=1e-9) / best) + _LENIENCE
    return lead.clip(-1.5 * _LENIENCE, _LENIENCE) + 0.01 * own


def _verdicts(
    words: Sequence[str], action: Action, is_shown: bool, true: frozenset[str]
) -> list[bool | None]:
    """Words fall with their action. If it is there, direction, side and pace are measured, and
    other details, such as "happily", are not judged."""
    verb, plain = lead_length(words), action_of([*_PARTICLES, *chain(*action.wordings)])

    def verdict(index: int, word: str, fact: str | None) -> bool | None:
        if not is_action_word(word):
            return None
        if fact or not is_shown:
            return is_shown and fact in true
        return (index == verb or stem(word) in plain or action.is_named(word)) or None

    return list(map(verdict, range(len(words)), words, claims(tuple(words))))


def _tokens(
    words: Sequence[str], lead: int, start: int, own: np.ndarray, shown: Sequence[bool | None]
) -> list[Token]:
    """The action's words span all of it, and peak where the tagger is surest of it."""
    # Of a plateau, the middle is taken.
    hill = smooth(own, 5) + 0.1 * np.hanning(len(own))
    peak, end = start + float(hill.argmax()) + 0.5, start + len(own)
    return [
        Token(word, start, start, own[:0], (start, start + _LEAD_FRAMES), verdict)
        if index < lead
        else Token(word, peak, start, own, (start, end), verdict)
        for index, (word, verdict) in enumerate(zip(words, shown, strict=True))
    ]
