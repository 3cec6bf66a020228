"""Printing for the commands: results to stdout, all else to stderr."""

import json
import logging
import shlex
import sys
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from vidcap.errors import UsageError
from vidcap.runtime.parallel import rank
from vidcap.runtime.terminal import counted, log, printable

if TYPE_CHECKING:
    from vidcap.output.job import Job


class _Stderr(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self._warned: set[str] = set()  # each system of a table would repeat some

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno == logging.WARNING:
            if record.getMessage() in self._warned:
                return
            self._warned.add(record.getMessage())
        label = f"{record.levelname.lower()}: " if record.levelno > logging.INFO else ""
        print(label + printable(record.getMessage()), file=sys.stderr, flush=True)


def show_log() -> None:
    """Of several processes, the first speaks for all, and the others only of their own errors."""
    log.handlers, log.propagate = [_Stderr()], False
    log.setLevel(logging.INFO if rank() == 0 else logging.ERROR)


def say(text: str) -> None:
    if rank() == 0:
        print(printable(text), flush=True)


def say_json(content: Any) -> None:
    say(json.dumps(content, indent=2, allow_nan=False))


def say_next(*words: object, **flags: object) -> None:
    """Print the command that comes next, with those of `flags` that are set."""
    given = [word for name, value in flags.items() if value for word in (f"--{name}", value)]
    log.info("Next: vidcap %s", shlex.join(str(word) for word in (*words, *given)))


def say_fields(fields: Mapping[str, Any], indent: str = "") -> None:
    for name, value in fields.items():
        if isinstance(value, Mapping) and value:
            say(f"{indent}{name}:")
            say_fields(value, indent + "  ")
        else:
            say(f"{indent}{name}: {value if isinstance(value, str) else json.dumps(value)}")


def job_from_flags(
    paths: Sequence[Path] | None, extensions: Collection[str], flags: Mapping[str, Any]
) -> "Job":
    """A command prints text unless it is told otherwise."""
    from vidcap.output.job import Job

    shared = {name: flags[name] for name in ("output", "sidecar", "force", "files_from", "shard")}
    form = flags["format"] or (None if flags["output"] else "text")
    return Job(paths or (), extensions, format=form, exclude=flags["exclude"] or (), **shared)


def see_through(results: Iterable[Any], tolerated: int) -> None:
    """Let a job run to its end, and tell of each failure."""
    from vidcap.output.job import fault_of

    failed = 0
    for fault in filter(None, map(fault_of, results)):
        failed += 1
        if rank() == 0:
            log.error("%s", fault)
    exit_if_failed(failed, tolerated)


def exit_if_failed(failed: int, tolerated: int) -> None:
    if failed:
        log.info("%s failed.", counted(failed, "input"))
    if failed > tolerated:
        raise typer.Exit(1)


def parse_changes(changes: Sequence[str] | None) -> dict[str, Any]:
    """`--set KEY=VALUE`. Values stay text, for each setting to read as its own type."""
    parsed: dict[str, Any] = {}
    for change in changes or ():
        key, equals, value = change.partition("=")
        if not equals:
            raise UsageError(f"--set takes KEY=VALUE, such as epochs=10, and not '{change}'.")
        parsed[key.strip().replace("-", "_")] = None if value == "null" else value
    return parsed
