"""Signals, linear algebra, random numbers, and sparse and ragged tensors."""

import numpy as np
import tensorflow as tf
from differential import COMPLEXES, FLOATS, INDICES, WIDE_FLOATS

from .table import case


@case(" ".join(f"{kind}FFT{n}" for kind in ("", "I", "R", "IR") for n in ("", "2D", "3D")))
def fourier(op, d):
    rank, dtype = int(op.name[-2]) if "D" in op.name else 1, d.pick(*COMPLEXES)
    lengths = [d.pick(1, 4, 5, 12) for _ in range(rank)]
    dims = d.dims(0, 1) + [size + d.int(0, 1) for size in lengths]
    attrs = {"fft_length": d.option(lengths), "Tcomplex": dtype, "Treal": dtype.real_dtype}
    if op.name.startswith("IR"):  # Of anything but a real signal's spectrum it is not defined.
        return op(real_spectrum(d, dims, lengths, dtype), **attrs)
    return op(d.x(dims, dtype.real_dtype if op.name.startswith("R") else dtype), **attrs)


def real_spectrum(d, dims, lengths, dtype):
    axes = range(-len(lengths), 0)
    return d.given(np.fft.rfftn(d.values(dims, dtype.real_dtype), lengths, axes), dtype)


def matrices(d, is_square=True):
    rows = d.int(1, 5)
    dims = [*d.dims(0, 1), rows, rows if is_square else d.int(1, 5)]
    dtype = d.pick(*WIDE_FLOATS, *COMPLEXES)
    values = d.values(dims, dtype, -1, 1) + 4 * np.eye(*dims[-2:])[:: -1 if d.flag() else 1]
    return d.given(values, dtype), dims


@case("MatrixInverse MatrixDeterminant LogMatrixDeterminant Lu")
def of_square(op, d):
    return op(matrices(d)[0], adjoint=d.flag())


@case("Cholesky")
def cholesky(op, d):
    x = matrices(d)[0]
    return op(tf.matmul(x, x, adjoint_b=True))


@case("MatrixSolve MatrixTriangularSolve MatrixSolveLs")
def solve(op, d):
    a, dims = matrices(d, "Ls" not in op.name)
    if "Triangular" in op.name:
        a += 9 * tf.eye(dims[-1], dtype=a.dtype)
    b = d.x([*dims[:-1], 2], a.dtype)
    return op(a, b, adjoint=d.flag(), lower=d.flag(), l2_regularizer=0.5, fast=d.flag())


@case("Qr")
def qr(op, d):
    return op(matrices(d, False)[0], full_matrices=d.flag())


# Vectors are defined only up to their phases, so their products are compared.


@case("Svd")
def svd(op, d):
    x, dims = matrices(d, False)
    s, u, v = op(x, full_matrices=d.flag())
    count = min(dims[-2:])
    product = tf.matmul(u[..., :count] * s[..., None, :], v[..., :count], adjoint_b=True)
    return op(x, compute_uv=False)[0], product, tf.matmul(u, u, adjoint_a=True)


@case("SelfAdjointEigV2")
def eigenvectors(op, d):
    x = matrices(d)[0]
    x += tf.linalg.adjoint(x)
    values, vectors = op(x)
    product = tf.matmul(vectors * values[..., None, :], vectors, adjoint_b=True)
    return op(x, compute_v=False)[0], product


def random_options(d, name):
    dtype = d.pick(*([tf.uint32, tf.uint64] if "Full" in name else FLOATS))
    bounds = d.pick(*INDICES)
    return {
        "shape": d.option([3, d.int(0, 5)]),
        "dtype": dtype,
        "minval": d.given(-4, bounds),
        "maxval": d.given(1000, bounds),
        "logits": d.x([1, 5]),
        "num_samples": d.option(9),
    }


@case("RandomUniform RandomStandardNormal TruncatedNormal RandomUniformInt Multinomial")
def stateful_random(op, d):
    return op(**random_options(d, op.name), seed=d.int(1, 99), seed2=d.int(0, 99))


