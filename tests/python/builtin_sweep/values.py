"""Tensors to run a case on, and their types as MLIR text."""

from dataclasses import dataclass

import numpy as np

from builtin_sweep.declarations import NUMPY_TYPES, STORAGE_TYPES


@dataclass
class Quantized:
    """A quantized element type. With an `axis`, `scale` is an array that broadcasts along it."""

    name: str
    scale: object
    zero_point: int = 0
    axis: int | None = None

    @property
    def bits(self):
        return int(self.name.lstrip("QUI"))

    @property
    def limits(self):
        low = 0 if self.name == "QUI8" else -(2 ** (self.bits - 1))
        return low, low + 2**self.bits - 1

    def __str__(self):
        storage = f"{'u' if self.name == 'QUI8' else 'i'}{self.bits}:f32"
        scales = ",".join(f"{scale:.9e}:{self.zero_point}" for scale in np.ravel(self.scale))
        if self.axis is None:
            return f"!quant.uniform<{storage}, {scales}>"
        return f"!quant.uniform<{storage}:{self.axis}, {{{scales}}}>"

    def reals(self, stored):
        return (stored.astype(np.float64) - self.zero_point) * self.scale

    def stored(self, reals):
        low, high = np.clip(self.limits, -(2**62), 2**62)
        integers = np.clip(np.round(reals / self.scale) + self.zero_point, low, high)
        return integers.astype(STORAGE_TYPES.get(self.name, np.int64))


def spanning(name, low, high):
    """The type whose stored integers stand for [low, high), which is widened to hold 0."""
    element = Quantized(name, 1.0)
    low, high = min(low, 0.0), max(high, 0.0)
    if element.bits == 16:
        low, high = min(low, -high), max(high, -low)
    element.scale = float(np.float32(np.clip((high - low) / 2**element.bits, 1e-30, 1e30)))
    least, most = element.limits
    element.zero_point = 0 if element.bits == 16 else min(least - round(low / element.scale), most)
    return element


def draw_reals(rng, shape, domain):
    """Numbers within 4 of 0. Many are whole or halves, so that there are ties."""
    if domain[-1].isdigit():
        return np.full(shape, float(domain))
    x = np.where(rng.random(shape) < 0.6, rng.integers(-8, 9, shape) / 2, rng.uniform(-4, 4, shape))
    if domain == "boxes":
        return np.concatenate([x[:, :2] / 4, x[:, :2] / 4 + abs(x[:, 2:]) + 0.5], axis=1)
    if domain == "divisor":
        return np.where(abs(x) < 1, 0.1, x)
    if domain == "distinct":
        return rng.uniform(0, 4, shape)
    return np.maximum(abs(x), 0.1) if domain in ("positive", "base") else x


def draw_integers(rng, shape, domain, dtype, is_extreme):
    if domain[-1].isdigit():
        return np.full(shape, float(domain)).astype(np.int64).astype(dtype)
    info = np.iinfo(dtype)
    low, high = {"exponent": (0, 4), "distance": (0, 7), "positive": (1, 9)}.get(domain, (-9, 9))
    if is_extreme and domain in ("any", "divisor", "convertible", "distance"):
        # The lowest integer cannot be divided by -1.
        low, high = (-2, 70) if domain == "distance" else (info.min + 1, info.max)
    x = rng.integers(max(low, info.min), high, shape, dtype, endpoint=True)
    return np.where(x == 0, 3, x).astype(dtype) if domain == "divisor" else x


def draw(rng, shape, domain, element, is_extreme=False):
    """Extreme integers fill their type, and extreme floats vary by many powers of ten."""
    dtype = np.dtype(NUMPY_TYPES[element])
    if dtype.kind in "iu":
        return np.asarray(draw_integers(rng, shape, domain, dtype, is_extreme))
    x = draw_reals(rng, shape, domain)
    if dtype.kind == "O":
        return np.array([b"a" + b"b" * int(abs(item)) for item in x.ravel()], "S").reshape(shape)
    if domain == "convertible":  # To any integer type.
        x = abs(x) * 30 if is_extreme else np.where(x > -1, x, -x)
    elif is_extreme and domain in ("any", "positive", "divisor") and element in ("f32", "f64"):
        x = x * 10.0 ** rng.integers(-9, 9, shape)
    if dtype.kind == "c":
        x = x + 1j * draw_reals(rng, shape, domain)
    x = np.asarray(x > 0 if dtype.kind == "b" else x, dtype)
    return np.asarray(x.view(np.uint32) >> 16 << 16).view(dtype) if element == "bf16" else x


def tensor_type(shape, element):
    return f"tensor<{''.join(f'{dim}x' for dim in shape)}{element}>"


def dense_attribute(array, element):
    if array.dtype.kind == "f":
        return f'dense<"0x{array.tobytes().hex()}"> : {tensor_type(array.shape, element)}'
    return f"dense<{array.tolist() if array.size else ''}> : {tensor_type(array.shape, element)}"


def attribute(value):
    if isinstance(value, list):
        return f"[{', '.join(attribute(item).removesuffix(' : i32') for item in value)}]"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str):
        return value if value.startswith("#") else f'"{value}"'
    return f"{value} : {'f32' if isinstance(value, float) else 'i32'}"
