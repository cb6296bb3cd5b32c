"""Ops that reshape, cut, join, index, count and sort."""

import numpy as np
import tensorflow as tf
from differential import ANY, FLOATS, INDICES, NUMBERS, REALS, WIDE_FLOATS

from .table import case


def array(d, low=1, dtypes=ANY):
    dims = d.dims(low, smallest=d.pick(0, 1, 1, 2))
    return d.x(dims, d.pick(*dtypes)), dims


@case("Shape Size Rank Where Squeeze")
def query(op, d):
    return op(array(d, 0)[0], out_type=d.pick(*INDICES))


@case("ShapeN IdentityN")
def several(op, d):
    return op([d.x(d.dims()), d.x(d.dims())])


@case("EnsureShape PlaceholderWithDefault")
def declared_shape(op, d):
    return op(d.x([2, 3]), shape=[None, 3])


@case("Reshape")
def reshape(op, d):
    x, dims = array(d)
    return op(x, d.option([*dims[:0:-1], d.pick(-1, dims[0])], d.pick(*INDICES)))


@case("ExpandDims")
def expand_dims(op, d):
    x, dims = array(d, 0)
    return op(x, d.option(d.axis([*dims, 1])))


@case("Fill Empty")
def fill(op, d):
    shape = d.option(d.dims(smallest=0))
    return op(shape, d.x([], d.pick(*ANY))) if op.name == "Fill" else op(shape, tf.int32, True)


@case("BroadcastTo")
def broadcast(op, d):
    dims = d.dims()
    return op(d.x(d.narrowed(dims), d.pick(*ANY)), d.option(dims))


@case("BroadcastArgs BroadcastGradientArgs")
def broadcast_shapes(op, d):
    dims = d.dims(2)
    return op(d.given(d.narrowed(dims), tf.int32), d.given(d.narrowed(dims), tf.int32))


@case("Tile")
def tile(op, d):
    x, dims = array(d)
    return op(x, d.option([d.int(0, 3) for _ in dims]))


@case("Transpose ConjugateTranspose")
def transpose(op, d):
    x, dims = array(d)
    return op(x, d.option(d.rng.permutation(len(dims))))


@case("Reverse ReverseV2")
def reverse(op, d):
    x, dims = array(d)
    flags = [d.flag() for _ in dims]
    if op.name == "Reverse":
        return op(x, d.option(flags, tf.bool))
    return op(x, d.option(np.flatnonzero(flags) - d.pick(0, len(dims))))


@case("Roll")
def roll(op, d):
    x, dims = array(d)
    return op(x, d.option([d.int(-5, 5), d.int(-5, 5)]), [d.axis(dims), d.axis(dims)])


@case("ReverseSequence")
def reverse_sequence(op, d):
    x, dims = array(d, 2)
    batch, time = map(int, d.rng.permutation(len(dims))[:2])
    return op(x, d.indices([dims[batch]], dims[time] + 1), seq_dim=time, batch_dim=batch)


@case("Slice")
def plain_slice(op, d):
    x, dims = array(d)
    begin = [d.int(0, size) for size in dims]
    return op(
        x, d.option(begin), d.option([d.int(-1, n - b) for n, b in zip(dims, begin, strict=False)])
    )


@case("StridedSlice StridedSliceGrad TensorStridedSliceUpdate")
def strided_slice(op, d):
    x, dims = array(d, dtypes=NUMBERS)
    count = d.int(1, len(dims))
    limits = [d.option(d.rng.integers(-5, 6, count)) for _ in range(2)]
    limits.append(d.option(d.rng.choice([1, 1, 2, -1, -2], count)))
    masks = {f"{name}_mask": d.int(0, 2**count - 1) for name in ("begin", "end")}
    masks |= {
        f"{name}_mask": d.pick(0, 1 << d.int(0, count - 1))
        for name in ("ellipsis", "new_axis", "shrink_axis")
    }
    part = tf.strided_slice(x, *limits, **masks)
    if op.name == "StridedSlice":
        return part
    return op(tf.shape(x) if "Grad" in op.name else x, *limits, part + part, **masks)


