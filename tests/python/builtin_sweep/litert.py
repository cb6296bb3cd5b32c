"""LiteRT in a child process, as a bad file can make it abort or hang."""

import multiprocessing
import os
import tempfile

from ai_edge_litert.interpreter import Interpreter, OpResolverType

KERNELS = {
    "litert": OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
    "xnnpack": OpResolverType.AUTO,
}
SECONDS_PER_CALL = 20


class Failure(Exception):
    pass


def serve(connection, other_end, log):
    other_end.close()  # So that this process ends with the sweep, even if that crashes.
    os.dup2(log.fileno(), 2)
    while True:
        content, inputs, kernels = connection.recv()
        try:
            interpreter = Interpreter(
                model_content=content, experimental_op_resolver_type=KERNELS[kernels]
            )
            connection.send(interpreter.get_signature_runner()(**inputs))
        except (RuntimeError, ValueError, MemoryError) as error:
            connection.send(" ".join(str(error).split()))


class LiteRT:
    def __init__(self):
        self.log = tempfile.TemporaryFile()
        self.start()

    def start(self):
        context = multiprocessing.get_context("fork")
        self.connection, theirs = context.Pipe()
        self.child = context.Process(
            target=serve, args=(theirs, self.connection, self.log), daemon=True
        )
        self.child.start()

    def restart(self):
        self.child.kill()
        self.child.join()
        self.start()

    def run(self, content, inputs, kernels):
        """The outputs by name."""
        try:
            self.connection.send((content, inputs, kernels))
            if not self.connection.poll(SECONDS_PER_CALL):
                raise TimeoutError
            reply = self.connection.recv()
        except (EOFError, OSError) as error:
            self.restart()
            reply = "it hangs" if isinstance(error, TimeoutError) else "it crashes"
        if isinstance(reply, str):
            raise Failure(reply)
        return reply
