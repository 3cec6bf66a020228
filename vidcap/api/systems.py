"""What `evaluate` scores: the captions of a run, of a run for each fold, or of a file."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from vidcap.corpus.captions import read_predictions
from vidcap.corpus.dataset import Clip, Dataset
from vidcap.corpus.rows import Captioned
from vidcap.errors import UsageError
from vidcap.results import Evaluation, Failure
from vidcap.runs.folds import dataset_of, fold_runs
from vidcap.runs.log import read_log
from vidcap.runs.record import Record
from vidcap.runtime.model_names import full_name


@dataclass(frozen=True)
class System:
    path: Path
    rows: list[tuple[str, str]]  # each id and caption
    protocol: dict[str, Any]
    own_scores: Evaluation | None = None  # the method's, such as timing scores or route shares
    epochs: list[dict[str, Any]] = field(default_factory=list)
    failures: tuple[Failure, ...] = ()
    cost: dict[str, float] | None = None


@dataclass(frozen=True)
class RunOptions:
    """How runs are to caption."""

    beam: int | None = None
    cache: Path | None = None
    device: str = "auto"
    cost: bool = False
    allow_overlap: bool = False


@dataclass(frozen=True)
class RunShare:
    """One trained model, the data set split as it saw it, and the clips that it is to caption."""

    run: Path | None  # None for a predictions file
    dataset: Dataset
    clips: list[Clip]


def is_file(path: Path) -> bool:
    """Whether it is meant as a predictions file, and not as a run."""
    return not path.is_dir() and (path.exists() or bool(path.suffix))


def record_of(folder: Path) -> Record:
    """A run's record, or that of the first fold."""
    return Record.read((fold_runs(folder) or [folder])[0])


def kind_of(path: Path) -> str:
    """Equal for seeds of one system. All predictions files are of one kind."""
    if is_file(path):
        return "file"
    record = record_of(path)
    features = record.inputs.get("settings") or {}
    read = [features.get(key) for key in ("revision", "frames", "grid")]
    return json.dumps([record.method, record.settings, read, len(fold_runs(path))], sort_keys=True)


def parts_of(folder: Path, dataset: Dataset, split: str) -> list[RunShare]:
    """A clip that is in this split of several folds goes to the first of them."""
    runs, trained_on = fold_runs(folder), record_of(folder).dataset.name
    if runs and trained_on != dataset.name:
        raise UsageError(
            f"{folder}: holds folds of '{trained_on}'. To score on '{dataset.name}', "
            f"name one of them, such as {runs[0]}."
        )
    parts, taken = [], set[str]()
    for run in runs or [folder]:
        view = dataset_of(Record.read(run), dataset)
        if clips := [clip for clip in view.split(split) if clip.id not in taken]:
            parts.append(RunShare(run, view, clips))
            taken.update(clip.id for clip in clips)
    return parts


def from_file(path: Path, references: Sequence[Captioned]) -> System:
    protocol = {"predictions": str(path), "decoding": "as given"}
    return System(path, read_predictions(path, references), protocol)


def moved_encoder(folder: Path, dataset: Dataset) -> str | None:
    """The data set's encoder, if the run's was a local one that is no longer there."""
    recorded = Path((Record.read(folder).inputs.get("settings") or {}).get("encoder", ""))
    has_moved = recorded.is_absolute() and not recorded.exists()
    return full_name(dataset.config.encoder, dataset.root) if has_moved else None


def from_run(folder: Path, parts: Sequence[RunShare], options: RunOptions) -> System:
    """Each part's clips are captioned by its own model, and the captions are scored together."""
    systems = [_from_part(part, options) for part in parts]
    if not fold_runs(folder):
        return systems[0]
    protocol = systems[0].protocol | {"run": str(folder), "folds": len(parts)}
    if seen := [clip for system in systems for clip in system.protocol.get("trained_on", ())]:
        protocol["trained_on"] = seen
    return System(
        folder,
        [row for system in systems for row in system.rows],
        protocol,
        _mean_over_folds([system.own_scores for system in systems if system.own_scores]),
        systems[0].epochs,
        tuple(failure for system in systems for failure in system.failures),
        mean_cost([system.cost for system in systems]),
    )


def mean_cost(costs: Sequence[dict[str, float] | None]) -> dict[str, float] | None:
    """Over folds or seeds."""
    if not (known := [cost for cost in costs if cost]):
        return None
    means = {key: round(fmean(cost[key] for cost in known), 2) for key in known[0]}
    return means | {"parameters": round(means["parameters"])}


def _from_part(part: RunShare, options: RunOptions) -> System:
    from vidcap.api.cost import measure_cost
    from vidcap.api.overlap import require_unseen
    from vidcap.methods.common.method import Request
    from vidcap.methods.common.predict import predict
    from vidcap.methods.table import reads_motion
    from vidcap.runs.backbone import warn_if_unlike
    from vidcap.runs.run import load_run
    from vidcap.runtime.devices import resolve_device

    folder, dataset, where = part.run, part.dataset, resolve_device(options.device)
    assert folder is not None
    run = load_run(folder, where, options.beam, moved_encoder(folder, dataset))
    method, name = run.method, run.record.method
    if reads_motion(name) != (dataset.kind == "motions"):
        raise UsageError(
            f"{folder}: a {name} run cannot read the {dataset.kind} of '{dataset.name}'."
        )
    request = Request(dataset, part.clips, where, options.cache, run.record.inputs)
    inputs = method.open_inputs(method.settings, request)
    warn_if_unlike(run.record, inputs)
    seen = require_unseen(folder, run.record, dataset, inputs, allow=options.allow_overlap)
    decoded, epochs, cost = predict(method, inputs, inputs.clips), read_log(folder), None
    if options.cost:
        tables = sum((folder / file).stat().st_size for file in run.record.files)
        cost = measure_cost(method, inputs, sum(epoch["seconds"] for epoch in epochs), tables)
    protocol = {"run": str(folder), "method": name, "decoding": method.decoding()}
    return System(
        folder,
        [(clip.id, result.text) for clip, result in zip(inputs.clips, decoded, strict=True)],
        protocol | ({"trained_on": seen} if seen else {}),
        method.measure(inputs.clips, decoded),
        epochs,
        inputs.failures,
        cost,
    )


def _mean_over_folds(folds: Sequence[Evaluation]) -> Evaluation | None:
    """A method's own figures, weighted by clips. Those that are not numbers are listed by fold."""
    if not folds:
        return None
    counts = [max(fold.count, 1) for fold in folds]

    def mean(values: list[Any]) -> Any:
        if all(isinstance(value, dict) for value in values):
            shared = [key for key in values[0] if all(key in value for value in values)]
            return {key: mean([value[key] for value in values]) for key in shared}
        if all(isinstance(value, float) for value in values):
            return float(np.average(values, weights=counts))
        return values[0] if all(value == values[0] for value in values) else values

    scores, protocol = mean([f.scores for f in folds]), mean([f.protocol for f in folds])
    return replace(folds[0], scores=scores, intervals={}, protocol=protocol)
