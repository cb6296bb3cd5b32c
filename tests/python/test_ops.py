"""Each op that runs, against TensorFlow, over types, ranks and attributes."""

import re

import numpy as np
import pytest
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter
from differential import DRAWS, compare, write_graph
from op_cases import CASES, DRAW_COUNTS

# The ops whose operands need more than a draw, by the file that compares them with TensorFlow.
ELSEWHERE = {
    "test_examples.py": "ParseExample ParseExampleV2 ParseSequenceExample ParseSequenceExampleV2 "
    "ParseSingleExample ParseSingleSequenceExample DecodeJSONExample",
    "test_image_files.py": "DecodeAndCropJpeg DecodeBmp DecodeGif DecodeImage DecodeJpeg DecodePng "
    "EncodeJpeg EncodeJpegVariableQuality EncodePng ExtractJpegShape DecodeWebP",
    "test_records.py": "AudioSpectrogram DecodeBase64 DecodeCSV DecodeCompressed DecodePaddedRaw "
    "DecodeRaw DecodeWav EncodeBase64 EncodeWav Mfcc ParseTensor SerializeTensor",
    "test_serving_models.py": "AnonymousHashTable AnonymousMutableDenseHashTable BatchFunction "
    "AnonymousMutableHashTable AnonymousMutableHashTableOfTensors MutableDenseHashTableV2",
    "test_unicode.py": "InitializeTableFromTextFileV2 UnicodeDecode UnicodeDecodeWithOffsets "
    "UnicodeEncode UnicodeScript UnicodeTranscode",
}
# TensorFlow has no working kernel for the first, and the second runs only among replicas.
WITHOUT_A_CASE = {"TopK", "CollectiveReduceV2"}


@pytest.mark.parametrize("name", sorted(CASES))
def test_op_matches_tensorflow(trestle, name):
    kinds = set()

    def build(d):
        results = CASES[name](d)
        graph = tf.compat.v1.get_default_graph().as_graph_def()
        kinds.update(node.op for node in graph.node)
        kinds.update(node.op for function in graph.library.function for node in function.node_def)
        return results

    compare(trestle, name, build, DRAW_COUNTS[name] * DRAWS)
    assert name in kinds


def test_every_op_that_runs_is_compared(trestle):
    listed = trestle("opt", "-print-reference").stdout.split("## Passes")[0]
    names = {name for name in re.findall(r"`tf\.(\w+)`", listed) if hasattr(tf.raw_ops, name)}
    compared = set(CASES) | set(" ".join(ELSEWHERE.values()).split())
    assert names - compared == WITHOUT_A_CASE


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
