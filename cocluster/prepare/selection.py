"""The steps that remove labels."""

import difflib
from collections.abc import Sequence

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from cocluster.data.labels import listing
from cocluster.errors import InputError
from cocluster.prepare.means import observed_mean, other_modes
from cocluster.prepare.settings import Preparation
from cocluster.tensor import Floats, labels_of, mode_index, noted


def select_labels(x: xr.DataArray, steps: Preparation) -> xr.DataArray:
    """Keep and drop labels. The control stays, since it is yet to be subtracted."""
    if not steps.keep and not steps.drop:
        return x
    kept = [np.ones(n, bool) for n in x.shape]
    for wanted, chosen in ((True, steps.keep), (False, steps.drop)):
        for name, labels in chosen:
            mode = mode_index(x, name)
            kept[mode] &= _find(x, mode, labels) == wanted
    if steps.control:
        mode = mode_index(x, steps.control[0])
        kept[mode] |= _find(x, mode, [steps.control[1]])
    return _subset(x, kept)


def subtract_control(x: xr.DataArray, mode: int, label: str) -> xr.DataArray:
    """Subtract a control, matched to each cell in the modes where it was measured alongside the other labels.

    In a mode where it has just one label, or only labels of its own (DMSO has no dose), its mean serves for all.
    """
    is_control = _find(x, mode, [label])
    control = x.values.compress(is_control, mode)
    if np.isnan(control).all():
        raise InputError(f"The control {label!r} has no values.")
    in_control = _observed_labels(control)
    kept = [~is_control if m == mode else np.ones(n, bool) for m, n in enumerate(x.shape)]
    rest = _subset(x, kept)
    shared = {m: np.isin(labels_of(x, m), labels_of(rest, m)) for m in other_modes(control, mode)}
    pooled = [m for m in shared if in_control[m].sum() == 1 or not (in_control[m] & shared[m]).any()]
    baseline = observed_mean(control, (mode, *pooled))
    for m in shared.keys() - pooled:
        baseline = baseline.compress(shared[m], m)
    values = rest.values - baseline.astype(x.dtype)
    lost = np.count_nonzero(np.isnan(values)) - np.count_nonzero(np.isnan(rest.values))
    result = rest.copy(deep=False, data=values)
    return noted(result, f"{lost:,} cells have no {label} value to subtract, and are now missing.") if lost else result


def keep_top(x: xr.DataArray, mode: int, n: int) -> xr.DataArray:
    """Keep the n labels whose slices vary most. Ties go to the earlier label, and empty slices come last."""
    if n >= x.shape[mode]:
        return x
    others = other_modes(x.values, mode)
    variance = observed_mean(x.values, others, square_about=observed_mean(x.values, others)).ravel()
    kept = np.sort(np.argsort(-variance, kind="stable")[:n])
    return x.isel({x.dims[mode]: kept})


def _find(x: xr.DataArray, mode: int, labels: Sequence[str]) -> NDArray[np.bool_]:
    """Mark the indices that have these labels, all of which must exist."""
    present = labels_of(x, mode)
    absent = sorted(set(labels) - set(present.tolist()))
    if absent:
        by_case = {label.casefold(): label for label in present.tolist()}
        close = [by_case[label] for label in difflib.get_close_matches(absent[0].casefold(), by_case)]
        advice = f"The closest are: {listing(close, 3)}." if close else f"It has: {listing(present.tolist(), 8)}."
        raise InputError(f"{x.dims[mode]} has no label {listing(absent, 5)}. {advice}")
    return np.isin(present, labels)


def _subset(x: xr.DataArray, kept: list[NDArray[np.bool_]]) -> xr.DataArray:
    """Take the marked labels, less those of other modes that had values only with the labels that go."""
    for dim, marks in zip(x.dims, kept, strict=True):
        if not marks.any():
            raise InputError(f"No label of {dim} would be left.")
    rest = x.isel({dim: marks for dim, marks in zip(x.dims, kept, strict=True) if not marks.all()})
    after = _observed_labels(rest.values)
    if all(marks.all() for marks in after):
        return rest
    if not after[0].any():
        raise InputError("The labels that would be left have no values together.")
    before = [seen[marks] for seen, marks in zip(_observed_labels(x.values), kept, strict=True)]
    return rest.isel({dim: now | ~earlier for dim, now, earlier in zip(x.dims, after, before, strict=True)})


def _observed_labels(values: Floats) -> list[NDArray[np.bool_]]:
    """Mark, in each mode, the labels that have a value."""
    observed = ~np.isnan(values)
    return [np.asarray(observed.any(other_modes(values, mode))) for mode in range(values.ndim)]
