#!/usr/bin/env python3
"""Times parsing, verifying and printing MLIR text, in turn with mlir-opt, and prints the ratios.

A ratio is mlir-opt's figure over Trestle's, so above 1 Trestle is ahead. `growth` is Trestle's
time over its time on a tenth of the input.
"""

import argparse
import os
import random
import statistics
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from compare import run_once

TENSOR = "tensor<8x16xf32>"


def function(name: str, count: int, operand: Callable[[int], int]) -> Iterator[str]:
    yield f"func.func @{name}(%0: {TENSOR}) -> {TENSOR} {{"
    for i in range(1, count):
        if i % 2:
            yield f"  %{i} = arith.addf %{operand(i)}, %0 : {TENSOR}"
        else:
            attributes = f'{{axis = {i % 4} : i64, device = "", scale = 0.5 : f32}}'
            yield f'  %{i} = "tf.Op"(%{operand(i)}) {attributes} : ({TENSOR}) -> {TENSOR}'
    yield f"  return %{count - 1} : {TENSOR}\n}}"


def chain(ops: int) -> Iterator[str]:
    return function("main", ops, lambda i: i - 1)


def wide(ops: int) -> Iterator[str]:
    return function("main", ops, lambda i: 0)


def functions(ops: int) -> Iterator[str]:
    for index in range(ops // 10):
        yield from function(f"f{index}", 9, lambda i: i - 1)


def weights(ops: int) -> Iterator[str]:
    """500 bytes for each op, so 100 MB by default."""
    for index in range(10):
        data = random.Random(index).randbytes(ops // 4 * 200).hex()
        yield f'%{index} = arith.constant dense<"0x{data}"> : tensor<{len(data) // 8}xf32>'


def measure(tool: list[str], path: Path) -> tuple[float, float]:
    """Millitime, and peak MiB."""
    figures = run_once([*tool, "-allow-unregistered-dialect", str(path), "-o", os.devnull])
    if figures is None:
        raise SystemExit(f"{tool[0]} failed on {path}")
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trestle", default="build/trestle")
    parser.add_argument("--mlir-opt", default="mlir-opt-19")
    parser.add_argument("--ops", type=int, default=200_000)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    ours, theirs = [options.trestle, "opt"], [options.mlir_opt]

    print("| input | ms | speed ratio | MB | memory ratio | growth |\n|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        large, small = Path(folder, "large.mlir"), Path(folder, "small.mlir")
        for lines in (chain, wide, functions, weights):
            for path, ops in ((large, options.ops), (small, options.ops // 10)):
                with path.open("w") as file:
                    file.writelines(line + "\n" for line in lines(ops))
            runs = [(ours, large), (theirs, large), (ours, small)]
            rounds = [[measure(*run) for run in runs] for _ in range(options.rounds)]
            (time, size), (peer_time, peer_size), (tenth, _) = (
                map(statistics.median, zip(*figures, strict=True))
                for figures in zip(*rounds, strict=True)
            )
            print(
                f"| {lines.__name__} | {time:.0f} | {peer_time / time:.1f} "
                f"| {size:.0f} | {peer_size / size:.1f} | {time / tenth:.1f} |"
            )


if __name__ == "__main__":
    main()
