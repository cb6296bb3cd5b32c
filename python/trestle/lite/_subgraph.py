"""The tensors of one subgraph, as numpy's arrays on the library's memory."""

import ctypes
import importlib
import os
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from trestle._arrays import as_array, holds_strings, texts_of
from trestle._calls import invoke_subgraph
from trestle._library import Error, check, library
from trestle.lite import _native
from trestle.lite._native import CONSTANT, STRING, TYPES, Tensor, items, sized_array


def checked(status: int, kind: type[Exception]) -> None:
    """Raises a failure as the kind of exception that LiteRT would."""
    try:
        check(status)
    except Error as error:
        raise kind(str(error)) from None


def _dtype(tensor: Tensor) -> Any:
    dtype = TYPES[tensor.type][1]
    return getattr(importlib.import_module("ml_dtypes"), dtype) if isinstance(dtype, str) else dtype


def _quantization(tensor: Tensor) -> dict[str, Any]:
    form = _native.Affine()
    block_size = 0
    if tensor.quantization_type == _native.AFFINE:
        form = _native.Affine.from_address(tensor.quantization)
    elif tensor.quantization_type == _native.BLOCKWISE:
        block_size = _native.Blockwise.from_address(tensor.quantization).size
    return {
        "scales": sized_array(form.scale, np.float32),
        "zero_points": sized_array(form.zero_point),
        "quantized_dimension": form.axis,
        "block_size": block_size,
    }


def _sparsity(tensor: Tensor) -> dict[str, Any]:
    if not tensor.sparsity:
        return {}
    sparsity = tensor.sparsity.contents
    levels = [
        {
            "format": 1,
            "array_segments": sized_array(level.segments),
            "array_indices": sized_array(level.indices),
        }
        if level.format
        else {"format": 0, "dense_size": level.size}
        for level in sparsity.levels[: sparsity.level_count]
    ]
    order, block_map = sized_array(sparsity.order), sized_array(sparsity.block_map)
    return {"traversal_order": order, "block_map": block_map, "dim_metadata": levels}


def _read_strings(tensor: Tensor) -> NDArray[Any]:
    content = ctypes.string_at(tensor.data, tensor.bytes)
    count = int.from_bytes(content[:4], "little")
    ends = np.frombuffer(content, np.int32, count + 1, 4).tolist()
    strings = np.empty(count, object)
    strings[:] = [content[start:end] for start, end in zip(ends, ends[1:], strict=False)]
    return strings.reshape(sized_array(tensor.dims))


def _write_strings(tensor: Tensor, strings: list[bytes]) -> None:
    ends = np.cumsum([4 * (len(strings) + 2), *map(len, strings)])
    content = b"".join([np.array([len(strings), *ends], np.int32).tobytes(), *strings])
    if ends[-1] >= 2**31 or not library.trestle_lite_resize_strings(
        ctypes.byref(tensor), len(content)
    ):
        raise MemoryError
    ctypes.memmove(tensor.data, content, len(content))


