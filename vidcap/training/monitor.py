"""Telling the user how training goes: on the terminal and, if asked, in TensorBoard."""

from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from accelerate.tracking import TensorBoardTracker

from vidcap.errors import UsageError
from vidcap.runtime.parallel import rank
from vidcap.runtime.storage import writing
from vidcap.runtime.terminal import log

Sums = dict[str, list[float]]  # each logged value's [sum, count]

TENSORBOARD_FOLDER = "tensorboard"


def add_sums(totals: Sums, more: Sums) -> None:
    for name, (total, count) in more.items():
        total_so_far, count_so_far = totals.get(name, (0, 0))
        totals[name] = [total_so_far + total, count_so_far + count]


def means(sums: Sums) -> dict[str, float]:
    return {name: total / count for name, (total, count) in sums.items() if count}


def announce(
    line: dict[str, Any],
    losses: dict[str, float],
    samples: dict[str, str],
    epochs: int,
    monitor: str,
) -> None:
    """Print an epoch's line of the log, and some validation clips' captions."""
    best = " (best)" if line["best"] else ""
    score = f", validation {monitor} {line[monitor]:.1f}{best}" if monitor in line else ""
    log.info("Epoch %d/%d: loss %.3f%s", line["epoch"], epochs, line["loss"], score)
    if others := [f"{name} {value:.3g}" for name, value in losses.items() if name != "loss"]:
        log.info("  %s", ", ".join(others))
    for clip_id, caption in samples.items():
        log.info("  %s: %s", clip_id, caption)


class ClimbWarning:
    """Warns once if the loss rises far above its lowest value, though it stays finite."""

    def __init__(self, learning_rate: float, lowest: float) -> None:
        self._learning_rate, self._lowest = learning_rate, lowest
        self._has_warned = False

    def observe(self, loss: float) -> None:
        self._lowest = min(self._lowest, loss)
        # A loss near 0 can double by chance, so it has to rise by 1 more than that.
        if loss > 2 * self._lowest + 1 and not self._has_warned:
            self._has_warned = True
            log.warning(
                "The loss has climbed from %.1f to %.1f, so the learning rate is probably too "
                "high. If it does not fall again, start a new run with --set learning_rate=%g.",
                self._lowest,
                loss,
                self._learning_rate / 10,
            )


def require_tensorboard() -> None:
    if not find_spec("tensorboard"):
        raise UsageError("--tensorboard needs that package: pip install tensorboard")


class Curves:
    """The run's curves in TensorBoard, by step. Without `start` it writes nothing."""

    def __init__(self) -> None:
        self._tracker: TensorBoardTracker | None = None

    def start(self, folder: Path, first_step: int) -> None:
        if rank() == 0:
            # A killed run has logged steps beyond its saved state. `purge_step` hides them.
            self._tracker = TensorBoardTracker(
                TENSORBOARD_FOLDER, folder, purge_step=first_step + 1
            )
            with writing(folder / TENSORBOARD_FOLDER):
                self._tracker.start()

    def add(self, group: str, values: Mapping[str, Any], step: int) -> None:
        if self._tracker:
            named = {f"{group}/{name}": value for name, value in values.items()}
            if samples := named.pop(f"{group}/samples", None):
                named[f"{group}/samples"] = "\n\n".join(map(": ".join, samples.items()))
            self._tracker.log(named, step)

    def close(self) -> None:
        if self._tracker:
            self._tracker.finish()
