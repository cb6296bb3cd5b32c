"""Writes the files that the peers need of a model, with the shapes of its inputs fixed.

    prepare.py MODEL FOLDER BATCH PEER...

A peer whose converter fails gets a file PEER.failed with the reason. Importing TensorFlow is slow,
so this is a process of its own, which compare.py starts only for what is missing.
"""

import sys
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from peers import MODEL_FILES, Arrays, import_openvino
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2


def export_application(name: str, path: Path) -> None:
    """Saves a Keras application with seeded random weights."""
    tf.keras.utils.set_random_seed(0)
    image = tf.keras.Input((224, 224, 3), name="image")
    getattr(tf.keras.applications, name)(weights=None, input_tensor=image).export(str(path))


def choose_inputs(model: Path, signature: Any, batch: int) -> Arrays:
    """Takes inputs.npz beside the model, or else noise. A `batch` repeats its first sample."""
    if (model.parent / "inputs.npz").exists():
        samples = dict(np.load(model.parent / "inputs.npz"))
    else:
        random = np.random.default_rng(0)
        samples = {
            name: random.random([size or 1 for size in spec.shape]).astype(spec.dtype.name)
            for name, spec in signature.structured_input_signature[1].items()
        }
    return {n: np.repeat(a[:1], batch, 0) if a.ndim and batch else a for n, a in samples.items()}


def write_litert(function: Any, inputs: Arrays, path: Path, int8: bool = False) -> None:
    converter = tf.lite.TFLiteConverter.from_concrete_functions([function])
    if int8:
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
        converter.representative_dataset = lambda: [list(inputs.values())]
    path.write_bytes(converter.convert())


def write_onnx(function: Any, inputs: Arrays, path: Path) -> None:
    import tf2onnx

    def spell_out_erfc(graph: Any, node: Any, name: str, _: Any) -> None:
        """tf2onnx has no rule for it, and Keras writes GELU with it."""
        one = graph.make_const(f"{name}/one", np.array(1, np.float32))
        node.type = "Sub"
        graph.replace_inputs(node, [*one.output, *graph.make_node("Erf", node.input[:]).output])

    tf2onnx.convert.from_graph_def(
        function.graph.as_graph_def(),
        input_names=[tensor.name for tensor in function.inputs],
        output_names=[tensor.name for tensor in function.outputs],
        opset=18,
        custom_op_handlers={"Erfc": (spell_out_erfc, [])},
        output_path=str(path),
    )


def write_openvino(function: Any, inputs: Arrays, path: Path) -> None:
    openvino = import_openvino()

    graph = path.with_suffix(".pb")
    graph.write_bytes(function.graph.as_graph_def().SerializeToString())
    openvino.save_model(openvino.Core().read_model(graph), path, compress_to_fp16=False)
    graph.unlink()


WRITERS: dict[str, Callable[[Any, Arrays, Path], None]] = {
    "litert": write_litert,
    "litert_int8": partial(write_litert, int8=True),
    "onnxruntime": write_onnx,
    "openvino": write_openvino,
    "openvino_bf16": write_openvino,
}


def freeze(signature: Any, inputs: Arrays) -> Any:
    specs = [tf.TensorSpec(array.shape, array.dtype, name) for name, array in inputs.items()]
    fixed = tf.function(lambda *arrays: signature(**dict(zip(inputs, arrays, strict=True))))
    traced = fixed.get_concrete_function(*specs)
    functions = traced.graph.as_graph_def().library.function
    if any(node.op.startswith("Assign") for function in functions for node in function.node_def):
        raise ValueError("the model writes variables, and a frozen one would do less work")
    return convert_variables_to_constants_v2(traced, lower_control_flow=False)


def main(name: str, folder: Path, batch: int, peers: list[str]) -> None:
    model = folder / MODEL_FILES["tensorflow"]
    if not model.exists():
        if name.startswith("keras:"):
            export_application(name.removeprefix("keras:"), model)
        else:
            model.symlink_to(Path(name).resolve())
    loaded = tf.saved_model.load(str(model))
    signature = loaded.signatures["serving_default"]
    inputs = choose_inputs(model.resolve(), signature, batch)
    np.savez(folder / "inputs.npz", allow_pickle=False, **inputs)

    frozen = cache(lambda: freeze(signature, inputs))
    for peer in filter(WRITERS.__contains__, peers):
        try:
            WRITERS[peer](frozen(), inputs, folder / MODEL_FILES[peer])
        except Exception as error:  # Each converter fails in ways of its own.
            (folder / f"{peer}.failed").write_text(f"{error}\n")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3]), sys.argv[4:])
