"""What an analysis shows for the layer in view: its co-clusters and their figures."""

from dataclasses import dataclass, replace
from functools import cached_property

from cocluster.analysis.fitted import CutLayer, FittedTensor
from cocluster.analysis.members import Members, hash_sums, identity
from cocluster.analysis.settings import Analysis, Name
from cocluster.cluster.dendrogram import Dendrogram
from cocluster.cluster.result import Coclustering
from cocluster.cluster.settings import LayerSettings, Score
from cocluster.figures import style
from cocluster.figures.colours import Anchors, colours, holders, plant
from cocluster.figures.curves import Curve
from cocluster.figures.dendrogram import dendrogram_figure
from cocluster.figures.slices import Slices
from cocluster.tensor import labels_of

THRESHOLDS = ("msr_filter", "msq_filter", "msr_merge", "msq_merge")

_QUICK_CELLS = 2_000_000


@dataclass(frozen=True, eq=False)
class LayerFindings:
    """An analysis applied to its fit."""

    fitted: FittedTensor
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
        return self.fitted.trees(self.layer, self.lines.linkage, self.lines.detail, self.lines.is_stretched)

    @cached_property
    def cut(self) -> CutLayer:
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

    @property
    def score(self) -> Score:
        """The score in use, however it was chosen."""
        return self.result.score

    @cached_property
    def description(self) -> str:
        """The layer in a line."""
        return self.fitted.wording.layer(self.fitted.model, self.layer)

    @cached_property
    def descriptions(self) -> list[str]:
        """Each co-cluster in a line."""
        return self.fitted.wording.coclusters(self.result)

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
        then = LayerFindings(fitted, self.of_layer(name.layer).analysis.with_layer(lines=name.lines))
        try:
            cocluster = then.result.coclusters[then.identities.index(name.members)]
        except ValueError:  # this fit has no such co-cluster, or cannot be cut so
            return None
        ranked = [then.cut.blocks.ranked(mode, indices) for mode, indices in enumerate(cocluster.indices)]
        return Members(
            fitted.names,
            tuple(tuple(labels_of(fitted.x, mode)[at].tolist()) for mode, at in enumerate(ranked)),
            tuple(tuple(shown[at].tolist()) for shown, at in zip(fitted.labels, ranked, strict=True)),
            hash_sums(cocluster, then.cut.hashes),
        )

    def layer_with(self, members: str) -> "LayerFindings | None":
        """Return the findings of a layer whose lines give a co-cluster, trying the one in view first."""
        layers = map(self.of_layer, dict.fromkeys([self.layer, *range(len(self.analysis.layers))]))
        return next((findings for findings in layers if members in findings.identities), None)

    @cached_property
    def selected(self) -> int:
        """The number of the selected co-cluster, or 0."""
        cell = self.analysis.focus.cell
        return holders(self.result, (cell,))[0] if cell else 0

    def of_layer(self, layer: int) -> "LayerFindings":
        """Return the findings of another layer."""
        if layer == self.layer:
            return self
        return LayerFindings(
            self.fitted, self.analysis.with_view(layer=layer, x_range=None, y_range=None).with_focus(cell=None)
        )

    @cached_property
    def slices(self) -> Slices:
        """The heatmap's layout."""
        fitted = self.fitted
        return Slices(fitted.x, self.result, self.analysis.view, self.cut.sorted_modes, fitted.labels, fitted.tracks)

    @property
    def modes(self) -> tuple[int, ...]:
        """The modes drawn as rows, columns and slices, then the others."""
        return self.slices.modes

    def curve(self, name: str) -> Curve:
        """Return the curve of one of the `THRESHOLDS`, or of "effect"."""
        if name == "effect":
            return Curve.of(self.result, name)
        return Curve.of(self.fitted.result(self.layer, self.lines, "msr" if "msr" in name else "msq"), name[4:])

    def dendrogram(self, mode: int, line: bool = False) -> style.Figure:
        """Draw a mode's dendrogram; the page lays its own line over it."""
        clusters = self.cut.blocks.partition.labels[mode]
        line = line and self.lines.method == "hierarchical"
        return dendrogram_figure(self.trees[mode], clusters, self.fitted.labels[mode], line)

    def heatmap(self, slices: Slices | None = None) -> style.Figure:
        """Draw the slices as the page lays them out, or as given."""
        fitted, names, slices = self.fitted, [name.name if name else "" for name in self.names], slices or self.slices
        missing = fitted.missing_bins(*slices.strips) if fitted.n_missing else None
        return slices.figure(self.colours, missing, self.marks(slices), names, (fitted.model, self.layer))

    @property
    def is_slow_to_draw(self) -> bool:
        """Whether the heatmap takes a pass over a tensor that is too large for each step of a drag."""
        return self.analysis.view.show in ("data", "residual") and self.fitted.x.size > _QUICK_CELLS

    def sketch(self) -> style.Figure:
        """Draw the layer's fitted values coarsely, which reads no cell."""
        slices = replace(self.slices, view=self.analysis.view.replace(show="layer"), is_coarse=True)
        return slices.figure(self.colours, None, self.marks(slices), [], (self.fitted.model, self.layer))

    def _why_none(self) -> str:
        if self.fitted.model.weights[self.layer]:
            return "<b>Every block is left out.</b><br>Raise the filter line, or lower the effect line, to keep some."
        if self.fitted.model.weights.any():
            return "<b>This layer is empty.</b><br>Nothing more rises above the noise."
        if self.fitted.model.scales:
            return (
                "<b>No layer does better than chance.</b><br>"
                "The fit finds as much in these data once their structure is destroyed."
            )
        return "<b>No pattern was found.</b><br>If the table is small, try Plain CP under Model, or Maps."

    def marks(self, slices: Slices | None = None) -> list[dict[str, object]]:
        """Return the shapes over the heatmap: the co-clusters' edges and numbers, and the labels found."""
        search = self.analysis.focus.search
        return (slices or self.slices).marks(
            self.colours, self._why_none(), self.selected, self.fitted.find(search).hits if search else ()
        )
