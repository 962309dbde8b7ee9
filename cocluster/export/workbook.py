"""The tables and the settings as an Excel workbook."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd
from xlsxwriter import Workbook

from cocluster.errors import InputError
from cocluster.export.methods import settings_table
from cocluster.export.subject import ExportSubject
from cocluster.export.tables import coclusters_table, further_tables, loadings_table, members_table, names_table

MAX_ROWS = 2**20 - 1
"""The rows that Excel allows under a heading. A longer table continues on further sheets."""


def write(subject: ExportSubject, path: Path) -> None:
    """Write a sheet for each table."""
    tables = {
        "coclusters": coclusters_table(subject),
        "members": members_table(subject),
        "loadings": loadings_table(subject),
        **({"named-coclusters": names_table(subject)} if subject.findings.analysis.names else {}),
        **{name[:27]: table for name, table in further_tables(subject).items()},
        "settings": settings_table(subject),
    }
    n_cells, done = sum(table.size for table in tables.values()), 0

    def count(n: int) -> None:
        nonlocal done
        done += n
        subject.progress(0.1 + 0.8 * done / n_cells, "Writing the workbook")

    # Scratch files lie beside the workbook, so that a job which is stopped leaves none elsewhere.
    options = {"constant_memory": True, "use_zip64": True, "tmpdir": path.parent}
    with path.open("wb") as file, Workbook(file, options) as book:
        for name, table in tables.items():
            for part, start in enumerate(range(0, max(len(table), 1), MAX_ROWS), start=1):
                _add_sheet(book, name if part == 1 else f"{name} {part}", table.iloc[start : start + MAX_ROWS], count)


def _add_sheet(book: Any, name: str, table: pd.DataFrame, count: Callable[[int], None]) -> None:
    sheet, plain = book.add_worksheet(name), book.add_format()
    sheet.freeze_panes(1, 0)
    sheet.set_row(0, None, book.add_format({"bold": True}))
    sheet.set_column(0, table.shape[1] - 1, 28 if name == "settings" else 13)
    sheet.autofilter(0, 0, len(table), table.shape[1] - 1)
    for i, row in enumerate([table.columns, *table.to_numpy(object, na_value="").tolist()]):
        count(len(row) if i else 0)
        for j, cell in enumerate(row):
            if cell != "" and _write_cell(sheet, i, j, cell, plain):
                raise InputError(f"The {name} have more columns, or a longer text, than Excel allows. Export CSV.")


def _write_cell(sheet: Any, i: int, j: int, cell: Any, plain: Any) -> int:
    """Write a number as a number and all else as text, never a formula or a link. Return 0 if all of it fits."""
    if type(cell) in (int, float) and math.isfinite(cell):
        return sheet.write_number(i, j, cell)
    text = str(cell)
    if text.startswith("<r>"):  # XlsxWriter would copy it into the sheet as its own markup
        return sheet.write_rich_string(i, j, text[:1], plain, text[1:])
    return sheet.write_string(i, j, text)
