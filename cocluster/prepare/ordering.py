"""Which modes have an order of their own, such as time, dose and wavelength."""

import re

import numpy as np
import pandas as pd
import xarray as xr

from cocluster.tensor import Ints, labels_of

_WORDS = r"time|dose|conc|wave|date|day|hour|min|week|month|year|age|stage|visit|temp|depth|emission|excitation"
_WORDS += r"|rating|rank|ranking|grade"
_NAME = re.compile(
    rf"(?<![a-z])i?({_WORDS})(s|point|points|length|entration|ute|utes|erature)?(?![a-z])|^t$|^part \d$", re.I
)
_UNITS = r"s|sec|mins?|h|hrs?|hours?|d|days?|wk|weeks?|months?|years?|nm|[fpnuµμm]?(?:m|g|g/ml)"
_LABEL = re.compile(
    rf"(day|week|month|year|hour|time|t|rank|grade)?[ _]?(-?\d+(?:[.,]\d+)?(?:e[+-]?\d+)?)[ _]?({_UNITS})?", re.I
)
_CALENDARS = (
    "spring summer autumn fall winter",
    "monday tuesday wednesday thursday friday saturday sunday",
    "january february march april may june july august september october november december",
)
_NO_LABEL = "(none)"  # what the reader calls a blank, such as the dose of a control
_MIN_SMOOTH, _SMOOTH, _SAMPLED = 20, 0.25, 2000


def ordering(x: xr.DataArray, mode: int) -> Ints | None:
    """Return the indices of a mode in their own order, or None if it has none.

    `preprocess(ordered=, unordered=)` decides. Otherwise dates and the calendar's names are ordered; so are numbers, if
    they have units or the mode's name calls for it; and so is a long mode without labels along which the values change
    smoothly.
    """
    if x.dims[mode] in x.attrs.get("unordered", ()) or x.shape[mode] < 2:
        return None
    labels = labels_of(x, mode).tolist()
    if _NO_LABEL not in labels or len(labels) == 2:
        return _order(x, mode, labels)
    blank = labels.index(_NO_LABEL)
    order = _order(x, mode, labels[:blank] + labels[blank + 1 :])
    return None if order is None else np.r_[blank, order + (order >= blank)]


def _order(x: xr.DataArray, mode: int, labels: list[str]) -> Ints | None:
    name, values, as_is = str(x.dims[mode]), x[x.dims[mode]].values, np.arange(len(labels))
    dates = values if values.dtype.kind in "mM" else None
    if all(re.match(r"\d{4}-\d\d", label) for label in labels):
        dates = pd.to_datetime(labels, errors="coerce", format="ISO8601", utc=True).values
    if dates is not None and not np.isnat(dates).any():
        return np.argsort(dates, kind="stable")
    for calendar in map(str.split, _CALENDARS):
        places = {word[:end]: place for place, word in enumerate(calendar) for end in (3, None)}
        if len(labels) > 2 and all(label.lower() in places for label in labels):
            return np.argsort([places[label.lower()] for label in labels], kind="stable")
    is_asked = name in x.attrs.get("ordered", ())
    if not _LABEL.fullmatch(labels[0]) or not all(found := [_LABEL.fullmatch(label) for label in labels]):
        return as_is if is_asked else None
    parts = [match.groups("") for match in found if match]
    if not (is_asked or _NAME.search(name) or any(word or unit for word, _, unit in parts) or _is_smooth(x, mode)):
        return None
    # The reader has sorted labels of mixed units by their sizes.
    is_alike = len({unit.lower() for *_, unit in parts}) == 1
    return np.argsort([float(number.replace(",", ".")) for _, number, _ in parts], kind="stable") if is_alike else as_is


def _is_smooth(x: xr.DataArray, mode: int) -> bool:
    """Tell whether neighbours differ far less than others do, and by steps that are not just a few jumps."""
    if not _MIN_SMOOTH <= x.shape[mode] <= _SAMPLED:
        return False
    rng = np.random.default_rng(0)
    places = [slice(None) if m == mode else rng.integers(n, size=_SAMPLED // 10) for m, n in enumerate(x.shape)]
    picks = [at if m == mode else xr.Variable("_fibre", at) for m, at in enumerate(places)]
    fibres = np.nan_to_num(x.variable[tuple(picks)].transpose("_fibre", ...).values)
    steps = np.sum(np.diff(fibres) ** 2, axis=0)
    return bool(
        np.median(steps) > 0 and steps.mean() < 2 * _SMOOTH * fibres.var(axis=1).sum() and steps.max() < steps.sum() / 4
    )
