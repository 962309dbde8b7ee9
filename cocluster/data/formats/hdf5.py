"""HDF5 files, which also carry NetCDF-4, MATLAB 7.3 and AnnData."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from math import prod
from pathlib import Path
from typing import Any

import h5py
import hdf5plugin  # noqa: F401  # registers Zstandard, Blosc, LZ4 and other filters
import numpy as np
from numpy.typing import NDArray

from cocluster.data.formats.arrays import Axis, Stored, as_text, open_arrays, ruled_out
from cocluster.data.formats.opened import Opened
from cocluster.data.settings import ReadOptions
from cocluster.errors import InputError
from cocluster.limits import Limits

_FOREIGN = {
    "pandas_type": "a pandas store. Save the table with to_parquet or to_csv",
    "encoding-type": "an AnnData file. Give it the ending .h5ad",
    "MATLAB_class": "a MATLAB file. Give it the ending .mat",
}
_CODING = {"_FillValue", "missing_value", "scale_factor", "add_offset"}


def open_hdf5(path: Path, options: ReadOptions, limits: Limits) -> Opened:
    """Read one data set, from any group."""
    with self_contained(path) as file:
        marks = {mark for item in file.values() if item is not None for mark in item.attrs}
        for mark in _FOREIGN.keys() & marks:
            raise InputError(f"{path.name} is {_FOREIGN[mark]}.")
        arrays = {key: _stored(data, limits) for key, data in data_sets(file).items()}
        return open_arrays("HDF5", path.name, arrays, options, limits)


@contextmanager
def self_contained(path: Path) -> Iterator[h5py.File]:
    """Open a file, unless something in it points into another file."""

    def outside(key: str, link: Any) -> str | None:
        if isinstance(link, h5py.HardLink):
            item = file[key]
            return key if isinstance(item, h5py.Dataset) and (item.is_virtual or item.external) else None
        return None if isinstance(link, h5py.SoftLink) else key

    with path.open("rb") as stream, h5py.File(stream) as file:
        if key := file.visititems_links(outside):
            raise InputError(f"In {path.name}, {key!r} points to another file. Save a copy that holds its own data.")
        yield file


def data_sets(group: h5py.Group) -> dict[str, h5py.Dataset]:
    """Find every data set that has a shape, by its path."""
    keys: list[str] = []
    group.visit(keys.append)
    return {key: item for key in keys if isinstance(item := group[key], h5py.Dataset) and item.shape is not None}


def n_bytes(data: h5py.Dataset) -> int:
    """Return what reading a data set takes. A chunk is unpacked whole, and may be larger than its data set."""
    return max(prod(data.shape), prod(data.chunks or ())) * data.dtype.itemsize


def is_numeric(data: h5py.Dataset) -> bool:
    """Tell whether a data set holds numbers."""
    return data.dtype.kind in "biufc"


def text_attribute(item: h5py.HLObject, key: str) -> str:
    """Return an attribute as text, which is empty if there is none."""
    return "".join(as_text(np.asarray(item.attrs.get(key, ""))))


def _stored(data: h5py.Dataset, limits: Limits) -> Stored:
    """Describe a data set. HDF5's default fill of 0 marks nothing."""
    fill = (data.fillvalue or None) if is_numeric(data) else None
    invalid = partial(ruled_out, lambda: data[()], data.attrs, fill)
    axes = partial(_axes, data, limits)
    return Stored(data.shape, n_bytes(data), partial(_load, data), is_numeric(data), axes, invalid)


def _load(data: h5py.Dataset) -> NDArray[Any]:
    """Read a data set, with the fill value and the packing that its attributes state."""
    values = np.asarray(data[()])
    if not is_numeric(data) or not (coding := {key: data.attrs[key] for key in _CODING & data.attrs.keys()}):
        return values
    absent = np.isin(values, [v for key in ("_FillValue", "missing_value") for v in np.ravel(coding.get(key, []))])
    return np.where(absent, np.nan, values * np.float64(coding.get("scale_factor", 1)) + coding.get("add_offset", 0))


def _axes(data: h5py.Dataset, limits: Limits) -> list[Axis]:
    """Read the names and scales of a data set's dimensions: the first scale labels, the others annotate."""
    axes = []
    for length, dimension in zip(data.shape, data.dims, strict=True):
        scales = [scale for scale in dimension.values() if scale.shape == (length,)]
        limits.check_unpacked(f"A scale of {data.name!r}", sum(map(n_bytes, scales)))
        name = dimension.label or next((scale.name.rpartition("/")[2] for scale in scales), "")
        # NetCDF stores a dimension without labels as a scale that was never written.
        vectors = [(scale.name.rpartition("/")[2], scale[()]) for scale in scales if scale.id.get_storage_size()]
        axes.append(Axis(name, vectors[0][1] if vectors else None, dict(vectors[1:])))
    return axes if any(axis.name for axis in axes) else []
