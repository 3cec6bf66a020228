"""The feature cache: part files that hold the truth, and `features.h5`, an index of links."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import h5py
import numpy as np
from numpy.typing import NDArray

from vidcap.errors import StorageError
from vidcap.features import index, parts
from vidcap.features.parts import ClipFeatures, DamagedPart, Location
from vidcap.features.settings import FeatureSettings
from vidcap.results import Span
from vidcap.runtime.fingerprint import DIGEST_PREFIX, Digests, fingerprint
from vidcap.runtime.storage import locked
from vidcap.runtime.terminal import log

# A larger cache would take too long to check whole, so its clips are checked as they are read.
_VERIFY_BELOW_BYTES = 2**30


@dataclass(frozen=True)
class CachedVideo:
    id: str
    path: Path
    span: Span | None = None


class FeatureCache:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.settings: FeatureSettings | None = None  # None while the cache is empty
        self.clips: dict[str, Location] = {}
        self.version = 1  # the latest among its parts
        self.digests = Digests(folder)
        self._index = folder / index.INDEX_NAME
        self._parts: set[Path] = set()
        self._damaged: set[Path] = set()
        self.refresh()

    def refresh(self) -> None:
        """Take in the parts that have appeared since, from this process or from others."""
        found = (self.folder / "parts").glob("*.h5")
        seen = self._parts | self._damaged
        new = sorted(p for p in found if parts.PART_NAME.fullmatch(p.name) and p not in seen)
        verify = sum(path.stat().st_size for path in new) < _VERIFY_BELOW_BYTES
        for path in new:
            try:
                self._take_in(path, verify)
            except DamagedPart:
                self._set_aside(path)
                log.warning("%s is damaged. Its clips have to be extracted again.", path)

    def require(self, settings: FeatureSettings) -> None:
        if self.settings and not self.settings.matches(settings):
            raise StorageError(
                f"{self.folder}: holds features of {self.settings}, not of {settings}. "
                "Choose another folder."
            )

    def require_own_index(self) -> None:
        index.require_own_index(self._index, has_parts=bool(self._parts))

    def source(self, video: CachedVideo) -> str:
        """Equal for two videos exactly when their features would be. Empty if unreadable."""
        digest = self.digests.of(video.path)
        return digest and digest + _span_text(video.span)

    def is_current(self, video: CachedVideo) -> bool:
        """Whether the cache holds this id, made from this content."""
        location = self.clips.get(video.id)
        return location is not None and self._is_made_from(location, video)

    def _is_made_from(self, location: Location, video: CachedVideo) -> bool:
        if location.source.startswith(DIGEST_PREFIX):
            return location.source == self.source(video)
        with suppress(OSError):  # a clip of version 1 is known by samples
            sampled = fingerprint([video.path]) if video.path.is_file() else ""
            return location.source == sampled + _span_text(video.span)
        return False

    def rival(self, video: CachedVideo) -> Path | None:
        """Another file that still exists, and whose different features have this video's id."""
        location = self.clips.get(video.id)
        if location is None or location.video is None or self.is_current(video):
            return None
        other = (self.folder / location.video).resolve()
        with suppress(OSError):
            return None if other.samefile(video.path) else other
        return None

    def path_to(self, video: CachedVideo) -> str:
        """The video's path from here, which holds when both are moved together."""
        try:
            return os.path.relpath(video.path.resolve(), self.folder.resolve())
        except ValueError:  # it is on another drive
            return str(video.path.resolve())

    def read(self, clip_id: str) -> NDArray[np.float16]:
        return self.read_many([clip_id])[0]

    def read_many(self, clip_ids: Sequence[str]) -> list[NDArray[np.float16]]:
        """(T, 1 + G·G, D) for each clip. Neighbours in one part share its opening."""
        found = []
        for part, locations in groupby((self.clips[i] for i in clip_ids), lambda at: at.part):
            try:
                with part.open("rb") as file:
                    found += [location.read(file) for location in locations]
            except (DamagedPart, FileNotFoundError):
                self._set_aside(part)
                raise StorageError(
                    f"{part} is damaged. Repeat the command to extract its clips again."
                ) from None
        return found

    def times(self, clip_id: str) -> NDArray[np.float64]:
        """The second of each of the clip's frames."""
        with self.clips[clip_id].part.open("rb") as raw, h5py.File(raw, "r") as file:
            return np.asarray(file[f"times/{parts.dataset_name(clip_id)}"])

    def add(self, settings: FeatureSettings, clips: Sequence[ClipFeatures]) -> None:
        self.require(settings)
        self._take_in(parts.write_part(self.folder / "parts", settings, clips), verify=False)

    def write_index(self) -> None:
        """Rebuild `features.h5` if it is missing, damaged or behind the parts."""
        self.require_own_index()
        if self.settings is None or index.is_up_to_date(self._index, self._parts):
            return
        try:
            with locked(self.folder, wait=True):
                self.refresh()
                index.write_index(self._index, self.settings, self.version, self.clips, self._parts)
        except StorageError:
            # An index of version 1 has no checksum, and its cache may be read-only.
            if self.version > 1 or not self._index.exists():
                raise

    def _take_in(self, path: Path, verify: bool) -> None:
        version, settings, clips = parts.read_part(path, verify=verify)
        if self.settings and not self.settings.matches(settings):
            raise StorageError(
                f"{path}: holds features of {settings}, but the other parts hold those of "
                f"{self.settings}. Move it out of this cache."
            )
        self.settings = self.settings or settings
        self.version = max(self.version, version)
        self._parts.add(path)
        for clip_id, location in clips.items():  # names sort by time, and the newest wins
            other = self.clips.get(clip_id)
            if other is None or other.part.name < path.name:
                self.clips[clip_id] = location

    def _set_aside(self, path: Path) -> None:
        self._damaged.add(path)
        with suppress(OSError):
            path.rename(path.with_suffix(".damaged"))


def _span_text(span: Span | None) -> str:
    return f"@{span[0]:.3f}-{span[1]:.3f}" if span else ""
