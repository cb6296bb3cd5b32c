"""Ragged tensors, and the values that variants hold."""

import numpy as np
import tensorflow as tf
from differential import INDICES
from tensorflow.python.ops import composite_tensor_ops

from .sparse import splits
from .table import case

raw = tf.raw_ops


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


@case("RaggedFillEmptyRows")
def fill_rows(op, d):
    return op(d.indices([4], 6, tf.int64), d.x([4]), d.option(6, tf.int64), d.x([]))


@case("RaggedTensorToVariant RaggedTensorFromVariant")
def as_variant(_, d):
    dtype, index, is_batched = d.pick(tf.float32, tf.string), d.pick(*INDICES), d.flag()
    nested = [d.given(part, index) for part in [splits(d, 4), splits(d, 7)][d.int(0, 2) :]]
    rank = len(nested)
    rows = raw.RaggedTensorToVariant(
        rt_nested_splits=nested,
        rt_dense_values=d.x([7, *d.dims(0, 1)], dtype),
        batched_input=is_batched,
    )
    if is_batched and rank and d.flag():
        rows, rank = tf.reshape(rows, [2, 2]), rank + 1
    return raw.RaggedTensorFromVariant(
        encoded_ragged=rows,
        input_ragged_rank=-1,
        output_ragged_rank=rank,
        Tvalues=dtype,
        Tsplits=index,
    )


@case("RaggedTensorToVariantGradient", draws=1)
def mapped_gradient(_, d):
    values = tf.ensure_shape(d.x([7, 2]), [None, 2])
    rows = tf.RaggedTensor.from_row_splits(values, splits(d, 7), validate=False)
    spec = tf.RaggedTensorSpec([None, 2], ragged_rank=0)
    mapped = tf.map_fn(lambda row: tf.cumsum(row) ** 2, rows, fn_output_signature=spec)
    return mapped.row_splits, mapped.values, tf.gradients(mapped.values, values)


@case("OptionalFromValue OptionalNone OptionalHasValue OptionalGetValue", draws=1)
def optional(_, d):
    full = raw.OptionalFromValue(components=[d.x([2]), d.x([], tf.int32)])
    doubled = raw.AddN(inputs=[full, raw.ZerosLike(x=full), full])
    values = raw.OptionalGetValue(
        optional=doubled, output_types=[tf.float32, tf.int32], output_shapes=[None, None]
    )
    return values, [raw.OptionalHasValue(optional=x) for x in (full, raw.OptionalNone())]


@case("CompositeTensorVariantFromComponents CompositeTensorVariantToComponents", draws=1)
def composite(_, d):
    values = tf.ensure_shape(d.x([7], tf.string), [None])
    x = tf.RaggedTensor.from_row_splits(values, splits(d, 7), validate=False)
    packed = composite_tensor_ops.composite_tensor_to_variants(x)
    y = composite_tensor_ops.composite_tensor_from_variant(packed, tf.type_spec_from_value(x))
    return y.values, y.row_splits
