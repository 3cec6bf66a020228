"""A data set's features, from the cache or from another tool's files."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from vidcap.corpus.dataset import Clip, Dataset
from vidcap.errors import InputError, UsageError, VidcapError
from vidcap.features.cache import FeatureCache
from vidcap.features.external import read_external
from vidcap.features.extract import CachedVideo, fill_cache
from vidcap.features.settings import FeatureSettings
from vidcap.results import Extraction, Failure
from vidcap.runtime.checksum import checksum
from vidcap.runtime.cluster import gather
from vidcap.runtime.model_names import full_name
from vidcap.runtime.parallel import own_share
from vidcap.runtime.terminal import log

if TYPE_CHECKING:
    import torch


@dataclass(frozen=True)
class Store:
    clips: list[Clip]  # those that have features
    read: Callable[[Clip], NDArray[np.float16]]  # (T, P, D)
    settings: FeatureSettings | None  # None for another tool's features
    folder: Path
    failures: tuple[Failure, ...]
    digest: Callable[[Clip], str]  # changes when a clip's video, span or imported features do


def dataset_settings(dataset: Dataset) -> FeatureSettings:
    config = dataset.config
    return FeatureSettings(full_name(config.encoder, dataset.root), config.frames, config.grid)


def cache_folder(dataset: Dataset, label: str, cache: Path | None) -> Path:
    return (cache or dataset.config.cache or dataset.root / ".vidcap") / dataset.name / label


def videos_of(dataset: Dataset, clips: Sequence[Clip]) -> list[CachedVideo]:
    if dataset.kind != "videos":
        raise UsageError(
            f"The data set '{dataset.name}' has {dataset.kind}, and this needs videos."
        )
    return [CachedVideo(clip.id, clip.path, clip.span) for clip in clips]


def fill_together(
    cache: FeatureCache,
    videos: Sequence[CachedVideo],
    settings: FeatureSettings,
    device: "torch.device",
) -> Extraction:
    """Each process extracts its share of the videos. The result counts the work of all."""
    shares = gather(fill_cache(cache, own_share(videos), settings, device), device)
    return Extraction(
        cache.folder,
        sum(share.extracted for share in shares),
        sum(share.reused for share in shares),
        tuple(failure for share in shares for failure in share.failures),
    )


def open_cached(
    dataset: Dataset,
    clips: Sequence[Clip],
    settings: FeatureSettings,
    device: "torch.device",
    cache_root: Path | None,
) -> Store:
    """Extract what is missing, and read from the cache."""
    videos = videos_of(dataset, clips)
    cache = FeatureCache(cache_folder(dataset, settings.label, cache_root))
    failures = fill_together(cache, videos, settings, device).failures
    cache.refresh()
    failed = {failure.id for failure in failures}
    usable = [clip for clip in clips if clip.id in cache.clips and clip.id not in failed]
    _require_some(usable, dataset)
    assert cache.settings is not None
    settings = replace(cache.settings, encoder=settings.encoder)  # local weights may have moved
    return Store(
        usable,
        lambda clip: cache.read(clip.id),
        settings,
        cache.folder,
        failures,
        lambda clip: cache.source(CachedVideo(clip.id, clip.path, clip.span)),
    )


def open_external(dataset: Dataset, clips: Sequence[Clip], cache_root: Path | None) -> Store:
    usable, failures = [], []
    for clip in clips:
        try:
            read_external(clip)
            usable.append(clip)
        except InputError as error:
            log.error("%s", error)
            failures.append(Failure(clip.id, error.path, str(error)))
    _require_some(usable, dataset)
    folder = cache_folder(dataset, "external", cache_root)
    return Store(usable, read_external, None, folder, tuple(failures), _external_digest)


def _external_digest(clip: Clip) -> str:
    return checksum(read_external(clip).tobytes())[:32]


def _require_some(clips: Sequence[Clip], dataset: Dataset) -> None:
    if not clips:
        raise VidcapError(
            f"No clip of '{dataset.name}' can be read. Run `vidcap check` to see why."
        )
