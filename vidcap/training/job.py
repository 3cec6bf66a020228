"""Training into a folder: one run, or a run for each fold."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import mean, median_low
from typing import Any

import torch

from vidcap._version import __version__
from vidcap.corpus.dataset import Clip, Dataset
from vidcap.errors import Interrupted, UsageError, VidcapError
from vidcap.methods.common.method import Inputs, Method, Request
from vidcap.methods.common.settings import Settings
from vidcap.methods.table import method_class
from vidcap.results import Failure, Training
from vidcap.runs import seen
from vidcap.runs.backbone import profile_of
from vidcap.runs.config import Config
from vidcap.runs.damage import damaged
from vidcap.runs.folds import fold_folder, split_by
from vidcap.runs.log import read_log
from vidcap.runs.record import RECORD_FILE, DataRecord, Fold, FoldsRecord, Record, read_plan
from vidcap.runs.run import load_run, save_run
from vidcap.runs.state import STATE_FILE
from vidcap.runtime.cluster import gather, isolated_accelerate
from vidcap.runtime.parallel import rank
from vidcap.runtime.storage import TEMPORARY_SUFFIX
from vidcap.runtime.terminal import counted, log
from vidcap.training.folder import occupied, require_usable
from vidcap.training.loop import NoSteps, Trainer
from vidcap.training.monitor import Curves


@dataclass(frozen=True)
class TrainingJob:
    """What to train, with every choice made."""

    dataset: Dataset
    data_file: Path | None  # absolute
    method: str
    settings: Settings
    seed: int
    device: torch.device
    cache: Path | None = None
    tensorboard: bool = False
    fold: Fold | None = None
    encoder: str | None = None  # these two are in `dataset` already, and are only to be recorded
    frames: int | None = None
    split_by_id: bool = False  # so is this

    def train(self, folder: Path, *, may_remove: bool = False) -> Training:
        """Start the run in `folder`, continue it, or find it finished."""
        stored = Record.read(folder) if (folder / RECORD_FILE).exists() else None
        if stored and stored.outcome:
            load_run(folder, torch.device("cpu"))  # it has not finished if its model is lost
            now = self._record(self._open_inputs(folder, stored))
            self._require_same_data(folder, stored.dataset, now.dataset)
            log.info("%s has finished already.", folder)
            return _result(folder, stored, ())
        method_class(self.method).check_resumable(folder)
        with occupied(folder, may_remove=may_remove):
            inputs = self._open_inputs(folder, stored)
            record = self._record(inputs)
            if stored:
                self._require_same_data(folder, stored.dataset, record.dataset)
            with isolated_accelerate():
                self._fit(folder, record, inputs)
            return _result(folder, record, inputs.failures)

    def cross_validate(self, folder: Path, folds: list[Fold]) -> Training:
        """Train each fold that has not finished."""
        record = FoldsRecord(**self._plan(self.dataset.clips), folds=folds)
        record.dataset.content = seen.files_digest(self.dataset.clips)
        if stored := read_plan(folder):
            self._require_same_data(folder, stored.dataset, record.dataset)
        gather(None, self.device)
        if rank() == 0 and not stored:
            with occupied(folder, may_remove=False):
                record.write(folder)
                self._config(len(folds)).write(folder)
        runs = []
        for fold in folds:
            log.info("Fold %d of %d.", fold.number, len(folds))
            run = fold_folder(folder, fold.number)
            require_usable(run, resume=True)
            gather(None, self.device)
            try:
                runs.append(replace(self, fold=fold).train(run))
            except Interrupted as stop:
                stop.args = (f"Go on with --resume --out {folder}",)
                raise
        scores = [run.best_score for run in runs if run.best_score is not None]
        failures = {failure.id: failure for run in runs for failure in run.failures}
        return Training(
            folder,
            self.method,
            best_epoch=median_low(run.best_epoch for run in runs),
            best_score=mean(scores) if scores else None,
            failures=tuple(failures.values()),
            folds=tuple(runs),
        )

    def _open_inputs(self, folder: Path, stored: Record | None) -> Inputs:
        dataset = split_by(self.fold, self.dataset) if self.fold else self.dataset
        clips = [clip for clip in dataset.clips if clip.split != "test"]
        spec = stored.inputs if stored else None
        request = Request(dataset, clips, self.device, self.cache, spec, is_training=True)
        try:
            inputs = method_class(self.method).open_inputs(self.settings, request)
        except (KeyError, TypeError) as error:
            if stored and stored.format_version == 1:  # it has no checksum to have caught this
                raise damaged(folder / RECORD_FILE, f"its inputs are wrong at {error}") from error
            raise
        if not inputs.split("train"):
            raise VidcapError(f"No training clip of '{dataset.name}' can be read.")
        return inputs

    def _record(self, inputs: Inputs) -> Record:
        record = Record(**self._plan(inputs.clips), inputs=inputs.input_spec)
        record.dataset.content = seen.content_digest(inputs)
        digests = list(zip(inputs.clips, seen.clip_digests(inputs), strict=True))
        record.trained_on, record.validated_on = (
            sorted({digest for clip, digest in digests if clip.split == split})
            for split in ("train", "validate")
        )
        if self.dataset.kind == "features":
            record.profile = profile_of(inputs)
        return record

    def _fit(self, folder: Path, record: Record, inputs: Inputs) -> None:
        torch.manual_seed(self.seed)
        method = method_class(self.method).create(self.settings, inputs)
        has_steps = any(parameter.requires_grad for parameter in method.model.parameters())
        gather(None, self.device)  # this starts the process group, with its long timeout
        trainer = (Trainer if has_steps else NoSteps)(
            method, inputs, folder, self.seed, self.device
        )
        gather(None, self.device)  # all must have read the folder before the first one writes
        if rank() == 0:
            for leftover in folder.glob(f".*{TEMPORARY_SUFFIX}"):
                leftover.unlink()
            save_run(folder, record, method)
            if not self.fold:
                self._config().write(folder)
        self._announce(folder, method, inputs)
        with closing(Curves()) as curves:
            if self.tensorboard:
                curves.start(folder, trainer.global_step)
            record.outcome = trainer.run(curves)
        if rank() == 0:
            record.write(folder)
            (folder / STATE_FILE).unlink(missing_ok=True)
        gather(None, self.device)

    def _announce(self, folder: Path, method: Method[Any], inputs: Inputs) -> None:
        log.info(
            "Training %s (%s) on %s of '%s', on %s, into %s.",
            self.method,
            counted(sum(weight.numel() for weight in method.weights().values()), "weight"),
            counted(len(inputs.split("train")), "clip"),
            self.dataset.name,
            self.device,
            folder,
        )

    def _plan(self, clips: Sequence[Clip]) -> dict[str, Any]:
        data = DataRecord(
            name=self.dataset.name,
            file=str(self.data_file) if self.data_file else None,
            digest=seen.captions_digest(clips),
            fold=self.fold,
            encoder=self.encoder,
            frames=self.frames,
            split_by_id=self.split_by_id,
        )
        settings = self.settings.model_dump(mode="json")
        return {"method": self.method, "seed": self.seed, "settings": settings, "dataset": data}

    def _config(self, folds: int | None = None) -> Config:
        return Config(
            vidcap_version=__version__,
            dataset=self.dataset.name,
            data=str(self.data_file) if self.data_file else None,
            data_digest=seen.data_digest(self.dataset),
            method=self.method,
            seed=int(self.seed),
            folds=folds,
            encoder=self.encoder,
            frames=self.frames,
            settings=self.settings.model_dump(mode="json"),
        )

    def _require_same_data(self, folder: Path, then: DataRecord, now: DataRecord) -> None:
        if then.digest != now.digest:
            raise self._changed(folder, "clips or captions")
        if then.content is None:  # a record of version 1
            log.warning(
                "%s kept no checksum of its %s. If you have replaced any, start a new run instead.",
                *(folder, self.dataset.kind),
            )
        elif then.content != now.content:
            raise self._changed(folder, self.dataset.kind)

    def _changed(self, folder: Path, what: str) -> UsageError:
        return UsageError(
            f"{folder}: the {what} of '{self.dataset.name}' have changed since this run began, "
            "so it does not fit them. Restore them, or start a new run with another --out."
        )


def _result(folder: Path, record: Record, failures: tuple[Failure, ...]) -> Training:
    assert record.outcome is not None
    best = record.outcome
    return Training(
        folder, record.method, best.best_epoch, best.best_score, read_log(folder), failures
    )
