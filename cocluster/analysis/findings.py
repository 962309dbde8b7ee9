"""What an analysis shows for the layer in view: its co-clusters and their figures."""

import math
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from cocluster.analysis.fitted import Cut, Fitted
from cocluster.analysis.members import Members, hash_sums, identity
from cocluster.analysis.settings import Analysis, Name
from cocluster.cluster.dendrogram import Dendrogram
from cocluster.cluster.result import Coclustering
from cocluster.cluster.settings import LayerSettings
from cocluster.errors import InputError
from cocluster.figures import heatmap, style
from cocluster.figures.colours import Anchors, colours, holders, plant
from cocluster.figures.curves import LogScale, curve_figure
from cocluster.figures.dendrogram import dendrogram_figure
from cocluster.figures.grid import PANELS_ACROSS, PANELS_DOWN, Strip
from cocluster.figures.heatmap_axes import heatmap_axes
from cocluster.figures.pooling import pooled_layer, pooled_values
from cocluster.figures.tracks import Track, add_tracks
from cocluster.tensor import Floats, labels_of

THRESHOLDS = ("msr_filter", "msq_filter", "msr_merge", "msq_merge")

# The bins down and across. Co-clusters are redrawn at every step of a drag, so they get fewer than values.
_BLOCK_BINS, _VALUE_BINS = (52, 132), (220, 400)
_MAX_POINTERS, _N_LEADERS = 60, 8


@dataclass(frozen=True, eq=False)
class Curve:
    """The sorted scores on which one threshold is chosen. The threshold is None where its step is skipped."""

    scores: Floats
    threshold: float | None
    reference: float | None
    noun: str

    @cached_property
    def scale(self) -> LogScale:
        """The axis. It does not depend on the threshold, so that it holds still under a drag."""
        return LogScale.around(self.scores if self.reference is None else np.r_[self.scores, self.reference])

    def figure(self, line: bool = False) -> style.Figure:
        """Draw the curve; the page lays its own line over it."""
        return curve_figure(self.scores, self.scale, self.noun, self.threshold if line else None, self.reference)


