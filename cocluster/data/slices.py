"""A workbook whose sheets are the slices of one tensor."""

import re
from collections import Counter
from collections.abc import Callable
from math import prod

import numpy as np
import polars as pl
import xarray as xr

from cocluster.data.formats import Grid, Sheets
from cocluster.data.formats.numerals import is_missing, is_number
from cocluster.data.formats.table import Table
from cocluster.data.formats.text.delimited import read_grid
from cocluster.data.labels import listed_order
from cocluster.data.reading_log import QuestionError, ReadingLog
from cocluster.data.replicates import keep_stacked
from cocluster.data.settings import ReadOptions
from cocluster.errors import InputError, listing
from cocluster.limits import Limits
from cocluster.tensor import MAX_ORDER, mode_names, shape_text

SHEET = "sheet"
_N_SAMPLED_ROWS = 1000
_REMARKS = re.compile(r"\W*(read[ _-]?me|notes?|about|info(rmation)?|legend|contents|description)\W*", re.IGNORECASE)


def holds_values(sheet: str, grid: Grid) -> bool:
    """Tell a sheet with numbers in a table from one of remarks, which may hold a version or a count."""
    cells = pl.concat(grid.head(_N_SAMPLED_ROWS).get_columns(), rechunk=True)
    n_numbers = (is_number(cells) & ~is_missing(cells)).sum()
    is_remarks = _REMARKS.fullmatch(sheet) and 2 * n_numbers <= (~is_missing(cells)).sum()
    return grid.width > 1 and n_numbers > 1 and not is_remarks


def read_slices(
    name: str,
    sheets: Sheets,
    options: ReadOptions,
    limits: Limits,
    found: ReadingLog,
    arrange: Callable[[Table, ReadOptions, ReadingLog], xr.DataArray],
) -> xr.DataArray:
    """Make a tensor of each sheet with `arrange`, and stack them by their labels."""
    chosen = list(options.modes or ())
    first_cells = {cell for column in next(iter(sheets.values())).head(20) for cell in column}
    are_new_names = (
        len(chosen) == 3 and not {SHEET, "row", "column", *first_cells} & set(chosen) and not options.samples
    )
    is_renamed = len(chosen) == 3 and not options.samples and _names_sheets(chosen, first_cells)
    inner_modes = chosen[1:] if is_renamed else [mode for mode in chosen if mode != SHEET]
    inner = options.replace(layout=None, modes=None if are_new_names else inner_modes)
    slices, notes = {}, Counter[str]()
    try:
        for n, (sheet, table) in enumerate(_tables(name, sheets, inner).items()):
            own = ReadingLog() if n else found
            slices[sheet] = arrange(table, inner, own)
            notes.update(slices[sheet].attrs["notes"])
            spans = [*(own.replicates or (1, 1)), *(found.replicates or ())]
            found.replicates = min(spans), max(spans)
    except QuestionError:
        raise
    except InputError as error:
        raise QuestionError(f"{error} Or choose one sheet: {listing(list(sheets), 12)}.", "variable") from None
    x = keep_stacked(_stack(name, slices, options, limits), slices)
    x.attrs["notes"] = [*notes, *x.attrs["notes"]]
    if are_new_names:
        x = x.rename(dict(zip(x.dims, chosen, strict=True)))
    elif is_renamed and x.ndim == len(chosen):
        x = x.rename({SHEET: chosen[0]})
    elif is_renamed:
        raise QuestionError(f"{name} has {x.ndim} modes. Start the list of modes with {SHEET!r}.", "modes")
    elif SHEET in chosen:
        x = x.transpose(*(mode for mode in x.dims if mode not in chosen), *chosen) if len(chosen) > 1 else x
    offered = {} if are_new_names else found.offers["modes"][1]
    found.offer("modes", mode_names(x), {mode: mode for mode in mode_names(x)} | offered)
    found.layout = "One sheet a slice"
    return x.copy(data=np.ascontiguousarray(x.values), deep=False)


def _names_sheets(chosen: list[str], first_cells: set[str]) -> bool:
    """Tell whether a new name for the sheets comes before the name that the rows already have."""
    known = {"row", "column", *first_cells}
    return SHEET not in chosen and chosen[0] not in known and chosen[1] in known


