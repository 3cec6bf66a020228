"""Which files vidcap may write, and the copy that it keeps of what a person may have written."""

import filecmp
import os
import re
import shutil
from collections.abc import Collection
from pathlib import Path

from vidcap.errors import StorageError, UsageError
from vidcap.runtime.storage import replacing, writing
from vidcap.runtime.terminal import counted, log

MARK = "Made by vidcap"  # in the metadata of every picture and page
SPLIT_NOTES = ".vidcap-split"  # marks a folder that `caption --split` made
REPLACED = ".vidcap-replaced"

_HEAD_BYTES = 4096


def require_writable(path: Path) -> None:
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if not folder.is_dir():
        raise UsageError(f"{path}: cannot be written, because {folder} is a file.")
    if not os.access(folder, os.W_OK):
        raise StorageError(f"{path}: cannot write: the folder is read-only. Choose another.")


def require_ours(path: Path, *, force: bool, mark: str | None = MARK) -> None:
    """Refuse to replace a file unless the pattern `mark` is near its start. `force` backs it up.

    Call this before the work starts. It also fails if the folder cannot be written to.
    """
    require_writable(path)
    if path.is_file():
        with path.open("rb") as file:
            head = file.read(_HEAD_BYTES)
        if head and not (mark and re.search(mark.encode(), head)):
            if not force:
                raise already_exists(path)
            back_up(path)


def back_up(path: Path, unless: bytes = b"", quiet: bool = False) -> Path | None:
    """Copy a file that is about to be replaced, `unless` it has this content, into REPLACED/N/.

    A person's text cannot be told from a model's, so even --force keeps it. N is the first number
    that is free for that name, so no copy replaces another. Returns the copy.
    """
    with writing(path):
        if not (path.is_file() and (size := path.stat().st_size)):
            return None
        if size == len(unless) and path.read_bytes() == unless:
            return None
        number = 1
        while (copy := path.parent / REPLACED / str(number) / path.name).exists():
            if filecmp.cmp(path, copy, shallow=False):
                return copy
            number += 1
    with replacing(copy) as temporary:
        shutil.copy2(path, temporary)
        temporary.chmod(temporary.stat().st_mode | 0o200)  # a read-only file cannot be synced
    if not quiet:
        log.info("Kept the earlier %s as %s.", path.name, copy)
    return copy


def copies_of(path: Path) -> list[Path]:
    """What `back_up` has kept of this file, the latest first."""
    copies = (folder / path.name for folder in (path.parent / REPLACED).glob("*"))
    return sorted(filter(Path.is_file, copies), key=os.path.getmtime, reverse=True)


def already_exists(path: Path) -> UsageError:
    return UsageError(f"{path}: already exists. Name another file, or replace it with --force.")


def require_none_dropped(path: Path, dropped: Collection[str], remedy: str) -> None:
    if dropped:
        raise UsageError(
            f"{path}: holds {counted(len(dropped), 'result')} that this command would not make "
            f"again, such as that of {min(dropped)}. {remedy}, or replace it with --force."
        )


def rewrite(path: Path, content: bytes) -> None:
    """Replace a file at one stroke. A link to it stays a link, and its permissions stay."""
    real = path.resolve() if path.is_symlink() else path
    with replacing(real) as temporary:
        temporary.write_bytes(content)
        if real.exists():
            temporary.chmod(real.stat().st_mode)


def is_split_folder(folder: Path) -> bool:
    return os.path.isdir(folder / SPLIT_NOTES)  # noqa: PTH112


def split_folder_of(output: Path | None) -> Path | None:
    """The folder of clips whose own table or results this is."""
    if output is None or output.name.lower() not in ("metadata.csv", "captions.jsonl"):
        return None
    return output.parent if is_split_folder(output.parent) else None


def is_device(path: Path) -> bool:
    """A device or a pipe, which is simply written to."""
    return path.exists() and not path.is_file() and not path.is_dir()
