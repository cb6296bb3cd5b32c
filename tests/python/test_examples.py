"""Each version of the ops that parse Examples and SequenceExamples, against TensorFlow."""

import json
import struct

import numpy as np
import pytest
import tensorflow as tf
from differential import SEED
from feeding import compare_cases, compare_refusals, run_cases
from google.protobuf.json_format import MessageToJson
from tensorflow import raw_ops as raw

TYPES = {"f": tf.float32, "i": tf.int64, "s": tf.string}
FILLERS = {"f": -1.5, "i": 7, "s": b"none"}


def feature(rng, kind, count):
    if kind == "f":
        return {"float_list": {"value": rng.normal(size=count)}}
    if kind == "i":
        values = rng.integers(-(2**63), 2**63, count) >> rng.integers(64, size=count)
        return {"int64_list": {"value": values}}
    return {"bytes_list": {"value": [rng.bytes(rng.choice([0, 3, 200])) for _ in range(count)]}}


def features(rng):
    found = {"unused": feature(rng, "s", 2)}
    for kind in TYPES:
        found[f"{kind} required"] = feature(rng, kind, 1)
        for name, count in [("fixed", 6), ("any", rng.integers(5)), ("pairs", 2 * rng.integers(3))]:
            if rng.random() < 0.8:
                found[f"{kind} {name}"] = feature(rng, kind, count)
    return {"feature": found}


def examples(count):
    rng = np.random.default_rng([SEED, count])
    return [tf.train.Example(features=features(rng)).SerializeToString() for _ in range(count)]


def sequence_examples(count):
    rng = np.random.default_rng([SEED, count])

    def one():
        lists = {}
        for kind in TYPES:
            steps = [feature(rng, kind, 2) for _ in range(rng.integers(4))]
            lists[f"{kind} required"] = {"feature": steps}
            if rng.random() < 0.7:
                lists[f"{kind} fixed"] = {"feature": [feature(rng, kind, 1)] * rng.integers(3)}
            if rng.random() < 0.7:
                steps = [feature(rng, kind, rng.integers(4)) for _ in range(rng.integers(4))]
                lists[f"{kind} any"] = {"feature": [*steps, {}]}
        example = tf.train.SequenceExample(
            context=features(rng), feature_lists={"feature_list": lists}
        )
        return example.SerializeToString()

    return [one() for _ in range(count)]


def keys(*names):
    return [f"{kind} {name}" for name in names for kind in TYPES]


def defaults(feed, pairs=True):
    required = [feed([], dtype) for dtype in TYPES.values()]
    fixed = [feed([[FILLERS[kind]] * 3] * 2, dtype) for kind, dtype in TYPES.items()]
    return required + fixed + [feed(FILLERS[kind], TYPES[kind]) for kind in TYPES if pairs]


DTYPES = list(TYPES.values())
SPLITS = [tf.int32, tf.int64, tf.int64]
SHAPES = [[]] * 3 + [[2, 3]] * 3 + [[None, 2]] * 3
DENSE = keys("required", "fixed", "pairs")
LIST_SHAPES = [[2, 1]] * 3 + [[]] * 3


def example_v2(feed, records, is_ragged):
    return raw.ParseExampleV2(
        serialized=feed(records, tf.string),
        names=[],
        sparse_keys=[] if is_ragged else feed(keys("any")),
        dense_keys=DENSE,
        ragged_keys=feed(keys("any")) if is_ragged else [],
        dense_defaults=defaults(feed),
        num_sparse=0 if is_ragged else 3,
        sparse_types=[] if is_ragged else DTYPES,
        ragged_value_types=DTYPES if is_ragged else [],
        ragged_split_types=SPLITS if is_ragged else [],
        dense_shapes=SHAPES,
    )


@pytest.mark.parametrize(("count", "threads"), [(0, 1), (5, 1), (200, 3)])
def test_batches_of_examples(trestle, count, threads):
    records = examples(count)
    cases = {
        "sparse": lambda feed: example_v2(feed, records, False),
        "ragged": lambda feed: example_v2(feed, records, True),
        "first version": lambda feed: raw.ParseExample(
            serialized=feed(records, tf.string),
            names=[],
            sparse_keys=keys("any"),
            dense_keys=DENSE,
            dense_defaults=defaults(feed),
            sparse_types=DTYPES,
            dense_shapes=SHAPES,
        ),
    }
    compare_cases(trestle, cases, "--threads", threads)


def test_single_examples(trestle):
    cases = {}
    for index, record in enumerate(examples(2)):
        cases["sparse", index] = lambda feed, r=record: example_v2(feed, r, False)
        cases["ragged", index] = lambda feed, r=record: example_v2(feed, r, True).ragged_values
        cases["single", index] = lambda feed, r=record: raw.ParseSingleExample(
            serialized=feed(r),
            dense_defaults=defaults(feed),
            num_sparse=3,
            sparse_keys=keys("any"),
            dense_keys=DENSE,
            sparse_types=DTYPES,
            dense_shapes=SHAPES,
        )
    compare_cases(trestle, cases)


def sequence_options(feed):
    return {
        "context_sparse_keys": keys("any"),
        "context_dense_keys": keys("required", "fixed"),
        "feature_list_sparse_keys": keys("any"),
        "feature_list_dense_keys": keys("required", "fixed"),
        "context_dense_defaults": defaults(feed, pairs=False),
        "context_sparse_types": DTYPES,
        "context_dense_shapes": SHAPES[:6],
        "feature_list_dense_types": DTYPES * 2,
        "feature_list_sparse_types": DTYPES,
        "feature_list_dense_shapes": LIST_SHAPES,
    }


