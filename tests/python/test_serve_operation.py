"""Versions, batches, limits and shutdown, under concurrent requests."""

import contextlib
import json
import shutil
import signal
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tensorflow as tf
from lite_models import function
from serving import Server, failure_of, predict_request, wait_until
from tensorflow_serving.apis import prediction_log_pb2

pytestmark = pytest.mark.concurrent
QUICK = "--file_system_poll_wait_seconds=0.05"
ONE = {"x": np.ones((1, 1), "f")}


@pytest.fixture(scope="module")
def numbered(tmp_path_factory):
    """Copies a model that multiplies by a number."""
    folder = tmp_path_factory.mktemp("numbered")

    def copy(number, target):
        if not (folder / str(number)).exists():
            root = tf.Module()
            root.factor = tf.Variable(float(number))
            signature = function(lambda x: {"y": x * root.factor}, x=([None, 1],))
            tf.saved_model.save(root, folder / str(number), signature)
        return shutil.copytree(folder / str(number), target, dirs_exist_ok=True)

    return copy


@contextlib.contextmanager
def steady_load(server, name):
    """Each reply must be that of the version that it names."""
    stop = threading.Event()

    def call():
        while not stop.is_set():
            reply = server.prediction.Predict(predict_request(name, ONE))
            assert reply.outputs["y"].float_val == [reply.model_spec.version.value]
            server.rest(f"{name}:predict", {"instances": [1]})

    with ThreadPoolExecutor() as pool:
        calls = [pool.submit(call) for _ in range(2)]
        try:
            yield
        finally:
            stop.set()
    for each in calls:
        each.result()


def serving_number(server, path="default"):
    return server.rest(f"{path}:predict", {"instances": [1]})["predictions"][0]


def test_versions_change_without_a_failed_request(numbered, tmp_path):
    base = tmp_path / "base"
    base.mkdir()
    with Server(tmp_path, f"--model_base_path={base}", QUICK) as server:
        assert server.http("/readyz")[0] == 503 and server.http("/livez")[0] == 200
        numbered(1, base / "1")
        wait_until(lambda: server.http("/readyz")[0] == 200)
        with steady_load(server, "default"):
            numbered(2, base / "2")
            wait_until(lambda: server.states("default") == {1: "END", 2: "AVAILABLE"})
            (shard,) = numbered(3, tmp_path / "3").glob("variables/*.data-*")
            shard.write_bytes(shard.read_bytes()[:2])
            (tmp_path / "3").rename(base / "3")
            wait_until(lambda: server.states("default").get(3) == "END")
            (status,) = server.rest("default/versions/3")["model_version_status"]
            assert "truncated" in status["status"]["error_message"] and serving_number(server) == 2
            numbered(3, base / "3")
            wait_until(lambda: serving_number(server) == 3)
            shutil.rmtree(base / "3")
            wait_until(lambda: serving_number(server) == 2)


def test_policies_and_labels(numbered, tmp_path):
    for number in (1, 2, 3):
        numbered(number, tmp_path / f"base/{number}")
    config = tmp_path / "models.config"

    def configure(policy, stable, more=""):
        text = f"""\ufeffmodel_config_list {{ config {{
          name: "m" base_path: "{tmp_path}/base" model_platform: "tensorflow"
          model_version_policy {{ {policy} }} version_labels {{ key: "stable" value: {stable} }} }}
          {more} }}"""
        (tmp_path / "next").write_bytes(text.replace("\n", "\r\n").encode())
        (tmp_path / "next").rename(config)

    def available(name):
        return {number for number, state in server.states(name).items() if state == "AVAILABLE"}

    configure("latest { num_versions: 2 }", 2)
    flags = [f"--model_config_file={config}", "--model_config_file_poll_wait_seconds=0.05"]
    with Server(tmp_path, *flags) as server, steady_load(server, "m"):
        assert available("m") == {2, 3} and serving_number(server, "m/labels/stable") == 2
        policy = "model_version_policy { all {} }"
        other = f'config {{ name: "n" base_path: "{tmp_path}/base" {policy} }}'
        configure("specific { versions: 1 }", 1, other)
        wait_until(lambda: available("m") == {1} and available("n") == {1, 2, 3})
        assert server.predict("m", ONE, version_label="stable")["y"] == 1
        configure("nonsense", 1)
        wait_until(lambda: "has no field 'nonsense'" in server.log)
        configure("specific { versions: 3 versions: 4 }", 4)
        wait_until(lambda: available("m") == {1, 3} and not available("n"))
        assert serving_number(server, "m/labels/stable") == 1


def test_warm_up_requests_run_before_a_version_serves(numbered, tmp_path):
    for number, inputs in [(1, ONE), (2, {"z": 1.0})]:
        extra = numbered(number, tmp_path / f"base/{number}") / "assets.extra"
        extra.mkdir()
        log = prediction_log_pb2.PredictionLog(
            predict_log={"request": predict_request("any", inputs)}
        )
        with tf.io.TFRecordWriter(str(extra / "tf_serving_warmup_requests")) as writer:
            writer.write(log.SerializeToString())
    with Server(tmp_path, tmp_path / "base") as server:
        assert server.states("default") == {1: "AVAILABLE", 2: "END"}
        assert "tf_serving_warmup_requests: request 1" in server.log


