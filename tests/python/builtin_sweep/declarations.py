"""The element types that each tfl op declares, as `trestle opt -print-reference` lists them."""

import re
import subprocess

import numpy as np

NUMPY_TYPES = {
    "f32": np.float32,
    "f16": np.float16,
    "bf16": np.float32,  # It enters and leaves a case through a cast.
    "f64": np.float64,
    "i1": np.bool_,
    "i8": np.int8,
    "i16": np.int16,
    "i32": np.int32,
    "i64": np.int64,
    "ui8": np.uint8,
    "ui16": np.uint16,
    "ui32": np.uint32,
    "ui64": np.uint64,
    "complex<f32>": np.complex64,
    "complex<f64>": np.complex128,
    "!tf_type.string": np.object_,
}
STORAGE_TYPES = {"QI4": np.int8, "QI8": np.int8, "QUI8": np.uint8, "QI16": np.int16}
ANY_TYPE = [*NUMPY_TYPES, "QI8", "QUI8", "QI16"]

DESCRIPTIONS = {
    **{f"{bits}-bit float": [f"f{bits}"] for bits in (16, 32, 64)},
    **{f"{bits}-bit signless integer": [f"i{bits}"] for bits in (1, 8, 16, 32, 64)},
    **{f"{bits}-bit unsigned integer": [f"ui{bits}"] for bits in (8, 16, 32, 64)},
    **{f"complex type with {bits}-bit float elements": [f"complex<f{bits}>"] for bits in (32, 64)},
    **{f"{name} type": [name] for name in STORAGE_TYPES},
    "32/64-bit signless integer": ["i32", "i64"],
    "integer": ["i32", "i64"],
    "bfloat16 type": ["bf16"],
    "TFLite string type": ["!tf_type.string"],
    "any type": ANY_TYPE,
    # A bias gets the type that its layer asks for.
    "QI32 type": [],
    "QI64 type": [],
    "none type": [],
    # No signature takes these, and the converter makes none.
    "QI2 type": [],
    "2-bit signless integer": [],
    "4-bit signless integer": [],
    "TFLite quint8 type": [],
}


def element_types(description):
    names = re.sub(r"(variadic of )?(\S+D )?tensor of | values", "", description).split(" or ")
    return [element for name in names for element in DESCRIPTIONS[name]]


def read_declarations(executable):
    """For each op, the descriptions of its operands and of its results."""
    reference = subprocess.check_output([executable, "opt", "-print-reference"], text=True)
    return {
        name: [
            re.findall(rf"^- {role} `\w+`[^:]*: (.*)", text, re.M) for role in ("operand", "result")
        ]
        for name, text in re.findall(r"^### `tfl\.(\w+)`\n\n((?:- .*\n)*)", reference, re.M)
    }
