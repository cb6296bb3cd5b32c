"""What training needs beyond single ops: gradients through branches and rows, and logging."""

import numpy as np
import pytest
from oracles import save, trace


def test_gradients_through_nested_control_flow(trestle, tf, tmp_path):
    def step(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = x
            for i in tf.range(3):
                y = tf.cond(
                    tf.reduce_sum(y) > tf.cast(i, tf.float32),
                    lambda y=y: tf.tanh(y) * y,
                    lambda y=y: tf.exp(y),
                )
        return {"gradient": tape.gradient(y, x)}

    call = tf.function(step, input_signature=[tf.TensorSpec([None])])
    model = save(tmp_path / "m", call.get_concrete_function(), [])
    for x in np.float32([[0.5, 1], [-2, 0.1]]):
        np.testing.assert_allclose(
            trestle.run(model, {"x": x})["gradient"], call(x)["gradient"], 1e-5
        )


def test_a_map_over_ragged_rows_of_strings(trestle, tf, tmp_path):
    def reverse(words, lengths):
        rows = tf.RaggedTensor.from_row_lengths(words, lengths)
        return {"y": tf.map_fn(lambda row: tf.strings.join([row[::-1], "!"]), rows).to_tensor("-")}

    model = save(
        tmp_path / "m", trace(reverse, words=([None], tf.string), lengths=([None], tf.int64)), []
    )
    got = trestle.run(model, {"words": np.array([b"a", b"b", b"c"]), "lengths": [2, 0, 1]})["y"]
    assert got.tolist() == [[b"b!", b"a!"], [b"-", b"-"], [b"c!", b"-"]]


@pytest.fixture
def printing_model(tf, tmp_path):
    def log(x):
        tf.print("x:", x, output_stream=f"file://{tmp_path}/log")
        return {"y": tf.raw_ops.Print(input=x * 2, data=[x], message="once ", first_n=1)}

    return save(tmp_path / "m", trace(log, x=([2], tf.float32)), [])


def test_print_goes_to_standard_error_and_never_to_a_file(trestle, tmp_path, printing_model):
    np.savez(tmp_path / "in.npz", x=np.float32([1, 0.5]))
    call = ["-i", tmp_path / "in.npz", "-o", tmp_path / "out.npz"]
    lines = trestle(
        "run", printing_model, *call, "--then", *call[:-1], tmp_path / "again.npz"
    ).stderr.splitlines()
    assert sorted(lines) == ["once [1 0.5]", "x: [1 0.5]", "x: [1 0.5]"]
    assert not (tmp_path / "log").exists()


@pytest.mark.parametrize("target", ["tflite", "stablehlo"])
def test_a_conversion_drops_prints(trestle, tmp_path, printing_model, target):
    done = trestle("convert", printing_model, "--to", target, "-o", tmp_path / "converted")
    assert "x:" not in done.stderr
    assert trestle.run(tmp_path / "converted", {"x": [1.0, 2.0]})["y"].tolist() == [2, 4]


def test_print_goes_to_a_callback(python, printing_model):
    printed = python(f"""
        import ctypes, trestle
        from trestle._library import library
        callback = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_size_t)(
            lambda text, size: print(ctypes.string_at(text, size))
        )
        library.trestle_on_print(callback)
        trestle.load({str(printing_model)!r})(x=[3, 4])
    """)
    assert r"b'x: [3 4]\n'" in printed
