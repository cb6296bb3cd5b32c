"""`TFLiteConverter`, whose attributes become the options of `trestle.convert`."""

import enum
import os
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from trestle._frameworks import export_model, save_functions
from trestle._model import load
from trestle._tools import convert


class Optimize(enum.Enum):
    DEFAULT = "DEFAULT"
    OPTIMIZE_FOR_SIZE = "OPTIMIZE_FOR_SIZE"
    OPTIMIZE_FOR_LATENCY = "OPTIMIZE_FOR_LATENCY"


class OpsSet(enum.Enum):
    TFLITE_BUILTINS = "TFLITE_BUILTINS"
    SELECT_TF_OPS = "SELECT_TF_OPS"
    TFLITE_BUILTINS_INT8 = "TFLITE_BUILTINS_INT8"
    EXPERIMENTAL_TFLITE_BUILTINS_ACTIVATIONS_INT16_WEIGHTS_INT8 = (
        "EXPERIMENTAL_TFLITE_BUILTINS_ACTIVATIONS_INT16_WEIGHTS_INT8"
    )


_INT16 = OpsSet.EXPERIMENTAL_TFLITE_BUILTINS_ACTIVATIONS_INT16_WEIGHTS_INT8
_Choice = TypeVar("_Choice", bound=enum.Enum)

# These choose among the ways in which TensorFlow's converter works, and not what the file does.
_WITHOUT_MEANING = {
    "experimental_new_converter",
    "experimental_new_quantizer",
    "experimental_new_dynamic_range_quantizer",
    "experimental_enable_resource_variables",
    "_experimental_lower_tensor_list_ops",
    "_experimental_default_to_single_batch_in_tensor_list_ops",
    "exclude_conversion_metadata",
}


class RepresentativeDataset:
    def __init__(self, input_gen: Callable[[], Iterable[Any]]) -> None:
        self.input_gen = input_gen


class TargetSpec:
    __slots__ = ("supported_ops", "supported_types")

    def __init__(
        self,
        supported_ops: Iterable[object] | None = None,
        supported_types: Iterable[object] | None = None,
    ) -> None:
        self.supported_ops = {OpsSet.TFLITE_BUILTINS} if supported_ops is None else supported_ops
        self.supported_types = supported_types or []


def _choices(kind: type[_Choice], values: Iterable[object], attribute: str) -> set[_Choice]:
    """TensorFlow's own enumerators are taken too."""
    names = {str(getattr(value, "name", value)) for value in values}
    for name in names - kind.__members__.keys():
        raise ValueError(f"{attribute}: Trestle does not support {name}")
    return {kind[name] for name in names}


def _type_name(dtype: Any) -> str:
    return str(np.dtype(getattr(dtype, "as_numpy_dtype", dtype)).name)


