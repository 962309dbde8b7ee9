"""A tensor with its fit, and the steps after the fit, each remembered under its own settings."""

from dataclasses import dataclass
from functools import cache, cached_property, lru_cache, partial

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from cocluster.analysis.members import Hashes, cluster_hashes, label_hashes
from cocluster.cluster.blocks import Blocks, sum_blocks
from cocluster.cluster.dendrogram import Dendrogram
from cocluster.cluster.describe import Wording
from cocluster.cluster.find import automatic_score, select
from cocluster.cluster.joint import joint_clusters
from cocluster.cluster.partition import Orders, layer_trees, long_orders, partition
from cocluster.cluster.result import Coclustering
from cocluster.cluster.settings import Cuts, Detail, Grouping, LayerSettings, Linkage, Measures, Score, ScoreOn
from cocluster.decompose.algebra.streams import count
from cocluster.decompose.cp.model import CPModel
from cocluster.errors import InputError
from cocluster.evaluate.diagnostics import SliceSquares, slice_squares
from cocluster.figures.colours import cluster_peaks
from cocluster.figures.grid import SortedMode, Strip
from cocluster.figures.pooling import pooled_values
from cocluster.figures.slices import sorted_modes
from cocluster.figures.tracks import Track, tracks_of
from cocluster.prepare.ordering import ordering
from cocluster.prepare.search import LabelIndex
from cocluster.tensor import Ints, display_labels, labels_of, mode_names


@dataclass(frozen=True, eq=False)
class CutLayer:
    """A layer cut into blocks, and the order in which its modes are drawn."""

    blocks: Blocks
    sorted_modes: list[SortedMode]
    peaks: list[Ints]
    hashes: list[list[int]]


class FittedTensor:
    """Answers for any lines without a refit: a cut costs one pass over the tensor, and a threshold none."""

    def __init__(self, x: xr.DataArray, model: CPModel) -> None:
        if not isinstance(model, CPModel) or model.shape != x.shape:
            raise InputError("The stored fit is not of this tensor.")
        self.x, self.model = x, model
        self.names = mode_names(x)
        self.labels = [display_labels(x, mode) for mode in range(x.ndim)]
        self.trees = lru_cache(16)(self._trees)
        self.groups = lru_cache(16)(partial(joint_clusters, model))
        self._cut = lru_cache(24)(self._make_cut)
        self._select = lru_cache(128)(select)
        index = cache(partial(LabelIndex, x))
        self.find = lru_cache(16)(lambda query: index().find(query))
        self.missing_bins = lru_cache(16)(self._missing_bins)

    @cached_property
    def n_missing(self) -> int:
        """The number of missing cells."""
        return count(self.x.data, np.isnan)

    @cached_property
    def _hashes(self) -> list[Hashes]:
        return [label_hashes(labels_of(self.x, mode)) for mode in range(self.x.ndim)]

    @cached_property
    def own_orders(self) -> Orders:
        """The order of each mode that has one of its own, and None for the others."""
        return tuple(ordering(self.x, mode) for mode in range(self.x.ndim))

    @cached_property
    def tracks(self) -> dict[str, Track]:
        """The annotations that can be drawn beside the heatmap."""
        return tracks_of(self.x)

    @cached_property
    def squares(self) -> list[SliceSquares]:
        """What the fit explains of each slice."""
        return slice_squares(self.x, self.model)

    def cut(self, layer: int, lines: LayerSettings) -> CutLayer:
        """Return a layer's blocks."""
        return self._cut(
            layer, lines.method, lines.linkage, lines.n_clusters, lines.score_on, lines.measures, lines.detail
        )

    def result(self, layer: int, lines: LayerSettings, score: Score | None = None) -> Coclustering:
        """Return a layer's co-clusters by one score, the active one unless given."""
        blocks = self.cut(layer, lines).blocks
        score = score or (automatic_score(blocks) if lines.score == "auto" else lines.score)
        return self._select(blocks, score, *lines.thresholds(score), lines.effect_threshold)

    @cached_property
    def wording(self) -> Wording:
        """What describes its layers and co-clusters."""
        return Wording.of(self.x)

    @cached_property
    def _orders(self) -> Orders:
        return long_orders(self.x)

    def _trees(self, layer: int, linkage: Linkage, detail: Detail, is_stretched: bool) -> tuple[Dendrogram, ...]:
        return layer_trees(self.model, layer, linkage, detail, self._orders if is_stretched else ())

    def _missing_bins(self, rows: Strip, columns: Strip) -> NDArray[np.bool_]:
        return np.isnan(pooled_values(self.x.values, rows, columns))

    def _make_cut(
        self,
        layer: int,
        method: Grouping,
        linkage: Linkage,
        n_clusters: Cuts,
        score_on: ScoreOn,
        measures: Measures,
        detail: Detail,
    ) -> CutLayer:
        trees = self.trees(layer, linkage, detail, LayerSettings(method=method, detail=detail).is_stretched)
        clusters = partition(self.model, layer, trees, method, n_clusters)
        modes = list(zip(self.model.loadings(layer), clusters.labels, strict=True))
        return CutLayer(
            blocks := sum_blocks(self.x, self.model, layer, clusters, score_on, measures),
            sorted_modes(blocks, self.own_orders),
            [cluster_peaks(labels, loadings) for loadings, labels in modes],
            [cluster_hashes(hashes, labels) for hashes, labels in zip(self._hashes, clusters.labels, strict=True)],
        )
