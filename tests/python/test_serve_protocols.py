"""The requests and replies of REST and gRPC, against TensorFlow's results."""

import base64
import gzip
import json
import math
import os
import shutil
import struct
import subprocess

import grpc
import numpy as np
import pytest
import tensorflow as tf
from conftest import BUILD
from lite_models import function
from serving import Server, failure_of, predict_request
from tensorflow_serving.apis import (
    classification_pb2,
    get_model_metadata_pb2,
    get_model_status_pb2,
    inference_pb2,
    model_management_pb2,
    regression_pb2,
)

TYPES = [
    "float32",
    "float64",
    "float16",
    "int8",
    "int64",
    "uint8",
    "uint32",
    "uint64",
    "bool",
    "string",
]
FEATURES = {
    "x": tf.io.FixedLenFeature([], tf.float32),
    "n": tf.io.FixedLenFeature([2], tf.int64, [0, 0]),
    "tag": tf.io.FixedLenFeature([], tf.string, ""),
}


def classify(inputs):
    parsed = tf.io.parse_example(inputs, FEATURES)
    scores = parsed["x"][:, None] + tf.cast(parsed["n"], tf.float32)
    return {"scores": scores, "classes": tf.stack([parsed["tag"], parsed["tag"] + "!"], 1)}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, texts = tmp_path_factory.mktemp("served"), ([None], tf.string)
    signatures = {
        "serving_default": function(lambda x: {"y": x / 2 + 2}, x=([None, 1],)),
        "several": function(
            lambda a, b: {"sum": a + tf.cast(b, tf.float32)[:, None], "twice": b * 2},
            a=([None, 2],),
            b=([None], tf.int32),
        ),
        "total": function(lambda x: {"total": tf.reduce_sum(x)}, x=([None],)),
        "pick": function(lambda i: {"y": tf.gather([5.0, 6.0], i)}, i=([None], tf.int32)),
        "bytes": function(lambda x: {"raw_bytes": x, "size": tf.strings.length(x)}, x=texts),
        "classify": function(classify, inputs=texts),
        "regress": function(
            lambda inputs: {"outputs": classify(inputs)["scores"][:, :1]}, inputs=texts
        ),
        **{
            name: function(lambda x: {"y": tf.identity(x)}, x=(None, tf.as_dtype(name)))
            for name in TYPES
        },
    }
    tf.saved_model.save(tf.Module(), folder / "m/00000123", signatures)
    return folder


@pytest.fixture(scope="module")
def server(folder):
    with Server(folder, "--model_name=m/é", f"--model_base_path={folder}/m") as running:
        yield running


M, NAME = "m%2F%C3%A9", "m/é"


def test_it_says_that_it_listens_on_loopback(server):
    assert f"127.0.0.1:{server.rest_port}, for this machine only" in server.log


def test_rows_and_columns(server):
    assert server.rest(f"{M}:predict", {"instances": [1.0, 2, 5.0]}) == {
        "predictions": [2.5, 3.0, 4.5]
    }
    assert server.rest(f"{M}/versions/123:predict", {"instances": [{"x": [1]}]}) == {
        "predictions": [[2.5]]
    }
    assert server.rest(f"{M}:predict", {"inputs": {"x": [[4]], "more": 1}}) == {"outputs": [[4.0]]}
    assert server.rest(f"{M}:predict", {"signature_name": "total", "inputs": []}) == {
        "outputs": 0.0
    }
    rows = [{"a": [1, 2], "b": 3}, {"b": 4, "a": [5, 6]}]
    assert server.rest(f"{M}:predict", {"signature_name": "several", "instances": rows}) == {
        "predictions": [{"sum": [4.0, 5.0], "twice": 6}, {"sum": [9.0, 10.0], "twice": 8}]
    }
    columns = {"a": [[1, 2]], "b": [3]}
    assert server.rest(f"{M}:predict", {"signature_name": "several", "inputs": columns}) == {
        "outputs": {"sum": [[4.0, 5.0]], "twice": [6]}
    }


