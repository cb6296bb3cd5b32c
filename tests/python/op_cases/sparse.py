"""Sparse tensors and matrices, sets, counts and crosses."""

import numpy as np
import tensorflow as tf
from differential import INDICES, WIDE_FLOATS

from .table import Op, case

raw = tf.raw_ops


def sparse(d, is_ordered=True, dims=(5, 4), dtype=tf.float32, low=-3):
    indices = np.argwhere(d.rng.random(dims) < d.pick(0, 0.3, 0.3, 0.5, 0.7))
    indices = indices if is_ordered else d.rng.permutation(indices)
    return d.given(indices, tf.int64), d.x([len(indices)], dtype, low), d.option(dims, tf.int64)


@case("SparseReshape")
def sparse_reshape(op, d):
    indices, _, shape = sparse(d)
    return op(indices, shape, d.option([2, -1, 2], tf.int64))


@case("SparseReorder SparseFillEmptyRows")
def of_sparse(op, d):
    return op(*sparse(d, False), default_value=d.x([]))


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


@case("SparseReduceSum SparseReduceMax SparseReduceSumSparse SparseReduceMaxSparse")
def reduce(op, d):
    axes = d.option(d.pick([0], [-1], [2, 0], [1], [0, 1, 2]))
    return op(*sparse(d, False, [3, 2, 4], d.pick(tf.float32, tf.int32)), axes, keep_dims=d.flag())


@case("SparseSoftmax")
def softmax(op, d):
    return op(*sparse(d, d.flag(), d.dims(2, 3), d.pick(*WIDE_FLOATS)))


@case("SparseAdd SparseAddGrad SparseSparseMaximum SparseSparseMinimum")
def of_two(op, d):
    dims = d.dims(1, 3, 2)
    a, b = sparse(d, dims=dims), sparse(d, dims=dims)
    threshold = d.x([], low=0, high=2)
    if "Grad" not in op.name:
        return op(*a, *b, thresh=threshold)
    indices, values, _ = raw.SparseAdd(
        **dict(
            zip(
                ["a_indices", "a_values", "a_shape", "b_indices", "b_values", "b_shape"],
                a + b,
                strict=True,
            )
        ),
        thresh=threshold,
    )
    return op(values, a[0], b[0], indices)


@case("SparseSlice SparseSliceGrad")
def slice_of(op, d):
    indices, values, shape = sparse(d)
    start, size = (d.option(d.rng.integers(low, low + 4, 2), tf.int64) for low in (0, 2))
    part = raw.SparseSlice(indices=indices, values=values, shape=shape, start=start, size=size)
    return op(part[1], indices, start, part[0]) if "Grad" in op.name else part


@case("SparseConcat")
def concat(op, d):
    axis, dtype = d.int(-3, 2), d.pick(tf.float32, tf.string)
    parts = [sparse(d, True, np.roll([size, 2, 3], axis).tolist(), dtype) for size in d.dims(2, 3)]
    return op(*map(list, zip(*parts, strict=True)), concat_dim=axis)


@case("SparseSplit")
def split(op, d):
    return op(d.option(d.int(-2, 1), tf.int64), *sparse(d, dims=[7, 5]), num_split=d.int(1, 4))


@case("SparseFillEmptyRowsGrad RaggedFillEmptyRowsGrad")
def fill_gradient(op, d):
    return op(d.given(d.rng.permutation(7)[:4]), d.x([7]))


@case("SparseSegmentSumGradV2 SparseSegmentMeanGradV2 SparseSegmentSqrtNGradV2", draws=1)
def segment_gradient(op, d):
    return op(d.x([3, 2]), d.indices([6], 9), d.given([0, 0, 1, 2, 2, 2], d.pick(*INDICES)), 9)


@case("DenseToDenseSetOperation DenseToSparseSetOperation SparseToSparseSetOperation SetSize")
def sets(op, d):
    leading, dtype = d.dims(1, 2), d.pick(*INDICES, tf.string)
    operands = []
    for kind in op.name.removesuffix("SetOperation").split("To"):
        dims = [*leading, d.int(2, 6)]
        operands += [d.x(dims, dtype)] if kind == "Dense" else sparse(d, True, dims, dtype)
    return op(*operands, set_operation=d.pick("a-b", "b-a", "intersection", "union"))


def splits(d, total):
    return np.array([0, *np.sort(d.rng.integers(0, total + 1, 3)), total])


