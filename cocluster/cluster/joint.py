"""Clustering one mode's labels by their loadings in all layers at once. See docs/methods/cp.md."""

from numbers import Integral
from typing import Literal

import numpy as np

from cocluster.decompose.algebra.threads import one_thread
from cocluster.decompose.cp.model import CPModel
from cocluster.errors import InputError
from cocluster.tensor import Floats, Ints

MAX_GROUPS, MAX_AUTOMATIC = 100, 12

MAX_LEAVES = 400
"""A longer mode is first gathered around this many labels, so that time and memory grow only with its length."""

TIE = 1e-6
"""Labels closer than this share of the spread differ only by rounding."""


def joint_clusters(model: CPModel, mode: int, n_clusters: int | Literal["auto"] = "auto") -> Ints:
    """Group a mode's labels by Ward's method, on the distances between their slices of the model.

    Parameters
    ----------
    model : CPModel
    mode : int
        The mode's position.
    n_clusters : int or "auto"
        From 1 to 100. "auto" takes the number, from 2 to 12, at which the tree's heights fall by the largest factor.
        Labels with equal loadings are never parted, so there may be fewer groups.

    Returns
    -------
    (I_mode,) int array
        Each label's group, from 0. The group whose mean is furthest from zero comes first.

    Examples
    --------
    >>> genes, samples = np.array([[0, 0.6], [1, 0], [0, 0.8]]), np.eye(2)
    >>> joint_clusters(CPModel(np.array([2.0, 1.0]), (genes, samples), np.ones(2), 0.0), 0).tolist()
    [1, 0, 1]
    """
    if not (isinstance(mode, Integral) and 0 <= mode < len(model.shape)):
        raise InputError(f"The mode must be a position from 0 to {len(model.shape) - 1}, not {mode!r}.")
    if n_clusters != "auto" and not (isinstance(n_clusters, Integral) and 1 <= n_clusters <= MAX_GROUPS):
        raise InputError(f"The number of groups must be 'auto' or from 1 to {MAX_GROUPS}, not {n_clusters!r}.")
    with one_thread():
        points = _points(model, mode)
        leaves = _leaves(points - points.mean(axis=0))
    joins, heights = _ward(_means(points, leaves), np.bincount(leaves).astype(float))
    n_groups = _automatic(heights, len(points)) if n_clusters == "auto" else n_clusters
    owners = np.arange(len(joins) + 1)
    for kept, gone in joins[: max(len(owners) - n_groups, 0)]:
        owners[owners == gone] = kept
    groups = np.unique(owners, return_inverse=True)[1][leaves]
    return np.argsort(np.argsort(-np.linalg.norm(_means(points, groups), axis=1), kind="stable"))[groups]


def _points(model: CPModel, mode: int) -> Floats:
    """Place the labels as far apart as their slices of the model, which no rotation of the layers changes."""
    gram = np.prod([factor.T @ factor for m, factor in enumerate(model.factors) if m != mode], axis=0)
    squares, axes = np.linalg.eigh(gram)
    weights = model.weights / (model.weights.max() or 1.0)
    return model.factors[mode] @ (weights[:, None] * axes * np.sqrt(np.maximum(squares, 0.0)))


def _leaves(points: Floats) -> Ints:
    """Assign the points to centres, each the furthest from those before, so that a small distant group gets its own."""
    points, squares = np.asfortranarray(points), np.vecdot(points, points)
    leaves, nearest = np.zeros(len(points), np.intp), np.full(len(points), np.inf)
    centre, tie = int(np.argmax(squares)), TIE**2 * max(squares.max(), TIE**2)
    for leaf in range(MAX_LEAVES):
        distances = points @ (-2 * points[centre]) + squares + squares[centre]
        closer = np.flatnonzero(distances < nearest)
        leaves[closer], nearest[closer] = leaf, distances[closer]
        centre = int(np.argmax(nearest))
        if nearest[centre] <= tie:
            break
    return leaves


def _means(points: Floats, groups: Ints) -> Floats:
    return np.column_stack([np.bincount(groups, column) for column in points.T]) / np.bincount(groups)[:, None]


def _ward(means: Floats, sizes: Floats) -> tuple[list[tuple[int, int]], Floats]:
    """Return the pairs joined, and the sum of squares that each join adds. SciPy and scikit-learn take no sizes."""

    def costs_from(i: int) -> Floats:
        costs = np.sum((means - means[i]) ** 2, axis=1) * sizes * sizes[i] / (sizes + sizes[i])
        return np.where((sizes > 0) & (np.arange(len(sizes)) != i), costs, np.inf)

    costs = np.array([costs_from(i) for i in range(len(sizes))])
    joins, heights = [], []
    for _ in range(len(sizes) - 1):
        kept, gone = divmod(int(np.argmin(costs)), len(sizes))
        joins.append((kept, gone))
        heights.append(costs[kept, gone])
        means[kept] = np.average(means[[kept, gone]], axis=0, weights=sizes[[kept, gone]])
        sizes[kept], sizes[gone] = sizes[kept] + sizes[gone], 0.0
        costs[kept] = costs[:, kept] = costs_from(kept)
        costs[gone] = costs[:, gone] = np.inf
    return joins, np.array(heights)


def _automatic(heights: Floats, n_labels: int) -> int:
    """Cut where the heights fall most steeply. The lowest joins are between chance neighbours, so half are left out."""
    if len(heights) == 0:
        return 1
    tops = np.append(heights[::-1], 0.0)[: min(MAX_AUTOMATIC, max(n_labels // 2, 2))]
    return int(np.argmax(tops[:-1] / np.maximum(tops[1:], TIE**2 * tops[0]))) + 2
