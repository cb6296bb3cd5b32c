"""Writes src/dialects/tf/registry.ops from the installed TensorFlow. The build does not run it.

Signatures, defaults and allowed types come from TensorFlow's op registry. The headers of its MLIR
dialect add which attributes are derived, and the traits. Only such facts are read, and no prose.

    python gen/tf_registry.py
"""

import inspect
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.core.framework import op_def_pb2, types_pb2
from tensorflow.python.client import pywrap_tf_session
from tensorflow.python.framework import tensor_util, test_ops

OUTPUT = Path(__file__).parent.parent / "src/dialects/tf/registry.ops"

# TensorFlow's name of each element type; then its constraint, and its spelling in MLIR.
DTYPES = {
    "FLOAT": ("f32", "f32"),
    "DOUBLE": ("f64", "f64"),
    "HALF": ("f16", "f16"),
    "BFLOAT16": ("bf16", "bf16"),
    "BOOL": ("bool", "i1"),
    "COMPLEX64": ("c64", "complex<f32>"),
    "COMPLEX128": ("c128", "complex<f64>"),
    "FLOAT8_E5M2": ("f8", "f8E5M2"),
    "FLOAT8_E4M3FN": ("f8", "f8E4M3FN"),
    "FLOAT8_E4M3FNUZ": ("f8", "f8E4M3FNUZ"),
    "FLOAT8_E4M3B11FNUZ": ("f8", "f8E4M3B11FNUZ"),
    "FLOAT8_E5M2FNUZ": ("f8", "f8E5M2FNUZ"),
    **{f"INT{bits}": (f"i{bits}", f"i{bits}") for bits in (2, 4, 8, 16, 32, 64)},
    **{f"UINT{bits}": (f"ui{bits}", f"ui{bits}") for bits in (2, 4, 8, 16, 32, 64)},
    **{
        name.upper(): (name, f"!tf_type.{name}")
        for name in "qint8 qint16 qint32 quint8 quint16 string resource variant".split()
    },
}

