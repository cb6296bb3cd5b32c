#!/usr/bin/env python3
"""Times ops on strings in Trestle and in TensorFlow, on one thread, and prints a Markdown table.

The two run in turn, and each figure is the median over the rounds of a ratio of processor times.
TensorFlow's time is that of a concrete function on tensors, less that of one that does nothing.
"""

import argparse
import os
import resource
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
import tensorflow as tf

RANDOM = np.random.default_rng(0)
ALPHABETS = {
    "ASCII": ["etaoinshrdlucmfwyETA"],
    "mixed": ["etaoinsrdlmEAéüß", "оеаинтсрвлОС", "αεοιντρκμΑΣ", "東京語日本のには"],
}


def words(alphabets: list[str], count: int) -> list[str]:
    scripts = RANDOM.choice(alphabets, count)
    return ["".join(RANDOM.choice(list(letters), RANDOM.integers(2, 9))) for letters in scripts]


def text(vocabulary: list[str], count: int) -> bytes:
    marks = [", ", ". ", "  ", " 42 ", " <br /> ", ".\n"]
    gaps = RANDOM.choice([" "] * 60 + marks * 3 + ["@site.com "], count)
    return "".join(map(str.__add__, RANDOM.choice(vocabulary, count), gaps)).encode()


def replace(pattern: str, rewrite: str = " ") -> Callable[[Any], Any]:
    return lambda x: tf.strings.regex_replace(x, pattern, rewrite)


def ops(vocabulary: list[str]) -> dict[str, Callable[[Any], Any]]:
    return {
        "lower": lambda x: tf.strings.lower(x, "utf-8"),
        "upper": lambda x: tf.strings.upper(x, "utf-8"),
        "lower, ASCII only": tf.strings.lower,
        "punctuation": replace(r"""[!"#$%&()\*\+,-\./:;<=>?@\[\\\]^_`{|}~\']"""),
        "non-letters": replace(r"[^\p{L}\p{N}\s]"),
        "spaces": replace(r"\s+"),
        "tags": replace(r"<[^>]*>"),
        "addresses": replace(r"(\w+)@(\w+)\.com", r"\2"),
        "suffixes": replace(r"(?i)\b(\w+)(?:ed|es)\b", r"\1"),
        "200 stop words": replace(rf"\b(?:{'|'.join(vocabulary[:200])})\b"),
        "full match": lambda x: tf.strings.regex_full_match(x, r"(?s).*\d+ <.*"),
        "split": lambda x: tf.raw_ops.StringSplitV2(input=x, sep="")[1],
    }


def tensorflow_seconds(function: Any, x: Any) -> float:
    function(x)
    start, runs = time.process_time(), 0
    while time.process_time() - start < 0.05:
        function(x)
        runs += 1
    return (time.process_time() - start) / runs


def trestle_seconds(command: list[str], folder: str, runs: int) -> float:
    """Of one call, without the time to start and to load."""

    def used(count: int) -> float:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        subprocess.check_output([*command, "--runs", str(count)], cwd=folder)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

    return (used(runs + 1) - used(1)) / runs


def speedup(op: Callable[[Any], Any], texts: list[bytes], trestle: Path, rounds: int) -> float:
    spec, x = tf.TensorSpec([None], tf.string, "x"), tf.constant(texts)
    function = tf.function(lambda x: op(x)).get_concrete_function(spec)
    idle = tf.function(lambda x: tf.size(x)).get_concrete_function(spec)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "m.pb").write_bytes(function.graph.as_graph_def().SerializeToString())
        np.savez(Path(folder, "x.npz"), x=np.array(texts))
        command = [str(trestle.resolve()), "bench", "m.pb", "-i", "x.npz", "--threads", "1"]
        ratios = []
        for _ in range(rounds):
            theirs = tensorflow_seconds(function, x) - tensorflow_seconds(idle, x)
            runs = 20_000_000 // sum(map(len, texts))
            ratios.append(theirs / trestle_seconds(command, folder, runs))
    return float(statistics.median(ratios))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trestle", type=Path, default=Path("build/trestle"))
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    tf.config.threading.set_intra_op_parallelism_threads(1)
    rows: dict[str, list[float]] = {}
    header = []
    for script, alphabets in ALPHABETS.items():
        vocabulary = words(alphabets, 2000)
        for count, length in ((64, 12), (5000, 30), (1, 150000)):
            header.append(f"{count:,} × {length:,} words, {script}")
            texts = [text(vocabulary, length) for _ in range(count)]
            for name, op in ops(vocabulary).items():
                ratio = speedup(op, texts, arguments.trestle, arguments.rounds)
                rows.setdefault(name, []).append(ratio)
    print("| Speed-up |", " | ".join(header), "|\n" + "|---" * (len(header) + 1) + "|")
    for name, ratios in rows.items():
        print(f"| {name} |", " | ".join(f"{ratio:.1f}×" for ratio in ratios), "|")
    every = [ratio for ratios in rows.values() for ratio in ratios]
    print(f"\nMedian {statistics.median(every):.1f}×, worst {min(every):.1f}×.")


if __name__ == "__main__":
    main()
