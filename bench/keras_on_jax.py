#!/usr/bin/env python3
"""Times Keras models on JAX, and in Trestle from the SavedModel that they export.

That has a symbolic batch, which Trestle leaves open, while JAX compiles for the batch that it gets.
The two take turns, on the same processors. A ratio is JAX's time over Trestle's.
"""

import os
from pathlib import Path
from typing import Any

from against_jax import run_benchmark, time_both
from compare import Figures

os.environ["KERAS_BACKEND"] = "jax"


def mobilenet_v2(keras: Any) -> Any:
    x = keras.Input([128, 128, 3], name="x")
    return keras.applications.MobileNetV2(weights=None, input_tensor=x, alpha=0.5)


def encoder(keras: Any) -> Any:
    layers = keras.layers
    hidden = x = keras.Input([64, 128], name="x")
    for _ in range(2):
        normal = layers.LayerNormalization()(hidden)
        hidden += layers.MultiHeadAttention(4, 32)(normal, normal)
        wide = layers.Dense(512, "gelu")(layers.LayerNormalization()(hidden))
        hidden += layers.Dense(128)(wide)
    return keras.Model(x, hidden)


def lstm(keras: Any) -> Any:
    x = keras.Input([100, 64], name="x")
    return keras.Model(x, keras.layers.LSTM(128)(x))


MODELS = {function.__name__: function for function in (mobilenet_v2, encoder, lstm)}


def measure(name: str, batch: int, folder: Path, options: Any) -> Figures:
    import jax
    import keras
    import numpy as np

    model = MODELS[name](keras)
    array = np.random.default_rng(0).normal(size=(batch, *model.input_shape[1:])).astype("float32")
    if not (folder / name).exists():
        model.export(str(folder / name), verbose=False)
    function = jax.jit(lambda trained, others, x: model.stateless_call(trained, others, x)[0])
    weights = [
        [v.value for v in group]
        for group in (model.trainable_variables, model.non_trainable_variables)
    ]
    x = jax.device_put(array)
    return time_both(lambda: function(*weights, x), folder / name, {"x": array}, options)


if __name__ == "__main__":
    run_benchmark(__doc__, list(MODELS), measure)
