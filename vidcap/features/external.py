"""Features that another tool made: an HDF5 file, or a folder of .npy files."""

import math
from typing import Any

import h5py
import numpy as np

from vidcap.corpus.dataset import Clip
from vidcap.errors import InputError

MAX_VALUES = 1 << 28


def read_external(clip: Clip) -> np.ndarray:
    """A clip's features as float16 (T, P, D). Those stored as (T, D) get P = 1."""
    try:
        if clip.key is None:
            # Mapped, so that a header's shape is checked before memory is given to it.
            return _checked(clip, np.lib.format.open_memmap(clip.path, mode="r"))
        with h5py.File(clip.path, "r") as file:
            return _checked(clip, file[clip.key])
    except (OSError, ValueError, KeyError, EOFError) as error:
        raise _refusal(clip, f"cannot be read as an array of numbers ({error})") from None


def _checked(clip: Clip, stored: Any) -> np.ndarray:
    shape: tuple[int, ...] = getattr(stored, "shape", None) or ()
    if len(shape) not in (2, 3) or 0 in shape or stored.dtype.kind not in "fiu":
        raise _refusal(
            clip,
            f"has shape {shape}, and should be numbers of shape (frames, width) or "
            "(frames, tokens, width)",
        )
    if math.prod(shape) > MAX_VALUES:
        raise _refusal(clip, f"has shape {shape}, over the limit of {MAX_VALUES:,} values a clip")
    with np.errstate(over="ignore"):
        features = np.array(stored[...], dtype=np.float16)
    if not np.isfinite(features).all():
        raise _refusal(clip, "holds NaN, or values beyond float16's 65,504. Mend or rescale them")
    return features.reshape(shape[0], -1, shape[-1])


def _refusal(clip: Clip, cause: str) -> InputError:
    return InputError(clip.path, f"{cause}." if clip.key is None else f"'{clip.key}' {cause}.")
