#!/usr/bin/env python3
"""Times two programs from PyPI with their own library and with Trestle's.

    drop_ins.py BUILD/dropin GRAPH.pb SAVED_MODEL

It needs `pip install pyopen-wakeword essentia-tensorflow`, in an environment without TensorFlow,
and Debian's espeak-ng. Each model takes one image of 224 by 224 pixels, as mobilenet_v2 does, and
must be one that TensorFlow 2.5 loads.
The packages are copied to a temporary folder, where only the library's file is replaced.
"""

import argparse
import importlib.util
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from peers import median_milliseconds

PHRASES = ["alexa", "hey jarvis", "hey mycroft", "hey rhasspy", "okay nabu", "what time is it"]
LIBRARIES = {
    "pyopen_wakeword": ("pyopen_wakeword/lib/libtensorflowlite_c.so", "libtensorflowlite_c.so"),
    "essentia": ("essentia_tensorflow.libs/libtensorflow-*", "libtensorflow.so"),
}
# The milliseconds to start and for a call, and what was computed.
Outcome = tuple[float, float, list[float]]


def speech(phrase: str) -> bytes:
    """At 16 kHz, with silence around it."""
    wave = subprocess.run(["espeak-ng", "--stdout", phrase], capture_output=True, check=True).stdout
    samples = np.frombuffer(wave[44:], np.int16)
    resampled = np.interp(np.arange(0, len(samples), 22050 / 16000), range(len(samples)), samples)
    return np.pad(resampled, 32000).astype(np.int16).tobytes()


def listen() -> Outcome:
    """A call is one second of sound. It computes each model's highest score for each phrase."""
    sounds, start = [speech(phrase) for phrase in PHRASES], time.perf_counter()
    wake = importlib.import_module("pyopen_wakeword")
    features = wake.OpenWakeWordFeatures.from_builtin()
    models = [wake.OpenWakeWord.from_builtin(model) for model in wake.Model]
    loaded, scores = time.perf_counter(), np.zeros((len(sounds), len(models)))
    for row, sound in zip(scores, sounds, strict=True):
        for at in range(0, len(sound) - 2560, 2560):
            for embedding in features.process_streaming(sound[at : at + 2560]):
                for index, model in enumerate(models):
                    row[index] = max([row[index], *model.process_streaming(embedding)])
    seconds = sum(map(len, sounds)) / 32000
    elapsed = time.perf_counter() - loaded
    return 1000 * (loaded - start), 1000 * elapsed / seconds, scores.ravel().tolist()


def predict(model: str, feed: str, fetch: str) -> Outcome:
    start = time.perf_counter()
    essentia = importlib.import_module("essentia")
    source = {"savedModel" if os.path.isdir(model) else "graphFilename": model}
    predictor = importlib.import_module("essentia.standard").TensorflowPredict(
        **source, inputs=[feed], outputs=[fetch], squeeze=False
    )
    pool = essentia.Pool()
    pool.set(feed, np.random.default_rng(0).random((1, 224, 224, 3), np.float32))
    result = predictor(pool)[fetch].ravel().tolist()
    return (
        1000 * (time.perf_counter() - start),
        median_milliseconds(lambda: predictor(pool), 1),
        result,
    )


def swap_library(package: str, dropin: Path, folder: Path) -> None:
    spec = importlib.util.find_spec(package)
    assert spec and spec.origin, f"{package} is not installed"
    site, (pattern, ours) = Path(spec.origin).parent.parent, LIBRARIES[package]
    (theirs,) = site.glob(pattern)
    shutil.copytree(site / package, folder / package)
    target = folder / theirs.relative_to(site)
    target.parent.mkdir(exist_ok=True)
    shutil.copy(dropin / ours, target)


def in_process(path: str, task: list[str]) -> Any:
    environment = {**os.environ, "PYTHONPATH": path, "TF_CPP_MIN_LOG_LEVEL": "3"}
    command = [sys.executable, __file__, "--task", *task]
    done = subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True)
    return json.loads(done.stdout.splitlines()[-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("dropin", "graph", "saved_model"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--graph-nodes", nargs=2, required=True, metavar=("INPUT", "OUTPUT"))
    parser.add_argument("--saved-model-nodes", nargs=2, required=True, metavar=("INPUT", "OUTPUT"))
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    tasks = {
        "pyopen-wakeword, a second of sound": [],
        "essentia, GraphDef": [str(options.graph), *options.graph_nodes],
        "essentia, SavedModel": [str(options.saved_model), *options.saved_model_nodes],
    }
    print("| ms | Start, before | After | A call, before | After | Median ratio | Worst | Error |")
    print("|---" * 8 + "|")
    with tempfile.TemporaryDirectory() as folder:
        for package in LIBRARIES:
            swap_library(package, options.dropin, Path(folder))
        for name, task in tasks.items():
            rounds = [[in_process(p, task) for p in ("", folder)] for _ in range(options.rounds)]
            times = [
                statistics.median(r[side][i] for r in rounds) for i in (0, 1) for side in (0, 1)
            ]
            ratios = [before[1] / after[1] for before, after in rounds]
            before, after = (np.array(outcome[2]) for outcome in rounds[0])
            assert task or ((before > 0.5) == (after > 0.5)).all() and (before > 0.5).any()
            figures = " | ".join(
                f"{x:.3g}" for x in [*times, statistics.median(ratios), min(ratios)]
            )
            print(f"| {name} | {figures} | {abs(before - after).max() / abs(before).max():.0e} |")


if __name__ == "__main__":
    if sys.argv[1:2] == ["--task"]:
        print(json.dumps(predict(*sys.argv[2:]) if sys.argv[2:] else listen()))
    else:
        main()
