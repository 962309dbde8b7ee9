"""The least-squares fit of one effect for each index, to a box with missing cells.

The box is unfolded into rows by a grid of columns. The rows' effects are eliminated, which leaves normal equations
with one unknown for each of the p indices of the other modes. Rows that miss the same cells count as one pattern.
"""

from functools import partial, reduce

import numpy as np
import scipy

from cocluster.cluster.boxes import Flags, ratio
from cocluster.tensor import Floats, Ints

MAX_FACTORED = 100
"""With more unknowns than this, iterating is faster than forming the equations."""


def additive_fit(
    observed: Flags, patterns: Ints, row_sums: Floats, column_sums: Floats, column_counts: Floats
) -> tuple[float, int]:
    """Return the squares that the fit explains, and the number of effects that the observed cells determine.

    Parameters
    ----------
    observed : (J, K, ..., P) bool array
        The columns that each pattern observes. Some patterns may be no row's.
    patterns, row_sums : (I,) arrays
        Each row's pattern, and the sum of its observed cells.
    column_sums, column_counts : (J, K, ...) arrays
    """
    n_modes = column_sums.ndim
    seen = _margins(observed.view(np.uint8), n_modes, np.int32).astype(np.float64)
    lengths = seen[: len(observed)].sum(axis=0)
    row_means = ratio(row_sums, lengths[patterns])
    weights = ratio(np.bincount(patterns, minlength=len(lengths)), lengths)
    target = _margins(column_sums, n_modes) - seen @ np.bincount(patterns, row_means, len(lengths))
    solve = _factored if len(target) <= MAX_FACTORED else _iterated
    explained, rank = solve(seen, weights, column_counts, target)
    return float(row_means @ row_sums + explained), int(np.count_nonzero(lengths[patterns]) + rank)


def _margins(grid: np.ndarray, n_modes: int, dtype: type = np.float64) -> np.ndarray:
    """Return the sum for each index of the first modes, end to end."""
    return np.concatenate([grid.sum(_others(n_modes, mode), dtype) for mode in range(n_modes)])


def _others(n_modes: int, *kept: int) -> tuple[int, ...]:
    return tuple(mode for mode in range(n_modes) if mode not in kept)


def _factored(seen: Floats, weights: Floats, counts: Floats, target: Floats) -> tuple[float, int]:
    """Solve by Cholesky's method with pivoting, which also gives the rank."""
    normal, ends = np.diag(_margins(counts, counts.ndim)), np.cumsum([0, *counts.shape])
    tolerance = 1e-10 * normal.max()
    for second in range(counts.ndim):
        for first in range(second):  # LAPACK reads only the upper triangle
            pairs = counts.sum(_others(counts.ndim, first, second))
            normal[ends[first] : ends[first + 1], ends[second] : ends[second + 1]] = pairs
    scaled = seen * np.sqrt(weights)
    normal -= scaled @ scaled.T
    if normal.diagonal().max() <= tolerance:  # LAPACK accepts any positive first pivot
        return 0.0, 0
    factor, order, rank, _ = scipy.linalg.lapack.dpstrf(normal, tol=tolerance)
    half, _ = scipy.linalg.lapack.dtrtrs(factor[:rank, :rank], target[order[:rank] - 1], trans=1)
    return half @ half, rank


def _iterated(seen: Floats, weights: Floats, counts: Floats, target: Floats) -> tuple[float, int]:
    """Solve by conjugate gradients. Each linked group of indices leaves one effect free in each mode."""
    totals, ends = _margins(counts, counts.ndim), np.cumsum(counts.shape)[:-1]

    def normal(effects: Floats) -> Floats:
        fitted = reduce(np.add.outer, np.split(effects, ends))
        # The equations are singular; without the slight ridge, rounding would grow along the free effects.
        return _margins(counts * fitted, counts.ndim) - seen @ (weights * (effects @ seen)) + 1e-14 * totals * effects

    operator = partial(scipy.sparse.linalg.LinearOperator, (len(target), len(target)), dtype=float)
    effects, _ = scipy.sparse.linalg.cg(operator(normal), target, rtol=1e-8, M=operator(partial(ratio, count=totals)))
    rank = np.count_nonzero(totals) - counts.ndim * _n_groups(seen * (weights > 0), totals > 0)
    return effects @ (2 * target - normal(effects)), int(rank)


def _n_groups(seen: Floats, left: Flags) -> int:
    """Count the groups of indices that no row links to each other."""
    n_groups, front = 0, np.zeros_like(left)
    while left.any():
        if not front.any():
            n_groups += 1
            front[left.argmax()] = True
        front = left & (seen @ (front @ seen) > 0)
        left = left & ~front
    return n_groups
