"""Each op that runs, against TensorFlow, over types, ranks and attributes."""

import numpy as np
import pytest
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter
from differential import DRAWS, compare, write_graph
from op_cases import CASES


@pytest.mark.parametrize("name", sorted(CASES))
def test_op_matches_tensorflow(trestle, name):
    compare(trestle, name, CASES[name], 3 * DRAWS)


@pytest.mark.parametrize("dtype", ["int32", "int64", "float32", "float64"])
def test_buckets_of_values_that_float32_cannot_hold(trestle, dtype):
    edges = [-0.0, 0.1, 2.0**24 + 4, 2.0**24 + 4, 1.7e9, 2.0**31, 2.0**60 + 2**37]
    near = [0, 2**24 + 2, 2**24 + 3, 1699999935, 1699999990, 2**31 - 1, -(2**31)]
    near += [2**60 + 2**36, 2**60 + 2**36 + 1] if dtype == "int64" else []
    near += [0.1, -0.0, np.nan, np.inf, -np.inf] if dtype.startswith("float") else []
    x = np.array(near, dtype)
    root = tf.Module()
    bucketize = tf.function(
        lambda x: {"y": tf.raw_ops.Bucketize(input=x, boundaries=edges)},
        input_signature=[tf.TensorSpec(x.shape, dtype)],
    )
    source = trestle.folder / "model"
    tf.saved_model.save(root, str(source), signatures=bucketize)
    expected = bucketize(x)["y"].numpy()
    lite, hlo = trestle.folder / "m.tflite", trestle.folder / "m.mlir"
    trestle("convert", source, "-o", lite)
    trestle("convert", source, "-o", hlo, "--to", "stablehlo")
    for model in (source, lite, hlo):
        (got,) = trestle.run(model, {"x": x}).values()
        np.testing.assert_array_equal(got, expected, str(model))
    litert = Interpreter(str(lite)).get_signature_runner()
    np.testing.assert_array_equal(litert(x=x)["y"], expected)


def test_unsorted_boundaries_are_refused(trestle):
    with tf.Graph().as_default() as graph:
        x = tf.compat.v1.placeholder(tf.float32, [2])
        tf.raw_ops.Bucketize(input=x, boundaries=[2, 1], name="y")
    assert "not sorted" in trestle.refuses("run", *write_graph(trestle, graph, ["y"]))
