"""A long table, with its columns' roles, as a tensor."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import prod
from typing import Any

import numpy as np
import polars as pl
import xarray as xr
from numpy.typing import NDArray

from cocluster.data.formats.table import Column, NumberColumn, Table, TextColumn
from cocluster.data.labels import label_notes, look_alikes, natural_order
from cocluster.data.reading_log import QuestionError, ReadingLog
from cocluster.data.replicates import keep_repeats
from cocluster.data.roles import Roles, described_mode, is_row_number
from cocluster.data.settings import Aggregate
from cocluster.errors import InputError, listing
from cocluster.limits import Limits
from cocluster.tensor import Floats, Ints

# In a sparser table, two labels may well never meet by chance.
_MAX_CELLS_PER_ROW = 3
_CODE = r"^0\d|^\d+[eE]\d+$|^\d{16}"


def assemble(
    table: Table, roles: Roles, aggregate: Aggregate | None, limits: Limits, found: ReadingLog
) -> xr.DataArray:
    """Put each row's value in its cell. A combination of labels that no row has is missing."""
    modes = [table.text_column(name) for name in roles.modes]
    _check_header(table, modes, roles.value)
    values = checked_values(table, table.column(roles.value).numbers())
    if np.isnan(values).all():
        raise InputError(f"In {table.name}, every value in column {roles.value!r} is missing.")
    for mode in modes:
        check_labels(table, mode)
    limits.check_shape({mode.name: mode.n_distinct for mode in modes})
    orders = {mode.name: natural_order(mode.texts.to_list()) for mode in modes}
    positions = flat_positions(modes, orders)
    cells, notes = _fill(table, modes, positions, values, aggregate, found)
    if cells.size < _MAX_CELLS_PER_ROW * table.n_rows:
        for mode in modes:
            check_spelling(table, mode, [other for other in modes if other is not mode])
    coords = coordinates(modes, orders, [table.text_column(name) for name in roles.annotations], notes)
    unused = [table.column(name) for name in roles.unused]
    notes += unused_note(unused)
    x = xr.DataArray(cells, coords, roles.modes, name=roles.value, attrs={"notes": [*table.notes, *notes]})
    if not found.replicates or found.replicates[1] == 1:
        return x
    return keep_repeats(x, positions, values, [c for c in unused if isinstance(c, TextColumn)], aggregate)


def coordinates(
    modes: Sequence[TextColumn], orders: Mapping[str, list[int]], others: Sequence[TextColumn], notes: list[str]
) -> dict[str, tuple[str, NDArray[Any]]]:
    """Return the labels of the modes and those of `others` that describe one. Doubts are added to `notes`."""
    coords = {mode.name: (mode.name, mode.texts.gather(orders[mode.name]).to_numpy()) for mode in modes}
    for column in others:
        if mode := described_mode(column, modes):
            codes = np.asarray(column.per_label(mode))[orders[mode.name]]
            coords[column.name] = (mode.name, annotation_values(column)[codes])
    for name, (_, labels) in coords.items():
        if labels.dtype == object:
            notes += label_notes(name, list(dict.fromkeys(labels)))
    return coords


def annotation_values(column: TextColumn) -> NDArray[Any]:
    """Return what each text of a column stands for: numbers if all are, and none is a code such as 007 or 1e5."""
    if column.number_share == 1 and not column.texts.str.contains(_CODE).any():
        numbers = replace(column, codes=np.arange(column.n_distinct)).numbers()
        if not numbers.stray and not numbers.unclear and not np.isinf(numbers.values).any():
            return numbers.values.astype(np.int64) if (numbers.values % 1 == 0).all() else numbers.values
    return column.texts.to_numpy()


def unused_note(columns: Sequence[Column]) -> list[str]:
    """Name the columns that were left out, apart from row numbers."""
    names = [column.name for column in columns if not is_row_number(column)]
    return [f"These columns were not used: {listing(names, 12)}."] if names else []


def combine(positions: Ints, values: Floats, aggregate: Aggregate) -> tuple[Ints, Floats, tuple[int, int]]:
    """Return each position that has values, their aggregate, and the fewest and most values that a position has."""
    rows = pl.DataFrame({"position": positions, "value": values}).drop_nans("value")
    combined = rows.group_by("position").agg(getattr(pl.col("value"), aggregate)(), pl.len())
    counts = combined["len"].to_numpy()
    return combined["position"].to_numpy(), combined["value"].to_numpy(), (int(counts.min()), int(counts.max()))


def first_repeat(positions: Ints) -> tuple[int, int]:
    """Return two places that hold the same position."""
    ordered = np.sort(positions)
    first, second = np.flatnonzero(positions == ordered[(ordered[1:] == ordered[:-1]).argmax()])[:2]
    return int(first), int(second)


