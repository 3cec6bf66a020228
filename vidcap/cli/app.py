"""The `vidcap` program: its commands, and how each ending becomes a line and an exit code."""

import os
import signal
import sys
from types import FrameType
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from vidcap._version import __version__
from vidcap.cli import (
    align,
    caption,
    check,
    download,
    evaluate,
    export,
    extract,
    info,
    pool,
    search,
    settings,
    train,
)
from vidcap.cli.console import show_log
from vidcap.errors import Interrupted, VidcapError, first_line
from vidcap.runtime.memory import is_out_of_memory
from vidcap.runtime.storage import full_disk_behind
from vidcap.runtime.terminal import log


class _Commands(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Accept --debug after the command too."""
        end = args.index("--") if "--" in args else len(args)
        if "--debug" in args[:end]:
            args = ["--debug", *(word for word in args[:end] if word != "--debug"), *args[end:]]
        return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        show_log()
        try:
            return super().invoke(ctx)
        except (Exception, KeyboardInterrupt) as error:
            if ctx.params["debug"] or type(error).__module__.startswith(("typer", "click")):
                raise
            raise typer.Exit(_report(error)) from None


def _report(error: BaseException) -> int:
    if isinstance(error, KeyboardInterrupt):
        log.info("Stopped; finished work is kept. %s", str(error) or "Repeat the command to go on.")
        return getattr(error, "exit_code", 128 + signal.SIGINT)
    if isinstance(error, BrokenPipeError):  # else Python complains when it flushes at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    error = full_disk_behind(error) or error
    if isinstance(error, VidcapError):
        log.error("%s", error)
        return error.exit_code
    if is_out_of_memory(error):
        log.error(
            "The device ran out of memory. Free some, or use another --device; "
            "for training, start a new run with a smaller --set batch_size."
        )
    elif isinstance(error, OSError) and error.strerror:
        log.error("%s%s.", f"{error.filename}: " if error.filename else "", error.strerror)
    else:
        log.error(
            "Unexpected %s: %s\nRun again with --debug for the traceback.",
            type(error).__name__,
            first_line(error),
        )
    return 1


app = typer.Typer(
    cls=_Commands,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
# In the order of users' jobs: captions and subtitles, data sets, motion, and then research.
app.command()(caption.caption)
app.command()(search.search)
app.command()(export.export)
app.command()(align.align)
app.command()(check.check)
app.command()(extract.extract)
app.command()(pool.build_pos_pool)
app.command()(train.train)
app.command()(settings.settings)
app.command()(evaluate.evaluate)
app.command()(info.info)
app.command()(download.download)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"vidcap {__version__}")
        raise typer.Exit


@app.callback()
def vidcap(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
    debug: Annotated[bool, typer.Option("--debug", help="Show a traceback on an error.")] = False,
) -> None:
    """Put video and human motion into words. Try: vidcap caption video.mp4"""


def _terminate(number: int, frame: FrameType | None) -> None:
    raise Interrupted(number)


def main() -> None:
    signal.signal(signal.SIGTERM, _terminate)
    os.environ.setdefault("PYTORCH_ENABLE_MPS_FALLBACK", "1")
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    app(prog_name="vidcap")
