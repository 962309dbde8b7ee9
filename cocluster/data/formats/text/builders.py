"""How the cells of a text file are gathered, block by block, into columns."""

from dataclasses import replace
from typing import TypeAlias

import numpy as np
import polars as pl

from cocluster.data.formats.numerals import guess_decimal, is_missing, is_number, parse_numbers
from cocluster.data.formats.table import Column, NumberColumn, TextColumn
from cocluster.data.settings import ReadOptions
from cocluster.tensor import Floats, Ints

_MAX_FRACTIONAL_LABELS = 20_000
_SAMPLE_CELLS = 2_000
_SAMPLE_ROWS = 100
# A run of so many columns of numbers is a matrix. Its first few may yet be ids, doses or times.
_MIN_RUN, _N_POSSIBLE_IDS = 13, 4
_MIN_MATRIX_SHARE = 0.9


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
        self.matrix = np.empty((0, len(names)))
        self.is_finite = True
        self.strays: dict[int, list[tuple[Ints, pl.Series]]] = {}
        self.assumed: str | None = None
        self.unclear: dict[int, str] = {}

    def types(self) -> dict[str, pl.DataType]:
        """Return the type in which the next block's cells are quickest to take."""
        return dict.fromkeys(self.names, pl.Float64() if self.decimal == "." else pl.String())

    def add(self, cells: pl.DataFrame) -> None:
        """Take one block's cells."""
        if cells[self.names[0]].dtype == pl.Float64:
            self._append(_only(cells, self.names).to_numpy())
            return
        texts = _stacked(_only(cells, self.names))
        numbers = parse_numbers(texts, self.decimal or self._settle(texts, len(cells)))
        if numbers.has_nulls():
            n_before = len(self.matrix)
            is_stray = numbers.is_null().to_numpy().reshape(len(self.names), -1)
            for column in map(int, np.flatnonzero(is_stray.any(axis=1))):
                rows = np.flatnonzero(is_stray[column])
                self.strays.setdefault(column, []).append((n_before + rows, cells[self.names[column]].gather(rows)))
        self._append(numbers.to_numpy().reshape(len(self.names), -1).T)

    def finish(self) -> list[Column]:
        """Hand over the columns."""
        rows = enumerate(zip(self.names, self.matrix.T, strict=True))
        return [
            NumberColumn(name, values, self._strays(n), self.unclear.get(n), self.is_finite)
            for n, (name, values) in rows
        ]

    def _strays(self, column: int) -> TextColumn | None:
        """Return the cells of a column that are not numbers, among blanks."""
        if column not in self.strays:
            return None
        rows, texts = zip(*self.strays[column], strict=True)
        kinds = TextColumn.of_texts("", pl.concat([*texts, pl.Series(texts[0].name, [""])]))
        codes = np.zeros(len(self.matrix), kinds.codes.dtype)  # the blank sorts first
        codes[np.concatenate(rows)] = kinds.codes[:-1]
        return replace(kinds, codes=codes)

    def _append(self, block: Floats) -> None:
        """Grow the matrix in place, so that the values are never held twice. It has no views before `finish`."""
        n_before = len(self.matrix)
        self.matrix.resize((n_before + len(block), len(self.names)), refcheck=False)
        self.matrix[n_before:] = block
        self.is_finite = self.is_finite and not np.isinf(block).any()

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
    labels = set(names) if as_text else _labels(names, options)
    parsed = [column.name for column in cells if column.dtype == pl.Float64]
    matrix = parsed or ([] if as_text else _matrix_columns(cells, labels, options))
    builders: list[Builder] = [_Numbers(matrix, "." if parsed else options.decimal, separator)] if matrix else []
    for name in sorted(set(cells.columns) - set(matrix)):
        may_be_id = name == cells.columns[0] and not names[name].startswith("unnamed ")
        if is_large and name not in labels and _is_measured(cells[name], may_be_id):
            builders.append(_Numbers([name], options.decimal, separator))
        else:
            builders.append(_Texts(name, options.decimal, separator))
    return builders


def plain_types(
    head: pl.DataFrame, names: dict[str, str], separator: str, options: ReadOptions
) -> dict[str, pl.DataType]:
    """Return the types in which to try a first block, if the first rows show a whole matrix with decimal points."""
    matrix = _matrix_columns(head, _labels(names, options), options)
    if not matrix or len(matrix) < _MIN_MATRIX_SHARE * head.width:
        return {}
    trial = _Numbers(matrix, options.decimal, separator)
    trial.add(head)
    return trial.types() if trial.decimal == "." else {}


def _labels(names: dict[str, str], options: ReadOptions) -> set[str]:
    """Return the keys of the columns that were chosen as labels."""
    return {key for key, name in names.items() if name in options.labels}


def _only(cells: pl.DataFrame, names: list[str]) -> pl.DataFrame:
    """Take some columns without planning a query, which is slow for thousands of them."""
    return pl.DataFrame([cells.get_column(name) for name in names])


def _stacked(cells: pl.DataFrame) -> pl.Series:
    """Put columns end to end."""
    return pl.concat(cells.get_columns(), rechunk=cells.width > 1)


def _matrix_columns(cells: pl.DataFrame, labels: set[str], options: ReadOptions) -> list[str]:
    """Return the columns of numbers that lie well inside a long run of such columns, or beyond it."""
    if cells.width < _MIN_RUN or options.value is not None or options.layout == "long":
        return []
    sample = _stacked(cells if len(cells) < _SAMPLE_ROWS else cells.gather_every(1 + len(cells) // _SAMPLE_ROWS))
    is_numeric = is_number(sample).to_numpy().reshape(cells.width, -1).mean(axis=1) > 0.9
    is_blank = (sample.fill_null("").str.strip_chars() == "").to_numpy().reshape(cells.width, -1)
    runs = np.lib.stride_tricks.sliding_window_view(is_numeric, _MIN_RUN).all(axis=1)
    start = int(runs.argmax()) + _N_POSSIBLE_IDS if runs.any() else cells.width
    names, is_filled = cells.columns, is_numeric & ~is_blank.all(axis=1)
    return [names[n] for n in range(start, cells.width) if is_filled[n] and names[n] not in labels]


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
