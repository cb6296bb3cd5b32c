"""Element-wise ops, reductions and products."""

import numpy as np
import tensorflow as tf
from differential import ANY, COMPLEXES, FLOATS, INDICES, INTEGERS, NUMBERS, REALS, WIDE_FLOATS

from .table import case


@case(
    "Neg Abs Sign Floor Ceil Round Rint Sqrt Rsqrt Exp Expm1 Log Log1p Sin Cos Asin Acos Atan Sinh "
    "Cosh Tanh Asinh Acosh Atanh Sigmoid Softplus Softsign Erf Erfc Square Reciprocal Inv IsNan "
    "IsInf IsFinite Relu Relu6 Elu Selu Invert PopulationCount ZerosLike OnesLike Real Imag Conj "
    "Angle LogicalNot Identity StopGradient PreventGradient Snapshot DeepCopy GuaranteeConst "
    "DebugGradientIdentity"
)
def unary(op, d):
    special = {"LogicalNot": [tf.bool], "Invert": INTEGERS, "PopulationCount": INTEGERS}
    special |= dict.fromkeys(["Real", "Imag", "Conj", "Angle"], COMPLEXES)
    special |= dict.fromkeys(["Reciprocal", "Inv"], FLOATS + COMPLEXES)
    dtype = d.pick(*special.get(op.name, FLOATS + NUMBERS))
    return op(d.edgy(d.dims(smallest=d.pick(0, 2, 2)), dtype), Tout=dtype.real_dtype)


@case("Erfinv Ndtri Tan", low=0.01, high=0.99)
@case("Lgamma Digamma BesselI0 BesselI1 BesselI0e BesselI1e", low=-4, high=30)
def special_function(op, d, low, high):
    return op(d.x([9], d.pick(*WIDE_FLOATS), low, high))


@case("Ndtri")
def normal_quantile_of_small_chances(op, d):
    return op(tf.exp(d.x([9], d.pick(*WIDE_FLOATS), -80, 0)))


@case("ComplexAbs")
def complex_abs(op, d):
    dtype = d.pick(*COMPLEXES)
    return op(d.x(d.dims(), dtype), Tout=dtype.real_dtype)


@case("Add AddV2 Sub Mul Less LessEqual Greater GreaterEqual Minimum Maximum", dtypes=NUMBERS)
@case("Equal NotEqual", dtypes=ANY)
@case("RealDiv Atan2 MulNoNan NextAfter", dtypes=FLOATS)
@case("BitwiseAnd BitwiseOr BitwiseXor LeftShift RightShift", dtypes=INTEGERS)
@case("LogicalAnd LogicalOr", dtypes=[tf.bool])
def binary_at_edges(op, d, dtypes):
    dims, dtype = d.dims(smallest=d.pick(0, 2, 2)), d.pick(*dtypes)
    return op(d.edgy(d.narrowed(dims), dtype), d.edgy(d.pick(dims, d.narrowed(dims)), dtype))


@case("Div FloorDiv TruncateDiv Mod FloorMod TruncateMod DivNoNan Xdivy")
def division(op, d):
    dims, dtype = d.dims(1), d.pick(*WIDE_FLOATS, *INTEGERS)
    signs = 1 if dtype.is_unsigned else d.rng.choice([-1, 1], dims)
    return op(d.x(dims, dtype, -20, 20), d.given(d.values(dims, dtype, 1, 5) * signs, dtype))


@case("Pow Xlogy Xlog1py SquaredDifference", dtypes=NUMBERS, low=0)
@case("Igamma Igammac Zeta", dtypes=WIDE_FLOATS, low=1.1)
def binary(op, d, dtypes, low):
    dims, dtype = d.dims(), d.pick(*dtypes)
    return op(d.x(dims, dtype, low, 4), d.x(d.narrowed(dims), dtype, low, 4))


@case(
    "SigmoidGrad TanhGrad SqrtGrad RsqrtGrad ReciprocalGrad InvGrad ReluGrad Relu6Grad EluGrad "
    "SeluGrad SoftplusGrad SoftsignGrad LeakyReluGrad Cross ApproximateEqual"
)
def same_shapes(op, d):
    dims, dtype = [*d.dims(), 3], d.pick(*FLOATS, *COMPLEXES)
    return op(d.x(dims, dtype, -8, 8), d.x(dims, dtype, -8, 8), alpha=0.3, tolerance=4)


@case("LeakyRelu")
def leaky_relu(op, d):
    return op(d.edgy(d.dims(), d.pick(*FLOATS)), alpha=d.pick(0.1, 2.0, -0.5))


@case("Polygamma")
def polygamma(op, d):
    return op(d.given([0, 1, 2, 5], tf.float64), d.x([4], tf.float64, 0.5, 9))


@case("Betainc")
def betainc(op, d):
    return op(*(d.x([7], tf.float64, 0.01, high) for high in (9, 9, 1)))


@case("Complex")
def make_complex(op, d):
    dtype = d.pick(*COMPLEXES)
    return op(d.x([2, 3], dtype.real_dtype), d.x([3], dtype.real_dtype), Tout=dtype)


