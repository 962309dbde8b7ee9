"""Annotations as strips of colour beside the heatmap."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from cocluster.figures import style
from cocluster.figures.annotation_groups import COLOURS, groups_of
from cocluster.figures.grid import Room, Strip
from cocluster.figures.heatmap import add_keys, colour_steps
from cocluster.tensor import Ints, annotations_of

MAX_GROUPS = len(COLOURS)
_BINS, _WIDTH = 450, 0.03


@dataclass(frozen=True, eq=False)
class Track:
    """An annotation in a few groups: each index's group (-1 where unknown), and each group's name and colour."""

    name: str
    mode: int
    codes: Ints
    groups: tuple[str, ...]
    colours: tuple[str, ...]

    @classmethod
    def of(cls, name: str, mode: int, values: NDArray[Any]) -> Self | None:
        """Group an annotation. One with a single value, or text with too many, makes no track."""
        groups = groups_of(values)
        return cls(name, mode, *groups) if len(groups.colours) > 1 else None


def tracks_of(x: xr.DataArray) -> dict[str, Track]:
    """Return the annotations that can be drawn, by name."""
    annotations = [(name, mode, values) for mode in range(x.ndim) for name, values in annotations_of(x, mode).items()]
    return {track.name: track for annotation in annotations if (track := Track.of(*annotation))}


def share_left(tracks: Sequence[Track], mode: int) -> float:
    """Return the share of the plot area that the tracks of a mode leave to the heatmap."""
    n = sum(track.mode == mode for track in tracks)
    return 1 - _WIDTH * n - 0.01 * bool(n)


def add_tracks(figure: style.Figure, tracks: Sequence[Track], rows: Strip, columns: Strip, room: Room) -> None:
    """Draw the tracks of the rows to the left of the heatmap and those of the columns below, each with a legend."""
    layout = figure["layout"]
    for strip, along, across in ((rows, "y", "x"), (columns, "x", "y")):
        own = [track for track in tracks if track.mode == strip.mode]
        if not own:
            continue
        layout[f"{across}axis4"] = style.axis(domain=[0, _WIDTH * len(own)], range=[0, len(own)], visible=False)
        layout[f"{across}axis"]["domain"] = [1 - share_left(own, strip.mode), 1]
        layout[f"{along}axis2"] |= {"anchor": "free", "position": 0}
        for place, track in enumerate(own):
            figure["data"].append(_trace(track, replace(strip, budget=_BINS, pooled=True), place, along, across))
            keys = [(style.text(g, room.letters), c) for g, c in zip(track.groups, track.colours, strict=True)]
            add_keys(figure, f"{style.text(track.name, room.letters)}:", keys, room)


def _trace(track: Track, strip: Strip, place: int, along: str, across: str) -> dict[str, Any]:
    """Colour each bin by its middle index, so that a mixed stretch looks mixed and not like its majority."""
    middles = strip.sorted.order[(strip.bins[:-1] + strip.bins[1:] - 1) // 2]
    codes = np.tile(np.r_[track.codes[middles], -1], len(strip.panels))[:-1]
    starts = np.r_[0, np.flatnonzero(np.diff(codes)) + 1]
    codes = codes[starts].reshape((-1, 1) if along == "y" else (1, -1))
    words = np.array([f"{style.text(track.name)}: {style.text(group)}" for group in track.groups])
    return {
        "type": "heatmap",
        along: np.r_[strip.edges[starts], strip.edges[-1]].round(7).tolist(),
        across: [place, place + 0.85],
        f"{across}axis": f"{across}4",
        "z": style.packed(np.where(codes < 0, np.nan, codes)),
        "text": words[codes].tolist(),
        "hovertemplate": "%{text}<extra></extra>",
        "hoverongaps": False,
        "showscale": False,
    } | colour_steps(track.colours)
