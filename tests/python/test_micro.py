"""A Keras export, converted or quantized with the defaults, runs in TensorFlow Lite Micro."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter
from tflite_micro.python.tflite_micro import runtime

# The shape of the input, whose batch may be open, and the layers.
MODELS = {
    "pooled": ((1, 8, 8, 3), "Conv2D(4, 3), ReLU(1.0), GlobalAveragePooling2D(), Dense(3)"),
    "selections": ((1, 8), "Dense(8, 'hard_tanh'), Dense(8, 'hard_shrink'), Dense(3, 'softplus')"),
    "loops": ((1, 5, 4), "Conv1D(4, 2), LSTM(4, return_sequences=True), GRU(3)"),
    "norms": ((None, 4, 4, 4), "GroupNormalization(2), LayerNormalization(), MaxPool2D()"),
}


def run_in_micro(path, x):
    interpreter = runtime.Interpreter.from_file(path, arena_size=1 << 20)
    interpreter.set_input(x, 0)
    interpreter.invoke()
    return interpreter.get_output(0)


@pytest.fixture(scope="module")
def micro():
    """Another process, since a bad file makes Micro crash."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        yield lambda path, x: pool.submit(run_in_micro, str(path), x).result()


@pytest.mark.parametrize("name", MODELS)
def test_an_export_runs_in_micro_and_keeps_both_signatures(trestle, tf, micro, tmp_path, name):
    shape, layers = MODELS[name]
    tf.keras.utils.set_random_seed(0)
    stack = eval(layers, dict(vars(tf.keras.layers)))
    model = tf.keras.Sequential([tf.keras.Input(batch_shape=shape), *stack])
    model.export(tmp_path / "m", input_signature=[tf.TensorSpec(shape, name="x")], verbose=False)
    samples = np.random.default_rng(0).normal(size=(16, 1, *shape[1:])).astype(np.float32)
    np.savez(tmp_path / "samples.npz", x=samples)
    path, x, expected = tmp_path / "m.tflite", samples[0], model(samples[0]).numpy()
    quantizing = ["--quantize", "int8", "--calibration", tmp_path / "samples.npz"]
    for flags, share in (([], 1e-5), (quantizing, 0.15)):
        trestle("convert", tmp_path / "m", "-o", path, *flags)
        runner = Interpreter(str(path)).get_signature_runner
        results = [runner(key)(x=x)["output_0"] for key in ("serve", "serving_default")]
        for result in [micro(path, x), *results]:
            assert np.linalg.norm(result - expected) <= share * np.linalg.norm(expected)
