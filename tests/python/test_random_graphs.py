"""Random graphs against TensorFlow: run directly, and in LiteRT in float and in each mode.

The steps favour what the rewrites look for: constants beside layers, and changes of layout. Every
other graph also has harsh steps, of the kinds that quantization spoils.
"""

import json
from typing import NamedTuple

import numpy as np
import pytest
import tensorflow as tf
from differential import (
    DRAWS,
    THREADS,
    Draw,
    assert_close,
    name_outputs,
    plain_session,
    write_graph,
)
from isolated_litert import IsolatedLiteRT

STEPS, HARSH_STEPS = [], []
MODES = ["int8", "int16x8", "float16", "dynamic"]
SAMPLES = 24


def step(weight=1, ranks=range(6), steps=STEPS):
    """Registers `build(d, x, dims)`, where `dims` is the shape of x when the graph runs."""

    def register(build):
        steps.extend([(build, ranks)] * weight)
        return build

    return register


def harsh_step(weight=1, ranks=range(6)):
    return step(weight, ranks, HARSH_STEPS)


def constant(d, dims, low=-1, high=1):
    return tf.constant(d.values(dims, tf.float32, low, high), tf.float32)


def operand(d, dims, low=-1, high=1):
    """A constant that broadcasts to `dims`, and sometimes raises the rank."""
    special = d.pick(0.0, 1.0, -1.0, 0.5, 6.0) if low < 0 else d.pick(1.0, 2.0)
    shape = d.pick([], dims[-1:], dims[-1:], d.narrowed(dims), [1, *d.narrowed(dims)][-5:])
    return tf.fill(shape, special) if d.int(0, 4) == 0 else constant(d, shape, low, high)


@step(5)
def activation(d, x, _):
    nn = tf.nn
    return d.pick(
        nn.relu,
        nn.relu,
        nn.relu6,
        nn.elu,
        nn.selu,
        nn.softplus,
        nn.softsign,
        nn.leaky_relu,
        nn.silu,
        nn.gelu,
        tf.tanh,
        tf.sigmoid,
        tf.abs,
        tf.negative,
        tf.sin,
        tf.math.erf,
        lambda x: nn.gelu(x, approximate=True),
        lambda x: x * nn.relu6(x + 3) * (1 / 6),
        lambda x: tf.clip_by_value(x, d.pick(-1.0, 0.0), d.pick(1.0, 6.0)),
        lambda x: tf.math.rsqrt(tf.square(x) + 1),
        lambda x: tf.math.log1p(tf.abs(x)),
        lambda x: tf.exp(tf.minimum(x, 1)),
    )(x)


@step(6)
def with_constant(d, x, dims):
    if d.int(0, 5) == 0:
        return x / operand(d, dims, 0.5, 2)
    op = d.pick(tf.add, tf.add, tf.multiply, tf.multiply, tf.subtract, tf.maximum, tf.minimum)
    return op(*[x, operand(d, dims)][:: d.pick(1, 1, -1)])


@step(4)
def with_earlier(d, x, dims):
    other = d.pick(*[value for value, shape in d.values_so_far if broadcasts(shape, dims)])
    return d.pick(
        tf.add,
        tf.add,
        tf.subtract,
        tf.maximum,
        lambda a, b: a * tf.sigmoid(b),
        lambda a, b: tf.math.squared_difference(tf.tanh(a), tf.tanh(b)),
        lambda a, b: tf.where(a > constant(d, []), a, b),
    )(x, other)


def broadcasts(a, b):
    return all(m == n or 1 in (m, n) for m, n in zip(a[::-1], b[::-1], strict=False))


@step(3, range(1, 6))
def dense(d, x, dims):
    units, is_flipped = d.pick(1, 3, 8, 17), d.flag()
    weights = constant(d, [dims[-1], units][:: -1 if is_flipped else 1]) / dims[-1] ** 0.5
    if len(dims) == 1 or d.int(0, 3) == 0:
        return tf.tensordot(x, weights, [[len(dims) - 1], [int(is_flipped)]])
    return tf.matmul(x, weights, transpose_b=is_flipped)


@step(1, range(2, 5))
def attention(_, x, dims):
    return tf.matmul(
        tf.nn.softmax(tf.matmul(tf.tanh(x), tf.tanh(x), transpose_b=True) / dims[-1]), x
    )


