"""The slicewise heatmap, drawn bin by bin as one trace, so that its size does not depend on the tensor's."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from cocluster.cluster.result import Coclustering
from cocluster.figures import style
from cocluster.figures.grid import Room, Strip, spread
from cocluster.figures.heatmap_axes import SCALE_ROOM
from cocluster.figures.pooling import FILTERED, ZERO, pooled_labels
from cocluster.tensor import Floats, Ints

Trace = dict[str, Any]
_LEGEND_LINE = 16
_GROSS_GAP = 5
_FAINT = 0.03  # of the colour scale: a value that would look white anyway
_MARK = "#14171f"
_BADGE = 13
COCLUSTER_KEYS = {"zero in this layer": "rgba(128,138,160,0.22)", "left out": style.FILTERED}


def cocluster_trace(
    result: Coclustering, colours: Sequence[str], names: Sequence[str], rows: Strip, columns: Strip
) -> Trace:
    """Draw each co-cluster in its colour, with any name on hover."""
    codes = spread(pooled_labels(result, rows, columns) - float(ZERO))
    fills = [style.ZERO, style.FILTERED, *style.PALETTE]
    slots = np.array([0, 1, *(fills.index(colour) for colour in colours), np.nan])
    titles = [f"Co-cluster {n}" + (name and f": {style.text(name)}") for n, name in enumerate(names, 1)]
    words = np.array(["Zero in this layer", "Filtered out", *titles, ""])
    lookup = np.nan_to_num(codes, nan=-1).astype(int)
    heat = _heat(slots[lookup], rows, columns, "<b>%{text}</b>")
    return heat | {"text": words[lookup].tolist()} | colour_steps(fills)


def colour_steps(fills: Sequence[str]) -> Trace:
    """Return the scale that gives the values 0, 1, ... these colours."""
    scale = [[(n + side) / len(fills), fill] for n, fill in enumerate(fills) for side in (0, 1)]
    return {"zmin": -0.5, "zmax": len(fills) - 0.5, "colorscale": scale}


def swatch(colour: str, words: str) -> str:
    """Return one key of a legend."""
    return f'<span style="color:{colour};font-size:15px">■</span> {words}'


def value_trace(cells: Floats, rows: Strip, columns: Strip, name: str, ends: tuple[float, float] | None) -> Trace:
    """Draw pooled values on a scale that is white at zero, between the given `ends` or ones that suit them."""
    reach = _reach(np.abs(cells[np.isfinite(cells)]))
    low, high = ends or (-reach * bool((cells < -_FAINT * reach).any()), reach)
    pooled = any(strip.n_bins < len(strip.sorted.order) for strip in (rows, columns))
    bar = {"thickness": 8, "len": 0.7, "outlinewidth": 0, "xref": "container", "x": 1, "xanchor": "right", "xpad": 6}
    return _heat(spread(cells), rows, columns, f"<b>{name}{', mean' * pooled}: %{{z:.3~g}}</b>") | {
        "zmin": low,
        "zmax": high,
        "colorscale": _scale(low, high),
        "showscale": True,
        "colorbar": bar
        | {
            "tickfont": {"size": 10},
            "title": {"text": name, "side": "right", "font": {"size": 10}},
            "exponentformat": "SI",
        },
    }


def _scale(low: float, high: float) -> list[list[Any]]:
    if low >= 0:
        return style.SEQUENTIAL
    blues_to_reds: Any = style.DIVERGING
    if high <= 0:
        return [[2 * at, colour] for at, colour in blues_to_reds[:3]]
    stops = (0, -low / (high - low), 1)
    return [[float(np.interp(at, (0, 0.5, 1), stops)), colour] for at, colour in blues_to_reds]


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
    heat: Trace,
    axes: dict[str, Any],
    rows: Strip,
    columns: Strip,
    missing: NDArray[np.bool_] | None,
    legend: dict[str, str],
    room: Room,
) -> style.Figure:
    """Put a trace on its axes, with the `missing` bins, a legend, and which slices these are if not all."""
    is_values, traces = heat["showscale"], [heat]
    if missing is not None and missing.any():
        legend = legend | {"missing": style.MISSING}
        cover = _heat(spread(np.where(missing, 1.0, np.nan)), rows, columns, "<b>Missing</b>")
        base = heat | {"z": np.where(spread(missing.astype(float)) == 1, np.nan, heat["z"])}
        traces = [base, cover | {"colorscale": [[0, style.MISSING], [1, style.MISSING]]}]
    margin = axes["margin"] | {
        "r": axes["margin"]["r"] + SCALE_ROOM * (is_values or axes["xaxis3"]["tickangle"] % 90 != 0)
    }
    traces = [trace | {"z": style.packed(trace["z"])} for trace in traces]
    figure = style.figure([*traces, _overlay(2), _overlay(3)], **axes | {"margin": margin}, annotations=[])
    if pages := [_page_words(*strip.page, way) for strip, way in ((columns, "across"), (rows, "down")) if strip.page]:
        add_footnote(figure, f"<b>Slices {', and '.join(pages)}</b>")
    add_keys(figure, "", legend.items(), room)
    return figure


def add_keys(figure: style.Figure, heading: str, keys: Iterable[tuple[str, str]], room: Room) -> None:
    """Write a legend, given each key's words and colour, on as many lines as it takes."""
    line, used = heading, style.width_of(heading, 11)
    for words, colour in keys:
        needed = style.width_of(words, 11) + 24
        if line and used + needed > room.width + 40:
            add_footnote(figure, line)
            line, used = "", 0
        line, used = f"{line}  {swatch(colour, words)}", used + needed
    if line:
        add_footnote(figure, line)