def test_a_request_may_be_compressed_or_have_a_bom(server):
    body = b'\xef\xbb\xbf{\r\n"instances": [[2e0]]\r\n}'
    assert server.rest(f"{M}:predict", body) == {"predictions": [[3.0]]}
    assert server.rest(f"{M}:predict", gzip.compress(body), Content_Encoding="gzip") == {
        "predictions": [[3.0]]
    }
    request = predict_request(NAME, {"x": np.zeros((999, 1), "f")})
    assert (
        server.prediction.Predict(request, compression=grpc.Compression.Gzip)
        .outputs["y"]
        .float_val[998]
        == 2
    )


def echo(server, dtype, values, status=200):
    return server.rest(f"{M}:predict", {"signature_name": dtype, "inputs": values}, status)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_floats_come_back_exactly_and_briefly(server, dtype):
    random = np.random.default_rng(0)
    values = (random.normal(size=4000) * 10.0 ** random.integers(-12, 12, 4000)).astype(dtype)
    values[:1000] = [float(f"{value:.3g}") for value in values[:1000]]
    values[:9] = [0.1, 1e-4, 999999, 1e6, 0.001, -0.0, math.inf, -math.inf, math.nan]
    _, reply = server.http(
        f"/v1/models/{M}:predict", {"signature_name": dtype, "inputs": values.tolist()}
    )
    texts = json.loads(reply, parse_float=str, parse_constant=str)["outputs"]
    np.testing.assert_array_equal(np.array(texts, float).astype(dtype), values)
    for text, value in zip(texts[9:], values[9:], strict=True):
        brief = f"{value:g}" if np.array(float(f"{value:g}"), dtype) == value else None
        expected = brief or f"{value:.{9 if dtype == 'float32' else 17}g}"
        assert text == expected + ("" if set(".e") & set(expected) else ".0")
    assert texts[:9] == "0.1 0.0001 999999.0 1e+06 0.001 -0.0 Infinity -Infinity NaN".split()


@pytest.mark.parametrize(
    ("dtype", "good", "bad"),
    [
        ("int8", [[-128, 127]], [128, 1.0, True, "1", None]),
        ("uint8", [255, 0], [-1, 256]),
        ("int64", [-(2**63), 2**63 - 1], [2**63]),
        ("uint64", [2**64 - 1], [-1, 2**64]),
        ("uint32", 2**32 - 1, [2**32]),
        ("bool", [True, False], [1]),
        ("float16", [[[0.5]], [[2.0]]], ["x"]),
        ("string", ['a"\\\n\0', "é😀", ""], [1, {"b64": "*"}]),
    ],
)
def test_each_type(server, dtype, good, bad):
    assert echo(server, dtype, good) == {"outputs": good}
    for value in bad:
        assert "element 0 is not of the type" in echo(server, dtype, [value], 400)["error"]
    array = np.array(good, object if dtype == "string" else dtype)
    reply = server.prediction.Predict(predict_request(NAME, {"x": array}, signature_name=dtype))
    assert not reply.outputs["y"].tensor_content
    np.testing.assert_array_equal(tf.make_ndarray(reply.outputs["y"]), tf.constant(array).numpy())


def test_bytes_go_as_base64(server):
    raw = {"b64": base64.b64encode(b"\xfb\xff\0").decode()}
    body = {"signature_name": "bytes", "instances": [raw, "a"]}
    assert server.rest(f"{M}:predict", body)["predictions"] == [
        {"raw_bytes": raw, "size": 3},
        {"raw_bytes": {"b64": "YQ=="}, "size": 1},
    ]
    assert echo(server, "string", raw) == {"outputs": raw}


