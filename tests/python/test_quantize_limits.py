"""convert --quantize writes no ruined model by default, and reports the error that LiteRT has."""

import json

import numpy as np
import pytest
import tensorflow as tf
from isolated_litert import IsolatedLiteRT
from oracles import save, trace
from quantizing import RNG, make_model, normal, op_kinds, quantize, relative, reseed, weights
from tflite_micro.python.tflite_micro import runtime

KERNEL, SQUARE = np.float32(np.linalg.qr(np.random.default_rng(1).normal(size=(2, 8, 8)))[0])
LOUDNESS = np.float32([30, 1, 0.3, 0.01])[:, None]


@pytest.fixture(autouse=True)
def same_numbers_in_any_order():
    reseed()


@pytest.fixture(scope="module")
def litert():
    with IsolatedLiteRT() as runner:
        yield runner


def errors_in_litert(litert, path, inputs, expected):
    """With its own kernels, and with XNNPACK."""
    calls = [{"x": x} for x in inputs]
    return [relative(litert.run(path, calls, flag)["y"], expected) for flag in (False, True)]


def precisions(report):
    return [(layer["op"], layer["precision"]) for layer in report["widened_layers"]]


def layer_norm(x):
    return tf.nn.batch_normalization(x, *tf.nn.moments(x, -1, keepdims=True), None, None, 1e-12)


def mean_of_kept(x):
    kept = tf.cast(x[:, :2] > 0, tf.float32)[..., None]  # Some rows keep nothing.
    values = tf.reshape(x @ KERNEL, [4, 2, 4])
    return tf.reduce_sum(values * kept, 1) / tf.maximum(tf.reduce_sum(kept, 1), 1e-9)


SENSITIVE = {
    "layer norm": lambda x: layer_norm(x @ KERNEL * LOUDNESS) @ SQUARE,
    "unit length": lambda x: tf.math.l2_normalize(x @ KERNEL * LOUDNESS, -1) @ SQUARE,
    "logarithm": lambda x: tf.math.log(tf.square(x * LOUDNESS) + 1e-6) @ KERNEL,
    "guarded division": mean_of_kept,
    "guarded root": lambda x: tf.where(x > 0.5, tf.math.rsqrt(x), x) @ KERNEL,
    "comparison": lambda x: tf.cast(640 * tf.sigmoid(x) > 300, tf.float32) @ KERNEL,
    "masked maximum": lambda x: tf.reduce_max(x @ KERNEL + np.float32([0, -1e9] * 4), 1, True),
    "masked minimum": lambda x: tf.reduce_min(tf.where(x[::-1] > 1.9, 1e9, x @ KERNEL), 1, True),
    "cancellation": lambda x: (tf.tanh(x + 1e-3) - tf.tanh(x)) @ KERNEL,
    "dead sum": lambda x: x + tf.nn.relu((x @ KERNEL - 40) + x @ SQUARE) @ KERNEL,
    "branch": lambda x: tf.cond(x[0, 0] > 1, lambda: x[:, ::-1], lambda: x) @ KERNEL,
}


@pytest.mark.parametrize("mode", ["int8", "int16x8"])
@pytest.mark.parametrize("name", SENSITIVE)
def test_sensitive_ops_are_wide_enough_without_a_search(trestle, litert, name, mode):
    model = make_model(trestle.folder, SENSITIVE[name], np.clip(normal(40, 4, 8), -2, 2))
    path, _ = quantize(trestle, model, mode, "--max-error", "none")
    assert max(errors_in_litert(litert, path, model.inputs, model.expected)) < 0.04
    has_float_layer = any(kind.startswith("FULLY_CONNECTED float32") for kind in op_kinds(path))
    assert has_float_layer == (name == "masked maximum")  # Its mask becomes the bias.


