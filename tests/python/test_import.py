"""Models that TensorFlow writes, in the forms that are easy to misread."""

import numpy as np
import pytest
from oracles import save, trace


@pytest.fixture
def v1(tf):
    """TF1's API, within a new graph and with its own control flow."""
    tf.compat.v1.disable_control_flow_v2()
    with tf.Graph().as_default():
        yield tf.compat.v1
    tf.compat.v1.enable_control_flow_v2()


def test_variables_of_one_name_keep_their_own_values(trestle, tf, tmp_path):
    b, a = tf.Variable([1.0, 2.0], name="w"), tf.Variable([30.0, 40.0], name="w")
    call = trace(lambda x: {"y": x * a - b}, x=([2], tf.float32))
    model = save(tmp_path / "m", call, [b, a])
    np.testing.assert_array_equal(trestle.run(model, {"x": [1.0, 1.0]})["y"], [29, 38])


@pytest.mark.parametrize("via", [None, "tf", "executor", "tflite"])
def test_signatures_share_their_variables(trestle, tf, tmp_path, via):
    total = tf.Variable(10)
    add = trace(lambda n: {"total": total.assign_add(n)}, n=([], tf.int32))
    read = trace(lambda scale: {"total": total * scale}, scale=([], tf.int32))
    model = save(tmp_path / "m", {"add": add, "read": read}, [total])
    if via:
        trestle("convert", model, "--to", via, "-o", tmp_path / "converted")
        model = tmp_path / "converted"
    results = trestle.run_calls(
        model, [("add", {"n": 1}), ("add", {"n": 2}), ("read", {"scale": 2})]
    )
    assert [int(result["total"]) for result in results] == [11, 13, 26]


def test_a_checkpoint_in_slices_and_shards(trestle, tf, tmp_path):
    values = np.arange(6000, dtype=np.float32).reshape(300, 20)
    table = tf.Variable(values)
    call = trace(lambda i: {"row": tf.gather(table, i)}, i=([None], tf.int32))
    policy = tf.train.experimental.MaxShardSizePolicy(max_shard_size=5000)
    save(tmp_path / "m", call, [table], experimental_sharding_callback=policy)
    assert len(list((tmp_path / "m/variables").glob("*.data-*"))) > 2
    np.testing.assert_array_equal(
        trestle.run(tmp_path / "m", {"i": [299, 0, 130]})["row"], values[[299, 0, 130]]
    )


@pytest.fixture
def vocabulary_model(tf, tmp_path):
    (tmp_path / "words.txt").write_text("zero\none\ntwo\n")
    index = tf.lookup.TextFileIndex
    filler = tf.lookup.TextFileInitializer(
        str(tmp_path / "words.txt"), tf.string, index.WHOLE_LINE, tf.int64, index.LINE_NUMBER
    )
    table = tf.lookup.StaticHashTable(filler, -1)
    call = trace(lambda words: {"ids": table.lookup(words)}, words=([None], tf.string))
    return save(tmp_path / "m", call, [table])


def test_a_table_is_filled_from_its_asset(trestle, tmp_path, vocabulary_model):
    trestle("convert", vocabulary_model, "-o", tmp_path / "m.mlir")
    for model in (vocabulary_model, tmp_path / "m.mlir"):
        assert list(trestle.run(model, {"words": [b"two", b"nine", b"zero"]})["ids"]) == [2, -1, 0]


def test_an_asset_stays_inside_the_model(trestle, tmp_path, vocabulary_model):
    asset = vocabulary_model / "assets/words.txt"
    asset.unlink()
    assert "'assets/words.txt' is missing" in trestle.refuses("run", vocabulary_model)
    asset.symlink_to(tmp_path / "words.txt")
    assert "outside the model's folder" in trestle.refuses("run", vocabulary_model)


