"""The replicate samples behind a tensor whose cells are their aggregates."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, Self

import numpy as np
import pandas as pd
import xarray as xr

from cocluster.tensor import Floats, Ints, Tensor, mode_names

_KEY = "samples"


@dataclass(frozen=True, eq=False)
class Samples:
    """A matrix of a tensor's rows by its samples, in the tensor's units.

    Attributes
    ----------
    mode : int
        The mode of the rows, such as genes.
    values : (I_mode, S) array
        NaN where missing. The samples of a column average about to the tensor's value there.
    columns : (S,) int array
        Each sample's column: its flat position among the combinations of the other modes' labels, in C order.
    names : (S,) tuple of str
    """

    mode: int
    values: Floats
    columns: Ints
    names: tuple[str, ...]

    def positions(self, shape: Sequence[int]) -> dict[int, Ints]:
        """Return, for each mode but that of the rows, the index of every sample's label."""
        others = [m for m in range(len(shape)) if m != self.mode]
        return dict(zip(others, np.unravel_index(self.columns, [shape[m] for m in others]), strict=True))

    def cells(self, values: Floats) -> Floats:
        """Return an (I_mode, S) array of what `values`, which has the tensor's shape, holds in each sample's column."""
        index: tuple[slice | Ints, ...] = (slice(None), *self.positions(values.shape).values())
        return np.moveaxis(values, self.mode, 0)[index]


@dataclass(frozen=True, eq=False, repr=False)
class _Record:
    """Samples, and the tensor that they belong to.

    xarray hands `encoding` on to tensors with other labels and other values. The labels say which samples a tensor
    still has, and the cells whether it still is what they were combined into.
    """

    samples: Samples
    modes: tuple[str, ...]
    labels: tuple[pd.Index, ...]
    cells: Floats

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self


def with_samples(x: xr.DataArray, samples: Samples | None) -> xr.DataArray:
    """Return the tensor, sharing its cells, with these samples in place of any that it had."""
    x = x.copy(deep=False)
    x.encoding = {key: value for key, value in x.encoding.items() if key != _KEY}
    if samples is not None:
        samples.values.flags.writeable = False
        is_mapped = isinstance(x.values.base, np.memmap) and x.values.base.mode == "r"
        cells = x.values if is_mapped else x.values.astype(samples.values.dtype)
        x.encoding[_KEY] = _Record(samples, mode_names(x), tuple(x.get_index(dim) for dim in x.dims), cells)
    return x


def samples_of(x: Tensor) -> Samples | None:
    """Return the samples that a tensor was combined from, if it still has them. Their values are read-only.

    They follow a selection of labels, a transposition and new names for modes. There are none once a value or a label
    has changed, or when no column is left with two. The check reads every cell, so call this once for a piece of work.
    """
    if not isinstance(x, xr.DataArray) or not isinstance(record := x.encoding.get(_KEY), _Record):
        return None
    # A mode of which one label was picked lives on as a scalar coordinate.
    picked = [name for name in record.modes if name in x.coords and x[name].ndim == 0]
    whole = x.expand_dims(picked, list(range(x.ndim, x.ndim + len(picked)))) if picked else x
    for modes, indices in _alignments(record, whole):
        if modes.index(record.samples.mode) < x.ndim > 1 and _has_cells(record, whole, modes, indices):
            return _taken(record.samples, record.cells.shape, modes, indices)
    return None


def narrowed(samples: Samples, x: xr.DataArray, part: xr.DataArray) -> Samples | None:
    """Return those of the samples of `x` that belong to `part`, which has its modes and some of its labels."""
    indices = [x.get_index(dim).get_indexer(part.get_index(dim)) for dim in x.dims]
    return _taken(samples, x.shape, tuple(range(x.ndim)), indices)


def replicated(samples: Samples) -> Samples | None:
    """Leave out the samples that have no value, and return None unless some column still has two."""
    has_values = ~np.isnan(samples.values).all(0)
    columns = samples.columns[has_values]
    if len(np.unique(columns)) == len(columns):
        return None
    if has_values.all():
        return samples
    names = tuple(samples.names[n] for n in np.flatnonzero(has_values))
    return Samples(samples.mode, samples.values.compress(has_values, 1), columns, names)


def _alignments(record: _Record, x: xr.DataArray) -> Iterator[tuple[tuple[int, ...], list[Ints]]]:
    """Yield each way to find the modes of `x`, and their labels, among the record's. Namesakes come first."""
    if x.ndim != len(record.modes) or not x.size or any(dim not in x.indexes for dim in x.dims):
        return
    choices = []
    for dim in x.dims:
        modes = sorted(range(x.ndim), key=lambda m: record.modes[m] != dim)
        found = {m: record.labels[m].get_indexer(x.indexes[dim]) for m in modes}
        choices.append({m: at for m, at in found.items() if at.min() >= 0 and x.indexes[dim].is_unique})
    for order in product(*choices):
        if len(set(order)) == x.ndim:
            yield order, [choice[m] for choice, m in zip(choices, order, strict=True)]


def _is_all(shape: Sequence[int], modes: tuple[int, ...], indices: list[Ints]) -> bool:
    """Tell whether a selection leaves everything where it is."""
    return all(m == n and np.array_equal(indices[n], np.arange(shape[n])) for n, m in enumerate(modes))


def _has_cells(record: _Record, x: xr.DataArray, modes: tuple[int, ...], indices: list[Ints]) -> bool:
    """Tell whether the values of `x` are the record's, to the precision of the samples."""
    cells, dtype = record.cells, record.samples.values.dtype
    if not _is_all(cells.shape, modes, indices):
        cells = cells.transpose(modes)[np.ix_(*indices)]
    if cells is x.values:
        return True
    with np.errstate(over="ignore"):
        return x.dtype.kind == "f" and np.array_equal(np.asarray(cells, dtype), np.asarray(x, dtype), equal_nan=True)


def _taken(samples: Samples, shape: Sequence[int], modes: tuple[int, ...], indices: list[Ints]) -> Samples | None:
    """Return the samples of the tensor whose mode n is the labels `indices[n]` of the mode `modes[n]`."""
    if _is_all(shape, modes, indices):
        return samples
    mode, positions = modes.index(samples.mode), samples.positions(shape)
    others = [n for n in range(len(modes)) if n != mode]
    places = np.array([pd.Index(indices[n]).get_indexer(pd.Index(positions[modes[n]])) for n in others])
    kept = np.flatnonzero((places >= 0).all(0))
    columns = np.asarray(np.ravel_multi_index(tuple(places[:, kept]), [len(indices[n]) for n in others]))
    values = samples.values[np.ix_(indices[mode], kept)]
    return replicated(Samples(mode, values, columns, tuple(samples.names[n] for n in kept)))