COUNTS = {"Ncontext_sparse": 3, "Nfeature_list_sparse": 3, "Nfeature_list_dense": 6}


def sequence_v2(feed, records):
    return raw.ParseSequenceExampleV2(
        serialized=feed(records, tf.string),
        debug_name=[],
        context_ragged_keys=[],
        feature_list_ragged_keys=[],
        feature_list_dense_missing_assumed_empty=feed([False] * 3 + [True] * 3),
        **COUNTS,
        **sequence_options(feed),
    )


def ragged_sequences(parse, records):
    wanted = {key: tf.io.RaggedFeature(TYPES[key[0]]) for key in keys("any")}
    parsed = parse(records, wanted, wanted)[:2]
    return tf.nest.flatten(parsed, expand_composites=True)


@pytest.mark.parametrize(("count", "threads"), [(4, 1), (100, 3)])
def test_sequence_examples(trestle, count, threads):
    records = sequence_examples(count)
    optional = {"feature_list_dense_missing_assumed_empty": keys("fixed")}
    cases = {
        "batch": lambda feed: sequence_v2(feed, records),
        "scalar": lambda feed: sequence_v2(feed, records[1]),
        "ragged": lambda feed: ragged_sequences(
            tf.io.parse_sequence_example, tf.reshape(feed(records), [-1])
        ),
        "ragged scalar": lambda feed: ragged_sequences(
            tf.io.parse_single_sequence_example, tf.reshape(feed(records[2]), [])
        ),
        "first version": lambda feed: raw.ParseSequenceExample(
            serialized=feed(records),
            debug_name=[],
            Ncontext_dense=6,
            **COUNTS,
            **optional,
            **sequence_options(feed),
        ),
        "single": lambda feed: raw.ParseSingleSequenceExample(
            serialized=feed(records[0]), debug_name="", **optional, **sequence_options(feed)
        ),
    }
    compare_cases(trestle, cases, "--threads", threads)


def field(number, content):
    return bytes([number << 3 | 2, len(content)]) + content


def record(key, kind, values):
    return field(1, field(1, field(1, key) + field(2, field(kind, values) if kind else b"")))


def parse(feed, records, **wanted):
    parsed = tf.io.parse_example(tf.reshape(feed(records), [-1]), wanted)
    return tf.nest.flatten(parsed, expand_composites=True)


def test_other_encodings(trestle):
    floats = b"".join(b"\x0d" + struct.pack("<f", x) for x in (1.5, -2))
    records = [
        record(b"f", 2, floats) + record(b"i", 3, b"\x08\x01\x08\xff\x01"),  # Not packed.
        record(b"i", 3, b"\x08\x01") + record(b"i", 3, b"\x08\x02"),  # The later one counts.
        record(b"f", 0, b"") + record(b"i", 0, b"") + b"\x38\x01" + field(9, b"other"),
        b"",
    ]
    wanted = {
        "f": tf.io.FixedLenFeature([2], tf.float32, [3, 4]),
        "i": tf.io.VarLenFeature(tf.int64),
    }
    compare_cases(trestle, {"all": lambda feed: parse(feed, records, **wanted)})


def test_refusals(trestle):
    one = record(b"x", 3, b"\x08\x01")

    def case(records, wanted):
        return lambda feed: parse(feed, records, x=wanted)

    def steps(feed):
        wanted = {"x": tf.io.FixedLenSequenceFeature([], tf.int64)}
        return tf.io.parse_sequence_example(tf.reshape(feed([one]), [1]), None, wanted)

    scalar, pairs = tf.io.FixedLenFeature([], tf.int64), tf.io.FixedLenFeature([2], tf.int64)
    cases = [
        ("feature 'x' of record 1: it is missing", case([one, b""], scalar)),
        ("record 1 is truncated", case([one, one[:-1]], scalar)),
        ("truncated or malformed", case([record(b"x", 3, field(1, b"\x80"))], scalar)),
        ("it holds int64, not float32", case([one], tf.io.VarLenFeature(tf.float32))),
        ("1 values do not fill the shape [2]", case([one], pairs)),
        ("shape [?, 2]", case([one], tf.io.FixedLenSequenceFeature([2], tf.int64, True))),
        ("it is missing", steps),
    ]
    compare_refusals(trestle, cases)


def test_json(trestle):
    texts = [MessageToJson(tf.train.Example.FromString(x)) for x in examples(3)] + ["{}"]
    lists = {"i": {"int64_list": {"value": [1, "-2", 3e2]}}, "s": {"bytesList": {}}, "none": {}}
    lists["f"] = {"float_list": {"value": [1, "-Infinity", "2.5"]}}
    texts += [json.dumps({"features": {"feature": lists}}), '{"features": {"feature": null}}']
    ((got,),) = run_cases(trestle, [lambda feed: tf.io.decode_json_example(feed(texts))])
    wanted = tf.io.decode_json_example(texts).numpy()
    read = tf.train.Example.FromString
    assert [read(x[:-1]) for x in got.tolist()] == [read(x) for x in wanted]
    refused = {"not valid JSON": "{", "no other key than 'features'": '{"feature": {}}'}
    refused["1.5 is not an int64"] = texts[4].replace("300.0", "1.5")
    refused["one of bytesList"] = texts[4].replace("bytesList", "bytes")
    cases = [(k, lambda feed, x=x: tf.io.decode_json_example(feed(x))) for k, x in refused.items()]
    compare_refusals(trestle, cases)
