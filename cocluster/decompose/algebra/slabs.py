"""A pass over an array, as work on runs of its rows whose results add up.

The rows fall into slabs, which threads or a Dask cluster share out, and a slab into chunks that stay in the processor's
cache. Both depend on the array's shape alone, so every sum is taken in the same order on any number of cores. The array
may be in memory, mapped from a file, or Dask's.
"""

import math
import shutil
import sys
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from cocluster.decompose.algebra.threads import in_parallel, one_thread
from cocluster.errors import InputError
from cocluster.tensor import Floats, is_in_memory

CHUNK_CELLS, SLAB_CELLS = 2**17, 2**24
N_SLABS = 32
"""An array has this many slabs, unless they would be smaller than a chunk or larger than `SLAB_CELLS`."""

SHARED_CELLS = 2**22
"""A smaller array is scanned on one thread: handing its chunks over would take longer than the work on them."""

HELD_CELLS = 2**27
"""What is made from a larger array that is not in memory goes to a temporary file."""

Sums: TypeAlias = tuple[Any, ...]
Work: TypeAlias = Callable[[Floats, slice], tuple[Any, Sums]]
"""Given a chunk and which rows it holds, returns an array with a row for each or None, and things to add up.

On a cluster it is pickled, so it must not hold the array.
"""
Make: TypeAlias = Callable[[Floats, slice], np.ndarray]


def scanned(cells: Any, work: Work, least_rows: int = 1) -> tuple[Floats, Sums]:
    """Return the rows' results one under another, and the sums. A chunk has at least `least_rows`."""
    step, slabs = _layout(cells.shape, least_rows)
    if _is_on_cluster(cells):
        import dask

        return _joined(dask.compute(*_tasks(cells, slabs, partial(_scan, work, step))))
    if step >= len(cells):
        return work(np.asarray(cells), slabs[0])
    if cells.size < SHARED_CELLS:
        return _joined(_scan(work, step, np.asarray(cells[slab]), slab) for slab in slabs)
    total = _Total()
    in_parallel(lambda n: total.add(n, _scan(work, step, np.asarray(cells[slabs[n]]), slabs[n])), range(len(slabs)))
    return total.joined()


def derived(cells: Any, make: Make, dtype: Any = np.float32) -> Floats:
    """Return a matrix with the same rows and as many cells, each chunk made from the same one of `cells` as a matrix.

    It lies in memory, in a temporary file or on the cluster, as suits `cells`.
    """
    shape = len(cells), math.prod(cells.shape[1:])
    step, slabs = _layout(shape, 1)
    if _is_on_cluster(cells):
        from dask import array

        tasks = _tasks(
            cells, slabs, lambda slab, rows: _fill(make, step, slab, rows, np.empty((len(slab), shape[1]), dtype))
        )
        parts = [array.from_delayed(t, (s.stop - s.start, shape[1]), dtype) for t, s in zip(tasks, slabs, strict=True)]
        return array.concatenate(parts).persist()
    matrix = room_like(cells, shape, dtype)
    in_parallel(lambda slab: _fill(make, step, np.asarray(cells[slab]), slab, matrix[slab]), slabs)
    return matrix


def settled(cells: Any, lead: int) -> Floats:
    """Return an array as it is, or a Dask array worked out once, in slabs along a mode."""
    if isinstance(cells, np.ndarray):
        return cells
    by_row = np.moveaxis(cells, lead, 0)
    return np.moveaxis(derived(by_row, lambda chunk, _: chunk, cells.dtype).reshape(by_row.shape), 0, lead)


def room_like(cells: Any, shape: Sequence[int], dtype: Any) -> Floats:
    """Return an empty array for something that is made from `cells`."""
    return (
        np.empty(shape, dtype) if is_in_memory(cells) or math.prod(shape) <= HELD_CELLS else room_on_disk(shape, dtype)
    )