@case("Pad PadV2 MirrorPad MirrorPadGrad")
def pad(op, d):
    dims, dtype, mode = d.dims(1), d.pick(*REALS), d.pick("REFLECT", "SYMMETRIC")
    paddings = np.array([[d.int(0, size - (mode == "REFLECT")) for _ in "ab"] for size in dims])
    x = d.x(list(dims + paddings.sum(1)) if "Grad" in op.name else dims, dtype)
    return op(x, d.option(paddings), mode=mode, constant_values=d.x([], dtype))


@case("Concat ConcatV2 ConcatOffset")
def concat(op, d):
    dims, dtype = d.dims(1), d.pick(*ANY)
    axis = d.axis(dims)
    shapes = [np.where(np.arange(len(dims)) == axis % len(dims), n, dims) for n in (2, 0, 3)]
    if op.name == "ConcatOffset":
        return op(d.option(axis), [d.given(shape, tf.int32) for shape in shapes])
    parts = [d.x(list(shape), dtype) for shape in shapes]
    return op(values=parts, axis=d.option(axis), concat_dim=d.option(axis))


@case("Pack")
def pack(op, d):
    dims, dtype = d.dims(), d.pick(*ANY)
    return op([d.x(dims, dtype) for _ in range(d.int(1, 3))], axis=d.axis([*dims, 1]))


@case("Unpack Split SplitV")
def split(op, d):
    dims = d.dims(1)
    x, axis = d.x(dims, d.pick(*ANY)), d.axis(dims)
    if op.name == "Unpack":
        return op(x, num=dims[axis], axis=axis)
    if op.name == "Split":
        return op(d.option(axis), x, num_split=dims[axis])
    return op(x, d.option([d.int(0, dims[axis]), -1, 0]), d.option(axis), num_split=3)


@case("SpaceToBatchND BatchToSpaceND SpaceToBatch BatchToSpace")
def batch_blocks(op, d):
    block = d.dims(1, 3) if "ND" in op.name else [2, 2]
    rest = d.dims(0, 2) if "ND" in op.name else [3]
    margins = np.array([[d.int(0, 1), d.int(0, 1)] for _ in block])
    if op.name.startswith("Space"):
        x = d.x([2, *(3 * np.array(block) - margins.sum(1)), *rest])
    else:
        x = d.x([2 * np.prod(block), *[3] * len(block), *rest])
    if "ND" in op.name:
        return op(x, d.option(block), d.option(margins))
    return op(x, d.option(margins), block_size=2)


@case("SpaceToDepth DepthToSpace")
def depth_blocks(op, d):
    size = d.int(2, 3)
    return op(d.x([2, size, 2 * size, 2 * size * size], d.pick(*ANY)), block_size=size)


@case("Gather GatherV2")
def gather(op, d):
    dims = d.dims(1)
    axis = d.int(0, len(dims) - 1) if "V2" in op.name else 0
    shared = d.int(0, axis)
    indices = d.indices(dims[:shared] + d.dims(0, 2, smallest=0), dims[axis])
    axis = d.option(axis - d.pick(0, len(dims)))
    return op(d.x(dims, d.pick(*ANY)), indices, axis=axis, batch_dims=shared)


@case(
    "GatherNd ScatterNd TensorScatterUpdate TensorScatterAdd TensorScatterSub TensorScatterMin "
    "TensorScatterMax ScatterNdNonAliasingAdd"
)
def by_positions(op, d):
    dims, outer, dtype = d.dims(1), d.dims(1, 2), d.pick(*REALS)
    depth = d.int(1, len(dims))
    x, indices = d.x(dims, dtype), d.indices([*outer, depth], dims[:depth])
    if op.name == "GatherNd":
        return op(x, indices)
    updates = d.x(outer + dims[depth:], dtype)
    if op.name == "ScatterNd":
        return op(indices, updates, d.option(dims, indices.dtype))
    return op(x, indices, updates)


