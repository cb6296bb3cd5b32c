"""Converts each tfl builtin in all that its declaration allows, and runs the file in LiteRT.

    cd tests/python && python -m builtin_sweep [--all] [-v] [OP | 'NAME OF A CASE']...

A case is one op. If `tfl-runtime-verify{exact}` accepts it, it must convert. The tf ops that it
stands for are converted too, if they can be. With and without XNNPACK, each file must then give the
result of those tf ops, which for a quantized case run in float. Our runtime must give that of
LiteRT's own kernels.

Of the combinations of types, forms, shapes, layouts and values, enough are run to cover each pair.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np

from builtin_sweep.cases import choices_of
from builtin_sweep.declarations import read_declarations
from builtin_sweep.forms import FORMS, NOT_SWEPT
from builtin_sweep.sweep import BUILD, Sweep


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("names", nargs="*")
    parser.add_argument("--all", action="store_true", help="run every combination")
    parser.add_argument("-v", action="store_true", help="print each case")
    arguments = parser.parse_args()
    declarations = read_declarations(BUILD / "trestle")
    if unknown := set(declarations) ^ {*FORMS, *NOT_SWEPT}:
        sys.exit(f"the declarations and the forms differ in: {', '.join(unknown)}")
    np.seterr(all="ignore")
    with tempfile.TemporaryDirectory() as folder:
        sweep, total = Sweep(Path(folder), arguments.v), 0
        for name in arguments.names or FORMS:
            op, _, rest = name.partition(":")
            recipes = [
                r for r in choices_of(op, declarations[op]) if not rest or r.name.startswith(name)
            ]
            count = (
                sum(map(sweep.check, recipes))
                if rest or arguments.all
                else sweep.cover_pairs(recipes)
            )
            if not count:
                print(f"{name} => no case runs")
            sweep.fault_count += not count
            total += count
    print(f"{total} cases, {sweep.fault_count} faults")
    return sweep.fault_count > 0


sys.exit(main())
