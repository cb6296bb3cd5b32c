"""Trestle: load, run and convert TensorFlow and JAX models, without TensorFlow or JAX.

    model = trestle.load("saved_model/")
    scores = model(image=array)["scores"]
    trestle.convert("saved_model/", "model.tflite", quantize="int8", calibration=samples)

Keyword options are the long flags of the command line, with `_` for `-`. A list gives a flag
several times, `True` gives one that takes no value, and a dict gives `NAME=VALUE` pairs.
"""

from trestle import lite
from trestle._library import Error, version
from trestle._model import Cancellation, Model, Signature, TensorSpec, Variables, load
from trestle._tools import convert, opt

__version__: str = version()
__all__ = [
    "Cancellation",
    "Error",
    "Model",
    "Signature",
    "TensorSpec",
    "Variables",
    "convert",
    "lite",
    "load",
    "opt",
]
