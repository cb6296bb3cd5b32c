"""Writes .tflite files of one quantized op, with random scales and weights, as MLIR text."""

from dataclasses import dataclass
from typing import Any

import numpy as np

IMAGE = (2, 9, 7, 5)
STORAGE = {"i8": np.int8, "u8": np.uint8, "i16": np.int16, "i32": np.int32, "i64": np.int64}
STORAGE |= {"i4": np.int8, "i2": np.int8, "f16": np.float16}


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

    def dequantized(self):
        if self.values is None:
            return Tensor("f32", self.shape)
        return Tensor("f32", self.shape, values=(np.float32(self.values) - self.zero) * self.scales)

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


class Maker:
    """Makes random tensors of one storage type."""

    def __init__(self, storage, seed):
        self.storage, self.random = storage, np.random.default_rng(seed)
        self.steps = 2 ** int(storage[1:])
        self.least = 0 if storage == "u8" else -self.steps // 2

    def real(self, width, shape=IMAGE):
        """A tensor whose range is about that wide."""
        zero = 0 if self.storage == "i16" else self.least + int(self.random.integers(90, 166))
        return Tensor(self.storage, shape, width * self.random.uniform(0.7, 1.4) / self.steps, zero)

    def filled(self, tensor):
        tensor.values = random_values(self.random, tensor)
        return tensor


def lstm_text(case, features):
    """Also gives the operands. With the feature "float", nothing is quantized."""
    random, cells, depth, batch = case.random, 21, 18, 3
    # LiteRT takes the number of outputs for that of the peepholes.
    outputs = 11 if "projection" in features and "peephole" not in features else cells
    is_step, is_coupled = "one_step" in features, "coupled" in features
    rows = (batch,) if is_step else (12, batch) if "time_major" in features else (batch, 12)
    x, y = case.real(4, (*rows, depth)), case.real(2, (*rows, outputs))
    hidden = case.real(2, (0,)) if "projection" in features else y.shaped(0)

    def weights(storage, size, *shape):
        steps = 2 ** (int(storage[1:]) - 1)
        return case.filled(Tensor(storage, shape, size * random.uniform(0.7, 1.4) / steps))

    def bias(scale, count):
        return Tensor("i32", (count,), scale, values=random.normal(0, 0.5, count) / scale)

    def per_gate(make, count=4, is_there=True):
        return [make(i) if is_there and i >= is_coupled else None for i in range(count)]

    inputs = per_gate(lambda _: weights("i8", 0.5, cells, depth))
    norms = per_gate(lambda _: weights("i16", 1.5, cells), is_there="norm" in features)
    projection = weights("i8", 0.5, outputs, cells) if "projection" in features else None
    cell_scale = 2.0 ** -int(random.integers(9, 15))
    operands = [
        x,
        *inputs,
        *per_gate(lambda _: weights("i8", 0.5, cells, outputs)),
        *per_gate(lambda _: weights("i16", 0.5, cells), 3, "peephole" in features),
        *per_gate(
            lambda i: bias(
                norms[i].scales / 1024 if norms[i] else x.scales * inputs[i].scales, cells
            )
        ),
        projection,
        projection and bias(hidden.scales * projection.scales, outputs),
        Tensor("i8", (batch, outputs), y.scales, y.zero, values=[y.zero] * batch * outputs),
        Tensor("i16", (batch, cells), cell_scale, values=[0] * batch * cells),
        *norms,
    ]
    sums = Tensor("i16", (0,), 2.0**-11 * 1.3) if "norm" in features else "tensor<0xf32>"
    gates = ("input", "forget", "cell", "output")
    attributes = [f"input_to_{gate}_intermediate = {sums}" for gate in gates]
    attributes += [f"effective_hidden_scale_intermediate = {hidden}"]
    if "float" in features:
        operands, y, attributes = [x and x.dequantized() for x in operands], y.dequantized(), []
    attributes += ['fused_activation_function = "TANH"']
    attributes += [] if is_step else [f"time_major = {str('time_major' in features).lower()}"]
    attributes += ["cell_clip = 0.9 : f32, proj_clip = 0.6 : f32"] * ("clip" in features)
    attributes += ['tfl.keeps_state = "state"'] * ("stateless" not in features)
    name = "lstm" if is_step else "unidirectional_sequence_lstm"
    return module_text(name, operands, y, ", ".join(attributes)), operands
