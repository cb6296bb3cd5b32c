"""For each TensorFlow op, a way to draw a graph that uses it: `CASES[name](draw)`."""

import importlib
import pkgutil

from .table import CASES, DRAW_COUNTS

for module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{module.name}")

__all__ = ["CASES", "DRAW_COUNTS"]
