"""convert --quantize int4. LiteRT runs the results, with and without XNNPACK."""

import json

import ml_dtypes
import numpy as np
import pytest
import tensorflow as tf
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter
from oracles import plain_litert, save, trace
from quantizing import RNG, make_model, normal, quantize, relative, reseed, run_litert, weights

TYPES = schema.TensorType
WORDS, WIDTH, LENGTH = 200, 64, 24


@pytest.fixture(autouse=True)
def same_numbers_in_any_order():
    reseed()


def matrices(path):
    """The type, shape and block scales of each buffer of 1,024 elements or more."""
    model, found = schema.ModelT.InitFromPackedBuf(path.read_bytes()), {}
    for graph in model.subgraphs:
        for tensor in graph.tensors:
            is_stored = model.buffers[tensor.buffer].data is not None
            if not is_stored or np.prod(tensor.shape) < 1024 or tensor.type == TYPES.FLOAT16:
                continue
            blocks = tensor.quantization and tensor.quantization.details
            data = blocks and model.buffers[graph.tensors[blocks.scales].buffer].data
            scales = data.view(np.float16) if blocks else None
            found[tensor.buffer] = (tensor.type, tuple(tensor.shape), scales)
    return list(found.values())


def kinds(path):
    return sorted((shape, kind) for kind, shape, _ in matrices(path))


def convert(trestle, source, *flags):
    path = trestle.folder / "int4.tflite"
    done = trestle("convert", source, "-o", path, "--json", "--quantize", *flags)
    return path, json.loads(done.stdout)["quantization"]


def correlated(*shape):
    """As activations are: they lie near a few directions, and have a mean."""
    return normal(*shape[:-1], 8) @ normal(8, shape[-1]) / 3 + normal(*shape, scale=0.1) + 0.5


@pytest.fixture(scope="module")
def decoder(tmp_path_factory):
    """Tied embeddings, norms with uneven gains, a gate, and a sum that lasts between calls."""
    reseed()
    table, gains = correlated(WORDS, WIDTH), np.exp(normal(2, WIDTH, scale=0.7))
    gate, up, down = weights(WIDTH, 96), weights(WIDTH, 96), weights(96, WIDTH)
    table, memory = tf.Variable(table), tf.Variable(tf.zeros([WIDTH]))

    def norm(x, gain):
        return x * tf.math.rsqrt(tf.reduce_mean(x * x, -1, keepdims=True) + 1e-5) * gain

    def network(tokens, position):
        x = tf.gather(table, tokens) + memory * tf.cast(position > 0, tf.float32)
        memory.assign(x[-1])
        h = norm(x, gains[0])
        x += (tf.nn.silu(h @ gate) * (h @ up)) @ down
        return {"logits": tf.matmul(norm(x, gains[1]), table, transpose_b=True)}

    signatures = {
        name: trace(network, tokens=([count], tf.int32), position=([], tf.int32))
        for name, count in [("decode", 1), ("prefill", LENGTH)]
    }
    path = save(tmp_path_factory.mktemp("decoder") / "model", signatures, [table, memory])
    calls = [("prefill", call(LENGTH, 0)), ("decode", call(1, LENGTH))]
    return path, calls, [signatures[name](**inputs)["logits"] for name, inputs in calls]


def call(count, position):
    tokens = RNG.integers(0, WORDS, count, np.int32)
    return {"tokens": tokens, "position": np.array(position, np.int32)}


def errors_of(litert, decoder):
    _, calls, expected = decoder
    got = [litert.get_signature_runner(name)(**inputs)["logits"] for name, inputs in calls]
    return np.array([relative(a, b) for a, b in zip(got, expected, strict=True)])


@pytest.mark.parametrize(
    "mode, kind, limit", [("int4", TYPES.INT4, 0.15), ("dynamic", TYPES.INT8, 0.02)]
)
def test_tied_and_shared_weights_are_stored_once(trestle, decoder, mode, kind, limit):
    path, report = convert(trestle, decoder[0], mode)
    assert kinds(path) == [(shape, kind) for shape in [(64, 96), (96, 64), (96, 64), (200, 64)]]
    assert not report["widened_layers"] and not report["float_layers"]
    assert errors_of(Interpreter(str(path)), decoder).max() < limit
    assert errors_of(plain_litert(path), decoder).max() < limit
    assert [file.name for file in trestle.folder.iterdir()] == [path.name]


