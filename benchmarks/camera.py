"""How often the camera's move is named rightly.

python -m benchmarks.camera FOLDER_OF_CLIPS [STILLS]     (known moves over stills of the clips)
python -m benchmarks.camera --street FOLDER_OF_CLIPS     (known moves through a street of them)
python -m benchmarks.camera --labelled CLIPS.csv SPLIT   (its columns: id, split, camera)
"""

import csv
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from pathlib import Path

import av
import cv2
import numpy as np

from benchmarks.markdown import print_table
from tests.video.scenes.street import Street
from tests.video.videos import write_video
from vidcap.video.read.frames import sample_frames
from vidcap.video.scenes.camera import track_camera

FPS, SECONDS = 16, 2.5
WIDTH, HEIGHT = 256, 144
# Where the camera's window goes over the still: right, down, and closer.
DIRECTIONS = {
    "static": (0, 0, 0),
    "pan left": (-1, 0, 0),
    "pan right": (1, 0, 0),
    "tilt up": (0, -1, 0),
    "tilt down": (0, 1, 0),
    "zoom in": (0, 0, 1),
    "zoom out": (0, 0, -1),
    "shaky": (0, 0, 0),
}
# Ahead, to the right, and the growth of the focal length.
STREET_MOVES = {
    "forward": (1, 0, 0),
    "backward": (-1, 0, 0),
    "pan right": (0, 1, 0),
    "zoom in": (0, 0, 0.1),
}


def film(
    path: Path, still: np.ndarray, subject: np.ndarray | None, move: str, rng: np.random.Generator
) -> None:
    """The move, by 6% to 35% of the frame, with a hand's tremor, noise and heavy compression."""
    count = round(FPS * SECONDS)
    progress = np.linspace(0, 1, count)
    if rng.random() < 0.5:
        progress = progress**2 * (3 - 2 * progress)  # easing in and out
    poses = np.outer(progress - 0.5, DIRECTIONS[move]) * rng.uniform(0.06, 0.35)
    tremor = rng.uniform(0.006, 0.02) if move == "shaky" else 0.0005 * (move != "static")
    poses[:, :2] += rng.normal(0, tremor, (count, 2))
    still = cv2.resize(still, (round(1.5 * WIDTH), round(1.5 * HEIGHT)))
    noise, way = rng.uniform(2, 8), rng.choice([-1, 1])
    with av.open(str(path), "w") as container:
        options = {"preset": "veryfast", "crf": str(rng.integers(26, 34)), "threads": "1"}
        stream = container.add_stream("h264", FPS, options, width=WIDTH, height=HEIGHT)
        for number, (x, y, closer) in enumerate(poses):
            scale = np.exp(closer)
            left, top = (0.5 - scale * (0.75 + x)) * WIDTH, (0.5 - scale * (0.75 + y)) * HEIGHT
            matrix = np.array([[scale, 0, left], [0, scale, top]])
            picture = cv2.warpAffine(still, matrix, (WIDTH, HEIGHT))
            if subject is not None:
                paste(picture, subject, 0.5 + way * (number / count - 0.5))
            noisy = picture + noise * rng.standard_normal((HEIGHT, WIDTH, 1), np.float32)
            frame = av.VideoFrame.from_ndarray(noisy.clip(0, 255).astype(np.uint8))
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


def paste(picture: np.ndarray, subject: np.ndarray, place: float) -> None:
    """A stand-in for a person: a quarter of the frame wide, and nearly as tall as it."""
    width, height = WIDTH // 4, HEIGHT * 7 // 8
    left = round(place * (WIDTH - width))
    picture[-height:, left : left + width] = cv2.resize(subject, (width, height))


def films(clips: Sequence[Path], work: Path, seed: int) -> Iterator[tuple[str, bool, Path]]:
    """Each move over each still: the move, whether a subject crosses the frame, and the file."""
    rng = np.random.default_rng(seed)
    stills = [sample_frames(clip, 1).images[0] for clip in clips]
    for number, still in enumerate(stills):
        for place, move in enumerate(DIRECTIONS):
            is_crossed, path = (number + place) % 2 == 1, work / f"{number}-{move}.mp4"
            film(path, still, stills[number - 1] if is_crossed else None, move, rng)
            yield move, is_crossed, path


def main(folder: Path, stills: int, work: Path) -> None:
    clips = sorted(path for path in folder.iterdir() if path.suffix in (".avi", ".mp4"))[:stills]
    rows: dict[str, list[tuple[bool, bool]]] = {}
    for move, is_crossed, path in films(clips, work, seed=0):
        is_right = track_camera(path).move() == move
        for row in (move, "With a subject crossing" if is_crossed else "With no subject", "All"):
            rows.setdefault(row, []).append((is_right, move == "static"))
    order = [*DIRECTIONS, "With no subject", "With a subject crossing", "All"]
    print_table(
        ["Move", "Films", "Right", "Right by always saying static"],
        ([row, len(rows[row]), *np.sum(rows[row], axis=0)] for row in order),
    )


def street(folder: Path, work: Path) -> Iterator[tuple[str, Path]]:
    """Three seconds each, from a stroll to a drive. Half of the cameras sway."""
    rng = np.random.default_rng(0)
    stills = [sample_frames(clip, 1).images[0] for clip in sorted(folder.iterdir())[:24]]
    seconds = np.arange(24) / 8
    for move, speed, sway in product(STREET_MOVES, (1, 3, 10), (0.001, 0.012)):
        place, focal = Street(stills, rng), rng.uniform(0.6, 1.2)
        yaws, pitches = cv2.blur(rng.normal(0, sway, (2, len(seconds))), (4, 1))
        ahead, right, closer = np.outer(STREET_MOVES[move], seconds - 1.5)
        poses = 0.2 * speed * right, speed * (ahead + 1.5), yaws, pitches, focal * np.exp(closer)
        views = [place.seen((WIDTH, HEIGHT), *pose) for pose in zip(*poses, strict=True)]
        yield move, write_video(work / f"{move}-{speed}-{sway}.mp4", views, fps=8)


def labelled(table: Path, split: str) -> Iterator[tuple[str, Path]]:
    with table.open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            if row["split"] == split and row["camera"] != "unsure":
                yield row["camera"], table.with_name(f"{row['id']}.mp4")


def score(clips: Iterable[tuple[str, Path]]) -> None:
    """`handheld` and `shaky` count as one, since the labels have one word for both."""
    rows: dict[str, list[tuple[bool, ...]]] = {}
    for label, path in clips:
        move = track_camera(path).move()
        is_right = move == label or {move, label} == {"handheld", "shaky"}
        if not is_right:
            print(f"{path.name}: {label}, and not {move}", file=sys.stderr)
        for row in (label, "All"):
            outcome = is_right, bool(move) and not is_right, not move, label == "static"
            rows.setdefault(row, []).append(outcome)
    print_table(
        ["Move", "Clips", "Right", "Wrong", "Not told", "Right by always saying static"],
        ([row, len(rows[row]), *np.sum(rows[row], axis=0)] for row in sorted(rows)),
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        if sys.argv[1] == "--labelled":
            score(labelled(Path(sys.argv[2]), sys.argv[3]))
        elif sys.argv[1] == "--street":
            score(street(Path(sys.argv[2]), Path(scratch)))
        else:
            main(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 24, Path(scratch))
