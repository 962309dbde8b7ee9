"""How far two fits, and two co-clusterings of one tensor, agree."""

import math
from dataclasses import dataclass
from functools import reduce
from typing import Self

import numpy as np
import scipy
from scipy import sparse

from cocluster.cluster.partition import Partition
from cocluster.cluster.result import Coclustering
from cocluster.decompose.cp.model import CPModel
from cocluster.tensor import Floats, Ints


@dataclass(frozen=True, eq=False)
class Labelling:
    """Which co-cluster each cell is in, told by blocks: `block_labels` runs from 0, for none, to `n_coclusters`."""

    partition: Partition
    block_labels: Ints
    n_coclusters: int

    @classmethod
    def of(cls, result: Coclustering) -> Self:
        """Keep only this much of a result."""
        return cls(result.blocks.partition, result.block_labels, len(result.coclusters))

    @property
    def holds(self) -> sparse.csr_array:
        """The (co-cluster, block) matrix of 0 and 1."""
        return _indicator(self.block_labels.ravel() - 1, self.n_coclusters)

    @property
    def sizes(self) -> Floats:
        """The number of cells in each co-cluster."""
        return np.asarray(self.holds @ reduce(np.kron, self.partition.sizes))


def match_layers(model: CPModel, refit: CPModel) -> Ints:
    """Return the refit's layer for each of the model's: the pairing with the most congruence, whatever the signs."""
    congruence = np.prod([np.abs(a.T @ b) for a, b in zip(model.factors, refit.factors, strict=True)], axis=0)
    return np.asarray(scipy.optimize.linear_sum_assignment(congruence, maximize=True)[1])


def contingency(a: Labelling, b: Labelling) -> Floats:
    """Count the cells that each co-cluster of `a` shares with each of `b`. Row and column 0 are the cells in none.

    Two blocks share the product of what their clusters share in each mode, so no cell is visited.
    """
    table = np.zeros((a.n_coclusters + 1, b.n_coclusters + 1))
    if a.n_coclusters and b.n_coclusters:
        ours, theirs = (map(_indicator, side.partition.labels, side.partition.n_clusters) for side in (a, b))
        shared = reduce(sparse.kron, (p @ q.T for p, q in zip(ours, theirs, strict=True)))
        table[1:, 1:] = (a.holds @ shared @ b.holds.T).toarray()
    table[1:, 0] = a.sizes - table[1:].sum(axis=1)
    table[0, 1:] = b.sizes - table[:, 1:].sum(axis=0)
    table[0, 0] = math.prod(a.partition.shape) - table.sum()
    return table


def adjusted_rand(table: Floats) -> float:
    """Return Hubert and Arabie's adjusted Rand index, in whole numbers, which cannot overflow or cancel."""
    both, ours, theirs, every = (
        sum(n * (n - 1) for n in map(int, counts[counts > 0]))
        for counts in (table, table.sum(axis=1), table.sum(axis=0), table.sum(keepdims=True))
    )
    room = (ours + theirs) * every - 2 * ours * theirs
    return 2 * (both * every - ours * theirs) / room if room else 1.0


def best_jaccard(table: Floats) -> Floats:
    """Return, for each co-cluster of the rows, its best share of cells in common with one of the columns."""
    unions = table.sum(axis=1, keepdims=True) + table.sum(axis=0) - table
    return np.asarray((table[1:, 1:] / unions[1:, 1:]).max(axis=1, initial=0.0))


def _indicator(labels: Ints, n_groups: int) -> sparse.csr_array:
    """Return the (group, item) matrix of 0 and 1; an item labelled -1 is in no group."""
    items = np.flatnonzero(labels >= 0)
    return sparse.csr_array((np.ones(len(items)), (labels[items], items)), shape=(n_groups, len(labels)))
