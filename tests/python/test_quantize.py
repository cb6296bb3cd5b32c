"""convert --quantize: LiteRT runs the results, and TensorFlow says what they should give."""

import os
import pty
import select
import subprocess

import numpy as np
import pytest
import tensorflow as tf
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter
from conftest import BUILD
from integer_models import Maker, lstm_text
from oracles import reference_litert
from quantizing import (
    RNG,
    Model,
    make_model,
    normal,
    op_kinds,
    quantize,
    relative,
    reseed,
    run_litert,
    weights,
)


@pytest.fixture(autouse=True)
def same_numbers_in_any_order():
    reseed()


@pytest.fixture(scope="module")
def network(tmp_path_factory):
    """It has channels of unlike sizes, and each kind of op that equalization passes through."""
    reseed()
    sizes = np.exp(normal(24))
    first, each = weights(3, 3, 3, 24) * sizes, weights(3, 3, 24, 1) * 5 / sizes[:, None]
    mix, back, last = weights(1, 1, 24, 24), weights(3, 3, 24, 24), weights(48, 32)
    biases = normal(3, 24, scale=0.2)

    def function(x):
        x = tf.nn.relu(tf.nn.conv2d(x, first, 1, "SAME") + biases[0] * sizes)
        x = tf.nn.relu6(tf.nn.depthwise_conv2d(x, each, [1] * 4, "SAME") + biases[1])
        x = tf.nn.conv2d(x, mix, 1, "SAME")
        y = tf.nn.relu(x + tf.nn.conv2d(x, back, 1, "SAME") + biases[2])
        x = tf.concat([tf.nn.max_pool2d(y, 2, 2, "SAME"), tf.nn.avg_pool2d(x, 2, 2, "SAME")], 3)
        return tf.reshape(x, [-1, 48]) @ last

    images = tf.image.resize(normal(48, 4, 4, 3), [12, 12]).numpy()
    return make_model(tmp_path_factory.mktemp("network"), function, images[:, None])


@pytest.mark.parametrize(
    "mode, kind, limit",
    [
        ("float16", "DEQUANTIZE float16", 0.002),
        ("dynamic", "CONV_2D float32 int8", 0.03),
        ("int8", "DEPTHWISE_CONV_2D int8 int8", 0.04),
        ("int16x8", "DEPTHWISE_CONV_2D int16 int8", 0.015),
    ],
)
def test_litert_runs_each_mode(trestle, network, mode, kind, limit):
    path, report = quantize(trestle, network, mode)
    assert op_kinds(path)[kind]
    got = run_litert(path, network.inputs)
    error = relative(got, network.expected)
    assert error < limit
    assert np.array_equal(got, run_litert(path, network.inputs, "twin"))
    assert relative(trestle.run(path, {"x": network.inputs[0]})["y"], got[0]) < limit
    assert (report["mode"], report["samples"]) == (mode, 40)
    assert mode == "int16x8" or not report["float_layers"]
    (output,) = report["outputs"]
    assert output["collapsed_channels"] == 0
    assert error / 1.3 < output["error"] < error * 1.3


@pytest.mark.release_only
def test_int8_beats_tensorflows_converter(trestle, network):
    converter = tf.lite.TFLiteConverter.from_saved_model(str(network.path), ["serving_default"])
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    converter.representative_dataset = lambda: ([x] for x in np.load(network.calibration)["x"])
    (trestle.folder / "theirs.tflite").write_bytes(converter.convert())

    def error(path):
        return relative(run_litert(path, network.inputs), network.expected)

    theirs = error(trestle.folder / "theirs.tflite")
    assert error(quantize(trestle, network, "int8")[0]) < 0.8 * theirs
    plain = error(quantize(trestle, network, "int8", "--ranges", "min-max")[0])
    assert plain == pytest.approx(theirs, rel=0.15)


@pytest.mark.parametrize(
    "io_type, flags",
    [("int8", []), ("uint8", []), ("int16", []), ("int8", ["--keep-float", "tfl.conv_2d"])],
)
def test_inputs_and_outputs_can_be_integers(trestle, network, io_type, flags):
    mode = "int16x8" if io_type == "int16" else "int8"
    path, _ = quantize(trestle, network, mode, "--io-type", io_type, *flags)
    litert = Interpreter(str(path))
    ports = litert.get_input_details() + litert.get_output_details()
    assert [port["dtype"].__name__ for port in ports] == [io_type] * 2
    assert any("CONV_2D float32" in kind for kind in op_kinds(path)) == bool(flags)
    assert io_type == "int16" or flags or not any("float32" in kind for kind in op_kinds(path))
    assert relative(run_litert(path, network.inputs), network.expected) < 0.04


