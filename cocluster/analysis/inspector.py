"""What is in one co-cluster."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from cocluster.analysis.findings import LayerFindings
from cocluster.cluster.result import Cocluster
from cocluster.decompose.algebra.samples import Samples, samples_of
from cocluster.figures import heatmap, style
from cocluster.figures.grid import Room, SortedMode, Strip
from cocluster.figures.heatmap_axes import heatmap_axes
from cocluster.figures.pooling import pooled_values
from cocluster.figures.profiles import profiles_figure
from cocluster.figures.samples import samples_figure
from cocluster.figures.slices import printed_room
from cocluster.figures.tracks import MAX_GROUPS, Track
from cocluster.tensor import annotations_of, labels_of

_ROOM = Room(width=190, line=11, letters=16, across=6, down=2)
# The rows that get a line each, on the page and on paper.
_NAMED_ROWS, _PRINTED_ROWS = 30, 120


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
        return math.prod(sizes[2:3]) <= _ROOM.across and math.prod(sizes[3:]) <= _ROOM.down

    def members(self, mode: int) -> pd.DataFrame:
        """Return its members in one mode, leading ones first: the label, the loading, then each annotation."""
        x, indices = self.findings.fitted.x, self.cocluster.indices[mode]
        loadings = self.findings.cut.blocks.loadings[mode]
        indices = self.findings.cut.blocks.ranked(mode, indices)
        labels, shown = labels_of(x, mode), self.findings.fitted.labels[mode]
        columns = [(x.dims[mode], shown), ("loading", loadings)]
        columns += [("id", labels)] * bool((labels != shown).any()) + list(annotations_of(x, mode).items())
        return pd.concat([pd.Series(values[indices], name=name) for name, values in columns], axis=1)

    def values(self, printed: bool = False) -> tuple[style.Figure, float]:
        """Draw its cells, and return the height that the plot area needs to name the members.

        The page has room only for the slices that lead. On paper they are all there.
        """
        findings, fitted, modes = self.findings, self.findings.fitted, self.findings.modes
        paper, shape = findings.analysis.view.paper, self.cocluster.shape
        room = printed_room(paper, fitted.labels, modes) if printed else _ROOM
        n_down = min(math.prod(shape[mode] for mode in modes[3:]), room.down)
        lines = min(shape[modes[0]] * n_down, _PRINTED_ROWS if printed else _NAMED_ROWS)
        is_curve = fitted.own_orders[modes[0]] is not None
        room = replace(room, height=max(90, 30 * n_down, 12 * min(lines, _NAMED_ROWS if is_curve else lines)))
        most = dict(zip(modes[2:4], (room.across, room.down), strict=False))
        ranked = [self._ranked(mode, most.get(mode)) for mode in range(len(modes))]
        rows = Strip.paged((modes[0], *modes[3:]), ranked, 0, room.down, None, 240, True, room.height / room.line)
        columns = Strip.paged(modes[1:3], ranked, 0, room.across, None, 400, True, room.width / room.line)
        cells = pooled_values(fitted.x.values, rows, columns)
        trace = heatmap.value_trace(cells, rows, columns, "Data", paper.colour_range)
        axes = heatmap_axes(rows, columns, fitted.names, fitted.labels, room)
        return heatmap.heatmap_figure(trace, axes, rows, columns, np.isnan(cells), {}, room), room.height

    @cached_property
    def groupings(self) -> dict[str, Track]:
        """What its course along an ordered mode can be split by: another mode's annotations, or its few labels."""
        fitted = self.findings.fitted
        ordered = {mode for mode, order in enumerate(fitted.own_orders) if order is not None}
        short = [mode for mode, labels in enumerate(fitted.labels) if len(labels) <= MAX_GROUPS]
        tracks = [*fitted.tracks.values(), *(Track.of(fitted.names[m], m, fitted.labels[m]) for m in short)]
        return {track.name: track for track in tracks if track and ordered - {track.mode}}

    def profiles(self, printed: bool = False) -> tuple[style.Figure, float]:
        """Draw its profile along each mode, and return the height of the plot area."""
        findings, fitted, view = self.findings, self.findings.fitted, self.findings.analysis.view
        colour, ranked = findings.colours[self.number - 1], findings.cut.sorted_modes
        groups, width = self.groupings.get(view.course_by), view.paper.pixels - 70 if printed else 290
        members = self.cocluster.indices
        return profiles_figure(fitted.x.values, members, ranked, fitted.names, fitted.labels, colour, groups, width)

    @cached_property
    def samples(self) -> Samples | None:
        """The single samples behind the tensor's cells."""
        return samples_of(self.findings.fitted.x)

    def sample_dots(self) -> style.Figure | None:
        """Draw each single sample's mean over its rows, if there are replicates."""
        fitted, colour = self.findings.fitted, self.findings.colours[self.number - 1]
        if self.samples is None:
            return None
        members = self.cocluster.indices
        return samples_figure(self.samples, members, fitted.names, fitted.labels, colour, fitted.own_orders)

    def _ranked(self, mode: int, most: int | None) -> SortedMode:
        cut = self.findings.cut
        leading = cut.blocks.ranked(mode, self.cocluster.indices[mode])[:most]
        return cut.sorted_modes[mode].among(leading, cut.blocks.ranking[mode])
