"""The slicewise heatmap of one layer."""

import heapq
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, Self

import xarray as xr
from pydantic import Field, NonNegativeInt, model_validator

from cocluster.cluster.blocks import Blocks
from cocluster.cluster.result import Coclustering
from cocluster.decompose.cp.model import CPModel
from cocluster.errors import InputError
from cocluster.figures import heatmap, style
from cocluster.figures.grid import PANELS_ACROSS, Room, SortedMode, Strip
from cocluster.figures.heatmap_axes import BESIDE, SCALE_ROOM, heatmap_axes
from cocluster.figures.paper import Paper
from cocluster.figures.pooling import pooled_layer, pooled_values
from cocluster.figures.tracks import Track, add_tracks, share_left
from cocluster.options import Options
from cocluster.tensor import Ints, mode_names

# The bins down and across. Co-clusters are redrawn at every step of a drag, so they get fewer than values.
_BLOCK_BINS, _VALUE_BINS = (52, 132), (220, 400)
_MAX_POINTERS = 60
# A laptop's. Labels are written for a larger screen, and thinned where they do not fit (assets/labels.js).
_PAGE = Room(stretch=1.5, badges=60)
# The panels that a printed figure can hold.
_MOST_ACROSS, _MOST_DOWN = 200, 60


class View(Options):
    """What the heatmap shows.

    `modes` holds the modes drawn as rows, columns and slices, then any others; empty leaves it to the shape.
    The pages count panels, and the ranges are the zoom. `tracks` names annotations; None leaves them to a guess.
    `course_by` names the annotation by whose groups the inspector draws a course along an ordered mode.
    """

    layer: NonNegativeInt = 0
    show: Literal["coclusters", "data", "layer", "residual"] = "data"
    modes: tuple[NonNegativeInt, ...] = ()
    page_across: NonNegativeInt = 0
    page_down: NonNegativeInt = 0
    x_range: tuple[float, float] | None = None
    y_range: tuple[float, float] | None = None
    tracks: tuple[str, ...] | None = Field(default=None, max_length=6)
    course_by: str = Field(default="", max_length=200)
    paper: Paper = Paper()

    @model_validator(mode="after")
    def _is_drawable(self) -> Self:
        if sorted(self.modes) != list(range(len(self.modes))):
            raise ValueError("The view must name each mode once.")
        if any(window and not 0 <= window[0] < window[1] for window in (self.x_range, self.y_range)):
            raise ValueError("A zoom must run from a lower to a higher position.")
        return self


def _arranged(shape: Sequence[int]) -> tuple[int, ...]:
    """Put the longest mode first. But a stack of square matrices, such as images, is drawn as one."""
    modes = sorted(range(len(shape)), key=lambda mode: -shape[mode])
    is_stack = len(shape) == 3 and shape[modes[0]] > shape[modes[1]] == shape[modes[2]] > PANELS_ACROSS
    return tuple(modes[is_stack:] + modes[:is_stack])


def sorted_modes(blocks: Blocks, orders: Sequence[Ints | None]) -> list[SortedMode]:
    """Return each mode as it is drawn, given the own order of those that have one."""
    return [
        SortedMode.of(*mode)
        for mode in zip(blocks.loadings, blocks.partition.labels, blocks.ranking, orders, strict=True)
    ]


