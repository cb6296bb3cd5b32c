"""C programs against libtensorflowlite_c and libtensorflow, beside LiteRT and TensorFlow."""

import ctypes
import subprocess
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter
from conftest import BUILD, compile_program
from lite_models import function, lite_model

v1 = tf.compat.v1
HERE, DROPIN = Path(__file__).parent, BUILD / "dropin"
LINKING = [f"-L{DROPIN}", f"-Wl,-rpath,{DROPIN}"]


def output_of(*command):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def litert_program(tmp_path_factory):
    flags = [f"-I{DROPIN}/include", *LINKING, "-ltensorflowlite_c"]
    return compile_program(HERE / "litert_program.c", tmp_path_factory.mktemp("lite") / "a", *flags)


@pytest.mark.parametrize(
    ("name", "key", "batch"),
    [
        ("fixed", "", 3),
        ("open_batch", "serving_default", 4),
        ("counter", "add", 2),
        ("counter", "scale", 0),
        ("data_dependent", "", 0),
    ],
)
def test_a_litert_program_gets_literts_results(litert_program, tmp_path, name, key, batch):
    (tmp_path / "m.tflite").write_bytes(lite_model(name))
    runner = Interpreter(model_content=lite_model(name)).get_signature_runner(key or None)
    inputs = {}
    for port, details in runner.get_input_details().items():
        shape = [batch or size for size in details["shape"][:1]] + list(details["shape"][1:])
        steps = np.arange(np.prod(shape, dtype=int))
        values = [b"x" * i for i in steps] if details["dtype"] is np.bytes_ else steps % 7 / 4
        inputs[port] = np.array(values, details["dtype"]).reshape(shape)
    runner(**inputs)
    expected = runner(**inputs)
    lines = [
        line.split()
        for line in output_of(litert_program, tmp_path / "m.tflite", key, batch).splitlines()
    ]
    assert sorted(port for port, *_ in lines) == sorted(expected)
    for port, *values in lines:
        wanted = expected[port].ravel()
        wanted = list(map(len, wanted)) if wanted.dtype == object else wanted
        np.testing.assert_allclose(np.float32(values), wanted, 1e-4, 1e-5)


@pytest.fixture(scope="module")
def sessions(tmp_path_factory):
    """Runs a program that is built with TensorFlow's headers, on our library and on TensorFlow."""
    folder, source = tmp_path_factory.mktemp("session"), HERE / "session_program.c"
    headers, theirs = f"-I{tf.sysconfig.get_include()}", tf.sysconfig.get_lib()
    compile_program(source, folder / "own_headers", f"-I{DROPIN}/include", *LINKING, "-ltensorflow")
    ours = compile_program(source, folder / "ours", headers, *LINKING, "-ltensorflow")
    libraries = [f"{theirs}/libtensorflow_{part}.so.2" for part in ("cc", "framework")]
    # The default linker is four times as slow on libraries of this size.
    flags = [*libraries, "-fuse-ld=gold", f"-Wl,-rpath,{theirs},--allow-shlib-undefined"]
    subprocess.run(["cc", source, headers, *flags, "-o", folder / "theirs"], check=True)

    def compare(*arguments):
        got, expected = (output_of(program, *arguments) for program in (ours, folder / "theirs"))
        if "list" in arguments:  # TensorFlow lists a graph in an order of its own.
            got, expected = (sorted(text.splitlines()) for text in (got, expected))
        assert got == expected
        return got

    return compare


def write_graph(graph, path):
    path.write_bytes(graph.as_graph_def().SerializeToString())
    return path


