"""Write docs/settings.md from the settings classes: python -m benchmarks.settings_page"""

import json
from inspect import cleandoc
from pathlib import Path

from vidcap.methods.common.settings import PRESETS, Settings
from vidcap.methods.table import METHODS, method_class

PAGE = Path(__file__).parents[1] / "docs" / "settings.md"
_INTRODUCTION = """\
# Settings

`vidcap train --set KEY=VALUE` changes one setting, and `vidcap info RUN` shows all those of a run.
The default preset is `cpu`. It suits a few hundred clips, and runs on a GPU too. `--preset paper`
gives each method the size and form that its paper has, and its values are shown where they differ.
[Methods](methods.md) explains the models.

This page is generated from the code by `python -m benchmarks.settings_page`.
"""
# A method's table leaves out the rows that are the same in this one's.
_BUILDS_ON = {"mopvc": "baseline", "mams": "mopvc", "mams-finetune": "finetune"}
_NOTES = {
    "mopvc": "It has the baseline's settings, and these.",
    "mams": "It has the baseline's settings, and these. With `base=mopvc` it has MoP-VC's too.",
    "mams-finetune": "It has the settings of `finetune`, and these.",
}


def page() -> str:
    sections = [_INTRODUCTION, _section("Every method", "", Settings, None)]
    for name in sorted(METHODS, key=lambda name: name.startswith("mams")):
        kind = method_class(name).settings_type
        parent = method_class(_BUILDS_ON[name]).settings_type if name in _BUILDS_ON else Settings
        note = _NOTES.get(name) or cleandoc(kind.__doc__ or "")
        if name not in (*_BUILDS_ON, "nearest"):
            note += (
                f"\nWithout `epochs`, it trains for {kind.usual_epochs}, or for up to ten times as "
                f"many to reach {kind.least_steps} steps."
            )
        sections.append(_section(name, note.strip(), kind, parent))
    return "\n".join(sections)


def _section(title: str, note: str, kind: type[Settings], parent: type[Settings] | None) -> str:
    inherited = _rows(parent) if parent else {}
    if title in ("mopvc", "mams"):  # MoP-VC is its own base, and the baseline's row covers MAMS
        inherited["base"] = _rows(kind)["base"]
    rows = [row for key, row in _rows(kind).items() if row != inherited.get(key)]
    table = ["| Key | Default | `paper` | Meaning |", "|---|---|---|---|", *rows]
    return "\n\n".join(filter(None, [f"## {title}", note, "\n".join(table)])) + "\n"


def _rows(kind: type[Settings]) -> dict[str, str]:
    usual, paper = (kind.from_preset(preset, {}).model_dump(mode="json") for preset in PRESETS)
    rows = {}
    for key, value in usual.items():
        other = "" if paper[key] == value else _shown(paper[key])
        rows[key] = f"| `{key}` | {_shown(value)} | {other} | {description(kind, key)} |"
    return rows


def description(kind: type[Settings], key: str) -> str:
    """A class that changes only a default keeps its parent's description."""
    fields = (getattr(owner, "model_fields", {}).get(key) for owner in kind.__mro__)
    return next((field.description for field in fields if field and field.description), "")


def _shown(value: object) -> str:
    return f"`{value if isinstance(value, str) else json.dumps(value)}`"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
