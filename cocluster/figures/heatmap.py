"""The slicewise heatmap, drawn bin by bin as one trace, so that its size does not depend on the tensor's."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cocluster.cluster.result import Coclustering
from cocluster.figures import style
from cocluster.figures.grid import Strip, spread
from cocluster.figures.heatmap_axes import HEIGHT, WIDTH
from cocluster.figures.pooling import FILTERED, ZERO, pooled_labels
from cocluster.tensor import Floats

Trace = dict[str, Any]
_LEGEND_LINE = 16
_GROSS_GAP = 5
COCLUSTER_KEYS = {"zero in this layer": "rgba(128,138,160,0.22)", "filtered out": style.FILTERED}


def cocluster_traces(
    result: Coclustering, colours: Sequence[str], names: Sequence[str], rows: Strip, columns: Strip
) -> list[Trace]:
    """Draw each co-cluster in its colour, with its number where there is room, and any name on hover."""
    codes = spread(pooled_labels(result, rows, columns) - float(ZERO))
    fills = [style.ZERO, style.FILTERED, *style.PALETTE]
    slots = np.array([0, 1, *(fills.index(colour) for colour in colours), np.nan])
    titles = [f"Co-cluster {n}" + (name and f": {style.text(name)}") for n, name in enumerate(names, 1)]
    words = np.array(["Zero in this layer", "Filtered out", *titles, ""])
    lookup = np.nan_to_num(codes, nan=-1).astype(int)
    heat = (
        _heat(slots[lookup], rows, columns, "<b>%{text}</b>") | {"text": words[lookup].tolist()} | colour_steps(fills)
    )
    return [heat, _numbers(result, colours, rows.banded(), columns.banded())]


def colour_steps(fills: Sequence[str]) -> Trace:
    """Return the scale that gives the values 0, 1, ... these colours."""
    scale = [[(n + side) / len(fills), fill] for n, fill in enumerate(fills) for side in (0, 1)]
    return {"zmin": -0.5, "zmax": len(fills) - 0.5, "colorscale": scale}


def swatch(colour: str, words: str) -> str:
    """Return one key of a legend."""
    return f'<span style="color:{colour};font-size:15px">■</span> {words}'


def value_traces(cells: Floats, rows: Strip, columns: Strip, name: str) -> list[Trace]:
    """Draw pooled values on a scale that is white at zero."""
    reach, signed = _reach(np.abs(cells[np.isfinite(cells)])), bool((cells < 0).any())
    pooled = any(strip.n_bins < len(strip.sorted.order) for strip in (rows, columns))
    heat = _heat(spread(cells), rows, columns, f"<b>{name}{', mean' * pooled}: %{{z:.3~g}}</b>") | {
        "zmin": -reach * signed,
        "zmax": reach,
        "colorscale": style.DIVERGING if signed else style.SEQUENTIAL,
        "showscale": True,
        "colorbar": {"thickness": 8, "len": 0.6, "outlinewidth": 0, "xref": "container", "x": 1, "xanchor": "right"},
    }
    return [heat, _overlay(2)]


def _reach(sizes: Floats) -> float:
    """Return the end of a colour scale. A few extreme cells would wash out the rest, so they lie beyond it.

    A percentile alone follows them in a small table, and where each has spoilt the mean of a whole bin.
    """
    largest = np.sort(sizes[sizes > 0])[::-1]
    if not largest.size:
        return 1.0
    few = min(max(3, largest.size // 50), largest.size // 4)
    gaps = np.flatnonzero(largest[:few] > _GROSS_GAP * largest[1 : few + 1])
    top = largest[gaps.max(initial=-1) + 1]
    return float(np.quantile(sizes[sizes <= top], 0.995) or top)


def heatmap_figure(
    traces: list[Trace],
    axes: dict[str, Any],
    rows: Strip,
    columns: Strip,
    missing: NDArray[np.bool_] | None,
    legend: dict[str, str],
) -> style.Figure:
    """Put the traces on their axes, with the `missing` bins, a legend, and which slices these are if not all."""
    is_values = traces[0]["showscale"]
    if missing is not None and missing.any():
        legend = legend | {"missing": style.MISSING}
        cover = _heat(spread(np.where(missing, 1.0, np.nan)), rows, columns, "<b>Missing</b>")
        base = traces[0] | {"z": np.where(spread(missing.astype(float)) == 1, np.nan, traces[0]["z"])}
        traces = [base, cover | {"colorscale": [[0, style.MISSING], [1, style.MISSING]]}, *traces[1:]]
    margin = axes["margin"] | {"r": axes["margin"]["r"] + 48 * is_values}
    traces = [trace | {"z": style.packed(trace["z"])} if "z" in trace else trace for trace in traces]
    figure = style.figure([*traces, _overlay(3)], **axes | {"margin": margin}, annotations=[])
    if pages := [_page_words(*strip.page, way) for strip, way in ((columns, "across"), (rows, "down")) if strip.page]:
        add_footnote(figure, f"<b>Slices {', and '.join(pages)}</b>")
    add_footnote(figure, "    ".join(swatch(colour, words) for words, colour in legend.items()))
    return figure


def add_footnote(figure: style.Figure, words: str) -> None:
    """Write a line under all that the figure holds."""
    layout = figure["layout"]
    layout["margin"]["b"] += _LEGEND_LINE
    shift = -layout["margin"]["b"]
    layout["annotations"].append(style.note(words, 1, 0, xanchor="right", yanchor="bottom", yshift=shift))


def _page_words(shown: range, total: int, way: str) -> str:
    return f"{shown.start + 1:,}{f'–{shown.stop:,}' * (len(shown) > 1)} of {total:,} {way}"


def outlines(result: Coclustering, rows: Strip, columns: Strip, only: int | None = None) -> dict[str, Any]:
    """Return a shape that traces the edges of every co-cluster, or of the one numbered `only`."""
    rows, columns = rows.banded(), columns.banded()
    numbers = np.nan_to_num(spread(pooled_labels(result, rows, columns).astype(float))).clip(FILTERED)
    numbers = np.pad(numbers if only is None else numbers == only, 1)
    x, y = columns.edges.round(6).tolist(), rows.edges.round(6).tolist()
    level = [f"M{x[j]},{y[i]}H{x[j + 1]}" for i, j in np.argwhere(numbers[1:, 1:-1] != numbers[:-1, 1:-1]).tolist()]
    upright = [f"M{x[j]},{y[i]}V{y[i + 1]}" for i, j in np.argwhere(numbers[1:-1, 1:] != numbers[1:-1, :-1]).tolist()]
    line = {"color": "#14171f", "width": 0.75 if only is None else 2.5}
    return {"type": "path", "path": "".join(level + upright) or "M0,0", "line": line}


def pointers(strip: Strip, indices: Sequence[int], is_rows: bool) -> dict[str, Any]:
    """Return a shape with a line along each of some indices."""
    ranks = np.flatnonzero(np.isin(strip.sorted.order, indices))
    places = strip.places(ranks).round(6).tolist()
    path = "".join(f"M0,{at}H1" if is_rows else f"M{at},0V1" for at in places) or "M0,0"
    line = {"color": "#14171f", "width": 1, "dash": "dot"}
    return {
        "type": "path",
        "path": path,
        "xref" if is_rows else "yref": "x domain" if is_rows else "y domain",
        "line": line,
    }


def _heat(cells: Floats, rows: Strip, columns: Strip, heading: str) -> Trace:
    return {
        "type": "heatmap",
        "x": columns.edges.tolist(),
        "y": rows.edges.tolist(),
        "z": cells,
        "showscale": False,
        "hoverongaps": False,
        "hovertemplate": heading + "<br>%{y}<br>%{x}<extra></extra>",
    }


def _overlay(axes: int) -> Trace:
    """Return an empty text trace: Plotly draws only the axes that some trace uses."""
    return {"type": "scatter", "mode": "text", "xaxis": f"x{axes}", "yaxis": f"y{axes}", "hoverinfo": "skip"}


def _numbers(result: Coclustering, colours: Sequence[str], rows: Strip, columns: Strip) -> Trace:
    """Write each co-cluster's number once in each panel, on its largest block, since colours repeat."""
    numbers = spread(pooled_labels(result, rows, columns).astype(float))
    heights, widths = np.diff(rows.edges) / rows.span * HEIGHT, np.diff(columns.edges) / columns.span * WIDTH
    i, j = np.nonzero((numbers > 0) & (heights[:, None] >= 11) & (widths >= np.where(numbers > 9, 14, 9)))
    largest = np.argsort(-heights[i] * widths[j], kind="stable")
    i, j = i[largest], j[largest]
    places = np.c_[numbers[i, j], i // (rows.n_bins + 1), j // (columns.n_bins + 1)]
    first = np.unique(places, axis=0, return_index=True)[1]
    i, j = i[first], j[first]
    shown = numbers[i, j].astype(int).tolist()
    return _overlay(2) | {
        "x": columns.centres[j].tolist(),
        "y": rows.centres[i].tolist(),
        "text": [str(n) for n in shown],
        "textfont": {"size": 10, "color": [style.ink_on(colours[n - 1]) for n in shown]},
    }
