"""The parts of a .tflite file besides plain builtins, with TensorFlow and LiteRT as the judges."""

import io
import json
import zipfile

import numpy as np
import pytest
import tensorflow as tf
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter
from builtin_models import packed
from flatbuffers import flexbuffers
from oracles import plain_litert, save, save_x_to_y, trace
from tensorflow.core.framework.node_def_pb2 import NodeDef
from tensorflow.lite.python.convert import mlir_sparsify

X = np.random.default_rng(0).normal(size=[2, 4, 4]).astype(np.float32)


def saved(path, function, state=()):
    return save_x_to_y(path, function, X.shape, state)


def unpacked(path):
    return schema.ModelT.InitFromPackedBuf(path.read_bytes(), 0)


def custom_options(path):
    model = unpacked(path)
    codes = [code.customCode for code in model.operatorCodes]
    operators = model.subgraphs[0].operators
    return {
        codes[op.opcodeIndex]: bytes(op.customOptions) for op in operators if codes[op.opcodeIndex]
    }


def op_names(trestle, path):
    return {op["name"] for op in json.loads(trestle("inspect", path, "--json").stdout)["ops"]}


def factorize(x):
    return tf.linalg.qr(x, full_matrices=True).r


def test_an_op_without_a_builtin_needs_a_flag(trestle, tmp_path):
    message = trestle.refuses(
        "convert", saved(tmp_path / "m", factorize), "-o", tmp_path / "m.tflite"
    )
    assert "tf.Qr" in message and "--allow-flex" in message
    assert "for tflite" in trestle.refuses(
        "convert", tmp_path / "m", "-o", tmp_path / "m.pb", "--allow-flex", status=2
    )


@pytest.mark.parametrize("op", ["GatherNd", "TensorScatterAdd", "TensorScatterUpdate"])
def test_bad_indices_are_ignored_in_litert(trestle, tmp_path, op):
    def compute(x):
        operands = {"params": x} if op == "GatherNd" else {"tensor": x, "updates": x}
        return getattr(tf.raw_ops, op)(**operands, indices=[[1], [5]], bad_indices_policy="IGNORE")

    trestle("convert", saved(tmp_path / "m", compute), "-o", tmp_path / "m.tflite")
    runner = Interpreter(str(tmp_path / "m.tflite")).get_signature_runner()
    np.testing.assert_array_equal(runner(x=X)["y"], compute(X))


def test_a_flex_op_holds_a_node(trestle, tmp_path):
    path = tmp_path / "m.tflite"
    assert (
        ", verified"
        in trestle("convert", saved(tmp_path / "m", factorize), "-o", path, "--allow-flex").stdout
    )
    options = flexbuffers.GetRoot(custom_options(path)[b"FlexQr"]).AsVector
    node = NodeDef.FromString(bytes(options[1].AsStringBytes))
    assert options[0].AsString == node.op == "Qr"
    assert node.attr["full_matrices"].b and node.attr["T"].type == tf.float32


def test_a_custom_op_holds_its_attributes(trestle, tmp_path):
    def compute(x):
        words = tf.strings.as_string(x, precision=2, fill="0", width=300)
        return tf.strings.to_hash_bucket_strong(words, 70000, [-3, 2**40])

    path = tmp_path / "m.tflite"
    trestle("convert", saved(tmp_path / "m", compute), "-o", path, "--allow-custom-ops")
    options = {code: flexbuffers.Loads(bytes) for code, bytes in custom_options(path).items()}
    assert options[b"StringToHashBucketStrong"] == {"key": [-3, 2**40], "num_buckets": 70000}
    assert options[b"AsString"].items() >= {"fill": "0", "width": 300, "scientific": False}.items()
    np.testing.assert_array_equal(trestle.run(path, {"x": X})["y"], compute(X))


def test_the_flex_ops_of_tensorflows_converter_run(trestle, tmp_path):
    converter = tf.lite.TFLiteConverter.from_saved_model(str(saved(tmp_path / "m", factorize)))
    converter.target_spec.supported_ops = [tf.lite.OpsSet.SELECT_TF_OPS]
    (tmp_path / "m.tflite").write_bytes(converter.convert())
    np.testing.assert_allclose(
        trestle.run(tmp_path / "m.tflite", {"x": X})["y"], factorize(X), atol=1e-5
    )


@pytest.mark.parametrize(
    "options", [{}, {"return_sequences": True}, {"use_bias": False, "go_backwards": True}]
)
def test_an_lstm_is_fused_and_starts_afresh_on_each_call(trestle, tmp_path, options):
    layer = tf.keras.layers.LSTM(3, bias_initializer="random_normal", **options)
    expected, path = layer(X), tmp_path / "m.tflite"
    trestle("convert", saved(tmp_path / "m", layer, layer.weights), "-o", path)
    assert "tfl.unidirectional_sequence_lstm" in op_names(trestle, path)
    runner = Interpreter(str(path)).get_signature_runner()
    for _ in range(2):
        np.testing.assert_allclose(runner(x=X)["y"], expected, atol=1e-5)


def sparse_tensors(path):
    return [tensor for tensor in unpacked(path).subgraphs[0].tensors if tensor.sparsity]


