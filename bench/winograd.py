#!/usr/bin/env python3
"""Times 3x3 convolutions on clean images and on ones with missing pixels, and prints Markdown.

The executables run in turn on one thread, and each figure is the least over the rounds. Given an
older one too, it shows what the search for missing pixels costs on clean images.
"""

import argparse
import json
import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
import tensorflow as tf

RANDOM = np.random.default_rng(0)
SIDES_AND_CHANNELS = [(128, 16), (112, 32), (56, 64), (28, 128), (14, 256), (7, 512)]


def write_model(path: Path, side: int, channels: int) -> None:
    with tf.Graph().as_default() as graph:
        x = tf.compat.v1.placeholder(tf.float32, [1, side, side, channels], "x")
        weights = RANDOM.normal(size=(3, 3, channels, channels)).astype(np.float32)
        tf.nn.relu(tf.nn.conv2d(x, weights, 1, "SAME"))
    path.write_bytes(graph.as_graph_def().SerializeToString())


def milliseconds(trestle: str, model: Path, image: Path) -> float:
    command = [trestle, "bench", model, "-i", image, "--threads", 1, "--runs", 100, "--json"]
    done = subprocess.run(list(map(str, command)), capture_output=True, check=True)
    return float(json.loads(done.stdout)["min_ms"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("executables", nargs="+")
    parser.add_argument("--rounds", type=int, default=9)
    args = parser.parse_args()
    print("| Image | Missing pixels |", " | ".join(f"{e}, ms" for e in args.executables), "|")
    print("|---" * (2 + len(args.executables)) + "|")
    with tempfile.TemporaryDirectory() as folder:
        model, image = Path(folder, "model.pb"), Path(folder, "image.npz")
        for side, channels in SIDES_AND_CHANNELS:
            write_model(model, side, channels)
            for share in (0, 0.1):
                x = np.maximum(RANDOM.normal(size=(1, side, side, channels)), 0).astype(np.float32)
                x[RANDOM.random(x.shape[:3]) < share] = np.nan
                np.savez(image, x=x)
                times = [
                    [milliseconds(trestle, model, image) for trestle in args.executables]
                    for _ in range(args.rounds)
                ]
                cells = " | ".join(f"{time:.4f}" for time in np.min(times, 0))
                print(f"| {side}x{side}x{channels} | {share:.0%} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
