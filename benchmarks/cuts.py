"""How well cuts are found in real clips that are cut together.

python -m benchmarks.cuts FOLDER_OF_CLIPS
"""

import random
import sys
import tempfile
from itertools import accumulate
from pathlib import Path

import numpy as np
from PIL import Image

from vidcap.demo.film import write_film
from vidcap.video.read.frames import probe, sample_frames
from vidcap.video.scenes.events import find_events

FILMS = 4
FPS = 25
SIZE = (320, 240)
TOLERANCE_SECONDS = 0.3


def excerpt(clip: Path, rng: random.Random) -> tuple[float, list[Image.Image]]:
    """Two to three and a half seconds from anywhere in the clip, and where they start."""
    duration = probe(clip).duration
    count = int(min(rng.uniform(2, 3.5), duration) * FPS)
    start = rng.uniform(0, duration - count / FPS)
    frames = sample_frames(clip, count, span=(start, start + count / FPS), short_side=SIZE[1])
    return start, [Image.fromarray(image).resize(SIZE) for image in frames.images]


def main(folder: Path, work: Path) -> None:
    clips = sorted(path for path in folder.iterdir() if path.suffix in (".avi", ".mp4"))
    rng = random.Random(0)
    found, others, seconds = [], 0, 0.0
    for number in range(FILMS):
        order = rng.sample(clips, len(clips))
        offsets, shots = zip(*(excerpt(clip, rng) for clip in order), strict=True)
        film = work / f"{number}.mp4"
        write_film(film, [picture for shot in shots for picture in shot], FPS)
        edges = np.array([0, *accumulate(len(shot) for shot in shots)]) / FPS
        seconds += edges[-1]

        planned = np.array([start for start, _ in find_events(film)])
        for cut in edges[1:-1]:
            found.append(np.abs(planned - cut).min() <= TOLERANCE_SECONDS)
            if not found[-1]:
                print(f"  a missed cut; the nearest is {np.abs(planned - cut).min():.2f} s away")
        for cut in planned:
            if np.abs(edges - cut).min() > TOLERANCE_SECONDS:
                others += 1
                shot = int(np.searchsorted(edges, cut)) - 1
                print(
                    f"  a cut inside {order[shot].name}, {offsets[shot] + cut - edges[shot]:.2f} s"
                )

    print(f"Cuts found within {TOLERANCE_SECONDS} s: {sum(found)} of {len(found)}")
    print(f"Other cuts, false or the clips' own: {others} in {seconds:.0f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), Path(scratch))
