#!/usr/bin/env python3
"""Measures how streams, pipelined loops and replicas scale, and prints the ratios as Markdown.

The two sides of each row run in turn, and each figure is the median over the rounds. A replica has
a batch and a thread of its own, so the ratio for replicas is one of examples in a second.
"""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
import tensorflow as tf

RANDOM = np.random.default_rng(0)
LAYERS = 4
Command = list[str | Path]


def weights(rows: int, columns: int) -> Any:
    return (RANDOM.normal(size=(rows, columns)) / np.sqrt(rows)).astype(np.float32)


def tower(x: Any, depth: int) -> Any:
    """Layers that are each too small to be split among threads."""
    for _ in range(depth):
        x = tf.tanh(x @ weights(x.shape[-1], x.shape[-1]))
    return x


def save(folder: Path, function: Callable[..., Any], shape: list[int], state: Any = ()) -> Path:
    root = tf.Module()
    root.state = state
    traced = tf.function(function, autograph=False)
    signature = traced.get_concrete_function(tf.TensorSpec(shape, name="x"))
    tf.saved_model.save(root, str(folder), signatures=signature)
    return folder


def two_branches(folder: Path) -> Path:
    return save(folder, lambda x: {"y": tower(x, 50) + tower(x, 50)}, [16, 64])


def independent_iterations(folder: Path) -> Path:
    return save(folder, lambda x: {"y": tf.map_fn(lambda row: tower(row, 8), x)}, [64, 16, 64])


def training_step(folder: Path, replicas: int, rows: int = 2048, width: int = 256) -> Path:
    layers = [tf.Variable(weights(width, width)) for _ in range(LAYERS)]

    def on_device(x: Any, *values: Any) -> list[Any]:
        with tf.GradientTape() as tape:
            tape.watch(values)
            for value in values:
                x = tf.tanh(x @ value)
            loss = tf.reduce_mean(x * x)
        totals = map(tf.compat.v1.tpu.cross_replica_sum, tape.gradient(loss, values))
        return [loss, *(value - 0.01 * total for value, total in zip(values, totals, strict=True))]

    def step(x: Any) -> dict[str, Any]:
        values = [layer.read_value() for layer in layers]
        shards = [[shard, *values] for shard in tf.split(x, replicas)]
        loss, *updated = tf.compat.v1.tpu.replicate(on_device, shards)[0]
        for layer, value in zip(layers, updated, strict=True):
            layer.assign(value)
        return {"loss": loss}

    return save(folder, step, [rows * replicas, width], layers)


def milliseconds(command: Command) -> float:
    return float(json.loads(subprocess.check_output(command))["median_ms"])


def print_row(name: str, one: Command, many: Command, work: int, rounds: int) -> None:
    """`many` does `work` times as much as `one`."""
    times = [(milliseconds(one), milliseconds(many)) for _ in range(rounds)]
    slow, fast = (statistics.median(side) for side in zip(*times, strict=True))
    print(f"| {name} | {slow:.3g} | {fast:.3g} | {slow * work / fast:.2f}× |", flush=True)


def measure(folder: Path, options: argparse.Namespace) -> None:
    count, rounds = options.count, options.rounds

    def bench(model: Path, threads: int, runs: int) -> Command:
        return [options.trestle, "bench", model, "--json", f"--threads={threads}", f"--runs={runs}"]

    print(f"| | on 1, ms | on {count}, ms | throughput |\n" + "| --- " * 4 + "|")
    for build in (two_branches, independent_iterations):
        model, program = build(folder / build.__name__), folder / f"{build.__name__}.mlir"
        convert = [options.trestle, "convert", model, "--to", "mlrt", "-o", program]
        subprocess.run(convert, check=True, capture_output=True)
        for form, path in (("", model), (", as MLRT", program)):
            name = build.__name__.replace("_", " ") + form
            print_row(name, bench(path, 1, 500), bench(path, count, 500), 1, rounds)

    one = bench(training_step(folder / "one", 1), 1, 10)
    many = bench(training_step(folder / "many", count), 1, 10)
    print_row("replicas on threads", one, many, count, rounds)
    launcher: Command = ["mpirun", "--allow-run-as-root", "-n", str(count)]
    print_row("replicas on ranks", one, [*launcher, *many, "--mpi"], count, rounds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--count", type=int, default=2, help="of threads, replicas and ranks")
    add("--rounds", type=int, default=7)
    add("--trestle", type=Path, default=Path(__file__).resolve().parent.parent / "build/trestle")
    with tempfile.TemporaryDirectory() as folder:
        measure(Path(folder), parser.parse_args())


if __name__ == "__main__":
    main()
