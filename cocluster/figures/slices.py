"""The slicewise heatmap of one layer."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, Self

import xarray as xr
from pydantic import Field, NonNegativeInt, model_validator

from cocluster.cluster.result import Coclustering
from cocluster.decompose.cp.model import CPModel
from cocluster.errors import InputError
from cocluster.figures import heatmap, style
from cocluster.figures.grid import PANELS_ACROSS, PANELS_DOWN, SortedMode, Strip
from cocluster.figures.heatmap_axes import heatmap_axes
from cocluster.figures.pooling import pooled_layer, pooled_values
from cocluster.figures.tracks import Track, add_tracks
from cocluster.options import Options
from cocluster.tensor import mode_names

# The bins down and across. Co-clusters are redrawn at every step of a drag, so they get fewer than values.
_BLOCK_BINS, _VALUE_BINS = (52, 132), (220, 400)
_MAX_POINTERS = 60


class View(Options):
    """What the heatmap shows.

    `modes` holds the modes drawn as rows, columns and slices, then any others; empty means longest first.
    The pages count panels, and the ranges are the zoom. `tracks` names annotations; None leaves them to a guess.
    """

    layer: NonNegativeInt = 0
    show: Literal["coclusters", "data", "layer", "residual"] = "coclusters"
    modes: tuple[NonNegativeInt, ...] = ()
    page_across: NonNegativeInt = 0
    page_down: NonNegativeInt = 0
    x_range: tuple[float, float] | None = None
    y_range: tuple[float, float] | None = None
    tracks: tuple[str, ...] | None = Field(default=None, max_length=6)

    @model_validator(mode="after")
    def _is_drawable(self) -> Self:
        if sorted(self.modes) != list(range(len(self.modes))):
            raise ValueError("The view must name each mode once.")
        if any(window and not 0 <= window[0] < window[1] for window in (self.x_range, self.y_range)):
            raise ValueError("A zoom must run from a lower to a higher position.")
        return self


@dataclass(frozen=True, eq=False)
class Slices:
    """A tensor and a layer's co-clusters, with each mode's order and labels, and the tracks that are `offered`."""

    x: xr.DataArray
    result: Coclustering
    view: View
    ranked: Sequence[SortedMode]
    labels: Sequence[Any]
    offered: Mapping[str, Track]

    @cached_property
    def modes(self) -> tuple[int, ...]:
        """The modes drawn as rows, columns and slices, then the others."""
        modes = self.view.modes or tuple(sorted(range(self.x.ndim), key=lambda mode: -self.x.shape[mode]))
        if len(modes) != self.x.ndim:
            raise InputError(f"The view names {len(modes)} modes, but the tensor has {self.x.ndim}.")
        return modes

    @property
    def n_panels(self) -> tuple[int, int]:
        """The number of panels across and down, on all pages."""
        sizes = [self.x.shape[mode] for mode in self.modes]
        return math.prod(sizes[2:3]), math.prod(sizes[3:])

    @cached_property
    def strips(self) -> tuple[Strip, Strip]:
        """The rows and the columns."""
        view, modes, ranked, pooled = self.view, self.modes, self.ranked, self.view.show != "coclusters"
        n_down, n_across = _VALUE_BINS if pooled else _BLOCK_BINS
        return (
            Strip.paged((modes[0], *modes[3:]), ranked, view.page_down, PANELS_DOWN, view.y_range, n_down, pooled),
            Strip.paged(modes[1:3], ranked, view.page_across, PANELS_ACROSS, view.x_range, n_across, pooled),
        )

    @property
    def tracks(self) -> list[Track]:
        """The annotations beside the heatmap: those chosen, or else the rows' own if they have just one."""
        if self.view.tracks is not None:
            return [self.offered[name] for name in self.view.tracks if name in self.offered]
        of_rows = [track for track in self.offered.values() if track.mode == self.modes[0]]
        return of_rows if len(of_rows) == 1 else []

    def marks(self, selected: int = 0, hits: Sequence[tuple[int, int]] = ()) -> list[dict[str, object]]:
        """Return the co-clusters' edges, the selected one's, and pointers to `hits`, each a mode and an index."""
        shapes = [] if self.view.show == "coclusters" else [heatmap.outlines(self.result, *self.strips)]
        if selected:
            shapes.append(heatmap.outlines(self.result, *self.strips, only=selected))
        for strip in self.strips:
            if 0 < len(found := [index for mode, index in hits if mode == strip.mode]) <= _MAX_POINTERS:
                shapes.append(heatmap.pointers(strip, found, strip.mode == self.modes[0]))
        return shapes

    def figure(
        self,
        colours: list[str],
        missing: Any,
        why_none: str,
        marks: list[dict[str, object]],
        names: list[str],
        layer: tuple[CPModel, int] | None = None,
    ) -> style.Figure:
        """Draw the slices. `missing` flags the bins with no value. Fitted values and residuals need `layer`."""
        show, (rows, columns) = self.view.show, self.strips
        if show == "coclusters":
            traces = heatmap.cocluster_traces(self.result, colours, names, rows, columns)
        elif show == "layer" and layer:
            traces = heatmap.value_traces(pooled_layer(*layer, rows, columns), rows, columns, "Layer")
        else:
            cells = pooled_values(self.x.values, rows, columns, layer[0] if layer and show == "residual" else None)
            traces = heatmap.value_traces(cells, rows, columns, show.capitalize())
        axes = heatmap_axes(rows, columns, mode_names(self.x), self.labels)
        legend = heatmap.COCLUSTER_KEYS if show == "coclusters" else {}
        figure = heatmap.heatmap_figure(traces, axes, rows, columns, missing, legend)
        figure["layout"]["shapes"] = marks
        add_tracks(figure, self.tracks, rows, columns)
        if show == "coclusters" and not self.result.coclusters:
            figure["layout"]["annotations"].append(style.note(why_none, font={"size": 13}))
        return figure