@case("OneHot")
def one_hot(op, d):
    dims, dtype = d.dims(0, 3), d.pick(*ANY)
    indices = d.x(dims, d.pick(*INDICES, tf.uint8), -1, 4)
    return op(indices, d.option(4), d.x([], dtype), d.x([], dtype), axis=d.int(-1, len(dims)))


@case("InvertPermutation")
def invert_permutation(op, d):
    return op(d.given(d.rng.permutation(6), d.pick(*INDICES)))


@case("UnravelIndex")
def unravel(op, d):
    return op(d.indices(d.dims(0, 1), 24, tf.int32), d.option([2, 3, 4]))


@case("SparseToDense")
def sparse_to_dense(op, d):
    indices, shape = d.pick(([[0, 1], [2, 0]], [3, 2]), ([1, 3], [5]))
    return op(d.given(indices, tf.int32), d.option(shape), d.x(d.pick([], [2])), d.x([]))


@case("DynamicPartition")
def partition(op, d):
    dims = d.dims(1)
    return op(d.x(dims), d.indices(dims[: d.int(0, len(dims))], 3, tf.int32), num_partitions=3)


@case("DynamicStitch ParallelDynamicStitch")
def stitch(op, d):
    order, rest = d.rng.permutation(7), d.dims(0, 2)
    indices = [order[0], order[1:3], order[3:].reshape(2, 2)]
    return op([d.option(i) for i in indices], [d.x([*i.shape, *rest]) for i in indices])


@case("UnsortedSegmentSum UnsortedSegmentProd UnsortedSegmentMin UnsortedSegmentMax")
def unsorted_segments(op, d):
    dims = d.dims(1, 3)
    ids = d.x(dims[: d.int(1, len(dims))], d.pick(*INDICES), -1, 3)
    return op(d.x(dims, d.pick(*WIDE_FLOATS, *INDICES), -1, 2), ids, d.option(5))


def sorted_ids(d):
    return d.given(np.sort(d.rng.integers(0, 5, 6)), tf.int32)


@case("SegmentSum SegmentProd SegmentMin SegmentMax SegmentMean")
def segments(op, d):
    x = d.x([6, *d.dims(0, 2)], d.pick(*WIDE_FLOATS, *INDICES))
    return op(x, sorted_ids(d))


@case("SegmentSumV2 SegmentProdV2 SegmentMinV2 SegmentMaxV2")
def counted_segments(op, d):
    """On a CPU, only XLA has kernels for these."""
    x, ids = d.x([6, *d.dims(0, 2)], d.pick(*WIDE_FLOATS)), tf.constant([0, 0, 1, 2, 2, 2])
    return tf.function(lambda x: op(x, ids, num_segments=3), jit_compile=True)(x)


@case(
    " ".join(
        f"SparseSegment{kind}{suffix}"
        for kind in ("Sum", "Mean", "SqrtN")
        for suffix in ("", "WithNumSegments", "Grad")
    )
)
def sparse_segments(op, d):
    x = d.x([5, *d.dims(0, 2)])
    return op(x, d.indices([6], 5, tf.int32), sorted_ids(d), num_segments=7, output_dim0=6)


@case("Bincount DenseBincount")
def bincount(op, d):
    dims = d.dims(1, 2 if "Dense" in op.name else 1)
    weights = d.x(d.pick(dims, [0]), d.pick(*WIDE_FLOATS, *INDICES))
    return op(d.indices(dims, 6, tf.int32), d.option(4), weights, binary_output=d.flag())


@case("HistogramFixedWidth")
def histogram(op, d):
    return op(d.x([4, 9]), d.given([-2, 2.5], tf.float32), d.option(5), dtype=d.pick(*INDICES))


@case("TopKV2 NthElement")
def top_k(op, d):
    x, k = d.x([*d.dims(0, 2), 6], d.pick(*REALS)), d.int(0, 5)
    return op(x, d.option(k), reverse=d.flag())


