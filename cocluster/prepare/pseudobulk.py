"""Log counts per million for sums of anything from a few cells to thousands.

log2(CPM + 1) will not do there. A shallow sample has zeros where a deep one has counts, so all its weak genes look
switched off together, and depth becomes the strongest pattern in the data.
"""

import numpy as np
import xarray as xr

from cocluster.errors import InputError
from cocluster.prepare.counts import not_negative
from cocluster.tensor import Floats, noted

MIN_EXPECTED = 2
"""From this Poisson mean on, log(count + 1/2) is biased by under 0.025. At a mean of 1 the bias is 0.17."""
_DISPERSION = 0.02
"""The variance that a log count keeps however deep its sample: about 14% between donors."""


def centred_log_cpm(x: xr.DataArray, genes: int, donors: int) -> xr.DataArray:
    """Return log2 counts per million over the mode `genes`, less their weighted mean across the mode `donors`."""
    if genes == donors:
        raise InputError("Pseudobulk takes two different modes: that of the genes, and that of the donors.")
    counts = not_negative(x, "Pseudobulk")
    seen = ~np.isnan(counts)
    depths = np.nansum(counts, genes, keepdims=True) * seen
    expected = depths * _ratio(np.nansum(counts, donors, keepdims=True), depths.sum(donors, keepdims=True))
    # What a sample should count decides, not what it did: dropping the low counts themselves would bias the rest.
    usable = expected >= MIN_EXPECTED
    usable &= usable.sum(donors, keepdims=True) > 1
    if not usable.any():
        raise InputError(
            f"Pseudobulk needs summed counts, but no {x.dims[genes]} reaches {MIN_EXPECTED} in two labels of "
            f"{x.dims[donors]}. Combine the cells by their sum."
        )
    expected[~usable] = np.nan
    logs = np.log2((counts + 0.5) / (expected * _size_factors(counts, expected, genes)))
    # In a plain mean, the noise of the shallow samples would reach all the deep ones alike, and pass for a pattern.
    weights = 1 / (1 / expected + _DISPERSION)
    logs -= _ratio(np.nansum(weights * logs, donors, keepdims=True), np.nansum(weights, donors, keepdims=True))
    result = x.copy(deep=False, data=logs.astype(x.dtype, copy=False))
    if n_lost := np.count_nonzero(seen & ~usable):
        words = f"{n_lost / seen.sum():.0%} of the values ({n_lost:,}) are now missing, since their samples are too"
        return noted(result, f"{words} shallow to count that {x.dims[genes]} {MIN_EXPECTED} times.")
    return result


def _size_factors(counts: Floats, expected: Floats, genes: int) -> Floats:
    """Correct each sample's total by its commonest ratio, or a strong programme would push all other genes down.

    The better measured half of the genes votes. A Poisson count's median lies about 1/6 below its mean.
    """
    counts, expected = np.moveaxis(counts, genes, -1), np.moveaxis(expected, genes, -1)
    factors = np.ones(counts.shape[:-1])
    for sample in np.ndindex(factors.shape):
        if (usable := ~np.isnan(means := expected[sample])).any():
            voting = means >= np.median(means[usable])
            factors[sample] = np.exp(_peak(np.log((counts[sample][voting] + 1 / 6) / means[voting])))
    return np.expand_dims(factors, genes)


def _peak(values: Floats) -> float:
    """Return the median of the values about their densest half. Outliers on one side would drag a plain median."""
    values, half = np.sort(values), len(values) // 2
    widths = values[half:] - values[: len(values) - half]
    low, width = values[widths.argmin()], widths.min()
    # For normal values, this reaches two standard deviations from the centre.
    return float(np.median(values[(values >= low - width) & (values <= low + 2 * width)]))


def _ratio(above: Floats, below: Floats) -> Floats:
    return above / np.where(below > 0, below, 1)
