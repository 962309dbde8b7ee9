"""The sheets of a workbook as tables."""

import re
from collections import Counter
from contextlib import suppress
from dataclasses import replace

import polars as pl

from cocluster.data.formats.numerals import is_missing, is_number
from cocluster.data.formats.opened import Grid, Opened, Sheets, Slices
from cocluster.data.formats.table import Table
from cocluster.data.formats.text.delimited import read_grid
from cocluster.data.settings import ReadOptions
from cocluster.errors import InputError, QuestionError, listing

_N_SAMPLED_ROWS = 1000
_REMARKS = re.compile(r"\W*(read[ _-]?me|notes?|about|info(rmation)?|legend|contents|description)\W*", re.IGNORECASE)


def with_tables(name: str, opened: Opened, sheets: Sheets, options: ReadOptions, as_text: bool) -> Opened:
    """Take a single sheet as a table, and several as slices. With `as_text` they are tables of labels."""
    if as_text:
        return replace(opened, content=Slices(name, "sheet", {**_label_tables(name, sheets, options)}))
    kept = {sheet: grid for sheet, grid in sheets.items() if holds_values(sheet, grid)} or sheets
    if left := [sheet for sheet in sheets if sheet not in kept]:
        opened = replace(opened, notes=(f"These sheets hold no table of numbers, and were left out: {listing(left)}.",))
    if len(kept) == 1:
        return replace(opened, content=read_grid(name, next(iter(kept.values())), options))
    try:
        return replace(opened, content=Slices(name, "sheet", {**_tables(name, kept, options)}))
    except QuestionError:
        raise
    except InputError as error:
        return replace(opened, content=None, problem=f"{error} Or choose one sheet: {listing(list(kept), 12)}.")


def _label_tables(name: str, sheets: Sheets, options: ReadOptions) -> dict[str, Table]:
    """Read as text each sheet that holds a table."""
    tables = {}
    for sheet, grid in sheets.items():
        with suppress(InputError):  # a sheet of remarks is no table
            tables[sheet] = read_grid(name, grid, options, as_text=True)
    if not tables:
        raise InputError(f"No sheet of {name} holds a table with a header and two or more columns.")
    return tables


def holds_values(sheet: str, grid: Grid) -> bool:
    """Tell a sheet with numbers in a table from one of remarks, which may hold a version or a count."""
    cells = pl.concat(grid.head(_N_SAMPLED_ROWS).get_columns(), rechunk=True)
    n_numbers = (is_number(cells) & ~is_missing(cells)).sum()
    is_remarks = _REMARKS.fullmatch(sheet) and 2 * n_numbers <= (~is_missing(cells)).sum()
    return grid.width > 1 and n_numbers > 1 and not is_remarks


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
