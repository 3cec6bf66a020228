"""The CMU takes as data sets: cmu-ml by itself, and all that the starter learns from."""

import argparse
import csv
import logging
import re
import shutil
import zlib
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from vidcap.metrics.tokenizer import tokenize
from vidcap.motion.files import read_motions
from vidcap.motion.phrases import has_subject, lead_length
from vidcap.runtime.storage import write_json, write_text

FPS = 20
FOLDS = 4

_BROKEN = {"cmu_138_31"}  # its trunk has collapsed, so it is refused as not a person
_THEME_WORDS = 4  # a longer title lists actions, of which a part of the take shows only some


@dataclass(frozen=True)
class Take:
    id: str
    path: Path
    split: str
    group: str  # CMU holds some takes twice, and these share a group
    trial: str  # the recording, which may be in both archives, whole or in parts
    title: str
    captions: list[str]

    def joints(self) -> np.ndarray:
        return read_motions(self.path, fps=FPS)[0].joints

    @property
    def fold(self) -> int:
        return zlib.crc32(self.group.encode()) % FOLDS


def parser(description: str | None) -> argparse.ArgumentParser:
    logging.basicConfig(format="%(message)s")
    logging.getLogger("vidcap").setLevel(logging.INFO)
    found = argparse.ArgumentParser(description=description)
    found.add_argument("cmu", type=Path, help="the folder of cmu-ml.tar.xz and cmu-titles.tar.xz")
    found.add_argument("--work", type=Path, default=Path(".vidcap/cmu"), help="kept between calls")
    return found


def unpacked(arguments: argparse.Namespace, name: str) -> Path:
    """The folder of an archive, which is named from the folder of CMU's."""
    folder = arguments.work / Path(name).name
    if not folder.exists():
        shutil.unpack_archive(arguments.cmu / f"{name}.tar.xz", arguments.work, filter="data")
    return folder


def read_takes(arguments: argparse.Namespace, name: str) -> list[Take]:
    """Those of "cmu-ml", which has people's sentences, or of "cmu-titles", which has CMU's own."""
    folder = unpacked(arguments, name)
    takes = []
    for row in csv.DictReader((folder / "clips.csv").read_text("utf-8").splitlines()):
        if row["id"] in _BROKEN:
            continue
        lines = (folder / "texts" / f"{row['id']}.txt").read_text("utf-8").splitlines()
        captions = [line.partition("#")[0] for line in lines]
        takes.append(
            Take(
                id=row["id"],
                path=folder / "new_joints" / f"{row['id']}.npy",
                split="validate" if row["split"] == "val" else row["split"],
                group=row["group"],
                trial=row["cmu_trial"],
                title=_plain_title(row["cmu_title"]),
                captions=captions if name == "cmu-ml" else [*map(_plain_title, captions)],
            )
        )
    return takes


def with_hints(captioned: list[Take], titled: list[Take]) -> list[Take]:
    """Tell each take what else is said of its recording, since one text leaves much out.

    A hint has no subject, so it teaches actions and not wording.
    """
    said = defaultdict(list)
    for take in captioned:
        said[take.trial] += [words[lead_length(words) :] for words in map(tokenize, take.captions)]

    def hinted(take: Take, hints: list[list[str]]) -> Take:
        usable = [" ".join(words) for words in hints if words and not has_subject(words)]
        return replace(take, captions=[*take.captions, *usable])

    return [
        *(
            hinted(t, [tokenize(t.title)] * (len(t.title.split()) <= _THEME_WORDS))
            for t in captioned
        ),
        *(hinted(take, said[take.trial]) for take in titled),
    ]


def write_dataset(folder: Path, takes: list[Take], made: list[tuple[str, np.ndarray]]) -> Path:
    """Write takes, and generated ones for training. Returns the data.toml, which comes last."""
    (folder / "clips").mkdir(parents=True, exist_ok=True)
    rows = [{"id": take.id, "split": take.split, "captions": take.captions} for take in takes]
    for take in takes:
        shutil.copyfile(take.path, folder / "clips" / f"{take.id}.npy")
    for number, (title, joints) in enumerate(made):
        np.save(folder / "clips" / f"made-{number}.npy", joints)
        rows.append({"id": f"made-{number}", "split": "train", "captions": [title]})
    write_json(folder / "captions.json", rows)
    entry = f'[datasets.cmu]\nmotions = "clips"\ncaptions = "captions.json"\nfps = {FPS}\n'
    write_text(folder / "data.toml", f'default = "cmu"\n\n{entry}')
    return folder / "data.toml"


def _plain_title(title: str) -> str:
    """Part the words of "RightWideTurn", and drop the notes on subjects and on cleaning."""
    spaced = re.sub("([a-z])([A-Z])", r"\1 \2", title).replace("_", " ")
    return re.sub(r"\(.*?subject.*?\)|Cleaned ?GRS", "", spaced).strip() or title