def printed_room(paper: Paper, labels: Sequence[Any], modes: Sequence[int]) -> Room:
    """Return the room that the paper's width leaves a heatmap, whichever labels come to be written beside it."""
    letters = min(40, paper.pixels // 22)

    def longest(among: Sequence[int]) -> float:
        tops = (label for mode in among for label in heapq.nlargest(50, labels[mode].tolist(), key=len))
        return max((style.width_of(style.text(label, letters)) for label in tops), default=0)

    beside = max(longest(modes[:1]), style.width_of(f"{len(labels[modes[0]]):,} others")) + 1.1 * longest(modes[3:])
    width = paper.pixels - beside - BESIDE - SCALE_ROOM - 2 * style.EDGE
    return Room(max(width, paper.pixels / 5), line=10, letters=letters, across=_MOST_ACROSS, down=_MOST_DOWN)


@dataclass(frozen=True, eq=False)
class Slices:
    """A tensor and a layer's co-clusters, with each mode's order and labels, and the tracks that are `offered`."""

    x: xr.DataArray
    result: Coclustering
    view: View
    ranked: Sequence[SortedMode]
    labels: Sequence[Any]
    offered: Mapping[str, Track]
    room: Room = _PAGE
    spacing: Room | None = None
    """The room by which the indices are spaced, if not that in which they are drawn."""
    is_coarse: bool = False

    def printed(self) -> Self:
        """Lay the slices out for the paper's width, all on one page. A zoom keeps the page on which it was made."""
        paper, down = self.view.paper, min(self.n_panels[1], _MOST_DOWN)
        each = min(14 * self.x.shape[self.modes[0]], 140)
        height = max(min(max(0.62 * paper.pixels, 300), 700), each * min(down, 8), 40 * down)
        room = replace(printed_room(paper, self.labels, self.modes), height=height)
        if self.view.x_range or self.view.y_range:
            return replace(self, room=room, spacing=self.plot)
        return replace(self, view=self.view.replace(page_across=0, page_down=0), room=room)

    @cached_property
    def plot(self) -> Room:
        """The room that the tracks leave."""
        room, (across, down) = self.room, (share_left(self.tracks, mode) for mode in self.modes[:2])
        return replace(room, width=room.width * across, height=room.height * down)

    @cached_property
    def modes(self) -> tuple[int, ...]:
        """The modes drawn as rows, columns and slices, then the others."""
        modes = self.view.modes or _arranged(self.x.shape)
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
        n_down, n_across = _VALUE_BINS if pooled and not self.is_coarse else _BLOCK_BINS
        room = self.spacing or self.plot
        down = (view.page_down, room.down, view.y_range, n_down, pooled, room.height / room.line)
        across = (view.page_across, room.across, view.x_range, n_across, pooled, room.width / room.line)
        return Strip.paged((modes[0], *modes[3:]), ranked, *down), Strip.paged(modes[1:3], ranked, *across)

    @property
    def tracks(self) -> list[Track]:
        """The annotations beside the heatmap: those chosen, or else the rows' own if they have just one."""
        if self.view.tracks is not None:
            return [self.offered[name] for name in self.view.tracks if name in self.offered]
        of_rows = [track for track in self.offered.values() if track.mode == self.modes[0]]
        return of_rows if len(of_rows) == 1 else []

    def marks(
        self, colours: Sequence[str], why_none: str, selected: int = 0, hits: Sequence[tuple[int, int]] = ()
    ) -> list[dict[str, object]]:
        """Return the co-clusters' edges and numbers, the selected one's, and pointers to `hits` (mode and index).

        They are all that a threshold changes in a picture of values, and Plotly redraws shapes without the cells.
        """
        shapes = [] if self.view.show == "coclusters" else [heatmap.outlines(self.result, *self.strips)]
        if selected:
            shapes.append(heatmap.outlines(self.result, *self.strips, only=selected))
        for strip in self.strips:
            if 0 < len(found := [index for mode, index in hits if mode == strip.mode]) <= _MAX_POINTERS:
                shapes.append(heatmap.pointers(strip, found, strip.mode == self.modes[0]))
        shapes += heatmap.badges(self.result, colours, *self.strips, self.plot)
        return shapes if self.result.coclusters else [*shapes, heatmap.notice(why_none)]

    def figure(
        self,
        colours: list[str],
        missing: Any,
        marks: list[dict[str, object]],
        names: list[str],
        layer: tuple[CPModel, int] | None = None,
    ) -> style.Figure:
        """Draw the slices. `missing` flags the bins with no value. Fitted values and residuals need `layer`."""
        show, (rows, columns) = self.view.show, self.strips
        ends = self.view.paper.colour_range
        if show == "coclusters":
            heat = heatmap.cocluster_trace(self.result, colours, names, rows, columns)
        elif show == "layer" and layer:
            heat = heatmap.value_trace(pooled_layer(*layer, rows, columns), rows, columns, "Layer", ends)
        else:
            cells = pooled_values(self.x.data, rows, columns, layer[0] if layer and show == "residual" else None)
            heat = heatmap.value_trace(cells, rows, columns, show.capitalize(), ends)
        axes = heatmap_axes(rows, columns, mode_names(self.x), self.labels, self.plot)
        legend = heatmap.COCLUSTER_KEYS if show == "coclusters" else {}
        figure = heatmap.heatmap_figure(heat, axes, rows, columns, missing, legend, self.room)
        figure["layout"]["shapes"] = marks
        add_tracks(figure, self.tracks, rows, columns, self.room)
        return figure
