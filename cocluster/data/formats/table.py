"""A table of cells: what every tabular format is read into, before any column has a role."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from cocluster.data.formats.numerals import guess_decimal, is_missing, is_number, parse_numbers
from cocluster.errors import InputError, listing
from cocluster.tensor import Floats, Ints

_PIECE_ROWS = 1 << 18


@dataclass(frozen=True, eq=False)
class NumberColumn:
    """A column of measurements, too varied to keep as text.

    Attributes
    ----------
    values : ndarray of shape (n_rows,)
        NaN where a cell is missing or is not a number.
    stray : (int, str) or None
        The position and text of the first cell that is neither a number nor missing.
    unclear : str or None
        A cell, such as "1,234", whose decimal mark the column leaves open.
    is_finite : bool
        Whether the values are already known to hold no infinity.
    """

    name: str
    values: Floats
    stray: tuple[int, str] | None = None
    unclear: str | None = None
    is_finite: bool = False

    def numbers(self) -> Self:
        """Return the column as numbers."""
        return self


@dataclass(frozen=True, eq=False)
class TextColumn:
    """A column kept exactly as text: row i holds ``texts[codes[i]]``, and a blank cell is the empty text.

    `decimal` (None if it is to be guessed) and the file's `separator` say how to read the texts as numbers.
    """

    name: str
    codes: Ints
    texts: pl.Series
    decimal: str | None = None
    separator: str = ","

    @classmethod
    def of(cls, name: str, cells: pl.Series, decimal: str | None = None, separator: str = ",") -> Self:
        """Code a Categorical series. Padding and the two ways to store an accent do not make labels differ."""
        cells = cells.alias("").fill_null("")  # Polars takes some names for patterns
        raw = cells.unique()
        tidy = raw.cast(pl.String).str.strip_chars().str.strip_chars("\0\u200b\ufeff").str.normalize("NFC")
        texts, ids = tidy.unique().sort(), raw.to_physical().to_numpy()
        lookup = np.zeros(ids.max() + 1, np.min_scalar_type(len(texts)))
        lookup[ids] = texts.search_sorted(tidy).to_numpy()
        codes = np.concatenate([lookup[chunk.to_numpy()] for chunk in cells.to_physical().get_chunks()])
        return cls(name, codes, texts, decimal, separator)

    @classmethod
    def of_texts(cls, name: str, cells: Sequence[str] | pl.Series) -> Self:
        """Code plain texts."""
        return cls.of(name, pl.Series("", cells, pl.String).cast(pl.Categorical(pl.Categories.random())))

    def take(self, positions: Ints) -> Self:
        """Return the column of some rows, with only the texts that they hold."""
        used, codes = np.unique(self.codes[positions], return_inverse=True)
        return replace(self, codes=codes, texts=self.texts.gather(used))

    def cells(self) -> pl.Series:
        """Return every row's text."""
        return self.texts.gather(self.codes)

    @property
    def n_distinct(self) -> int:
        """The number of different texts."""
        return len(self.texts)

    @cached_property
    def counts(self) -> Ints:
        """How many rows hold each text."""
        # Counting widens the codes, so it is done in pieces.
        pieces = np.array_split(self.codes, 1 + len(self.codes) // _PIECE_ROWS)
        return np.sum([np.bincount(piece, minlength=self.n_distinct) for piece in pieces], axis=0)

    @cached_property
    def evenness(self) -> float:
        """The entropy of the cells as a share of its maximum: 1 if all texts are equally common."""
        shares = self.counts / len(self.codes)
        return round(float(-(shares @ np.log(shares)) / np.log(len(shares))), 9) if len(shares) > 1 else 1.0

    @cached_property
    def number_share(self) -> float:
        """The share of numbers among the cells that are not missing; NaN if all are."""
        present = ~is_missing(self.texts).to_numpy()
        numeric = is_number(self.texts).to_numpy() & present
        if not numeric.any():
            return 0.0 if present.any() else np.nan
        return float(self.counts[numeric].sum() / self.counts[present].sum())

    @property
    def is_numeric(self) -> bool:
        """Whether most cells that are not missing are numbers."""
        return self.number_share > 0.5

    def numbers(self) -> NumberColumn:
        """Return the column as numbers."""
        decimal, unclear = (self.decimal, None) if self.decimal else guess_decimal(self.texts, self.separator)
        parsed = parse_numbers(self.texts, decimal)
        stray = None
        if parsed.has_nulls():
            position = int(parsed.is_null().to_numpy()[self.codes].argmax())
            stray = position, self.text_at(position)
        return NumberColumn(self.name, parsed.to_numpy()[self.codes], stray, unclear)

    def text_at(self, position: int) -> str:
        """Return one cell."""
        return self.texts[int(self.codes[position])]

    def per_label(self, mode: "TextColumn") -> Ints | None:
        """Return this column's code for each text of `mode`, or None if some text of `mode` has several."""
        if self.n_distinct > mode.n_distinct:
            return None
        found = np.zeros(mode.n_distinct, self.codes.dtype)
        # A thin sample of the rows rules out most pairs.
        for rows in (slice(None, None, 101), slice(None)):
            found[mode.codes[rows]] = self.codes[rows]
            if not np.array_equal(found[mode.codes[rows]], self.codes[rows]):
                return None
        return found


Column = NumberColumn | TextColumn


@dataclass(frozen=True, eq=False)
class Table:
    """Named columns of equal length.

    Attributes
    ----------
    name : str
        The file's name, without its folder.
    columns : tuple of NumberColumn or TextColumn
    n_rows : int
    first_row : int
        The row of the file, counted from 1, that follows the header.
    blank_rows : sequence of int
        The rows of the file below the header that were blank and are not in the columns, in order.
    notes : tuple of str
        What is worth telling the analyst about how the file was read.
    headings : mapping of str to str
        The header's own text for each column whose name had to be made unique.
    has_header : bool
    """

    name: str
    columns: tuple[Column, ...]
    n_rows: int
    first_row: int = 2
    blank_rows: Sequence[int] = ()
    notes: tuple[str, ...] = ()
    headings: Mapping[str, str] = field(default_factory=dict)
    has_header: bool = True

    def without(self, names: Sequence[str]) -> Self:
        """Return the table less some columns."""
        return replace(self, columns=tuple(column for column in self.columns if column.name not in names))

    def column(self, name: str) -> Column:
        """Find a column by its name."""
        names = [column.name for column in self.columns]
        if name not in names:
            raise InputError(f"{self.name} has no column {name!r}. Its columns are: {listing(names, 30)}.")
        return self.columns[names.index(name)]

    def text_column(self, name: str) -> TextColumn:
        """Find a column of labels by its name."""
        column = self.column(name)
        if isinstance(column, NumberColumn):
            raise InputError(f"Column {name!r} holds measurements, so it cannot be a mode.")
        return column

    def row(self, position: int) -> int:
        """Return the row, as a spreadsheet would number it, of a position in the columns."""
        row = self.first_row + position
        for blank in self.blank_rows:
            row += blank <= row
        return row

    def place(self, position: int, column: str) -> str:
        """Say where a cell is, to start a message."""
        return f"{self.name}, row {self.row(position):,}, column {column!r}"
