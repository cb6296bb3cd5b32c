"""What verification lets pass as rounding, and what it must still catch."""

import json

import numpy as np
import pytest
import tensorflow as tf
from oracles import normal_numbers, save_graph

normal = normal_numbers(np.random.default_rng(7))
X = normal(4000, 25)
TABLE = normal(25, 3)


def spelled(x, way):
    """Two spellings of 11.1 x, which differ in their last digits."""
    return x * 3.7 * 3 if way else x / 0.0900900900900901


def near_ties(x, way):
    """Each row holds both spellings of one number, in an order that depends on the way."""
    return tf.stack([spelled(x[:, 0], way), spelled(x[:, 0], not way), x[:, 0] * 11 - 9], 1)


def boundary(x, way):
    """Numbers that rounding alone moves to either side of a whole one."""
    return spelled(tf.round(x * 20) / 11.1, way)


DECISIONS = {
    "cast": lambda x, way: tf.cast(boundary(x, way), tf.int32),
    "floor": lambda x, way: tf.floor(boundary(x, way)),
    "round": lambda x, way: tf.round(boundary(x, way) + 0.5),
    "remainder": lambda x, way: boundary(x, way) % 1.0,
    "comparison": lambda x, way: boundary(x, way) >= tf.round(x * 20),
    "select": lambda x, way: tf.where(boundary(x, way) >= tf.round(x * 20), x, 9 - x),
    "count": lambda x, way: tf.math.count_nonzero(boundary(x, way) >= tf.round(x * 20), 1),
    "positions": lambda x, way: tf.where(boundary(x, way) > tf.round(x * 20)),
    "arg_max": lambda x, way: tf.argmax(near_ties(x, way), 1),
    "top_k": lambda x, way: tf.math.top_k(near_ties(x, way), 2).indices,
    "gather": lambda x, way: tf.gather(TABLE, tf.argmax(near_ties(x, way), 1)),
    "label": lambda x, way: tf.gather(["a", "b", "c"], tf.argmax(near_ties(x, way), 1)),
    "cancellation": lambda x, way: spelled(x, way) - x * 11.1,
}


def compare(trestle, first, second, status):
    paths = [
        save_graph(trestle.folder / f"{name}.pb", function, x=X)
        for name, function in (("first", first), ("second", second))
    ]
    np.savez(trestle.folder / "x.npz", x=X)
    return trestle("diff", *paths, "--fetch", "y", "-i", trestle.folder / "x.npz", status=status)


@pytest.mark.parametrize("name", DECISIONS)
def test_a_float_that_rounds_across_a_boundary_is_no_failure(trestle, name):
    decide = DECISIONS[name]
    text = compare(trestle, lambda x: decide(x, False), lambda x: decide(x, True), 0).stdout
    assert "The models agree" in text
    assert "error 0\n" not in text


def as_integers(x):
    return tf.cast(x * 30.3 + 0.1, tf.int32)


def one_element(value):
    return tf.scatter_nd([[17, 3]], [value], X.shape)


WRONG = {
    "one_integer": (as_integers, lambda x: as_integers(x) + one_element(1)),
    "rounding_mode": (as_integers, lambda x: tf.cast(tf.round(x * 30.3 + 0.1), tf.int32)),
    "threshold": (lambda x: x * 1.7 > 0.3, lambda x: x * 1.7 > 0.301),
    "exact_zeros": (lambda x: tf.nn.relu(x * 1.7) > 0, lambda x: tf.nn.relu(x * 1.7) >= 0),
    "exact_halves": (
        lambda x: tf.round(tf.floor(x) * 0.5),
        lambda x: tf.floor(tf.floor(x) * 0.5 + 0.5),
    ),
    "axis": (lambda x: tf.argmax(x @ TABLE, 1), lambda x: tf.argmax(x @ TABLE[:, ::-1], 1)),
    "count": (lambda x: tf.where(tf.floor(x) > 0), lambda x: tf.where(tf.floor(x) > 1)),
    "one_float": (lambda x: tf.tanh(x * 0.3), lambda x: tf.tanh(x * 0.3) + one_element(0.002)),
    "lost_digits": (lambda x: x * 0.3, lambda x: (x + 1e6) * 0.3 - 3e5),
    "infinity": (lambda x: x / tf.nn.relu(x), lambda x: tf.minimum(x / tf.nn.relu(x), 0.0)),
}


@pytest.mark.parametrize("name", WRONG)
def test_a_wrong_result_is_still_a_failure(trestle, name):
    assert "The models agree" not in compare(trestle, *WRONG[name], status=1).stdout


def convert(trestle, function, x, *flags):
    source = save_graph(trestle.folder / "model.pb", function, x=x)
    np.savez(trestle.folder / "x.npz", x=x)
    arguments = ["--fetch", "y", "-o", trestle.folder / "model.tflite", "--json", *flags]
    return json.loads(trestle("convert", source, *arguments).stdout)


def test_an_image_that_is_cast_to_bytes_is_verified(trestle):
    first, second, scale = normal(3, 3, 3, 16), normal(3, 3, 16, 3, scale=0.02), normal(16)

    def stylise(x):
        hidden = tf.nn.relu(tf.nn.conv2d(x / 3, first, 1, "SAME") * scale + 0.1)
        return tf.cast(tf.tanh(tf.nn.conv2d(hidden, second, 1, "SAME")) * 127.5 + 127.5, tf.uint8)

    report = convert(trestle, stylise, normal(1, 400, 400, 3))
    assert report["verified"]
    assert 0 < report["errors"][0]["error"] < 0.01


def test_random_inputs_are_made_positive_if_the_outputs_are_nan(trestle):
    first = save_graph(trestle.folder / "first.pb", lambda x: tf.sqrt(x) @ TABLE, x=X[:2])
    second = save_graph(trestle.folder / "second.pb", lambda x: tf.sqrt(x) @ -TABLE, x=X[:2])
    assert "it is off by" in trestle("diff", first, second, "--fetch", "y", status=1).stdout
