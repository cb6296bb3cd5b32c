"""Weights exist once: in the files that `convert` writes, and in its memory."""

import numpy as np
import pytest
import tensorflow as tf
from oracles import plain_litert, save, save_x_to_y, trace

RNG = np.random.default_rng(0)
TABLE = RNG.normal(size=[1000, 64]).astype(np.float32)
X = RNG.normal(size=[3, 64]).astype(np.float32)
LAYER_COUNT, LAYER_MEGABYTES = 16, 4


@pytest.fixture(scope="module")
def tied(tmp_path_factory):
    """One table, read in several shapes by several signatures, and their results."""
    table = tf.Variable(TABLE)

    def embed(logits):
        return tf.gather(table, tf.argmax(logits, -1))

    def transposed(x):
        return {"y": embed(x @ tf.transpose(table))}

    def reshaped(x):
        return {"y": embed(tf.matmul(x[None], table[None], transpose_b=True)[0])}

    def in_a_loop(x):
        def step(i, x):
            return i + 1, x - embed(tf.matmul(x, table, transpose_b=True))

        return {"y": tf.while_loop(lambda i, _: i < 3, step, [0, transposed(x)["y"] + x])[1]}

    functions = {"serving_default": transposed, "reshaped": reshaped, "in_a_loop": in_a_loop}
    path = tmp_path_factory.mktemp("tied")
    signatures = {name: trace(function, x=[*X.shape]) for name, function in functions.items()}
    save(path, signatures, [table])
    return path, {name: function(X)["y"].numpy() for name, function in functions.items()}


def test_a_tflite_file_holds_a_tied_table_once(trestle, tmp_path, tied):
    path, expected = tied
    trestle("convert", path, "-o", tmp_path / "m.tflite")
    assert (tmp_path / "m.tflite").stat().st_size < 1.1 * TABLE.nbytes
    interpreter = plain_litert(tmp_path / "m.tflite")
    for name, y in expected.items():
        np.testing.assert_allclose(interpreter.get_signature_runner(name)(x=X)["y"], y, atol=1e-5)


def test_a_graphdef_holds_a_tied_table_once(trestle, tmp_path, tied):
    path, expected = tied
    trestle("convert", path, "-o", tmp_path / "m.pb")
    content = (tmp_path / "m.pb").read_bytes()
    assert len(content) < 1.1 * TABLE.nbytes
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        tf.import_graph_def(tf.compat.v1.GraphDef.FromString(content), name="")
        for name, y in expected.items():
            prefix = "" if name == "serving_default" else f"{name}/"
            result = session.run(f"{prefix}y:0", {f"{prefix}x:0": X})
            np.testing.assert_allclose(result, y, atol=1e-5)


@pytest.mark.parametrize("target", ["tf", "stablehlo", "mlrt"])
def test_text_holds_a_tied_table_once(trestle, tmp_path, tied, target):
    path, expected = tied
    trestle("convert", path, "--to", target, "-o", tmp_path / "m.mlir")
    hex_digits = 2 * TABLE.nbytes
    assert (tmp_path / "m.mlir").stat().st_size < 1.25 * hex_digits
    results = trestle.run_calls(tmp_path / "m.mlir", [(name, {"x": X}) for name in expected])
    for result, y in zip(results, expected.values(), strict=True):
        np.testing.assert_allclose(result["y"], y, atol=1e-5)


@pytest.mark.release_only
@pytest.mark.parametrize("files", ["copy", "map"])
def test_conversion_keeps_no_copy_of_folded_weights(python, checkout, files):
    """Each layer is transposed, and then scaled."""
    layers = [tf.Variable(tf.random.normal([1024, 1024], seed=i)) for i in range(LAYER_COUNT)]
    scales = RNG.uniform(0.01, 0.02, 1024).astype(np.float32)

    def compute(x):
        for layer in layers:
            x = tf.tanh(x @ layer * scales)
        return x

    save_x_to_y(checkout / "m", compute, [1, 1024], layers)
    growth = python(f"""
        import pathlib, trestle

        def megabytes(field):
            status = pathlib.Path("/proc/self/status").read_text()
            return int(status.split(field + ":")[1].split()[0]) >> 10

        before = megabytes("VmRSS")
        trestle.convert("m", "m.tflite", no_verify=True, files="{files}")
        print(megabytes("VmHWM") - before)
    """)
    assert int(growth) < 1.4 * LAYER_COUNT * LAYER_MEGABYTES
    x = RNG.normal(size=[1, 1024]).astype(np.float32)
    result = plain_litert(checkout / "m.tflite").get_signature_runner()(x=x)["y"]
    np.testing.assert_allclose(result, compute(x), rtol=1e-3, atol=1e-7)
