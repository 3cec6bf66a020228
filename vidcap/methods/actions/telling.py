"""Giving words their times: those of our own clauses, and those of a user's text."""

from collections.abc import Sequence

import numpy as np

from vidcap.methods.actions import forced
from vidcap.methods.actions.cues import Body, smooth
from vidcap.methods.actions.facts import claims, facts
from vidcap.methods.actions.lexicon import Action
from vidcap.methods.actions.segments import Calibration
from vidcap.methods.actions.wording import Clause
from vidcap.methods.sync.story import Phrase, Token
from vidcap.motion.phrases import action_of, is_action_word, lead_length, stem

_LEAD_FRAMES = 2  # "a person" and "then" belong to the moment when their action begins
_LEAST_SHOWN = 0.25  # the mean probability, over its span, of an action that is shown


def phrase(actions: Sequence[Action], clause: Clause, chances: np.ndarray) -> Phrase:
    stretch, label = clause.stretch, actions[clause.stretch.action].label
    if label == "turn":
        label = " ".join([label, *(word for word in clause.words if word in ("left", "right"))])
    own = chances[stretch.start : stretch.end, stretch.action]
    shown = [None] * len(clause.words)
    tokens = _tokens(clause.words, clause.lead, stretch.start, own, shown)
    return Phrase(tokens, stretch.start, stretch.end, label, stretch.confidence)


def timed(
    actions: Sequence[Action],
    phrases: list[list[str]],
    chances: np.ndarray,
    body: Body,
    calibration: Calibration,
) -> list[Phrase]:
    """A user's phrases at their best times. One that names no known action is not judged."""
    named = [forced.action_in(actions, words) for words in phrases]
    curves = [forced.chances_of(actions, action, chances) if action else None for action in named]
    spans = forced.best_spans(np.array([forced.gains(curve, chances) for curve in curves]))
    found = []
    for words, action, curve, (start, end) in zip(phrases, named, curves, spans, strict=True):
        first, last, lead = int(start), int(np.ceil(end)), lead_length(words)
        if action is None or curve is None:
            tokens = _tokens(words, lead, first, np.zeros(last - first), [None] * len(words))
            found.append(Phrase(tokens, start, end, " ".join(words[lead:])))
            continue
        own = curve[first:last]
        is_shown = bool(own.mean() >= _LEAST_SHOWN)
        shown = _verdicts(words, action, is_shown, facts(body, action.label, first, last))
        sure = calibration.confidence(actions.index(action), own)
        sure = min(sure, 1 - sure) if False in shown else sure
        found.append(
            Phrase(_tokens(words, lead, first, own, shown), start, end, action.label, sure)
        )
    return found


def _verdicts(
    words: Sequence[str], action: Action, is_shown: bool, true: frozenset[str]
) -> list[bool | None]:
    """Words fall with their action. If it is there, direction, side and pace are measured, and
    other details, such as "happily", are not judged."""
    verb, plain = lead_length(words), action_of([*action.plain_words])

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
