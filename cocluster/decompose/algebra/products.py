"""The work that a product with a matrix does on each chunk of its rows. Missing cells add nothing."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from cocluster.decompose.algebra import slabs
from cocluster.tensor import Floats, Ints

Index: TypeAlias = slice | Ints
Ready: TypeAlias = Callable[[Floats], Floats] | None

FEW_VECTORS = 6
"""Up to this many, BLAS multiplies a cached chunk by one vector after another faster than by all as a matrix."""

MIN_ROWS = 64
"""Rows too long for this many to fit in a chunk are cut into strips."""


def zero_filled(values: Floats) -> Floats:
    """Return a copy with 0 for NaN. Having no branch, this is quicker than `np.where` on scattered gaps."""
    bits = values.view(f"i{values.itemsize}")
    return (bits * (values == values)).view(values.dtype)


def observed_sums(
    add: Callable[[Floats], Floats], is_by_row: bool, chunk: Floats, _: slice
) -> tuple[Floats | None, slabs.Sums]:
    """Count a chunk's observed cells, and have them added up along the rows or down the columns."""
    sums, n_observed = add(chunk), chunk.size
    if np.isnan(sums).any():
        sums, n_observed = add(zero_filled(chunk)), int(np.count_nonzero(chunk == chunk))
    return (sums, (n_observed,)) if is_by_row else (None, (n_observed, sums))


def converted(dtype: type[np.floating], has_missing: bool, block: Floats) -> Floats:
    """Make a block ready to multiply."""
    return (zero_filled(block) if has_missing else block).astype(dtype, copy=False)


def _strips(chunk: Floats) -> list[slice]:
    span = max(slabs.CHUNK_CELLS // min(len(chunk), MIN_ROWS), 1)
    return [slice(left, left + span) for left in range(0, chunk.shape[1], span)]


def _among(indices: Ints | None, run: slice) -> tuple[Index, Index]:
    """Return those of some sorted indices that lie in a run, counted from its start and from 0. None is all."""
    if indices is None:
        return slice(None), run
    inside = indices[slice(*indices.searchsorted([run.start, run.stop]))]
    return inside - run.start, inside


def right_product(
    vectors: Floats, used: Ints | None, columns: Ints | None, ready: Ready, chunk: Floats, rows: slice
) -> tuple[Floats, slabs.Sums]:
    """Multiply a chunk's `used` rows, in some `columns`, by (R, J) vectors."""
    product, (down, _) = np.zeros((len(vectors), len(chunk)), vectors.dtype), _among(used, rows)
    for strip in _strips(chunk):
        picked, across = _among(columns, strip)
        block = chunk[down, strip] if isinstance(picked, slice) else chunk[down, strip].take(picked, 1, mode="wrap")
        product[:, down] += _times(ready(block) if ready else block, np.ascontiguousarray(vectors[:, across]))
    return product.T, ()


def left_product(
    other: Floats, used: Ints | None, ready: Ready, dtype: np.dtype, chunk: Floats, rows: slice
) -> tuple[None, slabs.Sums]:
    """Multiply the transpose of a chunk's `used` rows by the same rows of `other`."""
    down, at = _among(used, rows)
    blocks = (chunk[down, strip] for strip in _strips(chunk))
    parts = [_times((ready(block) if ready else block).T, other[at].T) for block in blocks]
    return None, (np.concatenate(parts, axis=1, dtype=dtype),)


def _times(block: Floats, vectors: Floats) -> Floats:
    """Multiply an (I, J) block by (R, J) vectors, which gives (R, I)."""
    if len(vectors) > FEW_VECTORS:
        return vectors @ block.T
    # `np.matvec` keeps the GIL for a short result, and `np.dot` copies a block that has gaps.
    return np.array([block.dot(v) for v in vectors]) if block.flags.c_contiguous else np.matvec(block, vectors)
