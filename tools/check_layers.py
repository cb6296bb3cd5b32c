"""Checks that each folder of src/ includes only itself and the rows above it."""

import re
import sys
from pathlib import Path

ROWS = [
    ["base"],
    ["wire", "kernels"],
    ["runtime"],
    ["ir"],
    ["text", "rewrite"],
    ["dialects"],
    ["analysis"],
    ["formats"],
    ["passes"],
    ["convert"],
    ["plugin"],
    ["driver"],
    ["api"],
    ["cli", "dropin", "serve"],
]
ROW_OF = {folder: index for index, row in enumerate(ROWS) for folder in row}
INCLUDE = re.compile(r'^#?include "(\w+)/', re.MULTILINE)


def faults(source: Path) -> list[str]:
    found = []
    for path in sorted(source.rglob("*")):
        if path.suffix not in (".c", ".h", ".ops"):
            continue
        own = path.relative_to(source).parts[0]
        if own not in ROW_OF:
            found.append(f"{path}: src/{own} is in no row")
            continue
        for other in sorted(set(INCLUDE.findall(path.read_text()))):
            if other != own and ROW_OF.get(other, len(ROWS)) >= ROW_OF[own]:
                found.append(f"{path}: src/{own} may not include from src/{other}")
    return found


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(__file__).parent.parent / "src")) or None)
