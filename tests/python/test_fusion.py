"""What fusion makes of common forms: the values, and the ops that `bench --profile` shows."""

import re

import jax
import jax.numpy as jnp
import keras
import numpy as np
import pytest
import tensorflow as tf
from oracles import normal_numbers, save, trace

RNG = np.random.default_rng(0)
normal = normal_numbers(RNG)


def profile(trestle, path, inputs):
    """The rows (ms, fell back, op) of the tables of ops and of kinds, and the latter's text."""
    np.savez(trestle.folder / "profiled.npz", **inputs)
    flags = ["-i", trestle.folder / "profiled.npz", "--profile", "--runs", 2]
    ops, kinds = trestle("bench", path, *flags).stdout.split("kind of op")
    row = re.compile(r"(?m)^ *([\d.]+) +[\d.]+% .*?([ *])exec\.(\w+)")
    tables = [[(float(a), b == "*", c) for a, b, c in row.findall(text)] for text in (ops, kinds)]
    return *tables, kinds


def tuned_ops(trestle, path, inputs):
    ops, _, _ = profile(trestle, path, inputs)
    assert [name for _, fell_back, name in ops if fell_back] == []
    return [name for _, _, name in ops]


def save_function(trestle, function, inputs, open_batch=False, state=()):
    """Returns the model, and TensorFlow's output."""
    specs = {
        name: ([None if open_batch else len(x), *x.shape[1:]] if x.ndim else [], x.dtype)
        for name, x in inputs.items()
    }
    traced = trace(lambda **arguments: {"y": function(**arguments)}, **specs)
    return save(trestle.folder / "saved", traced, state), traced(**inputs)["y"].numpy()


def assert_close(got, expected, tolerance=1e-5):
    assert got.shape == expected.shape
    np.testing.assert_allclose(got, expected, 0, tolerance * abs(expected).max())


# Attention. Its operands are [batch, token, head, depth], and `kept` is [batch, token].

BATCH, TOKENS, HEADS, DEPTH = 2, 140, 4, 16
CAUSAL = np.tri(TOKENS, dtype=bool)
TOLERANCES = {"float32": 1e-5, "bfloat16": 3e-2}


def attention_inputs():
    inputs = {name: normal(BATCH, TOKENS, HEADS, DEPTH) for name in "qkv"}
    return inputs | {"kept": np.arange(TOKENS) < np.array([[TOKENS], [50]])}


def heads_first(x):
    return tf.transpose(x, [0, 2, 1, 3])


def gpt2(q, k, v, kept):
    w = tf.matmul(heads_first(q), heads_first(k), transpose_b=True)
    w = w / tf.sqrt(tf.cast(tf.shape(k)[-1], w.dtype))
    causal = tf.cast(tf.range(TOKENS)[:, None] >= tf.range(TOKENS), w.dtype)[None, None]
    w = w * causal - 1e4 * (1 - causal)
    w = w + (1 - tf.cast(kept, w.dtype))[:, None, None] * -1e4
    return heads_first(tf.nn.softmax(w + 1e-9) @ heads_first(v))


def bert(q, k, v, kept):
    scores = tf.matmul(heads_first(q), heads_first(k), transpose_b=True) / DEPTH**0.5
    scores += (1 - tf.cast(kept, scores.dtype))[:, None, None] * -1e4
    return heads_first(tf.nn.softmax(scores + 1e-9) @ heads_first(v))


def pytorch(q, k, v, kept):
    """Its products have one batch axis, it fills where a mask is set, and its softmax is in f32."""
    q, k, v = (tf.reshape(heads_first(x), [-1, TOKENS, DEPTH]) for x in (q, k, v))
    scores = tf.reshape(q @ tf.transpose(k, [0, 2, 1]), [-1, HEADS, TOKENS, TOKENS]) * DEPTH**-0.5
    scores = tf.where(~(CAUSAL & kept[:, None, None]), tf.constant(-np.inf, q.dtype), scores)
    weights = tf.cast(tf.nn.softmax(tf.cast(scores, tf.float32)), q.dtype)
    y = tf.reshape(weights, [-1, TOKENS, TOKENS]) @ v
    return heads_first(tf.reshape(y, [-1, HEADS, TOKENS, DEPTH]))


def keras_function(q, k, v, kept):
    return keras.ops.dot_product_attention(q, k, v, mask=kept[:, None, None], is_causal=True)


def check_attention(trestle, path, inputs, expected, dtype):
    (got,) = trestle.run(path, inputs).values()
    assert_close(got, expected, TOLERANCES[dtype])
    ops = tuned_ops(trestle, path, inputs)
    assert ops.count("attention") == 1
    assert not {"softmax", "matmul", "einsum"} & set(ops)


