"""Writes .tflite files of one quantized op, with random scales and weights, as MLIR text."""

from dataclasses import dataclass
from typing import Any

import numpy as np

STORAGE = {"i8": np.int8, "u8": np.uint8, "i16": np.int16, "i32": np.int32, "i64": np.int64}


@dataclass
class Tensor:
    """An input, or with `values` a constant. Without scales it is not quantized."""

    storage: str
    shape: tuple[int, ...]
    scales: Any = None
    zero: int = 0
    axis: int = 0
    values: Any = None

    def __post_init__(self):
        if self.scales is not None:
            self.scales = np.float32(self.scales)

    def typed(self, element):
        return f"tensor<{''.join(f'{size}x' for size in self.shape)}{element}>"

    def __str__(self):
        if self.scales is None:
            return self.typed(self.storage)
        pairs = ", ".join(f"{scale:.17e}:{self.zero}" for scale in np.ravel(self.scales))
        scales = f":{self.axis}, {{{pairs}}}" if np.ndim(self.scales) else f", {pairs}"
        return self.typed(f"!quant.uniform<{self.storage}:f32{scales}>")

    def shaped(self, *shape):
        return Tensor(self.storage, shape, self.scales, self.zero)

    def constant(self):
        data = np.asarray(self.values, STORAGE.get(self.storage, np.float32)).tobytes().hex()
        value = f'value = dense<"0x{data}"> : {self.typed(self.storage.replace("u", "i"))}'
        if self.scales is None:
            return f'"tfl.pseudo_const"() {{{value}}} : () -> {self}'
        return f'"tfl.pseudo_qconst"() {{qtype = {self}, {value}}} : () -> {self}'


def integers(*values, shape=None):
    return Tensor("i32", (len(values),) if shape is None else shape, values=values)


def random_values(random, tensor):
    if tensor.storage == "f32":
        return random.normal(size=tensor.shape).astype(np.float32)
    dtype = STORAGE[tensor.storage]
    limits = np.iinfo(dtype)
    return random.integers(limits.min + 1, limits.max, tensor.shape, dtype, endpoint=True)


def module_text(name, operands, result, attributes=""):
    """An operand of None is left out. The inputs are x0, x1 and so on, by their positions."""
    lines, arguments = [], {}
    for index, operand in enumerate(operands):
        if operand is None:
            lines.append(f'%x{index} = "tfl.no_value"() {{value}} : () -> none')
        elif operand.values is None:
            arguments[f"x{index}"] = f"%x{index}: {operand}"
        else:
            lines.append(f"%x{index} = {operand.constant()}")
    values = ", ".join(f"%x{index}" for index in range(len(operands)))
    types = ", ".join(str(operand or "none") for operand in operands)
    region = "({})" if name == "lstm" else ""
    ports = f'tf.entry_function = {{inputs = "{",".join(arguments)}", outputs = "y"}}'
    inputs = ", ".join(arguments.values())
    return "\n".join(
        [
            f"func.func @main({inputs}) -> {result} attributes {{{ports}}} {{",
            *lines,
            f'%y = "tfl.{name}"({values}) {region} {{{attributes}}} : ({types}) -> {result}',
            f"return %y : {result}",
            "}",
        ]
    )
