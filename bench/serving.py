#!/usr/bin/env python3
"""Times `trestle serve` beside TensorFlow behind grpcio, and prints a Markdown table.

    serving.py BUILD/trestle SAVED_MODEL...
    serving.py BUILD/trestle SAVED_MODEL --soak 120

It needs the tests' requirements, the installed module, and Debian's nghttp2-client. The load comes
from h2load, since a client in Python is slower than the server. Each request has one row. With
--soak, versions change under a steady load, and then the server gets more than it can bear.
"""

import argparse
import contextlib
import os
import re
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import grpc
import numpy as np
import tensorflow as tf
import trestle
from peers import median_milliseconds
from tensorflow_serving.apis import predict_pb2, prediction_service_pb2_grpc

PREDICT = "/tensorflow.serving.PredictionService/Predict"
HEADINGS = """\
| Model | Calls a second | 99th percentile, ms | TensorFlow's calls | Its percentile | Speed-up \
| Median | Worst | One client, ms | From Python, ms |"""


def serve_with_tensorflow(model: str, port: str) -> None:
    loaded = tf.saved_model.load(model)
    signature = loaded.signatures["serving_default"]

    def predict(request: Any, _: Any) -> Any:
        inputs = {key: tf.constant(tf.make_ndarray(x)) for key, x in request.inputs.items()}
        outputs = {key: tf.make_tensor_proto(y.numpy()) for key, y in signature(**inputs).items()}
        return predict_pb2.PredictResponse(outputs=outputs)

    method = grpc.unary_unary_rpc_method_handler(
        predict,
        predict_pb2.PredictRequest.FromString,
        predict_pb2.PredictResponse.SerializeToString,
    )
    handler = grpc.method_handlers_generic_handler(PREDICT.split("/")[1], {"Predict": method})
    server = grpc.server(ThreadPoolExecutor(8), [handler])
    server.add_insecure_port(f"127.0.0.1:{port}")
    server.start()
    server.wait_for_termination()


