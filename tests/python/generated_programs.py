"""Random programs with variables, calls, branches, loops and replicated clusters, as MLIR text.

Each statement is also a Python function that computes its results. All numbers are small whole
floats, so no order of additions changes them. A value has a row for each replica.
"""

import random
from dataclasses import dataclass, field, replace

import numpy as np

T, INT, BOOL = "tensor<4xf32>", "tensor<i32>", "tensor<i1>"
HANDLE = f"tensor<!tf_type.resource<{T}>>"
VARIABLES = 4
BINARY = {"AddV2": np.add, "Sub": np.subtract, "Maximum": np.maximum, "Minimum": np.minimum}
UNARY = {"Neg": np.negative, "Abs": np.abs, "Identity": np.positive, "Sign": np.sign}


@dataclass
class Block:
    """`steps` work on two dictionaries, of values and of variables, by their names in the text."""

    values: list
    handles: list
    depth: int = 0
    marks: str = ""  # The attributes of its ops.
    replicas: int = 0  # 0 on the host.
    is_compiled: bool = False
    may_diverge: bool = False
    lines: list = field(default_factory=list)
    steps: list = field(default_factory=list)

    def run(self, values, variables):
        for step in self.steps:
            step(values, variables)


class Program:
    def __init__(self, seed, devices):
        """`devices` is "", "tpu" or "xla"."""
        self.random, self.devices = random.Random(seed), devices
        self.count, self.functions, self.replicas = 0, [], self.random.randint(2, 3)
        handles = [f"%v{i}" for i in range(VARIABLES)]
        self.initial = {handle: self.numbers() for handle in handles}
        self.main = Block(["%x"], handles)
        self.fill(self.main, 10)
        self.outputs = self.main.values[-2:] + [self.read(self.main, handle) for handle in handles]

    def calls(self, inputs):
        variables = {handle: value[None] for handle, value in self.initial.items()}
        for x in inputs:
            values = {"%x": x[None]}
            self.main.run(values, variables)
            yield [values[name][0] for name in self.outputs]

    def text(self):
        tensors = "".join(
            f'"tf_saved_model.global_tensor"() {{is_mutable, sym_name = "{handle[1:]}", '
            f"type = {T}, value = dense<{value.tolist()}> : {T}}} : () -> ()\n"
            for handle, value in self.initial.items()
        )
        path = '{{tf_saved_model.index_path = ["{}"]}}'.format
        inputs = [f"%x: {T} {path('x')}"]
        inputs += [f"{h}: {HANDLE} {{tf_saved_model.bound_input = @{h[1:]}}}" for h in self.initial]
        results = [f"{T} {path(f'y{i}')}" for i in range(len(self.outputs))]
        main = f"func.func @main({', '.join(inputs)}) -> ({', '.join(results)}) attributes "
        main += '{tf_saved_model.exported_names = ["serving_default"]} '
        main += body_text(self.main, self.outputs, [T] * len(self.outputs))
        versions = "bad_consumers = [], min_consumer = 0 : i32, producer = 1286 : i32"
        attributes = f"tf.versions = {{{versions}}}, tf_saved_model.semantics"
        return (
            f"module attributes {{{attributes}}} {{\n{tensors}{main}{''.join(self.functions)}}}\n"
        )

    # Building.

    def name(self, prefix="%"):
        self.count += 1
        return f"{prefix}n{self.count}"

    def numbers(self):
        return np.float32([self.random.randint(-5, 5) for _ in range(4)])

    def op(self, block, kind, operands, types, results=(T,), attrs="", compute=None):
        """Returns the results' names. `compute` gives the first result from the operands."""
        names = [self.name() for _ in results]
        attributes = ", ".join(filter(None, [attrs, block.marks]))
        line = f'"tf.{kind}"({", ".join(operands)}) {{{attributes}}} : ({", ".join(types)})'
        block.lines.append(
            f"{', '.join(names)}{' = ' * bool(names)}{line} -> ({', '.join(results)})"
        )
        if compute:
            block.steps.append(lambda v, _: v.update({names[0]: compute(*map(v.get, operands))}))
        return names

    def constant(self, block, value, kind=T):
        attrs = f"value = dense<{np.asarray(value).tolist()}> : {kind}"
        return self.op(block, "Const", [], [], [kind], attrs, lambda: np.asarray(value)[None])[0]

    def pick(self, block):
        return self.random.choice(block.values[-4:] if self.random.random() < 0.7 else block.values)

    def fill(self, block, most):
        kinds = [self.arithmetic] * 4 + [self.access] * 4
        if block.depth < 3:
            kinds += [self.call, self.branch, self.loop]
        if self.devices and not block.is_compiled and block.depth < 2:
            kinds += [self.cluster if self.devices == "tpu" else self.compiled_call] * 3
        if block.replicas > 1 and not block.may_diverge:
            kinds += [self.collective]
        for _ in range(self.random.randint(2, most)):
            self.random.choice(kinds)(block)

    def arithmetic(self, block):
        x, y = self.pick(block), self.pick(block)
        if self.random.random() < 0.3:
            y = self.constant(block, self.numbers())
        on_host = block.replicas and self.random.random() < 0.2
        attrs = f'_xla_outside_compilation = "{self.name("")}"' if on_host else ""
        kind = self.random.choice([*BINARY, *UNARY, "Mul"])
        operands, compute = [x] if kind in UNARY else [x, y], {**BINARY, **UNARY}.get(kind)
        types = [T] * len(operands)
        (z,) = self.op(block, kind, operands, types, [T], attrs, compute or np.multiply)
        block.values.append(self.bounded(block, z) if kind in ("Mul", "AddV2", "Sub") else z)

    def bounded(self, block, x):
        modulus = self.constant(block, np.float32([7, 11, 13, 17]))
        return self.op(block, "FloorMod", [x, modulus], [T, T], compute=np.mod)[0]

    def read(self, block, handle):
        (x,) = self.op(block, "ReadVariableOp", [handle], [HANDLE])
        block.steps.append(lambda values, variables: values.update({x: variables[handle]}))
        return x

    def access(self, block):
        handle, x = self.random.choice(block.handles), self.pick(block)
        kind = self.random.choice(["Read", "Read", "Assign", "AssignAdd", "AssignSub"])
        if kind == "Read":
            block.values.append(self.bounded(block, self.read(block, handle)))
            return
        self.op(block, f"{kind}VariableOp", [handle, x], [HANDLE, T], [])
        old, new = {"Assign": (0, 1), "AssignAdd": (1, 1), "AssignSub": (1, -1)}[kind]
        block.steps.append(
            lambda v, state: state.update({handle: old * state[handle] + new * v[x]})
        )

    def collective(self, block):
        count = block.replicas
        groups = self.constant(block, [[*range(count)]], f"tensor<1x{count}xi32>")
        (total,) = self.op(
            block,
            "CrossReplicaSum",
            [self.pick(block), groups],
            [T, f"tensor<1x{count}xi32>"],
            compute=lambda x, _: np.broadcast_to(x, (count, 4)).sum(0, keepdims=True),
        )
        block.values.append(self.bounded(block, total))

    # Functions take two values and some of the caller's handles, and give two values.

    def inner(self, block, handles, **changes):
        names = [f"%h{i}" for i in range(len(handles))]
        fresh = {"lines": [], "steps": [], "marks": "", "depth": block.depth + 1}
        inner = replace(block, values=["%a", "%b"], handles=names, **fresh, **changes)
        self.fill(inner, 5)
        results = [self.pick(inner), self.pick(inner)]

        def apply(arguments, variables):
            values = dict(zip(["%a", "%b"], arguments, strict=True))
            own = {name: variables[handle] for name, handle in zip(names, handles, strict=True)}
            inner.run(values, own)
            written = {handle: own[name] for name, handle in zip(names, handles, strict=True)}
            return [values[name] for name in results], written

        return inner, results, apply

    def define(self, block, results, types, counter=""):
        name = self.name("@")
        inputs = [f"%a: {T}", f"%b: {T}", *(f"{handle}: {HANDLE}" for handle in block.handles)]
        head = f"func.func private {name}({counter}{', '.join(inputs)}) -> ({', '.join(types)}) "
        self.functions.append(head + body_text(block, results, types))
        return name

    def arguments(self, block):
        handles = self.random.sample(block.handles, self.random.randint(1, len(block.handles)))
        return [self.pick(block), self.pick(block)], handles, [T, T] + [HANDLE] * len(handles)

    def call(self, block, attrs="", **changes):
        operands, handles, types = self.arguments(block)
        inner, results, apply = self.inner(block, handles, **changes)
        attrs += f'f = {self.define(inner, results, [T, T])}, config = "", config_proto = ""'
        attrs += ', executor_type = ""'
        names = self.op(block, "StatefulPartitionedCall", operands + handles, types, [T, T], attrs)

        def step(values, variables):
            outputs, written = apply([values[name] for name in operands], variables)
            values.update(zip(names, outputs, strict=True))
            variables.update(written)

        block.steps.append(step)
        block.values += names

    def compiled_call(self, block):
        self.call(block, '_XlaMustCompile = true, device = "/device:CPU:0", ', is_compiled=True)

    def branch(self, block):
        operands, handles, types = self.arguments(block)
        count, zero = self.random.choice([2, 2, 3]), self.constant(block, 0, INT)
        sums = [self.pick(block), zero], [T, INT], ["tensor<f32>"], "", lambda x, _: x.sum(1)
        (total,) = self.op(block, "Sum", *sums)
        (total,) = self.op(block, "Cast", [total], ["tensor<f32>"], [INT], compute=np.int32)
        modulus = self.constant(block, count, INT)
        (index,) = self.op(block, "FloorMod", [total, modulus], [INT] * 2, [INT], compute=np.mod)
        branches = [self.inner(block, handles, may_diverge=True) for _ in range(count)]
        callees = [self.define(inner, results, [T, T]) for inner, results, _ in branches]
        if count == 2:
            kind, (choice,) = "If", self.op(block, "Equal", [index, zero], [INT] * 2, [BOOL])
            attrs, types = "then_branch = {}, else_branch = {}".format(*callees), [BOOL, *types]
        else:
            kind, choice = "Case", index
            attrs, types = f"branches = [{', '.join(callees)}]", [INT, *types]
        attrs += ", is_stateless = false"
        names = self.op(block, kind, [choice, *operands, *handles], types, [T, T], attrs)

        def step(values, variables):
            outcomes = [apply(map(values.get, operands), variables) for *_, apply in branches]
            chosen = values[index][:, None]
            for i, name in enumerate(names):
                values[name] = np.choose(chosen, [outputs[i] for outputs, _ in outcomes])
            for handle in handles:
                variables[handle] = np.choose(chosen, [written[handle] for _, written in outcomes])

        block.steps.append(step)
        block.values += names

    def loop(self, block):
        operands, handles, types = self.arguments(block)
        trips, types, counter = self.random.randint(0, 3), [INT, *types], f"%i: {INT}, "
        body, results, apply = self.inner(block, handles)
        test = Block([], body.handles)
        (following,) = self.op(body, "Sub", ["%i", self.constant(body, 1, INT)], [INT] * 2, [INT])
        goes_on = self.op(test, "Greater", ["%i", self.constant(test, 0, INT)], [INT] * 2, [BOOL])
        attrs = f"body = {self.define(body, [following, *results, *body.handles], types, counter)}"
        attrs += f", cond = {self.define(test, goes_on, [BOOL], counter)}, is_stateless = false"
        first = self.constant(block, trips, INT)
        names = self.op(block, "While", [first, *operands, *handles], types, types, attrs)[1:3]

        def step(values, variables):
            state = [values[name] for name in operands]
            for _ in range(trips):
                state, written = apply(state, variables)
                variables.update(written)
            values.update(zip(names, state, strict=True))

        block.steps.append(step)
        block.values += names

    def cluster(self, host):
        """The replicas may each have a variable of their own, and they share the others."""
        count, name = self.random.choice([1, self.replicas, self.replicas]), self.name("")
        marks = f'_tpu_replicate = "{name}"'
        device = Block([], [], host.depth + 1, marks, count, True, lines=host.lines)
        metadata = 'device_assignment = [], topology = "", num_cores_per_replica = 1, '
        metadata += 'step_marker_location = "", use_spmd_for_xla_partitioning = false, '
        metadata += "allow_soft_placement = false, host_compute_core = [], padding_map = [], "
        self.op(device, "TPUReplicateMetadata", [], [], [], f"{metadata}num_replicas = {count}")
        inputs = {}
        for _ in range(2):
            operands = [self.pick(host) for _ in range(count)]
            inputs[self.op(host, "TPUReplicatedInput", operands, [T] * count)[0]] = operands
        shared, own, handle = [*host.handles], [], None
        if len(shared) >= count and self.random.random() < 0.5:
            own = [shared.pop(self.random.randrange(len(shared))) for _ in range(count)]
            (handle,) = self.op(host, "TPUReplicatedInput", own, [HANDLE] * count, [HANDLE])
        device.values, device.handles = [self.pick(host), *inputs], shared + [handle] * bool(own)
        self.fill(device, 7)
        (result,) = self.op(device, "Identity", [self.pick(device)], [T], compute=np.positive)
        names = self.op(host, "TPUReplicatedOutput", [result], [T], [T] * count)

        def step(values, variables):
            for name, operands in inputs.items():
                values[name] = np.concatenate([values[operand] for operand in operands])
            state = {name: variables[name] for name in shared}
            state |= {handle: np.concatenate([variables[name] for name in own])} if own else {}
            device.run(values, state)
            variables.update({name: state[name][:1] for name in shared})
            for targets, places, rows in (
                (own, variables, state.get(handle)),
                (names, values, values[result]),
            ):
                for replica, target in enumerate(targets):
                    places[target] = np.broadcast_to(rows, (count, 4))[replica : replica + 1]

        host.steps.append(step)
        host.values += [self.op(host, "Identity", [y], [T], compute=np.positive)[0] for y in names]


def body_text(block, results, types):
    lines = [*block.lines, f"return {', '.join(results)} : {', '.join(types)}"]
    return "{\n" + "".join(f"  {line}\n" for line in lines) + "}\n"
