"""The cases of one builtin: a form, with a choice of types, values and scales for it."""

import itertools
import zlib
from dataclasses import dataclass, replace

import numpy as np

from builtin_sweep import values
from builtin_sweep.declarations import ANY_TYPE, NUMPY_TYPES, STORAGE_TYPES, element_types
from builtin_sweep.forms import DECLARED, FORMS, NEVER_EMPTY, SAME, Bias, Data, Ints, Weights
from builtin_sweep.values import Quantized, spanning, tensor_type

SHAPES = [(2, 3, 2, 3, 2, 1, 2)[:rank] for rank in range(8)]
SHAPES += [(1, 3, 2, 17), (0,), (0, 3), (2, 0), (0, 3, 2, 3), (2, 3, 0)]
SCALED_SHAPES = [(2, 3, 2), (1, 3, 2, 17)]
# Of the operands' ranges, which are otherwise about 4; and of the result's, against its values.
MAGNITUDES = [1e-9, 1e-4, 0.03, 0.3, 10, 40, 1e3, 1e5, 1e9]
RATIOS = [1e-4, 0.125, 1e4]
RESULT_FACTORS = [1e-9, 1e-6, 1e-4, 3e-3, 0.1, 30, 1e3, 1e6, 1e10]
SCALINGS = [
    *((magnitude, 1, 1) for magnitude in MAGNITUDES),
    *((1, ratio, factor) for ratio in RATIOS for factor in (1, 1e-3)),
    *((1, 1, factor) for factor in RESULT_FACTORS),
    *((magnitude, 1, factor) for magnitude in (1e-4, 1e3) for factor in (1e-4, 1e3)),
]
# Where a result's own range is refused, it may have that of an operand, or one of these.
FIXED_RANGES = [(0, 1), (-1, 1), (-16, 0)]


@dataclass
class Operand:
    array: np.ndarray  # The stored values.
    element: object  # A name, or a Quantized.
    is_constant: bool = False


def is_quantized(element):
    return isinstance(element, Quantized) or element in STORAGE_TYPES


@dataclass
class Case:
    """One op in a function, whose arguments are the operands that are not constant."""

    op: str
    operands: list  # None leaves one out.
    attrs: dict
    results: list
    is_open: bool

    @property
    def inputs(self):
        given = [item for item in self.operands if item and not item.is_constant]
        return {f"arg{index}": item.array for index, item in enumerate(given)}

    @property
    def is_quantized(self):
        return any(
            map(is_quantized, [item.element for item in self.operands if item] + self.results)
        )

    def in_floats(self):
        """What a quantized case stands for."""

        def dequantized(item):
            if not item or not is_quantized(item.element):
                return item
            return Operand(np.asarray(item.element.reals(item.array), "f"), "f32", item.is_constant)

        results = ["f32" if is_quantized(element) else element for element in self.results]
        op = "cast" if self.op in ("quantize", "dequantize") else self.op
        return Case(op, list(map(dequantized, self.operands)), self.attrs, results, self.is_open)

    def operand_text(self, name, item, arguments):
        """The line that defines an operand, and its type."""
        if not item:
            return f'{name} = "tfl.no_value"() {{value}} : () -> none', "none"
        shape, element = item.array.shape, item.element
        if item.is_constant and isinstance(element, Quantized):
            type = tensor_type(shape, element)
            signed = item.array.view(np.int8) if element.name == "QUI8" else item.array
            value = values.dense_attribute(signed, f"i{element.bits}")
            attrs = f"{{qtype = {type}, value = {value}}}"
            return f'{name} = "tfl.pseudo_qconst"() {attrs} : () -> {type}', type
        if item.is_constant:
            line = f"{name} = arith.constant {values.dense_attribute(item.array, element)}"
            return line, tensor_type(shape, element)
        shape = "?" * len(shape) if self.is_open and not isinstance(item, IndexOperand) else shape
        type, outer = tensor_type(shape, element), tensor_type(shape, "f32")
        if element != "bf16":
            arguments.append(f"{name}: {type}")
            return "", type
        arguments.append(f"{name}_wide: {outer}")
        return f'{name} = "tfl.cast"({name}_wide) : ({outer}) -> {type}', type

    @property
    def text(self):
        """Its results are unranked, and left to shape inference."""
        arguments, names = [], [f"%x{index}" for index in range(len(self.operands))]
        parts = [
            self.operand_text(*pair, arguments) for pair in zip(names, self.operands, strict=True)
        ]
        lines, types = [line for line, _ in parts if line], [type for _, type in parts]
        results = [tensor_type("*", element) for element in self.results]
        outputs = [f"%y{index}" for index in range(len(results))]
        attrs = [f"{name} = {values.attribute(value)}" for name, value in self.attrs.items()]
        attrs += [f"qtype = {results[0]}"] * (self.op == "quantize")
        lines.append(
            f'{", ".join(outputs)} = "tfl.{self.op}"({", ".join(names)}) {{{", ".join(attrs)}}}'
            f" : ({', '.join(types)}) -> ({', '.join(results)})"
        )
        for index, element in enumerate(self.results):
            if element == "bf16":
                lines.append(
                    f'%z{index} = "tfl.cast"(%y{index}) : (tensor<*xbf16>) -> tensor<*xf32>'
                )
                outputs[index], results[index] = f"%z{index}", "tensor<*xf32>"
        lines.append(f"return {', '.join(outputs)} : {', '.join(results)}")
        head = f"func.func @main({', '.join(arguments)}) -> ({', '.join(results)}) {{"
        return "\n  ".join([head, *lines]) + "\n}\n"

    def with_result_scales(self, reals, factor):
        """Yields the case with each scale that its quantized results might be allowed to have."""
        name = next((element for element in self.results if is_quantized(element)), None)
        if not name:
            yield self
            return
        finite = np.concatenate([[0], *(array[np.isfinite(array)] for array in reals)])
        given = [item.element for item in self.operands if item and is_quantized(item.element)]
        choices = [spanning(name, factor * finite.min(), factor * finite.max() * 1.01)]
        choices += [element for element in given if element.name == name and element.axis is None][
            :1
        ]
        choices += [spanning(name, *ends) for ends in FIXED_RANGES]
        for choice in choices[: None if factor == 1 else 1]:
            yield replace(self, results=[choice if e == name else e for e in self.results])


