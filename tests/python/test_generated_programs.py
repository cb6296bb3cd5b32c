"""Generated programs keep their results through each pass of the graph and bridge pipelines."""

import os
import random

import numpy as np
import pytest
from generated_programs import Program

DRAWS = int(os.environ.get("TRESTLE_DRAWS", "1"))
TO_GRAPH = ["-tf-functional-to-executor-conversion", "-tf-executor-break-up-islands"]
TO_EXECUTOR = "-tf-dialect-to-executor-v2"
BRIDGES = {
    "tpu": ["-trestle-tpu-clustering", "-tfrt-lower-cluster-to-runtime-ops-tpu", TO_EXECUTOR],
    "xla": ["-trestle-xla-clustering", "-tfrt-lower-cluster-to-runtime-ops-non-tpu", TO_EXECUTOR],
}
GRAPH_PASSES = """canonicalize cse inline symbol-dce tf-shape-inference tf-optimize
    tf-standard-pipeline tf-functional-control-flow-to-regions tf-region-control-flow-to-functional
    tf-device-decompose-resource-ops tf-guarantee-all-funcs-one-use tf-merge-control-flow
    tf-hoist-loop-invariant tf-remove-unused-while-results tf-remove-unused-arguments
    tf-drop-while-shape-invariant tf-saved-model-optimize-global-tensors
    trestle-simplify""".split()
GRAPH_ENDINGS = [
    [TO_EXECUTOR, "-tf-executor-convert-control-to-data-outputs", "-tf-executor-island-coarsening"],
    ["-tf-executor-to-tfrt-pipeline"],
    ["-tf-executor-to-tfrt-pipeline=enable-optimizer hoist-invariant-ops sink-in-invariant-ops"],
    ["-trestle-simplify", "-tf-saved-model-lower-global-tensors"]
    + [
        "-tf-region-control-flow-to-functional",
        "-tf-mlrt-pipeline=async-while tfrt-cost-threshold=1",
    ],
]
INPUTS = [np.float32([1, -2, 3, 5]), np.float32([4, 0, -1, 2])]


def check_calls(trestle, program, path):
    results = trestle.run_calls(path, [(None, {"x": x}) for x in INPUTS])
    for got, expected in zip(results, program.calls(INPUTS), strict=True):
        np.testing.assert_array_equal([got[f"y{i}"] for i in range(len(expected))], expected)


def check_passes(trestle, program, passes):
    source, result = trestle.folder / "source.mlir", trestle.folder / "result.mlir"
    source.write_text(program.text())
    check_calls(trestle, program, source)
    warnings = trestle("opt", source, *passes, "--verify-numerics", "-o", result).stderr
    assert not warnings, warnings
    check_calls(trestle, program, result)


@pytest.mark.parametrize("seed", range(12 * DRAWS))
def test_graph_passes_in_any_order(trestle, seed):
    passes = [f"-{name}" for name in random.Random(seed).choices(GRAPH_PASSES, k=10)]
    passes += ["-tf-region-control-flow-to-functional", *GRAPH_ENDINGS[seed % len(GRAPH_ENDINGS)]]
    check_passes(trestle, Program(seed, ""), passes)


@pytest.mark.parametrize("seed", range(12 * DRAWS))
def test_the_bridge(trestle, seed):
    devices = "tpu" if seed % 4 else "xla"
    check_passes(trestle, Program(seed, devices), TO_GRAPH + BRIDGES[devices])


@pytest.mark.release_only
@pytest.mark.parametrize("seed", range(4 * DRAWS))
def test_what_tensorflows_bridge_makes_of_it_runs_to_the_same_results(trestle, tf, seed):
    program, path = Program(seed, "tpu"), trestle.folder / "program.mlir"
    path.write_text(program.text())
    graph = trestle("opt", path, *TO_GRAPH, "-trestle-tpu-add-devices").stdout
    pipeline = "tf-replicated-clustering-bridge-v2"
    try:
        path.write_text(tf.mlir.experimental.run_pass_pipeline(graph, pipeline))
    except tf.errors.UnknownError as error:
        assert "does not dominate this use" in error.message
        pytest.skip("TensorFlow's own pass breaks the order of its outside-compiled ops")
    check_calls(trestle, program, path)
