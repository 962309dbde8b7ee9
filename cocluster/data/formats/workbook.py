"""Excel and OpenDocument workbooks, as grids of text."""

from collections.abc import Sequence
from datetime import date, time
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import polars as pl
from python_calamine import CalamineWorkbook, CellError, PasswordError, SheetTypeEnum

from cocluster.data.formats.extent import Merge, check_extent, survey
from cocluster.data.formats.opened import Grid, Opened, Sheets, check_variable
from cocluster.data.settings import ReadOptions
from cocluster.errors import InputError
from cocluster.limits import Limits

# An encrypted .xlsx file is a container of the old kind with a stream of this name.
_ENCRYPTED = "EncryptedPackage".encode("utf-16-le")


def open_workbook(path: Path, options: ReadOptions, limits: Limits) -> Opened:
    """Read the sheet that the options name, or all that are not empty."""
    merges, n_bytes = None, path.stat().st_size
    with path.open("rb") as stream:
        is_zipped = stream.read(2) == b"PK"
    if is_zipped:
        with ZipFile(path) as archive:
            merges = survey(path.name, archive, limits)
            n_bytes = sum(member.file_size for member in archive.infolist())
    sheets: Sheets = {}
    names, n_cells = [], 0
    with _load(path, is_zipped) as book:
        for name in (sheet.name for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet):
            sheet = book.get_sheet_by_name(name, load_merged_cells=merges is None)
            if sheet.end is None:
                continue
            names.append(name)
            if options.variable in (None, name):
                n_rows, n_columns = sheet.end[0] + 1, sheet.end[1] + 1
                check_extent(path.name, n_rows, n_columns, n_bytes, limits)
                n_cells += n_rows * n_columns
                limits.check_shape({f"all sheets of {path.name}": n_cells})
                rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
                _fill_merged(rows, sheet.merged_cell_ranges if merges is None else merges[name])
                sheets[name] = _grid(rows)
    if not names:
        raise InputError(f"Every sheet of {path.name} is empty.")
    check_variable(path.name, options.variable, names, "sheet")
    return Opened("Excel" if merges is None else "OpenDocument", tuple(names), options.variable, sheets)


def _load(path: Path, is_zipped: bool) -> CalamineWorkbook:
    """Open a workbook by its content, since .xls and .xlsx are often mixed up."""
    try:
        if path.suffix.lower() == ".xls" and not is_zipped:  # only this way tells a password from damage
            return CalamineWorkbook.from_path(path)
        with path.open("rb") as stream:
            return CalamineWorkbook.from_filelike(stream)
    except Exception as error:
        if isinstance(error, PasswordError) or _ENCRYPTED in path.read_bytes():
            raise InputError(f"{path.name} is protected by a password. Save a copy without one.") from None
        raise


def _fill_merged(rows: list[list[Any]], merges: Sequence[Merge]) -> None:
    """Repeat a merged cell over its range. A title, alone in its row and first in the table, stays one cell."""
    inside = [(first, last) for first, last in merges if first[0] < len(rows) and first[1] < len(rows[0])]
    start = min((next((n for n, cell in enumerate(row) if cell != ""), len(row)) for row in rows), default=0)
    for (top, left), (bottom, right) in sorted(inside):
        if left <= start and right > left and sum(cell != "" for cell in rows[top]) == 1:
            continue
        for row in rows[top : bottom + 1]:
            row[left : right + 1] = [rows[top][left]] * len(row[left : right + 1])


def _grid(rows: list[list[Any]]) -> Grid:
    """Write every cell as text."""
    columns = (pl.Series(f"column_{n + 1}", map(_text, c), pl.String) for n, c in enumerate(zip(*rows, strict=True)))
    return pl.DataFrame(list(columns))


def _text(cell: Any) -> str:
    """Write a cell in full precision, whatever format the sheet shows it in."""
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    if isinstance(cell, str):
        return cell
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, date | time):
        return cell.isoformat().removesuffix("T00:00:00")
    return cell.value if isinstance(cell, CellError) else str(cell)
