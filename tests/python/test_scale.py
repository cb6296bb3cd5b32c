"""Very large models, which need 20 GB of memory and of disk. TRESTLE_SCALE=1 runs them."""

import os

import numpy as np
import pytest
from oracles import chain_of_nodes, plain_litert, save, trace

pytestmark = pytest.mark.skipif(not os.environ.get("TRESTLE_SCALE"), reason="needs TRESTLE_SCALE=1")


def test_weights_beyond_4_gib(trestle, tf, tmp_path):
    width, rng = 15000, np.random.default_rng(0)
    layers = [tf.Variable(rng.random([width, width], np.float32) - 0.5) for _ in range(5)]

    def compute(x):
        for weights in layers:
            x = tf.tanh(x @ weights / 40)
        return {"y": x}

    x = rng.random([1, width], np.float32)
    signature = trace(compute, x=[1, width])
    save(tmp_path / "m", signature, layers)
    expected = signature(x=x)["y"].numpy()
    converted = tmp_path / "m.tflite"
    assert ", verified" in trestle("convert", tmp_path / "m", "-o", converted).stdout
    assert converted.stat().st_size > 4 << 30
    for model in (tmp_path / "m", converted):
        np.testing.assert_allclose(trestle.run(model, {"x": x})["y"], expected, atol=1e-4)
    runner = plain_litert(converted).get_signature_runner()
    np.testing.assert_allclose(runner(x=x)["y"], expected, atol=1e-4)


@pytest.mark.parametrize("suffix", ["tflite", "pb", "mlir"])
def test_a_million_nodes(trestle, tmp_path, suffix):
    count = 1_000_000
    nodes = chain_of_nodes(count, ["Maximum", "AddV2"], "DT_FLOAT")
    (tmp_path / "chain.pbtxt").write_text("\n".join(nodes))
    converted = tmp_path / f"chain.{suffix}"
    trestle("convert", tmp_path / "chain.pbtxt", "--shape", "n0=2", "-o", converted)
    assert trestle.run(converted, {"n0": [1.0, 2.0]})[f"n{count}"].tolist() == [500001, 1000002]
