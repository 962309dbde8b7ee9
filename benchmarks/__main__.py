"""Runs the suites named, or all, and prints a Markdown table for each."""

import importlib
import os
import platform
import sys

SUITES = ("fit", "clustering", "page", "reading", "cp", "maps", "robust", "load")

sys.stdout.write(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}\n")
for suite in sys.argv[1:] or SUITES:
    sys.stdout.write(f"\n## {suite}\n\n| Case | cocluster | Beside | Result |\n| --- | --- | --- | --- |\n")
    for row in importlib.import_module(f"benchmarks.{suite}").rows():
        sys.stdout.write(f"| {' | '.join(row)} |\n")
        sys.stdout.flush()
