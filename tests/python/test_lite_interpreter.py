"""`trestle.lite` beside LiteRT's interpreter and TensorFlow's converter."""

import gc

import numpy as np
import pytest
import tensorflow as tf
from ai_edge_litert import interpreter as litert
from lite_models import BUILDERS, function, lite_model

pytestmark = pytest.mark.release_only
PLAIN = litert.OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES


def assert_same(ours, theirs, where):
    assert type(ours) is type(theirs), where
    if isinstance(theirs, dict):
        assert list(ours) == list(theirs), where
        for key in theirs:
            assert_same(ours[key], theirs[key], f"{where}[{key!r}]")
    elif isinstance(theirs, list | tuple):
        assert len(ours) == len(theirs), where
        for index, pair in enumerate(zip(ours, theirs, strict=True)):
            assert_same(*pair, f"{where}[{index}]")
    elif isinstance(theirs, np.ndarray):
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape), where
        if theirs.dtype.kind == "f":
            np.testing.assert_allclose(ours, theirs, 1e-5, 1e-5, err_msg=where)
        elif theirs.dtype in (np.int8, np.uint8):  # LiteRT's own kernels differ by a step too.
            np.testing.assert_allclose(ours.astype(int), theirs, atol=1, err_msg=where)
        else:
            np.testing.assert_array_equal(ours, theirs, where)
    else:
        assert ours == theirs, where


class Both:
    """Calls a method of ours and of LiteRT's, which must give the same or raise the same."""

    def __init__(self, ours, theirs):
        self.ours, self.theirs = ours, theirs

    def __getattr__(self, name):
        def outcome(side, arguments, keywords):
            try:
                return getattr(side, name)(*arguments, **keywords)
            except (ValueError, RuntimeError) as error:
                return type(error)

        def call(*arguments, **keywords):
            ours, theirs = (outcome(side, arguments, keywords) for side in (self.ours, self.theirs))
            if isinstance(theirs, litert.SignatureRunner):
                return Both(ours, theirs)
            assert_same(ours, theirs, f"{name}{arguments}")
            return theirs

        return call


def open_both(module, name, **options):
    options = {"model_content": lite_model(name), "experimental_op_resolver_type": PLAIN, **options}
    return Both(module.lite.Interpreter(**options), litert.Interpreter(**options))


def value_for(details, random, shape=None):
    shape = details["shape"] if shape is None else shape
    if details["dtype"] is np.bytes_:
        return random.choice([b"", b"a\0b", "é".encode()], shape)
    scale = 1 if details["dtype"] is np.float32 else 100
    return np.asarray(random.random(shape) * scale).astype(details["dtype"])


def invoke(both, random):
    for details in both.get_input_details():
        both.set_tensor(details["index"], value_for(details, random))
    assert both.invoke() is None
    for details in both.get_output_details():
        both.get_tensor(details["index"])


def test_it_has_each_public_method(module):
    for name in ("Interpreter", "SignatureRunner"):
        theirs, ours = (dir(getattr(side, name)) for side in (litert, module.lite))
        assert {method for method in theirs if not method.startswith("_")} <= set(ours)


@pytest.mark.parametrize("name", BUILDERS)
def test_each_method_gives_what_litert_gives(module, name):
    both, random = open_both(module, name), np.random.default_rng(0)
    first = both.get_input_details()[0]
    both.get_output_details()
    for subgraph in range(both.num_subgraphs() + 1):
        both.get_tensor_details(subgraph)
    assert both.invoke() is RuntimeError
    if first["dtype"] is not np.bytes_:
        assert both.set_tensor(first["index"], value_for(first, random)) is ValueError
    both.allocate_tensors()
    for _ in range(3):
        invoke(both, random)
    both.reset_all_variables()
    invoke(both, random)
    assert both.set_tensor(first["index"], np.zeros(first["shape"], np.int64)) is ValueError
    assert both.set_tensor(first["index"], value_for(first, random, [9, 9, 9])) is ValueError
    assert both.set_tensor(10**6, np.zeros(1)) is both.get_tensor(10**6) is ValueError
    assert both.get_signature_runner("absent") is ValueError
    for key in [None, *both.get_signature_list(), *both.get_signature_list()]:
        runner = both.get_signature_runner(key)
        if runner is ValueError:
            continue
        inputs = {name: value_for(d, random) for name, d in runner.get_input_details().items()}
        for _ in range(2):
            assert isinstance(runner.__call__(**inputs), dict)
        runner.get_output_details()
        assert runner.__call__() is runner.__call__(**inputs, more=np.zeros(1)) is ValueError


