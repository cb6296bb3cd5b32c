#!/usr/bin/env python3
"""Times what a call from Python costs beside its kernels, and prints Markdown tables.

It needs the installed module. Trestle and TensorFlow run in turn on one thread, and each figure is
the median over the rounds. Both take Python's objects and give numpy's arrays.
"""

import argparse
import itertools
import os
import statistics
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
import tensorflow as tf
import trestle

RANDOM = np.random.default_rng(0)
Call = Callable[[], Any]


def microseconds(calls: list[Call], rounds: int) -> list[float]:
    def once(call: Call) -> float:
        times, deadline = [], time.perf_counter() + 0.03
        while (start := time.perf_counter()) < deadline:
            call()
            times.append(time.perf_counter() - start)
        return 1e6 * statistics.median(times)

    return [
        statistics.median(times)
        for times in zip(*([*map(once, calls)] for _ in range(rounds)), strict=True)
    ]


def both(op: Callable[[Any], Any], shape: Any, dtype: Any) -> tuple[Any, trestle.Model]:
    named = tf.function(lambda x: tf.identity(op(x), name="y"), autograph=False)
    function = named.get_concrete_function(tf.TensorSpec(shape, dtype, "x"))
    graph = function.graph.as_graph_def().SerializeToString()
    return function, trestle.load(graph, fetch="y", threads=1)


def cases() -> Iterator[tuple[str, Callable[[Any], Any], Any]]:
    def buckets(x: Any) -> Any:
        return tf.strings.to_hash_bucket_fast(x, 1000)

    numbers = RANDOM.integers(0, 50000, 20000)
    words = np.array([b"word%d" % i for i in range(50000)], object)[numbers]
    texts = [word.decode() for word in words]
    million = np.ones(1 << 20, np.float32)
    yield "Negate 4 floats", tf.negative, million[:4]
    yield "Negate a million floats", tf.negative, million
    yield "The same, given as float64", tf.negative, million.astype(float)
    yield "Cast a million floats to bfloat16", lambda x: tf.cast(x, tf.bfloat16), million
    yield "Hash 20,000 words: an object array of `bytes`", buckets, words
    yield "The same: a list of `str`", buckets, texts
    yield "The same: type `S`", buckets, words.astype("S")
    yield "The same: type `U`", buckets, np.array(texts)
    yield "Give 20,000 integers as `bytes`", tf.as_string, numbers


def compare(op: Callable[[Any], Any], x: Any, rounds: int) -> list[float]:
    own = tf.constant(x).dtype
    dtype = tf.float32 if own.is_floating else own
    theirs, ours = both(op, [None], dtype)
    return microseconds([lambda: ours(x=x), lambda: theirs(tf.constant(x, dtype)).numpy()], rounds)


def weights(*shape: int) -> Any:
    return RANDOM.standard_normal(shape, np.float32) / 8


def perceptron(x: Any) -> Any:
    for _ in range(3):
        x = tf.nn.relu(x @ weights(64, 64) + weights(64))
    return x


def transformer(x: Any) -> Any:
    def heads(x: Any) -> Any:
        return tf.reshape(x @ weights(64, 64) + weights(64), [tf.shape(x)[0], 4, 16])

    def normalized(x: Any) -> Any:
        mean, variance = tf.nn.moments(x, [-1], keepdims=True)
        return (x - mean) * tf.math.rsqrt(variance + 1e-5) * weights(64) + weights(64)

    for _ in range(4):
        scores = tf.nn.softmax(tf.einsum("qhd,khd->hqk", heads(x), heads(x)) / 4)
        mixed = tf.reshape(tf.einsum("hqk,khd->qhd", scores, heads(x)), tf.shape(x))
        x = normalized(x + mixed @ weights(64, 64))
        x = normalized(x + tf.nn.gelu(x @ weights(64, 256)) @ weights(256, 64))
    return x


def with_changing_shapes(network: Callable[[Any], Any], rounds: int) -> list[float]:
    """Medians over 8 to 71 rows in turn: on a new model, on a second pass, and when repeated."""
    inputs = [weights(rows, 64) for rows in range(8, 72)]
    times: list[list[float]] = [[], [], []]
    for _ in range(rounds):
        _, model = both(network, [None, 64], tf.float32)
        model(x=weights(72, 64))
        for x, column in [*itertools.product(inputs, [0]), *itertools.product(inputs, [1, 2])]:
            start = time.perf_counter()
            model(x=x)
            times[column].append(time.perf_counter() - start)
    return [1e6 * statistics.median(column) for column in times]


def on_replicas(count: int, rounds: int) -> float:
    """A call in which each replica negates a number."""
    types, inputs = ", ".join(["!t"] * count), ", ".join(["%x"] * count)
    text = f"""!t = tensor<f32>
      func.func @main(%x: !t) -> ({types}) {{
        %0:{count} = tf_device.replicate([{inputs}] as %y: !t) {{n = {count} : i32}} {{
          %1 = "tf.Neg"(%y) : (!t) -> !t
          tf_device.return %1 : !t
        }}
        return {", ".join(f"%0#{i}" for i in range(count))} : {types} }}"""
    model, x = trestle.load(text.encode()), np.ones((), np.float32)
    return microseconds([lambda: model(arg0=x)], rounds)[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=7)
    rounds = parser.parse_args().rounds
    tf.config.threading.set_intra_op_parallelism_threads(1)
    tf.config.threading.set_inter_op_parallelism_threads(1)
    print("| Microseconds | Trestle | TensorFlow |\n|---|---|---|")
    for name, op, x in cases():
        print("| {} | {:,.1f} | {:,.0f} |".format(name, *compare(op, x, rounds)))
    print("\n| Model | A new shape | An earlier one | The last call's |\n|---|---|---|---|")
    for name, network in [("3 dense layers", perceptron), ("4 transformer blocks", transformer)]:
        times = with_changing_shapes(network, rounds)
        print(f"| {name} |", " | ".join(f"{value:,.1f}" for value in times), "|")
    print()
    for count in (2, 8):
        print(f"A call on {count} replicas: {on_replicas(count, rounds):.1f}")


if __name__ == "__main__":
    main()
