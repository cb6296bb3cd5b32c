"""Optimizers, and the updates of TensorFlow 1's reference variables."""

import tensorflow as tf

from .state import after, value_after, variable
from .table import case

raw = tf.raw_ops

SLOTS = "var accum accum_update m v vhat ms mg mom linear".split()
SLOTS += ["gradient_accumulator", "gradient_squared_accumulator"]
BOTH = "Adadelta Adagrad AdagradDA AdagradV2 CenteredRMSProp Ftrl FtrlV2 Momentum RMSProp".split()
BOTH += ["ProximalAdagrad", "ProximalGradientDescent"]
ONLY_DENSE = "AdaMax Adam AddSign GradientDescent PowerSign".split()
NAMES = [f"Apply{kind}" for kind in BOTH + ONLY_DENSE] + [f"SparseApply{kind}" for kind in BOTH]


def reference(d, name, low=-3):
    empty = raw.VariableV2(shape=[4, 3], dtype=tf.float32, shared_name=name)
    return raw.Assign(ref=empty, value=d.x([4, 3], low=low))


@case(" ".join(NAMES), draws=1)
@case(" ".join(f"Resource{name}" for name in NAMES if "Sparse" in name), draws=2)
@case(" ".join(f"Resource{name}" for name in NAMES if "Sparse" not in name))
@case("ResourceApplyKerasMomentum ResourceApplyAdamWithAmsgrad ResourceSparseApplyKerasMomentum")
def optimise(op, d):
    is_resource = "Resource" in op.name
    lows = {"ms": 2.5, "mg": -1}
    create = variable if is_resource else reference
    slots = {
        name: create(d, name, low=lows.get(name, 0.1)) for name in SLOTS if name in op.parameters
    }
    options = {name: d.x([], low=0.1, high=0.9) for name in op.parameters if name not in slots}
    options |= {"grad": d.x([4, 3]), "delta": d.x([4, 3]), "lr_power": -0.5, "name": None}
    options |= {"use_locking": False, "global_step": d.x([], tf.int64, 1)}
    options |= {
        name: d.flag() for name in ("use_nesterov", "multiply_linear_by_lr", "update_slots")
    }
    distinct = tf.unique(tf.ensure_shape(d.given(d.rng.permutation(4)), [None]))[0]
    options["indices"] = d.pick(distinct, d.indices([4], 3))
    step = op(**slots, **options)
    if is_resource:
        return [value_after(step, handle) for handle in slots.values()]
    return after(step, lambda: [slot * 1 for slot in slots.values()])


@case(" ".join(f"Scatter{kind}" for kind in "Update Add Sub Mul Div Min Max".split()), draws=1)
@case(" ".join(f"ScatterNd{kind}" for kind in "Update Add Sub Min Max".split()), draws=1)
def scatter(op, d):
    return (
        op(reference(d, "v"), d.indices([5, 1] if "Nd" in op.name else [5], 4), d.x([5, 3], low=1))
        * 1
    )


@case("Assign AssignAdd AssignSub", draws=1)
def assign(op, d):
    return op(reference(d, "v"), d.x([4, 3])) * 1


@case("StridedSliceAssign", draws=1)
def assign_slice(op, d):
    return op(reference(d, "v"), [3], [0], [-2], d.x([2, 3])) * 1


@case("Variable VariableV2", draws=1)
def count_up(op, d):
    count = raw.Assign(ref=op([], tf.int32), value=d.x([], tf.int32))
    old = raw.CountUpTo(ref=count, limit=9)
    return old, after(old, lambda: (count * 1, raw.IsVariableInitialized(ref=count)))
