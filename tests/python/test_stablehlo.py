"""StableHLO in and out. JAX judges what comes from it, and XLA what we write."""

import json
import sys

import jax
import jax.extend
import jax.numpy as jnp
import numpy as np
import pytest
from conftest import ROOT
from jax import lax
from oracles import normal_numbers, plain_litert, save, save_x_to_y, trace

sys.path.append(str(ROOT / "bench"))
import jax_networks  # noqa: E402

RNG = np.random.default_rng(0)
normal = normal_numbers(RNG)


def assert_close(got, expected, label=""):
    expected = np.asarray(expected)
    assert (got.shape, got.dtype) == (expected.shape, expected.dtype), label
    if expected.dtype.kind == "f":
        np.testing.assert_allclose(got, expected, 2e-5, 2e-5 * abs(expected).max(), err_msg=label)
    else:
        np.testing.assert_array_equal(got, expected, err_msg=label)


# From JAX.

INPUTS = {
    "x": normal(5, 7),
    "y": normal(5, 7),
    "image": normal(2, 7, 6, 4),
    "kernel": normal(3, 2, 4, 4),
    "n": RNG.integers(-50, 50, (5, 7), np.int32),
    "bits": RNG.integers(-(2**31), 2**31, (5, 7), np.int32),
    "ids": np.int32([4, 0, -2, 4, 9, 1]),
    "at": np.int32(3),
    "ends": np.int32([-(2**31), -(2**31), 2**31 - 1, -7, 7, 0]),
}
HELPERS = {
    "jax": jax,
    "jnp": jnp,
    "lax": lax,
    "nn": jax.nn,
    "NHWC": ("NHWC", "HWIO", "NHWC"),
    "conv": lax.conv_general_dilated,
    "max_pool": lambda x, *window: lax.reduce_window(x, -jnp.inf, lax.max, *window),
    "sum_pool": lambda x, *window: lax.reduce_window(x, 0.0, lax.add, *window),
}
# Each group is one program, with a result for each line.
PROGRAMS = {
    "arithmetic": """
        nn.gelu(x, approximate=False) + nn.gelu(y) + nn.silu(x) + nn.elu(y) + nn.softplus(x * 30)
        jnp.log1p(abs(x) * 1e-7) + jnp.expm1(y * 1e-7)
        jnp.tan(x / 4) + jnp.arcsinh(x) + jnp.arctan2(x, y) + jnp.sinh(y) + jnp.cbrt(x)
        jnp.clip(x, -0.5, abs(y)) + lax.round(x * 4) + jnp.round(y * 4) + x % y + lax.rem(x, y)
        n // 7 + n % -3 + lax.div(n, 4) + jnp.sign(n) + (x < y) + ((x > 0) >= (y > 0))
        lax.div(ends, ids[::-1] - 2) ^ lax.rem(ends, ids) ^ ends % 3 ^ ends // ids
        (bits & n) ^ (bits | (n << 9)) ^ (bits >> n) ^ lax.shift_right_logical(bits, n) ^ ~n
    """,
    "reductions": """
        nn.softmax(x) + nn.log_softmax(y) + nn.softmax(x, axis=0) + nn.standardize(x)
        x.var(0) + x.max(0) - y.min(0) + y.prod(0) + nn.logsumexp(x, 0)
        x.argmax(1) + n.argmin(1) + (x > 0).any(1) + (n < 40).all(1)
        jnp.cumsum(x, 1) + jnp.cumprod(y, 0) + lax.cummax(x, 1, reverse=True)
        jnp.sort(x, 0) + jnp.argsort(n) + lax.top_k(y, 3)[0].sum() + lax.top_k(y, 1)[1]
        lax.reduce(bits, 0, lambda a, b: a ^ b, [1])
    """,
    "indexing": """
        x[ids] + jnp.take(y, ids, 0, mode="fill", fill_value=2)
        x.at[ids].add(y[ids]) + x.at[ids].max(y[0]) + x.at[ids[:3], 1:3].set(y[:3, :2])
        jnp.take_along_axis(x, abs(n) % 7, 1) + nn.one_hot(ids[:5], 7)
        lax.dynamic_update_slice(x, lax.dynamic_slice(y, (at, at * 2), (2, 3)), (at * 9, -at))
        lax.dynamic_slice(x[0], (ends[2],), (3,))
        jnp.pad(x[::-2, ::-1], ((1, 2), (0, 1)), "reflect") + jnp.tile(y[:3, :4], (2, 2))
        lax.pad(x, 1.5, [(1, -1, 2), (-2, 0, 1)])
        jnp.concatenate([jnp.tril(x).T, jnp.roll(y, at, 1).T], 1)
    """,
    "windows": """
        conv(image, kernel, (2, 1), "SAME", dimension_numbers=NHWC)
        conv(image, kernel[:, :, :1], (1, 1), [(2, 0), (-1, 3)], None, (2, 1), NHWC, 4)
        conv(image, kernel.transpose(3, 2, 0, 1).reshape(2, 2, 6, 4)[:, :1].repeat(7, 1), (1, 1), "SAME")
        lax.conv_transpose(image, kernel, (2, 3), "SAME")
        max_pool(image, (1, 3, 2, 1), (1, 2, 2, 1), "SAME") + sum_pool(image, (1, 2, 2, 1), (1, 2, 2, 1), "SAME")
        max_pool(image, (2, 2, 1, 3), (1, 1, 2, 1), "VALID")
        jax.grad(lambda k: max_pool(conv(image, k, (1, 1), "SAME", None, None, NHWC), (1, 2, 2, 1), (1, 2, 2, 1), "VALID").sum())(kernel)
        jax.image.resize(image, (2, 10, 9, 4), "bilinear")
        jnp.einsum("bhwc,bhvc->bwv", image, image) + (x @ y.T).sum()
    """,  # noqa: E501
    "control": """
        lax.scan(lambda h, row: (jnp.tanh(h + row), h * row), y[0], x)[1]
        lax.while_loop(lambda v: abs(v).sum() < 100, lambda v: v * 2 + 1, x)
        lax.fori_loop(0, at, lambda i, s: (s[0] + s[1], s[0], s[1]), (x, y, x * y))[2]
        lax.cond(x[0, 0] > 0, jnp.sin, jnp.cos, y) + lax.switch(at, [jnp.exp, abs, jnp.square], x)
        jax.random.uniform(jax.random.fold_in(jax.random.key(1), at), (3, 4))
    """,
}


