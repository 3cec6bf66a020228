"""Paths for files that people publish: relative, and without the user's name."""

import getpass
import os
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePath

_USER = "$USER"


def relative(path: Path, folder: Path) -> str:
    """The way from `folder` to `path`, with forward slashes. A linked file keeps its own name."""
    real = path.resolve() if path.name in ("", "..") else path.parent.resolve() / path.name
    with suppress(ValueError):  # it is on another drive
        return PurePath(os.path.relpath(real, folder.resolve())).as_posix()
    return real.as_posix()


def published(path: Path, folder: Path = Path()) -> str:
    """As `relative`, but a way that leads out through /home/ann or /media/ann says $USER."""
    return without_user(relative(path, folder), folder)


def without_user(way: str, folder: Path) -> str:
    """A folder of that name within `folder` is just a folder, unless the home is in there too."""
    if _user() not in (parts := way.split("/")):
        return way
    home, start = Path(os.path.realpath(os.path.expanduser("~"))), folder.resolve()  # noqa: PTH111
    if way.startswith("../") or PurePath(way).is_absolute() or start in home.parents:
        return "/".join(_USER if part == _user() else part for part in parts)
    return way


def followed(way: str, folder: Path = Path()) -> Path:
    """The path that `published` stood for."""
    if _USER in way:
        way = "/".join(_user() if part == _USER else part for part in way.split("/"))
    return folder / way


def without_root(name: str, folder: Path) -> str:
    """What was typed. An absolute path starts from the working folder, or `folder` if nearer."""
    if not Path(name).is_absolute():
        way = PurePath(name).as_posix()
        return name if (hidden := without_user(way, Path())) == way else hidden
    ways = (published(Path(name), start) for start in (Path(), folder))
    return min(ways, key=lambda way: way.count("../"))


@cache
def _user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return _USER
