"""Recognising a file by its content, wherever it has been copied to."""

import hashlib
import json
import os
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from stat import S_ISDIR

from vidcap.errors import StorageError
from vidcap.runtime.pictures import pictures_in
from vidcap.runtime.storage import write_text

DIGEST_PREFIX = "sha256:"
# Between perceptual hashes of the same pictures, as in Meta's PDQ. Unrelated ones differ in half.
MOST_DIFFERENT_BITS = 31 / 256

# Some file systems round times to 2 s, so a file this new could change and keep its stamp.
_SETTLED_SECONDS = 2
_SAMPLES = 8
_SAMPLE_BYTES = 32 * 1024


def digest(path: Path) -> str:
    """A hash of every byte of a file, or of the pictures in a folder."""
    whole = hashlib.sha256()
    for file in pictures_in(path) if path.is_dir() else [path]:
        if not file.is_file():  # opening a pipe would wait for ever
            raise FileNotFoundError(file)
        with file.open("rb") as content:
            hashlib.file_digest(content, lambda: whole)
    return DIGEST_PREFIX + whole.hexdigest()[:32]


def stamp(path: Path) -> str:
    """Changes whenever the file is written or replaced, without reading it. Empty if it is gone.

    It includes the inode's change time, which copying tools cannot set back.
    """
    try:
        states = [path.stat()]
        if S_ISDIR(states[0].st_mode):
            states = [file.stat() for file in pictures_in(path)]
    except (OSError, ValueError):
        return ""
    facts = [
        (state.st_ino, state.st_size, state.st_mtime_ns, state.st_ctime_ns) for state in states
    ]
    return hashlib.blake2b(str(facts).encode(), digest_size=8).hexdigest()


class Digests:
    """Two files are the same video if their digests are. An untouched file is read only once.

    A cache's `folder` remembers them between runs. If that note is lost, the files are read again.
    """

    def __init__(self, folder: Path | None = None) -> None:
        self._path = folder / "digests.json" if folder else None
        self._known = self._load()  # an absolute path -> [its stamp, its digest]
        self._unsaved: dict[str, list[str]] = {}

    def of(self, path: Path, noted: tuple[str | None, str | None] = (None, None)) -> str:
        """The digest of the file as it is now. Empty if it cannot be read.

        `noted` is a stamp and the digest that went with it, as a result keeps them.
        """
        name, now = os.path.abspath(path), stamp(path)  # noqa: PTH100 (resolve is much slower)
        for earlier in (noted, self._known.get(name)):
            match earlier:
                case [then, str(known)] if then == now:
                    return known
        try:
            is_settled = abs(time.time() - path.stat().st_ctime) > _SETTLED_SECONDS
            found = digest(path)
        except (OSError, ValueError):
            return ""
        self._known[name] = [now, found]
        if is_settled:
            self._unsaved[name] = [now, found]
        return found

    def lasting_stamp(self, path: Path) -> str | None:
        """The stamp that may be noted beside the digest that `of` has just read."""
        return self._unsaved.get(os.path.abspath(path), [None])[0]  # noqa: PTH100

    def save(self) -> None:
        if self._path and self._unsaved:
            with suppress(StorageError):  # a finished cache may be read-only
                write_text(self._path, json.dumps(self._load() | self._unsaved))
            self._unsaved = {}

    def _load(self) -> dict[str, list[str]]:
        try:
            return dict(json.loads(self._path.read_bytes())) if self._path else {}
        except (OSError, ValueError, TypeError):
            return {}


def fingerprint(paths: Iterable[Path]) -> str:
    """A quick hash of sizes and samples. It tells models apart, but can miss a small edit."""
    sampled = hashlib.blake2b(digest_size=12)
    for path in paths:
        size = path.stat().st_size
        sampled.update(f"{size}:".encode())
        with path.open("rb") as file:
            if size <= _SAMPLES * _SAMPLE_BYTES:
                sampled.update(file.read())
                continue
            for sample in range(_SAMPLES):
                file.seek((size - _SAMPLE_BYTES) * sample // (_SAMPLES - 1))
                sampled.update(file.read(_SAMPLE_BYTES))
    return sampled.hexdigest()
