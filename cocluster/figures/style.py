"""What all figures share: colours, margins, and the writing of text and numbers."""

import base64
import html
import textwrap
from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Figure: TypeAlias = dict[str, Any]

INK = "#475066"
ACCENT = "#3b5bdb"
GRID = "rgba(128,138,160,0.18)"
MUTED = "#98a1b5"
CLEAR = "rgba(0,0,0,0)"
ZERO = "rgba(128,138,160,0.10)"
FILTERED = "rgba(128,138,160,0.48)"
MISSING = "#2b2f3a"

# The Okabe-Ito colours, then Paul Tol's muted ones: both sets stay apart for colour-blind readers.
PALETTE = (
    "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442",
    "#332288", "#999933", "#882255", "#44aa99", "#ddcc77", "#aa4499", "#117733",
)  # fmt: skip
DIVERGING = [[0, "#15508f"], [0.25, "#6aa7d2"], [0.5, "#f7f7f7"], [0.75, "#e8896b"], [1, "#a3142a"]]
SEQUENTIAL = [[0, "#f7f7f7"], [0.5, "#e8896b"], [1, "#a3142a"]]
FONT = "Inter, system-ui, -apple-system, 'Segoe UI', sans-serif"

# The page lays each draggable line over the plot area, so both take that area from here.
LINE_MARGIN = {"l": 44, "r": 8, "t": 6, "b": 18}

CONFIG: Any = {"displayModeBar": False, "showSendToCloud": False, "doubleClick": "autosize", "showTips": False}
LARGE, SMALL = (960, 620), (440, 280)
EDGE = 8


def standalone(figure: Figure, title: str, size: tuple[int, int] = SMALL, subtitle: str = "") -> Figure:
    """Give a figure of the page what the page around it would: a title, a white background and a size."""
    layout = figure["layout"]
    margin = {side: layout.get("margin", {}).get(side, 40) + EDGE for side in "lrtb"}
    heading, below = wrapped(title[:200], size[0] - 24, 14), wrapped(subtitle, size[0] - 24, 11)
    # Plotly hangs a title by its top only if it has one line.
    place = {"x": 0, "y": 1, "xanchor": "left", "yanchor": "top", "pad": {"l": 12, "t": 14 + 10 * (len(heading) > 1)}}
    under = {"subtitle": {"text": "<br>".join(below), "font": {"size": 11}}} if below else {}
    changes = {
        "title": {"text": "<br>".join(heading), "font": {"size": 13, "weight": 600}} | place | under,
        "margin": margin | {"t": margin["t"] + 17 * (len(heading) + 1) + 15 * len(below) + 9 * bool(below)},
        "paper_bgcolor": "#ffffff",
        "width": size[0],
        "height": size[1],
    }
    return figure | {"layout": layout | changes}


def figure(traces: list[dict[str, Any]], **layout: Any) -> Figure:
    """Wrap traces in the common layout."""
    common = {
        "template": {"layout": {}},
        "font": {"family": FONT, "size": 11, "color": INK},
        "paper_bgcolor": CLEAR,
        "plot_bgcolor": CLEAR,
        "showlegend": False,
        "hovermode": "closest",
        "hoverlabel": {"bgcolor": "#1d2230", "bordercolor": "#1d2230", "align": "left", "font": {"color": "#fff"}},
    }
    return {"data": traces, "layout": common | layout}


def axis(**changes: Any) -> dict[str, Any]:
    """Return a quiet axis that cannot be zoomed."""
    return {"fixedrange": True, "showgrid": False, "zeroline": False, "ticks": "", "gridcolor": GRID} | changes


def named(places: Iterable[float], names: Iterable[str]) -> dict[str, Any]:
    """Return the ticks that name some places on an axis.

    Plotly would hide a name that reaches past the figure's edge, and its neighbour would be read in its stead.
    """
    return {"tickvals": list(places), "ticktext": list(names), "ticklabeloverflow": "allow"}


def note(words: str, x: float = 0.5, y: float = 0.5, **changes: Any) -> dict[str, Any]:
    """Return an annotation placed by shares of the plot area."""
    return {"text": words, "x": x, "y": y, "xref": "paper", "yref": "paper", "showarrow": False} | changes


def message(words: str) -> Figure:
    """Return a figure that says why there is nothing to draw."""
    hidden = axis(visible=False)
    return figure([], annotations=[note(words)], xaxis=hidden, yaxis=hidden, margin=LINE_MARGIN)


def level(y: float, colour: str = ACCENT, dash: str = "solid") -> dict[str, Any]:
    """Return a horizontal line across the plot."""
    line = {"color": colour, "width": 1.5, "dash": dash}
    return {"type": "line", "xref": "paper", "x0": 0, "x1": 1, "y0": y, "y1": y, "line": line}


def text(label: object, limit: int = 80) -> str:
    """Keep Plotly from reading a user's label as markup. Shorten it in the middle, since like labels differ at the end.

    >>> text("<b>x</b>")
    '&lt;b&gt;x&lt;/b&gt;'
    >>> text("Thelper IL2Ra high", 12)
    'Thelpe… high'
    """
    words = str(label)
    if len(words) > limit:
        words = f"{words[: limit // 2]}…{words[len(words) + limit // 2 + 1 - limit :]}"
    return html.escape(words, quote=False)


def width_of(words: str, size: float = 10) -> float:
    """Return about the most pixels that the longest line of some Plotly text takes in a sans-serif font."""

    def ems(letter: str) -> float:
        if letter in "MWmw@%…■" or letter >= "\u2e80":
            return 1.0
        return 0.34 if letter in " .,:;ijlIft()" else 0.74 if letter.isupper() else 0.6

    return size * max(sum(map(ems, html.unescape(line))) for line in words.split("<br>"))


def wrapped(words: str, pixels: float, size: float) -> list[str]:
    """Break a user's text into lines of at most so many pixels."""
    for letters in range(max(1, min(len(words), int(2.5 * pixels / size))), 0, -1):
        lines = [text(line, letters) for line in textwrap.wrap(words, letters, break_on_hyphens=False)]
        if all(width_of(line, size) <= pixels for line in lines):
            break
    return lines


def counted(n: int, noun: str) -> str:
    """Write a number with its noun.

    >>> counted(1, "cluster"), counted(1200, "cluster")
    ('1 cluster', '1,200 clusters')
    """
    return f"{n:,} {noun}{'' if n == 1 else 's'}"


def packed(values: NDArray[Any]) -> dict[str, str]:
    """Return a matrix in Plotly's binary form, which the browser need not parse."""
    cells = base64.b64encode(np.ascontiguousarray(values, "<f4").tobytes()).decode()
    return {"dtype": "f4", "bdata": cells, "shape": ",".join(map(str, values.shape))}


def ink_on(colour: str) -> str:
    """Return the text colour that reads best on a ``#rrggbb`` fill."""
    red, green, blue = bytes.fromhex(colour[1:])
    return "#14171f" if 0.299 * red + 0.587 * green + 0.114 * blue > 135 else "#ffffff"
