# ruff: noqa: F821
# lit defines `config` and `lit_config`. Run: lit --param build=BUILD_FOLDER tests/lit
import os
from pathlib import Path

import lit.formats

root = Path(__file__).parent
build = Path(lit_config.params.get("build", root.parent.parent / "build")).resolve()

config.name = "trestle"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir", ".pbtxt"]
config.excludes = ["Inputs"]
config.test_source_root = str(root)
config.test_exec_root = str(build / "lit")
config.environment["PATH"] = os.pathsep.join(
    [str(build), "/usr/lib/llvm-19/bin", os.environ["PATH"]]
)
# A sanitizer's report must not pass for the refusal that `not` expects.
config.environment["ASAN_OPTIONS"] = "abort_on_error=1"
config.environment["UBSAN_OPTIONS"] = "abort_on_error=1"
config.environment["TSAN_OPTIONS"] = "abort_on_error=1:halt_on_error=1"
