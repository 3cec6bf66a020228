"""`train`: from a data set's name to a finished run."""

from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from vidcap.api.datasets import data_file_of, open_dataset
from vidcap.corpus.config import DATA_FILE
from vidcap.corpus.dataset import Dataset
from vidcap.errors import UsageError
from vidcap.features.settings import MAX_FRAMES
from vidcap.methods.table import method_class, reads_motion
from vidcap.results import Training
from vidcap.runs.config import Config
from vidcap.runs.folds import draw_folds
from vidcap.runs.paths import to_portable
from vidcap.runs.record import FoldsRecord, Plan, read_plan
from vidcap.runs.seen import data_digest
from vidcap.runtime.cluster import gather
from vidcap.runtime.devices import resolve_device
from vidcap.runtime.model_names import full_name
from vidcap.runtime.parallel import rank
from vidcap.runtime.storage import optional_path
from vidcap.runtime.terminal import log
from vidcap.training.folder import default_folder, require_usable
from vidcap.training.job import TrainingJob
from vidcap.training.monitor import require_tensorboard

_DEFAULTS = Config(method="baseline", seed=0)


def train(
    dataset: str | None = None,
    *,
    method: str | None = None,
    out: str | PathLike[str] | None = None,
    preset: str | None = None,
    settings: Mapping[str, Any] | None = None,
    seed: int | None = None,
    resume: bool = False,
    data: str | PathLike[str] | None = None,
    cache: str | PathLike[str] | None = None,
    device: str = "auto",
    folds: int | None = None,
    config: str | PathLike[str] | None = None,
    tensorboard: bool = False,
    encoder: str | None = None,
    frames: int | None = None,
) -> Training:
    """Train `method` (by default the baseline) on a data set of `data.toml`.

    `settings` changes single values of the `preset`, which is "cpu" on every device unless you
    choose "paper". `config` is a TOML file of these arguments, such as the one that every run
    writes, and an argument that you also give overrules it. With `folds`, all the clips are divided
    into that many folds, and `out` gets a run for each. `tensorboard` logs curves into the run.
    `encoder` and `frames` overrule those of `data.toml`.

    With `resume`, the same call starts a run, continues it, or finds it finished. Clips that
    cannot be read are left out, and listed in the result's `failures`.
    """
    asked = Config.model_construct(
        dataset=dataset,
        data=None if data is None else str(Path(data)),
        method=method,
        preset=preset,
        seed=seed,
        folds=folds,
        encoder=encoder and full_name(encoder),
        frames=frames,
        settings=dict(settings or {}),
    )
    if config is not None:
        asked = _with_file(Path(config), asked)
    if asked.seed is not None and not 0 <= asked.seed < 2**63:
        raise UsageError(f"The seed must be 0 or more, and below 2**63, not {asked.seed}.")
    if asked.frames is not None and not 1 <= asked.frames <= MAX_FRAMES:
        raise UsageError(f"--frames must be from 1 to {MAX_FRAMES}, not {asked.frames}.")
    if tensorboard:
        require_tensorboard()
    where, folder = resolve_device(device), optional_path(out)
    if folder:
        require_usable(folder, resume=resume)
    stored = read_plan(folder) if folder else None
    if stored and (conflict := _conflict(asked, stored)):
        raise UsageError(f"{folder}: was started with {conflict}. Choose another --out.")

    chosen = _as_stored(stored, asked) if stored else _DEFAULTS.overridden_by(asked)
    assert chosen.method is not None and chosen.seed is not None
    kind = method_class(chosen.method)
    values = chosen.to_settings(kind.settings_type)
    kind.check(values)
    corpus = _open_dataset(chosen, chosen.method)
    if dataset is None and asked.data_digest not in (None, data_digest(corpus)):
        log.warning(
            "The captions, splits or feature settings of '%s' have changed since %s was written, "
            "so this run will differ from that one.",
            corpus.name,
            config,
        )
    if isinstance(stored, FoldsRecord):
        division = stored.folds
    else:
        division = [] if chosen.folds is None else draw_folds(corpus, chosen.folds)
    fold = stored.dataset.fold if stored else None
    if not (division or fold):
        corpus.split("train")  # this refuses a data set without one, before a folder is made

    if folder is None:
        name = f"{corpus.name}-{chosen.method}" + (f"-{len(division)}folds" if division else "")
        preset = chosen.preset or (None if chosen.vidcap_version else "cpu")
        whole = chosen.model_copy(update={"dataset": corpus.name, "preset": preset})

        def resumes(plan: Plan) -> bool:
            return _conflict(whole, plan) is None and all(
                getattr(plan.dataset, key) == getattr(chosen, key) for key in ("encoder", "frames")
            )

        found = default_folder(name, resumes if resume else None) if rank() == 0 else Path()
        folder = gather(found, where)[0]
        if isinstance(stored := read_plan(folder), FoldsRecord):
            division = stored.folds

    split_by_id = bool(stored and stored.dataset.split_by_id)
    file = Path(chosen.data or DATA_FILE).absolute()
    job = TrainingJob(
        corpus.as_split_by_id() if split_by_id else corpus,
        data_file=file if file.exists() else None,
        method=chosen.method,
        settings=values,
        seed=chosen.seed,
        device=where,
        cache=optional_path(cache),
        tensorboard=tensorboard,
        fold=fold,
        encoder=chosen.encoder,
        frames=chosen.frames,
        split_by_id=split_by_id,
    )
    if division:
        return job.cross_validate(folder, division)
    return job.train(folder, may_remove=out is None)


