"""Ops that TensorFlow runs only in old graphs."""

from .table import as_of_version, case


@case("BatchNormWithGlobalNormalization")
def global_norm(op, d):
    as_of_version(8)
    return op(d.x([2, 3, 2, 4]), *(d.x([4], low=0.1) for _ in range(4)), 0.01, d.flag())


@case("QuantizeAndDequantize")
def round_trip(op, d):
    as_of_version(21)
    return op(d.x([9]), d.flag(), d.int(2, 8), d.flag(), -2, 1.5)


@case("RandomPoisson")
def poisson(op, d):
    as_of_version(24)
    return op([5], d.x([3], low=1, high=30), seed=d.int(1, 99))
