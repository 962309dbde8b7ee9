"""A co-cluster's profile along each mode."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from cocluster.figures import style
from cocluster.figures.grid import Room, SortedMode, Strip
from cocluster.figures.heatmap_axes import bin_names, is_crowded, longest, member_ticks
from cocluster.figures.tracks import Track
from cocluster.tensor import Floats, Ints

_PLOT_HEIGHT, _BELOW, _LEGEND = 66, 30, 20
_BARS, _POINTS = 90, 400
CHUNK_CELLS = 2**19


def profile(values: Floats, members: Sequence[Ints], mode: int) -> tuple[Floats, Floats]:
    """Return, for every index of a mode, the sum and the count of its observed cells among the other modes' members."""
    picks = [np.arange(n) if m == mode else members[m] for m, n in enumerate(values.shape)]
    others = tuple(m for m in range(values.ndim) if m != mode)
    longest = int(np.argmax([len(pick) for pick in picks]))
    n_chunks = min(len(picks[longest]), math.prod(map(len, picks)) // CHUNK_CELLS + 1)
    sums, counts = np.zeros((2, values.shape[mode]))
    for part in np.array_split(picks[longest], n_chunks):
        picks[longest] = part
        box = xr.DataArray(values).variable[tuple(picks)].values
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
    groups: Track | None = None,
    width: float = 290,
) -> tuple[style.Figure, float]:
    """Draw each mode's means in the heatmap's order, with the members in `colour`; and return the plot area's height.

    Along an ordered mode they are a curve, or one for each of the `groups` into which another mode's members fall.
    """
    traces: list[dict[str, Any]] = []
    axes, tops, height, room = {}, [], 0.0, Room(line=11, letters=16)
    for mode, name in enumerate(names):
        spaced, suffix = ranked[mode].spaced(width / room.line), str(mode + 1) if mode else ""
        strip = Strip(mode, spaced, (), ((),), None, _POINTS if spaced.is_ordered else _BARS, True)
        is_member = np.isin(spaced.order[strip.bins[:-1]], members[mode])
        if not spaced.is_ordered:
            drawn = [_bars(strip, _means(values, members, strip), is_member, colour)]
        elif groups and groups.mode != mode:
            drawn = _curves(values, members, strip, groups, is_listed=not any("name" in trace for trace in traces))
        else:
            marker = {"color": colour, "size": np.where(is_member, 7 if strip.n_bins < 40 else 4, 0).tolist()}
            drawn = [
                _curve(_means(values, members, strip), style.MUTED)
                | {"marker": marker | {"opacity": 1, "line": {"width": 0}}}
            ]
        shared = {
            "x": strip.centres.tolist(),
            "hovertext": bin_names(strip, names, labels),
            "hovertemplate": "<b>Mean %{y:.3g}</b><br>%{hovertext}<extra></extra>",
            "showlegend": False,
        }
        traces += [shared | trace | {"xaxis": f"x{suffix}", "yaxis": f"y{suffix}"} for trace in drawn]
        ticks = member_ticks(strip, labels, width, room)
        upright = is_crowded(ticks, width)
        title = {"text": style.text(name, 30), "font": {"size": 11}, "standoff": 4}
        axes[f"xaxis{suffix}"] = (
            style.axis(anchor=f"y{suffix}", range=[0, 1], title=title, tickangle=-90 * upright) | ticks
        )
        tops.append((suffix, height))
        height += _PLOT_HEIGHT + _BELOW + (longest(ticks) if upright else 12)
    for suffix, top in tops:
        domain = [1 - (top + _PLOT_HEIGHT) / height, 1 - top / height]
        axes[f"yaxis{suffix}"] = style.axis(
            anchor=f"x{suffix}", domain=domain, showgrid=True, zeroline=True, zerolinecolor=style.GRID, nticks=4
        )
    keys = sum(style.width_of(trace["name"], 11) + 50 for trace in traces if trace["showlegend"])
    legend = {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom"}
    margin = {"l": 40, "r": 12, "t": 6 + _LEGEND * math.ceil(keys / width), "b": 0}
    return style.figure(traces, **axes, margin=margin, showlegend=bool(keys), legend=legend), height


def _means(values: Floats, members: Sequence[Ints], strip: Strip) -> list[float]:
    whole = profile(values, members, strip.mode)
    sums, counts = (np.add.reduceat(a[strip.sorted.order], strip.bins[:-1]) for a in whole)
    return np.divide(sums, counts, out=np.full_like(sums, np.nan), where=counts > 0).tolist()


def _bars(strip: Strip, means: list[float], is_member: NDArray[np.bool_], colour: str) -> dict[str, Any]:
    widths = np.diff(strip.edges)
    return {
        "type": "bar",
        "width": (widths * np.where(widths > 2 / _BARS, 0.85, 1)).tolist(),
        "y": means,
        "marker": {"color": np.where(is_member, colour, style.FILTERED).tolist(), "line": {"width": 0}},
    }


def _curve(means: list[float], colour: str) -> dict[str, Any]:
    line = {"color": colour, "width": 2}
    return {"type": "scatter", "mode": "lines+markers", "y": means, "line": line, "marker": {"size": 4}}


def _curves(
    values: Floats, members: Sequence[Ints], strip: Strip, groups: Track, is_listed: bool
) -> list[dict[str, Any]]:
    curves, own = [], members[groups.mode]
    for code, (group, colour) in enumerate(zip(groups.groups, groups.colours, strict=True)):
        if len(part := own[groups.codes[own] == code]):
            means = _means(values, [part if m == groups.mode else at for m, at in enumerate(members)], strip)
            name = style.text(group, 24) + f" ({len(part):,})" * (len(part) > 1)
            curves.append(_curve(means, colour) | {"name": name, "legendgroup": name, "showlegend": is_listed})
    return curves
