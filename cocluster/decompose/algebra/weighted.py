"""Products with a tensor whose cells count by their precision."""

import math
from collections.abc import Sequence

import numpy as np

from cocluster.decompose.algebra.unfolding import Unfolding, khatri_rao
from cocluster.tensor import Floats, Ints


class Weighted(Unfolding):
    """A tensor whose rows lie along its first mode, and whose sums of squares weigh each column by `root` squared.

    A scale for each label of each mode leaves a layer rank one, so those are divided out beforehand and only recorded,
    as `units`. The columns' weights are what they leave, and cost nothing in a pass.
    """

    def __init__(self, whitened: Floats, root: Floats, units: tuple[Floats, ...], n_idle: int = 0) -> None:
        """Take over the cells, given already multiplied by `root`. `n_idle` of them are zeros that carry no weight."""
        super().__init__(whitened, lead=0)
        self.root, self.units = root, units
        self.n_observed -= n_idle
        whitened *= root.astype(whitened.dtype)
        self._kept.clear()
        if self.has_missing:
            self._observed = (self._observed.reshape(self.shape) * (root**2).astype(np.float32)).reshape(
                self._matrix.shape
            )

    def slices(self, indices: Ints) -> Floats:
        """Copy some rows, without their weights."""
        return self.values[indices] / np.where(self.root > 0, self.root**2, 1).astype(self.values.dtype)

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
        cells = self.slices(indices)
        cells *= self.root.astype(cells.dtype)
        return Weighted(cells, self.root, (self.units[0][indices], *self.units[1:]))
