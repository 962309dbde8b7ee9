"""Runs the suites named, or all, and prints a Markdown table for each."""

import importlib
import os
import platform
import sys

SUITES = ("fit", "noise", "clustering", "page", "reading", "cells", "cp", "maps", "robust", "features", "load", "large")

sys.stdout.write(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}\n")
for suite in sys.argv[1:] or SUITES:
    module = importlib.import_module(f"benchmarks.{suite}")
    headings = getattr(module, "HEADINGS", ("Case", "cocluster", "Beside", "Result"))
    sys.stdout.write(f"\n## {suite}\n\n| {' | '.join(headings)} |\n| --- | --- | --- | --- |\n")
    for row in module.rows():
        sys.stdout.write(f"| {' | '.join(row)} |\n")
        sys.stdout.flush()
