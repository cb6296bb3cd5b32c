"""Variables that the caller reads, sets and saves, for TensorFlow to go on with."""

import os
import shutil
import signal
import subprocess
import time

import numpy as np
import pytest
import tensorflow as tf
from conftest import BUILD

v1 = tf.compat.v1
RANDOM = np.random.default_rng(0)
BATCH = {"x": RANDOM.normal(size=(16, 4)).astype("f"), "y": RANDOM.normal(size=(16, 1)).astype("f")}


class Learner(tf.Module):
    """Adam on one layer, behind another that is frozen."""

    def __init__(self, asset):
        tf.keras.utils.set_random_seed(0)
        self.fixed = tf.Variable(tf.random.normal([4, 8]), name="fixed")
        self.weights = tf.Variable(tf.random.normal([8, 1]), name="weights")
        self.moments = [tf.Variable(tf.zeros([8, 1]), name=name) for name in "mv"]
        self.last = tf.Variable("none", name="last")
        self.unused = tf.Variable([b"kept", b"\0"], name="unused")
        self.seen = tf.lookup.experimental.MutableHashTable(tf.string, tf.int64, 0)
        self.asset = tf.saved_model.Asset(str(asset))

    @tf.function(input_signature=[tf.TensorSpec([None, 4]), tf.TensorSpec([None, 1])])
    def train(self, x, y):
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean((tf.tanh(x @ self.fixed) @ self.weights - y) ** 2)
        gradient, (m, v) = tape.gradient(loss, self.weights), self.moments
        m.assign(0.9 * m + 0.1 * gradient)
        v.assign(0.99 * v + 0.01 * gradient**2)
        self.weights.assign_sub(0.01 * m / (tf.sqrt(v) + 1e-3))
        self.seen.insert(["steps"], self.seen.lookup(["steps"]) + 1)
        self.last.assign(tf.as_string(self.seen.lookup("steps")))
        return {"loss": loss}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("learner")
    (folder / "labels.txt").write_text("cat\n")
    learner = Learner(folder / "labels.txt")
    tf.saved_model.save(learner, folder / "model", {"train": learner.train})
    return folder / "model"


@pytest.fixture
def source(original, tmp_path):
    np.savez(tmp_path / "batch.npz", **BATCH)
    return shutil.copytree(original, tmp_path / "mon modèle")


def steps(source, count):
    return ["run", source, *(["-i", source.parent / "batch.npz", "--then"] * count)[:-1]]


def losses(loaded, count):
    return [float(loaded.train(**BATCH)["loss"]) for _ in range(count)]


def test_tensorflow_goes_on_from_what_was_saved(trestle, source, tmp_path):
    expected = losses(tf.saved_model.load(source), 110)
    trestle(*steps(source, 60), "--save", source)
    trestle(*steps(source, 40), "--save", tmp_path / "out", "--checkpoint", tmp_path / "point")
    assert sorted(os.listdir(tmp_path)) == ["batch.npz", "mon modèle", "out", "point"]
    saved, restored = tf.saved_model.load(tmp_path / "out"), Learner(source / "assets/labels.txt")
    tf.train.Checkpoint(restored).restore(
        tf.train.latest_checkpoint(tmp_path / "point")
    ).expect_partial()
    for model in (saved, restored):
        assert model.last.numpy() == b"100" and model.unused.numpy().tolist() == [b"kept", b"\0"]
        np.testing.assert_allclose(losses(model, 10), expected[100:], 1e-4)
        assert model.last.numpy() == b"110"
    assert expected[100] < expected[0] / 2
    assert (tmp_path / "out/assets/labels.txt").read_text() == "cat\n"


def test_the_slices_of_a_partitioned_variable_are_saved(trestle, tmp_path):
    with v1.Session(graph=tf.Graph()) as session:
        start = np.ones((6, 2))
        whole = v1.get_variable(
            "w", [6, 2], initializer=v1.ones_initializer(), partitioner=v1.fixed_size_partitioner(3)
        )
        many = [v1.Variable(float(i), name=f"v{i}") for i in range(150)]
        x = v1.placeholder(tf.float32, [2, 2])
        total = list(whole)[1].assign_add(x) + many[0]
        session.run(v1.global_variables_initializer())
        v1.saved_model.simple_save(session, str(tmp_path / "model"), {"x": x}, {"total": total})
    trestle.run(tmp_path / "model", {"x": np.ones((2, 2))}, "--save", tmp_path / "out")
    with v1.Session(graph=tf.Graph()) as session:
        v1.saved_model.load(session, ["serve"], str(tmp_path / "out"))
        values = session.run(v1.global_variables())
    start[2:4] += 1
    np.testing.assert_array_equal(np.concatenate(values[:3]), start)
    assert values[3:] == list(range(150))


@pytest.mark.parametrize("name", ["notes.txt", ".git"])
def test_a_folder_with_other_files_is_not_replaced(trestle, source, name):
    (source / name).write_text("mine")
    assert f"would lose '{name}'" in trestle.refuses(*steps(source, 1), "--save", source)
    assert (source / name).read_text() == "mine"


def test_a_link_brings_no_other_file_along(trestle, source, tmp_path):
    (source / "assets/secret").symlink_to(tmp_path / "batch.npz")
    assert "outside the model's folder" in trestle.refuses(
        *steps(source, 1), "--save", tmp_path / "out"
    )
    assert sorted(os.listdir(tmp_path)) == ["batch.npz", "mon modèle"]


def test_a_kill_leaves_a_whole_model(trestle, source):
    (source / "assets/large").write_bytes(bytes(20 << 20))
    for delay in np.geomspace(0.002, 0.1, 8):
        command = [BUILD / "trestle", *steps(source, 1), "--save", source]
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        time.sleep(delay)
        process.send_signal(signal.SIGKILL)
        process.wait()
        trestle(*steps(source, 1))
        assert (source / "assets/large").stat().st_size == 20 << 20


@pytest.mark.release_only
def test_python_lists_reads_and_sets_variables(module, source, tmp_path):
    model, theirs = module.load(source), tf.saved_model.load(source)
    variables = model.variables
    assert {"fixed", "last", "m", "v", "weights"} <= set(variables) and "unused" not in variables
    assert variables.frozen == {"fixed"} and variables.specs["m"].shape == (8, 1)
    for name in ("fixed", "weights"):
        np.testing.assert_array_equal(variables[name], getattr(theirs, name))
    variables["weights"], variables["last"] = np.ones((8, 1)), b"\0"
    theirs.weights.assign(tf.ones([8, 1]))
    assert variables["last"] == np.array(b"\0", object)
    assert model(**BATCH)["loss"] == pytest.approx(losses(theirs, 1)[0], 1e-5)
    np.testing.assert_allclose(variables["weights"], theirs.weights, 1e-5)
    assert not model.conversation().variables["m"].any()
    for name, message in [("fixed", "variables=keep"), ("m", "its shape is"), ("w", "no variable")]:
        with pytest.raises(module.Error, match=message):
            variables[name] = np.zeros((4, 8))

    kept = module.load(source, variables="keep")
    kept.variables["fixed"] = np.zeros((4, 8))
    assert kept(**BATCH)["loss"] == pytest.approx(np.mean(BATCH["y"] ** 2))
    for _ in range(2):
        kept.save(source)
    assert not tf.saved_model.load(source).fixed.numpy().any()
    with pytest.raises(module.Error, match="has changed since it was loaded"):
        model.save_checkpoint(tmp_path / "point")
