"""Models that no framework writes, but that a file can hold."""

import os
import shutil

import numpy as np
import pytest
from conftest import ROOT
from flatbuffers import flexbuffers

MODEL = ROOT / "examples/digits/model"


def main_of(folder, argument, result, *lines):
    """A file whose function takes %x and returns %y."""
    head, tail = f"func.func @main(%x: {argument}) -> {result} {{", f"return %y : {result} }}"
    (folder / "model.mlir").write_text("\n".join([head, *lines, tail]))
    return folder / "model.mlir"


@pytest.mark.parametrize("regions", ["", "({})"])
def test_a_module_without_a_block(trestle, tmp_path, regions):
    (tmp_path / "empty.mlir").write_text(f'"builtin.module"() {regions} : () -> ()')
    assert "'builtin.module' op" in trestle.refuses("run", tmp_path / "empty.mlir")


@pytest.mark.parametrize("name", ["saved_model.pb", "variables/*.index", "variables/*.data-*"])
def test_a_pipe_in_a_models_folder(trestle, tmp_path, name):
    (path,) = shutil.copytree(MODEL, tmp_path / "model").glob(name)
    path.unlink()
    os.mkfifo(path)
    assert f"{path.name} is not a regular file" in trestle.refuses("run", tmp_path / "model")


@pytest.mark.parametrize("name", ["frozen_saved_model.pb", "saved_model.pbtxt"])
def test_a_graph_that_is_named_like_a_saved_model(trestle, tmp_path, name):
    trestle("convert", MODEL, "-o", tmp_path / name)
    image = np.load(ROOT / "examples/digits/seven.npy")
    assert trestle.run(tmp_path / name, {"image": image})["digit"] == [7]


def test_a_function_that_is_named_like_the_op_that_closes_a_loop(trestle, tmp_path):
    (tmp_path / "graph.pbtxt").write_text("""
        node { name: "next" op: "NextIteration" }
        node { name: "y" op: "Placeholder" input: "^next"
               attr { key: "dtype" value { type: DT_FLOAT } } }
        library { function { signature { name: "NextIteration" } } }""")
    assert "a function has the name of its op" in trestle.refuses("run", tmp_path / "graph.pbtxt")


def test_a_constant_of_an_enormous_rank_prints(trestle, tmp_path):
    rank = 500_000
    constant = f'dense<"0x0102"> : tensor<{"1x" * (rank - 1)}2xi8>'
    (tmp_path / "deep.mlir").write_text(f"module attributes {{tf.c = {constant}}} {{}}")
    assert f"dense<{'[' * rank}1, 2{']' * rank}>" in trestle("opt", tmp_path / "deep.mlir").stdout


def test_options_that_repeat_one_long_string(trestle, tmp_path):
    builder = flexbuffers.Builder(share_strings=True)
    builder.MapFromElements({"names": ["a" * 2000] * 2000})
    options = f'custom_option = #tfl<const_bytes : "0x{builder.Finish().hex()}">'
    scalar = "tensor<f32>"
    line = f'%y = "tfl.custom"(%x) {{custom_code = "Neg", {options}}} : ({scalar}) -> {scalar}'
    assert "its options are damaged" in trestle.refuses(
        "run", main_of(tmp_path, scalar, scalar, line)
    )


def test_strings_beyond_what_a_tflite_tensor_holds(trestle, tmp_path):
    strings = "tensor<1000000x!tf_type.string>"
    line = (
        f'%y = "tfl.pseudo_const"() {{value = dense<"{"a" * 4000}"> : {strings}}} : () -> {strings}'
    )
    model = main_of(tmp_path, "tensor<f32>", strings, line)
    message = trestle.refuses("convert", model, "-o", tmp_path / "m.tflite", "--no-verify")
    assert "the 2 GiB that a .tflite tensor holds" in message


def test_a_call_once_of_no_initializer_is_not_dropped(trestle, tmp_path):
    call = '"tfl.call_once"() {session_init_function = "setup"} : () -> ()'
    line = '%y = "tfl.neg"(%x) : (tensor<f32>) -> tensor<f32>'
    model = main_of(tmp_path, "tensor<f32>", "tensor<f32>", call, line)
    message = trestle.refuses("convert", model, "-o", tmp_path / "m.tflite", "--no-verify")
    assert "no initializer of the module" in message


