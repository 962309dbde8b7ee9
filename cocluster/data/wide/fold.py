"""A wide table as a tensor: its rows fold into some modes, and its columns into the rest."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import xarray as xr

from cocluster.data.assemble import (
    check_labels,
    check_spelling,
    combine,
    coordinates,
    first_repeat,
    flat_positions,
    replicates_question,
    unused_note,
)
from cocluster.data.formats.table import TextColumn
from cocluster.data.labels import look_alikes
from cocluster.data.reading_log import ReadingLog
from cocluster.data.replicates import MAX_VALUES, keep_repeats, keep_vectors, too_many
from cocluster.data.roles import is_row_number, volume
from cocluster.data.settings import Aggregate, ReadOptions
from cocluster.data.wide.model import Wide
from cocluster.data.wide.sides import Side, find_sides
from cocluster.errors import InputError, listing
from cocluster.limits import Limits
from cocluster.tensor import Floats, Ints

_BATCH_CELLS, _MIN_BATCH_ROWS = 1 << 20, 256


def fold(wide: Wide, options: ReadOptions, limits: Limits, found: ReadingLog) -> xr.DataArray:
    """Put each value in its cell. A combination of labels that no row or no column has is missing."""
    rows, columns, order = find_sides(wide, options, found)
    modes = [*rows.modes, *columns.modes]
    notes = [*wide.rows.notes, *rows.notes, *columns.notes]
    coords = coordinates(rows.modes, rows.orders, rows.others, notes)
    coords |= coordinates(columns.modes, columns.orders, columns.others, notes)
    _record_roles(rows, columns, list(coords), found)
    _check(wide, rows, columns)
    limits.check_shape({mode.name: mode.n_distinct for mode in modes})
    down, across = (flat_positions(side.modes, side.orders).astype(np.intp) for side in (rows, columns))
    cells = _fill(wide, rows, columns, down, across, options.aggregate, notes, found)
    notes += unused_note(
        [
            c
            for c in (*rows.others, *columns.others)
            if c.name not in (*coords, "row") and c.codes is not wide.headings.codes
        ]
    )
    names = [mode.name for mode in modes]
    x = xr.DataArray(cells.reshape([mode.n_distinct for mode in modes]), coords, names, attrs={"notes": notes})
    if options.aggregate and len(np.unique(down)) * len(np.unique(across)) < len(down) * len(across):
        x = _keep_samples(x, wide, rows, columns, down, across, options.aggregate)
    x = x.transpose(*order)
    return x.copy(deep=False, data=np.ascontiguousarray(x.values))


def _keep_samples(
    x: xr.DataArray, wide: Wide, rows: Side, columns: Side, down: Ints, across: Ints, aggregate: Aggregate | None
) -> xr.DataArray:
    """Keep the table's columns as samples, or its rows, or else its values as a long table would list them."""
    n_down, n_across = len(down), len(across)
    if n_down * n_across > MAX_VALUES:
        return too_many(x, n_down * n_across)
    rows_repeat, columns_repeat = len(np.unique(down)) < n_down, len(np.unique(across)) < n_across
    if len(rows.modes) == 1 and not rows_repeat:
        return keep_vectors(x, 0, wide.values, down, across, wide.headings.cells().to_list(), aggregate)
    ids = [column for column in rows.others if column.n_distinct == n_down and not is_row_number(column)]
    if len(columns.modes) == 1 and not columns_repeat and (ids or x.shape[-1] == max(x.shape)):
        names = ids[0].cells().to_list() if ids else [f"row {wide.rows.row(n):,}" for n in range(n_down)]
        return keep_vectors(x, x.ndim - 1, np.transpose(wide.values), across, down, names, aggregate)
    keys = [replace(key, codes=np.tile(key.codes, n_across)) for key in rows.others if rows_repeat]
    keys += [replace(key, codes=np.repeat(key.codes, n_down)) for key in columns.others if columns_repeat]
    positions = np.add.outer(across, down * volume(columns.modes)).ravel()
    return keep_repeats(x, positions, np.concatenate(wide.values), keys, aggregate)


def _record_roles(rows: Side, columns: Side, coords: list[str], found: ReadingLog) -> None:
    """Say what became of each column of labels and each field of the metadata."""
    for side in (rows, columns):
        found.roles |= {column.name: "annotation" if column.name in coords else "unused" for column in side.others}
        found.roles |= {mode.name: "mode" for mode in side.modes}


