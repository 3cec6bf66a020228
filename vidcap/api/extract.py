"""`extract`: fill the feature cache for a data set, or for video files."""

import os
from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

from vidcap.api.datasets import open_dataset
from vidcap.corpus.config import DatasetConfig, dataset_names
from vidcap.errors import UsageError
from vidcap.features.cache import FeatureCache
from vidcap.features.extract import CachedVideo
from vidcap.features.settings import FeatureSettings
from vidcap.features.store import cache_folder, fill_together, videos_of
from vidcap.output.inputs import VIDEO_EXTENSIONS, find_inputs, in_shard, parse_shard
from vidcap.results import Extraction, Failure
from vidcap.runtime.devices import resolve_device
from vidcap.runtime.model_names import full_name
from vidcap.runtime.storage import optional_path
from vidcap.runtime.terminal import log
from vidcap.video.read.frames import require_decoder

_DEFAULTS = {name: field.default for name, field in DatasetConfig.model_fields.items()}


def names_dataset(inputs: Sequence[str], data: Path | None) -> bool:
    """Whether the arguments name a data set. A bare word that is no file counts as a name."""
    if len(inputs) != 1:
        return not inputs
    name = inputs[0]
    is_bare_word = Path(name).name == name and not Path(name).suffix
    return (is_bare_word and not os.path.lexists(name)) or (
        Path(name).name == name and name in dataset_names(data)
    )


def extract(
    inputs: str | PathLike[str] | Sequence[str | PathLike[str]] = (),
    *,
    encoder: str | None = None,
    frames: int | None = None,
    grid: int | None = None,
    decoder: str = "pyav",
    out: str | PathLike[str] | None = None,
    files_from: str | PathLike[str] | None = None,
    exclude: str | Sequence[str] = (),
    shard: str | None = None,
    data: str | PathLike[str] | None = None,
    cache: str | PathLike[str] | None = None,
    device: str = "auto",
) -> Extraction:
    """Encode the frames of videos into the feature cache, and say where that cache is.

    `inputs` is the name of a data set, or video files and folders; without it, the default data
    set of data.toml is used. Only clips that are missing or have changed are encoded. A video that
    cannot be read is listed in the result's `failures`, and the others are still done.
    """
    require_decoder(decoder)
    given = [str(one) for one in ([inputs] if isinstance(inputs, str | PathLike) else inputs)]
    where, part = resolve_device(device), parse_shard(shard) if shard else None
    data_file, cache_root = optional_path(data), optional_path(cache)

    dataset, usual, root = None, _DEFAULTS, Path()
    if files_from is None and names_dataset(given, data_file):
        if exclude:
            raise UsageError("--exclude is for files and folders, and not for a data set.")
        dataset = open_dataset(given[0] if given else None, data_file)
        usual, root = dict(dataset.config), dataset.root
        videos = videos_of(dataset, [clip for clip in dataset.clips if in_shard(clip.id, part)])
    else:
        paths, listing = [Path(one) for one in given], optional_path(files_from)
        sources = find_inputs(
            paths, VIDEO_EXTENSIONS, files_from=listing, exclude=exclude, shard=part
        )
        videos = [CachedVideo(source.id, source.path) for source in sources]

    settings = FeatureSettings(
        full_name(encoder) if encoder else full_name(usual["encoder"], root),
        usual["frames"] if frames is None else frames,
        usual["grid"] if grid is None else grid,
        decoder=decoder,
    )
    if out:
        folder = Path(out)
    elif dataset:
        folder = cache_folder(dataset, settings.label, cache_root)
    else:
        folder = (cache_root or Path(".vidcap")) / "files" / settings.label
    store = FeatureCache(folder)
    # In a data set's own cache, data.toml decides what an id means.
    clashes = _clashes(store, videos) if out or not dataset else {}
    done = fill_together(store, [v for v in videos if v.id not in clashes], settings, where)
    failures = (*clashes.values(), *done.failures)
    return replace(done, failures=failures, dataset=dataset.name if dataset else None)


def _clashes(cache: FeatureCache, videos: Sequence[CachedVideo]) -> dict[str, Failure]:
    """Two folders may both hold a clip 0001, and the second must not replace the first."""
    clashes = {}
    for video in videos:
        if other := cache.rival(video):
            error = (
                f"{video.path}: the cache has the id '{video.id}' for another video, {other}. "
                "Give the folder that holds both, or another --out."
            )
            log.error("%s", error)
            clashes[video.id] = Failure(video.id, str(video.path), error)
    return clashes
