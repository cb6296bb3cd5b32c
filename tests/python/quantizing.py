"""What the tests of convert --quantize share: small models, and ways to look into the results."""

import json
from collections import Counter
from typing import NamedTuple

import numpy as np
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter
from oracles import normal_numbers, plain_litert, save, trace

RNG = np.random.default_rng(0)
normal = normal_numbers(RNG)


def reseed():
    RNG.bit_generator.state = np.random.default_rng(0).bit_generator.state


def weights(*shape):
    return normal(*shape, scale=np.prod(shape[:-1]) ** -0.5)


def relative(got, expected, axis=None):
    return np.linalg.norm(got - expected, axis=axis) / np.linalg.norm(expected, axis=axis)


class Model(NamedTuple):
    """A SavedModel from `x` to `y`, its calibration file, and other inputs with their outputs."""

    path: object
    calibration: object
    inputs: np.ndarray
    expected: np.ndarray


def make_model(folder, function, samples, state=()):
    traced = trace(lambda x: {"y": function(x)}, x=list(samples.shape[1:]))
    save(folder / "model", {"serving_default": traced, "twin": traced}, state)
    np.savez(folder / "samples.npz", x=samples[8:])
    expected = np.stack([function(tf.constant(x)) for x in samples[:8]])
    return Model(folder / "model", folder / "samples.npz", samples[:8], expected)


def quantize(trestle, model, mode, *flags):
    """The file, and the quantization's part of the report."""
    path = trestle.folder / "quantized.tflite"
    flags = ["--quantize", mode, "--calibration", model.calibration, *flags]
    done = trestle("convert", model.path, "-o", path, "--json", *flags)
    return path, json.loads(done.stdout)["quantization"]


def run_litert(path, inputs, signature="serving_default"):
    """Real numbers go in and come out, whatever the file takes."""
    runner = plain_litert(path).get_signature_runner(signature)
    ((name, port),) = runner.get_input_details().items()
    if (scale := port["quantization"][0]) > 0:
        limits = np.iinfo(port["dtype"])
        inputs = np.clip(np.round(inputs / scale) + port["quantization"][1], limits.min, limits.max)
    outputs = np.float64([runner(**{name: x.astype(port["dtype"])})["y"] for x in inputs])
    scale, zero = runner.get_output_details()["y"]["quantization"]
    return (outputs - zero) * scale if scale else outputs


def op_kinds(path):
    """Counts the first subgraph's ops by their names and the types of their first two operands."""
    litert = Interpreter(str(path))
    types = {tensor["index"]: tensor["dtype"].__name__ for tensor in litert.get_tensor_details()}
    return Counter(
        " ".join([op["op_name"], *(types.get(index, "none") for index in op["inputs"][:2])])
        for op in litert._get_ops_details()
    )
