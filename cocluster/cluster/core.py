"""The few labels and blocks that carry a layer: `detail="core"`."""

import numpy as np

from cocluster.cluster.dendrogram import Dendrogram
from cocluster.tensor import Floats

EVEN = 2.5
"""Sizes whose largest is under this many times the smallest are nearly equal."""

MAX_CLUSTERS, NEARLY_AS_GOOD = 8, 0.05
"""A mode is cut into at most this many clusters, and into fewer where they match its core within that Jaccard."""

MAX_BLOCKS, FAINTEST = 6, 1 / 3
"""A layer opens with at most this many blocks, none with under that share of the largest effect."""


def leading(loadings: Floats) -> np.ndarray:
    """Flag the loadings on the larger side of a two-means split of their sizes, again while those still differ widely.

    >>> leading(np.array([9.0, -8, 1, 0, 2])).tolist()
    [True, True, False, False, False]
    """
    sizes = np.sort(np.abs(loadings[loadings != 0]))
    for _ in range(2):
        if len(sizes) < 2 or sizes[-1] < EVEN * sizes[0]:
            break
        below, sums = np.arange(1, len(sizes)), np.cumsum(sizes)[:-1]
        split = int(np.argmax(sums**2 / below + (sizes.sum() - sums) ** 2 / below[::-1]))
        if len(sizes) < np.count_nonzero(loadings) and len(sizes) - split <= 3:
            break  # a few outliers among the leaders are no core of their own
        sizes = sizes[split + 1 :]
    return np.abs(loadings) >= sizes[0] if len(sizes) else loadings != 0


def core_count(tree: Dendrogram) -> int:
    """Return the fewest clusters among which the leading loadings stand alone, one cluster for each sign.

    Stretches are not sorted by loading, so any number of them may lead.
    """
    if not len(tree.values):
        return 0
    core, splits, fits = leading(tree.values), tree.splits(MAX_CLUSTERS), []
    wanted = np.sign(tree.values) * core
    for count in range(1, len(splits) + 2):
        clusters = np.searchsorted(np.sort(splits[: count - 1]), np.arange(len(core)))
        means = np.bincount(clusters, tree.values) / np.bincount(clusters)
        leads = np.bincount(clusters, core) > np.bincount(clusters) / 2
        if not tree.is_stretched:
            leads &= ((np.arange(count) == 0) & (means < 0)) | ((np.arange(count) == count - 1) & (means > 0))
        found = (np.sign(means) * leads)[clusters]
        fits.append(np.count_nonzero(found * wanted > 0) / np.count_nonzero((found != 0) | core))
    return 1 + int(np.argmax(np.array(fits) >= max(fits) - NEARLY_AS_GOOD))


def automatic_effect(sizes: Floats) -> float:
    """Return a line in the widest gap among the largest of some sorted effects, or just under all of them."""
    top = np.append(sizes[::-1], 0.0)[: MAX_BLOCKS + 1]
    if not top[0]:
        return 0.0
    # Below the faintest that may be kept, a wider gap is no better a reason to keep it.
    kept, dropped = top[:-1], np.maximum(top[1:], FAINTEST * top[0] / 2)
    n = int(np.argmax(np.where(kept >= FAINTEST * top[0], kept / dropped, 0)))
    return float(np.sqrt(top[n] * top[n + 1]) or top[n] / 2)
