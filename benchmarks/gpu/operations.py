"""What one decoding step asks of a GPU, counted without one: python -m benchmarks.gpu.operations

A small model's step is bound by the number of kernels that it launches, and not by arithmetic.
"""

from collections import Counter

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from benchmarks.markdown import print_table
from vidcap.corpus.vocabulary import SPECIALS, Vocabulary
from vidcap.methods.common.beam import BeamSearch, Search
from vidcap.methods.common.consensus import Sampling
from vidcap.methods.common.features import InputSpec
from vidcap.methods.common.settings import PRESETS
from vidcap.methods.table import method_class


class Operations(TorchDispatchMode):
    """Lists each operation that is not a mere view, with its arguments' shapes or values."""

    def __init__(self) -> None:
        super().__init__()
        self.calls: list[tuple[str, list]] = []

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        if not func.is_view:
            given = [getattr(leaf, "shape", leaf) for leaf in tree_leaves((args, kwargs))]
            self.calls.append((func.overloadpacket.__name__, given))
        return func(*args, **(kwargs or {}))


@torch.no_grad()
def step_of(search: Search) -> list[tuple[str, list]]:
    with Operations() as seen:
        search.step()
    return seen.calls


@torch.no_grad()
def main() -> None:
    vocabulary, rows = Vocabulary([*SPECIALS, *map(str, range(3000))]), []
    for name in ("baseline", "mopvc"):
        for preset in PRESETS:
            kind = method_class(name)
            settings = kind.settings_type.from_preset(preset, {})
            method = kind(settings, InputSpec(None, tuple(range(20)), 1, 512), vocabulary)
            pools = {"pools": torch.ones(1, 3, 32).long(), "pool_scores": torch.ones(1, 3, 32, 2)}
            clips = method.model.eval().project(torch.ones(1, 20, 1, 512), **pools)
            body, most = method.model.body, settings.max_words
            if settings.consensus:
                search = Sampling(body, clips, settings.samples, most)
            else:
                search = BeamSearch(body, clips, settings.beam, most, static=True)
            search.step()  # the first one makes the cache
            counts = Counter(operation for operation, _ in step_of(search))
            commonest = ", ".join(f"{n} {operation}" for operation, n in counts.most_common(4))
            rows.append([name, preset, type(search).__name__, str(counts.total()), commonest])
    print_table(["Method", "Preset", "Search", "Operations a step", "The commonest"], rows)


if __name__ == "__main__":
    main()
