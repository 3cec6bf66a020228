"""Talking between the processes that `torchrun` or `accelerate launch` started."""

from typing import TYPE_CHECKING, TypeVar

from vidcap.parallel import world_size

if TYPE_CHECKING:
    import torch

T = TypeVar("T")


def gather(value: T, device: "torch.device") -> list[T]:
    """Every process's value, by rank. It returns only when all have come this far."""
    if world_size() == 1:
        return [value]
    from accelerate import PartialState
    from accelerate.utils import gather_object

    PartialState(cpu=device.type == "cpu")
    return gather_object([value])
