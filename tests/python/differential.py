"""Runs seeded graphs in TensorFlow and in Trestle, and compares the results.

TRESTLE_SEED picks other graphs, and TRESTLE_DRAWS multiplies their number for a long run.
"""

import os
import zlib

import numpy as np
import tensorflow as tf

SEED = int(os.environ.get("TRESTLE_SEED", "0"))
DRAWS = int(os.environ.get("TRESTLE_DRAWS", "1"))

FLOATS = [tf.float32, tf.float32, tf.float64, tf.float16, tf.bfloat16]
WIDE_FLOATS = [tf.float32, tf.float64]
COMPLEXES = [tf.complex64, tf.complex128]
INDICES = [tf.int32, tf.int64]
INTEGERS = [*INDICES, tf.int8, tf.int16, tf.uint8, tf.uint16, tf.uint32, tf.uint64]
REALS = FLOATS + INTEGERS
NUMBERS = REALS + COMPLEXES
ANY = [*NUMBERS, tf.bool, tf.string]

TOLERANCES = {tf.bfloat16: 6e-2, tf.float16: 1e-2, tf.float32: 1e-4, tf.float64: 1e-6}
THREADS = [1, 2, 7]
WORDS = [b"", b"a", b"Ab c", b" one  two ", b"x,y,,z", b"aaBa!", "Éß 日本".encode(), b"12-7"]