@dataclass(frozen=True, eq=False)
class Findings:
    """An analysis applied to its fit."""

    fitted: Fitted
    analysis: Analysis

    @property
    def layer(self) -> int:
        """The layer in view, from 0."""
        return self.analysis.view.layer

    @property
    def lines(self) -> LayerSettings:
        """The settings of the layer in view."""
        return self.analysis.layer.lines

    @cached_property
    def trees(self) -> tuple[Dendrogram, ...]:
        """A dendrogram for each mode."""
        return self.fitted.trees(self.layer, self.lines.linkage)

    @cached_property
    def cut(self) -> Cut:
        """The blocks."""
        return self.fitted.cut(self.layer, self.lines)

    @property
    def n_clusters(self) -> tuple[int, ...]:
        """The number of clusters in each mode, however it was chosen."""
        return self.cut.blocks.partition.n_clusters

    @cached_property
    def result(self) -> Coclustering:
        """The co-clusters by the active score."""
        return self.fitted.result(self.layer, self.lines)

    @cached_property
    def anchors(self) -> Anchors:
        """The layer's anchors, with new ones for co-clusters that had no colour yet."""
        return plant(self.result, self.cut.peaks, self.analysis.layer.anchors)

    @cached_property
    def colours(self) -> list[str]:
        """Each co-cluster's colour."""
        return colours(self.result, self.cut.peaks, self.anchors)

    @cached_property
    def identities(self) -> list[str]:
        """Each co-cluster's digest of its members."""
        return [identity(hash_sums(cocluster, self.cut.hashes)) for cocluster in self.result.coclusters]

    @cached_property
    def names(self) -> list[Name | None]:
        """Each co-cluster's name, if it has one."""
        if not self.analysis.names:
            return [None] * len(self.result.coclusters)
        return [self.analysis.name_of(members) for members in self.identities]

    def members_of(self, name: Name) -> Members | None:
        """Return the members of a named co-cluster, if the lines at which it was named give it."""
        fitted, cuts = self.fitted, name.lines.n_clusters
        if name.layer >= fitted.model.n_layers or (cuts != "auto" and len(cuts) != fitted.x.ndim):
            return None
        then = Findings(fitted, self.of_layer(name.layer).analysis.with_layer(lines=name.lines))
        try:
            cocluster = then.result.coclusters[then.identities.index(name.members)]
        except ValueError:  # this fit has no such co-cluster, or cannot be cut so
            return None
        ranked = [
            indices[np.argsort(-np.abs(loadings[indices]), kind="stable")]
            for indices, loadings in zip(cocluster.indices, then.cut.blocks.loadings, strict=True)
        ]
        return Members(
            fitted.names,
            tuple(tuple(labels_of(fitted.x, mode)[at].tolist()) for mode, at in enumerate(ranked)),
            tuple(tuple(shown[at].tolist()) for shown, at in zip(fitted.labels, ranked, strict=True)),
            hash_sums(cocluster, then.cut.hashes),
        )

    def layer_with(self, members: str) -> "Findings | None":
        """Return the findings of a layer whose lines give a co-cluster, trying the one in view first."""
        layers = map(self.of_layer, dict.fromkeys([self.layer, *range(len(self.analysis.layers))]))
        return next((findings for findings in layers if members in findings.identities), None)

    @property
    def is_msr_blind(self) -> bool:
        """Whether MSR is the score although most co-clusters are fibres, whose MSR is zero whatever they hold."""
        coclusters = self.result.coclusters
        n_fibres = sum(max(c.shape) == math.prod(c.shape) > 1 for c in coclusters)
        return self.lines.score == "msr" and 2 * n_fibres > len(coclusters)

    def leaders(self, mode: int) -> list[str]:
        """Name each co-cluster's members of largest loading in a mode."""
        blocks, labels = self.cut.blocks, self.fitted.labels[mode]
        ranked = np.argsort(-np.abs(blocks.loadings[mode]), kind="stable")

        @cache
        def words(clusters: tuple[int, ...]) -> str:
            members = ranked[np.isin(blocks.partition.labels[mode][ranked], clusters)]
            return ", ".join(labels[members[:_N_LEADERS]]) + ", …" * (len(members) > _N_LEADERS)

        return [words(cocluster.clusters[mode]) for cocluster in self.result.coclusters]

    @cached_property
    def selected(self) -> int:
        """The number of the selected co-cluster, or 0."""
        cell = self.analysis.focus.cell
        return holders(self.result, (cell,))[0] if cell else 0

    def of_layer(self, layer: int) -> "Findings":
        """Return the findings of another layer."""
        if layer == self.layer:
            return self
        return Findings(
            self.fitted, self.analysis.with_view(layer=layer, x_range=None, y_range=None).with_focus(cell=None)
        )

    def by_score(self, score: str) -> "Findings":
        """Return the findings of this layer with another score active."""
        return Findings(self.fitted, self.analysis.with_lines(score=score))

    @cached_property
    def modes(self) -> tuple[int, ...]:
        """The modes drawn as rows, columns and slices, then the others."""
        shape = self.fitted.x.shape
        modes = self.analysis.view.modes or tuple(sorted(range(len(shape)), key=lambda mode: -shape[mode]))
        if len(modes) != len(shape):
            raise InputError(f"The view names {len(modes)} modes, but the tensor has {len(shape)}.")
        return modes

    @property
    def n_panels(self) -> tuple[int, int]:
        """The number of panels across and down, on all pages."""
        sizes = [self.fitted.x.shape[mode] for mode in self.modes]
        return math.prod(sizes[2:3]), math.prod(sizes[3:])

    @cached_property
    def strips(self) -> tuple[Strip, Strip]:
        """The heatmap's rows and columns."""
        view, modes, ranked = self.analysis.view, self.modes, self.cut.sorted_modes
        pooled = view.show != "coclusters"
        n_down, n_across = _VALUE_BINS if pooled else _BLOCK_BINS
        return (
            Strip.paged((modes[0], *modes[3:]), ranked, view.page_down, PANELS_DOWN, view.y_range, n_down, pooled),
            Strip.paged(modes[1:3], ranked, view.page_across, PANELS_ACROSS, view.x_range, n_across, pooled),
        )

    def curve(self, name: str) -> Curve:
        """Return the curve of one of the `THRESHOLDS`."""
        result = self.fitted.result(self.layer, self.lines, "msr" if name.startswith("msr") else "msq")
        if name.endswith("filter"):
            return Curve(result.found_scores, result.filter_threshold, None, "block")
        return Curve(result.merge_scores, result.merge_threshold, result.filter_threshold, "candidate merge")

    def dendrogram(self, mode: int, line: bool = False) -> style.Figure:
        """Draw a mode's dendrogram; the page lays its own line over it."""
        clusters = self.cut.blocks.partition.labels[mode]
        line = line and self.lines.method == "hierarchical"
        return dendrogram_figure(self.trees[mode], clusters, self.fitted.labels[mode], line)

    def heatmap(self) -> style.Figure:
        """Draw the slices."""
        fitted, show, (rows, columns) = self.fitted, self.analysis.view.show, self.strips
        missing = fitted.missing_bins(rows, columns) if fitted.n_missing else None
        if show == "coclusters":
            names = [name.name if name else "" for name in self.names]
            traces = heatmap.cocluster_traces(self.result, self.colours, names, rows, columns)
        elif show == "layer":
            traces = heatmap.value_traces(pooled_layer(fitted.model, self.layer, rows, columns), rows, columns, "Layer")
        else:
            cells = pooled_values(fitted.x.values, rows, columns, fitted.model if show == "residual" else None)
            traces = heatmap.value_traces(cells, rows, columns, show.capitalize())
        axes = heatmap_axes(rows, columns, fitted.names, fitted.labels)
        legend = heatmap.COCLUSTER_KEYS if show == "coclusters" else {}
        figure = heatmap.heatmap_figure(traces, axes, rows, columns, missing, legend)
        figure["layout"]["shapes"] = self.marks()
        add_tracks(figure, self.tracks, rows, columns)
        if show == "coclusters" and not self.result.coclusters:
            figure["layout"]["annotations"].append(style.note(self._why_none(), font={"size": 13}))
        return figure

    def _why_none(self) -> str:
        if self.fitted.model.weights[self.layer]:
            return "<b>Every block is filtered out.</b><br>Raise the filter line to keep some."
        if self.fitted.model.weights.any():
            return "<b>This layer is empty.</b><br>Nothing more rises above the noise."
        return "<b>No pattern was found.</b><br>If the table is small, try Plain CP under Model, or Maps."

    def marks(self) -> list[dict[str, object]]:
        """Return the shapes over the heatmap: the co-clusters' edges, the selected one's, and the labels found."""
        shapes = [] if self.analysis.view.show == "coclusters" else [heatmap.outlines(self.result, *self.strips)]
        if self.selected:
            shapes.append(heatmap.outlines(self.result, *self.strips, only=self.selected))
        for strip in self.strips if self.analysis.focus.search else ():
            found = [index for mode, index in self.fitted.find(self.analysis.focus.search).hits if mode == strip.mode]
            if 0 < len(found) <= _MAX_POINTERS:
                shapes.append(heatmap.pointers(strip, found, strip.mode == self.modes[0]))
        return shapes

    @property
    def tracks(self) -> list[Track]:
        """The annotations beside the heatmap: those chosen, or else the rows' own if they have just one."""
        chosen, tracks = self.analysis.view.tracks, self.fitted.tracks
        if chosen is not None:
            return [tracks[name] for name in chosen if name in tracks]
        of_rows = [track for track in tracks.values() if track.mode == self.modes[0]]
        return of_rows if len(of_rows) == 1 else []
