"""GCT 1.2 and 1.3: a matrix below a version line and a line of sizes, with metadata above and beside it."""

import csv
import re
from dataclasses import replace
from itertools import chain
from typing import TextIO

import numpy as np

from cocluster.data.formats.table import Column, Table, TextColumn
from cocluster.data.formats.text.delimited import read_rows
from cocluster.data.formats.text.dialect import Dialect, guess_separator, unique_names
from cocluster.data.plan import Revision
from cocluster.data.settings import ReadOptions
from cocluster.errors import InputError

_VERSION = re.compile(r'"?#(1[.,][23])"?[\s,;|"]*')
_CODE = -666
_MISSING = rf"^{_CODE}([.,]0*)?$"
_N_TITLE_LINES = 10


def gct_version(head: list[str]) -> str | None:
    """Return the version, if these are the first lines of a GCT file."""
    matches = (_VERSION.fullmatch(line) for line in head[:_N_TITLE_LINES])
    return next((match[1].replace(",", ".") for match in matches if match), None)


def read_gct(name: str, head: list[str], text: TextIO, options: ReadOptions) -> Table:
    """Read a GCT file as the table of its rows, with the metadata of its samples."""
    separator = guess_separator(head[2:])
    reader = csv.reader(chain(head, text), delimiter=separator, skipinitialspace=separator == " ")
    rows = ([cell.strip() for cell in row] for row in reader if any(map(str.strip, row)))
    try:
        next(row for row in rows if _VERSION.fullmatch(separator.join(row)))
        n_rows, n_columns, n_row_fields, n_column_fields = _sizes(name, next(rows), gct_version(head))
        header = next(row for row in rows if any(row[1:]))
        metadata = [next(rows) for _ in range(n_column_fields)]
    except (StopIteration, csv.Error):
        raise InputError(f"{name} is cut short or damaged: it ends before its values begin.") from None
    n_ids = 1 + n_row_fields
    names = unique_names(header)
    ids = names[:n_ids]
    dialect = Dialect(separator, tuple(header), 0, reader.line_num)
    as_read = ReadOptions(describing=ids, decimal=options.decimal)
    table = read_rows(name, "".join(head[reader.line_num :]), text, dialect, as_read, as_text=False)
    samples = [column for column in table.columns if column.name not in ids]
    if (table.n_rows, len(samples)) != (n_rows, n_columns):
        raise InputError(
            f"{name} says that it has {n_rows:,} rows and {n_columns:,} samples, but it has {table.n_rows:,} rows "
            f"and {len(samples):,} samples. It may be cut short; if it was edited, correct its second line."
        )
    is_genes = gct_version(head) == "1.2" or any("gene" in field.lower() for field in ids)
    key, *fields = (column.text() for column in table.columns if column.name in ids)
    key = replace(key, name="gene" if is_genes and "gene" not in names else key.name)
    fields = [TextColumn.of_texts(field.name, field.cells().str.replace(_MISSING, "")) for field in fields]
    about = {
        field: {sample: re.sub(_MISSING, "", cell) for sample, cell in zip(names, row, strict=False)}
        for field, row in zip(unique_names([row[0] for row in metadata]), metadata, strict=True)
    }
    values = [_without_code(column) for column in samples]
    if any(new is not old for new, old in zip(values, samples, strict=True)):
        table = table.noted(Revision(f"Values of {_CODE} are missing, as the format has it."))
    return replace(table, columns=(key, *fields, *values), n_labels=1 + len(fields), is_keyed=True, about=about)


def _sizes(name: str, cells: list[str], version: str | None) -> list[int]:
    """Return the numbers of rows, of samples, and of the fields that describe each."""
    sizes = " ".join(cells).split()
    n_expected = 2 if version == "1.2" else 4
    if len(sizes) not in (2, n_expected) or not all(re.fullmatch(r"[0-9]{1,12}", size) for size in sizes):
        raise InputError(f"The second line of {name} should give its size, as {n_expected} whole numbers.")
    return [*map(int, sizes), int(version == "1.2"), 0][:4]


def _without_code(column: Column) -> Column:
    """Blank the values that stand for a missing one."""
    numbers = column.numbers()
    is_code = numbers.values == _CODE
    return replace(numbers, values=np.where(is_code, np.nan, numbers.values)) if is_code.any() else column
