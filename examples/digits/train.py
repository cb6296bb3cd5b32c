"""Trains the demo's model: a small convolutional network that reads 8x8 handwritten digits.

    pip install tensorflow-cpu scikit-learn && python examples/digits/train.py

The data, and so seven.npy, are "Optical Recognition of Handwritten Digits" by E. Alpaydin and
C. Kaynak (UCI Machine Learning Repository, CC BY 4.0), in the copy that scikit-learn ships.
"""

import shutil
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from sklearn.datasets import load_digits

FOLDER = Path(__file__).parent
HELD_OUT = 300


def build_network() -> keras.Model:
    return keras.Sequential(
        [
            keras.Input((8, 8, 1)),
            keras.layers.Conv2D(12, 3, padding="same", activation="relu"),
            keras.layers.MaxPooling2D(),
            keras.layers.Conv2D(24, 3, activation="relu"),
            keras.layers.Flatten(),
            keras.layers.Dense(10, activation="softmax"),
        ]
    )


def save(network: keras.Model, path: Path) -> None:
    def predict(image: tf.Tensor) -> dict[str, tf.Tensor]:
        probabilities = network(image)
        return {"digit": tf.argmax(probabilities, axis=1), "probabilities": probabilities}

    signature = tf.function(predict, input_signature=[tf.TensorSpec([None, 8, 8, 1], name="image")])
    root = tf.Module()
    root.weights = [weight.value for weight in network.weights]
    shutil.rmtree(path, ignore_errors=True)
    tf.saved_model.save(root, str(path), signatures=signature)


def main() -> None:
    keras.utils.set_random_seed(0)
    digits = load_digits()
    order = np.random.default_rng(0).permutation(len(digits.target))
    images = (digits.images[order, ..., None] / 16).astype(np.float32)
    labels = digits.target[order]

    network = build_network()
    network.compile("adam", "sparse_categorical_crossentropy", metrics=["accuracy"])
    network.fit(images[HELD_OUT:], labels[HELD_OUT:], epochs=40, verbose=0)
    _, accuracy = network.evaluate(images[:HELD_OUT], labels[:HELD_OUT], verbose=0)
    print(f"accuracy on {HELD_OUT} held-out digits: {accuracy:.1%}")

    save(network, FOLDER / "model")
    np.save(FOLDER / "seven.npy", images[:HELD_OUT][labels[:HELD_OUT] == 7][:1])


if __name__ == "__main__":
    main()
