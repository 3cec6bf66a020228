"""NumPy's files, read without ever running what they hold."""

import io
import math
import pickle
import pickletools
import warnings
import zipfile
from typing import Any

import numpy as np

from vidcap.media.motion.recording import MAX_BYTES, MotionError

NPY_MAGIC, ZIP_MAGIC = b"\x93NUMPY", b"PK\x03\x04"
_MAX_PICKLE_STEPS = 200_000
_MAX_MEMBERS = 1000


def load_arrays(content: bytes) -> dict[str, np.ndarray]:
    """The numeric arrays of a .npy or .npz file by name. A bare array has the name ''."""
    try:
        with warnings.catch_warnings(action="ignore"):  # about the spelling of old headers
            return _load_npz(content) if content.startswith(ZIP_MAGIC) else _load_npy(content, "")
    except MotionError:
        raise
    except Exception as error:  # zipfile, pickle and NumPy's header parser raise all kinds
        raise MotionError(
            f"is a damaged or cut-off NumPy file ({str(error)[:80]}). Save it again."
        ) from error


def _load_npz(content: bytes) -> dict[str, np.ndarray]:
    arrays: dict[str, np.ndarray] = {}
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        members = [member for member in archive.infolist() if member.filename.endswith(".npy")]
        if len(members) > _MAX_MEMBERS or sum(member.file_size for member in members) > MAX_BYTES:
            raise MotionError(
                f"unpacks to more than {MAX_BYTES >> 30} GiB or {_MAX_MEMBERS:,} arrays, "
                "which is the limit. Split it."
            )
        for member in members:
            with archive.open(member) as file:
                arrays |= _load_npy(file.read(member.file_size), member.filename[:-4])
    return arrays


def _load_npy(content: bytes, name: str) -> dict[str, np.ndarray]:
    file = io.BytesIO(content)
    if np.lib.format.read_magic(file) == (1, 0):
        shape, is_fortran, dtype = np.lib.format.read_array_header_1_0(file)
    else:
        shape, is_fortran, dtype = np.lib.format.read_array_header_2_0(file)
    if dtype.hasobject:
        return _load_pickle(file.read())
    if dtype.kind not in "fiu":
        return {}
    values = np.frombuffer(content, dtype, math.prod(shape), file.tell())
    return {name: values.reshape(shape, order="F" if is_fortran else "C")}


class _Inert:
    """Stands in for an array, a dtype or a scalar: it only keeps what the pickle says of it.

    NumPy's own constructors would trust a pickle's word on which bytes are pointers.
    """

    state: Any = None

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __setstate__(self, state: Any) -> None:
        self.state = state


class _ArraysOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        is_numpy = module in ("numpy", "numpy.core.multiarray", "numpy._core.multiarray")
        if is_numpy and name in ("_reconstruct", "ndarray", "dtype", "scalar"):
            return lambda *arguments: _Inert(*arguments)
        raise MotionError(
            f"holds a pickled {module[:40]}.{name[:40]}, and loading that could run code. "
            "Only NumPy arrays are accepted: save the joint positions with numpy.save."
        )


def _load_pickle(content: bytes) -> dict[str, np.ndarray]:
    """The arrays of a dictionary that went through numpy.save, as motion diffusion's results do."""
    # A dry run proves the lengths and memo slots that the unpickler would allocate unseen.
    for step, (opcode, argument, _) in enumerate(pickletools.genops(content)):
        slot = argument if opcode.name.endswith("PUT") and argument else 0
        if max(step, slot) > _MAX_PICKLE_STEPS:
            raise MotionError("holds a pickle with too many parts. Save plain arrays instead.")
    items = _ArraysOnly(io.BytesIO(content)).load().state[-1]
    if len(items) != 1 or not isinstance(items[0], dict):
        raise MotionError("holds a list of Python objects. Save each motion as a plain array.")
    arrays = {key: _rebuilt(value) for key, value in items[0].items() if isinstance(key, str)}
    return {key: array for key, array in arrays.items() if array is not None}


def _rebuilt(value: Any) -> np.ndarray | None:
    if isinstance(value, int | float):
        return np.array(float(value))
    if isinstance(value, list) and all(isinstance(item, int) for item in value):
        return np.array(value, float)
    if not isinstance(value, _Inert):
        return None
    if value.state is None:  # a scalar
        shape, is_fortran, (kind, content) = (), False, value.arguments
    else:
        _, shape, kind, is_fortran, content = value.state
    if kind.arguments[0][0] not in "fiu":
        return None
    dtype = np.dtype(kind.state[1] + kind.arguments[0][:2])
    return np.frombuffer(content, dtype).reshape(shape, order="F" if is_fortran else "C")