@case("InTopK InTopKV2")
def in_top_k(op, d):
    return op(tf.round(d.edgy([8, 3], tf.float32)), d.x([8], tf.int32, -1, 3), d.int(1, 2))


@case("LowerBound UpperBound")
def bounds(op, d):
    dtype = d.pick(*REALS)
    return op(d.given(np.sort(d.rng.integers(0, 5, [2, 6])), dtype), d.x([2, 4], dtype, 0, 6))


@case("Bucketize")
def bucketize(op, d):
    return op(d.x(d.dims(), d.pick(*WIDE_FLOATS, *INDICES)), boundaries=[-1, 0.5, 2])


@case("Unique UniqueWithCounts UniqueV2 UniqueWithCountsV2")
def unique(op, d):
    dims = [8, 2] if "V2" in op.name else [9]
    dtype = d.pick(*FLOATS, *INDICES, tf.string)
    x = d.x(dims, dtype) if dtype == tf.string else d.given(d.rng.integers(0, 3, dims), dtype)
    return op(x, axis=d.option([d.axis(dims)]), out_idx=d.pick(*INDICES))


@case("ListDiff")
def list_difference(op, d):
    dtype = d.pick(*INDICES, tf.string)
    return op(d.x([9], dtype), d.x([3], dtype))


@case("MatrixBandPart")
def band_part(op, d):
    return op(array(d, 2, NUMBERS)[0], d.option(d.int(-1, 1)), d.option(d.int(-1, 1)))


@case("MatrixDiag MatrixDiagPart Diag DiagPart")
def diagonal(op, d):
    dims = d.dims(1, 2) * 2 if op.name == "DiagPart" else d.dims(2, 3)
    return op(d.x(dims, d.pick(*WIDE_FLOATS, *INDICES)))


@case("MatrixSetDiag")
def set_diagonal(op, d):
    dims = d.dims(2)
    return op(d.x(dims), d.x([*dims[:-2], min(dims[-2:])]))


@case(" ".join(f"Matrix{kind}V{n}" for kind in ("Diag", "DiagPart", "SetDiag") for n in (2, 3)))
def band(op, d):
    dims = d.dims(2, 3, smallest=3)
    k = sorted([d.int(-2, 2), d.int(-2, 2)])
    align = "_".join(d.pick("LEFT", "RIGHT") for _ in "ab")
    x, padding = d.x(dims), d.x([])
    if "Part" in op.name:
        return op(x, d.option(k), padding, align=align)
    values = tf.linalg.diag_part(d.x(dims), k=k, padding_value=7)
    if "Set" in op.name:
        return op(x, values, d.option(k), align=align)
    return op(values, d.option(k), *(d.pick(-1, n) for n in dims[-2:]), padding, align=align)


@case("InplaceUpdate InplaceAdd InplaceSub")
def in_place(op, d):
    return op(d.x([4, 2]), d.x([3], tf.int32, -4, 3), d.x([3, 2]))


@case("ParallelConcat")
def parallel_concat(op, d):
    return op([tf.ensure_shape(d.x([1, 2]), [1, 2]) for _ in range(3)], shape=[3, 2])


@case("DataFormatDimMap DataFormatVecPermute")
def data_format(op, d):
    formats = d.pick(["NHWC", "NCHW"], ["NCDHW", "NDHWC"], ["NHWC", "WCNH"])
    rank = len(formats[0])
    dims = [d.pick(rank, rank - 2), *d.pick([], [2])]
    x = tf.ensure_shape(d.x(dims, tf.int32, -rank, rank - 1), dims)
    return op(x, *formats)


@case("Copy CopyHost")
def copy(op, d):
    return op(d.x([2]))


@case("ApproxTopK")
def approximate_top_k(op, d):
    attrs = {"k": 3, "reduction_dimension": d.pick(-1, 0), "is_max_k": d.flag()}
    return tf.function(lambda x: op(x, **attrs), jit_compile=True)(
        tf.ensure_shape(d.x([5, 6]), [5, 6])
    )
