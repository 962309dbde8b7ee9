"""Where each index of the tensor falls on the slicewise heatmap.

Along either direction, a strip repeats one mode once for each panel. The mode is sorted by loading, so that its
clusters are bands and a block is a rectangle, and is drawn in bins: runs of indices that never cross a band's edge.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from cocluster.tensor import Floats, Ints

EVEN_UP_TO = 50
"""A mode this short gives every index the same room."""
MAX_ZERO_SHARE = 0.18
MIN_BAND_SHARE = 0.03
PANELS_ACROSS, PANELS_DOWN = 12, 4


@dataclass(frozen=True, eq=False)
class SortedMode:
    """A mode's indices by falling loading, with the zero cluster last.

    Attributes
    ----------
    order, clusters : (n,) arrays
        The index at each rank, and its cluster (-1 for zero).
    bands : (k + 1,) array
        The ranks at which the clusters begin, and n.
    edges : (n + 1,) array
        Where each rank begins, from 0 to 1. A small band is widened until it shows, and a large zero band is narrowed.
    """

    order: Ints
    clusters: Ints
    bands: Ints
    edges: Floats

    @classmethod
    def of(cls, loadings: Floats, clusters: Ints) -> Self:
        """Sort a mode, given each index's loading and cluster."""
        n = len(loadings)
        order = np.lexsort((-loadings, -clusters))
        ranked = clusters[order]
        bands = np.r_[0, np.flatnonzero(np.diff(ranked)) + 1, n]
        widths = np.diff(bands).astype(float)
        if n > EVEN_UP_TO:
            if ranked[-1] < 0 <= ranked[0]:
                widths[-1] = min(widths[-1], widths[:-1].sum() * MAX_ZERO_SHARE / (1 - MAX_ZERO_SHARE))
            widths = np.maximum(widths, MIN_BAND_SHARE * widths.sum())
        return cls(order, ranked, bands, np.interp(np.arange(n + 1), bands, np.r_[0, widths.cumsum()] / widths.sum()))

    def ranks_within(self, low: float, high: float) -> tuple[int, int]:
        """Return the ranks that begin and end the stretch from `low` to `high`."""
        first = int(np.clip(np.searchsorted(self.edges, low, "right") - 1, 0, len(self.order) - 1))
        return first, int(np.clip(np.searchsorted(self.edges, high), first + 1, len(self.order)))


