"""The steps that remove labels."""

import difflib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from cocluster.decompose.algebra import streams
from cocluster.decompose.algebra.means import observed_mean, other_modes
from cocluster.errors import InputError, listing
from cocluster.prepare.search import LabelIndex
from cocluster.prepare.settings import Preparation
from cocluster.tensor import display_labels, labels_of, mode_index, noted


def find_labels(x: xr.DataArray, mode: str | int, names: Sequence[str]) -> NDArray[np.bool_]:
    """Mark the labels of a mode that have these names, or raise `InputError` if some name is unknown.

    A name is a label as written or, failing that, a label in any case or an identifier such as a gene's symbol.
    """
    mode = mode_index(x, mode)
    labels = labels_of(x, mode)
    marks = pd.Index(labels).isin(names)
    written = set(labels[marks].tolist())
    if others := [name for name in names if name not in written]:
        matches = LabelIndex(x, [mode]).look_up(others)
        if matches.unknown:
            raise _unknown(x, mode, matches.unknown, [*labels.tolist(), *display_labels(x, mode).tolist()])
        marks[[index for _, index in matches.hits]] = True
    return marks


@dataclass(frozen=True)
class Control:
    """A control's mode and label, and the modes in which its mean serves for all labels."""

    mode: int
    label: str
    pooled: tuple[int, ...]


def find_control(x: xr.DataArray, name: str | int, label: str) -> Control:
    """Pool the modes in which a control has just one label, or only labels of its own (DMSO has no dose)."""
    mode = mode_index(x, name)
    is_control = labels_of(x, mode) == label
    if not is_control.any():
        raise _unknown(x, mode, [label], labels_of(x, mode).tolist())
    own, others = (_observed_labels(x, {mode: marks}) for marks in (is_control, ~is_control))
    pooled = [m for m in other_modes(x.data, mode) if own[m].sum() == 1 or not (own[m] & others[m]).any()]
    return Control(mode, label, tuple(pooled))


def select_labels(x: xr.DataArray, steps: Preparation, control: Control | None) -> xr.DataArray:
    """Keep and drop labels. The cells of the control that are yet to be subtracted from the rest stay."""
    if not steps.keep and not steps.drop:
        return x
    kept = [np.ones(n, bool) for n in x.shape]
    for wanted, chosen in ((True, steps.keep), (False, steps.drop)):
        for name, labels in chosen:
            kept[mode_index(x, name)] &= find_labels(x, name, labels) == wanted
    if control is None:
        return _take(x, _left(x, kept))
    is_control = labels_of(x, control.mode) == control.label
    kept[control.mode] &= ~is_control
    kept = _left(x, kept)
    own = _observed_labels(x, {control.mode: is_control})
    needed = [marks | own[m] if m in control.pooled else marks for m, marks in enumerate(kept)]
    needed[control.mode] = kept[control.mode] | is_control
    rest = _take(x, needed)
    for m in (m for m in control.pooled if (needed[m] != kept[m]).any()):
        stays = _spread(x, m, kept[m][needed[m]]) | _spread(x, control.mode, is_control[needed[control.mode]])
        values = streams.changed(rest.data, lambda cells, stay: np.where(stay, cells, np.nan), stays)
        rest = rest.copy(deep=False, data=values)
    return rest


def drop_weak(x: xr.DataArray, steps: Preparation) -> xr.DataArray:
    """Drop the labels that are too rare or too low. Each is judged on all of `x`."""
    kept = [np.ones(n, bool) for n in x.shape]
    present = streams.changed(x.data, lambda cells: np.sign(np.maximum(cells, 0))) if steps.min_prevalence else x.data
    for what, values, floors in (("prevalence", present, steps.min_prevalence), ("mean", x.data, steps.min_mean)):
        for name, least in floors:
            mode = mode_index(x, name)
            means = observed_mean(values, other_modes(values, mode)).ravel()
            kept[mode] &= means >= least
            if not kept[mode].any():
                highest = f"The highest is {np.nanmax(means):.3g}."
                raise InputError(f"No {x.dims[mode]} would be left with a {what} of {least:g}. {highest}")
    return x if all(marks.all() for marks in kept) else _take(x, kept)


