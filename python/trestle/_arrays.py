"""numpy's arrays, to and from the library's tensors."""

import ctypes
import math
import os
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from trestle._library import Error, String, Tensor, library

STRING, BFLOAT16 = 7, 14
_NAMES = {number: library.trestle_dtype_name(number).decode() for number in range(1, 24)}
_NUMBERS = {np.dtype(name): number for number, name in _NAMES.items() if name in np.sctypeDict}
_DTYPES = {number: dtype for dtype, number in _NUMBERS.items()}


def dtype_name(tensor: Tensor) -> str:
    return os.fsdecode(library.trestle_dtype_name(tensor.dtype))


def _strings(name: str, array: NDArray[Any], kept: list[object]) -> int:
    texts = [item.encode() if isinstance(item, str) else item for item in array.ravel().tolist()]
    if not all(isinstance(text, bytes) for text in texts):
        raise Error(f"input '{name}': it holds objects that are neither numbers nor strings")
    addresses = [ctypes.cast(ctypes.c_char_p(bytes(text)), ctypes.c_void_p) for text in texts]
    strings = (String * len(texts))(*map(String, addresses, map(len, texts)))
    kept += [texts, strings]
    return ctypes.addressof(strings)


def to_tensor(name: str, value: ArrayLike, kept: list[object]) -> Tensor:
    """Borrows the array where it is contiguous. `kept` gains what must outlive the tensor."""
    array = np.asarray(value)
    dims = (ctypes.c_int64 * array.ndim)(*array.shape)
    if array.dtype.kind in "SUOT":
        return Tensor(os.fsencode(name), STRING, array.ndim, dims, _strings(name, array, kept))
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