@step(8, [4])
def convolution(d, x, dims):
    window = [d.int(1, min(3, size)) for size in dims[1:3]]
    stride, padding = d.int(1, min(2, *window)), d.pick("SAME", "VALID")
    kind = d.pick("plain", "plain", "depthwise", "transposed", "dilated")
    channels = d.pick(1, 2) if kind == "depthwise" else d.pick(1, 4, 9, 18)
    weights = constant(d, [*window, dims[3], channels]) / (dims[3] * 2) ** 0.5
    if kind == "depthwise":
        return tf.nn.depthwise_conv2d(x, weights, [1, stride, stride, 1], padding)
    if kind == "transposed":
        shape = [tf.shape(x)[0], dims[1] * stride, dims[2] * stride, channels]
        return tf.nn.conv2d_transpose(x, tf.transpose(weights, [0, 1, 3, 2]), shape, stride)
    if kind == "dilated":
        return tf.nn.conv2d(x, weights, 1, "SAME", dilations=2)
    return tf.nn.conv2d(x, weights, stride, padding)


@step(2, [4])
def pool(d, x, dims):
    window = d.int(1, min(3, *dims[1:3]))
    return d.pick(tf.nn.max_pool2d, tf.nn.avg_pool2d)(
        x, window, d.int(1, 2), d.pick("SAME", "VALID")
    )


@step(1, [4])
def resize(d, x, _):
    return tf.image.resize(x, [d.int(2, 9), d.int(2, 9)], "bilinear")


@step(2, range(2, 5))
def bias(d, x, dims):
    return tf.nn.bias_add(x, constant(d, dims[-1:]))


@step(2, range(1, 6))
def normalise(d, x, dims):
    scale, offset = constant(d, dims[-1:], 0.5, 2), constant(d, dims[-1:])
    moments = d.pick((offset, scale), tf.nn.moments(x, [d.pick(-1, d.axis(dims))], keepdims=True))
    return tf.nn.batch_normalization(x, *moments, offset, scale, 0.1)


@step(2, range(1, 6))
def along_axis(d, x, dims):
    return d.pick(
        tf.nn.softmax,
        tf.nn.log_softmax,
        tf.cumsum,
        lambda x, axis: tf.reverse(x, [axis]),
        lambda x, axis: tf.math.l2_normalize(tf.abs(x) + 1, axis),
    )(x, d.axis(dims))


@step(2, range(1, 6))
def reduce(d, x, dims):
    axes = sorted({d.axis(dims) % len(dims) for _ in range(d.int(1, 2))})
    return d.pick(tf.reduce_mean, tf.reduce_sum, tf.reduce_max, tf.reduce_min)(x, axes, d.flag())


@step(3, range(2, 6))
def transpose(d, x, dims):
    return tf.transpose(x, d.rng.permutation(len(dims)).astype(np.int32))


@step(4)
def reshape(d, x, dims):
    at = d.int(0, len(dims))
    if len(dims) < 5 and d.flag():
        return tf.expand_dims(x, at)
    if dims[at : at + 1] == [1]:
        return tf.squeeze(x, at)
    return tf.reshape(x, [*dims[:at], -1, *dims[at + 2 :]][:5] if at < 5 else [-1])


@step(2, range(1, 5))
def pad(d, x, dims):
    amounts = [[d.pick(0, 0, 1), d.pick(0, 0, 1)] for _ in dims]
    return tf.pad(x, amounts, d.pick("CONSTANT", "CONSTANT", "SYMMETRIC"), d.pick(0, 0, 1))


@step(2, range(1, 6))
def cut(d, x, dims):
    def index(size):
        start = d.int(-size, size - 1)
        return d.pick(slice(None), slice(None), start, slice(start, None, d.pick(1, 2, -1)))

    return x[tuple(map(index, dims))]


@step(2, range(1, 5))
def rearrange(d, x, dims):
    axis = d.axis(dims)
    pieces = [x, activation(d, x, dims)]
    return d.pick(
        lambda: tf.concat(pieces, axis),
        lambda: tf.stack(pieces, axis),
        lambda: tf.gather(x, d.rng.integers(0, dims[axis], d.dims(0, 1)), axis=axis),
        lambda: tf.add(*tf.split(tf.concat(pieces, axis), 2, axis)),
        lambda: tf.tile(x, [d.pick(1, 1, 2) for _ in dims]),
    )()


