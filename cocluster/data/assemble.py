"""A long table, with its columns' roles, as a tensor."""

from math import prod

import numpy as np
import polars as pl
import xarray as xr

from cocluster.data.labels import label_notes, listing, look_alikes, natural_order
from cocluster.data.roles import Roles, is_row_number
from cocluster.data.settings import Aggregate
from cocluster.data.table import Table, TextColumn
from cocluster.errors import InputError
from cocluster.limits import Limits
from cocluster.tensor import Floats, Ints

# In a sparser table, two labels may well never meet by chance.
_MAX_CELLS_PER_ROW = 3


def assemble(table: Table, roles: Roles, aggregate: Aggregate | None, limits: Limits) -> xr.DataArray:
    """Put each row's value in its cell. A combination of labels that no row has is missing."""
    modes = [table.text_column(name) for name in roles.modes]
    _check_header(table, modes, roles.value)
    values = _values(table, roles.value)
    for mode in modes:
        _check_labels(table, mode)
    limits.check_shape({mode.name: mode.n_distinct for mode in modes})
    orders = {mode.name: natural_order(mode.texts.to_list()) for mode in modes}
    cells, notes = _fill(table, modes, _flat_positions(modes, orders), values, aggregate)
    if cells.size < _MAX_CELLS_PER_ROW * table.n_rows:
        for mode in modes:
            _check_spelling(table, mode, [other for other in modes if other is not mode])
    coords = {mode.name: (mode.name, mode.texts.gather(orders[mode.name]).to_numpy()) for mode in modes}
    for name, mode_name in roles.annotations.items():
        column = table.text_column(name)
        codes = np.asarray(column.per_label(table.text_column(mode_name)))
        coords[name] = (mode_name, column.texts.gather(codes[orders[mode_name]]).to_numpy())
    for name, (_, labels) in coords.items():
        notes += label_notes(name, list(dict.fromkeys(labels)))
    if unused := [name for name in roles.unused if not is_row_number(table.column(name))]:
        notes.append(f"These columns were not used: {listing(unused, 12)}.")
    return xr.DataArray(cells, coords, roles.modes, name=roles.value, attrs={"notes": [*table.notes, *notes]})


def _check_header(table: Table, modes: list[TextColumn], value: str) -> None:
    """Refuse a table whose first row of data was taken for its header."""
    is_datum = value.startswith("unnamed ") or value.upper() in ("NA", "NAN") or not any(map(str.isalpha, value[:3]))
    n_own_labels = sum(mode.name.split(" (")[0] in mode.texts for mode in modes)
    if is_datum and n_own_labels:
        raise InputError(f"{table.name} has no header. Add a first row that names each column.")


def _values(table: Table, name: str) -> Floats:
    """Return the value column, if all its cells are finite numbers or missing."""
    column = table.column(name).numbers()
    if column.stray:
        position, text = column.stray
        raise InputError(
            f"{table.place(position, name)}: {text[:60]!r} is not a number like the others. "
            "Correct it, or leave the cell blank if it is missing."
        )
    if column.unclear:
        raise InputError(
            f"In {table.name}, column {name!r}, the mark in {column.unclear!r} could set off decimals or thousands. "
            "Choose the decimal mark, or save the numbers without thousands separators."
        )
    if (infinite := np.isinf(column.values)).any():
        place = table.place(int(infinite.argmax()), name)
        raise InputError(f"{place}: the value is infinite. Correct it, or leave the cell blank if it is missing.")
    if np.isnan(column.values).all():
        raise InputError(f"In {table.name}, every value in column {name!r} is missing.")
    return column.values


def _check_labels(table: Table, mode: TextColumn) -> None:
    """Refuse a row that has no label, since its value has no place."""
    if (blank := mode.texts.index_of("")) is not None:
        place = table.place(int((mode.codes == blank).argmax()), mode.name)
        raise InputError(f"{place}: the label is blank. Fill it in, or delete the row if it is a total or a remark.")


def _check_spelling(table: Table, mode: TextColumn, others: list[TextColumn]) -> None:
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


def _flat_positions(modes: list[TextColumn], orders: dict[str, list[int]]) -> Ints:
    """Return each row's position in the flattened tensor."""
    dtype = np.min_scalar_type(prod(mode.n_distinct for mode in modes))
    positions = np.zeros(len(modes[0].codes), dtype)
    for mode in modes:
        positions *= mode.n_distinct
        positions += np.argsort(orders[mode.name]).astype(dtype)[mode.codes]
    return positions


def _fill(
    table: Table, modes: list[TextColumn], positions: Ints, values: Floats, aggregate: Aggregate | None
) -> tuple[Floats, list[str]]:
    """Return the cells, and notes on replicates and absent combinations."""
    shape = [mode.n_distinct for mode in modes]
    seen = np.zeros(prod(shape), bool)
    seen[positions] = True
    n_seen = np.count_nonzero(seen)
    notes = []
    if n_seen < table.n_rows:
        if aggregate is None:
            raise InputError(_explain_replicates(table, modes, positions, values))
        rows = pl.DataFrame({"position": positions, "value": values}).drop_nans("value")
        combined = rows.group_by("position").agg(getattr(pl.col("value"), aggregate)())
        positions, values = combined["position"].to_numpy(), combined["value"].to_numpy()
        notes.append(f"{table.n_rows:,} rows were combined into {n_seen:,} cells by their {aggregate}.")
    if n_seen < seen.size:
        notes.append(f"No row gives {seen.size - n_seen:,} of the {seen.size:,} cells. They are missing, not zero.")
    cells = np.full(seen.size, np.nan)
    cells[positions] = values
    return cells.reshape(shape), notes


def _explain_replicates(table: Table, modes: list[TextColumn], positions: Ints, values: Floats) -> str:
    """Show two rows that give the same cell."""
    ordered = np.sort(positions)
    repeated = ordered[(ordered[1:] == ordered[:-1]).argmax()]
    first, second = (int(position) for position in np.flatnonzero(positions == repeated)[:2])
    cell = ", ".join(f"{mode.name} = {mode.text_at(first)[:60]!r}" for mode in modes)
    return (
        f"{table.name}, rows {table.row(first):,} and {table.row(second):,} give two values, {values[first]:.12g} and "
        f"{values[second]:.12g}, for {cell}. Choose how to aggregate replicates (mean, median or sum), "
        "or add the column that tells them apart to the modes."
    )
