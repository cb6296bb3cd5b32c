"""Compares many small computations with TensorFlow in one run, each on inputs of its own.

A case is a function of `feed`, which turns a value into a tensor. The graph gets that tensor as an
input, so that nothing is folded, and knows its shape, its rank or nothing, in turn.
"""

import numpy as np
import tensorflow as tf
from differential import assert_close, write_graph
from string_cases import outputs_of
from tensorflow.python.framework.meta_graph import strip_graph_default_valued_attrs

v1 = tf.compat.v1


def write_cases(trestle, builds):
    """The arguments of `trestle run`, its inputs, and the names of each case's outputs."""
    inputs = {}

    def feed(value, dtype=None):
        value = tf.constant(value, dtype)
        is_text = value.dtype == tf.string
        array = np.asarray(tf.get_static_value(value))
        name = f"input{len(inputs)}"
        # NumPy drops a NUL from the end of a string, so each gets a full stop on its way.
        texts = [text + b"." for text in array.ravel().tolist()] if is_text else []
        inputs[name] = np.array(texts, "S").reshape(array.shape) if is_text else array
        shape = [array.shape, [None] * array.ndim, None][len(inputs) % 3]
        x = v1.placeholder(value.dtype, shape, name)
        if is_text:
            x = tf.strings.substr(x, tf.zeros_like(x, tf.int32), tf.strings.length(x) - 1)
        return x

    with tf.Graph().as_default() as graph:
        names = [[tf.identity(y).op.name for y in outputs_of(build, feed)] for build in builds]
    # As in a SavedModel, attributes that have their defaults are left out.
    arguments = write_graph(trestle, graph, tf.nest.flatten(names))
    stripped = v1.MetaGraphDef(graph_def=graph.as_graph_def())
    strip_graph_default_valued_attrs(stripped)
    arguments[0].write_bytes(stripped.graph_def.SerializeToString())
    return arguments, inputs, names


def run_cases(trestle, builds, *flags):
    (model, *fetches), inputs, names = write_cases(trestle, builds)
    got = trestle.run(model, inputs, *fetches, *flags)
    return [[got[name] for name in own] for own in names]


def compare_cases(trestle, cases, *flags, tolerance=0):
    """`cases` has a case for each label."""
    faults = []
    for label, outputs in zip(cases, run_cases(trestle, cases.values(), *flags), strict=True):
        expected = outputs_of(cases[label], tf.constant)
        for index, (got, wanted) in enumerate(zip(outputs, expected, strict=True)):
            try:
                assert_close(got, np.asarray(wanted), tolerance, f"{got.shape} {wanted.shape}")
            except AssertionError as fault:
                faults.append(f"{label}, output {index}: {fault!s:.400}")
    assert not faults, "\n".join([f"{len(faults)} faults", *faults[:20]])


def refusal(trestle, build, *flags):
    """The message with which Trestle refuses a case."""
    arguments, inputs, _ = write_cases(trestle, [build])
    np.savez(trestle.folder / "inputs.npz", **inputs)
    return trestle.refuses("run", *arguments, "-i", trestle.folder / "inputs.npz", *flags)


def compare_refusals(trestle, cases):
    """`cases` pairs words of Trestle's message with a case that TensorFlow refuses too."""
    for words, build in cases:
        try:
            build(tf.constant)
        except (tf.errors.OpError, UnicodeDecodeError):
            assert words in refusal(trestle, build)
        else:
            raise AssertionError(f"TensorFlow accepts the case of '{words}'")
