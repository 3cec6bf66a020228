"""The arrays in the pickles of NumPy, joblib and PyTorch, read without running what they hold.

Every name that a pickle asks for is either refused or answered by a stand-in that only keeps its
arguments. The libraries' own constructors would trust a pickle's word on which bytes are pointers.
"""

import io
import math
import pickle
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from vidcap.motion.files.recording import MAX_BYTES, MotionError

MAGICS = b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05"

_MAX_STEPS = 200_000
_STORAGES = {"Float": "<f4", "Double": "<f8", "Half": "<f2", "Long": "<i8", "Int": "<i4"}
_NUMPY = "numpy", "numpy.core.multiarray", "numpy._core.multiarray"


class PickleError(MotionError):
    """A pickle holds something other than a dictionary of arrays."""


def load_pickle(
    content: bytes, storage: Callable[[str], bytes] | None = None
) -> dict[str, np.ndarray]:
    """The arrays of a dictionary. Those of a dictionary inside it are named "outer/inner".

    `storage` gives the bytes that PyTorch keeps beside the pickle.
    """
    found = _ArraysOnly(io.BytesIO(content), storage).load()
    if isinstance(found, _Inert) and found.array() is None:
        found = found.state[-1]  # numpy.save wraps a dictionary in an array of one object
        found = found[0] if len(found) == 1 else found
    if isinstance(found, _Inert):
        found = {"": found}
    if not isinstance(found, dict):
        raise PickleError("holds a list of Python objects. Save each motion as a plain array.")
    values: dict[str, Any] = {}
    for key, value in found.items():
        name = key if isinstance(key, str) else str(_as_array(key))  # trackers number people
        inner = value.items() if isinstance(value, dict) else ()
        values |= {name: value} | {f"{name}/{k}": v for k, v in inner if isinstance(k, str)}
        if len(values) > _MAX_STEPS:
            raise PickleError("holds a pickle with too many parts. Save plain arrays instead.")
    arrays = {name: _as_array(value) for name, value in values.items()}
    return {name: array for name, array in arrays.items() if array is not None}


def _as_array(value: Any) -> np.ndarray | None:
    if isinstance(value, int | float):
        return np.array(float(value))
    if isinstance(value, list) and all(isinstance(item, int) for item in value):
        return np.array(value, float)
    return value.array() if isinstance(value, _Inert) else None


class _Inert:
    """Stands in for NumPy's array, dtype or scalar."""

    state: Any = None

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __setstate__(self, state: Any) -> None:
        self.state = state

    def array(self) -> np.ndarray | None:
        if self.state is None:  # a scalar
            shape, is_fortran, (kind, content) = (), False, self.arguments
        else:
            _, shape, kind, is_fortran, content = self.state
        if (dtype := kind.dtype()).kind not in "fiu":
            return None
        return np.frombuffer(content, dtype).reshape(shape, order="F" if is_fortran else "C")

    def dtype(self) -> np.dtype:
        return np.dtype(self.state[1] + self.arguments[0][:8])


class _Tensor(_Inert):
    def array(self) -> np.ndarray | None:
        (kind, read), offset, shape, strides = self.arguments[:4]
        if kind not in _STORAGES:
            return None
        dtype = np.dtype(_STORAGES[kind])
        if min(offset, *strides, 0) < 0 or math.prod(shape) * dtype.itemsize > MAX_BYTES:
            raise ValueError("a tensor is out of range")
        steps = [stride * dtype.itemsize for stride in strides]
        return np.ndarray(shape, dtype, read(), offset * dtype.itemsize, steps)


def _from_buffer(content: Any, kind: Any, shape: Any, order: Any) -> _Inert:
    """An array as protocol 5 spells it."""
    array = _Inert()
    array.state = 1, shape, kind, order == "F", content
    return array


class _Table(dict[Any, Any]):
    """Stands in for an OrderedDict or a defaultdict."""


class _Steps(dict[int, Any]):
    """The unpickler's table of opcodes, which counts how often it is used."""

    taken = 0

    def __getitem__(self, opcode: int) -> Any:
        self.taken += 1
        if self.taken > _MAX_STEPS:
            raise PickleError("holds a pickle with too many parts. Save plain arrays instead.")
        return super().__getitem__(opcode)


class _ArraysOnly(pickle._Unpickler):
    """Python's unpickler and not C's, which reads ahead and allocates whatever a file asks for."""

    read: Callable[[int], bytes]
    append: Callable[[Any], None]

    def __init__(self, file: io.BytesIO, storage: Callable[[str], bytes] | None) -> None:
        super().__init__(file)
        self._file, self._storage = file, storage
        steps = _Steps(self.dispatch | {pickle.BYTEARRAY8[0]: _ArraysOnly._load_bytes})
        vars(self)["dispatch"] = steps

    def _load_bytes(self) -> None:
        self.append(self.read(int.from_bytes(self.read(8), "little")))

    def find_class(self, module: str, name: str) -> Any:
        if module in _NUMPY and name in ("_reconstruct", "ndarray", "dtype", "scalar"):
            return lambda *arguments: _Inert(*arguments)
        if module == "torch" and name.endswith("Storage"):
            return name.removesuffix("Storage")
        match module, name:
            case "numpy.core.numeric" | "numpy._core.numeric", "_frombuffer":
                return lambda *arguments: _from_buffer(*arguments)
            case "torch._utils", "_rebuild_tensor_v2":
                return lambda *arguments: _Tensor(*arguments)
            case ("collections", "OrderedDict" | "defaultdict") | ("builtins", "dict" | "list"):
                return lambda *_: _Table()
            case "_codecs", "encode":  # protocol 2's bytes
                return lambda text, _: text.encode("latin-1")
            case "joblib.numpy_pickle", "NumpyArrayWrapper":
                return type("Wrapper", (_Inert,), {"__setstate__": self._read_joblib()})
        raise PickleError(
            f"holds a pickled {module[:40]}.{name[:40]}, and loading that could run code. "
            "Only arrays are accepted: save the joint positions with numpy.save."
        )

    def persistent_load(self, pid: Any) -> Any:
        _, kind, key, *_ = pid
        if self._storage is None:
            raise PickleError("is in the format of PyTorch before 1.6. Load it and save it again.")
        return kind, partial(self._storage, key)

    def _read_joblib(self) -> Callable[[_Inert, dict[str, Any]], None]:
        """joblib writes an array's bytes into the stream, straight after its description."""

        def read(array: _Inert, state: dict[str, Any]) -> None:
            kind, shape = state["dtype"], state["shape"]
            if kind.dtype().hasobject:
                raise PickleError("holds an array of Python objects. Save plain arrays instead.")
            if state.get("numpy_array_alignment_bytes"):
                self._file.read(self._file.read(1)[0])
            content = self._file.read(math.prod(shape) * kind.dtype().itemsize)
            array.state = 1, shape, kind, state["order"] == "F", content

        return read
