"""Clips that show nearly the same, found by perceptual hashes of a few frames."""

import cv2
import numpy as np

from vidcap.video.read.frames import Frames

HASHED_FRAMES, HASHED_SIDE = 3, 64

_FREQUENCIES = 16  # the lowest, each way: 256 bits for a frame, as in Meta's PDQ
_MOST_DIFFERENT = 31 / 256  # of the bits, which is PDQ's limit too. Unrelated frames differ in half


def perceptual_hash(frames: Frames) -> str:
    """It changes little with a clip's size, compression and brightness."""
    bits = []
    for picture in frames.images:
        grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY).astype(np.float32)
        square = cv2.resize(grey, (HASHED_SIDE, HASHED_SIDE), interpolation=cv2.INTER_AREA)
        waves = cv2.dct(square)[1 : _FREQUENCIES + 1, 1 : _FREQUENCIES + 1]
        bits.append(waves > np.median(waves))
    return np.packbits(bits).tobytes().hex()


def first_alike(wanted: str, hashes: dict[str, bytes]) -> str | None:
    """The first name in `hashes` whose clip looks like the one with the hash `wanted`."""
    own = np.frombuffer(bytes.fromhex(wanted), np.uint64)
    others = np.frombuffer(b"".join(hashes.values()), np.uint64).reshape(-1, len(own))
    shares = np.bitwise_count(others ^ own).mean(axis=1) / 64
    alike = np.flatnonzero(shares <= _MOST_DIFFERENT)
    return list(hashes)[alike[0]] if len(alike) else None
