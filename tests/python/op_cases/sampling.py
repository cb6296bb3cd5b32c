"""Random numbers. Equal seeds give TensorFlow's values."""

import numpy as np
import tensorflow as tf
from differential import FLOATS, INDICES, WIDE_FLOATS

from .state import after
from .table import case

raw = tf.raw_ops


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


def sources(d):
    return {
        "key": d.x([1], tf.uint64, 0, 2**40),
        "counter": d.x([2], tf.uint64, 0, 2**40),
        "alg": 1,
    }


def seeds(op, d):
    if "Stateless" in op.name:
        return {"seed": d.x([2], d.pick(*INDICES)), **sources(d)}
    return {"seed": d.int(1, 99), "seed2": d.int(0, 99)}


@case("StatelessShuffle")
def stateless_shuffle(op, d):
    return op(d.x([7, 2]), **sources(d))


@case("StatefulUniform StatefulUniformInt StatefulUniformFullInt StatefulTruncatedNormal", draws=1)
@case("StatefulStandardNormalV2 StatefulRandomBinomial RngSkip", draws=1)
def generator(op, d):
    handle = raw.VarHandleOp(dtype=tf.int64, shape=[3], shared_name="state")
    start = raw.AssignVariableOp(resource=handle, value=-d.x([3], tf.int64, -(2**62), 2**62))
    options = random_options(d, op.name) | {
        "counts": d.given([5.0, 90, 300]),
        "probs": d.x([], tf.float64, 0, 1),
    }
    options |= {"shape": d.option([4, 3])} if "Binomial" in op.name else {}
    drawn = after(start, lambda: op(handle, **options, algorithm=1, delta=7))
    state = after(drawn, lambda: raw.ReadVariableOp(resource=handle, dtype=tf.int64))
    return [state] if op.name == "RngSkip" else [drawn, state]


@case("RandomGamma RandomPoissonV2 StatelessRandomGammaV2 StatelessRandomGammaV3", draws=2)
@case("StatelessRandomPoisson StatelessRandomBinomial", draws=2)
def by_rejection(op, d):
    dtype = d.pick(*WIDE_FLOATS)
    x = d.given([[0.3, 1], [4, 12], [30, 200]], dtype)
    shape = d.option([5, 3, 2] if "Stateless" in op.name else [5])
    attrs = {"alpha": x, "rate": x, "lam": x, "counts": tf.round(x), "probs": d.x([2], dtype, 0, 1)}
    return op(shape, **attrs, **seeds(op, d), dtype=d.pick(dtype, tf.int64))


@case("ParameterizedTruncatedNormal StatelessParameterizedTruncatedNormal", draws=1)
def truncated_normal(op, d):
    """TensorFlow's values depend on its number of threads, so only quantiles are compared."""
    low, high = [-9, -0.5, 0.9, 7, -np.inf], [9, 0.5, np.inf, 7.2, -5]
    is_stateless = "Stateless" in op.name
    shape = [8000, 5] if is_stateless else [5, 8000]
    x = op(
        shape,
        means=d.given(1, tf.float32),
        stdevs=0.5,
        stddevs=0.5,
        minvals=low,
        maxvals=high,
        **seeds(op, d),
    )
    d.tolerance = 0.008
    return tf.sort(tf.transpose(x) if is_stateless else x)[:, 1000::1500]


@case("NonDeterministicInts", draws=1)
def unseeded(op, d):
    x = op(d.option([2, 20]), dtype=tf.int64)
    return tf.shape(x), tf.size(tf.unique(tf.reshape(x, [-1]))[0])


@case(
    "UniformCandidateSampler LogUniformCandidateSampler "
    "FixedUnigramCandidateSampler AllCandidateSampler"
)
def candidates(op, d):
    count, reserved = d.pick(16, 21), d.int(0, 1)
    unigrams = {
        "unigrams": d.rng.uniform(1, d.pick(1, 9, 9), count - reserved).tolist(),
        "num_reserved_ids": reserved,
    }
    sizes = {"num_true": 2, "num_sampled": count if "All" in op.name else 9, "range_max": count}
    return op(
        d.indices([3, 2], count, tf.int64),
        unique=d.flag(),
        distortion=0.75,
        **sizes,
        **unigrams,
        **seeds(op, d),
    )


@case("ComputeAccidentalHits")
def hits(op, d):
    return op(d.indices([5, 2], 9, tf.int64), d.indices([6], 9, tf.int64), num_true=2)


@case(
    "SampleDistortedBoundingBox SampleDistortedBoundingBoxV2 StatelessSampleDistortedBoundingBox",
    draws=2,
)
def crop(op, d):
    boxes = d.given(np.sort(d.rng.random([1, d.int(0, 2), 2, 2]), 2).reshape(1, -1, 4), tf.float32)
    size = d.given([d.int(9, 99), d.int(9, 99), 3], d.pick(*INDICES))
    return op(
        size, boxes, min_object_covered=0.4, use_image_if_no_bounding_boxes=True, **seeds(op, d)
    )


@case("FractionalMaxPool FractionalAvgPool FractionalMaxPoolGrad FractionalAvgPoolGrad", draws=2)
def fractional_pool(op, d):
    x, overlapping = d.x([2, d.int(5, 12), d.int(5, 12), 2]), d.flag()
    attrs = {"pseudo_random": d.flag(), "deterministic": True, "overlapping": overlapping}
    pool = getattr(raw, op.name.removesuffix("Grad"))
    y, *boundaries = pool(value=x, pooling_ratio=[1, 1.44, 2.3, 1], **attrs, **seeds(op, d))
    if "Grad" not in op.name:
        return y, boundaries
    first = [x, y] if "Max" in op.name else [tf.shape(x, tf.int64)]
    return op(*first, y + 1, *boundaries, overlapping=overlapping)
