"""Runs the suites named, or the usual ones, and prints a Markdown table for each."""

import importlib
import platform
import sys

from cocluster.cores import n_cores

SUITES = ("fit", "noise", "clustering", "page", "reading", "cp", "maps", "robust", "features", "load")
"""`cells` needs scanpy and `large` 18 GB of disk, so they run only when named."""

sys.stdout.write(f"{platform.machine()}, {n_cores()} cores, Python {platform.python_version()}\n")
for suite in sys.argv[1:] or SUITES:
    module = importlib.import_module(f"benchmarks.{suite}")
    headings = getattr(module, "HEADINGS", ("Case", "cocluster", "Beside", "Result"))
    sys.stdout.write(f"\n## {suite}\n\n| {' | '.join(headings)} |\n| --- | --- | --- | --- |\n")
    for row in module.rows():
        sys.stdout.write(f"| {' | '.join(row)} |\n")
        sys.stdout.flush()
