"""The Maps screen: correspondence analysis and Tucker."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import xarray as xr
from dash import html

from cocluster.analysis.studies.maps import (
    AS_READ,
    GUIDES,
    Correspondences,
    MapsStudy,
    MapsView,
    Refusal,
    Result,
    mapped,
    notices,
)
from cocluster.decompose.correspondence.fit import Correspondence
from cocluster.decompose.tucker.model import TuckerModel
from cocluster.figures import style
from cocluster.figures.map_axes import offered_axes
from cocluster.figures.maps import on_axes
from cocluster.tensor import Floats, display_labels, mode_names, shape_text
from layouts import ids, lines, tables
from layouts.controls import button, field, hint, menu, segments, tick, upload_button

Figures: TypeAlias = Mapping[str, tuple[str, Callable[[], style.Figure]]]

CONTROLS, NOTES, PANELS = ids.entry("maps"), "maps-notes", "maps-panels"
POINTS, PARTITION = "maps-points", "maps-partition"
MAX_RANK = 12
MAX_ROWS = 100
"""The most labels listed for a mode."""

_METHODS = {
    "correspondence": (
        "Correspondence analysis",
        "For counts, such as species by site by season. Shows which labels occur together more often than chance.",
    ),
    "tucker": (
        "Tucker",
        "For any values. Finds a few components in each mode, and a small core that says how they combine. It fits "
        "around missing cells, and gene sets can guide it.",
    ),
}
_SOLVERS = {
    "hooi": ("HOOI", "Higher-order orthogonal iteration: the least-squares fit."),
    "hosvd": ("HOSVD", "Higher-order SVD: each mode's principal components, found on their own."),
    "gift": ("GIFT", "A component for each gene set; loadings outside the set are penalised."),
    "silenced": ("Silenced", "A component for each gene set; loadings outside the set are zero."),
}
_HINTS = {
    "ca-map": "Labels in the same direction from the origin tend to occur together. Drag to zoom.",
    "ca-unfolded-map": "The table unfolded into a matrix: each combination of the other modes is one point.",
    "ca-inertias": "Inertia is the spread of a mode's points. Each axis holds a share of it.",
    "tucker-map": "A loading is a label's weight in a component, here scaled so a mode's largest is 1. Each mode has "
    "components of its own.",
    "tucker-core": "How strongly each combination of components, one from each mode, enters the fit.",
    "tucker-variance": "A mode's rank is its number of components. The share explained by the first few.",
}
_GUIDED_HINT = (
    "Each axis is a gene set. Genes lie at their loadings; any other label lies by how much it raises or lowers the "
    "set's genes on average. A mode's largest is 1."
)


def layout() -> list[html.Main]:
    """Return the screen without the parts that change."""
    head = html.Section([html.Div(id=CONTROLS, className="maps-settings"), html.Div(id=NOTES)], className="panel")
    return [html.Main([head, html.Div(id=PANELS)], className="maps")]


def offer() -> list[html.Main]:
    """Return the screen before a method has been chosen."""
    cards = [
        button([html.Strong(name), html.Span(words)], ["map_method", method], "choice", aria_label=name)
        for method, (name, words) in _METHODS.items()
    ]
    return [html.Main([html.H1("Put every mode's labels on one map"), *cards], className="maps-offer")]


def controls(
    view: MapsView, study: MapsStudy, x: xr.DataArray, has_missing: bool, gene_sets: str | None, result: Result
) -> list[Any]:
    """Return the method, its settings and the choice of axes. `gene_sets` is the key of the analysis's GMT file."""
    is_tucker = study.method == "tucker"
    parts: list[Any] = [_choice("Method", _METHODS, study.method, ["map_method"])]
    parts += _tucker_settings(study, x, result) if is_tucker else _ca_settings(study, x, has_missing)
    if is_tucker and study.solver in GUIDES:
        parts.append(_gene_sets(gene_sets))
    if isinstance(result, Refusal):
        return parts
    offered, has_sets = offered_axes(mapped(result)), isinstance(result, TuckerModel) and bool(result.sets)
    options = {axis: axis if isinstance(axis, str) else str(axis + 1) for axis in offered}
    words = f"The {'component' if is_tucker else 'axis'} drawn this way. A mode that lacks it lies at zero."
    words, kind = ("The gene set drawn this way, strongest first.", "inline sets") if has_sets else (words, "inline")
    axes = [
        field(name, menu(options, offered[axis], ["map_axis", n]), words, kind)
        for n, (name, axis) in enumerate(zip(("Across", "Up"), view.shown_axes(result), strict=True))
    ]
    return [*parts, html.Div(axes, className="tools axes")]


