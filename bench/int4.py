#!/usr/bin/env python3
"""Compares `--quantize int4` with ai-edge-quantizer's blockwise recipe, on a language model.

MODEL is a SavedModel with a signature `score`, which takes int32 `tokens` and the `position` of the
first of them, and gives `logits` for each. LiteRT runs every file under XNNPACK, on passages that
were not samples. The figures are the KL divergence from the float file, over all tokens, and how
often the likeliest token is the same. The time is that of the processor, for the whole process.

ai-edge-quantizer starts from Trestle's float file. It leaves a GATHER's table in float, so it is
also given the file with an EMBEDDING_LOOKUP in place of each GATHER.
"""

import argparse
import pydoc_data.topics
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter
from compare import BENCH, print_row
from scipy.special import log_softmax
from tokenizers import Tokenizer


def quantize_with_peer(source: str, output: str, tables: str) -> None:
    """Runs as a process of its own, to be measured."""
    from ai_edge_litert import schema_py_generated as schema
    from ai_edge_litert.tools import flatbuffer_utils
    from ai_edge_quantizer import quantizer, recipe

    model, builtins = flatbuffer_utils.read_model(source), schema.BuiltinOperator
    for index, tensor in enumerate(t for subgraph in model.subgraphs for t in subgraph.tensors):
        tensor.name = f"t{index}"  # It wants them unique.
    for op in (op for subgraph in model.subgraphs for op in subgraph.operators):
        code = model.operatorCodes[op.opcodeIndex]
        if tables == "lookup" and code.builtinCode in (builtins.GATHER, builtins.EMBEDDING_LOOKUP):
            code.builtinCode = code.deprecatedBuiltinCode = builtins.EMBEDDING_LOOKUP
            op.inputs, op.builtinOptions, op.builtinOptionsType = op.inputs[::-1], None, 0
    content = flatbuffer_utils.convert_object_to_bytearray(model)
    result = quantizer.Quantizer(content, recipe.dynamic_wi4b32_afp32()).quantize()
    Path(output).write_bytes(result.quantized_model)


def passages(tokenizer: Tokenizer, text: str, count: int, length: int) -> Any:
    """Spread evenly over the text."""
    tokens = np.array(tokenizer.encode(" ".join(text.split())).ids, np.int32)
    starts = np.linspace(0, len(tokens) - length, count).astype(int)
    return np.stack([tokens[start : start + length] for start in starts])


def predict(path: Path, tests: Any) -> Any:
    """The log-probabilities after each token."""
    score = Interpreter(str(path)).get_signature_runner("score")
    logits = [score(tokens=tokens, position=np.array(0, np.int32))["logits"] for tokens in tests]
    return log_softmax(np.concatenate(logits), -1)


def measure(command: list[object], log: Path) -> list[str]:
    """Its seconds, and its peak memory in MB."""
    timed = ["/usr/bin/time", "-f", "%U %S %M", "-o", log, *command]
    subprocess.run(list(map(str, timed)), check=True, capture_output=True)
    user, system, kibibytes = map(float, log.read_text().split())
    return [f"{user + system:.1f}", f"{kibibytes * 1024 / 1e6:.0f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("model", metavar="MODEL", type=Path)
    add("tokenizer", metavar="TOKENIZER.json")
    add("--text", type=Path, help="to test on (default: the half of Python's help not sampled)")
    add("--length", type=int, default=128, help="the number of tokens that `score` takes")
    add("--samples", type=int, default=32, help="passages to calibrate on")
    add("--tests", type=int, default=16, help="other passages, to measure on")
    add("--trestle", type=Path, default=BENCH.parent / "build/trestle")
    add("--cache", type=Path, default=BENCH.parent / "build/bench", help="for converted models")
    options = parser.parse_args()
    folder = options.cache / "int4"
    folder.mkdir(parents=True, exist_ok=True)

    tokenizer, topics = Tokenizer.from_file(options.tokenizer), pydoc_data.topics.topics
    # Some paragraphs are in several topics.
    prose = " ".join(dict.fromkeys(" ".join(topics.values()).split("\n\n")))
    unseen = options.text.read_text() if options.text else prose[len(prose) // 2 :]
    tests = passages(tokenizer, unseen, options.tests, options.length)
    samples = passages(tokenizer, prose[: len(prose) // 2], options.samples, options.length)
    np.savez(folder / "samples.npz", tokens=samples, position=np.zeros(len(samples), np.int32))

    original, result = folder / "float.tflite", folder / "quantized.tflite"
    convert = [options.trestle, "convert", options.model, "-o"]
    measure([*convert, original, "--no-verify"], folder / "time.txt")
    expected = predict(original, tests)
    ours, peer = [*convert, result, "--quantize"], [sys.executable, __file__, "--peer", original]
    commands: dict[str, list[object]] = {
        "ai-edge-quantizer": [*peer, result, "lookup"],
        "ai-edge-quantizer, float table": [*peer, result, "gather"],
        "int4 --no-verify": [*ours, "int4", "--no-verify"],
        "int4": [*ours, "int4"],
        "int4 --calibration": [*ours, "int4", "--calibration", folder / "samples.npz"],
        "dynamic --no-verify": [*ours, "dynamic", "--no-verify"],
    }
    titles = ["File", "MB", "KL, mean", "median", "worst", "Same token", "Seconds", "Peak MB"]
    print_row(titles)
    print_row(["---"] * len(titles))
    for name, command in commands.items():
        cost = measure(command, folder / "time.txt")
        got = predict(result, tests)
        divergences = (np.exp(expected) * (expected - got)).sum(-1)
        figures = [f"{pick(divergences):.3f}" for pick in (np.mean, np.median, np.max)]
        agreement = np.mean(got.argmax(-1) == expected.argmax(-1))
        print_row([name, f"{result.stat().st_size / 1e6:.1f}", *figures, f"{agreement:.1%}", *cost])


if __name__ == "__main__":
    if sys.argv[1:2] == ["--peer"]:
        quantize_with_peer(*sys.argv[2:])
    else:
        main()
