"""Steps of a language model, in the forms that people write, against TensorFlow."""

import json

import numpy as np
import pytest
from oracles import normal_numbers, save, trace

CONTEXT, HEADS, SHARED, SIZE = 528, 6, 2, 16
WIDTH, HALF = HEADS * SIZE, SIZE // 2


def attend(tf, form, x, position, keys, values):
    """`x` is [tokens, (HEADS + 2 * SHARED) * SIZE]. Gives the result, and the two new caches."""
    from tensorflow.compiler.tf2xla.python.xla import dynamic_update_slice

    count = x.shape[0]
    places = position + tf.range(count)
    angles = tf.cast(places, tf.float32)[:, None] * np.float32(0.7 ** np.arange(HALF))
    visible = tf.range(CONTEXT) <= places[:, None]

    def rotated(heads):
        if form == "grouped":
            (low, high), cos, sin = tf.split(heads, 2, -1), tf.cos(angles), tf.sin(angles)
            return tf.concat([low * cos - high * sin, high * cos + low * sin], -1)
        twice = tf.concat([angles, angles], -1)
        turned = tf.concat([-heads[..., HALF:], heads[..., :HALF]], -1)
        return heads * tf.cos(twice) + turned * tf.sin(twice)

    heads = tf.transpose(tf.reshape(x, [count, -1, SIZE]), [1, 0, 2])
    q, k, v = tf.split(heads, [HEADS, SHARED, SHARED])
    at = tf.stack([0, position, 0])
    if form == "capped":  # The caches are [CONTEXT, SHARED, SIZE] and [SHARED, SIZE, CONTEXT].
        keys = dynamic_update_slice(keys, tf.transpose(rotated(k), [1, 0, 2]), [position, 0, 0])
        values = dynamic_update_slice(values, tf.transpose(v, [0, 2, 1]), [0, 0, position])
        wide_keys = tf.repeat(tf.transpose(keys, [1, 0, 2]), HEADS // SHARED, 0)
        scores = tf.tanh(tf.matmul(rotated(q), wide_keys, transpose_b=True) / 9) * 9
        shares = tf.nn.softmax(scores + tf.where(visible, 0.0, -np.inf))
        return (
            tf.matmul(shares, tf.repeat(values, HEADS // SHARED, 0), transpose_b=True),
            keys,
            values,
        )
    keys, values = dynamic_update_slice(keys, rotated(k), at), dynamic_update_slice(values, v, at)
    if form == "grouped":
        scores = tf.matmul(tf.reshape(rotated(q), [SHARED, -1, SIZE]), keys, transpose_b=True)
        scores = tf.where(visible, tf.reshape(scores, [HEADS, count, CONTEXT]) * 0.25, -1e30)
        mixed = tf.reshape(tf.nn.softmax(scores), [SHARED, -1, CONTEXT]) @ values
    else:
        wide_keys, wide_values = (tf.repeat(c, HEADS // SHARED, 0) for c in (keys, values))
        scores = tf.matmul(rotated(q), wide_keys, transpose_b=True) * 0.25
        mixed = tf.nn.softmax(scores + tf.where(visible, 0.0, -1e9)) @ wide_values
    return tf.reshape(mixed, [HEADS, count, SIZE]), keys, values


def make_model(tf, folder, form, has_variables):
    """Gives its path, and TensorFlow's signatures."""
    shape = [SHARED, CONTEXT, SIZE]
    shapes = [[CONTEXT, SHARED, SIZE], [SHARED, SIZE, CONTEXT]] if form == "capped" else [shape] * 2
    caches = [tf.Variable(tf.zeros(each)) for each in shapes if has_variables]

    @tf.function(jit_compile=True, autograph=False)
    def compiled(x, position, *given):
        y, *updated = attend(tf, form, x, position, *(given or caches))
        for cache, value in zip(caches, updated, strict=False):
            cache.assign(value)
        return {"y": y} if caches else {"y": y, "new_k": updated[0], "new_v": updated[1]}

    def signature(count):
        specs = {"x": [count, (HEADS + 2 * SHARED) * SIZE], "position": ([], tf.int32)}
        if caches:
            return trace(lambda x, position: compiled(x, position), **specs)
        return trace(
            lambda x, position, old_k, old_v: compiled(x, position, old_k, old_v),
            **specs,
            old_k=shape,
            old_v=shape,
        )

    signatures = {"serving_default": signature(1), "prefill": signature(24)}
    return save(folder / "model", signatures, caches), signatures


def conversation(spoilt=False):
    """With `spoilt`, a value that is not finite is left behind in the hidden part of the cache."""
    normal = normal_numbers(np.random.default_rng(0))
    steps = [(24, 0), (1, 24), (24, 25), (1, 49), (1, 200), (1, 50), (1, 200), (1, 51)]
    calls = []
    for count, position in steps:
        x = normal(count, (HEADS + 2 * SHARED) * SIZE)
        if spoilt and len(calls) == 4:
            x[0, -1] = np.inf
        name = "prefill" if count > 1 else "serving_default"
        calls.append((name, {"x": x, "position": np.int32(position)}))
    return calls


def kernels_of(trestle, model, *flags):
    path = trestle.folder / "trace.json"
    trestle("bench", model, "-i", trestle.folder / "in1.npz", "--runs", 1, "--trace", path, *flags)
    events = json.loads(path.read_text())
    whole = {event["name"] for event in events if str(CONTEXT) in event["args"]["result"]}
    assert not whole & {"exec.transpose", "exec.concat"}
    return [event["name"] for event in events]


@pytest.mark.parametrize("form", ["grouped", "repeated", "capped"])
def test_a_cache_in_variables(trestle, tf, form):
    model, signatures = make_model(tf, trestle.folder, form, True)
    calls = conversation(spoilt=True)
    expected = [signatures[name](**inputs)["y"].numpy() for name, inputs in calls]
    assert np.isnan(expected[5]).any() and np.isfinite(expected[7]).all()
    lite = trestle.folder / "model.tflite"
    trestle("convert", model, "-o", lite, "--no-verify")
    for path in (model, lite):
        for got, wanted in zip(trestle.run_calls(path, calls), expected, strict=True):
            np.testing.assert_allclose(got["y"], wanted, atol=2e-5)
        kernels = kernels_of(trestle, path)
        assert kernels.count("exec.attention") == 1 and kernels.count("exec.read") == 2
        assert not {"exec.tile", "exec.broadcast", "exec.softmax"} & set(kernels)


def test_a_cache_that_is_carried(trestle, tf):
    model, signatures = make_model(tf, trestle.folder, "repeated", False)
    calls, zeros = conversation(), np.zeros([SHARED, CONTEXT, SIZE], np.float32)
    lite = trestle.folder / "model.tflite"
    trestle("convert", model, "-o", lite, "--no-verify")
    results = [trestle.run_calls(path, calls, "--carry", "old_*=new_*") for path in (model, lite)]
    cache = {"old_k": zeros, "old_v": zeros}
    for (name, inputs), *each in zip(calls, *results, strict=True):
        wanted = signatures[name](**inputs, **cache)
        cache = {"old_k": wanted["new_k"], "old_v": wanted["new_v"]}
        for got in each:
            assert list(got) == ["y"]
            np.testing.assert_allclose(got["y"], wanted["y"], atol=2e-5)
    assert "names no input" in trestle.refuses("bench", model, "--carry", "past_*")
    assert "no output that fits its input 'x'" in trestle.refuses("bench", model, "--carry", "x=y")


def test_the_example_generates_text(trestle, python, tf):
    """The model adds up the tokens in its cache, so each depends on all before it."""
    from tensorflow.compiler.tf2xla.python.xla import dynamic_update_slice
    from tokenizers import Tokenizer, models, pre_tokenizers

    words = ["zero", "one", "two", "three", "four", "five", "six"]
    tokenizer = Tokenizer(models.WordLevel({word: index for index, word in enumerate(words)}))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.save(str(trestle.folder / "tokenizer.json"))
    cache = tf.Variable(tf.zeros([16]))

    @tf.function(jit_compile=True, autograph=False)
    def step(tokens, position):
        cache.assign(dynamic_update_slice(cache, tf.cast(tokens, tf.float32), position[None]))
        total = tf.reduce_sum(tf.where(tf.range(16) < position + tf.size(tokens), cache, 0))
        return {"logits": tf.one_hot([tf.cast(total, tf.int32) % 7], 7)}

    signatures = {
        name: trace(step, tokens=([count], tf.int32), position=([], tf.int32))
        for name, count in (("serving_default", 1), ("prefill", 4))
    }
    model = save(trestle.folder / "model", signatures, [cache])
    trestle("convert", model, "-o", trestle.folder / "model.tflite", "--no-verify")
    text = python("""
        import runpy, sys
        prompt = "one two three four five six one"
        sys.argv[1:] = ["model.tflite", "tokenizer.json", prompt, "--length", "10"]
        runpy.run_path("examples/generate/generate.py")
    """)
    assert text.split() == ["one", "two", "four"]