def spin(steps):
    def step(count, x):
        return count + 1, tf.sin(x) + 1

    return {"y": tf.while_loop(lambda count, x: count < steps, step, [0, 0.0])[1]}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder, table = (
        tmp_path_factory.mktemp("batched") / "model",
        np.arange(16, dtype="f").reshape(8, 2),
    )
    ids = ([None, None], tf.int32)
    signatures = {
        "serving_default": function(
            lambda ids: {"y": tf.reduce_sum(tf.gather(table, ids), 1)}, ids=ids
        ),
        "centred": function(lambda ids: {"y": ids - tf.reduce_min(ids)}, ids=ids),
        "spin": function(spin, steps=([], tf.int32)),
    }
    tf.saved_model.save(tf.Module(), folder, signatures)
    return folder


def test_batches_keep_requests_apart(model, tmp_path):
    parameters = tmp_path / "batching.config"
    parameters.write_text("max_batch_size { value: 8 } batch_timeout_micros { value: 100000 }")
    loaded = tf.saved_model.load(model).signatures
    cases = [
        (name, np.full((1 + i % 2, 1 + i % 3), i, "i"))
        for name in ("serving_default", "centred")
        for i in range(10)
    ]

    def call(name, ids):
        if name == "serving_default" and ids.max() >= 8:
            assert failure_of(server.predict, "default", {"ids": ids})[0] == "INVALID_ARGUMENT"
        else:
            got = server.predict("default", {"ids": ids}, signature_name=name)["y"]
            np.testing.assert_array_equal(got, expected[name, ids.max()])

    expected = {
        (name, ids.max()): loaded[name](ids=ids)["y"]
        for name, ids in cases
        if name == "centred" or ids.max() < 8
    }
    flags = ["--enable_batching", f"--batching_parameters_file={parameters}"]
    with Server(tmp_path, model, *flags) as server, ThreadPoolExecutor(20) as pool:
        for _ in range(3):
            list(pool.map(call, *zip(*cases, strict=True)))
        assert (
            server.metric("trestle_batched_requests_total")
            > server.metric("trestle_batches_total")
            > 0
        )
        assert "'centred' is not batched: rows may be mixed by exec.reduce" in server.log
        assert (
            "maximum input batch"
            in failure_of(server.predict, "default", {"ids": np.zeros((9, 1), "i")})[1]
        )


ENDLESS = {"signature_name": "spin", "inputs": 2**31 - 1}
SMALL = {"instances": [[1]]}


def start_request(server, body, length=None):
    """An open socket, on which the request has been sent."""
    content = json.dumps(body).encode()
    head = "POST /v1/models/default:predict HTTP/1.1\r\nHost: x\r\n"
    head += f"Content-Length: {length or len(content)}\r\n\r\n"
    client = socket.create_connection(("127.0.0.1", server.rest_port), 60)
    client.sendall(head.encode() + content)
    return client


def test_limits_on_size_and_time(model, tmp_path):
    with Server(
        tmp_path, model, "--max_request_bytes=1000", "--rest_api_timeout_in_ms=300"
    ) as server:
        assert "max_request_bytes" in server.rest("default:predict", bytes(20 << 20), 413)["error"]
        with start_request(server, SMALL, 10**12) as client:
            assert client.recv(12) == b"HTTP/1.1 413"
        large = {"ids": np.arange(10**6, dtype="i")[None]}
        assert failure_of(server.predict, "default", large)[0] == "RESOURCE_EXHAUSTED"
        server.rest("default:predict", ENDLESS, 504)
        endless = {"steps": np.int32(2**31 - 1)}
        for timeout in (None, 0.05):
            assert (
                failure_of(server.predict, "default", endless, timeout, signature_name="spin")[0]
                == "DEADLINE_EXCEEDED"
            )
        with start_request(server, SMALL, 500) as client:
            assert not client.recv(1)


def test_a_full_queue_refuses_and_a_vanished_client_frees_its_worker(model, tmp_path):
    flags = [
        "--tensorflow_inter_op_parallelism=1",
        "--max_queued_requests=2",
        "--rest_api_timeout_in_ms=600000",
    ]
    with Server(tmp_path, model, *flags) as server:
        with contextlib.ExitStack() as clients:
            for _ in range(20):
                clients.enter_context(start_request(server, SMALL, 500))
            server.rest("default:predict", SMALL)

            def is_full():
                clients.enter_context(start_request(server, ENDLESS))
                return (
                    server.metric("trestle_queued_requests") == 2 and "queue is full" in server.log
                )

            wait_until(is_full)
            wait_until(is_full)
            server.rest("default:predict", SMALL, 503)
            assert failure_of(server.predict, "default", {"ids": [[1]]})[0] == "UNAVAILABLE"
            assert server.http("/livez")[0] == 200 and server.states("default") == {1: "AVAILABLE"}
        wait_until(lambda: server.http("/v1/models/default:predict", SMALL)[0] == 200)
        request = predict_request("default", {"steps": np.int32(2**31 - 1)}, signature_name="spin")
        call = server.prediction.Predict.future(request)
        server.states("default")
        call.cancel()
        assert server.predict("default", {"ids": [[1]]})["y"].tolist() == [[2, 3]]


def test_sigterm_finishes_the_calls_under_way(model, tmp_path):
    parameters = tmp_path / "batching.config"
    parameters.write_text("batch_timeout_micros { value: 20000000 }")
    with Server(
        tmp_path, model, "--enable_batching", f"--batching_parameters_file={parameters}"
    ) as server:
        call = server.prediction.Predict.future(predict_request("default", {"ids": [[1]]}))
        with start_request(server, SMALL) as client:
            wait_until(lambda: server.metric("trestle_queued_requests") == 2)
            server.process.send_signal(signal.SIGTERM)
            assert client.makefile("rb").read().endswith(b'{"predictions": [[2.0, 3.0]]}\n')
        assert call.result().outputs["y"].float_val == [2, 3]
