"""Figures that say how far a result can be trusted, and what its loadings follow."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from cocluster.cluster.dendrogram import Dendrogram
from cocluster.decompose.cp.model import CPModel
from cocluster.evaluate.annotations import usable_annotations
from cocluster.evaluate.diagnostics import SliceSquares, cluster_quality
from cocluster.evaluate.stability import StabilityResult
from cocluster.figures import style
from cocluster.figures.standing import has_failed, layer_title
from cocluster.tensor import Floats, Ints, display_labels

MAX_POINTS, MAX_BARS, MAX_GROUPS = 1500, 14, 16

MARGIN = {"l": 44, "r": 12, "t": 24, "b": 36}
_WARM = style.PALETTE[5]
_WARM_INK = {"color": _WARM}


def cpv_figure(model: CPModel) -> style.Figure:
    """Draw what each layer adds to the cumulative proportion of variance."""
    layers, gains = list(range(1, model.n_layers + 1)), np.diff(model.cpv, prepend=0.0)
    bars = {"type": "bar", "x": layers, "y": gains.tolist(), "name": "Added", "marker": {"color": style.MUTED}}
    bars |= {"width": 0.5, "hovertemplate": "%{hovertext} adds %{y:.2%}<extra></extra>"}
    bars["hovertext"] = [layer_title(model, n - 1) for n in layers]
    ticks = style.named(layers, (f"{n}{'<br>failed' * has_failed(model, n - 1)}" for n in layers))
    total = line(layers, model.cpv, "Cumulative", style.ACCENT, "Up to layer %{x}: %{y:.2%}")
    across, legend = titled("Layer", **ticks), {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom"}
    return style.figure([bars, total], xaxis=across, yaxis=_shares(), showlegend=True, legend=legend, margin=MARGIN)


def slice_fit_figure(squares: SliceSquares, labels: Any) -> style.Figure:
    """Draw the share explained in each slice, worst first. The dotted line is the whole tensor's."""
    shares = squares.explained
    # Of slices that no layer touches, the worst is the one with the most to explain.
    order = np.lexsort((-squares.residual, shares.round(9)))[: np.count_nonzero(~np.isnan(shares))]
    if not order.size:
        return style.message("Every slice is zero")
    ranks = first_and_spread(order.size)
    names = [style.text(label, 40) for label in labels[order[ranks]]]
    # A nearly empty slice can have a share of any size below zero, which would flatten all the others.
    trace = line(ranks + 1, np.maximum(shares[order[ranks]], -1), "", style.MUTED, "%{hovertext}: %{customdata:.1%}")
    n_worst = 3 if order.size > MAX_BARS else 1
    colours = [_WARM if rank < n_worst else style.ACCENT for rank in ranks]
    trace |= {"hovertext": names, "customdata": shares[order[ranks]].tolist(), "marker": {"color": colours, "size": 4}}
    across = titled(f"{style.counted(order.size, 'slice')}, worst first", showticklabels=False)
    short = [style.text(label, 14) for label in labels[order[:MAX_BARS]]]
    if order.size <= MAX_BARS:
        trace = {key: trace[key] for key in trace.keys() - {"mode", "line"}}
        trace |= {"type": "bar", "marker": {"color": colours}}
        across = style.axis(**style.named(trace["x"], short), tickangle=-45, automargin=True)
    worst = "<br>".join(f"{name}: {share:.0%}" for name, share in zip(short[:n_worst], shares[order], strict=False))
    return style.figure(
        [trace],
        xaxis=across,
        yaxis=_shares(),
        shapes=[style.level(float(1 - squares.residual.sum() / squares.total.sum()), style.INK, "dot")],
        annotations=[style.note(worst, 0, 1, xanchor="left", yanchor="top", yshift=20, align="left", font=_WARM_INK)],
        margin=MARGIN,
    )