@case(
    "StatelessRandomUniform StatelessRandomNormal StatelessTruncatedNormal StatelessMultinomial "
    "StatelessRandomUniformInt StatelessRandomUniformFullInt StatelessRandomUniformV2 "
    "StatelessRandomNormalV2 StatelessTruncatedNormalV2 StatelessRandomUniformIntV2 "
    "StatelessRandomUniformFullIntV2 StatelessRandomGetKeyCounter StatelessRandomGetKeyCounterAlg "
    "StatelessRandomGetAlg"
)
def stateless_random(op, d):
    source = {"key": d.x([1], tf.uint64, 0, 2**40), "counter": d.x([2], tf.uint64, 0, 2**40)}
    return op(**random_options(d, op.name), **source, seed=d.x([2], d.pick(*INDICES)), alg=1)


@case("RandomShuffle")
def shuffle(op, d):
    return op(d.x([7, 2]), seed=d.int(1, 99), seed2=d.int(0, 99))


def sparse(d, is_ordered=True):
    indices = np.argwhere(d.rng.random([5, 4]) < 0.3)
    indices = indices if is_ordered else d.rng.permutation(indices)
    return d.given(indices, tf.int64), d.x([len(indices)]), d.option([5, 4], tf.int64)


@case("SparseReshape")
def sparse_reshape(op, d):
    indices, _, shape = sparse(d)
    return op(indices, shape, d.option([2, -1, 2], tf.int64))


@case("SparseReorder SparseFillEmptyRows SparseReduceSum")
def of_sparse(op, d):
    return op(*sparse(d, False), default_value=d.x([]), reduction_axes=[d.int(-2, 1)])


@case("SparseTensorDenseAdd SparseDenseCwiseMul SparseDenseCwiseDiv SparseDenseCwiseAdd")
def with_dense(op, d):
    return op(*sparse(d), d.x([4] if "Cwise" in op.name else [5, 4]))


@case("SparseTensorDenseMatMul")
def sparse_matmul(op, d):
    flips = {"adjoint_a": d.flag(), "adjoint_b": d.flag()}
    dims = [5 if flips["adjoint_a"] else 4, 3]
    return op(*sparse(d), d.x(dims[:: -1 if flips["adjoint_b"] else 1]), **flips)


@case("SparseBincount")
def sparse_bincount(op, d):
    indices, weights, shape = sparse(d)
    values = tf.cast(tf.abs(weights), tf.int64)
    return op(indices, values, shape, d.option(2, tf.int64), weights, binary_output=d.flag())


def splits(d, total):
    return np.array([0, *np.sort(d.rng.integers(0, total + 1, 3)), total])


@case("RaggedBincount")
def ragged_bincount(op, d):
    return op(d.given(splits(d, 7)), d.indices([7], 4, tf.int32), 3, d.x([7]), d.flag())


@case("RaggedRange")
def ragged_range(op, d):
    return op(d.x([4], tf.int32), d.x(d.pick([], [4]), tf.int32, 0, 9), d.option(d.pick(2, -1)))


@case("RaggedTensorToTensor RaggedTensorToSparse RaggedGather")
def of_ragged(op, d):
    nested, rest = [splits(d, 4), splits(d, 7)], d.dims(0, 1)
    inputs = [d.given(part) for part in nested]
    values = tf.ensure_shape(d.x([7, *rest]), [None] * (1 + len(rest)))
    if "Gather" in op.name:
        dims = d.dims(1, 2)
        return op(inputs, values, d.indices(dims, 4), OUTPUT_RAGGED_RANK=1 + len(dims))
    if "Sparse" in op.name:
        return op(inputs, values)
    if d.flag():
        shape = d.option(d.pick(-1, [-1, 2, *rest], [6, 9, *rest], [3, -1, *rest]), tf.int64)
        return op(shape, values, d.x(d.pick([], rest)), inputs[1:], ["ROW_SPLITS"])
    kinds = ["ROW_SPLITS"] * 2
    if d.flag():
        kinds = ["FIRST_DIM_SIZE", "VALUE_ROWIDS", "VALUE_ROWIDS"]
        inputs = [d.given(4), *(d.given(np.repeat(range(4), np.diff(part))) for part in nested)]
    shape = d.option(d.pick(-1, [-1, 2, 3, *rest]), tf.int64)
    return op(shape, values, d.x([]), inputs, kinds)
