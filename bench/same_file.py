#!/usr/bin/env python3
"""Times `trestle.lite.Interpreter` and LiteRT's on the same .tflite files.

    same_file.py MODEL.tflite INPUTS.npz [MODEL.tflite INPUTS.npz ...]

A call sets the inputs, invokes, and gets the outputs. The two take turns, and a time is the median
over the rounds.
"""

import argparse
import statistics
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter
from peers import median_milliseconds
from trestle import lite


def call_of(interpreter: Any, arrays: dict[str, Any]) -> Callable[[], object]:
    details = interpreter.get_signature_runner("serving_default").get_input_details()
    inputs = [(details[name]["index"], array) for name, array in arrays.items()]
    for index, array in inputs:
        interpreter.resize_tensor_input(index, array.shape)
    interpreter.allocate_tensors()
    outputs = [output["index"] for output in interpreter.get_output_details()]

    def call() -> object:
        for index, array in inputs:
            interpreter.set_tensor(index, array)
        interpreter.invoke()
        return [interpreter.get_tensor(index) for index in outputs]

    return call


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()

    print("| A call, ms | Trestle | LiteRT | Mean ratio | Median | Worst |")
    print("|---" * 6 + "|")
    for model, arrays in zip(options.files[::2], options.files[1::2], strict=True):
        calls = [
            call_of(kind(str(model), num_threads=options.threads), dict(np.load(arrays)))
            for kind in (lite.Interpreter, Interpreter)
        ]
        rounds = [[median_milliseconds(c, 0.2) for c in calls] for _ in range(options.rounds)]
        ratios = [other / own for own, other in rounds]
        figures = [statistics.median(column) for column in zip(*rounds, strict=True)]
        figures += [statistics.geometric_mean(ratios), statistics.median(ratios), min(ratios)]
        print(f"| {model.stem} | {' | '.join(f'{figure:.3g}' for figure in figures)} |")


if __name__ == "__main__":
    main()
