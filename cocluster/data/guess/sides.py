"""Which of the labels of a wide table's rows, and of the fields of its columns, are modes."""

from collections.abc import Sequence
from difflib import get_close_matches

from cocluster.data.build.block import Block
from cocluster.data.formats.table import (
    Column,
    Table,
    TextColumn,
    count_combinations,
    counts_rows,
    described_mode,
    is_row_number,
)
from cocluster.data.guess.design import cell_fields, crossed_fields, is_replicate
from cocluster.data.guess.long import find_design
from cocluster.data.plan import Field, Role, TablePlan
from cocluster.data.settings import ReadOptions
from cocluster.errors import QuestionError, listing
from cocluster.tensor import MAX_ORDER


def with_modes(plan: TablePlan, block: Block, n_parts: int, options: ReadOptions) -> TablePlan:
    """Complete the analyst's choice of modes. The block's first `n_parts` fields are parts of its columns' names."""
    ids, parts, whole = block.rows.texts, list(block.fields[:n_parts]), block.fields[-1]
    fields = [field for field in block.fields if field.name not in options.ignore or field is whole]
    has_sheet, chosen = len(block.fields) > n_parts + 1, list(options.modes or ())
    rows = _among(ids, chosen) or _guess_rows(block.rows, [c for c in ids if c.name not in options.describing] or ids)
    if not _among(ids, chosen):
        rows += [column for column in ids if column.name in dict(options.bins) and column not in rows]
    columns = _among(fields, chosen)
    unnamed = [name for name in chosen if name not in [column.name for column in (*ids, *fields)]]
    if not columns or (unnamed and parts):
        columns = _guess_columns(fields, parts, options, len(unnamed), plan.are_cells)
    nameless = [c for c in (*rows, *columns) if c.name not in chosen and (c is whole or c in parts or _is_nameless(c))]
    renamed = _new_names(block.rows.name, unnamed, nameless, [c.name for c in (*ids, *fields) if c.n_distinct > 1])
    may_repeat = options.aggregate and not has_sheet and not parts and 3 * rows[0].n_distinct <= 2 * block.rows.n_rows
    are_listed = (
        len(rows) == 1 and not may_repeat and (block.rows.is_keyed <= (rows[0] is ids[0]) or not options.aggregate)
    )
    listed = [*(rows if are_listed else ()), *(columns if columns == [whole] else ())]
    row_names, column_names, listed_names = (
        [renamed.get(c.name, c.name) for c in some] for some in (rows, columns, listed)
    )
    return plan.replace(
        rows=with_roles(plan.rows, ids, rows, are_listed),
        columns=with_roles(plan.columns, fields, columns, columns == [whole]),
        renamed=[*renamed.items()],
        modes=_order(row_names, column_names, chosen),
        listed=listed_names,
    ).noted(
        *(
            f"No column is called {new!r}, so that name went to the mode {old!r}. Samples that differ only in columns "
            f"that are not modes are combined by their {options.aggregate}."
            for old, new in renamed.items()
            if options.aggregate and has_sheet
        )
    )


def with_roles(
    fields: Sequence[Field], columns: Sequence[Column], modes: Sequence[TextColumn], is_listed: bool = False
) -> list[Field]:
    """Give each field its role. One that is no mode is an annotation if it has one cell for each label of a mode."""
    roles: dict[str, Role] = {mode.name: "mode" for mode in modes}
    for column in columns:
        if column.name not in roles and isinstance(column, TextColumn) and column.n_distinct > 1:
            roles[column.name] = "annotation" if is_listed or described_mode(column, modes) else "unused"
    return [field.replace(role=roles.get(field.name, "unused")) for field in fields]


def _among(columns: Sequence[TextColumn], names: list[str]) -> list[TextColumn]:
    """Return the columns that are named, in the order named."""
    return [column for name in names for column in columns if column.name == name]


def _is_nameless(column: TextColumn) -> bool:
    """Tell whether a mode only has a stand-in for a name."""
    return column.name in ("row", "feature", "id") or is_row_number(column)


def _guess_rows(table: Table, ids: list[TextColumn]) -> list[TextColumn]:
    """Return id columns that cross to tell the rows apart, or else the one that names the rows."""
    if table.is_keyed or len(ids) == 1:
        return ids[:1]
    n_rows = table.n_rows
    named = [c for c in ids if not ((c.name == "row" or is_row_number(c)) and counts_rows(c))] or ids
    crossed = crossed_fields(named, is_aggregated=False)
    keys = [column for column in named if 3 * column.n_distinct > 2 * n_rows]
    if keys and count_combinations(crossed) < n_rows:
        return [max(keys, key=lambda column: (column.n_distinct == n_rows, "" not in column.texts))]
    return crossed if count_combinations(crossed) == n_rows else find_design(table, named) or named[:1]


def _guess_columns(
    fields: list[TextColumn], parts: list[TextColumn], options: ReadOptions, n_named: int, are_cells: bool
) -> list[TextColumn]:
    """Return the parts of the columns' names, or crossed fields of their metadata, or else their whole names."""
    free = [field for field in fields[:-1] if field.name not in options.describing]
    if parts:
        is_dropped = options.aggregate is not None and n_named < len(parts)
        return [part for part in parts if part in free and not (is_dropped and is_replicate(part))] or fields[-1:]
    if are_cells and options.aggregate and not options.bins:
        return cell_fields(free) or fields[-1:]
    return crossed_fields(free, options.aggregate is not None, dict(options.bins)) or fields[-1:]


def _new_names(name: str, unnamed: list[str], nameless: list[TextColumn], known: list[str]) -> dict[str, str]:
    """Give the chosen names that no column has to the modes that have no name, the last of them first."""
    misspelt = [given for given in unnamed if get_close_matches(given.lower(), [n.lower() for n in known], cutoff=0.8)]
    if misspelt or len(unnamed) > len(nameless):
        raise QuestionError(
            f"{name} has no column {(misspelt or unnamed)[0]!r}. The modes to choose from are: {listing(known, 30)}.",
            "modes",
        )
    return {column.name: given for column, given in zip(nameless[len(nameless) - len(unnamed) :], unnamed, strict=True)}


def _order(rows: list[str], columns: list[str], chosen: list[str]) -> list[str]:
    """Put the chosen modes in the order chosen, after any other of the rows and before any other of the columns."""
    order = [*(name for name in rows if name not in chosen), *chosen, *(name for name in columns if name not in chosen)]
    if len(order) > MAX_ORDER:
        raise QuestionError(f"A tensor has at most {MAX_ORDER} modes. Choose among: {listing(order, 12)}.", "modes")
    return order
