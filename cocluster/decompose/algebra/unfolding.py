"""Products of a tensor with loadings, over its observed cells and without a copy of it."""

import math
from collections.abc import Sequence
from functools import cached_property, partial, reduce
from typing import Any

import numpy as np

from cocluster.decompose.algebra import slabs
from cocluster.decompose.algebra.products import MIN_ROWS, Ready, converted, left_product, observed_sums, right_product
from cocluster.errors import InputError
from cocluster.tensor import Floats, Ints

ROUNDING = 1e-13
"""Relative differences below this are rounding."""

KEPT_CELLS = 2**20
"""A tensor up to this size is converted and masked once, not on every pass."""


def khatri_rao(factors: Sequence[Floats]) -> Floats:
    """Return the column-wise Kronecker product of (I_n, R) matrices, the last one's index running fastest."""
    product = factors[0]
    for factor in factors[1:]:
        product = (product[:, None] * factor).reshape(len(product) * len(factor), factor.shape[1])
    return product


class Unfolding:
    """A tensor seen as the squarest matrix whose rows lie along its memory.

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
    root, units
        The weights and scales of a `Weighted` tensor; here all are 1.
    """

    root: Floats = np.ones(())
    units: tuple[Floats, ...] = ()

    def __init__(self, values: Floats, dtype: type[np.floating] = np.float64, lead: int | None = None) -> None:
        self.values, self.shape, self.dtype = values, values.shape, dtype
        self.lead = int(np.argmax(self.shape)) if lead is None else lead
        self._matrix, self._sides = _unfold(values, self.lead)
        self._products: dict[bool, tuple[int, Floats, Floats]] = {}
        self._part: tuple[Ints, Unfolding] | None = None
        self._kept: dict[bool, Floats] = {}
        self.energy, self.n_observed = self._slice_energy()
        self.has_missing = self.n_observed < values.size
        self.total = float(self.energy.sum())
        self.floor = ROUNDING * self.total

    @property
    def sweep_order(self) -> list[int]:
        """The modes, the longest first, in an order that takes only two passes."""
        side = int(self.lead in self._sides[1])
        return [self.lead, *(m for m in self._sides[side] + self._sides[1 - side] if m != self.lead)]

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

    def slices(self, indices: Ints) -> Floats:
        """Copy some slices of the longest mode, reading in the order of the tensor's memory."""
        order = self._sides[0] + self._sides[1]
        cells, axis = self.values.transpose(order), order.index(self.lead)
        return np.asarray(cells[(slice(None),) * axis + (indices,)]).transpose(np.argsort(order))

    def within(self, indices: Ints) -> "Unfolding":
        """Keep some slices of the longest mode. The totals stay the whole tensor's, for layers that are 0 elsewhere.

        Until the next call, products that need no other slice read this copy.
        """
        # Let go of the last copy first, so that two are never held at once.
        self._part = None
        part = self._of_slices(indices)
        part.total, part.floor, part.n_observed = self.total, self.floor, self.n_observed
        self._part = indices, part
        return part

    def contract(self, factors: Sequence[Floats], mode: int, *, mask: bool = False) -> Floats:
        """Multiply every other mode by its loadings, for all R columns at once, which gives (I_mode, R).

        With `mask`, the tensor is replaced by 1 in each observed cell.
        """
        if mode != self.lead and not mask and (narrowed := self._narrowed(factors)):
            return narrowed[0].contract(narrowed[1], mode)
        side = int(mode in self._sides[1])
        other = khatri_rao([factors[m] for m in self._sides[1 - side]])
        last = self._products.get(mask)
        if last is None or last[0] != side or not np.array_equal(last[1], other):
            product = self._left_product(other, mask) if side else self._right_product(other, mask)
            last = self._products[mask] = side, other.copy("K"), product
        modes, column = self._sides[side], len(self.shape)
        partial = last[2].reshape(*(self.shape[m] for m in modes), -1)
        operands: list[Any] = [item for m in modes if m != mode for item in (factors[m], [m, column])]
        operands += [partial, [*modes, column], [mode, column]]
        return np.einsum(*operands)

    def gram(self, factors: Sequence[Floats], mode: int) -> Floats:
        """Return the (I_mode, R, R) matrices of each index's normal equations; `contract` gives their right sides."""
        if self.has_missing:
            return self.masked_gram([factor.T for factor in factors], mode)
        gram = math.prod(_inner(f) for m, f in enumerate(factors) if m != mode)
        return np.broadcast_to(gram, (self.shape[mode], *np.shape(gram)))

    def masked_gram(self, rows: Sequence[Floats], mode: int) -> Floats:
        """Return (..., I_mode, R, R) sums over the observed cells, for (..., R, I_n) loadings of one or more models."""
        *models, n_layers, length = rows[mode].shape
        first, second = np.triu_indices(n_layers)
        columns = [(f[..., first, :] * f[..., second, :]).reshape(-1, f.shape[-1]).T for f in rows]
        pairs = self.contract(columns, mode, mask=True).T.reshape(*models, -1, length)
        gram = np.empty((*models, length, n_layers, n_layers))
        gram[..., first, second] = gram[..., second, first] = pairs.mT
        return gram

    def project(self, bases: Sequence[Floats], *, mask: bool = False) -> Floats:
        """Multiply each mode by the transpose of its (I_n, r_n) matrix, which gives an r_1 × ... × r_N core."""
        if not mask and (narrowed := self._narrowed(bases)):
            return narrowed[0].project(narrowed[1])
        rows, columns = self._sides
        # The side with fewer vectors goes through the matrix.
        left = math.prod(bases[m].shape[1] for m in rows) < math.prod(bases[m].shape[1] for m in columns)
        first, second = (rows, columns) if left else (columns, rows)
        kronecker = reduce(np.kron, [bases[m] for m in first])
        if left:
            core = self._left_product(kronecker, mask)
        else:
            needed = khatri_rao([np.abs(bases[m]).sum(axis=1, keepdims=True) for m in rows])
            core = self._right_product(kronecker, mask, _in_use(needed))
        core = core.reshape(*(self.shape[m] for m in second), *(bases[m].shape[1] for m in first))
        for m in second:
            core = np.tensordot(core, bases[m], axes=(0, 0))
        return core.transpose(np.argsort(first + second))

    def _of_slices(self, indices: Ints) -> "Unfolding":
        return Unfolding(self.slices(indices), self.dtype, self.lead)

    def _narrowed(self, factors: Sequence[Floats]) -> "tuple[Unfolding, list[Floats]] | None":
        """The last copy of some slices and the loadings within it, if it holds every slice with a non-zero loading."""
        if self._part is None:
            return None
        indices, part = self._part
        inside = [factor[indices] if m == self.lead else factor for m, factor in enumerate(factors)]
        return (part, inside) if np.count_nonzero(inside[self.lead]) == np.count_nonzero(factors[self.lead]) else None

    def _right_product(self, other: Floats, mask: bool, rows: Ints | None = None) -> Floats:
        """Multiply the matrix by `other`; only `rows` need be right."""
        matrix, ready = self._source(mask)
        # Picking out columns saves no reading, only converting and masking.
        columns = _in_use(other) if ready else None
        work = partial(right_product, np.ascontiguousarray(other.T, self.dtype), rows, columns, ready)
        return np.asfortranarray(slabs.scanned(matrix, work, MIN_ROWS)[0], other.dtype)

    def _left_product(self, other: Floats, mask: bool) -> Floats:
        """Multiply the transposed matrix by `other`."""
        matrix, ready = self._source(mask)
        work = partial(left_product, other.astype(self.dtype, copy=False), _in_use(other), ready, other.dtype)
        return slabs.scanned(matrix, work, MIN_ROWS)[1][0].T

    def _source(self, mask: bool) -> tuple[Floats, Ready]:
        """Return the matrix, and any step that its chunks need before they are multiplied."""
        if mask in self._kept:
            return self._kept[mask], None
        matrix, is_holed = (self._observed, False) if mask else (self._matrix, self.has_missing)
        ready = partial(converted, self.dtype, is_holed) if is_holed or matrix.dtype != self.dtype else None
        if ready and matrix.size <= KEPT_CELLS:
            return self._kept.setdefault(mask, ready(np.asarray(matrix))), None
        return matrix, ready

    @cached_property
    def _observed(self) -> Floats:
        return slabs.derived(self._matrix, lambda chunk, _: chunk == chunk, bool)

    def _slice_energy(self) -> tuple[Floats, int]:
        """Return each slice's sum of squares, and the number of observed cells."""
        side, dtype = int(self.lead in self._sides[1]), self.dtype

        def squares(chunk: Floats) -> Floats:
            chunk = chunk.astype(dtype, copy=False)
            return np.einsum("ij,ij->j", chunk, chunk) if side else np.vecdot(chunk, chunk)

        with np.errstate(over="ignore"):
            by_row, (n_observed, *sums) = slabs.scanned(self._matrix, partial(observed_sums, squares, not side))
        modes = self._sides[side]
        by_index = (sums[0] if side else by_row).astype(np.float64).reshape([self.shape[m] for m in modes])
        return np.einsum(by_index, modes, [self.lead]), n_observed