def _check(wide: Wide, rows: Side, columns: Side) -> None:
    """Refuse rows without a label, a label spelled in two ways, and a table without values."""
    for mode in rows.modes:
        check_labels(wide.rows, mode)
        if len(rows.modes) > 1:
            check_spelling(wide.rows, mode, [other for other in rows.modes if other is not mode])
    for mode in (mode for mode in columns.modes if mode.n_distinct < len(wide.values)):
        _check_sample_spelling(wide, mode)
    if all(np.isnan(values).all() for values in wide.values):
        raise InputError(f"Every value in {wide.rows.name} is missing.")


def _check_sample_spelling(wide: Wide, mode: TextColumn) -> None:
    """Refuse look-alike labels of samples that are unequally common, as a slip of the hand leaves them."""
    labels = mode.texts.to_list()
    for group in (group for group in look_alikes(labels) if len(set(mode.counts[group])) > 1):
        rarest = min(group, key=lambda code: mode.counts[code])
        sample = wide.headings.text_at(int((mode.codes == rarest).argmax()))
        raise InputError(
            f"In {mode.name!r} of sample {sample!r}: {listing([labels[code] for code in group])} seem to be one label. "
            "Spell it the same way for every sample."
        )


def _fill(
    wide: Wide,
    rows: Side,
    columns: Side,
    down: Ints,
    across: Ints,
    aggregate: Aggregate | None,
    notes: list[str],
    found: ReadingLog,
) -> Floats:
    """Return the cells as a matrix, and add notes on replicates and absent combinations."""
    n_down, n_across = len(np.unique(down)), len(np.unique(across))
    shape = volume(rows.modes), volume(columns.modes)
    is_complete = shape == (n_down, n_across) == (len(down), len(across))
    cells = np.empty(shape) if is_complete else np.full(shape, np.nan)
    if (n_down, n_across) == (len(down), len(across)):
        _place(wide.values, down, across, cells)
    else:
        found.replicates = _combine(wide.values, down, across, aggregate or "sum", cells)
        if aggregate is None:
            raise _ask(wide, rows, columns, down, across)
        what = f"{len(down):,} rows" if n_down < len(down) else f"{len(across):,} columns"
        n_left = n_down if n_down < len(down) else n_across
        notes.append(f"{what} were combined into {n_left:,} by their {aggregate}.")
    if n_absent := cells.size - n_down * n_across:
        notes.append(f"The file does not give {n_absent:,} of the {cells.size:,} cells. They are missing, not zero.")
    return cells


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


def _combine(
    values: Sequence[Floats], down: Ints, across: Ints, aggregate: Aggregate, cells: Floats
) -> tuple[int, int]:
    """Fill `cells` with the aggregate of their values, and return the fewest and most values that a cell has."""
    rows_repeat = len(np.unique(down)) < len(down)
    order = np.argsort(across, kind="stable")
    extremes: list[int] = []
    for group in np.split(order, np.flatnonzero(np.diff(across[order])) + 1):
        block = np.array([values[n] for n in group], float)
        counts = np.count_nonzero(~np.isnan(block), axis=0)
        if not counts.any():
            continue
        if rows_repeat:
            filled, combined, span = combine(np.tile(down, len(group)), block.ravel(), aggregate)
        else:
            filled, combined = down[counts > 0], getattr(np, f"nan{aggregate}")(block[:, counts > 0], axis=0)
            span = int(counts[counts > 0].min()), int(counts.max())
        cells[filled, across[group[0]]] = combined
        extremes += span
    return min(extremes), max(extremes)


def _ask(wide: Wide, rows: Side, columns: Side, down: Ints, across: Ints) -> InputError:
    """Show two rows, or two columns, that give the same cell."""
    if len(np.unique(down)) < len(down):
        (row, other), column = first_repeat(down), 0
        places = f"rows {wide.rows.row(row):,} and {wide.rows.row(other):,}"
        second = wide.values[column][other]
    else:
        (column, other), row = first_repeat(across), 0
        places = f"columns {wide.headings.text_at(column)!r} and {wide.headings.text_at(other)!r}"
        second = wide.values[other][row]
    cell = {m.name: m.text_at(row) for m in rows.modes} | {m.name: m.text_at(column) for m in columns.modes}
    return replicates_question(f"{wide.rows.name}, {places}", [wide.values[column][row], second], cell)
