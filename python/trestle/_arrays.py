"""numpy's arrays, to and from the library's tensors."""

import ctypes
import math
import os
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from trestle._library import Error, String, Tensor, library

STRING, BFLOAT16 = 7, 14
_RECORD = ("size", "bytes")  # The fields of a string in a structured array.
_NAMES = {number: library.trestle_dtype_name(number).decode() for number in range(1, 24)}
_NUMBERS = {np.dtype(name): number for number, name in _NAMES.items() if name in np.sctypeDict}
_DTYPES = {number: dtype for dtype, number in _NUMBERS.items()}


def dtype_name(tensor: Tensor) -> str:
    return os.fsdecode(library.trestle_dtype_name(tensor.dtype))


def as_array(value: ArrayLike) -> NDArray[Any]:
    """Like `np.asarray`, which would drop the NULs at the end of a string."""
    if isinstance(value, bytes | str):
        scalar = np.empty((), object)
        scalar[()] = value
        return scalar
    array = np.asarray(value)
    if array.dtype.kind in "SU" and not isinstance(value, np.ndarray):
        return np.asarray(value, object)
    return array


def _holds_strings(dtype: np.dtype[Any]) -> bool:
    return dtype.kind in "SUOT" or dtype.type is np.void and dtype.names in (None, _RECORD)


def _texts(name: str, array: NDArray[Any]) -> list[bytes]:
    items = array.ravel().tolist()
    if array.dtype.names:
        width = array.dtype["bytes"].itemsize
        if not all(isinstance(size, int) and 0 <= size <= width for size, _ in items):
            raise Error(f"input '{name}': the size of a string is not from 0 to {width}")
        items = [
            text[:size].ljust(size, b"\0") if isinstance(text, bytes) else None
            for size, text in items
        ]
    texts = [item.encode() if isinstance(item, str) else item for item in items]
    if not all(isinstance(text, bytes) for text in texts):
        raise Error(f"input '{name}': it holds objects that are neither numbers nor strings")
    return texts


def to_storable(name: str, value: ArrayLike) -> NDArray[Any]:
    """An array that a .npy file can hold without a pickle, and without losing a byte."""
    array = as_array(value)
    if array.dtype.kind not in "OT":
        return array
    texts = _texts(name, array)
    width = max(map(len, texts), default=0) or 1
    records = np.array(
        [(len(text), text) for text in texts], list(zip(_RECORD, ["<i8", f"S{width}"], strict=True))
    )
    return records.reshape(array.shape)


def _strings(name: str, array: NDArray[Any], kept: list[object]) -> int:
    texts = _texts(name, array)
    joined = np.frombuffer(b"".join(texts), np.uint8)
    sizes = np.fromiter(map(len, texts), np.uintp, len(texts))
    strings = np.stack([sizes.cumsum() - sizes + np.uintp(joined.ctypes.data), sizes], axis=1)
    kept += [joined, strings]
    return strings.ctypes.data


def to_tensor(name: str, value: ArrayLike, kept: list[object]) -> Tensor:
    """Borrows the array where it is contiguous. `kept` gains what must outlive the tensor."""
    array = value if type(value) is np.ndarray else as_array(value)
    dims = (ctypes.c_int64 * array.ndim)(*array.shape)
    number = _NUMBERS.get(array.dtype)
    if number is None and _holds_strings(array.dtype):
        return Tensor(os.fsencode(name), STRING, array.ndim, dims, _strings(name, array, kept))
    if number is None or not (array.flags.c_contiguous and array.flags.aligned):
        dtype = array.dtype.newbyteorder("=")
        number = BFLOAT16 if dtype.name == "bfloat16" else _NUMBERS.get(dtype)
        if number is None:
            raise Error(f"input '{name}': its type, {dtype}, is not one of TensorFlow's")
        array = np.require(array, dtype, ["C_CONTIGUOUS", "ALIGNED"])
    kept.append(array)
    return Tensor(os.fsencode(name), number, array.ndim, dims, array.ctypes.data)


def to_array(tensor: Tensor) -> NDArray[Any]:
    """A copy, as the runner reuses its memory. Strings are `bytes`, and bfloat16 is float32."""
    shape = tensor.dims[: tensor.rank]
    if tensor.dtype == STRING:
        strings = ctypes.cast(tensor.data, ctypes.POINTER(String))[: math.prod(shape)]
        texts = [ctypes.string_at(string.data, string.size) for string in strings]
        return np.array(texts, object).reshape(shape)
    dtype = np.dtype(np.uint16) if tensor.dtype == BFLOAT16 else _DTYPES.get(tensor.dtype)
    if dtype is None:
        raise Error(f"output '{os.fsdecode(tensor.name)}': numpy has no {dtype_name(tensor)}")
    array = np.empty(shape, dtype)
    ctypes.memmove(array.ctypes.data, tensor.data, array.nbytes)
    if tensor.dtype == BFLOAT16:
        return np.asarray(array.astype(np.uint32) << 16).view(np.float32)
    return array