def subtract_control(x: xr.DataArray, control: Control) -> xr.DataArray:
    """Subtract a control, matched to each cell in the modes that are not pooled."""
    mode, label = control.mode, control.label
    is_control = labels_of(x, mode) == label
    cells = np.asarray(x.data[(slice(None),) * mode + (np.flatnonzero(is_control),)])
    if np.isnan(cells).all():
        raise InputError(f"The control {label!r} has no values at the labels that are kept.")
    kept = _left(x, [~is_control if m == mode else np.ones(n, bool) for m, n in enumerate(x.shape)])
    rest = _take(x, kept)
    baseline = observed_mean(cells, (mode, *control.pooled))
    for m in set(other_modes(cells, mode)) - set(control.pooled):
        baseline = baseline.compress(kept[m], m)
    baseline = baseline.astype(x.dtype)
    lost = np.isnan(baseline).any() and streams.count(rest.data, lambda c, b: ~np.isnan(c) & np.isnan(b), baseline)
    values = streams.changed(rest.data, np.subtract, baseline, in_place=True)
    result = rest.copy(deep=False, data=values)
    return noted(result, f"{lost:,} cells have no {label} value to subtract, and are now missing.") if lost else result


def keep_top(x: xr.DataArray, mode: int, n: int) -> xr.DataArray:
    """Keep the n labels whose slices vary most. Ties go to the earlier label, and empty slices come last."""
    if n >= x.shape[mode]:
        return x
    others = other_modes(x.data, mode)
    variance = observed_mean(x.data, others, square_about=observed_mean(x.data, others)).ravel()
    kept = [np.full(length, m != mode) for m, length in enumerate(x.shape)]
    kept[mode][np.argsort(-variance, kind="stable")[:n]] = True
    return _take(x, kept)


def _unknown(x: xr.DataArray, mode: int, absent: Sequence[str], known: list[str]) -> InputError:
    """Name what is absent, and what may have been meant."""
    by_case = {label.casefold(): label for label in known}
    close = [by_case[label] for label in difflib.get_close_matches(absent[0].casefold(), by_case)]
    advice = f"The closest are: {listing(close, 3)}." if close else f"It has: {listing(known[: x.shape[mode]], 8)}."
    return InputError(f"{x.dims[mode]} has no label {listing(absent, 5)}. {advice}")


def _left(x: xr.DataArray, kept: list[NDArray[np.bool_]]) -> list[NDArray[np.bool_]]:
    """Mark the kept labels, less those of other modes that had values only with the labels that go."""
    for dim, marks in zip(x.dims, kept, strict=True):
        if not marks.any():
            raise InputError(f"No label of {dim} would be left.")
    after = _observed_labels(x, dict(enumerate(kept)))
    if not after[0].any():
        raise InputError("The labels that would be left have no values together.")
    if all(map(np.array_equal, after, kept)):
        return kept
    return [marks & (now | ~was) for marks, now, was in zip(kept, after, _observed_labels(x, {}), strict=True)]


def _take(x: xr.DataArray, kept: list[NDArray[np.bool_]]) -> xr.DataArray:
    if all(marks.all() for marks in kept):
        return x
    picks = [np.flatnonzero(marks) for marks in kept]
    coords = x.coords.to_dataset().isel(dict(zip(x.dims, picks, strict=True))).coords
    return xr.DataArray(streams.taken(x.data, picks), coords, x.dims, x.name, x.attrs)


def _spread(x: xr.DataArray, mode: int, marks: NDArray[np.bool_]) -> NDArray[np.bool_]:
    return np.expand_dims(marks, other_modes(x.data, mode))


def _observed_labels(x: xr.DataArray, among: dict[int, NDArray[np.bool_]]) -> list[NDArray[np.bool_]]:
    """Mark, in each mode, the labels that have an observed cell `among` the marked labels of some modes."""
    masks = [_spread(x, mode, marks) for mode, marks in among.items() if not marks.all()]
    return streams.labels_with(x.data, lambda cells, *masks: reduce(np.logical_and, masks, ~np.isnan(cells)), *masks)
