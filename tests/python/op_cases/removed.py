"""Ops that TensorFlow runs only in old graphs."""

import tensorflow as tf

from .state import after
from .table import as_of_version, case

raw = tf.raw_ops


@case("BatchNormWithGlobalNormalization")
def global_norm(op, d):
    as_of_version(8)
    return op(d.x([2, 3, 2, 4]), *(d.x([4], low=0.1) for _ in range(4)), 0.01, d.flag())


@case("TopK")
def top_k(op, d):
    as_of_version(6)
    return op(d.x([3, 5]), k=d.int(1, 5))


@case("QuantizeAndDequantize")
def round_trip(op, d):
    as_of_version(21)
    return op(d.x([9]), d.flag(), d.int(2, 8), d.flag(), -2, 1.5)


@case("RandomPoisson")
def poisson(op, d):
    as_of_version(24)
    return op([5], d.x([3], low=1, high=30), seed=d.int(1, 99))


@case("StatefulStandardNormal")
def normal(op, d):
    as_of_version(28)
    handle = raw.VarHandleOp(dtype=tf.int64, shape=[3], shared_name="state")
    start = raw.AssignVariableOp(resource=handle, value=d.x([3], tf.int64))
    return after(start, lambda: op(handle, d.option([2, 3])))
