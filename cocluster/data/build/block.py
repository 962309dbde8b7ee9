"""Values with labels down their side and across their top: what every layout is brought to before it is folded."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import polars as pl
import xarray as xr

from cocluster.data.build.selection import selected
from cocluster.data.formats.matrix import Matrix, Sums
from cocluster.data.formats.numerals import guess_decimal, parse_numbers
from cocluster.data.formats.table import Column, NumberColumn, Table, TextColumn
from cocluster.data.plan import TablePlan
from cocluster.data.settings import ReadOptions
from cocluster.errors import InputError, QuestionError, listing
from cocluster.tensor import Floats, Ints, labels_of, mode_names, values_of

_BELOW = r"(?i)^([<≤].*|n\.?d\.?|bdl|oor ?<)$"
_LIMIT_SHARES = {"half": 0.5, "limit": 1.0, "zero": 0.0, "missing": np.nan}


@dataclass(frozen=True, eq=False)
class Unloaded:
    """The samples `kept`, of all that a function can sum."""

    sums: Sums
    n_samples: int
    kept: Ints

    def summed(self, groups: Ints) -> tuple[Floats, Ints]:
        """Return the totals and the counts, of shape (n_groups, n_features), for a group for each kept sample."""
        everyone = np.full(self.n_samples, -1)
        everyone[self.kept] = groups
        totals, counts = self.sums(everyone, int(groups.max()) + 1)
        return totals.T, np.broadcast_to(counts, totals.shape).T

    def loaded(self) -> list[Floats]:
        """Return each sample's values."""
        totals, counts = self.summed(np.arange(len(self.kept)))
        return list(np.where(counts > 0, totals, np.nan))


@dataclass(frozen=True, eq=False)
class Block:
    """Columns of values, and what is known about their rows and about each of them. A long table has one.

    Attributes
    ----------
    rows : Table
        The columns that hold no values. There may be none.
    values : sequence of ndarray of shape (n_rows,), or Unloaded
    headings : TextColumn
        The name of each column of values.
    fields : tuple of TextColumn
        Sample metadata, with a cell for each column of values.
    taken : sequence of str
        Names of the file's other columns, which the metadata may not take.
    attrs : mapping
    """

    rows: Table
    values: Sequence[Floats] | Unloaded
    headings: TextColumn
    fields: tuple[TextColumn, ...] = ()
    taken: Sequence[str] = ()
    attrs: Mapping[str, Any] = field(default_factory=dict)

    @property
    def n_columns(self) -> int:
        """The number of columns of values."""
        return len(self.headings.codes)

    @property
    def arrays(self) -> Sequence[Floats]:
        """The values, in memory."""
        return self.values.loaded() if isinstance(self.values, Unloaded) else self.values

    def noted(self, *notes: str) -> Self:
        """Return the same block with further notes."""
        return replace(self, rows=self.rows.noted(*notes))

    def take(self, columns: Ints) -> Self:
        """Return the block of some columns."""
        old = self.values
        values = replace(old, kept=old.kept[columns]) if isinstance(old, Unloaded) else [old[n] for n in columns]
        fields = tuple(field.take(columns) for field in self.fields)
        return replace(self, values=values, headings=self.headings.take(columns), fields=fields)


def narrowed(table: Table, options: ReadOptions) -> Table:
    """Return a table less the columns and the rows that the analyst leaves out."""
    for name in (*options.measured, *(() if options.samples or table.about else options.ignore)):
        table.column(name)
    return selected(table, options).without(options.ignore)


def long_block(table: Table, value: str | None, options: ReadOptions) -> Block:
    """Take one column as the values or, without one, a 1 for each row."""
    values = _checked(table, table.column(value).numbers(), options) if value else np.ones(table.n_rows)
    return Block(table.without([value or ""]), [values], TextColumn.of_texts("column", [value or "count"]))


def wide_block(table: Table, labels: Sequence[str], options: ReadOptions) -> Block:
    """Take all columns but some as values, checking every cell."""
    ids = tuple(column.text() for column in table.columns if column.name in labels)
    numbers = _as_numbers([column for column in table.columns if column.name not in labels])
    if not numbers:
        raise InputError(f"{table.name} has no columns of numbers to take as the values.")
    if len(numbers) > 1 and all(map(_starts_with_word, numbers)):
        raise QuestionError(
            f"{table.name}, row {table.row(0):,} holds words where values should be: it seems to be a second header. "
            "Give the number of header rows, or delete that row.",
            "header_rows",
        )
    values = [_checked(table, column, options) for column in numbers]
    empty = [c.name for c, cells in zip(numbers, values, strict=True) if np.isnan(cells[0]) and np.isnan(cells).all()]
    if not ids and table.has_header and numbers[0].name in set(empty) - set(options.measured):
        raise QuestionError(
            f"In {table.name}, the first column, {empty[0]!r}, is empty, so the rows have no labels. "
            "Fill it in, or leave it out.",
            "ignore",
        )
    notes = [f"These columns have no values, and are missing throughout: {listing(empty)}."] if empty else []
    headings = TextColumn.of_texts(
        table.columns_name, [table.headings.get(column.name) or column.name for column in numbers]
    )
    fields = [TextColumn.of_texts(key, [row.get(c.name, "") for c in numbers]) for key, row in table.about.items()]
    return Block(replace(table, columns=ids), values, headings, tuple(fields)).noted(*notes)


