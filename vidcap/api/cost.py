"""`evaluate --cost`: what a method takes to train and to run, from cached features."""

import time
import tracemalloc
import weakref
from itertools import chain
from statistics import median
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from vidcap.methods.common.features import at_most
from vidcap.methods.common.method import Inputs, Method

_CLIPS_TIMED = 15


@torch.no_grad()
def measure_cost(
    method: Method[Any], inputs: Inputs, training_seconds: float, table_bytes: int
) -> dict[str, float]:
    """Clips are captioned one at a time. `table_bytes` is what the method holds beside weights."""
    clips, seconds = [*map(inputs.read, at_most(_CLIPS_TIMED, inputs.clips))], []
    method.decode(clips[:1])  # the first call loads kernels and builds indices
    for clip in clips:
        started = time.perf_counter()
        method.decode([clip])  # words come back to the host, so this waits for a GPU
        seconds.append(time.perf_counter() - started)
    weights = sum(t.nbytes for t in chain(method.model.parameters(), method.model.buffers()))
    return {
        "parameters": sum(parameter.numel() for parameter in method.model.parameters()),
        "training_seconds": round(training_seconds, 2),
        "ms_per_caption": round(1000 * median(seconds), 2),
        "peak_mb": round((weights + table_bytes + _working_bytes(method, clips[0])) / 1e6, 2),
    }


def _working_bytes(method: Method[Any], clip: Any) -> int:
    """The process's own peak would be that of the largest system in the table, or of torch."""
    was_tracing = tracemalloc.is_tracing()
    with _TensorBytes() as tensors:
        method.decode([clip])
    tracemalloc.start()  # it sees Python's objects and NumPy's arrays, but no tensor
    try:
        tracemalloc.reset_peak()
        before = tracemalloc.get_traced_memory()[0]
        method.decode([clip])
        return tensors.peak + tracemalloc.get_traced_memory()[1] - before
    finally:
        if not was_tracing:
            tracemalloc.stop()


class _TensorBytes(TorchDispatchMode):
    """The most bytes that new tensors have held at once, on any device."""

    def __init__(self) -> None:
        super().__init__()
        self.peak = self._held = 0

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        given = {storage.data_ptr() for storage in _storages((args, kwargs))}
        for storage in _storages(result):
            if storage.data_ptr() not in given:
                self._add(storage.nbytes())
                weakref.finalize(storage, self._add, -storage.nbytes())
        return result

    def _add(self, size: int) -> None:
        self._held += size
        self.peak = max(self.peak, self._held)


def _storages(values: Any) -> list[torch.UntypedStorage]:
    return [leaf.untyped_storage() for leaf in tree_leaves(values) if torch.is_tensor(leaf)]
