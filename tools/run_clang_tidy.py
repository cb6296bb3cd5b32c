"""Runs clang-tidy on every C file of the project that a build folder compiles."""

import json
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def findings(database: Path, source: Path) -> str:
    done = subprocess.run(
        ["clang-tidy", "--quiet", "-p", str(database), str(source)], capture_output=True, text=True
    )
    return (done.stdout or done.stderr) if done.returncode else ""


def main() -> str | None:
    build = Path(sys.argv[1]).resolve()
    # Clang does not know GCC's options for scheduling.
    text = re.sub(r" -fsched\S+", "", (build / "compile_commands.json").read_text())
    compiled = {Path(command["file"]).resolve() for command in json.loads(text)}
    sources = sorted(path for path in compiled if not path.is_relative_to(build))
    with tempfile.TemporaryDirectory() as name, ThreadPoolExecutor(os.cpu_count()) as pool:
        folder = Path(name)
        (folder / "compile_commands.json").write_text(text)
        return "".join(pool.map(lambda source: findings(folder, source), sources)) or None


if __name__ == "__main__":
    sys.exit(main())
