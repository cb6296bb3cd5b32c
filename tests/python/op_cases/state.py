"""Control flow, lists, variables and tables, each within one call."""

import time

import tensorflow as tf
from differential import WIDE_FLOATS

from .table import case

raw = tf.raw_ops


def after(op, read):
    with tf.control_dependencies(tf.nest.flatten(op)):
        return read()


def variable(d, name, low=-3):
    handle = raw.VarHandleOp(dtype=tf.float32, shape=[4, 3], shared_name=name)
    start = raw.AssignVariableOp(resource=handle, value=d.x([4, 3], low=low))
    return after(start, lambda: tf.identity(handle))


def value_after(op, handle):
    return after(op, lambda: raw.ReadVariableOp(resource=handle, dtype=tf.float32))


@case("AssignVariableOp AssignAddVariableOp AssignSubVariableOp")
def assign(op, d):
    handle = variable(d, "v")
    old, operand = value_after([], handle), d.x([4, 3])
    return old, value_after(after(old, lambda: op(handle, operand)), handle)


@case("ReadVariableOp VarIsInitializedOp VariableShape ResourceGather ResourceGatherNd")
def read(op, d):
    return op(variable(d, "v"), indices=d.indices([2, 1], 4), dtype=tf.float32)


@case(
    " ".join(f"ResourceScatter{kind}" for kind in "Update Add Sub Mul Div Min Max".split())
    + "".join(f" ResourceScatterNd{kind}" for kind in "Update Add Sub Min Max".split())
)
def scatter(op, d):
    handle, is_nd = variable(d, "v"), "Nd" in op.name
    updates = d.x([5, 3] if is_nd else d.pick([], [5, 3]), low=1)
    return value_after(op(handle, d.indices([5, 1] if is_nd else [5], 4), updates), handle)


@case("ResourceStridedSliceAssign")
def assign_slice(op, d):
    handle = variable(d, "v")
    return value_after(op(handle, [3], [0], [-2], d.x([2, 3])), handle)


@case("VarHandleOp DisableCopyOnRead Const", draws=1)
def read_in_place(_, d):
    handle = variable(d, "v")
    return value_after(raw.DisableCopyOnRead(resource=handle), handle) + d.values([3], tf.float32)


@case("ResourceCountUpTo", draws=1)
def count_up(op, d):
    handle = raw.VarHandleOp(dtype=tf.int32, shape=[], shared_name="count")
    start = raw.AssignVariableOp(resource=handle, value=d.x([], tf.int32))
    old = after(start, lambda: op(handle, limit=9, T=tf.int32))
    return old, after(old, lambda: raw.ReadVariableOp(resource=handle, dtype=tf.int32))


@case("MutexV2 MutexLock ConsumeMutexLock", draws=1)
def critical_section(_, d):
    handle, x = variable(d, "v"), d.x([4, 3])
    section = tf.CriticalSection()
    return section.execute(
        lambda: value_after(raw.AssignAddVariableOp(resource=handle, value=x), handle)
    )


@case("MapDefun")
def map_rows(op, d):
    body = tf.function(lambda row, c: (row * c, tf.size(row)), autograph=False)
    body = body.get_concrete_function(tf.TensorSpec(None), tf.TensorSpec(None))
    body.add_to_graph()
    return op([d.x([d.int(1, 3), 2])], [d.x([])], [tf.float32, tf.int32], [[2], []], body)


@case("FakeParam", draws=1)
def fake_parameter(op, d):
    return tf.shape(op(tf.float32, d.dims()))


@case("DeviceIndex")
def device_index(op, d):
    return op(d.pick(["GPU", "CPU"], ["CPU"], ["GPU", "TPU"]))


@case("Timestamp", draws=1)
def timestamp(op, _):
    return tf.abs(op() - time.time()) < 600


@case("If StatelessIf Case StatelessCase PartitionedCall StatefulPartitionedCall")
def branch(op, d):
    x = d.x([3])
    bodies = [tf.sin, lambda x: tf.concat([x, x], 0), lambda x: x]
    branches = [tf.function(f, autograph=False).get_concrete_function(x) for f in bodies]
    for function in branches:
        function.add_to_graph()
    attrs = {"Tout": [tf.float32], "branches": branches, "f": branches[0]}
    if "Call" in op.name:
        return op([x], **attrs)
    return op(
        d.x([], tf.int32, -1, 3), [x], then_branch=branches[0], else_branch=branches[1], **attrs
    )


@case("While StatelessWhile")
def loop(op, d):
    def step(count, grown, a, b):
        return count - 1, tf.concat([grown, a], 0), b, a + b

    specs = [tf.TensorSpec(None, dtype) for dtype in (tf.int32, *[tf.float32] * 3)]
    condition, body = (
        tf.function(f, autograph=False).get_concrete_function(*specs)
        for f in (lambda count, *_: count > 0, step)
    )
    condition.add_to_graph()
    body.add_to_graph()
    state = [d.x([], tf.int32, 0, 20), d.x([0]), d.x([2]), d.x([2])]
    return op(state, condition, body, output_shapes=[None] * 4)


@case("Assert Print PrintV2 NoOp")
def no_effect(op, d):
    x = d.x([2], low=1)
    return after(op(input="", condition=x[0] > 0, data=[x]), lambda: x + 1)