@step()
def control_flow(d, x, dims):
    if d.flag():
        return tf.cond(tf.reduce_mean(x) > constant(d, []), lambda: tf.tanh(x), lambda: x * 0.5)
    turns = d.int(0, 3)
    return tf.while_loop(lambda i, _: i < turns, lambda i, y: (i + 1, tf.sin(y) + x), (0, x))[1]


@harsh_step(4, range(1, 6))
def norm(d, x, dims):
    axis, epsilon = d.pick(-1, -1, d.axis(dims)), d.pick(1e-12, 1e-6, 1e-3)
    if dims[axis] < 3:  # It would leave only the signs, or rounding noise.
        return x
    return d.pick(
        lambda: tf.nn.batch_normalization(x, *tf.nn.moments(x, axis, None, True), 0.1, 2, epsilon),
        lambda: x * tf.math.rsqrt(tf.reduce_mean(tf.square(x), axis, True) + epsilon),
        lambda: x / (tf.norm(x, axis=axis, keepdims=True) + epsilon),
        lambda: tf.math.l2_normalize(x, axis),
    )()


@harsh_step(3)
def logarithm(d, x, _):
    positive = d.pick(tf.square, tf.abs, tf.nn.relu, tf.sigmoid)(x)
    return d.pick(tf.math.log, tf.math.log, tf.sqrt)(positive + d.pick(1e-6, 1e-3))


@harsh_step(3, range(1, 6))
def division(d, x, dims):
    positive = d.pick(tf.abs, tf.nn.relu)(x)
    total, epsilon = tf.reduce_sum(positive, d.axis(dims), True), d.pick(1e-9, 1e-3)
    return d.pick(
        lambda: positive / (total + epsilon),
        lambda: positive / tf.maximum(total, epsilon),
        lambda: positive * tf.math.reciprocal(total + epsilon),
        lambda: tf.math.divide_no_nan(positive, total),
    )()


@harsh_step(3, range(1, 6))
def mask(d, x, dims):
    is_kept = d.values(dims, tf.bool) | (np.arange(dims[-1]) == 0)
    kept = d.pick(tf.constant(is_kept, tf.float32), tf.cast((x > -1) | is_kept, tf.float32))
    vast = d.pick(-1e4, -1e9, np.finfo(np.float32).min / 2)
    scores = d.pick(x + (1 - kept) * vast, x + (kept - 1) * -vast, tf.where(kept > 0, x, vast))
    return d.pick(tf.nn.softmax(scores), tf.reduce_max(scores, -1, True), x * kept)


@harsh_step(3)
def comparison(d, x, _):
    size = d.pick(1.0, 640.0, 1e-3)
    compare = d.pick(tf.greater, tf.less, tf.greater_equal, tf.less_equal)
    holds = compare(x * size, constant(d, []) * size)
    return d.pick(tf.where(holds, x, 0.0), tf.cast(holds, tf.float32) + x)


@harsh_step(3, range(1, 6))
def dead_layer(d, x, dims):
    weights = constant(d, [dims[-1]] * 2)
    silent = tf.nn.relu(tf.tensordot(tf.tanh(x), weights, 1) - d.pick(2.0, 40.0, 1e4))
    return x + d.pick(silent, silent * x, tf.tensordot(silent, weights, 1))


@harsh_step(3, range(1, 6))
def outlier(d, x, dims):
    axis = d.axis(dims) % len(dims)
    spike = np.float32(np.arange(dims[axis]) == 0).reshape([-1] + [1] * (len(dims) - axis - 1))
    return d.pick(x + spike * d.pick(30, 1000), x * (1 + spike * d.pick(30, 1000)))


@harsh_step(3, range(1, 6))
def extreme_scale(d, x, dims):
    scale = d.pick(1e-8, 1e-4, 1e4, 1e8)
    inner = d.pick(dense, dense, lambda d, x, dims: tf.nn.relu(x) + x)(d, x * scale, dims)
    return d.pick(inner, tf.abs(inner), tf.nn.relu(inner)) * (1 / scale)


@harsh_step(6, range(1, 5))
def wide_layers(d, x, dims):
    """They have enough weights for dynamic-range quantization."""
    window = [d.pick(1, 1, 3)] * 2 if len(dims) == 4 else []
    for inputs, outputs in (dims[-1], 40), (40, 32):
        weights = constant(d, [*window, inputs, outputs]) / (inputs * np.prod(window) / 3) ** 0.5
        x = tf.nn.conv2d(x, weights, 1, "SAME") if window else tf.tensordot(x, weights, 1)
        x = d.pick(tf.identity, tf.nn.relu)(x)
    return x


