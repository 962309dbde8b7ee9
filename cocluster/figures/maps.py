"""Maps of every mode's labels, and the figures that go with Tucker and correspondence analysis."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cocluster.decompose.correspondence.fit import Correspondence
from cocluster.decompose.tucker.algebra import unfolded
from cocluster.decompose.tucker.model import TuckerModel
from cocluster.figures import style
from cocluster.tensor import Floats, Ints

MAX_POINTS = 20_000
"""The most points drawn for a mode: those that weigh most on the two axes."""
MAX_LABELS = 40
MAX_CORE_COLUMNS = 36

_MAX_SVG_POINTS = 1500
_CROWD, _CROWD_LABELS = 60, 14
"""A mode with more points than the first gets small marks, and the labels that are left, but at least the second."""
_AREA = np.array([500, 270])
"""The smallest plot, in pixels, on which labels must not overlap."""
_LETTER, _LINE, _LABEL_LENGTH = 6.4, 14, 26
_GAPS = (6, 20, 34, 48, 62, 76)
"""How far from its point a label may stand, in pixels. Past the first, a line leads to it."""
_SIDES = np.array([(1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (1, -1), (-1, 1), (-1, -1)])
_MAX_BARS = 24
_SYMBOLS = ("circle", "square", "diamond", "triangle-up", "cross", "star")
_PAPER = style.ink_on(style.INK)
_LEGEND = {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom", "itemsizing": "constant"}
_MARGIN = {"l": 46, "r": 8, "t": 24, "b": 34}


@dataclass(frozen=True, eq=False)
class Cloud:
    """One mode on a map: (I, 2) points, and how much each weighs on the two axes. `tone` picks the colour."""

    name: str
    labels: NDArray[np.str_]
    points: Floats
    weights: Floats
    tone: int

    @property
    def heaviest(self) -> Ints:
        """The positions of the points, weightiest first."""
        return np.argsort(-self.weights, kind="stable")


def on_axes(columns: Floats, axes: Sequence[int]) -> Floats:
    """Pick some columns. A mode lies at zero on an axis that it lacks."""
    return np.column_stack([columns[:, a] if a < columns.shape[1] else np.zeros(len(columns)) for a in axes])


def map_figure(clouds: Sequence[Cloud], titles: Sequence[str]) -> style.Figure:
    """Draw all modes on two axes of equal scale."""
    kind = "scattergl" if sum(len(cloud.labels) for cloud in clouds) > _MAX_SVG_POINTS else "scatter"
    traces = [_points(cloud, kind) for cloud in sorted(clouds, key=lambda cloud: -len(cloud.labels))]
    every = np.vstack([np.zeros((1, 2)), *(cloud.points for cloud in clouds)])
    low, high = every.min(axis=0), every.max(axis=0)
    pad = 0.08 * (high - low) + 0.01 * ((high - low).max() or 1)
    low, high = low - pad, high + pad
    look = {"fixedrange": False, "zeroline": True, "zerolinecolor": style.FILTERED, "showgrid": True, "nticks": 8}
    x, y = (style.axis(title={"text": titles[n], "standoff": 4}, **look) for n in (0, 1))
    return style.figure(
        traces,
        annotations=list(_labels(clouds, (low + high) / 2, float((_AREA / (high - low)).min()))),
        xaxis=x,
        yaxis=y | {"scaleanchor": "x"},
        showlegend=True,
        legend=_LEGEND,
        margin=_MARGIN,
    )


def inertia_figure(result: Correspondence) -> style.Figure:
    """Draw each axis's share of each mode's inertia, with the inertia written on it."""
    first, n_axes = int(not result.centred), max(map(len, result.shares))
    last = min(n_axes, first + _MAX_BARS // len(result.modes))
    traces = [
        {
            "type": "bar",
            "name": style.text(mode.name, 30),
            "x": list(range(first + 1, len(share[:last]) + 1)),
            "y": share[first:last].tolist(),
            "customdata": inertias[first:last].tolist(),
            "text": [f"{inertia:.4f}" if inertia >= 1e-3 else f"{inertia:.1e}" for inertia in inertias[first:last]],
            "textposition": "outside",
            "textangle": -90 * ((last - first) * len(result.modes) > _MAX_BARS // 4),
            "textfont": {"size": 10},
            "constraintext": "none",
            "cliponaxis": False,
            "marker": {"color": style.PALETTE[n]},
            "hovertemplate": "Axis %{x}: %{y:.1%}, inertia %{customdata:.4g}",
        }
        for n, (mode, share, inertias) in enumerate(zip(result.modes, result.shares, result.inertias, strict=True))
    ]
    figure = _by_number(traces, "Axis" + f" (up to {last} of {n_axes:,})" * (last < n_axes), last)
    # The numbers stand where the legend would.
    figure["layout"] |= {"legend": {"y": 1, "yanchor": "middle", "maxheight": 140}, "margin": _MARGIN | {"t": 44}}
    return figure


def variance_figure(model: TuckerModel) -> style.Figure:
    """Draw the share explained as each mode's rank grows."""
    traces = [
        {
            "type": "scatter",
            "mode": "lines+markers",
            "name": style.text(name, 30),
            "x": list(range(1, len(share) + 1)),
            "y": share.cumsum().tolist(),
            "marker": {"color": style.PALETTE[n], "symbol": _SYMBOLS[n], "size": 7},
            "hovertemplate": "Rank %{x}: %{y:.2%}",
        }
        for n, (name, share) in enumerate(zip(model.modes, model.shares, strict=True))
    ]
    return _by_number(traces, "Rank", max(model.core.shape))


