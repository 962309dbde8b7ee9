"""Which columns of a long table are modes, which is the value, and which describe a mode."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from math import prod

import numpy as np
import polars as pl

from cocluster.data.formats.table import Column, Table, TextColumn
from cocluster.data.settings import ReadOptions
from cocluster.errors import InputError, QuestionError, listing
from cocluster.tensor import MAX_ORDER, MIN_ORDER

_ROW_NUMBER_NAME = re.compile(r"unnamed:? \d+|row[ ._]?(names?|id|number)|index|id|\.\.\.1|#", re.IGNORECASE)
_NUMBER_WITH_UNIT = r"^[<>~$€£(]?\s*[+-]?[\d.,]+\s*[^\d\s]{0,6}$"
# The labels of a mode recur; a column with more different cells than this share of the rows does not.
_MAX_DISTINCT_SHARE = 2 / 3
# Numbers are taken as labels only if the other modes' combinations have, on average, this share of them.
_MIN_CROSSING = 0.2
# Columns replace the one that they spell out (drug and dose for a sample) if they fill this share of their grid.
_MIN_FILL = 2 / 3
_MAX_GUESSED_COLUMNS = 60


@dataclass(frozen=True)
class Roles:
    """The role of every column, by name.

    Attributes
    ----------
    modes : tuple of str
    value : str
    annotations : dict of str to str
        The columns that have one cell for each label of a mode, and that mode.
    unused : tuple of str
    """

    modes: tuple[str, ...]
    value: str
    annotations: dict[str, str]
    unused: tuple[str, ...]


def guess_roles(table: Table, options: ReadOptions) -> Roles:
    """Complete the analyst's choices. Where the table allows several answers, raise `InputError` naming them."""
    chosen = [table.text_column(name) for name in options.modes or ()]
    value = None if options.value is None else table.column(options.value)
    modes = chosen
    if value is None or options.modes is None:
        free = table.without(options.describing)
        design = find_design(table, [column for column in free.columns if column is not value])
        value = value or _value(free, [*chosen, *design], chosen)
        if options.modes is None:
            modes = find_design(table, [c for c in free.columns if c is not value]) if value in design else design
            _check_crossing(table, modes, value)
    _check_order(table, modes, value)
    others = [column for column in table.columns if column is not value and column not in modes]
    annotations = {column.name: mode.name for column in others if (mode := described_mode(column, modes))}
    unused = tuple(column.name for column in others if column.name not in annotations)
    return Roles(tuple(mode.name for mode in modes), value.name, annotations, unused)


def is_row_number(column: Column) -> bool:
    """Tell whether a column's name says that it only numbers the rows."""
    return _ROW_NUMBER_NAME.fullmatch(column.name) is not None


def find_design(table: Table, columns: Sequence[Column]) -> list[TextColumn]:
    """Find the fewest columns of recurring cells that tell the rows apart as well as all of them do."""
    if len(columns) > _MAX_GUESSED_COLUMNS:
        raise QuestionError(
            f"{table.name} has {len(table.columns):,} columns. To read it as a long table, choose the modes and "
            "the value.",
            "modes",
        )
    kept = [c for c in columns if isinstance(c, TextColumn) and recurs(c, table.n_rows)]
    # Counts recur too, but unevenly. They go first, lest one seem to determine a mode by chance.
    kept = _without_redundant(kept, [c for c in kept if c.is_numeric and c.evenness < 1])
    recurring = list(kept)
    for column in sorted(kept, key=lambda column: (not column.is_numeric, -recurring.index(column))):
        if described_mode(column, [other for other in kept if other is not column]):
            kept.remove(column)
    factors = {factor for column in kept for factor in _factors(column, recurring)}
    kept = [column for column in recurring if column in factors]
    return _without_redundant(kept, kept)


def recurs(column: TextColumn, n_rows: int) -> bool:
    """Tell whether a column varies, and repeats itself enough to be a mode."""
    if column.n_distinct in (1, n_rows):
        return False
    return column.n_distinct <= _MAX_DISTINCT_SHARE * n_rows or not holds_numbers(column)


