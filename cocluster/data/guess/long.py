"""Which columns of a long table are modes, which is the value, and which describe a mode."""

from collections.abc import Sequence

from cocluster.data.formats.table import (
    Column,
    Table,
    TextColumn,
    count_combinations,
    counts_rows,
    described_mode,
    is_row_number,
    volume,
)
from cocluster.data.settings import ReadOptions
from cocluster.errors import InputError, QuestionError, listing
from cocluster.tensor import MAX_ORDER, MIN_ORDER

_NUMBER_WITH_UNIT = r"^[<>~$€£(]?\s*[+-]?[\d.,]+\s*[^\d\s]{0,6}$"
# The labels of a mode recur; a column with more different cells than this share of the rows does not.
_MAX_DISTINCT_SHARE = 2 / 3
# Numbers are taken as labels only if the other modes' combinations have, on average, this share of them.
_MIN_CROSSING = 0.2
# Columns replace the one that they spell out (drug and dose for a sample) if they fill this share of their grid.
_MIN_FILL = 2 / 3
_MAX_GUESSED_COLUMNS = 60


def guess_roles(table: Table, options: ReadOptions) -> tuple[list[TextColumn], Column | None]:
    """Return the modes and the values, or None if rows are counted. Where there are several answers, ask."""
    chosen = [table.text_column(name) for name in options.modes or ()]
    value = None if options.value is None else table.column(options.value)
    modes = chosen
    if value is None and options.aggregate == "count":
        free = table.without(options.describing)
        modes = chosen or find_design(table, [c for c in free.columns if not is_row_number(c)])
    elif value is None or options.modes is None:
        free = table.without(options.describing)
        design = find_design(table, [column for column in free.columns if column is not value])
        value = value or _value(free, [*chosen, *design], chosen)
        if options.modes is None:
            modes = find_design(table, [c for c in free.columns if c is not value]) if value in design else design
            _check_crossing(table, modes, value)
    if options.modes is None:
        modes += [column for column in table.texts if column.name in dict(options.bins) and column not in modes]
    _check_order(table, modes, value)
    if value:
        _check_header(table, modes, value.name)
    return modes, value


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
    raise QuestionError(
        f"{table.name} has no column of numbers to take as the values. Its columns are: {names}. "
        "If each row is an event, choose to count them.",
        "aggregate",
    )


def _counts_cells(numeric: list[Column], design: list[TextColumn]) -> bool:
    """Tell whether some column of numbers that was taken for a mode recurs unevenly, as counts with replicates do."""
    return any(column in numeric and column.evenness < 1 for column in design)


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


def _check_order(table: Table, modes: list[TextColumn], value: Column | None) -> None:
    """Refuse too few or too many modes."""
    if not MIN_ORDER <= len(modes) <= MAX_ORDER:
        others = [column.name for column in table.columns if column is not value]
        raise QuestionError(
            f"A tensor needs {MIN_ORDER} to {MAX_ORDER} modes, but {table.name} gives {len(modes)}. "
            f"{f'Beside the values in {value.name!r}, the' if value else 'The'} columns to choose modes from are: "
            f"{listing(others, 12)}.",
            "modes",
        )


def _check_header(table: Table, modes: list[TextColumn], value: str) -> None:
    """Refuse a table whose first row of data was taken for its header."""
    is_datum = value.startswith("unnamed ") or value.upper() in ("NA", "NAN") or not any(map(str.isalpha, value[:3]))
    n_own_labels = sum(mode.name.split(" (")[0] in mode.texts for mode in modes)
    if is_datum and n_own_labels:
        raise InputError(f"{table.name} has no header. Add a first row that names each column.")
