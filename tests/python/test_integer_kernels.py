"""Quantized ops with random scales and weights, against LiteRT's reference kernels."""

import numpy as np
import pytest
from integer_models import IMAGE, Maker, Tensor, integers, lstm_text, module_text, random_values
from oracles import reference_litert

UNFUSED = 'fused_activation_function = "NONE"'
STRIDES = "stride_h = {} : i32, stride_w = {} : i32"


class Case(Maker):
    """Each method gives an op's name, operands, result and attributes, for one storage type."""

    def fused(self):
        kind = self.random.choice(["NONE", "RELU", "RELU6", "RELU_N1_TO_1"])
        return f'fused_activation_function = "{kind}"'

    def weights_and_bias(self, x, shape, axis=0):
        size = 1 / np.sqrt(np.prod(shape) / shape[axis]) / 127
        if self.storage == "u8":
            weights = Tensor("u8", shape, size, int(self.random.integers(110, 146)))
        else:
            weights = Tensor("i8", shape, size * self.random.uniform(0.5, 2, shape[axis]), 0, axis)
        bias = Tensor(
            "i64" if self.storage == "i16" else "i32", (shape[axis],), x.scales * weights.scales
        )
        bias.values = self.random.normal(size=shape[axis]) / bias.scales
        return self.filled(weights), bias

    def conv_2d(self):
        x = self.real(8)
        windows = (
            STRIDES.format(2, 1) + ", dilation_h_factor = 1 : i32, dilation_w_factor = 2 : i32"
        )
        operands = [x, *self.weights_and_bias(x, (19, 3, 2, 5))]
        return operands, self.real(9, (2, 5, 7, 19)), f'padding = "SAME", {windows}, {self.fused()}'

    def depthwise_conv_2d(self):
        x, times = self.real(8), int(self.random.integers(1, 3))
        windows = (
            STRIDES.format(1, 2) + ", dilation_h_factor = 1 : i32, dilation_w_factor = 1 : i32"
        )
        options = f'padding = "SAME", depth_multiplier = {times} : i32, {windows}, {self.fused()}'
        operands = [x, *self.weights_and_bias(x, (1, 3, 3, 5 * times), 3)]
        return operands, self.real(9, (2, 9, 4, 5 * times)), options

    def transpose_conv(self):
        x, y = self.real(8), self.real(6, (2, 18, 14, 6))
        weights, bias = self.weights_and_bias(x, (6, 3, 3, 5))
        options = f'padding = "SAME", {STRIDES.format(2, 2)}, {self.fused()}'
        return [integers(*y.shape), weights, x, bias], y, options

    def fully_connected(self):
        x = self.real(8, (9, 70))
        options = f'weights_format = "DEFAULT", keep_num_dims = false, {self.fused()}'
        return [x, *self.weights_and_bias(x, (33, 70))], self.real(9, (9, 33)), options

    def batch_matmul(self):
        operands = [self.real(2, (3, 7, 21)), self.real(2, (3, 9, 21))]
        return operands, self.real(9, (3, 7, 9)), "adj_y = true"

    def add(self):
        return (
            [self.real(6), self.real(3, IMAGE if self.storage == "i16" else (7, 5))],
            self.real(8),
            self.fused(),
        )

    sub = mul = add

    def squared_difference(self):
        return [self.real(4), self.real(3)], self.real(20), ""

    def prelu(self):
        return [self.real(6), self.filled(self.real(1, (1, 1, 5)))], self.real(6), ""

    def maximum(self):
        x = self.real(6)
        return [x, x.shaped(5)], x, ""

    minimum = maximum

    def relu(self):
        return [self.real(16)], self.real(12), ""

    relu6 = relu_n1_to_1 = hard_swish = gelu = abs = exp = relu

    def leaky_relu(self):
        return [self.real(8)], self.real(8), "alpha = 0.2 : f32"

    def logistic(self):
        if self.storage == "i16":
            return [self.real(16)], Tensor("i16", IMAGE, 2**-15), ""
        return [self.real(16)], Tensor(self.storage, IMAGE, 2**-8, self.least), ""

    def softmax(self):
        return *self.logistic()[:2], "beta = 0.75 : f32"

    def log_softmax(self):
        return [self.real(12)], Tensor(self.storage, IMAGE, 2**-4, self.least + 255), ""

    def tanh(self):
        middle = self.least + self.steps // 2
        return [self.real(8)], Tensor(self.storage, IMAGE, 2 / self.steps, middle), ""

    def l2_normalization(self):
        return *self.tanh()[:2], UNFUSED

    def max_pool_2d(self):
        x, window = self.real(12), "filter_height = 3 : i32, filter_width = 2 : i32"
        options = f'padding = "SAME", {window}, {STRIDES.format(2, 2)}, {self.fused()}'
        return [x], x.shaped(2, 5, 4, 5), options

    average_pool_2d = max_pool_2d

    def mean(self):
        return [self.real(8), integers(1, 2)], self.real(3, (2, 1, 1, 5)), "keep_dims = true"

    def sum(self):
        return [self.real(4), integers(3)], self.real(12, (2, 9, 7)), "keep_dims = false"

    def reduce_max(self):
        x = self.real(4)
        return [x, integers(1)], x.shaped(2, 7, 5), "keep_dims = false"

    def resize_bilinear(self):
        x, options = self.real(4), "align_corners = false, half_pixel_centers = true"
        return [x, integers(18, 28)], x.shaped(2, 18, 28, 5), options

    resize_nearest_neighbor = resize_bilinear

    def pad(self):
        x = self.real(4)
        return [x, integers(0, 0, 1, 2, 3, 0, 0, 1, shape=(4, 2))], x.shaped(2, 12, 10, 6), ""

    def concatenation(self):
        x = self.real(4)
        other = self.real(6) if self.storage == "u8" else x
        return [x, other], x.shaped(2, 9, 7, 10), f"axis = 3 : i32, {UNFUSED}"

    def quantize(self):
        y = self.real(4)
        return (
            [self.real(5) if self.random.random() < 0.5 else Tensor("f32", IMAGE)],
            y,
            f"qtype = {y}",
        )


