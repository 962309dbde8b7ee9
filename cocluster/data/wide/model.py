"""A block of values with labels down its side and across its top: what every wide layout is read into."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from cocluster.data.assemble import checked_values
from cocluster.data.formats.matrix import Matrix
from cocluster.data.formats.numerals import guess_decimal
from cocluster.data.formats.table import Column, NumberColumn, Table, TextColumn
from cocluster.data.settings import ReadOptions
from cocluster.errors import InputError, QuestionError, listing
from cocluster.tensor import Floats


@dataclass(frozen=True, eq=False)
class Wide:
    """Columns of values, and what is known about their rows and about each of them.

    Attributes
    ----------
    rows : Table
        The columns of labels. There may be none.
    values : sequence of ndarray of shape (n_rows,)
    headings : TextColumn
        The name of each column of values.
    sheet : tuple of TextColumn
        Sample metadata, with a cell for each column of values.
    is_keyed : bool
        Whether the format says that the first column of labels names the rows.
    """

    rows: Table
    values: Sequence[Floats]
    headings: TextColumn
    sheet: tuple[TextColumn, ...] = ()
    is_keyed: bool = False

    @property
    def ids(self) -> list[TextColumn]:
        """The columns of labels."""
        return [column for column in self.rows.columns if isinstance(column, TextColumn)]

    def noted(self, *notes: str) -> "Wide":
        """Return the same block with further notes."""
        return replace(self, rows=replace(self.rows, notes=(*self.rows.notes, *notes)))


def wide_of(table: Table, ids: Sequence[Column], measured: Sequence[Column], options: ReadOptions) -> Wide:
    """Read some of a table's columns as values, checking every cell."""
    measured = [column for column in measured if column.name not in options.ignore]
    if not measured:
        raise InputError(f"{table.name} has no columns of numbers to take as the values.")
    numbers = _as_numbers(measured)
    if len(numbers) > 1 and all(map(_starts_with_word, numbers)):
        raise InputError(
            f"{table.name}, row {table.row(0):,} holds words where values should be: it seems to be a second header. "
            "Join the two into names such as IFNG_24, or move it to a sample sheet."
        )
    values = [checked_values(table, column) for column in numbers]
    empty = [c.name for c, cells in zip(measured, values, strict=True) if np.isnan(cells[0]) and np.isnan(cells).all()]
    if not ids and table.has_header and measured[0].name in set(empty) - set(options.measured):
        raise QuestionError(
            f"In {table.name}, the first column, {empty[0]!r}, is empty, so the rows have no labels. "
            "Fill it in, or leave it out.",
            "ignore",
        )
    notes = [f"These columns have no values, and are missing throughout: {listing(empty)}."] if empty else []
    headings = [table.headings.get(column.name) or column.name for column in measured]
    rows = replace(table, columns=tuple(map(as_text, ids)))
    return Wide(rows, values, TextColumn.of_texts("column", headings)).noted(*notes)


def _starts_with_word(column: NumberColumn) -> bool:
    """Tell whether a column's first cell is a word, and numbers follow it."""
    position, text = column.stray or (None, "")
    return position == 0 and text[:1].isalpha() and not np.isnan(column.values).all()


def wide_of_matrix(matrix: Matrix) -> Wide:
    """Take a matrix that came with its own metadata."""
    ids = (TextColumn.of_texts(matrix.feature_mode, list(matrix.features)), *_text_columns(matrix.feature_table))
    rows = Table(matrix.name, ids, len(matrix.features), first_row=1, notes=matrix.notes)
    headings = TextColumn.of_texts("column", list(matrix.samples))
    values = matrix.values
    if callable(values):
        totals, counts = values(np.arange(len(matrix.samples)), len(matrix.samples))
        values = np.where(counts > 0, totals, np.nan)
    return Wide(rows, list(values.T), headings, _text_columns(matrix.sample_table), is_keyed=True)


def transposed(wide: Wide, key: TextColumn) -> Wide:
    """Swap rows and columns, for a matrix whose samples are the rows that `key` names."""
    values = np.stack(wide.values, axis=1)
    rows = Table(wide.rows.name, (replace(wide.headings, name="feature"),), values.shape[1], 1, notes=wide.rows.notes)
    own = tuple(column for column in wide.ids if column is not key)
    return Wide(rows, list(values), replace(key, name="column"), own, is_keyed=True)


def _text_columns(frame: pl.DataFrame | None) -> tuple[TextColumn, ...]:
    """Code each column of a frame."""
    return () if frame is None else tuple(TextColumn.of_texts(column.name, column.cast(pl.String)) for column in frame)


def as_text(column: Column) -> TextColumn:
    """Write numbers that turn out to be labels back as text."""
    if isinstance(column, TextColumn):
        return column
    cells = pl.Series(column.values).fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return TextColumn.of_texts(column.name, cells)


def _as_numbers(columns: Sequence[Column]) -> list[NumberColumn]:
    """Convert columns with one decimal mark, which a cell in any of them may settle."""
    open_texts = [column for column in columns if isinstance(column, TextColumn) and not column.decimal]
    if open_texts:
        decimal, unclear = guess_decimal(pl.concat([column.texts for column in open_texts]), open_texts[0].separator)
        if not unclear:
            columns = [replace(c, decimal=c.decimal or decimal) if isinstance(c, TextColumn) else c for c in columns]
    return [column.numbers() for column in columns]
