"""The files of NumPy, joblib and PyTorch, read without ever running what they hold."""

import io
import math
import warnings
import zipfile
from functools import cache
from typing import IO

import numpy as np

from vidcap.motion.files import pickles
from vidcap.motion.files.recording import MAX_BYTES, MotionError, require_frames

_NPY_MAGIC, _ZIP_MAGIC = b"\x93NUMPY", b"PK\x03\x04"
MAGICS = (_NPY_MAGIC, _ZIP_MAGIC, *pickles.MAGICS)
_MAX_MEMBERS = 1000


def load_arrays(content: bytes) -> dict[str, np.ndarray]:
    """The numeric arrays of a .npy, .npz, .pkl or .pt file by name. A bare one is ''."""
    try:
        with warnings.catch_warnings(action="ignore"):  # about the spelling of old headers
            if content.startswith(pickles.MAGICS):
                return pickles.load_pickle(content)
            if content.startswith(_ZIP_MAGIC):
                return _load_zip(content)
            return _load_npy(io.BytesIO(content), "", len(content))
    except MotionError:
        raise
    except Exception as error:  # zipfile, pickle and NumPy's header parser raise all kinds
        raise MotionError(
            f"is a damaged or cut-off NumPy file ({str(error)[:80]}). Save it again."
        ) from error


def _load_zip(content: bytes) -> dict[str, np.ndarray]:
    arrays: dict[str, np.ndarray] = {}
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        members = archive.infolist()
        if len(members) > _MAX_MEMBERS or sum(member.file_size for member in members) > MAX_BYTES:
            raise MotionError(
                f"unpacks to more than {MAX_BYTES >> 30} GiB or {_MAX_MEMBERS:,} arrays, "
                "which is the limit. Split it."
            )
        if table := next((m.filename for m in members if m.filename.endswith("/data.pkl")), None):
            storage = cache(lambda key: archive.read(f"{table[:-4]}/{key}"))  # torch.save's layout
            return pickles.load_pickle(archive.read(table), storage)
        refusal = None
        for member in (member for member in members if member.filename.endswith(".npy")):
            with archive.open(member) as file:
                try:
                    arrays |= _load_npy(file, member.filename[:-4], member.file_size)
                except pickles.PickleError as error:  # AMASS keeps its notes beside the motion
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
        return pickles.load_pickle(file.read(size))
    if dtype.kind not in "fiu":
        return {}
    if len(shape) > 1 and math.prod(shape) * dtype.itemsize <= size:
        # Before it is unpacked. A batch has its frames along the longest of its other axes.
        is_batch = len(shape) == 4 and shape[2:] != (3, 3) and name in ("", "joints", "motion")
        require_frames(shape[0] * max(shape[1], shape[3]) if is_batch else max(shape))
    values = np.frombuffer(file.read(size), dtype, math.prod(shape))
    return {name: values.reshape(shape, order="F" if is_fortran else "C")}
