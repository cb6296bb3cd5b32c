"""Arithmetic in 64 bits that LiteRT lacks is written with builtins that give the very same bits."""

import numpy as np
import pytest
from builtin_models import run_in_litert

COUNT = 2000


def in_litert(trestle, ops, dtype, x, y):
    """The results of `tf` ops on x and y, or on x alone. A name that ends in "?" gives bools."""
    tensor = f"tensor<{len(x)}x{dtype}>"
    types = [f"tensor<{len(x)}xi1>" if name.endswith("?") else tensor for name in ops]
    lines = [f"func.func @main(%x: {tensor}, %y: {tensor}) -> ({', '.join(types)}) {{"]
    for i, (name, reference) in enumerate(ops.items()):
        operands, inputs = (
            ", ".join(["%x", "%y"][: reference.nin]),
            ", ".join([tensor] * reference.nin),
        )
        lines.append(f'%r{i} = "tf.{name.rstrip("?")}"({operands}) : ({inputs}) -> {types[i]}')
    lines.append(f"return {', '.join(f'%r{i}' for i in range(len(ops)))} : {', '.join(types)} }}")
    (source := trestle.folder / "ops.mlir").write_text("\n".join(lines))
    np.savez(inputs := trestle.folder / "inputs.npz", arg0=x, arg1=y)
    trestle("convert", source, "-o", path := trestle.folder / "ops.tflite", "-i", inputs)
    results = run_in_litert(path.read_bytes(), {"arg0": x, "arg1": y})
    return [results[f"output{i}"] for i in range(len(ops))]


def check(trestle, ops, dtype, x, y):
    for (name, reference), got in zip(
        ops.items(), in_litert(trestle, ops, dtype, x, y), strict=True
    ):
        with np.errstate(all="ignore"):
            expected = reference(*(x, y)[: reference.nin])
        np.testing.assert_array_equal(got, expected, name, strict=True)


DOUBLE_OPS = {
    "AddV2": np.add, "Sub": np.subtract, "Mul": np.multiply, "RealDiv": np.divide, "Sqrt": np.sqrt,
    "Maximum": np.maximum, "Minimum": np.minimum, "Abs": np.abs, "Round": np.rint,
    "Floor": np.floor, "Ceil": np.ceil, "Less?": np.less, "LessEqual?": np.less_equal,
    "Equal?": np.equal, "NotEqual?": np.not_equal,
}  # fmt: skip


@pytest.mark.parametrize("kind", ["whole", "any", "special"])
def test_doubles(trestle, kind):
    rng = np.random.default_rng(0)
    if kind == "whole":
        x, y = np.float64(rng.integers(-3000, 3000, (2, COUNT))) / [[2], [1]]
    elif kind == "any":  # LiteRT flushes denormals, so no result may be one.
        x, y = rng.normal(size=(2, COUNT)) * 2.0 ** rng.integers(-480, 480, (2, COUNT))
    else:
        values = [0, -0.0, 1, 1 + 2**-52, -2.5, 2**52 + 1, 1.7e308, np.inf, -np.inf, np.nan]
        x, y = (grid.ravel() for grid in np.meshgrid(values, [v for v in values if v != 1.7e308]))
    check(trestle, DOUBLE_OPS, "f64", x, y)


def test_long_division(trestle):
    rng = np.random.default_rng(0)
    x, y = rng.integers(-(2**63) + 1, 2**63, (2, COUNT)) >> rng.integers(0, 63, (2, COUNT))
    x[:4], y[:4] = [2**63 - 1, -(2**63), -(2**63), 2**63 - 1], [1, 3, 2**63 - 1, -2]
    check(trestle, {"FloorDiv": np.floor_divide}, "i64", x, np.where(y == 0, 1, y))
