"""Which of a mode's annotations can be tested, and as what."""

import re
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from cocluster.tensor import Floats, annotations_of

_MOST_LEVELS = 0.8
"""Text with more distinct values than this share of the labels names them, and does not group them."""
_MOST_ID_LEVELS = 0.25
"""The same for a column that is called an id, which must repeat more to be taken for groups, such as batches."""
_ID = re.compile(r"(?:\b|_)id$|entrez", re.IGNORECASE)


def as_text(values: NDArray[Any]) -> "pd.Series[str]":
    """Write values as a person would, with NaN for a missing or blank one."""
    text = pd.Series(values).astype("str").str.strip().mask(pd.isna(values))
    if values.dtype.kind == "f":
        text = text.str.removesuffix(".0")
    return text.mask(text == "")


def usable_annotations(x: xr.DataArray, mode: int) -> dict[str, pd.Categorical | Floats]:
    """Return each annotation as groups or as numbers, leaving out ids and constants.

    Numbers with only two values, such as a flag of 0 or 1, are groups.
    """
    usable: dict[str, pd.Categorical | Floats] = {}
    for name, values in annotations_of(x, mode).items():
        text = as_text(values)
        n_levels, n_known = text.nunique(), text.count()
        if n_levels < 2 or name.lower().endswith("symbol"):
            continue
        numbers = pd.to_numeric(text, errors="coerce").to_numpy(np.float64)
        if n_levels > 2 and np.isfinite(numbers).sum() == n_known and not _ID.search(name):
            usable[name] = numbers
        elif n_levels <= (_MOST_ID_LEVELS if _ID.search(name) else _MOST_LEVELS) * n_known:
            usable[name] = pd.Categorical(text)
    return usable
