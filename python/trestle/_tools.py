"""Conversion, and passes on MLIR text."""

import ctypes
import json
import os
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from trestle._library import check, library, native_options, take_text

PathLike = str | os.PathLike[str]
Sample = Mapping[str, ArrayLike]


def _save(path: Path, arrays: Mapping[str, Any]) -> Path:
    np.savez(path, **arrays)
    return path


def convert(
    model: PathLike,
    output: PathLike,
    /,
    *,
    calibration: PathLike | Iterable[Sample] | None = None,
    input: PathLike | Sample | None = None,
    **options: object,
) -> dict[str, Any]:
    """Converts a model, checks the result against it, writes it, and returns the report.

    `calibration` gives the inputs of one call after another, by name, and `input` those to verify
    on. Each may also be a path, as on the command line.
    """
    with tempfile.TemporaryDirectory() as scratch:
        if isinstance(input, Mapping):
            input = _save(Path(scratch, "input.npz"), input)
        if calibration is not None and not isinstance(calibration, str | os.PathLike):
            samples, calibration = calibration, Path(scratch, "calibration")
            calibration.mkdir()
            for index, sample in enumerate(samples):
                _save(calibration / f"{index:08}.npz", sample)
        report = ctypes.c_void_p()
        with native_options({**options, "calibration": calibration, "input": input}) as flags:
            paths = os.fsencode(model), os.fsencode(output)
            check(library.trestle_convert(*paths, flags, ctypes.byref(report)))
    result: dict[str, Any] = json.loads(take_text(report))
    return result


def opt(text: str, pipeline: str = "") -> str:
    """Runs passes such as "inline,func.func(canonicalize)" on MLIR text, and returns the result."""
    source, result = text.encode(), ctypes.c_void_p()
    check(library.trestle_opt(source, len(source), pipeline.encode(), ctypes.byref(result)))
    return take_text(result)
