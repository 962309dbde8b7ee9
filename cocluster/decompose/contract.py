"""Products of a tensor with loadings, over its observed cells and without a copy of it."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from cocluster.errors import InputError
from cocluster.tensor import Floats, Ints

ROUNDING = 1e-13
"""Relative differences below this are rounding."""

BLOCK_CELLS = 2**17
"""Cells multiplied at a time: few enough to stay in the processor's cache while they are converted and masked."""

KEPT_CELLS = 2**20
"""A tensor up to this size is converted and masked once, not on every pass."""


def khatri_rao(factors: Sequence[Floats]) -> Floats:
    """Return the column-wise Kronecker product of (I_n, R) matrices, the last one's index running fastest."""
    product = factors[0]
    for factor in factors[1:]:
        product = (product[:, None] * factor).reshape(-1, factor.shape[1])
    return product


def zero_filled(values: Floats) -> Floats:
    """Return a copy with 0 for NaN. Having no branch, this is quicker than `np.where` on scattered gaps."""
    filled = np.fmax(values, 0)
    filled += np.fmin(values, 0)
    return filled


class Unfolding:
    """A tensor seen as the squarest tall matrix that its memory layout allows.

    Some modes index the rows and the rest the columns. One product with the matrix serves every mode of one side, so a
    sweep over all modes takes two passes, whatever the order. Missing cells add nothing to any sum.

    Attributes
    ----------
    values : array
        The tensor, NaN where missing.
    lead : int
        The longest mode.
    energy : (I_lead,) array
        The sum of squares of each slice of the longest mode.
    total : float
        The sum of squares of the tensor.
    floor : float
        The least residual sum of squares that can be told from zero.
    n_observed : int
        The number of cells that are not missing.
    """

    def __init__(self, values: Floats, dtype: type[np.floating] = np.float64) -> None:
        self.values, self.shape, self.dtype = values, values.shape, dtype
        self.lead = int(np.argmax(self.shape))
        self._matrix, self._sides = _unfold(values)
        self._products: dict[bool, tuple[int, Floats, Floats]] = {}
        self._kept: dict[bool, Floats] = {}
        self.has_missing = False
        self.energy = self._slice_energy()
        self.n_observed = values.size
        if np.isnan(self.energy).any():
            self.has_missing = True
            self.energy = self._slice_energy()
            self.n_observed = round(sum(float(block.sum()) for _, block in self._blocks(mask=True)))
        self.total = float(self.energy.sum())
        self.floor = ROUNDING * self.total

    def check(self) -> None:
        """Refuse a tensor that no decomposition can use."""
        if self.n_observed == 0:
            raise InputError("Every cell of the tensor is missing.")
        if sum(n > 1 for n in self.shape) < 2:
            raise InputError("A decomposition needs at least two modes with more than one index each.")
        if not 1e-200 < self.total < 1e200:
            largest = max(np.nanmax(self.values), -np.nanmin(self.values))
            if np.isinf(largest):
                raise InputError("The tensor holds infinite values. Replace them, or mark them as missing.")
            if largest > 0:
                raise InputError(f"The values are too extreme to compute with (up to {largest:.3g}). Rescale them.")

    def contract(self, factors: Sequence[Floats], mode: int, *, mask: bool = False) -> Floats:
        """Multiply every other mode by its loadings, for all R columns at once, which gives (I_mode, R).

        With `mask`, the tensor is replaced by 1 in each observed cell.
        """
        side = int(mode in self._sides[1])
        other = khatri_rao([factors[m] for m in self._sides[1 - side]])
        last = self._products.get(mask)
        if last is None or last[0] != side or not np.array_equal(last[1], other):
            product = self._left_product(other, mask) if side else self._right_product(other, mask)
            last = self._products[mask] = side, other.copy(), product
        modes, column = self._sides[side], len(self.shape)
        partial = last[2].reshape(*(self.shape[m] for m in modes), -1)
        operands: list[Any] = [item for m in modes if m != mode for item in (factors[m], [m, column])]
        operands += [partial, [*modes, column], [mode, column]]
        return np.einsum(*operands)

    def gram(self, factors: Sequence[Floats], mode: int) -> Floats:
        """Return the (I_mode, R, R) matrices of each index's normal equations; `contract` gives their right sides."""
        n_columns = factors[0].shape[1]
        shape = (self.shape[mode], n_columns, n_columns)
        if not self.has_missing:
            return np.broadcast_to(np.prod([f.T @ f for m, f in enumerate(factors) if m != mode], axis=0), shape)
        first, second = np.triu_indices(n_columns)
        pairs = self.contract([f[:, first] * f[:, second] for f in factors], mode, mask=True)
        gram = np.empty(shape)
        gram[:, first, second] = gram[:, second, first] = pairs
        return gram

    def project(self, bases: Sequence[Floats], *, mask: bool = False) -> Floats:
        """Multiply each mode by the transpose of its (I_n, r_n) matrix, which gives an r_1 × ... × r_N core."""
        rows, columns = self._sides
        kronecker: Floats = np.ones((1, 1))
        for m in columns:
            kronecker = np.kron(kronecker, bases[m])
        needed = khatri_rao([np.abs(bases[m]).sum(axis=1, keepdims=True) for m in rows])
        core = self._right_product(kronecker, mask, self._rows_in_use(needed))
        core = core.reshape(*(self.shape[m] for m in rows), *(bases[m].shape[1] for m in columns))
        for m in rows:
            core = np.tensordot(core, bases[m], axes=(0, 0))
        return core.transpose(np.argsort(columns + rows))

    def _right_product(self, other: Floats, mask: bool, rows: Ints | None = None) -> Floats:
        """Multiply the matrix by `other`, leaving zero outside `rows`."""
        product = np.zeros((len(self._matrix), other.shape[1]), self.dtype)
        for where, block in self._blocks(mask, rows):
            product[where] = block @ other
        return product

    def _left_product(self, other: Floats, mask: bool) -> Floats:
        """Multiply the transposed matrix by `other`."""
        product = np.zeros((other.shape[1], self._matrix.shape[1]), self.dtype)
        for where, block in self._blocks(mask, self._rows_in_use(other)):
            product += other[where].T @ block
        return product.T

    def _rows_in_use(self, loadings: Floats) -> Ints | None:
        """The rows with a non-zero loading, or None where picking them out would cost more than it saves."""
        rows = np.flatnonzero(loadings.any(axis=1))
        return rows if self._matrix.flags.c_contiguous and 2 * len(rows) < len(loadings) else None

    def _blocks(self, mask: bool = False, rows: Ints | None = None) -> Iterator[tuple[slice | Ints, Floats]]:
        """Make one pass over the matrix, in blocks of rows that are ready to multiply."""
        if self._matrix.size <= KEPT_CELLS and self.has_missing:
            if mask not in self._kept:
                self._kept[mask] = self._prepare(self._matrix, mask)
            yield slice(None), self._kept[mask]
            return
        step = max(BLOCK_CELLS // self._matrix.shape[1], 16)
        for start in range(0, len(self._matrix if rows is None else rows), step):
            where = slice(start, start + step) if rows is None else rows[start : start + step]
            yield where, self._prepare(self._matrix[where], mask)

    def _prepare(self, block: Floats, mask: bool) -> Floats:
        if mask:
            return (block == block).astype(self.dtype)
        return (zero_filled(block) if self.has_missing else block).astype(self.dtype, copy=False)

    def _slice_energy(self) -> Floats:
        side = int(self.lead in self._sides[1])
        with np.errstate(over="ignore"):
            parts = [np.einsum("ij,ij->j" if side else "ij,ij->i", block, block) for _, block in self._blocks()]
            sums = np.sum(parts, axis=0) if side else np.concatenate(parts)
        modes = self._sides[side]
        return np.einsum(sums.reshape([self.shape[m] for m in modes]), modes, [self.lead])


def _unfold(values: Floats) -> tuple[Floats, tuple[list[int], list[int]]]:
    """Return the matrix, a view if the cells are contiguous in any order, and the modes of its rows and columns."""
    modes = sorted(range(values.ndim), key=lambda m: -abs(values.strides[m]))
    heights = [math.prod(values.shape[m] for m in modes[:split]) for split in range(1, values.ndim)]
    split = 1 + int(np.argmin([max(height, values.size // height) for height in heights]))
    matrix = values.transpose(modes).reshape(heights[split - 1], -1)
    if matrix.shape[0] >= matrix.shape[1]:
        return matrix, (modes[:split], modes[split:])
    return matrix.T, (modes[split:], modes[:split])
