"""The labels around the slicewise heatmap and in its hover boxes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cocluster.figures import style
from cocluster.figures.grid import Strip

# The room that labels are laid out for, in pixels. Where the page has less, it thins them (assets/labels.js).
WIDTH, HEIGHT, LINE, LETTER = 560, 380, 11, 6.2

Labels = Sequence[NDArray[np.str_]]


def heatmap_axes(
    rows: Strip, columns: Strip, names: Sequence[str], labels: Labels, pixels: tuple[int, int] = (WIDTH, HEIGHT)
) -> dict[str, Any]:
    """Return the axes and margins for a plot area of about these `pixels`, across and down.

    The first pair of axes is hidden and has a tick on every bin, since Plotly's hover shows a tick's text in place of
    the number. The second pair names the bins, and the third the panels.
    """
    width, height = pixels
    row_ticks, column_ticks = _bin_ticks(rows, labels, height), _bin_ticks(columns, labels, width, counts=False)
    across, down = _panel_ticks(columns, labels, 16), _panel_ticks(rows, labels, 14)
    slanted = _room(across) + LETTER > width / max(columns.span, 1)
    upright = _room(column_ticks) * len(column_ticks["tickvals"]) > width * 0.8
    x = style.axis(range=list(columns.window), fixedrange=False, minallowed=0, maxallowed=float(columns.edges[-1]))
    y = style.axis(range=list(rows.window[::-1]), fixedrange=False, minallowed=0, maxallowed=float(rows.edges[-1]))
    x_over, y_over = x | {"overlaying": "x", "matches": "x"}, y | {"overlaying": "y", "matches": "y"}
    return {
        "xaxis": x | _hover_ticks(columns, names, labels),
        "yaxis": y | _hover_ticks(rows, names, labels),
        "xaxis2": x_over | column_ticks | {"tickangle": -90 * upright, "title": _title(columns, names)},
        "yaxis2": y_over | row_ticks | {"title": _title(rows, names)},
        "xaxis3": x_over | across | {"side": "top", "tickangle": -35 * slanted},
        "yaxis3": y_over | down | {"side": "right"},
        "margin": {
            "l": 24 + _room(row_ticks),
            "r": 12 + max(_room(down), 24 * slanted),
            "t": 18 + 0.58 * _room(across) if slanted else 22,
            "b": 29 + (0.85 * _room(column_ticks) if upright else LINE),
        },
    }


def _title(strip: Strip, names: Sequence[str]) -> dict[str, Any]:
    words = style.text(names[strip.mode], 30)
    if strip.panel_modes:
        words += ", in each " + " and ".join(style.text(names[mode], 20) for mode in strip.panel_modes)
    return {"text": words, "font": {"size": 11}, "standoff": 10}


def _room(ticks: dict[str, Any]) -> float:
    return LETTER * max((len(line) for words in ticks["ticktext"] for line in words.split("<br>")), default=0)


def bin_names(strip: Strip, names: Sequence[str], labels: Labels) -> list[str]:
    """Name the first few labels of each bin."""
    ranked, name = strip.sorted.order, style.text(names[strip.mode])
    bins = []
    for first, last in zip(strip.bins[:-1].tolist(), strip.bins[1:].tolist(), strict=True):
        shown = ", ".join(style.text(label, 30) for label in labels[strip.mode][ranked[first : min(last, first + 3)]])
        bins.append(f"{name}: {shown}" + (f" and {last - first - 3:,} more" if last - first > 3 else ""))
    return bins


def _hover_ticks(strip: Strip, names: Sequence[str], labels: Labels) -> dict[str, Any]:
    bins, texts = bin_names(strip, names, labels), []
    for panel in strip.panels:
        pairs = zip(strip.panel_modes, panel, strict=True)
        where = "".join(f"<br>{style.text(names[mode])}: {style.text(labels[mode][i])}" for mode, i in pairs)
        texts += [words + where for words in bins] + [""]
    return {"showticklabels": False, "tickvals": strip.centres.tolist(), "ticktext": texts[:-1]}


def _bin_ticks(strip: Strip, labels: Labels, pixels: int, counts: bool = True) -> dict[str, Any]:
    """Name single indices where there is room for all in view; otherwise give the size of each band."""
    for candidate in (strip, strip.banded()):
        n_panels = len(candidate.panels)
        sizes = np.tile(np.r_[np.diff(candidate.bins), 0], n_panels)[:-1]
        ranks = np.tile(candidate.bins, n_panels)[:-1]
        low, high = candidate.window
        in_view = (sizes > 0) & (candidate.edges[1:] > low) & (candidate.edges[:-1] < high)
        roomy = np.diff(candidate.edges) / candidate.span * pixels >= 0.72 * LINE
        if ((sizes == 1) & roomy)[in_view].all():
            break
    shown = np.flatnonzero(in_view & roomy & ((sizes == 1) | counts))
    if not counts and len(shown) < in_view.sum():
        shown = shown[:0]
    texts = [
        style.text(labels[strip.mode][strip.sorted.order[rank]], 14)
        if size == 1
        else f"{size:,}" + (" zero" if strip.sorted.clusters[rank] < 0 else "")
        for rank, size in zip(ranks[shown], sizes[shown], strict=True)
    ]
    size = np.diff(candidate.edges)[shown].min(initial=np.inf) / candidate.span * pixels
    font = {"size": float(min(10, size))}
    return style.named(candidate.centres[shown].tolist(), texts) | {"tickfont": font, "ticklabelstandoff": 3}


def _panel_ticks(strip: Strip, labels: Labels, limit: int) -> dict[str, Any]:
    texts = [
        "<br>".join(style.text(labels[mode][i], limit) for mode, i in zip(strip.panel_modes, panel, strict=True))
        for panel in strip.panels
    ]
    return style.named(strip.panel_centres.tolist(), texts)
