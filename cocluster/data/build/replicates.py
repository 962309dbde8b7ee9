"""Keeps, beside a tensor, the single samples that its cells were combined from."""

import re
from collections.abc import Mapping, Sequence
from math import prod

import numpy as np
import polars as pl
import xarray as xr

from cocluster.data.formats.table import TextColumn
from cocluster.data.settings import Aggregate
from cocluster.decompose.algebra.samples import Samples, replicated, samples_of, with_samples
from cocluster.tensor import Floats, Ints, labels_of, noted

MAX_VALUES = 50_000_000
_SAMPLE = re.compile(r"rep|sample|subject|donor|patient|animal|mouse", re.IGNORECASE)


def keep_vectors(
    x: xr.DataArray,
    mode: int,
    vectors: Sequence[Floats] | Floats,
    rows: Ints,
    columns: Ints,
    names: Sequence[str],
    aggregate: Aggregate | None,
) -> xr.DataArray:
    """Keep samples that each have a vector of values, for the labels `rows` of a mode, and one of the `columns`."""
    if x.shape[mode] * len(columns) > MAX_VALUES:
        return too_many(x, x.shape[mode] * len(columns))
    values = np.full((x.shape[mode], len(columns)), np.nan, _precision(x.values))
    values[rows] = np.array(vectors, values.dtype).T
    return _kept(x, Samples(mode, values, columns, tuple(names)), aggregate)


def keep_repeats(
    x: xr.DataArray, positions: Ints, values: Floats, keys: Sequence[TextColumn], aggregate: Aggregate | None
) -> xr.DataArray:
    """Keep values that are listed with their flat positions in `x`. The rows are the longest mode.

    A column's samples are told apart by one of `keys` if one can do so, and otherwise by the order of the repeats.
    """
    if len(values) > MAX_VALUES:
        return too_many(x, len(values))
    mode, positions = int(np.argmax(x.shape)), positions.astype(np.int64)
    n_rows, n_after = x.shape[mode], prod(x.shape[mode + 1 :])
    rows, columns = positions // n_after % n_rows, positions // (n_after * n_rows) * n_after + positions % n_after
    key, codes = _repeats(positions, columns, keys)
    n_codes = int(codes.max()) + 1
    pairs = pl.Series(columns * n_codes + codes)
    distinct = pairs.unique().sort()
    if n_rows * len(distinct) > MAX_VALUES:
        return too_many(x, n_rows * len(distinct))
    matrix = np.full((n_rows, len(distinct)), np.nan, _precision(x.values))
    matrix[rows, distinct.search_sorted(pairs).to_numpy()] = values
    columns, codes = np.divmod(distinct.to_numpy(), n_codes)
    names = key.texts.gather(codes).to_list() if key else [f"repeat {code + 1}" for code in codes]
    if not key or len(set(names)) < len(names) or key.is_numeric:
        others = [m for m in range(x.ndim) if m != mode]
        places = np.unravel_index(columns, [x.shape[m] for m in others])
        labels = [labels_of(x, m)[at] for m, at in zip(others, places, strict=True)]
        own = [f"{key.name} {name}" for name in names] if key else names
        names = [", ".join(parts) for parts in zip(*labels, own, strict=True)]
    return _kept(x, Samples(mode, matrix, columns, tuple(names)), aggregate)


def keep_stacked(x: xr.DataArray, slices: Mapping[str, xr.DataArray]) -> xr.DataArray:
    """Keep the samples of the slices along the first mode of `x`, if all have some, with the same mode for rows."""
    found = {name: samples for name, part in slices.items() if (samples := samples_of(part))}
    modes = {samples.mode for samples in found.values()}
    if len(found) < len(slices) or len(modes) > 1:
        return x
    mode, names = modes.pop(), [f"{name}, {own}" for name, samples in found.items() for own in samples.names]
    if (n_values := x.shape[mode + 1] * len(names)) > MAX_VALUES:
        return too_many(x, n_values)
    blocks, columns = [], []
    for name, samples in found.items():
        part = slices[name]
        places = [
            x.get_index(dim).get_indexer(part.get_index(own)) for dim, own in zip(x.dims[1:], part.dims, strict=True)
        ]
        blocks.append(np.full((x.shape[mode + 1], len(samples.names)), np.nan, samples.values.dtype))
        blocks[-1][places[mode]] = samples.values
        labels = [places[m][at] for m, at in samples.positions(part.shape).items()]
        sheet = np.full(len(samples.names), list(x.get_index(x.dims[0])).index(name))
        columns.append(np.ravel_multi_index([sheet, *labels], np.delete(x.shape, mode + 1)))
    return with_samples(x, Samples(mode + 1, np.hstack(blocks), np.concatenate(columns), tuple(names)))


def _repeats(positions: Ints, columns: Ints, keys: Sequence[TextColumn]) -> tuple[TextColumn | None, Ints]:
    """Return the key that names the samples, if there is one, and a code that tells the values of a cell apart."""
    listed = pl.DataFrame({"position": positions, "column": columns})
    counted = listed.with_columns(repeat=pl.int_range(pl.len()).over("position"))
    n_needed = counted.n_unique(["column", "repeat"])
    for key in sorted(keys, key=lambda key: not _SAMPLE.search(key.name)):
        coded = listed.with_columns(code=key.codes)
        # A key with a text for nearly every value, such as a row number, names no samples.
        if coded.n_unique(["column", "code"]) < 2 * n_needed and coded.n_unique(["position", "code"]) == len(coded):
            return key, key.codes.astype(np.int64)
    return None, counted["repeat"].to_numpy()


def _kept(x: xr.DataArray, samples: Samples, aggregate: Aggregate | None) -> xr.DataArray:
    """Attach samples. Those of a sum are multiplied by their number, so that they average to it."""
    if np.isnan(x.values).any():  # a cell that had too few keeps none
        samples.values[np.isnan(samples.cells(x.values))] = np.nan
    if aggregate == "sum":
        order = np.argsort(samples.columns, kind="stable")
        for group in np.split(order, np.flatnonzero(np.diff(samples.columns[order])) + 1):
            samples.values[:, group] *= np.count_nonzero(~np.isnan(samples.values[:, group]), axis=1, keepdims=True)
    return with_samples(x, replicated(samples))


def _precision(cells: Floats) -> type[np.floating]:
    """Return single precision, unless the values lie outside its range, or an offset would use up its digits."""
    low, high = float(np.nanmin(cells)), float(np.nanmax(cells))
    size = max(-low, high)
    return np.float32 if 1e-20 < size < min(1e20, 1e3 * (high - low)) else np.float64


def too_many(x: xr.DataArray, n_values: int) -> xr.DataArray:
    """Say that the samples are past the limit."""
    return noted(
        x,
        f"The single samples were not kept, since they have {n_values:,} values and there is room for {MAX_VALUES:,}. "
        "The noise is learnt from the combined cells alone.",
    )
