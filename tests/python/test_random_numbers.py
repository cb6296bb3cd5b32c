"""Seeded random numbers against TensorFlow's kernels, and against XLA under `jit_compile`."""

import itertools

import keras
import numpy as np
import pytest
import tensorflow as tf
from differential import assert_close, plain_session
from oracles import save_x_to_y
from tensorflow import raw_ops as raw

SEEDS = [np.int32([7, 2]), np.int32([-1, -(2**31)]), np.int32([7, 2])]
SHAPES = [(), (5,), (3, 4, 6), (3, 7, 5), (2, 0)]
TOLERANCES = {tf.float16: 4e-3, tf.bfloat16: 8e-3, tf.float32: 4e-6, tf.float64: 1e-12}
LOGITS = np.random.default_rng(0).normal(size=(3, 5))


def compiled(function):
    return tf.function(function, jit_compile=True, autograph=False)


def save(trestle, function, state=()):
    """Saves a function of a seed, and returns the model with the outputs of a call on each seed."""
    tolerances = {}

    def signature(seed):
        results = {f"y{i:03}": y for i, y in enumerate(tf.nest.flatten(function(seed)))}
        tolerances.update({name: TOLERANCES.get(y.dtype, 0) for name, y in results.items()})
        widen = lambda y: tf.cast(y, tf.float32) if y.dtype == tf.bfloat16 else y  # noqa: E731
        return tf.nest.map_structure(widen, results)

    root, path = tf.Module(), trestle.folder / "model"
    root.state = state
    traced = tf.function(signature, input_signature=[tf.TensorSpec([2], tf.int32)], autograph=False)
    tf.saved_model.save(root, str(path), signatures=traced)
    expected = [traced(seed) for seed in SEEDS]

    def check(model, *flags, names=str):
        calls = trestle.run_calls(model, [(None, {"seed": seed}) for seed in SEEDS], *flags)
        for got, wanted in zip(calls, expected, strict=True):
            for name, values in wanted.items():
                assert_close(got[names(name)], values, tolerances[name], name)

    check.expected = expected
    return path, check


def compare(trestle, function, state=()):
    path, check = save(trestle, function, state)
    check(path)


@pytest.mark.parametrize("alg", ["auto_select", "philox", "threefry"])
def test_each_distribution_under_xla(trestle, alg):
    def draw(seed):
        floats = [tf.random.stateless_uniform, tf.random.stateless_normal]
        floats += [tf.random.stateless_truncated_normal]
        cases = [*itertools.product(floats, [(3, 5)], TOLERANCES)]
        cases += itertools.product(floats[1:2], SHAPES, [tf.float32])
        results = [op(shape, seed, dtype=dtype, alg=alg) for op, shape, dtype in cases]
        for dtype in (tf.int32, tf.int64):
            results.append(tf.random.stateless_uniform([7], seed, -5, dtype.max, dtype, alg=alg))
            results.append(tf.random.stateless_uniform([7], seed, None, None, dtype, alg=alg))
        wide = tf.cast(seed, tf.int64) * (2**32 + 3)
        return results, tf.random.stateless_uniform([4], wide, alg=alg)

    compare(trestle, compiled(draw))


def test_ops_that_take_a_seed_under_xla(trestle):
    def draw(seed):
        source = {"shape": [3, 3], "seed": seed}
        results = [
            raw.StatelessRandomGetKeyCounterAlg(seed=seed),
            raw.StatelessRandomUniform(**source),
            raw.StatelessRandomNormal(**source),
            raw.StatelessTruncatedNormal(**source),
            raw.StatelessRandomUniformInt(**source, minval=-3, maxval=99),
            raw.StatelessRandomUniformFullInt(**source, dtype=tf.int64),
        ]
        for dtype, count in itertools.product([tf.float32, tf.bfloat16, tf.float64], [1, 6]):
            results.append(tf.random.stateless_categorical(tf.cast(LOGITS, dtype), count, seed))
        return results

    compare(trestle, compiled(draw))


def test_only_compiled_calls_get_xlas_numbers(trestle):
    @tf.function
    def shared(seed):
        return tf.random.stateless_uniform([4], seed)

    def loop(seed):
        def step(i, total):
            drawn = tf.cond(i % 2 == 0, lambda: shared(seed + i), lambda: -shared(seed - i))
            return i + 1, total + drawn

        return tf.while_loop(lambda i, _: i < 3, step, [0, tf.zeros([4])])[1]

    def draw(seed):
        return shared(seed), loop(seed), compiled(loop)(seed), compiled(lambda s: shared(s))(seed)

    compare(trestle, draw)


