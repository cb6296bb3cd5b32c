"""Looking inside one model, and comparing two."""

import json

import numpy as np
import pytest
from conftest import ROOT

MODEL = ROOT / "examples/digits/model"

TWO_STEPS = """
func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  %0 = "tf.Exp"(%x) : (tensor<4xf32>) -> tensor<4xf32> loc("first")
  %1 = "tf.OP"(%0) {device = "/CPU:1"} : (tensor<4xf32>) -> tensor<4xf32> loc("a \\22} <b>/second")
  %2 = "tf.Tanh"(%1) : (tensor<4xf32>) -> tensor<4xf32> loc("third")
  return %2 : tensor<4xf32>
}
"""


@pytest.fixture
def two_steps(tmp_path):
    def write(op):
        (tmp_path / f"{op}.mlir").write_text(TWO_STEPS.replace("OP", op))
        return tmp_path / f"{op}.mlir"

    return write


def test_the_report(trestle):
    report = json.loads(trestle("inspect", MODEL, "--json").stdout)
    (signature,) = report["signatures"]
    assert signature["inputs"] == [{"name": "image", "dtype": "float32", "shape": [None, 8, 8, 1]}]
    assert signature["flops"] == 2 * (8 * 8 * 12 * 9 + 2 * 2 * 24 * 9 * 12 + 96 * 10)
    assert [variable["written"] for variable in report["variables"]] == [False] * 6
    assert (report["ops"][0]["name"], report["ops"][0]["count"]) == ("tf.Conv2D", 2)
    assert report["obstacles"]["run"] is None and report["obstacles"]["tflite"] is None


def test_a_tflite_file_has_the_same_flops(trestle, tmp_path):
    trestle("convert", MODEL, "-o", tmp_path / "m.tflite")
    reports = [
        json.loads(trestle("inspect", m, "--json").stdout) for m in (MODEL, tmp_path / "m.tflite")
    ]
    assert reports[0]["signatures"] == reports[1]["signatures"]


def test_obstacles_name_the_op(trestle, two_steps):
    obstacles = json.loads(trestle("inspect", two_steps("Homemade"), "--json").stdout)["obstacles"]
    assert "tf.Homemade" in obstacles["run"] and "tf.Homemade" in obstacles["tflite"]
    assert obstacles["graphdef"] is None


def test_names_stay_text_in_the_picture(trestle, two_steps):
    dot = trestle("inspect", two_steps("Sin"), "--dot").stdout
    assert 'label="a \\"} <b>";' in dot and 'label="/CPU:1";' in dot
    assert dot.count("->") == 4


def test_a_model_agrees_with_its_conversion(trestle, tmp_path):
    trestle("convert", MODEL, "-o", tmp_path / "m.tflite")
    assert "The models agree." in trestle("diff", MODEL, tmp_path / "m.tflite").stdout


def test_diff_names_the_first_tensor_that_differs(trestle, two_steps):
    text = trestle("diff", two_steps("Sin"), two_steps("Cos"), status=1).stdout
    assert "main: output0: it is off by" in text
    assert "first part at 'a \"} <b>/second'" in text


def subtraction(path, first, second):
    path.write_text(f"""
      func.func @main(%x: tensor<f32>, %y: tensor<f32>) -> tensor<f32>
          attributes {{tf.entry_function = {{inputs = "{first},{second}", outputs = "z"}}}} {{
        %0 = "tf.Sub"(%x, %y) : (tensor<f32>, tensor<f32>) -> tensor<f32>
        return %0 : tensor<f32>
      }}""")
    return path


def test_renamed_inputs_go_by_the_first_models_order(trestle, tmp_path):
    models = subtraction(tmp_path / "1.mlir", "a", "b"), subtraction(tmp_path / "2.mlir", "c", "d")
    np.savez(tmp_path / "in.npz", b=np.float32(1), a=np.float32(5))
    assert "The models agree." in trestle("diff", *models, "-i", tmp_path / "in.npz").stdout


def test_what_would_have_no_effect_is_refused(trestle, tmp_path):
    model, inputs = subtraction(tmp_path / "m.mlir", "a", "b"), tmp_path / "in.npz"
    np.savez(inputs, c=np.float32(1))
    for words in ("diff", model, model), ("convert", model, "-o", tmp_path / "m.tflite"):
        assert "no signature has an input 'c'" in trestle.refuses(*words, "-i", inputs)
    assert "--pjrt" in trestle.refuses("diff", model, model, "--pjrt", "device.so", status=2)
