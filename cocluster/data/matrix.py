"""A matrix of features by samples, with what its file says about each."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from cocluster.tensor import Floats


@dataclass(frozen=True, eq=False)
class Matrix:
    """What a file with its own sample metadata holds, before the samples are arranged into modes.

    Attributes
    ----------
    name : str
        The file's name, without its folder.
    values : ndarray of shape (n_features, n_samples)
    feature_mode : str
        What to call the mode of the features, such as "gene".
    features, samples : sequence of str
    feature_table, sample_table : DataFrame or None
        String columns with a row for each feature or sample, null where missing.
    notes : tuple of str
    """

    name: str
    values: Floats
    feature_mode: str
    features: Sequence[str]
    samples: Sequence[str]
    feature_table: pl.DataFrame | None = None
    sample_table: pl.DataFrame | None = None
    notes: tuple[str, ...] = ()
