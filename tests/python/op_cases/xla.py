"""The ops that stand for XLA's. TensorFlow runs them only under `jit_compile`, which is slow."""

import tensorflow as tf
from tensorflow.compiler.xla import xla_data_pb2 as numbers

from .table import case


def compiled(function, *operands):
    return tf.function(function, jit_compile=True, autograph=False)(*operands)


def fixed(d, dims, *kind):
    return tf.ensure_shape(d.x(dims, *kind), dims)


def combiner(d, *more):
    function, start = d.pick((tf.add, 0.0), (tf.maximum, -9.0), (tf.multiply, 1.0), *more)
    scalar = tf.TensorSpec([])
    return tf.function(lambda a, b: function(a, b)).get_concrete_function(scalar, scalar), start


@case("XlaDot XlaDotV2", draws=1)
def dot(op, d):
    axes = numbers.DotDimensionNumbers(
        lhs_contracting_dimensions=[0],
        rhs_contracting_dimensions=[2],
        lhs_batch_dimensions=[1],
        rhs_batch_dimensions=[0],
    ).SerializeToString()
    dtype = d.pick(tf.float32, tf.int8) if "V2" in op.name else tf.float32
    wide = tf.int32 if dtype == tf.int8 else dtype
    operands = fixed(d, [3, 2, 4], dtype, -99, 99), fixed(d, [2, 5, 3], dtype, -99, 99)
    return compiled(lambda a, b: op(a, b, axes, "", preferred_element_type=wide), *operands)


@case("XlaConv XlaConvV2", draws=1)
def convolution(op, d):
    axes = numbers.ConvolutionDimensionNumbers(
        input_batch_dimension=0,
        input_feature_dimension=1,
        input_spatial_dimensions=[2],
        kernel_output_feature_dimension=0,
        kernel_input_feature_dimension=2,
        kernel_spatial_dimensions=[1],
        output_batch_dimension=0,
        output_feature_dimension=2,
        output_spatial_dimensions=[1],
    ).SerializeToString()
    window = [d.int(1, 2)], [[d.int(-1, 2), 1]], [d.int(1, 2)], [d.int(1, 2)]
    operands = fixed(d, [2, 4, 7]), fixed(d, [6, 3, 2])
    return compiled(
        lambda x, w: op(x, w, *window, 2, axes, "", preferred_element_type=tf.float32), *operands
    )


@case("XlaGather", draws=1)
def gather(op, d):
    axes = numbers.GatherDimensionNumbers(
        offset_dims=[1], collapsed_slice_dims=[0], start_index_map=[0, 1], index_vector_dim=1
    ).SerializeToString()
    return compiled(
        lambda x, i: op(x, i, [1, 2], axes, False),
        fixed(d, [4, 5]),
        fixed(d, [3, 2], tf.int32, -1, 5),
    )


@case("XlaScatter", draws=1)
def scatter(op, d):
    axes = numbers.ScatterDimensionNumbers(
        update_window_dims=[1],
        inserted_window_dims=[0],
        scatter_dims_to_operand_dims=[0],
        index_vector_dim=1,
    ).SerializeToString()
    function, rows = combiner(d, (lambda _, b: b, 0))[0], d.rng.permutation(6)[:3, None]
    return compiled(
        lambda x, y: op(x, rows, y, function, axes, False), fixed(d, [4, 2]), fixed(d, [3, 2])
    )


@case("XlaPad", draws=1)
def pad(op, d):
    return compiled(
        lambda x: op(x, 7.0, [d.int(-1, 2), 0], [1, -1], [0, d.int(0, 2)]), fixed(d, [3, 4])
    )


@case("XlaReduce XlaVariadicReduceV2 XlaReduceWindow", draws=1)
def reduce(op, d):
    function, start = combiner(d)
    x = fixed(d, [3, 6])
    if "Window" in op.name:
        return compiled(
            lambda x: op(x, start, [2, 3], [1, 2], [1, 1], [1, 1], [[0, 1], [1, 0]], function), x
        )
    wrap = (lambda x: [x]) if "Variadic" in op.name else (lambda x: x)
    return compiled(lambda x: op(wrap(x), wrap(start), [d.int(0, 1)], function), x)


@case("XlaReducePrecision", draws=1)
def reduce_precision(op, d):
    return compiled(lambda x: op(x, d.int(2, 8), d.int(1, 5)), fixed(d, [9]))


@case("XlaSort XlaKeyValueSort XlaEinsum XlaOptimizationBarrier", draws=1)
def of_matrices(op, d):
    def build(x, y):
        return (
            op([x, y])
            if "Barrier" in op.name
            else op(x)
            if op.name == "XlaSort"
            else op(x, y, equation="ik,jk->ij")
        )

    return compiled(build, fixed(d, [3, 5]), fixed(d, [3, 5]))


@case("XlaDynamicSlice XlaDynamicUpdateSlice")
def dynamic_slice(op, d):
    def build(x, update, starts):
        return op(x, update, starts) if "Update" in op.name else op(x, starts, [2, 3])

    return compiled(build, d.x([4, 5]), d.x([2, 3]), d.x([2], tf.int32, -1, 6))