def test_signatures_take_the_samples_that_fit_them(trestle, decoder):
    path, _ = convert(trestle, decoder[0], "int4", "--no-verify")
    plain = errors_of(Interpreter(str(path)), decoder)
    (folder := trestle.folder / "samples").mkdir()
    for index in range(12):
        np.savez(folder / f"{index:02}.npz", **call(LENGTH, index % 2 * LENGTH))
    path, report = convert(trestle, decoder[0], "int4", "--calibration", folder)
    assert [output["signature"] for output in report["outputs"]] == ["prefill"]
    assert (errors_of(Interpreter(str(path)), decoder) < 0.8 * plain).all()
    np.savez(folder / "12.npz", **call(1, 2 * LENGTH))
    assert convert(trestle, decoder[0], "int4", "--calibration", folder)[1]["samples"] == 13


@pytest.mark.parametrize("mode, limit", [("int4", 0.02), ("dynamic", 0.003), ("int4", 0.003)])
def test_widened_weights_stay_shared(trestle, decoder, mode, limit):
    np.savez(samples := trestle.folder / "samples.npz", **call(LENGTH, 0))
    path, report = convert(
        trestle, decoder[0], mode, "--calibration", samples, "--max-error", limit
    )
    assert report["widened_layers"] and report["outputs"][0]["worst_channel_error"] <= limit
    assert len(matrices(path)) == 4


@pytest.fixture(scope="module")
def perceptron(tmp_path_factory):
    """Its first layer is wider than a span of moments, and its last has no whole blocks."""
    reseed()
    first, second, third = weights(2304, 96), weights(96, 72), weights(72, 40)
    bias = normal(96, scale=0.3)

    def function(x):
        return tf.nn.relu(tf.nn.relu(x @ first + bias) @ second) @ third

    return make_model(tmp_path_factory.mktemp("perceptron"), function, correlated(40, 8, 2304))


@pytest.mark.parametrize("size", [32, 128, 256])
def test_blocks_fit_each_matrix(trestle, perceptron, size):
    path, _ = convert(trestle, perceptron.path, "int4", "--block-size", size)
    found = {shape: scales for _, shape, scales in matrices(path)}
    assert found[96, 2304].size == 96 * 2304 // size
    assert (found[96, 2304].astype(ml_dtypes.bfloat16) == found[96, 2304]).all()
    assert found[40, 72] is None
    runner = Interpreter(str(path)).get_signature_runner("serving_default")
    got = np.stack([runner(x=x)["y"] for x in perceptron.inputs])
    assert relative(got, run_litert(path, perceptron.inputs)) < 0.01
    assert relative(got, perceptron.expected) < 0.2


def test_samples_compensate_the_error(trestle, perceptron):
    def error(path):
        return relative(run_litert(path, perceptron.inputs), perceptron.expected)

    plain = error(convert(trestle, perceptron.path, "int4")[0])
    path, report = quantize(trestle, perceptron, "int4")
    assert error(path) < 0.4 * plain
    assert report["outputs"][0]["error"] == pytest.approx(error(path), rel=0.3)
    before = path.read_bytes()
    assert quantize(trestle, perceptron, "int4", "--threads", 3)[0].read_bytes() == before


def test_the_sensitive_layer_keeps_8_bits(trestle, tmp_path):
    branches = [weights(64, 64) for _ in range(5)]

    def function(x):
        parts = tf.split(x, len(branches), -1)
        results = [tf.tanh(part @ branch) for part, branch in zip(parts, branches, strict=True)]
        return results[3] + tf.add_n(results) / 20

    model = make_model(tmp_path, function, normal(40, 4, 64 * len(branches)))
    path, report = quantize(trestle, model, "int4", "--max-error", 0.03)
    assert [layer["precision"] for layer in report["widened_layers"]] == ["int8"]
    assert sorted(kind for _, kind in kinds(path)) == [TYPES.INT8, *[TYPES.INT4] * 4]
    assert relative(run_litert(path, model.inputs), model.expected) < 0.03
    path, report = quantize(trestle, model, "int4", "--keep-float", "tfl.fully_connected")
    assert {kind for _, kind in kinds(path)} == {TYPES.FLOAT32}


