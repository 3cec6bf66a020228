"""Local paths in a run's files. People publish runs, and an absolute path gives away their name.

A path is written from the home folder if it lies there, so that the run can be moved by itself, and
otherwise from the run.
"""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from vidcap.output.paths import followed, published
from vidcap.runtime.model_names import OPEN_CLIP

_HOME, _RUN = "$HOME/", "$RUN/"


def to_portable(values: Any, folder: Path) -> Any:
    """JSON values, without the absolute path of any file or folder that exists."""

    def shortened(text: str) -> str:
        path, home = Path(text), _home()
        if not (path.is_absolute() and os.path.exists(text)):  # noqa: PTH110 (this never raises)
            return text
        if home and (real := path.parent.resolve() / path.name).is_relative_to(home):
            return _HOME + real.relative_to(home).as_posix()
        return _RUN + published(path, folder)

    return _mapped(values, shortened)


def from_portable(values: Any, folder: Path) -> Any:
    def whole(text: str) -> str:
        for mark, root in (_HOME, _home()), (_RUN, folder):
            if root and text.startswith(mark):
                return os.path.normpath(followed(text.removeprefix(mark), root.resolve()))
        return text

    return _mapped(values, whole)


def _home() -> Path | None:
    home = Path(os.path.expanduser("~"))  # noqa: PTH111 (a container's user may have no home)
    return home.resolve() if home.is_absolute() and home.name else None


def _mapped(value: Any, change: Callable[[str], str]) -> Any:
    """Lists are left alone, as they hold ids and numbers."""
    if isinstance(value, dict):
        return {key: _mapped(item, change) for key, item in value.items()}
    if isinstance(value, str) and value.startswith(OPEN_CLIP) and "/" in value:
        architecture, _, weights = value.partition("/")
        return f"{architecture}/{change(weights)}"
    return change(value) if isinstance(value, str) else value