class TFLiteConverter:
    """Make one with a `from_` method, set its attributes, and call `convert`."""

    def __init__(self, export: Callable[[Path], Any], order: Sequence[str] = (), **options: Any):
        self.optimizations: Iterable[object] = []
        self.representative_dataset: RepresentativeDataset | Callable[[], Any] | None = None
        self.target_spec = TargetSpec()
        self.inference_input_type: Any = np.float32
        self.inference_output_type: Any = np.float32
        self.allow_custom_ops = False
        self.report: dict[str, Any] | None = None  # Of the latest conversion.
        self._export, self._order, self._options = export, order, options
        self._known = {*vars(self), "_known", *_WITHOUT_MEANING}

    @classmethod
    def from_saved_model(
        cls,
        saved_model_dir: str | os.PathLike[str],
        signature_keys: Iterable[str] | None = None,
        tags: Iterable[str] | None = None,
    ) -> "TFLiteConverter":
        signatures, joined = list(signature_keys or []), ",".join(tags or []) or None
        return cls(lambda _: saved_model_dir, signature=signatures, tags=joined)

    @classmethod
    def from_keras_model(cls, model: Any) -> "TFLiteConverter":
        order = [tensor.name for tensor in getattr(model, "_inputs", None) or []]
        return cls(lambda scratch: export_model(model, scratch), order, signature="serving_default")

    @classmethod
    def from_concrete_functions(
        cls, funcs: Sequence[Any], trackable_obj: object = None
    ) -> "TFLiteConverter":
        """A lone function is `serving_default`, and each of several has its own name."""
        tf = sys.modules.get("tensorflow")
        if not funcs or not tf or not all(hasattr(f, "structured_input_signature") for f in funcs):
            raise ValueError("This function takes in a list of ConcreteFunction.")
        named = {f.graph.name if len(funcs) > 1 else "serving_default": f for f in funcs}
        order = [spec.name for spec in tf.nest.flatten(funcs[0].structured_input_signature)]
        return cls(lambda scratch: save_functions(named, scratch / "model"), order)

    @classmethod
    def from_frozen_graph(
        cls,
        graph_def_file: str | os.PathLike[str],
        input_arrays: Sequence[str],
        output_arrays: Sequence[str],
        input_shapes: Mapping[str, Sequence[int | None]] | None = None,
    ) -> "TFLiteConverter":
        """The inputs must be the graph's placeholders."""
        inputs = (
            load(graph_def_file, fetch=list(output_arrays)).signatures["serving_default"].inputs
        )
        if set(input_arrays) != set(inputs):
            raise ValueError(f"input_arrays: the outputs need the placeholders {list(inputs)}")
        return cls(
            lambda _: graph_def_file, input_arrays, fetch=list(output_arrays), shape=input_shapes
        )

    def _quantization(self, ops: set[OpsSet]) -> str | None:
        optimizes = _choices(Optimize, self.optimizations or [], "optimizations")
        types = {_type_name(dtype) for dtype in self.target_spec.supported_types} - {"float32"}
        for name in types - {"float16", "int8"}:
            raise ValueError(f"target_spec.supported_types: Trestle does not support {name}")
        needs_samples = _INT16 in ops or OpsSet.TFLITE_BUILTINS_INT8 in ops
        if needs_samples and self.representative_dataset is None:
            raise ValueError(
                "For full integer quantization, a `representative_dataset` must be specified."
            )
        if needs_samples:
            return "int16x8" if _INT16 in ops else "int8"
        if not optimizes:
            return None
        if "float16" in types:
            return "float16"
        return "dynamic" if self.representative_dataset is None else "int8"

    def _input_order(self, model: Any) -> Sequence[str]:
        """That of the source object, or else that of the file's tensors."""
        inputs = load(model, **self._options)._find_default().inputs
        return self._order if set(self._order) == set(inputs) else list(inputs)

    def _samples(self, model: Any) -> Iterator[Any]:
        dataset: Any = self.representative_dataset
        order: Sequence[str] = ()
        for sample in getattr(dataset, "input_gen", dataset)():
            if isinstance(sample, tuple) and len(sample) == 2 and isinstance(sample[0], str):
                sample = sample[1]  # Samples go to the signatures that they fit.
            if isinstance(sample, list | tuple):
                order = order or self._input_order(model)
                if len(sample) != len(order):
                    raise ValueError(f"representative_dataset: the inputs are {list(order)}")
                sample = dict(zip(order, sample, strict=True))
            yield sample

    def _flags(self) -> dict[str, Any]:
        for name in vars(self).keys() - self._known:
            raise ValueError(f"Trestle's converter does not support the attribute '{name}'")
        ops = _choices(OpsSet, self.target_spec.supported_ops, "target_spec.supported_ops")
        if not ops - {OpsSet.SELECT_TF_OPS}:
            raise ValueError("target_spec.supported_ops: Trestle always prefers builtin ops")
        mode = self._quantization(ops)
        io_types = [_type_name(self.inference_input_type), _type_name(self.inference_output_type)]
        if mode not in ("int8", "int16x8") and io_types != ["float32", "float32"]:
            raise ValueError("The inference_input_type and inference_output_type must be float32.")
        return {
            "quantize": mode,
            "io_type": ",".join(io_types) if mode else None,
            "allow_flex": OpsSet.SELECT_TF_OPS in ops,
            "allow_custom_ops": bool(self.allow_custom_ops),
            # No layer may then stay in float to meet a limit.
            "max_error": None if OpsSet.TFLITE_BUILTINS in ops else "none",
        }

    def convert(self) -> bytes:
        """The file, which has been checked against the source model."""
        flags = self._flags()
        with tempfile.TemporaryDirectory() as scratch:
            model, output = self._export(Path(scratch)), Path(scratch, "model.tflite")
            samples = self._samples(model) if flags["quantize"] in ("int8", "int16x8") else None
            self.report = convert(model, output, calibration=samples, **flags, **self._options)
            if flags["max_error"]:
                _refuse_float_layers(self.report)
            return output.read_bytes()


def _refuse_float_layers(report: Mapping[str, Any]) -> None:
    layers = report["quantization"]["float_layers"]
    if layers:
        raise ValueError(
            f"target_spec.supported_ops allows only integers, but {layers} must stay in float; "
            "add OpsSet.TFLITE_BUILTINS"
        )