def test_a_mutable_table_is_restored(trestle, tf, tmp_path):
    table = tf.lookup.experimental.MutableHashTable(tf.int64, tf.float32, -1.0)
    table.insert(tf.constant([4, 9], tf.int64), [0.5, 1.5])
    call = trace(lambda keys: {"found": table.lookup(keys)}, keys=([None], tf.int64))
    model = save(tmp_path / "m", call, [table])
    assert list(trestle.run(model, {"keys": [9, 5]})["found"]) == [1.5, -1]


def test_unsupported_ops_are_named_together(trestle, tf, tmp_path):
    def leak(path):
        tf.io.write_file(path, "text")
        return {"content": tf.io.read_file(path)}

    model = save(tmp_path / "m", trace(leak, path=([], tf.string)))
    np.savez(tmp_path / "in.npz", path=bytes(tmp_path / "written"))
    message = trestle.refuses("run", model, "-i", tmp_path / "in.npz")
    assert "WriteFile" in message and "ReadFile" in message
    assert not (tmp_path / "written").exists()


def test_reference_variables_and_tags(trestle, v1, tmp_path):
    x = v1.placeholder(v1.float32, [2])
    total = v1.Variable([1.0, 2.0], use_resource=False)
    parts = v1.get_variable(
        "parts",
        initializer=v1.constant_initializer(3.0),
        shape=[2],
        use_resource=False,
        partitioner=v1.fixed_size_partitioner(2),
    )
    y = v1.assign_add(total, x) * parts
    builder = v1.saved_model.Builder(str(tmp_path / "m"))
    with v1.Session() as session:
        session.run(v1.global_variables_initializer())
        signature = v1.saved_model.predict_signature_def({"x": x}, {"y": y})
        builder.add_meta_graph_and_variables(session, ["train"], {"step": signature})
    builder.add_meta_graph(
        ["eval", "cpu"], {"echo": v1.saved_model.predict_signature_def({"x": x}, {"y": x})}
    )
    builder.save(as_text=True)
    assert "--tags among: train; eval,cpu" in trestle.refuses("run", tmp_path / "m")
    results = trestle.run_calls(tmp_path / "m", [(None, {"x": [1.0, 1.0]})] * 2, "--tags", "train")
    assert [list(result["y"]) for result in results] == [[6, 9], [9, 12]]
    assert list(trestle.run(tmp_path / "m", {"x": [1.0, 4.0]}, "--tags", "cpu,eval")["y"]) == [1, 4]


def random_program(v1, rng, values, depth):
    """A value computed from `values`, through conditionals and loops nested `depth` deep."""
    a, b = (values[i] for i in rng.integers(len(values), size=2))
    kind = rng.integers(4) if depth else 0
    if kind == 0:
        return v1.sin(a) + 0.5 * b + float(rng.normal())
    if kind == 1:
        return random_program(
            v1, rng, [*values, random_program(v1, rng, values, depth - 1)], depth - 1
        )
    if kind == 2:
        first, second = v1.cond(
            a > b,
            lambda: (random_program(v1, rng, values, depth - 1), a),
            lambda: (v1.constant(0.25), random_program(v1, rng, values, depth - 1)),
        )
        return first - second
    _, result = v1.while_loop(
        lambda i, _: i < 3 * v1.sin(a),
        lambda i, x: (i + 1, random_program(v1, rng, [*values, i, x], depth - 1) + 0.5 * x),
        (0.0, b),
    )
    return result


def test_the_pivots_of_a_branch_are_no_outputs(trestle, v1, tmp_path):
    x = v1.placeholder(v1.float32, [], "x")
    v1.identity(v1.cond(x > 0, lambda: x + x, lambda: -x), name="y")
    (tmp_path / "m.pb").write_bytes(v1.get_default_graph().as_graph_def().SerializeToString())
    assert trestle.run(tmp_path / "m.pb", {"x": -3.0}) == {"y": 3.0}


