"""A block as a tensor: its rows fold into some modes, and its columns into the rest."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import polars as pl
import xarray as xr

from cocluster.data.build.block import Block, Unloaded
from cocluster.data.build.replicates import MAX_VALUES, keep_repeats, keep_vectors, too_many
from cocluster.data.build.sides import Side, check_spellings, sides_of
from cocluster.data.formats.table import (
    TextColumn,
    is_row_number,
    volume,
)
from cocluster.data.plan import Revision, TablePlan
from cocluster.data.settings import Aggregate, ReadOptions
from cocluster.errors import InputError, QuestionError, listing
from cocluster.limits import Limits
from cocluster.tensor import Floats, Ints

_BATCH_CELLS, _MIN_BATCH_ROWS = 1 << 20, 256


class ReplicatesError(QuestionError):
    """A cell has several values, and nothing says how to combine them. `span` is the fewest and the most in a cell."""

    def __init__(self, message: str, span: tuple[int, int]) -> None:
        super().__init__(message, "aggregate")
        self.span = span


def fold(block: Block, plan: TablePlan, options: ReadOptions, limits: Limits) -> xr.DataArray:
    """Put each value in its cell. ``attrs["replicates"]`` has the fewest and the most values in an observed cell."""
    rows, columns = sides_of(block, plan)
    sizes = {mode.name: mode.n_distinct for mode in (*rows.modes, *columns.modes)}
    limits.check_shape(sizes)
    aggregate, repeats = plan.aggregate, rows.repeats or columns.repeats
    # Single cells of one donor are no independent samples.
    keeps_samples = repeats and aggregate != "count" and not plan.are_cells
    n_values = rows.length * columns.length
    if repeats and not aggregate:
        raise _ask(block, rows, columns)
    if isinstance(block.values, Unloaded) and (aggregate == "median" or (keeps_samples and n_values <= MAX_VALUES)):
        if n_values > limits.max_cells:
            raise QuestionError(
                f"{block.rows.name} is too large for a median. Choose the mean or the sum.", "aggregate"
            )
        block = replace(block, values=block.arrays)
    check_spellings(block, rows, columns)
    doubts: list[str] = []
    coords = rows.coordinates(doubts) | columns.coordinates(doubts)
    notes = [*block.rows.notes, *plan.notes, *map(Revision, plan.revisions), *rows.notes, *columns.notes]
    cells, span = _fill(block, rows, columns, plan, options, notes)
    unused = [*rows.unused, *columns.unused]
    quiet = {"row", *(field.name for field in plan.columns[-1:]), *options.ignore, *dict(options.where)}
    if names := [column.name for column in unused if column.name not in quiet and not is_row_number(column)]:
        doubts.append(f"These columns were not used: {listing(names, 12)}.")
    attrs = {**block.attrs, "notes": notes + doubts, "replicates": span}
    x = xr.DataArray(cells.reshape([*sizes.values()]), coords, [*sizes], attrs=attrs)
    x.name = None if plan.columns else block.headings.text_at(0)
    if keeps_samples and span[1] > 1:
        x = too_many(x, n_values) if n_values > MAX_VALUES else _keep_samples(x, block, rows, columns, aggregate)
    x = x.transpose(*plan.modes)
    return x.copy(deep=False, data=np.ascontiguousarray(x.values))


def _fill(
    block: Block, rows: Side, columns: Side, plan: TablePlan, options: ReadOptions, notes: list[str]
) -> tuple[Floats, tuple[int, int]]:
    """Return the cells as a matrix, and the span of their numbers of values. Note what is combined or absent."""
    aggregate, shape = plan.aggregate, (volume(rows.modes), volume(columns.modes))
    repeats, n_given = rows.repeats or columns.repeats, rows.n_given * columns.n_given
    if repeats or aggregate == "count" or plan.min_samples > 1:
        cells, spans, n_few = np.full(shape, np.nan), [], 0
        for column, combined, counts in _combined(block, rows, columns, aggregate or "sum"):
            is_enough = counts >= plan.min_samples
            cells[:, column] = np.where(is_enough | (aggregate == "count") & (counts == 0), combined, np.nan)
            n_few += int(np.count_nonzero(counts[~is_enough]))
            spans += [int(counts[is_enough].min()), int(counts.max())] if is_enough.any() else []
        few = f"fewer than {plan.min_samples:,} {'cells' if plan.are_cells else 'values'}"
        if n_few and not spans:
            raise QuestionError(f"In {block.rows.name}, every group has {few}. Lower the minimum.", "min_samples")
        side, what = (rows, "rows") if rows.repeats else (columns, "columns")
        notes += [f"{side.length:,} {what} were combined into {side.n_given:,} by their {aggregate}."] * repeats
        if n_few:
            note = f"{n_few:,} of the tensor's {cells.size:,} values would rest on {few}, and are missing."
            notes.append(note if options.min_samples else Revision(note))
    else:
        cells, values = np.empty(shape) if n_given == shape[0] * shape[1] else np.full(shape, np.nan), block.arrays
        spans = [] if all(np.isnan(column).all() for column in values) else [1]
        _place(values, rows.positions, columns.positions, cells)
    if not spans:
        raise InputError(f"Every value in {block.rows.name} is missing.")
    if n_given < cells.size:
        is_zero = (options.absent or ("zero" if options.aggregate == "count" else "missing")) == "zero"
        cells[~rows.is_given] = cells[:, ~columns.is_given] = 0 if is_zero else np.nan
        fate = "zero" if is_zero else "missing, not zero"
        notes.append(f"The file does not give {cells.size - n_given:,} of the {cells.size:,} cells. They are {fate}.")
    return cells, (min(spans), max(spans))


def _place(values: Sequence[Floats], down: Ints, across: Ints, cells: Floats) -> None:
    """Copy each value to a cell of its own, in batches of rows on two threads."""
    ordered, across = [values[n] for n in np.argsort(across)], np.sort(across)
    step = max(_MIN_BATCH_ROWS, _BATCH_CELLS // len(across))

    def copy(start: int) -> None:
        batch = slice(start, start + step)
        # Whole rows are much quicker to write than single cells.
        where = down[batch] if len(across) == cells.shape[1] else np.ix_(down[batch], across)
        cells[where] = np.array([column[batch] for column in ordered]).T

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(copy, range(0, len(down), step)))


def _combined(block: Block, rows: Side, columns: Side, aggregate: Aggregate) -> Iterator[tuple[int, Floats, Ints]]:
    """Yield each column of the cells that has values: its position, their aggregates, and how many each rests on."""
    down, length = rows.positions, volume(rows.modes)
    places, groups, sizes = np.unique(columns.positions, return_inverse=True, return_counts=True)
    members = np.split(np.argsort(groups, kind="stable"), sizes.cumsum()[:-1])
    summed = block.values.summed(groups) if isinstance(block.values, Unloaded) else None
    for n, place in enumerate(places):
        if summed:
            totals, counts = summed[0][n], summed[1][n]
        else:
            values = np.array([block.arrays[member] for member in members[n]], float)
            totals, counts = np.nansum(values, axis=0), np.count_nonzero(~np.isnan(values), axis=0)
        totals, counts = np.bincount(down, totals, length), np.bincount(down, counts, length).astype(np.int64)
        if aggregate == "median":
            listed = pl.DataFrame({"row": np.tile(down, len(values)), "value": values.ravel()}).drop_nans("value")
            medians = listed.group_by("row").median()
            totals[medians["row"].to_numpy()] = medians["value"].to_numpy()
        combined = counts if aggregate == "count" else totals / np.maximum(counts, 1) if aggregate == "mean" else totals
        yield place, np.asarray(combined, float), counts


def _keep_samples(
    x: xr.DataArray, block: Block, rows: Side, columns: Side, aggregate: Aggregate | None
) -> xr.DataArray:
    """Keep the table's columns as samples, or its rows, or else its values as a long table would list them."""
    down, across, values = rows.positions.astype(np.intp), columns.positions.astype(np.intp), block.arrays
    if len(rows.modes) == 1 and not rows.repeats:
        return keep_vectors(x, 0, values, down, across, block.headings.cells().to_list(), aggregate)
    others = [c for c in (*rows.annotations, *rows.unused) if isinstance(c, TextColumn)]
    ids = [column for column in others if column.n_distinct == rows.length and not is_row_number(column)]
    if len(columns.modes) == 1 and not columns.repeats and (ids or x.shape[-1] == max(x.shape)):
        names = ids[0].cells().to_list() if ids else [f"row {block.rows.row(n):,}" for n in range(rows.length)]
        return keep_vectors(x, x.ndim - 1, np.transpose(values), across, down, names, aggregate)
    keys = [replace(key, codes=np.tile(key.codes, len(across))) for key in others if rows.repeats]
    keys += [replace(c.text(), codes=np.repeat(c.text().codes, len(down))) for c in columns.unused if columns.repeats]
    positions = np.add.outer(across, down * volume(columns.modes)).ravel()
    return keep_repeats(x, positions, np.concatenate(values), keys, aggregate)