@pytest.mark.parametrize("dtype", TOLERANCES)
@pytest.mark.parametrize("form", [gpt2, bert, pytorch, keras_function])
def test_attention_in_tensorflow_is_one_kernel(trestle, form, dtype):
    def function(q, k, v, kept):
        return tf.cast(form(*(tf.cast(x, dtype) for x in (q, k, v)), kept), tf.float32)

    inputs = attention_inputs()
    path, expected = save_function(trestle, function, inputs, open_batch=True)
    check_attention(trestle, path, inputs, expected, dtype)


@pytest.mark.parametrize("dtype", TOLERANCES)
@pytest.mark.parametrize("groups", [HEADS, 2])
def test_attention_in_a_keras_layer_is_one_kernel(trestle, groups, dtype):
    keras.utils.set_random_seed(0)
    if groups == HEADS:
        layer = keras.layers.MultiHeadAttention(HEADS, DEPTH, dtype=dtype)
    else:
        layer = keras.layers.GroupQueryAttention(DEPTH, HEADS, groups, dtype=dtype)

    def function(x, kept):
        y = layer(x, x, attention_mask=kept[:, None], use_causal_mask=True)
        return tf.cast(y, tf.float32)

    inputs = {"x": normal(BATCH, TOKENS, 24), "kept": attention_inputs()["kept"]}
    function(**{name: tf.constant(x) for name, x in inputs.items()})
    state = [weight.value for weight in layer.weights]
    path, expected = save_function(trestle, function, inputs, open_batch=True, state=state)
    check_attention(trestle, path, inputs, expected, dtype)


def jax_function(q, k, v, kept):
    k, v = k[:, :, :2], v[:, :, :2]  # Two heads share each.
    return jax.nn.dot_product_attention(q, k, v, mask=kept[:, None, None], is_causal=True)


def flax(q, k, v, kept):
    scores = jnp.einsum("...qhd,...khd->...hqk", q / DEPTH**0.5, k)
    scores = jnp.where(CAUSAL & kept[:, None, None], scores, jnp.finfo(q.dtype).min)
    return jnp.einsum("...hqk,...khd->...qhd", jax.nn.softmax(scores), v)


@pytest.mark.parametrize("dtype", TOLERANCES)
@pytest.mark.parametrize("form", [jax_function, flax])
def test_attention_in_jax_is_one_kernel(trestle, form, dtype):
    def function(q, k, v, kept):
        return form(*(x.astype(dtype) for x in (q, k, v)), kept).astype(np.float32)

    arguments = attention_inputs().values()
    lowered = jax.jit(function).lower(*arguments)
    path = trestle.folder / "model.mlir"
    path.write_text(lowered.as_text())
    inputs = {f"arg{index}": x for index, x in enumerate(arguments)}
    check_attention(trestle, path, inputs, np.asarray(lowered.compile()(*arguments)), dtype)


# Other forms.


def weights(*shape):
    return normal_numbers(np.random.default_rng(1))(*shape, scale=0.3)


def weighted_bags(x):
    ids = tf.cast(abs(x[:, 0]) * 9, tf.int32) % 30
    return tf.math.unsorted_segment_sum(tf.gather(weights(30, 20), ids) * x[:, 1:2], ids % 4, 4)


def gate(x):
    value, gate = tf.split(x, 2, -1)
    return tf.reduce_sum(value * tf.tanh(gate), 1)


def in_halves(x):
    h = tf.cast(x, tf.float16)
    return tf.cast(tf.nn.relu(h @ weights(40, 40).astype(np.float16)) + h, tf.float32)


def normalized(x, axes, scale):
    mean, variance = tf.nn.moments(x, axes, keepdims=True)
    return tf.nn.batch_normalization(x, mean, variance, scale / 2, scale, 1e-3)


def spelled_norm(spelling):
    def function(x):
        centred = x - tf.reduce_mean(x, -1, True)
        return spelling(centred, tf.reduce_mean(centred**2, -1, True) + 1e-5, weights(40))

    return function, [3, 5, 40], "layer_norm", "reduce chain"


