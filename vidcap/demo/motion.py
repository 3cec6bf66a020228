"""The data set `demo-motion`, and the example motion: a puppet's actions under template captions.

`python -m vidcap.demo.motion FILE` writes the example.
"""

import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from vidcap.demo import puppet
from vidcap.runtime.storage import write_json, writing

EXAMPLE = {"walks": 80, "turns left": 50, "waves the right hand": 70, "runs": 50}  # frames of each

_CLIPS = {"train": 400, "validate": 40, "test": 40}
_SUBJECTS = "a person", "a person", "someone", "the person", "a figure"
_JOINERS = "then", "and then", "and", "after that"
_CAPTIONS_A_CLIP = 3


@dataclass(frozen=True)
class Script:
    """A motion of several actions, and how many frames each takes."""

    split: str
    joints: np.ndarray
    actions: Sequence[str]
    frames: Sequence[int]


def generate(folder: Path, clips: Mapping[str, int] = _CLIPS) -> None:
    """Write clips/, timings.json and, last, captions.json."""
    random = np.random.default_rng(0)
    splits = [split for split, count in clips.items() for _ in range(count)]
    write_stories(folder, (_story(split, random) for split in splits), puppet.FPS, random)


def example() -> np.ndarray:
    return puppet.perform([*EXAMPLE], [*EXAMPLE.values()])


def choose_actions(actions: Sequence[str], most: int, random: np.random.Generator) -> list[str]:
    """One to `most` actions, never the same twice in a row: that would be one action."""
    chosen: list[str] = []
    for _ in range(random.integers(1, most + 1)):
        chosen.append(str(random.choice([name for name in actions if [name] != chosen[-1:]])))
    return chosen


def write_stories(
    folder: Path, stories: Iterable[Script], fps: float, random: np.random.Generator
) -> None:
    """Write stories as a data set. Training clips get no timings, as they need none."""
    captions, timings = [], {}
    with writing(folder):
        (folder / "clips").mkdir(parents=True, exist_ok=True)
        for number, story in enumerate(stories):
            name = f"{story.split}-{number:04}"
            np.save(folder / "clips" / f"{name}.npy", story.joints)
            tellings = [_phrases(story.actions, random) for _ in range(_CAPTIONS_A_CLIP)]
            texts = [" ".join(phrases) for phrases in tellings]
            captions.append({"id": name, "split": story.split, "captions": texts})
            if story.split != "train":
                edges = np.cumsum([0, *story.frames]) / fps
                timings[name] = [
                    {"start": start, "end": end, "text": text}
                    for start, end, text in zip(edges[:-1], edges[1:], tellings[0], strict=True)
                ]
    write_json(folder / "timings.json", timings)
    write_json(folder / "captions.json", captions)


def _story(split: str, random: np.random.Generator) -> Script:
    actions = choose_actions([*puppet.ACTIONS], 3, random)
    frames = [round(random.uniform(*puppet.ACTIONS[name][1]) * puppet.FPS) for name in actions]
    return Script(split, puppet.perform(actions, frames, random.uniform(0.8, 1.2)), actions, frames)


def _phrases(actions: Sequence[str], random: np.random.Generator) -> list[str]:
    return [
        f"{random.choice(_JOINERS if index else _SUBJECTS)} {action}"
        for index, action in enumerate(actions)
    ]


if __name__ == "__main__":
    np.save(sys.argv[1], example())
