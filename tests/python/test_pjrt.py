"""`run --pjrt`, with XLA's plugin for the CPU."""

from importlib.metadata import distribution
from pathlib import Path

import numpy as np
import pytest
from conftest import ROOT
from differential import DRAWS, compare
from op_cases import CASES
from oracles import save, trace

PLUGIN = distribution("xla-cpu-pjrt").locate_file("xla_plugins/xla_cpu_pjrt/xla_cpu_pjrt.so")
DIGITS = ROOT / "examples/digits"
# The plugin is not built with sanitizers, and never frees its client.
needs_plugin = pytest.mark.release_only


def compiled_programs(folder):
    """What XLA has dumped there, as it was given."""
    return [path.read_text() for path in sorted(folder.glob("*before_optimizations.txt"))]


def dumping_to(folder):
    return {"XLA_FLAGS": f"--xla_dump_to={folder}"}


@needs_plugin
def test_the_plugin_does_the_work_and_compiles_once_for_each_shape(trestle):
    seven = np.load(DIGITS / "seven.npy")
    calls = [(None, {"image": image}) for image in (seven, np.tile(seven, (3, 1, 1, 1)), seven / 2)]
    dump = trestle.folder / "dump"
    got = trestle.run_calls(DIGITS / "model", calls, "--pjrt", PLUGIN, env=dumping_to(dump))
    for outputs, expected in zip(got, trestle.run_calls(DIGITS / "model", calls), strict=True):
        np.testing.assert_array_equal(outputs["digit"], expected["digit"])
        np.testing.assert_allclose(outputs["probabilities"], expected["probabilities"], atol=1e-6)
    programs = compiled_programs(dump)
    assert len(programs) == 2 and all("convolution(" in program for program in programs)

    profile = trestle("bench", DIGITS / "model", "--pjrt", PLUGIN, "--profile", "--runs", 1).stdout
    assert {word for word in profile.split() if word.startswith("exec.")} == {"exec.offload"}


@needs_plugin
def test_replicas_of_a_tpu_computation_run_on_the_plugin_and_keep_their_state(trestle, tf):
    tpu = tf.compat.v1.tpu
    weights = tf.Variable(np.eye(3, dtype=np.float32))

    def step(x):
        shards = [[shard, weights.read_value()] for shard in tf.split(x, 2)]
        sums = tpu.replicate(lambda x, w: tpu.cross_replica_sum(tf.transpose(x) @ (x @ w)), shards)
        return {"weights": weights.assign_add(sums[0][0])}

    save(trestle.folder / "saved", trace(step, x=[4, 3]), [weights])
    x = np.arange(12, dtype=np.float32).reshape(4, 3) / 8
    dump = trestle.folder / "dump"
    calls = [(None, {"x": x})] * 2
    got = trestle.run_calls(trestle.folder / "saved", calls, "--pjrt", PLUGIN, env=dumping_to(dump))
    once = np.eye(3) + x.T @ x
    np.testing.assert_allclose(got[1]["weights"], once + x.T @ x @ once, 1e-6)
    assert any("dot(" in program for program in compiled_programs(dump))


@needs_plugin
def test_a_program_is_compiled_again_when_a_size_among_its_inputs_changes(trestle):
    path = trestle.folder / "range.mlir"
    path.write_text("""
      func.func @main(%n: tensor<i32>) -> tensor<?xi32> {
        %one = "tf.Const"() {value = dense<1> : tensor<i32>} : () -> tensor<i32>
        %0 = "tf.Range"(%one, %n, %one) : (tensor<i32>, tensor<i32>, tensor<i32>) -> tensor<?xi32>
        return %0 : tensor<?xi32>
      }""")
    limits = [*range(1, 20), 1]  # More than are kept.
    calls = [(None, {"arg0": np.int32(limit)}) for limit in limits]
    got = trestle.run_calls(path, calls, "--pjrt", PLUGIN)
    assert [outputs["output0"].tolist() for outputs in got] == [[*range(1, n)] for n in limits]


# A sample of each kind of translation, and of what stays on the host. TRESTLE_DRAWS takes them all.
SAMPLE = """ArgMax AsString AvgPoolGrad BatchMatMulV2 Cholesky Conv2DBackpropInput Cumsum
    CumulativeLogsumexp DepthwiseConv2dNative Einsum FloorDiv GatherV2 MaxPoolGrad Minimum MirrorPad
    Qr RFFT ResizeBilinear StridedSlice TensorScatterAdd TopKV2 Unique""".split()


@needs_plugin
@pytest.mark.parametrize("name", sorted(CASES) if DRAWS > 1 else SAMPLE)
def test_op_on_the_plugin_matches_tensorflow(trestle, name, monkeypatch):
    run = trestle.run
    monkeypatch.setattr(trestle, "run", lambda *arguments: run(*arguments, "--pjrt", PLUGIN))
    compare(trestle, name, CASES[name], 3 * DRAWS if name == "Minimum" else DRAWS)


@needs_plugin
def test_a_model_cannot_call_the_functions_of_the_plugin(trestle):
    program = (
        "func.func @main() -> tensor<f32> { %0 = stablehlo.custom_call @anything() : () ->"
        " tensor<f32> return %0 : tensor<f32> }"
    )
    path = trestle.folder / "model.mlir"
    path.write_text(f"""
      func.func @main() -> tensor<f32> {{
        %0 = "exec.offload"() {{program = "{program}"}} : () -> tensor<f32>
        return %0 : tensor<f32>
      }}""")
    assert "needs --pjrt" in trestle.refuses("run", path)
    assert "custom_call' may not run" in trestle.refuses("run", path, "--pjrt", PLUGIN)


def loaded_library(name):
    return next(word for word in Path("/proc/self/maps").read_text().split() if name in word)


def test_a_path_that_is_no_plugin_is_an_error(trestle):
    def refusal(path):
        return trestle.refuses("run", DIGITS / "model", "--pjrt", path)

    assert "missing.so: No such file" in refusal(trestle.folder / "missing.so")
    assert "seven.npy cannot be loaded as a PJRT plugin" in refusal(DIGITS / "seven.npy")
    assert "is no PJRT plugin: it has no function GetPjrtApi" in refusal(loaded_library("libm.so"))
