"""Networks in plain JAX, with seeded weights. Each returns a function and an input for it."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

Array = Any
Network = tuple[Callable[[Array], Array], Array]


def weight_maker() -> Callable[..., Array]:
    """Weights whose products keep the size of their inputs."""
    rng = np.random.default_rng(0)
    return lambda *dims: (rng.normal(size=dims) / np.sqrt(np.prod(dims[:-1]))).astype(np.float32)


def residual_network(size: int = 96, width: int = 32, batch: int = 1) -> Network:
    """Plain, strided and depthwise convolutions with batch norms, pools and a classifier."""
    weights = weight_maker()

    def layer(side: int, inputs: int, outputs: int, stride: int = 1, groups: int = 1) -> Any:
        kernel = weights(side, side, inputs // groups, outputs)
        mean, offset, variance = weights(outputs), weights(outputs), 1 + weights(outputs) ** 2

        def apply(x: Array) -> Array:
            layout = ("NHWC", "HWIO", "NHWC")
            x = lax.conv_general_dilated(
                x, kernel, (stride, stride), "SAME", None, None, layout, groups
            )
            return (x - mean) * lax.rsqrt(variance + 1e-5) + offset

        return apply

    stem, classifier = layer(3, 3, width, stride=2), weights(8 * width, 10)
    stages = [
        (layer(3, n, n), layer(3, n, n), layer(3, n, n, 2, groups=n), layer(1, n, 2 * n))
        for n in (width, 2 * width, 4 * width)
    ]

    def network(x: Array) -> Array:
        x = jax.nn.relu(stem(x))
        x = lax.reduce_window(x, -jnp.inf, lax.max, (1, 3, 3, 1), (1, 2, 2, 1), "SAME")
        for first, second, depthwise, pointwise in stages:
            x = jax.nn.relu(x + second(jax.nn.relu(first(x))))
            x = jax.nn.relu(pointwise(jax.nn.relu6(depthwise(x))))
        return jax.nn.softmax(x.mean((1, 2)) @ classifier)

    return network, weights(batch * size * size * 3).reshape(batch, size, size, 3)


def transformer_block(
    length: int = 128, width: int = 256, heads: int = 4, batch: int = 1
) -> Network:
    """Causal self-attention and a feed-forward layer, each after a layer norm."""
    weights = weight_maker()
    projections = [weights(width, width).reshape(width, heads, -1) for _ in range(3)]
    merge = weights(width, width).reshape(heads, -1, width)
    up, up_bias = weights(width, 4 * width), weights(4 * width)
    down, down_bias = weights(4 * width, width), weights(width)
    scales, offsets = 1 + weights(2, width) / 8, weights(2, width)

    def normalize(x: Array, index: int) -> Array:
        deviation = x - x.mean(-1, keepdims=True)
        variance = jnp.square(deviation).mean(-1, keepdims=True)
        return deviation * lax.rsqrt(variance + 1e-6) * scales[index] + offsets[index]

    def block(x: Array) -> Array:
        normal = normalize(x, 0)
        query, key, value = (jnp.einsum("btd,dhk->bthk", normal, p) for p in projections)
        scores = jnp.einsum("bqhk,bthk->bhqt", query, key) / np.sqrt(width / heads)
        scores = jnp.where(jnp.tril(jnp.ones((length, length), bool)), scores, -1e9)
        mixed = jnp.einsum("bhqt,bthk->bqhk", jax.nn.softmax(scores), value)
        x = x + jnp.einsum("bqhk,hkd->bqd", mixed, merge)
        return x + jax.nn.gelu(normalize(x, 1) @ up + up_bias) @ down + down_bias

    return block, weights(batch * length * width).reshape(batch, length, width)
