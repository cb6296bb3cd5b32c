#!/usr/bin/env python3
"""Builds models of ten kinds with seeded weights, for `compare.py --batch 0` to time.

Each is written as OUT_DIR/NAME/saved_model, with its inputs in OUT_DIR/NAME/inputs.npz.
"""

import argparse
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
import tensorflow as tf

Tensor = Any
Inputs = dict[str, NDArray[Any]]
Model = tuple[Callable[..., Tensor], Inputs]


class Layers:
    """Makes weights as layers ask for them, and gives the same ones again after `rewind`."""

    def __init__(self) -> None:
        self.random = np.random.default_rng(0)
        self.variables: list[Any] = []
        self.used = 0

    def rewind(self) -> None:
        self.used = 0

    def noise(self, *shape: int) -> NDArray[Any]:
        return self.random.standard_normal(shape, np.float32)

    def ids(self, limit: int, *shape: int) -> NDArray[Any]:
        return self.random.integers(0, limit, shape, np.int32)

    def weight(self, *shape: int, scale: float = 0.1, mean: float = 0) -> Tensor:
        if self.used == len(self.variables):
            self.variables.append(tf.Variable(mean + scale * self.noise(*shape)))
        self.used += 1
        return self.variables[self.used - 1]

    def kernel(self, *shape: int) -> Tensor:
        return self.weight(*shape, scale=float(np.prod(shape[:-1])) ** -0.5)

    def linear(self, x: Tensor, width: int) -> Tensor:
        """As PyTorch has it, with a row of weights for each output."""
        weights = self.weight(width, x.shape[-1], scale=x.shape[-1] ** -0.5)
        return tf.matmul(x, weights, transpose_b=True) + self.weight(width)

    def conv(self, x: Tensor, width: int, size: int, stride: int = 1, groups: int = 1) -> Tensor:
        kernel = self.kernel(*[size] * (x.shape.rank - 2), x.shape[-1] // groups, width)
        return tf.nn.bias_add(tf.nn.convolution(x, kernel, stride, "SAME"), self.weight(width))

    def upconv(self, x: Tensor, width: int, size: int) -> Tensor:
        """A transposed convolution that doubles each spatial dimension."""
        batch, *space, channels = x.shape
        kernel = self.weight(*[size] * len(space), width, channels, scale=channels**-0.5)
        shape = [batch, *(2 * length for length in space), width]
        return tf.nn.conv_transpose(x, kernel, shape, 2) + self.weight(width)

    def batch_norm(self, x: Tensor) -> Tensor:
        mean, variance, offset, scale = (self.weight(x.shape[-1], mean=m) for m in (0, 1, 0, 1))
        return tf.nn.batch_normalization(x, mean, variance, offset, scale, 1e-5)

    def norm(self, x: Tensor, axes: tuple[int, ...] = (-1,)) -> Tensor:
        centered = x - tf.reduce_mean(x, axes, keepdims=True)
        deviation = tf.sqrt(tf.reduce_mean(centered**2, axes, keepdims=True) + 1e-5)
        return centered / deviation * self.weight(x.shape[-1], mean=1) + self.weight(x.shape[-1])

    def attention(self, x: Tensor, heads: int, hide: Callable[[Tensor], Tensor]) -> Tensor:
        batch, length, width = x.shape
        query, key, value = (
            tf.transpose(tf.reshape(part, [batch, length, heads, -1]), [0, 2, 1, 3])
            for part in tf.split(self.linear(x, 3 * width), 3, -1)
        )
        scores = query @ tf.transpose(key, [0, 1, 3, 2]) / (width / heads) ** 0.5
        mixed = tf.transpose(tf.nn.softmax(hide(scores)) @ value, [0, 2, 1, 3])
        return self.linear(tf.reshape(mixed, x.shape), width)


def resnext(layers: Layers) -> Model:
    """Bottlenecks of 32 groups, each with a squeeze-and-excitation gate."""

    def call(image: Tensor) -> Tensor:
        x = tf.nn.max_pool2d(tf.nn.relu(layers.conv(image, 64, 7, 2)), 3, 2, "SAME")
        for width, stride in ((256, 1), (256, 1), (512, 2), (512, 1), (1024, 2)):
            y = tf.nn.relu(layers.batch_norm(layers.conv(x, width // 2, 1)))
            y = tf.nn.relu(layers.batch_norm(layers.conv(y, width // 2, 3, stride, groups=32)))
            y = layers.batch_norm(layers.conv(y, width, 1))
            squeezed = tf.nn.relu(layers.conv(tf.reduce_mean(y, [1, 2], True), width // 16, 1))
            y *= tf.sigmoid(layers.conv(squeezed, width, 1))
            x = tf.nn.relu(y + (x if x.shape == y.shape else layers.conv(x, width, 1, stride)))
        return layers.linear(tf.reduce_mean(x, [1, 2]), 100)

    return call, {"image": layers.noise(1, 128, 128, 3)}


def gan_generator(layers: Layers) -> Model:
    """Transposed convolutions from a latent vector to 64 x 64 pixels."""

    def call(latent: Tensor) -> Tensor:
        x = tf.reshape(layers.linear(latent, 4 * 4 * 256), [-1, 4, 4, 256])
        for width in (128, 64, 32, 3):
            x = layers.upconv(tf.nn.leaky_relu(layers.batch_norm(x)), width, 4)
        return tf.tanh(x)

    return call, {"latent": layers.noise(4, 100)}


def unet_3d(layers: Layers) -> Model:
    """Segments a volume, with instance norm and skip connections."""

    def block(x: Tensor, width: int, stride: int = 1) -> Tensor:
        return tf.nn.leaky_relu(layers.norm(layers.conv(x, width, 3, stride), (1, 2, 3)), 0.01)

    def call(volume: Tensor) -> Tensor:
        skips = [block(volume, 8)]
        for width in (20, 40):
            skips.append(block(block(skips[-1], width, 2), width))
        x = skips.pop()
        for skip in reversed(skips):
            width = skip.shape[-1]
            x = block(tf.concat([layers.upconv(x, width, 2), skip], -1), width)
        return tf.nn.softmax(layers.conv(x, 3, 1))

    return call, {"volume": layers.noise(1, 24, 40, 40, 1)}


def gpt2_prompt(layers: Layers) -> Model:
    """A padded batch of prompts, under a causal mask that multiplies and a padding mask."""
    length, width, vocabulary = 90, 192, 5000

    def call(tokens: Tensor, mask: Tensor) -> Tensor:
        causal = tf.linalg.band_part(tf.ones([length, length]), -1, 0)
        padding = (1 - tf.cast(mask, tf.float32)[:, None, None, :]) * -1e4
        table = layers.weight(vocabulary, width)
        x = tf.gather(table, tokens) + layers.weight(length, width)
        for _ in range(3):
            x += layers.attention(
                layers.norm(x), 6, lambda scores: scores * causal - 1e4 * (1 - causal) + padding
            )
            hidden = tf.nn.gelu(layers.linear(layers.norm(x), 4 * width), approximate=True)
            x += layers.linear(hidden, width)
        last = tf.gather(layers.norm(x), tf.reduce_sum(mask, 1) - 1, batch_dims=1)
        return tf.matmul(last, table, transpose_b=True)

    mask = (np.arange(length) < np.array([[length], [61]])).astype(np.int32)
    return call, {"tokens": layers.ids(vocabulary, 2, length), "mask": mask}


def conformer(layers: Layers) -> Model:
    """Speech: attention with an additive mask, then a gated depthwise convolution."""
    width = 144

    def feed_forward(x: Tensor) -> Tensor:
        return 0.5 * layers.linear(tf.nn.silu(layers.linear(layers.norm(x), 4 * width)), width)

    def call(features: Tensor, frames: Tensor) -> Tensor:
        x = features
        for _ in range(2):
            x = tf.nn.relu(layers.conv(x, width, 3, 2))
        heard = tf.sequence_mask(frames // 4, x.shape[1], tf.float32)
        bias = (1 - heard[:, None, None, :]) * tf.float32.min
        for _ in range(3):
            x += feed_forward(x)
            x += layers.attention(layers.norm(x), 4, lambda scores: scores + bias)
            signal, gate = tf.split(layers.linear(layers.norm(x), 2 * width), 2, -1)
            gated, kernel = (signal * tf.sigmoid(gate))[:, None], layers.weight(1, 31, width, 1)
            local = tf.nn.depthwise_conv2d(gated, kernel, [1] * 4, "SAME")[:, 0]
            x += layers.linear(tf.nn.silu(layers.batch_norm(local)), width)
            x = layers.norm(x + feed_forward(x))
        return tf.nn.log_softmax(layers.linear(x, 129))

    return call, {"features": layers.noise(1, 500, 80), "frames": np.array([440], np.int32)}


def mixture_of_experts(layers: Layers) -> Model:
    """Each token goes to the best two of eight experts, so shapes depend on the data."""

    def call(tokens: Tensor) -> Tensor:
        x, width = tokens, tokens.shape[-1]
        for _ in range(2):
            normed = layers.norm(x)
            scores, choices = tf.math.top_k(layers.linear(normed, 8), 2)
            shares = tf.nn.softmax(scores)
            for expert in range(8):
                places = tf.where(tf.equal(choices, expert))
                routed = tf.gather(normed, places[:, 0])
                hidden = tf.nn.silu(layers.linear(routed, 320)) * layers.linear(routed, 320)
                update = layers.linear(hidden, width) * tf.gather_nd(shares, places)[:, None]
                x = tf.tensor_scatter_nd_add(x, places[:, :1], update)
        return x

    return call, {"tokens": layers.noise(150, 160)}


def graph_attention(layers: Layers) -> Model:
    """A softmax over the edges into each node, and sums of messages by segment."""
    nodes, edges, heads = 2700, 13_000, 4

    def call(features: Tensor, sources: Tensor, targets: Tensor) -> Tensor:
        x = features
        for _ in range(2):
            states = tf.reshape(layers.linear(x, heads * 12), [nodes, heads, 12])
            sent, received = (tf.reduce_sum(states * layers.weight(heads, 12), -1) for _ in "sr")
            scores = tf.nn.leaky_relu(tf.gather(sent, sources) + tf.gather(received, targets))
            peaks = tf.math.unsorted_segment_max(scores, targets, nodes)
            shares = tf.exp(scores - tf.gather(peaks, targets))
            shares /= tf.gather(tf.math.unsorted_segment_sum(shares, targets, nodes), targets)
            messages = tf.gather(states, sources) * shares[..., None]
            sums = tf.math.unsorted_segment_sum(messages, targets, nodes)
            x = tf.nn.elu(tf.reshape(sums, [nodes, -1]))
        return layers.linear(x, 7)

    ends = {name: layers.ids(nodes, edges) for name in ("sources", "targets")}
    return call, {"features": layers.noise(nodes, 100), **ends}


def gaussian_process(layers: Layers) -> Model:
    """The posterior's mean and variance in float64, under a Matérn kernel."""

    def covariance(a: Tensor, b: Tensor) -> Tensor:
        distance = tf.sqrt(3 * tf.reduce_sum(tf.square(a[:, None] - b[None]), -1))
        return (1 + distance) * tf.exp(-distance)

    def call(points: Tensor, values: Tensor, queries: Tensor) -> Tensor:
        noise = 0.1 * tf.eye(points.shape[0], dtype=tf.float64)
        root = tf.linalg.cholesky(covariance(points, points) + noise)
        cross = covariance(points, queries)
        mean = tf.matmul(cross, tf.linalg.cholesky_solve(root, values), transpose_a=True)
        explained = tf.reduce_sum(tf.square(tf.linalg.triangular_solve(root, cross)), 0)
        return tf.stack([mean[:, 0], 1 - explained], 1)

    shapes = {"points": (300, 5), "values": (300, 1), "queries": (120, 5)}
    return call, {name: layers.random.standard_normal(shape) for name, shape in shapes.items()}


def image_pipeline(layers: Layers) -> Model:
    """Camera frames in uint8 to normalized planes, with a plane of edges."""

    def call(frames: Tensor) -> Tensor:
        x = tf.image.flip_left_right(tf.image.central_crop(frames, 0.875))
        x = tf.image.resize(tf.image.convert_image_dtype(x, tf.float32), [200, 260])
        x = tf.clip_by_value(tf.image.adjust_contrast(x, 1.2), 0, 1)
        x = tf.image.adjust_gamma(tf.image.adjust_saturation(x, 1.3), 0.8)
        edges = tf.norm(tf.image.sobel_edges(tf.image.rgb_to_grayscale(x)), axis=-1)
        x = tf.concat([tf.image.per_image_standardization(x), edges], -1)
        return tf.transpose(tf.image.pad_to_bounding_box(x, 30, 0, 260, 260), [0, 3, 1, 2])

    return call, {"frames": layers.ids(256, 2, 360, 480, 3).astype(np.uint8)}


def train_lstm(layers: Layers) -> Model:
    """A step of clipped gradient descent on a language model, back through a loop."""
    batch, length, width, vocabulary = 12, 20, 96, 1500

    def loss(tokens: Tensor) -> Tensor:
        embedded = tf.gather(layers.weight(vocabulary, width), tf.transpose(tokens[:, :-1]))
        kernel, bias = layers.kernel(2 * width, 4 * width), layers.weight(4 * width)

        def step(state: tuple[Tensor, Tensor], x: Tensor) -> tuple[Tensor, Tensor]:
            gates = tf.concat([x, state[0]], 1) @ kernel + bias
            enter, forget, candidate, leave = tf.split(gates, 4, 1)
            cell = tf.sigmoid(forget) * state[1] + tf.sigmoid(enter) * tf.tanh(candidate)
            return tf.sigmoid(leave) * tf.tanh(cell), cell

        hidden, _ = tf.scan(step, embedded, (tf.zeros([batch, width]),) * 2)
        labels, logits = tf.transpose(tokens[:, 1:]), layers.linear(hidden, vocabulary)
        return tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits))

    def call(tokens: Tensor) -> Tensor:
        with tf.GradientTape() as tape:
            value = loss(tokens)
        gradients, _ = tf.clip_by_global_norm(tape.gradient(value, layers.variables), 1.0)
        for variable, gradient in zip(layers.variables, gradients, strict=True):
            if isinstance(gradient, tf.IndexedSlices):
                variable.scatter_sub(tf.IndexedSlices(0.01 * gradient.values, gradient.indices))
            else:
                variable.assign_sub(0.01 * gradient)
        return value

    return call, {"tokens": layers.ids(vocabulary, batch, length + 1)}


BUILDERS = {
    builder.__name__: builder
    for builder in (
        resnext,
        gan_generator,
        unet_3d,
        gpt2_prompt,
        conformer,
        mixture_of_experts,
        graph_attention,
        gaussian_process,
        image_pipeline,
        train_lstm,
    )
}


def write(builder: Callable[[Layers], Model], folder: Path) -> None:
    layers = Layers()
    call, inputs = builder(layers)

    def serve(**tensors: Tensor) -> dict[str, Tensor]:
        layers.rewind()
        return {"result": call(**tensors)}

    specs = {name: tf.TensorSpec(array.shape, array.dtype, name) for name, array in inputs.items()}
    signature = tf.function(serve, autograph=False).get_concrete_function(**specs)
    module = tf.Module()
    module.weights = layers.variables
    tf.saved_model.save(module, str(folder / "saved_model"), {"serving_default": signature})
    np.savez(folder / "inputs.npz", allow_pickle=False, **inputs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", metavar="OUT_DIR", type=Path)
    parser.add_argument("names", metavar="NAME", nargs="*", help=f"of {', '.join(BUILDERS)}")
    options = parser.parse_args()
    if unknown := set(options.names) - set(BUILDERS):
        parser.error(f"no model is named {min(unknown)}")
    for name in options.names or BUILDERS:
        write(BUILDERS[name], options.folder / name)
        print(name, flush=True)


if __name__ == "__main__":
    main()
