"""What many tests do with the oracles: make weights, save a function, and run a .tflite file."""

import numpy as np
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter, OpResolverType


def normal_numbers(rng):
    """Gives `normal(*shape)`, which draws float32 arrays from the generator."""
    return lambda *shape, scale=1.0: (rng.normal(size=shape) * scale).astype(np.float32)


def trace(function, **specs):
    """Each input is given as its shape and type, or as its shape alone for float32."""
    pairs = {name: spec if isinstance(spec, tuple) else (spec,) for name, spec in specs.items()}
    named = {name: tf.TensorSpec(*pair, name=name) for name, pair in pairs.items()}
    return tf.function(function, autograph=False).get_concrete_function(**named)


def save(path, signatures, state=(), **options):
    """`state` lists the variables and tables that the signatures use."""
    root = tf.Module()
    root.state = list(state)
    tf.saved_model.save(root, str(path), signatures, tf.saved_model.SaveOptions(**options))
    return path


def save_x_to_y(path, function, shape, state=()):
    def step(x):  # A TPU cluster is named after it, and may not be "<lambda>".
        return {"y": function(x)}

    return save(path, trace(step, x=list(shape)), state)


def plain_litert(path):
    """LiteRT with its own kernels, and no delegate."""
    resolver = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    return Interpreter(str(path), experimental_op_resolver_type=resolver)


def reference_litert(path):
    return Interpreter(str(path), experimental_op_resolver_type=OpResolverType.BUILTIN_REF)


def chain_of_nodes(count, ops, dtype):
    """The lines of a text GraphDef. Each node n1, n2... joins the one before with the input n0."""
    attr = f'attr {{ key: "%s" value {{ type: {dtype} }} }}'
    yield f'node {{ name: "n0" op: "Placeholder" {attr % "dtype"} }}'
    for i in range(1, count + 1):
        op = ops[i % len(ops)]
        yield f'node {{ name: "n{i}" op: "{op}" input: ["n{i - 1}", "n0"] {attr % "T"} }}'


def save_graph(path, function, **arrays):
    """Writes y = function(*arrays) as a GraphDef, with a placeholder for each array."""
    with tf.Graph().as_default() as graph:
        inputs = [tf.compat.v1.placeholder(a.dtype, a.shape, n) for n, a in arrays.items()]
        tf.identity(function(*inputs), "y")
    path.write_bytes(graph.as_graph_def().SerializeToString())
    return path
