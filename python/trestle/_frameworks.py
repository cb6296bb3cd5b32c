"""Models that are objects of Keras, TensorFlow or JAX, or files that only Keras reads.

Each is exported by its own framework. Only a Keras file makes this import one.
"""

import importlib
import os
import re
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from trestle._library import Error

_KERAS_SUFFIXES = (".keras", ".h5", ".hdf5")
# Older releases run the Lambda layers of an HDF5 file in spite of safe mode, whatever its name.
_OLDEST_SAFE_KERAS = (3, 11, 3)


def is_keras_file(model: object) -> bool:
    return (
        isinstance(model, str | os.PathLike)
        and os.fsdecode(model).lower().endswith(_KERAS_SUFFIXES)
        and os.path.isfile(model)
    )


def is_native(model: object) -> bool:
    """Whether the library reads the model by itself."""
    return isinstance(model, str | bytes | os.PathLike) and not is_keras_file(model)


def _is_instance(model: object, module: str, *names: str) -> bool:
    """A class of a module that nobody has imported has no instances."""
    kind: Any = sys.modules.get(module)
    for name in names:
        kind = getattr(kind, name, None)
    return isinstance(kind, type) and isinstance(model, kind)


def _load_keras_file(path: str) -> Any:
    try:
        keras = importlib.import_module("keras")
    except ImportError as error:
        raise Error(f"{path}: only Keras reads this file, and it cannot be imported") from error
    release = tuple(map(int, re.findall(r"\d+", keras.__version__)[:3]))
    if release < _OLDEST_SAFE_KERAS:
        needed = ".".join(map(str, _OLDEST_SAFE_KERAS))
        raise Error(
            f"{path}: Keras {keras.__version__} may run code in the file; use {needed} or later"
        )
    try:
        return keras.saving.load_model(path, compile=False, safe_mode=True)
    except (OSError, ValueError, TypeError, KeyError) as error:
        raise Error(f"{path}: Keras cannot load it: {error}") from error


def _concrete(function: Any) -> Any:
    if not hasattr(function, "get_concrete_function"):
        return function
    try:
        return function.get_concrete_function()
    except TypeError as error:
        raise Error(
            "the tf.function has no input_signature; give it one, or pass what its "
            "get_concrete_function returns"
        ) from error


def save_functions(signatures: Mapping[str, Any], folder: Path) -> Path:
    """Writes concrete functions as a SavedModel."""
    tf = sys.modules["tensorflow"]
    root = tf.Module()
    root.captured = [list(function.variables) for function in signatures.values()]
    no_gradients = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
    tf.saved_model.save(root, os.fspath(folder), signatures=dict(signatures), options=no_gradients)
    return folder


def export_model(model: Any, scratch: Path) -> Path:
    """Writes the model under `scratch`, in a form that the library reads."""
    path = scratch / "model"
    if is_keras_file(model):
        model = _load_keras_file(os.path.abspath(os.fsdecode(model)))
    if _is_instance(model, "keras", "Model"):
        model.export(os.fspath(path), verbose=False)
    elif _is_instance(model, "jax", "export", "Exported"):
        path.write_bytes(model.serialize())
    elif _is_instance(model, "tensorflow", "types", "experimental", "Callable"):
        save_functions({"serving_default": _concrete(model)}, path)
    else:
        raise TypeError(
            "a model is a path, a Keras model, a tf.function or a jax.export.Exported, not "
            f"{type(model).__name__}"
        )
    return path
