"""How true the captions of the `everyday` clips are: python -m benchmarks.truth EVERYDAY WORK

It captions what is missing, and prints the table once every caption has a verdict. Until then it
writes WORK/review for a reviewer, who must not be the author of the change; repeat the command
when that is filled in. Choose on `tune`, and judge `--split check` once, at the end. A system is
its file in WORK, so delete that after a change, and put other systems' files there to compare.
"""

import argparse
import csv
import json
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path
from statistics import fmean

from benchmarks.markdown import print_table
from benchmarks.truth.sheets import read_review, write_review
from benchmarks.truth.verdicts import LABELS, Verdicts, add_verdicts, read_verdicts
from vidcap.metrics.scoring import score_captions
from vidcap.runtime.hub import fetch
from vidcap.runtime.model_names import ALIASES

STOCK_FRAMES = 4
SYSTEMS = ("sentence", "paragraph", "training", "stock")


def run(system: str, videos: list[Path], work: Path) -> None:
    if system == "stock":
        model = fetch(ALIASES["smolvlm-500m"]).path
        call = ["benchmarks.speed.stock", "caption", model, STOCK_FRAMES, work / "stock.json"]
    else:
        call = ["vidcap", "caption", "--style", system, "--output", work / f"{system}.jsonl"]
    subprocess.run([sys.executable, "-m", *map(str, [*call, *videos])], check=True)


def read_system(file: Path, clips: list[str]) -> dict[str, dict]:
    """Its records for these clips, from vidcap's JSON Lines or a JSON of clip and caption."""
    text = file.read_text("utf-8")
    if file.suffix == ".json":
        records = {clip: {"caption": caption} for clip, caption in json.loads(text).items()}
    else:
        records = {record["id"]: record for record in map(json.loads, text.splitlines())}
    return {clip: records[clip] for clip in clips if clip in records}


def auc(false: list[float], others: list[float]) -> float:
    """How often a false caption has a lower confidence than another."""
    return fmean((low < high) + (low == high) / 2 for low in false for high in others)


def row(records: dict[str, dict], verdicts: Verdicts, references: dict[str, list[str]]) -> list:
    judged = [(own, verdicts[clip, own["caption"]]) for clip, own in records.items()]
    counts = Counter(verdict["label"] for _, verdict in judged)
    false, others = (
        [own["confidence"] for own, v in judged if "confidence" in own and is_false(v) == wanted]
        for wanted in (True, False)
    )
    captions = {clip: own["caption"] for clip, own in records.items()}
    scored = score_captions(captions, {clip: references[clip] for clip in records}, meteor=False)
    return [
        *(len(judged), *(counts[label] for label in LABELS)),
        f"{fmean(verdict['facts'] for _, verdict in judged):.1f}",
        f"{auc(false, others):.2f}" if false and others else "",
        f"{scored.evaluation.scores['CIDEr']:.0f}",
    ]


def is_false(verdict: dict) -> bool:
    return verdict["label"] == "false"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clips", type=Path, help="holds clips.csv and the clips")
    parser.add_argument("work", type=Path)
    parser.add_argument("--split", default="tune", choices=["tune", "check"])
    parser.add_argument("--run", nargs="*", default=["sentence"], choices=SYSTEMS)
    arguments = parser.parse_args()
    with (arguments.clips / "clips.csv").open(encoding="utf-8", newline="") as table:
        rows = [own for own in csv.DictReader(table) if own["split"] == arguments.split]
    videos = {own["id"]: arguments.clips / f"{own['id']}.mp4" for own in rows}
    work, review = arguments.work, arguments.work / "review"
    work.mkdir(parents=True, exist_ok=True)
    for system in arguments.run:
        run(system, [*videos.values()], work)
    if review.exists():
        add_verdicts(read_review(review))
        shutil.rmtree(review)

    verdicts = read_verdicts()
    systems = {file.stem: read_system(file, [*videos]) for file in sorted(work.glob("*.json*"))}
    unjudged: dict[str, set[str]] = {}
    for clip, record in (pair for records in systems.values() for pair in records.items()):
        if (clip, record["caption"]) not in verdicts:
            unjudged.setdefault(clip, set()).add(record["caption"])
    if unjudged:
        write_review(review, videos, unjudged)
        sys.exit(f"{sum(map(len, unjudged.values()))} captions need a verdict: see {review}.")
    references = {own["id"]: [own["reference"]] for own in rows}
    print_table(
        ["System", "Clips", *LABELS, "True facts", "AUC", "CIDEr"],
        [[name, *map(str, row(own, verdicts, references))] for name, own in systems.items() if own],
    )


if __name__ == "__main__":
    main()