class IndexOperand(Operand):
    """Its shape stays static when the others are open."""


def declared_types(descriptions, index):
    return element_types(descriptions[min(index, len(descriptions) - 1)])


def swept_types(form, operand_descriptions):
    """Those of the first operand that has the swept type."""
    for index, operand in enumerate(form.operands):
        if isinstance(operand, Data) and not operand.element:
            return declared_types(operand_descriptions, index)
    return ["f32"]


def type_choices(form, declaration, element):
    """Yields the types of the indices, of the weights and of the results."""
    indices = [
        declared_types(declaration[0], index)
        for index, operand in enumerate(form.operands)
        if isinstance(operand, Ints)
    ]
    weights = [
        [
            f"{name}{suffix}"
            for name in declared_types(declaration[0], index)
            for suffix in ["", " per axis"][: 1 + is_quantized(name)]
        ]
        for index, operand in enumerate(form.operands)
        if isinstance(operand, Weights)
    ]
    results = [
        [name for name in declared_types(declaration[1], index) if name != "QI4"]
        if result == DECLARED
        else [element if result == SAME else result]
        for index, result in enumerate(form.results)
    ]
    return itertools.product(*(itertools.product(*group) for group in (indices, weights, results)))


def choices_of(op, declaration):
    """Yields each form with a dict of choices. Types that the op lacks test its rewrites."""
    for shape in SHAPES:
        for form in FORMS[op](shape):
            declared = swept_types(form, declaration[0])
            has_data = any(isinstance(operand, Data) for operand in form.operands)
            layouts = ["static", "open"]
            if any(isinstance(operand, Ints) for operand in form.operands):
                layouts += ["computed indices", "one computed index", "open, computed indices"]
            if op in NEVER_EMPTY and (not all(shape) or form.label == "nothing"):
                layouts = ["static"]
            if sum(isinstance(operand, Data) for operand in form.operands) > 1:
                layouts += ["constant operand"]
            for element in ANY_TYPE if has_data else declared:
                if is_quantized(element) and element not in declared:
                    continue
                for indices, weights, results in type_choices(form, declaration, element):
                    types = " ".join([element, *weights, "to", *dict.fromkeys(results)])
                    base = {"types": types, "form": form.label, "shape": shape, "indices": indices}
                    has_scales = any(map(is_quantized, [element, *results]))
                    rounds = has_scales or any("Q" in name for name in weights)
                    regimes = ["plain"] if rounds else ["plain", "extreme"]
                    variants = list(itertools.product(layouts, regimes))
                    if has_scales and shape in SCALED_SHAPES:
                        # A float that is 2^31 steps out of range overflows, whatever the types.
                        least = 0 if is_quantized(element) else 1e-4
                        variants += [("static", each) for each in SCALINGS if each[2] >= least]
                    for layout, regime in variants:
                        choices = base | {"layout": layout, "values": regime}
                        yield Recipe(
                            op, form, element, weights, results, element in declared, choices
                        )


