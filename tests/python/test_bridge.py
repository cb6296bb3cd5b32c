"""The bridge from end to end, and its output on virtual devices and on MPI."""

import functools
import re
import subprocess
from collections import Counter

import numpy as np
import pytest
from conftest import BUILD

TPU_MODELS = [
    "open_batch",
    "training",
    "own_variables",
    "optimizer_on_devices",
    "host_throughout",
    "host_in_control_flow",
    "collectives",
    "large_reductions",
    "ragged_batches",
    "partitioned_call",
    "two_cores",
    "manual_sharding",
    "host_for_each_core",
    "embeddings",
    "embeddings_enqueued_inside",
]
XLA_MODELS = ["jit_function", "marked_cluster"]
TARGETS = [(name, "tpu") for name in TPU_MODELS] + [(name, "xla") for name in XLA_MODELS]


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    import device_models
    import embedding_models

    @functools.cache
    def build(name, *arguments):
        source = embedding_models if name.startswith("embeddings") else device_models
        return getattr(source, name)(*arguments).save(tmp_path_factory.mktemp(name))

    return build


def check_calls(trestle, model, path, *flags):
    results = trestle.run_calls(path, [(None, {"x": x}) for x in model.inputs], *flags)
    for result, expected in zip(results, model.outputs, strict=True):
        np.testing.assert_allclose(result["y"], expected, rtol=1e-4, atol=1e-5, err_msg=str(path))


def imported(trestle, model):
    path = trestle.folder / "imported.mlir"
    trestle("convert", model.path, "--to", "executor", "--no-verify", "-o", path)
    return path


@pytest.mark.concurrent
@pytest.mark.parametrize("name", TPU_MODELS + XLA_MODELS)
def test_a_traced_graph_runs(trestle, models, name):
    check_calls(trestle, models(name), models(name).path, "--threads", 3)


@pytest.mark.concurrent
@pytest.mark.parametrize("name", TPU_MODELS)
def test_a_bridged_graph_runs_as_mlrt(trestle, models, name):
    path = trestle.folder / "program.mlir"
    convert = ["convert", models(name).path, "--target", "tpu", "--to", "mlrt", "-o", path]
    if name == "host_in_control_flow":
        assert "control flow on the host" in trestle.refuses(*convert)
        return
    trestle(*convert)
    assert "TPUReplicateMetadata" not in path.read_text()
    check_calls(trestle, models(name), path, "--threads", 3)


@pytest.mark.release_only
@pytest.mark.parametrize(("name", "target"), TARGETS)
def test_the_module_runs_after_every_pass(trestle, models, name, target):
    model, final = models(name), trestle.folder / "bridged.mlir"
    convert = ["convert", model.path, "--target", target, "--to", "executor", "-o", final]
    pipeline = "-pass-pipeline=" + trestle(*convert, "--print-pipeline").stdout.strip()
    flags = [
        "-mlir-print-ir-after-all",
        "-mlir-print-ir-after-change",
        "-mlir-print-ir-module-scope",
    ]
    dumps = trestle("opt", imported(trestle, model), pipeline, "--verify-numerics", *flags).stderr
    stages = re.split(r"^// -----// IR Dump After (.*)\n", dumps, flags=re.M)[1:]
    assert len(stages) > 6
    for title, text in zip(stages[::2], stages[1::2], strict=True):
        path = trestle.folder / f"after {title.split()[0]}.mlir"
        path.write_text(text)
        check_calls(trestle, model, path)

    trestle(*convert)
    text = final.read_text()
    assert {"tpu": "tf._TPUCompileMlir", "xla": "tf.XlaLaunch"}[target] in text
    assert not re.search("TPUReplicateMetadata|XlaClusterOutput|tf_device", text)


@pytest.mark.parametrize(("name", "target"), TARGETS)
def test_tensorflow_imports_the_graph(trestle, tf, models, name, target):
    model, path = models(name), trestle.folder / "graph.pb"
    trestle("convert", model.path, "--target", target, "-o", path)
    check_calls(trestle, model, path, "--fetch", "y")
    with tf.Graph().as_default() as graph:
        tf.import_graph_def(tf.compat.v1.GraphDef.FromString(path.read_bytes()), name="")
    assert {"tpu": "_TPUCompileMlir", "xla": "XlaLaunch"}[target] in str(graph.as_graph_def())
    if target == "xla":
        with tf.compat.v1.Session(graph=graph) as session:
            for x, expected in zip(model.inputs, model.outputs, strict=True):
                np.testing.assert_allclose(session.run("y:0", {"x:0": x}), expected, rtol=1e-4)


