"""Videos into features. The cache and `caption` share this code, so their features agree."""

import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from vidcap.errors import InputError, ModelError, UsageError, first_line
from vidcap.features.cache import CachedVideo as CachedVideo
from vidcap.features.cache import FeatureCache
from vidcap.features.parts import ClipFeatures
from vidcap.features.settings import FeatureSettings
from vidcap.results import Extraction, Failure, Span
from vidcap.runtime.memory import is_out_of_memory
from vidcap.runtime.parallel import batched, prefetch, reader_count
from vidcap.runtime.storage import full_disk_behind, writing
from vidcap.runtime.terminal import counted, log, progress
from vidcap.video.models.encoders import load_encoder
from vidcap.video.read.file import CHANGED, OUT_OF_MEMORY
from vidcap.video.read.frames import sample_converted

if TYPE_CHECKING:
    import torch

    from vidcap.video.models.encoder import FrameEncoder

PART_SECONDS = 10.0  # the most work that a kill can lose
_PART_BYTES = 2**28


@dataclass(frozen=True)
class Prepared:
    """A clip's frames, ready for the encoder."""

    pixels: list["torch.Tensor"]
    times: list[float]
    duration: float


class _Read(NamedTuple):
    video: CachedVideo
    source: str
    clip: Prepared


def prepare(
    path: Path,
    span: Span | None,
    encoder: "FrameEncoder",
    settings: FeatureSettings,
    used_frames: Sequence[int] | None = None,
) -> Prepared:
    return Prepared(
        *sample_converted(
            path,
            settings.frames,
            # A copy, since a crop is a view that keeps the whole of a wide frame alive.
            lambda picture: encoder.prepare(picture).clone(),
            only=used_frames,
            span=span,
            decoder=settings.decoder,
            square_pixels=encoder.square_pixels,
        )
    )


def encode(
    clips: Sequence[Prepared], encoder: "FrameEncoder", grid: int
) -> list[NDArray[np.float16]]:
    """(T, 1 + grid², D) for each clip."""
    if not clips:
        return []
    features = encoder.encode([frame for clip in clips for frame in clip.pixels], grid)
    return np.split(features, len(clips))


def fill_cache(
    cache: FeatureCache,
    videos: Sequence[CachedVideo],
    settings: FeatureSettings,
    device: "torch.device",
) -> Extraction:
    """Extract the videos that the cache lacks, or that have changed."""
    cache.require(settings)
    cache.require_own_index()  # before the work, not after it
    missing = _missing(cache, videos)
    failures: list[Failure] = []
    try:
        if missing:
            with writing(cache.folder):
                (cache.folder / "parts").mkdir(parents=True, exist_ok=True)
            log.info("Extracting %s with %s.", counted(len(missing), "clip"), settings)
            earlier = cache.settings or settings
            encoder = load_encoder(
                settings.encoder, device, earlier.revision, earlier.precision, earlier.preprocessing
            )
            settings = replace(
                settings,
                revision=encoder.revision,
                precision=encoder.precision,
                preprocessing=encoder.preprocessing,
            )
            _store(cache, settings, _encoded(cache, missing, encoder, settings, failures))
    except ModelError as error:
        if full_disk := full_disk_behind(error):
            raise full_disk from error
        raise
    finally:
        cache.digests.save()
        cache.write_index()
    return Extraction(
        cache.folder, len(missing) - len(failures), len(videos) - len(missing), tuple(failures)
    )


def _missing(cache: FeatureCache, videos: Sequence[CachedVideo]) -> list[CachedVideo]:
    missing = []
    with progress("Checking the cache", len(videos)) as advance:  # moved videos are read whole
        for video in videos:
            if not cache.is_current(video):
                missing.append(video)
            advance(1)
    if changed := [video for video in missing if video.id in cache.clips and cache.source(video)]:
        log.warning(
            "Replacing the features of %s, such as %s. Either the video has changed, or another "
            "one had its id.",
            *(counted(len(changed), "clip"), changed[0].path),
        )
    return missing


def _encoded(
    cache: FeatureCache,
    videos: Sequence[CachedVideo],
    encoder: "FrameEncoder",
    settings: FeatureSettings,
    failures: list[Failure],
) -> Iterator[ClipFeatures]:
    def read(video: CachedVideo) -> _Read | Failure:
        try:
            source = cache.source(video)
            clip = prepare(video.path, video.span, encoder, settings)
            if not source or source != cache.source(video):
                raise InputError(video.path, CHANGED)
        except InputError as error:
            return Failure(video.id, str(video.path), str(error))
        return _Read(video, source, clip)

    def finish(reads: Sequence[_Read]) -> Iterator[ClipFeatures | Failure]:
        try:
            encoded = encode([one.clip for one in reads], encoder, settings.grid)
        except Exception as error:
            is_full = encoder.device.type != "cpu" and is_out_of_memory(error)
            if isinstance(error, UsageError) or is_full:  # not one clip's fault
                raise
            if len(reads) == 1:
                yield _encoding_failure(reads[0].video, error)
            else:  # find the clip that is at fault
                yield from (outcome for one in reads for outcome in finish([one]))
            return
        for (video, source, clip), features in zip(reads, encoded, strict=True):
            times = np.array(clip.times)
            yield ClipFeatures(video.id, source, features, times, cache.path_to(video))

    batch_size = max(1, encoder.batch_size // settings.frames)
    workers = reader_count(on_cpu=encoder.device.type == "cpu")
    ahead = prefetch(read, videos, workers=workers, ahead=batch_size)
    with progress("Extracting", len(videos)) as advance:
        for batch in batched(ahead, batch_size):
            failed = [outcome for outcome in batch if isinstance(outcome, Failure)]
            ready = [outcome for outcome in batch if isinstance(outcome, _Read)]
            for outcome in (*failed, *finish(ready)):
                if isinstance(outcome, Failure):
                    log.error("%s", outcome.error)
                    failures.append(outcome)
                else:
                    yield outcome
            advance(len(batch))


def _encoding_failure(video: CachedVideo, error: Exception) -> Failure:
    cause = f"the encoder failed on it ({type(error).__name__}: {first_line(error).rstrip('.')})."
    cause = OUT_OF_MEMORY if is_out_of_memory(error) else cause
    return Failure(video.id, str(video.path), f"{video.path}: {cause}")


def _store(cache: FeatureCache, settings: FeatureSettings, clips: Iterable[ClipFeatures]) -> None:
    unsaved: list[ClipFeatures] = []
    saved_at = time.monotonic()
    try:
        for clip in clips:
            unsaved.append(clip)
            full = len(unsaved) * clip.features.nbytes >= _PART_BYTES
            if full or time.monotonic() - saved_at >= PART_SECONDS:
                part, unsaved = unsaved, []
                cache.add(settings, part)
                saved_at = time.monotonic()
    finally:  # on Ctrl-C too
        if unsaved:
            cache.add(settings, unsaved)