class Subgraph:
    """`owner` keeps the library's interpreter alive."""

    def __init__(self, address: int, owner: object) -> None:
        self.native = _native.Subgraph.from_address(address)
        self.inputs: list[int] = items(self.native.inputs)
        self.outputs: list[int] = items(self.native.outputs)
        self._owner = owner
        self._address = address
        self._results = set(items(self.native.results))
        self._version = self.native.version
        # Until the native version changes.
        self.readable: dict[int, NDArray[Any]] = {}
        self.writable: dict[int, NDArray[Any]] = {}

    def _finish(self, status: int, kind: type[Exception] = RuntimeError) -> None:
        if self.native.version != self._version:
            self._version = self.native.version
            self.readable.clear()
            self.writable.clear()
        if status:
            checked(status, kind)

    def allocate(self) -> None:
        self._finish(library.trestle_lite_allocate(self._address))

    def invoke(self) -> None:
        outcome = invoke_subgraph(self._address)
        if outcome != self._version:
            self._finish(max(-outcome, 0))

    def reset_variables(self) -> None:
        library.trestle_lite_reset_variables(self._address)

    def resize(self, index: int, shape: ArrayLike) -> None:
        dims = np.array(shape, np.int32)
        self.tensor(index)
        if dims.ndim != 1:
            raise ValueError(f"Shape should be 1D instead of {dims.ndim}.")
        status = library.trestle_lite_resize(self._address, index, dims.ctypes.data, len(dims))
        self._finish(status)

    def tensor(self, index: int) -> Tensor:
        count = self.native.tensors.count
        if not 0 <= index < count:
            raise ValueError(f"Invalid tensor index {index} exceeds max tensor index {count}")
        tensor: Tensor = self.native.tensors.items[index]
        return tensor

    def _sized(self, index: int) -> Tensor:
        if index in self._results and index not in self.inputs:
            self._finish(library.trestle_lite_size_outputs(self._address))
        return self.tensor(index)

    def details(self, index: int) -> dict[str, Any]:
        tensor = self._sized(index)
        if not tensor.type:
            raise ValueError("Could not get tensor details")
        shape, signature = sized_array(tensor.dims), sized_array(tensor.dims_signature)
        return {
            "name": os.fsdecode(tensor.name),
            "index": index,
            "shape": shape,
            "shape_signature": signature if signature.size else shape.copy(),
            "dtype": _dtype(tensor),
            "quantization": (tensor.scale, tensor.zero_point),
            "quantization_parameters": _quantization(tensor),
            "sparsity_parameters": _sparsity(tensor),
        }

    def _with_data(self, index: int) -> Tensor:
        tensor = self._sized(index)
        if not tensor.data:
            raise ValueError(
                "Tensor data is null. Run allocate_tensors() first, and for a tensor that is no "
                "input, output or constant, pass experimental_preserve_all_tensors=True"
            )
        return tensor

    def view(self, index: int, keeper: object = None) -> NDArray[Any]:
        """The array holds on to `keeper`."""
        tensor = self._with_data(index)
        if _dtype(tensor) in (np.bytes_, np.object_):
            raise ValueError(f"A tensor of {TYPES[tensor.type][0]} has no view; use get_tensor")
        memory: Any = (ctypes.c_char * tensor.bytes).from_address(tensor.data)
        memory.keepers = self._owner, keeper
        dtype, shape = np.dtype(_dtype(tensor)), sized_array(tensor.dims)
        array = np.frombuffer(memory, dtype, tensor.bytes // dtype.itemsize)
        array.flags.writeable = tensor.allocation_type != CONSTANT
        # Sparse and packed constants have fewer bytes than their shapes say.
        count = int(shape.prod(dtype=np.int64))
        return array[:count].reshape(shape) if array.size >= count else array

    def get(self, index: int) -> NDArray[Any]:
        tensor = self._with_data(index)
        if tensor.type == STRING:
            return _read_strings(tensor)
        view = self.readable[index] = self.view(index)
        return view.copy()

    def _check_value(self, index: int, tensor: Tensor, array: NDArray[Any]) -> None:
        is_text = holds_strings(array.dtype)
        if is_text != (tensor.type == STRING) or not (
            is_text or array.dtype.type is _dtype(tensor)
        ):
            given = "STRING" if is_text else array.dtype.name.upper()
            raise ValueError(
                f"Cannot set tensor: Got value of type {given} but expected type "
                f"{TYPES[tensor.type][0]} for input {index}, name: {os.fsdecode(tensor.name)} "
            )
        dims = sized_array(tensor.dims).tolist()
        mismatch = "Cannot set tensor: Dimension mismatch. Got {} but expected {} for {}input {}."
        if array.ndim != len(dims):
            raise ValueError(mismatch.format(array.ndim, len(dims), "", index))
        for axis, (got, expected) in enumerate(zip(array.shape, dims, strict=True)):
            if got != expected:
                raise ValueError(mismatch.format(got, expected, f"dimension {axis} of ", index))

    def set(self, index: int, value: ArrayLike) -> None:
        tensor, array = self._sized(index), as_array(value)
        self._check_value(index, tensor, array)
        if tensor.allocation_type == CONSTANT:
            raise ValueError(f"Cannot set tensor: Tensor {index} is a constant")
        if tensor.type == STRING:
            _write_strings(tensor, texts_of(os.fsdecode(tensor.name), array))
            return
        if not tensor.data:
            raise ValueError(
                "Cannot set tensor: Tensor is unallocated. Try calling allocate_tensors() first"
            )
        view = self.writable[index] = self.view(index)
        view[...] = array
