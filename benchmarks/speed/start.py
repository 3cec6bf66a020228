"""`vidcap --help`, beside importing torch."""

import sys
from pathlib import Path

from benchmarks.speed.measure import Row, run_process


def run(data: Path, work: Path) -> list[Row]:
    (seconds, megabytes, _), (peer_seconds, peer_megabytes, _) = (
        min(run_process([sys.executable, *arguments]) for _ in range(3))
        for arguments in (["-m", "vidcap", "--help"], ["-c", "import torch"])
    )
    peer = '`python -c "import torch"`'
    return [Row("`vidcap --help`", peer, seconds, peer_seconds, 4, "", megabytes, peer_megabytes)]