@pytest.mark.parametrize("seed", range(12))
def test_nested_switches_and_frames(trestle, v1, tmp_path, seed):
    rng = np.random.default_rng(seed)
    x, y = (v1.placeholder(v1.float32, [], name) for name in "xy")
    result = v1.add_n([random_program(v1, rng, [x, y], 3) for _ in range(3)], name="result")
    graph = v1.get_default_graph().as_graph_def()
    nodes = list(graph.node)
    del graph.node[:]
    graph.node.extend(nodes[i] for i in rng.permutation(len(nodes)))
    (tmp_path / "m.pb").write_bytes(graph.SerializeToString())
    feeds = [{"x": a, "y": b} for a, b in rng.normal(size=(4, 2)).astype(np.float32)]
    with v1.Session() as session:
        expected = [session.run(result, {x: feed["x"], y: feed["y"]}) for feed in feeds]
    used = [name for name in "xy" if any(name in node.input for node in nodes)]
    calls = [(None, {name: feed[name] for name in used}) for feed in feeds]
    got = trestle.run_calls(tmp_path / "m.pb", calls, "--fetch", "result")
    np.testing.assert_allclose([call["result"] for call in got], expected, atol=1e-4)


def test_tensorflow_runs_an_exported_graph(trestle, tf, tmp_path):
    scale = tf.Variable([2.0, 3.0])
    table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer([1, 2], [5.0, 7.0]), 0.0)

    def compute(x, n):
        def step(i, y):
            return i + 1, tf.cond(i % 2 == 0, lambda: y * scale, lambda: tf.split(y, 2)[1] + y)

        return {"y": tf.while_loop(lambda i, _: i < n, step, (0, x))[1] + table.lookup(n)}

    call = trace(compute, x=([2], tf.float32), n=([], tf.int32))
    trestle("convert", save(tmp_path / "m", call, [scale, table]), "-o", tmp_path / "m.pb")
    expected = call(tf.constant([1.0, 2.0]), tf.constant(2))["y"]
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        tf.import_graph_def(
            tf.compat.v1.GraphDef.FromString((tmp_path / "m.pb").read_bytes()), name=""
        )
        for _ in range(2):
            np.testing.assert_array_equal(session.run("y:0", {"x:0": [1, 2], "n:0": 2}), expected)


@pytest.mark.parametrize(
    "text, message",
    [
        ('node { name: "a" op: "Neg" input: "b" }', "there is no node 'b'"),
        (
            'node { name: "a" op: "Neg" input: "a" } node { name: "b" op: "Neg" input: "a" }',
            "depends on itself",
        ),
        ('node { name: "a" op: "NoOp" } node { name: "a" op: "NoOp" }', "two nodes are named 'a'"),
        ('node { name: "a" op: "Placeholder" }', "'dtype' is missing"),
        ('node { name: "a" op: "Mine" } node { name: "b" op: "Yours" input: "a" }', "Mine, Yours"),
        (
            'node { name: "a" op: "Neg" attr { key: "T" value { type: DT_FLOAT } } }',
            "node 'a': 'tf.Neg' op requires a single operand",
        ),
    ],
)
def test_malformed_graphs(trestle, tmp_path, text, message):
    (tmp_path / "m.pbtxt").write_text(text)
    assert message in trestle.refuses("run", tmp_path / "m.pbtxt")


def test_each_signature_of_a_frozen_graph_keeps_its_inputs(trestle, tf, tmp_path):
    first = trace(lambda x, unused: {"y": -x}, x=(None, tf.float32), unused=([], tf.int32))
    second = trace(lambda n: {"z": n + 1}, n=([], tf.int32))
    model = save(tmp_path / "m", {"serving_default": first, "other": second})
    report = trestle("convert", model, "-o", tmp_path / "m.pb").stdout
    assert "other/z: error 0" in report and ", verified" in report
    assert trestle.run(tmp_path / "m.pb", {"x": 2.0, "unused": 1}, "--fetch", "y")["y"] == -2
