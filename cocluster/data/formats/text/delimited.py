"""CSV and TSV files as tables, read a block at a time so that the file's text is never all in memory."""

import csv
import io
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from typing import TextIO

import polars as pl

from cocluster.data.formats.table import Column, NumberColumn, Table
from cocluster.data.formats.text.builders import Builder, builders_for, plain_types
from cocluster.data.formats.text.dialect import Dialect, guess_dialect
from cocluster.data.formats.text.headers import number_in
from cocluster.data.plan import Revision
from cocluster.data.settings import ReadOptions
from cocluster.errors import InputError, listing

BLOCK_CHARS = 1 << 22
_MAX_LINE_CHARS = 1 << 22
HEAD_LINES = 200
_MIN_HEAD_LINES = 12
_HEAD_CHARS = 1 << 18
_MAX_QUOTED_LINES = 100
# Each column of a block has a fixed cost, so a wide table is read in larger blocks.
_COLUMNS_PER_BLOCK = 300
_MAX_BLOCKS_AT_ONCE = 8


def read_head(text: TextIO, name: str) -> list[str]:
    """Read enough lines to tell how a file is laid out."""
    head: list[str] = []
    n_chars = 0
    while len(head) < (HEAD_LINES if n_chars < _HEAD_CHARS else _MIN_HEAD_LINES) and (line := _read_line(text, name)):
        head.append(line.removeprefix("\ufeff"))
        n_chars += len(line)
    return head


def read_delimited(
    name: str, head: list[str], text: TextIO, options: ReadOptions, as_text: bool = False, separator: str | None = None
) -> Table:
    """Read the `head` of a file and the rest of its `text` into a table; with `as_text`, every column stays text."""
    try:
        dialect = guess_dialect(name, head, options, separator)
    except csv.Error:
        raise InputError(f"{name} is not a table, or has a quotation mark that is never closed.") from None
    notes = []
    if dialect.n_title_lines:
        notes.append(f"The table starts on line {dialect.n_title_lines + 1}; the lines above it were skipped.")
    if not dialect.has_header and options.header is None:
        notes.append("The first row holds values, so there is no header. The columns count from 1.")
    table = read_rows(name, "".join(head[dialect.n_head_lines :]), text, dialect, options, as_text)
    if levels := dialect.levels:
        names = dialect.names[len(levels.labels) :]
        about = {level: dict(zip(names, cells, strict=False)) for level, cells in levels.cells.items()}
        n_labels = len(set(table.names) - set(names))
        table = replace(table, about=about, n_labels=n_labels, n_header_rows=len(about))
        notes.append(Revision(f"The header has {len(about)} rows: {listing(list(about))}."))
    return replace(table, notes=(*notes, *table.notes))


def read_grid(name: str, grid: pl.DataFrame, options: ReadOptions, as_text: bool = False) -> Table:
    """Read a worksheet's cells just as a text file's, so that both find the same titles and headers."""
    text = io.StringIO(grid.write_csv(include_header=False))
    return read_delimited(name, read_head(text, name), text, options, as_text, ",")


