#!/usr/bin/env python3
"""Times updates of state at two sizes, on one thread, and prints a Markdown table.

A sparse update should cost the same in a table ten times as large, and a GRU ten times as much for
ten times the steps. Trestle and its peer run in turn, and each figure is a median over the rounds.
"""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter

RANDOM = np.random.default_rng(0)
WIDTH = 64
# Saves a model of some size in a folder. Returns its path, its input, and the peer's function.
Case = Callable[[Path, int, str], tuple[Path, Any, Callable[..., Any]]]


def save(path: Path, state: Any, compute: Callable[[Any], Any], x: Any) -> Any:
    root = tf.Module()
    root.state = state
    function = tf.function(compute).get_concrete_function(tf.TensorSpec(x.shape, x.dtype, "x"))
    tf.saved_model.save(root, str(path), function)
    return function


def scatter(folder: Path, rows: int, _: str) -> tuple[Path, Any, Callable[..., Any]]:
    table, indices = tf.Variable(tf.ones([rows, WIDTH])), RANDOM.integers(rows, size=256)

    def compute(x: Any) -> Any:
        table.scatter_add(tf.IndexedSlices(tf.gather(table, x) * 1e-6, x))
        return tf.gather(table, x[0])

    return folder / "m", indices, save(folder / "m", table, compute, indices)


def gru(folder: Path, steps: int, trestle: str) -> tuple[Path, Any, Callable[..., Any]]:
    layer = tf.keras.layers.GRU(WIDTH, return_sequences=True)
    sequence = RANDOM.random([1, steps, WIDTH], np.float32)
    layer.build(sequence.shape)
    save(folder / "m", [weights.value for weights in layer.variables], lambda x: layer(x), sequence)
    path = folder / "m.tflite"
    subprocess.check_output([trestle, "convert", folder / "m", "-o", path, "--no-verify"])
    return path, sequence, Interpreter(str(path), num_threads=1).get_signature_runner()


def peer_milliseconds(function: Callable[..., Any], x: Any) -> float:
    times = []
    for _ in range(20):
        start = time.perf_counter()
        function(x=x)
        times.append(1000 * (time.perf_counter() - start))
    return statistics.median(times)


def measure(case: Case, size: int, trestle: str, rounds: int) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as folder:
        path, x, peer = case(Path(folder), size, trestle)
        np.savez(f"{folder}/x.npz", x=x)
        flags = ["-i", f"{folder}/x.npz", "--threads", "1", "--runs", "20", "--json"]
        ours, theirs = [], []
        for _ in range(rounds):
            report = subprocess.check_output([trestle, "bench", str(path), *flags])
            ours.append(json.loads(report)["median_ms"])
            theirs.append(peer_milliseconds(peer, x))
    return statistics.median(ours), statistics.median(theirs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trestle", default="build/trestle")
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    tf.config.threading.set_intra_op_parallelism_threads(1)
    print("| Case | Runtime | Small, ms | Ten times, ms | Ratio |\n|---|---|---|---|---|")
    cases: list[tuple[str, Case, int, str]] = [
        ("256 rows added to a table of 100 MB", scatter, 400_000, "TensorFlow"),
        ("A `.tflite` GRU of 200 steps", gru, 200, "LiteRT"),
    ]
    for name, case, size, peer in cases:
        times = [measure(case, n, arguments.trestle, arguments.rounds) for n in (size, 10 * size)]
        for runtime, small, large in zip(("Trestle", peer), *times, strict=True):
            print(f"| {name} | {runtime} | {small:.3f} | {large:.3f} | {large / small:.1f}× |")


if __name__ == "__main__":
    main()
