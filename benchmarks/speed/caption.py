"""`vidcap caption`, beside stock transformers with the same model. Whole processes are timed.

`python -m benchmarks.speed.caption DATA [CLIPS]` runs it alone, on fewer clips if asked.
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from benchmarks.speed import stand_ins
from benchmarks.speed.measure import Row, best_seconds, run_process
from vidcap.runtime.devices import resolve_device
from vidcap.video.caption import VlmCaptioner
from vidcap.video.models.smolvlm_shortcut import SmolVlm
from vidcap.video.models.vlm import TransformersVlm
from vidcap.video.options import Options

CLIPS, STOCK_FRAMES = 8, 8


def run(data: Path, work: Path, clips: int = CLIPS) -> Iterator[Row]:
    videos, of_clips = stand_ins.clips(data, clips, work)
    model, of_weights = stand_ins.model("smolvlm-500m", work)
    ours = ["vidcap", "caption", "--model", model, "--ground"]

    def timed(name: str, *command: object) -> tuple[float, float]:
        """The command is followed by its output file and the videos."""
        return run_process([sys.executable, "-m", *command, work / name, *videos])[:2]

    job = f"`caption`, {clips} clips{of_clips}{of_weights}"
    _first_line([*ours, videos[0]])  # so that neither side waits for the disk
    alone, first = (_first_line([*ours, *given]) for given in (videos[:1], videos))
    yield Row(f"{job}: the first line", "one clip alone", first, alone, 1 / 1.5)

    seconds, megabytes = timed("ours.json", *ours, "--output")
    took, used = timed("stock.json", "benchmarks.speed.stock", "caption", model, STOCK_FRAMES)
    peer = f"stock transformers, {STOCK_FRAMES} frames"
    yield Row(job, peer, seconds, took, 2.5, "", megabytes, used)
    yield _shortcut(model, videos[0])


def _shortcut(model: Path, video: Path) -> Row:
    """Unchecked, since the general path shows the frames again for every sample and check."""
    seconds = []
    for kind in (SmolVlm, TransformersVlm):
        captioner = VlmCaptioner(kind(str(model), resolve_device()), Options(), is_checked=False)
        seconds.append(best_seconds(partial(captioner.describe, [captioner.read(video)]), 1))
    return Row("One answer by SmolVLM's shortcut", "the path of other models", *seconds)


def _first_line(command: Sequence[object]) -> float:
    started = time.perf_counter()
    arguments = [sys.executable, "-m", *map(str, command)]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE) as process:
        if not process.stdout.readline():
            raise subprocess.CalledProcessError(process.wait(), arguments)
        seconds = time.perf_counter() - started
        process.kill()
    return seconds


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for row in run(Path(sys.argv[1]), Path(folder), *map(int, sys.argv[2:])):
            print(f"{row.peer_seconds / row.seconds:.2f} times as fast: {row}", flush=True)
