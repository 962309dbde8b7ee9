"""The first cells of a table, to show beside the role that a plan gives each column."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cocluster.data.build.block import matrix_block
from cocluster.data.formats.matrix import Matrix
from cocluster.data.formats.opened import Content
from cocluster.data.formats.table import (
    Column,
    NumberColumn,
    Table,
    TextColumn,
)
from cocluster.data.labels import numbered_apart
from cocluster.data.plan import Role, TablePlan
from cocluster.data.settings import ReadOptions

_N_ROWS, _N_COLUMNS, _N_CHARS = 8, 30, 80
_LABEL_ROLES: tuple[Role, ...] = ("mode", "annotation", "unused")


@dataclass(frozen=True)
class Preview:
    """The first rows and columns of a table as text, the role of each column, and the size of the whole.

    `names` are what the reading options call the columns, and `offered` the roles that each can be given.
    """

    title: str
    columns: tuple[str, ...]
    roles: tuple[Role, ...]
    rows: tuple[tuple[str, ...], ...]
    n_rows: int
    n_columns: int
    names: tuple[str, ...] = ()
    offered: tuple[tuple[Role, ...], ...] = ()


def shown_tables(name: str, content: Content | None, sheets: Sequence[Table], plan: TablePlan) -> list[Table]:
    """Return the file's table, which has no columns if it is an array, and then that of its samples if there is one."""
    table, fields = Table(name, (), 0), []
    if isinstance(content, Matrix):
        block = matrix_block(content)
        values = [] if callable(content.values) else block.arrays[:_N_COLUMNS]
        columns = [NumberColumn(block.headings.text_at(n), column) for n, column in enumerate(values)]
        table = replace(block.rows, columns=(*block.rows.columns, *columns), n_labels=len(block.rows.columns))
        fields = list(block.fields)
    elif isinstance(content, Table):
        table, names = content, content.names[content.n_labels :]
        fields = [TextColumn.of_texts(key, [row.get(n, "") for n in names]) for key, row in content.about.items()]
    if sheets:
        return [table, sheets[min(plan.sheet, len(sheets) - 1)]]
    fields.sort(key=lambda field: field.n_distinct == 1)
    return [table, *([Table("Sample metadata", tuple(fields), len(fields[0].codes))] if fields else [])]


def roles_in(
    table: Table, is_sheet: bool, plan: TablePlan, options: ReadOptions
) -> list[tuple[str, Role, tuple[Role, ...]]]:
    """Return, for each column of a table, what options call it, what became of it, and what else could."""
    renamed = dict(plan.renamed)
    fields = {f.heading: f for f in (plan.columns if is_sheet or plan.row_key else ())}
    fields |= {} if is_sheet or plan.row_key else {f.heading: f for f in plan.rows}
    chosen: dict[str | None, Role] = {options.value: "value", **dict.fromkeys(options.describing, "annotation")}
    chosen |= dict.fromkeys(options.modes or (), "mode")
    found = []
    for n, heading in enumerate(table.names):
        field = fields.get(heading)
        name, role = (renamed.get(field.name, field.name), field.role) if field else (heading, "")
        offered = (
            _LABEL_ROLES if is_sheet or (plan.layout == "matrix" and n < table.n_labels) else ("value", *_LABEL_ROLES)
        )
        if heading == (plan.key if is_sheet else plan.row_key) and plan.columns:
            whole = plan.columns[-1]
            name, role, offered = (
                renamed.get(whole.name, whole.name),
                "mode" if whole.role == "mode" else "key",
                ("key", "mode"),
            )
        elif is_sheet and not field:
            role, offered = "unused" if plan.columns else "", ("unused",)
        elif name in options.ignore:
            role = "unused"
        elif not is_sheet and heading in plan.listing:
            role, offered = "mode", ("mode",)
        elif not is_sheet and plan.layout == "long":
            role = "value" if heading == plan.value else role or ("unused" if plan.value else "")
            offered = ("value", "unused") if plan.listing else offered
        elif not (is_sheet or field) and plan.layout and heading not in plan.labels and n >= table.n_labels:
            role = "unused" if plan.has_total and n == len(table.columns) - 1 else "value"
        if plan.layout == "matrix" and not is_sheet and n >= table.n_labels:
            offered = ("value", "unused") if table.headings else ("value",)
        has_modes = bool(plan.layout and plan.rows)
        found.append((name, role or chosen.get(name, ""), tuple(r for r in offered if r != "mode" or has_modes)))
    return found


def preview(table: Table, roles: Sequence[tuple[str, Role, tuple[Role, ...]]], n_columns: int) -> Preview:
    """Show the first rows of the first columns, and of the later ones that hold no values."""
    later = [n for n in range(_N_COLUMNS, len(roles)) if roles[n][1] not in ("value", "")]
    kept = [*range(min(len(roles), _N_COLUMNS)), *later[:_N_COLUMNS]]
    shown, (names, own, offered) = [table.columns[n] for n in kept], zip(*(roles[n] for n in kept), strict=True)
    rows = tuple(tuple(_cell(column, row) for column in shown) for row in range(min(table.n_rows, _N_ROWS)))
    headings = tuple(numbered_apart([column.name for column in shown]))
    return Preview(table.name, headings, own, rows, table.n_rows, n_columns, names, offered)


def _cell(column: Column, row: int) -> str:
    """Write one cell."""
    if isinstance(column, TextColumn):
        return column.text_at(row)[:_N_CHARS]
    if column.strays and column.strays.text_at(row):
        return _cell(column.strays, row)
    return "" if np.isnan(column.values[row]) else f"{column.values[row]:.7g}"
