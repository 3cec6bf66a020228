"""Talking to people on stderr: notices through `log`, and progress."""

import logging
import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

log = logging.getLogger("vidcap")

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_PLAIN_INTERVAL_SECONDS = 30


def printable(text: str) -> str:
    """Replace what a terminal would obey or choke on, so that users' text stays text."""
    return _CONTROLS.sub("\N{REPLACEMENT CHARACTER}", text)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


@contextmanager
def progress(label: str, total: int, unit: str = "clips") -> Iterator[Callable[[int], None]]:
    """Yield `advance(n)`. Shows rate and time left: a bar on a terminal, else a line at times."""
    started = reported = time.monotonic()
    done = 0

    def status() -> str:
        rate = done / max(time.monotonic() - started, 1e-9)
        left = timedelta(seconds=round((total - done) / rate)) if rate else "?"
        return f"{done}/{total} {unit}, {rate:.2f}/s, {left} left"

    def advance_plainly(count: int) -> None:
        nonlocal done, reported
        done += count
        if time.monotonic() - reported >= _PLAIN_INTERVAL_SECONDS:
            reported = time.monotonic()
            log.info("%s: %s", label, status())

    if not (log.isEnabledFor(logging.INFO) and sys.stderr.isatty()):
        yield advance_plainly
        return

    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn

    columns = TextColumn(label, markup=False), BarColumn(), TextColumn("{task.description}")
    # Results and notices pass through this console while the bar is up, and must stay as they are.
    console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)
    with Progress(
        *columns, console=console, transient=True, redirect_stdout=sys.stdout.isatty()
    ) as bar:
        task = bar.add_task(status(), total=total)

        def advance(count: int) -> None:
            nonlocal done
            done += count
            bar.update(task, completed=done, description=status())

        yield advance
