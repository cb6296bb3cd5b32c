#!/usr/bin/env python3
"""Times Trestle and LiteRT on the same .tflite files, and prints a Markdown table.

    same_file.py MODEL.tflite INPUTS.npz [MODEL.tflite INPUTS.npz ...]

Both are called from Python, in turn. A time is the median over the rounds.
"""

import argparse
import statistics
from functools import partial
from pathlib import Path

import numpy as np
import trestle
from ai_edge_litert.interpreter import Interpreter
from peers import median_milliseconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()

    print("| A call, ms | Trestle | LiteRT | Mean ratio | Median | Worst |")
    print("|---" * 6 + "|")
    for model, arrays in zip(options.files[::2], options.files[1::2], strict=True):
        inputs = dict(np.load(arrays))
        ours = trestle.load(model, threads=options.threads)
        theirs = Interpreter(str(model), num_threads=options.threads)
        calls = [
            partial(c, **inputs) for c in (ours, theirs.get_signature_runner("serving_default"))
        ]
        rounds = [[median_milliseconds(c, 0.2) for c in calls] for _ in range(options.rounds)]
        ratios = [other / own for own, other in rounds]
        figures = [statistics.median(column) for column in zip(*rounds, strict=True)]
        figures += [statistics.geometric_mean(ratios), statistics.median(ratios), min(ratios)]
        print(f"| {model.stem} | {' | '.join(f'{figure:.2f}' for figure in figures)} |")


if __name__ == "__main__":
    main()