def _inner(factor: Floats) -> Floats:
    """The inner products of the columns. For a few long ones, this is several times quicker than a matrix product."""
    return np.vecdot(factor.T[:, None], factor.T)


def _in_use(loadings: Floats) -> Ints | None:
    """The rows with a non-zero loading, or None where picking them out would cost more than it saves."""
    used = np.abs(loadings) @ np.ones(loadings.shape[1], loadings.dtype) > 0
    return np.flatnonzero(used) if 2 * np.count_nonzero(used) < len(used) else None


def _unfold(values: Floats, lead: int) -> tuple[Floats, tuple[list[int], list[int]]]:
    """Return the matrix, a view if the cells are contiguous in any order, and the modes of its rows and columns."""
    if not isinstance(values, np.ndarray):  # Dask's, in slabs along the longest mode
        others = [m for m in range(values.ndim) if m != lead]
        return values.transpose([lead, *others]).reshape(values.shape[lead], -1), ([lead], others)
    modes = sorted(range(values.ndim), key=lambda m: -abs(values.strides[m]))
    heights = {split: math.prod(values.shape[m] for m in modes[:split]) for split in range(1, values.ndim)}
    # Of two equally square matrices the taller is better, since rows can be skipped.
    split = min(reversed(heights), key=lambda split: max(heights[split], values.size // heights[split]))
    return values.transpose(modes).reshape(heights[split], -1), (modes[:split], modes[split:])