def test_the_worst_layer_can_be_kept_in_float_by_its_name(trestle, network):
    _, before = quantize(trestle, network, "int8", "--ranges", "min-max")
    worst = before["worst_layers"][0]["name"]
    _, after = quantize(trestle, network, "int8", "--ranges", "min-max", "--keep-float", worst)
    assert worst in after["float_layers"]
    assert worst not in [layer["name"] for layer in after["worst_layers"]]


@pytest.mark.parametrize("side, stride", [(8, 2), (9, 2), (10, 3)])
def test_the_runtimes_shortcuts_keep_litert_results(trestle, side, stride):
    """Strides move to earlier layers, the swish becomes a table, and the pooling stays on bytes."""
    first, middle, points = weights(3, 3, 2, 8), weights(3, 3, 8, 8), weights(3, 1, 1, 8, 8) * 1.7

    def function(x):
        x = tf.nn.silu(tf.nn.conv2d(x, first, 1, "SAME"))
        x = tf.nn.max_pool2d(tf.pad(x, [[0, 0], [1, 0], [0, 1], [0, 0]]), 2, 1, "VALID")
        y = tf.nn.relu(tf.nn.conv2d(x, middle, 1, "SAME"))
        x = tf.nn.relu(x + tf.nn.conv2d(y, points[0], 1, "SAME"))
        return tf.concat([tf.nn.conv2d(x, point, stride, "VALID") for point in points[1:]], 3)

    model = make_model(trestle.folder, function, normal(16, 2, side, side, 2))
    inputs = {"x": model.inputs[0]}
    assert relative(trestle.run(model.path, inputs)["y"], model.expected[0]) < 1e-5
    path, _ = quantize(trestle, model, "int8")
    assert "exec.strided_slice" in trestle("bench", path, "--profile", "--runs", 1).stdout
    litert = reference_litert(path)
    expected = litert.get_signature_runner("serving_default")(**inputs)["y"]
    got = trestle.run(path, inputs, env={"TRESTLE_ISA": "reference"})["y"]
    assert relative(got, expected) < 0.015  # A step of the swish may round the other way.


@pytest.fixture(scope="module")
def detector(tmp_path_factory):
    """One scale for its boxes and its scores rounds each score to 0."""
    reseed()
    boxes, scores = weights(6, 4), weights(6, 3)

    def function(x):
        return tf.concat([900 * tf.sigmoid(x @ boxes), tf.sigmoid(x @ scores)], 1)

    return make_model(tmp_path_factory.mktemp("detector"), function, normal(30, 16, 6))


@pytest.mark.parametrize("flag", ["--max-error none", "--io-type int8"])
def test_a_collapse_that_is_asked_for_gets_a_warning(trestle, detector, flag):
    flags = ["-o", trestle.folder / "m.tflite", "--calibration", detector.calibration]
    done = trestle("convert", detector.path, *flags, "--quantize", "int8", *flag.split())
    assert "warning: 3 of the 7 channels of the output 'y' collapse" in done.stderr
    assert "worst channel" in done.stdout and "loses" in done.stdout
    assert "widened" not in done.stdout


@pytest.mark.parametrize("flags", [[], ["--max-error", "0.02"]])
def test_a_collapse_is_mended(trestle, detector, flags):
    path, report = quantize(trestle, detector, "int8", *flags)
    assert report["widened_layers"] == [
        {"name": "y", "op": "tfl.concatenation", "precision": "float"}
    ]
    got = run_litert(path, detector.inputs).reshape(-1, 7)
    assert relative(got, detector.expected.reshape(-1, 7), axis=0).max() < 0.02
    assert report["float_layers"] == ["y"]  # The concatenation.
    assert op_kinds(path)["FULLY_CONNECTED int8 int8"] == 2


