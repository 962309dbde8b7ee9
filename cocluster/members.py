"""A co-cluster's identity: a digest of its members' labels, whatever its number and however it was cut."""

import hashlib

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


def identity(cocluster: Cocluster, hashes: list[list[int]]) -> str:
    """Return the digest of a co-cluster, given each mode's `cluster_hashes`."""
    sums = [sum(mode[c] for c in chosen) % 2**64 for mode, chosen in zip(hashes, cocluster.clusters, strict=True)]
    return hashlib.blake2s(repr(sums).encode(), digest_size=10).hexdigest()
