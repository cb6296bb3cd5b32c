#!/usr/bin/env python3
"""Quantizes models with Trestle and with TensorFlow's converter, and compares errors and times.

A MODEL is a SavedModel folder with an inputs.npz beside it, which the samples are modelled on.
Both converters get the same calibration samples. LiteRT runs both results on other samples, and an
error is the relative L2 distance from the float model, for the worst output. "Plain" is int8 with
--max-error none. Trestle's time is its whole process, and TensorFlow's only the converter. A ratio
is TensorFlow's figure over Trestle's: the plain error, and the time with the default limit.
"""

import argparse
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from compare import BENCH, model_name, print_row
from peers import Arrays

MODES = ["dynamic", "float16", "int8", "int16x8"]


def smooth_noise(random: np.random.Generator, shape: tuple[int, ...], cells: int) -> Any:
    """Images that are interpolated between `cells` random values along each side."""

    def blend(size: int) -> Any:
        centres = np.clip((np.arange(size) + 0.5) * cells / size - 0.5, 0, cells - 1)
        return np.maximum(1 - abs(centres[:, None] - np.arange(cells)), 0)

    batch, height, width, channels = shape
    noise = random.normal(size=(batch, channels, cells, cells))
    return np.moveaxis(blend(height) @ noise @ blend(width).T, 1, -1)


def sample_like(random: np.random.Generator, example: Any) -> Any:
    if example.dtype.kind in "iu":  # Ids, of which 0 is padding.
        ids = random.integers(1, max(example.max(), 1), example.shape, endpoint=True)
        return np.where(example > 0, ids, example).astype(example.dtype)
    if example.ndim != 4:
        return random.normal(example.mean(), example.std(), example.shape).astype(example.dtype)
    # White noise would not do for images, since pooling makes all of it look alike.
    octaves = [smooth_noise(random, example.shape, cells) for cells in (2, 7, 28, example.shape[1])]
    unit = (np.tanh(sum(random.uniform(0.1, 0.7) * octave for octave in octaves)) + 1) / 2
    return (example.min() + unit * np.ptp(example)).astype(example.dtype)


def make_samples(model: Path, seed: int, count: int) -> list[Arrays]:
    random, examples = np.random.default_rng(seed), dict(np.load(model.parent / "inputs.npz"))
    return [{n: sample_like(random, array) for n, array in examples.items()} for _ in range(count)]


def convert_with_tensorflow(model: str, calibration: str, output: str) -> None:
    """Runs as a process of its own, since the converter may crash. Records its seconds."""
    import tensorflow as tf

    arrays = dict(np.load(calibration))
    samples = [dict(zip(arrays, row, strict=True)) for row in zip(*arrays.values(), strict=True)]
    start = time.perf_counter()
    converter = tf.lite.TFLiteConverter.from_saved_model(model)
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    converter.representative_dataset = lambda: samples
    Path(output).write_bytes(converter.convert())
    Path(output).with_suffix(".seconds").write_text(f"{time.perf_counter() - start}\n")


def run_litert(path: Path, samples: list[Arrays], resolver: Any = OpResolverType.AUTO) -> Arrays:
    """All the values of each output, one sample after another."""
    try:
        interpreter = Interpreter(str(path), experimental_op_resolver_type=resolver)
        runner = interpreter.get_signature_runner("serving_default")
        results = [runner(**sample) for sample in samples]
    except RuntimeError:
        if resolver != OpResolverType.AUTO:
            raise
        return run_litert(path, samples, OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES)
    return {name: np.concatenate([r[name].ravel() for r in results]) for name in results[0]}


def worst_error(path: Path, samples: list[Arrays], expected: Arrays) -> float:
    got = run_litert(path, samples)
    norm = np.linalg.norm
    return max(float(norm(got[name] - truth) / norm(truth)) for name, truth in expected.items())


def compare(model: Path, options: argparse.Namespace) -> tuple[list[str], float | None]:
    """A row of the table, and the ratio of the int8 errors if TensorFlow has one."""
    folder = options.cache / f"{model_name(str(model))}-quantized-{options.samples}"
    folder.mkdir(parents=True, exist_ok=True)
    calibration, theirs = folder / "calibration.npz", folder / "tensorflow.tflite"
    samples, others = make_samples(model, 0, options.samples), make_samples(model, 1, options.tests)
    stacks: Arrays = {name: np.stack([s[name] for s in samples]) for name in samples[0]}
    np.savez(calibration, **stacks)

    def convert(name: str, *flags: object) -> Path:
        output: Path = folder / f"{name}.tflite"
        command = [options.trestle, "convert", model, "-o", output, *flags]
        subprocess.run(list(map(str, command)), check=True, stdout=subprocess.DEVNULL)
        return output

    expected = run_litert(convert("float"), others)
    errors, seconds = {}, {}
    for mode in options.modes:
        start = time.perf_counter()
        ours = convert(mode, "--quantize", mode, "--calibration", calibration)
        seconds[mode] = time.perf_counter() - start
        errors[mode] = worst_error(ours, others, expected)
    start = time.perf_counter()
    plain = convert(
        "plain", "--quantize", "int8", "--calibration", calibration, "--max-error", "none"
    )
    seconds["plain"] = time.perf_counter() - start
    errors["plain"] = worst_error(plain, others, expected)
    row = [model_name(str(model)), *(f"{error:.3g}" for error in errors.values())]
    times = [f"{seconds[name]:.2f}" for name in ("int8", "plain")]

    log = folder / "tensorflow.log"
    if not (options.reuse and log.exists()):
        theirs.unlink(missing_ok=True)
        command = [sys.executable, __file__, "--tensorflow", model, calibration, theirs]
        with log.open("w") as file:
            subprocess.run(list(map(str, command)), stdout=file, stderr=file)
    if not theirs.exists():
        return [*row, "fails", *times, "fails"], None
    error, taken = worst_error(theirs, others, expected), theirs.with_suffix(".seconds").read_text()
    ratio = error / errors["plain"]
    row += [f"{error:.3g} ({ratio:.2f}×)", *times]
    return [*row, f"{float(taken):.1f} ({float(taken) / seconds['int8']:.1f}×)"], ratio


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("models", metavar="MODEL", nargs="+", type=Path)
    add("--samples", type=int, default=100, help="to calibrate on")
    add("--tests", type=int, default=20, help="other samples, to measure errors on")
    add("--all-modes", dest="modes", action="store_const", const=MODES, default=["int8"])
    add("--reuse", action="store_true", help="keep TensorFlow's file and time from the last run")
    add("--trestle", type=Path, default=BENCH.parent / "build/trestle")
    add("--cache", type=Path, default=BENCH.parent / "build/bench", help="for converted models")
    options = parser.parse_args()
    titles = ["Error", *options.modes, "plain int8", "TensorFlow's int8"]
    titles += ["int8, s", "plain, s", "TensorFlow, s"]
    print_row(titles)
    print_row(["---"] * len(titles))
    ratios = []
    for model in options.models:
        row, ratio = compare(model.absolute(), options)
        print_row(row)
        ratios += [ratio] if ratio else []
    if len(ratios) > 1:
        mean = f"{statistics.geometric_mean(ratios):.2f}×"
        print_row(["geometric mean", *[""] * len(options.modes), "", mean, "", "", ""])


if __name__ == "__main__":
    if sys.argv[1:2] == ["--tensorflow"]:
        convert_with_tensorflow(*sys.argv[2:])
    else:
        main()
