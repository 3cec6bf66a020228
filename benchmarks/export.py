"""The time of `vidcap export` for 1,000 records, start included: python -m benchmarks.export"""

import os
import subprocess
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

from benchmarks.markdown import print_table
from vidcap.output.jsonl import ResultLog
from vidcap.output.records import ResultRecord
from vidcap.results import Caption, Segment
from vidcap.runtime.fingerprint import digest, stamp

RECORDS = 1000
FLAGS = ["--help", "-o out.csv", "-o out.json", "--format media_path -o dataset.json", "--sidecar"]


def write_results(path: Path) -> None:
    text, records = "A brown dog runs along a beach and jumps at a red ball.", []
    Path("clips").mkdir()
    for number in range(RECORDS):
        (clip := Path("clips", f"{number}.mp4")).write_text(str(number))
        seen = {"tags": ("dog", "beach", "ball"), "confidence": 0.8, "doubtful": False}
        result = Caption(clip.stem, str(clip), text, 4, "model", (Segment(0, 4, text),), **seen)
        source = {"digest": digest(clip), "stamp": stamp(clip)}
        records.append(ResultRecord.of(result, {}, path.parent, **source))
    ResultLog(path, {}).append(records)


def cpu_seconds(flags: str) -> float:
    for made in (*Path().glob("*.json"), *Path().glob("*.csv"), *Path().glob("clips/*.txt")):
        made.unlink()
    before = os.times()
    command = [sys.executable, "-m", "vidcap", "export", "all.jsonl", *flags.split()]
    subprocess.run(command, check=True, capture_output=True)
    after = os.times()
    return sum(after[2:4]) - sum(before[2:4])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as work, chdir(work):
        write_results(Path("all.jsonl"))
        rows = [[f"`{own}`", f"{min(cpu_seconds(own) for _ in range(3)):.2f}"] for own in FLAGS]
    print_table(["Flags", "CPU seconds"], rows)
