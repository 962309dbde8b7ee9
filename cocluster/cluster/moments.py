"""The sums from which the scores of any box of blocks follow."""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from cocluster.cluster.boxes import Boxes, Flags, ratio
from cocluster.cluster.holes import Holes
from cocluster.cluster.partition import Partition
from cocluster.cluster.scores import without_rounding
from cocluster.cluster.settings import Score
from cocluster.tensor import Floats, Ints


@dataclass(frozen=True, eq=False)
class BoxScores:
    """One value a box. `freedom` is the degrees of freedom that the score's model leaves to the residues."""

    score: Floats
    count: Floats
    freedom: Floats


@dataclass(frozen=True, eq=False)
class Moments:
    """Sums over the cells of every block, each taken around the block's own mean so that nothing large cancels.

    Attributes
    ----------
    sizes : one (k_n,) int array a mode
        The number of indices in each cluster.
    count, mean, squares : arrays of shape n_clusters
        The observed cells of each block, their mean (0 if there are none) and their squared deviations from it.
    grams : one (k_n, B / k_n, B / k_n) array a mode
        For each cluster, the Gram matrix of its indices' summed deviations in each of its blocks. Its size does not
        depend on the length of the mode.
    precision : float
        The relative rounding error of a cell.
    holes : Holes or None
        What the MSR of a box with missing cells needs besides.
    """

    sizes: tuple[Ints, ...]
    count: Floats
    mean: Floats
    squares: Floats
    grams: tuple[Floats, ...]
    precision: float
    holes: Holes | None = None

    def score(self, boxes: Boxes, score: Score) -> BoxScores:
        """Score each box; NaN if it has no observed cell."""
        weights, means = boxes.pick(self.count), boxes.pick(self.mean)
        count, within = boxes.total(weights), boxes.total(boxes.pick(self.squares))
        mean = ratio(boxes.total(weights * means), count)
        centred = boxes.centred(boxes.centred(means, weights), weights)  # twice, for what rounding left of the mean
        total = within + boxes.total(weights * centred**2)
        squares, n_effects = total, np.ones(len(boxes))
        if score == "msr":
            shapes = np.array([mask @ sizes for mask, sizes in zip(boxes.masks, self.sizes, strict=True)])
            n_effects += (shapes - 1).sum(axis=0)
            between = boxes.total(weights * boxes.residues(centred, weights) ** 2)
            squares = within - self._index_effects(boxes, shapes) + between
            if self.holes is not None:
                holed = np.flatnonzero((count > 0) & (count < shapes.prod(axis=0)))
                explained, n_effects[holed] = self.holes.explained(boxes[holed], mean[holed])
                squares[holed] = total[holed] - explained
        scores = without_rounding(ratio(squares, count), mean, ratio(total, count), self.precision)
        return BoxScores(np.where(count > 0, scores, np.nan), count, np.maximum(count - n_effects, 0))

    def _index_effects(self, boxes: Boxes, shapes: Ints) -> Floats:
        """Return the squares explained by the indices' effects inside their clusters, in boxes with no missing cell."""
        explained = np.zeros(len(boxes))
        for mode, grams in enumerate(self.grams):
            across, squares = boxes.product(without=mode), np.zeros(len(boxes))
            for cluster in np.flatnonzero(self.sizes[mode] > 1):
                inside = np.flatnonzero(boxes.masks[mode][:, cluster])
                squares[inside] += _quadratic_forms(across[inside], grams[cluster])
            explained += squares * shapes[mode] / shapes.prod(axis=0)
        return explained


def _quadratic_forms(held: Flags, gram: Floats) -> Floats:
    """Sum the Gram matrix over the rows and columns that each row of flags picks."""
    forms, lengths = np.empty(len(held)), np.count_nonzero(held, axis=1)
    # Most boxes are small: looking up their few entries beats multiplying by the whole matrix.
    few = lengths <= len(gram) // 100
    for length in np.unique(lengths[few]):
        picked = np.flatnonzero(held[lengths == length]).reshape(-1, length) % len(gram)
        forms[lengths == length] = gram[picked[:, :, None], picked[:, None, :]].sum(axis=(1, 2))
    picks = held[~few].astype(np.float64)
    forms[~few] = np.einsum("ij,ij->i", picks @ gram, picks)
    return forms


def outer(vectors: list[np.ndarray]) -> Floats:
    """Return the outer product of one vector a mode."""
    return reduce(np.multiply.outer, vectors, np.ones(()))


def layer_moments(weight: float, loadings: tuple[Floats, ...], partition: Partition) -> Moments:
    """Return the moments of the rank-one layer itself, from the mean and variance of each cluster's loadings."""
    sizes, means, variances = partition.sizes, [], []
    for vector, labels, size in zip(loadings, partition.labels, sizes, strict=True):
        values, clusters = vector[labels >= 0], labels[labels >= 0]
        means.append(np.bincount(clusters, values) / size)
        variances.append(np.bincount(clusters, (values - means[-1][clusters]) ** 2) / size)
    mean, variance = weight * outer([]), 0 * outer([])
    for m, v in zip(means, variances, strict=True):
        # The variance of a product of independent factors, as a sum of positive terms.
        mean, variance = outer([mean, m]), outer([variance, m**2 + v]) + outer([mean**2, v])
    sums, grams = [size * m for size, m in zip(sizes, means, strict=True)], []
    for mode, size in enumerate(sizes):
        across = weight * outer(sums[:mode] + sums[mode + 1 :]).ravel()
        grams.append(outer([size * variances[mode], across, across]))
    count = outer(list(sizes))
    return Moments(sizes, count, mean, count * variance, tuple(grams), precision=1e-13)
