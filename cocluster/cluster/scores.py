"""How far a block is from additive (MSR) and from constant (MSQ): section 2.4.2."""

from typing import Any

import numpy as np

from cocluster.cluster.additive import additive_fit
from cocluster.errors import InputError
from cocluster.tensor import Floats, Tensor, values_of

INFINITE = "The tensor holds infinite values, or values too large to square. Mark missing cells as NaN."


def msr(block: Tensor) -> float:
    """Return the mean square residue (eq. 2.24), which is 0 for a sum of one effect for each index.

    The residue of a cell is its value, less the mean of its index in each of the N modes, plus N - 1 times the mean
    of the block. That is what the least-squares additive fit leaves, and with missing cells that fit is made to the
    observed ones.

    Parameters
    ----------
    block : array or DataArray of order 2 to 6
        NaN marks a missing cell. With no observed cell the score is NaN.

    Examples
    --------
    >>> msr(np.array([[1, 2], [3, 4]])), msr(np.array([[1, 0], [0, 1]]))
    (0.0, 0.25)
    """
    return _mean_square(values_of(block), additive=True)


def msq(block: Tensor) -> float:
    """Return the mean square around the block's mean (eq. 2.25), which is 0 for a constant block.

    Parameters
    ----------
    block : array or DataArray of order 2 to 6
        NaN marks a missing cell. With no observed cell the score is NaN.

    Examples
    --------
    >>> msq(np.array([[1, 2], [3, 4]]))
    1.25
    """
    return _mean_square(values_of(block), additive=False)


def without_rounding(score: Any, mean: Any, variance: Any, precision: float) -> Floats:
    """Set to 0 the scores that rounding explains: of the cells, stored with this precision, or of their sums."""
    floor = max(precision, 8 * float(np.finfo(np.float64).eps)) ** 2 * (mean**2 + variance) + 1e-12 * variance
    return np.where(score <= floor, 0.0, score)


def _mean_square(values: Floats, additive: bool) -> float:
    if np.isinf(values).any():
        raise InputError(INFINITE)
    observed = ~np.isnan(values)
    if not observed.any():
        return np.nan
    mean = values.mean(where=observed, dtype=np.float64)
    centred = np.where(observed, values - mean, 0.0)
    centred -= observed * centred.mean(where=observed)  # what rounding left of the mean
    variance = np.mean(centred**2, where=observed)
    if not additive:
        score = variance
    elif observed.all():
        others = (tuple(axis for axis in range(values.ndim) if axis != mode) for mode in range(values.ndim))
        score = np.mean((centred - sum(centred.mean(axes, keepdims=True) for axes in others)) ** 2)
    else:
        cells, seen = (np.moveaxis(part, np.argmax(values.shape), -1) for part in (centred, observed))
        row_sums = cells.sum(tuple(range(values.ndim - 1)))
        explained, _ = additive_fit(seen, np.arange(len(row_sums)), row_sums, cells.sum(-1), seen.sum(-1))
        score = variance - explained / observed.sum()
    return float(without_rounding(score, mean, variance, float(np.finfo(values.dtype).eps)))
