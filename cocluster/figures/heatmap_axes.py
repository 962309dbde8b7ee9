"""The labels around the slicewise heatmap and in its hover boxes."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cocluster.figures import style
from cocluster.figures.grid import Room, Strip

LINE = 11
SCALE_ROOM = 64
"""The pixels on the right for a colour scale, into which slanted names may reach too."""
_LEFT, _RIGHT = 32, 12
BESIDE = _LEFT + _RIGHT
"""The pixels beside the plot area that hold no label."""

Labels = Sequence[NDArray[np.str_]]


def heatmap_axes(rows: Strip, columns: Strip, names: Sequence[str], labels: Labels, room: Room) -> dict[str, Any]:
    """Return the axes and margins.

    The first pair of axes is hidden and has a tick on every bin, since Plotly's hover shows a tick's text in place of
    the number. The second pair names the bins, and the third the panels.
    """
    row_ticks = member_ticks(rows, labels, room.height, room)
    column_ticks = member_ticks(columns, labels, room.width, room)
    across = _panel_ticks(columns, labels, room.width, room.letters)
    # A screen may be narrower than its room, and the names on both sides must leave the plot some.
    down = _panel_ticks(rows, labels, room.height, round(room.letters / room.stretch))
    panel = room.width / max(columns.span, 1)
    # A slanted name reaches past its panel, and the last must stay within the figure.
    may_slant = panel >= 2 * LINE and 0.9 * longest(across) <= panel / 2 + _RIGHT + SCALE_ROOM
    slant = 0 if longest(across) * 1.1 + 4 <= panel else 35 if may_slant else 90
    upright = is_crowded(column_ticks, room.width / columns.span)
    x = style.axis(range=list(columns.window), fixedrange=False, minallowed=0, maxallowed=float(columns.edges[-1]))
    y = style.axis(range=list(rows.window[::-1]), fixedrange=False, minallowed=0, maxallowed=float(rows.edges[-1]))
    x_over, y_over = x | {"overlaying": "x", "matches": "x"}, y | {"overlaying": "y", "matches": "y"}
    return {
        "xaxis": x | _hover_ticks(columns, names, labels),
        "yaxis": y | _hover_ticks(rows, names, labels),
        "xaxis2": x_over | column_ticks | {"tickangle": -90 * upright, "title": _title(columns, names)},
        "yaxis2": y_over | row_ticks | {"title": _title(rows, names)},
        "xaxis3": x_over | across | {"side": "top", "tickangle": -slant},
        "yaxis3": y_over | down | {"side": "right", "ticklabelstandoff": 2},
        "margin": {
            "l": _LEFT + longest(row_ticks),
            "r": _RIGHT + 1.1 * longest(down),
            "t": 22 + 1.1 * longest(across) * math.sin(math.radians(slant)),
            "b": 32 + (longest(column_ticks) if upright else LINE),
        },
    }


def _title(strip: Strip, names: Sequence[str]) -> dict[str, Any]:
    words = style.text(names[strip.mode], 30)
    if strip.panel_modes:
        words += ", in each " + " and ".join(style.text(names[mode], 20) for mode in strip.panel_modes)
    return {"text": words, "font": {"size": 11}, "standoff": 10}


def longest(ticks: dict[str, Any]) -> float:
    """Return the pixels of the longest label."""
    return max(map(style.width_of, set(ticks["ticktext"])), default=0)


def is_crowded(ticks: dict[str, Any], scale: float) -> bool:
    """Tell whether level labels would touch, on an axis of so many pixels a unit."""
    widths = np.array([style.width_of(words) for words in ticks["ticktext"]])
    return bool((np.diff(ticks["tickvals"]) * scale < (widths[1:] + widths[:-1]) / 2 + 3).any())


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


def member_ticks(strip: Strip, labels: Labels, pixels: float, room: Room) -> dict[str, Any]:
    """Name each index that has room, and count the rest of its band. An ordered mode is named at even steps."""
    mode, scale = strip.sorted, pixels / strip.span
    n, least = len(mode.order), 0.999 * room.line / room.stretch
    sizes = np.diff(strip.starts(np.arange(n + 1))[0]) * scale
    if mode.is_ordered:
        step = _step(sizes[0], least, 2.5 * room.stretch)
        # The last label of a panel keeps clear of the first of the next.
        firsts = np.arange(0, n if len(strip.panels) == 1 else max(1, n - step // 2), step)
        lasts = firsts + 1
    else:
        named = np.flatnonzero(sizes >= least)
        cuts = np.unique(np.r_[mode.bands, named, named + 1])
        fits = np.add.reduceat(sizes, cuts[:-1]) >= least
        firsts, lasts = cuts[:-1][fits], cuts[1:][fits]

    def words(first: int, last: int) -> str:
        if last - first == 1:
            return style.text(labels[strip.mode][mode.order[first]], room.letters)
        if mode.clusters[first] < 0:
            return f"{last - first:,} others"
        return f"n = {last - first:,}" if first in mode.bands else f"{last - first:,} more"

    places = (strip.starts(firsts) + strip.starts(lasts)) / 2
    panels, shown = np.nonzero((strip.window[0] <= places) & (places <= strip.window[1]))
    texts = [words(firsts[k], lasts[k]) for k in shown]
    return style.named(places[panels, shown].tolist(), texts) | {"tickfont": {"size": 10}, "ticklabelstandoff": 3}


def _step(each: float, needed: float, airy: float = 1) -> int:
    """Return 1 if places so far apart can all be named, and otherwise every how many."""
    return 1 if each >= needed else math.ceil(airy * needed / each)


def _panel_ticks(strip: Strip, labels: Labels, pixels: float, letters: int) -> dict[str, Any]:
    step = _step(pixels / strip.span, (LINE + 2) * len(strip.panel_modes))
    texts = [
        "<br>".join(style.text(labels[m][i], letters) for m, i in zip(strip.panel_modes, panel, strict=True))
        for panel in strip.panels[::step]
    ]
    return style.named(strip.panel_centres[::step].tolist(), texts)