def _tables(name: str, sheets: Sheets, options: ReadOptions) -> dict[str, Table]:
    """Read every sheet. A first row of numbers is a header in all of them or in none, as most sheets have it."""
    tables: dict[str, Table | None] = {}
    for sheet, grid in sheets.items():
        try:
            tables[sheet] = read_grid(f"{name}, sheet {sheet!r}", grid, options)
        except QuestionError:
            tables[sheet] = None
    votes = Counter(table.has_header for table in tables.values() if table)
    header = votes.most_common(1)[0][0] if votes else None
    return {
        sheet: table
        if table and table.has_header == header
        else read_grid(f"{name}, sheet {sheet!r}", sheets[sheet], options.replace(header=header))
        for sheet, table in tables.items()
    }


def _stack(name: str, slices: dict[str, xr.DataArray], options: ReadOptions, limits: Limits) -> xr.DataArray:
    """Stack slices along a first mode. A label that a sheet lacks is missing there."""
    first = next(iter(slices.values()))
    _check_alike(name, slices)
    labels = [list(dict.fromkeys(v for x in slices.values() for v in x[x.dims[n]].values)) for n in range(first.ndim)]
    shape = [len(slices), *map(len, labels)]
    if 2 * sum(x.size for x in slices.values()) <= prod(shape) and options.layout != "slices":
        raise QuestionError(
            f"The sheets of {name} have few labels in common. Choose one: {listing(list(slices), 12)}. "
            "To stack them all the same, choose the layout of one sheet a slice.",
            "variable",
        )
    dims = [
        str(d) if all(x.dims[n] == d for x in slices.values()) else f"mode {n + 2}" for n, d in enumerate(first.dims)
    ]
    limits.check_shape(dict(zip([SHEET, *dims], shape, strict=True)))
    sheets = [list(slices)[n] for n in listed_order(list(slices))]
    places = [{label: n for n, label in enumerate(mode)} for mode in labels]
    cells = np.full(shape, np.nan)
    for target, x in zip(cells, map(slices.__getitem__, sheets), strict=True):
        target[np.ix_(*([places[n][label] for label in x[d].values] for n, d in enumerate(x.dims)))] = x.values
    coords = {d: (d, np.array(mode, object)) for d, mode in zip([SHEET, *dims], [sheets, *labels], strict=True)}
    for field, coord in first.coords.items():
        n = first.dims.index(coord.dims[0])
        if field not in first.dims and all(field in x.coords for x in slices.values()):
            known = {k: v for x in slices.values() for k, v in zip(x[x.dims[n]].values, x[field].values, strict=True)}
            coords[str(field)] = (
                dims[n],
                np.array([known[label] for label in labels[n]], object if coord.dtype == object else None),
            )
    return xr.DataArray(cells, coords, [SHEET, *dims], attrs={"notes": _gap_notes(list(slices.values()), labels)})


def _gap_notes(slices: list[xr.DataArray], labels: list[list[str]]) -> list[str]:
    """Name the labels that some sheets lack."""
    counts = Counter((n, label) for x in slices for n, dim in enumerate(x.dims) for label in x[dim].values)
    partial = [label for n, mode in enumerate(labels) for label in mode if counts[n, label] < len(slices)]
    return [f"Some sheets lack these labels, and are missing there: {listing(partial)}."] if partial else []


def _check_alike(name: str, slices: dict[str, xr.DataArray]) -> None:
    """Refuse sheets that differ in their modes, or in size where only position says what a row or column is."""
    (first_name, first), *rest = slices.items()
    if first.ndim == MAX_ORDER or SHEET in first.coords:
        raise QuestionError(f"The sheets of {name} cannot be a further mode. Choose one sheet.", "variable")
    is_counted = [n for n, d in enumerate(first.dims) if _counts(first[d])]
    for sheet, x in rest:
        if x.ndim != first.ndim or any(x.shape[n] != first.shape[n] and _counts(x[x.dims[n]]) for n in is_counted):
            raise QuestionError(
                f"In {name}, sheet {first_name!r} is {shape_text(first.shape)} but sheet {sheet!r} is "
                f"{shape_text(x.shape)}, so they cannot be stacked. Choose one: {listing(list(slices), 12)}.",
                "variable",
            )


def _counts(mode: xr.DataArray) -> bool:
    """Tell whether a mode's labels only count its rows or columns."""
    return mode.name in ("row", "column") and list(mode.values) == [str(n + 1) for n in range(mode.size)]