@case("DenseCountSparseOutput SparseCountSparseOutput RaggedCountSparseOutput")
def count(op, d):
    dtype, dims = d.pick(*INDICES), d.pick([7], [3, 5])
    if "Ragged" in op.name:
        operands = [d.given(splits(d, 7)), values := d.x([7], dtype, 0)]
    elif "Dense" in op.name:
        operands = [values := d.x(dims, dtype, 0)]
    else:
        operands = _, values, _ = sparse(d, True, dims, dtype, 0)
    weights = tf.cast(values, tf.float32) + 0.5 if d.flag() else tf.zeros([0], tf.int64)
    limits = {"minlength": d.pick(-1, 0, 2, 9), "maxlength": d.pick(-1, -1, 0, 2, 9)}
    return op(*operands, weights, binary_output=d.flag(), **limits)


@case("SparseCross SparseCrossV2 SparseCrossHashed RaggedCross")
def cross(op, d):
    def dtype():
        return d.pick(tf.string, tf.int64)

    is_ragged, is_hashed = "Ragged" in op.name, d.flag()
    columns = [sparse(d, True, [4, 3], dtype()) for _ in range(d.int(1, 2))]
    indices, values, shapes = map(list, zip(*columns, strict=True))
    dense = [d.x([4, 2], dtype()) for _ in range(d.int(0, 2))]
    out = tf.int64 if is_hashed else tf.string
    attrs = {"hashed_output": is_hashed, "num_buckets": d.pick(0, 1000), "hash_key": 956888297470}
    if is_ragged:
        order = "".join(d.rng.permutation([*"R", *"S" * len(values), *"D" * len(dense)]))
        ragged = [d.x([7], dtype())], [d.given(splits(d, 7))]
        return op(
            *ragged,
            indices,
            values,
            shapes,
            dense,
            order,
            **attrs,
            out_values_type=out,
            out_row_splits_type=tf.int64,
        )
    attrs |= {"strong_hash": d.flag(), "salt": [137, 173], "sep": d.given("+")}
    return op(indices, values, shapes, dense, **attrs, out_type=out, internal_type=out)


def csr(d, dims):
    indices, values, _ = sparse(d, dims=dims)
    indices = tf.ensure_shape(indices, [None, len(dims)])
    return raw.SparseTensorToCSRSparseMatrix(indices=indices, values=values, dense_shape=dims)


def parts(matrix):
    return raw.CSRSparseMatrixToSparseTensor(sparse_matrix=matrix, type=tf.float32)


@case("SparseTensorToCSRSparseMatrix CSRSparseMatrixToSparseTensor CSRSparseMatrixToDense", draws=1)
@case("DenseToCSRSparseMatrix CSRSparseMatrixComponents SparseMatrixTranspose", draws=1)
def of_matrix(op, d):
    dims = [*d.dims(0, 1), 3, 4]
    x = tf.ensure_shape(d.x(dims), dims)
    a = csr(d, dims)
    if "ToCSR" in op.name or "ToSparse" in op.name:
        return parts(op(x, tf.where(x > 0)) if "Dense" in op.name else a)
    if "Components" in op.name or "ToDense" in op.name:
        return op(a, index=dims[0] - 1 if len(dims) > 2 else 0, type=tf.float32)
    return parts(op(a, type=tf.float32))


@case("SparseMatrixMatMul SparseMatrixSparseMatMul")
def matrix_product(op, d):
    batch, flags = d.dims(0, 1), {"transpose_a": d.flag(), "adjoint_b": d.flag()}
    a = csr(d, batch + [3, 4][:: -1 if flags["transpose_a"] else 1])
    dims = batch + [4, 5][:: -1 if flags["adjoint_b"] else 1]
    if op.name == "SparseMatrixMatMul":
        return op(a, d.x(dims), **flags, transpose_output=d.flag())
    return parts(op(a, csr(d, dims), **flags, type=tf.float32))


@case("SerializeSparse DeserializeSparse SerializeManySparse DeserializeManySparse", draws=1)
def serialize(op, d):
    dtype = d.pick(tf.float32, tf.string)
    if "Many" in op.name:
        texts = Op("SerializeManySparse")(*sparse(d, True, [4, 2, 3], dtype))
        return raw.DeserializeManySparse(serialized_sparse=texts, dtype=dtype)
    a, b = (Op("SerializeSparse")(*sparse(d, True, d.dims(2, 2), dtype)) for _ in range(2))
    return raw.DeserializeSparse(serialized_sparse=d.pick(a, [[a, b], [b, b]]), dtype=dtype)
