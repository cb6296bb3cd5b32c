"""SavedModels as servers have them: with tables, batching, and sparse or ragged signatures."""

import numpy as np
import pytest
import tensorflow as tf
from feeding import compare_cases, compare_refusals
from tensorflow import raw_ops as raw

v1 = tf.compat.v1
DenseHashTable = tf.lookup.experimental.DenseHashTable


def tables(is_anonymous):
    options = {"experimental_is_anonymous": is_anonymous}
    pairs = tf.lookup.KeyValueTensorInitializer(np.int64([1, 2]), [10.0, 20.0])
    made = [
        tf.lookup.StaticHashTable(pairs, -1.0, **options),
        tf.lookup.experimental.MutableHashTable(tf.int64, tf.float32, -2.0, **options),
        tf.lookup.experimental.MutableHashTable(tf.int64, tf.float32, [-3.0, 0], **options),
        DenseHashTable(tf.int64, tf.float32, [-4.0, 0], -1, -2, 8, **options),
    ]
    for table in made[1:]:
        table.insert(np.int64([2, 3, 4]), tf.ones([3, *table.lookup(np.int64(0)).shape]))
        table.remove(np.int64([4]))
    return made


@pytest.mark.parametrize(("is_anonymous", "is_saved_twice"), [(0, 0), (1, 0), (1, 1)])
def test_tables_are_restored_and_shared(trestle, tmp_path, is_anonymous, is_saved_twice):
    module = tf.Module()
    module.tables = tables(bool(is_anonymous))
    traced = tf.function(input_signature=[tf.TensorSpec([None], tf.int64, "x")], autograph=False)

    def find(x):
        found = [y for table in module.tables for y in (table.lookup(x), table.size())]
        return {f"y{index}": y for index, y in enumerate(found)}

    def add(x):
        for table in module.tables[1:]:
            table.insert(x, table.lookup(x) + 5)
        return find(x)

    functions = {"find": traced(find), "add": traced(add)}
    tf.saved_model.save(module, tmp_path / "model", functions)
    if is_saved_twice:
        loaded = tf.saved_model.load(tmp_path / "model")
        tf.saved_model.save(loaded, tmp_path / "model", dict(loaded.signatures))
    if not is_anonymous:  # The conversion verifies itself.
        trestle("convert", tmp_path / "model", "-s", "find", "-o", tmp_path / "m.pb")
    calls = [("find", np.arange(6)), ("add", np.int64([3, 5])), ("find", np.arange(6))]
    results = trestle.run_calls(tmp_path / "model", [(name, {"x": x}) for name, x in calls])
    for got, (name, x) in zip(results, calls, strict=True):
        for key, wanted in functions[name](x).items():
            np.testing.assert_array_equal(got[key], wanted, f"{name} {key}")


def dense_table(empty, deleted, keys, wanted):
    def build(feed):
        table = raw.AnonymousMutableDenseHashTable(
            empty_key=empty, deleted_key=deleted, value_dtype=tf.int64
        )
        values = tf.range(len(keys), dtype=tf.int64)
        inserted = raw.LookupTableInsertV2(table_handle=table, keys=feed(keys), values=values)
        with tf.control_dependencies([] if tf.executing_eagerly() else [inserted]):
            return raw.LookupTableFindV2(
                table_handle=table, keys=feed(wanted), default_value=np.int64(-1)
            )

    return build


def test_keys_of_dense_tables(trestle):
    vectors = np.int64([[0, 0], [0, 1], [1, 0], [1, 2], [2, 1]])
    cases = {
        "strings": dense_table("", "gone", ["a", "b"], ["b", "c"]),
        "vectors": dense_table(vectors[0], vectors[1], vectors[2:4], vectors[2:]),
    }
    compare_cases(trestle, cases)
    compare_refusals(trestle, [("empty_key", dense_table("", "gone", ["a"], [""]))])


def test_an_anonymous_table_in_a_function_is_new_on_each_call(trestle, tmp_path):
    @tf.function(input_signature=[tf.TensorSpec([None], tf.int64, "x")], autograph=False)
    def count(x):
        table = raw.AnonymousMutableHashTable(key_dtype=tf.int64, value_dtype=tf.int64)
        raw.LookupTableInsertV2(table_handle=table, keys=x, values=x)
        return {"y": raw.LookupTableSizeV2(table_handle=table)}

    tf.saved_model.save(tf.Module(), tmp_path / "model", count)
    inputs = [np.int64([1, 2, 2]), np.int64([7])]
    results = trestle.run_calls(tmp_path / "model", [(None, {"x": x}) for x in inputs])
    assert [got["y"] for got in results] == [count(x)["y"] for x in inputs] == [2, 1]


def test_batch_function(trestle, tmp_path):
    module = tf.Module()
    module.kernel = tf.Variable(np.arange(6, dtype=np.float32).reshape(2, 3))

    @tf.function(input_signature=[tf.TensorSpec([None, 2], tf.float32, "x")])
    def serve(x):
        batched = tf.nondifferentiable_batch_function(1, 8, 10, [4, 8])
        return {"y": batched(lambda rows: tf.tanh(rows @ module.kernel))(x)}

    tf.saved_model.save(module, tmp_path / "model", serve)
    x = np.float32([[0.1, -0.2], [0.3, 0], [0, 0.1]])
    trestle("convert", tmp_path / "model", "-o", tmp_path / "m.tflite")
    trestle("convert", tmp_path / "model", "-o", tmp_path / "m.pb")
    assert b"BatchFunction" in (tmp_path / "m.pb").read_bytes()
    for model in ("model", "m.tflite"):
        got = trestle.run(tmp_path / model, {"x": x})["y"]
        np.testing.assert_allclose(got, serve(x)["y"], 1e-5)


def test_sparse_and_ragged_signatures(trestle, tmp_path):
    with tf.Graph().as_default(), v1.Session() as session:
        sparse = v1.sparse_placeholder(tf.float32, [None, 4])
        ragged = v1.ragged.placeholder(tf.int32, 1, [])
        outputs = {"doubled": sparse * 2, "dense": tf.sparse.to_dense(sparse), "next": ragged + 1}
        v1.saved_model.simple_save(
            session, f"{tmp_path}/model", {"s": sparse, "r": ragged}, outputs
        )
    inputs = {
        "s_indices": np.int64([[0, 1], [1, 3]]),
        "s_values": np.float32([1.5, -1]),
        "s_dense_shape": np.int64([2, 4]),
        "r_component_0": np.int32([1, 2, 3]),
        "r_component_1": np.int64([0, 2, 3]),
    }
    got = trestle.run(tmp_path / "model", inputs)
    wanted = tf.saved_model.load(tmp_path / "model").signatures["serving_default"](**inputs)
    expected = {
        "dense": wanted["dense"],
        "doubled_indices": wanted["doubled"].indices,
        "doubled_values": wanted["doubled"].values,
        "doubled_dense_shape": wanted["doubled"].dense_shape,
        "next_component_0": wanted["next"].values,
        "next_component_1": wanted["next"].row_splits,
    }
    assert {k: x.tolist() for k, x in got.items()} == {
        k: x.numpy().tolist() for k, x in expected.items()
    }
