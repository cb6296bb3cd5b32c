"""Runs clang-tidy on every C file of the project that a build folder compiles."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def findings(build: Path, source: Path) -> str:
    done = subprocess.run(
        ["clang-tidy", "--quiet", "-p", str(build), str(source)], capture_output=True, text=True
    )
    return (done.stdout or done.stderr) if done.returncode else ""


def main() -> str | None:
    build = Path(sys.argv[1]).resolve()
    commands = json.loads((build / "compile_commands.json").read_text())
    compiled = {Path(command["file"]).resolve() for command in commands}
    sources = sorted(path for path in compiled if not path.is_relative_to(build))
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return "".join(pool.map(lambda source: findings(build, source), sources)) or None


if __name__ == "__main__":
    sys.exit(main())
