"""`Interpreter` and `SignatureRunner`, with the methods and the exceptions of LiteRT's."""

import ctypes
import enum
import itertools
import os
import sys
import weakref
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike, NDArray

from trestle._arrays import as_array
from trestle._library import library
from trestle.lite._native import items, sized_array
from trestle.lite._subgraph import Subgraph, checked

Details = dict[str, Any]
_NO_DELEGATES = "Trestle runs models on its own kernels, and takes no delegate"


@enum.unique
class OpResolverType(enum.Enum):
    """Each chooses among LiteRT's kernels. Trestle's own serve for all."""

    AUTO = 0
    BUILTIN = 1
    BUILTIN_REF = 2
    BUILTIN_WITHOUT_DEFAULT_DELEGATES = 3


def load_delegate(library: str, options: Mapping[str, object] | None = None) -> NoReturn:
    raise ValueError(f"Failed to load delegate from {library}\n{_NO_DELEGATES}")


def _free(handle: ctypes.c_void_p, _content: bytes | None) -> None:
    library.trestle_lite_free(handle)


class _Native:
    """The library's interpreter, and the bytes that it borrows."""

    def __init__(self, path: bytes | None, content: bytes | None, threads: int, keeps: bool):
        self.handle, file = ctypes.c_void_p(), ctypes.c_void_p()
        weakref.finalize(self, _free, self.handle, content).atexit = False
        try:
            size, result = len(content or b""), ctypes.byref(self.handle)
            status = library.trestle_lite_file_open(path, content, size, ctypes.byref(file))
            checked(status or library.trestle_lite_create(file, threads, keeps, result), ValueError)
        finally:
            library.trestle_lite_file_release(file)

    def listed(self, function: Any) -> list[Any]:
        found = (function(self.handle, index) for index in itertools.count())
        return list(itertools.takewhile(bool, found))


def _ports(names: Any, indices: Any) -> dict[str, int]:
    return dict(sorted(zip(map(os.fsdecode, items(names)), items(indices), strict=True)))


class SignatureRunner:
    """Calls a signature on arrays by name, and resizes its inputs to fit them."""

    def __init__(self, interpreter: "Interpreter | None" = None, signature_key: str | None = None):
        if not interpreter:
            raise ValueError("None interpreter provided.")
        if not signature_key:
            raise ValueError("None signature_key provided.")
        if signature_key not in interpreter._signatures:
            raise ValueError(f'Invalid signature_key provided: "{signature_key}".')
        self._interpreter = interpreter
        self._subgraph, self._inputs, self._outputs = interpreter._signatures[signature_key]

    def __call__(self, /, **inputs: ArrayLike) -> dict[str, NDArray[Any]]:
        subgraph = self._subgraph
        if inputs.keys() != self._inputs.keys():
            self._refuse_names(inputs)
        self._interpreter._ensure_safe()
        if not self._fill_in_place(inputs):
            arrays = {self._inputs[name]: as_array(value) for name, value in inputs.items()}
            for index, array in arrays.items():
                subgraph.resize(index, array.shape)
            subgraph.allocate()
            for index, array in arrays.items():
                subgraph.set(index, array)
        subgraph.invoke()
        views = subgraph.readable
        return {
            name: views[index].copy() if index in views else subgraph.get(index)
            for name, index in self._outputs.items()
        }

    def _fill_in_place(self, inputs: Mapping[str, Any]) -> bool:
        """False unless all the inputs are of the shapes and types of the call before."""
        views = self._subgraph.writable
        for name, value in inputs.items():
            view = views.get(self._inputs[name])
            if view is None or type(value) is not np.ndarray:
                return False
            if value.shape != view.shape or value.dtype != view.dtype:
                return False
            view[...] = value
        return bool(inputs)

    def _refuse_names(self, inputs: Mapping[str, object]) -> NoReturn:
        if len(inputs) != len(self._inputs):
            raise ValueError(
                "Invalid number of inputs provided for running a SignatureDef, "
                f"expected {len(self._inputs)} vs provided {len(inputs)}"
            )
        unknown = next(name for name in inputs if name not in self._inputs)
        raise ValueError(f"Invalid Input name ({unknown}) for SignatureDef")

    def _details(self, ports: Mapping[str, int]) -> dict[str, Details]:
        return {name: self._subgraph.details(i) for name, i in ports.items()}

    def get_input_details(self) -> dict[str, Details]:
        return self._details(self._inputs)

    def get_output_details(self) -> dict[str, Details]:
        return self._details(self._outputs)


