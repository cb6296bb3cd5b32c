"""The `trestle` command of a wheel. It stands outside the package, to start without numpy."""

import os
import sys
from pathlib import Path


def main() -> None:
    os.execv(Path(__file__).parent / "trestle/bin/trestle", sys.argv)
