"""Peak memory of `align` on a folder of takes, by their number: python -m benchmarks.library

A tenth of the takes are FBX, a tenth GLB and the rest BVH. One file in each folder is cut off.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.markdown import print_table
from tests.motion.files.exporters import fbx, glb, gltf
from tests.motion.motions import angles, bvh
from vidcap.motion.files.bvh import parse_bvh


def measure(count: int, work: Path) -> list[str]:
    text = bvh(angles(90))
    takes = {"take": parse_bvh(text)}
    kinds = [("fbx", fbx(takes)), ("glb", glb(*gltf(takes))), *[("bvh", text.encode())] * 8]
    for number in range(count):
        suffix, content = kinds[number % len(kinds)]
        (work / f"{number:05}.{suffix}").write_bytes(content[: None if number else 5000])
    command = [sys.executable, "-m", "vidcap", "align", str(work), "--format", "jsonl"]
    child = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    assert child.stdout
    failures = [b'"error"' in line for line in child.stdout]
    usage = os.wait4(child.pid, 0)[2]
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    figures = (
        count,
        failures.count(False),
        sum(failures),
        megabytes,
        usage.ru_utime + usage.ru_stime,
    )
    return [f"{figure:,.0f}" for figure in figures]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("counts", nargs="*", type=int, default=[50, 1000])
    rows = []
    for count in parser.parse_args().counts:
        with tempfile.TemporaryDirectory() as work:
            rows.append(measure(count, Path(work)))
    print_table(["Takes", "Captioned", "Failed", "Peak MB", "CPU seconds"], rows)


if __name__ == "__main__":
    main()
