"""Which columns of a table hold values and which hold labels, and so whether it is long or wide."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from cocluster.data.formats.table import Column, Table, TextColumn
from cocluster.data.labels import KEY_NAME
from cocluster.data.roles import count_combinations, described_mode, holds_numbers, is_row_number, recurs, volume
from cocluster.data.settings import ReadOptions
from cocluster.data.wide.design import MIN_EVENNESS
from cocluster.errors import listing

_STATISTIC = re.compile(
    r"(.*[ ._])?(p|q|p?[ ._-]?val(ue)?|p?adj|fdr|sd|se|sem|std(ev|err)?|error|mean|n|log2?fc|freq)", re.IGNORECASE
)
_DESCRIPTION = re.compile(r"(gene[ ._]?)?(length|start|end|chr(om(osome)?)?)", re.IGNORECASE)
_AMOUNT = re.compile(
    r".*[\W_](count|score|level|expression|abundance|intensity|signal|ratio|amount|yield|response)s?", re.IGNORECASE
)
# What may follow an id word and leave no doubt: a word for an id, or a unit.
_ID_ENDING = re.compile(
    r"(no|nr|num(ber)?|code|index|point|h|hrs?|d|s|sec|min|[mnpuµμ][mgl]\w*|\w*[)\]])\W*", re.IGNORECASE
)
_BEYOND_RANGE = r"(?i)^([<>] ?(l?l?o[dq]|u?lo[dq])|n\.?d\.?|bdl|oor ?[<>]?)$"
# Text with this share of numbers is a column of values with mistakes in it, which must be shown.
_MIN_NUMBER_SHARE = 0.1
_MAX_NUMERIC_IDS = 4
_MAX_LONG_NUMBERS = 7


def split_columns(
    table: Table, options: ReadOptions, samples: Collection[str] = ()
) -> tuple[list[Column], list[Column]]:
    """Return the columns of labels and the columns of values. Those that `samples` lists are values."""
    labels = {*(options.modes or ()), *options.describing}
    forced = {*options.measured, *(c.name for c in table.columns[1:] if table.headings.get(c.name, c.name) in samples)}
    columns = list(table.columns)
    start = _n_leading_ids(table, labels, forced)
    end = len(columns)
    while end > start and columns[end - 1].name not in forced and _is_text(columns[end - 1]):
        end -= 1
    mirrored = replace(table, columns=table.columns[::-1])
    while end > start + 1 and columns[end - 1].name not in forced and _is_final_id(mirrored, len(columns) - end, start):
        end -= 1
    inside = {column.name for column in columns[start:end] if not _DESCRIPTION.fullmatch(column.name)}
    measured = (inside | forced) - labels
    return [c for c in columns if c.name not in measured], [c for c in columns if c.name in measured]


def doubt_notes(ids: Sequence[Column], options: ReadOptions) -> list[str]:
    """Point out columns of numbers that were taken as labels by a name that values could have too."""
    chosen = {*(options.modes or ()), *options.describing}
    names = [c.name for c in ids if c.name not in chosen and _has_loose_name(c) and holds_numbers(c)]
    if not names:
        return []
    return [
        f"These columns of numbers were read as labels: {listing(names)}. If they are values, mark them as measured."
    ]


def is_long(table: Table, ids: Sequence[Column], measured: Sequence[Column], options: ReadOptions) -> bool:
    """Tell whether one column holds the values. Where several could, the long reading asks which."""
    if len(measured) < 2:
        return True
    if options.samples or options.split or options.measured or len(measured) > _MAX_LONG_NUMBERS:
        return False
    texts = [column for column in ids if isinstance(column, TextColumn)]
    recurring = [
        column for column in texts if recurs(column, table.n_rows) and 3 * column.n_distinct <= 2 * table.n_rows
    ]
    has_key = any(3 * column.n_distinct > 2 * table.n_rows and not is_row_number(column) for column in texts)
    n_combinations = count_combinations(recurring)
    if len(recurring) >= 2 and n_combinations == table.n_rows:
        varying = [column for column in measured if not described_mode(column, recurring)]
        return len(varying) <= 2 or any(_STATISTIC.fullmatch(column.name) for column in varying)
    numeric_modes = [c for c in measured if isinstance(c, TextColumn) and 2 * c.n_distinct <= table.n_rows]
    if recurring and not has_key:
        return len(numeric_modes) >= len(measured) - 2 and bool(numeric_modes or len(measured) == 2)
    # Coordinates and a value, with or without row numbers.
    coordinates = [column for column in numeric_modes if column is not measured[-1]]
    is_listing = len(coordinates) == len(measured) - 1 > 1 and count_combinations(coordinates) == table.n_rows
    return is_listing and (not has_key or volume(coordinates) == table.n_rows)


def _is_text(column: Column) -> bool:
    """Tell whether a column holds words, with hardly a number among them."""
    return isinstance(column, TextColumn) and column.number_share < _MIN_NUMBER_SHARE and not _has_units(column)


def _has_units(column: TextColumn) -> bool:
    """Tell whether a column holds measurements written with a sign or unit, such as 12% or <LOD."""
    return not column.is_numeric and (holds_numbers(column) or column.texts.str.contains(_BEYOND_RANGE).any())


def _n_leading_ids(table: Table, labels: Collection[str], forced: Collection[str]) -> int:
    """Count the columns of labels on the left: those up to the last of text, and then numbers that act as labels."""
    columns = table.columns
    n_ids = 0
    for position, column in enumerate(columns):
        if column.name in forced or position - n_ids > _MAX_NUMERIC_IDS:
            break
        is_words = isinstance(column, TextColumn) and column.number_share <= 0.5 and (position == 0 or _is_text(column))
        if column.name in labels or (is_words and any(map(holds_numbers, columns[position + 1 :]))):
            n_ids = position + 1
        elif position and _is_measurement(column, table.n_rows):
            break
    while n_ids < len(columns) - 1 and columns[n_ids].name not in forced and _is_numeric_id(table, n_ids):
        n_ids += 1
    return n_ids


def _is_final_id(mirrored: Table, position: int, n_leading: int) -> bool:
    """Tell whether a column to the right of the values, at `position` from the right, holds labels."""
    column = mirrored.columns[position]
    if not isinstance(column, TextColumn):
        return False
    is_key_name = _has_key_name(column)
    if n_leading:
        return is_key_name and 1 < column.n_distinct <= mirrored.n_rows / 2 and column.evenness >= MIN_EVENNESS
    return bool(position or is_key_name) and (_is_text(column) or _is_numeric_id(mirrored, position))


def _is_measurement(column: Column, n_rows: int) -> bool:
    """Tell whether a column holds fractions that do not recur."""
    return not (isinstance(column, TextColumn) and recurs(column, n_rows)) and _has_fractions(column)


def _is_numeric_id(table: Table, position: int) -> bool:
    """Tell whether a column of numbers, with only labels to its left, holds labels too."""
    column, following = table.columns[position : position + 2]
    is_named_apart = _stem(column.name) != _stem(following.name)
    is_named_id = _has_key_name(column) and not _is_value_despite_name(table, position)
    if table.has_header and is_named_apart and (is_named_id or (position == 0 and is_row_number(column))):
        return True
    if not isinstance(column, TextColumn):
        return False
    if position == 0 and column.n_distinct == table.n_rows:
        return table.has_header and _numbers_rows(table, column, is_named_apart)
    return _crosses(table, position, column)


def _has_key_name(column: Column) -> bool:
    """Tell whether a column is called what ids are called."""
    return bool(KEY_NAME.search(column.name)) and not re.search(r"\d", column.name)


def _has_loose_name(column: Column) -> bool:
    """Tell whether an id word only qualifies another word, as in "gene count" or "patient age"."""
    last = re.split(r"[ ._-]+", column.name.strip(" ._-"))[-1]
    is_clear = KEY_NAME.search(last) or _ID_ENDING.fullmatch(last.lstrip("([")) or _DESCRIPTION.fullmatch(column.name)
    return _has_key_name(column) and not is_clear


def _is_value_despite_name(table: Table, position: int) -> bool:
    """Tell whether a column with an id word in its name holds amounts, in rows that other labels tell apart."""
    column = table.columns[position]
    before = [c for c in table.columns[:position] if isinstance(c, TextColumn)]
    if not (before and _has_loose_name(column) and count_combinations(before) == table.n_rows):
        return False
    return bool(_AMOUNT.fullmatch(column.name)) or _is_measurement(column, table.n_rows)


def _crosses(table: Table, position: int, column: TextColumn) -> bool:
    """Tell whether numbers recur evenly, and cross the labels to their left or, if there are none, the next column."""
    if not 1 < column.n_distinct <= table.n_rows / 2 or column.evenness < MIN_EVENNESS:
        return False
    before = [c for c in table.columns[:position] if isinstance(c, TextColumn) and c.n_distinct > 1]
    if design := [c for c in before if c.n_distinct < table.n_rows]:
        n_before, n_with = count_combinations(design), count_combinations([*design, column])
        return n_with > n_before and 3 * n_with >= 2 * column.n_distinct * n_before
    following = table.columns[position + 1]
    if not all(map(is_row_number, before)) or column.evenness < 1 or not isinstance(following, TextColumn):
        return False
    return count_combinations([column, following]) == volume([column, following])


def _numbers_rows(table: Table, column: TextColumn, is_named_apart: bool) -> bool:
    """Tell whether a first column of different numbers names the rows, by how it stands out from the others."""
    values, others = column.numbers().values, table.columns[1:4]
    if column.texts.str.contains(r"^0\d").any():
        return True
    if not is_named_apart:
        return False
    steps = np.diff(values)
    is_sorted = len(steps) > 3 and bool((steps > 0).all() or (steps < 0).all())
    is_only_whole = not _has_fractions(column) and all(map(_has_fractions, others))
    return is_sorted or is_only_whole or (len(others) == 3 and len({_stem(other.name) for other in others}) == 1)


def _stem(name: str) -> str:
    """Return a name without its numbers, or the letter that stands for one in "sample A"."""
    return re.sub(r"[\d.,]+|(?<=[ ._-])[A-Za-z]$", "", name)


def _has_fractions(column: Column) -> bool:
    """Tell whether any of a column's numbers is not whole."""
    values = column.numbers().values
    return any((some != np.trunc(some))[~np.isnan(some)].any() for some in (values[:1000], values))