def test_a_shape_that_is_known_only_at_run_time(trestle):
    noise = compiled(lambda x, seed: tf.random.stateless_normal(tf.shape(x), seed))
    compare(trestle, lambda seed: noise(tf.zeros([3, seed[0] % 3 + 2]), seed))


def test_generators_and_dropout_under_xla(trestle):
    philox = tf.random.Generator.from_seed(5, "philox")
    threefry = tf.random.Generator.from_seed(6, "threefry")
    seeds, layer = keras.random.SeedGenerator(3), keras.layers.Dropout(0.5, seed=4)

    def draw(seed):
        return [
            [each.normal([5]), each.uniform([3]), each.truncated_normal([2]), each.make_seeds(2)]
            for each in (philox, threefry)
        ], [
            keras.random.normal([4], seed=seeds),
            keras.random.randint([4], 0, 99, seed=seeds),
            layer(tf.ones([16]), training=True),
            tf.nn.experimental.stateless_dropout(tf.ones([16]), 0.5, seed),
            tf.random.split(seed, 3),
            tf.random.fold_in(seed, 9),
        ]

    state = [philox, threefry, seeds.state.value, layer.seed_generator.state.value]
    compare(trestle, compiled(draw), state)


def test_conversions_keep_xlas_numbers(trestle):
    def draw(seed):
        return tf.random.stateless_normal([3, 3], seed), tf.random.stateless_uniform(
            [3], seed, alg="threefry"
        )

    path, check = save(trestle, compiled(draw))
    for flags in (["tf"], ["executor"], ["executor", "--target", "xla"], ["mlrt"]):
        trestle("convert", path, "-o", trestle.folder / "m.mlir", "--to", *flags)
        check(trestle.folder / "m.mlir")
    trestle("convert", path, "-o", trestle.folder / "m.tflite", "--allow-flex")
    check(trestle.folder / "m.tflite")
    for flags in (["tflite"], ["stablehlo"]):
        message = trestle.refuses("convert", path, "-o", trestle.folder / "m", "--to", *flags)
        assert "random" in message.lower()

    # The GraphDef needs no XLA.
    trestle("convert", path, "-o", trestle.folder / "m.pb")
    with tf.Graph().as_default():
        graph = tf.compat.v1.GraphDef.FromString((trestle.folder / "m.pb").read_bytes())
        tf.import_graph_def(graph, name="")
        with plain_session() as session:
            for name, values in check.expected[1].items():
                assert_close(session.run(f"{name}:0", {"seed:0": SEEDS[1]}), values, 4e-6, name)


def test_the_host_of_a_tpu_computation_gets_xlas_numbers(trestle):
    noise = compiled(lambda seed: tf.random.stateless_normal([4], seed, alg="threefry"))
    doubled = lambda seed: tf.compat.v1.tpu.rewrite(lambda x: x + x, [noise(seed)])[0]  # noqa: E731
    path = save_x_to_y(trestle.folder / "model", lambda x: doubled(tf.cast(x, tf.int32)), [2])
    trestle("convert", path, "-o", trestle.folder / "m.mlir", "--to", "executor", "--target", "tpu")
    for model in (path, trestle.folder / "m.mlir"):
        got = trestle.run(model, {"x": np.float32(SEEDS[0])})["y"]
        assert_close(got, 2 * noise(SEEDS[0]), 4e-6, str(model))


def test_seeded_streams_go_on_from_call_to_call(trestle):
    def draw(_):
        seeds = {"seed": 3, "seed2": 4}
        return [
            raw.RandomUniform(shape=[5], dtype=tf.float32, **seeds),
            raw.TruncatedNormal(shape=[9], dtype=tf.float32, **seeds),
            raw.RandomStandardNormal(shape=[3], dtype=tf.float64, **seeds),
            raw.RandomUniformInt(shape=[3], minval=0, maxval=999, **seeds),
            [raw.RandomShuffle(value=tf.range(size), **seeds) for size in (0, 1, 2, 5, 6, 40)],
            raw.RandomShuffle(value=LOGITS, **seeds),
            [
                raw.Multinomial(logits=tf.cast(LOGITS, dtype), num_samples=5, **seeds)
                for dtype in (tf.float32, tf.float64)
            ],
        ]

    compare(trestle, draw)