def core_figure(model: TuckerModel) -> style.Figure:
    """Draw the core with one mode's components as rows, and the strongest combinations of the others' as columns."""
    lead = int(np.argmax(model.core.shape)) if model.guided_mode is None else model.guided_mode
    others, cells = [m for m in range(model.core.ndim) if m != lead], unfolded(model.core, lead)
    shown = np.sort(np.argsort(-(cells**2).sum(axis=0), kind="stable")[:MAX_CORE_COLUMNS])
    columns = np.array(["·".join(names) for names in product(*map(model.components, others))])[shown].tolist()
    title = " · ".join(style.text(model.modes[m], 20) for m in others)
    if len(shown) < cells.shape[1]:
        title += f" (the {len(shown)} strongest of {cells.shape[1]:,})"
    rows = [f"{r + 1} {style.text(name, 28)}" for r, name in enumerate(model.sets)] or model.components(lead)
    trace = {
        "type": "heatmap",
        "z": cells[:, shown].tolist(),
        "x": columns,
        "y": rows,
        "zmid": 0,
        "colorscale": style.DIVERGING,
        "colorbar": {"thickness": 8, "outlinewidth": 0},
        "xgap": 1,
        "ygap": int(len(rows) < 30),
        "texttemplate": "%{z:.3~r}" if len(shown) <= 12 and len(rows) <= 10 else "",
        "hovertemplate": "%{y} with %{x}: %{z:.4g}<extra></extra>",
    }
    x, y = (
        style.axis(type="category", automargin=True, title={"text": words, "standoff": 4})
        for words in (title, style.text(model.modes[lead], 20))
    )
    return style.figure([trace], xaxis=x, yaxis=y | {"autorange": "reversed"}, margin=_MARGIN | {"t": 6})


