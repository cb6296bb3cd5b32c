"""Loaded models, and their signatures."""

import contextlib
import ctypes
import functools
import os
import tempfile
import threading
import weakref
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike, NDArray

from trestle._calls import Outputs, call, get_variable, set_variable
from trestle._frameworks import export_model, is_native
from trestle._library import SignatureView, Tensor, check, dtype_name, library, native_options

_MODELS_TIMEOUT = -1
_SAVED_MODEL, _CHECKPOINT = 0, 1


@dataclass(frozen=True)
class TensorSpec:
    """An input or an output. `None` stands for a dimension or a shape that is not fixed."""

    dtype: str
    shape: tuple[int | None, ...] | None


def _specs(tensors: list[Tensor]) -> dict[str, TensorSpec]:
    def shape(tensor: Tensor) -> tuple[int | None, ...] | None:
        if tensor.rank < 0:
            return None
        return tuple(None if dim < 0 else dim for dim in tensor.dims[: tensor.rank])

    return {os.fsdecode(t.name): TensorSpec(dtype_name(t.dtype), shape(t)) for t in tensors}


def _free(handle: ctypes.c_void_p, runners: list[int], _content: object) -> None:
    for runner in runners:
        library.trestle_runner_free(runner)
    library.trestle_model_free(handle)


class _Native:
    """The library's model, and the runners that no thread is using."""

    def __init__(self, content: object) -> None:
        self.handle = ctypes.c_void_p()  # Owned before it is set, as Ctrl-C may come at any line.
        self.idle: list[int] = []
        # At exit, another thread may still be in a call.
        weakref.finalize(self, _free, self.handle, self.idle, content).atexit = False

    def take_runner(self) -> int:
        try:
            return self.idle.pop()
        except IndexError:
            runner = ctypes.c_void_p()
            check(library.trestle_runner_create(self.handle, ctypes.byref(runner)))
            return runner.value or 0

    def return_runner(self, runner: int) -> None:
        self.idle.append(runner)


def _free_state(state: ctypes.c_void_p, _model: _Native) -> None:
    library.trestle_state_free(state)


class _NativeState:
    """A state of a model, whose runners it borrows."""

    def __init__(self, source: "_Native | _NativeState") -> None:
        self._model: _Native = source if isinstance(source, _Native) else source._model
        self.handle, self._state = self._model.handle, ctypes.c_void_p()
        weakref.finalize(self, _free_state, self._state, self._model).atexit = False
        check(library.trestle_state_create(self.handle, ctypes.byref(self._state)))

    def take_runner(self) -> int:
        runner = self._model.take_runner()
        library.trestle_runner_set_state(runner, self._state)
        return runner

    def return_runner(self, runner: int) -> None:
        library.trestle_runner_set_state(runner, None)
        self._model.return_runner(runner)


@contextlib.contextmanager
def _runner_of(native: _Native | _NativeState) -> Iterator[int]:
    runner = native.take_runner()
    try:
        yield runner
    finally:
        native.return_runner(runner)


