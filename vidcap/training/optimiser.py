"""One optimisation step, on Accelerate. On a GPU it never waits for the device."""

from typing import Any

import torch
from accelerate import Accelerator, DistributedDataParallelKwargs
from torch import Tensor
from torch.optim.lr_scheduler import LambdaLR

from vidcap.methods.common.method import Method
from vidcap.runtime.devices import has_fast_bfloat16, to_device
from vidcap.training.batches import Batch


def rate_factor(step: int, steps: int, warmup: float, decay: bool = True) -> float:
    """A linear rise over the first `warmup` of the steps, then with `decay` a fall towards 0.

    Unlike transformers' linear schedule, this does not spend the first step at a rate of 0.
    """
    warmup_steps = max(1, round(warmup * steps))
    falling = (steps - step) / max(1, steps - warmup_steps) if decay else 1.0
    return min((step + 1) / warmup_steps, falling)


class Optimiser:
    """AdamW with its schedule, for a run of `steps` steps of which `first_step` are done.

    Make it and use it within `isolated_accelerate()`.
    """

    def __init__(
        self, method: Method[Any], device: torch.device, steps: int, first_step: int = 0
    ) -> None:
        settings = method.settings
        self._method, self._device = method, device
        self._accelerator = Accelerator(
            cpu=device.type == "cpu",
            device_placement=False,
            mixed_precision=_precision(device),
            # A parameter can go without a gradient: on a route that no clip took, for example.
            kwargs_handlers=[DistributedDataParallelKwargs(find_unused_parameters=True)],
        )
        method.model.to(device)
        self.parameters = [p for p in method.model.parameters() if p.requires_grad]
        adamw = torch.optim.AdamW(
            self.parameters, settings.learning_rate, weight_decay=settings.weight_decay, fused=True
        )
        self._schedule = LambdaLR(
            adamw,
            lambda step: rate_factor(first_step + step, steps, settings.warmup, settings.decay),
        )
        self._model, self._adamw = self._accelerator.prepare(method.model, adamw)
        if settings.compile:
            self._model = torch.compile(self._model, dynamic=True)
        self._sums: dict[str, Tensor] = {}

    @property
    def learning_rate(self) -> float:
        """That of the next step."""
        return float(self._schedule.get_last_lr()[0])

    def step(self, batch: Batch) -> None:
        self._model.train()
        tensors = {name: to_device(value, self._device) for name, value in batch.tensors.items()}
        loss = self._model(**tensors)
        weight = 0.0 if batch.is_padding else 1.0
        # Gradients are averaged over processes, so this gives the whole batch's mean loss.
        mean_count = self._accelerator.reduce(weight * loss.count.detach().float(), "mean")
        self._accelerator.backward(weight * loss.total / mean_count.clamp(min=1e-6))
        self._accelerator.clip_grad_norm_(self.parameters, self._method.settings.clip_norm)
        self._adamw.step()
        self._adamw.zero_grad()
        self._schedule.step()

        for name, pair in {"loss": (loss.total, loss.count), **loss.logged}.items():
            sums = weight * torch.stack([value.detach().float() for value in pair])
            self._sums[name] = self._sums[name] + sums if name in self._sums else sums

    def take_sums(self) -> dict[str, list[float]]:
        """Each logged value's [sum, count] since the last call. This waits for the device."""
        sums, self._sums = self._sums, {}
        return {name: pair.tolist() for name, pair in sums.items()}

    def state(self) -> dict[str, Any]:
        scaler = self._accelerator.scaler
        return {"adamw": self._adamw.state_dict(), "scaler": scaler and scaler.state_dict()}

    def load_state(self, state: dict[str, Any]) -> None:
        """Take the stored moments. The rate follows from the step, so it is not taken."""
        self._adamw.load_state_dict(self._adamw.state_dict() | {"state": state["adamw"]["state"]})
        if self._accelerator.scaler and state["scaler"]:
            self._accelerator.scaler.load_state_dict(state["scaler"])


def _precision(device: torch.device) -> str:
    if device.type != "cuda":
        return "no"
    return "bf16" if has_fast_bfloat16(device) else "fp16"