class Interpreter:
    """Runs a .tflite file, whose tensors go by their indices. One thread at a time may use it.

    The options that tune LiteRT's delegates have no effect, as there are none.
    """

    def __init__(
        self,
        model_path: str | os.PathLike[str] | None = None,
        model_content: bytes | None = None,
        experimental_delegates: Iterable[object] | None = None,
        num_threads: int | None = None,
        experimental_op_resolver_type: enum.Enum = OpResolverType.AUTO,
        experimental_preserve_all_tensors: bool = False,
        experimental_disable_delegate_clustering: bool = False,
        experimental_default_delegate_latest_features: bool = False,
        experimental_compress_quantization_zero_points: bool = False,
        experimental_disable_delegate_node_fusion: bool = False,
        experimental_force_delegate_node_profiling: bool = False,
    ) -> None:
        if getattr(experimental_op_resolver_type, "name", None) not in OpResolverType.__members__:
            raise ValueError(
                f"Unrecognized passed in op resolver type: {experimental_op_resolver_type}"
            )
        if num_threads is not None and not isinstance(num_threads, int):
            raise ValueError("type of num_threads should be int")
        if num_threads is not None and num_threads < 1:
            raise ValueError("num_threads should >= 1")
        if not model_path and not model_content:
            raise ValueError("`model_path` or `model_content` must be specified.")
        if model_path and model_content:
            raise ValueError("Can't both provide `model_path` and `model_content`")
        if experimental_delegates:
            raise ValueError(f"experimental_delegates: {_NO_DELEGATES}")
        if experimental_compress_quantization_zero_points:
            raise ValueError("experimental_compress_quantization_zero_points is not supported")
        native = _Native(
            os.fsencode(model_path) if model_path else None,
            bytes(model_content) if model_content else None,
            min(num_threads or 1, 2**16),
            experimental_preserve_all_tensors,
        )
        by_address = {
            at: Subgraph(at, native) for at in native.listed(library.trestle_lite_subgraph)
        }
        self._subgraphs = list(by_address.values())
        self._first = self._subgraphs[0]
        self._signatures = {
            os.fsdecode(signature.key): (
                by_address[signature.subgraph],
                _ports(signature.input_names, signature.inputs),
                _ports(signature.output_names, signature.outputs),
            )
            for signature in (at.contents for at in native.listed(library.trestle_lite_signature))
        }
        # Each array from `tensor` holds on to it.
        self._token = object()
        self._unshared = sys.getrefcount(self._token)

    @property
    def experimental_compress_quantization_zero_points(self) -> bool:
        return False

    def _ensure_safe(self) -> None:
        if sys.getrefcount(self._token) != self._unshared:
            raise RuntimeError(
                "There is at least 1 reference to internal data in the interpreter, in the form "
                "of a numpy array or slice. Hold only the function that tensor() returns."
            )

    def _subgraph(self, index: int) -> Subgraph:
        if not 0 <= index < len(self._subgraphs):
            raise ValueError(
                f"subgraph_index is out of range: {index} for the model, "
                f"which has {len(self._subgraphs)} subgraphs."
            )
        return self._subgraphs[index]

    def allocate_tensors(self) -> None:
        self._ensure_safe()
        self._first.allocate()

    def resize_tensor_input(
        self, input_index: int, tensor_size: ArrayLike, strict: bool = False
    ) -> None:
        """`input_index` is a tensor's. If `strict`, only open dimensions may change."""
        self._ensure_safe()
        if strict:
            tensor, wanted = self._first.tensor(input_index), np.array(tensor_size)
            allowed = sized_array(tensor.dims_signature)
            allowed = allowed if allowed.size else sized_array(tensor.dims)
            if allowed.shape != wanted.shape or ((allowed != -1) & (allowed != wanted)).any():
                raise RuntimeError(
                    f"Attempting to resize tensor {input_index} of {allowed.tolist()} to "
                    f"{wanted.tolist()}. ResizeInputTensorStrict only allows mutating unknown "
                    "dimensions identified by -1."
                )
        self._first.resize(int(input_index), tensor_size)

    def set_tensor(self, tensor_index: int, value: Any) -> None:
        view = self._first.writable.get(tensor_index)
        if (
            view is not None
            and type(value) is np.ndarray
            and value.dtype is view.dtype
            and value.shape == view.shape
        ):
            view[...] = value
        else:
            self._first.set(int(tensor_index), value)

    def invoke(self) -> None:
        if sys.getrefcount(self._token) != self._unshared:
            self._ensure_safe()
        self._first.invoke()

    def get_tensor(self, tensor_index: int, subgraph_index: int = 0) -> NDArray[Any]:
        """A copy."""
        view = None if subgraph_index else self._first.readable.get(tensor_index)
        if view is None:
            return self._subgraph(subgraph_index).get(int(tensor_index))
        return view.copy()

    def tensor(self, tensor_index: int) -> Callable[[], NDArray[Any]]:
        """A function that gives a view of the tensor, which must be dropped before `invoke`."""
        return lambda: self._first.view(int(tensor_index), self._token)

    def reset_all_variables(self) -> None:
        """Resets the variable tensors, such as an LSTM's state, but not resource variables."""
        self._first.reset_variables()

    def num_subgraphs(self) -> int:
        return len(self._subgraphs)

    def get_input_details(self) -> list[Details]:
        return [self._first.details(index) for index in self._first.inputs]

    def get_output_details(self) -> list[Details]:
        return [self._first.details(index) for index in self._first.outputs]

    def get_tensor_details(self, subgraph_index: int = 0) -> list[Details]:
        subgraph = self._subgraph(subgraph_index)
        indices = range(subgraph.native.tensors.count)
        return [subgraph.details(index) for index in indices if subgraph.tensor(index).type]

    def get_signature_list(self) -> dict[str, dict[str, list[str]]]:
        return {
            key: {"inputs": list(inputs), "outputs": list(outputs)}
            for key, (_, inputs, outputs) in self._signatures.items()
        }

    def get_signature_runner(self, signature_key: str | None = None) -> SignatureRunner:
        if signature_key is None:
            if len(self._signatures) != 1:
                raise ValueError(
                    f"SignatureDef signature_key is None and model has {len(self._signatures)} "
                    "Signatures. None is only allowed when the model has 1 SignatureDef"
                )
            (signature_key,) = self._signatures
        return SignatureRunner(self, signature_key)