def replicates_question(places: str, values: Sequence[float], cell: Mapping[str, str]) -> QuestionError:
    """Show two values for the same cell."""
    labels = ", ".join(f"{mode} = {label[:60]!r}" for mode, label in cell.items())
    # Single precision would show as -0.326000005007.
    first, second = (
        str(np.float32(v)) if v % 1 and float(np.float32(v)) == v else f"{v:.12g}" for v in map(float, values)
    )
    return QuestionError(
        f"{places} give two values, {first} and {second}, for {labels}. Choose how to aggregate "
        "replicates (mean, median or sum), or add the column that tells them apart to the modes.",
        "aggregate",
    )


def _check_header(table: Table, modes: list[TextColumn], value: str) -> None:
    """Refuse a table whose first row of data was taken for its header."""
    is_datum = value.startswith("unnamed ") or value.upper() in ("NA", "NAN") or not any(map(str.isalpha, value[:3]))
    n_own_labels = sum(mode.name.split(" (")[0] in mode.texts for mode in modes)
    if is_datum and n_own_labels:
        raise InputError(f"{table.name} has no header. Add a first row that names each column.")


def checked_values(table: Table, column: NumberColumn) -> Floats:
    """Return a column's values, if all its cells are finite numbers or missing."""
    name = column.name
    if column.stray:
        position, text = column.stray
        raise InputError(
            f"{table.place(position, name)}: {text[:60]!r} is not a number like the others. "
            "Correct it, or leave the cell blank if it is missing."
        )
    if column.unclear:
        raise QuestionError(
            f"In {table.name}, column {name!r}, the mark in {column.unclear!r} could set off decimals or thousands. "
            "Choose the decimal mark, or save the numbers without thousands separators.",
            "decimal",
        )
    if not column.is_finite and (infinite := np.isinf(column.values)).any():
        place = table.place(int(infinite.argmax()), name)
        raise InputError(f"{place}: the value is infinite. Correct it, or leave the cell blank if it is missing.")
    return column.values


def check_labels(table: Table, mode: TextColumn) -> None:
    """Refuse a row that has no label, since its value has no place."""
    if (blank := mode.texts.index_of("")) is not None:
        place = table.place(int((mode.codes == blank).argmax()), mode.name)
        raise InputError(f"{place}: the label is blank. Fill it in, or delete the row if it is a total or a remark.")


def check_spelling(table: Table, mode: TextColumn, others: list[TextColumn]) -> None:
    """Refuse labels that look alike and only fill each other's gaps: they are one label, spelled in several ways."""
    labels = mode.texts.to_list()
    groups = look_alikes(labels)
    if not groups:
        return
    group_of = np.full(mode.n_distinct, -1, np.int32)
    for number, group in enumerate(groups):
        group_of[group] = number
    rows = np.flatnonzero(group_of[mode.codes] >= 0)
    keys = [group_of[mode.codes[rows]], *(other.codes[rows] for other in others)]
    spelled = pl.DataFrame({f"key {n}": key for n, key in enumerate(keys)} | {"label": mode.codes[rows]}).unique()
    meeting = set(spelled.filter(spelled.drop("label").is_duplicated())["key 0"])
    for group in (group for number, group in enumerate(groups) if number not in meeting):
        rarest = min(group, key=lambda code: mode.counts[code])
        raise InputError(
            f"{table.place(int((mode.codes == rarest).argmax()), mode.name)}: {listing([labels[i] for i in group])} "
            "seem to be one label. Spell it the same way in every row."
        )


def flat_positions(modes: Sequence[TextColumn], orders: Mapping[str, list[int]]) -> Ints:
    """Return each row's position in the flattened tensor."""
    dtype = np.min_scalar_type(prod(mode.n_distinct for mode in modes))
    positions = np.zeros(len(modes[0].codes), dtype)
    for mode in modes:
        positions *= mode.n_distinct
        positions += np.argsort(orders[mode.name]).astype(dtype)[mode.codes]
    return positions


def _fill(
    table: Table,
    modes: list[TextColumn],
    positions: Ints,
    values: Floats,
    aggregate: Aggregate | None,
    found: ReadingLog,
) -> tuple[Floats, list[str]]:
    """Return the cells, and notes on replicates and absent combinations."""
    shape = [mode.n_distinct for mode in modes]
    seen = np.zeros(prod(shape), bool)
    seen[positions] = True
    n_seen = np.count_nonzero(seen)
    notes = []
    if n_seen < table.n_rows:
        filled, combined, found.replicates = combine(positions, values, aggregate or "sum")
        if aggregate is None:
            first, second = first_repeat(positions)
            places = f"{table.name}, rows {table.row(first):,} and {table.row(second):,}"
            cell = {mode.name: mode.text_at(first) for mode in modes}
            raise replicates_question(places, [values[first], values[second]], cell)
        positions, values = filled, combined
        notes.append(f"{table.n_rows:,} rows were combined into {n_seen:,} cells by their {aggregate}.")
    if n_seen < seen.size:
        notes.append(f"No row gives {seen.size - n_seen:,} of the {seen.size:,} cells. They are missing, not zero.")
    cells = np.full(seen.size, np.nan)
    cells[positions] = values
    return cells.reshape(shape), notes
