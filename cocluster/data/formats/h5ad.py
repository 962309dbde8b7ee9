"""AnnData files, read by their published on-disk format: only one matrix and its two tables are loaded."""

from pathlib import Path

import h5py
import numpy as np
import polars as pl
from scipy import sparse

from cocluster.data.formats.arrays import as_text, check_values, naming, real_values
from cocluster.data.formats.hdf5 import data_sets, n_bytes, self_contained, text_attribute
from cocluster.data.formats.matrix import Matrix
from cocluster.data.formats.opened import Opened, check_variable
from cocluster.data.settings import ReadOptions
from cocluster.errors import InputError, listing
from cocluster.limits import Limits
from cocluster.tensor import Floats

_SPARSE = {"csr_matrix": sparse.csr_array, "csc_matrix": sparse.csc_array}


def open_h5ad(path: Path, options: ReadOptions, limits: Limits) -> Opened:
    """Read X, a layer or the raw matrix, as genes × observations."""
    with self_contained(path) as file:
        if not isinstance(file.get("obs"), h5py.Group):
            raise InputError(f"{path.name} is not a file of AnnData 0.7 or later. Save it again with write_h5ad.")
        places = {"X": "X", **{key: f"layers/{key}" for key in file.get("layers", ())}}
        places["raw.X" if "raw" in places else "raw"] = "raw/X"
        places = {key: place for key, place in places.items() if place in file}
        if not places:
            raise InputError(f"{path.name} holds no matrix of values.")
        check_variable(path.name, options.variable, list(places), "matrix")
        variable = options.variable or next(iter(places))
        others = [key for key in places if key != variable and options.variable is None]
        notes = (f"{variable!r} was read. The file also holds {listing(others)}.",) if others else ()
        return Opened("AnnData", tuple(places), variable, _matrix(path.name, file, places[variable], notes, limits))


def _matrix(name: str, file: h5py.File, place: str, notes: tuple[str, ...], limits: Limits) -> Matrix:
    """Load a matrix and its tables, if they are within the limits."""
    item, obs, var = file[place], file["obs"], file["raw/var" if place == "raw/X" else "var"]
    n_samples, n_features = map(int, item.attrs["shape"] if isinstance(item, h5py.Group) else item.shape)
    with naming(name):
        limits.check_shape({"gene": n_features, "observation": n_samples})
    parts = [data_sets(part).values() if isinstance(part, h5py.Group) else [part] for part in (item, obs, var)]
    limits.check_unpacked(name, sum(n_bytes(data) for part in parts for data in part))
    (samples, sample_table), (features, feature_table) = _frame(obs), _frame(var)
    if (len(samples), len(features)) != (n_samples, n_features):
        raise ValueError("The tables do not fit the matrix.")
    with naming(name):
        values = _values(item)
    check_values(name, values, {"gene": features, "observation": samples})
    return Matrix(name, values, "gene", features, samples, feature_table, sample_table, notes)


def _values(item: h5py.Dataset | h5py.Group) -> Floats:
    """Return the matrix dense and transposed."""
    if isinstance(item, h5py.Dataset):
        return real_values(item[()]).T
    parts = tuple(item[key][()] for key in ("data", "indices", "indptr"))
    matrix = _SPARSE[text_attribute(item, "encoding-type")](parts, tuple(item.attrs["shape"]))
    matrix.check_format()
    return real_values(matrix.T.toarray())


def _frame(group: h5py.Group) -> tuple[list[str], pl.DataFrame | None]:
    """Return the index of a table, and its columns if it has any."""
    index = _column(group[text_attribute(group, "_index")]).fill_null("").to_list()
    columns = {key: _column(group[key]) for key in group.attrs["column-order"]}
    return index, pl.DataFrame(columns) if columns else None


def _column(item: h5py.Dataset | h5py.Group) -> pl.Series:
    """Return a column as text, null where missing."""
    if isinstance(item, h5py.Group) and "codes" in item:
        return _categorical(item["codes"], item["categories"])
    if isinstance(item, h5py.Group):
        return _column(item["values"]).set(pl.Series(item["mask"][()].astype(bool)), None)
    if "categories" in item.attrs:  # as AnnData 0.7 wrote it
        return _categorical(item, item.file[item.attrs["categories"]])
    values = item[()]
    texts = pl.Series(as_text(values), dtype=pl.String)
    return texts.set(pl.Series(np.isnan(values)), None) if values.dtype.kind == "f" else texts


def _categorical(codes: h5py.Dataset, categories: h5py.Dataset | h5py.Group) -> pl.Series:
    """Spell out the codes, of which -1 is missing."""
    return _column(categories).gather(pl.Series(codes[()].astype(np.int64)).replace(-1, None))
