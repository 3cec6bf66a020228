"""The one training loop. It knows a method only through `Method`."""

import math
import time
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch

from vidcap.errors import Interrupted, ModelError
from vidcap.methods.common.method import Inputs, Method
from vidcap.runs.damage import damaged
from vidcap.runs.log import write_log
from vidcap.runs.record import Outcome
from vidcap.runs.state import load_state, save_state, unusable_state
from vidcap.runs.weights import WEIGHTS_FILE, read_weights, write_weights
from vidcap.runtime.cluster import gather
from vidcap.runtime.parallel import rank
from vidcap.runtime.terminal import log, progress
from vidcap.training.averaging import WeightAverage
from vidcap.training.batches import Batches
from vidcap.training.monitor import ClimbWarning, Curves, Sums, add_sums, announce, means
from vidcap.training.optimiser import Optimiser
from vidcap.training.stopping import StopRequest, deferred_signals
from vidcap.training.validation import Validator

SAVE_SECONDS = 300.0
_STEPS_BETWEEN_REPORTS = 20


@dataclass
class Position:
    """How far training has come."""

    epoch: int = 1
    step: int = 0  # within the epoch
    sums: Sums = field(default_factory=dict)  # of the epoch so far
    seconds: float = 0.0  # of the epoch so far
    best_epoch: int = 0
    best_score: float | None = None
    stale_epochs: int = 0  # since the score last rose
    log: list[dict[str, Any]] = field(default_factory=list)


