"""For each TensorFlow op, a way to draw a graph that uses it: `CASES[name](draw)`."""

from . import arithmetic, arrays, layers, special, state, text  # noqa: F401
from .table import CASES

__all__ = ["CASES"]