def _by_number(traces: list[dict[str, Any]], title: str, n: int) -> style.Figure:
    x = style.axis(title={"text": title, "standoff": 4}, dtick=1 + n // 15)
    y = style.axis(showgrid=True, tickformat=".3~%")
    return style.figure(traces, xaxis=x, yaxis=y, showlegend=True, legend=_LEGEND, margin=_MARGIN)


def _points(cloud: Cloud, kind: str) -> dict[str, Any]:
    shown, n = cloud.heaviest[:MAX_POINTS], len(cloud.labels)
    marker: dict[str, Any] = {"size": 9, "line": {"color": _PAPER, "width": 1}}
    if n > _CROWD:
        faint = np.clip(15 / np.sqrt(n), 0.15, 0.7)
        marker = {"size": 4, "opacity": style.packed(np.where(np.arange(len(shown)) < 4 * MAX_LABELS, 0.8, faint))}
    return {
        "type": kind,
        "mode": "markers",
        "name": style.text(cloud.name, 40) + (f" ({len(shown):,} of {n:,})" if len(shown) < n else ""),
        "x": style.packed(cloud.points[shown, 0]),
        "y": style.packed(cloud.points[shown, 1]),
        "text": [style.text(label) for label in cloud.labels[shown].tolist()],
        "marker": marker | {"color": style.PALETTE[cloud.tone], "symbol": _SYMBOLS[cloud.tone % len(_SYMBOLS)]},
        "legendrank": cloud.tone,
        "hovertemplate": "%{text}<br>%{x:.3g}, %{y:.3g}<extra></extra>",
    }


def _labels(clouds: Sequence[Cloud], centre: Floats, scale: float) -> Iterator[dict[str, Any]]:
    """Label the shortest modes and the weightiest points first, each on a side where it covers no label or mark."""
    marks = [(cloud.points - centre) * scale for cloud in clouds if len(cloud.labels) <= _CROWD]
    boxes = np.array([[*mark, 2, 2] for points in marks for mark in points]).reshape(-1, 4)
    left = MAX_LABELS
    for cloud in sorted(clouds, key=lambda cloud: len(cloud.labels)):
        is_crowd = len(cloud.labels) > _CROWD
        allowed = max(left, _CROWD_LABELS) if is_crowd else _CROWD
        waiting = cloud.heaviest[: 4 * MAX_LABELS].tolist()
        # Every label tries the places beside its point before any takes one further off. In a crowd, a line would
        # not show which point it means.
        for gap in _GAPS[:1] if is_crowd else _GAPS:
            for i in waiting.copy():
                half = np.array([_LETTER * min(len(cloud.labels[i]), _LABEL_LENGTH), _LINE]) / 2
                at = (cloud.points[i] - centre) * scale
                if allowed and (side := _free_side(at, half, gap, boxes)) is not None:
                    boxes = np.vstack([boxes, [*(at + side * (half + gap)), *half]])
                    allowed, left = allowed - 1, left - 1
                    waiting.remove(i)
                    place = _beside(side.tolist()) if gap == _GAPS[0] else _led(centre + boxes[-1, :2] / scale)
                    yield _label(cloud, i) | place


def _free_side(at: Floats, half: Floats, gap: int, boxes: Floats) -> Ints | None:
    """Find room at a `gap` from a point. Boxes are rows of a centre and half a size, in pixels."""
    middles = at + _SIDES * (half + gap)
    is_inside = (np.abs(middles) + half <= _AREA / 2).all(axis=1)
    covers = (np.abs(boxes[:, :2] - middles[:, None]) < boxes[:, 2:] + half).all(axis=2).any(axis=1)
    return next(iter(_SIDES[is_inside & ~covers]), None)


def _label(cloud: Cloud, i: int) -> dict[str, Any]:
    return {
        "text": style.text(cloud.labels[i], _LABEL_LENGTH),
        "x": float(cloud.points[i, 0]),
        "y": float(cloud.points[i, 1]),
        "bgcolor": f"{_PAPER}c0",
        "borderpad": 0,
        "borderwidth": 0,
    }


def _beside(side: Sequence[int]) -> dict[str, Any]:
    return {
        "xanchor": ("center", "left", "right")[side[0]],
        "yanchor": ("middle", "bottom", "top")[side[1]],
        "xshift": side[0] * _GAPS[0],
        "yshift": side[1] * _GAPS[0],
        "showarrow": False,
    }


def _led(middle: Floats) -> dict[str, Any]:
    """Place a label in the map's own units, so that on a larger plot it moves apart from the others as points do."""
    line = {"arrowhead": 0, "arrowwidth": 0.7, "arrowcolor": style.MUTED}
    return {"ax": float(middle[0]), "ay": float(middle[1]), "axref": "x", "ayref": "y"} | line
