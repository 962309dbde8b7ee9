"""A mode's dendrogram above its sorted loadings.

Heights are drawn on a square-root scale: Ward's last join is so tall that on a linear one all the cuts of interest
would crowd into a few pixels.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cocluster.cluster.dendrogram import Dendrogram
from cocluster.figures import style
from cocluster.tensor import Ints

MAX_JOINS = 80
MAX_BARS = 240
TREE_FOOT = 0.32
"""The share of the plot's height at which the tree stands; the loadings lie below."""
TONES = ("#3b5bdb", "#8fa5f3")
_HEADROOM = 1.14


def cut_share(tree: Dendrogram, n_clusters: int) -> float:
    """Return how far up the tree's axis, from 0 to 1, the cut into `n_clusters` is drawn."""
    joins = np.sqrt(_tallest(tree, n_clusters)) / _top(tree)
    steps = [1.0, *joins, 0.0]
    return float(steps[n_clusters - 1] + steps[n_clusters]) / 2


def cut_height(tree: Dendrogram, share: float) -> float:
    """Return the height at a share of the tree's axis."""
    return (share * _top(tree)) ** 2


def dendrogram_figure(tree: Dendrogram, clusters: Ints, labels: NDArray[np.str_], line: bool = False) -> style.Figure:
    """Draw the top of the tree and the loadings, toned by `clusters` (a number for each index of the mode)."""
    n = len(tree.order)
    if not n:
        return style.message("All zero")
    ranked = clusters[tree.order]
    shapes = [style.level(cut_share(tree, int(ranked[-1]) + 1))] if line else []
    caption = f"{n:,} non-zero" if n < len(clusters) else style.counted(n, "loading")
    reach = float(np.abs(tree.values).max())
    span = [min(0.0, float(tree.values[0])) - reach / 20, max(0.0, float(tree.values[-1])) + reach / 20]
    return style.figure(
        [_branches(tree), *_bars(tree, ranked, labels)],
        xaxis=style.axis(range=[-0.5, n - 0.5], showticklabels=False, anchor="y2"),
        yaxis=style.axis(domain=[TREE_FOOT, 1], range=[0, 1], showgrid=True, **_height_ticks(tree)),
        yaxis2=style.axis(domain=[0, TREE_FOOT - 0.03], range=span, tickvals=[0], showgrid=True),
        annotations=[style.note(caption, 1, 0, xanchor="right", yanchor="top")],
        shapes=shapes,
        margin=style.LINE_MARGIN,
    )


def _top(tree: Dendrogram) -> float:
    return _HEADROOM * float(np.sqrt(tree.heights.max(initial=0))) or 1.0


def _tallest(tree: Dendrogram, n: int) -> NDArray[Any]:
    """Return the `n` largest heights, largest first."""
    heights = tree.heights if len(tree.heights) <= n else np.partition(tree.heights, -n)[-n:]
    return np.sort(heights)[::-1]


def _height_ticks(tree: Dendrogram) -> dict[str, list[Any]]:
    heights = [float(f"{cut_height(tree, share):.1g}") for share in (0.3, 0.8)] if tree.max_clusters > 1 else []
    return {"tickvals": [h**0.5 / _top(tree) for h in heights], "ticktext": [f"{h:g}" for h in heights]}


def _branches(tree: Dendrogram) -> dict[str, Any]:
    """Draw the tallest joins; each run of loadings that joins below them is one leaf."""
    gaps = np.sort(np.argsort(tree.heights)[-MAX_JOINS:])
    xs: list[float | None] = []
    ys: list[float | None] = []

    def grow(first: int, last: int, inner: Ints) -> tuple[float, float]:
        if not inner.size:
            return (first + last) / 2, 0.0
        k = int(tree.heights[inner].argmax())
        (x0, y0), (x1, y1) = grow(first, inner[k], inner[:k]), grow(inner[k] + 1, last, inner[k + 1 :])
        y = round(float(np.sqrt(tree.heights[inner[k]])) / top, 4)
        xs.extend([x0, x0, x1, x1, None])
        ys.extend([y0, y, y, y1, None])
        return float(x0 + x1) / 2, y

    top = _top(tree)
    x, y = grow(0, len(tree.order) - 1, gaps)
    line = {"color": style.MUTED, "width": 1.25}
    return {"type": "scatter", "mode": "lines", "x": [*xs, x, x], "y": [*ys, y, 1], "line": line, "hoverinfo": "skip"}


def _bars(tree: Dendrogram, ranked: Ints, labels: NDArray[np.str_]) -> list[dict[str, Any]]:
    """Draw the loadings, thinned to the width of the plot, as one filled step line for each tone."""
    n = len(ranked)
    ends = np.flatnonzero(np.diff(ranked))
    ranks = np.unique(np.r_[np.linspace(0, n - 1, MAX_BARS).round().astype(int), ends, ends + 1])
    edges = np.r_[-0.5, (ranks[1:] + ranks[:-1]) / 2, n - 0.5]
    values, clusters = tree.values[ranks].round(6), ranked[ranks]
    common = {"type": "scatter", "mode": "none", "yaxis": "y2"}
    fills = [
        common
        | {
            "x": np.repeat(edges, 2)[1:-1].tolist(),
            "y": np.repeat(np.where(clusters % 2 == parity, values, 0), 2).tolist(),
            "fill": "tozeroy",
            "fillcolor": tone,
            "hoverinfo": "skip",
        }
        for parity, tone in enumerate(TONES)
    ]
    names = [style.text(label) for label in labels[tree.order[ranks]]]
    hover = {"x": ranks.tolist(), "y": values.tolist(), "text": names, "mode": "lines", "line": {"width": 0}}
    return [*fills, common | hover | {"hovertemplate": "%{text}: %{y:.3g}<extra></extra>"}]