FLOATS = {"bf16", "f16", "f32", "f64"}
INTEGERS = {f"{sign}i{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)}
COMPLEXES = {"c64", "c128"}
QUANTIZED = {"qint8", "qint16", "qint32", "quint8", "quint16"}
# Constraints of constraints.ops that stand for several types, the larger first.
FAMILIES = {
    "number": FLOATS | INTEGERS | COMPLEXES | QUANTIZED,
    "integer": INTEGERS,
    "float": FLOATS,
    "complex": COMPLEXES,
    "quantized": QUANTIZED,
}
EXACT_FAMILIES = {"i32_or_i64": {"i32", "i64"}, "f32_or_f64": {"f32", "f64"}}

# The constraint for each type of attribute in the registry, and for each class in the headers.
ATTR_CONSTRAINTS = {
    "int": "i64",
    "float": "f32",
    "bool": "bool",
    "string": "string",
    "type": "dtype",
    "shape": "shape",
    "tensor": "elements",
    "func": "func",
    "list(int)": "i64_list",
    "list(float)": "f32_list",
    "list(bool)": "bool_list",
    "list(string)": "string_list",
    "list(type)": "dtype_list",
    "list(shape)": "shape_list",
    "list(func)": "func_list",
    "BoolAttr": "bool",
    "StringAttr": "string",
    "UnitAttr": "unit",
    "ArrayAttr": "list",
}

TRAITS = {
    "IsCommutative": "commutative",
    "IsIdempotent": "idempotent",
    "IsInvolution": "involution",
    "ConstantLike": "constant",
    "AttrSizedOperandSegments": "operand_segments",
    "AttrSizedResultSegments": "result_segments",
    "ResultsBroadcastableShape": "broadcastable",
    "SameOperandsAndResultTypeResolveRef": "same_type",
    "SameOperandsAndResultElementTypeResolveRef": "same_element_type",
    "SameOperandsAndResultShape": "same_shape",
    "LayoutAgnostic": "layout_agnostic",
    "CwiseUnary": "cwise_unary",
    "CwiseBinary": "cwise_binary",
    "NoConstantFold": "no_constant_fold",
    "CannotDuplicate": "cannot_duplicate",
    "UniqueResourceAllocation": "unique_resource",
}

# The registry calls these stateless, but they reach outside the process or touch hidden state.
NEVER_PURE = re.compile(
    r"MatchingFiles|ImmutableConst|Debug.*|.*PyFunc.*|GenerateVocabRemapping|TensorArray.*"
    r"|(Delete|Get)SessionTensor|Barrier.*|Unbatch.*|Batch|XlaLaunchV2"
)
# Their callee may have effects.
PURE_BY_CALLEE = {"BatchFunction"}
# Effects on the resources that an op takes or, for "allocate", gives. The first match counts.
HANDLE_EFFECTS = [
    (r"VarHandleOp", "allocate Variable"),
    (r"ReadVariableOp|ResourceGather(Nd)?|VarIsInitializedOp|VariableShape", "read Variable"),
    (r"AssignVariableOp", "write Variable"),
    (
        r"Assign(Add|Sub)VariableOp|Resource((Sparse)?Apply|Scatter|Strided).*",
        "read write Variable",
    ),
    (r"Stateful(StandardNormalV2|TruncatedNormal|Uniform.*)", "read write Variable"),
    (r"TPUReshardVariables", "read write Variable"),
    (r"StackV2", "allocate Stack"),
    (r"Stack(Pop|Push)V2", "read write Stack"),
    (r"StackCloseV2", "free Stack"),
    (r"TensorArrayV3", "allocate TensorArray"),
    (r"TensorArray(Concat|Gather|Read|Size)V3", "read TensorArray"),
    (r"TensorArrayGradV3", "read write allocate TensorArray"),
    (r"TensorArray(Scatter|Split|Write)V3", "read write TensorArray"),
    (r"TensorArrayCloseV3", "free TensorArray"),
    (r"SummaryWriter", "allocate Summary"),
    (r"(Create|Flush)Summary.*Writer|ImportEvent|Write.*Summary", "write Summary"),
    (r"CloseSummaryWriter", "free Summary"),
    (r"HashTable(V2)?|Mutable.*HashTable.*V2", "allocate LookupTable"),
    (r"LookupTable(ExportV2|Find(V2)?|Size(V2)?)", "read LookupTable"),
    (r"InitializeTable.*|LookupTable(Import|Insert|Remove)V2", "write LookupTable"),
    (r"(Anonymous|Dummy).*SeedGenerator", "allocate DatasetSeedGenerator"),
    (r"Shuffle(AndRepeat)?DatasetV[23]", "read write DatasetSeedGenerator"),
    (r"Delete.*SeedGenerator", "free DatasetSeedGenerator"),
    (r"(Anonymous|Dummy)MemoryCache", "allocate DatasetMemoryCache"),
    (r"CacheDatasetV2", "read write DatasetMemoryCache"),
    (r"DeleteMemoryCache", "free DatasetMemoryCache"),
    (r"Delete.*Iterator", "free DatasetIterator"),
    (r"(Deserialize|Make)Iterator|MultiDeviceIteratorInit", "write DatasetIterator"),
    (r"SerializeIterator|.*IteratorToStringHandle", "read DatasetIterator"),
    (r".*IteratorGetNext.*", "read write DatasetIterator"),
    (
        r"(Anonymous|OneShot)?(MultiDevice)?Iterator(FromStringHandle)?(V.)?",
        "allocate DatasetIterator",
    ),
]
# Effects on state that has no handle. Every match counts.
OP_EFFECTS = [
    (r"CheckNumerics|TPUCompil(ationResult|eSucceededAssert)", "write MustExecute"),
    (r"_TPUCompileMlir|_XlaCompileMlirPlaceholderProgramKey", "write MustExecute"),
    (r"(Load|Retrieve|(Xla)?Recv|(Xla)?Send)TPUEmbedding(?!Dedup).*", "write MustExecute"),
    (r"(Load|Retrieve|(Xla)?Recv|(Xla)?Send)TPUEmbedding(?!Dedup).*", "read TPUEmbedding"),
    (r"(Dynamic)?EnqueueTPUEmbedding.*", "write TPUEmbedding"),
    (r"Collective(AllToAll|Gather|Reduce|ReduceScatter)V2", "write CollectiveReduceOrdering"),
    (r"NcclAllReduce", "write NcclAllReduceOrdering"),
    (r"GeneratorDataset", "write GeneratorOp"),
    (r"GlobalIterId", "write GlobalIterId"),
    (r"Random(Gamma|Poisson(V2)?|Shuffle|StandardNormal|Uniform(Int)?)", "write RandomGenerator"),
    (r"(_|_Host|Xla)?Recv|XlaRecvFromHost|_XlaRecvAtHost(V2)?|_?XlaHostCompute.*", "write Recv"),
    (r"(_|_Host|Xla)?Send|XlaSendToHost|_XlaSendFromHost(V2)?|_?XlaHostCompute.*", "write Send"),
    (r"_?XlaHostCompute.*", "write XlaHostCompute"),
]
# The registry's name is a keyword of C++, so the dialect has another.
RENAMED_ATTRS = {("StringFormat", "template"): "strtemplate"}


@dataclass
class OpClass:
    """What the dialect's headers say of one op."""

    attrs: dict[str, str]  # The class of each declared attribute.
    required: set[str]
    traits: set[str]


def read_op_classes() -> dict[str, OpClass]:
    folder = Path(tf.sysconfig.get_include()) / "tensorflow/compiler/mlir/tensorflow/ir"
    pattern = r"^class (\w+)GenericAdaptorBase \{(.*?)^class \1 : public (.*?) \{$(.*?)^\};"
    classes = {}
    text = (folder / "tf_all_ops.h.inc").read_text()
    for _, adaptor, bases, body in re.findall(pattern, text, re.DOTALL | re.MULTILINE):
        (name,) = re.findall(r'StringLiteral\("tf\.(\w+)"\)', body)
        classes[name] = OpClass(
            attrs=dict(re.findall(r"using (\w+)Ty = ::mlir::(?:\w+::)*(\w+);", adaptor)),
            required=set(re.findall(r"::cast<[\w:]+>\(getProperties\(\)\.(\w+)\)", body)),
            traits=set(re.findall(r"\w+", bases)),
        )
    return classes


def read_registry() -> list[Any]:
    ops = op_def_pb2.OpList()
    ops.ParseFromString(pywrap_tf_session.TF_GetBuffer(pywrap_tf_session.TF_GetAllOpList()))
    # TensorFlow's own test ops have names such as "A", which users take for undeclared ones.
    for_tests = set(re.findall(r'_apply_op_helper\(\s*"([^"]+)"', inspect.getsource(test_ops)))
    return sorted((op for op in ops.op if op.name not in for_tests), key=lambda op: op.name)


def dtype_names(dtype: int) -> tuple[str, str]:
    return DTYPES[types_pb2.DataType.Name(dtype).removeprefix("DT_")]


def element_constraint(attr: Any) -> str:
    known = (t for t in attr.allowed_values.list.type if types_pb2.DataType.Name(t)[3:] in DTYPES)
    allowed = {dtype_names(dtype)[0] for dtype in known}
    parts = [name for name, members in EXACT_FAMILIES.items() if members == allowed]
    if parts or not allowed:
        return parts[0] if parts else "dtype"
    for name, members in FAMILIES.items():
        if members <= allowed:
            parts.append(name)
            allowed -= members
    return " | ".join(parts + sorted(allowed))


def float_text(value: float) -> str:
    number = np.float32(value)
    if not np.isfinite(number):
        return f"0x{int(number.view(np.uint32)):08X} : f32"
    return f"{np.format_float_positional(number, trim='0')} : f32"


def string_text(value: bytes) -> str:
    plain = set(range(32, 127)) - set(b'"\\')
    return '"' + "".join(chr(byte) if byte in plain else f"\\{byte:02X}" for byte in value) + '"'


def shape_text(shape: Any) -> str:
    dims = "x".join("?" if dim.size < 0 else str(dim.size) for dim in shape.dim)
    return f"#tf_type.shape<{'*' if shape.unknown_rank else dims}>"


def tensor_text(tensor: Any) -> str:
    array = tensor_util.MakeNdarray(tensor)
    dims = "".join(f"{dim}x" for dim in array.shape)
    return f"dense<{array.tolist()}> : tensor<{dims}{dtype_names(tensor.dtype)[1]}>"


def default_text(attr: Any) -> str:
    kinds: dict[str, tuple[str, Any]] = {
        "int": ("i", str),
        "float": ("f", float_text),
        "bool": ("b", lambda value: str(value).lower()),
        "string": ("s", string_text),
        "type": ("type", lambda value: dtype_names(value)[1]),
        "shape": ("shape", shape_text),
        "tensor": ("tensor", tensor_text),
        "func": ("func", lambda value: f"@{value.name}"),
    }
    if not attr.HasField("default_value"):
        return ""
    field, text = kinds[attr.type.removeprefix("list(").removesuffix(")")]
    if attr.type.startswith("list"):
        return f" = [{', '.join(map(text, getattr(attr.default_value.list, field)))}]"
    return f" = {text(getattr(attr.default_value, field))}"


def attr_constraint(attr: Any, minimums: set[tuple[str, int]]) -> str:
    choices = [choice.decode() for choice in attr.allowed_values.list.s]
    if attr.type == "string" and choices == ["NHWC", "NCHW"]:
        return "convnet_format"
    if attr.type == "string" and choices:
        return f"enum({', '.join(c if c.isidentifier() else f'{c!r}' for c in choices)})".replace(
            "'", '"'
        )
    constraint = ATTR_CONSTRAINTS[attr.type]
    if not attr.has_minimum or (attr.type != "int" and attr.minimum == 0):
        return constraint
    minimums.add((constraint, attr.minimum))
    return minimum_name(constraint, attr.minimum)


def minimum_name(constraint: str, minimum: int) -> str:
    return f"{constraint}_min{minimum}".replace("-", "_minus")


def minimum_declaration(constraint: str, minimum: int) -> str:
    name = minimum_name(constraint, minimum)
    if constraint == "i64":
        description = f"64-bit signless integer attribute whose minimum value is {minimum}"
        test = f"attr_is_number(attr, DT_I64) && attr->integer >= {minimum}"
    else:
        item = constraint.removesuffix("_list")
        noun = {"i64": "64-bit integer", "f32": "32-bit float", "dtype": "type"}.get(item, item)
        description = f"{noun} array attribute with at least {minimum} elements"
        test = f"tf_is_{constraint}(attr) && attr->items.count >= {minimum}"
    return f'attribute {name} "{description}"\n  = `{test}`'


def group_text(arg: Any) -> str:
    element = arg.type_attr or arg.type_list_attr or f"tensor<{dtype_names(arg.type)[0]}>"
    count = f"{arg.number_attr} * " if arg.number_attr else ""
    return f"{arg.name}: {'ref ' * arg.is_ref}{count}{element}{'...' * bool(arg.type_list_attr)}"


def attr_clauses(
    op: Any, op_class: OpClass | None, minimums: set[tuple[str, int]]
) -> Iterator[str]:
    args = [*op.input_arg, *op.output_arg]
    counts = {arg.number_attr for arg in args}
    types = {name for arg in args for name in (arg.type_attr, arg.type_list_attr)}
    declared = dict(op_class.attrs) if op_class else {}
    for attr in op.attr:
        name = RENAMED_ATTRS.get((op.name, attr.name), attr.name)
        is_declared = declared.pop(name, None) is not None
        default = default_text(attr)
        if name in types:
            yield f"derived {name}: {element_constraint(attr)}{default}"
        elif name in counts and not is_declared:
            continue
        elif op_class and not is_declared:
            yield f"derived {name}"
        else:
            optional = op_class and not default and name not in op_class.required
            yield f"attr {name}: {attr_constraint(attr, minimums)}{'?' * bool(optional)}{default}"
    for name, kind in declared.items():
        if op_class:
            yield f"attr {name}: {ATTR_CONSTRAINTS[kind]}{'?' * (name not in op_class.required)}"


def is_pure(op: Any, op_class: OpClass | None) -> bool:
    if op_class:
        return "AlwaysSpeculatableImplTrait" in op_class.traits and op.name not in PURE_BY_CALLEE
    has_refs = any(arg.is_ref for arg in [*op.input_arg, *op.output_arg])
    return bool(op.output_arg) and not (op.is_stateful or has_refs or NEVER_PURE.fullmatch(op.name))


def has_unequal_groups(args: Any) -> bool:
    return len({arg.number_attr or arg.type_list_attr for arg in args} - {""}) > 1


def op_traits(op: Any, op_class: OpClass | None) -> list[str]:
    traits = ["pure"] * is_pure(op, op_class) + ["stateful"] * op.is_stateful
    if op_class:
        return traits + [ours for theirs, ours in TRAITS.items() if theirs in op_class.traits]
    traits += ["no_properties"]
    traits += ["operand_segments"] * has_unequal_groups(op.input_arg)
    return traits + ["result_segments"] * has_unequal_groups(op.output_arg)


def effect_clauses(op: Any) -> Iterator[str]:
    handles = next((text for ops, text in HANDLE_EFFECTS if re.fullmatch(ops, op.name)), None)
    if handles:
        *kinds, resource = handles.split()
        for kind in kinds:
            for arg in op.output_arg if kind == "allocate" else op.input_arg:
                if arg.type == types_pb2.DT_RESOURCE or arg.is_ref:
                    yield f"effect {kind} {resource}({arg.name})"
    yield from (f"effect {text}" for ops, text in OP_EFFECTS if re.fullmatch(ops, op.name))


def op_declaration(op: Any, op_class: OpClass | None, minimums: set[tuple[str, int]]) -> str:
    operands = ", ".join(map(group_text, op.input_arg))
    results = ", ".join(map(group_text, op.output_arg))
    lines = [f"op tf.{op.name}({operands}) -> ({results})", *attr_clauses(op, op_class, minimums)]
    if traits := op_traits(op, op_class):
        lines.append(f"traits {', '.join(traits)}")
    if op_class or op.name.startswith("Resource"):
        lines.extend(effect_clauses(op))
    return "\n  ".join(lines)


def main() -> None:
    classes = read_op_classes()
    minimums: set[tuple[str, int]] = set()
    ops = [op_declaration(op, classes.get(op.name), minimums) for op in read_registry()]
    heading = f"# Written by gen/tf_registry.py from TensorFlow {tf.__version__}. Do not edit.\n"
    constraints = [minimum_declaration(*minimum) for minimum in sorted(minimums)]
    OUTPUT.write_text("\n".join([heading, *constraints, "", *ops, ""]))


if __name__ == "__main__":
    main()