@case("Cast")
def cast(op, d):
    source, target = d.pick(*NUMBERS, tf.bool), d.pick(*NUMBERS, tf.bool)
    wraps = source.is_integer and target.is_integer
    return op(d.edgy([9], source) if wraps else d.x([9], source, 0, 100), DstT=target)


@case("Bitcast")
def bitcast(op, d):
    source, target = d.pick(*INTEGERS), d.pick(*INTEGERS)
    return op(d.edgy([3, max(target.size // source.size, 1)], source), type=target)


@case("Select")
def select(op, d):
    dims, dtype = d.dims(1), d.pick(*ANY)
    return op(d.x(d.pick([], dims[:1], dims), tf.bool), d.x(dims, dtype), d.x(dims, dtype))


@case("SelectV2")
def select_with_broadcast(op, d):
    dims, dtype = d.dims(), d.pick(*ANY)
    return op(*(d.x(d.narrowed(dims), kind) for kind in (tf.bool, dtype, dtype)))


@case("ClipByValue")
def clip(op, d):
    dims, dtype = d.dims(), d.pick(*REALS)
    return op(d.x(dims, dtype, -5, 5), d.x([], dtype, -2, 1), d.x(d.pick([], dims), dtype, 2, 3))


@case("AddN AccumulateNV2")
def add_many(op, d):
    dims, dtype = d.dims(), d.pick(*NUMBERS)
    return op([d.x(dims, dtype) for _ in range(d.int(1, 5))], shape=dims)


@case("CheckNumerics CheckNumericsV2")
def check_numerics(op, d):
    return op(d.x(d.dims(), d.pick(*FLOATS)), message="checked")


@case("ToBool")
def to_bool(op, d):
    return op(d.x(d.dims(0, 1, smallest=0), d.pick(tf.int32, tf.float32, tf.string), 0, 1))


@case("Sum Prod Min Max EuclideanNorm", dtypes=NUMBERS)
@case("Mean", dtypes=[*FLOATS, *INDICES, *COMPLEXES])
@case("All Any", dtypes=[tf.bool])
def reduction(op, d, dtypes):
    dims = d.dims(1, 3, smallest=d.pick(0, 1, 1))
    axes = [axis - d.pick(0, len(dims)) for axis in range(len(dims)) if d.flag()]
    x = d.x(dims, d.pick(*dtypes), -1.2, 1.2)
    return op(x, d.option(axes, d.pick(*INDICES)), keep_dims=d.flag())


@case("Cumsum Cumprod CumulativeLogsumexp")
def scan(op, d):
    dims = d.dims(1)
    x = d.x(dims, d.pick(*NUMBERS))
    return op(x, d.option(d.axis(dims)), exclusive=d.flag(), reverse=d.flag())


@case("ArgMax ArgMin")
def arg_max(op, d):
    dims = d.dims(1)
    return op(d.x(dims, d.pick(*REALS)), d.option(d.axis(dims)), output_type=d.pick(*INDICES))


@case("MatMul SparseMatMul BatchMatMul BatchMatMulV2 BatchMatMulV3")
def matmul(op, d):
    batch = d.dims(0, 2) if "Batch" in op.name else []
    other = batch if op.name == "BatchMatMul" else d.narrowed(batch)
    dtype = tf.float32 if "Sparse" in op.name else d.pick(*FLOATS, *INDICES, *COMPLEXES)
    rows, depth, columns = (d.pick(0, 1, 3, 5, 19, 35) for _ in range(3))
    flips = d.flag(), d.flag()
    a = d.x(batch + [rows, depth][:: -1 if flips[0] else 1], dtype)
    b = d.x(other + [depth, columns][:: -1 if flips[1] else 1], dtype)
    names = ("adj_x", "adj_y") if "Batch" in op.name else ("transpose_a", "transpose_b")
    return op(a, b, Tout=dtype, **dict(zip(names, flips, strict=False)))


@case("Einsum")
def einsum(op, d):
    sizes = {letter: d.int(1, 4) for letter in "abcde"}
    terms = ["".join(d.rng.choice(list(sizes), d.int(0, 4))) for _ in range(d.int(1, 2))]
    kept = [letter for letter in d.rng.permutation(sorted(set("".join(terms)))) if d.flag()]
    dots, batch = d.pick(("", []), ("...", d.dims(1, 2)))
    dtype = d.pick(*WIDE_FLOATS, tf.int32, tf.complex64)
    operands = [d.x(d.narrowed(batch) + [sizes[c] for c in term], dtype) for term in terms]
    return op(operands, equation=f"{','.join(dots + t for t in terms)}->{dots}{''.join(kept)}")


@case("Range")
def count(op, d):
    dtype = d.pick(*WIDE_FLOATS, *INDICES)
    sign = d.pick(-1, 1)
    limits = np.array([d.int(-3, 2), d.int(2, 12), d.int(1, 3)]) * sign
    return op(*(d.given(x * (0.25 if dtype.is_floating else 1), dtype) for x in limits))


@case("LinSpace")
def evenly_spaced(op, d):
    return op(d.x([]), d.x([]), d.option(d.int(1, 6)))
