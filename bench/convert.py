#!/usr/bin/env python3
"""Converts SavedModels to .tflite with Trestle and with TensorFlow in turn, and prints the ratios.

Trestle's times are those of its whole process, and TensorFlow's that of its `convert()` call alone.
A time is the median of the runs, and peak memory their maximum. The two files are then run in
LiteRT in turn, on the inputs.npz beside the model. A ratio is TensorFlow's figure over Trestle's,
so above 1 Trestle is ahead.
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
# The command maps the model's files, and the library copies them.
VARIANTS = {
    "Unverified": ["--no-verify"],
    "Unverified, files copied": ["--no-verify", "--files", "copy"],
    "Verified": [],
}
RUNS_PER_TURN = 5
# The milliseconds and the peak MiB of each.
Runs = list[tuple[float, float]]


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
    script = [sys.executable, "-c", CONVERT_IN_TENSORFLOW, str(model), str(files["tensorflow"])]
    command = [str(options.trestle), "convert", str(model), "-s", "serving_default"]
    command += ["-o", str(files["trestle"])]
    theirs: Runs = []
    ours: dict[str, Runs] = {title: [] for title in VARIANTS}
    for _ in range(options.turns):
        if not (run := run_once(script)):
            return {}
        theirs.append((float(Path(f"{files['tensorflow']}.ms").read_text()), run[1]))
        for title, flags in [*VARIANTS.items()] * RUNS_PER_TURN:
            files["trestle"].unlink(missing_ok=True)
            ours[title].append(run_once(command + flags) or sys.exit(f"cannot convert {model}"))
    rows: dict[str, Figures] = {}
    for title, runs in ours.items():
        both = {"trestle": runs, "tensorflow": theirs}.items()
        rows[f"{title}, ms"] = {name: statistics.median(ms for ms, _ in r) for name, r in both}
        rows[f"{title}, peak MiB"] = {name: max(mib for _, mib in r) for name, r in both}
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
    parser.add_argument("--turns", type=int, default=3, help="of converting")
    parser.add_argument("--rounds", type=int, default=15, help="of calling in LiteRT")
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
