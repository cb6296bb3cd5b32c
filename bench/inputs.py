#!/usr/bin/env python3
"""Times the ops that read a request in Trestle and in TensorFlow, and prints a Markdown table.

It needs the installed module and the tests' requirements. The two run in turn on one thread, and
each figure is the least processor time of many calls. Trestle's includes reading Python's objects.
TensorFlow is given tensors, and the time of a function that does nothing is taken off.
"""

import argparse
import os
import statistics
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
import tensorflow as tf
import trestle
from tensorflow_text.python.ops.bert_tokenizer import BasicTokenizer

RANDOM = np.random.default_rng(0)
Op = Callable[[Any], Any]
Case = tuple[str, Op, Any]


def example_cases() -> Iterator[Case]:
    def values(kind: str, count: int) -> dict[str, Any]:
        if kind == "float":
            return {"value": RANDOM.normal(size=count)}
        ids = RANDOM.integers(100000, size=count)
        return {"value": ids if kind == "int64" else [b"word%d" % i for i in ids]}

    dtypes = {"float": tf.float32, "int64": tf.int64, "bytes": tf.string}
    kinds: dict[str, tuple[list[str], Callable[[], int], Op]] = {
        "39 scalars": ([*dtypes] * 13, lambda: 1, lambda t: tf.io.FixedLenFeature([], t)),
        "9 sparse lists": ([*dtypes] * 3, lambda: int(RANDOM.integers(20)), tf.io.VarLenFeature),
        "3 lists of 128 ids": (["int64"] * 3, lambda: 128, lambda t: tf.io.FixedLenFeature(128, t)),
    }
    for name, (columns, length, spec) in kinds.items():
        wanted = {f"feature_{i}": spec(dtypes[kind]) for i, kind in enumerate(columns)}
        records = []
        for _ in range(2048):
            lists = [{f"{kind}_list": values(kind, length())} for kind in columns]
            features = {"feature": dict(zip(wanted, lists, strict=True))}
            records.append(tf.train.Example(features=features).SerializeToString())

        def parse(x: Any, wanted: Any = wanted) -> Any:
            return tf.io.parse_example(x, wanted)

        for count in (32, 2048):
            yield f"{count:,} Examples of {name}", parse, records[:count]


def photo(height: int, width: int) -> Any:
    """Noise at several scales, which compresses about as a photograph does."""
    layers = [
        tf.image.resize(RANDOM.normal(size=[side, side, 3]), [height, width]) * side**-0.4
        for side in (4, 16, 64, 256, 1024)
    ]
    return tf.saturate_cast(128 + 70 * tf.add_n(layers), tf.uint8)


def image_cases() -> Iterator[Case]:
    for height, width in ((224, 224), (1536, 2048)):
        image = photo(height, width)
        size = f"{height:,} × {width:,}"
        yield f"JPEG of {size}", tf.io.decode_jpeg, tf.io.encode_jpeg(image, quality=85).numpy()
        progressive = tf.io.encode_jpeg(image, quality=85, progressive=True)
        yield f"Progressive JPEG of {size}", tf.io.decode_jpeg, progressive.numpy()
        yield f"PNG of {size}", tf.io.decode_png, tf.io.encode_png(image).numpy()


def other_cases() -> Iterator[Case]:
    def mfcc(x: Any) -> Any:
        audio, rate = tf.audio.decode_wav(x, 1)
        spectrogram = tf.raw_ops.AudioSpectrogram(
            input=audio, window_size=480, stride=160, magnitude_squared=True
        )
        return tf.raw_ops.Mfcc(spectrogram=spectrogram, sample_rate=rate)

    def basic_tokens(x: Any) -> Any:
        return BasicTokenizer(lower_case=True).tokenize(x)

    def characters(x: Any) -> Any:
        return tf.strings.unicode_decode(x, "UTF-8")

    sound = tf.audio.encode_wav(RANDOM.normal(0, 0.2, [16000, 1]).astype(np.float32), 16000)
    yield "A second of WAV to MFCC", mfcc, sound.numpy()
    lines = [b"%.4f,%d,word," % (x, 1000 * x) * 4 + b"1" for x in RANDOM.random(2048)]
    yield "2,048 lines of CSV", lambda x: tf.io.decode_csv(x, [0.0, 0, ""] * 4 + [0]), lines
    yield "1 MB of base64", tf.io.decode_base64, tf.io.encode_base64(RANDOM.bytes(10**6)).numpy()
    words = "The quick, brown fox jumps over a lazy dog. Naïve café 東京 Привет".split()
    for script, choice in (("ASCII", words[:9]), ("mixed", words)):
        texts = [" ".join(RANDOM.choice(choice, 60)).encode() for _ in range(64)]
        yield f"64 {script} texts to code points", characters, texts
        yield f"64 {script} texts to BERT's words", basic_tokens, texts


def least_seconds(calls: list[Callable[[], Any]], rounds: int) -> list[float]:
    least = [float("inf")] * len(calls)
    for _ in range(rounds):
        for index, call in enumerate(calls):
            deadline = time.perf_counter() + 0.02
            while (start := time.perf_counter()) < deadline:
                call()
                least[index] = min(least[index], time.perf_counter() - start)
    return least


def compare(op: Op, value: Any, rounds: int) -> tuple[float, float]:
    x = tf.constant(value)
    spec = tf.TensorSpec([None] * x.shape.rank, tf.string, "x")
    flat = tf.function(lambda x: tf.nest.flatten(op(x), expand_composites=True), autograph=False)
    function = flat.get_concrete_function(spec)
    idle = tf.function(lambda x: tf.size(x), autograph=False).get_concrete_function(spec)
    graph = function.graph.as_graph_def().SerializeToString()
    model = trestle.load(graph, fetch=[y.op.name for y in function.outputs], threads=1)
    calls = [lambda: model(x=value), lambda: function(x), lambda: idle(x)]
    ours, theirs, overhead = least_seconds(calls, rounds)
    return ours, theirs - overhead


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=10)
    parser.add_argument("--only", default="", help="times the cases whose names have this text")
    arguments = parser.parse_args()
    tf.config.threading.set_intra_op_parallelism_threads(1)
    print("| Case | Trestle, µs | TensorFlow, µs | Speed-up |\n|---|---|---|---|")
    ratios = []
    for name, op, value in [*example_cases(), *image_cases(), *other_cases()]:
        if arguments.only in name:
            ours, theirs = compare(op, value, arguments.rounds)
            ratios.append(theirs / ours)
            print(f"| {name} | {1e6 * ours:,.0f} | {1e6 * theirs:,.0f} | {ratios[-1]:.1f}× |")
    mean, median = statistics.geometric_mean(ratios), statistics.median(ratios)
    print(f"\nGeometric mean {mean:.1f}×, median {median:.1f}×, worst {min(ratios):.1f}×.")


if __name__ == "__main__":
    main()
