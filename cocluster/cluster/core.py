"""The few labels and blocks that carry a layer: `detail="core"`."""

from dataclasses import replace

import numpy as np

from cocluster.cluster.dendrogram import Dendrogram
from cocluster.tensor import Floats

EVEN = 2.5
"""Sizes whose largest is under this many times the smallest are nearly equal."""

TOP_SHARE = 1 / 5
"""A mode's height is the size from which its labels hold this share of its squares, so that no outlier sets it."""

CLEAR_GAP = 1.5
"""Neighbours in size of which one is this many times the other lie in different groups."""

HANDFUL = 8
"""A curve is cut into at most this many stretches."""

MAX_BLOCKS, FAINTEST = 6, 1 / 3
"""A layer opens with at most this many blocks, none with under that share of the largest effect.

It may have twice as many if no clear gap parts them and a wide one follows, as with the eight signs of three modes.
"""


def leading(loadings: Floats, errors: Floats) -> np.ndarray:
    """Flag the loadings on the larger side of a two-means split of their sizes.

    Where no gap marks that split the sizes are a continuum, and the leaders end, as a peak does, at half its height:
    with the last that reaches it both in size and in standard `errors`.

    >>> leading(np.array([9.0, -8, 1, 0, 2]), np.ones(5)).tolist()
    [True, True, False, False, False]
    """
    sizes = np.abs(loadings)
    ascending = np.sort(sizes[sizes > 0])
    if len(ascending) < 2 or ascending[-1] < EVEN * ascending[0]:
        return sizes > 0
    height, sureness = _height(sizes), sizes / errors
    split = _two_means(np.minimum(ascending, height))
    edge = ascending[split]
    if edge < CLEAR_GAP * ascending[split - 1]:
        is_high = (sizes >= height / 2) & (sureness >= _height(sureness) / 2)
        edge = max(edge, sizes[is_high].min(initial=height))
    return sizes >= edge


def _height(sizes: Floats) -> float:
    return float(np.quantile(sizes, 1 - TOP_SHARE, weights=sizes**2, method="inverted_cdf"))


def _two_means(sizes: Floats) -> int:
    """Return how many of some sorted numbers fall in the lower of two groups."""
    below, sums = np.arange(1, len(sizes)), np.cumsum(sizes)[:-1]
    return 1 + int(np.argmax(sums**2 / below + (sizes.sum() - sums) ** 2 / below[::-1]))


def with_core(tree: Dendrogram, errors: Floats) -> Dendrogram:
    """Return a tree whose highest joins are those between its leading loadings, of each sign, and the rest."""
    sides = np.sign(tree.values) * leading(tree.values, errors[tree.order])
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
    top = np.append(sizes[::-1], 0.0)[: 2 * MAX_BLOCKS + 1]
    if not top[0]:
        return 0.0
    # Below the faintest that may be kept, a wider gap is no better a reason to keep it.
    kept, dropped = top[:-1], np.maximum(top[1:], FAINTEST * top[0] / 2)
    gaps = np.where(kept >= FAINTEST * top[0], kept / dropped, 0)
    if gaps[:MAX_BLOCKS].max() >= CLEAR_GAP or gaps.max() < 1 / FAINTEST:
        gaps = gaps[:MAX_BLOCKS]
        gaps[:-1] *= CLEAR_GAP * dropped[: len(gaps) - 1] <= top[0]  # a block nearly as strong as the first stays too
    n = int(np.argmax(gaps))
    return float(np.sqrt(top[n] * top[n + 1]) or top[n] / 2)