# Each has the input's shape, the op that it must become, and those that must be gone.
FORMS = {
    "norm_by_a_power": spelled_norm(lambda x, moment, gamma: x * moment**-0.5 * gamma),
    "norm_over_a_power": spelled_norm(lambda x, moment, gamma: gamma * x / moment**0.5),
    "norm_by_a_quotient": spelled_norm(lambda x, moment, gamma: 1 / tf.sqrt(moment) * x * gamma),
    "dilated_image": (
        lambda x: tf.nn.atrous_conv2d(x, weights(3, 2, 3, 5), 3, "SAME"),
        [2, 11, 13, 3], "fused_conv", "space_to_batch pad",
    ),
    "causal_line": (
        lambda x: x + tf.nn.convolution(
            tf.pad(x, [[0, 0], [8, 0], [0, 0]]), weights(3, 5, 5), dilations=4
        ),
        [2, 21, 5], "fused_conv", "space_to_batch pad",
    ),
    "volume": (
        lambda x: tf.nn.conv3d(x, weights(3, 2, 3, 2, 5), [1, 2, 1, 3, 1], "SAME"),
        [2, 6, 5, 8, 2], "fused_conv", "conv",
    ),
    "multiplier": (
        lambda x: tf.nn.depthwise_conv2d(x, weights(3, 3, 4, 3), [1, 2, 2, 1], "SAME"),
        [2, 7, 8, 4], "fused_conv", "conv",
    ),
    "instance_norm": (
        lambda x: tf.nn.relu(normalized(x + 9 * weights(6), [1, 2], weights(6))),
        [2, 9, 7, 6], "layer_norm", "reduce activate",
    ),
    "group_norm": (
        lambda x: tf.nn.silu(normalized(x, [1, 2, 4], weights(3, 4))),
        [2, 5, 7, 3, 4], "layer_norm", "reduce chain activate",
    ),
    "channels_first_norm": (
        lambda x: normalized(x, [2, 3], weights(3, 1, 1)), [2, 3, 5, 7], "layer_norm", "reduce",
    ),
    "batch_moments": (
        lambda x: normalized(x, [0, 1], weights(5)), [3, 11, 5], "layer_norm", "reduce chain",
    ),
    "rms_norm": (
        lambda x: x * tf.math.rsqrt(tf.reduce_mean(x * x, -1, True) + 1e-6) * weights(40),
        [3, 5, 40], "layer_norm", "reduce",
    ),
    "shared_keys": (
        lambda x: heads_first(tf.matmul(heads_first(x), x[:, None, :, 0], transpose_b=True)),
        [2, 5, 3, 8], "einsum", "transpose",
    ),
    "weighted_bags": (weighted_bags, [50, 2], "embedding_bag", "gather scatter_nd"),
    "one_hot": (
        lambda x: tf.one_hot(tf.cast(x * 30, tf.int32), 40, 2.0, -1.0),
        [3, 7], "scatter_nd", "select",
    ),
    "gate": (gate, [3, 7, 48], "chain", "split slice reduce"),
    "in_halves": (in_halves, [5, 40], "fused_dense", "matmul"),
}  # fmt: skip


@pytest.mark.parametrize("name", FORMS)
def test_a_fused_form_keeps_its_values(trestle, name):
    function, shape, wanted, gone = FORMS[name]
    inputs = {"x": normal(*shape)}
    path, expected = save_function(trestle, function, inputs, open_batch=True)
    assert_close(trestle.run(path, inputs)["y"], expected, 2e-3 if "halves" in name else 1e-5)
    ops = tuned_ops(trestle, path, inputs)
    assert wanted in ops and not set(gone.split()) & set(ops)


def test_a_plan_does_not_keep_the_values_of_its_first_call(trestle):
    def function(x, power, divisor):
        return tf.sqrt(x**power) + tf.cast(tf.cast(x * 9, tf.int32) // divisor, tf.float32)

    calls = [
        {"x": abs(normal(40)), "power": np.array(power, np.float32), "divisor": np.array(n, "i")}
        for power, n in [(2, 1), (3, -2), (0.5, 5), (2, 1)]
    ]
    path, _ = save_function(trestle, function, calls[0])
    outputs = trestle.run_calls(path, [(None, inputs) for inputs in calls])
    for inputs, got in zip(calls, outputs, strict=True):
        assert_close(got["y"], function(**inputs).numpy())


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_a_scan_of_halves_rounds_each_total(trestle, dtype):
    def function(x):
        x = tf.cast(x, dtype)
        return tf.cast([tf.cumsum(x, 0), tf.cumsum(x, 1, reverse=True)], tf.float32)

    inputs = {"x": abs(normal(300, 300))}
    path, expected = save_function(trestle, function, inputs)
    np.testing.assert_array_equal(trestle.run(path, inputs)["y"], expected)


def test_a_profile_is_sorted_and_summed_and_marks_what_fell_back(trestle):
    def function(x):
        return tf.math.igamma(tf.nn.softmax(tf.nn.softmax(x) @ x), abs(x))

    inputs = {"x": normal(60, 60)}
    path, _ = save_function(trestle, function, inputs)
    ops, kinds, rest = profile(trestle, path, inputs)
    for table in (ops, kinds):
        times = [ms for ms, _, _ in table]
        assert times == sorted(times, reverse=True)
        assert [name for _, fell_back, name in table if fell_back] == ["igamma"]
    assert [name for _, _, name in ops].count("softmax") == 2
    assert sorted(name for _, _, name in kinds) == sorted({name for _, _, name in ops})
    for ms, _, kind in kinds:
        assert ms == pytest.approx(sum(own for own, _, name in ops if name == kind), abs=3e-4)
    assert "* It fell back to its reference kernel." in rest

    path, _ = save_function(trestle, lambda x: x @ x, inputs)
    assert "*" not in profile(trestle, path, inputs)[2]
