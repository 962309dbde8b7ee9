"""What a spreadsheet has at the edge of its values: a second header, totals and remarks."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cocluster.data.formats.table import NumberColumn
from cocluster.data.formats.text.headers import number_in
from cocluster.data.labels import KEY_NAME
from cocluster.data.roles import count_combinations
from cocluster.data.wide.model import Wide, as_text
from cocluster.tensor import Floats

_SUMMARY = re.compile(r"(grand |row |col(umn)? )?(totals?|sum|mean|average|all)\W*|summe|gesamt|", re.IGNORECASE)
_REMARK = re.compile(r"(#|\*|notes?\b|source\b).*|\W+|(\S+\s+){3}.*", re.IGNORECASE | re.DOTALL)
# Totals are often computed before the cells are rounded.
_TOLERANCE = 0.01


def with_second_header(wide: Wide) -> Wide:
    """Take a first row of doses or times, below names that repeat, as sample metadata and not as values."""
    if len(wide.ids) != 1 or wide.headings.n_distinct == len(wide.values) or wide.rows.n_rows < 3:
        return wide
    (key,) = wide.ids
    name = key.text_at(0)
    second = as_text(NumberColumn(name, np.array([values[0] for values in wide.values])))
    is_named = not name or (KEY_NAME.search(name) and not re.search(r"\d", name))
    if (
        not is_named
        or second.n_distinct == len(wide.values)
        or count_combinations([wide.headings, second]) == wide.headings.n_distinct
    ):
        return wide
    # pandas gives the name of the rows a line of its own.
    start = 2 if all(np.isnan(values[1]) for values in wide.values) else 1
    labels = replace(key.take(np.arange(start, wide.rows.n_rows)), name=key.text_at(1) if start == 2 else "row")
    rows = replace(wide.rows, columns=(labels,), n_rows=len(labels.codes), first_row=wide.rows.first_row + start)
    sheet = (replace(wide.headings, name=key.name if name else "part 1"), replace(second, name=name or "part 2"))
    return Wide(rows, [values[start:] for values in wide.values], wide.headings, sheet, is_keyed=True)


def without_margins(wide: Wide) -> Wide:
    """Leave out final rows that are remarks, and a final row or column that is called a total and adds up."""
    n_rows = wide.rows.n_rows
    while wide.ids and n_rows > 2 and _is_margin(wide, n_rows - 1):
        n_rows -= 1
        wide = wide.noted(f"Row {wide.rows.row(n_rows):,} is a total or a remark, and was left out.")
    if n_rows < wide.rows.n_rows:
        rows = replace(wide.rows, columns=tuple(c.take(np.arange(n_rows)) for c in wide.ids), n_rows=n_rows)
        wide = replace(wide, rows=rows, values=[values[:n_rows] for values in wide.values])
    *values, last = wide.values
    heading = wide.headings.text_at(len(values))
    if len(values) > 1 and _SUMMARY.fullmatch(heading) and _adds_up(values, last):
        wide = replace(wide, values=values, headings=wide.headings.take(np.arange(len(values))))
        return wide.noted(f"Column {heading!r} sums up the others, and was left out.")
    return wide


def _is_margin(wide: Wide, row: int) -> bool:
    """Tell whether a row is a remark without values, or sums up the rows above it."""
    labels = [label for column in wide.ids if (label := column.text_at(row))]
    cells = np.array([values[row] for values in wide.values])
    if np.isnan(cells).all():
        return _REMARK.fullmatch(" ".join(labels)) is not None
    # A sum that is dragged along the row also adds up id columns of numbers.
    words = [label for label in labels if number_in(label) is None] or labels
    return all(map(_SUMMARY.fullmatch, words)) and _adds_up(np.array(wide.values).T[:row], cells)


def _adds_up(parts: Sequence[Floats] | Floats, whole: Floats) -> bool:
    """Tell whether `whole`, wherever it is given, is the sum or the mean of the parts."""
    is_given = ~np.isnan(whole)
    block = np.asarray(parts)[:, is_given]
    total, counts = np.nansum(block, axis=0), np.maximum(np.count_nonzero(~np.isnan(block), axis=0), 1)
    return bool(is_given.any()) and any(
        np.abs(summary - whole[is_given]).sum() <= _TOLERANCE * np.abs(summary).sum()
        for summary in (total, total / counts)
    )
