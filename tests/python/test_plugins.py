"""Plugins with ops. Each source is built for Trestle and for TensorFlow, which is the judge."""

import ctypes
import json
import subprocess
from types import SimpleNamespace

import numpy as np
import pytest
from ai_edge_litert.schema_py_generated import ModelT
from conftest import ROOT
from flatbuffers import flexbuffers
from oracles import save, trace

SOURCES = {
    "median": ROOT / "examples/plugin/median_filter.c",
    "probe": ROOT / "tests/python/probe_plugin.c",
}
X = np.random.default_rng(0).normal(size=(3, 11)).astype(np.float32)


@pytest.fixture(scope="module")
def plugins(tmp_path_factory):
    """The paths of the builds for Trestle."""
    folder = tmp_path_factory.mktemp("plugins")
    for name, source in SOURCES.items():
        flags = ["-Wall", "-Wextra", "-Werror", f"-I{ROOT / 'include'}"]
        subprocess.run(["cc", "-shared", "-fPIC", *flags, source, "-o", folder / name], check=True)
    return SimpleNamespace(**{name: folder / name for name in SOURCES})


@pytest.fixture(scope="module")
def apply_op(tf, tmp_path_factory):
    """Loads the builds for TensorFlow, and gives a function that adds an op to the graph."""
    from tensorflow.python.framework.op_def_library import apply_op
    from tensorflow.python.framework.op_def_registry import get

    folder = tmp_path_factory.mktemp("for_tensorflow")
    # The macro leaves out headers that take seconds to compile, and declare nothing of use here.
    compiler = ["c++", "-shared", "-fPIC", "-DIS_MOBILE_PLATFORM", "-x", "c++"]
    compiler += tf.sysconfig.get_compile_flags()
    for name, source in SOURCES.items():
        subprocess.run(
            [*compiler, source, *tf.sysconfig.get_link_flags(), "-o", folder / name], check=True
        )
        ctypes.CDLL(str(folder / name)).TF_InitKernel()
    # None stands for an attribute's default.
    return lambda op, **given: apply_op(
        op, **{attr.name: None for attr in get(op).attr if attr.HasField("default_value")} | given
    )


def save_and_load(tf, trestle, function, **specs):
    """Returns the path, and the signature as TensorFlow loads it."""
    path = save(trestle.folder / "saved", trace(function, **specs))
    loaded = tf.saved_model.load(str(path))

    def call(**inputs):
        outputs = loaded.signatures["serving_default"](**tf.nest.map_structure(tf.constant, inputs))
        return {name: output.numpy() for name, output in outputs.items()}

    return path, call


def assert_same(got, expected):
    assert got.keys() == expected.keys()
    for name, values in expected.items():
        np.testing.assert_array_equal(got[name], values, name)


@pytest.fixture
def denoiser(tf, trestle, apply_op):
    def denoise(x):
        narrow = apply_op("MedianFilter", x=x * 2)
        return {"y": tf.nn.relu(apply_op("MedianFilter", x=narrow, window=5))}

    return save_and_load(tf, trestle, denoise, x=[None, 11])


def test_the_example_gives_what_it_gives_in_tensorflow(trestle, plugins, denoiser):
    path, in_tensorflow = denoiser
    assert_same(trestle.run(path, {"x": X}, "--plugin", plugins.median), in_tensorflow(x=X))
    assert "unsupported op: tf.MedianFilter" in trestle.refuses("run", path)


@pytest.mark.parametrize("target", ["tflite", "tf", "executor", "mlrt"])
def test_its_op_survives_conversion(trestle, plugins, denoiser, target):
    path, in_tensorflow = denoiser
    flags, output = ["--plugin", plugins.median], trestle.folder / "converted"
    report = trestle("convert", path, "--to", target, "-o", output, "--json", *flags).stdout
    assert json.loads(report)["verified"]
    assert_same(trestle.run(output, {"x": X}, *flags), in_tensorflow(x=X))


def test_it_is_a_custom_op_in_a_tflite_file(trestle, plugins, denoiser):
    output = trestle.folder / "model.tflite"
    trestle("convert", denoiser[0], "-o", output, "--plugin", plugins.median, "--batch", 3)
    model = ModelT.InitFromPackedBuf(output.read_bytes())
    graph = model.subgraphs[0]
    customs = [op for op in graph.operators if op.customOptions is not None]
    assert {model.operatorCodes[op.opcodeIndex].customCode for op in customs} == {b"MedianFilter"}
    assert [flexbuffers.Loads(bytes(op.customOptions))["window"] for op in customs] == [3, 5]
    assert list(graph.tensors[customs[1].outputs[0]].shape) == [3, 11]


def test_kernels_read_the_same_attributes_and_inputs(tf, trestle, plugins, apply_op):
    def probe(x, word):
        inputs = {"parts": [x, x, x], "others": [word, x[1, 1:], x > 0]}
        defaults, same = apply_op("ProbeAttrs", **inputs)
        attrs = {"mode": "near", "sizes": [1, 2**40], "shape": [7], "kind": tf.half}
        given = apply_op("ProbeAttrs", **inputs, **attrs)[0]
        return {"defaults": defaults, "given": given, **{f"same{i}": same[i] for i in range(3)}}

    path, in_tensorflow = save_and_load(tf, trestle, probe, x=[3, 11], word=([], tf.string))
    inputs = {"x": X, "word": np.array(b"some text")}
    got = trestle.run(path, inputs, "--plugin", plugins.probe)
    assert_same(got, in_tensorflow(**inputs))
    assert b"far b\tc 4 -5 3 0.001 1 9 7" in got["defaults"].item()


