"""Arrays and a JSON description in one safetensors file, with a format name and a checksum."""

import json
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from vidcap.errors import StorageError
from vidcap.runtime.storage import require_version, write_bytes

FORMAT_VERSION = 1


def write_tensors(
    path: Path, kind: str, arrays: Mapping[str, np.ndarray], description: Any = None
) -> None:
    text = np.frombuffer(json.dumps(description).encode(), np.uint8)
    tensors = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    tensors["description"] = text
    metadata = {"format": kind, "format_version": str(FORMAT_VERSION), "crc32": _checksum(tensors)}
    content = save(tensors, metadata)
    # safetensors orders the metadata at random, but equal runs should have equal files.
    length = int.from_bytes(content[:8], "little")
    header = json.dumps(json.loads(content[8 : 8 + length]), sort_keys=True, separators=(",", ":"))
    write_bytes(path, content[:8] + header.encode().ljust(length) + content[8 + length :])


def read_tensors(path: Path, kind: str) -> tuple[dict[str, np.ndarray], Any]:
    """Raises ValueError for a damaged file, and StorageError for one that is not ours."""
    try:
        with safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
            if metadata.get("format") == kind:
                require_version(path, int(metadata["format_version"]), FORMAT_VERSION)
                tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
                found = _checksum(tensors)
                if metadata.get("crc32", found) == found:  # release 0.1.0 wrote no checksum
                    return tensors, json.loads(tensors.pop("description").tobytes())
    except (SafetensorError, KeyError, TypeError, ValueError):
        pass
    with path.open("rb") as raw:
        header = raw.read(1024)
    if not header or kind.encode() in header or b'"crc32"' in header:
        raise ValueError(f"{path.name} is damaged")
    raise StorageError(f"{path}: vidcap did not write this file. Move it elsewhere.")


def _checksum(tensors: Mapping[str, np.ndarray]) -> str:
    """The CRC-32 that this format fixes."""
    checksum = 0
    for name, array in sorted(tensors.items()):
        checksum = zlib.crc32(f"{name} {array.dtype} {array.shape}".encode(), checksum)
        checksum = zlib.crc32(array.tobytes(), checksum)
    return f"{checksum:08x}"
