"""Transformations for counts and compositions."""

import numpy as np
import xarray as xr

from cocluster.decompose.algebra import streams
from cocluster.decompose.algebra.means import observed_mean, observed_sum
from cocluster.errors import InputError
from cocluster.tensor import Floats, labels_of, noted


def per_million(x: xr.DataArray, mode: int) -> xr.DataArray:
    """Scale each fibre along `mode` to a sum of a million; one that is all zero stays so."""
    values = not_negative(x, "Counts per million")
    return x.copy(deep=False, data=streams.changed(values, np.multiply, million_factors(values, mode)))


def million_factors(values: Floats, mode: int) -> Floats:
    """Return what `per_million` multiplies each fibre by, shaped to broadcast."""
    totals = observed_sum(values, (mode,))
    return 1e6 / np.where(totals > 0, totals, 1)


def log2(x: xr.DataArray) -> xr.DataArray:
    """Take log2(x + 1)."""
    values = not_negative(x, "log2(x + 1)")
    return x.copy(deep=False, data=streams.changed(values, lambda cells: np.log1p(cells) / np.log(2)))


def centred_log_ratio(x: xr.DataArray, mode: int) -> xr.DataArray:
    """Take natural logarithms, less their mean along `mode`. A zero counts as half the smallest value."""
    values = not_negative(x, "The centred log-ratio")
    zero = stand_in_for_zero(values)
    logs = streams.changed(values, lambda cells: np.log(np.maximum(cells, zero)))
    logs = streams.changed(logs, np.subtract, observed_mean(logs, (mode,)), in_place=True)
    result, n_zero = x.copy(deep=False, data=logs), streams.count(values, lambda cells: cells == 0)
    return noted(result, f"For the log-ratio, {n_zero:,} zeros were taken as {zero:.3g}.") if n_zero else result


def stand_in_for_zero(values: Floats) -> float:
    """Return half the smallest value above zero."""
    least = float(min(streams.each_chunk(values, lambda cells: cells.min(where=cells > 0, initial=np.inf))))
    if np.isinf(least):
        raise InputError("The centred log-ratio needs some values above zero.")
    return least / 2


def not_negative(x: xr.DataArray, step: str) -> Floats:
    """Return the cells, or name the first that is below zero and the `step` that cannot take it."""
    if cell := streams.first(x.data, lambda cells: cells < 0):
        place = ", ".join(f"{dim} {labels_of(x, mode)[cell[mode]]}" for mode, dim in enumerate(x.dims))
        raise InputError(f"{step} is for values of 0 or more, but the value at {place} is {float(x.data[cell]):g}.")
    return x.data