@pytest.mark.parametrize("size, kind", [(3e-7, "INT8"), (1e-4, "INT4"), (1e8, "INT8")])
def test_weights_beyond_the_scales_keep_8_bits(trestle, tmp_path, size, kind):
    matrix = weights(64, 32) * size
    model = make_model(tmp_path, lambda x: x @ matrix, normal(9, 4, 64))
    path, _ = convert(trestle, model.path, "int4", "--no-verify")
    assert kinds(path) == [((32, 64), getattr(TYPES, kind))]
    runner = Interpreter(str(path)).get_signature_runner("twin")
    assert relative(runner(x=model.inputs[0])["y"], model.expected[0]) < 0.12
    assert relative(run_litert(path, model.inputs), model.expected) < 0.12


def test_pointwise_convolutions_get_blocks(trestle, tmp_path):
    wide, pointwise = weights(3, 3, 8, 32), weights(1, 1, 32, 48)

    def function(x):
        return tf.nn.conv2d(tf.nn.relu(tf.nn.conv2d(x, wide, 1, "SAME")), pointwise, 1, "SAME")

    model = make_model(tmp_path, function, normal(16, 1, 6, 6, 8))
    path, _ = quantize(trestle, model, "int4")
    assert kinds(path) == [((32, 3, 3, 8), TYPES.INT8), ((48, 32), TYPES.INT4)]
    assert relative(run_litert(path, model.inputs), model.expected) < 0.1


@pytest.mark.parametrize("mode, limit", [("int4", 0.12), ("dynamic", 0.01)])
def test_tables_take_ids_of_any_shape(trestle, tmp_path, mode, limit):
    table = normal(50, 64) * np.exp(normal(50, 1, scale=2))
    specs = {"one": ([], tf.int32), "rows": ([None, 3], tf.int32), "open": ([None] * 2, tf.int64)}
    signatures = {
        name: trace(lambda ids: {"y": tf.gather(table, ids)}, ids=spec)
        for name, spec in specs.items()
    }
    path, _ = convert(trestle, save(tmp_path / "model", signatures), mode)
    assert len(matrices(path)) == 1
    litert = Interpreter(str(path))
    for name, ids in [("one", 7), ("rows", [[1, 49, 0]] * 2), ("open", [[3, 4]] * 5)]:
        array = np.array(ids, specs[name][1].as_numpy_dtype)
        got = litert.get_signature_runner(name)(ids=array)["y"]
        assert got.shape == table[array].shape
        assert relative(got, table[array], -1).max() < limit
    with pytest.raises(RuntimeError, match="out of bounds"):
        litert.get_signature_runner("open")(ids=np.array([[2**32 + 1]]))


def test_the_block_size_is_checked(trestle, perceptron):
    def refusal(*flags):
        return trestle.refuses("convert", perceptron.path, "-o", "x.tflite", *flags, status=2)

    assert "--block-size needs --quantize" in refusal("--block-size", 32)
    assert "does not go with" in refusal("--block-size", 32, "--quantize", "dynamic")
    assert "one of 32|64|128|256" in refusal("--block-size", 48, "--quantize", "int4")


def test_inputs_that_a_model_refuses_are_not_made_up(trestle, tmp_path):
    table = normal(50, 64)

    def function(ids, step):
        return {"y": tf.gather(table, ids)[::step]}

    traced = trace(function, ids=([8], tf.int32), step=([], tf.int32))
    _, report = convert(trestle, save(tmp_path / "model", traced), "int4")
    assert 0 < report["outputs"][0]["error"] < 0.15


def test_a_decoder_is_fitted_to_random_ids(trestle, decoder):
    path, _ = convert(trestle, decoder[0], "int4", "--no-verify")
    plain = errors_of(Interpreter(str(path)), decoder)
    path, report = convert(trestle, decoder[0], "int4")
    assert (errors_of(Interpreter(str(path)), decoder) < 0.8 * plain).all()
    assert report["samples"] == 16 + 1
    trestle(
        "convert", decoder[0], "-o", path, "--quantize", "int4", env={"TRESTLE_ISA": "reference"}
    )
    assert (errors_of(Interpreter(str(path)), decoder) < 1.5 * plain).all()


@pytest.mark.parametrize("mode, limit", [("int4", 0.12), ("dynamic", 0.02)])
def test_a_batched_product_by_one_matrix_is_a_dense_layer(trestle, tmp_path, mode, limit):
    matrix = weights(1, 96, 800)  # It is transposed in several parts, some within a row.
    model = make_model(tmp_path, lambda x: x @ matrix, normal(9, 2, 3, 96))
    path, _ = convert(trestle, model.path, mode)
    assert [shape for shape, _ in kinds(path)] == [(800, 96)]
    assert relative(run_litert(path, model.inputs), model.expected) < limit
