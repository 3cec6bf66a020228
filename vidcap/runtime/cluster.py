"""Talking between the processes that `torchrun` or `accelerate launch` started."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import TYPE_CHECKING, Any, TypeVar

from vidcap.runtime.parallel import world_size

if TYPE_CHECKING:
    import torch

T = TypeVar("T")

# The processes of a long extraction can finish hours apart. The launcher notices one that dies.
_LONGEST_WAIT = timedelta(days=2)
# Accelerate takes any of these to mean that there are other processes. `srun` sets some by itself.
_LAUNCH_VARIABLES = (
    "PMI_SIZE",
    "OMPI_COMM_WORLD_SIZE",
    "MV2_COMM_WORLD_SIZE",
    "WORLD_SIZE",
    "LOCAL_RANK",
)


def gather(value: T, device: "torch.device | None" = None) -> list[T]:
    """Every process's value, by rank. It returns only when all have come this far."""
    if world_size() == 1:
        return [value]
    from accelerate import PartialState
    from torch import distributed

    if not distributed.is_initialized():
        with isolated_accelerate():
            PartialState(cpu=device is None or device.type == "cpu", timeout=_LONGEST_WAIT)
    values: list[Any] = [None] * world_size()
    distributed.all_gather_object(values, value)
    return values


@contextmanager
def isolated_accelerate() -> Iterator[None]:
    """Let Accelerate start afresh within the block, and then give the caller's state back.

    Accelerate keeps one state for the whole process, and lets environment variables overrule its
    arguments. Neither may change what a run learns.
    """
    from accelerate.state import AcceleratorState, GradientState, PartialState

    states = [kind._shared_state for kind in (AcceleratorState, GradientState, PartialState)]
    saved = [state.copy() for state in states]
    unwanted = ("ACCELERATE_", *(_LAUNCH_VARIABLES if world_size() == 1 else ()))
    hidden = {name: os.environ.pop(name) for name in list(os.environ) if name.startswith(unwanted)}
    for state in states:
        state.clear()
    try:
        yield
    finally:
        os.environ.update(hidden)
        for state, values in zip(states, saved, strict=True):
            state.clear()
            state.update(values)