def add_footnote(figure: style.Figure, words: str, indent: float | None = None) -> None:
    """Write a line under all that the figure holds: at the right, or from `indent` pixels within the left margin."""
    layout = figure["layout"]
    layout["margin"]["b"] += _LEGEND_LINE
    place = (
        {"x": 1, "xanchor": "right"}
        if indent is None
        else {"x": 0, "xanchor": "left", "xshift": indent - layout["margin"]["l"]}
    )
    layout["annotations"].append(style.note(words, y=0, yanchor="bottom", yshift=-layout["margin"]["b"]) | place)


def _page_words(shown: range, total: int, way: str) -> str:
    return f"{shown.start + 1:,}{f'–{shown.stop:,}' * (len(shown) > 1)} of {total:,} {way}"


def outlines(result: Coclustering, rows: Strip, columns: Strip, only: int | None = None) -> dict[str, Any]:
    """Return a shape that traces the edges of every co-cluster, or of the one numbered `only`."""
    rows, columns = rows.banded(), columns.banded()
    numbers = np.nan_to_num(spread(pooled_labels(result, rows, columns).astype(float))).clip(FILTERED)
    numbers = np.pad(numbers if only is None else numbers == only, 1)
    x, y = columns.edges.round(6).tolist(), rows.edges.round(6).tolist()
    level = [f"M{x[a]},{y[i]}H{x[b]}" for i, a, b in _runs(numbers[1:, 1:-1] != numbers[:-1, 1:-1])]
    upright = [f"M{x[j]},{y[a]}V{y[b]}" for j, a, b in _runs((numbers[1:-1, 1:] != numbers[1:-1, :-1]).T)]
    line = {"color": _MARK, "width": 1.25 if only is None else 2.5}
    return {"type": "path", "path": "".join(level + upright) or "M0,0", "line": line}


def _runs(flags: NDArray[np.bool_]) -> list[list[int]]:
    """Return the row, the start and the end of each run of True."""
    row, at = np.nonzero(np.diff(flags, prepend=False, append=False))
    return np.c_[row[::2], at[::2], at[1::2]].tolist()


def notice(words: str) -> dict[str, Any]:
    """Return a shape that says something across the middle of the heatmap."""
    box = {"type": "rect", "xref": "paper", "yref": "paper", "x0": 0, "x1": 1, "y0": 0.41, "y1": 0.59}
    label = {"text": words, "font": {"size": 13, "color": _MARK}}
    return box | {"fillcolor": "rgba(255,255,255,0.88)", "line": {"width": 0}, "label": label}


def pointers(strip: Strip, indices: Sequence[int], is_rows: bool) -> dict[str, Any]:
    """Return a shape with a line along each of some indices."""
    ranks = np.flatnonzero(np.isin(strip.sorted.order, indices))
    places = strip.places(ranks).round(6).tolist()
    path = "".join(f"M0,{at}H1" if is_rows else f"M{at},0V1" for at in places) or "M0,0"
    line = {"color": _MARK, "width": 1, "dash": "dot"}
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


def badges(
    result: Coclustering, colours: Sequence[str], rows: Strip, columns: Strip, room: Room
) -> list[dict[str, Any]]:
    """Return a shape that numbers each separate piece of a co-cluster, in its largest block, if that has room."""
    rows, columns = rows.banded(), columns.banded()
    labels = np.nan_to_num(spread(pooled_labels(result, rows, columns).astype(float))).astype(int)
    y, x = (strip.edges.clip(*strip.window) for strip in (rows, columns))
    down, across = rows.span / room.height, columns.span / room.width
    heights, widths = np.diff(y) / down, np.diff(x) / across
    least = (_BADGE - 2) / room.stretch
    i, j = np.nonzero((labels > 0) & (heights[:, None] >= least) & (widths >= least))
    largest = np.argsort(-heights[i] * widths[j], kind="stable")
    first = largest[np.unique(_pieces(labels)[i, j][largest], return_index=True)[1]]
    i, j = i[first], j[first]
    if 1 / across < 4 * _BADGE:  # badges in every one of such narrow panels would hide the data
        first = np.unique(np.c_[labels[i, j], i, j % (columns.n_bins + 1)], axis=0, return_index=True)[1]
        i, j = i[first], j[first]
    first = np.argsort(labels[i, j], kind="stable")[: room.badges]
    i, j = i[first], j[first]
    xs = (x[j] + np.minimum(widths[j], _BADGE + 4) / 2 * across).round(6).tolist()
    ys = (y[i] + np.minimum(heights[i], _BADGE + 4) / 2 * down).round(6).tolist()
    return [_badge(a, b, n, colours[n - 1]) for a, b, n in zip(xs, ys, labels[i, j].tolist(), strict=True)]


def _badge(x: float, y: float, number: int, colour: str) -> dict[str, Any]:
    place = {"xanchor": x, "yanchor": y, "xsizemode": "pixel", "ysizemode": "pixel"}
    box = {"x0": -_BADGE / 2, "x1": _BADGE / 2, "y0": -_BADGE / 2, "y1": _BADGE / 2}
    label = {"text": str(number), "font": {"size": 10, "color": style.ink_on(colour)}}
    return (
        {"type": "circle", "fillcolor": colour, "line": {"color": "#fefefe", "width": 1}, "label": label} | place | box
    )


def _pieces(labels: Ints) -> Ints:
    """Number the connected regions of equal labels, on a grid that has a cell for each link between neighbours."""
    linked = np.zeros((2 * labels.shape[0] - 1, 2 * labels.shape[1] - 1), bool)
    linked[::2, ::2] = True
    linked[1::2, ::2], linked[::2, 1::2] = labels[1:] == labels[:-1], labels[:, 1:] == labels[:, :-1]
    return ndimage.label(linked)[0][::2, ::2]
