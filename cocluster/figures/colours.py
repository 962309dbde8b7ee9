"""Colours that stay with a co-cluster while the lines move.

A colour belongs to a cell, its anchor. A co-cluster shows the colour of the oldest anchor inside it, and one that holds
no anchor plants a new one on its cell of largest loadings.
"""

from typing import TypeAlias

import numpy as np

from cocluster.cluster.result import Coclustering
from cocluster.figures.style import PALETTE
from cocluster.tensor import Floats, Ints

Anchors: TypeAlias = tuple[tuple[int, ...], ...]

MAX_ANCHORS = 4 * len(PALETTE)


def plant(result: Coclustering, peaks: list[Ints], anchors: Anchors = ()) -> Anchors:
    """Add anchors for the co-clusters that hold none, strongest first, while there is room."""
    held = set(holders(result, anchors))
    bare = [c for number, c in enumerate(result.coclusters, 1) if number not in held]
    return anchors + tuple(peak_cell(c.clusters, peaks) for c in bare[: MAX_ANCHORS - len(anchors)])


def colours(result: Coclustering, peaks: list[Ints], anchors: Anchors) -> list[str]:
    """Return each co-cluster's colour. Past the last anchor, it follows from the co-cluster's own peak cell."""
    oldest = {number: age for age, number in reversed(list(enumerate(holders(result, anchors))))}
    slots = [
        oldest[n] if n in oldest else hash(peak_cell(c.clusters, peaks)) for n, c in enumerate(result.coclusters, 1)
    ]
    return [PALETTE[slot % len(PALETTE)] for slot in slots]


def cluster_peaks(labels: Ints, loadings: Floats) -> Ints:
    """Return the index of the largest loading in each cluster of a mode."""
    members = [np.flatnonzero(labels == cluster) for cluster in range(labels.max() + 1)]
    return np.array([indices[np.abs(loadings[indices]).argmax()] for indices in members], dtype=int)


def peak_cell(clusters: tuple[tuple[int, ...], ...], peaks: list[Ints]) -> tuple[int, ...]:
    """Return a cell of the box that spans these clusters."""
    return tuple(int(peak[max(chosen)]) for chosen, peak in zip(clusters, peaks, strict=True))


def holders(result: Coclustering, anchors: Anchors) -> list[int]:
    """Return the number of the co-cluster that holds each anchor, or 0."""
    labels = result.blocks.partition.labels
    blocks = [tuple(int(mode[i]) for mode, i in zip(labels, cell, strict=True)) for cell in anchors]
    return [int(result.block_labels[block]) if min(block) >= 0 else 0 for block in blocks]
