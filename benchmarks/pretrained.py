"""The default model's scores: python -m benchmarks.pretrained MSRVTT_900 WORK [--split NAME]

Captions are kept in WORK as they are made, so a stopped command goes on when repeated.
"""

import argparse
import subprocess
import sys
from pathlib import Path

from vidcap.corpus.captions import read_references
from vidcap.storage import write_text


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clips", type=Path, help="holds clips/ and videodatainfo.json")
    parser.add_argument("work", type=Path)
    parser.add_argument("--split", default="test")
    arguments = parser.parse_args()

    references, split = arguments.clips / "videodatainfo.json", arguments.split
    listing, captions = (arguments.work / f"pretrained-{split}.{kind}" for kind in ("txt", "jsonl"))
    ids = read_references(references, split)
    write_text(listing, "".join(f"{arguments.clips.resolve()}/clips/{clip}.mp4\n" for clip in ids))
    for command in (
        ["caption", "--files-from", listing, "--output", captions],
        ["evaluate", "--predictions", captions, "--references", references, "--split", split],
    ):
        subprocess.run([sys.executable, "-m", "vidcap", *map(str, command)], check=True)


if __name__ == "__main__":
    main()