@pytest.mark.parametrize("name", ["fixed", "open_batch", "quantized"])
@pytest.mark.parametrize("threads", [1, 2])
def test_any_input_can_be_resized(module, name, threads):
    both, random = open_both(module, name, num_threads=threads), np.random.default_rng(1)
    bias, image = sorted(both.get_input_details(), key=lambda details: len(details["shape"]))
    for batch, side in [(3, 6), (3, 8), (1, 6), (2, 5), (3, 6)]:
        both.resize_tensor_input(bias["index"], [batch, 5], strict=True)
        both.resize_tensor_input(bias["index"], [batch, 5])
        both.resize_tensor_input(image["index"], [batch, side, side, 2])
        assert both.invoke() is RuntimeError
        both.allocate_tensors()
        both.get_output_details()
        invoke(both, random)
    both.resize_tensor_input(bias["index"], [5])
    both.allocate_tensors()
    invoke(both, random)


def test_variables_outlast_a_resize(module):
    both, random = open_both(module, "counter"), np.random.default_rng(2)
    add, scale = both.get_signature_runner("add"), both.get_signature_runner("scale")
    for rows in (1, 3, 2, 1):
        x = random.random((rows, 2), "f")
        assert isinstance(add.__call__(x=x), dict)
        scale.__call__(x=x, by=np.array(2, "f"))


def test_a_variable_tensor_can_be_read_and_set(module):
    both, random = open_both(module, "recurrent"), np.random.default_rng(3)
    both.allocate_tensors()
    for _ in range(2):
        both.set_tensor(4, random.random((2, 4), "f"))
        invoke(both, random)
        assert both.get_tensor(4).any()


@pytest.mark.filterwarnings("ignore:.*preserve_all_tensors")
@pytest.mark.parametrize("name", ["fixed", "quantized"])
def test_all_tensors_can_be_kept(module, name):
    both = open_both(module, name, experimental_preserve_all_tensors=True)
    count = len(both.get_tensor_details())
    both.allocate_tensors()
    invoke(both, np.random.default_rng(4))
    for index in range(count):
        assert isinstance(both.get_tensor(index), np.ndarray)


def test_a_view_writes_in_place_and_must_be_dropped(module, tmp_path):
    path = tmp_path / "modèle 1.tflite"
    path.write_bytes(lite_model("recurrent"))
    views = []
    for kind in (module.lite.Interpreter, litert.Interpreter):
        interpreter = kind(path)
        interpreter.allocate_tensors()
        held = interpreter.tensor(0)()[1:]
        for method in (interpreter.invoke, interpreter.allocate_tensors):
            with pytest.raises(RuntimeError, match="reference to internal data"):
                method()
        held[...] = 0.5
        del held
        interpreter.tensor(0)()[0] = -1
        interpreter.invoke()
        views.append(interpreter.tensor(5)())
        del interpreter, method
        gc.collect()
    assert_same(*views, "the output")


