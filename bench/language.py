#!/usr/bin/env python3
"""Times a language model in Trestle, LiteRT and llama.cpp, and prints a Markdown table.

    language.py MODEL.tflite [--llama-bench PATH --gguf MODEL.gguf] [--threads N]

The model has the signatures of docs/language-models.md. Each engine decodes and prefills at the
same position. The engines run in turn, and a rate is the median over the rounds. The ratios are
those of each round, against the better peer.
"""

import argparse
import json
import statistics
import subprocess
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import trestle
from ai_edge_litert.interpreter import Interpreter
from peers import median_milliseconds

POSITION = 256
SIGNATURES = {"decode": "serving_default", "prefill": "prefill"}
# The tokens a second of calls with that many tokens.
Engine = Callable[[str, int], float]


def rate(signatures: dict[str, Callable[..., Any]], task: str, count: int) -> float:
    tokens, position = np.arange(count, dtype=np.int32), np.array(POSITION, np.int32)
    call = partial(signatures[SIGNATURES[task]], tokens=tokens, position=position)
    return 1000 * count / median_milliseconds(call, 0.4)


def llama_rate(command: list[str], task: str, count: int) -> float:
    sizes = ["-p", "0", "-n", "32"] if task == "decode" else ["-p", str(count), "-n", "0"]
    flags = [*sizes, "-d", str(POSITION), "-r", "3", "-o", "json"]
    done = subprocess.run([*command, *flags], capture_output=True, check=True)
    return float(statistics.median(json.loads(done.stdout)[0]["samples_ts"]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("--llama-bench", help="built for this processor")
    parser.add_argument("--gguf", help="the same weights, in a like format")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()

    ours = trestle.load(options.model, threads=options.threads).signatures
    interpreter = Interpreter(str(options.model), num_threads=options.threads)
    theirs = {name: interpreter.get_signature_runner(name) for name in SIGNATURES.values()}
    engines: dict[str, Engine] = {
        "Trestle": partial(rate, dict(ours)),
        "LiteRT": partial(rate, theirs),
    }
    if options.llama_bench:
        command = [options.llama_bench, "-m", options.gguf, "-t", str(options.threads)]
        engines["llama.cpp"] = partial(llama_rate, command)

    print(f"| Tokens a second | {' | '.join(engines)} | Mean ratio | Median | Worst |")
    print("|---" * (len(engines) + 4) + "|")
    for task, signature in SIGNATURES.items():
        count = (ours[signature].inputs["tokens"].shape or (1,))[0] or 1
        rounds = [[run(task, count) for run in engines.values()] for _ in range(options.rounds)]
        rates = [f"{statistics.median(column):.0f}" for column in zip(*rounds, strict=True)]
        ratios = [own / max(others) for own, *others in rounds]
        summary = (statistics.geometric_mean(ratios), statistics.median(ratios), min(ratios))
        print(f"| {task} | {' | '.join([*rates, *(f'{ratio:.2f}' for ratio in summary)])} |")


if __name__ == "__main__":
    main()
