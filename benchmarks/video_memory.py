"""Peak memory against a video's length: of reading frames or, given a model, of `--timeline`.

python -m benchmarks.video_memory FOLDER_OF_CLIPS WORK_FOLDER [MODEL]
"""

import json
import sys
from pathlib import Path

from benchmarks import footage
from benchmarks.speed.measure import run_process

FRAMES = 20
_READ = (
    "import pathlib, sys; from vidcap.video.read.frames import sample_frames; "
    f"sample_frames(pathlib.Path(sys.argv[1]), {FRAMES})"
)


def reading(clips: Path, work: Path) -> None:
    for size, seconds in ((1280, 720), 10), ((3840, 2160), 2):
        piece = footage.encode(clips, size, seconds, work)
        for length in 10, 600:
            video = footage.repeat(piece, length // seconds)
            _, megabytes, _ = run_process([sys.executable, "-c", _READ, video])
            print(f"{FRAMES} frames of {length} s at {size[1]}p: {megabytes:.0f} MB", flush=True)


def timeline(clips: Path, work: Path, model: str) -> None:
    minute = footage.encode(clips, (320, 240), 60, work)
    for minutes in 5, 60:  # five minutes fill the model's batches already
        video = footage.repeat(minute, minutes)
        options = "--timeline", "--format", "json", "--model", model
        _, megabytes, output = run_process(
            [sys.executable, "-m", "vidcap", "caption", video, *options]
        )
        count = len(json.loads(output)[0]["segments"])
        print(f"The timeline of {minutes} min, {count} segments: {megabytes:.0f} MB", flush=True)


if __name__ == "__main__":
    clips, work = Path(sys.argv[1]), Path(sys.argv[2])
    if len(sys.argv) > 3:
        timeline(clips, work, sys.argv[3])
    else:
        reading(clips, work)