def test_lists_and_types_survive_a_tflite_file(tf, trestle, plugins, apply_op):
    def probe(x):
        report, same = apply_op("ProbeLists", parts=[x, x, x], others=[x > 0, x + 1], kind=tf.int8)
        return {"report": report, "y": same[1]}

    path, in_tensorflow = save_and_load(tf, trestle, probe, x=[3, 11])
    flags, output = ["--plugin", plugins.probe], trestle.folder / "model.tflite"
    trestle("convert", path, "-o", output, *flags)
    assert_same(trestle.run(output, {"x": X}, *flags), in_tensorflow(x=X))


def test_a_kernel_keeps_an_input_and_uses_files(tf, trestle, plugins, apply_op):
    def probe(x, folder):
        return {
            "y": apply_op("ProbeDelay", x=x + 1),
            "files": apply_op("ProbeFiles", folder=folder),
        }

    path, in_tensorflow = save_and_load(tf, trestle, probe, x=[3, 11], folder=([], tf.string))
    calls = [{"x": X * i, "folder": np.array(bytes(trestle.folder / "work"))} for i in range(3)]
    got = trestle.run_calls(path, [(None, call) for call in calls], "--plugin", plugins.probe)
    for outputs, call in zip(got, calls, strict=True):
        assert_same(outputs, in_tensorflow(**call))
    np.testing.assert_array_equal(got[2]["y"], X + 1)


def write_op(trestle, op, operand, result, attrs=""):
    path = trestle.folder / "op.mlir"
    path.write_text(f"""
      func.func @main(%x: tensor<{operand}>) -> tensor<{result}> {{
        %0 = "tf.{op}"(%x) {{{attrs}}} : (tensor<{operand}>) -> tensor<{result}>
        return %0 : tensor<{result}>
      }}""")
    return path


@pytest.mark.parametrize("dims", [[3, 5], [None, 4], None])
def test_shapes_are_inferred_as_in_tensorflow(tf, trestle, plugins, apply_op, dims):
    def text(shape):
        return "*xf32" if shape is None else "".join(f"{dim or '?'}x" for dim in shape) + "f32"

    with tf.Graph().as_default():
        expected = apply_op("ProbeShapes", x=tf.compat.v1.placeholder(tf.float32, dims)).shape
    path = write_op(trestle, "ProbeShapes", text(dims), "*xf32")
    inferred = trestle("opt", path, "--plugin", plugins.probe, "-tf-shape-inference").stdout
    assert f"-> tensor<{text(expected)}>" in inferred


@pytest.mark.parametrize(
    ("op", "operand", "result", "attrs", "message"),
    [
        ("MedianFilter", "4xi32", "4xi32", "", "does not allow i32 in its attribute 'T'"),
        ("MedianFilter", "4xf32", "4xf64", "", "needs a tensor of float32 for 'medians'"),
        ("MedianFilter", "4xf32", "4xf32", "window = 0", "attribute 'window' of 1 or more"),
        ("MedianFilter", "4xf32", "4xf32", 'window = "3"', "'window' failed to satisfy"),
        ("MedianFilter", "f32", "f32", "", "must have rank at least 1"),
        ("MedianFilter", "4xf32", "5xf32", "", "the shape [4], which does not fit"),
        ("MedianFilter", "4xf64", "4xf64", "", "no plugin has a CPU kernel for it with T = f64"),
        ("MedianFilter", "4xf32", "4xf32", "window = 2", "the window must be odd"),
        ("MedianFilter", "1x" * 9 + "f32", "*xf32", "", "the input must have 1 to 8 axes"),
        ("ProbeShapes", "3x5xf32", "*xf32", "", "the shape [], where [5, 3, 2] was inferred"),
    ],
)
def test_a_wrong_op_is_refused(trestle, plugins, op, operand, result, attrs, message):
    path = write_op(trestle, op, operand, result, attrs)
    flags = ["--plugin", plugins.median, "--plugin", plugins.probe]
    assert message in trestle.refuses("run", path, *flags)


@pytest.mark.parametrize(
    "spec",
    ["a n: integer", "a n: int = 1.5", "a n: float >= 1", "a n: {float, 'a'}", "a n: list(int"]
    + ["i z: U", "i z: 2 * float", "i z: Ref(float)", "o z"],
)
def test_a_bad_spec_fails_the_loading(trestle, plugins, spec):
    path = write_op(trestle, "Neg", "f32", "f32")
    done = trestle("run", path, "--plugin", plugins.probe, status=1, env={"PROBE_SPEC": spec})
    assert f"the op ProbeShapes: '{spec[2:]}'" in done.stderr


def test_only_a_plugin_loads_and_only_once(trestle, plugins):
    model = ROOT / "examples/plugin/denoise.mlir"
    trestle("run", model, "--plugin", plugins.median, "--plugin", plugins.median)
    assert "cannot be loaded as a plugin" in trestle.refuses("run", model, "--plugin", model)
    copy, empty = trestle.folder / "copy.so", trestle.folder / "empty.so"
    copy.write_bytes(plugins.median.read_bytes())
    message = trestle.refuses("run", model, "--plugin", plugins.median, "--plugin", copy)
    assert "the op MedianFilter: it exists already" in message
    subprocess.run(["cc", "-shared", "-x", "c", "/dev/null", "-o", empty], check=True)
    assert "needs a function TF_InitKernel" in trestle.refuses("run", model, "--plugin", empty)
