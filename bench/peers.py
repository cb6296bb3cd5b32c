"""Runs a prepared model in one peer, as a process that compare.py drives.

    peers.py PEER FOLDER THREADS

It prints a line after the first result. Then, for each number of seconds that it reads, it calls
the model for that long and prints the median time of a call, in milliseconds.
"""

import os
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

Arrays = dict[str, Any]
Call = Callable[[], object]

os.environ.update(ORT_DISABLE_TELEMETRY="1", TF_CPP_MIN_LOG_LEVEL="3", OPENBLAS_NUM_THREADS="1")

MODEL_FILES = {
    "tensorflow": "saved_model",
    "xla": "saved_model",
    "litert": "model.tflite",
    "litert_int8": "int8.tflite",
    "onnxruntime": "model.onnx",
    "openvino": "model.xml",
    "openvino_bf16": "model.xml",
}


def input_for(name: str, inputs: Arrays) -> Any:
    return inputs[name.removesuffix(":0")]


def load_tensorflow(path: Path, inputs: Arrays, threads: int, compiles: bool = False) -> Call:
    import tensorflow as tf

    tf.config.threading.set_intra_op_parallelism_threads(threads)
    tf.config.threading.set_inter_op_parallelism_threads(1)
    model = tf.saved_model.load(str(path))
    tensors = {name: tf.constant(array) for name, array in inputs.items()}
    signature = model.signatures["serving_default"]
    function = tf.function(signature, jit_compile=True) if compiles else signature
    return lambda: (model, function(**tensors))  # The signature needs the model's variables.


def load_litert(path: Path, inputs: Arrays, threads: int) -> Call:
    from ai_edge_litert.interpreter import Interpreter

    interpreter = Interpreter(str(path), num_threads=threads)
    interpreter.allocate_tensors()
    feeds = [(d["index"], input_for(d["name"], inputs)) for d in interpreter.get_input_details()]

    def call() -> None:
        for index, array in feeds:
            interpreter.set_tensor(index, array)
        interpreter.invoke()

    return call


def load_onnxruntime(path: Path, inputs: Arrays, threads: int) -> Call:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    model = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
    feeds = {port.name: input_for(port.name, inputs) for port in model.get_inputs()}
    return lambda: model.run(None, feeds)


def import_openvino() -> Any:
    """Imports it without the package that would report the import to its makers."""
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    import openvino

    return openvino


def load_openvino(path: Path, inputs: Arrays, threads: int, precision: str = "f32") -> Call:
    options = {"INFERENCE_NUM_THREADS": threads, "INFERENCE_PRECISION_HINT": precision}
    model = import_openvino().Core().compile_model(path, "CPU", options)
    request = model.create_infer_request()
    feeds = [input_for(port.any_name, inputs) for port in model.inputs]
    return lambda: request.infer(feeds, share_inputs=True, share_outputs=True)


LOADERS: dict[str, Callable[[Path, Arrays, int], Call]] = {
    "tensorflow": load_tensorflow,
    "xla": partial(load_tensorflow, compiles=True),
    "litert": load_litert,
    "litert_int8": load_litert,
    "onnxruntime": load_onnxruntime,
    "openvino": load_openvino,
    "openvino_bf16": partial(load_openvino, precision="bf16"),
}


def median_milliseconds(call: Call, seconds: float) -> float:
    call()  # Another process had the caches.
    times: list[float] = []
    deadline = time.perf_counter() + seconds
    while (start := time.perf_counter()) < deadline or len(times) < 3:
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1000


def main(peer: str, folder: Path, threads: int) -> None:
    import numpy as np

    # XLA has threads of its own, as many as it may use processors.
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: threads if peer == "xla" else None])
    call = LOADERS[peer](folder / MODEL_FILES[peer], dict(np.load(folder / "inputs.npz")), threads)
    call()
    print("ready", flush=True)
    for line in sys.stdin:
        print(median_milliseconds(call, float(line)), flush=True)
    os._exit(0)  # Tearing down is no part of the time to a first result.


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3]))
