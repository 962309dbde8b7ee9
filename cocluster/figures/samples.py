"""A co-cluster's single samples, a dot for each."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cocluster.decompose.algebra.means import observed_mean
from cocluster.decompose.algebra.samples import Samples
from cocluster.figures import style
from cocluster.tensor import Ints

HEIGHT = 190
MAX_DOTS = 3000
# How many columns have room for level names, and for upright ones.
_MAX_LEVEL, _MAX_NAMED = 6, 24
_GOLDEN = (5**0.5 - 1) / 2


def samples_figure(
    samples: Samples,
    members: Sequence[Ints],
    names: Sequence[str],
    labels: Sequence[NDArray[np.str_]],
    colour: str,
    orders: Sequence[Ints | None] = (),
) -> style.Figure:
    """Draw each sample's mean over the members of its rows, by column; the co-cluster's own columns in `colour`.

    Columns that are too many to name are drawn with the co-cluster's own first. A mode with one of the `orders`
    keeps it.
    """
    positions = samples.positions([len(mode) for mode in labels])
    is_own = np.all([np.isin(at, members[mode]) for mode, at in positions.items()], axis=0)
    is_named = len(np.unique(samples.columns)) <= _MAX_NAMED
    ranks_of = {mode: np.argsort(order) for mode, order in enumerate(orders) if order is not None}
    along = [ranks_of[mode][at] if mode in ranks_of else at for mode, at in positions.items()]
    keys = np.ravel_multi_index(along, [len(labels[mode]) for mode in positions])
    keys = keys if is_named else keys + ~is_own * (keys.max() + 1)
    _, first, places, counts = np.unique(keys, return_index=True, return_inverse=True, return_counts=True)
    drawn = np.argsort(places, kind="stable")
    ranks = np.argsort(drawn) - (np.cumsum(counts) - counts)[places]
    # An even spread keeps a few dots apart. For many it would draw the file's order as a trend.
    shares = np.where(counts[places] <= 12, (ranks + 0.5) / counts[places], ranks * _GOLDEN % 1)
    across = places + 0.7 * (shares - 0.5)
    means = observed_mean(samples.values[members[samples.mode]], (0,))[0]
    drawn = drawn[np.linspace(0, len(drawn) - 1, min(len(drawn), MAX_DOTS)).round().astype(int)]

    def hover(n: int) -> str:
        column = [f"{style.text(names[mode])}: {style.text(labels[mode][at[n]])}" for mode, at in positions.items()]
        return "<br>".join([f"<b>{style.text(samples.names[n])}</b>", *column])

    def dots(chosen: Ints, fill: str) -> dict[str, Any]:
        return {
            "type": "scatter",
            "mode": "markers",
            "x": across[chosen].round(3).tolist(),
            "y": means[chosen].tolist(),
            "hovertext": [hover(n) for n in chosen],
            "marker": {"color": fill, "size": 7 if len(drawn) <= 60 else 4},
            "hovertemplate": "%{hovertext}<br>Mean %{y:.3g}<extra></extra>",
        }

    ticks: dict[str, Any]
    if is_named:
        is_level = len(first) <= _MAX_LEVEL and len(positions) <= 3
        parts = [[labels[mode][at[n]] for mode, at in positions.items()] for n in first]
        limit = 48 // len(first) if is_level else 18 // len(positions)
        texts = [
            ("<br>" if is_level else ", ").join(style.text(label, max(3, limit)) for label in part) for part in parts
        ]
        ticks = style.named(range(len(first)), texts) | {"tickangle": 0 if is_level else -90}
    else:
        columns = " × ".join(style.text(names[mode], 20) for mode in positions)
        ticks = {"showticklabels": False, "title": {"text": columns, "font": {"size": 11}, "standoff": 2}}
    band = {"type": "rect", "yref": "paper", "y0": 0, "y1": 1, "fillcolor": style.ZERO, "line": {"width": 0}}
    edge = len(first) / 100 * (not is_named)
    return style.figure(
        [dots(drawn[~is_own[drawn]], style.MUTED), dots(drawn[is_own[drawn]], colour)],
        xaxis=style.axis(range=[-0.5 - edge, len(first) - 0.5 + edge], automargin=True, **ticks),
        yaxis=style.axis(showgrid=True, nticks=5),
        shapes=[band | {"x0": n - 0.5, "x1": n + 0.5, "layer": "below"} for n in range(1, len(first) * is_named, 2)],
        margin={"l": 40, "r": 4, "t": 6, "b": 20},
    )
