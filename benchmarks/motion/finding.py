"""The CPU time of a repeated search among 10,000 takes: python -m benchmarks.motion.finding

One take is tagged, and its entry is copied for the rest, since a repeated search tags nothing.
"""

import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from vidcap.demo.motion import example
from vidcap.motion.search import TakeIndex
from vidcap.runtime.fingerprint import stamp

TAKES = 10_000


def cpu_seconds(folder: Path) -> float:
    command = [sys.executable, "-m", "vidcap", "search", "someone waves", "takes", "--top", "1"]
    before = os.times()
    subprocess.run(command, cwd=folder, check=True)
    after = os.times()
    return after.children_user + after.children_system - sum(before[2:4])


def main() -> None:
    with TemporaryDirectory() as name:
        folder = Path(name).resolve()
        (folder / "takes").mkdir()
        np.save(first := folder / "takes" / "0.npy", example())
        cpu_seconds(folder)
        paths = [first, *(first.with_stem(str(number)) for number in range(1, TAKES))]
        for path in paths[1:]:
            path.hardlink_to(first)
        (cache,) = folder.glob(".vidcap/takes/*.npz")
        one = TakeIndex.read(cache)
        TakeIndex.joined(replace(one, files=[(str(p), stamp(p))]) for p in paths).write(cache)
        print(f"{min(cpu_seconds(folder) for _ in range(3)):.2f} s of CPU, start-up included")


if __name__ == "__main__":
    main()