@pytest.mark.parametrize("block", [1, 4])
@pytest.mark.parametrize("is_convolution", [False, True])
def test_sparse_weights_are_read_and_stay_sparse(trestle, tmp_path, block, is_convolution):
    weights = np.random.default_rng(1).normal(size=[64, 32]).astype(np.float32)
    weights[np.random.default_rng(2).random((64 // block, 32)).repeat(block, 0) < 0.9] = 0

    def compute(x):
        rows = tf.tile(tf.reshape(x, [2, 16]), [1, 4])
        if is_convolution:
            return tf.nn.conv2d(rows[None, None], weights[None, None], 1, "SAME")
        return rows @ weights

    converter = tf.lite.TFLiteConverter.from_saved_model(str(saved(tmp_path / "m", compute)))
    converter.optimizations = [tf.lite.Optimize.EXPERIMENTAL_SPARSITY]
    (path := tmp_path / "m.tflite").write_bytes(converter.convert())
    np.testing.assert_allclose(trestle.run(path, {"x": X})["y"], compute(X), atol=1e-5)
    trestle("convert", path, "-o", again := tmp_path / "again.tflite")
    assert len(sparse_tensors(again)) == len(sparse_tensors(path)) == 1
    assert again.stat().st_size < weights.nbytes / 2
    for litert in (Interpreter(str(again)), plain_litert(again)):
        np.testing.assert_allclose(litert.get_signature_runner()(x=X)["y"], compute(X), atol=1e-5)


def test_metadata_and_labels_survive_a_rewrite(trestle, tmp_path):
    first, second = tmp_path / "first.tflite", tmp_path / "second.tflite"
    trestle("convert", saved(tmp_path / "m", tf.tanh), "-o", first)
    model, entry, buffer = unpacked(first), schema.MetadataT(), schema.BufferT()
    entry.name, entry.buffer, buffer.data = "TFLITE_METADATA", len(model.buffers), list(b"about")
    model.metadata, model.buffers = [entry], [*model.buffers, buffer]
    first.write_bytes(packed(model))
    with zipfile.ZipFile(first, "a") as archive:
        archive.writestr("labels.txt", "cat\ndog\n")
    trestle("convert", first, "-o", second)
    model = unpacked(second)
    assert {entry.name: bytes(model.buffers[entry.buffer].data) for entry in model.metadata} == {
        b"TFLITE_METADATA": b"about",
        b"min_runtime_version": b"1.14.0".ljust(16, b"\0"),
    }
    assert zipfile.ZipFile(io.BytesIO(second.read_bytes())).read("labels.txt") == b"cat\ndog\n"
    np.testing.assert_allclose(
        Interpreter(str(second)).get_signature_runner()(x=X)["y"], np.tanh(X), 1e-5
    )


def test_variables_and_tables_are_both_initialized(trestle, tmp_path):
    count = tf.Variable(5, dtype=tf.int64)
    pairs = tf.lookup.KeyValueTensorInitializer(["a", "b"], [10, 20], value_dtype=tf.int64)
    table, path = tf.lookup.StaticHashTable(pairs, -1), tmp_path / "m.tflite"
    source = saved(
        tmp_path / "m", lambda _: table[tf.constant(["b"])] + count.assign_add(1), [count, table]
    )
    trestle("convert", source, "-o", path)
    assert [result["y"] for result in trestle.run_calls(path, [(None, {"x": X})] * 2)] == [26, 27]


def versions(content):
    model = schema.ModelT.InitFromPackedBuf(content, 0)
    metadata = {entry.name: bytes(model.buffers[entry.buffer].data) for entry in model.metadata}
    codes = {code.builtinCode: code.version for code in model.operatorCodes}
    return codes, metadata[b"min_runtime_version"]


@pytest.mark.parametrize(
    ("compute", "mode"),
    [
        (lambda x: tf.nn.relu(x @ X[0]), None),
        (lambda x: tf.cast(tf.cast(x, tf.float16), tf.int8), None),
        (lambda x: tf.pad(x > 0, [[0, 0], [1, 0], [0, 0]]), None),
        (lambda x: tf.gather(x, tf.cast(x[0, 0] > 0, tf.int16)), None),
        (lambda x: tf.nn.conv1d(x, X, 1, "SAME") @ X[0], "int8"),
        (lambda x: tf.reduce_sum(tf.nn.conv1d(x, X, 1, "SAME") @ X[0], 1), "int16x8"),
    ],
)
def test_versions_are_those_of_tensorflows_writer(trestle, tmp_path, compute, mode):
    """Its pass for sparse weights writes a file anew, and finds none here."""
    np.savez(tmp_path / "samples.npz", x=[X, -X])
    flags = ["--quantize", mode, "--calibration", tmp_path / "samples.npz"] if mode else []
    trestle("convert", saved(tmp_path / "m", compute), "-o", tmp_path / "m.tflite", *flags)
    content = (tmp_path / "m.tflite").read_bytes()
    assert versions(content) == versions(mlir_sparsify(content))


def test_signatures_share_a_subgraph_only_if_they_compute_the_same(trestle, tmp_path):
    signatures = {
        "serving_default": trace(lambda x: {"y": x * 2}, x=[3]),
        "renamed": trace(lambda a: {"b": a * 2}, a=[3]),
        "other": trace(lambda x: {"y": x * 3}, x=[3]),
        **{f"copy{i}": trace(lambda x: {"y": x * 2}, x=[3]) for i in range(20)},
    }
    path, x = tmp_path / "m.tflite", X[0, 0, :3]
    trestle("convert", save(tmp_path / "m", signatures), "-o", path)
    subgraphs = {each.signatureKey: each.subgraphIndex for each in unpacked(path).signatureDefs}
    assert subgraphs[b"serving_default"] == subgraphs[b"copy0"] == 0 != subgraphs[b"other"]
    runner = Interpreter(str(path)).get_signature_runner
    np.testing.assert_array_equal(runner("renamed")(a=x)["b"], x * 2)
    for name in set(signatures) - {"renamed"}:
        np.testing.assert_array_equal(runner(name)(x=x)["y"], x * (3 if name == "other" else 2))


def test_suppression_adds_no_ops_to_the_network_before_it(trestle, tmp_path):
    def detect(x):
        features = tf.tanh(tf.exp(x[0] @ X[0]) @ X[1])
        return tf.image.non_max_suppression(x[1], features[:, 0], 3)

    trestle("convert", saved(tmp_path / "m", detect), "-o", tmp_path / "m.tflite")
    model = unpacked(tmp_path / "m.tflite")
    codes = [model.operatorCodes[op.opcodeIndex].builtinCode for op in model.subgraphs[0].operators]
    start, kinds = codes.index(schema.BuiltinOperator.FULLY_CONNECTED), schema.BuiltinOperator
    assert codes[start + 1 : start + 4] == [kinds.EXP, kinds.FULLY_CONNECTED, kinds.TANH]


def test_constant_tables_of_any_type_convert(trestle, tmp_path):
    words, rng = np.array([b"ash", b"elm", b"fir", b"oak"]), np.random.default_rng(3)
    (vocabulary := tmp_path / "words.txt").write_bytes(b"elm\r\nyew\nash\n")
    lookup, pairs = tf.lookup, tf.lookup.KeyValueTensorInitializer
    rows = lookup.experimental.MutableHashTable(tf.string, tf.float32, [0.5, -1])
    rows.insert(words[1:], X[0, :3, :2])
    by_word = [
        lookup.StaticHashTable(pairs(words, np.int32([5, 11, 2, 8])), -1),
        lookup.StaticHashTable(pairs(words, words[::-1]), b"?"),
        lookup.StaticHashTable(
            lookup.TextFileInitializer(str(vocabulary), tf.string, -2, tf.int64, -1), 9
        ),
        rows,
    ]
    by_number = [
        lookup.StaticHashTable(pairs(rng.permutation(200) * 2 - 9, rng.random(200)), -1.0),
        lookup.StaticHashTable(
            lookup.TextFileInitializer(str(vocabulary), tf.int64, -1, tf.string, -2), b""
        ),
    ]

    def find(word, number):
        found = [table.lookup(word) for table in by_word] + [
            table.lookup(number) for table in by_number
        ]
        return {f"y{i}": y for i, y in enumerate([*found, by_number[0].size()])}

    function = trace(find, word=([None], tf.string), number=([None, 3], tf.int64))
    source = save(tmp_path / "m", function, by_word + by_number)
    trestle("convert", source, "-o", path := tmp_path / "m.tflite")
    inputs = {
        "word": np.array([b"oak", b"yew", b"ash", b"none"]),
        "number": np.int64([[-10, -9, 1], [2, 389, 390]]),
    }
    found = Interpreter(str(path)).get_signature_runner()(**inputs)
    for name, expected in function(**inputs).items():
        assert found[name].tolist() == expected.numpy().tolist()


def test_a_variable_of_a_half_type_is_written_in_part(trestle, tmp_path):
    cache = tf.Variable(tf.ones([3, 4], tf.float16))

    def push(x):
        return tf.cast(cache[1].assign(cache[1] + tf.cast(x[0, 0], tf.float16)), tf.float32)

    trestle("convert", saved(tmp_path / "m", push, [cache]), "-o", path := tmp_path / "m.tflite")
    runner = Interpreter(str(path)).get_signature_runner()
    for _ in range(2):
        np.testing.assert_array_equal(runner(x=X)["y"], push(X))


def test_the_custom_ops_that_litert_registers_need_no_flag(trestle, tmp_path):
    def features(x):
        sound = tf.tile(tf.reshape(x, [-1, 1]), [8, 1])
        powers = tf.raw_ops.AudioSpectrogram(
            input=sound, window_size=100, stride=50, magnitude_squared=True
        )
        return tf.raw_ops.Mfcc(spectrogram=powers, sample_rate=8000, filterbank_channel_count=13)

    trestle("convert", saved(tmp_path / "m", features), "-o", path := tmp_path / "m.tflite")
    runner = Interpreter(str(path)).get_signature_runner()
    np.testing.assert_allclose(runner(x=X)["y"], features(X), atol=1e-4)
