"""State changes in place: TensorFlow's values, in memory that has no room for a copy."""

import numpy as np
import pytest
import tensorflow as tf
from tensorflow.compiler.tf2xla.python import xla

WIDTH = 64
ROWS = tf.TensorSpec([3], tf.int32, "rows")


def block(rows):
    return tf.cast(rows[:, None] + tf.range(WIDTH) + 1, tf.float32)


def sparse_adagrad(v, slot, rows):
    tf.raw_ops.ResourceSparseApplyAdagradV2(
        var=v.handle, accum=slot.handle, lr=0.5, epsilon=1e-3, grad=block(rows), indices=rows
    )


def sparse_momentum(v, slot, rows):
    tf.raw_ops.ResourceSparseApplyKerasMomentum(
        var=v.handle, accum=slot.handle, lr=0.5, grad=block(rows), indices=rows, momentum=0.9
    )


@tf.function(jit_compile=True)
def two_caches(v, slot, rows):
    keys = xla.dynamic_update_slice(v, block(rows), [rows[0], 0])
    values = xla.dynamic_update_slice(slot, tf.gather(keys, rows), [rows[1], 0])
    v.assign(keys)
    slot.assign(values)


def in_a_loop(v, slot, rows):
    def step(i):
        v.scatter_add(tf.IndexedSlices(tf.gather(v, rows) + tf.gather(slot, rows), rows + i))
        return [i + 1]

    tf.while_loop(lambda i: i < rows[0], step, [0])


