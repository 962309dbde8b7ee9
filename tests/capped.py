"""Runs Python apart from the tests, under a cap on memory and time, so that a crash or a hang fails only its test."""

import os
import subprocess
import sys
from pathlib import Path

_CAP = "import resource; resource.setrlimit(resource.RLIMIT_DATA, (3 * 10**9,) * 2)\n"


def capped(code, *arguments, **environment):
    """Run some code, which must succeed, and return its output as bytes."""
    own = {"PYTHONPATH": str(Path(__file__).resolve().parents[1]), "OPENBLAS_NUM_THREADS": "1"}
    command = [sys.executable, "-c", _CAP + code, *map(str, arguments)]
    ended = subprocess.run(command, env=os.environ | own | environment, capture_output=True, timeout=180)
    assert ended.returncode == 0, ended.stderr.decode(errors="replace")
    return ended.stdout