def test_a_mask_hides_scores_although_no_sample_has_used_it(trestle, litert):
    samples = np.clip(normal(40, 4, 8), -2, 2)
    samples[:, 2:] = 1
    samples[:8, 2:, 4:] = 0  # Calibration does not get these.
    model = make_model(
        trestle.folder, lambda x: tf.nn.softmax(x[:2] @ KERNEL + (1 - x[2:]) * -1e9), samples
    )
    path, _ = quantize(trestle, model, "int8")
    assert max(errors_in_litert(litert, path, model.inputs, model.expected)) < 0.04


@pytest.fixture(scope="module")
def large_feature(tmp_path_factory):
    """Its first layer ignores a feature that is far larger than the rest."""
    reseed()
    first, second = weights(64, 32), weights(32, 32)
    first[0] = 0
    samples = normal(32, 4, 64) + np.float32([1000] + [0] * 63)
    return make_model(tmp_path_factory.mktemp("large"), lambda x: x @ first @ second, samples)


@pytest.mark.parametrize("mode, precision", [("int8", "int16x8"), ("dynamic", "weights-only")])
def test_the_fewest_layers_are_widened_and_keep_small_weights(
    trestle, litert, large_feature, mode, precision
):
    model = large_feature
    path, plain = quantize(trestle, model, mode, "--max-error", "none")
    plain_size, reported = path.stat().st_size, plain["outputs"][0]["error"]
    assert reported > 0.5 and not plain["widened_layers"] and not plain["float_layers"]
    errors = errors_in_litert(litert, path, model.inputs, model.expected)
    assert errors == pytest.approx([reported] * 2, rel=0.2)

    path, report = quantize(trestle, model, mode)
    assert precisions(report) == [("tfl.fully_connected", precision)]
    assert path.stat().st_size < plain_size + 1000
    assert max(errors_in_litert(litert, path, model.inputs, model.expected)) < 0.04
    flags = ["--quantize", mode, "--calibration", model.calibration]
    done = trestle("convert", model.path, "-o", path, *flags)
    assert f"widened to {precision}" in done.stdout and not done.stderr
    assert report["widened_layers"][0]["name"] in done.stdout


@pytest.mark.release_only
def test_a_search_finds_the_harmful_layers_of_a_large_model(trestle, litert):
    """It is too large for a microcontroller, and for a trial of each layer."""
    kernels, spike = np.linalg.qr(normal(20, 384, 384))[0], np.float32([500] + [0] * 383)
    kernels[[6, 15], 0] = 0

    def function(x):
        for index, kernel in enumerate(kernels):
            x = (
                tf.abs(x @ kernel + spike)
                if index in (5, 14)
                else tf.nn.leaky_relu(x @ kernel, 0.9)
            )
        return x

    model = make_model(trestle.folder, function, normal(40, 2, 384))
    path, report = quantize(trestle, model, "int8", "--ranges", "min-max")
    assert max(errors_in_litert(litert, path, model.inputs, model.expected)) < 0.11
    assert op_kinds(path)["FULLY_CONNECTED int8 int8"] >= 13
    assert ("tfl.fully_connected", "int16x8") in precisions(report)
    assert path.stat().st_size < 1.2 * kernels.size


@pytest.mark.parametrize("mode", ["int8", "int16x8", "dynamic"])
def test_weights_that_8_bits_cannot_hold_stay_in_float(trestle, litert, mode):
    kernel = weights(64, 32)
    kernel[0] = 1000  # Its feature is always 0.
    samples = normal(32, 4, 64) * np.float32([0] + [1] * 63)
    model = make_model(trestle.folder, lambda x: x @ kernel, samples)
    path, report = quantize(trestle, model, mode)
    assert precisions(report) == [("tfl.fully_connected", "float")]
    assert max(errors_in_litert(litert, path, model.inputs, model.expected)) < 1e-5


