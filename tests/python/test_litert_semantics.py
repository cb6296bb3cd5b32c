"""Where LiteRT's own kernels differ from TensorFlow's or from real arithmetic, we follow them."""

import platform

import numpy as np
import pytest
from builtin_models import Tensor, constant, one_builtin, result, run_in_litert

f32, i8, u8, i16, i32 = np.float32, np.int8, np.uint8, np.int16, np.int32
RELU, RELU6 = 1, 3
UNIT_STRIDES = {"strideW": 1, "strideH": 1}
WINDOW = {"strideW": 2, "strideH": 1, "filterWidth": 3, "filterHeight": 2}


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def agrees(trestle):
    """Checks one builtin against LiteRT, on the tuned kernels and on the reference ones.

    `within` is a share of the largest float, or a number of steps. With `converts`, the same must
    hold after a conversion to tf ops.
    """

    def check(*arguments, within=0, converts=False, **fields):
        content, inputs = one_builtin(*arguments, **fields)
        (path := trestle.folder / "builtin.tflite").write_bytes(content)
        expected = run_in_litert(content, inputs)
        runs = [trestle.run(path, inputs, env=env) for env in ({}, {"TRESTLE_ISA": "reference"})]
        if converts:
            trestle("convert", path, "-o", text := trestle.folder / "builtin.mlir")
            assert "exec." not in text.read_text() and '"tfl.' not in text.read_text()
            runs.append(trestle.run(text, inputs))
        for got in runs:
            for name, wanted in expected.items():
                unit = abs(wanted).max() if within and wanted.dtype.kind == "f" else 1
                assert got[name].dtype == wanted.dtype
                np.testing.assert_allclose(
                    got[name].astype(np.float64), wanted, rtol=0, atol=within * unit
                )
        return expected["y0"]

    return check


def ints(*values):
    return constant(i32(values))


def stored(rng, dtype, *shape):
    limits = np.iinfo(dtype)
    return rng.integers(limits.min + 1, limits.max, shape, dtype, endpoint=True)


# Floats.

EXTREMES = f32([np.inf, -np.inf, np.nan, 3e38, -3e38, 0, 1, -2] * 3)


@pytest.mark.parametrize("activation", [0, RELU, RELU6])
@pytest.mark.parametrize("name", ["Add", "Sub", "Mul", "Div"])
def test_arithmetic_saturates(agrees, name, activation):
    operands = [EXTREMES[:, None], EXTREMES]
    y = agrees(
        name.upper(), operands, [result(f32, (24, 24))], name, fusedActivationFunction=activation
    )
    assert not np.isinf(y).any()


@pytest.mark.parametrize("name", ["ADD_N", "MAXIMUM", "MINIMUM", "SQUARED_DIFFERENCE"])
def test_pairs_of_extremes(agrees, name):
    agrees(name, np.meshgrid(EXTREMES, EXTREMES), [result(f32, (24, 24))])


@pytest.mark.parametrize("activation", [0, RELU])
@pytest.mark.parametrize("has_bias", [False, True])
def test_layers_saturate(agrees, activation, has_bias):
    image = EXTREMES[~np.isnan(EXTREMES)].reshape(1, 1, -1, 1)
    weight, bias = constant(np.full((1, 1, 1, 1), 2, f32)), constant(f32([1])) if has_bias else None
    y, fused = [result(f32, image.shape)], {"fusedActivationFunction": activation}
    agrees(
        "TRANSPOSE_CONV",
        [ints(*image.shape), weight, image, bias][: 3 + has_bias],
        y,
        "TransposeConv",
        **UNIT_STRIDES,
        **fused,
    )
    operands = [image, constant(f32([[2]])), bias]
    agrees("FULLY_CONNECTED", operands, y, "FullyConnected", keepNumDims=True, **fused)
    if has_bias:
        agrees("CONV_2D", [image, weight, bias], y, "Conv2D", **UNIT_STRIDES, **fused)
        agrees(
            "DEPTHWISE_CONV_2D",
            [image, weight, bias],
            y,
            "DepthwiseConv2D",
            depthMultiplier=1,
            **UNIT_STRIDES,
            **fused,
        )


