"""A matrix of features by samples, with what its file says about each."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from cocluster.data.formats.table import TextColumn
from cocluster.data.settings import Aggregate
from cocluster.tensor import Floats, Ints

Sums: TypeAlias = Callable[[Ints, int], tuple[Floats, Ints]]
"""Sums a matrix that is not in memory, given each sample's group (-1 for none) and the number of groups.

It returns the totals of the values that are not missing, of shape (n_features, n_groups), and how many those are, in
any shape that broadcasts to it.
"""


@dataclass(frozen=True, eq=False)
class Matrix:
    """What a file with its own sample metadata holds, before the samples are arranged into modes.

    Attributes
    ----------
    name : str
        The file's name, without its folder.
    values : ndarray of shape (n_features, n_samples), or Sums
    feature_mode : str
        What to call the mode of the features, such as "gene".
    features, samples : sequence of str
    feature_table, sample_table : DataFrame or None
        Text or categorical columns with a row for each feature or sample, null where missing.
    notes : tuple of str
    are_cells : bool
        Whether the samples are single cells, of which a few make no measurement.
    aggregate : str or None
        How samples are combined if the analyst does not say.
    attrs : mapping
        Further attributes for the tensor.
    """

    name: str
    values: Floats | Sums
    feature_mode: str
    features: Sequence[str]
    samples: Sequence[str] | pl.Series
    feature_table: pl.DataFrame | None = None
    sample_table: pl.DataFrame | None = None
    notes: tuple[str, ...] = ()
    are_cells: bool = False
    aggregate: Aggregate | None = None
    attrs: Mapping[str, Any] = field(default_factory=dict)

    @cached_property
    def headings(self) -> TextColumn:
        """The samples' names. Coding a million barcodes takes longer than summing their counts, and tells nothing."""
        names = pl.Series("", self.samples, pl.String)
        if self.are_cells and names.n_unique() == len(names):
            return TextColumn("column", np.arange(len(names)), names)
        return TextColumn.of_texts("column", names)

    @cached_property
    def labels(self) -> tuple[TextColumn, ...]:
        """The features' names, and the columns of their table."""
        return TextColumn.of_texts(self.feature_mode, self.features), *_text_columns(self.feature_table)

    @cached_property
    def fields(self) -> tuple[TextColumn, ...]:
        """The columns of the samples' table."""
        return _text_columns(self.sample_table)


def _text_columns(frame: pl.DataFrame | None) -> tuple[TextColumn, ...]:
    return () if frame is None else tuple(TextColumn.of_texts(column.name, column) for column in frame)