def test_without_samples_the_limit_holds_on_the_verified_inputs(trestle):
    kernel, path = weights(64, 32), trestle.folder / "m.tflite"
    kernel[0] = 0
    spike = np.float32([1000] + [1] * 63)
    model = make_model(trestle.folder, lambda x: tf.sin(x) * spike @ kernel, normal(9, 4, 64))
    done = trestle("convert", model.path, "-o", path, "--quantize", "dynamic", "--json")
    assert json.loads(done.stdout)["quantization"]["outputs"][0]["error"] < 0.02


@pytest.mark.parametrize("size", [1e-9, 1e7])
def test_float16_keeps_weights_beyond_its_range(trestle, litert, size):
    model = make_model(trestle.folder, lambda x: x @ (KERNEL * size), normal(12, 4, 8))
    path, _ = quantize(trestle, model, "float16", "--max-error", "none")
    assert max(errors_in_litert(litert, path, model.inputs, model.expected)) < 1e-3


def test_a_nan_counts_as_an_infinite_error(trestle, litert):
    def function(x):
        return tf.math.log(tf.abs(x @ KERNEL))  # Rounding makes some of the products 0.

    model = make_model(trestle.folder, function, normal(60, 4, 8))
    path, report = quantize(trestle, model, "int8", "--max-error", "none")
    assert report["outputs"][0]["error"] == 1e308
    flags = ["--quantize", "int8", "--calibration", model.calibration, "--max-error", "none"]
    assert "error inf" in trestle("convert", model.path, "-o", path, *flags).stdout
    path, report = quantize(trestle, model, "int8")
    samples = np.load(model.calibration)["x"]
    assert max(errors_in_litert(litert, path, samples, function(samples).numpy())) < 0.1


@pytest.mark.parametrize("flags", [[], ["--max-error", "0.05"]])
def test_a_channel_that_is_nearly_always_zero_does_not_decide(trestle, flags):
    samples = normal(208, 4, 8)
    bias = np.zeros(8, np.float32)
    bias[0] = -np.sort((samples[8:] @ KERNEL)[..., 0], None)[-20]
    quiet = np.float32([0.01] + [1] * 7)
    model = make_model(trestle.folder, lambda x: tf.nn.relu((x @ KERNEL + bias) * quiet), samples)
    _, report = quantize(trestle, model, "int8", *flags)
    assert not report["float_layers"] and not report["widened_layers"]
    assert report["outputs"][0]["worst_channel"] != 0


def test_integer_ports_that_ruin_a_model_are_refused(trestle, large_feature):
    path = trestle.folder / "m.tflite"
    flags = ["--quantize", "int8", "--calibration", large_feature.calibration, "--io-type", "int8"]
    message = trestle.refuses("convert", large_feature.path, "-o", path, *flags)
    assert "even with all layers in float, from --io-type int8" in message and not path.exists()
    trestle("convert", large_feature.path, "-o", path, *flags, "--max-error", "none")


def test_an_error_that_few_values_make_is_the_worst_of_several_runs(trestle):
    kernels = [weights(32, 32) * 2 for _ in range(6)]

    def function(x):
        for kernel in kernels:
            x = tf.tanh(x @ kernel)
        return x[:, :1]

    model = make_model(trestle.folder, function, normal(14, 1, 32))
    path, report = quantize(trestle, model, "int8", "--max-error", "none")
    samples = np.load(model.calibration)["x"]
    got = [y["y"] for y in trestle.run_calls(path, [(None, {"x": x}) for x in samples])]
    error = relative(np.stack(got), function(samples[:, 0]).numpy()[:, None])
    assert 1.001 * error < report["outputs"][0]["error"] < 3 * error


def test_random_numbers_are_not_taken_for_errors(trestle):
    model = make_model(
        trestle.folder, lambda x: x @ KERNEL + tf.random.normal([4, 8]), normal(30, 4, 8)
    )
    _, report = quantize(trestle, model, "int8")
    assert report["outputs"][0]["error"] < 0.03 and not report["widened_layers"]