def lower(trestle, function, arguments):
    """Returns the file, its inputs, and JAX's outputs."""
    lowered = jax.jit(function, keep_unused=True).lower(*arguments)
    path = trestle.folder / "model.mlir"
    path.write_text(lowered.as_text())
    outputs = jax.tree.leaves(lowered.compile()(*arguments))
    return path, {f"arg{index}": array for index, array in enumerate(arguments)}, outputs


def check_here_and_in_litert(trestle, function, arguments, labels):
    path, inputs, expected = lower(trestle, function, arguments)
    here = trestle.run(path, inputs)
    trestle("convert", path, "-o", path.with_suffix(".tflite"))
    in_litert = plain_litert(path.with_suffix(".tflite")).get_signature_runner()(**inputs)
    for index, label in enumerate(labels):
        assert_close(here[f"output{index}"], expected[index], f"here: {label}")
        assert_close(in_litert[f"output{index}"], expected[index], f"in LiteRT: {label}")


@pytest.mark.parametrize("name", PROGRAMS)
def test_jax_ops_run_here_and_in_litert(trestle, name):
    lines = [line.strip() for line in PROGRAMS[name].strip().splitlines()]

    def function(*arguments):
        return [eval(line, HELPERS | dict(zip(INPUTS, arguments, strict=True))) for line in lines]

    check_here_and_in_litert(trestle, function, list(INPUTS.values()), lines)


@pytest.mark.parametrize(
    ("name", "sizes", "kernels"),
    [
        ("residual_network", (33, 8), {"exec.fused_conv", "exec.softmax"}),
        ("transformer_block", (13, 24), {"exec.layer_norm", "exec.softmax", "exec.fused_dense"}),
    ],
)
def test_jax_networks_run_on_fused_kernels_and_in_litert(trestle, name, sizes, kernels):
    function, array = getattr(jax_networks, name)(*sizes, batch=2)
    check_here_and_in_litert(trestle, function, [array], [name])
    lowered = trestle("opt", trestle.folder / "model.mlir", "-trestle-run").stdout
    assert all(kernel in lowered for kernel in kernels)


@pytest.mark.parametrize("name", ["residual_network", "transformer_block", "scan"])
def test_an_export_with_a_symbolic_batch_runs_and_converts(trestle, name):
    def scan(x):
        rows = lax.scan(lambda h, row: (jnp.tanh(h + row), h), x[:, 0], x.swapaxes(0, 1))[1]
        rows += jnp.arange(14.0).reshape(2, 7)[:, (x[..., 0] * 9).astype(int)].T
        return jnp.pad(rows, 1)[:, 1:] + jnp.arange(x.shape[0] + 1)[:, None] + x.mean()

    sizes = {"residual_network": (17, 4), "transformer_block": (5, 8)}.get(name)
    function, x = getattr(jax_networks, name)(*sizes, batch=3) if sizes else (scan, normal(3, 4, 2))
    spec = jax.ShapeDtypeStruct((*jax.export.symbolic_shape("b"), *x.shape[1:]), x.dtype)
    path = trestle.folder / "model.mlir"
    path.write_text(jax.export.export(jax.jit(function))(spec).mlir_module())
    expected = jax.jit(function)(x)
    assert_close(trestle.run(path, {"arg0": x})["output0"], expected)
    assert_close(run_in_xla(convert(trestle, path, "--batch", 3), x)[0], expected)
    trestle("convert", path, "--batch", 3, "-o", path.with_suffix(".tflite"))
    assert_close(trestle.run(path.with_suffix(".tflite"), {"arg0": x})["output0"], expected)


