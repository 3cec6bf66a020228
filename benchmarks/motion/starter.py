"""Rebuild the starter model: python -m benchmarks.motion.starter CMU

A stopped command goes on when it is repeated.
"""

import argparse
import shutil
import tomllib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.motion import cmu, generated
from vidcap.api.train import train
from vidcap.methods.actions.cues import Cues
from vidcap.motion import body
from vidcap.motion.actions import STARTER
from vidcap.motion.files import read_motions
from vidcap.motion.measures import runs
from vidcap.results import Segment
from vidcap.runs.record import RECORD_FILE, Record
from vidcap.runs.weights import WEIGHTS_FILE
from vidcap.runtime.storage import write_json, write_text

SETTINGS = {"epochs": 30, "validate_every": 30, "width": 160, "dropout": 0.08}
GAME_COPIES = 4  # of each game take in an epoch, as they are few and unlike the rest
# What a game take may also be called, from this share of its length on.
ENDINGS = {"fall": "lie", "lie down": "lie", "sit down": "sit", "stand up": "stand"}
ENDING_SHARE = 0.7


class Example(NamedTuple):
    split: str
    joints: np.ndarray
    captions: list[str]
    timings: list[Segment]


def game_takes(arguments: argparse.Namespace, split: str) -> Iterator[tuple[str, str, np.ndarray]]:
    """The name, label and joints of each CC0 take that games.toml puts in the split."""
    table = tomllib.loads(Path(__file__).with_name("games.toml").read_text("utf-8"))[split]
    labels = {name: label for label, names in table.items() for name in names}
    for path in sorted(cmu.unpacked(arguments, "../other-labs/cc0").glob("*.gl*")):
        for motion in read_motions(path):
            if motion.take in labels:
                yield motion.take, labels[motion.take], motion.joints


def recorded(arguments: argparse.Namespace) -> list[Example]:
    takes = cmu.with_hints(*(cmu.read_takes(arguments, name) for name in ("cmu-ml", "cmu-titles")))
    return [Example(t.split, t.joints(), t.captions, []) for t in takes if t.split != "test"]


def games(arguments: argparse.Namespace) -> Iterator[Example]:
    for _, label, joints in game_takes(arguments, "train"):
        seconds = len(joints) / body.FPS
        timings = [Segment(0, seconds, label)]
        if label in ENDINGS:
            timings.append(Segment(ENDING_SHARE * seconds, seconds, ENDINGS[label]))
        yield from [Example("train", joints, [label], timings)] * GAME_COPIES


def played(examples: list[Example]) -> Iterator[Example]:
    """Some are laid over stretches in which the training takes stand or walk."""
    bodies = defaultdict(list)
    for joints in [example.joints for example in examples if example.split == "train"][::2]:
        cues = Cues(joints)
        walks = cues.walking & cues.upright & ~(cues.backward | cues.sideways | cues.fast)
        stands = cues.upright & ~cues.stepping & (cues.speed < 0.2)
        for name, mask in ("stand", stands), ("walk", walks & ~cues.veering):
            bodies[name] += [joints[a:b] for a, b in runs(mask) if mask[a] and b - a >= 30]
    for joints, timings in generated.generate(bodies, np.random.default_rng(0)):
        yield Example("train", joints, [timings[0].text], timings)


def write_dataset(folder: Path, examples: list[Example]) -> None:
    """On the canonical skeleton. The data.toml comes last."""
    (folder / "clips").mkdir(parents=True, exist_ok=True)
    rows, timings = [], {}
    for number, example in enumerate(examples):
        np.save(folder / "clips" / f"take-{number}.npy", example.joints)
        rows.append({"id": f"take-{number}", "split": example.split, "captions": example.captions})
        if example.timings:
            timed = [asdict(phrase) for phrase in example.timings]
            timings[f"take-{number}"] = [{k: t[k] for k in ("start", "end", "text")} for t in timed]
    write_json(folder / "captions.json", rows)
    write_json(folder / "timings.json", timings)
    write_json(
        folder / "joints.json", {"up": "y"} | {j: body.JOINTS.index(j) for j in body.TRACKED}
    )
    files = 'captions = "captions.json"\ntimings = "timings.json"\njoint_map = "joints.json"'
    entry = f'[datasets.starter]\nmotions = "clips"\n{files}\nfps = {body.FPS}\n'
    write_text(folder / "data.toml", f'default = "starter"\n\n{entry}')


def install(run: Path) -> None:
    record = Record.read(run)
    for name in RECORD_FILE, WEIGHTS_FILE, *record.files:
        shutil.copyfile(run / name, STARTER / name)
    record.dataset.file = None  # a path on this machine
    record.write(STARTER)


def main() -> None:
    arguments = cmu.parser(__doc__).parse_args()
    folder = arguments.work / "starter"
    if not (folder / "data.toml").exists():
        takes = recorded(arguments)
        write_dataset(folder, [*takes, *games(arguments), *played(takes)])
    done = train(
        method="actions",
        data=folder / "data.toml",
        out=folder / "run",
        settings=SETTINGS,
        resume=True,
        device="cpu",
    )
    install(done.run)


if __name__ == "__main__":
    main()
