"""Segments in, a sentence out. It says what the tagger found and the body shows, and no more."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise

from vidcap.motion.actions import OTHER, Action
from vidcap.motion.body import FPS
from vidcap.motion.claims import claims
from vidcap.motion.facts import facts, repetitions
from vidcap.motion.measures import Measures
from vidcap.motion.segments import ActionSpan
from vidcap.motion.story import DOUBTFUL_BELOW

Words = tuple[str, ...]

_SUBJECT, _THEN, _AND = ("a", "person"), ("then",), ("and",)
_CANNOT_TELL = "moves", "in", "a", "way", "that", "the", "model", "cannot", "name"
AT_REST = "stand", "t-pose"
_LINKS = "step", "gesture"  # which mostly lead into or out of something else
_LEAST_SECONDS, _LEAST_LINK_SECONDS, _LEAST_REST_SECONDS = 0.5, 2.0, 4.0
_LIVELY = 0.2  # the share of a take that must move for it to be more than a rest
_COVERED = 0.6  # the share of the movement, and of the whole take, that a caption speaks of
_MOST_CLAUSES = 6
_NUMBERS = "a", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"


@dataclass(frozen=True)
class Clause:
    """Words about one stretch. The first `lead` of them are a subject or a joiner."""

    words: Words
    lead: int
    stretch: ActionSpan
    count: int | None = None  # of repetitions


def narrate(
    actions: Sequence[Action], stretches: Sequence[ActionSpan], body: Measures
) -> list[Clause]:
    """A clause for every stretch."""
    return [
        _led(_THEN if index else _SUBJECT, _clause(actions, [stretch], body))
        for index, stretch in enumerate(stretches)
    ]


def chosen(actions: Sequence[Action], stretches: Sequence[ActionSpan]) -> list[ActionSpan]:
    """The sure actions, and then as much of the rest as it takes to cover most of the motion."""

    def is_clear(stretch: ActionSpan) -> bool:
        is_link = actions[stretch.action].label in _LINKS
        least = _LEAST_LINK_SECONDS if is_link else _LEAST_SECONDS
        return _is_sure(stretch) and len(stretch) >= least * FPS

    moving = [stretch for stretch in stretches if actions[stretch.action].label not in AT_REST]
    told = set(filter(is_clear, moving))
    told |= _covering(moving, told)
    # Most takes begin and end with a brief rest, which is no part of what they show.
    is_lively = _frames(told) >= _LIVELY * _frames(stretches)
    rests = [s for s in stretches if not is_lively or len(s) >= _LEAST_REST_SECONDS * FPS]
    told |= _covering([*dict.fromkeys(moving + rests)], told)
    return [stretch for stretch in stretches if stretch in told]


def caption(actions: Sequence[Action], told: Sequence[ActionSpan], body: Measures) -> list[Clause]:
    """The stretches in their order, or a summary if there are too many."""
    groups = [[*group] for _, group in groupby(told, key=lambda stretch: stretch.action)]
    is_summary = len(groups) > _MOST_CLAUSES
    if is_summary:
        groups = _main_actions(told)
    clauses = [_hedged(_clause(actions, group, body), group) for group in groups]
    if is_summary:
        clauses = [
            replace(c, stretch=max(g, key=len)) for c, g in zip(clauses, groups, strict=True)
        ]
        clauses.sort(key=lambda clause: clause.stretch.start)
        is_all = sum(map(_frames, groups)) >= 0.9 * _frames(told)
        ending = ("at", "different", "times") if is_all else ("among", "other", "things")
        clauses[-1] = replace(clauses[-1], words=clauses[-1].words + ending)
    for index, (before, clause) in enumerate(pairwise(clauses), 1):
        if not is_summary and before.words[:2] == ("sits", "down") and clause.words[0] == "sits":
            clauses[index] = replace(clause, words=("stays", "seated"))
    leads = [_SUBJECT, *[()] * (len(clauses) - 2), _AND if is_summary else _THEN]
    return [*map(_led, leads, clauses)]


def sentence(clauses: Sequence[Clause]) -> str:
    first, *rest = (" ".join(clause.words) for clause in clauses)
    return first + "".join(f" {text}" if text.startswith("and ") else f", {text}" for text in rest)


def _covering(pool: Sequence[ActionSpan], told: set[ActionSpan]) -> set[ActionSpan]:
    """The longest and surest stretches that `told` lacks to cover most of the pool."""
    added, missing = set(), _COVERED * _frames(pool) - _frames(told)
    for stretch in sorted(pool, key=lambda s: len(s) * (0.5 + s.confidence), reverse=True):
        if missing > 0 and stretch not in told:
            added.add(stretch)
            missing -= len(stretch)
    return added


def _clause(actions: Sequence[Action], group: Sequence[ActionSpan], body: Measures) -> Clause:
    """One action's stretches, with as much direction, side and pace as all of them show."""
    action = actions[group[0].action]
    true = frozenset.intersection(*(facts(body, action.label, s.start, s.end) for s in group))
    words = max(
        (wording for wording in action.wordings if set(claims(wording)) <= true | {None}),
        key=lambda wording: len(set(claims(wording)) - {None}),
        default=action.wordings[0],
    )
    count = None
    if action.counted:
        count = sum(repetitions(body, action.counted, s.start, s.end) for s in group) or None
    return Clause(_counted(words, count), 0, replace(group[0], end=group[-1].end), count)


def _hedged(clause: Clause, group: Sequence[ActionSpan]) -> Clause:
    if clause.stretch.action == OTHER:
        return replace(clause, words=_CANNOT_TELL)
    if any(map(_is_sure, group)):
        return clause
    return replace(clause, words=("perhaps", *clause.words))


def _main_actions(told: Sequence[ActionSpan]) -> list[list[ActionSpan]]:
    frames = Counter[int]()
    for stretch in told:
        frames[stretch.action] += len(stretch)
    main = (action for action, _ in frames.most_common(_MOST_CLAUSES))
    return [[stretch for stretch in told if stretch.action == action] for action in main]


def _counted(words: Words, count: int | None) -> Words:
    """As in "jumps twice", "kicks four times", "does a push-up" and "does 12 push-ups"."""
    if count is None:
        return words
    number = _NUMBERS[count - 1] if count <= len(_NUMBERS) else str(count)
    if words[0] == "does":
        return "does", number, *words[1:-1], words[-1].removesuffix("s" * (count == 1))
    return words + {1: (), 2: ("twice",)}.get(count, (number, "times"))


def _led(lead: Words, clause: Clause) -> Clause:
    return replace(clause, words=lead + clause.words, lead=len(lead))


def _is_sure(stretch: ActionSpan) -> bool:
    return stretch.action != OTHER and stretch.confidence >= DOUBTFUL_BELOW


def _frames(stretches: Iterable[ActionSpan]) -> int:
    return sum(map(len, stretches))
