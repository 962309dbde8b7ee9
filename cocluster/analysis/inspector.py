"""What is in one co-cluster."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from cocluster.analysis.findings import LayerFindings
from cocluster.cluster.result import Cocluster
from cocluster.decompose.algebra.samples import Samples, samples_of
from cocluster.figures import heatmap, style
from cocluster.figures.grid import SortedMode, Strip, page_of_panels
from cocluster.figures.heatmap_axes import heatmap_axes
from cocluster.figures.pooling import pooled_values
from cocluster.figures.profiles import profiles_figure
from cocluster.figures.samples import samples_figure
from cocluster.tensor import annotations_of, labels_of

PANELS_ACROSS, PANELS_DOWN = 6, 2
_PIXELS = (260, 170)


@dataclass(frozen=True, eq=False)
class Inspector:
    """The co-cluster with this `number`, from 1, in the layer in view."""

    findings: LayerFindings
    number: int

    @property
    def cocluster(self) -> Cocluster:
        """The co-cluster."""
        return self.findings.result.coclusters[self.number - 1]

    @property
    def is_drawn_whole(self) -> bool:
        """Whether `values` has room for all its slices."""
        sizes = [self.cocluster.shape[mode] for mode in self.findings.modes]
        return math.prod(sizes[2:3]) <= PANELS_ACROSS and math.prod(sizes[3:]) <= PANELS_DOWN

    def members(self, mode: int) -> pd.DataFrame:
        """Return its members in one mode, leading ones first: the label, the loading, then each annotation."""
        x, indices = self.findings.fitted.x, self.cocluster.indices[mode]
        loadings = self.findings.cut.blocks.loadings[mode]
        indices = self.findings.cut.blocks.ranked(mode, indices)
        labels, shown = labels_of(x, mode), self.findings.fitted.labels[mode]
        columns = [(x.dims[mode], shown), ("loading", loadings)]
        columns += [("id", labels)] * bool((labels != shown).any()) + list(annotations_of(x, mode).items())
        return pd.concat([pd.Series(values[indices], name=name) for name, values in columns], axis=1)

    def values(self) -> style.Figure:
        """Draw its cells, in the slices with the largest loadings if there are many."""
        fitted, modes = self.findings.fitted, self.findings.modes
        ranked = [self._ranked(mode) for mode in modes]
        down, across = page_of_panels(ranked[3:], 0, PANELS_DOWN), page_of_panels(ranked[2:3], 0, PANELS_ACROSS)
        rows = Strip(modes[0], ranked[0], modes[3:], down, None, 120, True)
        columns = Strip(modes[1], ranked[1], modes[2:3], across, None, 180, True)
        cells = pooled_values(fitted.x.values, rows, columns)
        traces = heatmap.value_traces(cells, rows, columns, "Data")
        axes = heatmap_axes(rows, columns, fitted.names, fitted.labels, _PIXELS)
        return heatmap.heatmap_figure(traces, axes, rows, columns, np.isnan(cells), legend={})

    def profiles(self) -> style.Figure:
        """Draw its profile along each mode."""
        findings, fitted = self.findings, self.findings.fitted
        colour, ranked = findings.colours[self.number - 1], findings.cut.sorted_modes
        return profiles_figure(fitted.x.values, self.cocluster.indices, ranked, fitted.names, fitted.labels, colour)

    @cached_property
    def samples(self) -> Samples | None:
        """The single samples behind the tensor's cells."""
        return samples_of(self.findings.fitted.x)

    def sample_dots(self) -> style.Figure | None:
        """Draw each single sample's mean over its rows, if there are replicates."""
        fitted, colour = self.findings.fitted, self.findings.colours[self.number - 1]
        if self.samples is None:
            return None
        return samples_figure(self.samples, self.cocluster.indices, fitted.names, fitted.labels, colour)

    def _ranked(self, mode: int) -> SortedMode:
        indices = self.cocluster.indices[mode]
        sizes = self.findings.cut.blocks.ranking[mode][indices]
        whole = SortedMode.of(sizes, np.zeros(len(indices), int))
        return SortedMode(indices[whole.order], whole.clusters, whole.bands, whole.edges)
