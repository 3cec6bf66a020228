"""The default model's scores: python -m benchmarks.pretrained MSRVTT_900 WORK [--split NAME]

All is kept in WORK as it is made, so a stopped command goes on when repeated.
"""

import argparse
import subprocess
import sys
from pathlib import Path

from benchmarks.speed.caption import STOCK_FRAMES
from benchmarks.table import write_data_file
from vidcap.corpus.captions import read_references
from vidcap.runtime.hub import fetch
from vidcap.runtime.model_names import ALIASES
from vidcap.runtime.storage import write_text


def run(module: str, *arguments: object) -> None:
    subprocess.run([sys.executable, "-m", module, *map(str, arguments)], check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clips", type=Path, help="holds clips/ and videodatainfo.json")
    parser.add_argument("work", type=Path)
    parser.add_argument("--split", default="test")
    peer = parser.add_mutually_exclusive_group()
    peer.add_argument("--finetune", action="store_true", help="tune it, and compare the two")
    peer.add_argument("--stock", type=int, metavar="N", help="compare with transformers on N clips")
    arguments = parser.parse_args()

    references, split = arguments.clips / "videodatainfo.json", arguments.split
    ids = [*read_references(references, split)][: arguments.stock]
    videos = [arguments.clips.resolve() / "clips" / f"{clip}.mp4" for clip in ids]
    captions = arguments.work / f"pretrained-{split}-{len(ids)}.jsonl"
    listing = captions.with_suffix(".txt")
    write_text(listing, "".join(f"{video}\n" for video in videos))
    run("vidcap", "caption", "--files-from", listing, "--output", captions)

    against = []
    if arguments.stock:
        stock = arguments.work / f"stock-{split}-{len(ids)}.json"
        if not stock.exists():
            model = fetch(ALIASES["smolvlm"]).path
            run("benchmarks.speed.stock", "caption", model, STOCK_FRAMES, stock, *videos)
        against = ["--against", stock]
    truth = "--references", references, "--split", split
    run("vidcap", "evaluate", "--predictions", captions, *truth, *against)

    if arguments.finetune:
        data = write_data_file(arguments.clips, arguments.work / "finetune", frames=1)
        tuned, report = data.with_name("run"), data.with_name("report.html")
        method = "--method=finetune", "--preset=cpu"
        run("vidcap", "train", *method, "--data", data, "--out", tuned, "--resume")
        run(
            "vidcap", "evaluate", tuned, "--split", split, "--against", captions, "--report", report
        )


if __name__ == "__main__":
    main()
