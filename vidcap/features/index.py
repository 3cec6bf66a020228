"""`features.h5`: links to every clip in the parts, so that plain h5py can read a cache."""

import hashlib
import io
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

import h5py

from vidcap.errors import StorageError
from vidcap.features import parts
from vidcap.features.settings import FeatureSettings
from vidcap.runtime.checksum import checksum
from vidcap.runtime.storage import write_bytes

INDEX_NAME = "features.h5"

_HEAD_BYTES = 2**16
_SEAL_BYTES = 32
_OWN_MARKS = re.compile(f"{parts.FORMAT}|parts/{parts.PART_NAME.pattern}".encode())


def write_index(
    path: Path,
    settings: FeatureSettings,
    version: int,
    clips: Mapping[str, parts.Location],
    part_files: Iterable[Path],
) -> None:
    names = _digest(part_files)
    buffer = io.BytesIO()
    with h5py.File(buffer, "w") as file:
        parts.describe(file, settings, version)
        file.attrs["parts"] = names
        for group_name in ("features", "times"):
            group = file.create_group(group_name)
            for clip_id, location in clips.items():
                name, part = parts.dataset_name(clip_id), f"parts/{location.part.name}"
                group[name] = h5py.ExternalLink(part, f"/{group_name}/{name}")
    content = buffer.getvalue()
    write_bytes(path, content + _seal(content, names))


def is_up_to_date(path: Path, part_files: Iterable[Path]) -> bool:
    """Whether the index is undamaged, and covers exactly these parts."""
    content = path.read_bytes() if path.is_file() else b""
    return content[-_SEAL_BYTES:] == _seal(content[:-_SEAL_BYTES], _digest(part_files))


def require_own_index(path: Path, *, has_parts: bool) -> None:
    """Refuse another tool's features.h5. Ours names its format and its parts, or has lost both."""
    if not path.exists():
        return
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
        file.seek(max(path.stat().st_size - _SEAL_BYTES, 0))
        if _OWN_MARKS.search(head + file.read()):
            return
        try:
            h5py.File(file, "r").close()
        except OSError:
            if has_parts and b"\x89HDF".startswith(head[:4].rstrip(b"\0")):  # cut short, or zeroed
                return
    raise StorageError(
        f"{path}: vidcap did not write this file, and will not replace it. "
        "Move it, or choose another folder."
    )


def _digest(part_files: Iterable[Path]) -> str:
    """The format fixes this scheme: with another, every stored index would seem out of date."""
    names = " ".join(sorted(path.name for path in part_files))
    return hashlib.blake2b(names.encode(), digest_size=12).hexdigest()


def _seal(content: bytes, names: str) -> bytes:
    """A checksum to follow the HDF5 data, where HDF5 does not look."""
    return f"{parts.FORMAT} {checksum(content, names.encode())}".encode()[:_SEAL_BYTES]