def without_margins(block: Block, plan: TablePlan) -> Block:
    """Leave out the rows and the column that only sum up or remark on the others."""
    if plan.margins or plan.has_lineages:
        kept = np.ones(block.rows.n_rows, bool)
        kept[list(plan.margins)] = False
        if plan.has_lineages:
            kept &= ~are_higher_ranks(block.rows.texts[0])
        block = replace(block, rows=block.rows.take(np.flatnonzero(kept)), values=[v[kept] for v in block.arrays])
    return block.take(np.arange(block.n_columns - 1)) if plan.has_total else block


def are_higher_ranks(lineages: TextColumn) -> np.ndarray:
    """Mark the rows, such as ``k__A``, that other rows continue, as ``k__A|p__B`` does."""
    parents = lineages.texts.str.extract(r"^([a-z]__.*)\|[a-z]__[^|]*$").drop_nulls()
    return lineages.texts.is_in(parents.implode()).to_numpy()[lineages.codes]


def matrix_block(matrix: Matrix) -> Block:
    """Take a matrix that came with its own metadata."""
    rows = Table(matrix.name, matrix.labels, len(matrix.features), first_row=1, notes=matrix.notes, is_keyed=True)
    n, given = len(matrix.samples), matrix.values
    values = Unloaded(given, n, np.arange(n)) if callable(given) else list(given.T)
    return Block(rows, values, matrix.headings, matrix.fields, attrs=matrix.attrs)


def array_block(name: str, x: xr.DataArray) -> Block:
    """Take a tensor of features by samples as a matrix that a sample sheet can describe."""
    if x.ndim != 2:
        raise InputError(
            f"A sample sheet describes the samples of a matrix, but {name} has {x.ndim} modes. "
            "Give the sheet as a table of annotations."
        )
    features, samples = (labels_of(x, mode).tolist() for mode in range(2))
    rows, columns = (
        pl.DataFrame({str(n): [*map(str, c.values)] for n, c in x.coords.items() if c.dims == (d,) and n != d})
        for d in x.dims
    )
    notes = tuple(x.attrs.get("notes", ()))
    return matrix_block(Matrix(name, values_of(x), mode_names(x)[0], features, samples, rows, columns, notes))


def transposed(block: Block, key: str) -> Block:
    """Swap rows and columns, for a matrix whose samples are the rows that the column `key` names."""
    values, old = np.stack(block.arrays, axis=1), block.rows
    features = replace(block.headings, name="feature")
    rows = Table(old.name, (features,), block.n_columns, 1, notes=old.notes, is_keyed=True)
    return Block(rows, list(values), replace(old.text_column(key), name="column"), tuple(old.without([key]).texts))


def _starts_with_word(column: NumberColumn) -> bool:
    """Tell whether a column's first cell is a word, and numbers follow it."""
    return bool(column.strays and column.strays.text_at(0)[:1].isalpha()) and not np.isnan(column.values).all()


def _as_numbers(columns: Sequence[Column]) -> list[NumberColumn]:
    """Convert columns with one decimal mark, which a cell in any of them may settle."""
    open_texts = [column for column in columns if isinstance(column, TextColumn) and not column.decimal]
    if open_texts:
        decimal, unclear = guess_decimal(pl.concat([column.texts for column in open_texts]), open_texts[0].separator)
        if not unclear:
            columns = [replace(c, decimal=c.decimal or decimal) if isinstance(c, TextColumn) else c for c in columns]
    return [column.numbers() for column in columns]


def _checked(table: Table, column: NumberColumn, options: ReadOptions) -> Floats:
    """Return a column's values, if all its cells are finite numbers, missing, or below a limit and provided for."""
    name, values = column.name, column.values
    if strays := column.strays:
        bounds = strays.texts.str.extract(r"^[<≤]=?\s*(.+)$")
        decimal, unclear = (options.decimal, None) if options.decimal else guess_decimal(bounds, ",")
        limits = parse_numbers(bounds, decimal).to_numpy()
        is_below = np.isfinite(limits) & (not unclear)
        if options.below_limit in ("zero", "missing"):  # these need no number
            is_below |= strays.texts.str.contains(_BELOW).to_numpy()
        is_wrong = (strays.texts != "").to_numpy() & ~(is_below & bool(options.below_limit))
        if is_wrong.any():
            position = int(is_wrong[strays.codes].argmax())
            raise _not_a_number(table.place(position, name), strays.text_at(position), bool(unclear))
        substitutes = np.nan_to_num(limits) * _LIMIT_SHARES[options.below_limit or ""]
        values = np.where(is_below[strays.codes], substitutes[strays.codes], values)
    if column.unclear:
        raise QuestionError(
            f"In {table.name}, column {name!r}, the mark in {column.unclear!r} could set off decimals or thousands. "
            "Choose the decimal mark, or save the numbers without thousands separators.",
            "decimal",
        )
    if not column.is_finite and (infinite := np.isinf(values)).any():
        place = table.place(int(infinite.argmax()), name)
        raise InputError(f"{place}: the value is infinite. Correct it, or leave the cell blank if it is missing.")
    return values


def _not_a_number(place: str, text: str, is_unclear: bool) -> InputError:
    """Say what could be done about a cell of text among values."""
    start = f"{place}: {text[:60]!r}"
    if is_unclear:
        return QuestionError(f"{start} is a limit whose mark could set off decimals or thousands. Choose.", "decimal")
    if re.search(_BELOW, text):
        ways = "half the limit, the limit, zero or missing" if re.search(r"\d", text) else "zero or missing"
        return QuestionError(f"{start} is below a limit. Choose what such cells become: {ways}.", "below_limit")
    return InputError(f"{start} is not a number like the others. Correct it, or leave the cell blank if it is missing.")
