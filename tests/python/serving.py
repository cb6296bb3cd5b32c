"""A server on loopback, and clients for its two protocols."""

import contextlib
import http.client
import json
import signal
import socket
import subprocess
import time

import grpc
import numpy as np
import tensorflow as tf
from conftest import BUILD
from tensorflow_serving.apis import (
    model_service_pb2_grpc,
    predict_pb2,
    prediction_service_pb2_grpc,
)


def free_ports(count):
    with contextlib.ExitStack() as stack:
        sockets = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [each.getsockname()[1] for each in sockets]


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.01)


def predict_request(name, inputs, **spec):
    request = predict_pb2.PredictRequest(model_spec={"name": name, **spec})
    for key, value in inputs.items():
        request.inputs[key].CopyFrom(tf.make_tensor_proto(value))
    return request


class Server:
    """A context manager. On leaving, the server must end cleanly on SIGTERM."""

    def __init__(self, folder, *arguments):
        self.grpc_port, self.rest_port = free_ports(2)
        self.log_path = folder / f"server-{self.grpc_port}.log"
        ports = [f"--port={self.grpc_port}", f"--rest_api_port={self.rest_port}"]
        with self.log_path.open("w") as log:
            command = [BUILD / "trestle", "serve", *ports, *arguments]
            self.process = subprocess.Popen(command, stderr=log)

    def __enter__(self):
        wait_until(lambda: "REST on" in self.log or self.process.poll() is not None)
        assert self.process.poll() is None, self.log
        unlimited = [("grpc.max_receive_message_length", -1), ("grpc.enable_http_proxy", 0)]
        self.channel = grpc.insecure_channel(f"127.0.0.1:{self.grpc_port}", unlimited)
        self.prediction = prediction_service_pb2_grpc.PredictionServiceStub(self.channel)
        self.models = model_service_pb2_grpc.ModelServiceStub(self.channel)
        return self

    def __exit__(self, failure, *_):
        self.channel.close()
        if failure:
            self.process.kill()
        elif "stopping" not in self.log:
            self.process.send_signal(signal.SIGTERM)
        assert self.process.wait(60) == 0 or failure, self.log

    @property
    def log(self):
        return self.log_path.read_text(errors="replace")

    def connect(self):
        return http.client.HTTPConnection("127.0.0.1", self.rest_port, timeout=60)

    def http(self, path, body=None, **headers):
        """The status and the bytes of the reply. A body that is not bytes is sent as JSON."""
        content = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        with contextlib.closing(self.connect()) as connection:
            headers = {name.replace("_", "-"): value for name, value in headers.items()}
            connection.request("GET" if body is None else "POST", path, content, headers)
            reply = connection.getresponse()
            return reply.status, reply.read()

    def rest(self, path, body=None, status=200, **headers):
        got, content = self.http(f"/v1/models/{path}", body, **headers)
        assert got == status, content
        return json.loads(content)

    def predict(self, name, inputs, timeout=None, **spec):
        reply = self.prediction.Predict(predict_request(name, inputs, **spec), timeout)
        return {key: np.asarray(tf.make_ndarray(value)) for key, value in reply.outputs.items()}

    def states(self, name):
        status, content = self.http(f"/v1/models/{name}")
        listed = json.loads(content)["model_version_status"] if status == 200 else []
        return {int(entry["version"]): entry["state"] for entry in listed}

    def metric(self, start):
        lines = self.http("/monitoring/prometheus/metrics")[1].decode().splitlines()
        return sum(float(line.split()[-1]) for line in lines if line.startswith(start))


def failure_of(call, *arguments, **keywords):
    """The name of the status code of a gRPC call that must fail, and its message."""
    try:
        call(*arguments, **keywords)
    except grpc.RpcError as error:
        return error.code().name, error.details()
    raise AssertionError("the call has succeeded")
