#!/usr/bin/env python3
"""Converts SavedModels to .tflite with Trestle and with TensorFlow in turn, and prints the ratios.

Trestle's times are those of its whole process, and TensorFlow's that of its `convert()` call alone.
The two files are then run in LiteRT in turn, on the inputs.npz beside the model. A ratio is
TensorFlow's figure over Trestle's, so above 1 Trestle is ahead.
"""

import argparse
import statistics
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter
from compare import BENCH, Figures, model_name, print_table, run_once
from peers import median_milliseconds

CONVERT_IN_TENSORFLOW = """
import pathlib, sys, time, tensorflow as tf
converter = tf.lite.TFLiteConverter.from_saved_model(sys.argv[1], ["serving_default"])
start = time.perf_counter()
content = converter.convert()
pathlib.Path(sys.argv[2] + ".ms").write_text(str((time.perf_counter() - start) * 1000))
pathlib.Path(sys.argv[2]).write_bytes(content)
"""


def time_in_litert(files: dict[str, Path], inputs: Path, rounds: int) -> Figures:
    arrays = dict(np.load(inputs))
    calls = {
        name: partial(Interpreter(str(path), num_threads=1).get_signature_runner(), **arrays)
        for name, path in files.items()
    }
    times: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(rounds):
        for name, call in calls.items():
            times[name].append(median_milliseconds(call, 0.05))
    return {name: min(values) for name, values in times.items()}


def measure(model: Path, folder: Path, options: argparse.Namespace) -> dict[str, Figures]:
    """A row for each table, or none if TensorFlow cannot convert the model."""
    files = {name: folder / f"{name}.tflite" for name in ("trestle", "tensorflow")}
    theirs = run_once(
        [sys.executable, "-c", CONVERT_IN_TENSORFLOW, str(model), str(files["tensorflow"])]
    )
    if not theirs:
        return {}
    their_time = float(Path(f"{files['tensorflow']}.ms").read_text())
    command = [
        str(options.trestle),
        "convert",
        str(model),
        "-s",
        "serving_default",
        "-o",
        str(files["trestle"]),
    ]
    rows = {}
    for title, flags in [("Unverified", ["--no-verify"]), ("Verified", [])]:
        runs = [run_once(command + flags) or sys.exit(f"cannot convert {model}") for _ in range(5)]
        rows[f"{title}, ms"] = {
            "trestle": statistics.median(ms for ms, _ in runs),
            "tensorflow": their_time,
        }
        rows[f"{title}, peak MiB"] = {
            "trestle": max(mib for _, mib in runs),
            "tensorflow": theirs[1],
        }
    rows["File, kB"] = {name: path.stat().st_size / 1000 for name, path in files.items()}
    try:
        rows["A call in LiteRT, ms"] = time_in_litert(
            files, model.parent / "inputs.npz", options.rounds
        )
    except RuntimeError as fault:
        print(f"{model}: LiteRT fails: {fault}", file=sys.stderr)
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", metavar="SAVED_MODEL", type=Path, nargs="+")
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--trestle", type=Path, default=BENCH.parent / "build/trestle")
    options = parser.parse_args()
    tables: dict[str, dict[str, Figures]] = {}
    for model in options.models:
        with tempfile.TemporaryDirectory() as folder:
            for title, row in measure(model, Path(folder), options).items():
                tables.setdefault(title, {})[model_name(str(model))] = row
    for title, rows in tables.items():
        print_table(title, ["tensorflow"], rows)


if __name__ == "__main__":
    main()
