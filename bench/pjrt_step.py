#!/usr/bin/env python3
"""Times a replicated training step through `--pjrt`, and in JAX on the same plugin.

Both take each batch from the host, bring the loss back, and keep the weights on the devices.
JAX donates them. The two take turns. A ratio is JAX's time over Trestle's.
"""

import argparse
import statistics
import tempfile
from collections.abc import Callable
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

import jax
import numpy as np
from compare import BENCH, trestle_milliseconds
from jax._src import xla_bridge
from peers import median_milliseconds
from scaling import LAYERS, training_step, weights

PLUGIN = distribution("xla-cpu-pjrt").locate_file("xla_plugins/xla_cpu_pjrt/xla_cpu_pjrt.so")
BACKEND = "plugin"
# Replicas, the rows of each, and the layers' width.
CASES = [(2, 32, 64), (2, 256, 256), (4, 256, 256), (2, 2048, 256), (4, 64, 1024)]


def jax_step(replicas: int, rows: int, width: int) -> Callable[[], Any]:
    def loss_of(values: list[Any], x: Any) -> Any:
        for value in values:
            x = jax.numpy.tanh(x @ value)
        return (x * x).mean()

    def on_device(values: list[Any], x: Any) -> Any:
        loss, gradients = jax.value_and_grad(loss_of)(values, x)
        totals = jax.lax.psum(gradients, "replica")
        return loss[None], [v - 0.01 * total for v, total in zip(values, totals, strict=True)]

    mesh = jax.sharding.Mesh(np.array(jax.devices(BACKEND)[:replicas]), "replica")
    whole, split = jax.P(), jax.P("replica")
    specs: dict[str, Any] = {"in_specs": (whole, split), "out_specs": (split, whole)}
    step = jax.jit(jax.shard_map(on_device, mesh=mesh, check_vma=False, **specs), donate_argnums=0)
    values = [weights(width, width) for _ in range(LAYERS)]
    x = weights(replicas * rows, width)

    def call() -> Any:
        loss, values[:] = step(values, x)
        return np.asarray(loss)

    return call


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--trestle", type=Path, default=BENCH.parent / "build/trestle")
    options = parser.parse_args()
    xla_bridge.register_plugin(BACKEND, library_path=str(PLUGIN))
    print(
        "| Replicas × rows × width | Trestle, ms | JAX, ms | Ratio | Worst |\n" + "|---" * 5 + "|"
    )
    for case in CASES:
        with tempfile.TemporaryDirectory() as folder:
            model, call = training_step(Path(folder), *case), jax_step(*case)
            command = [str(options.trestle), "bench", str(model), "--pjrt", str(PLUGIN)]
            call(), call()
            times = []
            for _ in range(options.rounds):
                theirs = median_milliseconds(call, 0.3)
                times.append((trestle_milliseconds(command, max(5, int(300 / theirs))), theirs))
        ours, theirs = (statistics.median(side) for side in zip(*times, strict=True))
        worst = min(b / a for a, b in times)
        name = " × ".join(map(str, case))
        print(f"| {name} | {ours:.3g} | {theirs:.3g} | {theirs / ours:.2f} | {worst:.2f} |")


if __name__ == "__main__":
    main()
