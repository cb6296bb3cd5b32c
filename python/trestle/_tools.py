"""Conversion, and passes on MLIR text."""

import ctypes
import json
import os
import tempfile
import warnings
import zipfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from trestle._arrays import as_array, to_storable
from trestle._frameworks import export_model, is_keras_file, is_native
from trestle._library import Error, check, library, native_options, take_text

PathLike = str | os.PathLike[str]
Sample = Mapping[str, ArrayLike]


def _save(path: Path, arrays: Mapping[str, Any]) -> Path:
    # np.savez would take an input named "file" for its own argument.
    with zipfile.ZipFile(path, "w") as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, to_storable(name, array))
    return path


def _arrays_of(index: int, sample: Any) -> dict[str, Any]:
    """A sample's arrays, each with an axis of samples in front."""
    if isinstance(sample, list | tuple) and all(
        np.ndim(item) and hasattr(item, "dtype") for item in sample
    ):
        if len(sample) != 1:
            raise Error(f"calibration sample {index}: give several inputs as a dict, by name")
        sample = sample[0]
    named = sample if isinstance(sample, Mapping) else {"input": sample}
    return {name: as_array(value)[None] for name, value in named.items()}


def _save_samples(folder: Path, samples: Iterable[Sample | ArrayLike]) -> Path:
    if isinstance(samples, Mapping):
        return _save(folder.with_suffix(".npz"), samples)
    folder.mkdir()
    for index, sample in enumerate(samples):
        _save(folder / f"{index:08}.npz", _arrays_of(index, sample))
    if not any(folder.iterdir()):
        raise Error("calibration: there are no samples")
    return folder


def _warn_of_collapse(report: Mapping[str, Any]) -> None:
    for output in report.get("quantization", {}).get("outputs", []):
        if output["collapsed_channels"]:
            message = (
                "{collapsed_channels} of the {channels} channels of the output '{output}' collapse"
            )
            warnings.warn(message.format(**output), stacklevel=3)


def convert(
    model: Any,
    output: PathLike,
    /,
    *,
    calibration: PathLike | Sample | Iterable[Sample | ArrayLike] | None = None,
    input: PathLike | Sample | None = None,
    **options: object,
) -> dict[str, Any]:
    """Converts a model, checks the result against it, writes it, and returns the report.

    The model is a path, a Keras model, a `tf.function` or a `jax.export.Exported`.
    `calibration` gives the inputs of one call after another: by name, or a lone one as it is. A
    dict stands for an .npz file. `input` gives the inputs to verify on. Each may also be a path.
    """
    with tempfile.TemporaryDirectory() as scratch:
        if is_keras_file(model) and os.path.exists(output) and os.path.samefile(model, output):
            raise Error(f"{os.fsdecode(output)}: the output would overwrite the model")
        if not is_native(model):
            model = export_model(model, Path(scratch))
        if isinstance(input, Mapping):
            input = _save(Path(scratch, "input.npz"), input)
        if calibration is not None and not isinstance(calibration, str | os.PathLike):
            calibration = _save_samples(Path(scratch, "calibration"), calibration)
        report = ctypes.c_void_p()
        with native_options({**options, "calibration": calibration, "input": input}) as flags:
            paths = os.fsencode(model), os.fsencode(output)
            check(library.trestle_convert(*paths, flags, ctypes.byref(report)))
    result: dict[str, Any] = json.loads(take_text(report))
    _warn_of_collapse(result)
    return result


def opt(text: str, pipeline: str = "") -> str:
    """Runs passes such as "inline,func.func(canonicalize)" on MLIR text, and returns the result."""
    source, result = text.encode(), ctypes.c_void_p()
    check(library.trestle_opt(source, len(source), pipeline.encode(), ctypes.byref(result)))
    return take_text(result)
