"""One round of updates for each kind of Tucker fit. Each is given a tensor with no missing cell."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from cocluster.decompose.tucker.algebra import leading, multiplied, unfolded
from cocluster.tensor import Floats

RIDGE = 0.01
"""The penalty inside a set. With none, two sets that share genes can grow huge loadings that cancel."""


class Hosvd:
    """Takes each mode's loadings from its own unfolding. `lead` is the mode that the subclasses update first."""

    core: Floats

    def __init__(self, ranks: Sequence[int], lead: int) -> None:
        self.ranks, self.lead = ranks, lead
        self.others = [m for m in range(len(ranks)) if m != lead]
        self.factors: dict[int, Floats] = {}

    def sweep(self, x: Floats) -> float:
        """Update the core and the factors. Return by how much the loss is below the tensor's sum of squares."""
        self.factors = {m: leading(x, m, rank)[0] for m, rank in enumerate(self.ranks)}
        self.core = multiplied(x, self.factors)
        return float(np.vdot(self.core, self.core))

    def _reduced(self, x: Floats, keep: int | None = None) -> Floats:
        """Project the modes other than `lead` and `keep`, starting them from the HOSVD."""
        self.factors = self.factors or {m: leading(x, m, self.ranks[m])[0] for m in self.others}
        return multiplied(x, {m: self.factors[m] for m in self.others if m != keep})


class Hooi(Hosvd):
    """Takes each mode's loadings from the tensor projected on all the others', in two passes whatever the order."""

    def sweep(self, x: Floats) -> float:
        """Update the longest mode, then the others from the small tensor that it leaves."""
        self.factors[self.lead] = leading(self._reduced(x), self.lead, self.ranks[self.lead])[0]
        small = multiplied(x, {self.lead: self.factors[self.lead]})
        for mode in self.others:
            self.factors[mode] = leading(self._reduced(small, mode), mode, self.ranks[mode])[0]
        self.core = self._reduced(small)
        return float(np.vdot(self.core, self.core))


class Guided(Hosvd):
    """Gives the mode `lead` a component for each set, and adds `penalty` times each squared loading outside its set.

    Each set's slice of the core has unit norm. Otherwise the penalty could be dodged by moving scale into the core.
    """

    def __init__(self, ranks: Sequence[int], lead: int, members: NDArray[np.bool_], penalty: float) -> None:
        super().__init__(ranks, lead)
        self.members = np.ascontiguousarray(members.T)
        self.shrink = np.where(self.members, 1 / (1 + RIDGE), 1 / (1 + penalty))
        self.penalties = np.where(self.members, RIDGE, penalty if np.isfinite(penalty) else 0)
        self.loadings = np.zeros(self.members.shape)
        self.patterns: Floats | None = None

    @property
    def means(self) -> Floats:
        """The (n_sets, I) matrix that averages over each set's members."""
        return self.members / self.members.sum(axis=1, keepdims=True)

    def sweep(self, x: Floats) -> float:
        """Update each set's loadings and slice of the core, then the other modes by orthogonal Procrustes."""
        self._update_sets(unfolded(self._reduced(x), self.lead))
        small = multiplied(x, {self.lead: self.loadings.T})
        for mode in self.others:
            cross = unfolded(self._reduced(small, mode), mode) @ unfolded(self.core, mode).T
            left, _, right = np.linalg.svd(cross, full_matrices=False)
            self.factors[mode] = left @ right
        patterns = unfolded(self.core, self.lead)
        size = np.vdot(self.loadings @ self.loadings.T, patterns @ patterns.T)
        penalty = np.vdot(self.penalties, self.loadings**2)
        return float(2 * np.vdot(self._reduced(small), self.core) - size - penalty)

    def _update_sets(self, rows: Floats) -> None:
        """Minimise exactly over one set's loadings, or its pattern, at a time."""
        if self.patterns is None:
            self.patterns = np.array([leading(rows[inside], 1, 1)[0][:, 0] for inside in self.members])
        loadings, patterns = self.loadings, self.patterns
        scores, overlaps = patterns @ rows.T, patterns @ patterns.T
        for s in range(len(patterns)):
            loadings[s] = (scores[s] - overlaps[s] @ loadings + loadings[s]) * self.shrink[s]
        scores, overlaps = loadings @ rows, loadings @ loadings.T
        for s in range(len(patterns)):
            pattern = scores[s] - overlaps[s] @ patterns + overlaps[s, s] * patterns[s]
            if norm := np.linalg.norm(pattern):
                patterns[s] = pattern / norm
        self.factors[self.lead] = loadings.T
        self.core = np.moveaxis(patterns.reshape(-1, *(self.ranks[m] for m in self.others)), 0, self.lead)