class Draw:
    """Makes the random choices and the inputs of one graph."""

    def __init__(self, name, number):
        self.rng = np.random.default_rng([SEED, zlib.crc32(name.encode()), number])
        self.feeds = {}
        self.tolerance = TOLERANCES[tf.float64]
        self.knowledge = self.pick("static", "ranked", "unranked")

    def pick(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def int(self, low, high):
        """Both are included."""
        return int(self.rng.integers(low, high + 1))

    def flag(self):
        return self.pick(False, True)

    def dims(self, low=0, high=4, smallest=1):
        return [self.int(smallest, 4) for _ in range(self.int(low, high))]

    def axis(self, dims):
        return self.int(-len(dims), len(dims) - 1)

    def narrowed(self, dims):
        """A shape that broadcasts to `dims`."""
        return [self.pick(1, size, size) for size in dims[self.int(0, len(dims)) :]]

    def note_precision(self, dtype):
        self.tolerance = max(self.tolerance, TOLERANCES.get(dtype.real_dtype, 0))

    def given(self, values, dtype=None):
        """An input with those values, whose shape the graph may not know."""
        dtype = tf.as_dtype(dtype or np.asarray(values).dtype)
        self.note_precision(dtype)
        if dtype == tf.bfloat16:  # NumPy's files have no such type.
            return tf.cast(self.given(values, tf.float32), dtype)
        values = np.asarray(values).astype("S" if dtype == tf.string else dtype.as_numpy_dtype)
        shapes = {"static": values.shape, "ranked": [None] * values.ndim, "unranked": None}
        name = f"input{len(self.feeds)}"
        self.feeds[name] = values
        # An op leaves its control inputs to an operand that has them too, and feeding drops them.
        with tf.control_dependencies(None):
            return tf.compat.v1.placeholder(dtype, shapes[self.knowledge], name)

    def session_feeds(self):
        # A variable may take over the array that it is fed, and change it.
        return {f"{name}:0": values.copy() for name, values in self.feeds.items()}

    def option(self, values, dtype=tf.int32):
        """Axes, sizes and the like: a constant or an input."""
        return self.given(values, dtype) if self.flag() else tf.constant(values, dtype)

    def values(self, dims, dtype, low=-3, high=3):
        if dtype == tf.string:
            return self.rng.choice(WORDS, dims)
        if dtype == tf.bool:
            return self.rng.random(dims) < 0.5
        if dtype.is_integer:
            low = max(int(np.ceil(low)), dtype.min)
            return self.rng.integers(low, int(high) + 1, dims)
        parts = self.rng.uniform(low, high, [2, *dims])
        return parts[0] + 1j * parts[1] if dtype.is_complex else parts[0]

    def x(self, dims, dtype=tf.float32, low=-3, high=3):
        return self.given(self.values(dims, dtype, low, high), dtype)

    def edgy(self, dims, dtype):
        """An input that has the extreme values of its type among ordinary ones."""
        values = self.values(dims, dtype, -9, 9)
        if dtype.is_floating:
            extremes = np.array([0, -0.0, 1, -1, 0.5, 2.5, np.inf, -np.inf, np.nan])
        elif dtype.is_integer:
            values = np.asarray(values).astype(dtype.as_numpy_dtype)
            extremes = np.array([dtype.min, dtype.max], dtype.as_numpy_dtype)
        else:
            return self.given(values, dtype)
        is_extreme = self.rng.random(dims) < 0.3
        return self.given(np.where(is_extreme, self.rng.choice(extremes, dims), values), dtype)

    def indices(self, dims, limit, dtype=None):
        return self.given(self.rng.integers(0, limit, dims), dtype or self.pick(*INDICES))


def plain_session():
    """One that runs a graph as it is written."""
    config = tf.compat.v1.ConfigProto(
        inter_op_parallelism_threads=1, intra_op_parallelism_threads=1
    )
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    config.graph_options.optimizer_options.opt_level = -1
    return tf.compat.v1.Session(config=config)


def name_outputs(draw, results):
    names = []
    for result in tf.nest.flatten(results):
        draw.note_precision(result.dtype)
        wide = tf.cast(result, tf.float32) if result.dtype == tf.bfloat16 else result
        names.append(tf.identity(wide, f"output{len(names)}").op.name)
    return names


def largest_finite(values):
    return float(np.abs(values[np.isfinite(values)]).max(initial=0))


def assert_close(got, expected, tolerance, label, inputs=()):
    """Floats may be off by a share of the largest one, however small that is.

    Terms that cancel leave their rounding errors behind, so a hundredth of the largest of `inputs`
    counts too.
    """
    expected = np.asarray(expected)
    assert got.shape == expected.shape, label
    if got.dtype.kind == "S":
        assert got.tolist() == expected.tolist(), f"{label}: {got} is not {expected}"
        return
    assert got.dtype == expected.dtype, label
    if got.dtype.kind in "fc":
        terms = [largest_finite(x) / 100 for x in inputs if x.dtype.kind in "fc"]
        scale = max([largest_finite(expected), *terms])
        np.testing.assert_allclose(got, expected, tolerance, tolerance * scale, err_msg=label)
    else:
        np.testing.assert_array_equal(got, expected, err_msg=label)


def write_graph(trestle, graph, names):
    """Returns the arguments of `trestle run` that name the graph."""
    path = trestle.folder / "model.pb"
    path.write_bytes(graph.as_graph_def().SerializeToString())
    return [path, *(word for name in names for word in ("--fetch", name))]


def compare_once(trestle, draw, build, label, threads):
    """Returns TensorFlow's complaint if it refuses the graph, as for a type that has no kernel."""
    with tf.Graph().as_default() as graph:
        try:
            names = name_outputs(draw, build(draw))
            with plain_session() as session:
                expected = session.run([f"{name}:0" for name in names], draw.session_feeds())
        except (tf.errors.OpError, TypeError, ValueError) as complaint:
            return complaint
    model, *flags = write_graph(trestle, graph, names)
    needed = tf.compat.v1.graph_util.extract_sub_graph(graph.as_graph_def(), names)
    inputs = {node.name: draw.feeds[node.name] for node in needed.node if node.name in draw.feeds}
    got = trestle.run(model, inputs, *flags, "--threads", threads)
    for name, values in zip(names, expected, strict=False):
        assert_close(got[name], values, draw.tolerance, f"{label}, {name}", inputs.values())
    return None


def compare(trestle, name, build, count):
    """Compares `count` graphs that TensorFlow accepts, each made by `build(draw)`."""
    compared, complaint = 0, None
    for number in range(count * 30):
        threads = THREADS[compared % len(THREADS)]
        label = f"{name} draw {number} on {threads} threads"
        complaint = compare_once(trestle, Draw(name, number), build, label, threads)
        compared += complaint is None
        if compared == count:
            return
    raise AssertionError(f"TensorFlow took only {compared} of {count} graphs: {complaint}")
