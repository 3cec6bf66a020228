"""state.pt: all that `--resume` needs. It is removed when training ends.

It is an archive of `torch.save`, followed since version 2 by a checksum of that archive.
"""

import io
import zipfile
from pathlib import Path
from typing import Any

import torch

from vidcap.errors import StorageError
from vidcap.runtime.checksum import checksum
from vidcap.runtime.storage import require_version, write_bytes

STATE_FILE = "state.pt"
FORMAT_VERSION = 2
_MARK = b"\nsha256:"
_TRAILER_BYTES = len(_MARK) + 64


def save_state(folder: Path, state: dict[str, Any]) -> None:
    """`state` may hold only tensors and plain types."""
    buffer = io.BytesIO()
    torch.save({"format_version": FORMAT_VERSION, **state}, buffer)
    archive = buffer.getvalue()
    write_bytes(folder / STATE_FILE, archive + _trailer(archive))


def load_state(folder: Path) -> dict[str, Any] | None:
    path = folder / STATE_FILE
    if not path.exists():
        return None
    content = path.read_bytes()
    try:
        archive = io.BytesIO(_verified(content))
        state = dict(torch.load(archive, map_location="cpu", weights_only=True))
    except Exception as error:  # zipfile and pickle raise many kinds, by where the damage is
        raise unusable_state(folder, "is half-written or damaged") from error
    require_version(path, state.get("format_version"), FORMAT_VERSION)
    return state


def unusable_state(folder: Path, cause: str) -> StorageError:
    return StorageError(
        f"{folder / STATE_FILE}: {cause}, so the run cannot go on. Nothing was changed. "
        "Copy the file again, or start a new run with another --out."
    )


def _trailer(archive: bytes) -> bytes:
    return _MARK + checksum(archive).encode()


def _verified(content: bytes) -> bytes:
    archive, trailer = content[:-_TRAILER_BYTES], content[-_TRAILER_BYTES:]
    if trailer.startswith(_MARK):
        if trailer != _trailer(archive):
            raise ValueError("the checksum does not match")
        return archive
    with zipfile.ZipFile(io.BytesIO(content)) as file:  # torch does not check the archive's CRCs
        if name := file.testzip():
            raise ValueError(f"the CRC of {name} does not match")
    return content
