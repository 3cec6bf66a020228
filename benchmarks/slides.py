"""How well slide changes are found and headings read, in generated talks.

python -m benchmarks.slides FOLDER_OF_CLIPS WORK_FOLDER [FIRST_SEED] [TALKS]

The clips give the photographs and the presenters. The thresholds were chosen on seeds under 100.
"""

import json
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.markdown import print_table
from benchmarks.talks import FPS, Talk
from vidcap.demo.film import write_film
from vidcap.video.read.frames import probe, sample_frames
from vidcap.video.scenes.events import find_events
from vidcap.video.screens import screen_in

TOLERANCE_SECONDS = 1
HEADINGS = 4  # that are read in each talk


def talks(folder: Path, work: Path, seeds: range) -> Iterator[tuple[Path, dict]]:
    """Each talk's file and its truth. They are made once, and kept in `work`."""
    work.mkdir(parents=True, exist_ok=True)
    footage = []
    for seed in seeds:
        path, truth = work / f"{seed}.mp4", work / f"{seed}.json"
        if not truth.exists():
            footage = footage or [*map(read_clip, sorted(folder.glob("*.avi")))]
            talk = Talk(seed, footage)
            write_film(path, list(talk.pictures()), FPS)
            keys = ("changes", "titles", "extra", "transition")
            truth.write_text(json.dumps({key: getattr(talk, key) for key in keys}))
        yield path, json.loads(truth.read_text())


def read_clip(clip: Path) -> list[Image.Image]:
    seconds = min(probe(clip).duration, 6)
    frames = sample_frames(clip, int(seconds * FPS), span=(0, seconds), short_side=240)
    return [*map(Image.fromarray, frames.images)]


def main(folder: Path, work: Path, first: int = 100, count: int = 8) -> None:
    tallies: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for path, truth in talks(folder, work, range(first, first + count)):
        spans = find_events(path)
        starts = np.array([start for start, _ in spans[1:]])
        hits = (np.abs(starts[:, None] - truth["changes"]) <= TOLERANCE_SECONDS).any(axis=0).sum()
        slides = [*pairwise([0, *truth["changes"], spans[-1][1]])][:HEADINGS]
        screens = [screen_in(path, span) for span in slides]
        right = sum(
            bool(s and s.heading and s.heading.casefold() == title.casefold())
            for s, title in zip(screens, truth["titles"], strict=False)
        )
        for row in (truth["extra"], "all"):
            tallies[row].update(
                {
                    "Changes": len(truth["changes"]),
                    "Found": hits,
                    "False": len(starts) - hits,
                    "Slides read": len(slides),
                    "Known as screens": sum(map(bool, screens)),
                    "Right headings": right,
                }
            )
    tallies["all"] = tallies.pop("all")
    print_table(["Talks with", *tallies["all"]], ([k, *own.values()] for k, own in tallies.items()))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), *map(int, sys.argv[3:]))
