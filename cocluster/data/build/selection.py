"""Keeping rows or samples by their metadata, and cutting a column of numbers into bins."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
import polars as pl

from cocluster.data.formats.numerals import parse_numbers
from cocluster.data.formats.table import Column, Table, TextColumn
from cocluster.data.labels import natural_order
from cocluster.data.settings import ReadOptions
from cocluster.errors import QuestionError, listing


def selected(table: Table, options: ReadOptions, what: str = "rows") -> Table:
    """Apply those of `where` and `bins` that name columns of a table. `what` is the word for its rows."""
    for name, labels in options.where:
        if name in table.names:
            is_kept = _holds(table.column(name).text(), labels)
            table = _kept(table, is_kept, f"{what} have {listing(labels)} in {name!r}")
    for name, cuts in options.bins:
        if name in table.names:
            column = _binned(table.column(name), cuts)
            table = replace(table, columns=tuple(column if c.name == name else c for c in table.columns))
            table = _kept(table, (column.texts != "").to_numpy()[column.codes], f"{what} fall in a bin of {name!r}")
    return table


def check_selection(source: str, names: Sequence[str], options: ReadOptions, others: Sequence[str] = ()) -> None:
    """Refuse `where` or `bins` for a column that is not among `names`. The `others` could have been meant too."""
    for option in ("where", "bins"):
        for name in (name for name, _ in getattr(options, option) if name not in names):
            known = (
                f"The columns to choose from are: {listing([*others, *names], 30)}."
                if names
                else "It needs a sample sheet."
            )
            raise QuestionError(f"{source} has no column {name!r}. {known}", option)


def _kept(table: Table, is_kept: np.ndarray, words: str) -> Table:
    if is_kept.all():
        return table
    return table.take(np.flatnonzero(is_kept)).noted(f"{is_kept.sum():,} of {table.n_rows:,} {words}, and were kept.")


def _holds(column: TextColumn, labels: Sequence[str]) -> np.ndarray:
    """Mark the rows that hold one of the labels, as written or else as a number: 18 finds 18.0."""
    is_wanted = np.zeros(column.n_distinct, bool)
    for label, number in zip(labels, parse_numbers(pl.Series(labels, dtype=pl.String), ".").to_numpy(), strict=True):
        is_found = (column.texts == label).to_numpy()
        if not is_found.any():
            is_found = replace(column, codes=np.arange(column.n_distinct)).numbers().values == number
        if not is_found.any():
            texts = column.texts.head(1000).to_list()
            held = listing([texts[n] for n in natural_order(texts)], 12)
            raise QuestionError(f"Nothing has {label!r} in {column.name!r}, which holds {held}.", "where")
        is_wanted |= is_found
    if not labels:
        raise QuestionError(f"No label is given for {column.name!r}, so nothing would be kept.", "where")
    return is_wanted[column.codes]


def _binned(column: Column, cuts: int | Sequence[float]) -> TextColumn:
    """Label each number by its bin, which holds its lower edge. The last holds both. Other cells become blank."""
    numbers = column.numbers()
    if numbers.strays or numbers.unclear:
        text = numbers.strays.texts[-1] if numbers.strays else numbers.unclear
        raise QuestionError(f"{column.name!r} cannot be cut into bins: {text!r:.60} is not plainly a number.", "bins")
    values = numbers.values
    known = values[np.isfinite(values)]
    if isinstance(cuts, int):
        cuts = (
            np.unique(np.quantile(known, np.linspace(0, 1, cuts + 1), method="nearest")).tolist() if len(known) else []
        )
    if len(cuts) < 2 or not ((known >= cuts[0]) & (known <= cuts[-1])).any():
        raise QuestionError(f"The numbers in {column.name!r} do not vary, or fall in none of the bins.", "bins")
    labels = TextColumn.of_texts(column.name, ["", *(f"{a:.12g} to {b:.12g}" for a, b in pairwise(cuts)), ""])
    return labels.take(np.digitize(values, cuts) - (values == cuts[-1]))
