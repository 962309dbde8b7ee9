"""Boxes of blocks, many at a time."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from cocluster.tensor import Floats, Ints

Flags: TypeAlias = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Boxes:
    """Each of n boxes is a set of clusters in every mode, and holds the blocks of their Cartesian product.

    Attributes
    ----------
    masks : one (n, k_n) bool array a mode
        The clusters of each box.
    """

    masks: tuple[Flags, ...]

    @classmethod
    def of_blocks(cls, n_clusters: tuple[int, ...]) -> "Boxes":
        """Return each block as a box of its own, in C order."""
        grid = np.indices(n_clusters)
        return cls(tuple(np.eye(k, dtype=bool)[clusters.ravel()] for k, clusters in zip(n_clusters, grid, strict=True)))

    @classmethod
    def chain(cls, parts: list["Boxes"]) -> "Boxes":
        """Return the boxes of all the parts, in order."""
        return cls(tuple(np.concatenate(masks) for masks in zip(*(part.masks for part in parts), strict=True)))

    def __len__(self) -> int:
        return len(self.masks[0])

    def __getitem__(self, which: Any) -> "Boxes":
        return Boxes(tuple(mask[which] for mask in self.masks))

    @property
    def n_clusters(self) -> tuple[int, ...]:
        """The number of clusters in each mode of the layer."""
        return tuple(mask.shape[1] for mask in self.masks)

    def packed(self) -> "Boxes":
        """Renumber each box's clusters from 0. The entries keep their order, and `total` gives far smaller arrays."""
        widths = (mask.sum(axis=1, keepdims=True) for mask in self.masks)
        return Boxes(tuple(np.arange(width.max()) < width for width in widths))

    def product(self, without: int | None = None) -> Flags:
        """Return which blocks each box holds, as a row in C order, perhaps leaving out one mode."""
        held = np.ones((len(self), 1), dtype=bool)
        for mode, mask in reversed(list(enumerate(self.masks))):
            if mode != without:
                held = (mask[:, :, None] & held[:, None, :]).reshape(len(self), mask.shape[1] * held.shape[1])
        return held

    @cached_property
    def entries(self) -> tuple[Ints, Ints]:
        """The box and the block of each entry, where an entry is a block that a box holds."""
        held = self.product()
        return np.divmod(np.flatnonzero(held), max(held.shape[1], 1))

    @cached_property
    def clusters(self) -> tuple[Ints, ...]:
        """The cluster of each entry, one array a mode."""
        return tuple(grid.ravel()[self.entries[1]] for grid in np.indices(self.n_clusters))

    def pick(self, of_blocks: NDArray[Any]) -> NDArray[Any]:
        """Return each entry's value from an array that has one value a block."""
        return of_blocks.ravel()[self.entries[1]]

    def total(self, of_entries: NDArray[Any], *modes: int) -> Floats:
        """Sum over each box's entries, keeping apart the clusters of the given modes: shape (n, k_mode, ...)."""
        key, shape = self.entries[0], [len(self)]
        for mode in modes:
            key = key * self.n_clusters[mode] + self.clusters[mode]
            shape.append(self.n_clusters[mode])
        return np.bincount(key, of_entries, int(np.prod(shape))).reshape(shape).astype(np.float64, copy=False)

    def centred(self, values: Floats, weights: Floats) -> Floats:
        """Return the entries' values less the weighted mean of their box."""
        return values - ratio(self.total(weights * values), self.total(weights))[self.entries[0]]

    def residues(self, centred: Floats, weights: Floats) -> Floats:
        """Return the entries' centred values less the effect, in their box, of their cluster in each mode."""
        effects = (
            ratio(self.total(weights * centred, mode), self.total(weights, mode))[self.entries[0], clusters]
            for mode, clusters in enumerate(self.clusters)
        )
        return centred - sum(effects)


def ratio(total: Any, count: Any) -> Floats:
    """Divide by a count, giving 0 for a total of nothing."""
    return total / np.maximum(count, 1)
