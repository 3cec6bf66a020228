"""A cross-validation: one folder with folds.json, and an ordinary run for each fold."""

from dataclasses import replace
from pathlib import Path

from vidcap.corpus.dataset import Dataset
from vidcap.corpus.folds import folds
from vidcap.errors import StorageError
from vidcap.runs.record import FOLDS_FILE, RECORD_FILE, Fold, FoldsRecord, Record


def draw_folds(dataset: Dataset, count: int) -> list[Fold]:
    """Runs keep these lists of ids, so their folds stay the same if clips are added later."""
    return [
        Fold(
            number=number,
            test=[clip.id for clip in view.split("test")],
            validation=[clip.id for clip in view.split("validate")],
        )
        for number, view in enumerate(folds(dataset, count), start=1)
    ]


def fold_folder(folder: Path, number: int) -> Path:
    return folder / f"fold-{number}"


def fold_runs(folder: Path) -> list[Path]:
    """The run of each fold, in order. There are none unless `train --folds` made the folder."""
    if not (folder / FOLDS_FILE).exists():
        return []
    runs = [fold_folder(folder, fold.number) for fold in FoldsRecord.read(folder).folds]
    for run in runs:
        if not (run / RECORD_FILE).exists() or Record.read(run).outcome is None:
            raise StorageError(
                f"{run}: has not been trained to its end. "
                f"Go on with `vidcap train --resume --out {folder}`."
            )
    return runs


def split_by(fold: Fold, dataset: Dataset) -> Dataset:
    """The data set with the fold's held-out clips as its test split."""
    splits = dict.fromkeys(fold.test, "test") | dict.fromkeys(fold.validation, "validate")
    clips = [replace(clip, split=splits.get(clip.id, "train")) for clip in dataset.clips]
    return replace(dataset, clips=clips)


def dataset_of(record: Record, dataset: Dataset) -> Dataset:
    """The data set split as the run saw it, which for a fold is not as data.toml splits it."""
    if dataset.name != record.dataset.name:
        return dataset
    if record.dataset.fold:
        return split_by(record.dataset.fold, dataset)
    return dataset.as_split_by_id() if record.dataset.split_by_id else dataset
