"""The few labels and blocks that carry a layer: `detail="core"`."""

from dataclasses import replace

import numpy as np

from cocluster.cluster.dendrogram import Dendrogram
from cocluster.tensor import Floats

EVEN = 2.5
"""Sizes whose largest is under this many times the smallest are nearly equal."""

HANDFUL, LEAST_SQUARE = 8, 1 / 3
"""Of more than a handful of leaders, those stay whose square is at least that share of a top one's."""

MAX_BLOCKS, FAINTEST = 6, 1 / 3
"""A layer opens with at most this many blocks, none with under that share of the largest effect."""


def leading(loadings: Floats) -> np.ndarray:
    """Flag the loadings on the larger side of a two-means split of their sizes, less the tail of a long such side.

    >>> leading(np.array([9.0, -8, 1, 0, 2])).tolist()
    [True, True, False, False, False]
    """
    sizes = np.sort(np.abs(loadings[loadings != 0]))
    if len(sizes) < 2 or sizes[-1] < EVEN * sizes[0]:
        return loadings != 0
    split = _two_means(sizes)
    if split > HANDFUL and np.sum(sizes[split:] ** 2) < np.sum(sizes**2) / 3:  # outliers, which carry too little
        split = _two_means(sizes[:split])
    sizes = sizes[split:]
    top = sizes[-1 - len(sizes) // 25]  # not the very largest of many, which may be an outlier
    return np.abs(loadings) >= max(sizes[0], top * LEAST_SQUARE**0.5 * (len(sizes) > HANDFUL))


def _two_means(sizes: Floats) -> int:
    """Return how many of some sorted numbers fall in the lower of two groups."""
    below, sums = np.arange(1, len(sizes)), np.cumsum(sizes)[:-1]
    return 1 + int(np.argmax(sums**2 / below + (sizes.sum() - sums) ** 2 / below[::-1]))


def with_core(tree: Dendrogram) -> Dendrogram:
    """Return a tree whose highest joins are those between its leading loadings, of each sign, and the rest."""
    sides = np.sign(tree.values) * leading(tree.values)
    if np.count_nonzero(np.diff(sides)) >= HANDFUL:  # a jagged curve: each of its main stretches goes by its majority
        stretch = np.searchsorted(np.sort(tree.splits(HANDFUL)), np.arange(len(sides)))
        sides = np.round(np.bincount(stretch, sides) / np.bincount(stretch))[stretch]
    edges, heights = np.flatnonzero(np.diff(sides)), tree.heights.copy()
    inner = np.delete(heights, edges).max(initial=0.0)
    if len(edges):
        heights[edges] += max(1.25 * inner - heights[edges].min(), 0.0)
    return replace(tree, heights=heights, n_parts=len(edges) + 1)


def automatic_effect(sizes: Floats) -> float:
    """Return a line in the widest gap among the largest of some sorted effects, or just under all of them."""
    top = np.append(sizes[::-1], 0.0)[: MAX_BLOCKS + 1]
    if not top[0]:
        return 0.0
    # Below the faintest that may be kept, a wider gap is no better a reason to keep it.
    kept, dropped = top[:-1], np.maximum(top[1:], FAINTEST * top[0] / 2)
    n = int(np.argmax(np.where(kept >= FAINTEST * top[0], kept / dropped, 0)))
    return float(np.sqrt(top[n] * top[n + 1]) or top[n] / 2)