def test_what_cannot_be_opened_or_honoured_raises(module, tmp_path):
    content = lite_model("fixed")
    (tmp_path / "empty").touch()
    for options in [
        {},
        {"model_path": tmp_path / "absent"},
        {"model_path": tmp_path / "empty"},
        {"model_path": tmp_path},
        {"model_content": b"not a model"},
        {"model_content": content[: len(content) // 2]},
        {"model_content": content, "num_threads": 0},
        {"model_content": content, "experimental_delegates": [object()]},
    ]:
        with pytest.raises(ValueError):
            module.lite.Interpreter(**options)
    with pytest.raises(ValueError, match="takes no delegate"):
        module.lite.load_delegate("libedgetpu.so.1")


# The converter.


@pytest.fixture(scope="module")
def keras_model():
    tf.keras.utils.set_random_seed(0)
    wide, narrow = tf.keras.Input([64], name="wide"), tf.keras.Input([16], name="narrow")
    return tf.keras.Model([wide, narrow], tf.keras.layers.Dense(16)(wide) + narrow)


def dataset():
    random = np.random.default_rng(0)
    return ([random.random((1, 64), "f"), random.random((1, 16), "f")] for _ in range(20))


@pytest.mark.parametrize(
    ("attributes", "spec", "stored", "ports"),
    [
        ({}, {}, np.float32, (np.float32, np.float32)),
        ({"optimizations": [tf.lite.Optimize.DEFAULT]}, {}, np.int8, (np.float32, np.float32)),
        (
            {"optimizations": [tf.lite.Optimize.DEFAULT]},
            {"supported_types": [tf.float16]},
            np.float16,
            (np.float32, np.float32),
        ),
        (
            {"representative_dataset": dataset, "inference_input_type": tf.uint8},
            {"supported_ops": [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]},
            np.int8,
            (np.uint8, np.float32),
        ),
        (
            {"representative_dataset": dataset, "inference_output_type": np.int16},
            {"supported_ops": ["EXPERIMENTAL_TFLITE_BUILTINS_ACTIVATIONS_INT16_WEIGHTS_INT8"]},
            np.int8,
            (np.float32, np.int16),
        ),
    ],
    ids=["float", "dynamic", "float16", "int8", "int16x8"],
)
def test_the_converters_attributes_choose_the_file(
    module, keras_model, attributes, spec, stored, ports
):
    converter = module.lite.TFLiteConverter.from_keras_model(keras_model)
    for owner, values in ((converter, attributes), (converter.target_spec, spec)):
        for name, value in values.items():
            setattr(owner, name, value)
    interpreter = litert.Interpreter(model_content=converter.convert())
    matrices = [d for d in interpreter.get_tensor_details() if d["shape"].tolist() == [16, 64]]
    assert stored in [details["dtype"] for details in matrices]
    runner = interpreter.get_signature_runner()
    inputs, (output,) = runner.get_input_details(), runner.get_output_details().values()
    assert (inputs["wide"]["dtype"], output["dtype"]) == ports
    sample = dict(zip(["wide", "narrow"], next(dataset()), strict=True))
    expected = keras_model(list(sample.values())).numpy()
    for name, details in inputs.items():
        scale, zero = details["quantization"]
        sample[name] = (
            np.round(sample[name] / scale + zero).astype(ports[0]) if scale else sample[name]
        )
    (got,), (scale, zero) = runner(**sample).values(), output["quantization"]
    np.testing.assert_allclose((got - zero) * (scale or 1), expected, atol=0.05)


def test_the_other_constructors(module, tmp_path):
    weight, x = tf.Variable([2.0, 3.0]), np.ones(2, "f")
    times = function(lambda x: {"y": x * weight}, x=([2],))
    root = tf.Module()
    root.weight = weight
    tf.saved_model.save(root, tmp_path / "model", {"times": times, "other": times})
    graph = function(lambda x: tf.negative(x, name="y"), x=([2],)).graph.as_graph_def()
    (tmp_path / "m.pb").write_bytes(graph.SerializeToString())
    kind = module.lite.TFLiteConverter
    for converter, expected in [
        (kind.from_saved_model(tmp_path / "model", ["times"], {"serve"}), [2, 3]),
        (kind.from_concrete_functions([times], root), [2, 3]),
        (kind.from_frozen_graph(tmp_path / "m.pb", ["x"], ["y"]), [-1, -1]),
    ]:
        runner = litert.Interpreter(model_content=converter.convert()).get_signature_runner()
        assert runner(x=x)["y"].tolist() == expected


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("optimizations", [tf.lite.Optimize.EXPERIMENTAL_SPARSITY], "EXPERIMENTAL_SPARSITY"),
        ("_experimental_disable_per_channel", True, "_experimental_disable_per_channel"),
        ("inference_input_type", tf.int8, "must be float32"),
    ],
)
def test_the_converter_refuses_what_it_cannot_honour(module, name, value, message):
    converter = module.lite.TFLiteConverter.from_saved_model("unread")
    setattr(converter, name, value)
    with pytest.raises(ValueError, match=message):
        converter.convert()
