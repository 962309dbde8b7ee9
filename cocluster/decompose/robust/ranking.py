"""A tensor seen as slices of rows by columns, and its rows ranked by their summed magnitude."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Self

import numpy as np
import pandas as pd
import scipy
import xarray as xr

from cocluster.decompose.algebra.means import observed_mean
from cocluster.errors import InputError
from cocluster.tensor import Floats, Ints, display_labels, labels_of, mode_index

N_COMPONENTS = 3
"""The principal components that plain PCA's ranking rests on."""


@dataclass(frozen=True)
class Slicing:
    """The modes that are a slice's rows and columns, and the others, whose labels pick a slice."""

    rows: int
    columns: int
    others: tuple[int, ...]

    @classmethod
    def of(cls, x: xr.DataArray, modes: Sequence[str | int] = ()) -> Self:
        """Take the modes given, then the longest of the rest."""
        given = [mode_index(x, mode) for mode in modes]
        if len(set(given)) < len(given):
            raise InputError(f"A slice needs two different modes, but {x.dims[given[0]]} was given twice.")
        rows, columns, *others = given + sorted(set(range(x.ndim)) - set(given), key=lambda m: (-x.shape[m], m))
        return cls(rows, columns, tuple(sorted(others)))

    @property
    def axes(self) -> tuple[int, ...]:
        """The modes in the order of a stack of slices."""
        return (*self.others, self.rows, self.columns)

    def names(self, x: xr.DataArray) -> list[str]:
        """Name the slices; a matrix has none."""
        labels = [_distinct_names(x, mode) for mode in self.others]
        return [", ".join(combination) for combination in product(*labels)] if labels else []

    def magnitudes(self, values: Floats) -> Floats:
        """Sum each row's observed magnitudes overall and then in each named slice, as (1 + n_slices, n_rows)."""
        sums = np.nansum(np.abs(values.transpose(self.axes)), axis=-1).reshape(-1, values.shape[self.rows])
        return np.vstack([sums.sum(axis=0), sums]) if self.others else sums


def _distinct_names(x: xr.DataArray, mode: int) -> list[str]:
    """Return the labels to show, with the label itself after a symbol that several share."""
    shown = pd.Series(display_labels(x, mode))
    return shown.mask(shown.duplicated(keep=False), shown + " (" + labels_of(x, mode) + ")").tolist()


def best_first(scores: Floats) -> Ints:
    """Return the positions by falling score. Ties go to the earlier."""
    return np.argsort(-scores, kind="stable")


def ranking_table(x: xr.DataArray, slicing: Slicing, magnitudes: Floats) -> pd.DataFrame:
    """Return the rows best first: any gene symbol, rank, overall score, and the score in each slice."""
    heads = ["score", *(f"score: {name}" for name in slicing.names(x))]
    order, shown = best_first(magnitudes[0]), display_labels(x, slicing.rows)
    table = pd.DataFrame(magnitudes.T, x.get_index(x.dims[slicing.rows]), heads).iloc[order]
    table.insert(0, "rank", np.arange(1, len(table) + 1))
    if not np.array_equal(shown, labels_of(x, slicing.rows)):
        table.insert(0, "symbol", shown[order])
    return table


def principal_part(values: Floats, mode: int) -> Floats:
    """Return what plain PCA's leading components hold, once each label of `mode` is centred on its own mean.

    A missing cell counts as that mean, and stays missing.
    """
    moved = np.moveaxis(values, mode, 0)
    matrix = np.array(moved, np.float64, order="C").reshape(len(moved), -1)
    missing = np.isnan(matrix)
    matrix -= observed_mean(matrix, (1,))
    matrix[missing] = 0
    tall = matrix if len(matrix) >= matrix.shape[1] else matrix.T
    n = tall.shape[1]
    vectors = scipy.linalg.eigh(tall.T @ tall, subset_by_index=(max(0, n - N_COMPONENTS), n - 1))[1]
    tall[...] = tall @ vectors @ vectors.T
    matrix[missing] = np.nan
    return np.moveaxis(matrix.reshape(moved.shape), 0, mode)