def read_rows(name: str, start: str, text: TextIO, dialect: Dialect, options: ReadOptions, as_text: bool) -> Table:
    """Gather the rows below the header, without the blank rows and the blank columns that have no name."""
    first_row = row = dialect.n_head_lines + 1
    blank_rows: list[int] = []
    builders: list[Builder] = []
    short_rows: list[int] = []
    names, is_plain = dialect.keyed_names, True
    n_chars = BLOCK_CHARS * min(1 + len(dialect.names) // _COLUMNS_PER_BLOCK, _MAX_BLOCKS_AT_ONCE)
    for block in _ahead(_blocks(start, text, name, n_chars)):
        types = {column: dtype for builder in builders for column, dtype in builder.types().items()}
        if row == first_row and len(block) >= n_chars and not as_text:
            head = _parse_strictly(start, dialect, {})
            types = {} if head is None or head.is_empty() else plain_types(head, names, dialect.separator, options)
        cells = _parse_strictly(block, dialect, types) if is_plain and types else None
        is_plain = cells is not None or not builders
        cells = _parse(block, dialect, name, row) if cells is None else cells
        short = _short_rows(block, cells, dialect)
        if not as_text and not short_rows and _is_cut_off(block, short, len(cells)):
            raise InputError(
                f"{name} seems to be cut short: it ends in the middle of row {row + len(cells) - 1:,}. "
                "Copy the file again, or complete or delete that row."
            )
        short_rows += [row + position for position in short]
        is_blank = _blank_rows(cells)
        blank_rows += (is_blank.arg_true() + row).to_list()
        row += len(cells)
        cells = cells.filter(~is_blank) if is_blank.any() else cells
        if len(cells):
            builders = builders or builders_for(
                cells, names, len(block) >= n_chars, as_text, dialect.separator, options
            )
            for builder in builders:
                builder.add(cells)
    if not builders:
        raise InputError(f"{name} has a header but no rows of data.")
    found = {names[c.name]: replace(c, name=names[c.name]) for builder in builders for c in builder.finish()}
    headings = dict(zip(dialect.names, dialect.headings, strict=True))
    columns = tuple(found[n] for n in dialect.names if (headings[n] and dialect.has_header) or not _is_blank(found[n]))
    n_rows = row - first_row - len(blank_rows)
    return Table(name, columns, n_rows, first_row, blank_rows, _short_notes(short_rows), headings, dialect.has_header)


def _short_rows(block: str, cells: pl.DataFrame, dialect: Dialect) -> dict[int, list[str]]:
    """Return the rows that end before the last heading, by position. Two quick counts clear nearly every block."""
    width = max((n + 1 for n, heading in enumerate(dialect.headings) if heading), default=1)
    last = cells[:, width - 1]
    if not (last.has_nulls() or (last.dtype == pl.String and (last == "").any())):
        return {}
    if block.endswith("\n") and block.count(dialect.separator) == len(cells) * (cells.width - 1):
        return {}
    rows = csv.reader(io.StringIO(block), delimiter=dialect.separator, skipinitialspace=True)
    short: dict[int, list[str]] = {}
    with suppress(csv.Error):  # a field that is too long for this reader, though not for Polars
        short.update((n, row) for n, row in enumerate(rows) if len(row) < width and "".join(row).strip())
    return short


def _is_cut_off(block: str, short: dict[int, list[str]], n_rows: int) -> bool:
    """Tell whether the only short row is an unfinished last line of values. Some programs drop all final blanks."""
    is_last = list(short) == [n_rows - 1] and not block.endswith("\n")
    return is_last and any(number_in(cell) is not None for cell in short[n_rows - 1][1:])


def _short_notes(rows: list[int]) -> tuple[str, ...]:
    """Point out rows that have too few fields."""
    if not rows:
        return ()
    which = f"Row {rows[0]:,} has" if len(rows) == 1 else f"{len(rows):,} rows, from row {rows[0]:,} on, have"
    return (f"{which} fewer fields than the header. The absent ones were read as blank.",)


def _is_blank(column: Column) -> bool:
    """Tell whether a column holds nothing."""
    return not isinstance(column, NumberColumn) and column.n_distinct == 1 and not column.texts[0]


def _read_line(text: TextIO, name: str) -> str:
    """Read the rest of a line, if it is of a length that a table could have."""
    line = text.readline(_MAX_LINE_CHARS)
    if len(line) == _MAX_LINE_CHARS:
        raise InputError(f"{name} is not a table: it has a line of more than {_MAX_LINE_CHARS:,} characters.")
    return line


def _blocks(start: str, text: TextIO, name: str, n_chars: int) -> Iterator[str]:
    """Cut the text into blocks of whole rows."""
    while block := "".join((start, text.read(n_chars), _read_line(text, name))):
        start = ""
        more: list[str] = []
        is_open = '"' in block and block.count('"') % 2
        while is_open and len(more) < _MAX_QUOTED_LINES:
            more.append(_read_line(text, name))
            is_open = more[-1].count('"') % 2 == 0
        yield block + "".join(more)


def _ahead(blocks: Iterator[str]) -> Iterator[str]:
    """Read each block while the one before it is parsed."""
    with ThreadPoolExecutor(1) as reader:
        coming = reader.submit(next, blocks, "")
        while block := coming.result():
            coming = reader.submit(next, blocks, "")
            yield block


def _parse_strictly(block: str, dialect: Dialect, types: Mapping[str, pl.DataType]) -> pl.DataFrame | None:
    """Split a block into cells of the given types, if it is strict CSV and they fit."""
    schema = {name: types.get(name, pl.String()) for name in dialect.keyed_names}
    if dialect.separator != " " and not ('"' in block and f'{dialect.separator} "' in block):
        with suppress(pl.exceptions.PolarsError):
            return pl.read_csv(block.encode(), has_header=False, separator=dialect.separator, schema=schema)
    return None


def _parse(block: str, dialect: Dialect, name: str, first_row: int) -> pl.DataFrame:
    """Split a block into text cells. Polars takes strict CSV; the rest needs Python's slower, more lenient reader."""
    if (strict := _parse_strictly(block, dialect, {})) is not None:
        return strict
    schema = dict.fromkeys(dialect.keyed_names, pl.String)
    rows: list[list[str]] = []
    try:
        for cells in csv.reader(chain(io.StringIO(block), ["\n"]), delimiter=dialect.separator, skipinitialspace=True):
            if any(cell.strip() for cell in cells[len(schema) :]):
                raise InputError(
                    f"{name}, row {first_row + len(rows):,} has {len(cells)} fields, where the table has "
                    f"{len(schema)}. A label or number that holds the separator needs quotation marks."
                )
            rows.append(cells[: len(schema)] + [""] * (len(schema) - len(cells)))
        # The empty line that was added comes back as a row of its own, unless a quotation swallowed it.
        if any(rows.pop()):
            raise csv.Error
    except csv.Error:
        raise InputError(f"{name}, row {first_row + len(rows):,} has a quotation mark that is never closed.") from None
    return pl.DataFrame(rows, schema=schema, orient="row")


def _blank_rows(cells: pl.DataFrame) -> pl.Series:
    """Mark the rows that hold nothing but spaces. A look at the start of the last cell rules out nearly all."""
    last = cells[:, -1]
    is_blank = last.is_null() if last.dtype == pl.Float64 else (last.cast(pl.String) < "!").fill_null(True)
    for column in range(cells.width):
        if not is_blank.any():
            break
        is_blank &= cells[:, column].cast(pl.String).fill_null("").str.strip_chars() == ""
    return is_blank
