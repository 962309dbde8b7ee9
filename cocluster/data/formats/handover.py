"""A tensor in memory as a NetCDF file. What NetCDF has no convention for goes in a group of its own."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from cocluster.data.formats.opened import Opened
from cocluster.decompose.algebra.samples import Samples, samples_of, with_samples
from cocluster.errors import InputError
from cocluster.options import Options
from cocluster.tensor import Tensor, annotations_of, indexes_of, labelled, mode_names

GROUP = "/cocluster"


class _Extras(Options):
    """`row_mode` and `names` are those of the replicate samples, if there are any."""

    modes: tuple[str, ...]
    notes: tuple[str, ...]
    ordered: tuple[str, ...]
    unordered: tuple[str, ...]
    row_mode: int = 0
    names: tuple[str, ...] = ()


def write_tensor(x: Tensor, path: Path) -> None:
    """Write a tensor so that it is read back with its labels, annotations, notes, ordered modes and replicates."""
    tensor, samples = labelled(x), samples_of(x)
    modes = [*map(_name, tensor.dims)]
    variables: dict[str, Any] = {}
    for mode, (dim, labels) in enumerate(zip(modes, indexes_of(tensor), strict=True)):
        vectors = {dim: labels.to_numpy()} | annotations_of(tensor, mode)
        variables |= {_name(name): (dim, _storable(vector)) for name, vector in vectors.items()}
    name = _name(tensor.name or "value")
    while name in variables:
        name += "_"
    xr.Dataset(variables | {name: (modes, tensor.values)}).to_netcdf(path, engine="h5netcdf")
    marks = {mark: [*map(_name, tensor.attrs.get(mark, ()))] for mark in ("ordered", "unordered")}
    notes = tensor.attrs.get("notes", ())
    extras = _Extras.of(modes=modes, notes=[notes] if isinstance(notes, str) else [*map(str, notes)], **marks)
    group = xr.Dataset()
    if samples:
        extras = extras.replace(row_mode=samples.mode, names=samples.names)
        group = xr.Dataset({"values": (("_row", "_sample"), samples.values), "columns": ("_sample", samples.columns)})
    group.assign_attrs(extras=extras.model_dump_json()).to_netcdf(path, "a", group=GROUP, engine="h5netcdf")


def restored(opened: Opened, group: xr.Dataset) -> Opened:
    """Give the tensor that was read what `write_tensor` put in its `GROUP`, if the file has that."""
    if "extras" not in group.attrs or not isinstance(x := opened.content, xr.DataArray):
        return opened
    extras, dims = _Extras.of(**json.loads(group.attrs["extras"])), x.dims
    # The reader may have been asked to put the modes in another order, or to give them other names.
    x = x.transpose(*extras.modes) if set(dims) == set(extras.modes) else x
    now = dict(zip(extras.modes, mode_names(x), strict=False))
    marks = {mark: [now[m] for m in getattr(extras, mark) if m in now] for mark in ("ordered", "unordered")}
    x = x.assign_attrs({mark: modes for mark, modes in marks.items() if modes})
    x = x.assign_attrs(notes=[*extras.notes, *x.attrs.get("notes", ())])
    if extras.names:
        x = with_samples(x, _samples(group, extras, x.shape))
    return replace(opened, content=x.transpose(*dims))


def _samples(group: xr.Dataset, extras: _Extras, shape: tuple[int, ...]) -> Samples:
    values, columns, mode = group["values"].values, group["columns"].values, extras.row_mode
    if not (
        0 <= mode < len(shape)
        and (values.dtype.kind, columns.dtype.kind) == ("f", "i")
        and values.shape == (shape[mode], *columns.shape) == (shape[mode], len(extras.names))
        and 0 <= columns.min() <= columns.max() < np.prod(shape) // shape[mode]
    ):
        raise InputError("The replicate samples in this file do not belong to its tensor.")
    return Samples(mode, values, columns, extras.names)


def _name(name: object) -> str:
    """Put a division slash for the one that HDF5 reserves."""
    return str(name).replace("/", "\N{DIVISION SLASH}") or "_"


def _storable(vector: NDArray[Any]) -> NDArray[Any]:
    return vector if vector.dtype.kind in "iufM" else pd.Series(vector).astype("string").fillna("").to_numpy(object)
