"""The structures of src/api/lite/interpreter.h and of LiteRT's tensors, and their functions."""

import ctypes
from ctypes import POINTER, Structure, c_bool, c_char_p, c_float, c_int, c_size_t, c_void_p
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trestle._library import library

STRING = 5
CONSTANT = 1  # An allocation type.
AFFINE, BLOCKWISE = 1, 2

# By TfLiteType. LiteRT shows packed integers as bytes.
TYPES: list[tuple[str, Any]] = [
    ("NOTYPE", None), ("FLOAT32", np.float32), ("INT32", np.int32), ("UINT8", np.uint8),
    ("INT64", np.int64), ("STRING", np.bytes_), ("BOOL", np.bool_), ("INT16", np.int16),
    ("COMPLEX64", np.complex64), ("INT8", np.int8), ("FLOAT16", np.float16),
    ("FLOAT64", np.float64), ("COMPLEX128", np.complex128), ("UINT64", np.uint64),
    ("RESOURCE", np.object_), ("VARIANT", np.object_), ("UINT32", np.uint32),
    ("UINT16", np.uint16), ("INT4", np.int8), ("BFLOAT16", "bfloat16"), ("INT2", np.int8),
    ("UINT4", np.uint8),
]  # fmt: skip


def _list_of(item: Any) -> type[Structure]:
    class List(Structure):
        _fields_ = [("items", POINTER(item)), ("count", c_int), ("capacity", c_int)]

    return List


def items(listed: Any) -> list[Any]:
    return [listed.items[i] for i in range(listed.count)]


def sized_array(address: int | None, dtype: type[np.generic] = np.int32) -> NDArray[Any]:
    """A copy of a TfLiteIntArray or a TfLiteFloatArray."""
    if not address:
        return np.zeros(0, dtype)
    count = c_int.from_address(address).value
    return np.frombuffer(ctypes.string_at(address + 4, 4 * count), dtype).copy()


class Affine(Structure):
    _fields_ = [("scale", c_void_p), ("zero_point", c_void_p), ("axis", c_int)]


class Blockwise(Structure):
    _fields_ = [("scale", c_int), ("zero_point", c_int), ("size", c_int), ("axis", c_int)]


class Level(Structure):
    _fields_ = [("format", c_int), ("size", c_int), ("segments", c_void_p), ("indices", c_void_p)]


class Sparsity(Structure):
    _fields_ = [
        ("order", c_void_p),
        ("block_map", c_void_p),
        ("levels", POINTER(Level)),
        ("level_count", c_int),
    ]


class Tensor(Structure):
    _fields_ = [
        ("type", c_int),
        ("data", c_void_p),
        ("dims", c_void_p),
        ("scale", c_float),
        ("zero_point", c_int),
        ("allocation_type", c_int),
        ("bytes", c_size_t),
        ("allocation", c_void_p),
        ("name", c_char_p),
        ("delegate", c_void_p),
        ("buffer_handle", c_int),
        ("data_is_stale", c_bool),
        ("is_variable", c_bool),
        ("quantization_type", c_int),
        ("quantization", c_void_p),
        ("sparsity", POINTER(Sparsity)),
        ("dims_signature", c_void_p),
    ]


# These are the leading fields alone.
class Subgraph(Structure):
    _fields_ = [
        ("tensors", _list_of(Tensor)),
        ("inputs", _list_of(c_int)),
        ("outputs", _list_of(c_int)),
        ("results", _list_of(c_int)),
        ("version", ctypes.c_uint),
    ]


class Signature(Structure):
    _fields_ = [
        ("key", c_char_p),
        ("subgraph", c_void_p),
        ("input_names", _list_of(c_char_p)),
        ("output_names", _list_of(c_char_p)),
        ("inputs", _list_of(c_int)),
        ("outputs", _list_of(c_int)),
    ]


for _name, _result, _arguments in [
    ("file_open", c_int, [c_char_p, c_char_p, c_size_t, c_void_p]),
    ("file_release", None, [c_void_p]),
    ("create", c_int, [c_void_p, c_int, c_bool, c_void_p]),
    ("free", None, [c_void_p]),
    ("subgraph", c_void_p, [c_void_p, c_int]),
    ("signature", POINTER(Signature), [c_void_p, c_int]),
    ("resize", c_int, [c_void_p, c_int, c_void_p, c_int]),
    ("allocate", c_int, [c_void_p]),
    ("size_outputs", c_int, [c_void_p]),
    ("reset_variables", None, [c_void_p]),
    ("resize_strings", c_bool, [c_void_p, c_size_t]),
]:
    getattr(library, f"trestle_lite_{_name}").restype = _result
    getattr(library, f"trestle_lite_{_name}").argtypes = _arguments
