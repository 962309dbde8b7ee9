"""What the results' ``plot`` methods return: the dashboard's figures, as Plotly objects."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from difflib import get_close_matches
from functools import partialmethod
from pathlib import Path
from typing import Any

import numpy as np
import plotly.graph_objects as go
import xarray as xr

from cocluster.cluster.result import Cocluster, Coclustering
from cocluster.decompose.algebra.streams import count
from cocluster.decompose.correspondence.fit import Correspondence
from cocluster.decompose.cp.model import CPModel
from cocluster.decompose.robust.fit import RobustModel
from cocluster.decompose.robust.ranking import best_first
from cocluster.decompose.tucker.model import TuckerModel
from cocluster.errors import InputError
from cocluster.evaluate.enrichment import TermIndex, mismatch
from cocluster.evaluate.gene_sets import GeneSets
from cocluster.figures import checks, maps, robust, style
from cocluster.figures.across_layers import annotation_figure
from cocluster.figures.colours import cluster_peaks, colours, plant
from cocluster.figures.curves import Curve
from cocluster.figures.grid import PANELS_ACROSS, PANELS_DOWN, SortedMode
from cocluster.figures.map_axes import axis_position, correspondence_map, offered_axes, shown_axes, tucker_map
from cocluster.figures.overview import Overview
from cocluster.figures.pooling import pooled_values
from cocluster.figures.profiles import profile, profiles_figure
from cocluster.figures.slices import Slices, View, sorted_modes
from cocluster.figures.style import LARGE, standalone
from cocluster.figures.tracks import tracks_of
from cocluster.prepare.ordering import ordering
from cocluster.tensor import Ints, Tensor, display_labels, labelled, mode_names, shape_text

_CONFIG = {"showSendToCloud": False}
_MEDIUM = (640, 400)


class Figure(go.Figure):
    """A Plotly figure that is shown and saved without the button that sends it to Plotly's cloud."""

    show = partialmethod(go.Figure.show, config=_CONFIG)
    to_html = partialmethod(go.Figure.to_html, config=_CONFIG)
    write_html = partialmethod(go.Figure.write_html, config=_CONFIG)
    _repr_mimebundle_ = partialmethod(go.Figure._repr_mimebundle_, config=_CONFIG)
    _ipython_display_ = None  # It takes no configuration; without it, IPython asks for the bundle above.


def plot_coclustering(result: Coclustering, x: Tensor | None, show: str, page: int | tuple[int, int]) -> Figure:
    """Draw for `Coclustering.plot`."""
    _check(show, "coclusters", "data", "filter", "merge")
    if show == "data" and x is None:
        raise InputError('To draw the data, give the tensor: plot(x, show="data").')
    blocks, score = result.blocks, result.score.upper()
    tensor = _tensor(x, blocks.partition.shape, blocks.modes, blocks.index_labels)
    if show in ("filter", "merge"):
        return _figure(Curve.of(result, show).figure(line=True), f"{score} {show}", _MEDIUM)
    modes = list(zip(blocks.loadings, blocks.partition.labels, strict=True))
    ranked, peaks = sorted_modes(blocks, _orders(tensor)), [cluster_peaks(c, v) for v, c in modes]
    labels = [display_labels(tensor, mode) for mode in range(tensor.ndim)]
    slices = Slices(tensor, result, View.of(show=show), ranked, labels, tracks_of(tensor))
    slices = replace(slices, view=slices.view.replace(**_pages(page, slices.n_panels)))
    missing = np.isnan(pooled_values(tensor.data, *slices.strips)) if count(tensor.data, np.isnan) else None
    painted, n = colours(result, peaks, plant(result, peaks)), len(result.coclusters)
    drawn = slices.figure(painted, missing, slices.marks(painted, "<b>There is no co-cluster.</b>"), [""] * n)
    return _figure(drawn, f"{style.counted(n, 'co-cluster')} ({score})")


def plot_cocluster(cocluster: Cocluster, x: Tensor) -> Figure:
    """Draw for `Cocluster.plot`."""
    tensor = _tensor(x, cocluster.partition.shape)
    ranked = []
    for mode, (clusters, order) in enumerate(zip(cocluster.partition.labels, _orders(tensor), strict=True)):
        sums, counts = profile(tensor.data, cocluster.indices, mode)
        sizes = np.abs(sums) / np.maximum(counts, 1)
        ranked.append(SortedMode.of(sizes, np.isin(clusters, cocluster.clusters[mode]) - 1, sizes, order))
    labels, names = [display_labels(tensor, mode) for mode in range(tensor.ndim)], mode_names(tensor)
    drawn, height = profiles_figure(tensor.data, cocluster.indices, ranked, names, labels, style.ACCENT, width=560)
    return _figure(drawn, "Each label's mean over the other modes' members", (_MEDIUM[0], round(height) + 56))


