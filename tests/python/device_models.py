"""Small graphs for TPUs and for XLA, each with the same computation in plain ops.

TensorFlow traces a TPU graph without a TPU, but cannot run it.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import tensorflow as tf
from oracles import save_x_to_y
from tensorflow.compiler.tf2xla.ops.gen_xla_ops import xla_all_reduce
from tensorflow.python.compiler.xla.experimental import xla_sharding
from tensorflow.python.tpu import device_assignment, topology, tpu_replication

tpu = tf.compat.v1.tpu


def numbers(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).normal(size=shape).astype(np.float32)


@dataclass
class Model:
    traced: Callable
    plain: Callable
    shape: list
    variables: list = field(default_factory=list)

    def save(self, path):
        """Also makes three calls of `plain`, and keeps their inputs and outputs."""
        self.path = save_x_to_y(path, self.traced, self.shape, self.variables)
        self.inputs = [
            numbers(*(size or 2 * call + 2 for size in self.shape), seed=call) for call in range(3)
        ]
        self.outputs = [np.asarray(self.plain(tf.constant(x))) for x in self.inputs]
        return self


def on_replicas(function, x, count, *shared, **options):
    """The results of each replica, which gets some rows of `x`."""
    return tpu.replicate(function, [[rows, *shared] for rows in tf.split(x, count)], **options)


def joined(results):
    return tf.concat([result[0] for result in results], 0)


def open_batch():
    """Each call has another shape, and the device updates a variable."""
    gain = tf.Variable(numbers(5))

    def scale(x):
        return tf.nn.softmax(x * gain.assign_add(tf.reduce_mean(x, 0)))

    return Model(lambda x: tpu.rewrite(scale, [x])[0], scale, [None, 5], [gain])


def training(replicas=4):
    """A loop on the host around steps of gradient descent."""
    kernel = tf.Variable(numbers(3, 2))

    def descend(x, weights, total):
        with tf.GradientTape() as tape:
            tape.watch(weights)
            y = tf.sigmoid(x @ weights)
            loss = tf.nn.l2_loss(y)
        return y, weights - 0.1 * total(tape.gradient(loss, weights))

    def replicated(x, weights):
        results = on_replicas(lambda *xs: descend(*xs, tpu.cross_replica_sum), x, replicas, weights)
        return joined(results), results[0][1]

    def train(step, x):
        def body(count, _):
            y, weights = step(x, kernel.read_value())
            kernel.assign(weights)
            return count + 1, tf.reshape(y, [8, 2])

        return tf.while_loop(lambda count, _: count < 3, body, (0, tf.zeros([8, 2])))[1]

    return Model(
        lambda x: train(replicated, x),
        lambda x: train(lambda *xs: descend(*xs, tf.identity), x),
        [8, 3],
        [kernel],
    )


def optimizer_on_devices():
    """The replicas themselves update the variables that they share."""
    kernel, velocity = tf.Variable(numbers(3, 2)), tf.Variable(np.zeros((3, 2), np.float32))

    def descend(x, total):
        with tf.GradientTape() as tape:
            y = tf.tanh(x @ kernel)
        gradient = total(tape.gradient(y, kernel))
        tf.raw_ops.ResourceApplyMomentum(
            var=kernel.handle, accum=velocity.handle, lr=0.1, grad=gradient, momentum=0.9
        )
        return y + x @ kernel

    return Model(
        lambda x: joined(on_replicas(lambda rows: descend(rows, tpu.cross_replica_sum), x, 2)),
        lambda x: descend(x, tf.identity),
        [4, 3],
        [kernel, velocity],
    )


def own_variables():
    """Each replica has a variable of its own, and the host reads them all."""
    totals = [tf.Variable(numbers(1, 3, seed=seed)) for seed in range(2)]

    def accumulate(x, handle):
        tf.raw_ops.AssignAddVariableOp(resource=handle, value=x * x)
        return tf.sin(tf.raw_ops.ReadVariableOp(resource=handle, dtype=tf.float32))

    def run(replicate, x):
        inputs = [[row, total.handle] for row, total in zip(tf.split(x, 2), totals, strict=True)]
        return joined(replicate(accumulate, inputs)) + tf.concat(totals, 0)

    return Model(
        lambda x: run(tpu.replicate, x),
        lambda x: run(lambda function, inputs: [[function(*each)] for each in inputs], x),
        [2, 3],
        totals,
    )


def with_the_host(compute):
    def as_text(x):
        return tf.cast(tf.strings.length(tf.strings.as_string(x, precision=2)), tf.float32) + x

    def on_device(x):
        return compute(x, lambda value: tpu.outside_compilation(as_text, value))

    return Model(
        lambda x: joined(on_replicas(on_device, x, 2)),
        lambda x: tf.concat([compute(rows, as_text) for rows in tf.split(x, 2)], 0),
        [4, 3],
    )


def host_throughout():
    """The host has the head, the middle and the tail."""
    return with_the_host(lambda x, host: host(tf.cos(host(tf.sin(host(x))))))


def host_in_control_flow():
    def compute(x, host):
        def body(count, x):
            return count + 1, tf.cond(x[0, 0] > 0, lambda: tf.sin(host(x * 2)), lambda: 1 - x)

        return tf.while_loop(lambda count, _: count < 4, body, (0, x))[1]

    return with_the_host(compute)


def collectives():
    def on_device(x):
        paired = tpu.cross_replica_sum(x, [[0, 2], [3, 1]])
        passed = tf.raw_ops.CollectivePermute(input=x, source_target_pairs=[[0, 1], [1, 3], [3, 0]])
        dealt = tf.raw_ops.AllToAll(
            input=x,
            group_assignment=[[0, 1, 2, 3]],
            concat_dimension=0,
            split_dimension=1,
            split_count=4,
        )
        return tf.concat([paired, passed, tf.transpose(dealt)], 1)

    def plain(x):
        rows = x.numpy()
        passed = np.stack([rows[3], rows[0], np.zeros(4, np.float32), rows[1]])
        return np.concatenate([rows + rows[[2, 3, 0, 1]], passed, rows.T], 1)

    return Model(lambda x: joined(on_replicas(on_device, x, 4)), plain, [4, 4])


def large_reductions():
    """They are scattered, in pieces that do not divide them, among groups that cross the ranks."""

    def on_device(x):
        paired = tpu.cross_replica_sum(x, [[3, 0], [1, 2]])
        return tf.concat([paired, xla_all_reduce(x, [[2, 1, 0, 3]], "Max", "CrossReplica")], 2)

    def plain(x):
        return np.concatenate([x + x[::-1], np.broadcast_to(np.max(x, 0), x.shape)], 2)

    return Model(lambda x: joined(on_replicas(on_device, x, 4)), plain, [4, 71, 67])


def ragged_batches():
    """The first replica has one row and the second all the others. Both are padded to one bound."""

    def on_device(x):
        return x - tpu.cross_replica_sum(tf.reduce_sum(x, 0))

    def traced(x):
        inputs = [[x[: tf.minimum(1, tf.shape(x)[0])]], [x[1:]]]
        return joined(tpu.replicate(on_device, inputs, maximum_shapes=[tf.TensorShape([None, 3])]))

    return Model(traced, lambda x: x - tf.reduce_sum(x, 0), [None, 3])


def partitioned_call():
    def traced(x):
        on_tpu = tf.function(lambda x: tpu.rewrite(tf.tanh, [x]), autograph=False)
        on_tpu._name = "on_tpu"
        function, ordinal = on_tpu.get_concrete_function(x), tf.raw_ops.TPUOrdinalSelector()
        call = tf.raw_ops.TPUPartitionedCall
        return call(args=[x], device_ordinal=ordinal, Tout=[tf.float32], f=function)[0]

    return Model(traced, tf.tanh, [2, 3])


def two_by_two():
    places = [[[x, 0, 0, core] for x in range(2) for core in range(2)]]
    mesh = topology.Topology(mesh_shape=[2, 1, 1, 2], device_coordinates=places)
    return device_assignment.DeviceAssignment.build(mesh, [1, 1, 1, 2], num_replicas=2)


def sharded_manually(compute, plain):
    """Each core gets half of the columns. `plain` takes those of one."""

    def on_device(x):
        x = xla_sharding.split(x, 1, 2, use_sharding_op=True)
        sharding = xla_sharding.get_tensor_sharding(x)
        tile = xla_sharding.auto_to_manual_spmd_partition(x, sharding)
        return xla_sharding.manual_to_auto_spmd_partition(compute(tile), sharding, x.shape)

    options = {"device_assignment": two_by_two()}
    return Model(
        lambda x: joined(on_replicas(on_device, x, 2, **options)),
        lambda x: tf.concat([plain(x, tile) for tile in tf.split(x, 2, 1)], 1),
        [4, 6],
    )


def manual_sharding():
    def compute(tile):
        total = xla_all_reduce(tile, [[0], [1]], "Add", "CrossReplicaAndPartition")
        return tf.cumsum(tile, 1) * total

    return sharded_manually(compute, lambda x, tile: tf.cumsum(tile, 1) * (x[:, :3] + x[:, 3:]))


def host_for_each_core():
    def on_device(x):
        x = xla_sharding.split(tf.sin(x) + 3 * tf.eye(2), 0, 2, use_sharding_op=True)
        return tf.cos(tpu_replication.experimental_map_outside_compilation(tf.linalg.inv, x))

    return Model(
        lambda x: joined(on_replicas(on_device, x, 2, device_assignment=two_by_two())),
        lambda x: tf.cos(tf.linalg.inv(tf.sin(x) + 3 * tf.eye(2))),
        [8, 2, 2],
    )


def two_cores():
    """Two replicas of two cores each. The columns do not divide evenly between those."""
    assignment = two_by_two()

    def on_device(x):
        x = xla_sharding.split(x, 1, 2, use_sharding_op=True)
        y = tf.tanh(x @ numbers(5, 5)) + tpu.cross_replica_sum(x)
        return xla_sharding.split(y, 1, 2, use_sharding_op=True)

    return Model(
        lambda x: joined(on_replicas(on_device, x, 2, device_assignment=assignment)),
        lambda x: tf.tanh(x @ numbers(5, 5)) + tf.tile(x[:2] + x[2:], [2, 1]),
        [4, 5],
    )


def jit_function():
    total = tf.Variable(numbers(4))

    def accumulate(x):
        return tf.tanh(total.assign_add(x))

    compiled = tf.function(accumulate, jit_compile=True, autograph=False)
    return Model(lambda x: compiled(x) * 2, lambda x: accumulate(x) * 2, [4], [total])


def marked_cluster():
    return Model(lambda x: tf.xla.experimental.compile(tf.exp, [x])[0], tf.exp, [4])
