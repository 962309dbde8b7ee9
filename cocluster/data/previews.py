"""The first cells of a table, to show beside the roles of its columns."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cocluster.data.formats.table import Column, NumberColumn, Table, TextColumn
from cocluster.data.labels import numbered_apart
from cocluster.data.reading_log import LABEL_ROLES, Preview, ReadingLog, Role
from cocluster.data.settings import ReadOptions
from cocluster.data.wide.model import Wide

_N_ROWS, _N_COLUMNS, _N_CHARS = 8, 30, 80


def preview(title: str, columns: Sequence[Column], n_rows: int, n_columns: int | None = None) -> Preview:
    """Show the first rows of the first columns. Their roles are filled in once they are known."""
    shown = columns[:_N_COLUMNS]
    rows = tuple(tuple(_cell(column, row) for column in shown) for row in range(min(n_rows, _N_ROWS)))
    names = tuple(numbered_apart([column.name for column in shown]))
    return Preview(title, names, tuple("" for _ in shown), rows, n_rows, n_columns or len(columns))


def preview_table(table: Table) -> Preview:
    """Show a table as it was read."""
    return preview(table.name, table.columns, table.n_rows)


def preview_matrix(wide: Wide) -> Preview:
    """Show a matrix beside its labels."""
    values = [NumberColumn(wide.headings.text_at(n), column) for n, column in enumerate(wide.values[:_N_COLUMNS])]
    return preview(wide.rows.name, [*wide.ids, *values], wide.rows.n_rows, len(wide.ids) + len(wide.values))


def preview_metadata(fields: Sequence[TextColumn]) -> Preview:
    """Show a file's own sample metadata, the fields that vary first."""
    return preview("Sample metadata", sorted(fields, key=lambda field: field.n_distinct == 1), len(fields[0].codes))


def with_roles(table: str, found: ReadingLog, options: ReadOptions) -> Preview:
    """Fill in what became of each column of a preview, and what else could."""
    shown = found.previews[table]
    chosen: dict[str | None, Role] = {options.value: "value"}
    chosen.update(dict.fromkeys(options.modes or (), "mode"))
    chosen.update(dict.fromkeys(options.describing, "annotation"))
    names = tuple(found.aliases.get((table, column), column) for column in shown.columns)
    roles: list[Role] = []
    offered = []
    for column, name in zip(shown.columns, names, strict=True):
        role = found.roles.get(name) or chosen.get(name, "")
        allowed = found.allowed.get((table, column), ("mode", "value", *LABEL_ROLES[1:]))
        if (table, column) in found.keys:
            role, allowed = "mode" if role == "mode" else "key", ("key", "mode")
        elif len(allowed) == 1:
            role = allowed[0]
        roles.append(role)
        offered.append(tuple(other for other in allowed if other != "mode" or "modes" in found.offers))
    return replace(shown, roles=tuple(roles), names=names, offered=tuple(offered))


def _cell(column: Column, row: int) -> str:
    """Write one cell."""
    if isinstance(column, TextColumn):
        return column.text_at(row)[:_N_CHARS]
    if column.stray and column.stray[0] == row:
        return column.stray[1][:_N_CHARS]
    return "" if np.isnan(column.values[row]) else f"{column.values[row]:.7g}"
