"""The steps of a preparation, in their order."""

from functools import reduce
from typing import Any

import numpy as np
import xarray as xr

from cocluster.decompose.algebra.means import observed_mean, other_modes
from cocluster.decompose.algebra.samples import narrowed, samples_of, with_samples
from cocluster.decompose.algebra.streams import changed
from cocluster.decompose.robust.fit import robust_pca
from cocluster.errors import InputError
from cocluster.prepare import counts, replicates, selection
from cocluster.prepare.pseudobulk import centred_log_cpm
from cocluster.prepare.settings import PART_NAMES, Preparation, RobustPart
from cocluster.prepare.summing import summed
from cocluster.tensor import Floats, Progress, Tensor, labelled, mode_index, noted

# What centring leaves of a slice is rounding noise when it is this few units in the last place of what was there.
_ROUNDING_ULPS = 4
_NEGATIVE_SAMPLES = (
    "Some single samples are below zero and cannot be transformed. The noise is learnt from the combined cells alone."
)


def preprocess(x: Tensor, *, progress: Progress | None = None, **fields: Any) -> xr.DataArray:
    """Select labels, transform the values, subtract a control, keep the most variable labels, centre and scale.

    Parameters
    ----------
    x : ndarray or DataArray of order 2 to 6
        NaN marks a missing cell. Only `sum_by`, `pseudobulk` and `part` load a mapped file or a Dask array.
    progress : callable, optional
        Called during a robust PCA, the one slow step.
    **fields
        `sum_by`, `keep`, `drop`, `min_prevalence`, `min_mean`, `cpm`, `log2`, `clr`, `pseudobulk`, `control`, `top`,
        `center_within`, `center`, `scale`, `part`, `part_penalty`, `part_modes`, `ordered` and `unordered`, as
        `Preparation` defines them.

    Returns
    -------
    DataArray
        With the labels and annotations of `x`, and in ``attrs["notes"]`` anything that a step had to decide.
        If nothing is asked, it shares its cells with `x`. The single samples of `x` go through the same steps.

    Examples
    --------
    >>> preprocess(np.array([[1.0, 10.0], [3.0, 30.0]]), center=0, scale=1).values
    array([[-1., -1.],
           [ 1.,  1.]])
    """
    steps = Preparation.of(**fields)
    x = summed(labelled(x), steps.sum_by) if steps.sum_by else x
    tensor = whole = labelled(x, lazy=True)
    # How a control is matched is settled first, so that keeping fewer labels changes no value of theirs.
    control = selection.find_control(tensor, *steps.control) if steps.control else None
    tensor = selected = selection.drop_weak(selection.select_labels(tensor, steps, control), steps)
    if steps.cpm is not None:
        tensor = counts.per_million(tensor, mode_index(tensor, steps.cpm))
    if steps.log2:
        tensor = counts.log2(tensor)
    if steps.clr is not None:
        tensor = counts.centred_log_ratio(tensor, mode_index(tensor, steps.clr))
    if steps.pseudobulk:
        tensor = centred_log_cpm(labelled(tensor), *(mode_index(tensor, mode) for mode in steps.pseudobulk))
    transformed = tensor
    divisors: list[Floats] = []
    if control:
        tensor = selection.subtract_control(tensor, control)
    for mode, n in steps.top:
        tensor = selection.keep_top(tensor, mode_index(tensor, mode), n)
    center = [other_modes(tensor.data, mode_index(tensor, mode)) for mode in steps.center_within]
    center += [(mode_index(tensor, mode),) for mode in steps.center]
    scale = [mode_index(tensor, mode) for mode in steps.scale]
    if center or scale:
        values, divisors = _center_and_scale(tensor.data, center, scale)
        tensor = tensor.copy(deep=False, data=values)
    for mark in ("ordered", "unordered"):
        if modes := getattr(steps, mark):
            tensor = tensor.assign_attrs({mark: [str(tensor.dims[mode_index(tensor, mode)]) for mode in modes]})
    if steps.part:
        return with_samples(_keep_part(labelled(tensor), steps.part, steps, progress), None)
    samples = None if steps.pseudobulk else samples_of(x)
    samples = samples and narrowed(samples, whole, selected)
    if samples and transformed is not selected:
        if (samples.values < 0).any():
            return noted(with_samples(tensor, None), _NEGATIVE_SAMPLES)
        samples = replicates.transformed(samples, selected, steps)
    if samples and tensor.values is not transformed.values:
        samples = replicates.moved(samples, transformed, tensor, divisors)
    return with_samples(tensor, samples)


def _keep_part(x: xr.DataArray, part: RobustPart, steps: Preparation, progress: Progress | None) -> xr.DataArray:
    model = robust_pca(x, **dict(steps.split), progress=progress)
    values = np.where(np.isnan(x.values), np.nan, getattr(model, part)).astype(x.dtype, copy=False)
    if not np.nan_to_num(values).any():
        advice = "smaller" if part == "sparse" else "larger"
        raise InputError(f"The {PART_NAMES[part]} is zero everywhere. Try a {advice} penalty.")
    return reduce(noted, model.notices, x.copy(deep=False, data=values))


def _center_and_scale(original: Floats, center: list[tuple[int, ...]], scale: list[int]) -> tuple[Floats, list[Floats]]:
    """Work on one copy of the cells. Return it, and what it was divided by, each shaped to broadcast."""
    values, divisors = original, []

    def apply(change: np.ufunc, operand: np.ndarray) -> Floats:
        return changed(values, change, operand, in_place=values is not original)

    # The second round removes the rounding error of the first mean.
    for modes in center * 2:
        values = apply(np.subtract, np.nan_to_num(observed_mean(values, modes), copy=False))
    for mode in scale if center else ():
        noise = _ROUNDING_ULPS * np.finfo(values.dtype).eps * _slice_rms(original, mode)
        values = apply(np.multiply, _slice_rms(values, mode) > noise)
    for mode in scale:
        rms = _slice_rms(values, mode)
        divisors.append(np.where(rms > 0, rms, 1))
        values = apply(np.divide, divisors[-1])
    return values, divisors


def _slice_rms(values: Floats, mode: int) -> Floats:
    """Return the root mean square of each label's slice, shaped to broadcast."""
    return np.sqrt(observed_mean(values, other_modes(values, mode), square_about=0.0))