def clusters_in(trestle, text):
    """For each cluster, its type and the ops in it; and the ops that place and replicate them."""
    (trestle.folder / "clustered.mlir").write_text(text)
    text = trestle("opt", trestle.folder / "clustered.mlir").stdout
    clusters = []
    for name, kind in re.findall(r'cluster_func".*?func = (@[\w".]+).* : (\(.*)', text):
        body = re.search(rf"^  func\.func \w* ?{re.escape(name)}\(.*?^  }}", text, re.M | re.S)[0]
        clusters.append((kind, Counter(re.findall(r'"(tf\.\w+)"\(', body))))
    return clusters, Counter(re.findall(r"tf_device\.(?!return)\w+|\bn = \d+|tf\._Xla\w+", text))


@pytest.mark.parametrize("name", TPU_MODELS)
def test_tensorflow_makes_the_same_clusters(trestle, tf, models, name):
    path, pipeline = imported(trestle, models(name)), "tf-replicated-clustering-bridge-v2"
    path.write_text(trestle("opt", path, "-trestle-tpu-add-devices").stdout)
    theirs = tf.mlir.experimental.run_pass_pipeline(path.read_text(), pipeline)
    clusters, placement = clusters_in(trestle, trestle("opt", path, f"-{pipeline}").stdout)
    assert clusters
    assert (clusters, placement) == clusters_in(trestle, theirs)


def test_the_devices_must_fit_the_replicas(trestle, models):
    path = trestle.folder / "bridged.mlir"
    convert = ["convert", models("training").path, "--to", "executor", "-o", path]
    assert "4 replicas" in trestle.refuses(*convert, "--target", "tpu", "--devices", 3)
    assert "--target tpu" in trestle.refuses(*convert, "--devices", 4, status=2)
    assert not path.exists()
    trestle(*convert, "--target", "tpu", "--devices", 4)
    assert set(re.findall(r"device:TPU:(\d+)", path.read_text())) == set("0123")


def test_an_optimizer_that_embeddings_lack_is_named(trestle, models):
    model = models("embeddings_with_weight_decay")
    np.save(trestle.folder / "x.npy", model.inputs[0])
    message = trestle.refuses("run", model.path, "-i", f"x={trestle.folder / 'x.npy'}")
    assert "cannot run with weight decay, for the table 'first'" in message


# MPI. Open MPI does not free all that it takes, and is not built for the sanitizers.


def mpirun(*ranks):
    """Starts a process on this machine for each list of arguments."""
    command = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none"]
    command += ["--mca", "pml", "ob1", "--mca", "btl", "self,tcp"]
    command += ["--mca", "btl_tcp_if_include", "lo", "--mca", "oob_tcp_if_include", "lo"]
    for arguments in ranks:
        command += ["-n", "1", BUILD / "trestle", *map(str, arguments), "--mpi", ":"]
    return subprocess.run(command[:-1], capture_output=True, text=True, timeout=120)


@pytest.mark.release_only
@pytest.mark.parametrize(
    ("name", "ranks"),
    [
        ("training", 2),
        ("collectives", 3),
        ("large_reductions", 2),
        ("large_reductions", 3),
        ("two_cores", 2),
        ("embeddings", 2),
        ("embeddings_enqueued_inside", 3),
        ("own_variables", 2),
        ("optimizer_on_devices", 2),
        ("open_batch", 2),
        ("host_in_control_flow", 3),
    ],
)
def test_ranks_give_the_bits_that_threads_give(trestle, models, name, ranks):
    model, folder = models(name), trestle.folder
    threaded = trestle.run_calls(model.path, [(None, {"x": x}) for x in model.inputs])

    def arguments(rank):
        words = ["run", model.path]
        for i in range(len(threaded)):
            words += ["-i", folder / f"in{i}.npz", "-o", folder / f"rank{rank}-{i}.npz", "--then"]
        return words[:-1]

    done = mpirun(*map(arguments, range(ranks)))
    assert done.returncode == 0, done.stderr
    for i, expected in enumerate(threaded):
        assert list(folder.glob(f"rank*-{i}.npz")) == [folder / f"rank0-{i}.npz"]
        np.testing.assert_array_equal(np.load(folder / f"rank0-{i}.npz")["y"], expected["y"])


LOOKUP = """
func.func @main(%a: tensor<i32>, %b: tensor<i32>) -> (tensor<f32>, tensor<f32>) {
  %table = "tf.Const"() {value = dense<[10.0, 20.0, 30.0]> : tensor<3xf32>} : () -> tensor<3xf32>
  %y:2 = tf_device.replicate([%a, %b] as %i: tensor<i32>) {n = 2 : i32} {
    %item = "tf.Gather"(%table, %i) : (tensor<3xf32>, tensor<i32>) -> tensor<f32>
    tf_device.return %item : tensor<f32>
  }
  return %y#0, %y#1 : tensor<f32>, tensor<f32>
}
"""


