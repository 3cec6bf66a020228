"""NumPy's files, read without ever running what they hold."""

import io
import math
import pickle
import pickletools
import warnings
import zipfile
from typing import IO, Any

import numpy as np

from vidcap.motion.files.recording import MAX_BYTES, MotionError, require_frames

_NPY_MAGIC, _ZIP_MAGIC = b"\x93NUMPY", b"PK\x03\x04"
_PICKLE_MAGICS = b"\x80\x03", b"\x80\x04", b"\x80\x05"
MAGICS = (_NPY_MAGIC, _ZIP_MAGIC, *_PICKLE_MAGICS)
_MAX_PICKLE_STEPS = 200_000
_MAX_MEMBERS = 1000


def load_arrays(content: bytes) -> dict[str, np.ndarray]:
    """The numeric arrays of a .npy, .npz or .pkl file by name. A bare array's name is ''."""
    try:
        with warnings.catch_warnings(action="ignore"):  # about the spelling of old headers
            if content.startswith(_PICKLE_MAGICS):
                return _load_pickle(content)
            if content.startswith(_ZIP_MAGIC):
                return _load_npz(content)
            return _load_npy(io.BytesIO(content), "", len(content))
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
        refusal = None
        for member in members:
            with archive.open(member) as file:
                try:
                    arrays |= _load_npy(file, member.filename[:-4], member.file_size)
                except _PickleError as error:  # AMASS keeps its notes beside the motion
                    refusal = error
    if refusal and not any(array.ndim > 1 for array in arrays.values()):
        raise refusal
    return arrays


def _load_npy(file: IO[bytes], name: str, size: int) -> dict[str, np.ndarray]:
    if np.lib.format.read_magic(file) == (1, 0):
        shape, is_fortran, dtype = np.lib.format.read_array_header_1_0(file)
    else:
        shape, is_fortran, dtype = np.lib.format.read_array_header_2_0(file)
    if dtype.hasobject:
        return _load_pickle(file.read(size))
    if dtype.kind not in "fiu":
        return {}
    if len(shape) > 1 and math.prod(shape) * dtype.itemsize <= size:
        # Before it is unpacked. A batch has its frames along the longest of its other axes.
        is_batch = len(shape) == 4 and shape[2:] != (3, 3) and name in ("", "joints", "motion")
        require_frames(shape[0] * max(shape[1], shape[3]) if is_batch else max(shape))
    values = np.frombuffer(file.read(size), dtype, math.prod(shape))
    return {name: values.reshape(shape, order="F" if is_fortran else "C")}


class _PickleError(MotionError):
    """A pickle holds something other than a dictionary of arrays."""


class _Inert:
    """Stands in for an array, a dtype or a scalar: it only keeps what the pickle says of it.

    NumPy's own constructors would trust a pickle's word on which bytes are pointers.
    """

    state: Any = None

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __setstate__(self, state: Any) -> None:
        self.state = state


def _from_buffer(content: Any, kind: Any, shape: Any, order: Any) -> _Inert:
    """An array as protocol 5 spells it."""
    array = _Inert()
    array.state = 1, shape, kind, order == "F", content
    return array


class _ArraysOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        is_numpy = module in ("numpy", "numpy.core.multiarray", "numpy._core.multiarray")
        if is_numpy and name in ("_reconstruct", "ndarray", "dtype", "scalar"):
            return lambda *arguments: _Inert(*arguments)
        if module in ("numpy.core.numeric", "numpy._core.numeric") and name == "_frombuffer":
            return _from_buffer
        raise _PickleError(
            f"holds a pickled {module[:40]}.{name[:40]}, and loading that could run code. "
            "Only NumPy arrays are accepted: save the joint positions with numpy.save."
        )


def _load_pickle(content: bytes) -> dict[str, np.ndarray]:
    """The arrays of a pickled dictionary, such as motion diffusion's results."""
    # A dry run proves the lengths and memo slots that the unpickler would allocate unseen.
    for step, (opcode, argument, _) in enumerate(pickletools.genops(content)):
        slot = argument if opcode.name.endswith("PUT") and argument else 0
        if max(step, slot) > _MAX_PICKLE_STEPS:
            raise _PickleError("holds a pickle with too many parts. Save plain arrays instead.")
    found = _ArraysOnly(io.BytesIO(content)).load()
    items = found.state[-1] if isinstance(found, _Inert) else [found]  # numpy.save wraps it
    if len(items) != 1 or not isinstance(items[0], dict):
        raise _PickleError("holds a list of Python objects. Save each motion as a plain array.")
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