def _ask(block: Block, rows: Side, columns: Side) -> ReplicatesError:
    """Show two rows, or two columns, that give the same cell."""
    if rows.repeats:
        pair = [(row, 0) for row in _first_repeat(rows.positions)]
        places = "rows " + " and ".join(f"{block.rows.row(row):,}" for row, _ in pair)
    else:
        pair = [(0, column) for column in _first_repeat(columns.positions)]
        places = "columns " + " and ".join(repr(block.headings.text_at(column)) for _, column in pair)
    shown = ""
    if not isinstance(block.values, Unloaded):
        shown = ", {} and {},".format(*(_number_text(float(block.values[column][row])) for row, column in pair))
    at = zip((rows, columns), pair[0], strict=True)
    labels = ", ".join(f"{mode.name} = {mode.text_at(n)[:60]!r}" for side, n in at for mode in side.modes)
    down, across = (np.bincount(side.positions) for side in (rows, columns))
    return ReplicatesError(
        f"{block.rows.name}, {places} give two values{shown} for {labels}. Choose how to aggregate replicates "
        "(mean, median, sum or count), or add the column that tells them apart to the modes.",
        (int(down[down > 0].min() * across[across > 0].min()), int(down.max() * across.max())),
    )


def _number_text(value: float) -> str:
    """Write a number. Single precision would show as -0.326000005007."""
    return str(np.float32(value)) if value % 1 and float(np.float32(value)) == value else f"{value:.12g}"


def _first_repeat(positions: Ints) -> tuple[int, int]:
    """Return two places that hold the same position."""
    ordered = np.sort(positions)
    first, second = np.flatnonzero(positions == ordered[(ordered[1:] == ordered[:-1]).argmax()])[:2]
    return int(first), int(second)
