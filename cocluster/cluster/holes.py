"""The MSR of boxes with missing cells.

With missing cells each index has its own count and the modes' effects are no longer orthogonal, so Gram matrices do
not suffice: the score needs the sums of each index and the pattern of the holes, though still not the tensor.
"""

from dataclasses import dataclass, field
from functools import reduce

import numpy as np

from cocluster.cluster.additive import additive_fit
from cocluster.cluster.boxes import Boxes, Flags, ratio
from cocluster.tensor import Floats, Ints

_MAX_REMEMBERED = 100_000
_STRIPE_BYTES = 16


@dataclass(frozen=True, eq=False)
class Holes:
    """The non-zero box, unfolded: I rows along the tallest mode by M columns, in B' groups of one block each.

    Rows and the columns' indices are sorted by cluster. Sums are of deviations from each block's mean.

    Attributes
    ----------
    tall : int
        The mode of the rows.
    sizes : one (k_n,) int array a mode, the tall mode first
    mean : (k_tall, B') array
    row_sums, row_counts : (I, B') arrays
    column_sums, column_counts : (k_tall, J, K, ...) arrays
    patterns : (M, P / 8) array of bits
        The distinct patterns of observed cells in a row. Absent experiments make few of them, however many the rows.
    row_patterns : (I,) int array
    least_squares : bool
        Whether the effects are fitted together, or each is the plain mean of its index's observed cells.
    """

    tall: int
    sizes: tuple[Ints, ...]
    mean: Floats
    row_sums: Floats
    row_counts: Floats
    column_sums: Floats
    column_counts: Floats
    patterns: np.ndarray
    row_patterns: Ints
    least_squares: bool
    _known: dict[bytes, tuple[float, int]] = field(default_factory=dict, repr=False)

    def explained(self, boxes: Boxes, means: Floats) -> Floats:
        """Return by how much the indices' effects lower each box's sum of squares around its mean.

        The second row of the (2, n) result is the number of those effects.
        """
        if len(self._known) > _MAX_REMEMBERED:
            self._known.clear()
        masks = list(boxes.masks)
        masks.insert(0, masks.pop(self.tall))
        groups, explained = boxes.product(without=self.tall), np.empty((len(boxes), 2))
        for box, flags in enumerate(np.hstack(masks)):
            value = self._known.get(flags.tobytes())
            if value is None:
                value = self._explained([mask[box] for mask in masks], np.flatnonzero(groups[box]), means[box])
            explained[box] = self._known[flags.tobytes()] = value
        return explained.T

    def _explained(self, masks: list[Flags], groups: Ints, mean: float) -> tuple[float, int]:
        clusters = np.flatnonzero(masks[0])
        indices = [np.flatnonzero(np.repeat(mask, size)) for mask, size in zip(masks[1:], self.sizes[1:], strict=True)]
        labels = [np.repeat(np.arange(len(size)), size)[i] for size, i in zip(self.sizes[1:], indices, strict=True)]
        offsets = self.mean - mean
        grid = np.ix_(clusters, *indices)
        counts = self.column_counts[grid]
        shifts = offsets.reshape([len(size) for size in self.sizes])[np.ix_(clusters, *labels)]
        sums, counts = (self.column_sums[grid] + counts * shifts).sum(axis=0), counts.sum(axis=0)
        columns = np.ravel_multi_index(grid[1:], self.column_counts.shape[1:]).ravel()
        ends, parts, n_bytes = np.cumsum(self.sizes[0]), [], 0
        for cluster in clusters:
            rows = slice(ends[cluster] - self.sizes[0][cluster], ends[cluster])
            row_counts, patterns = self.row_counts[rows, groups], self.row_patterns[rows]
            row_sums = self.row_sums[rows, groups].sum(axis=1) + row_counts @ offsets[cluster, groups]
            first, end = patterns.min() // 8, patterns.max() // 8 + 1
            parts.append((self.patterns[columns, first:end], patterns + 8 * (n_bytes - first), row_sums))
            n_bytes += end - first
        bits, patterns, row_sums = (np.concatenate(part, axis=-1) for part in zip(*parts, strict=True))
        observed = np.unpackbits(bits, axis=1).view(bool).reshape(*sums.shape, -1)
        return (additive_fit if self.least_squares else _plain_means)(observed, patterns, row_sums, sums, counts)


def _plain_means(observed: Flags, patterns: Ints, row_sums: Floats, sums: Floats, counts: Floats) -> tuple[float, int]:
    """With a the rows' means and g the sum of the other modes', explain 2 Σ x (a + g) - Σ (a + g)²."""
    others = [tuple(axis for axis in range(sums.ndim) if axis != mode) for mode in range(sums.ndim)]
    g = reduce(np.add.outer, [ratio(sums.sum(axes), counts.sum(axes)) for axes in others])
    observed = observed.reshape(g.size, -1)
    a = ratio(row_sums, observed.sum(axis=0)[patterns])
    by_rows = a @ (row_sums - 2 * np.einsum("j,jp->p", g.ravel(), observed)[patterns])
    return float(np.sum(g * (2 * sums - counts * g)) + by_rows), len(a) + sum(sums.shape) - sums.ndim


def distinct_rows(packed: np.ndarray, n_columns: int, clusters: Ints) -> tuple[np.ndarray, Ints]:
    """Return the `Holes.patterns` of rows with a bit for each missing cell, cluster by cluster, and each row's."""
    keyed = np.column_stack([clusters.astype(np.uint8), packed])
    _, first, inverse = np.unique(keyed.view(f"V{keyed.shape[1]}").ravel(), return_index=True, return_inverse=True)
    stripes = np.array_split(np.ascontiguousarray(~packed[first].T), -(-packed.shape[1] // _STRIPE_BYTES))
    return np.vstack([np.packbits(np.unpackbits(stripe, axis=0), axis=1) for stripe in stripes])[:n_columns], inverse
