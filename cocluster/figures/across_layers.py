"""Layers against annotations, and against each other."""

from typing import Any

import numpy as np
import pandas as pd

from cocluster.figures import style
from cocluster.figures.mode_panels import Group, sample_groups
from cocluster.figures.overview import MAX_Q, Overview
from cocluster.figures.standing import layer_title, share_text
from cocluster.tensor import Floats, Ints

MAX_ANNOTATIONS, MAX_DOTS, N_NAMED = 30, 2500, 30
_ROW = 34


def annotation_grid(overview: Overview) -> style.Figure | None:
    """Draw how much of each layer's loadings each annotation accounts for, best first; None if none was tested."""
    tables = [table.assign(layer=layer) for layer, table in overview.associations.items() if len(table)]
    if not tables:
        return None
    table = pd.concat(tables).sort_values("p", kind="stable")
    modes = dict(zip(table["annotation"], table["mode"], strict=True))
    shown, layers = [*modes][:MAX_ANNOTATIONS], overview.layers
    shares = np.full((len(shown), len(layers)), None)
    marks, hovers = np.full(shares.shape, "", object), np.full(shares.shape, "", object)
    for row in table[table["annotation"].isin(shown)].to_dict("records"):
        at = shown.index(row["annotation"]), layers.index(row["layer"])
        shares[at] = row["share"] * (row["q"] < MAX_Q)
        marks[at] = f"<b>{row['share']:.0%} *</b>" if row["q"] < MAX_Q else f"{row['share']:.0%}"
        hovers[at] = f"{style.text(row['summary'], 120)}<br>{row['test']}: q = {row['q']:.2g}"
    cells = {
        "type": "heatmap",
        "z": shares.tolist(),
        "text": marks.tolist(),
        "hovertext": hovers.tolist(),
        "texttemplate": "%{text}",
        "textfont": {"size": 11},
        "hovertemplate": "%{hovertext}<extra></extra>",
        "hoverongaps": False,
        "colorscale": style.SEQUENTIAL,
        "zmin": 0,
        "zmax": max(0.25, table["share"].max()),
        "showscale": False,
        "xgap": 2,
        "ygap": 2,
    }
    rows = [f"{style.text(name, 30)} ({style.text(modes[name], 16)})" for name in shown]
    heads = [f"Layer {layer + 1}<br>{share_text(overview.model, layer)}" for layer in layers]
    cut = f" The best {len(shown)} of {len(modes)} annotations." * (len(modes) > len(shown))
    key = f"Share of the variance of the loadings' ranks. Shaded and starred: q &lt; {MAX_Q} within the layer.{cut}"
    margin = {"l": 20 + round(6.6 * max(map(len, rows))), "r": 10, "t": 40, "b": 30}
    return style.figure(
        [cells],
        xaxis=style.axis(side="top", tickangle=0, **style.named(range(len(layers)), heads)),
        yaxis=style.axis(autorange="reversed", **style.named(range(len(shown)), rows)),
        annotations=[style.note(key, 1, 0, xanchor="right", yanchor="top", yshift=-6)],
        margin=margin,
        width=max(660, margin["l"] + margin["r"] + min(120, max(56, 800 // len(layers))) * len(layers)),
        height=margin["t"] + margin["b"] + _ROW * len(shown),
    )


def annotation_figure(overview: Overview, subtitle: str = "") -> style.Figure:
    """Draw the `annotation_grid` to stand alone."""
    grid = annotation_grid(overview) or style.message("No annotation can be tested.")
    size = grid["layout"].get("width", 600) + 16, grid["layout"].get("height", 100) + 50 + 24 * bool(subtitle)
    return style.standalone(grid, "Layers against annotations", size, subtitle)


def shown_pair(overview: Overview, across: int, up: int) -> tuple[int, int]:
    """Return two layers as asked for or, where the fit lacks one, its nearest."""
    return min(across, overview.layers[-1]), min(up, overview.layers[-1])


def pair_figure(overview: Overview, mode: int, pair: tuple[int, int], groups: Ints | None = None) -> style.Figure:
    """Draw a mode's loadings in one layer against another's, and name the outermost labels.

    The colours are the `groups` or, without them, the annotation that goes best with either layer.
    """
    across, up = (overview.loadings(layer, mode) for layer in pair)
    x, y, labels = across.values, up.values, across.labels
    order = np.argsort(-np.hypot(*(v / np.abs(v).max() for v in (x, y))), kind="stable")
    is_drawn = np.isin(np.arange(len(x)), order[:MAX_DOTS])
    title = ""
    parts: list[Group] = [("", style.ACCENT, np.arange(len(x)))]
    if groups is not None:
        title = "Group"
        parts = [
            (str(g + 1), style.PALETTE[g % len(style.PALETTE)], np.flatnonzero(groups == g)) for g in np.unique(groups)
        ]
    elif (best := overview.best_annotation(mode, *pair)) is not None:
        title, annotation = best["annotation"], overview.annotations[mode][best["annotation"]]
        unknown = np.flatnonzero(pd.isna(annotation))
        parts = sample_groups(annotation, x + y) + [("unknown", style.FILTERED, unknown)] * bool(len(unknown))

    def dots(name: str, colour: str, members: Ints) -> dict[str, Any]:
        at = members[is_drawn[members]]
        return {
            "type": "scatter",
            "mode": "markers",
            "name": style.text(name, 24),
            "x": x[at].round(5).tolist(),
            "y": y[at].round(5).tolist(),
            "hovertext": [style.text(label) for label in labels[at]],
            "hovertemplate": "<b>%{hovertext}</b><br>%{x:.3g}, %{y:.3g}<extra></extra>",
            "marker": {"color": colour, "size": 9 if len(x) <= 100 else 5, "opacity": 0.85},
        }

    ranges = [_range(values) for values in (x, y)]
    places = [(v - low) / (high - low) * room for v, (low, high), room in zip((x, y), ranges, (700, 520), strict=True)]
    named = _apart(order[: 10 * N_NAMED], places, [min(len(label), 24) for label in labels[order[: 10 * N_NAMED]]])
    names = {
        "type": "scatter",
        "mode": "text",
        "x": x[named].tolist(),
        "y": y[named].tolist(),
        "text": [style.text(label, 24) for label in labels[named]],
        "textposition": "top center",
        "cliponaxis": False,
        "hoverinfo": "skip",
        "showlegend": False,
    }
    axes = [
        style.axis(
            title={"text": f"{layer_title(overview.model, layer)}: {share_text(overview.model, layer)}"},
            range=span,
            showgrid=True,
            zeroline=True,
            zerolinecolor=style.MUTED,
        )
        for layer, span in zip(pair, ranges, strict=True)
    ]
    cut = f"The outermost {MAX_DOTS:,} of {len(x):,} labels"
    return style.figure(
        [*(dots(*part) for part in parts), names],
        xaxis=axes[0],
        yaxis=axes[1],
        showlegend=bool(title),
        legend={"title": {"text": style.text(title, 24)}, "itemsizing": "constant"},
        annotations=[style.note(cut, 1, 1, xanchor="right", yanchor="bottom")] * (len(x) > MAX_DOTS),
        margin={"l": 60, "r": 30, "t": 20, "b": 46},
    )


def _range(values: Floats) -> list[float]:
    low, high = min(values.min(), 0), max(values.max(), 0)
    return [float(low - 0.07 * (high - low)), float(high + 0.07 * (high - low))]


def _apart(indices: Ints, places: list[Floats], lengths: list[int]) -> list[int]:
    """Return the first of some indices whose names, at places in pixels, do not run into each other."""
    (x, y), kept = places, dict[int, int]()
    for n, length in zip(indices.tolist(), lengths, strict=True):
        if len(kept) < N_NAMED and all(
            abs(y[n] - y[m]) > 14 or abs(x[n] - x[m]) > 3.6 * (length + other) for m, other in kept.items()
        ):
            kept[n] = length
    return [*kept]
