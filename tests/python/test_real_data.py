"""Models on data that random inputs do not resemble: large means, missing values, long sums.

Each runs directly, and as a .tflite file in LiteRT with and without XNNPACK, against TensorFlow.
"""

import json

import jax
import numpy as np
import pytest
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter
from differential import SEED, plain_session
from oracles import normal_numbers, plain_litert, save, save_graph, trace
from tflite_micro.python.tflite_micro import runtime as micro

nn = tf.nn
rng = np.random.default_rng(3)
normal = normal_numbers(rng)
LARGEST = np.finfo(np.float32).max


@pytest.fixture(autouse=True)
def reseed():
    """The data of a test do not depend on which others have run."""
    rng.bit_generator.state = np.random.default_rng(SEED).bit_generator.state


def in_tensorflow(source, x):
    graph = tf.compat.v1.GraphDef.FromString(source.read_bytes())
    with tf.Graph().as_default(), plain_session() as session:
        tf.import_graph_def(graph, name="")
        return session.run("y:0", {"x:0": x})


def convert(trestle, function, x, *flags):
    """Returns the source, the file and the report."""
    source, file = trestle.folder / "model.pb", trestle.folder / "model.tflite"
    save_graph(source, function, x=x)
    np.savez(trestle.folder / "x.npz", x=x)
    flags = ["--fetch", "y", "-i", trestle.folder / "x.npz", "--json", *flags]
    return source, file, json.loads(trestle("convert", source, "-o", file, *flags).stdout)


def op_names(file):
    return [op["op_name"] for op in plain_litert(file)._get_ops_details()]


def check(trestle, function, x, tolerance=1e-4, expected=None):
    x = np.float32(x)
    source, file, report = convert(trestle, function, x)
    assert report["verified"]
    if expected is None:
        expected = in_tensorflow(source, x)
    assert np.isfinite(expected).all()
    results = {
        "run": trestle.run(source, {"x": x}, "--fetch", "y"),
        "LiteRT": plain_litert(file).get_signature_runner()(x=x),
        "XNNPACK": Interpreter(str(file)).get_signature_runner()(x=x),
    }
    for label, got in results.items():
        allowed = tolerance * np.abs(expected).max()
        np.testing.assert_allclose(got["y"], expected, 0, allowed, err_msg=label)
    return file


DENSE, FILTER, DEPTHWISE = normal(4, 4), normal(3, 3, 4, 4), normal(3, 3, 4, 1)
BIAS, ONES = normal(4), np.ones(4, np.float32)


def batch_norm(x, mean, deviation, **options):
    arguments = (x, ONES, BIAS, ONES * mean, ONES * deviation**2, 1e-4 * deviation**2)
    return tf.compat.v1.nn.fused_batch_norm(*arguments, **{"is_training": False, **options})[0]


STANDARDISED = {
    "dense": lambda x, m, s: (x - m) / s @ DENSE + BIAS,
    "dense_by_feature": lambda x, m, s: (x - m * ONES) * ((2 + BIAS) / s) @ DENSE + BIAS,
    "scaled_weights": lambda x, m, s: (x + -m) @ (DENSE / s) + BIAS,
    "small_outputs": lambda x, m, s: (x - m) / s @ (DENSE * 1e-6) + BIAS * 1e-6,
    "convolution": lambda x, m, s: nn.conv2d((x - m) / s, FILTER, 1, "VALID") + BIAS,
    "depthwise": lambda x, m, s: nn.depthwise_conv2d((x - m) / s, DEPTHWISE, [1] * 4, "VALID"),
    "after_a_layer": lambda x, m, s: (x @ np.eye(4, dtype=np.float32)[::-1] - m) / s,
    "batch_norm": batch_norm,
    "batch_norm_then_dense": lambda x, m, s: batch_norm(x, m, s) @ DENSE + BIAS,
}


@pytest.mark.parametrize(("mean", "deviation"), [(1.7e9, 1e3), (47.3, 2e-3)])
@pytest.mark.parametrize("name", STANDARDISED)
def test_a_large_mean_is_taken_away_first(trestle, name, mean, deviation):
    x = mean + deviation * rng.normal(size=(1, 6, 6, 4))
    check(trestle, lambda x: STANDARDISED[name](x, mean, deviation), x)