def _orders(x: xr.DataArray) -> list[Ints | None]:
    return [ordering(x, mode) for mode in range(x.ndim)]


def plot_cp(model: CPModel, x: Tensor | None, show: str, gene_sets: GeneSets | str | Path | None) -> Figure:
    """Draw for `CPModel.plot`."""
    _check(show, "variance", "layers", "annotations")
    if show == "variance":
        return _figure(checks.cpv_figure(model), "Variance by layer", _MEDIUM)
    if x is None:
        raise InputError(f'To draw the {show}, give the tensor: plot(x, show="{show}").')
    tensor = _tensor(x, model.shape)
    terms = [TermIndex.of(tensor, mode, gene_sets) for mode in range(tensor.ndim) if gene_sets is not None]
    if words := mismatch(terms):
        warnings.warn(words, stacklevel=3)
    overview = Overview(tensor, model, terms)
    return Figure(overview.figure() if show == "layers" else annotation_figure(overview))


def plot_tucker(model: TuckerModel, x: Tensor | None, show: str, axes: tuple[int | str, int | str] | None) -> Figure:
    """Draw for `TuckerModel.plot`."""
    _check(show, "map", "core", "variance")
    if show == "core":
        return _figure(maps.core_figure(model), "Core", _MEDIUM)
    if show == "variance":
        return _figure(maps.variance_figure(model), "Variance by rank", _MEDIUM)
    tensor = _tensor(x, tuple(map(len, model.factors)), model.modes, model.labels or None)
    return _figure(tucker_map(tensor, model, _axes(model, axes)), "Tucker map")


def plot_correspondence(result: Correspondence, show: str, axes: tuple[int, int] | None) -> Figure:
    """Draw for `Correspondence.plot`."""
    _check(show, "map", "inertias")
    if show == "inertias":
        return _figure(maps.inertia_figure(result), "Inertias", _MEDIUM)
    shown = _axes(result, axes)
    return _figure(correspondence_map(result, shown, [*range(len(result.modes))]), "Correspondence analysis")


def plot_robust(model: RobustModel, show: str) -> Figure:
    """Draw for `RobustModel.plot`."""
    _check(show, *robust.TITLES)
    picture = robust.Picture.of(model, best_first(model.slicing.magnitudes(model.sparse)[0]), 0)
    return _figure(robust.part_figure(model.x, model.slicing, picture, show), robust.TITLES[show])


def _figure(drawn: style.Figure, title: str, size: tuple[int, int] = LARGE) -> Figure:
    return Figure(standalone(drawn, title, size))


def _check(show: str, *offered: str) -> None:
    if show not in offered:
        raise InputError(f"There is no plot {show!r}. The plots are: {', '.join(offered)}.")


def _pages(page: int | tuple[int, int], n_panels: tuple[int, int]) -> dict[str, int]:
    pages = np.atleast_1d(page).tolist()
    across, down = (n_panels[0] - 1) // PANELS_ACROSS, (n_panels[1] - 1) // PANELS_DOWN
    if len(pages) not in (1, 2) or any(p not in range(n + 1) for p, n in zip(pages, (across, down), strict=False)):
        raise InputError(f"There is no page {page!r}. Pages count from 0, to {across} across and {down} down.")
    return dict(zip(("page_across", "page_down"), pages, strict=False))


def _axes(result: Correspondence | TuckerModel, axes: tuple[int | str, int | str] | None) -> tuple[int, int]:
    offered = offered_axes(result)
    if axes is not None and np.shape(axes) != (2,):
        raise InputError(f"Give two axes, across and up; got {axes!r}.")
    for axis in axes or ():
        if axis_position(result, axis) is None:
            sets = [name for name in offered if isinstance(name, str)]
            nearest = ", ".join(get_close_matches(str(axis), sets, cutoff=0))
            words = f", or are named by the model's sets, such as {nearest}" * bool(sets)
            raise InputError(f"There is no axis {axis!r}. The axes count from 0 to {len(offered) - 1}{words}.")
    return shown_axes(result, axes)


def _tensor(
    x: Tensor | None, shape: tuple[int, ...], modes: Sequence[str] = (), labels: Sequence[Any] | None = None
) -> xr.DataArray:
    """Return the tensor or, without it, one of zeros that has the result's labels and takes no memory."""
    tensor = labelled(xr.DataArray(np.broadcast_to(0.0, shape), labels, modes) if x is None else x, lazy=True)
    if tensor.shape != shape:
        raise InputError(f"The result is of a {shape_text(shape)} tensor; this one is {shape_text(tensor.shape)}.")
    return tensor