@dataclass
class Recipe:
    op: str
    form: object
    element: str
    weights: tuple
    results: tuple
    is_declared: bool
    choices: dict

    @property
    def name(self):
        words = (
            " ".join(map(str, v)) if isinstance(v, tuple) else v for v in self.choices.values()
        )
        return f"{self.op}: {'; '.join(words)}"

    @property
    def scaling(self):
        regime = self.choices["values"]
        return regime if isinstance(regime, tuple) else (1, 1, 1)

    def data(self, rng, operand, is_first):
        element = operand.element or self.element
        if not is_quantized(element):
            is_extreme = self.choices["values"] == "extreme"
            return Operand(
                values.draw(rng, operand.shape, operand.domain, element, is_extreme), element
            )
        magnitude = self.scaling[0] * (1 if is_first else self.scaling[1])
        low = 0 if operand.domain == "positive" else -3.3
        element = spanning(element, low * magnitude, 4.2 * magnitude)
        reals = values.draw_reals(rng, operand.shape, operand.domain) * magnitude
        return Operand(np.asarray(element.stored(reals)), element)

    def constant_weights(self, rng, operand):
        name, *per_axis = self.weights[0].split()
        if not is_quantized(name):
            return Operand(values.draw(rng, operand.shape, "any", name), name, True)
        element = Quantized(name, 1.0, 128 * (name == "QUI8"))
        element.scale = np.float32(4.2 * self.scaling[1] / 2 ** (element.bits - 1))
        reals = values.draw_reals(rng, operand.shape, "any") * self.scaling[1]
        if per_axis:
            lengths = [dim if i == operand.axis else 1 for i, dim in enumerate(operand.shape)]
            element.axis = operand.axis
            element.scale = (element.scale * rng.uniform(1, 3, lengths)).astype(np.float32)
        return Operand(element.stored(reals), element, True)

    def bias(self, rng, operand, earlier):
        reals = values.draw_reals(rng, (operand.size,), "any")
        factors = [item.element for item in earlier if is_quantized(item.element)]
        if len(factors) < 2:
            return Operand(reals.astype(np.float32), "f32", True)
        scale = np.ravel(np.float32(factors[0].scale * factors[1].scale))
        name = "QI64" if self.element == "QI16" else "QI32"
        element = Quantized(name, scale, 0, 0 if scale.size > 1 else None)
        return Operand(element.stored(reals * self.scaling[0] * self.scaling[1]), element, True)

    def case(self):
        """Its quantized results have no scales yet. Its values depend on its name alone."""
        rng = np.random.default_rng(zlib.crc32(self.name.encode()))
        layout, index_types = self.choices["layout"], list(self.choices["indices"])
        operands, is_first_data, is_first_index = [], True, True
        for operand in self.form.operands:
            if isinstance(operand, Data):
                operands.append(self.data(rng, operand, is_first_data))
                can_be_constant = operands[-1].array.dtype.kind in "iuf" and self.element not in (
                    "bf16",
                    "f16",
                )
                operands[-1].is_constant = (
                    layout == "constant operand" and can_be_constant and not is_first_data
                )
                is_first_data &= bool(operand.element)
            elif isinstance(operand, Ints):
                element = index_types.pop(0)
                is_computed = "computed indices" in layout or ("one" in layout and is_first_index)
                array = np.array(operand.values, NUMPY_TYPES[element])
                operands.append(
                    IndexOperand(array, element, operand.is_constant or not is_computed)
                )
                is_first_index = False
            elif isinstance(operand, Weights):
                operands.append(self.constant_weights(rng, operand))
            else:
                operands.append(
                    self.bias(rng, operand, operands) if isinstance(operand, Bias) else None
                )
        return Case(self.op, operands, self.form.attrs, list(self.results), "open" in layout)