@pytest.mark.parametrize("name", ["MAX_POOL_2D", "AVERAGE_POOL_2D"])
def test_pools_saturate_and_a_maximum_passes_over_nan(agrees, rng, name):
    image = rng.choice(f32([np.inf, -np.inf, np.nan, 6, 12, 18, 24, 30]), (1, 4, 9, 19))
    agrees(name, [image], [result(f32, (1, 3, 4, 19))], "Pool2D", padding=1, **WINDOW)


@pytest.mark.parametrize("name", ["REDUCE_MAX", "REDUCE_MIN"])
@pytest.mark.parametrize("axes, shape", [([2], (4, 5)), ([1], (4, 19)), ([0, 2], (5,))])
def test_an_extreme_starts_again_after_nan(agrees, rng, name, axes, shape):
    x = np.where(rng.random((4, 5, 19)) < 0.15, np.nan, f32(rng.normal(size=(4, 5, 19))))
    agrees(name, [x, ints(*axes)], [result(f32, shape)], "Reducer")


def test_floor_division_has_double_precision(agrees):
    assert list(agrees("FLOOR_DIV", [f32([1, 2, -1]), f32([0.1])], [result(f32, 3)])) == [
        9,
        19,
        -10,
    ]


def test_floor_division_by_zero_fails(trestle):
    content, inputs = one_builtin("FLOOR_DIV", [f32([1]), f32([0])], [result(f32, 1)])
    with pytest.raises(RuntimeError, match="Division by 0"):
        run_in_litert(content, inputs)
    (path := trestle.folder / "builtin.tflite").write_bytes(content)
    np.savez(arrays := trestle.folder / "inputs.npz", **inputs)
    assert "division by zero" in trestle.refuses("run", path, "-i", arrays)


@pytest.mark.parametrize("dtype", [i8, u8, i16, i32, np.uint32, np.int64, bool])
def test_casts_of_extremes(agrees, dtype):
    agrees("CAST", [EXTREMES], [result(dtype, 24)])


def test_buckets_of_large_integers(agrees):
    x = np.int64([1699999990, 5, 1699999900])
    agrees("BUCKETIZE", [x], [result(i32, 3)], "Bucketize", boundaries=[1.7e9])


@pytest.mark.parametrize("name", ["MEAN", "SUM"])
def test_sums_of_bytes_without_a_scale(agrees, rng, name):
    agrees(name, [stored(rng, u8, 3, 4), ints(1)], [result(u8, 3)], "Reducer")


@pytest.mark.parametrize("sigma", [None, 0, 0.5])
@pytest.mark.parametrize("seed", range(6))
def test_suppression_with_ties_and_empty_boxes(agrees, seed, sigma):
    rng = np.random.default_rng(seed)
    corners = rng.integers(0, 5, (40, 2))
    boxes = f32(np.hstack([corners, corners + rng.integers(seed % 2, 4, (40, 2))]))
    operands = [boxes, f32(rng.integers(0, 9, 40) / 8), constant(i32(25)), f32(0.5), f32(0.1)]
    indices, count = result(i32, 25), result(i32, ())
    if sigma is None:
        agrees("NON_MAX_SUPPRESSION_V4", operands, [indices, count])
    else:
        results = [indices, result(f32, 25), count]
        agrees("NON_MAX_SUPPRESSION_V5", [*operands, f32(sigma)], results, within=1e-6)


# Hybrid layers.


def uneven(rng, *shape):
    """Its rows have ranges of their own, and one is all zeros."""
    x = (rng.normal(size=shape) + 0.7) * rng.uniform(0.1, 9, (*shape[:-1], 1))
    x[(0,) * (len(shape) - 1)] = 0
    return f32(x)


def weights(rng, *shape, axis=None, dtype=i8):
    scales = 0.01 if axis is None else rng.uniform(0.005, 0.02, shape[axis])
    values = stored(rng, i8, *shape).view(dtype)
    return constant(values, scales, 0, axis or 0)


def floats(rng, *shape):
    return constant(f32(rng.normal(size=shape)))


HYBRID = {"within": 1e-5, "converts": True}


