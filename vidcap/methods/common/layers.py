"""Attention and its companions.

Shapes: B clips, C captions or beams a clip, L words, T frames, P tokens a frame, N = T·P,
d the model's width, H heads. Words are (B, C, L, d), so that a clip is encoded once for all C.
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Generic, NamedTuple, TypeVar

import torch
import torch.nn.functional as F
from torch import Tensor, nn

_LARGEST_EXPONENT = 10.0

M = TypeVar("M", bound=nn.Module)


class ModuleList(nn.ModuleList, Generic[M]):
    """`nn.ModuleList`, with the type of its items known to mypy."""

    if TYPE_CHECKING:

        def __iter__(self) -> Iterator[M]: ...

        def __getitem__(self, index: int) -> M: ...  # type: ignore[override]


class KeysValues(NamedTuple):
    keys: Tensor  # (..., H, length, d / H)
    values: Tensor


class KVCache:
    """The key-value cache: what each causal attention has seen of the words so far.

    This one grows, which saves a CPU the work on words that are yet to come.
    """

    def __init__(self) -> None:
        self.length = 0
        self._seen: dict[nn.Module, KeysValues] = {}

    def position(self, table: Tensor) -> Tensor:
        """(1, d): the newest word's row of a table of positions."""
        return table[self.length, None]

    def visible(self, device: torch.device) -> Tensor:
        """(1, keys): which of the keys that `extend` gives are real."""
        return torch.ones(1, self.length + 1, dtype=torch.bool, device=device)

    def extend(self, attention: nn.Module, new: KeysValues) -> KeysValues:
        if attention in self._seen:
            new = concatenate(self._seen[attention], new)
        self._seen[attention] = new
        return new

    def advance(self, rows: Tensor | None = None) -> None:
        """End a step. Beam i of the B·C goes on from beam `rows[i]`, or else from itself."""
        self.length += 1
        for attention, (keys, values) in self._seen.items() if rows is not None else ():
            self._seen[attention] = KeysValues(keys[rows], values[rows])


class StaticCache(KVCache):
    """Its tensors keep their shapes and their memory, and it counts its steps on the device.

    Every step is then the same program, which can be compiled or captured as a CUDA graph.
    """

    def __init__(self, capacity: int, device: torch.device) -> None:
        self._seen = {}
        self._step = torch.zeros(1, dtype=torch.long, device=device)
        self._slots = torch.arange(capacity, device=device)[None]

    def position(self, table: Tensor) -> Tensor:
        return table.index_select(0, self._step)

    def visible(self, device: torch.device) -> Tensor:
        return self._slots <= self._step

    def extend(self, attention: nn.Module, new: KeysValues) -> KeysValues:
        if attention not in self._seen:
            shape = *new.keys.shape[:-2], self._slots.shape[1], new.keys.shape[-1]
            self._seen[attention] = KeysValues(*(part.new_zeros(shape) for part in new))
        for stored, part in zip(self._seen[attention], new, strict=True):
            stored.index_copy_(-2, self._step, part)
        return self._seen[attention]

    def advance(self, rows: Tensor | None = None) -> None:
        self._step += 1
        for pair in self._seen.values() if rows is not None else ():
            for stored in pair:
                stored.copy_(stored[rows])


def concatenate(first: KeysValues, second: KeysValues) -> KeysValues:
    return KeysValues(*(torch.cat(pair, dim=-2) for pair in zip(first, second, strict=True)))


def gated_softmax(logits: Tensor, mask: Tensor) -> Tensor:
    """w = M·exp(e) / Σ M·exp(e): log M is added to the logits, with a gradient even at M = 0."""
    logits = logits.float()
    largest = logits.masked_fill(mask == 0, -torch.inf).amax(-1, keepdim=True).detach()
    weights = mask * (logits - largest).clamp(max=_LARGEST_EXPONENT).exp()
    return weights / weights.sum(-1, keepdim=True)


class Attention(nn.Module):
    """Multi-head attention whose keys and values can be made once and used many times."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.query = nn.Linear(width, width)
        self.key_value = nn.Linear(width, 2 * width)
        self.output = nn.Linear(width, width)

    def project_kv(self, source: Tensor) -> KeysValues:
        return KeysValues(*map(self._split_heads, self.key_value(source).chunk(2, dim=-1)))

    def forward(self, x: Tensor, memory: KeysValues, mask: Tensor | None = None) -> Tensor:
        """x is (B, Q, d). A boolean mask is True where to attend; a float one weights each key."""
        if mask is not None and mask.is_floating_point():
            mixed = self.weights(x, memory, mask).to(memory.values.dtype) @ memory.values
        else:
            mixed = F.scaled_dot_product_attention(self._split_heads(self.query(x)), *memory, mask)
        return self.output(mixed.transpose(1, 2).flatten(2))

    def weights(self, x: Tensor, memory: KeysValues, mask: Tensor) -> Tensor:
        """(B, H, Q, keys)."""
        queries = self._split_heads(self.query(x))
        return gated_softmax(queries * queries.shape[-1] ** -0.5 @ memory.keys.mT, mask)

    def cross_attend(self, words: Tensor, memory: KeysValues, mask: Tensor | None = None) -> Tensor:
        """All of a clip's words (B, C, L, d) attend to that clip's one memory."""
        return self(words.flatten(1, 2), memory, mask).reshape(words.shape)

    def causal_attend(self, words: Tensor, source: Tensor, past: KVCache | None) -> Tensor:
        """Word t attends to `source` up to t. With `past`, both hold the newest word only."""
        memory = self.project_kv(source.flatten(0, 1))
        if past is None:
            mask = causal_mask(words.shape[2], words.device)
        else:
            memory, mask = past.extend(self, memory), past.visible(words.device)
        return self(words.flatten(0, 1), memory, mask).reshape(words.shape)

    def _split_heads(self, x: Tensor) -> Tensor:
        return x.unflatten(-1, (self.heads, -1)).transpose(1, 2)


def causal_mask(length: int, device: torch.device) -> Tensor:
    return torch.ones(length, length, dtype=torch.bool, device=device).tril()


def feed_forward(width: int, hidden: int) -> nn.Sequential:
    return nn.Sequential(
        nn.LayerNorm(width), nn.Linear(width, hidden), nn.ReLU(), nn.Linear(hidden, width)
    )