def test_the_mean_of_an_image_is_still_folded(trestle):
    def model(x):
        return nn.conv2d((x - 127.5) / 127.5, FILTER, 1, "VALID") + BIAS

    assert op_names(check(trestle, model, rng.integers(0, 256, (1, 6, 6, 4)))) == ["CONV_2D"]


@pytest.mark.parametrize("factor", [1e-34, 1e34])
def test_a_factor_that_would_ruin_the_weights_stays_outside(trestle, factor):
    weights = DENSE * (1e-9 if factor < 1 else 1e5)
    check(trestle, lambda x: (x * factor) @ weights, normal(3, 4) / factor)
    check(trestle, lambda x: (x @ weights) * factor, normal(3, 4) / factor)


@pytest.mark.parametrize("marker", [np.nan, -np.inf, -LARGEST, 9.97e36, -9999])
def test_a_missing_pixel_spoils_only_its_windows(trestle, marker):
    first, second = normal(3, 3, 48, 48, scale=0.05), normal(3, 3, 48, 48, scale=0.05)
    x, outside = normal(1, 44, 44, 48), np.ones((44, 44, 1), bool)
    x[0, 9, 9], x[0, 30:, 21, 5] = marker, marker
    outside[7:12, 7:12] = outside[28:, 19:24] = False

    def model(x):
        y = nn.conv2d(nn.relu(nn.conv2d(x, first, 1, "SAME")), second, 1, "SAME")
        return tf.where(outside, y, 0.0)

    check(trestle, model, x)


def test_an_empty_window_beside_a_mask_sums_to_zero(trestle):
    mask = np.zeros((1, 32, 32, 64))
    mask[:, 5:14, 6:17] = 1
    ones = np.ones((3, 3, 64, 64), np.float32)
    check(trestle, lambda x: tf.sign(nn.conv2d(x, ones, 1, "SAME")), mask)


def classify(y):
    """A number in the place of each NaN and infinity, and a bounded one elsewhere."""
    sign = tf.sign(y) * tf.cast(tf.abs(y) > 1e-30, tf.float32)  # TensorFlow flushes subnormals.
    infinite = tf.where(y > 0, 3.0, -3.0)
    return tf.where(tf.math.is_nan(y), 5.0, tf.where(tf.math.is_inf(y), infinite, sign))


def in_loop(x):
    return tf.while_loop(lambda i, _: i < 3, lambda i, y: (i + 1, y * 1e20), (0, x))[1]


def mirrored(x):
    return x[:, ::-1, ::-1]


COMPUTATIONS = {
    "sum": lambda x: x + mirrored(x),
    "difference": lambda x: x - mirrored(x),
    "product": lambda x: x * mirrored(x),
    "quotient": lambda x: x / nn.relu(mirrored(x)),
    "standardised": lambda x: (x - BIAS) / (2 + BIAS**2),
    "masked": lambda x: x * np.float32([1, 2, -1, 0]) + np.float32([0, -np.inf, -LARGEST, 0]),
    "rectified": lambda x: nn.relu(x + mirrored(x)) * 0.5,
    "three_terms": lambda x: tf.add_n([x, tf.sign(x), tf.tanh(x)]) * 0.5,
    "exponential": lambda x: tf.exp(tf.round(x * 10) * 10) / 7,
    "logarithm": lambda x: tf.math.log(nn.relu(x)) * 0.01,
    "maximum": lambda x: tf.maximum(x, mirrored(x)) + tf.minimum(x, 0.3),
    "clipped": lambda x: tf.clip_by_value(x, -2.0, 3.0),
    "row_maximum": lambda x: tf.reduce_max(x, 3),
    "column_minimum": lambda x: tf.reduce_min(x, [0, 1], keepdims=True),
    "mean": lambda x: tf.reduce_mean(x * 0.1, 2) * 0.1,
    "layers": lambda x: nn.relu(x @ (DENSE / 9) + BIAS) @ (DENSE / 9),
    "convolution": lambda x: nn.conv2d(x, FILTER[:1, :2] / 9, 1, "SAME") / 3 + BIAS,
    "depthwise": lambda x: nn.depthwise_conv2d(x[..., :1], FILTER[:2, :2, :1] / 9, [1] * 4, "SAME"),
    "volume": lambda x: nn.conv3d(x[..., None], FILTER[None, :1, :2, :1] / 9, [1] * 5, "SAME"),
    "average_pool": lambda x: nn.avg_pool2d(x / 9, 2, 2, "SAME"),
    "max_pool": lambda x: nn.max_pool2d(x, 2, 2, "SAME"),
    "pooled_infinities": lambda x: nn.max_pool2d(tf.math.log(nn.relu(x - 1)), 2, 2, "SAME") * 2,
    "gelu": lambda x: nn.gelu(tf.round(x)),
    "rank_six": lambda x: tf.reshape(x, [2, 3, 2, 3, 2, 4]) / np.float32([[1], [0]]),
    "loop": in_loop,
    "branch": lambda x: tf.cond(tf.reduce_any(x > 0), lambda: x * 1e30 * x, lambda: x - 1),
}


