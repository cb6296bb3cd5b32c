"""Layers and lookups on weights of 8, 4 and 2 bits and of float16, against LiteRT."""

import json
from dataclasses import dataclass

import numpy as np
import pytest
from integer_models import Tensor, module_text
from oracles import plain_litert

DENSE = 'fused_activation_function = "{}", weights_format = "DEFAULT", keep_num_dims = {}'
WINDOWS = "stride_h = 2 : i32, stride_w = 1 : i32, dilation_h_factor = 1 : i32"
CONV = f'fused_activation_function = "RELU", padding = "SAME", {WINDOWS}'


@dataclass
class Blocks(Tensor):
    """A matrix with a scale for each block of a row."""

    def __str__(self):
        rows = ", ".join(f"{{{', '.join(f'{s:.17e}' for s in row)}}}" for row in self.scales)
        blocks = f"{{0:1, 1:{self.shape[1] // self.scales.shape[1]}}}, {{{rows}}}"
        return self.typed(f"!quant.uniform<{self.storage}:f32:{blocks}>")


def weights(random, bits, shape, grouping, axis=0):
    """`grouping` is "tensor", "channel" or the size of a block."""
    most = 2 ** (bits - 1)
    values = random.integers(-most + (bits == 8), most, shape)
    size = 1 / most / np.sqrt(np.prod(shape) / shape[axis])
    if grouping in ("tensor", "channel"):
        scales = size * random.uniform(0.5, 2, shape[axis] if grouping == "channel" else ())
        return Tensor(f"i{bits}", shape, scales, 0, axis, values)
    scales = np.float16(size * random.uniform(0.5, 2, (shape[0], shape[1] // grouping)))
    return Blocks(f"i{bits}", shape, scales, values=values)


def floats(random, *shape):
    return Tensor("f32", shape, values=random.normal(size=shape))


def check(trestle, text, inputs, kernel):
    """The file gives LiteRT's result on each level, through that op, and survives a conversion."""
    source, path = trestle.folder / "m.mlir", trestle.folder / "m.tflite"
    source.write_text(text)
    trestle("convert", source, "-o", path, "--no-verify")
    expected = plain_litert(path).get_signature_runner()(**inputs)["y"]
    assert expected.std() > 0.01
    for isa in ("", "avxvnni", "avx2", "reference"):
        got = trestle.run(path, inputs, env={"TRESTLE_ISA": isa})["y"]
        np.testing.assert_allclose(got, expected, atol=2e-5 * np.abs(expected).max())
    trace = trestle.folder / "trace.json"
    trestle("bench", source, "-i", trestle.folder / "in0.npz", "--runs", 1, "--trace", trace)
    events = json.loads(trace.read_text())
    assert kernel in {event["name"] for event in events}
    assert "exec.round_rows" not in {event["name"] for event in events}
    trestle("convert", path, "-o", trestle.folder / "again.tflite", "--no-verify")
    assert (trestle.folder / "again.tflite").stat().st_size < 1.1 * path.stat().st_size


@pytest.mark.parametrize("asymmetric", ["true", "false"])
@pytest.mark.parametrize(
    ("bits", "grouping"),
    [(8, "tensor"), (8, "channel"), (4, "channel"), (4, 32), (4, 96), (2, "channel")],
)
def test_hybrid_dense_layers(trestle, bits, grouping, asymmetric):
    random = np.random.default_rng(bits)
    keeps_axes = asymmetric == "true"
    operands = [Tensor("f32", (2, 5, 192)), weights(random, bits, (44, 192), grouping)]
    options = DENSE.format("RELU6", asymmetric) + f", asymmetric_quantize_inputs = {asymmetric}"
    result = Tensor("f32", (2, 5, 44) if keeps_axes else (10, 44))
    text = module_text("fully_connected", [*operands, floats(random, 44)], result, options)
    x = np.float32(random.normal(0.5, 1, (2, 5, 192)))
    x[1, 2] = 0
    check(trestle, text, {"x0": x}, "exec.hybrid_conv")


@pytest.mark.parametrize(("bits", "grouping"), [(8, "tensor"), (8, "channel"), (4, "channel")])
def test_hybrid_convolutions(trestle, bits, grouping):
    random = np.random.default_rng(bits)
    operands = [Tensor("f32", (2, 9, 7, 10)), weights(random, bits, (37, 3, 2, 10), grouping)]
    options = f"{CONV}, dilation_w_factor = 2 : i32"
    result = Tensor("f32", (2, 5, 7, 37))
    text = module_text("conv_2d", [*operands, floats(random, 37)], result, options)
    x = np.float32(random.normal(0.5, 1, (2, 9, 7, 10)))
    check(trestle, text, {"x0": x}, "exec.hybrid_conv")


@pytest.mark.parametrize("batch", [(), (1,)])
@pytest.mark.parametrize("is_transposed", [False, True])
def test_hybrid_batched_products(trestle, batch, is_transposed):
    random = np.random.default_rng(0)
    shape = (*batch, 35, 70) if is_transposed else (*batch, 70, 35)
    operands = [Tensor("f32", (3, 5, 70)), weights(random, 8, shape, "tensor")]
    options = f"adj_y = {str(is_transposed).lower()}, asymmetric_quantize_inputs = true"
    text = module_text("batch_matmul", operands, Tensor("f32", (3, 5, 35)), options)
    check(trestle, text, {"x0": np.float32(random.normal(size=(3, 5, 70)))}, "exec.hybrid_conv")


@pytest.mark.parametrize(
    ("bits", "grouping"), [(8, "tensor"), (8, "channel"), (4, "channel"), (4, 32), (2, 32)]
)
def test_lookups(trestle, bits, grouping):
    random = np.random.default_rng(bits)
    operands = [Tensor("i32", (7,)), weights(random, bits, (50, 96), grouping)]
    text = module_text("embedding_lookup", operands, Tensor("f32", (7, 96)))
    ids = np.int32([49, 0, 3, 3, 17, 1, 30])
    check(trestle, text, {"x0": ids}, "exec.gather" if bits < 8 else "exec.chain")
    np.savez(trestle.folder / "bad.npz", x0=ids + 1)
    assert "50" in trestle.refuses(
        "run", trestle.folder / "m.tflite", "-i", trestle.folder / "bad.npz"
    )


@pytest.mark.parametrize(("storage", "zero"), [("i8", 0), ("i8", -9), ("i4", 3), ("f16", 0)])
def test_weight_only_layers(trestle, storage, zero):
    random, shape = np.random.default_rng(0), (130, 520)
    x, y, wide = Tensor("f32", (3, 520)), Tensor("f32", (3, 130)), Tensor("f32", shape)
    if storage == "f16":
        stored = Tensor("f16", shape, values=random.normal(0, 0.1, shape))
    else:
        stored = weights(random, int(storage[1]), shape, "channel")
        stored.zero = zero
    text = module_text("fully_connected", [x, wide, None], y, DENSE.format("NONE", "false"))
    widening = f'%w = {stored.constant()}\n%x1 = "tfl.dequantize"(%w) : ({stored}) -> {wide}\n%x2 ='
    text = text.replace(f", %x1: {wide}", "").replace("x0,x1", "x0").replace("%x2 =", widening)
    kernel = "exec.fused_dense" if storage == "f16" else "exec.hybrid_conv"
    check(trestle, text, {"x0": np.float32(random.normal(size=x.shape))}, kernel)


def test_blocks_are_refused_where_litert_has_none(trestle):
    random = np.random.default_rng(0)
    operands = [Tensor("f32", (3, 32)), weights(random, 4, (32, 64), 32)]
    source = trestle.folder / "m.mlir"
    source.write_text(module_text("batch_matmul", operands, Tensor("f32", (3, 64))))
    assert "cannot compute on" in trestle.refuses("bench", source)
    output = trestle.folder / "m.tflite"
    assert "no builtin" in trestle.refuses("convert", source, "-o", output, "--no-verify")
