"""The built-in functions of src/api/python, and the objects that they work with."""

import ctypes
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike, NDArray

from trestle._arrays import as_array, holds_strings, texts_of
from trestle._library import Error, check, dtype_name, library

Outputs = dict[str, NDArray[Any]]

_STRING, _BFLOAT16 = 7, 14
_PADDED = {"S": -1, "U": -2}
_DTYPES: dict[int, np.dtype[Any]] = {
    number: np.dtype(name)
    for number in range(1, 24)
    if (name := dtype_name(number)) in np.sctypeDict
}
_DTYPES[_STRING] = np.dtype(object)
_NUMBERS = {dtype: number for number, dtype in _DTYPES.items()}


def _to_plain(name: str, value: ArrayLike) -> tuple[NDArray[Any], int]:
    """A contiguous, aligned array in the machine's byte order, and the number of its type."""
    array = as_array(value)
    if array.dtype.kind == "T":
        array = array.astype(object)
    elif array.dtype.kind == "V" and holds_strings(array.dtype):
        array = np.array(texts_of(name, array), object).reshape(array.shape)
    dtype = array.dtype if array.dtype.isnative else array.dtype.newbyteorder("=")
    number = _NUMBERS.get(dtype) or _PADDED.get(dtype.kind)
    if number is None:
        if dtype.name != "bfloat16":
            raise Error(f"input '{name}': its type, {dtype}, is not one of TensorFlow's")
        number = _NUMBERS[dtype] = _BFLOAT16
    if not (array.flags.c_contiguous and array.flags.aligned and array.dtype.isnative):
        array = np.array(array, dtype, order="C")
    return array, number


def _refuse_items(name: str, array: NDArray[Any]) -> NoReturn:
    texts_of(name, array)  # It names the fault, if it can.
    raise Error(f"input '{name}': it holds items that are no strings")


def _refuse_output(name: str, number: int) -> NoReturn:
    raise Error(f"output '{name}': numpy has no {dtype_name(number)}")


_bind = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.py_object)
call: Callable[[int, int, tuple[str, ...], dict[str, ArrayLike]], Outputs]
get_variable: Callable[[int, int, str], NDArray[Any]]
set_variable: Callable[[int, str, ArrayLike], object]
invoke_subgraph: Callable[[int], int]
call, get_variable, set_variable, invoke_subgraph = _bind(("trestle_python_bind", library))(
    ctypes.pythonapi._handle,
    SimpleNamespace(
        array_type=np.ndarray,
        make_empty=np.empty,
        dtype_attribute="dtype",
        numbers=_NUMBERS,
        dtypes=_DTYPES,
        to_plain=_to_plain,
        refuse_items=_refuse_items,
        refuse_output=_refuse_output,
        check=check,
        header_size=object.__basicsize__,
    ),
)
