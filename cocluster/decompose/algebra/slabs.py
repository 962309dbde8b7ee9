"""A pass over an array, as work on runs of its rows whose results add up.

The rows fall into slabs, which threads share out, and a slab into chunks that stay in the processor's cache. Both
depend on the array's shape alone, so every sum is taken in the same order on any number of cores.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial, reduce
from typing import Any, TypeAlias

import numpy as np

from cocluster.decompose.algebra.threads import in_parallel
from cocluster.tensor import Floats

CHUNK_CELLS = 2**17
MAX_SLABS = 32

Sums: TypeAlias = tuple[Any, ...]
Work: TypeAlias = Callable[[Floats, slice], tuple[Floats | None, Sums]]
"""Given a chunk and which rows it holds, returns anything that there is to say of each row, and things to add up."""


def scanned(cells: np.ndarray, work: Work, least_rows: int = 1) -> tuple[Floats, Sums]:
    """Return the rows' results one under another, and the sums. A chunk has at least `least_rows`."""
    step = _step(cells.shape, least_rows)

    def of_slab(slab: slice) -> tuple[Floats, Sums]:
        return _joined([work(cells[rows], rows) for rows in _runs(slab, step)])

    return _joined(in_parallel(of_slab, _slabs(len(cells), step)))


def derived(cells: np.ndarray, work: Callable[[Floats, slice], np.ndarray], dtype: type = np.float32) -> Floats:
    """Return the matrix, with a row for each of `cells` and as many cells, whose chunks `work` gives."""
    matrix: Floats = np.empty((len(cells), math.prod(cells.shape[1:])), dtype)
    scanned(cells, partial(_fill, matrix, work))
    return matrix


def _fill(matrix: Floats, work: Callable[[Floats, slice], np.ndarray], chunk: Floats, rows: slice) -> tuple[None, Sums]:
    matrix[rows] = work(chunk.reshape(len(chunk), -1), rows)
    return None, ()


def _step(shape: Sequence[int], least_rows: int) -> int:
    return max(CHUNK_CELLS // math.prod(shape[1:]), least_rows)


def _slabs(n_rows: int, step: int) -> list[slice]:
    return list(_runs(slice(0, n_rows), step * math.ceil(n_rows / step / MAX_SLABS)))


def _runs(rows: slice, step: int) -> Iterator[slice]:
    return (slice(top, min(top + step, rows.stop)) for top in range(rows.start, rows.stop, step))


def _joined(parts: Sequence[tuple[Any, Sums]]) -> tuple[Any, Sums]:
    if len(parts) == 1:
        return parts[0]
    by_row, sums = zip(*parts, strict=True)
    added = tuple(reduce(lambda a, b: a + b, terms) for terms in zip(*sums, strict=True))
    return None if by_row[0] is None else np.concatenate(by_row), added
