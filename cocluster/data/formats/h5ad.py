"""AnnData, in memory or by its published on-disk format. Only the two tables are loaded; the matrix is streamed."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import h5py
import numpy as np
import pandas as pd
import polars as pl
from numpy.typing import NDArray

from cocluster.data.formats.arrays import as_text
from cocluster.data.formats.hdf5 import data_sets, n_bytes, self_contained, text_attribute
from cocluster.data.formats.matrix import Matrix, Sums
from cocluster.data.formats.opened import Opened, check_variable
from cocluster.data.formats.streamed import Streamed
from cocluster.data.settings import ReadOptions
from cocluster.errors import InputError, listing
from cocluster.limits import Limits
from cocluster.tensor import Floats, Ints

_MANY_CELLS = 1000
_MOST_LEVELS = 2000
"""A column of numbers with more distinct values measures each cell. Writing a million as text would outlast the sum."""


class _Frame(NamedTuple):
    """The names of a table's rows, and its columns: numbers with NaN where missing, or else text."""

    names: pl.Series
    columns: dict[str, NDArray[Any] | pl.Series]


def open_h5ad(path: Path, options: ReadOptions, limits: Limits) -> Opened:
    """Open X, a layer or the raw matrix, as genes × observations."""
    with self_contained(path) as file:
        if not isinstance(file.get("obs"), h5py.Group):
            raise InputError(f"{path.name} is not a file of AnnData 0.7 or later. Save it again with write_h5ad.")
        places = _named("X", {key: f"layers/{key}" for key in file.get("layers", ())}, "raw/X")
        places = {key: place for key, place in places.items() if place in file}

        def checked(*keys: str) -> Any:
            parts = [
                data_sets(file[key]).values() if isinstance(file[key], h5py.Group) else [file[key]] for key in keys
            ]
            limits.check_unpacked(path.name, sum(n_bytes(data) for part in parts for data in part))
            return file[keys[0]]

        def contents(variable: str) -> tuple[_Frame, _Frame, Sums]:
            var = "raw/var" if places[variable] == "raw/X" else "var"
            obs, genes = _stored_frame(checked("obs", var, places[variable])), _stored_frame(file[var])
            return obs, genes, partial(_file_sums, path, places[variable], genes.names.to_list())

        return _opened(path.name, [*places], lambda key: _stored(checked(places[key])), contents, options)


def open_anndata(adata: Any, options: ReadOptions, limits: Limits) -> Opened:
    """Open an AnnData object likewise. One that is backed by a file is streamed from it."""
    name, layers = "The AnnData", {key: layer for key, layer in adata.layers.items() if key is not None}
    raw = None if adata.raw is None else adata.raw.X
    matrices = {key: matrix for key, matrix in _named(adata.X, layers, raw).items() if matrix is not None}

    def streamed(variable: str) -> Streamed:
        matrix = matrices[variable]
        return _stored(matrix.group) if hasattr(matrix, "group") else Streamed.of(matrix)

    def contents(variable: str) -> tuple[_Frame, _Frame, Sums]:
        genes = _pandas_frame(adata.var if variable == "X" or variable in layers else adata.raw.var)
        return _pandas_frame(adata.obs), genes, partial(streamed(variable).sums, name, genes.names.to_list())

    return _opened(name, [*matrices], streamed, contents, options)


def _named(x: Any, layers: Mapping[str, Any], raw: Any) -> dict[str, Any]:
    return {"X": x, **layers, "raw.X" if "raw" in layers else "raw": raw}


