"""Branches and iterations that overlap on the runtime's threads, against TensorFlow."""

import numpy as np
import pytest
from oracles import save_x_to_y

pytestmark = pytest.mark.concurrent
CALLS = 5
WIDTH = 48


def layers(tf, x, seed, depth=4):
    rng = np.random.default_rng(seed)
    for _ in range(depth):
        x = tf.tanh(x @ (rng.normal(size=(WIDTH, WIDTH)) / WIDTH**0.5).astype(np.float32))
    return x


def overlapping_ops(trestle, model):
    path = trestle.folder / "simplified.mlir"
    trestle("convert", model, "--no-verify", "-o", path)
    trestle("opt", path, "-trestle-run", "-exec-overlap", "-o", trestle.folder / "overlapped.mlir")
    text = (trestle.folder / "overlapped.mlir").read_text()
    return {kind for kind in ("streams", "pipeline") if f'"exec.{kind}"' in text}


def check(trestle, tf, function, shapes, kind, variables=()):
    """`shapes` has the signature's, and then that of each call's input."""
    model = save_x_to_y(trestle.folder / "model", function, shapes[0], variables)
    program = trestle.folder / "program.mlir"
    trestle("convert", model, "--to", "mlrt", "--no-verify", "-o", program)
    rng = np.random.default_rng(0)
    inputs = [rng.normal(size=shape).astype(np.float32) for shape in shapes[1:]]
    calls = [(None, {"x": x}) for x in inputs]
    expected = [np.asarray(function(tf.constant(x))) for x in inputs]
    for path in (model, program):
        assert kind in overlapping_ops(trestle, path)
        alone, together = (trestle.run_calls(path, calls, "--threads", n) for n in (1, 3))
        in_turn = trestle.run_calls(trestle.folder / "overlapped.mlir", calls, "--threads", 1)
        for first, second, third, wanted in zip(alone, together, in_turn, expected, strict=True):
            np.testing.assert_array_equal(first["y"], second["y"])
            np.testing.assert_array_equal(first["y"], third["y"])
            np.testing.assert_allclose(first["y"], wanted, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("seed", range(4))
def test_random_graphs_of_branches(trestle, tf, seed):
    state = tf.Variable(np.ones(WIDTH, np.float32))

    def recurrence(x, key):
        steps = tf.scan(lambda h, row: layers(tf, h + row, key, 1), tf.reshape(x, [4, 4, WIDTH]))
        return tf.reshape(steps, x.shape)

    def through_text(x, key):
        signs = tf.strings.as_string(tf.cast(x > 9, tf.int32)) + "1"
        return layers(tf, x, key) * tf.strings.to_number(signs)

    def function(x):
        rng = np.random.default_rng(seed)
        values = [layers(tf, x, 100), layers(tf, x, 101)]
        for key in range(9):
            a, b = (values[i] for i in rng.integers(len(values), size=2))
            choices = [
                lambda a=a, key=key: layers(tf, a * state, key),
                lambda a=a, b=b, key=key: layers(tf, a - b, key),
                lambda a=a, key=key: recurrence(a, key),
                lambda a=a, key=key: through_text(a, key),
                lambda a=a: a * state.assign(tf.cos(tf.reduce_mean(a, 0))),
                lambda a=a: tf.reshape(tf.reshape(a, [-1]), a.shape),
            ]
            values.append(choices[rng.integers(len(choices))]())
        return tf.stack(values)

    check(trestle, tf, function, [[16, WIDTH]] * (CALLS + 1), "streams", [state])


def mapped(tf, x, _):
    return tf.map_fn(lambda row: layers(tf, row, 0), x)


def summed(tf, x, _):
    return tf.foldl(lambda total, row: total + layers(tf, row, 0), x, tf.ones([16, WIDTH]))


def mapped_into_a_recurrence(tf, x, _):
    return tf.foldl(
        lambda h, row: layers(tf, h, 1, 1) * layers(tf, row, 0), x, tf.ones([16, WIDTH])
    )


def recurrence_with_a_readout(tf, x, _):
    def body(i, h, outputs):
        h = layers(tf, h + x[i], 0, 1)
        return i + 1, h, outputs.write(i, layers(tf, h, 1))

    count = tf.shape(x)[0]
    start = (0, tf.ones([16, WIDTH]), tf.TensorArray(tf.float32, count, element_shape=[16, WIDTH]))
    return tf.while_loop(lambda i, *_: i < count, body, start)[2].stack()


def mapped_into_a_variable(tf, x, state):
    def body(i):
        state.assign(state * 0.5 + layers(tf, x[i], 0))
        return (i + 1,)

    tf.while_loop(lambda i: i < tf.shape(x)[0], body, (0,))
    return state.read_value()


def mapped_with_lists_and_text(tf, x, _):
    def inner(row):
        steps = tf.scan(lambda h, part: layers(tf, h + part, 0, 2), tf.reshape(row, [2, 8, WIDTH]))
        return tf.reshape(steps, row.shape), tf.strings.as_string(tf.argmax(row[0]))

    values, texts = tf.map_fn(inner, x, fn_output_signature=(tf.float32, tf.string))
    return values + tf.strings.to_number(texts)[:, None, None]


@pytest.mark.parametrize(
    "loop",
    [
        mapped,
        summed,
        mapped_into_a_recurrence,
        recurrence_with_a_readout,
        mapped_into_a_variable,
        mapped_with_lists_and_text,
    ],
)
def test_loops_of_any_length(trestle, tf, loop):
    state = tf.Variable(np.zeros((16, WIDTH), np.float32))
    shapes = [[length, 16, WIDTH] for length in (None, 37, 1, 6, 7, 2)]
    check(trestle, tf, lambda x: loop(tf, x, state), shapes, "pipeline", [state])


def endless(tf, x):
    """A loop that is never done, though nothing can tell."""
    return tf.while_loop(lambda h: h[0, 0] < 2, lambda h: (layers(tf, h, 0, 1),), (tf.tanh(x),))[0]


def look_up_too_far(tf, x):
    index = tf.cast(layers(tf, x, 1, 32)[0, 0], tf.int32) + 777
    return tf.gather(x, index, name="too_far")


@pytest.mark.parametrize("order", [1, -1])
def test_a_failed_stream_cancels_the_others(trestle, tf, tmp_path, order):
    def function(x):
        first, second = (branch(tf, x) for branch in [endless, look_up_too_far][::order])
        return first + second

    model = save_x_to_y(tmp_path / "model", function, [16, WIDTH])
    (line,) = trestle.refuses("run", model, "--threads", 2).splitlines()
    assert "too_far" in line and "777" in line


def test_a_failed_iteration_ends_its_loop(trestle, tf, tmp_path):
    def function(x):
        def body(i, total):
            return i + 1, total + tf.gather(
                layers(tf, x + tf.cast(i, tf.float32), 0), i, name="row"
            )

        return tf.while_loop(lambda i, _: i >= 0, body, (0, x[0]))[1]

    model = save_x_to_y(tmp_path / "model", function, [16, WIDTH])
    assert "pipeline" in overlapping_ops(trestle, model)
    (line,) = trestle.refuses("run", model, "--threads", 3).splitlines()
    assert "row" in line and "is not in [0, 16)" in line


def test_the_timeout_stops_every_stream(trestle, tf, tmp_path):
    model = save_x_to_y(tmp_path / "model", lambda x: endless(tf, x) + endless(tf, -x), [16, WIDTH])
    assert "streams" in overlapping_ops(trestle, model)
    assert "--timeout" in trestle.refuses("run", model, "--threads", 2, "--timeout", 0.3)