@pytest.mark.parametrize("shape", [(1, 1, 32, 40), (3, 3, 32, 8), (6, 6, 32, 1), (6, 6, 32)])
def test_hybrid_convolutions_are_alike_with_and_without_xnnpack(trestle, litert, shape):
    kernel = weights(*shape)

    def function(x):
        if len(shape) == 3:
            return tf.nn.depthwise_conv2d(x, kernel[..., None], [1] * 4, "SAME")
        return tf.nn.conv2d(x, kernel, 1, "SAME")

    samples = abs(normal(16, 1, 6, 6, 32)) * RNG.choice(np.float32([1, 20]), (16, 1, 6, 6, 1))
    model = make_model(trestle.folder, function, samples)
    path, report = quantize(trestle, model, "dynamic")
    errors = errors_in_litert(litert, path, samples[8:], function(samples[8:, 0]).numpy()[:, None])
    assert errors == pytest.approx([report["outputs"][0]["error"]] * 2, rel=0.02)
    assert path.stat().st_size < kernel.nbytes


def test_a_constant_that_adds_axes_keeps_them_in_xnnpack(trestle, litert):
    def function(x):
        return ((x * KERNEL[0] + KERNEL[1]) * 0.5 + np.float32([[0.53]])) * np.float32([-0.3])

    model = make_model(trestle.folder, function, normal(30, 8))
    path, _ = quantize(trestle, model, "int8")
    assert litert.run(path, [{"x": model.inputs[0]}], True)["y"][0].shape == (1, 8)


def test_a_small_integer_model_has_only_what_a_microcontroller_runs(trestle):
    """That is no hybrid kernel, and no weights to dequantize with a scale for each channel."""
    inner = weights(40, 40) * np.exp(normal(40, scale=0.3))

    def function(x):
        step = lambda i, y: (i + 1, tf.tanh(y @ inner))  # noqa: E731
        return tf.while_loop(lambda i, _: i < 3, step, (0, x))[1]

    model = make_model(trestle.folder, function, normal(30, 2, 40))
    path, _ = quantize(trestle, model, "int8", "-s", "serving_default")
    assert path.stat().st_size < inner.nbytes
    micro = runtime.Interpreter.from_file(str(path), arena_size=1 << 20)
    micro.set_input(model.inputs[0], 0)
    micro.invoke()
    assert relative(micro.get_output(0), model.expected[0]) < 0.05


def convert_with_folder(trestle, signatures, files):
    """Returns the quantization's part of the report."""
    model, folder = save(trestle.folder / "model", signatures), trestle.folder / "samples"
    folder.mkdir()
    for index, arrays in enumerate(files):
        np.savez(folder / f"{index}.npz", **arrays)
    flags = ["--quantize", "int8", "--calibration", folder, "--json"]
    done = trestle("convert", model, "-o", trestle.folder / "m.tflite", *flags)
    return json.loads(done.stdout)["quantization"]


def test_samples_go_to_the_signatures_whose_shapes_they_fit(trestle):
    kernel = weights(12, 5)
    signatures = {
        "encode": trace(lambda x: {"y": x @ kernel}, x=[1, 12]),
        "decode": trace(lambda x: {"y": x @ kernel.T}, x=[1, 5]),
    }
    report = convert_with_folder(trestle, signatures, [{"x": normal(9, 12)}, {"z": normal(7, 5)}])
    assert report["samples"] == 16
    assert {output["signature"]: output["channels"] for output in report["outputs"]} == {
        "encode": 5,
        "decode": 12,
    }


@pytest.mark.parametrize(
    "function, count",
    [(lambda x: x @ KERNEL, 18), (lambda x: tf.cumsum(x @ KERNEL), 3), (lambda x: x[4] * x, 3)],
)
def test_an_open_first_axis_is_split_only_if_its_rows_are_independent(trestle, function, count):
    signature = trace(lambda x: {"y": function(x)}, x=[None, 8])
    files = [{"x": normal(rows, 8)} for rows in (5, 6, 7)]
    assert convert_with_folder(trestle, signature, files)["samples"] == count
