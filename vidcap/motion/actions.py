"""The actions that a tagger tells apart: the words that name each, and how it is told."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any, Self

from vidcap.motion.phrases import is_action_word
from vidcap.runtime.storage import require_version

STARTER = Path(__file__).with_name("starter")
TAGGER_FILE, TAGGER_VERSION = "actions.json", 2
OTHER = 0  # the index of "move", which stands for whatever has no name here

_NO_LIMB = (
    r"(?!\w*(?: (?:his|her|their|its|the|both|one|left|right|out|up))* "
    r"(?:(?:arm|hand|leg|knee)s?|foot|feet|head|back|\w+sel(?:f|ves))\b)"
)


@dataclass(frozen=True)
class Action:
    """A row of methods/actions/actions.toml, which explains the fields."""

    label: str
    rank: float
    says: str
    named: str | None = None
    includes: list[str] = field(default_factory=list)
    counted: str | None = None

    @classmethod
    def from_row(cls, row: dict[str, Any]) -> Self:
        """The fields that only training reads are left out."""
        return cls(**{key.name: row[key.name] for key in fields(cls) if key.name in row})

    def is_named(self, text: str) -> bool:
        return bool(self._pattern and self._pattern.search(re.sub("[^a-z0-9]+", " ", text.lower())))

    @cached_property
    def wordings(self) -> list[tuple[str, ...]]:
        choices = (part.split("|") for part in re.split("[()]", self.says))
        return [tuple("".join(parts).split()) for parts in product(*choices)]

    @cached_property
    def _pattern(self) -> re.Pattern[str] | None:
        if self.named is None:
            return None
        return re.compile(rf"\b(?:{self.named.replace('<no limb>', _NO_LIMB)})")


def action_in(actions: Sequence[Action], words: Sequence[str]) -> Action | None:
    """The most particular action that a phrase names: in "standing waving", the wave."""
    texts = " ".join(words), " ".join(filter(is_action_word, words))
    named = [action for action in actions if any(map(action.is_named, texts))]
    return max(named, key=lambda action: action.rank, default=None)


def read_tagger_file(folder: Path) -> tuple[list[Action], dict[str, Any]]:
    """A tagger's actions, and the rest of what builds it. Version 1 left that to its run."""
    saved = json.loads((folder / TAGGER_FILE).read_bytes())
    require_version(folder / TAGGER_FILE, saved.get("version"), TAGGER_VERSION)
    if saved["version"] == 1:
        saved["actions"] = [row | {"says": row["says"][0]} for row in saved["actions"]]
        saved["shape"] = {"features": 101, "dilations": [1, 2, 4, 8, 1]}
    return [*map(Action.from_row, saved["actions"])], saved["shape"]
