"""A table of cells: what every tabular format is read into, before any column has a role."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import prod
from typing import Self

import numpy as np
import polars as pl

from cocluster.data.formats.numerals import guess_decimal, is_missing, is_number, parse_numbers
from cocluster.errors import InputError, listing
from cocluster.tensor import Floats, Ints

_PIECE_ROWS = 1 << 18
_ROW_NUMBER_NAME = re.compile(r"unnamed:? \d+|row[ ._]?(names?|id|number)|index|id|\.\.\.1|#", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class NumberColumn:
    """A column of measurements, too varied to keep as text.

    Attributes
    ----------
    values : ndarray of shape (n_rows,)
        NaN where a cell is missing or is not a number.
    strays : TextColumn or None
        The text of each cell that is neither a number nor missing, if there is one. The other cells are blank.
    unclear : str or None
        A cell, such as "1,234", whose decimal mark the column leaves open.
    is_finite : bool
        Whether the values are already known to hold no infinity.
    """

    name: str
    values: Floats
    strays: "TextColumn | None" = None
    unclear: str | None = None
    is_finite: bool = False

    def numbers(self) -> Self:
        """Return the column as numbers."""
        return self

    def take(self, positions: Ints) -> Self:
        """Return the column of some rows."""
        strays = self.strays and self.strays.take(positions)
        return replace(self, values=self.values[positions], strays=strays if strays and any(strays.texts) else None)

    def text(self) -> "TextColumn":
        """Write numbers that turn out to be labels back as text."""
        cells = pl.Series(self.values).fill_nan(None).cast(pl.String).str.strip_suffix(".0")
        return TextColumn.of_texts(self.name, cells.fill_null(self.strays.cells()) if self.strays else cells)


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
        cells = cells.alias("")  # Polars takes some names for patterns
        cells = cells.fill_null("") if cells.has_nulls() else cells
        raw = cells.unique()
        tidy = raw.cast(pl.String).str.strip_chars().str.strip_chars("\0\u200b\ufeff").str.normalize("NFC")
        texts, ids = tidy.unique().sort(), raw.to_physical().to_numpy()
        lookup = np.zeros(ids.max() + 1, np.min_scalar_type(len(texts)))
        lookup[ids] = texts.search_sorted(tidy).to_numpy()
        codes = np.concatenate([lookup[chunk.to_numpy()] for chunk in cells.to_physical().get_chunks()])
        return cls(name, codes, texts, decimal, separator)

    @classmethod
    def of_texts(cls, name: str, cells: Sequence[str] | pl.Series) -> Self:
        """Code texts of any kind."""
        if isinstance(cells, pl.Series) and cells.dtype in (pl.Categorical, pl.Enum) and not cells.has_nulls():
            return cls.of(name, cells)
        return cls.of(name, pl.Series("", cells).cast(pl.String).cast(pl.Categorical(pl.Categories.random())))

    def text(self) -> Self:
        """Return the column as text."""
        return self

    def take(self, positions: Ints) -> Self:
        """Return the column of some rows, with only the texts that they hold."""
        codes, is_used = self.codes[positions], np.zeros(self.n_distinct, bool)
        is_used[codes] = True
        return replace(self, codes=(is_used.cumsum() - 1).astype(codes.dtype)[codes], texts=self.texts.filter(is_used))

    def as_met(self) -> list[int]:
        """Return the codes in the order in which they first appear."""
        return pl.Series(self.codes).unique(maintain_order=True).to_list()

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
        strays = None
        if parsed.has_nulls():
            kinds = TextColumn.of_texts(self.name, self.texts.set(parsed.is_not_null(), ""))
            strays = replace(kinds, codes=kinds.codes[self.codes])
        return NumberColumn(self.name, parsed.to_numpy()[self.codes], strays, unclear)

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
    n_labels : int
        How many columns on the left are known to hold labels. If the table is keyed or has `about`, no others do.
    is_keyed : bool
        Whether the format says that the first column names the rows.
    about : mapping of str to mapping of str to str
        Sample metadata from above the values: each field's cell for each column.
    n_header_rows : int
    columns_name : str
        What the columns of values are together, if the source says.
    kept : ndarray or None
        The position that each row had, if some were left out.
    """

    name: str
    columns: tuple[Column, ...]
    n_rows: int
    first_row: int = 2
    blank_rows: Sequence[int] = ()
    notes: tuple[str, ...] = ()
    headings: Mapping[str, str] = field(default_factory=dict)
    has_header: bool = True
    n_labels: int = 0
    is_keyed: bool = False
    about: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    n_header_rows: int = 1
    columns_name: str = "column"
    kept: Ints | None = None

    @property
    def names(self) -> list[str]:
        """The names of the columns."""
        return [column.name for column in self.columns]

    @property
    def texts(self) -> list[TextColumn]:
        """The columns that are kept as text."""
        return [column for column in self.columns if isinstance(column, TextColumn)]

    def noted(self, *notes: str) -> Self:
        """Return the table with further notes."""
        return replace(self, notes=(*self.notes, *notes))

    def take(self, positions: Ints) -> Self:
        """Return the table of some rows. Messages still give their numbers in the file."""
        columns = tuple(column.take(positions) for column in self.columns)
        kept = positions if self.kept is None else self.kept[positions]
        return replace(self, columns=columns, n_rows=len(positions), kept=kept)

    def without(self, names: Sequence[str]) -> Self:
        """Return the table less some columns."""
        n_labels = sum(name not in names for name in self.names[: self.n_labels])
        return replace(self, columns=tuple(c for c in self.columns if c.name not in names), n_labels=n_labels)

    def column(self, name: str) -> Column:
        """Find a column by its name."""
        names = self.names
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
        row = self.first_row + (position if self.kept is None else int(self.kept[position]))
        for blank in self.blank_rows:
            row += blank <= row
        return row

    def place(self, position: int, column: str) -> str:
        """Say where a cell is, to start a message."""
        return f"{self.name}, row {self.row(position):,}, column {column!r}"


def volume(columns: Sequence[TextColumn]) -> int:
    """Count the cells of the grid that the columns span."""
    return prod(column.n_distinct for column in columns)


def count_combinations(columns: Sequence[TextColumn]) -> int:
    """Count the combinations of cells that occur."""
    if len(columns) < 2:
        return volume(columns)
    if volume(columns) > 8 * len(columns[0].codes):
        return pl.DataFrame({column.name: column.codes for column in columns}).n_unique()
    seen = np.zeros([column.n_distinct for column in columns], bool)
    seen[tuple(column.codes for column in columns)] = True
    return int(np.count_nonzero(seen))


def described_mode(column: Column, modes: Sequence[TextColumn]) -> TextColumn | None:
    """Return the mode for each of whose labels the column has just one cell."""
    if not isinstance(column, TextColumn) or column.n_distinct == 1:
        return None
    return next((mode for mode in modes if column.per_label(mode) is not None), None)


def is_row_number(column: Column) -> bool:
    """Tell whether a column's name says that it only numbers the rows."""
    return _ROW_NUMBER_NAME.fullmatch(column.name) is not None


def counts_rows(column: Column) -> bool:
    """Tell whether a column's numbers go up by one from row to row."""
    return bool((np.diff(column.numbers().values) == 1).all())
