#!/usr/bin/env python3
"""Times single ops through the Python module, in turns with TensorFlow, and prints Markdown.

A ratio is TensorFlow's time over Trestle's, so above 1 Trestle is ahead. TensorFlow runs a concrete
function on tensors, and Trestle the same graph on NumPy arrays. The exit status is 1 if a case
fails to run, or its result is not TensorFlow's.
"""

import argparse
import re
import statistics
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

# peers sets the environment that NumPy and TensorFlow read when they are imported.
from peers import median_milliseconds  # isort: skip

import numpy as np
import tensorflow as tf
import trestle
from compare import print_table
from numpy.typing import NDArray

Array = NDArray[Any]
Operand = Callable[[np.random.Generator], Array]

F16, F32, F64, BF16 = np.float16, np.float32, np.float64, tf.bfloat16.as_numpy_dtype
I8, I16, I32, I64, U8, U32 = np.int8, np.int16, np.int32, np.int64, np.uint8, np.uint32
C64, C128 = np.complex64, np.complex128
# The error that a result may have, as a share of its greatest magnitude.
TOLERANCES = {"bfloat16": 3e-2, "float16": 1e-2, "float32": 5e-4, "complex64": 5e-4}


def normal(dtype: Any, *shape: int) -> Operand:
    def make(random: np.random.Generator) -> Array:
        real, imaginary = random.standard_normal((2, *shape))
        return np.asarray(real + 1j * imaginary if dtype in (C64, C128) else real).astype(dtype)

    return make


def uniform(dtype: Any, *shape: int) -> Operand:
    return lambda random: random.uniform(0.05, 0.95, shape).astype(dtype)


def below(limit: int, dtype: Any, *shape: int) -> Operand:
    return lambda random: random.integers(0, limit, shape).astype(dtype)


def ascending(limit: int, count: int) -> Operand:
    return lambda random: np.sort(random.integers(0, limit, count, I32))


def mask(share: float, *shape: int) -> Operand:
    return lambda random: random.random(shape) < share


def covariance(dtype: Any, *shape: int) -> Operand:
    """Positive definite matrices, whose order is the last of `shape`."""

    def make(random: np.random.Generator) -> Array:
        order = shape[-1]
        samples = random.standard_normal((*shape, 2 * order + 8))
        return np.asarray(samples @ samples.swapaxes(-1, -2) / samples.shape[-1], dtype)

    return make


@dataclass(frozen=True)
class Case:
    function: Callable[..., Any]
    operands: tuple[Operand, ...]


def case(function: Callable[..., Any], *operands: Operand) -> Case:
    return Case(function, operands)


def gradient(function: Callable[..., Any], index: int = 0) -> Callable[..., Any]:
    """The gradient of half the squared result, with respect to one operand."""

    def differentiate(*operands: Any) -> Any:
        result = function(*operands)
        return tf.convert_to_tensor(tf.gradients(result, operands[index], result)[0])

    return differentiate


def standardize(x: Any, axes: list[int]) -> Any:
    mean, variance = tf.nn.moments(x, axes, keepdims=True)
    return (x - mean) * tf.math.rsqrt(variance + 1e-3)


def mix_bits(x: Any) -> Any:
    for shift, factor in ((16, 0x7FEB352D), (15, 0x846CA68B)):
        x = (x ^ tf.bitwise.right_shift(x, shift)) * factor
    return x


def squared_distances(a: Any, b: Any) -> Any:
    return tf.reduce_sum(tf.math.squared_difference(a[:, None], b[None]), -1)


def convolve(stride: int = 1, dilation: int = 1) -> Callable[..., Any]:
    return partial(tf.nn.convolution, strides=stride, padding="SAME", dilations=dilation)


def depthwise(x: Any, weights: Any) -> Any:
    return tf.nn.depthwise_conv2d(x, weights, [1, 1, 1, 1], "SAME")


