"""`vidcap settings`."""

import json
from inspect import cleandoc
from textwrap import fill
from typing import TYPE_CHECKING, Annotated

from typer import Argument

from vidcap.cli.console import say
from vidcap.methods.table import METHODS, method_class

if TYPE_CHECKING:
    from vidcap.methods.common.settings import Settings


def settings(
    method: Annotated[str, Argument(metavar="METHOD", help=f"{', '.join(METHODS)}.")] = "baseline",
) -> None:
    """List what `train --set` can change, with the defaults.

    Another preset's value follows in brackets where it differs.
    """
    kind = method_class(method).settings_type
    usual = _values(kind, "cpu")
    presets = {name: _values(kind, name) for name in ("paper", *kind.variants)}
    if kind.__doc__:
        say(cleandoc(kind.__doc__) + "\n")
    for key, value in usual.items():
        others = [f"{name}: {own[key]}" for name, own in presets.items() if own[key] != value]
        say(f"{key}={value}" + (f"  ({'; '.join(others)})" if others else ""))
        say(fill(_meaning(kind, key), 100, initial_indent="    ", subsequent_indent="    "))


def _values(kind: "type[Settings]", preset: str) -> dict[str, str]:
    """As `--set` takes them."""
    values = kind.from_preset(preset, {}).model_dump(mode="json")
    return {key: own if isinstance(own, str) else json.dumps(own) for key, own in values.items()}


def _meaning(kind: "type[Settings]", key: str) -> str:
    """A class that changes only a default keeps its parent's description."""
    fields = (getattr(owner, "model_fields", {}).get(key) for owner in kind.__mro__)
    meaning = next((field.description for field in fields if field and field.description), "")
    if key == "epochs":
        meaning += (
            f" The usual number is {kind.usual_epochs}, and it grows up to tenfold"
            f" to reach {kind.least_steps} steps."
        )
    return meaning.replace("**", "")
