"""Products with a tensor whose cells count by their precision."""

import math
from collections.abc import Sequence
from functools import cached_property, partial

import numpy as np

from cocluster.decompose.algebra import slabs
from cocluster.decompose.algebra.products import observed_sums
from cocluster.decompose.algebra.unfolding import Unfolding, khatri_rao
from cocluster.tensor import Floats, Ints

SINGLE_CELLS = 2**20
"""Past this size, products are taken in float32. Its rounding is far below the noise of whitened cells."""


class Weighted(Unfolding):
    """A tensor whose rows lie along its first mode, and whose sums of squares weigh each column by `root` squared.

    A scale for each label of each mode leaves a layer rank one, so those are divided out beforehand and only recorded,
    as `units`. The columns' weights are what they leave, and cost nothing in a pass.
    """

    def __init__(self, weighted: Floats, root: Floats, units: tuple[Floats, ...], n_idle: int = 0) -> None:
        """Take the cells, already multiplied by `root` squared. `n_idle` of them are zeros that carry no weight."""
        self.root, self.units = root, units
        super().__init__(weighted, np.float32 if weighted.size > SINGLE_CELLS else np.float64, lead=0)
        self.n_observed -= n_idle

    def slices(self, indices: Ints) -> Floats:
        """Copy some rows, without their weights."""
        return super().slices(indices) / np.where(self.root > 0, self.root**2, 1).astype(self.values.dtype)

    def gram(self, factors: Sequence[Floats], mode: int) -> Floats:
        """Return the (I_mode, R, R) matrices of each index's normal equations."""
        if self.has_missing:
            return super().gram(factors, mode)
        others = [np.ones_like(factor) if m == mode else factor for m, factor in enumerate(factors)]
        columns = khatri_rao(others[1:]) * self.root.reshape(-1, 1)
        if mode == 0:
            return np.broadcast_to(columns.T @ columns, (self.shape[0], *[columns.shape[1]] * 2))
        split = columns.reshape(math.prod(self.shape[1:mode]), self.shape[mode], -1, columns.shape[1])
        by_index = split.swapaxes(0, 1).reshape(self.shape[mode], -1, columns.shape[1])
        return (by_index.mT @ by_index) * (factors[0].T @ factors[0])

    def _of_slices(self, indices: Ints) -> "Weighted":
        return Weighted(super().slices(indices), self.root, (self.units[0][indices], *self.units[1:]))

    @cached_property
    def _observed(self) -> Floats:
        weights = (self.root**2).astype(np.float32).ravel()
        return slabs.derived(self.values, lambda chunk, _: (chunk == chunk) * weights).reshape(self._matrix.shape)

    def _slice_energy(self) -> tuple[Floats, int]:
        inverse = (np.where(self.root > 0, self.root, 1) ** -2.0).astype(self.dtype).ravel()

        def squares(chunk: Floats) -> Floats:
            return np.square(chunk.reshape(len(chunk), -1), dtype=inverse.dtype) @ inverse

        energy, (n_observed,) = slabs.scanned(self.values, partial(observed_sums, squares, True))
        return energy.astype(np.float64), n_observed
