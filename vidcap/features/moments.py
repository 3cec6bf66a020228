"""The moments of a library of videos: each short clip whole, and each long video shot by shot.

Their features live in an ordinary cache. Two short cuts lie beside it, and either is made again if
it is lost: `shots/` has each long video's spans, and `moments.npz` has all the features in one
piece, so that a repeated search need not open thousands of parts.
"""

import json
import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from vidcap.errors import InputError, StorageError
from vidcap.features.cache import CachedVideo, FeatureCache
from vidcap.features.extract import fill_cache
from vidcap.features.settings import FeatureSettings
from vidcap.output.inputs import Source
from vidcap.results import Failure, Span
from vidcap.runtime.fingerprint import DIGEST_PREFIX, Digests, stamp
from vidcap.runtime.storage import write_json
from vidcap.runtime.terminal import log, progress
from vidcap.video.read.file import CHANGED, blaming, require_unchanged
from vidcap.video.read.frames import probe
from vidcap.video.search.table import MomentTable

if TYPE_CHECKING:
    import torch

FRAMES = 4  # of each piece
_LONGEST_PIECE_SECONDS = 10  # so that there is a frame at least every 2.5 s
_LONGEST_CLIP_SECONDS = 30.5
_TABLE_NAME = "moments.npz"

_Moment = tuple[str, Span, np.ndarray]  # its video's digest, its span and its features


class Moments:
    """Videos go by their digests, so one that is moved or copied is not encoded again."""

    def __init__(self, folder: Path, settings: FeatureSettings) -> None:
        self._folder, self._settings = folder, settings
        self.table = MomentTable.read(folder / _TABLE_NAME)

    @cached_property
    def _cache(self) -> FeatureCache:
        return FeatureCache(self._folder)

    @property
    def revision(self) -> str | None:
        """Of the weights that made the features, if there are any."""
        return (self.table or self._cache.settings or self._settings).revision

    def update(
        self, sources: Sequence[Source], device: "torch.device"
    ) -> tuple[dict[str, str], list[Failure]]:
        """Add the videos that are new or changed. Gives each id's digest, and the failures."""
        remembered = Digests(self._folder)
        known = set(self.table.digests.tolist() if self.table else ())
        digests, plans, failures = {}, {}, []
        try:
            with progress("Looking through the videos", len(sources), "videos") as advance:
                for source in sources:
                    try:
                        digest = remembered.of(source.path)
                        if digest not in known and digest not in plans:
                            plans[digest] = source, self._plan(source.path, digest)
                        digests[source.id] = digest
                    except InputError as error:
                        log.error("%s", error)
                        failures.append(Failure(source.id, str(source.path), str(error)))
                    advance(1)
        finally:
            if digests:
                remembered.save()
        errors = self._extract(plans, device) if plans else {}
        for source in sources if errors else ():
            if cause := errors.get(digests.get(source.id, "")):
                failures.append(Failure(source.id, str(source.path), cause))
        return digests, failures

    def _plan(self, path: Path, digest: str) -> list[Span]:
        """The spans of the video's moments."""
        before, duration = stamp(path), probe(path).duration
        if duration <= _LONGEST_CLIP_SECONDS:
            return [(0.0, duration)]
        file = self._folder / "shots" / f"{digest.removeprefix(DIGEST_PREFIX)}.json"
        with suppress(OSError, ValueError, TypeError):
            return [(float(start), float(end)) for start, end in json.loads(file.read_bytes())]
        from vidcap.video.scenes.events import find_events  # imports OpenCV

        with blaming(path):
            spans = [piece for event in find_events(path) for piece in pieces_of(event)]
        require_unchanged(path, before)
        write_json(file, spans)
        return spans

    def _extract(
        self, plans: Mapping[str, tuple[Source, list[Span]]], device: "torch.device"
    ) -> dict[str, str]:
        """Fill the cache, and take in what it then holds. Gives the error of each failed digest."""
        cache = self._cache
        self._require_searchable()
        cache.digests = Digests(self._folder)  # with those that have just been saved
        # A clip goes by its source, which is the same under whatever id `extract` has cached it.
        wanted = {
            digest: [{cache.source(clip): clip for clip in own} for own in _clips(digest, *plan)]
            for digest, plan in plans.items()
        }
        clips = {
            key: clip for video in wanted.values() for own in video for key, clip in own.items()
        }
        held = {location.source for location in cache.clips.values()}
        missing = [clip for key, clip in clips.items() if key not in held]
        done = fill_cache(cache, missing, self._settings, device)
        self._require_searchable()
        causes = {failure.path: failure.error for failure in done.failures}

        ids = {location.source: clip_id for clip_id, location in cache.clips.items()}
        errors: dict[str, str] = {}
        whole: list[_Moment] = []
        partial: list[_Moment] = []
        for digest, (source, spans) in plans.items():
            moments = [
                (digest, span, np.stack(cache.read_many([ids[key] for key in own]))[:, :, 0])
                for span, own in zip(spans, wanted[digest], strict=True)
                if all(key in ids for key in own)
            ]
            if cache.digests.of(source.path) != digest:
                moments = []
            if len(moments) == len(spans):
                whole += moments
                continue
            partial += moments
            if not (cause := causes.get(str(source.path))):
                log.error("%s", cause := f"{source.path}: {CHANGED}")
            errors[digest] = cause
        if whole:
            with suppress(StorageError):  # a finished cache may be read-only
                self._append(whole).write(self._folder / _TABLE_NAME)
        if partial:  # these are searched but not saved, so that the rest is tried again
            self._append(partial)
        return errors

    def _append(self, moments: Sequence[_Moment]) -> MomentTable:
        new = MomentTable.of(self.revision or "", moments)
        self.table = self.table + new if self.table else new
        return self.table

    def _require_searchable(self) -> None:
        made = self._cache.settings
        if made and (made.revision != self.revision or "pooling" not in made.preprocessing):
            raise StorageError(
                f"{self._folder}: was filled by other weights or by vidcap 0.1.0, and cannot be "
                "searched. Choose another --cache."
            )


def pieces_of(span: Span) -> list[Span]:
    count = math.ceil((span[1] - span[0]) / _LONGEST_PIECE_SECONDS - 1e-6) or 1
    return list(pairwise(np.linspace(*span, count + 1).tolist()))


def _clips(digest: str, source: Source, moments: Sequence[Span]) -> list[list[CachedVideo]]:
    """What the cache is to hold for each moment."""
    name = f"{source.id}@{digest[-8:]}"  # two folders may each have a 0001.mp4
    if len(moments) == len(pieces_of(moments[0])) == 1:
        return [[CachedVideo(name, source.path)]]
    return [
        [CachedVideo(f"{name}@{piece[0]:.3f}", source.path, piece) for piece in pieces_of(moment)]
        for moment in moments
    ]
