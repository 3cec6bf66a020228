"""Noticing that a run's file is missing or has changed, and saying so in one way."""

from collections.abc import Mapping
from pathlib import Path

from vidcap.errors import StorageError
from vidcap.runtime.checksum import checksum

_REMEDY = "Copy the whole run again, or train a new one"


def damaged(path: Path, cause: str = "its checksum does not match") -> StorageError:
    return StorageError(f"{path}: is damaged: {cause}. {_REMEDY}.")


def require_file(path: Path) -> Path:
    if not path.is_file():
        raise StorageError(f"{path}: is missing. {_REMEDY}.")
    return path


def file_checksum(path: Path) -> str:
    content = path.read_bytes()
    if path.suffix == ".json":  # git changes the line endings of a run that is checked out
        content = content.replace(b"\r\n", b"\n")
    return checksum(content)


def verify_files(folder: Path, checksums: Mapping[str, str]) -> None:
    for name, expected in checksums.items():
        if file_checksum(require_file(folder / name)) != expected:
            raise damaged(folder / name)
