"""The top-ranked rows of a robust PCA: their data, low-rank part and sparse part, cell for cell."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import xarray as xr

from cocluster.decompose.robust.fit import RobustModel
from cocluster.decompose.robust.ranking import Slicing
from cocluster.figures import style
from cocluster.tensor import Floats, Ints, display_labels

TITLES = {"data": "Data", "low_rank": "Low-rank part", "sparse": "Sparse part"}
N_ROWS, MAX_COLUMNS = 20, 150
_MAX_TICKS = 12
_DIVIDER = {"color": style.MUTED, "width": 1}


@dataclass(frozen=True, eq=False)
class Picture:
    """Some cells of each of `TITLES`. `columns` are positions in all the slices laid side by side."""

    rows: Ints
    columns: Ints
    cells: dict[str, Floats]
    is_thinned: bool

    @classmethod
    def of(cls, model: RobustModel, ranked: Ints, number: int) -> Self:
        """Take the first rows of a slice, counted from 1, or of all slices for 0.

        Of too many columns, each run gives the one with the largest sparse part. Means would hide the outliers.
        """
        slicing, shape, rows = model.slicing, model.x.shape, ranked[:N_ROWS]
        width = shape[slicing.columns]
        columns = np.arange((number - 1) * width, number * width) if number else np.arange(model.x.size // len(ranked))
        others = np.unravel_index(columns, [shape[mode] for mode in (*slicing.others, slicing.columns)])
        index = (*others[:-1], rows[:, None], others[-1])
        tensors = {"data": model.x.values, "low_rank": model.low_rank, "sparse": model.sparse}
        cells = {part: values.transpose(slicing.axes)[index] for part, values in tensors.items()}
        sizes = np.nansum(np.abs(cells["sparse"]), axis=0)
        runs = np.array_split(np.arange(len(columns)), min(len(columns), MAX_COLUMNS))
        kept = [run[sizes[run].argmax()] for run in runs]
        thinned = {part: values[:, kept].astype(np.float32) for part, values in cells.items()}
        return cls(rows, columns[kept], thinned, len(kept) < len(columns))


def part_figure(x: xr.DataArray, slicing: Slicing, picture: Picture, part: str) -> style.Figure:
    """Draw one of `TITLES`. Missing cells show the dark background."""
    slices, within = np.divmod(picture.columns, x.shape[slicing.columns])
    names = [style.text(name, 16) for name in slicing.names(x)]
    rows = [style.text(label, 16) for label in display_labels(x, slicing.rows)[picture.rows]]
    columns = [style.text(label, 24) for label in display_labels(x, slicing.columns)[within]]
    places = [f"{column} · {names[n]}" for column, n in zip(columns, slices, strict=True)] if names else columns
    trace = {
        "type": "heatmap",
        "z": style.packed(picture.cells[part]),
        "text": [[f"{row} · {place}" for place in places] for row in rows],
        "hovertemplate": "%{text}<br>%{z:.3~g}<extra></extra>",
        "hoverongaps": False,
        "colorbar": {"thickness": 8, "outlinewidth": 0, "xpad": 4, "ypad": 0, "tickfont": {"size": 10}},
    }
    ticks, lines = dict(enumerate(columns)), []
    if slices[0] != slices[-1]:
        seen, starts, counts = np.unique(slices, return_index=True, return_counts=True)
        ticks = {at: names[n] for n, at in zip(seen, (starts + (counts - 1) / 2).tolist(), strict=True)}
        lines = [_divider(start - 0.5) for start in starts[1:].tolist() if len(seen) <= _MAX_TICKS]
    every = -(-len(ticks) // _MAX_TICKS)
    return style.figure(
        [trace | _scale(picture, part)],
        xaxis=_labelled(dict(list(ticks.items())[::every])),
        yaxis=_labelled(dict(enumerate(rows))) | {"autorange": "reversed"},
        shapes=lines,
        plot_bgcolor=style.MISSING if np.isnan(picture.cells[part]).any() else style.CLEAR,
        margin={"l": 4, "r": 4, "t": 6, "b": 4},
    )


def _scale(picture: Picture, part: str) -> dict[str, Any]:
    """Give the data and its low-rank part one scale, which the sparse part shares if the data is signed."""
    cells = np.concatenate([picture.cells["data"], picture.cells["low_rank"]])
    is_signed = bool((picture.cells["data"] < 0).any())
    if not is_signed and part != "sparse":
        low, high = np.nanquantile(cells, [0, 0.995]).tolist()
        return {"colorscale": style.SEQUENTIAL, "zmin": low, "zmax": high}
    sizes = np.abs(cells if is_signed else picture.cells[part])
    limit = float(np.quantile(sizes[sizes > 0], 0.99)) if (sizes > 0).any() else 1.0
    return {"colorscale": style.DIVERGING, "zmin": -limit, "zmax": limit}


def _labelled(ticks: dict[int, str]) -> dict[str, Any]:
    return style.axis(**style.named(ticks, ticks.values()), tickfont={"size": 10}, automargin=True)


def _divider(at: float) -> dict[str, Any]:
    return {"type": "line", "yref": "paper", "x0": at, "x1": at, "y0": 0, "y1": 1, "line": _DIVIDER}
