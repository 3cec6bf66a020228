"""Rebuild the starter model: python -m benchmarks.motion.starter CMU

A stopped command goes on when it is repeated. With --fold, the starter is left alone, and a model
is trained without that fold of the training and validation takes, for `captions --fold` to score.
"""

import argparse
import shutil
from dataclasses import replace
from pathlib import Path

from benchmarks.motion import cmu
from vidcap.api.train import train
from vidcap.motion.actions import STARTER
from vidcap.runs.record import RECORD_FILE, Record
from vidcap.runs.weights import WEIGHTS_FILE

EPOCHS = 30


def trained(arguments: argparse.Namespace) -> Path:
    folder = arguments.work / ("starter" if arguments.fold is None else f"fold-{arguments.fold}")
    if not (folder / "data.toml").exists():
        captioned, titled = (
            [
                replace(take, split="test") if take.fold == arguments.fold else take
                for take in cmu.read_takes(arguments, name)
                if take.split != "test"
            ]
            for name in ("cmu-ml", "cmu-titles")
        )
        cmu.write_dataset(folder, cmu.with_hints(captioned, titled), cmu.generated_from(captioned))
    return train(
        method="actions",
        data=folder / "data.toml",
        out=folder / "run",
        settings={"epochs": EPOCHS, "validate_every": EPOCHS},
        resume=True,
        device="cpu",
    ).run


def install(run: Path) -> None:
    record = Record.read(run)
    for name in RECORD_FILE, WEIGHTS_FILE, *record.files:
        shutil.copyfile(run / name, STARTER / name)
    record.dataset.file = None  # a path on this machine
    record.write(STARTER)


def main() -> None:
    parser = cmu.parser(__doc__)
    parser.add_argument("--fold", type=int, choices=range(cmu.FOLDS))
    arguments = parser.parse_args()
    run = trained(arguments)
    if arguments.fold is None:
        install(run)


if __name__ == "__main__":
    main()