@pytest.mark.parametrize(
    ("path", "body", "status", "message"),
    [
        (f"{M}:predict", b'{"instances": [1,]}', 400, "expected a value at offset 17"),
        (f"{M}:predict", b"", 400, "expected a value"),
        (f"{M}:predict", b"[" * 10**6, 400, "nested more than 32"),
        (f"{M}:predict", [], 400, "JSON object"),
        (f"{M}:predict", {"instances": []}, 400, "not empty"),
        (f"{M}:predict", {"instances": [1], "inputs": [1]}, 400, "one of"),
        (f"{M}:predict", {"instances": [[1], [2, 3]]}, 400, "different sizes"),
        (f"{M}:predict", {"instances": [[1, 2]]}, 400, "its shape is [1, 2]"),
        (f"{M}:predict", {"instances": [{"z": 1}]}, 400, "'z' is no input"),
        (f"{M}:predict", {"inputs": {}}, 400, "'x' is missing"),
        (f"{M}:predict", {"signature_name": "other", "inputs": 1}, 400, "not found"),
        (f"{M}:predict", {"signature_name": "total", "instances": [1]}, 400, "send 'inputs'"),
        (f"{M}:predict", {"signature_name": "pick", "inputs": [2]}, 400, "GatherV2"),
        (f"{M}:classify", {"signature_name": "classify", "examples": []}, 400, "empty"),
        (
            f"{M}:classify",
            {"signature_name": "classify", "examples": [{"x": [1, 2.0]}]},
            400,
            "one kind",
        ),
        (
            f"{M}:regress",
            {"signature_name": "classify", "examples": [{"x": 1.0}]},
            400,
            "'outputs'",
        ),
        (f"{M}:train", {}, 400, "Malformed request"),
        (f"{M}:predict", None, 400, "Malformed request"),
        (f"{M}/labels/new:predict", {}, 400, "label: new"),
        (
            f"{M}/versions/3:predict",
            {},
            404,
            f"Servable not found for request: Specific({NAME}, 3)",
        ),
        ("..%2F%FF%0A:predict", {}, 404, "Latest(../\ufffd\n)"),
        ("other", None, 404, "any versions"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_rest_requests(server, path, body, status, message):
    error = server.rest(path, body, status)["error"]
    assert message in error and "served" not in error
    assert all(line.startswith("trestle: ") for line in server.log.splitlines())


def test_classify_and_regress(server):
    body = {
        "context": {"tag": "t", "x": 9.0},
        "examples": [{"x": 0.5, "n": [1, True]}, {"tag": {"b64": "dQ=="}}],
    }
    assert server.rest(f"{M}:classify", {**body, "signature_name": "classify"}) == {
        "results": [[["t", 1.5], ["t!", 1.5]], [["u", 9.0], ["u!", 9.0]]]
    }
    assert server.rest(f"{M}:regress", {**body, "signature_name": "regress"}) == {
        "results": [1.5, 9.0]
    }

    def example(x):
        return {"features": {"feature": {"x": {"float_list": {"value": [x]}}}}}

    def spec(name):
        return {"name": NAME, "signature_name": name}

    listed = {"example_list": {"examples": [example(1), example(2)]}}
    shared = {"example_list_with_context": {"examples": [{}, example(2)], "context": example(1)}}
    classes = server.prediction.Classify(
        classification_pb2.ClassificationRequest(model_spec=spec("classify"), input=listed)
    )
    assert [(c.label, c.score) for c in classes.result.classifications[1].classes] == [
        ("", 2),
        ("!", 2),
    ]
    assert (classes.model_spec.name, classes.model_spec.version.value) == (NAME, 123)
    values = server.prediction.Regress(
        regression_pb2.RegressionRequest(model_spec=spec("regress"), input=shared)
    )
    assert [regression.value for regression in values.result.regressions] == [1, 2]
    tasks = [
        {"model_spec": spec(name), "method_name": f"tensorflow/serving/{name}"}
        for name in ("classify", "regress")
    ]
    both = server.prediction.MultiInference(
        inference_pb2.MultiInferenceRequest(tasks=tasks, input=listed)
    )
    assert both.results[0].classification_result == classes.result
    assert both.results[1].regression_result == values.result
    twice = inference_pb2.MultiInferenceRequest(tasks=tasks * 2, input=listed)
    assert failure_of(server.prediction.MultiInference, twice)[0] == "INVALID_ARGUMENT"


def test_grpc_predictions_and_failures(server):
    inputs = {"a": np.ones((300000, 2), "f"), "b": np.arange(300000, dtype="i")}
    outputs = server.predict(NAME, inputs, signature_name="several")
    np.testing.assert_array_equal(outputs["sum"], inputs["a"] + inputs["b"][:, None])
    request = predict_request(NAME, inputs, signature_name="several")
    request.output_filter.append("twice")
    assert list(server.prediction.Predict(request).outputs) == ["twice"]
    request.output_filter.append("twice")
    assert failure_of(server.prediction.Predict, request)[0] == "INVALID_ARGUMENT"

    x = {"x": np.ones((1, 1), "f")}
    for code, name, given, spec in [
        ("NOT_FOUND", "other", x, {}),
        ("NOT_FOUND", NAME, x, {"version": {"value": 1}}),
        ("INVALID_ARGUMENT", "", x, {}),
        ("INVALID_ARGUMENT", NAME, x, {"version_label": "new"}),
        ("INVALID_ARGUMENT", NAME, {}, {}),
        ("INVALID_ARGUMENT", NAME, {"x": np.ones((1, 1), "i")}, {}),
        ("INVALID_ARGUMENT", NAME, {**x, "z": 1}, {}),
        ("FAILED_PRECONDITION", NAME, x, {"signature_name": "other"}),
    ]:
        assert failure_of(server.predict, name, given, **spec)[0] == code
    assert failure_of(server.predict, "é %", x)[1] == "Servable not found for request: Latest(é %)"
    vast = predict_request(NAME, {"x": np.float32([[1]])})
    vast.inputs["x"].tensor_shape.dim[0].size = 2**40
    assert failure_of(server.prediction.Predict, vast)[0] == "RESOURCE_EXHAUSTED"
    raw = server.channel.unary_unary("/tensorflow.serving.PredictionService/Predict")
    assert failure_of(raw, b"\xff\xff")[0] == "INVALID_ARGUMENT"
    assert failure_of(server.channel.unary_unary("/other/Method"), b"")[0] == "UNIMPLEMENTED"
    reload = model_management_pb2.ReloadConfigRequest()
    assert failure_of(server.models.HandleReloadConfigRequest, reload)[0] == "PERMISSION_DENIED"


def test_status_and_metadata(server):
    from google.protobuf.json_format import MessageToDict

    def as_json(message):
        return MessageToDict(
            message, always_print_fields_with_no_presence=True, preserving_proto_field_name=True
        )

    status = server.models.GetModelStatus(
        get_model_status_pb2.GetModelStatusRequest(model_spec={"name": NAME})
    )
    assert server.rest(M) == server.rest(f"{M}/versions/123") == as_json(status)
    assert server.states(M) == {123: "AVAILABLE"}
    request = get_model_metadata_pb2.GetModelMetadataRequest(model_spec={"name": NAME})
    assert failure_of(server.prediction.GetModelMetadata, request)[0] == "INVALID_ARGUMENT"
    request.metadata_field.append("signature_def")
    reply, signatures = (
        server.prediction.GetModelMetadata(request),
        get_model_metadata_pb2.SignatureDefMap(),
    )
    assert reply.metadata["signature_def"].Unpack(signatures)
    assert signatures.signature_def["several"].inputs["b"].name == "several_b:0"
    assert server.rest(f"{M}/metadata") == {
        "model_spec": as_json(reply.model_spec),
        "metadata": {"signature_def": as_json(signatures)},
    }


def test_health_and_metrics(server):
    check = server.channel.unary_unary("/grpc.health.v1.Health/Check")
    assert check(b"") == check(b"\n\4" + NAME.encode()) == b"\x08\x01"
    assert failure_of(check, b"\n\1x")[0] == "NOT_FOUND"
    assert [server.http(path)[0] for path in ("/livez", "/readyz", "/other")] == [200, 200, 404]
    count = f':tensorflow:serving:request_count{{model_name="{NAME}",status="OK"}}'
    labels = f'model_name="{NAME}",API="predict",entrypoint="REST"'
    latency = f":tensorflow:serving:request_latency_count{{{labels}}}"
    before = server.metric(count), server.metric(latency)
    server.rest(f"{M}:predict", {"inputs": [1]})
    assert (server.metric(count), server.metric(latency)) == (before[0] + 1, before[1] + 1)


@pytest.mark.parametrize("suffix", ["tflite", "pb", "mlir"])
def test_every_format_is_served(trestle, tmp_path, suffix):
    tf.saved_model.save(tf.Module(), tmp_path / "model", function(lambda x: {"y": -x}, x=([None],)))
    (tmp_path / "base/1").mkdir(parents=True)
    path = tmp_path / f"base/1/model.{suffix}"
    trestle("convert", tmp_path / "model", "-o", path)
    shutil.rmtree(tmp_path / "model")
    for model in (path, tmp_path / "base"):
        with Server(tmp_path, model) as server:
            assert server.rest("default:predict", {"instances": [1, 2]}) == {
                "predictions": [-1, -2]
            }
            assert "DT_FLOAT" in json.dumps(server.rest("default/metadata"))


def test_wrong_calls_are_refused(trestle, tmp_path):
    assert "--model_config_file" in trestle("serve", "--help").stdout
    assert "give MODEL" in trestle.refuses("serve", status=2)
    assert "ssl_config_file" in trestle.refuses("serve", "m", "--ssl_config_file=x", status=2)
    assert "--port cannot be 'x'" in trestle.refuses("serve", "m", "--port=x", status=2)
    assert "No such file" in trestle.refuses("serve", tmp_path / "absent")


def seed_requests(target):
    """As tests/fuzz/requests.c takes them."""
    if target == "rest":
        examples = [{"x": 1, "n": [1, 2]}, {"x": 2.5e0, "tag": {"b64": "AA=="}}]
        bodies = [
            (":predict", "", {"instances": [[1], [float("nan")]]}),
            ("/versions/123:predict", "several", {"instances": [{"a": [1, 2e-3], "b": 3}]}),
            (":predict", "several", {"inputs": {"a": [[1, 2]], "b": [-3]}}),
            (":predict", "bytes", {"inputs": ["é\n😀", {"b64": "/w=="}]}),
            (":classify", "classify", {"context": {"tag": "t"}, "examples": examples}),
            (":regress", "regress", {"examples": examples}),
            *((":predict", name, {"inputs": [[1, 0]]}) for name in TYPES),
        ]
        return [b"/v1/models/%6D/labels/a\n", b"/v1/models/m/metadata\n"] + [
            f"/v1/models/m{path}\n{json.dumps({'signature_name': name, **body})}".encode()
            for path, name, body in bodies
        ]
    example = {"features": {"feature": {"x": {"float_list": {"value": [1]}}}}}
    given = {"example_list_with_context": {"examples": [example], "context": example}}
    spec = {"name": "m", "signature_name": "classify"}
    tasks = [{"model_spec": spec, "method_name": "tensorflow/serving/classify"}]
    calls = [
        ("Classify", classification_pb2.ClassificationRequest(model_spec=spec, input=given)),
        ("MultiInference", inference_pb2.MultiInferenceRequest(tasks=tasks, input=given)),
        ("GetModelMetadata", predict_request("m", {})),
        *(
            ("Predict", predict_request("m", {"x": np.ones(shape).astype(t)}, signature_name=name))
            for name, t in zip(TYPES, [*TYPES[:-1], "S3"], strict=True)
            for shape in ([], [2, 2])
        ),
    ]
    service = "/tensorflow.serving.PredictionService/"
    calls = [((service + method).encode(), call.SerializeToString()) for method, call in calls]
    if target == "grpc":
        return [path + b"\n" + message for path, message in calls]

    def frame(kind, flags, stream, content):
        return struct.pack(">IBI", len(content) << 8 | kind, flags, stream) + content

    def call(stream, path, message):
        fields = b"\x83\x86\x01\x01x\x04%c%b\x00\x0cgrpc-timeout\x029S" % (len(path), path)
        body = struct.pack(">BI", 0, len(message)) + message
        return frame(1, 4, stream, fields) + frame(0, 1, stream, body)

    return [frame(4, 0, 0, b"") + call(1, *each) + call(3, *calls[0]) for each in calls]


@pytest.mark.parametrize("target", ["rest", "grpc", "http2"])
def test_damaged_requests(folder, tmp_path, target):
    seeds, rng = seed_requests(target), np.random.default_rng(0)
    for index, seed in enumerate(seeds * 20):
        data = np.frombuffer(seed, np.uint8).copy()
        if index >= len(seeds):
            data[rng.integers(len(data), size=2)] = rng.integers(256, size=2)
        (tmp_path / str(index)).write_bytes(data.tobytes())
    env = {**os.environ, "FUZZ_TARGET": target, "FUZZ_MODEL": str(folder / "m")}
    command = [BUILD / "fuzz_requests", *tmp_path.iterdir()]
    done = subprocess.run(command, env=env, capture_output=True)
    assert done.returncode == 0, done.stderr[-3000:]