def from_a_view(v, slot, rows):
    begin = tf.stack([rows[0], 0])
    view = tf.slice(v, begin, [v.shape[0] // 2, WIDTH])
    v.scatter_add(tf.IndexedSlices(tf.gather(view, rows), rows))


def in_a_branch(v, slot, rows):
    def update():
        v.scatter_max(tf.IndexedSlices(block(rows), rows))

    tf.cond(rows[0] > 0, update, lambda: None)


UPDATES = {
    "update": lambda v, _, rows: v.scatter_update(tf.IndexedSlices(block(rows), rows)),
    "mul": lambda v, _, rows: v.scatter_mul(tf.IndexedSlices(block(rows), rows)),
    "nd_sub": lambda v, _, rows: v.scatter_nd_sub(rows[:, None], block(rows)),
    "slice": lambda v, _, rows: v[rows[0] : rows[0] + 6 : 2].assign(block(rows)),
    "tensor": lambda v, _, rows: v.assign(tf.tensor_scatter_nd_add(v, rows[:, None], block(rows))),
    "dense": lambda v, slot, _: v.assign_add(slot),
    "adagrad": sparse_adagrad,
    "momentum": sparse_momentum,
    "caches": two_caches,
    "loop": in_a_loop,
    "view": from_a_view,
    "branch": in_a_branch,
}


def save(path, variables, functions, spec=ROWS):
    root = tf.Module()
    root.state = variables
    signatures = {
        name: tf.function(function, autograph=False).get_concrete_function(spec)
        for name, function in functions.items()
    }
    tf.saved_model.save(root, str(path), signatures)
    return signatures


def check_calls(trestle, path, signatures, calls, *flags):
    results = trestle.run_calls(path, calls, *flags)
    for (name, inputs), outputs in zip(calls, results, strict=True):
        for key, expected in signatures[name](**inputs).items():
            np.testing.assert_allclose(outputs[key], expected, rtol=1e-5, err_msg=f"{name} {key}")


def calls_of(names):
    return [(name, {"rows": np.int32([2, 5, 3]) + i % 3}) for i, name in enumerate(names)]


@pytest.mark.parametrize("threads", [1, 2])
def test_updates_of_variables_copy_nothing(trestle, tmp_path, threads):
    v, slot = (tf.Variable(tf.fill([1 << 16, WIDTH], x)) for x in (1.0, 2.0))  # 16 MiB each.

    def signature(update):
        def call(rows):
            before = tf.gather(v, rows)
            update(v, slot, rows)
            return {"before": before, "after": v[:80], "slot": tf.gather(slot, rows)}

        return call

    updates = {name: signature(f) for name, f in UPDATES.items()}
    signatures = save(tmp_path / "m", [v, slot], updates)
    flags = ["--max-memory", "78M", "--threads", threads]  # For initial values, and one copy.
    check_calls(trestle, tmp_path / "m", signatures, calls_of([*updates, *updates]), *flags)


def test_values_that_were_read_do_not_change(trestle, tmp_path):
    v, slot, backup = (tf.Variable(tf.fill([40, WIDTH], x)) for x in (1.0, 2.0, 3.0))

    def signature(update, keeps):
        def call(rows):
            old = v.read_value()
            if keeps == "variable":
                backup.assign(old)
            update(v, slot, rows)
            kept = {"value": old, "view": old[:30], "variable": backup}[keeps]
            return {"old": kept + tf.reduce_max(v), "new": v * 2}

        return call

    functions = {
        f"{name}_{keeps}": signature(update, keeps)
        for name, update in UPDATES.items()
        for keeps in ("value", "view", "variable")
    }
    functions["share"] = lambda rows: {"new": backup.assign(v) + 0}
    functions["backup"] = lambda rows: {"old": backup + 0}
    signatures = save(tmp_path / "m", [v, slot, backup], functions)
    names = [*functions, "share", "dense_view", "update_view", "backup"]
    check_calls(trestle, tmp_path / "m", signatures, calls_of(names))


@pytest.mark.release_only
def test_a_failed_update_changes_nothing(python, checkout):
    v, counts = tf.Variable(tf.ones([40, WIDTH])), tf.Variable(tf.fill([40, WIDTH], 720))

    def checked(rows):
        new = tf.tensor_scatter_nd_add(v, rows[:, None], block(rows))
        with tf.control_dependencies([tf.Assert(tf.reduce_max(new) < 0, [rows])]):
            return v.assign(new)[0]

    def divide(rows):
        return counts.scatter_div(tf.IndexedSlices(tf.tile(rows[:, None], [1, WIDTH]), rows))[0]

    functions = {
        "add": lambda rows: v.scatter_add(tf.IndexedSlices(block(rows), rows))[0],
        "divide": divide,
        "checked": checked,
        "read": lambda rows: {"v": v + 0, "counts": counts + 0},
    }
    save(checkout / "m", [v, counts], functions)
    python("""
        import numpy as np, pytest, trestle

        model = trestle.load("m")
        def call(name, *rows):
            return model.signatures[name](rows=np.int32(rows))

        call("add", 1, 2, 3), call("divide", 1, 2, 3)
        before = {name: x.copy() for name, x in call("read", 0, 0, 0).items()}
        for name, last, message in [("add", 40, "index 40"), ("divide", 0, "by zero"),
                                    ("checked", 3, "assertion")]:
            call("read", 0, 0, 0), call("add", 9, 9, 9), call("divide", 1, 1, 1)
            with pytest.raises(trestle.Error, match=message):
                call(name, 2, 3, last)
        for name, x in call("read", 0, 0, 0).items():
            assert np.array_equal(x[:9], before[name][:9])
    """)


@pytest.mark.parametrize("suffix", ["", ".tflite"])
def test_the_state_of_a_loop_is_updated_in_place(trestle, tmp_path, suffix):
    def call(rows):
        def step(i, state):
            state = xla.dynamic_update_slice(state, tf.gather(state, rows) + block(rows), [i, 0])
            return i + 1, tf.ensure_shape(state, start.shape)

        start = tf.fill([1 << 17, WIDTH], tf.cast(rows[0], tf.float32))  # 32 MiB.
        return {"y": tf.while_loop(lambda i, _: i < rows[1], step, [0, start])[1][:9]}

    signatures = save(tmp_path / "m", [], {"call": tf.function(call, jit_compile=True)})
    if suffix:
        trestle("convert", tmp_path / "m", "-o", tmp_path / "m.tflite", "--no-verify")
    calls = calls_of(["call"])
    check_calls(trestle, tmp_path / f"m{suffix}", signatures, calls, "--max-memory", "56M")


def long_text(i):
    return tf.strings.reduce_join(tf.fill([2000], tf.as_string(i, width=10)))


def carried(n):
    def step(i, text):
        return i + 1, tf.strings.substr(tf.as_string(i) + text + long_text(i), 0, 30)

    return tf.while_loop(lambda i, _: i < n, step, [0, ""])[1]


def mapped(n):
    return tf.map_fn(lambda i: tf.strings.substr(long_text(i), 3, 9), tf.range(n), tf.string)


def nested(n):
    return tf.map_fn(lambda i: carried(n // 20 + i), tf.range(20), tf.string)


def in_an_array(n):
    ops = tf.raw_ops
    handle, flow = ops.TensorArrayV3(size=n, dtype=tf.string)

    def step(i, flow):
        text = tf.strings.substr(long_text(i), 3, 9)
        return i + 1, ops.TensorArrayWriteV3(handle=handle, index=i, value=text, flow_in=flow)

    _, flow = tf.while_loop(lambda i, _: i < n, step, [0, flow])
    return ops.TensorArrayGatherV3(
        handle=handle, indices=tf.range(n), flow_in=flow, dtype=tf.string
    )


@pytest.mark.parametrize("threads", [1, 2])
def test_strings_made_in_a_loop_are_freed(trestle, tmp_path, threads):
    text = tf.Variable([b"x" * 20000, b""])

    def assigned(n):
        def step(i, last):
            last = tf.strings.substr(text[0], 0, 9) + text[1]
            text.scatter_nd_update([[1]], [tf.as_string(i)])
            return i + 1, last

        return tf.while_loop(lambda i, _: i < n, step, [0, ""])[1]

    def hashed(loop):
        return lambda n: {"y": tf.strings.to_hash_bucket_fast(loop(n), 1000)}

    loops = {f.__name__: hashed(f) for f in (carried, mapped, nested, in_an_array, assigned)}
    signatures = save(tmp_path / "m", [text], loops, tf.TensorSpec([], tf.int32, "n"))
    calls = [(name, {"n": np.int32(3000)}) for name in loops]  # Each makes 60 MB or more.
    flags = ["--max-memory", "32M", "--threads", threads]
    check_calls(trestle, tmp_path / "m", signatures, calls, *flags)