ALL_WIDTHS = """conv_2d depthwise_conv_2d transpose_conv fully_connected add sub mul maximum minimum
relu relu6 leaky_relu max_pool_2d average_pool_2d mean sum reduce_max resize_bilinear
resize_nearest_neighbor pad concatenation quantize""".split()
BYTES = (
    "prelu relu_n1_to_1 hard_swish gelu log_softmax l2_normalization logistic tanh softmax".split()
)
OPS = {
    "i8": [*ALL_WIDTHS, *BYTES, "batch_matmul", "squared_difference", "abs", "exp"],
    "u8": [*ALL_WIDTHS, *BYTES],
    "i16": [*ALL_WIDTHS, "batch_matmul", "abs", "logistic", "tanh", "exp", "softmax"],
}
SEEDS = [0, pytest.param(1, marks=pytest.mark.release_only)]


def largest_differences(trestle, text, calls):
    """From LiteRT's results: of the reference kernels, and of the tuned ones."""
    source, path = trestle.folder / "op.mlir", trestle.folder / "op.tflite"
    source.write_text(text)
    trestle("convert", source, "-o", path, "--no-verify")
    litert = reference_litert(path)
    litert.allocate_tensors()

    def call(inputs):
        for port, array in zip(litert.get_input_details(), inputs.values(), strict=True):
            litert.set_tensor(port["index"], array)
        litert.invoke()
        return litert.get_tensor(litert.get_output_details()[0]["index"])

    expected = np.float64([call(inputs) for inputs in calls])
    assert len(np.unique(expected)) > 4
    differences = []
    for env in {"TRESTLE_ISA": "reference"}, {}:
        results = trestle.run_calls(path, [(None, inputs) for inputs in calls], env=env)
        differences.append(abs(expected - [result["y"] for result in results]).max())
    return differences


def random_inputs(random, operands):
    given = {f"x{i}": x for i, x in enumerate(operands) if x and x.values is None}
    return {name: random_values(random, tensor) for name, tensor in given.items()}


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("storage, name", [(s, name) for s in OPS for name in OPS[s]])
def test_an_op_is_within_one_step(trestle, storage, name, seed):
    case = Case(storage, [seed, *name.encode()])
    operands, result, attributes = getattr(case, name)()
    text = module_text(name, operands, result, attributes)
    assert max(largest_differences(trestle, text, [random_inputs(case.random, operands)])) <= 1


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    "features",
    [
        "plain",
        "stateless",
        "time_major clip",
        "coupled",
        "peephole",
        "projection clip",
        "norm",
        "one_step",
        "one_step coupled peephole projection norm",
    ],
)
def test_an_lstm_is_exact_over_several_calls(trestle, features, seed):
    case = Case("i8", [seed, *features.encode()])
    text, operands = lstm_text(case, features.split())
    calls = [random_inputs(case.random, operands) for _ in range(4)]
    assert largest_differences(trestle, text, calls) == [0, 0]
