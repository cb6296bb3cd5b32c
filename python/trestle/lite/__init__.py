"""LiteRT's interpreter and TensorFlow's converter, for programs that are written against those.

    from trestle.lite import Interpreter   # For ai_edge_litert.interpreter, or tf.lite.

docs/drop-ins.md says where they differ.
"""

from trestle.lite._converter import (
    OpsSet,
    Optimize,
    RepresentativeDataset,
    TargetSpec,
    TFLiteConverter,
)
from trestle.lite._interpreter import Interpreter, OpResolverType, SignatureRunner, load_delegate

__all__ = [
    "Interpreter",
    "OpResolverType",
    "OpsSet",
    "Optimize",
    "RepresentativeDataset",
    "SignatureRunner",
    "TFLiteConverter",
    "TargetSpec",
    "load_delegate",
]
