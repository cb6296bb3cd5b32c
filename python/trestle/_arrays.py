"""Python's values as numpy's arrays, with every byte of their strings."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from trestle._library import Error

_RECORD = ("size", "bytes")  # The fields of a string in a structured array.


def _starts_with_string(value: object) -> bool:
    if isinstance(value, list | tuple) and value and value[0] is not value:
        return _starts_with_string(value[0])
    return isinstance(value, bytes | str)


def as_array(value: ArrayLike) -> NDArray[Any]:
    """Like `np.asarray`, which would drop the NULs at the end of a string."""
    if isinstance(value, bytes | str):
        scalar = np.empty((), object)
        scalar[()] = value
        return scalar
    array = np.asarray(value, object if _starts_with_string(value) else None)
    if array.dtype.kind in "SU" and not isinstance(value, np.ndarray):
        return np.asarray(value, object)
    return array


def holds_strings(dtype: np.dtype[Any]) -> bool:
    return dtype.kind in "SUOT" or dtype.type is np.void and dtype.names in (None, _RECORD)


def texts_of(name: str, array: NDArray[Any]) -> list[bytes]:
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
    texts = texts_of(name, array)
    width = max(map(len, texts), default=0) or 1
    records = np.array(
        [(len(text), text) for text in texts], list(zip(_RECORD, ["<i8", f"S{width}"], strict=True))
    )
    return records.reshape(array.shape)
