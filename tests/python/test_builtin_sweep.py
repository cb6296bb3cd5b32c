"""The sweep of the tfl builtins finds no fault. It runs in a process without TensorFlow."""

import subprocess
import sys
from pathlib import Path

import pytest
from builtin_sweep.forms import FORMS
from conftest import BUILD

PARTS = 4


@pytest.mark.release_only
@pytest.mark.parametrize("part", range(PARTS))
def test_litert_runs_all_that_the_declarations_allow(part, monkeypatch):
    monkeypatch.setenv("TRESTLE_BUILD", str(BUILD.absolute()))
    done = subprocess.run(
        [sys.executable, "-m", "builtin_sweep", *list(FORMS)[part::PARTS]],
        cwd=Path(__file__).parent,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
