"""Takes a tensor's single samples through its preparation."""

from dataclasses import replace

import numpy as np
import xarray as xr

from cocluster.decompose.algebra.means import observed_mean
from cocluster.decompose.algebra.samples import Samples, narrowed, replicated
from cocluster.prepare import counts
from cocluster.prepare.settings import Preparation
from cocluster.tensor import Floats, mode_index


def transformed(samples: Samples, x: xr.DataArray, steps: Preparation) -> Samples:
    """Take counts per million and logarithms of each sample of `x`, which has not been transformed yet.

    A sample has its own total, and its own mean logarithm, along its rows only. Along another mode it takes its cell's.
    """
    values = samples.values
    if steps.cpm is not None:
        mode = mode_index(x, steps.cpm)
        if mode == samples.mode:
            factors = counts.million_factors(values, 0)
        else:
            factors = samples.cells(np.broadcast_to(counts.million_factors(x.values, mode), x.shape))
        values = values * factors.astype(values.dtype)
        x = counts.per_million(x, mode) if steps.clr is not None else x
    if steps.log2:
        values = np.log1p(values)
        values /= np.log(2)
    if steps.clr is not None:
        mode, zero = mode_index(x, steps.clr), counts.stand_in_for_zero(x.values)
        values = np.log(np.where(values == 0, zero, values))
        if mode == samples.mode:
            values -= observed_mean(values, (0,))
        else:
            values -= samples.cells(
                np.broadcast_to(observed_mean(np.log(np.maximum(x.values, zero)), (mode,)), x.shape)
            )
    return replace(samples, values=values)


def moved(samples: Samples, before: xr.DataArray, after: xr.DataArray, divisors: list[Floats]) -> Samples | None:
    """Shift and scale the samples as their cells were. `divisors` broadcast to `after`, which may have fewer labels."""
    if (left := narrowed(samples, before, after)) is None:
        return None
    earlier = before.sel({dim: after[dim].values for dim in after.dims if after.sizes[dim] < before.sizes[dim]})
    values = left.values - left.cells(earlier.values)
    for divisor in divisors:
        values /= left.cells(np.broadcast_to(divisor, after.shape))
    values += left.cells(after.values)
    return replicated(replace(left, values=values.astype(left.values.dtype, copy=False)))
