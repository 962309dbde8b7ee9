"""Where each index of the tensor falls on the slicewise heatmap.

Along either direction, a strip repeats one mode once for each panel. The mode falls into bands, which are runs of one
cluster, and is drawn in bins: runs of indices within a band. Nothing here depends on a threshold.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from cocluster.tensor import Floats, Ints

PANELS_ACROSS, PANELS_DOWN = 12, 4
MAX_ZERO_SHARE = 0.14
MIN_BAND_SHARE = 0.04
_MAX_INDEX_SHARE = 0.15
_UNNAMED_SHARE = 0.3
_MAX_RUNS = 240


@dataclass(frozen=True)
class Room:
    """What a heatmap is laid out for.

    Attributes
    ----------
    width, height, line
        The pixels of the plot area, and the fewest that a label needs.
    stretch
        How much larger it may be shown. Labels are written for that size.
    letters
        The length to which labels are cut.
    across, down
        The panels on a page.
    badges
        How many pieces of co-clusters are numbered, if not all: each number slows a redraw.
    """

    width: float = 470
    height: float = 240
    line: float = 11
    stretch: float = 1
    letters: int = 20
    across: int = PANELS_ACROSS
    down: int = PANELS_DOWN
    badges: int | None = None


@dataclass(frozen=True, eq=False)
class SortedMode:
    """A mode's indices as they are drawn: in its own order, or by cluster with the leading members first.

    Attributes
    ----------
    order, clusters, sizes : (n,) arrays
        The index at each rank, its cluster (-1 for zero), and the size of its loading.
    is_ordered : bool
        Whether the order is the mode's own, so that a cluster may fall into several bands.
    lines : float
        How many labels fit along it.
    """

    order: Ints
    clusters: Ints
    sizes: Floats
    is_ordered: bool = False
    lines: float = math.inf
    _spaced: dict[float, "SortedMode"] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def of(cls, loadings: Floats, clusters: Ints, ranking: Floats, own_order: Ints | None = None) -> Self:
        """Sort a mode, given each index's loading, its cluster, and how far it leads."""
        order = np.lexsort((-ranking, -clusters)) if own_order is None else own_order
        return cls(order, clusters[order], np.abs(loadings[order]), own_order is not None)

    def spaced(self, lines: float) -> "SortedMode":
        """Return the mode with room for so many labels: the same object each time, since caches go by identity."""
        return self._spaced.setdefault(lines, replace(self, lines=lines))

    def among(self, indices: Ints, ranking: Floats) -> "SortedMode":
        """Return only some indices, as one band."""
        order = self.order[np.isin(self.order, indices)]
        if not self.is_ordered:
            order = order[np.argsort(-ranking[order], kind="stable")]
        return SortedMode(order, np.zeros(len(order), int), np.ones(len(order)), self.is_ordered)

    @cached_property
    def bands(self) -> Ints:
        """The ranks at which the bands begin, and n."""
        return np.r_[0, np.flatnonzero(np.diff(self.clusters)) + 1, len(self.order)]

    @cached_property
    def edges(self) -> Floats:
        """Where each rank begins, from 0 to 1.

        Unless the mode is ordered or all its labels fit, room goes to large loadings, and within a band to the leading
        members, each of which gets enough for its name.
        """
        n = len(self.order)
        if self.is_ordered or n <= self.lines:
            return np.linspace(0, 1, n + 1)
        widths = []
        for first, count, share in zip(self.bands[:-1], np.diff(self.bands), self._shares(), strict=True):
            lines = share * self.lines
            is_plain = count <= lines or self.clusters[first] < 0
            named = 0 if is_plain else max(0, int(lines - max(1, _UNNAMED_SHARE * lines * (1 - lines / count))))
            widths += [np.ones(named), np.full(count - named, (lines - named) / (count - named))]
        ends = np.concatenate(widths).cumsum()
        return np.r_[0, ends / ends[-1]]

    def _shares(self) -> Floats:
        counts, is_zero = np.diff(self.bands), self.clusters[self.bands[:-1]] < 0
        # The cube keeps many faint loadings from outweighing a few large ones.
        weights = (np.add.reduceat(self.sizes, self.bands[:-1]) / counts) ** 3 * np.sqrt(counts) * ~is_zero
        if not weights.any():
            return counts / counts.sum()
        zero = np.minimum(counts / counts.sum(), MAX_ZERO_SHARE) * is_zero
        shares = np.maximum(zero + (1 - zero.sum()) * weights / weights.sum(), MIN_BAND_SHARE)
        shares /= shares.sum()
        # A few indices would be drawn as slabs, so they give up what they do not need, but not to the zeros.
        kept = np.minimum(shares, counts * max(_MAX_INDEX_SHARE, 1.01 / self.lines))
        takers = shares * (kept == shares) * ~is_zero
        return kept + (1 - kept.sum()) * takers / takers.sum() if takers.any() else shares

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
        lines: float,
    ) -> Self:
        """Run the first of `modes` within one page of the others' panels, with room for so many `lines` in all.

        `ranked` has every mode of the tensor.
        """
        others = [ranked[mode] for mode in modes[1:]]
        total = math.prod(len(mode.order) for mode in others)
        panels, where = page_of_panels(others, page, size), (_page(total, page, size), total) if total > size else None
        spaced = ranked[modes[0]].spaced(lines / len(panels) * _fill(len(panels)))
        return cls(modes[0], spaced, tuple(modes[1:]), panels, zoom, budget, pooled, where)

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
        n_bins, bands = self.budget // in_view, self.sorted.bands
        if self.sorted.is_ordered and len(bands) > (most := max(_MAX_RUNS // in_view, 30)):
            # Runs that are finer than the picture are sampled, until a zoom brings them apart.
            inner = bands[(first < bands) & (bands < last)]
            inner = inner if len(inner) <= most else np.linspace(first, last, most).astype(int)
            bands = np.unique(np.r_[0, first, inner, last, bands[-1]])
        if last - first <= n_bins:
            return np.union1d(bands, np.arange(first, last + 1))
        places = np.linspace(edges[first], edges[last], n_bins + 1 if self.pooled else 0)
        return np.union1d(bands, np.searchsorted(edges, places).clip(first, last))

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
        return self.starts(self.bins).ravel()

    def starts(self, ranks: Ints) -> Floats:
        """Return where some ranks begin, as (panel, rank)."""
        return np.arange(len(self.panels))[:, None] + self.sorted.edges[ranks] * _fill(len(self.panels))

    @cached_property
    def centres(self) -> Floats:
        """The middle of each bin and gap."""
        return (self.edges[1:] + self.edges[:-1]) / 2

    def places(self, ranks: Ints) -> Floats:
        """Return the middle of some ranks in every panel."""
        return (self.starts(ranks) + self.starts(ranks + 1)).ravel() / 2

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
    return 1.0 if n_panels == 1 else max(0.88, 1 - 0.008 * (n_panels + 1))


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