def notes(result: Result) -> list[html.P]:
    """Return a summary of the result, and its notices."""
    if isinstance(result, Refusal):
        return [html.P(result.reason, className="warning", role="alert")]
    if isinstance(result, TuckerModel):
        words = f"A {shape_text(result.core.shape)} core explains {result.explained:.2%} of the observed cells' "
        words += "sum of squares."
    else:
        words = f"The table sums to {result.whole.total:,.10g}. {AS_READ} " + (
            "Centred: the axes show only how it departs from independent modes."
            if result.whole.centred
            else "Uncentred: axis 1 mostly repeats the margins, so it is left out of the shares of inertia."
        )
    return [hint(words), *(html.P(notice, className="warning") for notice in notices(result))]


def panels(x: xr.DataArray, result: Result, figures: Figures, axes: tuple[int, int]) -> list[html.Div]:
    """Return the figures and the tables."""
    hints = _HINTS | ({"tucker-map": _GUIDED_HINT} if isinstance(result, TuckerModel) and result.sets else {})
    plots = [
        _panel(title, hints[name], html.Div(lines.graph(name, draw()), className="plot"), name)
        for name, (title, draw) in figures.items()
    ]
    if isinstance(result, TuckerModel):
        return [html.Div([*plots, _loadings(x, result, axes)], className="sheet tucker", key="tucker")]
    if isinstance(result, Correspondences):
        parts = [*plots, _partition(result.whole), _contributions(result.whole, axes)]
        return [html.Div(parts, className="sheet correspondence", key="correspondence")]
    return []


def _choice(label: str, options: Mapping[str, tuple[str, str]], chosen: str, action: list[str]) -> html.Div:
    names, hints = zip(*options.values(), strict=True)
    return segments(label, dict(zip(options, names, strict=True)), chosen, action, hints)


def _ca_settings(study: MapsStudy, x: xr.DataArray, has_missing: bool) -> list[Any]:
    words = "Subtract the table that independent modes would give."
    parts: list[Any] = [tick("Centred", study.centred, ["map_setting", "centred"], words)]
    if has_missing:
        words = "Right for combinations that never occurred; wrong for those that were not measured."
        parts.append(
            tick("Count missing cells as zero", study.missing_as_zero, ["map_setting", "missing_as_zero"], words)
        )
    if x.ndim > 2:
        rows = menu(dict(enumerate(mode_names(x))), study.rows(x.shape), ["map_setting", "unfold"])
        parts.append(field("Ordinary CA of", rows, "The mode whose labels are the matrix's rows.", "inline wide"))
    return parts


def _tucker_settings(study: MapsStudy, x: xr.DataArray, result: Result) -> list[Any]:
    parts: list[Any] = [_choice("Solver", _SOLVERS, study.solver, ["map_setting", "solver"])]
    guided = result.guided_mode if isinstance(result, TuckerModel) else None
    for n, (name, rank) in enumerate(zip(mode_names(x), study.ranks_for(x.shape), strict=True)):
        if n != guided:
            options = {r: str(r) for r in sorted({*range(1, min(x.shape[n], MAX_RANK) + 1), rank})}
            words = f"The number of components of {name}."
            parts.append(field(f"Rank of {name}", menu(options, rank, ["map_rank", n]), words, "inline"))
    if study.solver == "gift":
        options = {p: f"{p:g}" for p in sorted({1, 3, 10, 30, 100, study.penalty})}
        words = "A loading outside its set is divided by 1 plus this."
        parts.append(field("Penalty", menu(options, study.penalty, ["map_setting", "penalty"]), words, "inline"))
    return parts