def with_extremes(*shape, extremes=(np.nan, np.inf, -np.inf, 0, 1)):
    return np.where(rng.random(shape) < 0.15, rng.choice(extremes, shape), normal(*shape))


@pytest.mark.parametrize("name", COMPUTATIONS)
def test_nan_and_infinity_reach_the_test_for_them(trestle, name):
    check(trestle, lambda x: classify(COMPUTATIONS[name](x)), with_extremes(2, 6, 6, 4))


@pytest.mark.parametrize("name", ["sum", "difference", "product", "quotient", "masked"])
def test_the_largest_float_is_not_taken_for_infinity(trestle, name):
    values = [np.nan, np.inf, -np.inf, LARGEST, -LARGEST, 1e38, -1e31, 0, 1, -1, 0.5, 2]
    x = rng.choice(values, (4, 12, 12, 4))
    check(trestle, lambda x: classify(COMPUTATIONS[name](x)), x)


TESTS = {
    "is_finite": tf.math.is_finite,
    "unequal_to_itself": lambda y: tf.not_equal(y * 0, y * 0),
    "equal_to_infinity": lambda y: tf.equal(y, -np.inf),
    "below_infinity": lambda y: tf.abs(y) < np.inf,
    "above_the_largest": lambda y: y > LARGEST,
}


@pytest.mark.parametrize("name", TESTS)
def test_each_spelling_of_a_test_is_found_and_runs_in_micro(trestle, name):
    def model(x):
        return tf.where(TESTS[name](tf.reduce_max(x / nn.relu(x[::-1]), 1)), 1.0, [2.0] * 40)

    x = np.float32(with_extremes(40, 2))
    file = check(trestle, model, x)
    interpreter = micro.Interpreter.from_file(str(file), arena_size=1 << 16)
    interpreter.set_input(x, 0)
    interpreter.invoke()
    expected = in_tensorflow(trestle.folder / "model.pb", x)
    np.testing.assert_array_equal(interpreter.get_output(0), expected)


def test_a_max_pool_passes_over_nan_in_stablehlo_too(trestle):
    x = np.float32(with_extremes(1, 8, 8, 2, extremes=[np.nan, -np.inf]))
    x[0, :2, :2] = [np.nan, -np.inf]
    source = save_graph(trestle.folder / "model.pb", lambda x: nn.max_pool2d(x, 2, 2, "SAME"), x=x)
    converted = trestle.folder / "model.mlir"
    trestle("convert", source, "--fetch", "y", "--to", "stablehlo", "-o", converted)
    np.testing.assert_array_equal(trestle.run(converted, {"x": x})["y"], in_tensorflow(source, x))


def test_a_comparison_that_never_holds_converts(trestle):
    check(trestle, lambda x: tf.where(tf.cast(x > 0, tf.float32) < 0, 1.0, x), normal(9))


def test_an_infinity_in_a_variable_reaches_a_later_call(trestle):
    state = tf.Variable(ONES)

    def step(x):
        was_finite = tf.math.is_finite(state)
        state.assign(state * x)
        return {"y": was_finite}

    source = save(trestle.folder / "model", trace(step, x=[4]), [state])
    trestle("convert", source, "-o", trestle.folder / "model.tflite")
    call = plain_litert(trestle.folder / "model.tflite").get_signature_runner()
    answers = [call(x=np.float32([1, 1e15, -1e25, np.nan]))["y"].sum() for _ in range(4)]
    assert answers == [4, 3, 2, 1]


def test_only_what_a_test_depends_on_is_repaired(trestle):
    def model(x):
        scores = tf.where(tf.math.is_nan(x), 0.0, x) @ DENSE + BIAS
        return tf.reduce_logsumexp(scores, 1)

    names = op_names(check(trestle, model, with_extremes(5, 4, extremes=[np.nan])))
    assert sum(name.startswith("SELECT") for name in names) == 2


