"""Writes .tflite files of one builtin with LiteRT's own schema, as another converter might."""

from dataclasses import dataclass
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType


@dataclass
class Tensor:
    """An input or a result with an array's shape and type, or a constant with its values."""

    array: np.ndarray
    scale: Any = None
    zero: int = 0
    axis: int = 0
    is_constant: bool = False
    is_variable: bool = False


def constant(values, *quantization, **named):
    return Tensor(np.asarray(values), *quantization, is_constant=True, **named)


def result(dtype, shape, *quantization):
    return Tensor(np.zeros(shape, dtype), *quantization)


def add_tensor(model, tensor, name):
    entry, buffer = schema.TensorT(), schema.BufferT()
    entry.name, entry.shape, entry.hasRank = name, list(tensor.array.shape), True
    entry.type = getattr(schema.TensorType, tensor.array.dtype.name.upper())
    entry.isVariable = tensor.is_variable
    if tensor.scale is not None:
        entry.quantization = schema.QuantizationParametersT()
        entry.quantization.scale = list(np.ravel(tensor.scale))
        entry.quantization.zeroPoint = [tensor.zero] * np.size(tensor.scale)
        entry.quantization.quantizedDimension = tensor.axis
    if tensor.is_constant:
        entry.buffer, buffer.data = len(model.buffers), list(tensor.array.tobytes())
        model.buffers.append(buffer)
    model.subgraphs[0].tensors.append(entry)
    return len(model.subgraphs[0].tensors) - 1


def one_builtin(name, operands, results, options=None, **fields):
    """The file's bytes, and its inputs by name. An operand is a Tensor, an array, or None."""
    model, graph = schema.ModelT(), schema.SubGraphT()
    code, operator = schema.OperatorCodeT(), schema.OperatorT()
    model.version, model.buffers, model.subgraphs = 3, [schema.BufferT()], [graph]
    model.operatorCodes, graph.operators, graph.tensors = [code], [operator], []
    code.builtinCode, code.version = getattr(schema.BuiltinOperator, name), 1
    code.deprecatedBuiltinCode = min(code.builtinCode, 127)
    if options:
        operator.builtinOptionsType = getattr(schema.BuiltinOptions, options + "Options")
        operator.builtinOptions = getattr(schema, options + "OptionsT")()
        for field, value in fields.items():
            assert hasattr(operator.builtinOptions, field), field
            setattr(operator.builtinOptions, field, value)
    operator.inputs, graph.inputs, inputs = [], [], {}
    for index, operand in enumerate(operands):
        tensor = Tensor(np.asarray(operand)) if not isinstance(operand, Tensor) else operand
        operator.inputs.append(-1 if operand is None else add_tensor(model, tensor, f"x{index}"))
        if operand is not None and not tensor.is_constant and not tensor.is_variable:
            graph.inputs.append(operator.inputs[-1])
            inputs[f"x{index}"] = tensor.array
    operator.outputs = [add_tensor(model, y, f"y{index}") for index, y in enumerate(results)]
    graph.outputs = operator.outputs
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output()), inputs


def run_in_litert(content, inputs):
    """With LiteRT's own kernels."""
    kernels = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    litert = Interpreter(model_content=content, experimental_op_resolver_type=kernels)
    litert.allocate_tensors()
    for port in litert.get_input_details():
        litert.set_tensor(port["index"], inputs[port["name"]])
    litert.invoke()
    return {port["name"]: litert.get_tensor(port["index"]) for port in litert.get_output_details()}
