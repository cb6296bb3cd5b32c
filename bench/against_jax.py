#!/usr/bin/env python3
"""Times networks in JAX and, from the StableHLO that JAX lowers them to, in Trestle.

The two take turns, on the same processors. A ratio is JAX's time over Trestle's.
"""

import argparse
import os
import statistics
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from compare import BENCH, Figures, print_table, trestle_milliseconds
from peers import median_milliseconds


def time_both(
    call: Callable[[], Any], model: Path, inputs: dict[str, Any], options: argparse.Namespace
) -> Figures:
    import numpy as np

    np.savez(model.with_suffix(".npz"), **inputs)
    command = [str(options.trestle), "bench", str(model), "-i", str(model.with_suffix(".npz"))]
    command += ["--threads", str(options.threads)]
    call().block_until_ready()
    times: dict[str, list[float]] = {"trestle": [], "jax": []}
    for _ in range(options.rounds):
        times["jax"].append(median_milliseconds(lambda: call().block_until_ready(), 0.3))
        runs = max(3, int(300 / times["jax"][-1]))
        times["trestle"].append(trestle_milliseconds(command, runs))
    return {runtime: statistics.median(values) for runtime, values in times.items()}


def measure(name: str, batch: int, folder: Path, options: argparse.Namespace) -> Figures:
    import jax
    import jax_networks

    function, array = getattr(jax_networks, name)(batch=batch)
    lowered = jax.jit(function).lower(array)
    compiled, x = lowered.compile(), jax.device_put(array)
    model = folder / "model.mlir"
    model.write_text(lowered.as_text())
    return time_both(lambda: compiled(x), model, {"arg0": array}, options)


def run_benchmark(description: str, names: list[str], measure: Callable[..., Figures]) -> None:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--trestle", type=Path, default=BENCH.parent / "build/trestle")
    options = parser.parse_args()
    # JAX has no setting for its threads: it takes the processors that it may use when it starts.
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: options.threads])
    with tempfile.TemporaryDirectory() as folder:
        rows = {
            f"{name}, batch {batch}": measure(name, batch, Path(folder), options)
            for name in names
            for batch in (1, 8)
        }
    print_table("A call, ms", ["jax"], rows)


if __name__ == "__main__":
    run_benchmark(__doc__, ["residual_network", "transformer_block"], measure)
