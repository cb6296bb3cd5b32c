"""What it costs a Python program to own a model's weights, against mapping its files.

    loading.py MODEL... [--rounds N]

Each round starts a process for each way, in turn. It times `trestle.load` and the first call, and
reads how far the process's memory has grown at its peak and at the end.
"""

import argparse
import json
import statistics
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import trestle


def mebibytes(field: str) -> float:
    return int(Path("/proc/self/status").read_text().split(f"{field}:")[1].split()[0]) / 1024


def measure(path: str, files: str) -> dict[str, float]:
    before, start = mebibytes("VmRSS"), time.perf_counter()
    model = trestle.load(path, files=files)
    loaded = time.perf_counter()
    specs = model.signatures["serving_default"].inputs.items()
    model(**{name: np.ones([d or 1 for d in spec.shape or ()], spec.dtype) for name, spec in specs})
    return {
        "load, ms": 1e3 * (loaded - start),
        "first result, ms": 1e3 * (time.perf_counter() - start),
        "peak, MiB": mebibytes("VmHWM") - before,
        "then, MiB": mebibytes("VmRSS") - before,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--rounds", type=int, default=11)
    parser.add_argument("--measure", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.measure:
        print(json.dumps(measure(arguments.models[0], arguments.measure)))
        return
    for path in arguments.models:
        rounds: dict[str, list[dict[str, float]]] = {"copy": [], "map": []}
        for _ in range(arguments.rounds):
            for files, results in rounds.items():
                command = [sys.executable, __file__, path, "--measure", files]
                results.append(json.loads(subprocess.check_output(command)))
        print(f"{path}: median (worst)")
        for files, results in rounds.items():
            columns = {key: [result[key] for result in results] for key in results[0]}
            cells = [f"{k} {statistics.median(v):.1f} ({max(v):.1f})" for k, v in columns.items()]
            print(f"  {files:5}", "; ".join(cells))


if __name__ == "__main__":
    main()
