"""Errors that are meant for users: each message names the thing, the cause and the way out."""

from collections.abc import Iterable
from difflib import get_close_matches
from os import PathLike


class VidcapError(Exception):
    """Base of every error that vidcap raises on purpose."""

    exit_code = 1


class UsageError(VidcapError):
    """The call itself is wrong: an unknown name, a bad setting, flags that conflict."""

    exit_code = 2


class InputError(VidcapError):
    """A file that the user gave cannot be used."""

    def __init__(self, path: str | PathLike[str], cause: str) -> None:
        super().__init__(path, cause)  # both in args, so that the error survives pickling
        self.path = str(path)
        self.cause = cause

    def __str__(self) -> str:
        return f"{self.path}: {self.cause}"


class ModelError(VidcapError):
    """A model cannot be fetched, loaded, run or trained."""


class StorageError(VidcapError):
    """A cache, a run or an output file cannot be written or read."""


class Interrupted(KeyboardInterrupt):
    """Ctrl-C or SIGTERM, raised once the work so far has been saved."""

    def __init__(self, signal_number: int, advice: str = "") -> None:
        super().__init__(advice)
        self.exit_code = 128 + signal_number


def first_line(error: BaseException) -> str:
    """What another library's error says, without the advice that follows."""
    return str(error).strip().partition("\n")[0]


def suggest(given: str, known: Iterable[str]) -> str:
    """End an error about an unknown name with the nearest known one, or with all of them."""
    names = sorted(known)
    nearest = get_close_matches(given, names, n=1)
    return f"Did you mean '{nearest[0]}'?" if nearest else f"Choose from: {', '.join(names)}."
