"""Timing vidcap beside a peer, in the same run and with the same threads."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass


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


def run_process(command: Sequence[object]) -> tuple[float, float, str]:
    """The seconds, peak megabytes and standard output of a whole process."""
    with tempfile.TemporaryFile("w+", encoding="utf-8") as output:
        started = time.perf_counter()
        process = subprocess.Popen([str(word) for word in command], stdout=output)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        if status:
            raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), process.args)
        output.seek(0)
        return (
            seconds,
            usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10),
            output.read(),
        )