def quality_figure(tree: Dendrogram, now: int, is_cut: bool = True) -> style.Figure:
    """Draw the silhouette and the Dunn index by number of clusters, and mark the cut that gives `now`."""
    table = cluster_quality(tree, max(12, now))
    if table.empty:
        return style.message("Too few distinct loadings to compare cuts")
    counts, dunn = table["n_clusters"], table["dunn"].replace(np.inf, np.nan)
    traces = [
        line(counts, table["silhouette"], "Silhouette", style.ACCENT, "%{x} clusters: silhouette %{y:.2f}"),
        line(counts, dunn, "Dunn index", _WARM, "%{x} clusters: Dunn index %{y:.3g}") | {"yaxis": "y2"},
    ]
    across = titled("Clusters", dtick=1 + len(table) // 15, range=[min(now, 2) - 0.5, max(now, counts.max()) + 0.5])
    up = style.axis(showgrid=True, range=[min(0.0, table["silhouette"].min()), 1.05])
    titles = [
        style.note("Silhouette", 0, 1, xanchor="left", yanchor="bottom", font={"color": style.ACCENT}),
        style.note("Dunn index", 1, 1, xanchor="right", yanchor="bottom", font=_WARM_INK),
    ]
    figure = style.figure(traces, xaxis=across, yaxis=up, annotations=titles, margin=MARGIN)
    figure["layout"]["yaxis2"] = style.axis(
        overlaying="y", side="right", rangemode="tozero", automargin=True, tickmode="auto", tickformat=".2~g"
    )
    if is_cut:
        dotted = {"color": style.INK, "width": 1.5, "dash": "dot"}
        mark = {"type": "line", "x0": now, "x1": now, "yref": "paper", "y0": 0, "y1": 1, "line": dotted}
        words = style.note("your cut", now, 1, xref="x", xanchor="left", yanchor="top")
        figure["layout"] |= {"shapes": [mark], "annotations": [*titles, words]}
    return figure


def stability_figure(study: StabilityResult) -> style.Figure:
    """Draw each layer's mean ARI against the signal-to-noise ratio: solid for MSR, dashed for MSQ."""
    traces: list[dict[str, Any]] = []
    for n, (layer, rows) in enumerate(study.table.groupby("layer")):
        for score, dash in (("msr", "solid"), ("msq", "dash")):
            name, ari = f"Layer {layer}", rows[f"ari_{score}"]
            if ari.notna().any():
                colour = style.PALETTE[n % len(style.PALETTE)]
                hover = f"{name}, {score.upper()}: %{{y:.2f}} at SNR %{{x}}"
                legend = {"legendgroup": name, "showlegend": all(trace["name"] != name for trace in traces)}
                traces.append(line(rows["snr"], ari, name, colour, hover, dash) | legend)
    if not traces:
        return style.message("There are no co-clusters to find again")
    across = titled("Signal-to-noise ratio (higher is less noise)", tickvals=study.table["snr"].unique().tolist())
    lowest = min(0.0, study.table[["ari_msr", "ari_msq"]].min(axis=None))
    up = titled("Mean ARI (solid: MSR, dashed: MSQ)", showgrid=True, range=[lowest - 0.03, 1.03])
    legend_box = {"x": 1, "y": 0.03, "xanchor": "right", "yanchor": "bottom"}
    return style.figure(traces, xaxis=across, yaxis=up, showlegend=True, legend=legend_box, margin=MARGIN)


def association_figure(x: xr.DataArray, model: CPModel, layer: int, mode: int, annotation: str) -> style.Figure:
    """Draw a layer's loadings by group, or against a number."""
    values = usable_annotations(x, mode).get(annotation)
    if values is None:
        return style.message(f"{style.text(annotation)} holds no groups or numbers to compare")
    loadings, known = model.factors[mode][:, layer], np.flatnonzero(~pd.isna(values))
    title, labels = style.text(annotation), display_labels(x, mode)
    if isinstance(values, pd.Categorical):
        traces, across = _by_group(loadings, values, labels, title)
    else:
        traces, across = [_dots(values, loadings, labels, known)], titled(title)
    up = titled(f"Loading in layer {layer + 1}", showgrid=True, zeroline=True, zerolinecolor=style.MUTED)
    return style.figure(traces, xaxis=across, yaxis=up, margin=MARGIN | {"t": 8})


def _by_group(
    loadings: Floats, groups: pd.Categorical, labels: Any, title: str
) -> tuple[list[dict[str, Any]], dict[str, Any]]:
    """Return boxes of the largest groups, by rising median, with their labels as dots; and their axis."""
    largest = np.argsort(-np.bincount(groups.codes + 1)[1:], kind="stable")[:MAX_GROUPS]
    fives = np.array([np.quantile(loadings[groups.codes == code], [0, 0.25, 0.5, 0.75, 1]) for code in largest])
    order = np.argsort(fives[:, 2], kind="stable")
    places = pd.Index(largest[order]).get_indexer(pd.Index(groups.codes))
    boxes = {"type": "box", "x": list(range(len(order))), "line": {"color": style.INK, "width": 1}, "hoverinfo": "skip"}
    boxes |= dict(zip(("lowerfence", "q1", "median", "q3", "upperfence"), fives[order].T.tolist(), strict=True))
    jitter = np.random.default_rng(0).uniform(-0.2, 0.2, len(places))
    if len(groups.categories) > MAX_GROUPS:
        title += f" (the {MAX_GROUPS} largest of {len(groups.categories):,} groups)"
    names = [style.text(name, 18) for name in groups.categories[largest[order]]]
    dots = _dots(places + jitter, loadings, labels, np.flatnonzero(places >= 0))
    # Names slant to the left, where the other axis leaves room.
    look = {"autotickangles": [0, -45, -90], "tickfont": {"size": 11 if len(names) <= MAX_GROUPS / 2 else 9}}
    across = titled(title, range=[-0.5, len(names) - 0.5], **style.named(range(len(names)), names), **look)
    return [boxes | {"fillcolor": style.ZERO}, dots], across


def _dots(across: Floats, loadings: Floats, labels: Any, shown: Ints) -> dict[str, Any]:
    """Return a dot for each label or, if there are too many, for labels evenly spaced in order of loading."""
    shown = shown[np.argsort(loadings[shown], kind="stable")][_spread(len(shown), MAX_POINTS)]
    return {
        "type": "scatter",
        "mode": "markers",
        "x": across[shown].tolist(),
        "y": loadings[shown].tolist(),
        "hovertext": [style.text(label) for label in labels[shown]],
        "marker": {"color": style.ACCENT, "size": 6 if len(shown) < 100 else 4, "opacity": 0.55},
        "hovertemplate": "%{hovertext}: %{y:.3g}<extra></extra>",
    }


def first_and_spread(length: int) -> Ints:
    """Return the ranks that are drawn of a sorted curve: all of the first, and some of the rest."""
    return np.union1d(np.arange(min(length, 100)), _spread(length, 300))


def _spread(length: int, most: int) -> Ints:
    return np.unique(np.linspace(0, length - 1, most).round().astype(int))


def line(x: Any, y: Any, name: str, colour: str, hover: str, dash: str = "solid") -> dict[str, Any]:
    """Return a line through dots."""
    return {
        "type": "scatter",
        "mode": "lines+markers",
        "name": name,
        "x": np.asarray(x).tolist(),
        "y": [None if np.isnan(value) else float(value) for value in y],
        "line": {"color": colour, "width": 1.5, "dash": dash},
        "marker": {"color": colour, "size": 5},
        "hovertemplate": hover + "<extra></extra>",
    }


def titled(words: str, **changes: Any) -> dict[str, Any]:
    """Return an axis with a title."""
    return style.axis(title={"text": words, "font": {"size": 11}, "standoff": 6}, automargin=True, **changes)


def _shares() -> dict[str, Any]:
    return style.axis(showgrid=True, rangemode="tozero", tickformat=".1~%")