def eigenvectors(x: Any) -> Any:
    """Weighted by their eigenvalues and squared, which leaves no freedom of sign."""
    values, vectors = tf.linalg.eigh(x)
    return tf.reduce_sum(vectors * vectors * values[..., None, :], -1)


def singular_vectors(x: Any) -> Any:
    values, left, right = tf.linalg.svd(x)
    return tf.reduce_sum(left * values[..., None, :] * right[..., :1, :], -1)


def orthogonal_triangular(x: Any) -> Any:
    orthogonal, triangular = tf.linalg.qr(x)
    return orthogonal * tf.linalg.diag_part(triangular)[..., None, :]


ELEMENTWISE = {
    "add_tiny_f32": case(tf.add, normal(F32, 3, 5), normal(F32, 5)),
    "gelu_f16": case(partial(tf.nn.gelu, approximate=True), normal(F16, 96, 3072)),
    "silu_bf16": case(tf.nn.silu, normal(BF16, 48, 5632)),
    "exp_f64": case(lambda x: tf.exp(-0.5 * x * x), normal(F64, 700, 300)),
    "atan2_f32": case(tf.atan2, normal(F32, 360, 640), normal(F32, 360, 640)),
    "erfinv_f32": case(tf.math.erfinv, uniform(F32, 90_000)),
    "digamma_f64": case(tf.math.digamma, uniform(F64, 40_000)),
    "floor_mod_i64": case(lambda x: x % 1009, below(1 << 40, I64, 150_000)),
    "floor_div_i32": case(lambda a, b: a // (b + 1), *[below(5000, I32, 250_000)] * 2),
    "mix_bits_u32": case(mix_bits, below(1 << 32, U32, 400_000)),
    "clip_i16": case(lambda x: tf.clip_by_value(x, 99, 9999), below(30_000, I16, 2, 480_000)),
    "saturate_to_u8": case(
        lambda x: tf.saturate_cast(x * 300, tf.uint8), uniform(F32, 540, 960, 3)
    ),
    "logic_bool": case(lambda a, b: a & ~b, mask(0.5, 12, 1, 300), mask(0.5, 1, 300, 300)),
    "channel_scale_f32": case(tf.multiply, normal(F32, 300, 400, 3), normal(F32, 3)),
    "multiply_c64": case(lambda a, b: a * tf.math.conj(b), *[normal(C64, 200, 513)] * 2),
    "abs_c128": case(tf.abs, normal(C128, 60_000)),
    "normal_noise_f32": case(partial(tf.random.stateless_normal, [4, 64, 64, 8]), below(9, I32, 2)),
}
REDUCTIONS = {
    "softmax_tiny_f32": case(tf.nn.softmax, normal(F32, 1, 10)),
    "softmax_of_3_f32": case(tf.nn.softmax, normal(F32, 50_000, 3)),
    "softmax_channels_f32": case(partial(tf.nn.softmax, axis=1), normal(F32, 2, 21, 65, 65)),
    "cross_entropy_f32": case(
        tf.nn.sparse_softmax_cross_entropy_with_logits, below(8000, I32, 70), normal(F32, 70, 8000)
    ),
    "layer_norm_f16": case(partial(standardize, axes=[-1]), normal(F16, 200, 768)),
    "group_norm_f32": case(partial(standardize, axes=[1, 3]), normal(F32, 2, 1024, 32, 10)),
    "mean_spatial_bf16": case(partial(tf.reduce_mean, axis=[1, 2]), normal(BF16, 6, 14, 14, 480)),
    "norm_of_3_f64": case(partial(tf.norm, axis=-1), normal(F64, 80_000, 3)),
    "min_all_i64": case(tf.reduce_min, below(1 << 50, I64, 600_000)),
    "max_channels_u8": case(partial(tf.reduce_max, axis=-1), below(256, U8, 480, 640, 3)),
    "count_true": case(partial(tf.math.count_nonzero, axis=0), mask(0.3, 3000, 200)),
    "argmin_first_f64": case(partial(tf.argmin, axis=0), normal(F64, 50, 6000)),
    "argmax_classes_f16": case(partial(tf.argmax, axis=-1), normal(F16, 160, 160, 19)),
    "cumprod_first_f64": case(tf.math.cumprod, uniform(F64, 250, 1000)),
    "cumsum_reverse_i32": case(partial(tf.cumsum, reverse=True), below(9, I32, 300_000)),
    "distances_f32": case(squared_distances, normal(F32, 500, 3), normal(F32, 700, 3)),
}
MOVES = {
    "concat_tiny_i64": case(lambda *x: tf.concat(x, 1), *[below(99, I64, 2, 7)] * 3),
    "concat_channels_u8": case(
        lambda *x: tf.concat(x, -1), below(256, U8, 400, 600, 3), below(256, U8, 400, 600, 1)
    ),
    "split_heads_f16": case(partial(tf.transpose, perm=[0, 2, 1, 3]), normal(F16, 3, 197, 12, 64)),
    "planes_to_pixels_u8": case(partial(tf.transpose, perm=[1, 2, 0]), below(256, U8, 3, 500, 700)),
    "adjoint_c64": case(tf.linalg.adjoint, normal(C64, 5, 150, 210)),
    "every_other_f32": case(lambda x: x[:, ::2, 1::2], normal(F32, 6, 300, 500)),
    "roll_f32": case(lambda x: tf.roll(x, [-3, -3], [1, 2]), normal(F32, 1, 56, 56, 96)),
    "pad_i8": case(lambda x: tf.pad(x, [[3, 3], [3, 3], [0, 1]]), below(99, I8, 300, 300, 3)),
    "space_to_depth_f32": case(lambda x: tf.nn.space_to_depth(x, 2), normal(F32, 1, 416, 416, 3)),
    "patches_f32": case(
        lambda x: tf.image.extract_patches(x, [1, 5, 5, 1], [1, 2, 2, 1], [1] * 4, "SAME"),
        normal(F32, 2, 90, 90, 6),
    ),
    "reverse_sequences_f32": case(
        partial(tf.reverse_sequence, seq_axis=1), normal(F32, 40, 120, 80), below(120, I32, 40)
    ),
}
INDEXING = {
    "embedding_tiny_f32": case(tf.gather, normal(F32, 900, 24), below(900, I64, 1, 6)),
    "gather_columns_f64": case(
        partial(tf.gather, axis=1), normal(F64, 900, 400), below(400, I32, 130)
    ),
    "gather_batched_f16": case(
        partial(tf.gather, batch_dims=1), normal(F16, 64, 3000), below(3000, I32, 64, 900)
    ),
    "palette_u8": case(tf.gather, below(256, U8, 256, 3), below(256, I32, 360, 480)),
    "boolean_mask_f32": case(tf.boolean_mask, normal(F32, 60_000, 4), mask(0.4, 60_000)),
    "scatter_add_f64": case(
        tf.tensor_scatter_nd_add,
        normal(F64, 200, 200),
        below(200, I32, 70_000, 2),
        normal(F64, 70_000),
    ),
    "segment_mean_f64": case(tf.math.segment_mean, normal(F64, 25_000, 7), ascending(900, 25_000)),
    "bincount_i32": case(partial(tf.math.bincount, minlength=256), below(256, I32, 300_000)),
    "argsort_f64": case(partial(tf.argsort, stable=True), normal(F64, 50_000)),
    "sort_rows_i32": case(tf.sort, below(1 << 30, I32, 6000, 17)),
    "top_k_bf16": case(lambda x: tf.math.top_k(x, 40).values, normal(BF16, 2, 50_257)),
    "unique_counts_i32": case(lambda x: tf.unique_with_counts(x)[2], below(700, I32, 90_000)),
}
PRODUCTS = {
    "matmul_tiny_f32": case(tf.matmul, normal(F32, 1, 20), normal(F32, 20, 6)),
    "matmul_odd_f32": case(tf.matmul, normal(F32, 333, 517), normal(F32, 517, 129)),
    "matvec_f64": case(tf.linalg.matvec, normal(F64, 900, 700), normal(F64, 700)),
    "gram_tall_f64": case(lambda x: tf.matmul(x, x, transpose_a=True), normal(F64, 20_000, 12)),
    "matmul_row_bf16": case(tf.matmul, normal(BF16, 1, 1024), normal(BF16, 1024, 2816)),
    "matmul_heads_f16": case(partial(tf.matmul, transpose_b=True), *[normal(F16, 12, 77, 64)] * 2),
    "matmul_i32": case(tf.matmul, below(99, I32, 150, 200), below(99, I32, 200, 90)),
    "matmul_c128": case(tf.matmul, normal(C128, 96, 80), normal(C128, 80, 112)),
    "rotate_points_f32": case(
        partial(tf.einsum, "bij,bnj->bni"), normal(F32, 16, 3, 3), normal(F32, 16, 4096, 3)
    ),
    "bilinear_form_f32": case(
        partial(tf.einsum, "bi,oij,bj->bo"),
        normal(F32, 100, 48),
        normal(F32, 30, 48, 56),
        normal(F32, 100, 56),
    ),
}
WINDOWS = {
    "conv1d_strided_f32": case(convolve(5), normal(F32, 1, 32_000, 1), normal(F32, 10, 1, 96)),
    "conv1d_f64": case(convolve(), normal(F64, 4, 500, 12), normal(F64, 7, 12, 20)),
    "conv2d_stem_f16": case(convolve(2), normal(F16, 1, 128, 128, 3), normal(F16, 7, 7, 3, 32)),
    "conv2d_dilated_f32": case(
        convolve(1, 6), normal(F32, 1, 33, 33, 80), normal(F32, 3, 3, 80, 48)
    ),
    "conv2d_grouped_f32": case(convolve(), normal(F32, 2, 20, 20, 96), normal(F32, 3, 3, 8, 96)),
    "blur_one_channel_f32": case(convolve(), normal(F32, 1, 400, 400, 1), normal(F32, 5, 5, 1, 1)),
    "depthwise_bf16": case(depthwise, normal(BF16, 1, 38, 38, 144), normal(BF16, 5, 5, 144, 1)),
    "depthwise_filter_gradient_f32": case(
        gradient(depthwise, 1), normal(F32, 4, 30, 30, 72), normal(F32, 3, 3, 72, 1)
    ),
    "conv1d_input_gradient_f32": case(
        gradient(convolve(2)), normal(F32, 6, 400, 40), normal(F32, 5, 40, 56)
    ),
    "average_pool_gradient_f32": case(
        gradient(lambda x: tf.nn.avg_pool2d(x, 3, 2, "SAME")), normal(F32, 4, 35, 35, 48)
    ),
    "max_pool1d_f16": case(lambda x: tf.nn.max_pool1d(x, 4, 4, "VALID"), normal(F16, 8, 2000, 24)),
    "dilation_f32": case(
        lambda x, w: tf.nn.dilation2d(x, w, [1] * 4, "SAME", "NHWC", [1] * 4),
        normal(F32, 1, 200, 200, 2),
        normal(F32, 3, 3, 2),
    ),
    "upsample_f32": case(lambda x: tf.image.resize(x, [130, 130]), normal(F32, 1, 33, 33, 21)),
    "shrink_u8": case(
        lambda x: tf.image.resize(x, [150, 200], antialias=True), below(256, U8, 1, 600, 800, 3)
    ),
    "rgb_to_hsv_f32": case(tf.image.rgb_to_hsv, uniform(F32, 300, 300, 3)),
    "fft2d_c64": case(tf.signal.fft2d, normal(C64, 3, 120, 160)),
    "fft_prime_c128": case(tf.signal.fft, normal(C128, 20, 1009)),
    "irfft_f32": case(tf.signal.irfft, normal(C64, 150, 513)),
    "dct_f32": case(tf.signal.dct, normal(F32, 1000, 40)),
}


def coordinates(rows: int, columns: int, count: int) -> Operand:
    """The indices of a sparse matrix, in order."""

    def make(random: np.random.Generator) -> Array:
        places = np.sort(random.choice(rows * columns, count, replace=False))
        return np.stack(np.divmod(places, columns), 1)

    return make


def on_sparse(function: Callable[..., Any], rows: int, count: int, operands: int = 1) -> Case:
    """A function of sparse matrices with 1,000 columns, of whose result the values are compared."""

    def call(*parts: Any) -> Any:
        pairs = zip(parts[::2], parts[1::2], strict=True)
        result = function(*(tf.SparseTensor(*pair, [rows, 1000]) for pair in pairs))
        return result.values if isinstance(result, tf.SparseTensor) else result

    return case(call, *[coordinates(rows, 1000, count), normal(F32, count)] * operands)


def hashed_cross(*columns: Any) -> Any:
    return tf.sparse.cross_hashed(
        [tf.sparse.map_values(tf.cast, x * 99, tf.int64) for x in columns], 1000
    )


def block_lstm(x: Any, weights: Any) -> Any:
    state, zeros = tf.zeros([x.shape[1], weights.shape[1] // 4]), tf.zeros(weights.shape[1] // 4)
    peepholes = {"wci": zeros, "wcf": zeros, "wco": zeros, "b": tf.zeros(weights.shape[1])}
    return tf.raw_ops.BlockLSTM(
        seq_len_max=tf.constant(x.shape[0], tf.int64),
        x=x,
        cs_prev=state,
        h_prev=state,
        w=weights / 20,
        **peepholes,
    ).h


def ctc_loss(logits: Any, labels: Any) -> Any:
    return tf.compat.v1.nn.ctc_loss(tf.sparse.from_dense(labels + 1), logits, [100] * 8)


SPARSE = {
    f"sparse_{name}_{count}": on_sparse(function, count // 8, count, operands)
    for count in (256, 100_000)
    for name, function, operands in [
        ("add", tf.sparse.add, 2),
        ("concat", lambda a, b: tf.sparse.concat(1, [a, b]), 2),
        ("cross", hashed_cross, 2),
        ("reduce_sum", partial(tf.sparse.reduce_sum, axis=1), 1),
        ("slice", partial(tf.sparse.slice, start=[3, 100], size=[5000, 500]), 1),
        ("softmax", tf.sparse.softmax, 1),
    ]
}
SEQUENCES = {
    "block_lstm": case(block_lstm, normal(F32, 50, 8, 64), normal(F32, 192, 512)),
    "ctc_greedy": case(
        lambda x: tf.nn.ctc_greedy_decoder(x, [100] * 8)[0][0].values, normal(F32, 100, 8, 80)
    ),
    "ctc_beam_search": case(
        lambda x: tf.nn.ctc_beam_search_decoder(3 * x, [100] * 4, 20)[1], normal(F32, 100, 4, 40)
    ),
    "ctc_loss": case(ctc_loss, normal(F32, 100, 8, 40), below(38, I32, 8, 20)),
    "set_intersection": case(
        lambda a, b: tf.sets.intersection(a, b).values, *[below(50, I64, 500, 20)] * 2
    ),
    "tridiagonal_solve": case(
        lambda a, b: tf.linalg.tridiagonal_solve(a + [[0], [3], [0]], b),
        uniform(F32, 3, 20_000),
        normal(F32, 20_000, 2),
    ),
}
SAMPLERS = {
    "random_gamma": case(
        lambda a: tf.random.stateless_gamma([100, 200], [1, 2], a * 5), uniform(F32, 200)
    ),
    "random_poisson": case(
        lambda a: tf.random.stateless_poisson([100, 200], [1, 2], a * 30), uniform(F32, 200)
    ),
}


def factorizations(dtype: Any, *shape: int) -> dict[str, Case]:
    definite, general = covariance(dtype, *shape), normal(dtype, *shape, shape[-1])
    cases = {
        "cholesky": case(tf.linalg.cholesky, definite),
        "triangular_solve": case(tf.linalg.triangular_solve, definite, general),
        "lu": case(lambda x: tf.linalg.lu(x).lu, definite),
        "det": case(lambda x: tf.linalg.det(x * 1.25), definite),
        "inv": case(tf.linalg.inv, definite),
        "solve": case(tf.linalg.solve, definite, normal(dtype, *shape, 2)),
        "qr": case(orthogonal_triangular, general),
        "eigvalsh": case(tf.linalg.eigvalsh, definite),
        "eigh": case(eigenvectors, definite),
        "singular_values": case(partial(tf.linalg.svd, compute_uv=False), general),
        "svd": case(singular_vectors, general),
    }
    suffix = f"{'x'.join(map(str, shape))}_f{np.finfo(dtype).bits}"
    return {f"linalg_{name}_{suffix}": each for name, each in cases.items()}


CASES = (
    ELEMENTWISE | REDUCTIONS | MOVES | INDEXING | PRODUCTS | WINDOWS | SPARSE | SEQUENCES | SAMPLERS
)
CASES |= factorizations(F32, 200) | factorizations(F64, 2000, 3)


def check(result: Array, expected: Array) -> None:
    dtype = F32 if expected.dtype == BF16 else expected.dtype  # NumPy has no bf16 of its own.
    if (result.shape, result.dtype) != (expected.shape, dtype):
        raise trestle.Error(f"the result is {result.dtype}{list(result.shape)}")
    if expected.dtype.kind in "biu":
        agrees = np.array_equal(result, expected)
    else:
        tolerance = TOLERANCES.get(expected.dtype.name, 1e-9)
        result, expected = result.astype(C128), expected.astype(C128)
        agrees = np.abs(result - expected).max() <= tolerance * np.abs(expected).max()
    if not agrees:
        raise trestle.Error("the result is not TensorFlow's")


def measure(each: Case, options: argparse.Namespace) -> dict[str, float]:
    """The median over the rounds of each runtime's median time for a call, in milliseconds."""
    random = np.random.default_rng(0)
    arrays = {f"operand{index}": make(random) for index, make in enumerate(each.operands)}
    tensors = [tf.constant(array) for array in arrays.values()]
    specs = [tf.TensorSpec(array.shape, array.dtype, name) for name, array in arrays.items()]
    traced = tf.function(lambda *x: tf.identity(each.function(*x), "y"), autograph=False)
    function = traced.get_concrete_function(*specs)
    graph = function.graph.as_graph_def().SerializeToString()
    model = trestle.load(graph, fetch="y", threads=options.threads)
    check(model(**arrays)["y"], np.asarray(function(*tensors)))
    calls = {"trestle": partial(model, **arrays), "tensorflow": partial(function, *tensors)}
    rounds = [
        {name: median_milliseconds(call, options.seconds) for name, call in calls.items()}
        for _ in range(options.rounds)
    ]
    return {name: statistics.median(times[name] for times in rounds) for name in calls}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("filter", nargs="?", default="", help="a regular expression that names must contain")
    add("--threads", type=int, default=1)
    add("--rounds", type=int, default=5)
    add("--seconds", type=float, default=0.02, help="for each runtime in each round")
    options = parser.parse_args()
    names = [name for name in CASES if re.search(options.filter, name)]
    if not names:
        parser.error(f"no case matches {options.filter}")
    tf.config.threading.set_intra_op_parallelism_threads(options.threads)
    tf.config.threading.set_inter_op_parallelism_threads(1)
    rows = {}
    for name in names:
        try:
            rows[name] = measure(CASES[name], options)
        except trestle.Error as error:
            print(f"{name}: {error}", file=sys.stderr)
    print_table("A call, ms", ["tensorflow"], rows)
    return int(len(rows) < len(names))


if __name__ == "__main__":
    sys.exit(main())
