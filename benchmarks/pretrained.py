"""The default model's scores: python -m benchmarks.pretrained MSRVTT_900 WORK [--split NAME]

With --finetune it then tunes the model on the training clips, and compares the two.
All is kept in WORK as it is made, so a stopped command goes on when repeated.
"""

import argparse
import subprocess
import sys
from pathlib import Path

from benchmarks.table import write_data_file
from vidcap.corpus.captions import read_references
from vidcap.storage import write_text


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clips", type=Path, help="holds clips/ and videodatainfo.json")
    parser.add_argument("work", type=Path)
    parser.add_argument("--split", default="test")
    parser.add_argument("--finetune", action="store_true")
    arguments = parser.parse_args()

    references, split = arguments.clips / "videodatainfo.json", arguments.split
    listing, captions = (arguments.work / f"pretrained-{split}.{kind}" for kind in ("txt", "jsonl"))
    ids = read_references(references, split)
    write_text(listing, "".join(f"{arguments.clips.resolve()}/clips/{clip}.mp4\n" for clip in ids))
    commands = [
        ["caption", "--files-from", listing, "--output", captions],
        ["evaluate", "--predictions", captions, "--references", references, "--split", split],
    ]
    if arguments.finetune:
        data = write_data_file(arguments.clips, arguments.work / "finetune", frames=1)
        run, report = data.with_name("run"), data.with_name("report.html")
        commands += [
            [
                "train",
                "--method",
                "finetune",
                "--preset=cpu",
                "--data",
                data,
                "--out",
                run,
                "--resume",
            ],
            ["evaluate", run, "--split", split, "--against", captions, "--report", report],
        ]
    for command in commands:
        subprocess.run([sys.executable, "-m", "vidcap", *map(str, command)], check=True)


if __name__ == "__main__":
    main()
