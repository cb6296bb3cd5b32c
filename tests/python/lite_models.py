"""Small .tflite files of each kind that an interpreter has to handle."""

import functools
import tempfile

import numpy as np
import tensorflow as tf
from builtin_models import Tensor, add_subgraph, constant, empty_model, packed, result


def converted(module, signatures, **attributes):
    with tempfile.TemporaryDirectory() as folder:
        tf.saved_model.save(module, folder, signatures)
        converter = tf.lite.TFLiteConverter.from_saved_model(folder)
        for name, value in attributes.items():
            setattr(converter, name, value)
        return converter.convert()


def function(body, **specs):
    named = {name: tf.TensorSpec(*spec, name=name) for name, spec in specs.items()}
    return tf.function(body, autograph=False).get_concrete_function(**named)


def network(batch, **attributes):
    random = np.random.default_rng(0)
    filters, weights = (random.normal(size=s).astype("f") for s in [(3, 3, 2, 4), (4, 5)])

    def body(image, bias):
        features = tf.nn.relu(tf.nn.conv2d(image, filters, 1, "VALID"))
        return {"scores": tf.reduce_mean(features, [1, 2]) @ weights + bias, "features": features}

    specs = {"image": ([batch, 6, 6, 2],), "bias": ([batch, 5],)}
    return converted(tf.Module(), function(body, **specs), **attributes)


def samples():
    random = np.random.default_rng(1)
    for _ in range(8):
        yield {"image": random.random((1, 6, 6, 2), "f"), "bias": random.random((1, 5), "f")}


def counter():
    module = tf.Module()
    module.total = tf.Variable([1.0, 2.0])
    signatures = {
        "add": function(
            lambda x: {"sum": module.total.assign_add(tf.reduce_sum(x, 0))}, x=([1, 2],)
        ),
        "scale": function(lambda x, by: {"y": x * by + module.total}, x=([None, 2],), by=([],)),
    }
    return converted(module, signatures)


def data_dependent():
    body = function(
        lambda x, words: {"large": tf.boolean_mask(x, x > 0.5), "first": tf.gather(words, [1, 0])},
        x=([7],),
        words=([3], tf.string),
    )
    return converted(tf.Module(), body)


def recurrent():
    """It has a variable tensor, and no signature."""
    random, model = np.random.default_rng(2), empty_model()
    weights = [constant(random.normal(size=s).astype("f")) for s in [(4, 3), (4, 4), (4,)]]
    operands = [np.zeros((2, 3), "f"), *weights, Tensor(np.zeros((2, 4), "f"), is_variable=True)]
    add_subgraph(model, "RNN", operands, [result("f", (2, 4))], "RNN", fusedActivationFunction=4)
    return packed(model)


BUILDERS = {
    "fixed": lambda: network(1),
    "open_batch": lambda: network(None),
    "quantized": lambda: network(
        1,
        optimizations=[tf.lite.Optimize.DEFAULT],
        representative_dataset=samples,
        inference_input_type=tf.int8,
        inference_output_type=tf.uint8,
    ),
    "counter": counter,
    "data_dependent": data_dependent,
    "recurrent": recurrent,
}


@functools.cache
def lite_model(name):
    return BUILDERS[name]()
