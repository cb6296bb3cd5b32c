"""Signals, linear algebra and special functions."""

import numpy as np
import tensorflow as tf
from differential import COMPLEXES, WIDE_FLOATS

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


@case("BandedTriangularSolve TridiagonalSolve TridiagonalMatMul")
def banded(op, d):
    batch, size, dtype = d.dims(0, 1), d.int(3, 6), d.pick(*WIDE_FLOATS, *COMPLEXES)
    b = d.x([*batch, size, 2], dtype)
    if "MatMul" in op.name:
        return op(*(d.x([*batch, 1, size], dtype) for _ in range(3)), b)
    bands = d.x([*batch, 3 if "Tridiagonal" in op.name else d.int(1, 3), size], dtype, 1, 4)
    return op(bands, b, lower=d.flag(), adjoint=d.flag(), partial_pivoting=d.flag())


@case("MatrixSquareRoot MatrixLogarithm")
def matrix_function(op, d):
    size = d.int(1, 5)
    dtype = d.pick(*COMPLEXES, *(WIDE_FLOATS if "Root" in op.name else []))
    return op(d.given(d.values([2, size, size], dtype, -1, 1) + 4 * np.eye(size), dtype))


@case("Eig")
def any_eigenvectors(op, d):
    x = matrices(d)[0]
    wide = tf.complex64 if x.dtype.real_dtype == tf.float32 else tf.complex128
    values, vectors = op(x, Tout=wide)
    product = tf.matmul(vectors * values[..., None, :], tf.linalg.inv(vectors))
    return tf.abs(op(x, Tout=wide, compute_v=False)[0]), product, tf.norm(vectors, axis=-2)


@case("BesselJ0 BesselJ1 BesselY0 BesselY1 BesselK0 BesselK1 BesselK0e BesselK1e", draws=1)
@case("Dawsn Expint FresnelCos FresnelSin Spence", draws=1)
def special_function(op, d):
    x = d.given(np.exp(d.rng.uniform(-3, 4, 30)), d.pick(*WIDE_FLOATS))
    y = op(x * d.pick(1, -1) if op.name[0] in "DF" or "J" in op.name else x)
    return tf.math.log(y) if "K" in op.name else tf.asinh(y)  # So that small values count too.


@case("IgammaGradA RandomGammaGrad")
def gamma_gradient(op, d):
    dtype = d.pick(*WIDE_FLOATS)
    return op(
        d.given(np.round(d.rng.uniform(0.1, 9, [9, 1]) * 2 + 1) / 2, dtype),
        d.x([7], dtype, 0.01, 12),
    )


@case("IsotonicRegression")
def isotonic(op, d):
    return op(d.x([*d.dims(0, 2), 9], d.pick(*WIDE_FLOATS, tf.int32)), output_dtype=tf.float64)


@case("NearestNeighbors")
def neighbours(op, d):
    return op(d.x([4, 3]), d.x([5, 3]), d.option(d.int(1, 6), tf.int64))
