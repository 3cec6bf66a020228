"""Timing vidcap beside a peer, in the same run and with the same threads."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

# On Linux a process inherits its parent's peak memory, so a small one stands in between.
_LAUNCHER = """
import os, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
with open(sys.argv[1], "w") as figures:
    print(time.perf_counter() - started, usage.ru_maxrss, file=figures)
sys.exit(os.waitstatus_to_exitcode(status))
"""


@dataclass(frozen=True)
class Row:
    job: str
    peer: str
    seconds: float
    peer_seconds: float
    target: float | None = None  # for peer_seconds / seconds
    check: str = ""  # the quality check that goes with the speed-up, as measured
    megabytes: float | None = None  # peak memory, where each side has a process of its own
    peer_megabytes: float | None = None


def best_seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """The fastest of several runs: the one least disturbed by the rest of the machine."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)


def best_in_turns(*sides: Callable[[], object], repeats: int = 3) -> list[float]:
    """`best_seconds` of each side, in turns, so that a change in the machine's speed meets all."""
    times = [[best_seconds(side, 1) for side in sides] for _ in range(repeats)]
    return [min(own) for own in zip(*times, strict=True)]


def run_process(command: Sequence[object]) -> tuple[float, float, str]:
    """The seconds, peak megabytes and standard output of a whole process."""
    with tempfile.NamedTemporaryFile("r") as figures:
        launcher = [sys.executable, "-S", "-c", _LAUNCHER, figures.name, *map(str, command)]
        done = subprocess.run(launcher, stdout=subprocess.PIPE, encoding="utf-8")
        if done.returncode:
            raise subprocess.CalledProcessError(done.returncode, list(map(str, command)))
        seconds, peak = map(float, figures.read().split())
    return seconds, peak / (2**20 if sys.platform == "darwin" else 2**10), done.stdout
