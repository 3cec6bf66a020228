"""The actions: the words that name each, the frames where it can be, and its wordings."""

import re
import tomllib
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from pathlib import Path

import numpy as np

from vidcap.methods.actions.cues import Cues, runs
from vidcap.motion.body import FPS

OTHER = 0  # the index of "move", which stands for whatever has no name here

_NO_LIMB = (
    r"(?!\w*(?: (?:his|her|their|its|the|both|one|left|right|out|up))* "
    r"(?:(?:arm|hand|leg|knee)s?|foot|feet|head|back|\w+sel(?:f|ves))\b)"
)


@dataclass(frozen=True)
class Action:
    """A row of actions.toml, which explains the fields."""

    label: str
    rank: float
    says: list[str]
    named: str | None = None
    when: str | None = None
    always: str | None = None
    after: list[str] = field(default_factory=list)
    includes: list[str] = field(default_factory=list)

    def is_named(self, text: str) -> bool:
        plain = " ".join(re.findall(r"[a-z0-9]+", text.lower()))
        pattern = self.named and self.named.replace("<no limb>", _NO_LIMB)
        return bool(pattern and re.search(rf"\b(?:{pattern})", plain))

    @cached_property
    def wordings(self) -> list[tuple[str, ...]]:
        return list(
            dict.fromkeys(wording for template in self.says for wording in _filled(template))
        )

    @cached_property
    def plain_wordings(self) -> list[tuple[str, ...]]:
        return _filled(self.says[0])

    @cached_property
    def plain_words(self) -> set[str]:
        return {"in", "on", "from", "something", "up", "down"}.union(*self.plain_wordings)


def _filled(template: str) -> list[tuple[str, ...]]:
    choices = (part.split("|") for part in re.split("[()]", template))
    return [tuple("".join(parts).split()) for parts in product(*choices)]


def known_actions() -> list[Action]:
    table = tomllib.loads(Path(__file__).with_name("actions.toml").read_text("utf-8"))
    return [Action(label, **row) for label, row in table.items()]


def fitting(actions: list[Action], joints: np.ndarray, captions: Iterable[str]) -> np.ndarray:
    """(T, actions): all that are true of each frame, such as both a dance and a jump in it."""
    cues = Cues(joints)
    named = {action.label for text in captions for action in actions if action.is_named(text)}
    fits = np.zeros((len(joints), len(actions)), bool)
    for column, action in zip(fits.T, actions, strict=True):
        if action.when and named & {action.label, *action.after}:
            column |= getattr(cues, action.when)
        if action.always:
            column |= getattr(cues, action.always)
    return fits


def frame_labels(actions: list[Action], joints: np.ndarray, captions: Iterable[str]) -> np.ndarray:
    """(T, actions): those that each frame may show, of which one is right."""
    fits = fitting(actions, joints, captions)
    fits[:, OTHER] = True
    ranks = np.where(fits, [action.rank for action in actions], -1)
    labels = ranks == ranks.max(axis=1, keepdims=True)
    for start, end in runs(labels[:, OTHER]):
        if labels[start, OTHER] and end - start < FPS:  # a transition, which may go to either side
            labels[start:end] = labels[max(start - 1, 0) : end + 1].any(axis=0)
    return labels