def test_a_call_into_xla_is_refused_by_name(trestle):
    path, *_ = lower(trestle, lax.linalg.hessenberg, [normal(3, 3)])
    assert "stablehlo.custom_call @lapack_sgehrd" in trestle.refuses("run", path)


# To XLA.


def convert(trestle, model, *flags):
    path = trestle.folder / "converted.mlir"
    trestle("convert", model, "--to", "stablehlo", "-o", path, *flags)
    return path


def run_in_xla(path, *arguments):
    backend = jax.extend.backend.get_backend("cpu")
    executable = backend.compile_and_load(path.read_text(), backend.local_devices()[:1])
    return [np.asarray(array) for array in executable.execute(list(map(jax.device_put, arguments)))]


def test_xla_runs_a_keras_image_model_and_its_tflite_file(trestle, tf):
    layers = tf.keras.layers
    model = tf.keras.Sequential(
        [
            layers.Input([13, 11, 3]),
            layers.Conv2D(6, 3, 2, "same"),
            layers.BatchNormalization(beta_initializer="normal"),
            layers.DepthwiseConv2D(2, dilation_rate=2, depth_multiplier=2, activation="swish"),
            layers.Conv2DTranspose(4, 3, 2, activation="relu6"),
            layers.AveragePooling2D(3, 2, "same"),
            layers.UpSampling2D(interpolation="bilinear"),
            layers.GlobalMaxPooling2D(),
            layers.Dense(5, "softmax"),
        ]
    )
    image = normal(2, 13, 11, 3)
    saved = trestle.folder / "saved"
    model.export(str(saved), verbose=False)
    trestle("convert", saved, "-o", trestle.folder / "model.tflite")
    for source in (saved, trestle.folder / "model.tflite"):
        assert_close(run_in_xla(convert(trestle, source, "--batch", 2), image)[0], model(image))


def test_xla_runs_an_lstm_as_a_loop(trestle, tf):
    layers = tf.keras.layers
    model = tf.keras.Sequential(
        [layers.Input([None, 3]), layers.LSTM(4, return_sequences=True), layers.GRU(2)]
    )
    x = normal(2, 6, 3)
    saved = trestle.folder / "saved"
    specs = [tf.TensorSpec([None, None, 3], name="x")]
    model.export(str(saved), verbose=False, input_signature=specs)

    message = trestle.refuses("convert", saved, "--to", "stablehlo", "-o", trestle.folder / "no")
    assert all(word in message for word in ("'x'", "--shape", "--batch"))
    obstacles = json.loads(trestle("inspect", saved, "--json").stdout)["obstacles"]
    assert "--shape" in obstacles["stablehlo"] and obstacles["run"] is None

    path = convert(trestle, saved, "--shape", "x=2x6x3")
    assert "stablehlo.while" in path.read_text()
    assert_close(run_in_xla(path, x)[0], model(x))


def test_variables_become_arguments_and_results(trestle, tf):
    start = normal(3)
    total = tf.Variable(start, name="total")

    def accumulate(rows):
        def step(index):
            tf.cond(rows[index, 0] > 0, lambda: total.assign_add(rows[index]), total.read_value)
            return [index + 1]

        tf.while_loop(lambda index: index < 4, step, [0])
        return {"doubled": total * 2}

    path = convert(trestle, save(trestle.folder / "saved", trace(accumulate, rows=[4, 3]), [total]))
    rows = np.float32([[1, 2, 3], [-1, 9, 9], [2, 0, 1], [-3, 9, 9]])
    doubled, after = run_in_xla(path, rows, start)
    assert_close(doubled, accumulate(tf.constant(rows))["doubled"])
    assert_close(after, total)
    # Here they are state again, from their initial values.
    calls = trestle.run_calls(path, [(None, {"rows": rows})] * 2)
    assert_close(calls[1]["doubled"], accumulate(tf.constant(rows))["doubled"])


def test_an_op_without_a_static_shape_is_named(trestle, tf):
    saved = save_x_to_y(trestle.folder / "saved", lambda x: tf.where(x > 0, name="positives"), [4])
    message = trestle.refuses("convert", saved, "--to", "stablehlo", "-o", trestle.folder / "no")
    assert "node 'positives': 'where' cannot be written as StableHLO" in message
    assert not (trestle.folder / "no").exists()


@pytest.mark.release_only
@pytest.mark.parametrize(("method", "side"), [("bilinear", 700), ("nearest", 200000)])
def test_xla_resizes_a_large_image(trestle, tf, method, side):
    def shrink(x):
        return tf.image.resize(x, [3, 40], method)

    image = normal(1, 2, side, 1)
    path = convert(trestle, save_x_to_y(trestle.folder / "saved", shrink, image.shape))
    assert_close(run_in_xla(path, image)[0], shrink(image))
