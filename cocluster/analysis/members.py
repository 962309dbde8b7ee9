"""A co-cluster's identity: a digest of its members' labels, whatever its number and however it was cut."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cocluster.cluster.result import Cocluster
from cocluster.tensor import Ints

Hashes = NDArray[np.uint64]


def label_hashes(labels: NDArray[np.str_]) -> Hashes:
    """Hash each label of a mode; repeats of one label are told apart by their turn."""
    column = pd.Series(labels, dtype=object)
    turns = column.groupby(column).cumcount()
    return pd.util.hash_pandas_object(pd.DataFrame({"label": column, "turn": turns}), index=False).to_numpy()


def cluster_hashes(hashes: Hashes, clusters: Ints) -> list[int]:
    """Sum the hashes in each cluster. Sums add up again, so a merged box needs no look at its members."""
    return [int(hashes[clusters == cluster].sum()) for cluster in range(clusters.max() + 1)]


def hash_sums(cocluster: Cocluster, hashes: list[list[int]]) -> tuple[int, ...]:
    """Sum the hashes of a co-cluster's members in each mode, given each mode's `cluster_hashes`."""
    return tuple(sum(mode[c] for c in chosen) % 2**64 for mode, chosen in zip(hashes, cocluster.clusters, strict=True))


def identity(sums: Sequence[int]) -> str:
    """Return the digest of a co-cluster, given its `hash_sums`."""
    return hashlib.blake2s(repr([*sums]).encode(), digest_size=10).hexdigest()


@dataclass(frozen=True, eq=False)
class Members:
    """A co-cluster apart from its fit: in each mode, its `labels` and how they are `shown`, largest loading first."""

    modes: tuple[str, ...]
    labels: tuple[tuple[str, ...], ...]
    shown: tuple[tuple[str, ...], ...]
    sums: tuple[int, ...]

    @property
    def identity(self) -> str:
        """The co-cluster's digest."""
        return identity(self.sums)

    def rearranged(self, order: Sequence[int], modes: tuple[str, ...]) -> "Members":
        """Put the modes in another order, under other names."""
        labels, shown = (tuple(part[mode] for mode in order) for part in (self.labels, self.shown))
        return Members(modes, labels, shown, tuple(self.sums[mode] for mode in order))

    def among(self, kept: Mapping[str, set[str]]) -> "Members":
        """Leave out each member whose label is not among those `kept` of its mode."""
        marks = [
            [label in kept.get(mode, ()) for label in labels]
            for mode, labels in zip(self.modes, self.labels, strict=True)
        ]
        labels, shown = (tuple(map(tuple, map(compress, part, marks))) for part in (self.labels, self.shown))
        return Members(self.modes, labels, shown, self.sums)

    def by_mode(self) -> dict[str, list[str]]:
        """Return the members as they are shown, by mode."""
        return dict(zip(self.modes, map(list, self.shown), strict=True))
