"""Agglomerative clustering of one mode's loadings (section 3.1.2).

On a line, every linkage joins only neighbours, and a join never brings a cluster closer to its other neighbour. So
any pair that is closer than the pairs on both sides of it can be joined at once, in any order.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from cocluster.cluster.settings import LayerSettings, Linkage
from cocluster.errors import InputError
from cocluster.tensor import Floats, Ints

TIE = 1e-11
"""Loadings closer than this share of the largest differ only by rounding."""


@dataclass(frozen=True, eq=False)
class Dendrogram:
    """The tree over the n non-zero loadings of one mode.

    Attributes
    ----------
    order : (n,) int array
        The indices of the non-zero loadings, ascending by value.
    values : (n,) array
        Those loadings.
    heights : (n - 1,) array
        The height, on SciPy's scale, at which neighbours i and i + 1 come into one cluster; 0 for a tie.
    is_stretched : bool
        Whether the indices are in the mode's own order instead, so that each cluster is a stretch of it.
    n_parts : int
        The number of clusters that sets its core apart; 0 if it has none.
    """

    order: Ints
    values: Floats
    heights: Floats
    is_stretched: bool = False
    n_parts: int = 0

    @property
    def max_clusters(self) -> int:
        """The number of distinct loadings."""
        return self.n_clusters_at(0.0)

    def n_clusters_at(self, height: float) -> int:
        """Return the number of clusters that a cut at this height leaves."""
        return int(np.count_nonzero(self.heights > max(height, 0.0))) + 1 if len(self.values) else 0

    def splits(self, n_clusters: int) -> Ints:
        """Return the gaps, highest first, that part this many clusters, or as many as there are distinct loadings."""
        n_splits = min(n_clusters, self.max_clusters) - 1
        if n_splits < 1:
            return np.empty(0, dtype=np.intp)
        high = np.flatnonzero(self.heights >= np.partition(self.heights, -n_splits)[-n_splits])
        return high[np.argsort(-self.heights[high], kind="stable")[:n_splits]]


class _Run(NamedTuple):
    """A cluster of neighbours, or an array of them."""

    size: Any
    mean: Any
    low: Any
    high: Any


def dendrogram(loadings: Floats, linkage: Linkage = "ward") -> Dendrogram:
    """Cluster the non-zero loadings of one mode, in O(n log n) time and linear memory.

    Parameters
    ----------
    loadings : (I,) array
    linkage : {"ward", "average", "complete", "single"}

    Examples
    --------
    >>> tree = dendrogram(np.array([5.0, 0.0, 1.0, 2.0]), "complete")
    >>> tree.order.tolist(), tree.heights.tolist()
    ([2, 3, 0], [1.0, 4.0])
    """
    LayerSettings.of(linkage=linkage)
    loadings = np.asarray(loadings, dtype=np.float64)
    if loadings.ndim != 1 or not np.isfinite(loadings).all():
        raise InputError("Loadings must be one vector of finite numbers.")
    order = np.flatnonzero(loadings)
    order = order[np.argsort(loadings[order])]
    values = loadings[order]
    heights = np.diff(values)
    heights[heights <= TIE * np.abs(values).max(initial=0.0)] = 0.0
    gaps = np.flatnonzero(heights)
    if linkage != "single" and len(gaps):
        starts = np.append(0, gaps + 1)
        distinct = values[starts]
        runs = np.array([np.diff(starts, append=len(values)), distinct, distinct, distinct])
        _join_in_rounds(runs, gaps, heights, linkage)
    return Dendrogram(order, values, heights)


def stretches(loadings: Floats, order: Ints) -> Dendrogram:
    """Cluster an ordered mode by Ward's linkage, joining only neighbours in that `order`. Zeros end a stretch."""
    values = np.asarray(loadings, dtype=np.float64)[order]
    sizes, means, gaps = np.ones(len(values)), values.copy(), np.arange(len(values) - 1)
    heights, highest = np.zeros(len(gaps)), 0.0
    while len(gaps):
        distances = np.abs(np.diff(means)) * np.sqrt(2 * sizes[:-1] * sizes[1:] / (sizes[:-1] + sizes[1:]))
        at = int(distances.argmin())
        # A join can bring a stretch nearer to its other neighbour, and a tree's heights may not fall.
        heights[gaps[at]] = highest = max(distances[at], highest * (1 + TIE))
        means[at] += (means[at + 1] - means[at]) * sizes[at + 1] / (sizes[at] + sizes[at + 1])
        sizes[at] += sizes[at + 1]
        sizes, means, gaps = np.delete(sizes, at + 1), np.delete(means, at + 1), np.delete(gaps, at)
    kept = np.flatnonzero(values)
    between = np.maximum.reduceat(heights[: kept[-1]], kept[:-1]) if len(kept) > 1 else np.zeros(0)
    return Dendrogram(order[kept], values[kept], between, is_stretched=True)


def _distance(left: _Run, right: _Run, linkage: Linkage) -> Any:
    if linkage == "complete":
        return right.high - left.low
    if linkage == "average":
        return right.mean - left.mean
    return (right.mean - left.mean) * (2 * left.size * right.size / (left.size + right.size)) ** 0.5


def _joined(left: _Run, right: _Run) -> _Run:
    size = left.size + right.size
    return _Run(size, left.mean + (right.mean - left.mean) * (right.size / size), left.low, right.high)


def _join_in_rounds(runs: Floats, gaps: Ints, heights: Floats, linkage: Linkage) -> None:
    """Fill in the heights of the gaps between the (4, n) runs, joining all locally closest pairs in each round."""
    while len(gaps):
        distances = _distance(_Run(*runs[:, :-1]), _Run(*runs[:, 1:]), linkage)
        walled = np.concatenate(([np.inf], distances, [np.inf]))
        pairs = np.flatnonzero((distances < walled[:-2]) & (distances <= walled[2:]))
        if len(pairs) < len(gaps) / 50:
            # Evenly or ever more widely spaced loadings would take a round for each join.
            _join_in_turn(runs, gaps, heights, linkage)
            return
        heights[gaps[pairs]] = distances[pairs]
        runs[:, pairs] = _joined(_Run(*runs.take(pairs, axis=1)), _Run(*runs.take(pairs + 1, axis=1)))
        stays = np.ones(runs.shape[1], dtype=bool)
        stays[pairs + 1] = False
        runs, gaps = runs.compress(stays, axis=1), gaps.compress(stays[1:])


def _join_in_turn(runs: Floats, gaps: Ints, heights: Floats, linkage: Linkage) -> None:
    """Do the same in one sweep, on a chain of ever closer neighbours; each run goes with the gap on its left."""
    ahead = [(gap, _Run(*run)) for gap, run in zip([-1, *gaps.tolist()], runs.T.tolist(), strict=True)][::-1]
    chain = [ahead.pop()]
    while ahead or len(chain) > 1:
        behind = _distance(chain[-2][1], chain[-1][1], linkage) if len(chain) > 1 else np.inf
        if ahead and _distance(chain[-1][1], ahead[-1][1], linkage) < behind:
            chain.append(ahead.pop())
            continue
        (gap, right), (outer_gap, left) = chain.pop(), chain.pop()
        heights[gap] = behind
        (ahead if chain else chain).append((outer_gap, _joined(left, right)))
