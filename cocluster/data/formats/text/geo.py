"""GEO's series matrices: lines about the series and its samples, and then a table of probes by samples."""

import csv
import io
from dataclasses import replace
from itertools import chain, takewhile
from typing import TextIO

import numpy as np

from cocluster.data.formats.table import Table
from cocluster.data.formats.text.delimited import read_rows
from cocluster.data.formats.text.dialect import Dialect, guess_separator
from cocluster.data.settings import ReadOptions
from cocluster.errors import InputError


def is_geo(head: list[str]) -> bool:
    """Tell whether these are the first lines of a series matrix."""
    return any(line.lstrip('"').startswith("!Series_") for line in head[:10])


def read_geo(name: str, head: list[str], text: TextIO, options: ReadOptions) -> Table:
    """Read the table. The samples' characteristics, such as ``time: 2h``, and their titles are its metadata."""
    separator, lines = guess_separator(head), iter(io.StringIO("".join(head)))
    reader = csv.reader(chain(lines, text), delimiter=separator)
    try:
        above = [*takewhile(lambda row: "".join(row).strip() != "!series_matrix_table_begin", reader)]
        dialect = Dialect(separator, tuple(cell.strip() for cell in next(filter(any, reader))), 0, reader.line_num)
    except (StopIteration, csv.Error):
        raise InputError(f"{name} is cut short or damaged: it ends before its values begin.") from None
    as_read = ReadOptions(describing=dialect.names[:1], decimal=options.decimal)
    table = read_rows(name, "".join(lines), text, dialect, as_read, as_text=False)
    if table.columns[0].text().text_at(table.n_rows - 1) != "!series_matrix_table_end":
        raise InputError(f"{name} is cut short: its table has no last line.")
    if table.n_rows == 1:
        raise InputError(f"{name} describes samples but holds no values. They are among the series' other files.")
    about: dict[str, dict[str, str]] = {}
    for kind, *cells in sorted(filter(None, above), key=lambda row: row[0] == "!Sample_title"):
        for sample, cell in zip(dialect.names[1:], cells, strict=False):
            if kind == "!Sample_title" or (kind.startswith("!Sample_characteristics") and ":" in cell):
                field, entry = ("title", cell) if kind == "!Sample_title" else cell.split(":", 1)
                about.setdefault(field.strip(), {})[sample] = entry
    return replace(table.take(np.arange(table.n_rows - 1)), notes=(), n_labels=1, is_keyed=True, about=about)
