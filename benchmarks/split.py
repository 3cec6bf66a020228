"""The CPU time of cutting clips, beside FFmpeg's own encode of the same spans, and its memory.

python -m benchmarks.split VIDEO...            (needs `ffmpeg` on the PATH)
python -m benchmarks.split --memory VIDEO      (the video, and 10 times its length)
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.markdown import print_table
from benchmarks.speed.measure import run_process
from vidcap.video.read.frames import steady_rate
from vidcap.video.read.sound import sound_tracks
from vidcap.video.split.encode import SOUND_RATE, X264, Tape, write_clip
from vidcap.video.split.plan import MAX_SECONDS, MIN_SECONDS, plan_clips

FFMPEG = ("ffmpeg", "-v", "error", "-y")


def cpu_seconds() -> float:
    return sum(os.times()[:4])


def cut(video: Path, work: Path) -> tuple[list[tuple[float, float]], float, float]:
    """The spans, and the CPU seconds of finding them and of cutting them."""
    started, rate = cpu_seconds(), steady_rate(video)
    spans, _ = plan_clips(video, rate, MIN_SECONDS, MAX_SECONDS)
    planned = cpu_seconds()
    tape = Tape(block for track in sound_tracks(video)[:1] for block in track.stereo(SOUND_RATE))
    for span in spans:
        write_clip(video, span, rate, tape, work / "clip.mp4")
    return spans, planned - started, cpu_seconds() - planned


def speed(video: Path, work: Path) -> list[object]:
    spans, finding, cutting = cut(video, work)
    started = cpu_seconds()
    for start, end in spans:
        source = "-ss", str(start), "-t", str(end - start), "-i", video
        picture = "-c:v", "libx264", "-crf", X264["crf"], "-preset", X264["preset"]
        rest = "-pix_fmt", "yuv420p", "-ar", str(SOUND_RATE), "-ac", "2", "-b:a", "160k"
        subprocess.run([*FFMPEG, *source, *picture, *rest, work / "peer.mp4"], check=True)
    peer = cpu_seconds() - started
    figures = (f"{figure:.2f}" for figure in (finding, cutting, peer, cutting / peer))
    return [video.name, len(spans), *figures]


def memory(video: Path, work: Path) -> None:
    program = (
        "import sys; from pathlib import Path; from benchmarks.split import cut; "
        "print(len(cut(*map(Path, sys.argv[1:]))[0]))"
    )
    for times in (1, 10):
        long = work / f"{times}.mkv"
        loop = "-stream_loop", str(times - 1), "-i", video, "-c", "copy"
        subprocess.run([*FFMPEG, *loop, long], check=True)
        _, megabytes, clips = run_process([sys.executable, "-c", program, long, work])
        print(f"{times} times its length, {int(clips)} clips: {megabytes:.0f} MB", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        if sys.argv[1] == "--memory":
            memory(Path(sys.argv[2]), Path(scratch))
        else:
            print_table(
                ["Video", "Clips", "Finding shots", "Cutting", "FFmpeg", "Cutting over FFmpeg"],
                [speed(Path(name), Path(scratch)) for name in sys.argv[1:]],
            )
