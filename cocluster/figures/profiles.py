"""A co-cluster's profile along each mode."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cocluster.figures import style
from cocluster.figures.grid import SortedMode, Strip
from cocluster.figures.heatmap_axes import bin_names
from cocluster.figures.pooling import CHUNK_CELLS
from cocluster.tensor import Floats, Ints

ROW_HEIGHT = 84
_BARS = 90


def profile(values: Floats, members: Sequence[Ints], mode: int) -> tuple[Floats, Floats]:
    """Return, for every index of a mode, the sum and the count of its observed cells among the other modes' members."""
    picks = [np.arange(n) if m == mode else members[m] for m, n in enumerate(values.shape)]
    others = tuple(m for m in range(values.ndim) if m != mode)
    longest = int(np.argmax([len(pick) for pick in picks]))
    n_chunks = min(len(picks[longest]), math.prod(map(len, picks)) // CHUNK_CELLS + 1)
    sums, counts = np.zeros((2, values.shape[mode]))
    for part in np.array_split(picks[longest], n_chunks):
        picks[longest] = part
        box = values[np.ix_(*picks)]
        sums[picks[mode]] += np.nansum(box, others, dtype=float)
        counts[picks[mode]] += (~np.isnan(box)).sum(others)
    return sums, counts


def profiles_figure(
    values: Floats,
    members: Sequence[Ints],
    ranked: Sequence[SortedMode],
    names: Sequence[str],
    labels: Sequence[NDArray[np.str_]],
    colour: str,
) -> style.Figure:
    """Draw each mode's means in the heatmap's order, the members in `colour` and the other labels in grey."""
    traces, axes, n = [], {}, values.ndim
    for mode, name in enumerate(names):
        strip = Strip(mode, ranked[mode], (), ((),), None, _BARS, True)
        sums, counts = (np.add.reduceat(a[strip.sorted.order], strip.bins[:-1]) for a in profile(values, members, mode))
        is_member = np.isin(strip.sorted.order[strip.bins[:-1]], members[mode])
        suffix = str(mode + 1) if mode else ""
        trace: dict[str, Any] = {
            "type": "bar",
            "x": strip.centres.tolist(),
            "width": (np.diff(strip.edges) * (0.85 if strip.n_bins < 40 else 1)).tolist(),
            "y": np.divide(sums, counts, out=np.full_like(sums, np.nan), where=counts > 0).tolist(),
            "hovertext": bin_names(strip, names, labels),
            "marker": {"color": np.where(is_member, colour, style.FILTERED).tolist(), "line": {"width": 0}},
            "hovertemplate": "<b>Mean %{y:.3g}</b><br>%{hovertext}<extra></extra>",
        }
        traces.append(trace | {"xaxis": f"x{suffix}", "yaxis": f"y{suffix}"})
        title = {"text": style.text(name, 30), "font": {"size": 11}, "standoff": 2}
        axes[f"xaxis{suffix}"] = style.axis(anchor=f"y{suffix}", range=[0, 1], showticklabels=False, title=title)
        domain = [1 - (mode + 1) / n + 0.28 / n, 1 - mode / n]
        axes[f"yaxis{suffix}"] = style.axis(anchor=f"x{suffix}", domain=domain, showgrid=True, nticks=3)
    return style.figure(traces, **axes, margin={"l": 40, "r": 4, "t": 6, "b": 0})