def room_on_disk(shape: Sequence[int], dtype: Any) -> Floats:
    """Return an empty array in a temporary file. A full disk would end the process, so there must be room for it."""
    n_bytes = math.prod(shape) * np.dtype(dtype).itemsize
    if n_bytes > (free := shutil.disk_usage(tempfile.gettempdir()).free):
        raise InputError(
            f"A working copy of the tensor takes {n_bytes / 1e9:.3g} GB, and the temporary folder has "
            f"{free / 1e9:.3g} GB free. Make room, or set TMPDIR to a folder on a larger disk."
        )
    with tempfile.TemporaryFile() as file:
        return np.asarray(np.memmap(file, dtype, "w+", shape=tuple(shape)))


def _is_on_cluster(cells: Any) -> bool:
    distributed = None if isinstance(cells, np.ndarray) else sys.modules.get("distributed")
    return distributed is not None and sys.modules["dask"].config.get("scheduler", None) == "dask.distributed"


def _tasks(cells: Any, slabs: Sequence[slice], of_slab: Callable[[Floats, slice], Any]) -> list[Any]:
    from dask import delayed

    heights = tuple(slab.stop - slab.start for slab in slabs)
    # Dask's other method buffers hundreds of megabytes that a worker cannot spill.
    blocks = cells.rechunk((heights, *cells.shape[1:]), method="tasks").to_delayed().ravel()
    shared = delayed(of_slab, traverse=False)  # sent once, not with every slab
    return [delayed(_on_worker)(shared, block, slab) for block, slab in zip(blocks, slabs, strict=True)]


def _on_worker(of_slab: Callable[[Floats, slice], Any], slab: Floats, rows: slice) -> Any:
    with one_thread():
        return of_slab(slab, rows)


def _scan(work: Work, step: int, slab: Floats, rows: slice) -> tuple[Any, Sums]:
    return _joined(work(slab[inner], outer) for inner, outer in _chunks(rows, step))


def _fill(make: Make, step: int, slab: Floats, rows: slice, out: Floats) -> Floats:
    for inner, outer in _chunks(rows, step):
        out[inner] = make(slab[inner].reshape(-1, out.shape[1]), outer)
    return out


def _layout(shape: Sequence[int], least_rows: int) -> tuple[int, list[slice]]:
    """Return the rows in a chunk, and the slabs."""
    width = math.prod(shape[1:])
    step = max(CHUNK_CELLS // width, least_rows)
    height = step * math.ceil(min(shape[0] / N_SLABS, SLAB_CELLS / width) / step)
    return step, [slice(top, min(top + height, shape[0])) for top in range(0, shape[0], height)]


def _chunks(rows: slice, step: int) -> Iterator[tuple[slice, slice]]:
    """Yield each chunk's rows within its slab, and within the array."""
    for top in range(rows.start, rows.stop, step):
        end = min(top + step, rows.stop)
        yield slice(top - rows.start, end - rows.start), slice(top, end)


def _joined(parts: Iterable[tuple[Any, Sums]]) -> tuple[Any, Sums]:
    total = _Total()
    for n, part in enumerate(parts):
        total.add(n, part)
    return total.joined()


class _Total:
    """Adds up numbered parts in their order, each as soon as it can be, so that few are held at once."""

    def __init__(self) -> None:
        self._by_row, self._sums = list[Any](), tuple[Any, ...]()
        self._early, self._lock = dict[int, tuple[Any, Sums]](), threading.Lock()

    def add(self, n: int, part: tuple[Any, Sums]) -> None:
        with self._lock:
            self._early[n] = part
            while len(self._by_row) in self._early:
                rows, sums = self._early.pop(len(self._by_row))
                self._sums = tuple(a + b for a, b in zip(self._sums, sums, strict=True)) if self._by_row else sums
                self._by_row.append(rows)

    def joined(self) -> tuple[Any, Sums]:
        first = self._by_row[0]
        return first if first is None or len(self._by_row) == 1 else np.concatenate(self._by_row), self._sums
