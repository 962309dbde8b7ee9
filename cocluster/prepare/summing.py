"""Adds up the labels that share an annotation, such as the features of one genus."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd
import xarray as xr

from cocluster.decompose.algebra.samples import samples_of, with_samples
from cocluster.errors import InputError, listing
from cocluster.tensor import Floats, Ints, annotations_of, mode_index, restricted


def summed(x: xr.DataArray, by: Iterable[tuple[str | int, str]]) -> xr.DataArray:
    """Sum each of some modes by one of its annotations, whose entries become its labels."""
    for mode, annotation in by:
        x = _summed(x, mode_index(x, mode), annotation)
    return x


def as_read(raw: xr.DataArray, prepared: xr.DataArray) -> xr.DataArray:
    """Return the values as they were read, for the labels of a prepared tensor."""
    return restricted(summed(raw, prepared.attrs.get("summed_by", [])[len(raw.attrs.get("summed_by", [])) :]), prepared)


def _summed(x: xr.DataArray, mode: int, annotation: str) -> xr.DataArray:
    dim, described = str(x.dims[mode]), annotations_of(x, mode)
    if annotation not in described:
        raise InputError(
            f"{dim} has no annotation {annotation!r} to sum by. It has: {listing([*described]) or 'none'}."
        )
    entries = pd.Series(values := described.pop(annotation)).astype("string").fillna("").str.strip()
    entries = entries.str.removesuffix(".0") if values.dtype.kind == "f" else entries
    groups, labels = entries.replace("", f"no {annotation}").factorize()
    first = np.unique(groups, return_index=True)[1]
    result = x.isel({dim: first}).copy(deep=False, data=_sums(x.values, mode, groups))
    varying = [name for name, v in described.items() if ((codes := pd.factorize(v)[0]) != codes[first][groups]).any()]
    result = result.drop_vars([annotation, *varying]).assign_coords({dim: labels.to_numpy(object)})
    samples = samples_of(x)
    samples = replace(samples, values=_sums(samples.values, 0, groups)) if samples and samples.mode == mode else None
    return with_samples(result.assign_attrs(summed_by=[*x.attrs.get("summed_by", []), (dim, annotation)]), samples)


def _sums(values: Floats, mode: int, groups: Ints) -> Floats:
    """Sum the observed cells of each group along a mode. A sum of none is missing."""
    order = np.argsort(groups, kind="stable")
    starts, values = np.flatnonzero(np.diff(groups[order], prepend=-1)), values.take(order, mode)
    missing = np.isnan(values)
    values[missing] = 0
    sums = np.add.reduceat(values, starts, mode)
    sums[np.logical_and.reduceat(missing, starts, mode)] = np.nan
    return sums
