"""Training and scoring the rows of a table."""

import io
from collections.abc import Callable, Mapping, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import vidcap
from vidcap.api.datasets import open_dataset
from vidcap.api.evaluate import assess
from vidcap.api.systems import RunOptions
from vidcap.corpus.dataset import Dataset
from vidcap.methods.table import method_class
from vidcap.metrics.scoring import compare
from vidcap.report.tables import markdown_table
from vidcap.runs.seen import data_digest
from vidcap.runtime.checksum import json_checksum
from vidcap.runtime.storage import write_text

_SHORT_VIDEO = {"pooled": True, "epochs": 8, "validate_every": 8, "max_words": 14, "width": 96}
_SHORT_VIDEO |= {"min_count": 8, "guide": 0}  # the guide would hide the differences between models
_SHORT_VIDEO |= {"learning_rate": 6e-3, "hidden": 192, "dropout": 0.0, "feature_dropout": 0.6}
SHORT: dict[str, dict[str, Any]] = {
    "baseline": _SHORT_VIDEO,
    "mams": _SHORT_VIDEO,
    "mopvc": _SHORT_VIDEO | {"branch_width": 32},
}


class Row(NamedTuple):
    method: str
    settings: dict[str, Any]

    def but(self, **changes: Any) -> "Row":
        return Row(self.method, self.settings | changes)


@dataclass(frozen=True)
class Bench:
    data: Path
    work: Path
    preset: str
    short: bool
    changes: dict[str, Any]
    seeds: int
    folds: int | None
    split: str
    meteor: bool
    device: str
    name: str | None = None  # of the data set

    @cached_property
    def dataset(self) -> Dataset:
        return open_dataset(self.name, self.data)

    def remembered(self, table: Callable[["Bench"], None]) -> str:
        """What the table prints. It is kept, and made again if the arguments or the data change."""
        asked = self.preset, self.short, self.changes, self.seeds, self.folds, self.split
        key = json_checksum([table.__module__, *asked, self.meteor, data_digest(self.dataset)])
        path = self.work / "tables" / f"{table.__name__}-{key[:8]}.md"
        if not path.exists():
            with redirect_stdout(io.StringIO()) as printed:
                table(self)
            write_text(path, printed.getvalue())
        return path.read_text("utf-8")

    def settings(self, row: Row) -> dict[str, Any]:
        """A row's own settings overrule `--set`, which leaves out those that its method lacks."""
        known = method_class(row.method).settings_type.model_fields
        idle = () if row.method != "mams" else ("branch_width", "branch_heads")
        given = {key: v for key, v in self.changes.items() if key in known and key not in idle}
        return (SHORT.get(row.method, {}) if self.short else {}) | given | row.settings

    def trained(self, row: Row) -> list[Path]:
        """A run for each seed. Runs are named by their settings, so that tables share them."""
        settings = self.settings(row)
        whole = method_class(row.method).settings_type.from_preset(self.preset, settings)
        key = json_checksum([whole.model_dump(), self.folds, data_digest(self.dataset)])
        name = f"{self.dataset.name}-{row.method}-{key[:8]}"
        return [
            vidcap.train(
                self.name,
                method=row.method,
                preset=self.preset,
                settings=settings,
                seed=seed,
                folds=self.folds,
                data=self.data,
                out=self.work / "runs" / f"{name}-{seed}",
                resume=True,
                device=self.device,
            ).run
            for seed in range(self.seeds)
        ]

    def print_scores(
        self,
        rows: Mapping[str, Row],
        pairs: Sequence[tuple[str, str]] = (),
        *,
        cost: bool = False,
        controls: bool = True,
    ) -> dict[str, list[Path]]:
        """The table, with differences from its first row, and then those of other pairs of rows."""
        runs = {name: self.trained(row) for name, row in rows.items()}
        found = assess(
            [],
            [],
            named=runs,
            options=RunOptions(device=self.device, cost=cost),
            controls=controls,
            split=self.split,
            meteor=self.meteor,
            dataset=self.name,
            data=self.data,
        )
        print(markdown_table(found.evaluation), end="\n\n")
        sides = {side.name: side for side in found.sides}
        for first, second in (pair for pair in pairs if {*pair} <= sides.keys()):
            gain = compare(sides[first].scored, sides[second].scored)["CIDEr"]
            figures = "{:+.1f} ({:+.1f} to {:+.1f})".format(gain.difference, *gain.interval)
            print(f"- {first} minus {second}: {figures}")
        for name, side in sides.items():
            own = [s.own_scores.protocol for s in side.systems if s.own_scores]
            if frames := [protocol["frames_read"] for protocol in own if "frames_read" in protocol]:
                print(f"- {name} reads {sum(frames) / len(frames):.2f} frames a clip")
        return runs