@pytest.mark.parametrize("asymmetric", [False, True])
@pytest.mark.parametrize("shape", [(5, 70), (2, 3, 70), (2, 10, 14)])
@pytest.mark.parametrize("form", [{}, {"axis": 0}, {"dtype": u8}])
def test_a_hybrid_dense_layer(agrees, rng, asymmetric, shape, form):
    operands = [uneven(rng, *shape), weights(rng, 9, 70, **form), floats(rng, 9)]
    agrees(
        "FULLY_CONNECTED",
        operands,
        [result(f32, (np.prod(shape) // 70, 9))],
        "FullyConnected",
        asymmetricQuantizeInputs=asymmetric,
        fusedActivationFunction=RELU,
        **HYBRID,
    )


@pytest.mark.parametrize("asymmetric", [False, True])
@pytest.mark.parametrize("adjoint", [False, True])
def test_a_hybrid_product(agrees, rng, asymmetric, adjoint):
    agrees(
        "BATCH_MATMUL",
        [uneven(rng, 2, 12, 12), weights(rng, 2, 12, 7)],
        [result(f32, (2, 12, 7))],
        "BatchMatMul",
        adjX=adjoint,
        asymmetricQuantizeInputs=asymmetric,
        **HYBRID,
    )


@pytest.mark.parametrize(
    "channels, form", [(6, {}), (6, {"axis": 0}), (6, {"dtype": u8}), (3, {"axis": 0})]
)
def test_a_hybrid_convolution(agrees, rng, channels, form):
    operands = [uneven(rng, 2, 5, 7, 6), weights(rng, 8, 3, 3, channels, **form), floats(rng, 8)]
    agrees("CONV_2D", operands, [result(f32, (2, 5, 7, 8))], "Conv2D", **UNIT_STRIDES, **HYBRID)


def test_other_hybrid_convolutions(agrees, rng):
    x, y = uneven(rng, 2, 5, 7, 6), [result(f32, (2, 5, 7, 6))]
    agrees(
        "DEPTHWISE_CONV_2D",
        [x, weights(rng, 1, 3, 3, 6, axis=3), floats(rng, 6)],
        y,
        "DepthwiseConv2D",
        depthMultiplier=1,
        **UNIT_STRIDES,
        **HYBRID,
    )
    agrees(
        "TRANSPOSE_CONV",
        [ints(*x.shape), weights(rng, 6, 3, 3, 6, axis=0), x, floats(rng, 6)],
        y,
        "TransposeConv",
        **UNIT_STRIDES,
        **HYBRID,
    )


@pytest.mark.parametrize("form", [{}, {"axis": 0}])
def test_a_lookup_only_dequantizes(agrees, rng, form):
    operands = [i32([3, 0, 3, 8]), weights(rng, 9, 5, 2, **form)]
    agrees("EMBEDDING_LOOKUP", operands, [result(f32, (4, 5, 2))], **HYBRID)


@pytest.mark.parametrize("asymmetric", [False, True])
@pytest.mark.parametrize("dtype", [i8, u8])
def test_hybrid_recurrent_layers(agrees, rng, asymmetric, dtype):
    def small(*shape):
        return constant(stored(rng, i8, *shape).view(dtype), rng.uniform(0.001, 0.004))

    def state(*shape):
        return Tensor(np.zeros(shape, f32), is_variable=True)

    x, options = uneven(rng, 2, 4, 10), {"asymmetricQuantizeInputs": asymmetric, **HYBRID}
    operands = [x, *(small(6, 10) for _ in range(4)), *(small(6, 5) for _ in range(4))]
    operands += [None] * 3 + [floats(rng, 6) for _ in range(4)]
    operands += [small(5, 6), floats(rng, 5), state(2, 5), state(2, 6)] + [None] * 4
    agrees(
        "UNIDIRECTIONAL_SEQUENCE_LSTM",
        operands,
        [result(f32, (2, 4, 5))],
        "UnidirectionalSequenceLSTM",
        fusedActivationFunction=4,
        **options,
    )
    agrees(
        "UNIDIRECTIONAL_SEQUENCE_RNN",
        [x, small(6, 10), small(6, 6), floats(rng, 6), state(2, 6)],
        [result(f32, (2, 4, 6))],
        "SequenceRNN",
        fusedActivationFunction=4,
        **options,
    )
    agrees(
        "SVDF",
        [x[1], small(6, 10), small(6, 3), floats(rng, 3), state(4, 18)],
        [result(f32, (4, 3))],
        "SVDF",
        rank=2,
        **options,
    )


# Integers.

IMAGE = (1, 4, 6, 4)


@pytest.mark.parametrize("dtype", [i8, u8, i16])
@pytest.mark.parametrize(
    "name, others, shape, options",
    [
        ("RESHAPE", [ints(8, 12)], (8, 12), {}),
        ("GATHER", [ints(0, 0)], (2, 4, 6, 4), {}),
        ("TRANSPOSE", [ints(3, 2, 1, 0)], (4, 6, 4, 1), {}),
        ("SLICE", [ints(0, 1, 2, 0), ints(1, 2, 2, 4)], (1, 2, 2, 4), {}),
        ("PAD", [constant(i32([[0, 0], [1, 0], [0, 2], [0, 0]]))], (1, 5, 8, 4), {}),
        (
            "RESIZE_NEAREST_NEIGHBOR",
            [ints(8, 9)],
            (1, 8, 9, 4),
            {"options": "ResizeNearestNeighbor"},
        ),
        ("MAX_POOL_2D", [], (1, 4, 3, 4), {"options": "Pool2D", **WINDOW}),
        ("AVERAGE_POOL_2D", [], (1, 4, 3, 4), {"options": "Pool2D", **WINDOW}),
        (
            "AVERAGE_POOL_2D",
            [],
            (1, 4, 3, 4),
            {"options": "Pool2D", "fusedActivationFunction": RELU6, **WINDOW},
        ),
    ],
)
def test_stored_integers_pass_whatever_their_scales(
    agrees, rng, dtype, name, others, shape, options
):
    zero = {i8: -9, u8: 99, i16: 0}[dtype]
    x = Tensor(stored(rng, dtype, *IMAGE), 0.3, zero)
    y = result(dtype, shape, 0.1, zero + (dtype != i16))
    agrees(name, [x, *others], [y], converts=True, **options)


@pytest.mark.parametrize("dtype", [i8, u8])
def test_more_ops_that_ignore_scales(agrees, rng, dtype):
    x, other = (Tensor(stored(rng, dtype, 5, 9), scale, 7) for scale in (0.3, 0.02))
    image = Tensor(stored(rng, dtype, *IMAGE), 0.3, 99)
    operands = [image, ints(2, 2), constant(i32([[1, 1], [0, 2]]))]
    agrees("SPACE_TO_BATCH_ND", operands, [result(dtype, (4, 3, 4, 4), 0.3, 99)], converts=True)
    agrees("CAST", [x], [result(f32, (5, 9))], converts=True)
    agrees("CAST", [f32([1, 50.5])], [result(dtype, 2, 0.3, 7)])
    agrees("MAXIMUM", [x, other], [result(dtype, (5, 9), 0.5, 3)], converts=True)
    agrees("ARG_MAX", [x, ints(1)], [result(i32, 5)], "ArgMax", outputType=2, converts=True)


@pytest.mark.parametrize("name", ["EQUAL", "NOT_EQUAL", "LESS", "GREATER_EQUAL"])
def test_comparisons_round_to_256ths(agrees, name):
    steps = np.arange(-20, 20, dtype=i8)
    sides = [Tensor(steps[:, None], 0.0007, 3), Tensor(steps, 0.0011, -2)]
    agrees(name, sides, [result(bool, (40, 40))], converts=True)


def test_an_order_on_16_bits_goes_by_the_stored_integers(agrees, rng):
    sides = [Tensor(stored(rng, i16, 50), scale) for scale in (0.001, 0.1)]
    agrees("LESS", sides, [result(bool, 50)])


@pytest.mark.skipif(platform.machine() != "x86_64", reason="other processors saturate")
@pytest.mark.parametrize("dtype, zero", [(i8, -5), (i8, 0), (i8, 5), (u8, 5), (i16, 0)])
def test_quantizing_a_vast_number_overflows(agrees, dtype, zero):
    x = np.concatenate([EXTREMES, f32([1e9, -1e9, 2e9, -2e9])])
    agrees("QUANTIZE", [x], [result(dtype, x.shape, 0.5, zero)], converts=True)


@pytest.mark.parametrize("dtype", [i8, u8, i16])
@pytest.mark.parametrize("name", ["Add", "Sub", "Mul", "Quantize"])
@pytest.mark.parametrize("ratio", [0.5, 0.25, 2**-8])
def test_exact_halves_go_the_same_way(agrees, rng, dtype, name, ratio):
    scale, zero = f32(1 / 127), {i8: -9, u8: 99, i16: 0}[dtype]
    values = [stored(rng, dtype, 301) >> (7 * (dtype == i16)) for _ in range(2)]
    sides = [
        Tensor(values[0], scale, zero),
        Tensor(values[1], 1 if name == "Mul" else 2 * scale, zero),
    ]
    y = [result(dtype, 301, scale / ratio, zero)]
    if name == "Quantize":
        # On bytes, LiteRT's vector loop and its last elements round the second time differently.
        agrees("QUANTIZE", sides[:1], y, within=ratio < 0.5 and dtype != i16, converts=True)
    else:
        agrees(name.upper(), sides, y, name, converts=True)


def test_a_product_of_bytes_rounds_twice(agrees, rng):
    sides = [Tensor(stored(rng, i8, 2, 30, 3) >> 4, 0.5, zero) for zero in (2, -1)]
    y = result(i8, (2, 30, 30), 0.9, 5)
    agrees("BATCH_MATMUL", sides, [y], "BatchMatMul", adjY=True, converts=True)


def test_a_unit_vector_has_no_epsilon(agrees, rng):
    x = Tensor(np.vstack([stored(rng, i8, 3, 9), np.full((1, 9), 5, i8)]), 1e-12, 5)
    agrees("L2_NORMALIZATION", [x], [result(i8, (4, 9), 1 / 128)], "L2Norm", within=1)


@pytest.mark.parametrize("dtype", [i8, u8, i16])
@pytest.mark.parametrize("mode", [{}, {"alignCorners": True}, {"halfPixelCenters": True}])
@pytest.mark.parametrize("size", [(301, 7), (1, 5)])
def test_a_resize_has_positions_in_fixed_point(agrees, rng, dtype, mode, size):
    x = Tensor(stored(rng, dtype, 2, 20, 11, 3), 0.1)
    agrees(
        "RESIZE_BILINEAR",
        [x, ints(*size)],
        [result(dtype, (2, *size, 3), 0.1)],
        "ResizeBilinear",
        within=1,
        converts=True,
        **mode,
    )


def test_a_bias_has_the_scale_of_the_sums(agrees, rng):
    x, bias = Tensor(stored(rng, i16, 3, 8), 0.001), rng.integers(-(10**6), 10**6, 4)
    operands = [x, weights(rng, 4, 8, axis=0), constant(bias, [1e-9] * 4)]
    agrees("FULLY_CONNECTED", operands, [result(i16, (3, 4), 0.01)], "FullyConnected", within=1)


EVERY_INT16 = np.arange(-(2**15), 2**15).astype(i16)


@pytest.mark.parametrize(
    "name, scale, result_scale",
    [
        ("EXP", 3e-4, 0.5),
        ("LOG", 1e-3, 3e-4),
        ("RSQRT", 1e-3, 1e-3),
        ("GELU", 1e-3, 1e-3),
        *(
            (name, scale, 2**-15)
            for name in ("TANH", "LOGISTIC")
            for scale in (1e-6, 2**-12, 2**-11, 7e-4)
        ),
    ],
)
def test_functions_on_16_bits_come_from_tables(agrees, name, scale, result_scale):
    x = EVERY_INT16[2**15 :] if name == "RSQRT" else EVERY_INT16
    options = ["Gelu"] * (name == "GELU")
    y = result(i16, x.shape, result_scale)
    agrees(name, [Tensor(x, scale)], [y], *options, within=1, converts=True)


@pytest.mark.parametrize("scale, length", [(1e-5, 7), (4e-4, 2), (4e-4, 30), (0.01, 3000)])
def test_a_softmax_on_16_bits_loses_mass(agrees, rng, scale, length):
    x = Tensor(stored(rng, i16, 9, length), scale)
    y = result(i16, (9, length), 2**-15)
    agrees("SOFTMAX", [x], [y], "Softmax", beta=0.9, within=1, converts=True)