def test_a_stray_attribute_is_no_intermediate_tensor(trestle, tmp_path):
    line = '%y = "tfl.neg"(%x) {input_to_input_intermediate} : (tensor<f32>) -> tensor<f32>'
    model = main_of(tmp_path, "tensor<f32>", "tensor<f32>", line)
    trestle("convert", model, "-o", tmp_path / "m.tflite")
    assert trestle.run(tmp_path / "m.tflite", {"arg0": np.float32(2)})["output0"] == -2


@pytest.mark.release_only
def test_a_tflite_file_with_thousands_of_inputs(trestle, tmp_path):
    attr = 'attr { key: "%s" value { type: DT_FLOAT } }'
    nodes = [
        f'node {{ name: "x{i}" op: "Placeholder" {attr % "dtype"} }}'
        f' node {{ name: "y{i}" op: "Neg" input: "x{i}" {attr % "T"} }}'
        for i in range(9000)
    ]
    (tmp_path / "wide.pbtxt").write_text("\n".join(nodes))
    shapes = [f"--shape=x{i}=2" for i in range(9000)]
    report = trestle(
        "convert", tmp_path / "wide.pbtxt", *shapes, "-o", tmp_path / "m.tflite"
    ).stdout
    assert ", verified" in report


def test_an_empty_constant_in_a_shape_past_the_limit(trestle, tmp_path):
    empty, sizes, vast = "tensor<0xf32>", "tensor<3xi32>", "tensor<?x?x?xf32>"
    model = main_of(
        tmp_path,
        "tensor<f32>",
        vast,
        f'%c = "tf.Const"() {{value = dense<> : {empty}}} : () -> {empty}',
        f'%n = "tf.Const"() {{value = dense<[{2**30}, {2**30}, -1]> : {sizes}}} : () -> {sizes}',
        f'%y = "tf.Reshape"(%c, %n) : ({empty}, {sizes}) -> {vast}',
    )
    trestle("convert", model, "-o", tmp_path / "m.tflite", "--no-verify")
    assert (tmp_path / "m.tflite").stat().st_size < 2000


def test_a_variable_in_more_parts_than_a_replica_has_cores(trestle, tmp_path):
    value, handle = "tensor<f32>", "tensor<!tf_type.resource<tensor<f32>>>"
    parts, types = ", ".join(["%x"] * 4097), ", ".join([handle] * 4097)
    model = main_of(
        tmp_path,
        handle,
        value,
        f'%v = "tf.TPUPartitionedInputV2"({parts}) {{partition_dims = []}} : ({types}) -> {handle}',
        '%z = "tf_device.cluster_func"() {func = @main, use_spmd_for_xla_partitioning = true}',
        f": () -> {value}",
        f'"tf.AssignVariableOp"(%v, %z) : ({handle}, {value}) -> ()',
        f'%y = "tf.ReadVariableOp"(%x) : ({handle}) -> {value}',
    )
    assert "from 1 to 4096 parts" in trestle.refuses("opt", model, "-tf-tpu-resource-partition")


@pytest.mark.parametrize("value", ["i: 3", "f: 1.5", "b: true", "type: DT_FLOAT"])
def test_a_constant_whose_value_is_no_tensor(trestle, tmp_path, value):
    (tmp_path / "saved_model.pbtxt").write_text(
        'meta_graphs { graph_def { node { name: "c" op: "Const"'
        ' attr { key: "dtype" value { type: DT_FLOAT } }'
        f' attr {{ key: "value" value {{ {value} }} }}'
        ' attr { key: "_output_shapes" value { list { shape { } } } } } }'
        ' signature_def { key: "serving_default"'
        ' value { outputs { key: "y" value { name: "c:0" dtype: DT_FLOAT } } } } }'
    )
    assert "node 'c': 'tf.Const' op attribute 'value'" in trestle.refuses("run", tmp_path)