@contextlib.contextmanager
def running(command: list[Any]) -> Iterator[tuple[int, int]]:
    """Its port, which replaces "PORT" in the command, and its process."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    arguments = [str(word).replace("PORT", str(port)) for word in command]
    with subprocess.Popen(arguments, stderr=subprocess.DEVNULL) as process:
        try:
            with grpc.insecure_channel(f"127.0.0.1:{port}") as channel:
                grpc.channel_ready_future(channel).result(120)
            yield port, process.pid
        finally:
            process.terminate()


def one_row(model: Path) -> dict[str, Any]:
    _, specs = tf.saved_model.load(model).signatures["serving_default"].structured_input_signature
    return {
        name: np.ones([size or 1 for size in spec.shape], spec.dtype.as_numpy_dtype)
        for name, spec in specs.items()
    }


def request_of(inputs: dict[str, Any]) -> Any:
    tensors = {name: tf.make_tensor_proto(value) for name, value in inputs.items()}
    return predict_pb2.PredictRequest(model_spec={"name": "default"}, inputs=tensors)


def load(port: int, request: Any, clients: int, seconds: float, streams: int = 1) -> list[float]:
    """The milliseconds of each call, in rising order."""
    with grpc.insecure_channel(f"127.0.0.1:{port}") as channel:  # h2load does not read the status.
        prediction_service_pb2_grpc.PredictionServiceStub(channel).Predict(request)
    with tempfile.TemporaryDirectory() as folder:
        message, body, log = request.SerializeToString(), Path(folder, "body"), Path(folder, "log")
        body.write_bytes(b"\0" + len(message).to_bytes(4, "big") + message)
        command = ["h2load", f"-D{seconds}s", f"-c{clients}", f"-m{streams}", f"-d{body}"]
        command += ["-Hcontent-type: application/grpc", "-Hte: trailers", f"--log-file={log}"]
        url = f"http://127.0.0.1:{port}{PREDICT}"
        subprocess.run([*command, url], stdout=subprocess.DEVNULL, check=True)
        return sorted(int(line.split()[2]) / 1000 for line in log.read_text().splitlines())


def compare(program: Path, model: Path, rounds: int, seconds: int) -> None:
    inputs = one_row(model)
    request, loaded = request_of(inputs), trestle.load(model)
    with (
        running([program, "serve", model, "--port=PORT", "--rest_api_port=0"]) as (ours, _),
        running([sys.executable, __file__, "--tensorflow", model, "PORT"]) as (theirs, _),
    ):
        runs = [[load(p, request, 8, seconds) for p in (ours, theirs)] for _ in range(rounds)]
        alone = statistics.median(load(ours, request, 1, seconds))
    ratios = [len(a) / len(b) for a, b in runs]
    cells = [model.parent.name]
    for times in map(np.concatenate, zip(*runs, strict=True)):
        cells += [f"{len(times) / rounds / seconds:,.0f}", f"{np.percentile(times, 99):.2f}"]
    summary = statistics.geometric_mean(ratios), statistics.median(ratios), min(ratios)
    cells += [f"{ratio:.1f}×" for ratio in summary]
    cells += [f"{alone:.3f}", f"{median_milliseconds(lambda: loaded(**inputs), 1):.3f}"]
    print("|", " | ".join(cells), "|", flush=True)


def megabytes(process: int, field: str = "VmRSS") -> int:
    status = Path(f"/proc/{process}/status").read_text()
    return int(re.findall(rf"{field}:\s*(\d+)", status)[0]) // 1000


def publish(model: Path, base: Path, number: int, is_broken: bool) -> None:
    copy = shutil.copytree(model, base / str(number))
    if is_broken:
        os.truncate(next(copy.glob("variables/*.data-*")), 100)


def soak(program: Path, model: Path, base: Path, seconds: int) -> None:
    request, stop = request_of(one_row(model)), threading.Event()
    publish(model, base, 1, False)
    with running([program, "serve", f"--model_base_path={base}", "--port=PORT"]) as (port, process):
        channel = grpc.insecure_channel(f"127.0.0.1:{port}")
        predict = prediction_service_pb2_grpc.PredictionServiceStub(channel).Predict
        expected = predict(request).outputs

        def call() -> Counter[int]:
            versions = Counter[int]()
            while not stop.wait(0.002):
                reply = predict(request)
                assert reply.outputs == expected
                versions[reply.model_spec.version.value] += 1
            return versions

        with ThreadPoolExecutor() as pool:
            clients = [pool.submit(call) for _ in range(4)]
            time.sleep(2)
            before = megabytes(process)
            for number in range(2, 34):
                publish(model, base, number, number in (10, 20))
                time.sleep(seconds / 32)
                if number > 4:
                    shutil.rmtree(base / str(number - 3))
            after = megabytes(process)
            stop.set()
        versions = sum((client.result() for client in clients), Counter[int]())
        print(f"{versions.total():,} calls of {len(versions)} versions, and none failed.")
        print(f"{before} MB before, {after} MB after, and {megabytes(process, 'VmHWM')} at most.")
        borne, flood = len(load(port, request, 4, 5)), load(port, request, 16, 5, streams=256)
        print(f"In 5 s it bears {borne:,} calls. Flooded, it answers {len(flood):,}, with a median")
        print(f"of {statistics.median(flood):.0f} ms, in {megabytes(process, 'VmHWM')} MB at most.")


def main() -> None:
    if sys.argv[1:2] == ["--tensorflow"]:
        return serve_with_tensorflow(*sys.argv[2:])
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("models", type=Path, nargs="+")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=int, default=3)
    parser.add_argument("--soak", type=int, metavar="SECONDS")
    options = parser.parse_args()
    if options.soak:
        with tempfile.TemporaryDirectory() as base:
            return soak(options.program, options.models[0], Path(base), options.soak)
    print(HEADINGS + "\n" + "|---" * 10 + "|")
    for model in options.models:
        compare(options.program, model, options.rounds, options.seconds)


if __name__ == "__main__":
    main()
