"""Looking inside one model, and comparing two."""

import json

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
