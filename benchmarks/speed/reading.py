"""Reading 20 frames of a 720p file, 30 seconds or 10 minutes long, beside decord.

Each side has a process of its own, since decord's FFmpeg libraries clash with PyAV's. The clock
runs from opening the file to holding the RGB frames, so imports are left out.
"""

import sys
import time
from pathlib import Path

import numpy as np

from benchmarks.speed.measure import Row, run_process

FRAMES = 20
SHORT_SECONDS = 30
LONG_COPIES = 21  # with 20, every frame asked for would be the same one of its copy
REPEATS = 3


def run(data: Path, work: Path) -> list[Row]:
    from benchmarks import footage  # imports PyAV, which decord's process must not

    short = footage.encode(data / "msvd-clips", (1280, 720), SHORT_SECONDS, work)
    long = footage.repeat(short, LONG_COPIES)
    return [_compare("30 s", short, work), _compare("10.5 min", long, work)]


def _compare(length: str, video: Path, work: Path) -> Row:
    seconds, megabytes, pictures = {}, {}, {}
    for _ in range(REPEATS):
        for reader in "vidcap", "decord":
            saved = work / f"{reader}-frames.npy"
            _, megabytes[reader], took = run_process(
                [sys.executable, "-m", __spec__.name, reader, video, saved]
            )
            seconds[reader] = min(float(took), seconds.get(reader, float("inf")))
            pictures[reader] = np.load(saved).astype(int)
    difference = np.abs(pictures["vidcap"] - pictures["decord"]).mean(axis=(1, 2, 3)).max()
    return Row(
        job=f"Reading {FRAMES} frames of a {length} 720p file",
        peer="decord",
        seconds=seconds["vidcap"],
        peer_seconds=seconds["decord"],
        target=1.3,
        check=f"the same frames: they differ by at most {difference:.2f} of 255 levels on average",
        megabytes=megabytes["vidcap"],
        peer_megabytes=megabytes["decord"],
    )


def _time_reader(name: str, video: str, saved: str) -> None:
    if name == "vidcap":
        from vidcap.video.read.frames import sample_frames

        started = time.perf_counter()
        pictures = sample_frames(Path(video), FRAMES).images
    else:
        import decord

        started = time.perf_counter()
        reader = decord.VideoReader(video)
        midpoints = (2 * np.arange(FRAMES) + 1) * len(reader) // (2 * FRAMES)
        pictures = reader.get_batch(midpoints).asnumpy()
    print(time.perf_counter() - started)
    np.save(saved, [picture[::4, ::4] for picture in pictures])


if __name__ == "__main__":
    _time_reader(*sys.argv[1:])
