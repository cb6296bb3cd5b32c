"""TensorFlow's own ops that quantize and dequantize."""

import tensorflow as tf

from .table import case

raw = tf.raw_ops
STORAGE = {tf.qint8: tf.int8, tf.quint8: tf.uint8, tf.qint16: tf.int16, tf.quint16: tf.uint16}


def with_range(d):
    axis = d.pick(-1, 0, 1)
    dims = [] if axis < 0 else [3]
    return d.x([3, 3, 2]), d.x(dims, low=-3, high=-1), d.x(dims, low=1), axis


@case(
    "QuantizeAndDequantizeV2 QuantizeAndDequantizeV3 "
    "QuantizeAndDequantizeV4 QuantizeAndDequantizeV4Grad"
)
def round_trip(op, d):
    *operands, axis = with_range(d)
    flags = {name: d.flag() for name in ("signed_input", "range_given", "narrow_range")}
    operands = [d.x([3, 3, 2]), *operands] if "Grad" in op.name else operands
    return op(
        *operands,
        axis=axis,
        num_bits=d.int(2, 8),
        round_mode=d.pick("HALF_UP", "HALF_TO_EVEN"),
        **flags,
    )


@case("QuantizeV2 Dequantize")
def quantize(_, d):
    x, low, high, axis = with_range(d)
    attrs = {
        "mode": d.pick("MIN_COMBINED", "MIN_FIRST", "SCALED"),
        "narrow_range": d.flag(),
        "axis": axis,
    }
    dtype = d.pick(*STORAGE)
    q, low, high = raw.QuantizeV2(input=x, min_range=low, max_range=high, T=dtype, **attrs)
    return (
        tf.bitcast(q, STORAGE[dtype]),
        low,
        high,
        raw.Dequantize(input=q, min_range=low, max_range=high, **attrs),
    )


@case("UniformQuantize UniformDequantize")
def uniformly(_, d):
    axis = d.pick(-1, 1)
    dims = [] if axis < 0 else [3]
    grid = {"scales": d.x(dims, low=0.01, high=0.05), "zero_points": d.x(dims, tf.int32)}
    grid |= {"quantization_axis": axis, "quantization_min_val": -127, "quantization_max_val": 127}
    q = raw.UniformQuantize(input=d.x([2, 3, 2]), **grid, Tout=tf.qint8)
    return tf.bitcast(q, tf.int8), raw.UniformDequantize(input=q, **grid, Tout=tf.float32)
