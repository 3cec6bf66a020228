"""Writing files so that a crash, a full disk or a second process loses nothing."""

import errno
import json
import os
import secrets
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any

from vidcap.errors import StorageError

TEMPORARY_SUFFIX = ".vidcap-tmp"

DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)

_FULL = "the disk is full. Free some space and repeat the command; finished work is kept"
_READ_ONLY = "the folder is read-only. Choose one that you can write to"
_REMEDIES = {
    **dict.fromkeys(DISK_FULL, _FULL),
    **dict.fromkeys((errno.EACCES, errno.EPERM, errno.EROFS), _READ_ONLY),
}


def optional_path(path: str | os.PathLike[str] | None) -> Path | None:
    return None if path is None else Path(path)


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn the system's refusal to write `path` into an error with the remedy."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        cause = _REMEDIES.get(error.errno or 0, error.strerror or str(error))
        raise StorageError(f"{path}: cannot write: {cause}.") from error


def full_disk_behind(error: BaseException) -> StorageError | None:
    """The true error, if a full disk caused this one and its message does not say so.

    Libraries write temporary files in unlikely places: torch does so while it is imported.
    """
    cause: BaseException | None = None if " is full" in str(error) else error
    while cause is not None:
        if isinstance(cause, OSError):
            if "No usable temporary directory" in str(cause):
                return StorageError(f"Cannot write a temporary file: {_FULL}. Or set TMPDIR.")
            if cause.errno in DISK_FULL:
                return StorageError(f"Cannot write {cause.filename or 'a file'}: {_FULL}.")
        cause = cause.__cause__
    return None


@contextmanager
def replacing(path: Path, *, sync: bool = True) -> Iterator[Path]:
    """Yield a temporary path that takes the place of `path` once the block has ended well.

    Without `sync` it is many times quicker, but a power cut may leave the file empty.
    """
    temporary = path.with_name(f".{secrets.token_hex(6)}{TEMPORARY_SUFFIX}")
    try:
        with writing(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            yield temporary
            if sync:
                with temporary.open("rb+") as file:
                    os.fsync(file.fileno())
            temporary.replace(path)
    finally:
        with suppress(OSError):
            temporary.unlink()


def write_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as temporary:
        temporary.write_bytes(content)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode("utf-8", "backslashreplace"))


def write_json(path: Path, content: Any) -> None:
    write_text(path, json.dumps(content, indent=1, ensure_ascii=False, allow_nan=False) + "\n")


def require_version(path: Path, found: Any, supported: int) -> None:
    """Refuse a stored file that a later vidcap wrote."""
    if not isinstance(found, int):
        raise StorageError(f"{path}: has no format version, so vidcap did not write it.")
    if found > supported:
        raise StorageError(
            f"{path}: has format version {found}, and this vidcap reads up to {supported}. "
            "Upgrade vidcap to open it."
        )


@contextmanager
def holding(path: Path, wait_seconds: float = 0, lock_file: Path | None = None) -> Iterator[None]:
    """Keep other vidcap commands from writing `path`. The system frees it if this one dies."""
    from filelock import FileLock, Timeout

    lock = FileLock(lock_file or path.with_name(f".{path.name[:60]}.lock"), timeout=wait_seconds)
    with writing(path):
        try:
            lock.acquire()
        except Timeout:
            raise StorageError(
                f"{path}: another vidcap command is writing here. Wait until it ends."
            ) from None
    try:
        yield
    finally:
        # Removed while it is held, which filelock notices, to leave nothing in the user's folder.
        with suppress(OSError):
            Path(lock.lock_file).unlink()
        lock.release()


def locked(folder: Path, *, wait: bool = False) -> AbstractContextManager[None]:
    """Hold a whole folder, which is made if it is missing."""
    return holding(folder, -1 if wait else 0, folder / ".lock")