class Trainer:
    """Making one reads and checks what the folder holds. Nothing is written until `run`."""

    def __init__(
        self, method: Method[Any], inputs: Inputs, folder: Path, seed: int, device: torch.device
    ) -> None:
        self.method, self.folder, self.seed, self.device = method, folder, seed, device
        self.batches = Batches(method, inputs, seed)
        self.validator = Validator(method, inputs)
        self.epochs = method.settings.planned_epochs(len(self.batches))
        self.steps = self.epochs * len(self.batches)
        state = load_state(folder)
        if state is None and (folder / WEIGHTS_FILE).exists():  # a new start would replace them
            raise unusable_state(folder, "is missing")
        self.position = Position(**state["position"]) if state else Position()
        self.optimiser = Optimiser(method, device, self.steps, self.global_step)
        self.average = WeightAverage(
            self.optimiser.parameters, method.settings.average * self.steps
        )
        if state:
            self._resume(state)
        lowest = min((line["loss"] for line in self.position.log), default=math.inf)
        self._climb = ClimbWarning(method.settings.learning_rate, lowest)
        self._unreported: Sums = {}

    @property
    def global_step(self) -> int:
        return (self.position.epoch - 1) * len(self.batches) + self.position.step

    def run(self, curves: Curves) -> Outcome:
        at, self._curves, self._checked_at = self.position, curves, time.monotonic()
        patience = self.method.settings.planned_patience(self.epochs)
        with deferred_signals() as stop:
            self._save()  # so that there are never weights without a state
            while at.epoch <= self.epochs:
                if at.stale_epochs >= patience:
                    log.info("Stopping early: no better score for %d epochs.", at.stale_epochs)
                    break
                self._train_epoch(stop)
                self.average.swap()
                self._end_epoch()
                self.average.swap()
                self._save()  # this comes last, so that a kill before it only repeats the epoch
                self._check(stop)
        return Outcome(best_epoch=at.best_epoch, best_score=at.best_score)

    def _resume(self, state: dict[str, Any]) -> None:
        if self.position.best_epoch:  # they are the result, unless a later epoch is better
            try:
                self.method.load_weights(read_weights(self.folder))
            except (ValueError, RuntimeError) as error:
                raise damaged(self.folder / WEIGHTS_FILE, "it does not fit the model") from error
        try:
            self.method.load_weights(state["weights"])
            self.optimiser.load_state(state["optimiser"])
            self.average.load(state["average"])
        except (ValueError, RuntimeError) as error:
            raise unusable_state(self.folder, "does not fit this run's model") from error
        log.info("Resuming at epoch %d, step %d.", self.position.epoch, self.position.step)

    def _train_epoch(self, stop: StopRequest) -> None:
        at, per_epoch = self.position, len(self.batches)
        with progress(f"Epoch {at.epoch}/{self.epochs}", per_epoch - at.step, "steps") as advance:
            for batch in self.batches.epoch(at.epoch, at.step):
                step = self.global_step
                # Seeded at each step, so that no generator's state has to be saved.
                seeds = np.random.SeedSequence([self.seed, step, rank()])
                torch.manual_seed(int(seeds.generate_state(1)[0]))
                self.method.begin_step(step / self.steps)
                self.optimiser.step(batch)
                self.average.update(step)
                at.step += 1
                advance(1)
                is_due = step == 0 or at.step % _STEPS_BETWEEN_REPORTS == 0 or at.step == per_epoch
                if is_due or self.device.type == "cpu":  # on a GPU, a check waits for the device
                    self._check(stop)
                if is_due:
                    self._report()

    def _check(self, stop: StopRequest) -> None:
        """Collect the losses, stop if they diverged or a signal came, and save if it is time."""
        at, now = self.position, time.monotonic()
        at.seconds += now - self._checked_at
        self._checked_at = now
        reports = gather((self.optimiser.take_sums(), stop.signal_number), self.device)
        for sums, _ in reports:
            add_sums(at.sums, sums)
            add_sums(self._unreported, sums)
        if not all(math.isfinite(total) for total, _ in at.sums.values()):
            raise self._diverged()
        signal_number = max(number for _, number in reports)
        if signal_number or now - self._saved_at >= SAVE_SECONDS:
            self._save()
        if signal_number:
            gather(None, self.device)  # a launcher kills the rest once one process has left
            raise Interrupted(signal_number, f"Go on with --resume --out {self.folder}")

    def _report(self) -> None:
        recent, self._unreported = means(self._unreported), {}
        rate = {"learning_rate": self.optimiser.learning_rate}
        self._curves.add("train", recent | rate, self.global_step)
        if loss := means(self.position.sums).get("loss"):  # the epoch's mean, which is steadier
            self._climb.observe(loss)

    def _end_epoch(self) -> None:
        at, monitor = self.position, self.method.monitor
        if not all(weight.isfinite().all() for weight in self.method.weights().values()):
            raise self._diverged()
        self.validator.prepare()
        scores, is_best = {}, False
        if at.epoch % self.method.settings.validate_every == 0 or at.epoch == self.epochs:
            scores = self.validator.scores()
            is_best = self._rank_epoch(scores.get(monitor))
        self._curves.add("validate", scores, self.global_step)

        samples = scores.pop("samples", {})  # a clip's words stay out of the run's files
        now, losses = time.monotonic(), means(at.sums)
        seconds = round(at.seconds + now - self._checked_at, 2)
        at.log.append({"epoch": at.epoch, **losses, **scores, "best": is_best, "seconds": seconds})
        announce(at.log[-1], losses, samples, self.epochs, monitor)
        at.epoch, at.step, at.sums, at.seconds, self._checked_at = at.epoch + 1, 0, {}, 0.0, now
        if rank() == 0:
            if is_best:
                write_weights(self.folder, self.method.weights())
            write_log(self.folder, at.log)

    def _rank_epoch(self, score: float | None) -> bool:
        """Note the score, and say whether it is the best. A tie goes to the later epoch."""
        at = self.position
        gain = math.inf if score is None or at.best_score is None else score - at.best_score
        at.stale_epochs = 0 if gain > 0 else at.stale_epochs + self.method.settings.validate_every
        if gain >= 0:
            at.best_epoch, at.best_score = at.epoch, score
        return gain >= 0

    def _save(self) -> None:
        self._saved_at = time.monotonic()
        if rank() == 0:
            weights = {name: value.detach() for name, value in self.method.weights().items()}
            state = {"optimiser": self.optimiser.state(), "position": asdict(self.position)}
            save_state(self.folder, {"weights": weights, "average": self.average.values, **state})

    def _diverged(self) -> ModelError:
        at = self.position
        kept = (
            f" Epoch {at.best_epoch}, the best, is kept in {self.folder}." if at.best_epoch else ""
        )
        return ModelError(
            f"Training diverged in epoch {at.epoch}: the loss is not finite.{kept} "
            f"Start a new run with --set learning_rate={self.method.settings.learning_rate / 10:g}."
        )


class NoSteps:
    """Stands in for `Trainer` where a method has nothing to optimise, as a lookup has not."""

    global_step = 0

    def __init__(
        self, method: Method[Any], inputs: Inputs, folder: Path, seed: int, device: torch.device
    ) -> None:
        self.method, self.folder, self.validator = method, folder, Validator(method, inputs)
        method.model.to(device)

    def run(self, curves: Curves) -> Outcome:
        """Validate and save the method as it was created. The log calls that epoch 1."""
        started = time.monotonic()
        self.validator.prepare()
        scores = self.validator.scores()
        curves.add("validate", scores, 1)
        scores.pop("samples", None)
        seconds = round(time.monotonic() - started, 2)
        if rank() == 0:
            write_weights(self.folder, self.method.weights())
            write_log(self.folder, [{"epoch": 1, **scores, "best": True, "seconds": seconds}])
        return Outcome(best_epoch=1, best_score=scores.get(self.method.monitor))