@dataclass(frozen=True)
class Strip:
    """One direction of the heatmap. Panel p spans p to p + 1, less the gap to the next.

    Attributes
    ----------
    mode, sorted
        The mode that runs within a panel.
    panel_modes, panels
        The modes that tell the panels apart, and each panel's index in each of them.
    zoom
        The stretch that is in view, or None for all.
    budget, pooled
        The bins that the view may hold. If single indices need more, they are pooled into that many, or into bands.
    page
        Where there are more panels than these, the positions of these among them all, and the number of them all.
    """

    mode: int
    sorted: SortedMode
    panel_modes: tuple[int, ...]
    panels: tuple[tuple[int, ...], ...]
    zoom: tuple[float, float] | None
    budget: int
    pooled: bool
    page: tuple[range, int] | None = None

    @classmethod
    def paged(
        cls,
        modes: Sequence[int],
        ranked: Sequence[SortedMode],
        page: int,
        size: int,
        zoom: tuple[float, float] | None,
        budget: int,
        pooled: bool,
    ) -> Self:
        """Run the first of `modes` within one page of the others' panels. `ranked` has every mode of the tensor."""
        others = [ranked[mode] for mode in modes[1:]]
        total = math.prod(len(mode.order) for mode in others)
        panels, where = page_of_panels(others, page, size), (_page(total, page, size), total) if total > size else None
        return cls(modes[0], ranked[modes[0]], tuple(modes[1:]), panels, zoom, budget, pooled, where)

    @property
    def window(self) -> tuple[float, float]:
        """The stretch that is in view."""
        return self.zoom or (0.0, len(self.panels) - 1 + _fill(len(self.panels)))

    @cached_property
    def bins(self) -> Ints:
        """The ranks at which the bins begin, and the length of the mode."""
        (low, high), fill, edges = self.window, _fill(len(self.panels)), self.sorted.edges
        in_view = max(1, math.ceil(high) - math.floor(low))
        local = ((low % 1) / fill, (high - math.floor(low)) / fill) if in_view == 1 else (0.0, 1.0)
        first, last = self.sorted.ranks_within(*local)
        n_bins = self.budget // in_view
        if last - first <= n_bins:
            return np.union1d(self.sorted.bands, np.arange(first, last + 1))
        places = np.linspace(edges[first], edges[last], n_bins + 1 if self.pooled else 0)
        return np.union1d(self.sorted.bands, np.searchsorted(edges, places).clip(first, last))

    def banded(self) -> Self:
        """Return the strip with one bin a band."""
        return replace(self, budget=0, pooled=False)

    @property
    def n_bins(self) -> int:
        """The number of bins in a panel."""
        return len(self.bins) - 1

    @property
    def span(self) -> float:
        """The length of the stretch in view, in panels."""
        return self.window[1] - self.window[0]

    @cached_property
    def edges(self) -> Floats:
        """The edges of every panel's bins; the gap between two panels counts as one more bin."""
        within = self.sorted.edges[self.bins] * _fill(len(self.panels))
        return (np.arange(len(self.panels))[:, None] + within).ravel()

    @cached_property
    def centres(self) -> Floats:
        """The middle of each bin and gap."""
        return (self.edges[1:] + self.edges[:-1]) / 2

    def places(self, ranks: Ints) -> Floats:
        """Return the middle of some ranks in every panel."""
        within = (self.sorted.edges[ranks] + self.sorted.edges[ranks + 1]) / 2 * _fill(len(self.panels))
        return (np.arange(len(self.panels))[:, None] + within).ravel()

    def indices_at(self, place: float) -> dict[int, int]:
        """Return the index, in the mode and in each panel mode, that is drawn at a place."""
        panel = int(np.clip(place, 0, len(self.panels) - 1))
        within = (place - panel) / _fill(len(self.panels))
        index = int(self.sorted.order[self.sorted.ranks_within(within, within)[0]])
        return {self.mode: index} | dict(zip(self.panel_modes, self.panels[panel], strict=True))

    @property
    def panel_centres(self) -> Floats:
        """The middle of the part of each panel that is in view."""
        starts = np.arange(len(self.panels))
        low, high = np.maximum(starts, self.window[0]), np.minimum(starts + _fill(len(self.panels)), self.window[1])
        return np.where(low < high, (low + high) / 2, starts + 0.5)


def _fill(n_panels: int) -> float:
    """Return the share of its unit that a panel fills."""
    return 1.0 if n_panels == 1 else 1 - 0.008 * (n_panels + 1)


def _page(total: int, page: int, size: int) -> range:
    """Return the positions on a page, or on the last if there are fewer pages."""
    start = min(page, (total - 1) // size) * size
    return range(start, min(start + size, total))


def page_of_panels(modes: list[SortedMode], page: int, size: int) -> tuple[tuple[int, ...], ...]:
    """Return one page of the combinations of the modes' indices, without listing the others."""
    shape = [len(mode.order) for mode in modes]
    if not shape:
        return ((),)
    ranks = np.unravel_index(_page(math.prod(shape), page, size), shape)
    return tuple(zip(*(mode.order[rank].tolist() for mode, rank in zip(modes, ranks, strict=True)), strict=True))


def spread(cells: Floats) -> Floats:
    """Lay out (panel down, row bin, panel across, column bin) cells as a matrix, with NaN between panels."""
    down, rows, across, columns = cells.shape
    padded = np.full((down, rows + 1, across, columns + 1), np.nan)
    padded[:, :-1, :, :-1] = cells
    return padded.reshape(down * (rows + 1), -1)[:-1, :-1]
