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


def flops_of(trestle, path):
    report = json.loads(trestle("inspect", path, "--json").stdout)
    (signature,) = report["signatures"]
    assert signature["flops"] == sum(op["flops"] for op in report["ops"])
    return signature["flops"]


def weights(*shape):
    return np.random.default_rng(0).standard_normal(shape, np.float32)


def test_an_open_batch_counts_as_one(trestle, tf, tmp_path):
    def attention(x):
        rows = tf.reshape(x, [-1, 8]) @ weights(8, 12)
        heads = tf.reshape(rows, [tf.shape(x)[0], 5, 2, 6])
        scores = tf.einsum("bqhd,bkhd->bhqk", heads, tf.tanh(heads))
        return tf.reshape(scores, [-1, 5, 5]) @ tf.reshape(heads, [-1, 5, 6])

    function = tf.function(attention).get_concrete_function(tf.TensorSpec([None, 5, 8]))
    (tmp_path / "m.pb").write_bytes(function.graph.as_graph_def().SerializeToString())
    trestle("convert", tmp_path / "m.pb", "-o", tmp_path / "m.tflite")
    trestle(
        "convert", tmp_path / "m.pb", "--to", "stablehlo", "--batch=1", "-o", tmp_path / "m.mlir"
    )
    for name in ("m.pb", "m.tflite", "m.mlir"):
        assert flops_of(trestle, tmp_path / name) == 2 * (5 * 8 * 12 + 2 * 2 * 5 * 5 * 6), name


# The op, the shapes of its input and its filter, and the multiply-adds of the forward pass.
CONVOLUTIONS = [
    ("conv1d", (2, 8, 3), (3, 3, 5), 2 * 4 * 5 * 3 * 3),
    ("conv2d", (2, 8, 6, 3), (3, 2, 3, 5), 2 * 4 * 3 * 5 * 3 * 2 * 3),
    ("conv3d", (1, 4, 8, 6, 3), (2, 3, 2, 3, 5), 2 * 4 * 3 * 5 * 2 * 3 * 2 * 3),
    ("depthwise_conv2d", (2, 8, 6, 3), (3, 2, 3, 2), 2 * 4 * 3 * 6 * 3 * 2),
]


@pytest.mark.parametrize(("op", "shape", "filter_shape", "products"), CONVOLUTIONS)
def test_each_gradient_of_a_convolution_is_as_much_work(
    trestle, tf, tmp_path, op, shape, filter_shape, products
):
    def step(x, w):
        y = getattr(tf.nn, op)(x, w, [1, *[2] * (len(shape) - 2), 1], "SAME")
        return tf.gradients(tf.sin(y), [x, w])

    function = tf.function(step).get_concrete_function(*map(tf.TensorSpec, (shape, filter_shape)))
    (tmp_path / "m.pb").write_bytes(function.graph.as_graph_def().SerializeToString())
    trestle("convert", tmp_path / "m.pb", "--to", "stablehlo", "-o", tmp_path / "m.mlir")
    for name in ("m.pb", "m.mlir"):
        assert flops_of(trestle, tmp_path / name) == 3 * 2 * products, name


def test_xla_quantized_and_recurrent_products_count(trestle, tf, tmp_path):
    from tensorflow.compiler.tf2xla.python import xla
    from tensorflow.compiler.xla import xla_data_pb2

    dot = xla_data_pb2.DotDimensionNumbers(
        lhs_contracting_dimensions=[0], rhs_contracting_dimensions=[1]
    )
    conv = xla_data_pb2.ConvolutionDimensionNumbers(
        input_feature_dimension=2, input_spatial_dimensions=[1], output_feature_dimension=2,
        output_spatial_dimensions=[1], kernel_spatial_dimensions=[0],
        kernel_input_feature_dimension=1, kernel_output_feature_dimension=2,
    )  # fmt: skip

    def products(x):
        def of(*shape, dtype=tf.float32):
            filled = tf.fill(shape, x)
            return tf.bitcast(tf.cast(filled, tf.int8), dtype) if dtype.is_quantized else filled

        def bytes_of(*shape):
            return of(*shape, dtype=tf.qint8)

        raw, state, states = tf.raw_ops, of(2, 4), of(5, 2, 4)
        return [
            xla.dot_general(of(3, 5), of(7, 3), dot, use_v2=True),
            xla.conv(of(1, 8, 3), of(2, 3, 5), [1], [[0, 0]], [1], [1], conv, use_v2=True),
            raw.QuantizedMatMul(
                a=bytes_of(2, 3), b=bytes_of(5, 3), min_a=x, max_a=x, min_b=x, max_b=x,
                transpose_b=True,
            )[0],
            raw.UniformQuantizedDotHybrid(
                lhs=of(2, 3), rhs=bytes_of(3, 7), rhs_scales=x, rhs_zero_points=0, Tout=tf.float32,
                rhs_quantization_min_val=-128, rhs_quantization_max_val=127,
            ),
            raw.BlockLSTMGradV2(
                seq_len_max=5, x=of(5, 2, 3), cs_prev=state, h_prev=state, w=of(7, 16), b=of(16),
                **dict.fromkeys(["wci", "wcf", "wco"], of(4)), use_peephole=False,
                **dict.fromkeys("i cs f o ci co h cs_grad h_grad".split(), states),
            )[0],
        ]  # fmt: skip

    function = tf.function(products).get_concrete_function(tf.TensorSpec([]))
    (tmp_path / "m.pb").write_bytes(function.graph.as_graph_def().SerializeToString())
    counts = [3 * 5 * 7, 7 * 5 * 2 * 3, 2 * 3 * 5, 2 * 3 * 7, 2 * 5 * 2 * 7 * 16]
    assert flops_of(trestle, tmp_path / "m.pb") == 2 * sum(counts)


def test_a_function_counts_for_each_call(trestle, tmp_path):
    (tmp_path / "m.mlir").write_text("""!m = tensor<3x3xf32>
      func.func @main(%x: !m) -> !m {
        %0 = "tf.Homemade"(%x) {f = @square} : (!m) -> !m
        %1 = "tf.Homemade"(%0) {f = @square} : (!m) -> !m
        %2 = call @square(%1) : (!m) -> !m
        return %2 : !m }
      func.func private @square(%x: !m) -> !m {
        %0 = "tf.MatMul"(%x, %x) : (!m, !m) -> !m
        return %0 : !m }""")
    report = json.loads(trestle("inspect", tmp_path / "m.mlir", "--json").stdout)
    assert report["signatures"][0]["flops"] == 3 * 2 * 27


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