@pytest.mark.release_only
def test_a_rank_runs_only_its_own_replicas(trestle):
    folder = trestle.folder
    (folder / "lookup.mlir").write_text(LOOKUP)

    def rank(first, second):
        path = folder / f"{first}-{second}.npz"
        np.savez(path, arg0=np.int32(first), arg1=np.int32(second))
        return ["run", folder / "lookup.mlir", "-i", path]

    # Each rank has an index that the other's replica would fail on.
    done = mpirun(rank(0, 99), rank(99, 2))
    assert done.returncode == 0, done.stderr
    assert re.findall(r"= (\d+)$", done.stdout, re.M) == ["10", "30"]

    done = mpirun(rank(0, 1), rank(0, 99))
    assert done.returncode == 1
    assert re.search("rank 1: replica 1: .*99", done.stderr)

    done = mpirun(rank(0, 1), ["run", folder / "lookup.mlir", "-i", folder / "missing.npz"])
    assert done.returncode and "rank 1 has exited" in done.stderr


NOISY_STEP = """
func.func @main(%a: tensor<f32>) -> (tensor<2x8xf32>, tensor<2x8xf32>, tensor<2x4xf32>) {
  %size = "tf.Const"() {value = dense<[4]> : tensor<1xi32>} : () -> tensor<1xi32>
  %axis = "tf.Const"() {value = dense<0> : tensor<i32>} : () -> tensor<i32>
  %items = "tf.Const"() {value = dense<[0., 1., 2., 3., 4., 5., 6., 7.]> : tensor<8xf32>}
      : () -> tensor<8xf32>
  %uniform = "tf.RandomUniform"(%size) : (tensor<1xi32>) -> tensor<4xf32>
  %normal = "tf.RandomStandardNormal"(%size) : (tensor<1xi32>) -> tensor<4xf32>
  %noise = "tf.ConcatV2"(%uniform, %normal, %axis)
      : (tensor<4xf32>, tensor<4xf32>, tensor<i32>) -> tensor<8xf32>
  %order = "tf.RandomShuffle"(%items) : (tensor<8xf32>) -> tensor<8xf32>
  %y:6 = tf_device.replicate([%a, %a] as %x: tensor<f32>) {n = 2 : i32} {
    %0 = "tf.Mul"(%noise, %x) : (tensor<8xf32>, tensor<f32>) -> tensor<8xf32>
    %1 = "tf.Mul"(%order, %x) : (tensor<8xf32>, tensor<f32>) -> tensor<8xf32>
    %own = "tf.RandomUniform"(%size) : (tensor<1xi32>) -> tensor<4xf32>
    tf_device.return %0, %1, %own : tensor<8xf32>, tensor<8xf32>, tensor<4xf32>
  }
  %0 = "tf.Pack"(%y#0, %y#1) : (tensor<8xf32>, tensor<8xf32>) -> tensor<2x8xf32>
  %1 = "tf.Pack"(%y#2, %y#3) : (tensor<8xf32>, tensor<8xf32>) -> tensor<2x8xf32>
  %2 = "tf.Pack"(%y#4, %y#5) : (tensor<4xf32>, tensor<4xf32>) -> tensor<2x4xf32>
  return %0, %1, %2 : tensor<2x8xf32>, tensor<2x8xf32>, tensor<2x4xf32>
}
"""


@pytest.mark.release_only
def test_ranks_share_the_hosts_random_numbers_but_not_the_replicas(trestle):
    folder = trestle.folder
    (folder / "noisy.mlir").write_text(NOISY_STEP)
    np.savez(folder / "one.npz", arg0=np.float32(1))
    call = ["-i", folder / "one.npz", "-o"]
    words = [
        "run",
        folder / "noisy.mlir",
        *call,
        folder / "0.npz",
        "--then",
        *call,
        folder / "1.npz",
    ]
    drawn = []
    for _ in range(2):
        done = mpirun(words, words)
        assert done.returncode == 0, done.stderr
        for name in ("0.npz", "1.npz"):
            noise, order, own = np.load(folder / name).values()
            np.testing.assert_array_equal(noise[0], noise[1])
            np.testing.assert_array_equal(order[0], order[1])
            drawn += [noise[0, :4], *own]
    # Each op, replica, call and job has numbers of its own.
    assert len({values.tobytes() for values in drawn}) == len(drawn)
