"""Which columns of a table hold values and which hold labels, and so whether it is long or wide."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import pairwise, takewhile

import numpy as np

from cocluster.data.formats.table import (
    Column,
    Table,
    TextColumn,
    count_combinations,
    described_mode,
    is_row_number,
    volume,
)
from cocluster.data.guess.design import MIN_EVENNESS
from cocluster.data.guess.long import holds_numbers, recurs
from cocluster.data.labels import KEY_NAME
from cocluster.data.plan import Revision
from cocluster.data.settings import ReadOptions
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
# The names that settle a tie: those of a study's design, and of ids.
_DESIGN = re.compile(
    r"(.*[\W_])?(id|no|nr|number|code)|entrez.*|(gene|sample|probe|subject|patient)id|subject|patient|donor"
    r"|(time(point)?|hours?|days?|weeks?|months?|years?|dose|conc(entration)?|wavelength|rep(licate)?)([\W_].*)?",
    re.IGNORECASE,
)
_GENOMIC = re.compile(r"gene|transcript|chr|strand", re.IGNORECASE)
_BEYOND_RANGE = r"(?i)^([<>] ?(l?l?o[dq]|u?lo[dq])|n\.?d\.?|bdl|oor ?[<>]?)$"
# Text with this share of numbers is a column of values with mistakes in it, which must be shown.
_MIN_NUMBER_SHARE = 0.1
_MAX_NUMERIC_IDS = 4
_MAX_LONG_NUMBERS = 7
_N_COMPARED, _MIN_COMPARED, _N_SAMPLED, _MAX_RATIO = 8, 6, 5000, 5


def split_columns(
    table: Table, options: ReadOptions, samples: Collection[str] = ()
) -> tuple[list[Column], list[Column]]:
    """Return the columns of labels and the columns of values. Those that `samples` lists are values."""
    labels = options.labels | {*table.names[: table.n_labels]}
    if table.is_keyed or table.about:
        return [c for c in table.columns if c.name in labels], [c for c in table.columns if c.name not in labels]
    forced = {*options.measured, *(c.name for c in table.columns[1:] if table.headings.get(c.name, c.name) in samples)}
    columns = list(table.columns)
    start = _n_leading_ids(table, labels, forced)
    end = len(columns)
    while end > start and columns[end - 1].name not in forced and _is_text(columns[end - 1]):
        end -= 1
    mirrored = replace(table, columns=table.columns[::-1])
    while end > start + 1 and columns[end - 1].name not in forced and _is_final_id(mirrored, len(columns) - end, start):
        end -= 1
    inside = {column.name for column in columns[start:end] if not _describes_genes(table, column)}
    measured = (inside | forced) - labels
    return [c for c in columns if c.name not in measured], [c for c in columns if c.name in measured]


def doubt_notes(ids: Sequence[Column], measured: Sequence[Column], options: ReadOptions) -> list[str]:
    """Point out columns of numbers whose names and cells disagree on whether they are labels."""
    notes: list[str] = []
    if names := [c.name for c in ids if c.name not in options.labels and _has_loose_name(c) and holds_numbers(c)]:
        advice = "If they are values, mark them as measured."
        notes.append(f"These columns of numbers were read as labels: {listing(names)}. {advice}")
    pairs = takewhile(
        lambda pair: _has_key_name(pair[0]) and _stem(pair[0].name) != _stem(pair[1].name), pairwise(measured)
    )
    doubtful = [*(column for column, _ in pairs), *(c for c in measured if _DESCRIPTION.fullmatch(c.name))]
    if names := [*dict.fromkeys(c.name for c in doubtful if c.name not in options.measured and not _has_loose_name(c))]:
        notes.append(Revision(f"These columns are named like labels, but were read as values: {listing(names)}."))
    return notes


def is_long(table: Table, ids: Sequence[Column], measured: Sequence[Column], options: ReadOptions) -> bool:
    """Tell whether one column holds the values. Where several could, the long reading asks which."""
    if len(measured) < 2:
        return True
    if options.aggregate == "count" and not (options.samples or options.split or options.measured):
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
        before = [c for c in mirrored.columns[-n_leading:] if isinstance(c, TextColumn)]
        if not _DESIGN.fullmatch(column.name) and count_combinations(before) == mirrored.n_rows:
            is_key_name &= not _is_like(column, mirrored.columns[position + 1 : -n_leading][:_N_COMPARED])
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
    """Tell whether a column that is named as labels holds amounts, or numbers like those of the values."""
    column, following = table.columns[position : position + 2]
    before = [c for c in table.columns[:position] if isinstance(c, TextColumn)]
    if _is_measurement(column, table.n_rows):
        return not (_DESIGN.fullmatch(column.name) and (not before or _is_sorted(column, 3)))
    is_design = _DESIGN.fullmatch(column.name) or (
        _DESIGN.fullmatch(following.name) and not _is_measurement(following, table.n_rows)
    )
    if not before or count_combinations(before) < table.n_rows or is_design:
        return False
    return bool(_AMOUNT.fullmatch(column.name)) or _is_like(column, table.columns[position + 1 :][-_N_COMPARED:])


def _describes_genes(table: Table, column: Column) -> bool:
    """Tell whether a column among the values holds places or lengths of genes, which are whole and stand out."""
    if not _DESCRIPTION.fullmatch(column.name) or not holds_numbers(column):
        return bool(_DESCRIPTION.fullmatch(column.name))
    others = [c for c in table.columns[1:][-_N_COMPARED:] if not _DESCRIPTION.fullmatch(c.name)]
    is_genomic = any(map(_GENOMIC.match, table.names[:_N_COMPARED]))
    is_apart = not _is_like(column, others)
    return (is_genomic and is_apart) if _has_fractions(column) else (is_genomic or is_apart)


def _is_like(column: Column, others: Sequence[Column]) -> bool:
    """Tell whether numbers are like those of other columns in being whole or not, in size, and in how they vary."""
    is_whole = not _has_fractions(column)
    alike = [c for c in others if holds_numbers(c) and _has_fractions(c) != is_whole]
    own, *samples = (np.abs(v[np.isfinite(v)]) for v in (c.numbers().values[:_N_SAMPLED] for c in (column, *alike)))
    samples = [sample for sample in samples if len(sample)]
    # A few numbers show nothing, and those of a design are in order or recur equally often.
    counts = np.unique(own, return_counts=True)[1]
    if not samples or len(own) < _MIN_COMPARED or _is_sorted(column) or (counts.min() > 1 and np.ptp(counts) < 2):
        return False
    means, n_distinct = [sample.mean() for sample in samples], [len(np.unique(sample)) for sample in samples]
    return bool(min(means) / _MAX_RATIO <= own.mean() <= max(means) * _MAX_RATIO) and 2 * len(np.unique(own)) >= min(
        n_distinct
    )


def _is_sorted(column: Column, n_needed: int = 5) -> bool:
    """Tell whether enough numbers only rise or only fall."""
    steps = np.diff(column.numbers().values)
    return len(steps) >= n_needed - 1 and bool((steps > 0).all() or (steps < 0).all())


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
    others = table.columns[1:4]
    if column.texts.str.contains(r"^0\d").any():
        return True
    if not is_named_apart:
        return False
    is_only_whole = not _has_fractions(column) and all(map(_has_fractions, others))
    return (
        _is_sorted(column) or is_only_whole or (len(others) == 3 and len({_stem(other.name) for other in others}) == 1)
    )


def _stem(name: str) -> str:
    """Return a name without its numbers, or the letter that stands for one in "sample A"."""
    return re.sub(r"[\d.,]+|(?<=[ ._-])[A-Za-z]$", "", name)


def _has_fractions(column: Column) -> bool:
    """Tell whether any of a column's numbers is not whole."""
    values = column.numbers().values
    return any((some != np.trunc(some))[~np.isnan(some)].any() for some in (values[:1000], values))