def test_any_part_of_a_graph_runs(sessions, tmp_path):
    with tf.Graph().as_default() as graph:
        x, words = (
            v1.placeholder(tf.float32, [None, 4, 4, 1], "x"),
            v1.placeholder(tf.string, None, "words"),
        )
        filters = tf.constant(np.arange(8, dtype="f").reshape(2, 2, 1, 2) - 3, name="filters")
        features = tf.nn.leaky_relu(tf.nn.conv2d(x, filters, 2, "SAME", name="conv"), 0.25, "leaky")
        tf.split(features, 2, 3, name="halves")
        tf.strings.join([words, words], "-", "joined")
    path = write_graph(graph, tmp_path / "m.pb")
    sessions(path, "", "list")
    sessions(path, "", "?x", "?filters", "?conv", "?leaky")
    steps = ["x=1x4x4x1 halves:1 halves conv", "x=2x4x4x1 halves:1 halves conv", "x=1x2x6x1 leaky"]
    steps += [
        "conv=3x2 leaky",
        "filters=1x1x1x1 x=1x4x4x1 conv",
        "words=2x2 joined",
        "words= joined",
    ]
    assert "failed" not in sessions(path, "", *steps)
    assert sessions(path, "", "leaky", "x=1x4x4x3 leaky").count("failed") == 2
    assert "failed" not in sessions(path, "in", "in/x=1x4x4x1 in/leaky")


@pytest.mark.concurrent
@pytest.mark.parametrize("use_resource", [True, False])
def test_variables_last_from_run_to_run(sessions, tmp_path, use_resource):
    with tf.Graph().as_default() as graph:
        x = v1.placeholder(tf.float32, [None, 3], "x")
        weights = v1.Variable(np.ones((3, 2), "f"), name="w", use_resource=use_resource)
        steps = v1.Variable(0.0, name="steps", use_resource=use_resource)
        loss = tf.reduce_mean(tf.square(tf.matmul(x, weights, name="y") - 1), name="loss")
        v1.train.MomentumOptimizer(0.1, 0.5).minimize(loss, var_list=[weights], name="train")
        tf.group(v1.assign_add(steps, 1.0, use_locking=True), name="count")
        tf.identity(steps, "counted")
        v1.global_variables_initializer()
    runs = ["x=2x3 y", "^init", "x=2x3 y"] + ["x=4x3 ^train", "x=2x3 y"] * 3
    runs += ["*x=2x3 y", "*^count", "counted", "^init", "x=2x3 y counted"]
    assert sessions(write_graph(graph, tmp_path / "m.pb"), "", *runs).count("failed") == 1


def test_a_saved_model_is_restored_and_initialized(sessions, tmp_path):
    (tmp_path / "words.txt").write_text("b\na\n")
    root = tf.Module()
    root.scale = tf.Variable([1.5, 2.5])
    root.table = tf.lookup.StaticHashTable(
        tf.lookup.TextFileInitializer(str(tmp_path / "words.txt"), tf.string, -2, tf.int64, -1), -1
    )
    signatures = {
        "find": function(
            lambda x, words: [x * root.scale, root.table[words]],
            x=([None, 2],),
            words=([None], tf.string),
        ),
        "grow": function(lambda by: root.scale.assign_add(by), by=([2],)),
    }
    tf.saved_model.save(root, tmp_path / "model", signatures)
    find = "find_x=1x2 find_words=2 StatefulPartitionedCall StatefulPartitionedCall:1"
    grow = "grow_by=2 StatefulPartitionedCall_1"
    assert "failed" not in sessions(tmp_path / "model", "", find, grow, find, grow, find)
    assert sessions(tmp_path / "absent", "") == "opened: 5\n"


@pytest.mark.release_only
def test_building_a_graph_op_by_op_says_that_it_is_left_out():
    library, pointer = ctypes.CDLL(str(DROPIN / "libtensorflow.so")), ctypes.c_void_p
    for name in ("NewStatus", "NewGraph", "NewOperation", "FinishOperation"):
        getattr(library, f"TF_{name}").restype = pointer
    library.TF_Message.restype = ctypes.c_char_p
    status, graph = pointer(library.TF_NewStatus()), pointer(library.TF_NewGraph())
    description = pointer(library.TF_NewOperation(graph, b"NoOp", b"name"))
    assert not library.TF_FinishOperation(description, status)
    assert b"builds no graph op by op" in library.TF_Message(status)


@pytest.mark.release_only
@pytest.mark.parametrize(("name", "megabytes"), [("tensorflowlite_c", 5), ("tensorflow", 10)])
def test_the_libraries_are_small(tmp_path, name, megabytes):
    output_of("strip", "-o", tmp_path / "stripped", DROPIN / f"lib{name}.so")
    assert (tmp_path / "stripped").stat().st_size < megabytes * 10**6
