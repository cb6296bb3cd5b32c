"""Runs .tflite files in LiteRT in another process, since a bad file makes LiteRT abort."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType


def run_calls(path, calls, with_xnnpack):
    kernels = (
        OpResolverType.AUTO if with_xnnpack else OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    )
    interpreter = Interpreter(path, experimental_op_resolver_type=kernels)
    names = list(interpreter.get_signature_list())
    runner = interpreter.get_signature_runner(names[0] if len(names) == 1 else "serving_default")
    results = [runner(**inputs) for inputs in calls]
    return {name: np.stack([result[name] for result in results]) for name in results[0]}


class IsolatedLiteRT:
    """A context manager. Its one process serves all files, until a file ends it."""

    def __enter__(self):
        self.pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        return self

    def __exit__(self, *_):
        self.pool.shutdown()

    def run(self, path, calls, with_xnnpack):
        """Each output's results for all the calls, stacked."""
        try:
            return self.pool.submit(run_calls, str(path), calls, with_xnnpack).result()
        except BrokenProcessPool:
            self.__enter__()
            raise AssertionError(f"LiteRT crashed on {path}, {with_xnnpack=}") from None