@pytest.mark.parametrize("by_adding", [False, True])
def test_masked_attention_keeps_its_scores(trestle, by_adding):
    keys = weights(8, 12) * 2

    def function(x):
        scores, hidden = x @ keys, tf.tile(x[:, :6] > 0.5, [1, 2])
        if by_adding:
            return tf.nn.softmax(scores + tf.cast(hidden, tf.float32) * -1e9) @ keys.T
        return tf.nn.softmax(tf.where(hidden, -1e9, scores)) @ keys.T

    samples = np.clip(normal(40, 9, 8), -3, 3)
    samples[abs(samples - 0.5) < 0.1] = 0  # So that rounding hides no other scores.
    samples[..., 0] = -1
    model = make_model(trestle.folder, function, samples)
    path, report = quantize(trestle, model, "int8")
    assert relative(run_litert(path, model.inputs), model.expected) < 0.05
    assert op_kinds(path)["FULLY_CONNECTED int8 int8"] == 2 and not report["widened_layers"]


def test_ranges_from_training_need_no_samples(trestle):
    kernel, fake = weights(3, 3, 2, 4), tf.quantization.fake_quant_with_min_max_args

    def function(x):
        rounded = fake(kernel, -1.0, 1.0, narrow_range=True)
        return fake(tf.nn.relu(tf.nn.conv2d(fake(x, -3.0, 2.1), rounded, 1, "SAME")), 0.0, 5.1)

    model = make_model(trestle.folder, function, normal(12, 1, 5, 5, 2))
    path = trestle.folder / "m.tflite"
    for flags in [], ["--calibration", model.calibration]:
        trestle("convert", model.path, "-o", path, "--quantize", "int8", *flags)
        assert op_kinds(path) == {
            "QUANTIZE float32": 1,
            "CONV_2D int8 int8": 1,
            "DEQUANTIZE int8": 1,
        }
        assert abs(run_litert(path, model.inputs) - model.expected).max() < 0.021
        assert np.isclose(run_litert(path, model.inputs), model.expected, atol=1e-4).mean() > 0.98


@pytest.mark.parametrize("features", ["plain", "time_major peephole", "coupled projection clip"])
def test_an_lstm_gets_integer_states(trestle, features):
    text, operands = lstm_text(Maker("i8", 0), ["float", "stateless", *features.split()])
    source, floats = trestle.folder / "lstm.mlir", trestle.folder / "lstm.tflite"
    source.write_text(text)
    trestle("convert", source, "-o", floats)
    samples = normal(24, *operands[0].shape)
    np.savez(trestle.folder / "samples.npz", x0=samples[4:])
    model = Model(source, trestle.folder / "samples.npz", samples[:4], None)
    path, _ = quantize(trestle, model, "int8")
    assert op_kinds(path)[
        "UNIDIRECTIONAL_SEQUENCE_LSTM int8 " + ("none" if "coupled" in features else "int8")
    ]
    got = run_litert(path, model.inputs, None)
    assert relative(got, run_litert(floats, model.inputs, None)) < 0.04
    assert np.allclose(trestle.run(path, {"x0": model.inputs[0]})["y"], got[0], atol=0.02)


@pytest.mark.parametrize("mode", ["float16", "dynamic", "int8", "int16x8"])
def test_loops_and_variables_survive(trestle, mode):
    inner, outer, total = weights(40, 40), weights(40, 40), tf.Variable(tf.zeros([2, 40]))

    def function(x):
        step = lambda i, y: (i + 1, tf.tanh(y @ inner))  # noqa: E731
        y = tf.while_loop(lambda i, _: i < 3, step, (0, x @ outer))[1]
        return total.assign(0.5 * total + y) @ outer

    model = make_model(trestle.folder, function, normal(30, 2, 40), [total])
    path, _ = quantize(trestle, model, mode)
    file = schema.ModelT.InitFromPackedBuf(path.read_bytes(), 0)
    assert max(len(b.data) for b in file.buffers if b.data is not None) < inner.nbytes
    # TensorFlow Lite Micro plans its memory by these shapes.
    tensors = [tensor for graph in file.subgraphs for tensor in graph.tensors]
    assert all(t.hasRank for t in tensors if t.type != schema.TensorType.RESOURCE)
    assert relative(run_litert(path, model.inputs), model.expected) < 0.05