def holds_numbers(column: Column) -> bool:
    """Tell whether a column holds numbers. Ever-changing cells such as "12%" count, so that they are reported."""
    if not isinstance(column, TextColumn) or column.is_numeric:
        return True
    is_varied = column.n_distinct > _MAX_DISTINCT_SHARE * len(column.codes)
    return is_varied and 2 * column.texts.str.contains(_NUMBER_WITH_UNIT).sum() > column.n_distinct


def _without_redundant(columns: list[TextColumn], suspects: list[TextColumn]) -> list[TextColumn]:
    """Drop each suspect that tells no rows apart, those least like a mode first."""
    n_combinations = count_combinations(columns) if suspects else 0
    suspects = [c for c in suspects if volume(columns) // c.n_distinct >= n_combinations]
    suspects.reverse()  # of two that are alike, the earlier stays
    for suspect in sorted(suspects, key=lambda c: (c.evenness == 1, not c.is_numeric, c.evenness)):
        rest = [column for column in columns if column is not suspect]
        if volume(rest) >= n_combinations and count_combinations(rest) == n_combinations:
            columns = rest
    return columns


def _factors(column: TextColumn, others: list[TextColumn]) -> list[TextColumn]:
    """Return the columns whose crossing this one merely names, or else the column itself."""
    parts = [c for c in others if c.n_distinct < column.n_distinct and c.per_label(column) is not None]
    parts = _without_redundant(parts, parts)
    is_crossing = _MIN_FILL * volume(parts) <= column.n_distinct == count_combinations(parts)
    return parts if is_crossing else [column]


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


def _value(table: Table, design: list[TextColumn], chosen: list[TextColumn]) -> Column:
    """Return the one column of numbers that is left, taking the most likely kind of column that there is."""
    numeric = [c for c in table.columns if c not in chosen and not is_row_number(c) and holds_numbers(c)]
    free = [column for column in numeric if column not in design]
    varying = [c for c in free if not described_mode(c, design) and (not isinstance(c, TextColumn) or c.n_distinct > 1)]
    measured = varying if len(varying) < 2 else [column for column in varying if not counts_rows(column)]
    candidates = measured or varying or (numeric if len(free) != 1 or _counts_cells(numeric, design) else free)
    if len(candidates) == 1:
        return candidates[0]
    if candidates:
        raise QuestionError(
            f"Several columns of {table.name} could hold the values: {listing([c.name for c in candidates], 12)}. "
            "Choose one as the value. If all of them are values, choose the wide layout.",
            "value",
        )
    names = listing([column.name for column in table.columns], 12)
    raise InputError(f"{table.name} has no column of numbers to take as the values. Its columns are: {names}.")


def _counts_cells(numeric: list[Column], design: list[TextColumn]) -> bool:
    """Tell whether some column of numbers that was taken for a mode recurs unevenly, as counts with replicates do."""
    return any(column in numeric and column.evenness < 1 for column in design)


def counts_rows(column: Column) -> bool:
    """Tell whether a column's numbers go up by one from row to row."""
    return bool((np.diff(column.numbers().values) == 1).all())


def _check_crossing(table: Table, modes: list[TextColumn], value: Column) -> None:
    """Ask about numbers that tell rows apart but, like a second measurement, hardly cross the other modes."""
    for mode in (mode for mode in modes if mode.is_numeric and _MIN_CROSSING * volume(modes) > table.n_rows):
        others = [other for other in modes if other is not mode]
        if count_combinations(modes) < _MIN_CROSSING * mode.n_distinct * count_combinations(others):
            raise QuestionError(
                f"In {table.name}, {mode.name!r} could be a mode, or a measurement like {value.name!r}. "
                f"Choose the modes from: {listing([mode.name for mode in modes], 12)}.",
                "modes",
            )


def _check_order(table: Table, modes: list[TextColumn], value: Column) -> None:
    """Refuse too few or too many modes."""
    if not MIN_ORDER <= len(modes) <= MAX_ORDER:
        others = [column.name for column in table.columns if column is not value]
        raise QuestionError(
            f"A tensor needs {MIN_ORDER} to {MAX_ORDER} modes, but {table.name} gives {len(modes)}. "
            f"Beside the values in {value.name!r}, the columns to choose modes from are: {listing(others, 12)}.",
            "modes",
        )