@pytest.mark.parametrize("name", ["softplus", "logsumexp", "logaddexp"])
def test_the_tests_inside_jax_functions_cost_nothing(trestle, name):
    function = {
        "softplus": jax.nn.softplus,
        "logsumexp": lambda y: jax.nn.logsumexp(y, 1),
        "logaddexp": lambda y: jax.numpy.logaddexp(y, y[::-1]),
    }[name]
    source, file = trestle.folder / "model.mlir", trestle.folder / "model.tflite"
    source.write_text(jax.jit(lambda x: function(x @ DENSE)).lower(normal(5, 4)).as_text())
    trestle("convert", source, "-o", file)
    assert "GREATER" not in op_names(file)


def test_a_converted_file_is_not_repaired_again(trestle):
    file = check(trestle, lambda x: classify(x / nn.relu(x)), normal(9))
    again = trestle.folder / "again.tflite"
    trestle("convert", file, "-o", again)
    assert sorted(op_names(again)) == sorted(op_names(file))


def test_the_largest_float_may_stand_for_an_infinite_output(trestle):
    assert convert(trestle, lambda x: x / nn.relu(x), normal(9))[2]["verified"]


def test_a_file_that_loses_other_infinities_is_unverified(trestle):
    report = convert(trestle, lambda x: tf.math.log(-x / nn.relu(x)), normal(9))[2]
    assert not report["verified"]
    assert "infinities" in report["why_unverified"]


def filled(x, *shape):
    return tf.fill(shape, tf.cast(np.float32(0.3), x.dtype))


def layer_norm(x):
    mean, variance = nn.moments(x, [1], keepdims=True)
    return (x - mean) * tf.math.rsqrt(variance + 1)


LONG, PRIME = 360_000, 360_007
LONG_SUMS = {
    "sum": (tf.reduce_sum, PRIME),
    "mean_of_columns": (lambda x: tf.reduce_mean(x, 0), PRIME, 2),
    "mean_of_image": (lambda x: tf.reduce_mean(x, [1, 2], keepdims=True), 1, 600, 600, 2),
    "sum_of_outer_axes": (lambda x: tf.reduce_sum(x, [0, 2]), 600, 2, 600),
    "dot": (lambda x: tf.matmul(x, x, transpose_b=True), 1, PRIME),
    "gram": (lambda x: tf.matmul(x, x, transpose_a=True), LONG, 3),
    "batched": (lambda x: tf.matmul(x, x, transpose_b=True), 2, 2, PRIME),
    "einsum": (lambda x: tf.einsum("abc,abd->cd", x, x), 600, 600, 2),
    "dense": (lambda x: nn.relu(x @ filled(x, LONG, 3) - 5), 2, LONG),
    "softmax": (nn.softmax, 1, 2 * LONG),
    "l2_normalize": (lambda x: nn.l2_normalize(x, 1), 1, LONG),
    "layer_norm": (layer_norm, 1, LONG),
}


def even_numbers(*shape):
    """Nearly all are equal, so that their rounding errors add up."""
    return np.float32(np.where(rng.random(shape) < 0.01, 2, 0.7))


@pytest.mark.parametrize("name", LONG_SUMS)
def test_a_long_sum_keeps_its_digits(trestle, name):
    function, *shape = LONG_SUMS[name]
    x = even_numbers(*shape)
    check(trestle, function, x, expected=function(tf.constant(x, tf.float64)).numpy())


@pytest.mark.parametrize(
    "function",
    [
        lambda x: tf.sparse.segment_sum(x[0], tf.range(LONG), tf.zeros(LONG, tf.int32)),
        lambda x: tf.abs(tf.matmul(tf.complex(x, x), tf.complex(x, x), adjoint_b=True)),
    ],
    ids=["sparse_segments", "complex"],
)
def test_a_long_sum_keeps_its_digits_in_the_reference_kernels(trestle, function):
    x = even_numbers(1, LONG)
    source = save_graph(trestle.folder / "model.pb", function, x=x)
    got = trestle.run(source, {"x": x}, "--fetch", "y")["y"]
    np.testing.assert_allclose(got, function(tf.constant(x, tf.float64)), 1e-5)


def test_a_wide_layer_with_ordinary_weights_stays_whole(trestle):
    weights = normal(40_000, 2)
    assert op_names(check(trestle, lambda x: x @ weights, rng.random((1, 40_000)))) == [
        "FULLY_CONNECTED"
    ]
