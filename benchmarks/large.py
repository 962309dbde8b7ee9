"""Past memory: from a file to the co-clusters of three layers, beside the usual size, and on Dask's workers.

``python -m benchmarks.large 20000 1100 50`` sets the size. The temporary folder needs room for four times the tensor.
"""

import multiprocessing
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor, wait
from functools import partial
from math import prod
from pathlib import Path

import numpy as np
import psutil
import xarray as xr

from benchmarks.timing import Row, spoken
from cocluster import find_coclusters, preprocess, read_tensor, sparse_cp
from cocluster.decompose.algebra.unfolding import khatri_rao
from cocluster.tensor import shape_text
from tests.noises import wide_layers

HEADINGS = ("Case", "Read, prepare, fit, three cuts", "Time a cell", "Peak own memory")
USUAL, LARGE = (17_500, 123, 10), (20_000, 1100, 50)
_MODES = ("gene", "drug", "line")
_ROWS = 100


def rows(shape: tuple[int, ...] = LARGE) -> Iterator[Row]:
    """Time each case in a process of its own. The files are in the page cache, if that has room."""
    with tempfile.TemporaryDirectory() as folder:
        usual, large = (_screen(size, Path(folder) / name) for size, name in ((USUAL, "usual.npy"), (shape, "x.npy")))
        times, peak = _measured(partial(_from_file, usual))
        unit = sum(times) / prod(USUAL)

        def row(case: str, times: list[float], peak: int, n_cells: int = prod(shape)) -> Row:
            each = sum(times) / n_cells
            relative = f"{each * 1e9:.0f} ns, {each / unit:.2f} ×"
            return Row(case, " + ".join(map(spoken, times)), relative, f"{peak / 1e9:.2f} GB")

        yield row(f"{shape_text(USUAL)}, in memory", times, peak, prod(USUAL))
        yield row(f"{shape_text(shape)}, .npy", *_measured(partial(_from_file, large)))
        cells = xr.DataArray(np.load(large, "r"), dims=_MODES, name="x")
        cells.to_netcdf(netcdf := large.with_suffix(".nc"), engine="h5netcdf")
        yield row("The same, NetCDF", *_measured(partial(_from_file, netcdf)))
        netcdf.unlink()
        for n_workers in (1, 2):
            case = f"The same, Dask with {n_workers} × 1 thread (all processes)"
            yield row(case, *_measured(partial(_on_workers, large, n_workers)))


def _screen(shape: tuple[int, ...], path: Path) -> Path:
    """Write a tensor like `tests.noises.realistic`, a few rows at a time."""
    rng = np.random.default_rng(0)
    factors, weights = wide_layers(rng, shape)
    columns = weights[:, None] * khatri_rao(factors[1:]).T
    cells = np.lib.format.open_memmap(path, "w+", np.float32, shape)
    for top in range(0, shape[0], _ROWS):
        part = factors[0][top : top + _ROWS] @ columns
        part += rng.standard_t(5, part.shape) * np.exp(0.4 * rng.normal(size=(len(part), 1)))
        cells[top : top + _ROWS] = part.reshape(-1, *shape[1:])
    cells.flush()
    return path


def _analysed(read: Callable[[], xr.DataArray]) -> list[float]:
    marks = [time.perf_counter()]
    x = read()
    marks.append(time.perf_counter())
    x = preprocess(x, center_within="gene")
    marks.append(time.perf_counter())
    model = sparse_cp(x, 3)
    marks.append(time.perf_counter())
    for layer in range(model.n_layers):
        find_coclusters(x, model, layer)
    return np.diff([*marks, time.perf_counter()]).tolist()


def _from_file(path: Path) -> list[float]:
    return _analysed(partial(read_tensor, path, _MODES))


def _on_workers(path: Path, n_workers: int) -> list[float]:
    from dask import array, delayed
    from distributed import Client

    def read() -> xr.DataArray:
        cells = np.load(path, "r")
        spans = [slice(top, top + _ROWS) for top in range(0, len(cells), _ROWS)]
        parts = [array.from_delayed(delayed(_rows)(path, at), cells[at].shape, cells.dtype) for at in spans]
        return xr.DataArray(array.concatenate(parts), dims=_MODES)

    with Client(
        n_workers=n_workers, threads_per_worker=1, memory_limit="2GB", host="127.0.0.1", dashboard_address=None
    ):
        return _analysed(read)


def _rows(path: Path, at: slice) -> np.ndarray:
    return np.array(np.load(path, "r")[at])


def _measured(work: Callable[[], list[float]]) -> tuple[list[float], int]:
    """Return the times, and the most memory that the processes held besides the files that they mapped."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        result, peak = pool.submit(work), 0
        while not wait([result], 0.1).done:
            peak = max(peak, sum(map(_own_bytes, psutil.Process().children(recursive=True))))
        return result.result(), peak


def _own_bytes(process: psutil.Process) -> int:
    try:
        memory = process.memory_info()
    except psutil.NoSuchProcess:
        return 0
    return memory.rss - getattr(memory, "shared", 0)


if __name__ == "__main__":
    for line in rows(tuple(map(int, sys.argv[1:])) or LARGE):
        sys.stdout.write(f"| {' | '.join(line)} |\n")
        sys.stdout.flush()
