#!/usr/bin/env python3
"""Times LiteRT's custom ops in Trestle and in LiteRT, on one thread, and prints a Markdown table.

The two are called in turn from Python, and each time is the least over the rounds.
"""

import argparse
import importlib
import statistics
import sys
import tempfile
import timeit
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import trestle
from ai_edge_litert.interpreter import Interpreter
from flatbuffers import flexbuffers

sys.path.append(str(Path(__file__).parent.parent / "tests/python"))
models: Any = importlib.import_module("builtin_models")
RANDOM = np.random.default_rng(0)


def normal(*shape: int) -> Any:
    return RANDOM.normal(size=shape).astype(np.float32)


def custom_op(code: str, operands: list[Any], results: list[Any], **options: object) -> Any:
    tensors = [models.result(np.float32, shape) for shape in results]
    return models.one_builtin(code, operands, tensors, bytes(flexbuffers.Dumps(options)))


def detection(anchors: int, classes: int, kept: int, is_regular: bool, threshold: float) -> Any:
    boxes = np.hstack([RANDOM.random((anchors, 2)), RANDOM.uniform(0.05, 0.5, (anchors, 2))])
    scores = 1 / (1 + np.exp(5 - 1.5 * normal(1, anchors, classes + 1)))
    return custom_op(
        "TFLite_Detection_PostProcess",
        [normal(1, anchors, 4), scores, models.constant(boxes.astype(np.float32))],
        [()] * 4,
        max_detections=kept,
        max_classes_per_detection=1,
        num_classes=classes,
        use_regular_nms=is_regular,
        nms_score_threshold=threshold,
        nms_iou_threshold=0.6,
        **{f"{axis}_scale": 10.0 if axis in "yx" else 5.0 for axis in "yxhw"},
    )


def cases() -> Iterator[tuple[str, Any]]:
    for anchors, classes, kept in ((896, 1, 10), (1917, 90, 10), (19206, 90, 25)):
        for form in ("fast", "regular"):
            for threshold in (1e-8, 0.3):
                name = f"detection, {form}, {anchors:,} × {classes} above {threshold}"
                yield name, detection(anchors, classes, kept, form == "regular", threshold)
    for rows, size in ((1, 2048), (128, 128), (128, 4096)):
        x, signs = normal(rows, 4096), [1] * size
        yield (
            f"Hadamard, {rows} × 4,096 by {size:,}",
            custom_op(
                "aeq.hadamard_rotation",
                [x],
                [x.shape],
                hadamard_size=size,
                random_binary_vector=signs,
            ),
        )


def seconds(content: bytes, inputs: dict[str, Any], rounds: int) -> tuple[float, float]:
    """Of a call in Trestle, and in LiteRT."""
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "op.tflite")).write_bytes(content)
        model = trestle.load(path, threads=1)
    litert = Interpreter(model_content=content, num_threads=1)
    litert.allocate_tensors()
    feeds = [(port["index"], inputs[port["name"]]) for port in litert.get_input_details()]
    fetches = [port["index"] for port in litert.get_output_details()]

    def call_litert() -> object:
        for index, array in feeds:
            litert.set_tensor(index, array)
        litert.invoke()
        return [litert.get_tensor(index) for index in fetches]

    calls = (lambda: model(**inputs), call_litert)
    times = [[timeit.timeit(call, number=1) for call in calls] for _ in range(rounds)]
    return min(pair[0] for pair in times), min(pair[1] for pair in times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=30)
    rounds, ratios = parser.parse_args().rounds, []
    print("| Op | Trestle, µs | LiteRT, µs | Speed-up |\n|---|---|---|---|")
    for name, (content, inputs) in cases():
        ours, theirs = seconds(content, inputs, rounds)
        ratios.append(theirs / ours)
        print(f"| {name} | {ours * 1e6:,.0f} | {theirs * 1e6:,.0f} | {ratios[-1]:.1f}× |")
    print(f"\nMedian {statistics.median(ratios):.1f}×, worst {min(ratios):.1f}×.")


if __name__ == "__main__":
    main()
