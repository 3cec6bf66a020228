"""Finding takes by what they show. A query reads only the tagged segments, so it needs no model."""

import json
import zipfile
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from vidcap.motion.actions import Action, action_in
from vidcap.motion.claims import FACTS, claims
from vidcap.motion.phrases import affirmed, is_action_word, phrases_of, words_of
from vidcap.runtime.storage import replacing

_VERSION = 1
_COVERED = 0.5  # what an action counts for that a word only covers, as "walk" does a sidestep
_UNMET = 0.4  # what is left of a score for each direction, side or pace that is not so
_BRIEF_SECONDS = 0.25  # a moment this short counts half


def segment_type(actions: int, width: int) -> np.dtype:
    return np.dtype(
        [
            ("file", np.int32),
            ("take", np.int32),  # its number in the file, or -1 where the file has only one
            ("start", np.float32),
            ("end", np.float32),
            ("weight", np.float32),  # its share of the take, with a rest counting for little
            ("text", np.int32),
            ("facts", bool, len(FACTS)),
            ("chances", np.float16, actions),
            ("states", np.float16, width),
        ]
    )


@dataclass(frozen=True)
class TakeIndex:
    """The segments of many files. Those of one take lie together, in order."""

    files: list[tuple[str, str]]  # a path, and its stamp when it was read
    texts: list[str]
    segments: np.ndarray  # of segment_type; `file` and `text` are places in the lists

    @classmethod
    def read(cls, path: Path) -> Self | None:
        """None if it is missing, damaged or of another version: it is only a cache."""
        try:
            with np.load(path) as stored:
                version, facts, files, texts = json.loads(stored["names"].tobytes())
                is_usable = (version, facts) == (_VERSION, FACTS)
                return cls([*map(tuple, files)], texts, stored["segments"]) if is_usable else None
        except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
            return None

    def write(self, path: Path) -> None:
        names = json.dumps([_VERSION, FACTS, self.files, self.texts]).encode()
        with replacing(path) as draft, draft.open("wb") as file:
            np.savez(file, names=np.frombuffer(names, np.uint8), segments=self.segments)

    @classmethod
    def joined(cls, indices: Iterable[Self]) -> Self:
        files: list[tuple[str, str]] = []
        texts: dict[str, int] = {}
        parts = []
        for index in indices:
            places = np.array([texts.setdefault(text, len(texts)) for text in index.texts], int)
            parts.append(part := index.segments.copy())
            part["file"] += len(files)
            part["text"] = places[part["text"]]
            files += index.files
        return cls(files, [*texts], np.concatenate(parts))

    def only(self, files: Collection[tuple[str, str]]) -> Self:
        is_kept = np.array([file in files for file in self.files], bool)
        if is_kept.all():
            return self
        segments = self.segments[is_kept[self.segments["file"]]]
        segments["file"] = (is_kept.cumsum() - 1)[segments["file"]]
        return type(self)([file for file in self.files if file in files], self.texts, segments)

    def take_starts(self) -> np.ndarray:
        """The place of each take's first segment."""
        file, take = self.segments["file"], self.segments["take"]
        return np.flatnonzero(np.r_[True, (np.diff(file) != 0) | (np.diff(take) != 0)])


@dataclass(frozen=True)
class Wanted:
    """One action that a query asks for."""

    weights: np.ndarray  # of each action
    facts: list[int]


def understood(actions: Sequence[Action], query: str) -> tuple[list[Wanted], list[str]]:
    """What a query asks for, and those of its phrases that name no action, or deny one."""
    if not any(map(is_action_word, words_of(query))):
        return [], [query]
    wanted, ignored = [], []
    for phrase in phrases_of(query):
        words = affirmed(phrase)
        if action := action_in(actions, words):
            weights = [(a is action) + _COVERED * (a.label in action.includes) for a in actions]
            facts = [FACTS.index(fact) for fact in set(claims(tuple(words))) if fact]
            wanted.append(Wanted(np.array(weights, np.float32), facts))
        if left_out := phrase[len(words) :] if action else phrase:
            ignored.append(" ".join(left_out))
    return wanted, ignored


def word_scores(index: TakeIndex, wanted: Sequence[Wanted]) -> tuple[np.ndarray, np.ndarray]:
    """Of each take, and of each segment. A take must show every action that is wanted."""
    segments = index.segments
    chances, seconds = segments["chances"].astype(np.float32), segments["end"] - segments["start"]
    scores = np.array(
        [
            chances @ one.weights * _UNMET ** (~segments["facts"][:, one.facts]).sum(1)
            for one in wanted
        ]
    )
    scores *= seconds / (seconds + _BRIEF_SECONDS * np.exp(-seconds + _BRIEF_SECONDS))
    best = np.maximum.reduceat(scores, index.take_starts(), axis=1)
    return best.prod(axis=0) ** (1 / len(wanted)), scores.max(axis=0)


def likeness_scores(index: TakeIndex, example: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How like the segments `example` of one take each take is, and each segment."""

    def vectors(segments: np.ndarray) -> np.ndarray:
        parts = (
            np.sqrt(segments["chances"], dtype=np.float32),
            segments["states"].astype(np.float32),
        )
        return _normalised(np.hstack([*map(_normalised, parts)]))

    query, own = _normalised(example["weight"] @ vectors(example)), vectors(index.segments)
    takes = np.add.reduceat(own * index.segments["weight"][:, None], index.take_starts())
    return _normalised(takes) @ query, own @ query


def _normalised(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(min=1e-9)
