"""Training curves as coordinates, which the page draws as SVG in its own colours."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

_TITLES = {"loss": "Training loss", "CIDEr": "Validation CIDEr"}
_X_RANGE, _Y_RANGE = (44, 468), (172, 10)  # within the page's view box of 480 by 200


@dataclass(frozen=True)
class Chart:
    title: str
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    lines: list[list[tuple[float, float, str]]]  # for each system: x, y and a tooltip


def chart_curves(logs: Sequence[Sequence[Mapping[str, Any]]]) -> list[Chart]:
    """A chart for each quantity that any system logged, with a line for each system."""
    charts = []
    for key, title in _TITLES.items():
        series = [
            [(row["epoch"], row[key]) for row in log if _is_number(row.get(key))] for log in logs
        ]
        if any(series):
            charts.append(_chart(title, series))
    return charts


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and math.isfinite(value)


def _chart(title: str, series: list[list[tuple[float, float]]]) -> Chart:
    epochs, values = zip(*(point for points in series for point in points), strict=True)
    x_ticks = MaxNLocator(8, integer=True).tick_values(min(epochs), max(*epochs, min(epochs) + 1))
    least_span = max(abs(min(values)) / 10, 0.01)  # or the labels get too long for their margin
    y_ticks = MaxNLocator(4).tick_values(min(values), max(*values, min(values) + least_span))

    def x(epoch: float) -> float:
        return round(float(np.interp(epoch, (x_ticks[0], x_ticks[-1]), _X_RANGE)), 1)

    def y(value: float) -> float:
        return round(float(np.interp(value, (y_ticks[0], y_ticks[-1]), _Y_RANGE)), 1)

    return Chart(
        title,
        x_ticks=[(x(tick), f"{tick:g}") for tick in x_ticks],
        y_ticks=[(y(tick), f"{tick:g}") for tick in y_ticks],
        lines=[[(x(e), y(v), f"epoch {e}: {v:.2f}") for e, v in points] for points in series],
    )
