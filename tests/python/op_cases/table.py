from functools import partial

import tensorflow as tf
from tensorflow.compiler.tf2xla.ops import gen_xla_ops

CASES = {}
DRAW_COUNTS = {}


def as_of_version(producer):
    """Makes the graph an old one, in which TensorFlow still runs the ops that it has removed."""
    tf.import_graph_def(tf.compat.v1.GraphDef(versions={"producer": producer}))


def case(names, draws=3, **fixed):
    """Registers `build(op, draw)` for each of the ops. Other keyword arguments are passed on to it.

    Ops that share their code, or are slow in TensorFlow, take fewer `draws` each.
    """

    def register(build):
        for name in names.split():
            CASES[name] = partial(build, Op(name), **fixed)
            DRAW_COUNTS[name] = draws
        return build

    return register


class Op:
    """A raw op that takes its operands in order."""

    def __init__(self, name):
        self.name = name
        self.function = getattr(tf.raw_ops, name, None) or getattr(gen_xla_ops, name)
        self.parameters = list(self.function.__signature__.parameters)

    def __call__(self, *operands, **attrs):
        """Attributes that the op lacks are dropped, so that one case serves its versions."""
        known = {name: value for name, value in attrs.items() if name in self.parameters}
        return self.function(**dict(zip(self.parameters, operands, strict=False)), **known)