class Cancellation:
    """Lets another thread stop the calls that it is given to, and no others."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._runners: list[int] = []
        self._is_cancelled = False

    def cancel(self) -> None:
        """Calls that are under way, and any that come later, raise `Error`."""
        with self._lock:
            self._is_cancelled = True
            for runner in self._runners:
                library.trestle_runner_cancel(runner)

    @contextlib.contextmanager
    def _watching(self, runner: int) -> Iterator[None]:
        with self._lock:
            self._runners.append(runner)
            if self._is_cancelled:
                library.trestle_runner_cancel(runner)
        try:
            yield
        finally:
            with self._lock:
                self._runners.remove(runner)
                library.trestle_runner_resume(runner)


class Signature:
    """An entry point of a model. Any number of threads may call it at once."""

    def __init__(self, native: _Native | _NativeState, view: SignatureView) -> None:
        self._native, self._address = native, ctypes.addressof(view)
        self.name: str = os.fsdecode(view.name)
        self.inputs: dict[str, TensorSpec] = _specs(view.inputs[: view.input_count])
        self.outputs: dict[str, TensorSpec] = _specs(view.outputs[: view.output_count])
        self._names = tuple(os.fsdecode(t.name) for t in view.outputs[: view.output_count])

    def __call__(self, /, **inputs: ArrayLike) -> Outputs:
        return self._call(inputs)

    def _call(self, inputs: dict[str, ArrayLike]) -> Outputs:
        runner = self._native.take_runner()
        try:
            return call(runner, self._address, self._names, inputs)
        finally:
            self._native.return_runner(runner)

    def run(
        self,
        inputs: Mapping[str, ArrayLike],
        *,
        timeout: float | None = None,
        cancellation: Cancellation | None = None,
    ) -> Outputs:
        """A call with a limit of its own, in seconds, or one that can be cancelled."""
        if timeout is not None and not timeout > 0:
            raise ValueError("the timeout must be positive")
        runner = self._native.take_runner()
        try:
            library.trestle_runner_set_timeout(runner, timeout or _MODELS_TIMEOUT)
            with (cancellation or Cancellation())._watching(runner):
                return call(runner, self._address, self._names, dict(inputs))
        finally:
            library.trestle_runner_set_timeout(runner, _MODELS_TIMEOUT)
            self._native.return_runner(runner)


class Variables(Mapping[str, NDArray[Any]]):
    """A model's variables, by name. Reading one gives a copy, and assigning to one sets it."""

    def __init__(self, native: _Native | _NativeState) -> None:
        count = library.trestle_model_variable_count(native.handle)
        views = [library.trestle_model_variable(native.handle, i).contents for i in range(count)]
        self._native = native
        self._views = {os.fsdecode(view.type.name): view for view in views}
        self.specs: dict[str, TensorSpec] = _specs([view.type for view in views])
        self.frozen: set[str] = {name for name, view in self._views.items() if view.is_frozen}

    def __len__(self) -> int:
        return len(self._views)

    def __iter__(self) -> Iterator[str]:
        return iter(self._views)

    def __contains__(self, name: object) -> bool:
        return name in self._views

    def __getitem__(self, name: str) -> NDArray[Any]:
        with _runner_of(self._native) as runner:
            return get_variable(runner, ctypes.addressof(self._views[name]), name)

    def __setitem__(self, name: str, value: ArrayLike) -> None:
        with _runner_of(self._native) as runner:
            set_variable(runner, name, value)


class Model:
    """What `load` gives. Calling it calls its default signature."""

    def __init__(self, native: _Native | _NativeState) -> None:
        self._native = native
        count = library.trestle_model_signature_count(native.handle)
        views = [library.trestle_model_signature(native.handle, i).contents for i in range(count)]
        self.signatures: dict[str, Signature] = {
            os.fsdecode(view.name): Signature(native, view) for view in views
        }
        self._default: Signature | None = None

    def __call__(self, /, **inputs: ArrayLike) -> Outputs:
        return (self._default or self._find_default())._call(inputs)

    def conversation(self) -> "Model":
        """The same model with variables and tables of its own, as they were when it was loaded.

        It shares the weights, and its calls run concurrently with those of other conversations.
        """
        return Model(_NativeState(self._native))

    def reset(self) -> None:
        """Makes its variables and tables what they were when the model was loaded."""
        with _runner_of(self._native) as runner:
            check(library.trestle_runner_reset_state(runner))

    @functools.cached_property
    def variables(self) -> Variables:
        return Variables(self._native)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Writes the SavedModel that it came from, with its variables and tables as they are."""
        with _runner_of(self._native) as runner:
            check(library.trestle_save(runner, os.fsencode(folder), _SAVED_MODEL))

    def save_checkpoint(self, folder: str | os.PathLike[str]) -> None:
        """Writes them as a checkpoint, which `tf.train.latest_checkpoint(folder)` finds."""
        with _runner_of(self._native) as runner:
            check(library.trestle_save(runner, os.fsencode(folder), _CHECKPOINT))

    def _find_default(self) -> Signature:
        view = ctypes.POINTER(SignatureView)()
        check(library.trestle_model_find_signature(self._native.handle, None, ctypes.byref(view)))
        self._default = self.signatures[os.fsdecode(view.contents.name)]
        return self._default


def load(model: Any, /, **options: object) -> Model:
    """Loads a model by its path, or from the `bytes` of a file.

    It may also be a Keras model, a `tf.function` or a `jax.export.Exported`.
    """
    if not is_native(model):
        with tempfile.TemporaryDirectory() as scratch:
            return load(export_model(model, Path(scratch)), **{**options, "files": "copy"})
    if isinstance(model, bytes):
        options = {"files": "map", **options}  # Bytes cannot change, so they need no copy.
    native = _Native(model)
    result = ctypes.byref(native.handle)
    with native_options(options) as flags:
        if isinstance(model, bytes):
            check(library.trestle_model_load_memory(model, len(model), flags, result))
        else:
            check(library.trestle_model_load(os.fsencode(model), flags, result))
    return Model(native)
