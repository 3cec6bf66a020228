"""Clips that show nearly the same, found by perceptual hashes of a few frames."""

from contextlib import suppress
from pathlib import Path

import numpy as np
from PIL import Image

from vidcap.errors import InputError
from vidcap.runtime.fingerprint import MOST_DIFFERENT_BITS
from vidcap.video.read.file import blaming
from vidcap.video.read.frames import sample_frames

_FRAMES, _SIDE, _PATCHES = 3, 64, 4
_FREQUENCIES = 16  # the lowest, each way: 256 bits for a frame, as in Meta's PDQ


def perceptual_hash(path: Path) -> str:
    """It changes little with a clip's size, compression and brightness."""
    return _hash(_pictures(path))


def looks_of(path: Path) -> str | None:
    """The perceptual hash, a colon, and the colours of a few patches, to which the hash is blind.

    None for a file without pictures, or with only blank ones, which all have the same hash.
    """
    with suppress(InputError), blaming(path):
        pictures = _pictures(path)
        middle = Image.fromarray(pictures[len(pictures) // 2])
        colours = middle.resize((_PATCHES, _PATCHES), Image.Resampling.BOX).tobytes().hex()
        return f"{hashed}:{colours}" if (hashed := _hash(pictures)).strip("0") else None
    return None


def first_alike(wanted: str, hashes: dict[str, bytes]) -> str | None:
    """The first name in `hashes` whose clip looks like the one with the hash `wanted`."""
    own = np.frombuffer(bytes.fromhex(wanted), np.uint64)
    others = np.frombuffer(b"".join(hashes.values()), np.uint64).reshape(-1, len(own))
    shares = np.bitwise_count(others ^ own).mean(axis=1) / 64
    alike = np.flatnonzero(shares <= MOST_DIFFERENT_BITS)
    return list(hashes)[alike[0]] if len(alike) else None


def _pictures(path: Path) -> list[np.ndarray]:
    return [*sample_frames(path, _FRAMES, short_side=2 * _SIDE).images]


def _hash(pictures: list[np.ndarray]) -> str:
    import cv2  # which a plain caption does not wait for

    bits = []
    for picture in pictures:
        grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY).astype(np.float32)
        square = cv2.resize(grey, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
        waves = cv2.dct(square)[1 : _FREQUENCIES + 1, 1 : _FREQUENCIES + 1]
        bits.append(waves > np.median(waves))
    return np.packbits(bits).tobytes().hex()
