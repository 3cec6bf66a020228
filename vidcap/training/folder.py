"""Which folder a run goes into. An existing run is never overwritten."""

from collections.abc import Callable
from itertools import count
from pathlib import Path

from vidcap.errors import StorageError, UsageError
from vidcap.runs.record import RECORD_FILE, Record
from vidcap.storage import TEMPORARY_SUFFIX, writing

RUNS = Path("runs")


def is_vacant(folder: Path) -> bool:
    """Whether it holds nothing but what a start that was killed can leave."""
    if not folder.is_dir():
        return not folder.exists()
    return all(p.name == ".lock" or p.name.endswith(TEMPORARY_SUFFIX) for p in folder.iterdir())


def require_usable(folder: Path, *, resume: bool) -> None:
    if is_vacant(folder):
        return
    if not (folder / RECORD_FILE).exists():
        raise StorageError(f"{folder}: exists, and is not a run. Choose another --out.")
    if not resume:
        raise UsageError(f"{folder}: holds a run. Add --resume to go on, or choose another --out.")


def default_folder(name: str, resumes: Callable[[Record], bool] | None) -> Path:
    """runs/NAME, runs/NAME-2, …: the last that this command would resume, or else a new one."""
    resumable = None
    for number in count(1):
        folder = RUNS / (name if number == 1 else f"{name}-{number}")
        if resumes and (folder / RECORD_FILE).exists() and resumes(Record.read(folder)):
            resumable = folder
        elif resumes and is_vacant(folder):
            return resumable or folder
        elif not folder.exists():
            with writing(folder):
                try:
                    folder.mkdir(parents=True)  # claims it against a command started alongside
                except FileExistsError:
                    continue
            return folder
    raise AssertionError
