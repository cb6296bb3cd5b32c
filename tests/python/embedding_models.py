"""Training steps with TPU embeddings, and the same steps with ordinary lookups."""

from types import SimpleNamespace
from unittest import mock

import numpy as np
import tensorflow as tf
from device_models import Model, numbers
from tensorflow.python.tpu import tpu_embedding_v2

embedding = tf.tpu.experimental.embedding
REPLICAS, ROWS, VOCABULARY = 2, 3, 11


def stub_strategy():
    names = [f"/job:localhost/replica:0/task:0/device:TPU:{i}" for i in range(REPLICAS)]
    system = SimpleNamespace(
        num_cores=REPLICAS,
        num_hosts=1,
        num_of_cores_per_host=REPLICAS,
        devices=[SimpleNamespace(name=name) for name in names],
    )
    return tf.distribute.TPUStrategy(SimpleNamespace(get_tpu_system_metadata=lambda: system))


def features_of(x):
    """Ids and weights: dense, ragged and sparse. How many there are depends on the values."""
    ids = tf.cast(tf.abs(x) * 1000, tf.int32) % VOCABULARY
    ragged = tf.ragged.boolean_mask(ids, x > -0.3)
    places = tf.where(x < 0.5)
    shape = tf.shape(x, tf.int64)
    sparse = tf.SparseTensor(places, tf.gather_nd(ids, places), shape)
    weights = tf.SparseTensor(places, 1 + tf.gather_nd(x, places) ** 2, shape)
    return [ids[:, 0], ragged, sparse], [None, None, weights]


def configure(optimizer):
    """Two features share a table."""
    optimizer["low_dimensional_packing_status"] = 0
    first = embedding.TableConfig(
        VOCABULARY, 4, None, embedding.Adagrad(0.3, **optimizer), "mean", "first"
    )
    second = embedding.TableConfig(
        VOCABULARY, 2, None, embedding.SGD(lambda: tf.constant(0.2), **optimizer), "sqrtn", "second"
    )
    return [embedding.FeatureConfig(table) for table in (first, first, second)]


def loss_and_gradients(activations_of, watched):
    with tf.GradientTape() as tape:
        activations = activations_of()
        watched = watched or activations
        tape.watch(watched)
        y = tf.tanh(tf.concat(activations, 1) @ numbers(10, 2))
        loss = tf.reduce_sum((y - 1) ** 2)
    return y, tape.gradient(loss, watched)


def embeddings(enqueues_inside=False, **optimizer):
    strategy, features = stub_strategy(), configure(optimizer)
    with (
        strategy.scope(),
        mock.patch.object(tpu_embedding_v2.tpu_ops, "is_tpu_embedding_initialized", lambda: False),
        mock.patch.object(tpu_embedding_v2.tpu, "initialize_system_for_tpu_embedding"),
        mock.patch.object(embedding.TPUEmbedding, "_load_variables"),
    ):
        engine = embedding.TPUEmbedding(features, None)
        engine.build([tf.TensorShape([ROWS])] * 3)
    initial = [numbers(VOCABULARY, 4), np.full((VOCABULARY, 4), 0.1, "f"), numbers(VOCABULARY, 2)]
    is_loaded = tf.Variable(False)
    where = {"num_shards": 1, "shard_id": 0, "config": engine._config_proto.SerializeToString()}

    def load():
        tf.raw_ops.LoadTPUEmbeddingAdagradParameters(
            parameters=initial[0], accumulators=initial[1], table_name="first", **where
        )
        tf.raw_ops.LoadTPUEmbeddingStochasticGradientDescentParameters(
            parameters=initial[2], table_name="second", **where
        )
        return is_loaded.assign(True)

    def step(ids=None, weights=None):
        if ids:
            engine.enqueue(ids, weights)
        y, gradients = loss_and_gradients(engine.dequeue, None)
        engine.apply_gradients(gradients)
        return y

    def traced(x):
        tf.cond(is_loaded, lambda: tf.constant(True), load)
        parts = [features_of(rows) for rows in tf.split(x, REPLICAS)]
        batch = strategy.experimental_distribute_values_from_function(
            lambda context: parts[context.replica_id_in_sync_group]
        )
        if not enqueues_inside:
            engine.enqueue(*batch)
        options = tf.distribute.RunOptions(experimental_enable_dynamic_batch_size=False)
        y = strategy.run(step, batch if enqueues_inside else (), options=options)
        table = tf.raw_ops.RetrieveTPUEmbeddingStochasticGradientDescentParameters(
            table_name="second", **where
        )
        return tf.concat([*strategy.experimental_local_results(y), table], 0)

    first, accumulators, second = map(tf.Variable, initial)
    limit = optimizer.get("clipvalue", np.inf)

    def plain(x):
        tables = {features[0].table: first, features[2].table: second}
        y, gradients = loss_and_gradients(
            lambda: embedding.serving_embedding_lookup(*features_of(x), tables, features),
            [first, second],
        )
        one, other = (tf.clip_by_value(tf.convert_to_tensor(g), -limit, limit) for g in gradients)
        first.assign_sub(0.3 * one / tf.sqrt(accumulators.assign_add(one**2)))
        return tf.concat([y, second.assign_sub(0.2 * other)], 0)

    return Model(traced, plain, [REPLICAS * ROWS, 5], [is_loaded])


def embeddings_enqueued_inside():
    return embeddings(enqueues_inside=True, clipvalue=0.4)


def embeddings_with_weight_decay():
    return embeddings(weight_decay_factor=0.1)
