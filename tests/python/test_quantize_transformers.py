"""Static quantization of what trained transformers have: outlier channels and large tables."""

import numpy as np
import pytest
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter
from quantizing import (
    RNG,
    make_model,
    normal,
    op_kinds,
    quantize,
    relative,
    reseed,
    run_litert,
    weights,
)

WIDTH, HIDDEN, TOKENS = 64, 128, 16


@pytest.fixture(autouse=True)
def same_numbers_in_any_order():
    reseed()


def norm(x, gain=1.0):
    return x * tf.math.rsqrt(tf.reduce_mean(tf.square(x), -1, keepdims=True) + 1e-6) * gain


def with_outliers(count, size):
    sizes = np.ones(count, np.float32)
    sizes[RNG.choice(count, 2, replace=False)] = size
    return sizes


def error_of(path, model):
    return relative(run_litert(path, model.inputs), model.expected)


def products(path):
    kinds = op_kinds(path)
    return {kind: n for kind, n in kinds.items() if kind.startswith(("FULLY", "BATCH_MATMUL"))}


def widened(report):
    return [layer["precision"] for layer in report["widened_layers"]]


@pytest.mark.parametrize(
    "activation, repeats", [(tf.nn.gelu, 1), (tf.nn.relu, 1), (tf.nn.silu, 1), (tf.nn.gelu, 2)]
)
def test_outlier_channels_move_into_the_weights(trestle, activation, repeats):
    """Repeated blocks share their weights."""
    gain, hidden = with_outliers(WIDTH, 20), with_outliers(HIDDEN, 30)
    unread = with_outliers(WIDTH, 60)
    queries, keys, values = (weights(WIDTH, WIDTH) / gain[:, None] for _ in range(3))
    up = weights(WIDTH, HIDDEN) / gain[:, None] * hidden
    down = weights(HIDDEN, WIDTH) / hidden[:, None] * unread

    def function(x):
        for _ in range(repeats):
            y = norm(x / unread, gain)
            scores = tf.matmul(y @ queries, y @ keys, transpose_b=True) / 8
            y = norm(x / unread + tf.nn.softmax(scores) @ (y @ values), gain)
            x = x + activation(y @ up) @ down
        return norm(x / unread)

    model = make_model(trestle.folder, function, normal(40, 1, TOKENS, WIDTH) * unread)
    flags = ["--max-error", "none", "-s", "serving_default"]
    plain, _ = quantize(trestle, model, "int8", *flags, "--ranges", "min-max")
    plain_error = error_of(plain, model)
    path, report = quantize(trestle, model, "int8", *flags)
    assert error_of(path, model) < min(0.07, plain_error / 4)
    assert error_of(path, model) == pytest.approx(report["outputs"][0]["error"], rel=0.25)
    assert all(kind.endswith("int8 int8") for kind in products(path))
    assert not any("smoothing" in name for name in report["float_layers"])
    litert = Interpreter(str(path))
    filters = [op["inputs"][1] for op in litert._get_ops_details() if "FULLY" in op["op_name"]]
    assert len({litert.get_tensor(index).tobytes() for index in filters}) == 5


@pytest.mark.parametrize("activation", [tf.nn.gelu, tf.nn.relu])
def test_channels_that_the_samples_leave_quiet_are_not_clipped(trestle, activation):
    hidden = np.concatenate([with_outliers(64, 10), np.ones(64, np.float32)])
    up, down = weights(WIDTH, HIDDEN) * hidden, weights(HIDDEN, WIDTH) / hidden[:, None]
    up[:32, 64:] = up[32:, :64] = 0
    samples = normal(40, TOKENS, WIDTH)
    samples[8:, :, 32:] *= 0.02  # So half of the hidden channels are quiet in calibration.
    model = make_model(trestle.folder, lambda x: norm(activation(norm(x) @ up) @ down), samples)
    path, _ = quantize(trestle, model, "int8", "--max-error", "none")
    assert error_of(path, model) < 0.06


def test_long_rows_of_attention_get_16_bits(trestle):
    """Their probabilities are mostly below one step of 8 bits."""
    keys, values = weights(8, 8), weights(8, 8)

    def function(x):
        return tf.nn.softmax(tf.matmul(x, x @ keys, transpose_b=True) / 2) @ (x @ values)

    model = make_model(trestle.folder, function, normal(12, 1, 600, 8))
    path, report = quantize(trestle, model, "int8")
    assert error_of(path, model) < 0.1
    assert products(path)["BATCH_MATMUL int16 int16"] and "int16x8" in widened(report)
    assert not any("float32" in kind for kind in products(path))


@pytest.mark.release_only
@pytest.mark.parametrize(
    "mode, loudness, spike, precision, kind",
    [
        ("int8", 100, 0, "int16x8", "int16 int8"),
        ("int8", 1e5, 0, "hybrid", "float32 int8"),
        ("int16x8", 1e5, 0, "hybrid", "float32 int8"),
        ("int8", 1, 1e5, "weights-only", "float32 float32"),
    ],
)
def test_a_layer_of_a_large_model_gets_the_cheapest_form_that_will_do(
    trestle, mode, loudness, spike, precision, kind
):
    """One row is louder than the others, or a feature that the first layer ignores is."""
    first, second = weights(64, 1024), weights(1024, 2048)
    first[0] = 0
    samples = normal(12, 8, 64)
    samples[:, 0] *= loudness
    samples[..., 0] += spike
    model = make_model(trestle.folder, lambda x: norm(x @ first) @ second, samples)
    path, report = quantize(trestle, model, mode, "-s", "serving_default")
    assert widened(report) == [precision] and error_of(path, model) < 0.1
    narrow = "int8 int8" if mode == "int8" else "int16 int8"
    assert products(path) == {f"FULLY_CONNECTED {kind}": 1, f"FULLY_CONNECTED {narrow}": 1}
    assert path.stat().st_size < 1.1 * (first.size + second.size)


@pytest.mark.release_only
@pytest.mark.parametrize("mode, kind", [("int8", "int8 int8"), ("int16x8", "int16 int8")])
def test_a_tied_table_is_stored_once_with_a_scale_for_each_row(trestle, mode, kind):
    table = normal(4200, 256)
    table[1000:] *= 30  # No sample looks these up.

    def function(x):
        rows = norm(tf.gather(table, tf.cast(x, tf.int32)))
        return tf.matmul(rows, table[None], transpose_b=True)

    model = make_model(trestle.folder, function, np.float32(RNG.integers(1000, size=(12, 1, 8))))
    path, report = quantize(trestle, model, mode, "-s", "serving_default")
    assert error_of(path, model) < 0.03 and not widened(report)
    assert products(path) == {f"FULLY_CONNECTED {kind}": 1}
    assert path.stat().st_size < 1.2 * table.size


def test_a_tied_table_stays_in_8_bits_if_its_layer_needs_float_activations(trestle):
    table = normal(64, 64)
    table[:, 0] = 0
    spike = np.float32([1000] + [0] * 63)

    def function(x):
        return tf.matmul(tf.gather(table, tf.cast(x, tf.int32)) + spike, table, transpose_b=True)

    model = make_model(trestle.folder, function, np.float32(RNG.integers(64, size=(12, 8))))
    path, report = quantize(trestle, model, "dynamic", "-s", "serving_default")
    assert widened(report) == ["weights-only"] and error_of(path, model) < 0.03
    assert op_kinds(path)["EMBEDDING_LOOKUP int32 int8"]
