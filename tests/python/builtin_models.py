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


def add_tensor(model, graph, tensor, name):
    entry, buffer = schema.TensorT(), schema.BufferT()
    entry.name, entry.shape, entry.hasRank = name, list(tensor.array.shape), True
    is_text = tensor.array.dtype.kind == "S"
    entry.type = getattr(
        schema.TensorType, "STRING" if is_text else tensor.array.dtype.name.upper()
    )
    entry.isVariable = tensor.is_variable
    if tensor.scale is not None:
        entry.quantization = schema.QuantizationParametersT()
        entry.quantization.scale = list(np.ravel(tensor.scale))
        entry.quantization.zeroPoint = [tensor.zero] * np.size(tensor.scale)
        entry.quantization.quantizedDimension = tensor.axis
    if tensor.is_constant:
        entry.buffer, buffer.data = len(model.buffers), list(tensor.array.tobytes())
        model.buffers.append(buffer)
    graph.tensors.append(entry)
    return len(graph.tensors) - 1


def set_options(operator, options, fields):
    """`options` is the name of the table without "Options", or a custom op's bytes."""
    if isinstance(options, bytes):
        operator.customOptions = list(options)
        return
    name, table = options + "Options", getattr(schema, options + "OptionsT")()
    for field, value in fields.items():
        assert hasattr(table, field), field
        setattr(table, field, value)
    if hasattr(schema.BuiltinOptions, name):
        operator.builtinOptionsType = getattr(schema.BuiltinOptions, name)
        operator.builtinOptions = table
    else:
        operator.builtinOptions2Type = getattr(schema.BuiltinOptions2, name)
        operator.builtinOptions2 = table


def add_subgraph(model, kind, operands, results, options=None, **fields):
    """Adds a subgraph of one operator, a custom one unless `kind` is a builtin's.

    An operand is a Tensor, an array, or None. Returns the subgraph's inputs by name.
    """
    graph, code, operator = schema.SubGraphT(), schema.OperatorCodeT(), schema.OperatorT()
    graph.operators, graph.tensors = [operator], []
    code.builtinCode = getattr(schema.BuiltinOperator, kind, schema.BuiltinOperator.CUSTOM)
    code.deprecatedBuiltinCode, code.version = min(code.builtinCode, 127), 1
    code.customCode = None if hasattr(schema.BuiltinOperator, kind) else kind
    operator.opcodeIndex = len(model.operatorCodes)
    model.subgraphs.append(graph)
    model.operatorCodes.append(code)
    if options:
        set_options(operator, options, fields)
    operator.inputs, graph.inputs, inputs = [], [], {}
    for index, operand in enumerate(operands):
        tensor = Tensor(np.asarray(operand)) if not isinstance(operand, Tensor) else operand
        operator.inputs.append(
            -1 if operand is None else add_tensor(model, graph, tensor, f"x{index}")
        )
        if operand is not None and not tensor.is_constant and not tensor.is_variable:
            graph.inputs.append(operator.inputs[-1])
            inputs[f"x{index}"] = tensor.array
    operator.outputs = [add_tensor(model, graph, y, f"y{index}") for index, y in enumerate(results)]
    graph.outputs = operator.outputs
    return inputs


def empty_model():
    model = schema.ModelT()
    model.version, model.buffers = 3, [schema.BufferT()]
    model.subgraphs, model.operatorCodes = [], []
    return model


def packed(model):
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def one_builtin(*arguments, bodies=(), **fields):
    """The file's bytes, and its inputs by name. `bodies` has the arguments of further subgraphs."""
    model = empty_model()
    inputs = add_subgraph(model, *arguments, **fields)
    for body in bodies:
        add_subgraph(model, *body)
    return packed(model), inputs


def run_in_litert(content, inputs, kernels=OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES):
    """By default with LiteRT's own kernels."""
    litert = Interpreter(model_content=content, experimental_op_resolver_type=kernels)
    litert.allocate_tensors()
    for port in litert.get_input_details():
        litert.set_tensor(port["index"], inputs[port["name"]])
    litert.invoke()
    return {port["name"]: litert.get_tensor(port["index"]) for port in litert.get_output_details()}
