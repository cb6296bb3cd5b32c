"""Compares many small computations on one list of strings with TensorFlow, bit for bit."""

import numpy as np
import tensorflow as tf
from differential import SEED, write_graph

VALID_TEXT = [
    *(char.encode() for char in "aabbcAB_1,.- \n\t\v\0éÉßıİſKkΣσς́'ǅΐᾳяЯ東あー٣😀\u00a0"),
    b"ab",
]
# Stray, cut short, overlong, a surrogate, and past the last code point.
INVALID_TEXT = [b"\x80", b"\xff", b"\xc3", b"\xe2\x82", b"\xf0\x9f\x98", b"\xc0\xaf"]
INVALID_TEXT += [b"\xe0\x80\x80", b"\xed\xa0\x80", b"\xf4\x90\x80\x80"]
ODD_TEXT = VALID_TEXT + INVALID_TEXT


def random_texts(count, pieces=ODD_TEXT, longest=8):
    rng = np.random.default_rng([SEED, count])
    picks = [rng.integers(len(pieces), size=rng.integers(longest + 1)) for _ in range(count)]
    return [b"".join(pieces[index] for index in row) for row in picks]


def outputs_of(build, x):
    """NumPy drops a NUL from the end of a string, so each gets a full stop."""
    return [y + "." if y.dtype == tf.string else y for y in tf.nest.flatten(build(x))]


def write_cases(trestle, builds):
    with tf.Graph().as_default() as graph:
        x = tf.compat.v1.placeholder(tf.string, [None], "x")
        x = tf.strings.substr(x, tf.zeros_like(x, tf.int32), tf.strings.length(x) - 1)
        names = [[tf.identity(y).op.name for y in outputs_of(build, x)] for build in builds]
    return names, write_graph(trestle, graph, tf.nest.flatten(names))


def compare_strings(trestle, texts, cases, may_refuse=False):
    """`cases` has a function of the strings for each label. What TensorFlow refuses, so must we."""
    inputs = {"x": np.array([text + b"." for text in texts], "S")}
    np.savez(trestle.folder / "texts.npz", **inputs)
    expected, x = {}, tf.constant(texts, tf.string)
    for label, build in cases.items():
        try:
            expected[label] = [np.asarray(y) for y in outputs_of(build, x)]
        except (tf.errors.InvalidArgumentError, UnicodeDecodeError):
            assert may_refuse, label
            _, arguments = write_cases(trestle, [build])
            message = trestle.refuses("run", *arguments, "-i", trestle.folder / "texts.npz")
            assert "node '" in message, label
    assert expected
    names, (model, *flags) = write_cases(trestle, [cases[label] for label in expected])
    got = trestle.run(model, inputs, *flags)
    faults = []
    for (label, outputs), own_names in zip(expected.items(), names, strict=True):
        for name, wanted in zip(own_names, outputs, strict=True):
            assert got[name].shape == wanted.shape, label
            pairs = enumerate(zip(got[name].ravel().tolist(), wanted.ravel().tolist(), strict=True))
            wrong = [(i, a, b) for i, (a, b) in pairs if a != b and (a == a or b == b)]
            is_aligned = wanted.shape == (len(texts),)
            faults += [(label, texts[i] if is_aligned else i, a, b) for i, a, b in wrong[:3]]
    assert not faults, "\n".join(f"{fault!r:.400}" for fault in faults[:30])