def shape_when_run(draw, value):
    if value.shape.is_fully_defined():
        return value.shape.as_list()
    with plain_session() as session:
        return list(session.run(value, draw.session_feeds()).shape)


def grow(draw, steps):
    """Returns the last value and one before it. The input's first dimension may be open."""
    dims = draw.pick(draw.dims(1, 3), [draw.int(1, 2), *(draw.int(2, 9) for _ in range(3))])
    draw.feeds["x"] = draw.values(dims, tf.float32).astype(np.float32)
    x = tf.compat.v1.placeholder(tf.float32, [draw.pick(dims[0], dims[0], None), *dims[1:]], "x")
    draw.values_so_far = [(x, dims)]
    for _ in range(draw.int(3, 12)):
        x, dims = draw.values_so_far[-1] if draw.int(0, 6) else draw.pick(*draw.values_so_far)
        y = draw.pick(*[build for build, ranks in steps if len(dims) in ranks])(draw, x, dims)
        if np.prod(dims := shape_when_run(draw, y)) < 5000 and len(dims) <= 5:
            draw.values_so_far.append((y, dims))
    return [draw.values_so_far[-1][0], draw.pick(*draw.values_so_far)[0]]


@pytest.fixture(scope="module")
def litert():
    with IsolatedLiteRT() as runner:
        yield runner


def relative_error(got, expected):
    got, expected = np.float64(got), np.float64(expected)
    assert got.shape == expected.shape
    noise, size = np.linalg.norm(got - expected), np.linalg.norm(expected)
    return noise / size if size else noise


def check_quantized(trestle, litert, source, mode, samples):
    """LiteRT's error must be what the report says, and within the default limit."""
    path = trestle.folder / f"{mode}.tflite"
    flags = ["--quantize", mode, "--calibration", trestle.folder / "samples.npz", "--json"]
    report = json.loads(trestle("convert", *source, "-o", path, *flags).stdout)
    assert report["verified"]
    for with_xnnpack in False, True:
        got = litert.run(path, samples.inputs, with_xnnpack)
        for output in report["quantization"]["outputs"]:
            name, reported = output["output"], output["error"]
            error = relative_error(got[name], samples.outputs[name])
            label = f"{mode}, {name}, {with_xnnpack=}: {error:.3g}, but {reported:.3g} is reported"
            assert error <= min(1.25 * reported + 0.005, 0.13), label


class Samples(NamedTuple):
    """The inputs of each call, and TensorFlow's outputs for all calls by their names."""

    inputs: list
    outputs: dict


@pytest.mark.parametrize("number", range(40 * DRAWS))
def test_a_random_graph(trestle, litert, number):
    draw, is_harsh = Draw("graph", number), number % 2
    with tf.Graph().as_default() as graph:
        names = name_outputs(draw, grow(draw, STEPS + HARSH_STEPS * is_harsh))
        first = draw.feeds["x"]
        arrays = np.float32([first, *draw.values([SAMPLES - 1, *first.shape], tf.float32)])
        with plain_session() as session:
            results = [session.run([f"{n}:0" for n in names], {"x:0": x.copy()}) for x in arrays]
    outputs = dict(zip(names, map(np.stack, zip(*results, strict=True)), strict=True))
    samples = Samples([{"x": x} for x in arrays], outputs)
    np.savez(trestle.folder / "samples.npz", x=arrays)
    model, *flags = write_graph(trestle, graph, names)

    direct = trestle.run(model, draw.feeds, *flags, "--threads", THREADS[number % len(THREADS)])
    source = [model, *flags, "--threads", 1, "-i", trestle.folder / "in0.npz"]
    trestle("convert", *source, "-o", path := trestle.folder / "float.tflite")
    in_litert = [litert.run(path, samples.inputs, with_xnnpack) for with_xnnpack in (False, True)]
    for name, expected in outputs.items():
        for label, got in zip(["LiteRT", "XNNPACK"], in_litert, strict=True):
            assert relative_error(got[name], expected) <= 0.005, f"{label}, {name}"
        # Harsh steps magnify rounding errors.
        for label, got in (
            [] if is_harsh else [("run", direct[name]), ("LiteRT", in_litert[0][name][0])]
        ):
            assert_close(
                np.asarray(got),
                expected[0],
                draw.tolerance,
                f"{label}, {name}",
                draw.feeds.values(),
            )
    for mode in MODES:
        check_quantized(trestle, litert, source, mode, samples)
