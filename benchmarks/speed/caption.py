"""`vidcap caption`, beside stock transformers with the same model. Whole processes are timed."""

import json
import sys
from pathlib import Path

from benchmarks.speed.measure import Row, run_process
from vidcap.corpus.captions import read_predictions, read_references
from vidcap.inference.pretrained import SENTENCE_FRAMES
from vidcap.media.keyframes import representative_frames
from vidcap.metrics.scoring import score_captions

CLIPS, STOCK_FRAMES = 12, 8


def run(data: Path, work: Path) -> list[Row]:
    videos = sorted((data / "msvd-clips").iterdir())[:CLIPS]
    references = read_references(data / "annotations" / "msvd" / "testing_label.json")
    references = {video.stem: references[video.stem] for video in videos}
    times = {v.stem: representative_frames(v, most=SENTENCE_FRAMES).times for v in videos}
    (work / "times.json").write_text(json.dumps(times))

    def timed(name: str, *command: object) -> tuple[float, float, float]:
        """The command is followed by its output file and the videos."""
        seconds, megabytes, _ = run_process([sys.executable, "-m", *command, work / name, *videos])
        scored = score_captions(dict(read_predictions(work / name)), references, meteor=False)
        return seconds, megabytes, scored.evaluation.scores["CIDEr"]

    seconds, megabytes, cider = timed("ours.json", "vidcap", "caption", "--output")
    rows = []
    for peer, frames, target in (
        (f"stock transformers, {STOCK_FRAMES} frames", STOCK_FRAMES, 4),
        ("stock transformers, the same frames", work / "times.json", None),
    ):
        took, used, score = timed("stock.json", "benchmarks.speed.stock", "caption", frames)
        check = f"CIDEr {cider:.0f} against {score:.0f}"
        rows.append(
            Row(f"`caption`, {CLIPS} clips", peer, seconds, took, target, check, megabytes, used)
        )
    return rows
