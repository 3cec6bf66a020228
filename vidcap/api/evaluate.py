"""`evaluate`: score runs or prediction files, alone or beside others."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from vidcap.api import controls as control_systems
from vidcap.api.datasets import data_file_of, open_dataset
from vidcap.api.sides import Side, SideScorer, load_bertscore, score_side
from vidcap.api.systems import (
    RunOptions,
    RunShare,
    System,
    from_file,
    from_run,
    is_file,
    kind_of,
    parts_of,
    record_of,
)
from vidcap.corpus.captions import read_clips, read_predictions, read_rows
from vidcap.corpus.dataset import Clip, Dataset
from vidcap.corpus.splits import require_split
from vidcap.errors import UsageError
from vidcap.methods.table import reads_motion
from vidcap.metrics.scoring import compare
from vidcap.results import Evaluation
from vidcap.runs.folds import fold_runs
from vidcap.runs.record import Record
from vidcap.runtime.storage import optional_path
from vidcap.runtime.terminal import log

Paths = str | PathLike[str] | Sequence[str | PathLike[str]]
SCALE = 100


class Contender(NamedTuple):
    """A system to score: its name, and a run or a file for each seed."""

    name: str
    paths: list[Path]


@dataclass(frozen=True)
class Assessment:
    """An evaluation, and all that a report shows beside it."""

    evaluation: Evaluation
    sides: list[Side]
    reference: Side | None  # the one that --against names
    references: dict[str, Sequence[str]]
    clips: dict[str, Clip]  # empty where the references came from a file
    dataset: Dataset | None


def evaluate(
    run: Paths = (),
    *,
    predictions: Paths = (),
    references: str | PathLike[str] | None = None,
    against: Paths = (),
    systems: Mapping[str, Paths] | None = None,
    controls: bool | None = None,
    split: str | None = None,
    dataset: str | None = None,
    beam: int | None = None,
    meteor: bool = True,
    bertscore: bool = False,
    bertscore_model: str | None = None,
    data: str | PathLike[str] | None = None,
    cache: str | PathLike[str] | None = None,
    device: str = "auto",
    cost: bool = False,
    allow_overlap: bool = False,
) -> Evaluation:
    """Score runs on a split, or predictions files against references or a data set.

    A folder from `train(folds=K)` is scored out of fold, on every clip. Runs with equal settings
    are seeds of one system and are averaged, and so are the files in `predictions`. `systems` adds
    runs or files by name.

    The result's scores are the first system's. With several systems or with folds, its `systems`
    lists them all, each compared with `against` or else with the first. The constant caption and
    the lookups of the nearest clips are then listed too, unless `controls` is false.

    `bertscore` adds BERTScore, from `bertscore_model` or else roberta-large. `cost` adds each run's
    parameters, training time, time a caption and memory. A run is refused if it was trained on any
    of the held-out clips, unless `allow_overlap` is true.
    """
    return assess(
        [*_paths(run), *_paths(predictions)],
        _paths(against),
        named={name: _paths(paths) for name, paths in (systems or {}).items()},
        controls=controls,
        references=optional_path(references),
        split=split,
        dataset=dataset,
        meteor=meteor,
        bertscore=bertscore,
        bertscore_model=bertscore_model,
        data=optional_path(data),
        options=RunOptions(beam, optional_path(cache), device, cost, allow_overlap),
    ).evaluation


def assess(
    ours: Sequence[Path],
    theirs: Sequence[Path],
    *,
    named: Mapping[str, list[Path]],
    options: RunOptions,
    controls: bool | None = None,
    as_table: bool = False,
    references: Path | None = None,
    split: str | None = None,
    dataset: str | None = None,
    meteor: bool = True,
    bertscore: bool = False,
    bertscore_model: str | None = None,
    data: Path | None = None,
) -> Assessment:
    if options.beam is not None and not 1 <= options.beam <= 256:
        raise UsageError(f"--beam must be from 1 to 256, not {options.beam}.")
    entries, reference_index = _entries(ours, theirs, named)
    runs = [path for entry in entries for path in entry.paths if not is_file(path)]
    if references and (runs or dataset):
        raise UsageError("--references goes with --predictions. A run is scored on a data set.")
    if not (references or runs or dataset or data):
        raise UsageError("Say what to score against: --references FILE or --dataset NAME.")
    if options.cost and not runs:
        raise UsageError("--cost measures runs, and a file of predictions does not say its cost.")
    has_folds = any(map(fold_runs, runs))
    as_table = as_table or has_folds or bool(controls or named) or len({*map(kind_of, ours)}) > 1

    corpus, parts, clips = None, {}, []
    if references:
        files = [path for entry in entries for path in entry.paths]
        split = split or _predicted_split(references, files)
        known = read_clips(references, split, files)
        split = require_split(split) if split else "all"
        stated: dict[str, Any] = {"split": split, "references_file": str(references)}
    else:
        corpus = _open([*map(record_of, runs)], dataset, data)
        is_refolded = any(record_of(run).dataset.fold for run in runs)
        split = require_split(split) if split else "test" if is_refolded else _usual_split(corpus)
        parts = {run: parts_of(run, corpus, split) for run in runs}
        clips = _shared_clips(parts) if runs else corpus.split(split)
        known = [clip.captioned() for clip in clips]
        out_of_fold = has_folds and split == "test"
        stated = {"dataset": corpus.name, "split": "out of fold" if out_of_fold else split}
    truth = {clip.id: clip.captions for clip in known}

    def system(path: Path) -> System:
        if path in parts:
            return from_run(path, parts[path], options)
        return from_file(path, known)

    scorer = SideScorer(
        truth,
        meteor,
        load_bertscore(bertscore_model, options.device) if bertscore or bertscore_model else None,
    )
    sides = [score_side(name, [*map(system, paths)], scorer) for name, paths in entries]
    if as_table and controls is not False:
        shares = [*parts.values()] or ([[RunShare(None, corpus, clips)]] if corpus else [])
        taken = {side.name for side in sides}
        for control in _controls(shares, options):
            name = str(control.path) + " (control)" * (str(control.path) in taken)
            sides.append(score_side(name, [control], scorer))

    reference = None if reference_index is None else sides[reference_index]
    evaluation = _evaluation(sides, reference, stated | {"scale": SCALE}, as_table)
    by_id = {clip.id: clip for clip in clips}
    return Assessment(evaluation, sides, reference, dict(truth), by_id, corpus)


def _paths(given: Paths) -> list[Path]:
    return [Path(one) for one in ([given] if isinstance(given, str | PathLike) else given)]


def _entries(
    ours: Sequence[Path], theirs: Sequence[Path], named: Mapping[str, list[Path]]
) -> tuple[list[Contender], int | None]:
    """The systems, and the place among them of the one that `theirs` gives."""
    by_kind: dict[str, list[Path]] = {}
    for path in ours:
        by_kind.setdefault(kind_of(path), []).append(path)
    entries = [Contender(", ".join(map(str, paths)), paths) for paths in by_kind.values()]
    entries += [Contender(name, paths) for name, paths in named.items()]
    if not entries or not all(entry.paths for entry in entries):
        raise UsageError("Give a run, or --predictions FILE with --references FILE.")
    for name, paths in named.items():
        _require_seeds(paths, f"Give each system a name of its own, and not both '{name}'.")
    if not theirs:
        return entries, None

    advice = "Put --against before each run or file of the other system."
    _require_seeds(theirs, advice)
    places = [i for i, entry in enumerate(entries) if set(entry.paths) == set(theirs)]
    if places and len(entries) > 1:
        return entries, places[0]
    # A shell turns `a-* --against b-*` into one run to compare with, and all the others as ours.
    if not is_file(theirs[0]) and kind_of(theirs[0]) in by_kind:
        _require_seeds(ours, advice)
    return [*entries, Contender(", ".join(map(str, theirs)), list(theirs))], len(entries)


def _require_seeds(paths: Sequence[Path], advice: str) -> None:
    for path in paths[1:]:
        if kind_of(path) != kind_of(paths[0]):
            raise UsageError(
                f"{paths[0]} and {path} are not seeds of one system, so their scores cannot be "
                f"averaged. {advice}"
            )


def _shared_clips(parts: Mapping[Path, Sequence[RunShare]]) -> list[Clip]:
    clips = {run: [clip for part in own for clip in part.clips] for run, own in parts.items()}
    first, *others = clips
    for run in others:
        if {clip.id for clip in clips[run]} != {clip.id for clip in clips[first]}:
            raise UsageError(
                f"{first} and {run} held out different clips, so they cannot be compared. "
                "Train both with --folds, or neither."
            )
    return clips[first]


def _predicted_split(references: Path, files: Sequence[Path]) -> str | None:
    """The one split of the references that all the predictions are for, if there is one."""
    splits = {row.split for row in read_rows(references) if row.text}
    if len(splits) < 2:
        return None
    known = read_clips(references)
    said = {clip for file in files for clip, _ in read_predictions(file, known)}
    said &= {clip.id for clip in known}
    for split in sorted(filter(None, splits)):
        if said and said <= {clip.id for clip in read_clips(references, split)}:
            log.info("The predictions are all of the %s split, so that is scored.", split)
            return split
    return None


def _controls(runs: Sequence[Sequence[RunShare]], options: RunOptions) -> list[System]:
    if not runs or not any(clip.split == "train" for clip in runs[0][0].dataset.clips):
        log.info("There are no controls, since they need a data set with training clips.")
        return []
    constant = control_systems.constant(runs[0])
    if runs[0][0].run is None or runs[0][0].dataset.kind == "motions":
        log.info("The nearest clips are left out, since they need a video run's features.")
        return [constant]
    return [constant, *control_systems.lookups(runs, options)]


def _evaluation(
    sides: Sequence[Side], reference: Side | None, stated: dict[str, Any], as_table: bool
) -> Evaluation:
    """The first side's, with the comparisons and the list of systems that were asked for."""
    evaluation = replace(sides[0].evaluation, protocol=stated | sides[0].evaluation.protocol)
    if reference and reference is not sides[0]:
        names = [str(system.path) for system in reference.systems]
        evaluation.protocol["against"] = {"systems": names, "scores": reference.evaluation.scores}
        evaluation = replace(evaluation, comparison=compare(sides[0].scored, reference.scored))
    if not as_table:
        return evaluation
    base, listed = reference or sides[0], []
    for side in sides:
        compared = None if side is base else compare(side.scored, base.scored)
        listed.append(
            {"name": side.name, **replace(side.evaluation, comparison=compared).to_dict()}
        )
    evaluation.protocol["compared_with"] = base.name
    return replace(evaluation, systems=tuple(listed))


def _open(records: Sequence[Record], name: str | None, data: Path | None) -> Dataset:
    if not records:
        return open_dataset(name, data)
    trained_on = records[0].dataset
    name = name or trained_on.name
    data = data_file_of(name, data, trained_on.file)
    return open_dataset(name, data, motion=reads_motion(records[0].method))


def _usual_split(dataset: Dataset) -> str:
    splits = {clip.split for clip in dataset.clips}
    if "test" not in splits and "validate" in splits:
        log.info("'%s' has no test split, so its validation split is scored.", dataset.name)
        return "validate"
    return "test"
