"""Reading 17,500 × 123 × 10 from CSV. Each read runs in a new process, so that its peak memory is its own."""

import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.timing import Row, versus

_MEASURE = """
import re, time, numpy as np
{imports}
start = time.perf_counter()
x = {reader}
seconds = time.perf_counter() - start
assert {check}
print(seconds, re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""
_IMPORTS = "import pandas as pd, xarray; from cocluster import read_tensor"
_CASES = {
    "17,500 × 1,230 matrix with its sample sheet": (
        "read_tensor('matrix.csv', samples='sheet.csv')",
        "pd.read_csv('sheet.csv').join(pd.read_csv('matrix.csv', index_col=0).T, on='sample')"
        ".drop(columns='sample').pivot(index='drug', columns='line').to_numpy()",
    ),
    "Long CSV of 21.5 million rows": (
        "read_tensor('long.csv')",
        "pd.read_csv('long.csv').pivot(index='gene', columns=['drug', 'line'], values='value').to_numpy()",
    ),
}


def rows() -> Iterator[Row]:
    """Time each layout beside pandas."""
    with tempfile.TemporaryDirectory() as folder:
        _write(Path(folder))
        for case, readers in _CASES.items():
            (ours, our_peak), (theirs, their_peak) = (
                measure(_IMPORTS, reader, "x.size == 17_500 * 1230", folder) for reader in readers
            )
            yield versus(case, ours, "pandas and a pivot", theirs, f"{our_peak:.2f} GB against {their_peak:.2f} GB")


def _write(folder: Path) -> None:
    sheet = pl.DataFrame(
        [(f"S{n}", f"drug{n // 10}", f"line{n % 10}") for n in range(1230)], ["sample", "drug", "line"], orient="row"
    )
    values = pl.DataFrame(np.random.default_rng(0).normal(size=(17_500, 1230)), list(sheet["sample"]))
    matrix = values.insert_column(0, pl.Series("gene", [f"G{n}" for n in range(17_500)]))
    sheet.write_csv(folder / "sheet.csv")
    matrix.write_csv(folder / "matrix.csv", float_precision=5)
    long = matrix.unpivot(index="gene", variable_name="sample").join(sheet, on="sample")
    long.select("gene", "drug", "line", "value").write_csv(folder / "long.csv", float_precision=5)


def measure(imports: str, reader: str, check: str, folder: str) -> tuple[float, float]:
    """Return the median seconds and peak gigabytes of three reads, whose result `x` must pass a check."""
    command = [sys.executable, "-c", _MEASURE.format(imports=imports, reader=reader, check=check)]
    runs = [subprocess.check_output(command, cwd=folder).split() for _ in range(3)]
    return statistics.median(float(run[0]) for run in runs), statistics.median(int(run[1]) for run in runs) * 1024e-9
