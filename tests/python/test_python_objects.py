"""The Python module on the objects of Keras, TensorFlow and JAX."""

import pytest

pytestmark = pytest.mark.release_only

SCRIPT = """
    import sys

    import numpy as np
    import pytest
    import trestle

    with pytest.raises(TypeError, match="not list"):
        trestle.load([])
    assert not {"jax", "keras", "tensorflow"} & set(sys.modules)

    import jax
    import keras
    import tensorflow as tf

    x = np.random.default_rng(0).normal(size=(3, 4)).astype(np.float32)

    def check(model, expected, **inputs):
        (got,) = model(**inputs).values()
        np.testing.assert_allclose(got, expected, 1e-5, 1e-5)

    features = keras.Input([4], name="features")
    hidden = keras.layers.Dense(2)(features)
    model = keras.Model(features, keras.layers.BatchNormalization()(hidden))
    check(trestle.load(model), model(x), features=x)
    model.save("model.keras")
    assert trestle.convert("model.keras", "model.tflite")["verified"]
    check(trestle.load("model.tflite"), model(x), features=x)
    with pytest.raises(trestle.Error, match="overwrite"):
        trestle.convert("model.keras", "model.keras", to="tflite")
    model.save("model.h5")
    check(trestle.load("model.h5"), model(x), features=x)

    with_code = keras.Model(features, keras.layers.Lambda(lambda x: x + 1)(features))
    for path in ("code.keras", "code.h5"):
        with_code.save(path)
        with pytest.raises(trestle.Error, match="Lambda"):
            trestle.load(path)

    scale = tf.Variable(2.0)
    function = tf.function(lambda x: x * scale, autograph=False)
    with pytest.raises(trestle.Error, match="input_signature"):
        trestle.load(function)
    spec = tf.TensorSpec([None, 4], name="x")
    check(trestle.load(function.get_concrete_function(spec)), x * 2, x=x)
    check(trestle.load(tf.function(tf.negative, input_signature=[spec])), -x, x=x)

    exported = jax.export.export(jax.jit(jax.nn.softmax))(x)
    check(trestle.load(exported), jax.nn.softmax(x), arg0=x)
    assert trestle.convert(exported, "model.mlirbc")["format"] == "stablehlo"
    print("done")
"""


def test_objects_and_keras_files_load_and_convert(python):
    assert python(SCRIPT, KERAS_BACKEND="jax").endswith("done\n")
