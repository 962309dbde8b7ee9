"""Many small plots on one pair of axes. Plotly's time grows with the number of axes, and hardly with that of marks."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cocluster.figures import style

LETTER = 6.4
"""The pixels allowed for a letter of a label."""


@dataclass(frozen=True)
class Box:
    """A rectangle in pixels, from the top left."""

    left: float
    top: float
    width: float
    height: float


class Canvas:
    """Gathers marks, placed in pixels, into one trace for each look."""

    def __init__(self) -> None:
        self._marks: dict[tuple[Any, ...], dict[str, list[Any]]] = defaultdict(lambda: defaultdict(list))

    def text(self, x: float, y: float, markup: str, side: str = "center", size: int = 11) -> None:
        """Write on, or to the left or the right of, a place."""
        self._add(("text", side, size), x=[round(x, 1)], y=[round(y, 1)], text=[markup])

    def bar(self, x: float, y: float, length: float, thickness: float, colour: str, hover: str) -> None:
        """Draw a level bar from a place."""
        self._add(("bar", colour), base=[x], x=[length], y=[y], width=[thickness], hovertext=[hover])

    def line(self, x: ArrayLike, y: ArrayLike, colour: str = style.GRID, width: float = 1) -> None:
        """Join some places."""
        self._add(("line", colour, width), x=[*_rounded(x), None], y=[*_rounded(y), None])

    def area(self, x: ArrayLike, y: ArrayLike, colour: str) -> None:
        """Fill a polygon."""
        self._add(("area", colour), x=[*_rounded(x), None], y=[*_rounded(y), None])

    def dots(self, x: ArrayLike, y: ArrayLike, colour: str, size: float, hovers: Sequence[str]) -> None:
        """Draw points."""
        self._add(("dots", colour, size), x=_rounded(x), y=_rounded(y), hovertext=hovers)

    def figure(self, width: float, height: float) -> style.Figure:
        """Return all that was drawn. Made wider, it spreads its marks and keeps the size of its text."""
        order = ("area", "bar", "dots", "line", "text")
        looks = sorted(self._marks, key=lambda look: order.index(look[0]))
        return style.figure(
            [_trace(*look) | self._marks[look] for look in looks],
            xaxis=style.axis(range=[0, width], visible=False),
            yaxis=style.axis(range=[height, 0], visible=False),
            margin=dict.fromkeys("lrtb", 0),
            barmode="overlay",
        )

    def _add(self, look: tuple[Any, ...], **columns: Sequence[Any]) -> None:
        for name, values in columns.items():
            self._marks[look][name].extend(values)


def _rounded(values: ArrayLike) -> list[float]:
    return list(np.round(np.asarray(values, float), 2).tolist())


def _trace(kind: str, *look: Any) -> dict[str, Any]:
    if kind == "bar":
        return {"type": "bar", "orientation": "h", "marker": {"color": look[0]}, "hoverinfo": "text"}
    if kind == "dots":
        return {
            "type": "scatter",
            "mode": "markers",
            "marker": {"color": look[0], "size": look[1]},
            "hoverinfo": "text",
        }
    quiet = {"type": "scatter", "hoverinfo": "skip"}
    if kind == "text":
        return quiet | {"mode": "text", "textposition": f"middle {look[0]}", "textfont": {"size": look[1]}}
    if kind == "area":
        return quiet | {"mode": "none", "fill": "toself", "fillcolor": look[0]}
    return quiet | {"mode": "lines", "line": {"color": look[0], "width": look[1]}}
