"""The C API, through ctypes, which releases the GIL for each call."""

import atexit
import contextlib
import ctypes
import functools
import os
import threading
from collections.abc import Iterator, Mapping
from ctypes import POINTER, c_char_p, c_int, c_int64, c_size_t, c_void_p
from pathlib import Path

OUT_OF_MEMORY, STOPPED = 3, 4


class Error(Exception):
    """A model, an input or an option is bad. The message is that of the command line."""


class Tensor(ctypes.Structure):
    _fields_ = [
        ("name", c_char_p),
        ("dtype", c_int),
        ("rank", c_int),
        ("dims", POINTER(c_int64)),
        ("data", c_void_p),
    ]


class SignatureView(ctypes.Structure):
    _fields_ = [
        ("name", c_char_p),
        ("input_count", c_int),
        ("output_count", c_int),
        ("inputs", POINTER(Tensor)),
        ("outputs", POINTER(Tensor)),
    ]


class VariableView(ctypes.Structure):
    _fields_ = [("type", Tensor), ("is_frozen", c_int)]


library = ctypes.CDLL(str(Path(__file__).parent / "lib/libtrestle.so"))
for _name, _result, _arguments in [
    ("version", c_char_p, []),
    ("error", c_char_p, []),
    ("on_sigint", None, [c_void_p]),
    ("free", None, [c_void_p]),
    ("dtype_name", c_char_p, [c_int]),
    ("options_create", c_void_p, []),
    ("options_set", c_int, [c_void_p, c_char_p, c_char_p]),
    ("options_free", None, [c_void_p]),
    ("model_load", c_int, [c_char_p, c_void_p, c_void_p]),
    ("model_load_memory", c_int, [c_char_p, c_size_t, c_void_p, c_void_p]),
    ("model_free", None, [c_void_p]),
    ("model_signature_count", c_int, [c_void_p]),
    ("model_signature", POINTER(SignatureView), [c_void_p, c_int]),
    ("model_find_signature", c_int, [c_void_p, c_char_p, c_void_p]),
    ("runner_create", c_int, [c_void_p, c_void_p]),
    ("runner_free", None, [c_void_p]),
    ("runner_set_timeout", None, [c_void_p, ctypes.c_double]),
    ("runner_cancel", None, [c_void_p]),
    ("runner_resume", None, [c_void_p]),
    ("state_create", c_int, [c_void_p, c_void_p]),
    ("state_free", None, [c_void_p]),
    ("runner_set_state", c_int, [c_void_p, c_void_p]),
    ("runner_reset_state", c_int, [c_void_p]),
    ("model_variable_count", c_int, [c_void_p]),
    ("model_variable", POINTER(VariableView), [c_void_p, c_int]),
    ("save", c_int, [c_void_p, c_char_p, c_int]),
    ("convert", c_int, [c_char_p, c_char_p, c_void_p, c_void_p]),
    ("opt", c_int, [c_char_p, c_size_t, c_char_p, c_void_p]),
]:
    getattr(library, f"trestle_{_name}").restype = _result
    getattr(library, f"trestle_{_name}").argtypes = _arguments


def version() -> str:
    return os.fsdecode(library.trestle_version())


def dtype_name(number: int) -> str:
    return os.fsdecode(library.trestle_dtype_name(number))


# What a handler of a signal has raised within the main thread's call.
_raised: list[BaseException] = []


def _run_signal_handlers() -> Iterator[bool]:
    """Each step runs the pending handlers, and yields whether one has raised.

    Python may run a handler as soon as it enters any code, and ctypes would swallow what that
    raises. A generator, unlike a function, is entered inside its `try`.
    """
    while True:
        try:
            yield bool(_raised)
            _raised.clear()
            ctypes.pythonapi.PyErr_CheckSignals()
        except GeneratorExit:
            return
        except BaseException as error:
            _raised.append(error)


_handlers = _run_signal_handlers()
next(_handlers)
_should_stop = ctypes.CFUNCTYPE(c_int)(functools.partial(next, _handlers, True))
library.trestle_on_sigint(_should_stop)
atexit.register(library.trestle_on_sigint, None)


def check(status: int) -> None:
    if status == STOPPED and _raised and threading.current_thread() is threading.main_thread():
        raise _raised.pop()
    if status:
        kind = MemoryError if status == OUT_OF_MEMORY else Error
        raise kind(library.trestle_error().decode(errors="replace"))


def take_text(pointer: c_void_p) -> str:
    """Text that the library has allocated, which is then freed."""
    try:
        return ctypes.string_at(pointer).decode()
    finally:
        library.trestle_free(pointer)


def _flag_values(value: object) -> list[str]:
    if value is None or isinstance(value, bool):
        return [""] if value else []
    if isinstance(value, Mapping):
        return [f"{name}={_flag_text(item)}" for name, item in value.items()]
    return [str(item) for item in value] if isinstance(value, list | tuple) else [str(value)]


def _flag_text(value: object) -> str:
    if not isinstance(value, list | tuple):
        return str(value)
    return "x".join("?" if dim is None else str(dim) for dim in value)


@contextlib.contextmanager
def native_options(options: Mapping[str, object]) -> Iterator[int]:
    handle = library.trestle_options_create()
    if not handle:
        raise MemoryError
    try:
        for name, value in options.items():
            for text in _flag_values(value):
                flag = name.replace("_", "-").encode()
                check(library.trestle_options_set(handle, flag, os.fsencode(text)))
        yield handle
    finally:
        library.trestle_options_free(handle)
