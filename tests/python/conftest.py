"""Fixtures for the tests that drive the executable. TRESTLE_BUILD names the build folder."""

import importlib
import os
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
# A sanitizer's report must not pass for the exit status 1 of a refusal.
os.environ.setdefault("ASAN_OPTIONS", "abort_on_error=1:allocator_may_return_null=1")
os.environ.setdefault("UBSAN_OPTIONS", "abort_on_error=1")

ROOT = Path(__file__).parent.parent.parent
BUILD = Path(os.environ.get("TRESTLE_BUILD", ROOT / "build"))


def pytest_itemcollected(item):
    # Python cannot load a library that is built with sanitizers.
    if "python" in item.fixturenames:
        item.add_marker(pytest.mark.release_only)


class Trestle:
    """The executable, with a folder for its files."""

    def __init__(self, folder):
        self.folder = folder

    def __call__(self, *arguments, status=0, env=None):
        """Runs it, checks the exit status, and returns the finished process."""
        done = subprocess.run(
            [BUILD / "trestle", *map(str, arguments)],
            capture_output=True,
            errors="replace",
            timeout=120,
            env={**os.environ, **(env or {})},
        )
        assert done.returncode == status, done.stderr
        return done

    def refuses(self, *arguments, status=1):
        """The message of a call that must fail."""
        return self(*arguments, status=status).stderr

    def run(self, model, inputs, *flags, env=None):
        """The outputs of one call, by name."""
        return self.run_calls(model, [(None, inputs)], *flags, env=env)[0]

    def run_calls(self, model, calls, *flags, env=None):
        """The outputs of each (signature, inputs) pair, called in turn on one loaded model."""
        words = []
        for index, (signature, inputs) in enumerate(calls):
            np.savez(self.folder / f"in{index}.npz", **inputs)
            words += ["--then"] if index else []
            words += ["-s", signature] if signature else []
            words += ["-i", self.folder / f"in{index}.npz", "-o", self.folder / f"out{index}.npz"]
        self("run", model, *flags, *words, env=env)
        return [dict(np.load(self.folder / f"out{index}.npz")) for index in range(len(calls))]


@pytest.fixture
def trestle(tmp_path):
    return Trestle(tmp_path)


@pytest.fixture
def checkout(tmp_path):
    """A folder that looks like a built checkout, to write in."""
    (tmp_path / "build").symlink_to(BUILD)
    for folder in ("examples", "include"):
        (tmp_path / folder).symlink_to(ROOT / folder)
    return tmp_path


@pytest.fixture
def python(checkout):
    """Runs a script with the module, laid out as in a wheel, and returns what it prints."""
    package = shutil.copytree(ROOT / "python/trestle", checkout / "site/trestle")
    (package / "lib").symlink_to(BUILD)

    def run(script, **env):
        (checkout / "script.py").write_text(textwrap.dedent(script))
        done = subprocess.run(
            [sys.executable, "script.py"],
            cwd=checkout,
            env={**os.environ, "PYTHONPATH": str(package.parent), **env},
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert done.returncode == 0 and "Exception ignored" not in done.stderr, done.stderr
        return done.stdout

    return run


@pytest.fixture(scope="session")
def module(tmp_path_factory):
    """The Python module, in this process."""
    package = shutil.copytree(ROOT / "python/trestle", tmp_path_factory.mktemp("site") / "trestle")
    (package / "lib").symlink_to(BUILD)
    sys.path.insert(0, str(package.parent))
    return importlib.import_module("trestle")


def compile_program(source, output, *flags):
    """With the sanitizers of the build, whose libraries it may then link."""
    cache = (BUILD / "CMakeCache.txt").read_text()
    sanitizers = {"SANITIZE": "address,undefined", "SANITIZE_THREADS": "thread"}
    flags += tuple(
        f"-fsanitize={kind}"
        for name, kind in sanitizers.items()
        if f"TRESTLE_{name}:BOOL=ON" in cache
    )
    subprocess.run(["cc", "-Wall", "-Werror", source, "-o", output, *flags], check=True)
    return output


@pytest.fixture(scope="session")
def tf():
    import tensorflow

    return tensorflow
