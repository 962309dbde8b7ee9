"""NumPy's everyday operations as passes in slabs, with no temporary the size of the tensor.

A function that is given here takes a chunk of the cells, and the matching parts of operands that broadcast to them.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from cocluster.decompose.algebra import slabs
from cocluster.tensor import Floats, Ints

OfCells: TypeAlias = Callable[..., Any]
_SLICE_CHUNKS = 32


def scanned_at(cells: Any, rows: Ints, work: slabs.Work, least_rows: int = 1) -> tuple[Floats, slabs.Sums]:
    """Scan copies of some rows, in their order."""
    if not isinstance(cells, np.ndarray):
        return slabs.scanned(cells[rows], lambda chunk, at: work(chunk.copy(), at), least_rows)
    outline = np.broadcast_to(False, (len(rows), *cells.shape[1:]))
    return slabs.scanned(outline, lambda _, at: work(cells[rows[at]], at), least_rows)


def reduced(
    cells: Any, modes: Sequence[int], sums: OfCells, *operands: Any, finish: OfCells = lambda total: total
) -> Floats:
    """Return `finish` of the totals of a tuple of `sums`, each of which is over `modes` and keeps their places."""
    kept = [m for m in range(cells.ndim) if m not in modes]
    # Every slab has its own copy of what is added up, so a large result is made in rows.
    lead = _lead(cells, kept if math.prod(cells.shape[m] for m in kept) > slabs.CHUNK_CELLS else range(cells.ndim))

    def work(*parts: Any) -> tuple[Any, slabs.Sums]:
        return (None, sums(*parts)) if lead in modes else (np.moveaxis(finish(*sums(*parts)), lead, 0), ())

    by_row, totals = _along(cells, lead, work, operands)
    return finish(*totals) if lead in modes else np.moveaxis(by_row, 0, lead)


def count(cells: Any, test: OfCells, *operands: Any) -> int:
    """Count the cells that pass a test."""
    return int(reduced(cells, range(cells.ndim), lambda *parts: (np.count_nonzero(test(*parts)),), *operands))


def each_chunk(cells: Any, of_chunk: OfCells) -> list[Any]:
    """Return something small of every chunk."""
    return list(reduced(cells, range(cells.ndim), lambda chunk: ([of_chunk(chunk)],)))


def labels_with(cells: Any, test: OfCells, *operands: Any) -> list[np.ndarray]:
    """Mark, in each mode, the labels that have a cell which passes a test."""
    lead, modes = _lead(cells, range(cells.ndim)), range(cells.ndim)

    def work(*parts: Any) -> tuple[Any, slabs.Sums]:
        passed = test(*parts)
        across = passed.any(lead, keepdims=True)
        marks = [(passed if m == lead else across).any(tuple(n for n in modes if n != m)) for m in modes]
        return marks.pop(lead), tuple(marks)

    rows, others = _along(cells, lead, work, operands)
    return [*others[:lead], rows, *others[lead:]]


def first(cells: Any, test: OfCells) -> tuple[int, ...] | None:
    """Return the position of the first cell that passes a test, if any does."""
    if not count(cells, test):
        return None
    place: list[int] = []
    while cells.ndim:
        place.append(int(labels_with(cells, test)[0].argmax()))
        cells = cells[place[-1]]
    return tuple(place)


def changed(cells: Any, change: OfCells, *operands: Any, in_place: bool = False) -> Floats:
    """Apply NumPy's functions cell by cell, keeping the type. A Dask array gives another, not yet worked out."""
    if not isinstance(cells, np.ndarray):
        return change(cells, *operands).astype(cells.dtype)
    out = cells if in_place else slabs.room_like(cells, cells.shape, cells.dtype)

    def work(chunk: Floats, into: Floats, *parts: Any) -> tuple[None, slabs.Sums]:
        into[...] = change(chunk, *parts)
        return None, ()

    _along(cells, _lead(cells, range(cells.ndim)), work, (out, *operands))
    return out


def taken(cells: Any, picks: Sequence[Ints]) -> Floats:
    """Copy some ascending indices of every mode. A Dask array gives another."""

    def narrowed(part: Any, but: int | None = None) -> Floats:
        for mode, pick in enumerate(picks):
            if mode != but and len(pick) < part.shape[mode]:
                part = np.take(part, pick, mode)
        return part

    if not isinstance(cells, np.ndarray):
        return narrowed(cells)
    lead, out = _lead(cells, range(cells.ndim)), slabs.room_like(cells, [*map(len, picks)], cells.dtype)

    def work(chunk: Floats, rows: slice) -> tuple[None, slabs.Sums]:
        out[(slice(None),) * lead + (rows,)] = narrowed(np.moveaxis(chunk, 0, lead), lead)
        return None, ()

    scanned_at(np.moveaxis(cells, lead, 0), picks[lead], work)
    return out


def _lead(cells: Any, among: Sequence[int]) -> int:
    """Return the outermost of some modes whose slices are small, or else the longest."""
    modes = sorted(among, key=lambda m: -abs(cells.strides[m])) if isinstance(cells, np.ndarray) else among
    small = (m for m in modes if cells.size <= _SLICE_CHUNKS * slabs.CHUNK_CELLS * cells.shape[m])
    return next(small, max(among, key=cells.shape.__getitem__))


def _along(cells: Any, lead: int, work: OfCells, operands: Sequence[Any]) -> tuple[Floats, slabs.Sums]:
    """Scan along any mode. `work` sees the modes in their own order."""
    return slabs.scanned(np.moveaxis(cells, lead, 0), partial(_with_parts, work, lead, operands))


def _with_parts(work: OfCells, lead: int, operands: Sequence[Any], chunk: Floats, rows: slice) -> Any:
    at = (slice(None),) * lead + (rows,)
    return work(np.moveaxis(chunk, 0, lead), *(o[at] if np.ndim(o) and o.shape[lead] > 1 else o for o in operands))
