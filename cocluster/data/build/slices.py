"""Sheets or files that are the slices of one tensor."""

from collections import Counter
from math import prod

import numpy as np
import xarray as xr

from cocluster.data.build.replicates import keep_stacked
from cocluster.data.formats.opened import Slices
from cocluster.data.formats.table import Table
from cocluster.data.labels import listed_order
from cocluster.data.settings import ReadOptions
from cocluster.errors import QuestionError, listing
from cocluster.limits import Limits
from cocluster.tensor import MAX_ORDER, shape_text


def slice_options(slices: Slices, options: ReadOptions) -> ReadOptions:
    """Return the options for each slice. Of three `modes`, the first may be a new name for the slices."""
    chosen = [mode for mode in options.modes or () if mode != slices.mode]
    return options.replace(layout=None, modes=chosen[_count_new_names(slices, options) :])


def stacked(slices: Slices, tensors: dict[str, xr.DataArray], options: ReadOptions, limits: Limits) -> xr.DataArray:
    """Stack the tensor of each slice by its labels."""
    x = keep_stacked(_stack(slices.name, slices.mode, tensors, options, limits), tensors)
    spans = [n for part in tensors.values() for n in part.attrs.get("replicates", (1, 1))]
    notes = dict.fromkeys(note for part in (*tensors.values(), x) for note in part.attrs["notes"])
    x.attrs |= {"notes": [*notes], "replicates": (min(spans), max(spans))}
    chosen = list(options.modes or ())
    if n_new := _count_new_names(slices, options):
        if x.ndim != len(chosen):
            raise QuestionError(f"{slices.name} has {x.ndim} modes. Start the list with {slices.mode!r}.", "modes")
        x = x.rename(dict(zip(x.dims[:n_new], chosen, strict=False)))
    elif slices.mode in chosen and len(chosen) > 1:
        x = x.transpose(*(mode for mode in x.dims if mode not in chosen), *chosen)
    return x.copy(data=np.ascontiguousarray(x.values), deep=False)


def _count_new_names(slices: Slices, options: ReadOptions) -> int:
    """Count the first of three `modes` that are new names: all, only that of the slices, or none."""
    chosen, first = options.modes or (), next(iter(slices.parts.values()))
    known = {slices.mode, "row", "column", *([*first.names, *first.about] if isinstance(first, Table) else ())}
    if len(chosen) != 3 or options.samples or slices.mode in chosen or chosen[0] in known:
        return 0
    return 3 if known.isdisjoint(chosen) else int(chosen[1] in known)


def _stack(name: str, mode: str, slices: dict[str, xr.DataArray], options: ReadOptions, limits: Limits) -> xr.DataArray:
    """Stack slices along a first mode. A label that a sheet lacks is missing there."""
    first = next(iter(slices.values()))
    _check_alike(name, mode, slices)
    labels = [list(dict.fromkeys(v for x in slices.values() for v in x[x.dims[n]].values)) for n in range(first.ndim)]
    shape = [len(slices), *map(len, labels)]
    if 2 * sum(x.size for x in slices.values()) <= prod(shape) and options.layout != "slices":
        raise QuestionError(
            f"The {mode}s of {name} have few labels in common. Choose one: {listing(list(slices), 12)}. "
            f"To stack them all the same, choose the layout of one {mode} a slice.",
            "variable",
        )
    dims = [
        str(d) if all(x.dims[n] == d for x in slices.values()) else f"mode {n + 2}" for n, d in enumerate(first.dims)
    ]
    limits.check_shape(dict(zip([mode, *dims], shape, strict=True)))
    sheets = [list(slices)[n] for n in listed_order(list(slices))]
    places = [{label: n for n, label in enumerate(own)} for own in labels]
    cells = np.full(shape, np.nan)
    for target, x in zip(cells, map(slices.__getitem__, sheets), strict=True):
        target[np.ix_(*([places[n][label] for label in x[d].values] for n, d in enumerate(x.dims)))] = x.values
    coords = {d: (d, np.array(own, object)) for d, own in zip([mode, *dims], [sheets, *labels], strict=True)}
    for field, coord in first.coords.items():
        n = first.dims.index(coord.dims[0])
        if field not in first.dims and all(field in x.coords for x in slices.values()):
            known = {k: v for x in slices.values() for k, v in zip(x[x.dims[n]].values, x[field].values, strict=True)}
            coords[str(field)] = (
                dims[n],
                np.array([known[label] for label in labels[n]], object if coord.dtype == object else None),
            )
    return xr.DataArray(cells, coords, [mode, *dims], attrs={"notes": _gap_notes(list(slices.values()), labels)})


def _gap_notes(slices: list[xr.DataArray], labels: list[list[str]]) -> list[str]:
    """Name the labels that some sheets lack."""
    counts = Counter((n, label) for x in slices for n, dim in enumerate(x.dims) for label in x[dim].values)
    partial = [label for n, mode in enumerate(labels) for label in mode if counts[n, label] < len(slices)]
    return [f"Some slices lack these labels, and are missing there: {listing(partial)}."] if partial else []


def _check_alike(name: str, mode: str, slices: dict[str, xr.DataArray]) -> None:
    """Refuse sheets that differ in their modes, or in size where only position says what a row or column is."""
    (first_name, first), *rest = slices.items()
    if first.ndim == MAX_ORDER or mode in first.coords:
        raise QuestionError(f"The {mode}s of {name} cannot be a further mode. Choose one {mode}.", "variable")
    is_counted = [n for n, d in enumerate(first.dims) if _counts(first[d])]
    for sheet, x in rest:
        if x.ndim != first.ndim or any(x.shape[n] != first.shape[n] and _counts(x[x.dims[n]]) for n in is_counted):
            raise QuestionError(
                f"In {name}, {mode} {first_name!r} is {shape_text(first.shape)} but {mode} {sheet!r} is "
                f"{shape_text(x.shape)}, so they cannot be stacked. Choose one: {listing(list(slices), 12)}.",
                "variable",
            )


def _counts(mode: xr.DataArray) -> bool:
    """Tell whether a mode's labels only count its rows or columns."""
    return mode.name in ("row", "column") and list(mode.values) == [str(n + 1) for n in range(mode.size)]