@case(
    "EmptyTensorList "
    + " ".join(
        f"TensorList{kind}"
        for kind in "Reserve FromTensor Scatter ScatterV2 ScatterIntoExistingList Split Length "
        "ElementShape Resize GetItem SetItem PushBack PopBack Stack Gather Concat ConcatV2".split()
    )
)
def lists(op, d):
    dtype = d.pick(*WIDE_FLOATS, tf.int32, tf.string)
    common = {"element_shape": [2, 3], "element_dtype": dtype}
    full = raw.TensorListFromTensor(tensor=d.x([3, 2, 3], dtype), element_shape=[2, 3])
    # The first version of Concat refuses an element that was never set.
    source = raw.TensorListResize(input_handle=full, size=3 + (op.name != "TensorListConcat"))
    shapes = {"TensorListPushBack": [2, 3], "TensorListSplit": [4, 3]}
    results = op(
        **common,
        input_handle=source,
        tensor=d.x(shapes.get(op.name, [2, 2, 3]), dtype),
        item=d.x([2, 3], dtype),
        index=d.indices([], 4, tf.int32),
        indices=d.option([3, 1]),
        lengths=d.option([2, 2], tf.int64),
        leading_dims=d.option([], tf.int64),
        size=d.option(d.int(0, 6)),
        num_elements=4,
        max_num_elements=-1,
        shape_type=tf.int32,
    )
    return [
        raw.TensorListStack(input_handle=x, **common) if x.dtype == tf.variant else x
        for x in [source, *tf.nest.flatten(results)]
    ]


@case(
    "TensorArrayV3 "
    + " ".join(
        f"TensorArray{kind}V3"
        for kind in "Size Read Write Gather Scatter Concat Split Close".split()
    )
)
def arrays(op, d):
    handle, flow = raw.TensorArrayV3(
        size=2, dtype=tf.float32, dynamic_size=True, clear_after_read=False
    )
    if op.name == "TensorArraySplitV3":
        flow = op(handle, d.x([5, 3]), d.option([1, 4], tf.int64), flow)
    else:
        flow = raw.TensorArrayScatterV3(
            handle=handle, indices=[1, 0], value=d.x([2, 1, 3]), flow_in=flow
        )
        flow = raw.TensorArrayWriteV3(handle=handle, index=2, value=d.x([1, 3]), flow_in=flow)
    source = {"handle": handle, "flow_in": flow, "dtype": tf.float32}
    results = [
        *raw.TensorArrayConcatV3(**source),
        raw.TensorArrayReadV3(**source, index=d.indices([], 2, tf.int32)),
        raw.TensorArrayGatherV3(**source, indices=[1, 1]),
        raw.TensorArraySizeV3(handle=handle, flow_in=flow),
    ]
    closed = after(results, lambda: raw.TensorArrayCloseV3(handle=handle))
    return after(closed, lambda: tf.identity_n(results))


@case("StackV2 StackPushV2 StackPopV2 StackCloseV2")
def stack(_, d):
    handle = raw.StackV2(max_size=-1, elem_type=tf.float32)
    results = [raw.StackPushV2(handle=handle, elem=d.x([2]))]
    results.append(after(results, lambda: raw.StackPushV2(handle=handle, elem=d.x([3]))))
    for _ in range(2):
        results.append(after(results, lambda: raw.StackPopV2(handle=handle, elem_type=tf.float32)))
    closed = after(results, lambda: raw.StackCloseV2(handle=handle))
    return after(closed, lambda: tf.identity_n(results))


@case(
    "HashTableV2 InitializeTableV2 MutableHashTableV2 MutableHashTableOfTensorsV2 "
    + " ".join(f"LookupTable{kind}V2" for kind in "Find Insert Import Remove Size Export".split())
)
def tables(op, d):
    key, value = d.pick((tf.string, tf.int64), (tf.int64, tf.string), (tf.int64, tf.float32))
    row = [2] if "Tensors" in op.name else []
    create = op if "Hash" in op.name else None
    attrs = {"key_dtype": key, "value_dtype": value, "shared_name": "table"}
    is_fixed = op.name in ("HashTableV2", "InitializeTableV2")
    default = raw.HashTableV2 if is_fixed else raw.MutableHashTableV2
    table = create(**attrs, value_shape=row) if create else default(**attrs)
    keys = d.given(["a", "", "12-7"] if key == tf.string else [2, -1, 0], key)
    fill = raw.InitializeTableV2 if is_fixed else raw.LookupTableImportV2
    last = fill(table_handle=table, keys=keys, values=d.x([3, *row], value))
    if op.name in ("LookupTableInsertV2", "LookupTableRemoveV2"):
        last = after(last, lambda: op(table, d.x([4], key), values=d.x([4], value)))
    with tf.control_dependencies([last]):
        listed, values = raw.LookupTableExportV2(table_handle=table, Tkeys=key, Tvalues=value)
        fallback = d.x(row, value)
        found, own = (
            raw.LookupTableFindV2(table_handle=table, keys=wanted, default_value=fallback)
            for wanted in (d.x([3, 4], key), listed)
        )
        return found, tf.equal(own, values), raw.LookupTableSizeV2(table_handle=table)


@case("RngReadAndSkip")
def skip_random_numbers(op, d):
    handle = raw.VarHandleOp(dtype=tf.int64, shape=[3], shared_name="state")
    start = raw.AssignVariableOp(resource=handle, value=d.edgy([3], tf.int64))
    delta = d.x([], tf.uint64, 0, 1000)
    old = after(start, lambda: op(handle, 1, delta))
    return old, after(old, lambda: raw.ReadVariableOp(resource=handle, dtype=tf.int64))
