"""Top N by variance, centring and scaling."""

from typing import Any

import numpy as np
import xarray as xr

from cocluster.errors import InputError
from cocluster.prepare.settings import Preparation
from cocluster.tensor import Floats, Tensor, labelled, mode_index

_CHUNK_CELLS = 1 << 18
# What centring leaves of a slice is rounding noise when it is this few units in the last place of what was there.
_ROUNDING_ULPS = 4


def preprocess(x: Tensor, **fields: Any) -> xr.DataArray:
    """Keep the most variable labels, then centre, then scale.

    Parameters
    ----------
    x : ndarray or DataArray of order 2 to 6
        NaN marks a missing cell.
    **fields
        `top`, `center` and `scale`, as `Preparation` defines them.

    Returns
    -------
    DataArray
        With the labels and annotations of `x`. If nothing is asked, it shares its cells with `x`.

    Examples
    --------
    >>> preprocess(np.array([[1.0, 10.0], [3.0, 30.0]]), center=0, scale=1).values
    array([[-1., -1.],
           [ 1.,  1.]])
    """
    preparation = Preparation.of(**fields)
    tensor = labelled(x)
    center = [mode_index(tensor, mode) for mode in preparation.center]
    scale = [mode_index(tensor, mode) for mode in preparation.scale]
    for mode, n in preparation.top:
        tensor = _keep_top(tensor, mode_index(tensor, mode), n)
    if not center and not scale:
        return tensor
    return tensor.copy(deep=False, data=_center_and_scale(tensor.values, center, scale))


def _keep_top(x: xr.DataArray, mode: int, n: int) -> xr.DataArray:
    """Keep the n labels whose slices vary most. Ties go to the earlier label, and empty slices come last."""
    if n >= x.shape[mode]:
        return x
    others = _other_modes(x.values, mode)
    variance = _mean(x.values, others, square_about=_mean(x.values, others)).ravel()
    kept = np.sort(np.argsort(-variance, kind="stable")[:n])
    return x.isel({x.dims[mode]: kept})


def _center_and_scale(original: Floats, center: list[int], scale: list[int]) -> Floats:
    """Work on one copy of the cells."""
    values = original.copy()
    # The second round removes the rounding error of the first mean.
    for mode in center * 2:
        values -= np.nan_to_num(_mean(values, (mode,)))
    for mode in scale if center else ():
        noise = _ROUNDING_ULPS * np.finfo(values.dtype).eps * _slice_rms(original, mode)
        values *= _slice_rms(values, mode) > noise
    for mode in scale:
        rms = _slice_rms(values, mode)
        values /= np.where(rms > 0, rms, 1)
    return values


def _slice_rms(values: Floats, mode: int) -> Floats:
    """Return the root mean square of each label's slice, shaped to broadcast."""
    return np.sqrt(_mean(values, _other_modes(values, mode), square_about=0.0))


def _other_modes(values: Floats, mode: int) -> tuple[int, ...]:
    """List the modes that a slice of this one spans."""
    return tuple(m for m in range(values.ndim) if m != mode)


def _mean(values: Floats, modes: tuple[int, ...], square_about: Floats | float | None = None) -> Floats:
    """Average the observed cells, or their squared deviations, over some modes, a few rows at a time."""
    shape = [1 if m in modes else n for m, n in enumerate(values.shape)]
    total, count = np.zeros(shape), np.zeros(shape)
    step = max(1, _CHUNK_CELLS // values[0].size)
    for start in range(0, len(values), step):
        rows = slice(start, start + step)
        chunk = values[rows].astype(np.float64)
        if np.isinf(chunk).any():
            raise InputError("The tensor holds infinite values. Replace them with numbers, or with NaN if missing.")
        if square_about is not None:
            chunk -= np.broadcast_to(square_about, values.shape)[rows]
            chunk *= chunk
        missing = np.isnan(chunk)
        chunk[missing] = 0
        target = slice(None) if 0 in modes else rows
        total[target] += chunk.sum(modes, keepdims=True)
        count[target] += chunk.size // total[target].size - (missing.sum(modes, keepdims=True) if missing.any() else 0)
    return np.divide(total, count, out=np.full(shape, np.nan), where=count > 0)
