"""CSV and TSV files as tables, read a block at a time so that the file's text is never all in memory."""

import csv
import io
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import TextIO

import numpy as np
import polars as pl

from cocluster.data.dialect import Dialect, guess_dialect
from cocluster.data.numerals import guess_decimal, parse_numbers
from cocluster.data.settings import ReadOptions
from cocluster.data.source import open_text
from cocluster.data.table import Column, NumberColumn, Table, TextColumn
from cocluster.errors import InputError
from cocluster.limits import Limits

_BLOCK_CHARS = 1 << 22
_MAX_LINE_CHARS = 1 << 22
_HEAD_LINES = 200
_MAX_QUOTED_LINES = 100
_MAX_FRACTIONAL_LABELS = 20_000
_SAMPLE_CELLS = 2_000


def read_delimited(path: Path, options: ReadOptions, limits: Limits) -> Table:
    """Read a delimited text file, plain or gzipped, into a table. Columns that are wholly blank are left out."""
    with open_text(path, options.encoding, limits) as text:
        head = [line.removeprefix("\ufeff") for _ in range(_HEAD_LINES) if (line := _read_line(text, path.name))]
        try:
            dialect = guess_dialect(path.name, head)
        except csv.Error:
            raise InputError(f"{path.name} is not a table, or has a quotation mark that is never closed.") from None
        notes = []
        if dialect.n_title_lines:
            notes.append(f"The header is on line {dialect.n_title_lines + 1}; the lines above it were skipped.")
        if not options.encoding and not text.encoding.startswith("utf"):
            notes.append(f"The text was read as {text.encoding}. If labels look wrong, save the file as CSV UTF-8.")
        blocks = _blocks("".join(head[dialect.n_head_lines :]), text, path.name)
        return _collect(path.name, blocks, dialect, options, tuple(notes))


def _read_line(text: TextIO, name: str) -> str:
    """Read the rest of a line, if it is of a length that a table could have."""
    line = text.readline(_MAX_LINE_CHARS)
    if len(line) == _MAX_LINE_CHARS:
        raise InputError(f"{name} is not a table: it has a line of more than {_MAX_LINE_CHARS:,} characters.")
    return line


def _blocks(start: str, text: TextIO, name: str) -> Iterator[str]:
    """Cut the text into blocks of whole rows."""
    while block := start + text.read(_BLOCK_CHARS) + _read_line(text, name):
        start = ""
        more: list[str] = []
        is_open = '"' in block and block.count('"') % 2
        while is_open and len(more) < _MAX_QUOTED_LINES:
            more.append(_read_line(text, name))
            is_open = more[-1].count('"') % 2 == 0
        yield block + "".join(more)


def _collect(name: str, blocks: Iterator[str], dialect: Dialect, options: ReadOptions, notes: tuple[str, ...]) -> Table:
    """Gather the blocks' cells column by column, without the blank rows."""
    first_row = row = dialect.n_head_lines + 1
    blank_rows: list[int] = []
    builders: list[_Numbers | _Texts] = []
    for block in blocks:
        cells = _parse(block, dialect, name, row)
        is_blank = _blank_rows(cells)
        blank_rows += (is_blank.arg_true() + row).to_list()
        row += len(cells)
        cells = cells.filter(~is_blank)
        if len(cells):
            is_large = len(block) >= _BLOCK_CHARS
            builders = builders or [_builder(column, is_large, dialect, options) for column in cells]
            for builder, column in zip(builders, cells, strict=True):
                builder.add(column)
    if not builders:
        raise InputError(f"{name} has a header but no rows of data.")
    columns = [builder.finish() for builder in builders]
    filled = tuple(c for c in columns if isinstance(c, NumberColumn) or c.n_distinct > 1 or c.texts[0])
    return Table(name, filled, row - first_row - len(blank_rows), first_row, blank_rows, notes)


def _parse(block: str, dialect: Dialect, name: str, first_row: int) -> pl.DataFrame:
    """Split a block into text cells. Polars takes strict CSV; the rest needs Python's slower, more lenient reader."""
    schema = dict.fromkeys(dialect.names, pl.String)
    if dialect.separator != " " and not ('"' in block and f'{dialect.separator} "' in block):
        with suppress(pl.exceptions.PolarsError):
            return pl.read_csv(block.encode(), has_header=False, separator=dialect.separator, schema=schema)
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
    is_blank = (cells[:, -1] < "!").fill_null(True)
    for column in reversed(cells.get_columns()):
        if not is_blank.any():
            break
        is_blank &= column.fill_null("").str.strip_chars() == ""
    return is_blank


def _builder(cells: pl.Series, is_large: bool, dialect: Dialect, options: ReadOptions) -> "_Numbers | _Texts":
    """Keep a column as text, unless the first block of a large file shows measurements, which would be slow to keep."""
    if is_large and cells.name not in (options.modes or ()):
        sample = cells.gather_every(max(1, len(cells) // _SAMPLE_CELLS))
        decimal, unclear = (options.decimal, None) if options.decimal else guess_decimal(sample, dialect.separator)
        numbers = parse_numbers(sample, decimal).drop_nans()
        if not unclear and 2 * numbers.null_count() < len(numbers):
            n_distinct = cells.n_unique()
            if 2 * n_distinct > len(cells) or (n_distinct > _MAX_FRACTIONAL_LABELS and (numbers % 1 != 0).any()):
                return _Numbers(cells.name, decimal, dialect.separator, is_settled=options.decimal is not None)
    return _Texts(cells.name, options.decimal, dialect.separator)


class _Texts:
    """Gathers a column as codes."""

    def __init__(self, name: str, decimal: str | None, separator: str) -> None:
        self.name, self.decimal, self.separator = name, decimal, separator
        self.dtype = pl.Categorical(pl.Categories.random())
        self.parts: list[pl.Series] = []

    def add(self, cells: pl.Series) -> None:
        """Take one block's cells."""
        self.parts.append(cells.cast(self.dtype))

    def finish(self) -> Column:
        """Hand over the column."""
        parts, self.parts = self.parts, []
        return TextColumn.of(self.name, pl.concat(parts), self.decimal, self.separator)


class _Numbers:
    """Gathers a column as numbers."""

    def __init__(self, name: str, decimal: str, separator: str, is_settled: bool) -> None:
        self.name, self.decimal, self.separator, self.is_settled = name, decimal, separator, is_settled
        self.parts: list[pl.Series] = []
        self.stray: tuple[int, str] | None = None
        self.unclear: str | None = None

    def add(self, cells: pl.Series) -> None:
        """Take one block's cells."""
        numbers = parse_numbers(cells, self.decimal)
        self.is_settled = self.is_settled or (numbers % 1 > 0).filter(numbers.is_finite()).any()
        if not self.is_settled and not self.unclear:
            self.unclear = guess_decimal(cells.filter(cells.str.contains("[.,]")), self.separator)[1]
        if self.stray is None and numbers.has_nulls():
            position = numbers.is_null().arg_true()[0]
            self.stray = sum(map(len, self.parts)) + position, cells[position]
        self.parts.append(numbers)

    def finish(self) -> Column:
        """Hand over the column."""
        parts, self.parts = self.parts, []
        values = np.concatenate([part.to_numpy() for part in parts])
        return NumberColumn(self.name, values, self.stray, None if self.is_settled else self.unclear)