def _opened(
    name: str,
    variables: list[str],
    streamed: Callable[[str], Streamed],
    contents: Callable[[str], tuple[_Frame, _Frame, Sums]],
    options: ReadOptions,
) -> Opened:
    if not variables:
        raise InputError(f"{name} holds no matrix of values.")
    check_variable(name, options.variable, variables, "matrix")
    variable, notes = options.variable or variables[0], []
    # Studies are mostly shared with X normalised and the counts beside it, and only counts can be summed.
    if not options.variable and not options.aggregate and streamed(variable).shape[0] >= _MANY_CELLS:
        variable = next((key for key in variables if streamed(key).holds_counts()), variable)
    if not options.variable and (others := [key for key in variables if key != variable]):
        notes.append(f"{variable!r} was read. The file also holds {listing(others)}.")
    matrix, (obs, var, sums) = streamed(variable), contents(variable)
    if matrix.shape != (len(obs.names), len(var.names)):
        raise ValueError("The tables do not fit the matrix.")
    if not all(matrix.shape):
        raise InputError(f"{name} has no observations, or no genes.")
    if measures := [key for key, column in obs.columns.items() if key not in options.labels and _is_measure(column)]:
        notes.append(f"These measure single cells, and were not used: {listing(measures, 30)}.")
    cells = _table({key: column for key, column in obs.columns.items() if key not in measures})
    content = Matrix(
        name,
        sums,
        "gene",
        var.names.to_list(),
        obs.names,
        _table(var.columns),
        cells,
        tuple(notes),
        are_cells=True,
        attrs={"kind": "cells"},
        aggregate="sum" if matrix.holds_counts() else None,
    )
    return Opened("AnnData", tuple(variables), variable, content)


def _file_sums(path: Path, place: str, genes: Sequence[str], groups: Ints, n_groups: int) -> tuple[Floats, Ints]:
    with self_contained(path) as file:
        return _stored(file[place]).sums(path.name, genes, groups, n_groups)


def _stored(item: h5py.Dataset | h5py.Group) -> Streamed:
    if isinstance(item, h5py.Dataset):
        return Streamed(item.shape, item)
    n_samples, n_features = map(int, item.attrs["shape"])
    by_feature = {"csr_matrix": False, "csc_matrix": True}[text_attribute(item, "encoding-type")]
    return Streamed((n_samples, n_features), item["data"], item["indices"], item["indptr"], by_feature)


def _is_measure(column: NDArray[Any] | pl.Series) -> bool:
    return isinstance(column, np.ndarray) and len(pd.unique(column[:: 1 + len(column) // 50_000])) > _MOST_LEVELS


def _table(columns: Mapping[str, NDArray[Any] | pl.Series]) -> pl.DataFrame | None:
    return pl.DataFrame({key: _text(column) for key, column in columns.items()}) if columns else None


def _text(column: Any) -> pl.Series:
    """Write each distinct value once."""
    if isinstance(column, pl.Series):
        return column
    codes, values = pd.factorize(column)
    return _spelled(codes, pl.Series(as_text(np.asarray(values)), dtype=pl.String))


def _spelled(codes: Ints, categories: pl.Series) -> pl.Series:
    """Spell out the codes, of which -1 is missing."""
    texts = categories.cast(pl.String).extend_constant(None, 1).cast(pl.Categorical(pl.Categories.random()))
    return texts.gather(codes.astype(np.int64))


def _pandas_frame(frame: pd.DataFrame) -> _Frame:
    def column(values: "pd.Series[Any]") -> NDArray[Any] | pl.Series:
        return values.to_numpy() if isinstance(values.dtype, np.dtype) and values.dtype.kind in "iuf" else _text(values)

    return _Frame(
        pl.Series(frame.index.astype(str).tolist(), dtype=pl.String),
        {str(key): column(values) for key, values in frame.items()},
    )


def _stored_frame(group: h5py.Group) -> _Frame:
    index = _text(_column(group[text_attribute(group, "_index")])).cast(pl.String).fill_null("")
    return _Frame(index, {key: _column(group[key]) for key in group.attrs["column-order"]})


def _column(item: h5py.Dataset | h5py.Group) -> NDArray[Any] | pl.Series:
    if isinstance(item, h5py.Group) and "codes" in item:
        return _spelled(item["codes"][()], _text(_column(item["categories"])))
    if isinstance(item, h5py.Group):
        return _text(_column(item["values"])).scatter(np.flatnonzero(item["mask"][()]), None)
    if "categories" in item.attrs:  # as AnnData 0.7 wrote it
        return _spelled(item[()], _text(_column(item.file[item.attrs["categories"]])))
    if h5py.check_string_dtype(item.dtype):
        return pl.Series(item[()].tolist(), dtype=pl.Binary).cast(pl.String).str.strip_chars()
    return item[()] if item.dtype.kind in "iuf" else _text(item[()])
