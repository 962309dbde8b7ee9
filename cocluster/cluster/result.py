"""The co-clusters of one layer."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from cocluster.cluster.blocks import Blocks
from cocluster.cluster.partition import Partition
from cocluster.cluster.settings import Score
from cocluster.tensor import Floats, Ints, Tensor, shape_text

if TYPE_CHECKING:
    import pandas as pd

    from cocluster.figures.notebook import Figure


@dataclass(frozen=True, eq=False)
class Cocluster:
    """A box in the tensor: one set of indices in each mode.

    Attributes
    ----------
    clusters : one tuple of int a mode
        The clusters that it spans.
    shape : tuple of int
        The number of its indices in each mode.
    score, msr, msq : float
        The score that it was chosen by, and both scores.
    mean : float
        The mean of its observed cells, in the data.
    strength : float
        How many standard errors it stands out from what the other layers predict: for one block in even noise,
        |mean difference| × √cells / noise. The blocks of a merged box add in squares, so opposite signs do not cancel.
    effect : float
        How far its mean lies above or below what the other layers predict, in the data's units.
    """

    clusters: tuple[tuple[int, ...], ...]
    shape: tuple[int, ...]
    score: float
    msr: float
    msq: float
    mean: float
    strength: float
    effect: float
    partition: Partition = field(repr=False)

    def __repr__(self) -> str:
        numbers = f"mean {self.mean:.3g}, MSR {self.msr:.3g}, MSQ {self.msq:.3g}, strength {self.strength:.3g}"
        return f"<Cocluster of {shape_text(self.shape)}: {numbers}>"

    def plot(self, x: Tensor) -> "Figure":
        """Draw its profile along each mode of the tensor: each label's mean over the other modes' members."""
        from cocluster.figures.notebook import plot_cocluster

        return plot_cocluster(self, x)

    @cached_property
    def indices(self) -> tuple[Ints, ...]:
        """Its ascending indices in each mode: ``x[np.ix_(*indices)]`` is its cells."""
        pairs = zip(self.partition.labels, self.clusters, strict=True)
        return tuple(np.flatnonzero(np.isin(labels, clusters)) for labels, clusters in pairs)

    @property
    def size(self) -> int:
        """The number of its cells, missing ones included."""
        return math.prod(self.shape)


@dataclass(frozen=True, eq=False)
class Coclustering:
    """What filtering and merging leave of a layer's blocks. Co-clusters are numbered from 1.

    Attributes
    ----------
    coclusters : tuple of Cocluster
        Disjoint boxes: a core's by falling effect, and otherwise strongest first.
    blocks : Blocks
    block_labels : int array of shape n_clusters
        The number of each block's co-cluster; 0 if it is left out, or has no observed cell and was not merged.
    score : {"msr", "msq"}
    found_scores : array
        The scores of the blocks that have an observed cell, ascending.
    merge_scores : array
        The scores of the candidate merges, ascending. They depend on the filter but not on the merge threshold.
    effects : array
        The sizes of the effects of the blocks that have an observed cell, ascending.
    filter_threshold, merge_threshold, effect_threshold : float or None
        The numbers used; None where the step was skipped.
    """

    coclusters: tuple[Cocluster, ...]
    blocks: Blocks = field(repr=False)
    block_labels: Ints = field(repr=False)
    score: Score
    found_scores: Floats = field(repr=False)
    merge_scores: Floats = field(repr=False)
    filter_threshold: float | None
    merge_threshold: float | None
    effects: Floats = field(repr=False)
    effect_threshold: float | None

    def __repr__(self) -> str:
        n, shape, cut = len(self.coclusters), self.blocks.partition.shape, self.block_labels.shape
        filter_at, merge_at = (
            "off" if t is None else f"{t:.3g}" for t in (self.filter_threshold, self.merge_threshold)
        )
        lines = [
            f"Coclustering of {shape_text(shape)}: {n:,} co-cluster{'s' * (n != 1)} from {shape_text(cut)} blocks",
            f"{self.score.upper()} filter {filter_at}, merge {merge_at}",
        ]
        if n:
            lines.append(self.to_frame().head().to_string(index=False, float_format="{:.3g}".format))
        return "\n".join(lines + [f"and {n - 5:,} more: see to_frame()"] * (n > 5))

    def plot(self, x: Tensor | None = None, show: str = "coclusters", page: int | tuple[int, int] = 0) -> "Figure":
        """Draw the slices, or the scores on which a threshold lies.

        Parameters
        ----------
        x : array or DataArray, optional
            The tensor. It adds annotations, gene symbols and missing cells, and "data" needs it.
        show : {"coclusters", "data", "filter", "merge"}
        page : int or (int, int)
            The page of slices across, or those across and down, from 0. A page holds 12 across and 4 down.
        """
        from cocluster.figures.notebook import plot_coclustering

        return plot_coclustering(self, x, show, page)

    def labels(self) -> Ints:
        """Return a tensor with the number of each cell's co-cluster, and 0 outside them all."""
        # The zero cluster is -1, which picks the padding.
        padded = np.pad(self.block_labels, (0, 1)).astype(np.int16)
        return padded[np.ix_(*self.blocks.partition.labels)]

    def to_frame(self) -> "pd.DataFrame":
        """Return one row a co-cluster: its number, its length in each mode, and its size, mean, scores and strength."""
        import pandas as pd

        columns: dict[str, np.ndarray] = {"cocluster": np.arange(1, len(self.coclusters) + 1)}
        for mode, name in enumerate(self.blocks.modes):
            columns[f"n_{name}"] = np.array([c.shape[mode] for c in self.coclusters], dtype=np.int64)
        columns["size"] = np.array([c.size for c in self.coclusters], dtype=np.int64)
        for name in ("mean", "msr", "msq", "strength", "effect"):
            columns[name] = np.array([getattr(c, name) for c in self.coclusters], dtype=np.float64)
        return pd.DataFrame(columns)

    def members(self) -> "pd.DataFrame":
        """Return one row for each index of each co-cluster, with columns cocluster, mode, label and loading."""
        import pandas as pd

        blocks = self.blocks
        labels = [pd.Index(mode_labels).to_numpy(dtype=object) for mode_labels in blocks.index_labels]
        starts = np.cumsum([0, *blocks.partition.shape])
        parts = [starts[mode] + indices for c in self.coclusters for mode, indices in enumerate(c.indices)]
        rows = np.concatenate([np.empty(0, dtype=np.intp), *parts])
        return pd.DataFrame(
            {
                "cocluster": np.repeat(np.arange(len(self.coclusters)) + 1, [sum(c.shape) for c in self.coclusters]),
                "mode": np.repeat(np.array(blocks.modes, dtype=object), blocks.partition.shape)[rows],
                "label": np.concatenate(labels)[rows],
                "loading": np.concatenate(blocks.loadings)[rows],
            }
        )
