"""weights.safetensors: the best epoch so far.

It is replaced whenever an epoch is better. So its checksum is in its own header, where no kill can
part the two.
"""

from collections.abc import Mapping
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from vidcap.runs.damage import damaged, require_file
from vidcap.runtime.checksum import checksum
from vidcap.runtime.storage import write_bytes

WEIGHTS_FILE = "weights.safetensors"


def write_weights(folder: Path, weights: Mapping[str, Tensor]) -> None:
    tensors = {name: value.detach().cpu().contiguous() for name, value in weights.items()}
    write_bytes(folder / WEIGHTS_FILE, save(tensors, {"checksum": _checksum(tensors)}))


def read_weights(folder: Path) -> dict[str, Tensor]:
    path = require_file(folder / WEIGHTS_FILE)
    try:
        with safe_open(path, "pt") as file:
            tensors = {name: file.get_tensor(name) for name in file.offset_keys()}
            stored = (file.metadata() or {}).get("checksum")
    except (SafetensorError, RuntimeError) as error:
        raise damaged(path, "it is cut short, or its header is broken") from error
    if stored not in (None, _checksum(tensors)):
        raise damaged(path)
    return tensors


def _checksum(tensors: Mapping[str, Tensor]) -> str:
    parts: list[bytes | memoryview] = []
    for name, tensor in sorted(tensors.items()):
        header = f"{name} {tensor.dtype} {list(tensor.shape)}".encode()
        parts += [header, tensor.reshape(-1).view(torch.uint8).numpy().data]
    return checksum(*parts)