def _with_file(path: Path, asked: Config) -> Config:
    written = Config.read(path)
    if asked.preset not in (None, written.preset) and written.settings:
        raise UsageError(
            f"--preset {asked.preset} would be overruled by the settings in {path}. "
            "Change single settings with --set, or name the preset in the file."
        )
    if asked.method not in (None, written.method):
        written.vidcap_version = None  # the file lacks that method's own settings
    return written.overridden_by(asked)


def _as_stored(stored: Plan, asked: Config) -> Config:
    """A run that is resumed supplies everything, except perhaps where its data now is."""
    name = stored.dataset.name
    data_file = data_file_of(name, optional_path(asked.data), stored.dataset.file)
    return Config(
        vidcap_version=stored.vidcap_version,
        dataset=name,
        data=str(data_file) if data_file else None,
        method=stored.method,
        seed=stored.seed,
        encoder=stored.dataset.encoder,
        frames=stored.dataset.frames,
        settings=stored.settings,
    )


def _conflict(asked: Config, stored: Plan) -> str | None:
    """The first thing that was asked for and differs from how the run was started, in words."""
    count = len(stored.folds) if isinstance(stored, FoldsRecord) else "none"
    for name, wished, started in (
        ("method", asked.method, stored.method),
        ("seed", asked.seed, stored.seed),
        ("data set", asked.dataset, stored.dataset.name),
        ("folds", asked.folds, count),
        ("--encoder", asked.encoder, stored.dataset.encoder or "unset"),
        ("--frames", asked.frames, stored.dataset.frames or "unset"),
    ):
        if wished not in (None, started):
            return f"{name} {started}, not {wished}"
    kind = method_class(stored.method).settings_type
    if asked.preset:
        wished_settings = kind.from_preset(asked.preset, asked.changes(kind))
    else:
        wished_settings = kind.from_values(stored.settings | asked.settings)
    for name, value in kind.from_values(stored.settings):
        # A preset cannot have had a value for a setting that is newer than the run.
        is_comparable = name in stored.settings or name in asked.settings
        wished = getattr(wished_settings, name)
        if is_comparable and to_portable(value, Path()) != to_portable(wished, Path()):
            return f"{name}={value}, not {wished}"
    return None


def _open_dataset(config: Config, method: str) -> Dataset:
    corpus = open_dataset(config.dataset, optional_path(config.data), motion=reads_motion(method))
    if reads_motion(method) != (corpus.kind == "motions"):
        raise UsageError(
            f"--method {method} cannot train on '{corpus.name}', which has {corpus.kind}."
        )
    given = {name: value for name in ("encoder", "frames") if (value := getattr(config, name))}
    if given and corpus.kind != "videos":
        raise UsageError(f"--{min(given)} is for videos, and '{corpus.name}' has {corpus.kind}.")
    if config.encoder and method.endswith("finetune"):
        raise UsageError(f"--method {method} brings its own encoder. Choose it with --set model=.")
    return replace(corpus, config=corpus.config.model_copy(update=given))