def _gene_sets(key: str | None) -> html.Button:
    words, kind = ("Change gene sets", "button") if key else ("Add gene sets", "button primary")
    return upload_button(words, "add_gene_sets", kind)


def _partition(result: Correspondence) -> html.Section:
    total = ("Total", result.chi_squared, 1.0, result.partition["df"].sum(), math.nan)
    rows = [
        html.Tr([html.Td(term, title=term), *map(html.Td, (f"{value:,.1f}", f"{share:.1%}", f"{df:,}", _p(p)))])
        for term, value, share, df, p in (*result.partition.itertuples(index=False), total)
    ]
    heads = {
        "Modes": "The modes whose association this is, beyond that among any fewer of them.",
        "χ²": "Pearson's chi-squared.",
        "Share": "Of the total.",
        "df": "Degrees of freedom.",
        "p": "Holds for independent counts, with about five or more expected in a cell.",
    }
    head = html.Thead(html.Tr([html.Th(name, title=words, scope="col") for name, words in heads.items()]))
    table = html.Div(html.Table([head, html.Tbody(rows)], id=PARTITION), className="numbers", tabIndex=0)
    return _panel("Chi-squared partition", "Which modes depend on each other, and how strongly.", table, "partition")


def _p(p: float) -> str:
    return "" if math.isnan(p) else "< 0.001" if p < 0.001 else f"{p:.3f}"


def _contributions(result: Correspondence, axes: tuple[int, int]) -> html.Section:
    modes = [
        (mode.name, mode.display_labels, (100 * on_axes(shares, axes)).round(2))
        for mode, shares in zip(result.modes, result.contributions, strict=True)
    ]
    table = _listing(modes, [f"Axis {a + 1}, %" for a in axes])
    return _panel("Contributions", "A label's share of its mode's inertia on an axis." + _cut(modes), table, "points")


def _loadings(x: xr.DataArray, model: TuckerModel, axes: tuple[int, int]) -> html.Section:
    modes = [
        (name, display_labels(x, n), on_axes(coordinates, axes))
        for n, (name, coordinates) in enumerate(zip(model.modes, model.coordinates, strict=True))
    ]
    if model.sets:
        words = "On the two sets of the map, before scaling." + _cut(modes)
        return _panel("Coordinates", words, _listing(modes, ["Across", "Up"]), "points")
    table = _listing(modes, [f"Comp. {a + 1}" for a in axes])
    return _panel("Loadings", "Each component has unit length." + _cut(modes), table, "points")


def _cut(modes: Sequence[tuple[str, np.ndarray, Floats]]) -> str:
    return f" Each mode's top {MAX_ROWS}." if any(len(labels) > MAX_ROWS for _, labels, _ in modes) else ""


def _listing(modes: Sequence[tuple[str, np.ndarray, Floats]], heads: Sequence[str]) -> html.Div:
    """List the labels with the largest values on the two axes, shortest mode first."""
    frames = []
    for name, labels, values in sorted(modes, key=lambda mode: len(mode[1])):
        top = np.argsort(-np.abs(values).sum(axis=1), kind="stable")[:MAX_ROWS]
        frames.append(pd.DataFrame({"Mode": name, "Label": labels[top]} | dict(zip(heads, values[top].T, strict=True))))
    return html.Div(tables.grid(POINTS, **tables.contents(pd.concat(frames, ignore_index=True))), className="listing")


def _panel(title: str, words: str, body: html.Div, name: str) -> html.Section:
    return html.Section([html.H2(title), hint(words), body], className=f"panel {name}", key=name)