@pytest.mark.release_only
def test_sparse_weights_are_quantized(trestle):
    kernel = weights(64, 32) * (RNG.random((64, 32)) < 0.1)
    model = make_model(trestle.folder, lambda x: x @ kernel, normal(30, 4, 64))
    converter = tf.lite.TFLiteConverter.from_saved_model(str(model.path), ["serving_default"])
    converter.optimizations = [tf.lite.Optimize.EXPERIMENTAL_SPARSITY]
    sparse = trestle.folder / "sparse.tflite"
    sparse.write_bytes(converter.convert())
    assert any(t["sparsity_parameters"] for t in Interpreter(str(sparse)).get_tensor_details())
    path, _ = quantize(trestle, model._replace(path=sparse), "int8")
    assert op_kinds(path)["FULLY_CONNECTED int8 int8"]
    assert relative(run_litert(path, model.inputs), model.expected) < 0.03


def test_samples_may_come_in_any_arrangement(trestle, detector):
    samples = np.load(detector.calibration)["x"]
    expected = quantize(trestle, detector, "int8")[0].read_bytes()
    folder = trestle.folder / "échantillons 1"
    folder.mkdir()
    np.savez_compressed(folder / "a.npz", x=np.asfortranarray(samples[:5]))
    np.savez(folder / "b.npz", x=samples[5])
    np.savez(folder / "c.npz", any_name=samples[6:].reshape(-1, 6).astype(np.float64))
    path, report = quantize(trestle, detector._replace(calibration=folder), "int8")
    assert (path.read_bytes(), report["samples"]) == (expected, len(samples))


def with_value(value):
    samples = np.zeros((5, 16, 6), np.float32)
    samples[3, 2, 1] = value
    return {"x": samples}


@pytest.mark.parametrize(
    "arrays, message",
    [
        ({"a": [1], "b": [2]}, "input 'x': from sample 2 on, there is no array of that name"),
        ({"x": np.zeros((0, 16, 6))}, "input 'x': from sample 2 on: the array is empty"),
        ({"x": np.zeros((4, 16, 5))}, "input 'x': from sample 2 on: an array of shape"),
        ({"x": np.full((4, 16, 6), "a")}, "sample 2: "),
        (with_value(np.nan), "input 'x': sample 5 holds nan"),
        (with_value(-np.inf), "input 'x': sample 5 holds -inf"),
    ],
)
def test_bad_samples_are_refused(trestle, detector, arrays, message):
    np.savez(trestle.folder / "1.npz", x=detector.inputs[:2])
    np.savez(trestle.folder / "2.npz", **arrays)
    path = trestle.folder / "m.tflite"
    flags = ["--quantize", "int8", "--calibration", trestle.folder]
    assert message in trestle.refuses("convert", detector.path, "-o", path, *flags)
    assert not path.exists()


@pytest.mark.parametrize(
    "flags, status, message",
    [
        ("--quantize int8", 2, "give --calibration"),
        ("--quantize int8 --calibration {folder}", 1, "no .npz file"),
        ("--quantize int8 --calibration {folder}/none.npz", 1, "none.npz"),
        ("--quantize dynamic --max-error 0.1", 2, "give --calibration"),
        ("--quantize dynamic --max-error some", 2, "takes a positive number"),
        ("--max-error none", 2, "needs --quantize"),
        ("--quantize dynamic --io-type int8", 2, "does not go with"),
        ("--quantize float16 --keep-float nothing", 2, "no layer is named 'nothing'"),
        ("--quantize dynamic --to tf", 2, "is for tflite"),
        ("--keep-float tfl.add", 2, "needs --quantize"),
    ],
)
def test_wrong_flags_are_refused(trestle, detector, flags, status, message):
    words = [word.format(folder=trestle.folder) for word in flags.split()]
    path = trestle.folder / "m.tflite"
    assert message in trestle.refuses("convert", detector.path, "-o", path, *words, status=status)


def test_a_terminal_shows_progress(trestle, detector):
    screen, terminal = pty.openpty()
    flags = ["--quantize", "int8", "--calibration", detector.calibration]
    command = [BUILD / "trestle", "convert", detector.path, "-o", trestle.folder / "m.tflite"]
    subprocess.run([*command, *flags], stderr=terminal, stdout=subprocess.DEVNULL, check=True)
    shown = b""
    while select.select([screen], [], [], 0.2)[0]:
        shown += os.read(screen, 1 << 16)
    assert b"] 11/22" in shown and b"ranking layers [" in shown
    os.close(screen), os.close(terminal)
