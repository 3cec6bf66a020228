"""How many gradual transitions are found, between real clips that FFmpeg's xfade filter joins.

python -m benchmarks.transitions FOLDER_OF_CLIPS
"""

import random
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from PIL import Image

from benchmarks.markdown import print_table
from vidcap.demo.film import write_film
from vidcap.video.read.frames import probe, sample_frames
from vidcap.video.scenes.shots import scan

FPS = 25
SIZE = (160, 120)
SIDES = ("left", "right", "up", "down")
FAMILIES = {
    "Dissolves": ["fade", "fadefast", "fadeslow", "dissolve", "distance", "hblur", "pixelize"],
    "Fades": ["fadeblack", "fadewhite", "fadegrays", "circlecrop", "rectcrop"],
    "Wipes": [
        *(kind + side for kind in ("wipe", "smooth") for side in SIDES),
        *(kind + corner for kind in ("wipe", "diag") for corner in ("tl", "tr", "bl", "br")),
        *(kind + way for kind in ("circle", "vert", "horz") for way in ("open", "close")),
        *(way + kind for way in ("hl", "hr", "vu", "vd") for kind in ("slice", "wind")),
        "radial",
    ],
    "Slides and zooms": [
        *(kind + side for kind in ("slide", "cover", "reveal") for side in SIDES),
        *("squeezeh", "squeezev", "zoomin"),
    ],
}
Shot = list[np.ndarray]


def read_shot(clip: Path) -> Shot:
    seconds = min(probe(clip).duration, 6)
    frames = sample_frames(clip, int(seconds * FPS), span=(0, seconds), short_side=SIZE[1])
    return [np.asarray(Image.fromarray(image).resize(SIZE)) for image in frames.images]


def join(first: Shot, second: Shot, kind: str, seconds: float) -> list[Image.Image]:
    """The first shot, whose last `seconds` give way to the second."""
    graph, tick = av.filter.Graph(), Fraction(1, FPS)
    described = f"video_size={SIZE[0]}x{SIZE[1]}:pix_fmt=rgb24:time_base={tick}:frame_rate={FPS}"
    inputs = [graph.add("buffer", described) for _ in range(2)]
    offset = len(first) / FPS - seconds
    xfade = graph.add("xfade", f"transition={kind}:duration={seconds}:offset={offset}")
    for place, source in enumerate(inputs):
        source.link_to(xfade, 0, place)
    xfade.link_to(graph.add("buffersink"))
    graph.configure()
    for source, shot in zip(inputs, (first, second), strict=True):
        for number, picture in enumerate(shot):
            frame = av.VideoFrame.from_ndarray(picture)
            frame.pts, frame.time_base = number, tick
            source.push(frame)
        source.push(None)
    pictures = []
    with suppress(av.EOFError):
        while True:
            pictures.append(graph.pull().to_image())
    return pictures


def films(shots: Sequence[Shot], work: Path, seed: int) -> Iterator[tuple[str, Path, float, float]]:
    """Two films of each kind: the kind's family, the file, and the transition's start and end."""
    rng = random.Random(seed)
    for family, kinds in FAMILIES.items():
        for kind in kinds:
            for seconds in (rng.uniform(0.4, 1), rng.uniform(1, 2)):
                first, second = rng.sample(shots, 2)
                path, end = work / f"{kind}-{seconds:.2f}.mp4", len(first) / FPS
                write_film(path, join(first, second, kind, seconds), FPS)
                yield family, path, end - seconds, end


def main(folder: Path, work: Path) -> None:
    clips = sorted(path for path in folder.iterdir() if path.suffix in (".avi", ".mp4"))
    found: dict[str, list[tuple[bool, bool]]] = {}
    for family, path, start, end in films([read_shot(clip) for clip in clips], work, seed=0):
        seen = scan(path)
        ours, control = (
            [start - 0.25 <= second <= end + 0.25 for second in seconds]
            for seconds in ([boundary.middle for boundary in seen.boundaries], seen.cuts)
        )
        for row in (family, "All"):
            found.setdefault(row, []).append((any(ours), any(control)))
    print_table(
        ["Transitions", "Films", "Found", "By the cut detector alone"],
        ([row, len(found[row]), *np.sum(found[row], axis=0)] for row in [*FAMILIES, "All"]),
    )
    whole = [scan(clip) for clip in clips]
    false = sum(b.middle not in seen.cuts for seen in whole for b in seen.boundaries)
    seconds = sum(seen.duration for seen in whole)
    print(f"Gradual transitions reported in the clips themselves: {false} in {seconds:.0f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), Path(scratch))
