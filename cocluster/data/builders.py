"""How the cells of a text file are gathered, block by block, into columns."""

from typing import TypeAlias

import numpy as np
import polars as pl

from cocluster.data.numerals import guess_decimal, is_missing, is_number, parse_numbers
from cocluster.data.settings import ReadOptions
from cocluster.data.table import Column, NumberColumn, TextColumn
from cocluster.tensor import Floats

_MAX_FRACTIONAL_LABELS = 20_000
_SAMPLE_CELLS = 2_000
_SAMPLE_ROWS = 100
# A run of so many columns of numbers is a matrix. Its first few may yet be ids, doses or times.
_MIN_RUN, _N_POSSIBLE_IDS = 13, 4


class _Texts:
    """Gathers a column as codes."""

    def __init__(self, name: str, decimal: str | None, separator: str) -> None:
        self.name, self.decimal, self.separator = name, decimal, separator
        self.dtype = pl.Categorical(pl.Categories.random())
        self.parts: list[pl.Series] = []

    def types(self) -> dict[str, pl.DataType]:
        """Return the type in which the next block's cells are quickest to take."""
        return {self.name: self.dtype}

    def add(self, cells: pl.DataFrame) -> None:
        """Take one block's cells."""
        self.parts.append(cells[self.name].cast(self.dtype))

    def finish(self) -> list[Column]:
        """Hand over the column."""
        parts, self.parts = self.parts, []
        return [TextColumn.of(self.name, pl.concat(parts), self.decimal, self.separator)]


class _Numbers:
    """Gathers columns as numbers, all at once and with one decimal mark."""

    def __init__(self, names: list[str], decimal: str | None, separator: str) -> None:
        self.names, self.decimal, self.separator = names, decimal, separator
        self.parts: list[Floats] = []
        self.strays: dict[int, tuple[int, str]] = {}
        self.assumed: str | None = None
        self.unclear: dict[int, str] = {}

    def types(self) -> dict[str, pl.DataType]:
        """Return the type in which the next block's cells are quickest to take."""
        return dict.fromkeys(self.names, pl.Float64() if self.decimal == "." else pl.String())

    def add(self, cells: pl.DataFrame) -> None:
        """Take one block's cells."""
        if cells[self.names[0]].dtype == pl.Float64:
            self.parts.append(cells[self.names].to_numpy(writable=True))
            return
        texts = _stacked(cells[self.names])
        numbers = parse_numbers(texts, self.decimal or self._settle(texts, len(cells)))
        if numbers.has_nulls():
            n_before = sum(map(len, self.parts))
            is_stray = numbers.is_null().to_numpy().reshape(len(self.names), -1)
            for column in map(int, np.flatnonzero(is_stray.any(axis=1))):
                row = int(is_stray[column].argmax())
                self.strays.setdefault(column, (n_before + row, cells[row, self.names[column]]))
        self.parts.append(numbers.to_numpy().reshape(len(self.names), -1).T)

    def finish(self) -> list[Column]:
        """Hand over the columns."""
        end = sum(map(len, self.parts))
        matrix = np.empty((end, len(self.names)))
        while self.parts:  # each part is let go once it is copied
            part = self.parts.pop()
            matrix[end - len(part) : end] = part
            end -= len(part)
        rows = enumerate(zip(self.names, matrix.T, strict=True))
        return [NumberColumn(name, values, self.strays.get(n), self.unclear.get(n)) for n, (name, values) in rows]

    def _settle(self, texts: pl.Series, n_rows: int) -> str:
        """Return the decimal mark for a block, and keep it once some cell leaves no doubt."""
        for some in (texts.gather_every(1 + len(texts) // _SAMPLE_CELLS), texts):
            marked = some.filter(some.str.contains("[.,]"))
            decimal, unclear = guess_decimal(marked, self.separator)
            if len(marked) and not unclear:
                self.decimal = self.assumed or decimal
                self.unclear = self.unclear if self.decimal != decimal else {}
                return self.decimal
        if unclear and not self.unclear:
            self.assumed, self.unclear = decimal, {(texts.index_of(unclear) or 0) // n_rows: unclear}
        return decimal


Builder: TypeAlias = _Texts | _Numbers


def builders_for(
    cells: pl.DataFrame, names: dict[str, str], is_large: bool, as_text: bool, separator: str, options: ReadOptions
) -> list[Builder]:
    """Keep columns as text, unless a file's first block shows a matrix or measurements, which would be slow to keep."""
    labels = {key for key, name in names.items() if as_text or name in (*(options.modes or ()), *options.describing)}
    may_be_wide = options.value is None and options.layout != "long" and not as_text
    matrix = [name for name in _matrix_columns(cells) if name not in labels] if may_be_wide else []
    builders: list[Builder] = [_Numbers(matrix, options.decimal, separator)] if matrix else []
    for name in sorted(set(cells.columns) - set(matrix)):
        may_be_id = name == cells.columns[0] and not names[name].startswith("unnamed ")
        if is_large and name not in labels and _is_measured(cells[name], may_be_id):
            builders.append(_Numbers([name], options.decimal, separator))
        else:
            builders.append(_Texts(name, options.decimal, separator))
    return builders


def _stacked(cells: pl.DataFrame) -> pl.Series:
    """Put columns end to end."""
    return pl.concat(cells.get_columns(), rechunk=cells.width > 1)


def _matrix_columns(cells: pl.DataFrame) -> list[str]:
    """Return the columns of numbers that lie well inside a long run of such columns, or beyond it."""
    if cells.width < _MIN_RUN:
        return []
    sample = _stacked(cells.gather_every(1 + len(cells) // _SAMPLE_ROWS))
    is_numeric = is_number(sample).to_numpy().reshape(cells.width, -1).mean(axis=1) > 0.9
    is_blank = (sample.fill_null("").str.strip_chars() == "").to_numpy().reshape(cells.width, -1)
    runs = np.lib.stride_tricks.sliding_window_view(is_numeric, _MIN_RUN).all(axis=1)
    start = int(runs.argmax()) + _N_POSSIBLE_IDS if runs.any() else cells.width
    names = cells.columns
    return [names[n] for n in range(start, cells.width) if is_numeric[n] and not is_blank[n].all()]


def _is_measured(cells: pl.Series, may_be_id: bool) -> bool:
    """Tell whether a column holds numbers too varied to be labels. A first column's whole numbers may be ids."""
    sample = cells.gather_every(max(1, len(cells) // _SAMPLE_CELLS))
    sample = sample.filter(~is_missing(sample))
    if 2 * is_number(sample).sum() <= len(sample):
        return False
    has_fractions = sample.str.contains(r"[.,]\d*[1-9]").any()
    if may_be_id and not has_fractions:
        return False
    n_distinct = cells.n_unique()
    return 2 * n_distinct > len(cells) or (n_distinct > _MAX_FRACTIONAL_LABELS and has_fractions)
