"""Ops on strings."""

import tensorflow as tf
from differential import INDICES, WIDE_FLOATS

from .table import case


def strings(d, low=0):
    return d.x(d.dims(low, 2, smallest=2), tf.string)


def unit(d):
    return d.pick("BYTE", "UTF8_CHAR")


@case("StringLength StringStrip StringLower")
def of_each(op, d):
    return op(strings(d), unit=unit(d), encoding=d.pick("", "utf-8"))


@case("StringUpper")
def upper(op, d):
    return op(d.given([b"a1B", "éя".encode()], tf.string), encoding=d.pick("", "utf-8"))


@case("StringToHashBucketFast StringToHashBucketStrong")
def bucket(op, d):
    texts = [bytes(d.rng.integers(1, 256, size, "uint8")) for size in [*range(70), 128, 129, 300]]
    return op(d.given(texts, tf.string), num_buckets=2**61 - 1, key=[d.int(0, 2**62), 7])


@case("StringToNumber")
def to_number(op, d):
    dtype = d.pick(*WIDE_FLOATS, *INDICES)
    texts = ["0", " 12", "-7 ", "+3", *(["1e-3", "inf", ".5"] if dtype.is_floating else [])]
    return op(d.given(texts, tf.string), out_type=dtype)


@case("AsString")
def as_string(op, d):
    dtype = d.pick(*WIDE_FLOATS, *INDICES, tf.bool, tf.complex64)
    styles = [{}, {"width": 9, "fill": "0"}, {"precision": 2, "scientific": True}]
    return op(d.x([4], dtype), **d.pick(*styles, {"shortest": True}))


@case("Substr")
def substring(op, d):
    texts, dims = d.given([b"abcdef", "é日本語x".encode()], tf.string), d.pick([], [2])
    start = d.x(dims, tf.int32, -4, 4)
    return op(texts, start, d.x(dims, tf.int32, -1, 7), unit=unit(d))


@case("StringJoin")
def join(op, d):
    return op([d.x(dims, tf.string) for dims in ([3], [], [3])], separator=d.pick("", ", "))


@case("ReduceJoin")
def reduce_join(op, d):
    axes = d.option(d.rng.permutation(3)[: d.int(1, 3)])
    return op(d.x([2, 3, 2], tf.string), axes, keep_dims=d.flag(), separator="-")


@case("StringSplit StringSplitV2")
def split(op, d):
    separator = d.pick("", " ", ",", " ,", "a")
    return op(d.x([9], tf.string), separator, skip_empty=d.flag(), maxsplit=d.pick(-1, 1))


@case("StringNGrams")
def ngrams(op, d):
    words, splits = d.x([6], tf.string), d.given([0, 4, 4, 5, 6], d.pick(*INDICES))
    return op(words, splits, " ", d.pick([2], [1, 3]), "<", ">", d.int(0, 2), d.flag())


PATTERNS = [
    r"""[!"#$%&()\*\+,-\./:;<=>?@\[\\\]^_`{|}~\']""",
    r"(a+?)(B|b)?.*",
    r"(?i)(a)*",
    r"^\s+|(\s)+$",
    r"\b(\w{2,3})\b",
    r"([^[:alpha:]\d]|\x41)+",
    r"(?:\d+-?){1,}|(.)",
]


@case("StaticRegexReplace RegexReplace StaticRegexFullMatch RegexFullMatch")
def regex(op, d):
    x = d.x([20], tf.string)
    return [
        op(x, regex, rewrite=r"<\1\0>" if index else "", replace_global=d.flag())
        for index, regex in enumerate(PATTERNS)
    ]


@case("StringToHashBucket")
def old_hash(op, d):
    return op(d.x(d.dims(), tf.string), num_buckets=d.pick(7, 2**62))


@case("Fingerprint")
def fingerprint(op, d):
    return op(d.x(d.dims(1, 3), d.pick(tf.string, tf.float32, tf.int8)), "farmhash64")


@case("StringFormat")
def format_tensors(op, d):
    dtypes = [tf.float32, tf.float64, tf.float16, tf.int8, tf.int64, tf.string]
    tensors = [d.x(d.dims(0, 3, d.pick(0, 1, 1)), dtype) for dtype in dtypes]
    tensors += [tf.constant("a\n'\"\\\1"), d.x([9], tf.bool)]
    return op(tensors, template="<{}>" * len(tensors), placeholder="{}", summarize=d.pick(-1, 1, 3))


@case("UnsortedSegmentJoin")
def join_segments(op, d):
    dims = d.dims(1, 2)
    return op(
        d.x(dims + d.dims(0, 1), tf.string), d.indices(dims, 3), d.option(4), d.pick("", ", ")
    )
