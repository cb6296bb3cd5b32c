#!/usr/bin/env python3
"""Times passes on generated modules, in Trestle and in the TensorFlow wheel in turn.

Each figure is for the pass alone: Trestle's comes from -mlir-timing, and TensorFlow's is the time
with the pass less the time without. "Growth" is Trestle's time over its time on a tenth of the ops.
"""

import argparse
import re
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

KNOWN, UNKNOWN = "tensor<8x8xf32>", "tensor<*xf32>"
KINDS = ["AddV2", "MatMul", "Mul", "Maximum"]


def binary_op(result: str, index: int, left: str, left_type: str) -> str:
    types = f"({left_type}, {KNOWN}) -> {UNKNOWN}"
    return f'  {result} = "tf.{KINDS[index % len(KINDS)]}"({left}, %x) : {types}'


def function(name: str, lines: list[str], result: str) -> str:
    head = f"func.func {name}(%x: {KNOWN}) -> {UNKNOWN} {{"
    return "\n".join([head, *lines, f"  return {result} : {UNKNOWN}", "}"])


def chain(count: int, name: str = "@main") -> str:
    lines = [binary_op("%v0", 0, "%x", KNOWN)]
    lines += [binary_op(f"%v{i}", i, f"%v{i - 1}", UNKNOWN) for i in range(1, count)]
    return function(name, lines, f"%v{count - 1}")


def add_all(count: int) -> str:
    operands = ", ".join(f"%v{i}" for i in range(count))
    return f'  %sum = "tf.AddN"({operands}) : ({", ".join([UNKNOWN] * count)}) -> {UNKNOWN}'


def wide(count: int) -> str:
    lines = [binary_op(f"%v{i}", i, "%x", KNOWN) for i in range(count)]
    return function("@main", [*lines, add_all(count)], "%sum")


def many_functions(count: int) -> str:
    callees = [chain(19, f"private @f{i}") for i in range(count // 20)]
    calls = [f"  %v{i} = call @f{i}(%x) : ({KNOWN}) -> {UNKNOWN}" for i in range(len(callees))]
    return "\n".join([function("@main", [*calls, add_all(len(calls))], "%sum"), *callees])


def module(body: str) -> str:
    return f"module attributes {{tf.versions = {{producer = 1645 : i32}}}} {{\n{body}\n}}\n"


def trestle_seconds(trestle: Path, text: str, name: str) -> float:
    with tempfile.NamedTemporaryFile("w", suffix=".mlir") as file:
        file.write(text)
        file.flush()
        command = [str(trestle), "opt", file.name, f"-{name}", "-mlir-timing", "-o", "/dev/null"]
        report = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    return sum(float(found) for found in re.findall(rf"([\d.]+) \(.*\) +{name}$", report, re.M))


def tensorflow_seconds(text: str, name: str) -> float:
    import tensorflow as tf

    def seconds(pipeline: str) -> float:
        start = time.perf_counter()
        tf.mlir.experimental.run_pass_pipeline(text, pipeline)
        return time.perf_counter() - start

    return seconds(name) - seconds("")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("passes", metavar="PASS", nargs="*", default=["tf-shape-inference", "canonicalize"])
    add("--ops", type=int, default=200_000)
    add("--rounds", type=int, default=3)
    add("--trestle", type=Path, default=Path(__file__).resolve().parent.parent / "build/trestle")
    options = parser.parse_args()
    print("| pass | graph | trestle, ms | tensorflow, ms | ratio | growth |\n" + "| --- " * 6 + "|")
    for name in options.passes:
        for graph in (chain, wide, many_functions):
            small, large = module(graph(options.ops // 10)), module(graph(options.ops))
            rounds = [
                (
                    trestle_seconds(options.trestle, small, name),
                    trestle_seconds(options.trestle, large, name),
                    tensorflow_seconds(large, name),
                )
                for _ in range(options.rounds)
            ]
            tenth, ours, theirs = (statistics.median(times) for times in zip(*rounds, strict=True))
            figures = f"{ours * 1e3:.0f} | {theirs * 1e3:.0f} | {theirs / ours:.1f}×"
            print(f"| {name} | {graph.__name__} | {figures} | {ours / tenth:.1f}× |", flush=True)


if __name__ == "__main__":
    main()
