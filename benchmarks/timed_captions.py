"""The CPU time of pairing one video's timed captions with themselves, at two sizes.

python -m benchmarks.timed_captions
"""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

from vidcap.corpus.captions import read_clips, read_predictions


def seconds(count: int, folder: Path) -> float:
    path = folder / "captions.csv"
    rows = (f"film,{3 * n},{3 * n + 3},scene number {n}\n" for n in range(count))
    path.write_text("id,start,end,caption\n" + "".join(rows))
    started = time.process_time()
    read_predictions(path, read_clips(path))
    return time.process_time() - started


if __name__ == "__main__":
    with TemporaryDirectory() as name:
        _, few, many = (seconds(count, Path(name)) for count in (10, 1000, 10_000))
    print(f"1,000: {few:.2f} s; 10,000: {many:.2f} s, which is {many / few:.1f} times as much")
